"""Exact draws of discrete nodes that have few values, by trying each."""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.native.jit import inlined
from bugsflow.native.variates import uniform
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import DENSITY, VALUES, Move, evaluate, perform
from bugsflow.sampler.target import Blankets, Coordinates, Target


@inlined
def pick(log_weights: Floats, count: int) -> int:
    """Draw an index in proportion to the first `count` weights, which are overwritten."""
    best = 0
    for option in range(count):
        best = option if log_weights[option] > log_weights[best] else best
    top, total = log_weights[best], 0.0
    for option in range(count):
        total += 1.0 if option == best else math.exp(log_weights[option] - top)
        log_weights[option] = total
    point = uniform() * total
    for option in range(count):
        if point < log_weights[option]:
            return option
    return best


def enumerate_each(move: Move) -> None:
    """Sites: an address, its least value and how many it has. Memory: room for their densities."""
    for site in range(len(move.sites)):
        address, least, count = move.sites[site, 0], move.sites[site, 1], move.sites[site, 2]
        current = last = int(move.values[address]) - least
        move.memory[current] = perform(move, site, DENSITY)
        for option in range(count):
            if option != current:
                move.values[address], last = least + option, option
                move.memory[option] = evaluate(move, site)
        chosen = pick(move.memory, count)
        if chosen != last:
            move.values[address] = least + chosen
            perform(move, site, VALUES)


class Enumeration(Step):
    method = "enumeration"
    kernel = staticmethod(enumerate_each)

    def __init__(self, target: Target, moved: Coordinates, blankets: Blankets) -> None:
        counts = moved.high - moved.low + 1
        super().__init__(target, moved, blankets, [moved.address, moved.low, counts])
        self.cost = float(self.site_costs @ counts)

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        return np.zeros(self.sites[:, 2].max())
