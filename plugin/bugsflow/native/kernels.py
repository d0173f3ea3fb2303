"""The LLVM text of each kind of operation. The layouts of the rows are in operations.py."""

from functools import reduce
from itertools import accumulate
from math import inf, nan

from bugsflow.library.formula import Formula, apply, placeholder
from bugsflow.native.abreast import write_rows, write_sum
from bugsflow.native.arithmetic import write_formula
from bugsflow.native.code import Code, literal
from bugsflow.native.columns import write_columns
from bugsflow.native.operations import (
    Abreast,
    Columns,
    Density,
    Fold,
    Operation,
    Routine,
    Scalar,
    Select,
)

# What a Routine's kernel calls: a function that numba compiled, which is linked in.
ROUTINE_SYMBOL = "routine"
_IDENTITIES = {"add": 0, "multiply": 1, "times": 1, "minimum": inf, "maximum": -inf}
# A routine's arrays are on the stack up to this many elements in all, and on the heap beyond.
_STACK_ELEMENTS = 1024
_NAN = literal(nan)


def kernel_text(operation: Operation, symbol: str) -> str:
    code = Code()
    inner = operation.operation if isinstance(operation, Abreast) else operation
    if inner is operation or isinstance(inner, Fold):
        result = _row_by_row(code, inner, abreast=inner is not operation)
    else:
        assert isinstance(inner, Scalar | Density)
        result = write_rows(code, inner)
    code.do(f"ret double {result}")
    pointers = "ptr noalias %values, ptr noalias readonly %table, ptr noalias readonly %rows"
    return code.module(f"double @{symbol}({pointers}, i64 %count, ptr noalias %each)")


def _row_by_row(code: Code, operation: Operation, abreast: bool = False) -> str:
    total = code.reserve("double")
    code.do(f"store double {literal(0)}, ptr {total}")
    with code.loop("%count") as position:
        row = code.at("i32", "%table", code.integer("%rows", position))
        if isinstance(operation, Scalar):
            _scalar(code, row, operation.formula)
        elif isinstance(operation, Density):
            code.keep_each([position], [_density(code, row, operation.formula, total)])
        elif isinstance(operation, Fold):
            _fold(code, row, operation, abreast)
        elif isinstance(operation, Routine):
            _routine(code, row, operation.ranks)
        elif isinstance(operation, Columns):
            write_columns(code, row, operation)
        elif isinstance(operation, Select):
            _select(code, row)
        else:
            _select_adjoint(code, row)
    return code.let(f"load double, ptr {total}")


def _load(code: Code, row: str, place: str | int) -> str:
    return code.let(f"load double, ptr {code.value_at(row, place)}")


def _store(code: Code, row: str, place: str | int, value: str) -> None:
    code.do(f"store double {value}, ptr {code.value_at(row, place)}")


def _scalar(code: Code, row: str, formula: Formula) -> None:
    results = write_formula(code, formula, lambda i: _load(code, row, len(formula.outputs) + i))
    for place, result in enumerate(results):
        _store(code, row, place, result)


def _density(code: Code, row: str, formula: Formula, total: str) -> str:
    (density,) = write_formula(code, formula, lambda i: _load(code, row, 1 + i))
    # Multiplying by a count of 1 is cheaper than testing for it.
    count = code.let(f"sitofp i64 {code.integer(row, 0)} to double")
    term = code.let(f"fmul double {count}, {density}")
    before = code.let(f"load double, ptr {total}")
    code.do(f"store double {code.let(f'fadd double {before}, {term}')}, ptr {total}")
    return density


def _fold(code: Code, row: str, fold: Fold, abreast: bool) -> None:
    inputs = fold.formula.inputs
    element = fold.formula(*map(placeholder, range(inputs)))
    step = Formula.of([apply(fold.combine, placeholder(inputs), element)], range(inputs + 1))
    length, so_far = code.integer(row, 0), code.reserve("double")
    starts = [code.at("i32", row, 2)]
    for _ in range(1, inputs):
        starts.append(code.at("i32", starts[-1], length))
    if abreast:
        _store(code, row, 1, write_sum(code, fold.formula, starts, length))
        return
    code.do(f"store double {literal(_IDENTITIES[fold.combine])}, ptr {so_far}")
    with code.loop(length) as index:

        def read(i: int) -> str:
            if i == inputs:
                return code.let(f"load double, ptr {so_far}")
            return _load(code, starts[i], index)

        code.do(f"store double {write_formula(code, step, read)[0]}, ptr {so_far}")
    _store(code, row, 1, code.let(f"load double, ptr {so_far}"))


