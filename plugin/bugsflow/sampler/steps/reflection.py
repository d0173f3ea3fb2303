"""Changing the signs of a latent factor's scores and loadings together.

Their products stay as they are, so the posterior has a mirror image that no small move reaches.
A loading that is fixed or positive keeps its sign, and so decides how much that image weighs.
"""

import numpy as np

from bugsflow.arrays import Integers
from bugsflow.graph.walks import Lists
from bugsflow.native.jit import inlined
from bugsflow.native.variates import exponential, uniform
from bugsflow.sampler.operands import operand_pairs
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.sweep import DENSITY, VALUES, Move, evaluate, perform
from bugsflow.sampler.target import Target

_OFTEN = 0.25  # of sweeps


@inlined
def _negate(move: Move, site: int) -> None:
    for address in move.lists[move.sites[site, 0] : move.sites[site, 1]]:
        move.values[address] = -move.values[address]


def reflect_each(move: Move) -> None:
    """Sites: a range of the lists. Lists: addresses."""
    for site in range(len(move.sites)):
        if uniform() < _OFTEN:
            level = perform(move, site, DENSITY) - exponential()
            _negate(move, site)
            if not evaluate(move, site) > level:
                _negate(move, site)
                perform(move, site, VALUES)


class Reflection(Step):
    method = "change of sign"
    kernel = staticmethod(reflect_each)

    def __init__(self, target: Target, factors: Lists) -> None:
        moved = target.coordinates.take(np.isin(target.coordinates.address, factors.items))
        ranges = [factors.first[:-1], factors.first[1:]]
        super().__init__(target, moved, target.blankets(factors), ranges, factors.items)
        self.cost *= _OFTEN * 2 / 3


def reflections(target: Target, among: Integers) -> list[Step]:
    """A step for the sets of coordinates that products join, if there are any."""
    every = target.coordinates.take(among)
    signed = np.zeros(len(target.values), dtype=bool)
    signed[every.address[every.low == -every.high]] = True
    left, right = operand_pairs(target, signed, "multiply", "times").T
    if not len(left):
        return []
    label = np.arange(len(signed))
    while (label[left] != label[right]).any():
        ends = label[left], label[right]
        np.minimum.at(label, np.maximum(*ends), np.minimum(*ends))
        while (label != (jumped := label[label])).any():
            label = jumped
    # A factor has loadings that share scores, and so a loop. A slope and its covariate have none.
    sizes = np.bincount(label)
    looped = np.bincount(label[left], minlength=len(sizes)) >= sizes.clip(1)
    if not looped.any():
        return []
    members = np.flatnonzero(looped[label]).astype(np.int32)
    members = members[np.argsort(label[members], kind="stable")]
    return [Reflection(target, Lists(members, np.append(0, sizes[looped].cumsum())))]
