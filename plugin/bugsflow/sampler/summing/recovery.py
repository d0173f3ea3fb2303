"""Drawing the nodes that were summed out, exactly, given each kept state of the rest."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bugsflow.arrays import Floats, Integers
from bugsflow.graph.program import Code, assemble, run
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import lists_of
from bugsflow.native.jit import compiled, inlined
from bugsflow.sampler.summing.counts import Splits
from bugsflow.sampler.summing.terms import widened
from bugsflow.sampler.summing.trellis import FACTORS, LAST, NEXT, TOTAL, VALUE
from bugsflow.sampler.target import Coordinates, Target

_NODE_COST, _POISSON_COST = 8, 30


class _Paths(NamedTuple):
    # The first program works the options' weights out, and the second the means of the unseen.
    code: Code
    inputs: Integers
    columns: Integers
    options: Integers
    first_option: Integers
    # Rows of: the address and the place of a node that the second program reads.
    parents: Integers
    # Rows of: the places of a count and of its seen part, and the addresses of its m and shape.
    counts: Integers


@inlined
def weight_of(options: Integers, values: Floats, option: int) -> float:
    weight = values[options[option, FACTORS]] * values[options[option, FACTORS + 1]]
    return weight * values[options[option, FACTORS + 2]]


@inlined
def chosen_option(options: Integers, values: Floats, first: int, luck: float) -> int:
    """One of a state's options, by their weights and a uniform number."""
    left, at, option = luck * values[options[first, TOTAL]], first, first
    while True:
        weight = weight_of(options, values, option)
        # Rounding must never lead to an option that has no weight.
        if weight > 0:
            at, left = option, left - weight
        if left < 0 or options[option, LAST]:
            return at
        option += 1


@compiled
def _draw(paths: _Paths, values: Floats, states: Floats, rng: Generator, drawn: Floats) -> None:
    options = paths.options
    for state in range(len(states)):
        for at in range(len(paths.inputs)):
            values[paths.inputs[at]] = states[state, paths.columns[at]]
        run(paths.code, values, 0)
        place = 0
        for first in paths.first_option:
            at = widened(first)
            while at != NONE:
                if not options[at, LAST]:
                    at = chosen_option(options, values, at, rng.random())
                drawn[state, place] = options[at, VALUE]
                at, place = widened(options[at, NEXT]), place + 1
        for at in range(len(paths.parents)):
            values[paths.parents[at, 0]] = drawn[state, paths.parents[at, 1]]
        run(paths.code, values, 1)
        for at in range(len(paths.counts)):
            count, seen, mean = paths.counts[at, 0], paths.counts[at, 1], paths.counts[at, 2]
            shape = paths.counts[at, 3]
            luck = 1.0 if shape == NONE else rng.standard_gamma(values[shape])
            drawn[state, count] = drawn[state, seen] + rng.poisson(values[mean] * luck)


class PathDraws:
    """A path through each component's options, which name the addresses of their weights."""

    def __init__(
        self,
        target: Target,
        nodes: Coordinates,
        options: Integers,
        first_option: Integers,
        splits: Splits,
        counts: Integers,
    ) -> None:
        self.nodes, self.addresses, self._values = nodes, nodes.address, target.values
        self.options, self.first_option = options, first_option
        place = np.full(len(target.values), NONE, dtype=np.int32)
        place[nodes.address] = np.arange(len(nodes))
        unseen = np.column_stack([splits.unseen_mean, splits.unseen_shape])
        needs = lists_of([options[:, TOTAL:].reshape(-1), unseen[unseen != NONE]])
        listed, roots = target.network.upstream(needs)
        programs = lists_of([listed.at(0), listed.at(1)[~np.isin(listed.at(1), listed.at(0))]])
        varying = np.flatnonzero(np.bincount(roots.items[~target.fixed[roots.items]]))
        inputs, parents = varying[place[varying] == NONE], varying[place[varying] != NONE]
        self._paths = _Paths(
            assemble(target.rows, target.operations, programs.items, programs.sizes),
            inputs,
            target.column[inputs],
            options,
            first_option,
            np.column_stack([parents, place[parents]]),
            np.column_stack([place[counts], place[splits.seen], unseen]),
        )
        rows = float(target.row_cost[programs.items].sum())
        self.cost = rows + _NODE_COST * len(nodes) + _POISSON_COST * len(counts)
        self(np.empty((0, len(target.recorded))), np.random.default_rng(0))  # loads the kernel

    def __call__(self, states: Floats, rng: Generator) -> Floats:
        drawn = np.empty((len(states), len(self.addresses)))
        _draw(self._paths, self._values.copy(), np.ascontiguousarray(states), rng, drawn)
        return drawn