def _candidate(code: Code, row: str) -> tuple[str, str]:
    """Whether the index names a candidate, and its place in the row (or else the index's own)."""
    index = _load(code, row, 2)
    # Frozen, because converting a NaN or a huge number is undefined: any integer will do for it.
    whole = code.let(f"freeze i64 {code.let(f'fptosi double {index} to i64')}")
    offset = code.let(f"sub i64 {whole}, 1")
    inside = code.let(f"icmp ult i64 {offset}, {code.integer(row, 0)}")
    exact = code.let(f"fcmp oeq double {index}, {code.let(f'sitofp i64 {whole} to double')}")
    valid = code.let(f"and i1 {inside}, {exact}")
    return valid, code.let(f"select i1 {valid}, i64 {code.let(f'add i64 {offset}, 3')}, i64 2")


def _select_adjoint(code: Code, row: str) -> None:
    valid, place = _candidate(code, row)
    with code.when(valid):
        total = code.let(f"fadd double {_load(code, row, place)}, {_load(code, row, 1)}")
        _store(code, row, place, total)


def _select(code: Code, row: str) -> None:
    valid, place = _candidate(code, row)
    chosen = _load(code, row, place)
    _store(code, row, 1, code.let(f"select i1 {valid}, double {chosen}, double {_NAN}"))


def _routine(code: Code, row: str, ranks: tuple[int, ...]) -> None:
    """Gather the arguments, call the routine, and scatter its result, or NaN if it raised."""

    def product(factors: list[str]) -> str:
        return reduce(lambda a, b: code.let(f"mul i64 {a}, {b}"), factors, "1")

    axes = iter([code.integer(row, axis) for axis in range(sum(ranks))])
    shapes = [[next(axes) for _ in range(rank)] for rank in ranks]
    sizes = [product(shape) for shape in shapes]
    *offsets, total = accumulate(sizes, lambda a, b: code.let(f"add i64 {a}, {b}"), initial="0")
    addresses = code.at("i32", row, sum(ranks))

    code.declarations["malloc"] = "declare ptr @malloc(i64)"
    code.declarations["free"] = "declare void @free(ptr)"
    large, before = code.let(f"icmp sgt i64 {total}, {_STACK_ELEMENTS}"), code.block
    with code.when(large, rarely=True):
        heap, allocating = code.let(f"call ptr @malloc(i64 {product([total, '8'])})"), code.block
    stack = code.reserve(f"[{_STACK_ELEMENTS} x double]")
    scratch = code.let(f"phi ptr [{stack}, %{before}], [{heap}, %{allocating}]")

    allocated, before = code.let(f"icmp ne ptr {scratch}, null"), code.block
    with code.when(allocated):
        with code.loop(sizes[0]) as index:
            code.do(f"store double {_NAN}, ptr {code.at('double', scratch, index)}")
        with code.loop(code.let(f"sub i64 {total}, {sizes[0]}")) as index:
            place = code.let(f"add i64 {index}, {sizes[0]}")
            value = _load(code, addresses, place)
            code.do(f"store double {value}, ptr {code.at('double', scratch, place)}")
        # numba's convention (numba/core/callconv.py): where to put the return value and any
        # exception, then each array's fields; the status is 0 or -2 for a normal return.
        arguments = [f"ptr {code.reserve('ptr')}", f"ptr {code.reserve('ptr')}"]
        for shape, size, offset in zip(shapes, sizes, offsets, strict=True):
            strides = [product([*shape[axis + 1 :], "8"]) for axis in range(len(shape))]
            arguments += ["ptr null", "ptr null", f"i64 {size}", "i64 8"]
            arguments += [f"ptr {code.at('double', scratch, offset)}"]
            arguments += [f"i64 {number}" for number in (*shape, *strides)]
        kinds = ", ".join(argument.split()[0] for argument in arguments)
        code.declarations[ROUTINE_SYMBOL] = f"declare i32 @{ROUTINE_SYMBOL}({kinds})"
        status = code.let(f"call i32 @{ROUTINE_SYMBOL}({', '.join(arguments)})")
        normal = [code.let(f"icmp eq i32 {status}, {expected}") for expected in (0, -2)]
        returned, calling = code.let(f"or i1 {', '.join(normal)}"), code.block
    succeeded = code.let(f"phi i1 [false, %{before}], [{returned}, %{calling}]")

    with code.loop(sizes[0]) as index:
        _store(code, addresses, index, _NAN)
        with code.when(succeeded):
            value = code.let(f"load double, ptr {code.at('double', scratch, index)}")
            _store(code, addresses, index, value)
    with code.when(large, rarely=True):
        code.do(f"call void @free(ptr {scratch})")
