"""Random draws from any distribution, for starting values, forward sampling and predictions."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from bugsflow.arrays import Floats, Integers
from bugsflow.library.densities import are_valid, has_cdf, is_scalar, log_probability
from bugsflow.library.primitives import evaluate
from bugsflow.library.rows import Distribution

# Rounds of drawing again what fell out of bounds: before inversion, and where there is none.
_FEW_ROUNDS = 40
_MANY_ROUNDS = 1000
_CHEAP_DRAWS, _MOST_TRIES = 500, 8  # in one round, and for one value


def draw(
    row: Distribution,
    rng: Generator,
    parameters: Sequence[Floats],
    lower: Floats | None = None,
    upper: Floats | None = None,
) -> Floats:
    """One draw for each set of parameters, whose leading axes broadcast against the bounds.

    A draw is NaN where the parameters are invalid, the bounds leave nothing to draw, or the
    distribution is improper. Bounds are inclusive, and for scalar values only.
    """
    arrays = [np.asarray(parameter, dtype=np.float64) for parameter in parameters]
    # A parameter's own axes, one for `mu[]` and two for `P[,]`, come last.
    splits = [
        array.ndim - name.count("[") - name.count(",")
        for array, name in zip(arrays, row.parameters, strict=True)
    ]
    bounds = [np.asarray(bound) for bound in (lower, upper) if bound is not None]
    leading = np.broadcast_shapes(
        *(a.shape[:split] for a, split in zip(arrays, splits, strict=True)),
        *(bound.shape for bound in bounds),
    )
    count = int(np.prod(leading))
    flat = [
        np.broadcast_to(a, leading + a.shape[split:]).reshape(count, *a.shape[split:])
        for a, split in zip(arrays, splits, strict=True)
    ]
    with np.errstate(all="ignore"):
        values = _draw_valid(row, rng, flat, count)
        if bounds:
            low = np.broadcast_to(-np.inf if lower is None else lower, leading).ravel()
            high = np.broadcast_to(np.inf if upper is None else upper, leading).ravel()
            _confine(row, rng, flat, values, low.astype(np.float64), high.astype(np.float64))
    return values.reshape(leading + values.shape[1:])


def _draw_valid(row: Distribution, rng: Generator, parameters: list[Floats], count: int) -> Floats:
    values = np.full(count, np.nan)
    if row.draw is None:
        return values
    if not is_scalar(row):
        return np.array(row.draw(rng, *parameters), dtype=np.float64)
    valid = np.ones(count, dtype=bool)
    for parameter in parameters:
        valid &= np.isfinite(parameter)
    valid &= are_valid(row, *parameters)
    chosen = slice(None) if valid.all() else valid  # a slice copies nothing
    values[chosen] = row.draw(rng, *(parameter[chosen] for parameter in parameters))
    return values


def _confine(
    row: Distribution,
    rng: Generator,
    parameters: list[Floats],
    values: Floats,
    lower: Floats,
    upper: Floats,
) -> None:
    """Replace the values that are out of bounds: by rejection, then by inversion."""
    values[~(lower <= upper)] = np.nan
    out = np.flatnonzero((values < lower) | (values > upper))
    for _ in range(_FEW_ROUNDS if has_cdf(row) else _MANY_ROUNDS):
        if not out.size:
            return
        # These parameters gave a value, so they are valid. A few get several tries at once.
        assert row.draw
        tries = np.tile(out, (min(max(_CHEAP_DRAWS // out.size, 1), _MOST_TRIES), 1))
        again = row.draw(rng, *(parameter[tries] for parameter in parameters))
        inside = ~((again < lower[out]) | (again > upper[out]))
        values[out] = again[inside.argmax(axis=0), np.arange(out.size)]
        out = out[~inside.any(axis=0)]
    if out.size and has_cdf(row):
        shares = -rng.standard_exponential(out.size)
        values[out] = _invert(row, [p[out] for p in parameters], lower[out], upper[out], shares)
    else:
        values[out] = np.nan


def _invert(
    row: Distribution, parameters: list[Floats], lower: Floats, upper: Floats, log_share: Floats
) -> Floats:
    """The least values that have a given share of each interval's probability at or below them."""
    formula = log_probability(row, True, True)
    total = evaluate(formula, *parameters, lower, upper)[0]
    # Bisect on the floats' ranks, which pins any value in 64 steps, from infinite bounds too.
    below, above = _reorder(lower.view(np.int64)) - 1, _reorder(upper.view(np.int64))
    while (below + 1 < above).any():
        middle = (below >> 1) + (above >> 1) + ((below | above) & 1)
        reached = evaluate(formula, *parameters, lower, _reorder(middle).view(np.float64))[0]
        enough = reached >= total + log_share
        below, above = np.where(enough, below, middle), np.where(enough, middle, above)
    return np.where(np.isfinite(total), _reorder(above).view(np.float64) + 0.0, np.nan)


def _reorder(bits: Integers) -> Integers:
    """Turn floats' bits into integers in the same order as the floats, or back."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)
