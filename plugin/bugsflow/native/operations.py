"""What one compiled call does, and how it finds its numbers.

All values live in one array of doubles. One table of 32-bit integers holds rows; a row is a
head, the addresses of its outputs, then the addresses of its inputs. Every operation compiles to

    double kernel(double *values, int32 *table, int32 *rows, int64 count, double *each)

which works through the rows that start at `table[rows[0]]`, `table[rows[1]]`, ... in that order:
a row may read what an earlier one wrote. A kernel never raises; what is undefined is NaN.
Only a `Density`, abreast or not, returns anything but 0, or looks at `each`: unless that is null,
it gets the formula's value for each row.
"""

from dataclasses import dataclass
from typing import Literal

from bugsflow.library.formula import Formula
from bugsflow.library.rows import Function


@dataclass(frozen=True)
class Scalar:
    """Row: the formula's outputs, then its inputs."""

    formula: Formula


@dataclass(frozen=True)
class Density:
    """Row: a count, then the formula's inputs. Returns the sum of count times the formula."""

    formula: Formula


@dataclass(frozen=True)
class Fold:
    """Row: a length n (1 or more), the output, then n addresses for each input of the formula.

    The output is the formula's n results, combined by the primitive `combine`.
    """

    combine: str
    formula: Formula


@dataclass(frozen=True)
class Select:
    """Row: a length n, the output, the index, then n candidates.

    The output is the candidate that the index names, from 1, or NaN if it names none.
    """


@dataclass(frozen=True)
class Routine:
    """Row: the result's sizes and then each argument's, one per axis; the result's elements;
    each argument's elements. Elements are in row-major order."""

    function: Function
    ranks: tuple[int, ...]  # of the result, then of each argument


@dataclass(frozen=True)
class SelectAdjoint:
    """Row: a length n, an amount, the index, then n candidates.

    Adds the amount to the candidate that the index names, from 1, if it names one.
    """


# Where a column's n elements are, given its entry in the row: all at that one address; at
# consecutive addresses from it; or at the addresses that the table lists from that place on.
type Access = Literal["shared", "run", "listed"]


@dataclass(frozen=True)
class Columns:
    """Row: a length n, then an entry for each of the formula's outputs and for each input.

    The formula is applied to n sets of elements, none of which may read what another writes.
    Results replace what was there, or with `adds` are added to it, as "shared" ones must be.

    A `wide` kernel takes `lanes.LANES` elements at a time, so it goes past the n-th to the next
    multiple: runs and lists must have room for that. There it adds 0, or replaces with anything.
    Its results may differ from other kernels' in the last digits (see `elementary`).
    """

    formula: Formula
    writes: tuple[Access, ...]
    reads: tuple[Access, ...]
    adds: bool
    wide: bool


@dataclass(frozen=True)
class Abreast:
    """Another operation, on its own rows, but several rows at a time (or a fold's elements).

    No row may read what another writes. The last digits may differ, as for `Columns`.
    """

    operation: Scalar | Density | Fold


type Operation = Scalar | Density | Fold | Select | Routine | SelectAdjoint | Columns | Abreast
