"""Moves in which pairs of coordinates trade an amount, and so keep their sum."""

import numpy as np

from bugsflow.arrays import Integers
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import lists_of
from bugsflow.sampler.operands import operand_pairs
from bugsflow.sampler.steps.lines import Lines
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.target import Target


def exchanges(target: Target, which: Integers) -> list[Step]:
    """For arrays with a fixed sum."""
    every = target.coordinates
    node = every.group[which].astype(np.int64) << 32 | every.member[which]
    # Neighbours connect them all; a shuffled order as well lets amounts travel far quickly.
    shuffled = np.random.default_rng(0).permutation(len(which))
    pairs = []
    for order in (np.argsort(node, kind="stable"), np.lexsort((shuffled, node))):
        together = node[order[1:]] == node[order[:-1]]
        pairs.append(np.column_stack([which[order[:-1]], which[order[1:]]])[together])
    return _trading(target, np.concatenate(pairs))


def exchanges_of_addends(target: Target, which: Integers) -> list[Step]:
    """For counts that are added, such as survivors and recruits: data tell only of their total."""
    coordinate = np.full(len(target.values), NONE)
    coordinate[target.coordinates.address[which]] = which
    return _trading(target, coordinate[operand_pairs(target, coordinate != NONE, "add")])


def _trading(target: Target, members: Integers) -> list[Step]:
    if not len(members):
        return []
    blankets = target.blankets(lists_of(target.coordinates.address[members]))
    weights = np.tile([1.0, -1.0], len(members))
    return [Lines("exchange", target, lists_of(members), weights, blankets)]
