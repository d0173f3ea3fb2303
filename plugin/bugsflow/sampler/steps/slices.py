"""Slice sampling of one coordinate at a time, real or whole."""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.graph.walks import Lists
from bugsflow.native.variates import uniform
from bugsflow.sampler.steps.geometry import (
    MOST_SHRINKS,
    bounds_of,
    from_free,
    placement,
    squash,
    stretch,
    to_free,
    unbounded,
    unsquash,
    widening,
)
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import BEFORE, DENSITY, Move, evaluate, perform
from bugsflow.sampler.target import Blankets, Coordinates, Target


def slice_each(move: Move) -> None:
    """Sites: an address. Numbers: its bounds. Memory: its centre and scale."""
    values = move.values
    for site in range(len(move.sites)):
        address = move.sites[site, 0]
        low, high = move.numbers[2 * site], move.numbers[2 * site + 1]
        centre, scale = move.memory[2 * site], move.memory[2 * site + 1]
        perform(move, site, BEFORE)
        start = values[address]
        z = (to_free(start, low, high) - centre) / scale
        here = squash(z)
        density = perform(move, site, DENSITY)
        level = uniform() * stretch(start, low, high) * widening(z)
        left, right = -1.0, 1.0
        for _ in range(MOST_SHRINKS):
            v = left + (right - left) * uniform()
            z = unsquash(v)
            x = from_free(centre + scale * z, low, high)
            values[address] = x
            ratio = math.exp(evaluate(move, site) - density)
            if ratio * stretch(x, low, high) * widening(z) > level:
                break
            left, right = (v, right) if v < here else (left, v)
        else:
            values[address] = start
            evaluate(move, site)


class Slices(Step):
    method = "slice"
    kernel = staticmethod(slice_each)

    def __init__(
        self,
        target: Target,
        moved: Coordinates,
        blankets: Blankets,
        before: Lists | None = None,
    ) -> None:
        self.bounds = bounds_of(moved)
        super().__init__(target, moved, blankets, [moved.address], None, self.bounds, before)

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        free = unbounded(history.of(self.moved.address).reshape(history.length, -1), self.bounds)
        centre, scale = placement(free, None if previous is None else previous[1::2])
        return np.column_stack([centre, np.hypot(scale, 0.5 * self.moved.discrete)]).reshape(-1)
