"""The unbounded scale on which a bounded coordinate is moved, and slices along a line."""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.native.jit import compiled, inlined
from bugsflow.native.variates import uniform
from bugsflow.sampler.target import Coordinates

# A slice that has shrunk this often has closed in on its starting point.
MOST_SHRINKS = 100


def bounds_of(coordinates: Coordinates) -> Floats:
    """A low and a high bound for each coordinate. NaN marks a whole number."""
    bounds = np.column_stack([coordinates.low, coordinates.high])
    return np.where(coordinates.discrete[:, None], np.nan, bounds)


def unbounded(values: Floats, bounds: Floats) -> Floats:
    """As `to_free`, for arrays whose last axis runs over coordinates."""
    if not values.size:
        return values
    return _unbounded(np.ascontiguousarray(values).reshape(-1, len(bounds)), bounds).reshape(
        values.shape
    )


@inlined
def to_free(x: float, low: float, high: float) -> float:
    """A whole number stands for the unit interval above it, and is given a random place there."""
    if math.isnan(low):
        return x + uniform()
    if low > -np.inf:
        return math.log((x - low) / (high - x) if high < np.inf else x - low)
    return -math.log(high - x) if high < np.inf else x


@compiled
def _unbounded(values: Floats, bounds: Floats) -> Floats:
    free = np.empty(values.shape)
    for row in range(len(values)):
        for at in range(len(bounds)):
            x, low = values[row, at], bounds[at, 0]
            y = x + 0.5 if math.isnan(low) else to_free(x, low, bounds[at, 1])
            free[row, at] = (
                y if math.isfinite(y) else 0.0 if math.isnan(y) else math.copysign(700, y)
            )
    return free


@inlined
def from_free(y: float, low: float, high: float) -> float:
    if math.isnan(low):
        return np.floor(y)
    if low > -np.inf and high < np.inf:
        part = (high - low) / (1 + math.exp(abs(y)))  # measured from the nearer bound
        return high - part if y > 0 else low + part
    if low > -np.inf:
        return low + math.exp(y)
    return high - math.exp(-y) if high < np.inf else y


@inlined
def stretch(x: float, low: float, high: float) -> float:
    """The Jacobian of `from_free`, up to a constant. 0 where rounding has put x on a bound."""
    return (x - low if low > -np.inf else 1.0) * (high - x if high < np.inf else 1.0)


# The quantile slice sampler of Heiner, Johnson, Christensen and Dahl (2024), arXiv:2407.12608.
# The line is mapped to (-1, 1) by the distribution function of a t with 2 degrees of freedom,
# placed and scaled by tuning. No stepping out is needed, and the first point tried is usually
# taken. A poor placement costs time only, and only as its logarithm.


@inlined
def squash(z: float) -> float:
    return z / math.sqrt(2 + z * z)


@inlined
def unsquash(v: float) -> float:
    return v * math.sqrt(2 / ((1 - v) * (1 + v)))


@inlined
def widening(z: float) -> float:
    """The Jacobian of `unsquash`, up to a constant."""
    spread = 2 + z * z
    return spread * math.sqrt(spread)


def placement(free: Floats, previous: Floats | None) -> tuple[Floats, Floats]:
    """A centre and a scale for each column of draws on the unbounded scale."""
    centre, scale = free.mean(axis=0), free.std(axis=0)
    if previous is None:
        return centre, scale if len(free) > 1 and scale.all() else np.ones_like(scale)
    # A coordinate that has not moved was probably asked to move too far.
    return centre, np.where(
        scale > 1e-13 * np.abs(centre),
        scale,
        np.maximum(previous / 10, 1e-13 * np.abs(centre) + 1e-300),
    )
