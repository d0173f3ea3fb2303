"""A table: columns by name, and rows that remember their lines in the user's file."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.errors import InputError, Span, suggestion

type Texts = NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class Column:
    """All of a file's cells under one name, whichever rows a table has selected."""

    name: str
    # NaN where a cell is missing or is not a number.
    numbers: Floats
    # The cells as text, "" where missing. None if the numbers say it all.
    cells: Texts | None = None
    # The labels of a factor from R or pandas, in its own order.
    levels: tuple[str, ...] | None = None
    # Why the column cannot be used at all.
    fault: InputError | None = None
    # Its 1s and 0s were TRUE and FALSE.
    is_logical: bool = False

    def take(self, rows: Integers) -> Self:
        cells = None if self.cells is None else self.cells[rows]
        return replace(self, numbers=self.numbers[rows], cells=cells)

    @cached_property
    def is_word(self) -> Flags:
        """The cells that are neither missing nor numbers."""
        if self.cells is None:
            return np.zeros(self.numbers.shape, bool)
        return np.isnan(self.numbers) & (self.cells != "")

    @cached_property
    def is_text(self) -> bool:
        return bool(self.is_word.any() and np.isnan(self.numbers).all())

    @cached_property
    def coded(self) -> tuple[tuple[str, ...], Integers]:
        """The sorted labels, and each cell's code: 1, 2, ..., or 0 where it is missing."""
        if self.cells is None:
            present = ~np.isnan(self.numbers)
            values, positions = np.unique(self.numbers[present], return_inverse=True)
            codes = np.zeros(self.numbers.shape, np.intp)
            codes[present] = positions + 1
            return tuple(map(number_label, values.tolist())), codes
        labels = self.levels or tuple(sorted(set(self.cells) - {""}, key=label_order))
        code = {label: position for position, label in enumerate(("", *labels))}
        return labels, np.fromiter(map(code.__getitem__, self.cells), np.intp, len(self.cells))


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    # The selected rows, as positions in the columns, and the line of each in the file.
    rows: Integers
    lines: Integers
    # What reading and selecting left out or found odd, to show to the user.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def place(self, row: int) -> str:
        return f"{self.name}:{self.lines[row]}"

    def take(self, rows: Flags | Integers) -> Self:
        return replace(self, rows=self.rows[rows], lines=self.lines[rows])

    def has(self, name: str) -> bool:
        return bool(matching_names(name, self.columns))

    def column(self, name: str, where: Span | str | None = None) -> Column:
        """The column of this name or, failing that, of this name in another case or spacing."""
        match matching_names(name, self.columns):
            case [found]:
                if fault := self.columns[found].fault:
                    raise fault
                return self.columns[found]
            case []:
                remedy = f"{suggestion(name, self.columns)}Its columns are {listed(self.columns)}."
                raise InputError(f"{self.name} has no column {name}", remedy, where)
            case several:
                cause = f"{name} could be any of the columns {listed(several)} of {self.name}"
                raise InputError(cause, "Spell it exactly as the table does.", where)


def tidy(text: str) -> str:
    """One spelling for texts that look alike: plain single spaces, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def matching_names(name: str, known: Iterable[str]) -> list[str]:
    """The known names that equal `name`: exactly, or else but for spacing, or else for case too."""
    names = list(known)
    for key in (str, _unspaced, _loose):
        wanted = key(name)
        if found := [other for other in names if key(other) == wanted]:
            return found
    return []


def _unspaced(name: str) -> str:
    # Between digits the mark matters: `x1.1` is not `x11`.
    return re.sub(r"[\s._-]+", "", re.sub(r"(?<=\d)[\s._-]+(?=\d)", "/", tidy(name)))


def _loose(name: str) -> str:
    return _unspaced(name).casefold()


def label_gist(label: str) -> str:
    """Equal for labels that may be one label, typed in two ways: `north` and `North.`"""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".,; ")


def lookalikes(name: str, labels: Iterable[str]) -> tuple[str, ...]:
    """The note that tells of labels that may be one, if any. As genotypes, they may be two."""
    alike: dict[str, list[str]] = {}
    for label in labels:
        alike.setdefault(label_gist(label), []).append(f'"{label}"')
    if not (sets := [" and ".join(each) for each in alike.values() if len(each) > 1]):
        return ()
    return (f"{name} has {listed(sets, 3)}, which count as different. If that is a slip, mend it",)


def label_order(label: str) -> tuple[str, str]:
    """Alphabetical order, with a small letter just before its capital, as R sorts in English."""
    return label.casefold(), label.swapcase()


def number_label(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def listed(items: Iterable[object], most: int = 60) -> str:
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def left_out(name: str, lines: Sequence[int] | Integers, reason: str) -> tuple[str, ...]:
    """The note that tells of lines left out, if there are any."""
    if not len(lines):
        return ()
    which = f"line {lines[0]}" if len(lines) == 1 else f"{len(lines):,} lines ({listed(lines, 5)})"
    if len(distinct := np.unique(lines)) < len(lines):  # several cells of a wide table's line
        which = f"{len(lines):,} values on line{'s' * (len(distinct) > 1)} {listed(distinct, 5)}"
    return (f"{name}: left out {which}: {reason}",)
