"""A search among orders of magnitude, for scouts only: it does not keep the posterior.

A rate of 0.0002 under a vague prior is a narrow well in a wide plain, where the data say nothing
about which way to go. Steps that follow the prior's mass never fall into it.
"""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.native.jit import inlined
from bugsflow.native.variates import exponential, normal, uniform
from bugsflow.sampler.planner import Planner
from bugsflow.sampler.steps.slices import Slices
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import BEFORE, DENSITY, VALUES, Move, evaluate, perform

_DECADES = 3.0  # the SD of a guess's power of ten
_LARGEST_VARIABLE = 16
_MOST_ROUNDS = 8
_SWEEP_COST = 2e4  # nanoseconds, past which a sweep has one round
_SIZES = 200


@inlined
def _guess(sizes: Floats) -> float:
    """Places tend to lie among the model's own numbers, and rates near their reciprocals. Either
    may be written as its log."""
    kind, size = uniform(), sizes[int(uniform() * len(sizes))]
    if kind < 0.3:
        return size * (1 + 0.002 * normal())
    if kind < 0.7:
        return 10 ** (_DECADES * normal())
    near = math.log(size) + normal()
    return abs(near) if kind < 0.9 else math.exp(-near)


def try_magnitudes(move: Move) -> None:
    """Sites and numbers are those of slices. Memory: how many rounds to make, then the sizes."""
    for _ in range(int(move.memory[0])):
        for site in range(len(move.sites)):
            address, guess = move.sites[site, 0], _guess(move.memory[1:])
            low, high = move.numbers[2 * site], move.numbers[2 * site + 1]
            guess = -guess if low < 0 and uniform() < 0.5 else guess
            if low < guess < high:
                perform(move, site, BEFORE)
                start, level = move.values[address], perform(move, site, DENSITY) - exponential()
                move.values[address] = guess
                if not evaluate(move, site) > level:
                    move.values[address] = start
                    perform(move, site, VALUES)


class Magnitudes(Step):
    method = "orders of magnitude"
    kernel = staticmethod(try_magnitudes)

    def __init__(self, slices: Step, sizes: Floats) -> None:
        """It has the programs of some slices, and so carries the same children along."""
        vars(self).update(vars(slices))
        rounds = int(np.clip(_SWEEP_COST / slices.cost, 1, _MOST_ROUNDS))
        self.cost, self._memory = rounds * slices.cost, np.append(rounds, sizes)

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        return self._memory


def searching_steps(planner: Planner) -> list[Step]:
    """For the nodes of small variables, unless all are conjugate and so have one hill each."""
    target, every, graph = planner.target, planner.target.coordinates, planner.target.graph
    known = graph.values[graph.fixed]
    known = np.abs(known[:: len(known) // _SIZES + 1])
    sizes = np.append(known[(known > 0) & (known < np.inf)], 1)
    steps = planner.interweaving(())
    which = planner.real[np.bincount(every.group)[every.group[planner.real]] <= _LARGEST_VARIABLE]
    if not planner.conjugates.found[which].all():
        steps = [Slices(target, every.take(which), target.own_blankets.take(which)), *steps]
    return [Magnitudes(step, sizes) for step in steps]
