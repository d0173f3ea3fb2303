"""The LLVM text of an `Abreast` operation, and which operations gain by it."""

from functools import cache

from bugsflow.library.formula import Formula
from bugsflow.native.code import Code
from bugsflow.native.lanes import DOUBLES, LANES, Lanes, Mask, packed, summed, unpacked, vectors
from bugsflow.native.operations import Density, Fold, Operation, Scalar
from bugsflow.native.wide_arithmetic import has_vector_form, library_calls, write_wide

FEWEST_ABREAST = 6  # rows, or elements of a fold


@cache
def gains_abreast(operation: Operation) -> bool:
    """Fetching scattered numbers takes as long either way; calls for `exp` and the like do not."""
    if not isinstance(operation, Scalar | Density | Fold):
        return False
    if isinstance(operation, Fold) and operation.combine != "add":
        return False
    return bool(library_calls(operation.formula)) and has_vector_form(operation.formula)


def write_rows(code: Code, operation: Scalar | Density) -> str:
    """All the rows of a call. Gives the sum of their densities."""
    formula, total = operation.formula, _Total(code)
    with vectors(code, "%count") as (first, active):
        places = _places(code, first, "%count")
        rows = [code.at("i32", "%table", code.integer("%rows", place)) for place in places]
        outputs = len(formula.outputs)  # a density has its count in their place
        inputs = [
            _gather(code, [(row, outputs + i) for row in rows]) for i in range(formula.inputs)
        ]
        results = write_wide(formula, inputs, active)
        if isinstance(operation, Density):
            whole = packed(code, "i32", [code.let(f"load i32, ptr {row}") for row in rows])
            counts = Lanes(code, code.let(f"sitofp <{LANES} x i32> {whole} to {DOUBLES}"))
            total.add(counts * results[0], active)
            code.keep_each(places, unpacked(code, results[0].name))
        else:
            for place, result in enumerate(results):
                for row, element in zip(rows, unpacked(code, result.name), strict=True):
                    code.do(f"store double {element}, ptr {code.value_at(row, place)}")
    return total.result()


def write_sum(code: Code, formula: Formula, starts: list[str], length: str) -> str:
    """One row of a fold, given where the addresses of each input start."""
    total = _Total(code)
    with vectors(code, length) as (first, active):
        places = _places(code, first, length)
        inputs = [_gather(code, [(start, place) for place in places]) for start in starts]
        total.add(write_wide(formula, inputs, active)[0], active)
    return total.result()


def _places(code: Code, first: str, length: str) -> list[str]:
    """Each lane's index. Those past the end repeat the last."""
    last = code.let(f"sub i64 {length}, 1")
    places = [code.let(f"add nuw nsw i64 {first}, {lane}") for lane in range(LANES)]
    tests = [code.let(f"icmp slt i64 {place}, {last}") for place in places]
    return [
        code.let(f"select i1 {test}, i64 {place}, i64 {last}")
        for test, place in zip(tests, places, strict=True)
    ]


def _gather(code: Code, entries: list[tuple[str, str | int]]) -> Lanes:
    elements = [code.let(f"load double, ptr {code.value_at(*entry)}") for entry in entries]
    return Lanes(code, packed(code, "double", elements))


class _Total:
    def __init__(self, code: Code) -> None:
        self.code, self.place = code, code.reserve(DOUBLES)
        code.do(f"store {DOUBLES} zeroinitializer, ptr {self.place}")

    def _so_far(self) -> Lanes:
        return Lanes(self.code, self.code.let(f"load {DOUBLES}, ptr {self.place}"))

    def add(self, terms: Lanes, active: Mask) -> None:
        total = self._so_far() + active.choose(terms, 0)
        self.code.do(f"store {DOUBLES} {total.name}, ptr {self.place}")

    def result(self) -> str:
        return summed(self.code, self._so_far().name)
