"""A formula as LLVM instructions: IEEE arithmetic in the order written, with no fast-math."""

from collections import defaultdict
from collections.abc import Callable
from math import inf, nan

from bugsflow.library.formula import Formula, Term, apply, number, placeholder
from bugsflow.library.primitives import LOGICAL, PRIMITIVES, expansion
from bugsflow.native.code import Code, literal

SCIPY_PREFIX = "scipy_special_"
LOG_FACTORIALS, TABULATED = "log_factorials", 4096  # a table's symbol, and its length
# An `ifelse` whose two sides cost this much between them is worth a jump that may be mispredicted.
_WORTH_A_BRANCH = 8
# Each multiplication adds half a unit in the last place to the error.
_HIGHEST_MULTIPLIED_POWER = 8
_PURE = "nounwind willreturn memory(none)"
_NAN, _ZERO = literal(nan), literal(0)

# Where a slot is worked out: None for always, or one side (1 or 2) of the `ifelse` in some slot.
type Region = tuple[int, int] | None


def write_formula(code: Code, formula: Formula, read: Callable[[int], str]) -> list[str]:
    """Write the steps and give the outputs' names. `read(i)` writes the loading of input i."""
    return _Writer(code, lowered(formula), read).write()


def lowered(formula: Formula) -> Formula:
    """The same arithmetic, in the primitives that have machine code of their own."""
    inputs = range(formula.inputs)
    return Formula.of(formula.run([placeholder(i) for i in inputs], number, _lower), inputs)


def _lower(name: str, *operands: Term) -> Term:
    if formula := expansion(name):
        return formula.run(operands, number, _lower)[0]
    if name == "power" and operands[1].operator == "number":
        return _power(operands[0], float(str(operands[1].payload)))
    if name == "negative" and operands[0].operator == "number":
        return number(-float(str(operands[0].payload)))
    if name == "times" and any(_is_ordinary(operand) for operand in operands):
        return apply("multiply", *operands)
    return apply(name, *operands)


def _is_ordinary(term: Term) -> bool:
    return term.operator == "number" and 0 < abs(float(str(term.payload))) < inf


