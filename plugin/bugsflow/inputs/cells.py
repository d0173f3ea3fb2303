"""What a table's cells mean: numbers in either decimal mark, missing values, or text."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from bugsflow.inputs.table import Column, Texts, tidy

DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")
_MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NULL", "\\N"})
# These are missing among numbers only: among labels, `-` or `Na` can be a treatment.
_MISSING_NUMBER = frozenset(
    {word.casefold() for word in _MISSING} | {"n.a.", "n.a", "missing", ".", "..", "?", *DASHES}
)
_LOGICAL = {"true": 1, "false": 0}
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{INFINITY}": "inf"})
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_OTHER_MARK = {".": ",", ",": "."}


def _number_pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]}{_SPACERS}]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
_TO_PYTHON = {
    mark: str.maketrans(mark, ".", other + _SPACERS) for mark, other in _OTHER_MARK.items()
}
# 1,234 or 1.234: a thousand and more, or one and a bit.
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def number(cell: str, mark: str = ".") -> float:
    """A cell's value, given the decimal mark, or NaN."""
    if not cell.isascii():
        cell = cell.translate(_PLAIN)
    return float(cell.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(cell) else math.nan


def is_number(cell: str) -> bool:
    return not (math.isnan(number(cell, ".")) and math.isnan(number(cell, ",")))


def is_word(cell: str) -> bool:
    folded = cell.casefold()
    return folded not in _MISSING_NUMBER and folded not in _LOGICAL and not is_number(cell)


def why_not_a_number(cell: str) -> str:
    """What to do about a cell that was not read as a number."""
    if _EITHER.fullmatch(cell):
        return (
            "Its mark could set off decimals or thousands. Save the table with commas between "
            "cells, decimal points, and no marks for thousands."
        )
    if cell.startswith("#"):
        return "Mend the spreadsheet's formula, or empty the cell if the value is missing."
    if is_number(cell):
        return "The rest of the column has the other decimal mark. Use one mark throughout."
    return "Write a plain number, or NA if the value is missing."


def _proven_marks(cells: Iterable[str]) -> list[str]:
    """The decimal mark of each cell that is a number under one mark only."""
    return [
        "." if point else ","
        for cell in cells
        if (point := math.isnan(number(cell, ","))) != math.isnan(number(cell, "."))
    ]


def read_columns(cells: Mapping[str, Texts], separator: str = "") -> dict[str, Column]:
    """Read a table's columns together, since one may show the decimal mark of another."""
    # A sample is enough: a cell that contradicts it is refused, not misread.
    marks = {name: _proven_marks(texts[:1000]) for name, texts in cells.items()}
    in_table = {mark for found in marks.values() for mark in found}
    if separator == "," and "." in in_table:
        in_table = {"."}
    elif separator == ";" and not in_table:
        in_table = {","}
    return {name: _column(name, texts, marks[name], in_table) for name, texts in cells.items()}


def _column(name: str, cells: Texts, marks: list[str], in_table: set[str]) -> Column:
    mark = max(".,", key=(marks or list(in_table)).count)
    undecided = not marks and len(in_table) > 1
    numbers = None if undecided else _plain_numbers(cells, mark)
    if numbers is None:
        distinct = set(cells)
        if logical := _logical_values(distinct):
            codes = np.fromiter((logical.get(cell, 2) for cell in cells), int, len(cells))
            labels = np.array(["FALSE", "TRUE", ""], object)
            return Column(name, np.where(codes == 2, np.nan, codes), labels[codes], is_logical=True)
        value = {cell: number(cell, mark) for cell in distinct}
        doubtful = _doubtful(value, mark, settled=in_table == {"."})
        for cell in filter(_EITHER.fullmatch, distinct) if undecided else doubtful:
            value[cell] = math.nan
        words = {cell for cell, found in value.items() if math.isnan(found)}
        missing = {word for word in words if word.casefold() in _MISSING_NUMBER}
        if words != missing and not any(map(math.isfinite, value.values())):
            # Labels only, of which `Inf` may be one.
            return Column(name, np.full(len(cells), np.nan), _tidied(cells, words & _MISSING))
        numbers = np.fromiter(map(value.__getitem__, cells), float, len(cells))
        if words != missing:
            return Column(name, numbers, _tidied(cells, missing))
    # Long identifiers differ in digits that a float drops.
    if (np.isfinite(numbers) & (np.abs(numbers) > 2**53)).any():
        return Column(name, numbers, np.where(np.isnan(numbers), "", cells))
    return Column(name, numbers)


def _tidied(cells: Texts, missing: set[str]) -> Texts:
    tidied = {cell: "" if cell in missing else tidy(cell) for cell in set(cells)}
    return np.fromiter(map(tidied.__getitem__, cells), object, len(cells))


def _plain_numbers(cells: Texts, mark: str) -> np.ndarray | None:
    """The quick way through a column that holds only plain numbers, blanks and NA."""
    text = "\n".join(np.where((cells == "") | (cells == "NA"), "nan", cells))
    if "_" not in text and _OTHER_MARK[mark] not in text:
        with suppress(ValueError):
            numbers = np.array(text.replace(mark, ".").split("\n"), float)
            return numbers if len(numbers) == len(cells) else None
    return None


def _doubtful(value: dict[str, float], mark: str, settled: bool) -> list[str]:
    """Cells like 1,234, unless the table shows that their mark sets off thousands."""
    marked = [cell for cell in value if _OTHER_MARK[mark] in cell and is_number(cell)]
    grouped = [cell for cell in marked if not math.isnan(value[cell])]
    if len(grouped) < len(marked):
        return grouped
    if not all(map(_EITHER.fullmatch, grouped)):
        return []
    # Among 0.987 and 1.523, a 2,345 may be a slip of the finger.
    return grouped if not settled or any(mark in cell and is_number(cell) for cell in value) else []


def _logical_values(cells: set[str]) -> dict[str, int]:
    """1 and 0 for a column of TRUE and FALSE, or of T and F, as in R; else nothing."""
    present = {cell for cell in cells if cell.casefold() not in _MISSING_NUMBER}
    if present == {"T", "F"}:
        return {"T": 1, "F": 0}
    if all(cell.casefold() in _LOGICAL for cell in present):
        return {cell: _LOGICAL[cell.casefold()] for cell in present}
    return {}
