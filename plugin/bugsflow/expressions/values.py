"""What an expression comes to, in every pass through its loops at once.

The first axis of each array counts the passes, and has length 1 where they all agree.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from bugsflow import limits
from bugsflow.arrays import Floats, Integers, Shape
from bugsflow.errors import InputError, Span
from bugsflow.library.formula import Term


# None of these is ever changed. Frozen, they would take three times as long to make.
@dataclass(slots=True, eq=False)
class Known:
    """Numbers that are settled before sampling. Only a `literal` is built into compiled code."""

    array: Floats
    literal: bool = False

    @property
    def extent(self) -> Shape:
        return self.array.shape


@dataclass(slots=True, eq=False)
class Stored:
    """The addresses at which numbers will be found."""

    array: Integers

    @property
    def extent(self) -> Shape:
        return self.array.shape


@dataclass(slots=True, eq=False)
class Pending:
    """Elementwise arithmetic that has no address yet. Its placeholders hold Known and Stored."""

    term: Term
    extent: Shape


type Concrete = Known | Stored
type Value = Known | Stored | Pending
# Numbers or addresses, in code that rearranges either.
type Elements = NDArray[Any]


class Ragged(Exception):
    """The passes differ in a way that needs them to be taken apart, one group per key."""

    def __init__(self, keys: Elements) -> None:
        self.keys = keys


def within_limits(links: float) -> None:
    if links > limits.LINKS:
        raise InputError(
            f"the model needs more than {limits.LINKS:,} references between its nodes",
            "Check the loop bounds and ranges for a slip, or fit the data in parts.",
        )


@contextmanager
def blaming(span: Span) -> Iterator[None]:
    """Give a place to an error that has none, such as a limit's, or that of Python's stack."""
    try:
        yield
    except InputError as error:
        error.where = error.where or span
        error.args = error.cause, error.remedy, error.where
        raise
    except RecursionError:
        raise InputError("this nests too deeply", "Split it into several nodes.", span) from None


def literal(number: float) -> Known:
    return Known(np.array([float(number)]), literal=True)


def shape_of(value: Value) -> Shape:
    return value.extent[1:]


def size_of(value: Value) -> int:
    return math.prod(value.extent[1:])


def squeezed(shape: Shape) -> Shape:
    """As BUGS sees a shape: an axis of length 1 is no axis."""
    return tuple(size for size in shape if size != 1)


def describe(shape: Shape) -> str:
    match squeezed(shape):
        case ():
            return "a single value"
        case (size,):
            return f"a vector of {size}"
        case (rows, columns):
            return f"a {rows} x {columns} matrix"
        case sizes:
            return f"a {' x '.join(map(str, sizes))} array"


def common_extent(values: Sequence[Value]) -> Shape:
    """The extent of an elementwise result, for values whose shapes are known to fit."""
    if len(extents := {value.extent for value in values}) == 1:
        return extents.pop()
    widest = max(values, key=lambda value: (size_of(value), len(value.extent)))
    return (max(value.extent[0] for value in values), *shape_of(widest))


def like(value: Concrete, array: Elements) -> Concrete:
    """A value of the same kind, with rearranged elements."""
    return Known(array) if isinstance(value, Known) else Stored(array)


@overload
def flat(value: Known) -> Floats: ...
@overload
def flat(value: Stored) -> Integers: ...
@overload
def flat(value: Concrete) -> Elements: ...
def flat(value: Concrete) -> Elements:
    """One row per pass."""
    return value.array.reshape(value.extent[0], size_of(value))


def spread(value: Concrete, extent: Shape) -> Elements:
    """A view, to be read only, with every pass and element written out."""
    if value.extent == extent:
        return value.array
    return np.broadcast_to(flat(value), (extent[0], math.prod(extent[1:]))).reshape(extent)


def take(value: Concrete, passes: Integers) -> Concrete:
    """The value in some of the passes."""
    return value if value.extent[0] == 1 else like(value, value.array[passes])
