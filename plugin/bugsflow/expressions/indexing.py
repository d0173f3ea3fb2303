"""Taking elements of an array, by fixed indices or by a node's value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bugsflow.arrays import Floats, Integers, Shape
from bugsflow.errors import InputError
from bugsflow.expressions.arithmetic import calculate
from bugsflow.expressions.ledger import Ledger
from bugsflow.expressions.passes import Passes, the_same
from bugsflow.expressions.values import (
    Known,
    Stored,
    Value,
    describe,
    flat,
    shape_of,
    size_of,
    squeezed,
    within_limits,
)
from bugsflow.language.conditions import is_condition
from bugsflow.language.tree import Call, Expression, Loop, Number, Variable, parts
from bugsflow.library.scalar import text_formula
from bugsflow.native.operations import Select

UNKNOWN = -1  # the position of an element whose index is missing


@dataclass(frozen=True)
class Selection:
    """Row-major positions by pass. Where nodes serve as indices, the last axes hold candidates."""

    positions: Integers
    choosers: tuple[Value, ...] = ()


def fitted_shape(variable: Variable, shape: Shape) -> Shape:
    """The shape by which to index an array, since R saves a vector of one value as a scalar."""
    rank = len(variable.indices)
    if rank in (0, len(shape)) or variable.indices == (None,):
        return shape
    if len(core := squeezed(shape)) == rank or not core:
        return core or (1,) * rank
    raise InputError(
        f"{variable.name} is {describe(shape)}, but here it has {rank} "
        f"{'index' if rank == 1 else 'indices'}",
        f"Give {variable.name} one index for each of its dimensions, or change the data.",
        variable.span,
    )


def select(
    variable: Variable,
    shape: Shape,
    indices: Sequence[Value | None],
    passes: Passes,
    origin: str | None = None,
) -> Selection:
    """Find the elements that `variable`, with its evaluated `indices`, refers to."""
    if not math.prod(shape):
        cause = f"{variable.name} has no elements{f' in {origin}' if origin else ''}"
        raise InputError(cause, "Give it at least one value.", variable.span)
    if not any(indices):
        return Selection(np.arange(math.prod(shape)).reshape(1, *shape))
    # The values on each axis, by pass. The axes on which nodes choose go last.
    fixed: dict[int, Floats] = {}
    chosen: dict[int, Floats] = {}
    for axis, (index, size) in enumerate(zip(indices, shape, strict=True)):
        if index is not None and (len(squeezed(shape_of(index))) > 1 or size_of(index) == 0):
            raise _bad_index(variable, "is neither a number nor a vector with elements", passes)
        if isinstance(index, Known) and _picks(variable.indices[axis], index, passes):
            fixed[axis] = _where_true(variable, flat(index), size, passes)
        elif isinstance(index, Known):
            fixed[axis] = index.array.reshape(-1, *squeezed(shape_of(index)) or shape_of(index)[:1])
        elif index is None or size_of(index) == 1:
            (fixed if index is None else chosen)[axis] = np.arange(1.0, size + 1)[None]
        else:
            raise _bad_index(variable, "is a vector that depends on a stochastic node", passes)
    grids = dict(zip(fixed | chosen, _grids([*fixed.values(), *chosen.values()]), strict=True))
    numbers = [grids[axis] for axis in range(len(shape))]
    extent = np.broadcast_shapes(*(grid.shape for grid in numbers))
    within_limits(math.prod(extent))
    check_indices(variable, numbers, shape, passes, origin)
    positions = np.zeros(extent)
    for grid, size in zip(numbers, shape, strict=True):
        positions *= size
        positions += grid - 1
    positions[np.isnan(positions)] = UNKNOWN
    choosers = tuple(index for axis in chosen if (index := indices[axis]) is not None)
    return Selection(positions.astype(np.int32), choosers)


def _picks(index: Expression | None, value: Known, passes: Passes) -> bool:
    """In a loop, a single TRUE is the number 1, as it is in JAGS."""
    return is_condition(index, ()) and (size_of(value) > 1 or not passes.loops)


def _where_true(variable: Variable, holds: Floats, size: int, passes: Passes) -> Floats:
    """The indices that `y[y > 0]` stands for in R. Taken as numbers, its 1s would all be `y[1]`."""
    if holds.shape[1] != size:
        values = f"{holds.shape[1]} value{'s' * (holds.shape[1] > 1)}"
        cause = f"this condition has {values}, for {size} of {variable.name}"
        raise InputError(cause, "Give it one value for each.", variable.span)
    kept = holds != 0
    if not the_same(kept.sum(axis=1)):
        cause = f"this condition holds for no element of {variable.name}{passes.when(0)}"
        raise InputError(cause, "Widen the condition.", variable.span)
    return (holds * np.arange(1, size + 1))[kept].reshape(len(holds), -1)


def _grids(arrays: Sequence[Floats]) -> list[Floats]:
    """Give each vector index an axis of its own, so that together they broadcast."""
    rank = sum(array.ndim - 1 for array in arrays)
    grids, before = [], 0
    for array in arrays:
        after = rank - before - (array.ndim - 1)
        grids.append(array.reshape(len(array), *[1] * before, *array.shape[1:], *[1] * after))
        before += array.ndim - 1
    return grids


def check_indices(
    variable: Variable,
    numbers: Sequence[Floats],
    shape: Sequence[float],
    passes: Passes,
    origin: str | None,
) -> None:
    for axis, (grid, size) in enumerate(zip(numbers, shape, strict=True)):
        wrong = (grid < 1) | (grid > size) | (grid > np.floor(grid))
        if not wrong.any():
            continue
        at = np.unravel_index(np.argmax(wrong), wrong.shape)
        element = ",".join(f"{n[tuple(np.minimum(at, np.array(n.shape) - 1))]:g}" for n in numbers)
        cause = f"{variable.name}[{element}] does not exist{passes.when(int(at[0]))}"
        index = variable.indices[axis]
        loop = _loop_of(index, passes)
        if index and not loop and not isinstance(index, Number):
            cause += f": {index.span.text} is {grid[at]:g}"
        if grid[at] > size:
            remedy = _too_large(variable, shape, loop, origin)
        elif grid[at] % 1:
            remedy = "Indices are whole numbers. Use round(), or code the values with --factor."
        elif loop and isinstance(loop.over, Call) and loop.over.name == "-":
            remedy = "Indices start at 1. Note that 1:n-1 means (1:n)-1: write 1:(n-1)."
        elif loop and isinstance(index, Call):
            remedy = f"Indices start at 1. Start the loop on line {loop.span.line} later."
        else:
            remedy = "Indices start at 1. Add 1 to codes that start at 0."
            if index and grid[0].size > 1 and np.isin(grid, (0, 1)).all():
                remedy += f" To pick where it is 1, write {variable.name}[{index.span.text} == 1]."
        raise InputError(cause, remedy, variable.span)


def _loop_of(index: Expression | None, passes: Passes) -> Loop | None:
    """The innermost loop whose counter an index uses, unless it looks its value up in an array."""
    used = [part for part in parts(index) if isinstance(part, Variable)] if index else []
    names = set() if any(part.indices for part in used) else {part.name for part in used}
    return next((loop for loop in reversed(passes.loops) if loop.counter in names), None)


def _too_large(
    variable: Variable, shape: Sequence[float], loop: Loop | None, origin: str | None
) -> str:
    where = f" in {origin}" if origin else ""
    size = f"{variable.name}{where} is {describe(tuple(int(size) for size in shape))}."
    if loop is None:
        return f"{size} Correct the index, or add the missing values."
    return (
        f"The loop on line {loop.span.line} runs over {loop.over.span.text}, but {size}\n"
        "Correct the loop's range or the index, or add the missing values."
    )


def _bad_index(variable: Variable, problem: str, passes: Passes) -> InputError:
    return InputError(
        f"an index of {variable.name} {problem}{passes.when(0)}",
        "Use a single value, or a fixed range such as 1:n that does not run backwards.",
        variable.span,
    )


def choose(ledger: Ledger, candidates: Stored, choosers: Sequence[Stored]) -> Stored:
    """Rows that pick, among the last axes of `candidates`, what the choosers' values name."""
    sizes = candidates.extent[-len(choosers) :]
    shape = candidates.extent[1 : -len(choosers)]
    index: Value = choosers[0]
    for chooser, size in zip(choosers[1:], sizes[1:], strict=True):
        joined = text_formula(
            "ifelse(j >= 1 && j <= n && j == floor(j) && i == floor(i), (i - 1) * n + j, NaN)",
            ("i", "j", "n"),
        )
        index = calculate(joined, [index, chooser, Known(np.array([float(size)]))])
    stored = ledger.store(index).array.reshape(-1, 1)
    count, width = math.prod(sizes), math.prod(shape)
    passes = max(len(stored), candidates.extent[0])
    within_limits(passes * width * count)
    lists = np.broadcast_to(candidates.array.reshape(-1, width, count), (passes, width, count))
    indices = np.broadcast_to(stored, (passes, width)).reshape(-1)
    picked = ledger.emit(Select(), (), [indices, lists.reshape(-1, count)], head=(count,))
    return Stored(picked.array.reshape(passes, *shape))
