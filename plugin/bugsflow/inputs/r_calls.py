"""The functions with which R's text builds data: `c`, `list`, `matrix`, `factor` and so on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bugsflow.errors import InputError, Span
from bugsflow.inputs.objects import Logical, object_column
from bugsflow.inputs.r_values import Factor, as_shape, check_length, data_frame, named, numbers


@dataclass(frozen=True)
class Arguments:
    pairs: list[tuple[str, Any]]  # "" names one that is given by position
    span: Span

    @property
    def values(self) -> list[Any]:
        return [value for _, value in self.pairs]

    def matched(self, *parameters: str) -> list[Any]:
        """The value of each parameter, by name and then by position; None if it is not given."""
        given = {name: value for name, value in self.pairs if name}
        positional = [value for name, value in self.pairs if not name]
        free = [name for name in parameters if name not in given]
        if given.keys() - parameters or len(positional) > len(free):
            remedy = f"It takes {', '.join(parameters)}."
            raise InputError(
                "this call has an argument that bugsflow cannot read", remedy, self.span
            )
        given.update(zip(free, positional, strict=False))
        return [given.get(name) for name in parameters]


def _combine(arguments: Arguments) -> np.ndarray:
    parts = [
        (part if isinstance(part, np.ndarray) else numbers(part, arguments.span)).ravel("F")
        for part in arguments.values
        if part is not None
    ]
    check_length(sum(map(len, parts)), arguments.span)
    kind = Logical if all(isinstance(part, Logical) for part in parts) else np.ndarray
    return np.concatenate(parts).view(kind) if parts else np.zeros(0)


def _list(arguments: Arguments) -> Any:
    names = [name for name, _ in arguments.pairs]
    if all(names):
        return named(arguments.pairs, arguments.span)
    if any(names):
        cause = f"value {names.index('') + 1} of this list has no name"
        raise InputError(cause, "Write name = value, with c(...) around a vector.", arguments.span)
    return arguments.values


def _frame(arguments: Arguments) -> Any:
    pairs = [pair for pair in arguments.pairs if pair[0] not in ("stringsAsFactors", "check.names")]
    columns = _list(Arguments(pairs, arguments.span))
    if not isinstance(columns, dict):
        raise InputError("the columns have no names", "Write name = c(...).", arguments.span)
    return data_frame(columns, arguments.span.source.name)


def _filled(values: Any, shape: tuple[int, ...], span: Span) -> np.ndarray:
    flat = np.array([np.nan]) if values is None else numbers(values, span).ravel("F")
    if not flat.size or math.prod(shape) % flat.size or not math.prod(shape):
        cause = f"{flat.size} values do not fill an array of {' x '.join(map(str, shape))}"
        raise InputError(cause, "Correct the dimensions or the values.", span)
    return np.tile(flat, math.prod(shape) // flat.size)


def _matrix(arguments: Arguments) -> np.ndarray:
    values, *sizes, by_row, _ = arguments.matched("data", "nrow", "ncol", "byrow", "dimnames")
    span = arguments.span
    rows, columns = (0 if size is None else as_shape(size, span)[0] for size in sizes)
    count = 1 if values is None else numbers(values, span).size
    rows = rows or math.ceil(count / (columns or 1))
    shape = as_shape(np.array([rows, columns or math.ceil(count / (rows or 1))], float), span)
    flat = _filled(values, shape, span)
    if by_row is not None and numbers(by_row, span).any():
        return flat.reshape(shape)
    return flat.reshape(shape, order="F")


def _array(arguments: Arguments) -> np.ndarray:
    values, sizes, _ = arguments.matched("data", "dim", "dimnames")
    shape = as_shape(sizes, arguments.span)
    return _filled(values, shape, arguments.span).reshape(shape, order="F")


def _factor(arguments: Arguments) -> Factor:
    values, levels = arguments.matched("x", "levels")
    origin = arguments.span.source.name
    labels, codes = object_column("this factor", values, origin).coded
    if levels is None:
        return Factor(list(labels), codes - 1)
    known, order = object_column("levels", levels, origin).coded
    place = {known[code - 1]: at for at, code in enumerate(dict.fromkeys(order[order > 0]))}
    return Factor(list(place), np.array([-1, *(place.get(label, -1) for label in labels)])[codes])


def _numeric(arguments: Arguments) -> np.ndarray:
    values = np.asarray(numbers(arguments.matched("x")[0], arguments.span))  # no longer logical
    return values.ravel("F") if values.ndim else values


def _zeros(arguments: Arguments) -> np.ndarray:
    return np.zeros(as_shape(arguments.matched("length")[0], arguments.span)[0])


CALLS: dict[str, Callable[[Arguments], Any]] = {
    "c": _combine,
    "list": _list,
    "data.frame": _frame,
    "matrix": _matrix,
    "array": _array,
    "factor": _factor,
    "as.factor": _factor,
    "as.integer": lambda arguments: np.asarray(np.trunc(_numeric(arguments))),
    "as.numeric": _numeric,
    "as.double": _numeric,
    **dict.fromkeys(("numeric", "double", "integer", "logical", "character"), _zeros),
}
