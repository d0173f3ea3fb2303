"""Exact draws of discrete nodes that have few values, by trying each.

An indicator that switches an effect off leaves it to its prior, which seldom suits the data well
enough to switch it on again. So the effect goes along, from its place among its values in one state
to the same place in the other: a move of Green (2003), Trans-dimensional Markov chain Monte Carlo.
"""

import math
from itertools import chain, permutations

import numpy as np

from bugsflow.arrays import Floats, Integers
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import lists_of
from bugsflow.library.formula import Formula
from bugsflow.native.jit import inlined
from bugsflow.native.operations import Fold, Scalar
from bugsflow.native.variates import uniform
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import DENSITY, VALUES, Move, evaluate, perform
from bugsflow.sampler.target import Blankets, Coordinates, Target

_FEWEST_DRAWS = 15  # in each state, to place an effect by
_PLAIN_SHARE = 0.15  # of moves leave the effect where it is, in case tuning has misplaced it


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


@inlined
def _try(move: Move, site: int, option: int, effect: int, standard: float) -> float:
    """Give a site one of its values, and carry any effect along. Gives the log Jacobian."""
    move.values[move.sites[site, 0]] = move.sites[site, 1] + option
    if effect == NONE:
        return 0.0
    centre, scale = move.memory[4 * site + 2 * option], move.memory[4 * site + 2 * option + 1]
    move.values[effect] = centre + scale * standard
    return math.log(scale)


def enumerate_each(move: Move) -> None:
    """Sites: an address, its least value, how many it has, and any effect that it switches.
    Memory: each effect's centre and scale when off and when on, then room for densities."""
    densities = move.memory[4 * len(move.sites) :]
    for site in range(len(move.sites)):
        count, effect, standard = move.sites[site, 2], move.sites[site, 3], 0.0
        current = last = int(move.values[move.sites[site, 0]]) - move.sites[site, 1]
        densities[current] = perform(move, site, DENSITY)
        if effect != NONE and uniform() < _PLAIN_SHARE:
            effect = NONE
        if effect != NONE:
            placed = 4 * site + 2 * current
            standard = (move.values[effect] - move.memory[placed]) / move.memory[placed + 1]
            densities[current] += math.log(move.memory[placed + 1])
        for option in range(count):
            if option != current:
                densities[option], last = _try(move, site, option, effect, standard), option
                densities[option] += evaluate(move, site)
        chosen = pick(densities, count)
        if chosen != last:
            _try(move, site, chosen, effect, standard)
            perform(move, site, VALUES)


class Enumeration(Step):
    method = "enumeration"
    kernel = staticmethod(enumerate_each)

    def __init__(self, target: Target, moved: Coordinates, blankets: Blankets) -> None:
        counts, effects = moved.high - moved.low + 1, _switched_effects(target, moved)
        if (effects != NONE).any():
            both = lists_of(np.column_stack([moved.address, effects]))
            blankets = target.blankets(both.where(both.items != NONE))
        super().__init__(target, moved, blankets, [moved.address, moved.low, counts, effects])
        self.cost = float(self.site_costs @ counts)
        self._first = _prior_placements(target, effects)[:, None].repeat(2, axis=1)

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        memory = np.zeros(self._first.size + self.sites[:, 2].max())
        placed = memory[: self._first.size].reshape(self._first.shape)
        placed.flat = self._first if previous is None else previous[: placed.size]
        for site in np.flatnonzero(self.sites[:, 3] != NONE):
            switch, effect = history.of(self.sites[site, [0, 3]]).reshape(-1, 2).T
            for state in range(2):
                part = effect[switch == state]
                if len(part) >= _FEWEST_DRAWS and 0 < part.std() < np.inf:
                    placed[site, state] = part.mean(), part.std()
        return memory


def _prior_placements(target: Target, addresses: Integers) -> Floats:
    """The mean and SD of each one's prior if it is normal and fixed, and otherwise 0 and 1."""
    found = np.tile([0.0, 1.0], (len(target.values), 1))
    for nodes in target.graph.nodes:
        if nodes.distribution.name == "dnorm":
            mean, precision = nodes.parameters
            own = target.fixed[mean] & target.fixed[precision]
            found[nodes.value[own], 0] = target.values[mean[own]]
            found[nodes.value[own], 1] = target.values[precision[own]] ** -0.5
    return found[addresses]


def _switched_effects(target: Target, moved: Coordinates) -> Integers:
    """For each node of 0 or 1: the real coordinate that it multiplies, if neither has another."""
    every, nodes = target.coordinates, target.graph.nodes
    single = np.array([each.value.ndim == 1 for each in nodes])[every.group]
    is_switch, is_real = np.zeros((2, len(target.values)), dtype=bool)
    is_switch[moved.address] = (moved.low == 0) & (moved.high == 1)
    is_real[every.address] = single & ~every.discrete & np.isinf(every.low) & np.isinf(every.high)
    pairs = [np.empty((0, 2), dtype=np.int32)]
    for batch in target.batches:
        if isinstance(batch.operation, Scalar | Fold) and is_switch[batch.inputs].any():
            formula = batch.operation.formula
            inputs = batch.inputs.reshape(len(batch), formula.inputs, -1)
            for a, b in _multiplied(formula):
                found = np.column_stack([inputs[:, a].reshape(-1), inputs[:, b].reshape(-1)])
                pairs.append(found[is_switch[found[:, 0]] & is_real[found[:, 1]]])
    switch, real = np.unique(np.concatenate(pairs), axis=0).T
    only = (np.bincount(switch)[switch] == 1) & (np.bincount(real)[real] == 1)
    effects = np.full(len(target.values), NONE)
    effects[switch[only]] = real[only]
    return effects[moved.address]


def _multiplied(formula: Formula) -> set[tuple[int, int]]:
    """The inputs that are factors of one product, in both orders."""
    pairs: set[tuple[int, int]] = set()

    def factors(name: str, *operands: list[int]) -> list[int]:
        found = [*chain(*operands)] if name in ("times", "multiply") else []
        pairs.update(permutations(found, 2))
        return found

    formula.run([[at] for at in range(formula.inputs)], lambda _: [], factors)
    return pairs