def _power(base: Term, exponent: float) -> Term:
    if not 0 < abs(exponent) <= _HIGHEST_MULTIPLIED_POWER or (2 * exponent) % 1:
        return apply("power", base, exponent)
    if exponent < 0:
        return apply("divide", 1, _power(base, -exponent))
    if exponent == 1:
        return base
    if exponent % 1:
        root = apply("sqrt", apply("add", base, 0))  # the root of -0 would be -0
        return root if exponent < 1 else apply("multiply", _power(base, exponent - 0.5), root)
    half = _power(base, exponent // 2)
    square = apply("multiply", half, half)
    return apply("multiply", square, base) if exponent % 2 else square


class _Writer:
    def __init__(self, code: Code, formula: Formula, read: Callable[[int], str]) -> None:
        self.code, self.read, self.outputs = code, read, formula.outputs
        self.steps = [("input", ())] * formula.inputs + list(formula.steps)
        self.names: dict[int, str] = {}
        self.members: dict[Region, list[int]] = defaultdict(list)  # each last slot first
        self.costs: dict[Region, int] = defaultdict(int)
        self._assign_regions()

    def _assign_regions(self) -> None:
        """Put each slot in the innermost region that holds all its uses."""
        regions: dict[int, Region] = dict.fromkeys(self.outputs)

        def common(a: Region, b: Region) -> Region:
            # A region's `ifelse` comes before that of any region around it.
            while a != b and a is not None and b is not None:
                a, b = (regions[a[0]], b) if a < b else (a, regions[b[0]])
            return a if a == b else None

        for slot in reversed(range(len(self.steps))):
            name, detail = self.steps[slot]
            if isinstance(detail, str):
                self.names[slot] = literal(float(detail))
            elif slot in regions:
                self.members[regions[slot]].append(slot)
                for place, operand in enumerate(detail):
                    use = (slot, place) if name == "ifelse" and place else regions[slot]
                    regions[operand] = common(regions.get(operand, use), use)
        for slot in sorted(regions):
            if row := PRIMITIVES.get(self.steps[slot][0]):
                self.costs[regions[slot]] += row.cost + self._cost_of_sides(slot)

    def _cost_of_sides(self, slot: int) -> int:
        return self.costs[slot, 1] + self.costs[slot, 2]

    def write(self) -> list[str]:
        # A stack of things to do, last first, because `ifelse` can nest deeper than Python calls.
        pending: list[int | Callable[[], None]] = list(self.members[None])
        while pending:
            task = pending.pop()
            if callable(task):
                task()
                continue
            name, operands = self.steps[task]
            assert not isinstance(operands, str)
            if name == "ifelse":
                pending += self._choice(task, *operands)
            elif name == "input":
                self.names[task] = self.read(task)
            else:
                self.names[task] = write_step(self.code, name, *(self.names[x] for x in operands))
        return [self.names[slot] for slot in self.outputs]

    def _choice(self, slot: int, *operands: int) -> list[int | Callable[[], None]]:
        code, names = self.code, self.names
        condition, yes, no = operands
        truth = _truth(code, names[condition])
        yes_slots, no_slots = self.members[slot, 1], self.members[slot, 2]

        def finish(instruction: str) -> None:
            chosen = code.let(instruction)
            undefined = _is_nan(code, names[condition])
            names[slot] = code.let(f"select i1 {undefined}, double {_NAN}, double {chosen}")

        def select() -> None:
            finish(f"select i1 {truth}, double {names[yes]}, double {names[no]}")

        if self._cost_of_sides(slot) < _WORTH_A_BRANCH:
            return [select, *no_slots, *yes_slots]
        first, second, after = code.name(), code.name(), code.name()
        arrivals: list[str] = []

        def leave(result: int, following: str) -> None:
            arrivals.append(f"[{names[result]}, %{code.block}]")
            code.do(f"br label %{after}")
            code.begin(following)

        def join() -> None:
            leave(no, after)
            finish(f"phi double {', '.join(arrivals)}")

        code.do(f"br i1 {truth}, label %{first}, label %{second}")
        code.begin(first)
        return [join, *no_slots, lambda: leave(yes, second), *yes_slots]


def _truth(code: Code, value: str) -> str:
    return code.let(f"fcmp une double {value}, {_ZERO}")


def _is_nan(code: Code, value: str) -> str:
    return code.let(f"fcmp uno double {value}, {_ZERO}")


def write_step(code: Code, name: str, *operands: str) -> str:
    row = PRIMITIVES[name]
    if row.test:
        return code.let(f"uitofp i1 {_test(code, name, *operands)} to double")
    if name == "times":
        return _times(code, *operands)
    return _loggam(code, *operands) if name == "loggam" else _native(code, name, *operands)


def _loggam(code: Code, x: str) -> str:
    """Whole numbers are looked up, which is most of the work in the density of a count."""
    code.declarations[LOG_FACTORIALS] = f"@{LOG_FACTORIALS} = external constant double"
    whole = code.let(f"freeze i64 {code.let(f'fptosi double {x} to i64')}")
    place = code.let(f"and i64 {code.let(f'sub i64 {whole}, 1')}, {TABULATED - 1}")
    listed = code.let(f"sitofp i64 {code.let(f'add i64 {place}, 1')} to double")
    found = code.let(f"load double, ptr {code.at('double', f'@{LOG_FACTORIALS}', place)}")
    before = code.block
    with code.when(code.let(f"fcmp une double {x}, {listed}")):
        called, calling = _native(code, "loggam", x), code.block
    return code.let(f"phi double [{found}, %{before}], [{called}, %{calling}]")


def _native(code: Code, name: str, *operands: str) -> str:
    row = PRIMITIVES[name]
    assert isinstance(row.native, str)
    library, _, symbol = row.native.rpartition(".")
    if not library:
        return code.let(f"{row.native} double {', '.join(operands)}")
    kinds, arguments, attributes = ["double"] * row.arity, list(operands), _PURE
    if library == "llvm":
        symbol = f"llvm.{symbol}.f64"
    elif library == "scipy":  # Cython adds an argument to each function that Python can call too
        symbol, kinds, arguments = SCIPY_PREFIX + symbol, [*kinds, "i32"], [*arguments, "0"]
    elif symbol == "lgamma_r":  # plain lgamma writes to a global, which threads would fight over
        kinds, arguments = [*kinds, "ptr"], [*arguments, code.reserve("i32")]
        attributes = "nounwind willreturn memory(argmem: write)"
    code.declarations[symbol] = f"declare double @{symbol}({', '.join(kinds)}) {attributes}"
    typed = ", ".join(f"{kind} {argument}" for kind, argument in zip(kinds, arguments, strict=True))
    return code.let(f"call double @{symbol}({typed})")


def _test(code: Code, name: str, *operands: str) -> str:
    if name == "isnan":
        return _is_nan(code, *operands)
    if name == "not":
        return code.let(f"fcmp oeq double {operands[0]}, {_ZERO}")
    instruction = PRIMITIVES[name].native
    if name in LOGICAL:
        return code.let(f"{instruction} i1 {', '.join(_truth(code, x) for x in operands)}")
    return code.let(f"{instruction} double {', '.join(operands)}")


def _times(code: Code, a: str, b: str) -> str:
    product, before = code.let(f"fmul double {a}, {b}"), code.block
    with code.when(_is_nan(code, product), rarely=True):
        zero = code.let(f"or i1 {_test(code, 'not', a)}, {_test(code, 'not', b)}")
        fixed, fixing = code.let(f"select i1 {zero}, double {_ZERO}, double {product}"), code.block
    return code.let(f"phi double [{product}, %{before}], [{fixed}, %{fixing}]")
