"""Slices along the few directions in which counts and their parameters drift together.

A count can hardly move given its neighbours, nor a rate given its counts, and no gradient helps.
Tuning finds the directions in which the draws range farthest, as measured in single steps.
"""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.graph.walks import lists_of
from bugsflow.native.jit import lean
from bugsflow.native.variates import uniform
from bugsflow.sampler.steps.block import log_jacobian
from bugsflow.sampler.steps.geometry import (
    MOST_SHRINKS,
    bounds_of,
    from_free,
    squash,
    to_free,
    unbounded,
    unsquash,
    widening,
)
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import DENSITY, Move, evaluate, perform
from bugsflow.sampler.target import Coordinates, Target

_DIRECTIONS = 2
_MOST_DRAWS = 1500
_ITERATIONS = 12
_EVALUATIONS = 3  # in a slice


@lean
def _place(move: Move, direction: int, distance: float) -> None:
    for at in range(len(move.lists)):
        free = move.memory[at] + distance * move.memory[direction + at]
        low, high = move.numbers[2 * at], move.numbers[2 * at + 1]
        move.values[move.lists[at]] = from_free(free, low, high)


def slice_slowly(move: Move) -> None:
    """Lists: addresses. Numbers: their bounds. Memory: the point on the unbounded scale, its
    centre, and then each direction with the weights that give a point's place along it."""
    memory, size = move.memory, len(move.lists)
    for at in range(size):
        x = move.values[move.lists[at]]
        memory[at] = to_free(x, move.numbers[2 * at], move.numbers[2 * at + 1])
    density = perform(move, 0, DENSITY) + log_jacobian(move)
    for direction in range(2 * size, len(memory), 2 * size):
        start = 0.0
        for at in range(size):
            start += memory[direction + size + at] * (memory[at] - memory[size + at])
        here, level = squash(start), uniform() * widening(start)
        left, right = -1.0, 1.0
        for _ in range(MOST_SHRINKS):
            v = left + (right - left) * uniform()
            z = unsquash(v)
            _place(move, direction, z - start)
            new_density = evaluate(move, 0) + log_jacobian(move)
            if math.exp(new_density - density) * widening(z) > level:
                density = new_density
                for at in range(size):
                    memory[at] += (z - start) * memory[direction + at]
                break
            left, right = (v, right) if v < here else (left, v)
        else:
            _place(move, 0, 0.0)
            evaluate(move, 0)


class SlowDirections(Step):
    method = "slice along slow directions"
    kernel = staticmethod(slice_slowly)

    def __init__(self, target: Target, moved: Coordinates) -> None:
        self.bounds = bounds_of(moved)
        blankets = target.blankets(lists_of([moved.address]))
        super().__init__(target, moved, blankets, np.zeros((1, 1), int), moved.address, self.bounds)
        self.cost = float(self.site_costs[0] + 3 * len(moved)) * (1 + _EVALUATIONS * _DIRECTIONS)

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        by_chain = unbounded(history.of(self.moved.address), self.bounds)
        free = by_chain.reshape(-1, len(self.moved))[:: history.length // _MOST_DRAWS + 1]
        centre = free.mean(axis=0)
        if len(free) <= 2 * _DIRECTIONS:
            return np.tile(centre, 2)
        steps = np.sqrt((np.diff(by_chain, axis=1) ** 2).mean(axis=(0, 1)))
        units = np.hypot(steps, 0.5 * self.moved.discrete) + 1e-100
        scaled = (free - centre) / units
        axes = scaled[np.linspace(0, len(free) - 1, _DIRECTIONS).astype(int)].T
        for _ in range(_ITERATIONS):  # towards the leading principal axes
            places = np.einsum("ni,ik->nk", scaled, axes)
            axes = np.linalg.qr(np.einsum("ni,nk->ik", scaled, places))[0]
        spread = np.einsum("ni,ik->nk", scaled, axes).std(axis=0) + 1e-3
        lengths = np.outer(spread, units)
        directions = np.hstack([axes.T * lengths, axes.T / lengths])
        return np.concatenate([centre, centre, directions.ravel()])
