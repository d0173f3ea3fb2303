"""Finding a posterior that does not exist, because a flat prior's tail never falls away.

Chains can sit for ever in a hill that rises from such a plain, and agree with each other there.
"""

import math

import numpy as np

from bugsflow.arrays import Floats, Integers
from bugsflow.sampler.hierarchies import priors_of
from bugsflow.sampler.target import Target

_FLAT = ("dflat", "dhalfflat")
# Close together where an exponential overflows, and then past any unit that data come in.
_DISTANCES = 3.0 ** np.r_[:13, 16:101:7]
_EXTREME = 1e50  # a value that is on its way to overflowing, or its inverse
_MOST_PROBED = 4  # of each statement's nodes
_RUNGS = 3
_LEVEL = 0.01  # in log mass
_LITTLE = 3.0  # in log density


def endless_node(target: Target, values: Floats) -> str | None:
    """The name of a node that has infinite mass far from `values`, if one is found."""
    every, nodes = target.coordinates, target.graph.nodes
    groups = [at for at, each in enumerate(nodes) if each.distribution.name in _FLAT]
    flat = [at for group in groups for at in np.flatnonzero(every.group == group)[:_MOST_PROBED]]
    if not flat:
        return None
    priors = priors_of(target, every)
    children = np.flatnonzero(priors.are("dnorm"))
    for at in flat:
        others = every.address[[other for other in flat if other != at]]
        for end in filter(math.isinf, (every.low[at], every.high[at])):
            for carried in (children[:0], children):
                walk = _Walk(target, values, every.address[carried], priors.parents[carried])
                if walk.never_ends(every.address[at], np.copysign(_DISTANCES, end), others):
                    return target.graph.name_at(every.address[at])
    return None


class _Walk:
    """The `carried` children keep their standardised values, as they must to enter a funnel."""

    def __init__(self, target: Target, start: Floats, carried: Integers, parents: Integers) -> None:
        self._target, self._carried, self._parents = target, carried, parents.T
        self._values = values = start.copy()
        target.log_density(values)
        self._start, self._usual = values.copy(), np.isfinite(values)
        mean, precision = values[self._parents]
        with np.errstate(all="ignore"):
            self._standard = (values[carried] - mean) * np.sqrt(precision)

    def never_ends(self, address: int, far: Floats, others: Integers) -> bool:
        """Whether each greater distance holds as much mass as the last, as far as can be told."""
        start, reached, strained = self._values[address], [], False
        for distance in far:
            if not np.isfinite(self._height(address, start + distance)):
                if not strained or np.isfinite(self._values[self._usual]).all():
                    return False  # a wall of the model's own, as in sqrt(c - x), and no overflow
                break
            reached.append(distance)
            sizes = np.abs(self._values[self._usual & (self._values != self._start)])
            strained = ((sizes > _EXTREME) | ((sizes > 0) & (sizes < 1 / _EXTREME))).any()
        rungs = reached[-_RUNGS:]
        # Other flat nodes may be as free out there, as an intercept is under a huge SD.
        free = sum(all(self._is_free(each, address, start, d) for d in rungs) for each in others)
        masses = [self._height(address, start + d) + (1 + free) * np.log(abs(d)) for d in rungs]
        return len(masses) == _RUNGS and bool(np.diff(masses).min() > -_LEVEL)

    def _is_free(self, other: int, address: int, start: float, distance: float) -> bool:
        here, own = self._height(address, start + distance), self._values[other]
        there = self._height(other, own + abs(distance) / 10)
        self._values[other] = own
        return here - _LITTLE < there

    def _height(self, address: int, value: float) -> float:
        values = self._values
        values[address] = value
        self._target.log_density(values)
        mean, precision = values[self._parents]
        with np.errstate(all="ignore"):
            values[self._carried] = mean + self._standard / np.sqrt(precision)
            return self._target.log_density(values) - np.log(precision).sum() / 2
