"""Find the table in a grid: its header, its rows, and the titles and remarks around them."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.errors import InputError
from bugsflow.inputs.cells import DASHES, is_number, is_word, number, read_columns
from bugsflow.inputs.grid import SAMPLE_ROWS, Grid, check_size
from bugsflow.inputs.table import Column, Table, Texts, left_out, tidy

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(s\.?[de]\.?m?|(st|std|standard)\.? ?(dev|deviation|err|error)\.?|var|variance|cv|median"
    r"|min|minimum|max|maximum|range|n|count):?",
    re.IGNORECASE,
)
_MOST_STATISTICS = 12

_RULE = re.compile(r"(?:[-=_]{3,}|```)+")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")


def grid_table(grid: Grid, name: str) -> Table:
    if not len(grid.lines):
        raise InputError("the table is empty", "Check that this is the file you meant.", name)
    top = _header_row(grid, name)
    header = [tidy(cell) for cell in grid.row(top)]
    header[0] = header[0].removeprefix("#").strip() or header[0]
    rows = np.arange(top + 1, len(grid.lines))
    notes = left_out(name, grid.lines[:top], "above the header")

    remarks = _remarks(grid, rows, header)
    notes += left_out(name, grid.lines[rows[remarks]], "a remark, not a row")
    rows = rows[~remarks]
    repeats = _repeated_headers(grid, rows, top)
    notes += left_out(name, grid.lines[rows[repeats]], "the header again")
    rows = rows[~repeats]
    if len(rows) > 1 and _starts_with_units(grid, rows):
        notes += left_out(name, grid.lines[rows[:1]], "the columns' units")
        rows = rows[1:]
    if not len(rows):
        where = f"{name}:{grid.lines[top]}"
        raise InputError("the table has no rows below its header", "Add the data.", where)
    if _has_row_names(grid, rows, header):
        header = ["", *header]
    _check_widths(grid, rows, len(header), name)
    check_size(len(rows) * len(header), name)

    named = [(title, grid.column(at, rows)) for at, title in enumerate(header) if title]
    columns = _columns(named, grid.separator, f"{name}:{grid.lines[top]}")
    if last := _summary_rows(grid, rows, columns):
        notes += left_out(name, grid.lines[rows[-last:]], "a summary of the rows above")
        rows, named = rows[:-last], [(title, cells[:-last]) for title, cells in named]
        columns = _columns(named, grid.separator, f"{name}:{grid.lines[top]}")
    return Table(name, columns, np.arange(len(rows)), grid.lines[rows], notes)


def _columns(named: list[tuple[str, Texts]], separator: str, where: str) -> dict[str, Column]:
    cells = dict(named)
    columns = read_columns(cells, separator)
    for title, texts in named:
        if texts is not cells[title] and (texts != cells[title]).any():
            fault = InputError(f"two columns are named {title}", "Rename one of them.", where)
            columns[title] = replace(columns[title], fault=fault)
    return columns


def _header_row(grid: Grid, name: str) -> int:
    """The row above the data that names the most of its columns."""
    rows = [grid.row(row) for row in range(min(SAMPLE_ROWS, len(grid.lines)))]
    numbers = [{at for at, cell in enumerate(row) if is_number(cell)} for row in rows]
    words = [{at for at, cell in enumerate(row) if is_word(cell)} for row in rows]
    filled = [{at for at, cell in enumerate(row) if cell} for row in rows]
    # Rows with numbers show the table's shape, however many lines of prose surround them.
    sample = [row for row in range(len(rows)) if numbers[row]] or range(len(rows))
    body = _mostly([filled[row] for row in sample]) or set().union(*filled)
    numeric = _mostly([numbers[row] for row in sample])

    is_data = [
        bool(numbers[row] & numeric) and not words[row] & numeric for row in range(len(rows))
    ]
    # One such row alone may be a line of the title, such as `Year, 2020`.
    runs = [this and after for this, after in zip(is_data, [*is_data[1:], True], strict=True)]
    start = runs.index(True) if any(runs) else len(rows)
    candidates = [row for row in range(start) if words[row] and not is_data[row]]
    if not candidates and _names_temperatures(rows):
        return 0
    if not candidates:
        raise InputError(
            "the table has no header",
            "Add a first row that names each column.",
            f"{name}:{grid.lines[0]}",
        )

    def merit(row: int) -> tuple[int, int, bool]:
        # R and pandas leave the column of row names unnamed.
        named = len(filled[row] & body | {min(body)})
        if len(rows[row]) == max(body) and grid.separator != "," and len(filled[row]) > 1:
            named = max(named, len(filled[row]) + 1)
        first = rows[row][min(filled[row])]
        set_apart = (
            bool(numeric)
            and row + 1 < len(rows)
            and (grid.lines[row + 1] > grid.lines[row] + 1 or not words[row + 1] | numbers[row + 1])
        )
        prose = len(filled[row]) == 1 and len(first.split()) > 2
        is_title = set_apart or prose or first.startswith(("#", "sep=")) or first.endswith(":")
        return named, len(words[row] & numeric), not is_title

    return max(candidates, key=merit)


def _names_temperatures(rows: list[list[str]]) -> bool:
    """Whether the first row is like `species, 10, 20, 30`: words of its own, then a series."""
    first, *below = rows
    words = list(takewhile(is_word, first))
    steps = np.diff([number(cell.replace(",", ".")) for cell in first[len(words) :] if cell])
    is_series = len(steps) > 1 and bool((steps >= 1).all())
    return bool(words) and is_series and not any(set(words) & set(row) for row in below)


def _mostly(sets: list[set[int]]) -> set[int]:
    counts = Counter(item for items in sets for item in items)
    return {item for item, count in counts.items() if 2 * count >= len(sets)}


def _remarks(grid: Grid, rows: Integers, header: list[str]) -> Flags:
    """Comment lines, and footnotes: lone texts at the end that are prose or stand apart."""
    remarks = np.zeros(len(rows), bool)
    firsts = grid.column(0, rows)
    for at in np.flatnonzero(np.isin(firsts.astype("U1"), list("#-=_`"))).tolist():
        if firsts[at][0] == "#":
            row = grid.row(rows[at])
            stands_out = len(row) < len(header) or row[0].startswith("# ")
            remarks[at] = is_word(row[0]) and stands_out and not any(map(is_number, row[1:]))
        elif _RULE.fullmatch(firsts[at]) and len(header) > 1:
            remarks[at] = bool(_RULE.fullmatch("".join(grid.row(rows[at]))))
    apart = len(rows)
    for at in reversed(range(1, len(rows))):
        cells = [cell for cell in grid.row(rows[at]) if cell]
        if len(cells) > 1 or not is_word(cells[0]) or cells[0][0].isdigit():
            break
        is_prose = len(cells[0].split()) > 2 or ":" in cells[0] or cells[0] == "END"
        if is_prose or grid.lines[rows[at]] > grid.lines[rows[at - 1]] + 1:
            apart = at
    if sum(map(bool, header)) > 1 or not all(map(is_word, firsts[:apart])):
        remarks[apart:] = True
    return remarks


def _repeated_headers(grid: Grid, rows: Integers, top: int) -> Flags:
    """Tables pasted end to end repeat their header."""
    same = np.arange(len(rows))
    for at, title in enumerate(grid.row(top)):
        same = same[grid.column(at, rows[same]) == title]
    return np.isin(np.arange(len(rows)), same)


def _starts_with_units(grid: Grid, rows: Integers) -> bool:
    """Whether the first row is like `(mm), °C, -`, and so cannot be data with a slip in it."""
    first, below = grid.row(rows[0]), rows[1:SAMPLE_ROWS]
    given = {at: cell for at, cell in enumerate(first) if cell}
    if any(map(is_number, first)) or not all(is_word(c) or c in DASHES for c in given.values()):
        return False
    under = {at: grid.column(at, below) for at in given}
    if any(cell in under[at] for at, cell in given.items()):
        return False
    marked = {at for at, cell in given.items() if _BRACKETED.fullmatch(cell) or cell[0] in "°%"}
    numeric = {at for at in given if any(map(is_number, under[at]))}
    dashes = {at for at, cell in given.items() if cell in DASHES}
    return bool(numeric & marked) or (len(numeric) > 1 and given.keys() <= numeric | dashes)


def _has_row_names(grid: Grid, rows: Integers, header: list[str]) -> bool:
    """R's `write.table` starts each row, but not the header, with a name of its own."""
    if not (grid.widths[rows] == len(header) + 1).all() or not any(grid.column(len(header), rows)):
        return False
    names = grid.column(0, rows)
    # With commas, the extra cell is more likely the decimals of an unquoted 1,5.
    return grid.separator != "," and len(set(names)) == len(names)


