"""Slice sampling along fixed directions, in which several coordinates move together."""

import math

import numpy as np

from bugsflow.arrays import Floats, distinct
from bugsflow.graph.walks import Lists
from bugsflow.native.jit import inlined
from bugsflow.native.variates import uniform
from bugsflow.sampler.steps.geometry import MOST_SHRINKS, placement, squash, unsquash, widening
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import DENSITY, Move, evaluate, perform
from bugsflow.sampler.target import Blankets, Target


@inlined
def _shift(move: Move, first: int, end: int, distance: float) -> None:
    saved = 2 * len(move.sites) - first
    for at in range(first, end):
        move.values[move.lists[at]] = move.memory[saved + at] + distance * move.numbers[at]


def slice_along(move: Move) -> None:
    """Sites: a range of the lists, and whether moves are whole. Lists: addresses, of which the
    first leads. Numbers: how far each goes when the leader goes 1. Memory: each leader's centre
    and scale, then room for one site's values."""
    for site in range(len(move.sites)):
        first, end, whole = move.sites[site, 0], move.sites[site, 1], move.sites[site, 2]
        centre, scale = move.memory[2 * site], move.memory[2 * site + 1]
        for at in range(first, end):
            move.memory[2 * len(move.sites) + at - first] = move.values[move.lists[at]]
        start = move.values[move.lists[first]]
        z = (start + (uniform() if whole else 0.0) - centre) / scale
        here = squash(z)
        density = perform(move, site, DENSITY)
        level = uniform() * widening(z)
        left, right = -1.0, 1.0
        for _ in range(MOST_SHRINKS):
            v = left + (right - left) * uniform()
            z = unsquash(v)
            x = centre + scale * z
            _shift(move, first, end, (np.floor(x) if whole else x) - start)
            if math.exp(evaluate(move, site) - density) * widening(z) > level:
                break
            left, right = (v, right) if v < here else (left, v)
        else:
            _shift(move, first, end, 0.0)
            evaluate(move, site)


class Lines(Step):
    kernel = staticmethod(slice_along)

    def __init__(
        self,
        method: str,
        target: Target,
        members: Lists,
        weights: Floats,
        blankets: Blankets,
    ) -> None:
        """`members` lists each line's coordinates, leader first; a leader's weight is 1."""
        self.method = method
        every = target.coordinates
        self.leaders = every.take(members.items[members.first[:-1]])
        sites = [members.first[:-1], members.first[1:], self.leaders.discrete]
        moved, addresses = every.take(distinct(members.items)), every.address[members.items]
        super().__init__(target, moved, blankets, sites, addresses, weights)
        self._room = int(members.sizes.max())

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        whole = self.leaders.discrete
        draws = history.of(self.leaders.address).reshape(history.length, -1) + 0.5 * whole
        scales = None if previous is None else previous[1 : 2 * len(whole) : 2]
        centre, scale = placement(draws, scales)
        placed = np.column_stack([centre, np.hypot(scale, 0.5 * whole)]).reshape(-1)
        return np.concatenate([placed, np.zeros(self._room)])
