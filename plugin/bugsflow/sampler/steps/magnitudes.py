"""A search among orders of magnitude, for scouts only: it does not keep the posterior.

A rate of 0.0002 under a vague prior is a narrow well in a wide plain, where the data say nothing
about which way to go. Steps that follow the prior's mass never fall into it.
"""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.graph.walks import lists_of
from bugsflow.native.jit import inlined
from bugsflow.native.variates import exponential, normal, uniform
from bugsflow.sampler.steps.geometry import bounds_of
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import BEFORE, DENSITY, VALUES, Move, evaluate, perform
from bugsflow.sampler.target import Coordinates, Target

_DECADES = 3.0  # the SD of a guess's power of ten
_MOST_ROUNDS = 8
_SWEEP_COST = 2e4  # nanoseconds, past which a sweep has one round
_SLOPES = 7.0  # the log of the greatest intercept that is tried


@inlined
def _magnitude(sizes: Floats) -> float:
    """Places tend to lie among the model's own numbers, and rates near their reciprocals. Either
    may be written as its log."""
    kind, size = uniform(), sizes[int(uniform() * len(sizes))]
    if kind < 0.3:
        return size * (1 + 0.002 * normal())
    if kind < 0.7:
        return 10 ** (_DECADES * normal())
    near = math.log(size) + normal()
    return abs(near) if kind < 0.9 else math.exp(-near)


@inlined
def _guess(sizes: Floats, low: float) -> float:
    magnitude = _magnitude(sizes)
    return -magnitude if low < 0 and uniform() < 0.5 else magnitude


def try_magnitudes(move: Move) -> None:
    """Sites and numbers are those of slices. Memory: how many rounds to make, then the sizes."""
    for _ in range(int(move.memory[0])):
        for site in range(len(move.sites)):
            low, high = move.numbers[2 * site], move.numbers[2 * site + 1]
            address, guess = move.sites[site, 0], _guess(move.memory[1:], low)
            if low < guess < high:
                perform(move, site, BEFORE)
                start, level = move.values[address], perform(move, site, DENSITY) - exponential()
                move.values[address] = guess
                if not evaluate(move, site) > level:
                    move.values[address] = start
                    perform(move, site, VALUES)


def try_pairs(move: Move) -> None:
    """Lists: addresses. Numbers: their bounds. Memory: how many tries to make, then the sizes.

    In `a + b * year`, no slope is any good without the intercept that offsets it.
    """
    sizes, count, bounds = move.memory[1:], len(move.lists), move.numbers
    density = perform(move, 0, DENSITY)
    for _ in range(int(move.memory[0])):
        a = int(uniform() * count)
        b = (a + 1 + int(uniform() * (count - 1))) % count
        one, other = sizes[int(uniform() * len(sizes))], sizes[int(uniform() * len(sizes))]
        if bounds[2 * a] < 0 and uniform() < 0.8:
            other = math.exp(_SLOPES * uniform()) / one * (1 if uniform() < 0.5 else -1)
            one *= -other
        if bounds[2 * a] < one < bounds[2 * a + 1] and bounds[2 * b] < other < bounds[2 * b + 1]:
            a, b = move.lists[a], move.lists[b]
            start = move.values[a], move.values[b]
            move.values[a], move.values[b] = one, other
            new = evaluate(move, 0)
            if new > density - exponential():
                density = new
            else:
                move.values[a], move.values[b] = start
    perform(move, 0, VALUES)


def try_together(move: Move) -> None:
    """Sites: a range of the lists. Lists: addresses. Numbers: each site's bounds. Memory: room for
    their values, then the sizes.

    Where groups share a variance, one group that fits gains too little. So all take one guess.
    """
    values, lists, kept = move.values, move.lists, move.memory
    density = perform(move, 0, DENSITY)
    for _ in range(_MOST_ROUNDS):
        for at in range(len(lists)):
            kept[at] = values[lists[at]]
        for _ in range(2):
            site = int(uniform() * len(move.sites))
            low, high = move.numbers[2 * site], move.numbers[2 * site + 1]
            guess = _guess(kept[len(lists) :], low)
            if low < guess < high:
                for at in range(move.sites[site, 0], move.sites[site, 1]):
                    values[lists[at]] = guess
        new = evaluate(move, 0)
        if new > density - exponential():
            density = new
        else:
            for at in range(len(lists)):
                values[lists[at]] = kept[at]
    perform(move, 0, VALUES)


class Search(Step):
    """It learns nothing, and its memory ends with the `sizes` that it guesses from."""

    method = "orders of magnitude"
    _memory: Floats

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        return self._memory


class Magnitudes(Search):
    kernel = staticmethod(try_magnitudes)

    def __init__(self, slices: Step, sizes: Floats) -> None:
        """It has the programs of some slices, and so carries the same children along."""
        vars(self).update(vars(slices))
        rounds = int(np.clip(_SWEEP_COST / slices.cost, 1, _MOST_ROUNDS))
        self.cost, self._memory = rounds * slices.cost, np.append(rounds, sizes)


class Pairs(Search):
    kernel = staticmethod(try_pairs)

    def __init__(self, target: Target, moved: Coordinates, sizes: Floats) -> None:
        blankets = target.blankets(lists_of([moved.address]))
        super().__init__(target, moved, blankets, [[0]], moved.address, bounds_of(moved))
        tries = int(np.clip(_SWEEP_COST / self.site_costs[0], 2, len(moved) ** 2))
        self.cost, self._memory = tries * float(self.site_costs[0]), np.append(tries, sizes)


class Together(Search):
    kernel = staticmethod(try_together)

    def __init__(self, target: Target, moved: Coordinates, sizes: Floats) -> None:
        moved = moved.take(np.argsort(moved.group, kind="stable"))
        _, first, counts = np.unique(moved.group, return_index=True, return_counts=True)
        blankets = target.blankets(lists_of([moved.address]))
        ends = np.maximum.reduceat(moved.low, first), np.minimum.reduceat(moved.high, first)
        bounds = np.column_stack(ends)
        super().__init__(target, moved, blankets, [first, first + counts], moved.address, bounds)
        self.cost = _MOST_ROUNDS * float(self.site_costs[0])
        self._memory = np.append(np.zeros(len(moved)), sizes)