def _check_widths(grid: Grid, rows: Integers, width: int, name: str) -> None:
    for row in rows[grid.widths[rows] > width]:
        if any(grid.row(row)[width:]):
            raise InputError(
                f"this row has {grid.widths[row]} cells, but the header has {width}",
                f"Name every column, and put quotes around a cell that holds {grid.separator!r}.",
                f"{name}:{grid.lines[row]}",
            )
    # Between spaces an empty cell leaves no trace, so the cells after it would slip left.
    if grid.separator == " " and len(short := rows[grid.widths[rows] < width]):
        raise InputError(
            f"this row has {grid.widths[short[0]]} cells, but the header has {width}",
            "Write NA for each missing value, and put quotes around a name that holds a space.",
            f"{name}:{grid.lines[short[0]]}",
        )


def _summary_rows(grid: Grid, rows: Integers, columns: dict[str, Column]) -> int:
    """How many of the last rows are a true total or mean, and any further statistics below it."""
    count = 0
    for back in range(1, min(len(rows), _MOST_STATISTICS) + 1):
        cells = grid.row(rows[-back])
        if not any(_SUMMARY.fullmatch(cell) or _STATISTIC.fullmatch(cell) for cell in cells):
            break
        if any(map(_SUMMARY.fullmatch, cells)) and any(
            _sums_up(column.numbers[-back], column.numbers[:-back]) for column in columns.values()
        ):
            count = back
    return count


def _sums_up(value: float, above: Floats) -> bool:
    above = above[np.isfinite(above)]
    return len(above) > 1 and bool(np.isclose(value, [above.sum(), above.mean()], 0.005).any())
