"""Moving parameters free of the counts, or other discrete nodes, that cannot be summed for good.

Tuning finds each count a window that it seldom leaves. While all are inside their windows, the
parameters move under the sum over the windows, and the counts are then drawn from that sum. This
leaves the posterior within the windows as it is, and does nothing outside them. Counts and
parameters keep their own steps too, so nothing is truncated: a poor window costs time only.
"""

from dataclasses import replace

import numpy as np

from bugsflow.arrays import Floats, Integers
from bugsflow.graph.lineage import joined
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import lists_of
from bugsflow.native.jit import inlined
from bugsflow.native.variates import uniform
from bugsflow.sampler.steps.block import Block, advance_block
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.summing.recovery import PathDraws, chosen_option, weight_of
from bugsflow.sampler.summing.summed import summed_as_bounded
from bugsflow.sampler.summing.terms import widened
from bugsflow.sampler.summing.trellis import LAST, NEXT, TOTAL, VALUE
from bugsflow.sampler.sweep import BEFORE, DENSITY, VALUES, Move, perform
from bugsflow.sampler.target import Blankets, Coordinates, Target

_MARGIN = 0.15  # of the range that tuning saw, on each side
_STRETCHES = 4  # of each chain
_NODE_COST = 15
_SUM, _DRAW = range(2)  # whose programs


@inlined
def _draw_paths(options: Integers, values: Floats, addresses: Integers, firsts: Integers) -> None:
    place = 0
    for first in firsts:
        option = widened(first)
        while option != NONE:
            if not options[option, LAST]:
                option = chosen_option(options, values, option, uniform())
            values[addresses[place]] = options[option, VALUE]
            option, place = widened(options[option, NEXT]), place + 1


@inlined
def _is_in_sum(options: Integers, values: Floats, addresses: Integers, firsts: Integers) -> bool:
    """False if a count is outside its window, or so improbable that its weight has underflowed."""
    place = 0
    for first in firsts:
        option = widened(first)
        while option != NONE:
            weighed = not options[option, LAST]
            while options[option, VALUE] != values[addresses[place]]:
                if options[option, LAST]:
                    return False
                option += 1
            if weighed and not weight_of(options, values, option) > 0:
                return False
            option, place = widened(options[option, NEXT]), place + 1
    return True


def move_within_windows(move: Move) -> None:
    """Sites: options. Lists and numbers: those of the block, then the addresses and values of the
    sum's constants. The lists go on with the counts' addresses and each component's first option,
    and end with the lengths of the earlier parts."""
    values, options, lists, numbers = move.values, move.sites, move.lists, move.numbers
    listed, numbered, constants, counts = lists[-4], lists[-3], lists[-2], lists[-1]
    addresses, firsts = lists[listed + constants :], lists[listed + constants + counts : -4]
    for at in range(constants):
        values[lists[listed + at]] = numbers[numbered + at]
    perform(move, _SUM, BEFORE)
    perform(move, _DRAW, BEFORE)
    if np.isfinite(perform(move, _SUM, DENSITY)) and _is_in_sum(options, values, addresses, firsts):
        block = Move(move.code, values, options, lists[:listed], numbers[:numbered], move.memory)
        advance_block(block)
        perform(move, _DRAW, BEFORE)
        _draw_paths(options, values, addresses, firsts)
        perform(move, _DRAW, VALUES)


def windows_of(target: Target, history: History) -> Floats:
    """A low and a high end for each discrete coordinate."""
    counts = target.coordinates.take(target.coordinates.discrete)
    draws = history.of(counts.address)
    low, high = draws.min(axis=(0, 1)), draws.max(axis=(0, 1))
    # A count that drifts has shown less of its range than one that is drawn afresh.
    means = np.concatenate([part.mean(axis=1) for part in np.array_split(draws, _STRETCHES, 1)])
    margin = 1 + np.floor(_MARGIN * (high - low) + np.ptp(means, axis=0))
    return np.column_stack([np.fmax(low - margin, counts.low), np.fmin(high + margin, counts.high)])


def within_windows(target: Target, moved: Coordinates, windows: Floats) -> "Windows | None":
    """A step for some real coordinates, unless the sum over the windows is too large."""
    every = target.coordinates
    low, high = every.low.copy(), every.high.copy()
    low[every.discrete], high[every.discrete] = windows.T
    bounded = replace(target, coordinates=replace(every, low=low, high=high))
    summed = summed_as_bounded(bounded)
    return Windows(target, summed, moved, windows) if summed else None


class Windows(Step):
    method = "factor slice, summing over counts"
    kernel = staticmethod(move_within_windows)

    def __init__(self, target: Target, summed: Target, moved: Coordinates, windows: Floats) -> None:
        self.windows, self._block = windows, Block(summed, moved)
        paths = summed.recoveries[-1]
        assert isinstance(paths, PathDraws)
        counts, sums = paths.nodes, summed.blankets(lists_of([moved.address]))
        weights, none = paths.options[:, TOTAL:].reshape(-1), joined([])
        needed = summed.network.upstream(
            lists_of([none, weights]), lists_of([sums.densities.items, none])
        )[0]
        # Other steps keep the target's own rows up to date, but write over the rest.
        stale = ~np.isin(needed.items, target.live)
        stale &= ~summed.is_density[needed.items]
        stale &= (needed.owners == _SUM) | ~np.isin(needed.items, needed.at(_SUM))
        before = needed.where(stale)
        after = target.blankets(lists_of([joined([moved.address, counts.address])])).values
        constants = len(target.values) + np.flatnonzero(summed.fixed[len(target.values) :])
        lists, numbers = self._block.lists, self._block.numbers
        lengths = np.array([len(lists), len(numbers), len(constants), len(counts)])
        super().__init__(
            summed,
            moved,
            Blankets(
                lists_of([sums.values.items, after.items]), lists_of([sums.densities.items, none])
            ),
            paths.options.T,
            joined([lists, constants, counts.address, paths.first_option, lengths]),
            np.concatenate([numbers, summed.values[constants]]),
            before,
        )
        self.counts = counts
        self._own_cost = float(self.site_costs.sum()) + _NODE_COST * len(counts)
        self.cost = self._own_cost + self._block.cost

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        memory = self._block.tuned(history, previous)
        self.cost = self._own_cost + self._block.cost
        return memory

    def share_outside(self, history: History) -> float:
        draws = history.of(self.counts.address)
        return float(((draws < self.counts.low) | (draws > self.counts.high)).any(axis=2).mean())

    def freeze(self, memory: Floats) -> None:
        self._block.freeze(memory)
