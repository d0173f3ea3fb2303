"""Comparing where chains are: none is to stay in a negligible mode, and no other be left out."""

from collections.abc import Sequence

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.sampler.chain import Chain
from bugsflow.sampler.steps.geometry import bounds_of, unbounded
from bugsflow.sampler.target import Coordinates, Target

_NEGLIGIBLE = 10.0  # in log mass
_NORMAL_WIDTH = (2 * np.pi * np.e) ** 0.5  # in SDs, at its mean log density
_HEIGHTS = 8  # states of each chain whose density is looked at
_COMPARED = 400  # states
_FAR = 5.0  # standard deviations
_WATCHED = 12  # of each statement's coordinates


def _some_coordinates(target: Target) -> Coordinates:
    """Some of every statement's, but no switches or categories."""
    every = target.coordinates
    which = np.flatnonzero(~every.discrete | (every.high - every.low > _WATCHED))
    which = which[np.argsort(every.group[which], kind="stable")]
    _, first, sizes = np.unique(every.group[which], return_index=True, return_counts=True)
    places = first[:, None] + sizes[:, None] * np.arange(_WATCHED) // _WATCHED
    return every.take(which[np.unique(places)])


def watched(target: Target, states: Floats) -> Floats:
    """Some coordinates of every statement, on the unbounded scale."""
    some = _some_coordinates(target)
    return unbounded(states[..., target.column[some.address]], bounds_of(some))


def in_modes_that_matter(target: Target, states: Floats | Sequence[Floats]) -> Flags:
    """False for a chain whose mode is far lighter than the heaviest. A mass is only a rough
    estimate, so the mode must also be far lower, or fit the data far worse."""
    heights, fits = np.empty((2, len(states), _HEIGHTS))
    values = target.values.copy()
    for number, own in enumerate(states):
        for at, state in enumerate(own[np.arange(1, _HEIGHTS + 1) * (len(own) - 1) // _HEIGHTS]):
            values[target.recorded] = state
            heights[number, at] = target.log_density(values)
            fits[number, at] = target.log_likelihood(values)
    real = target.column[target.coordinates.address[~target.coordinates.discrete]]
    with np.errstate(all="ignore"):
        # A far-out state can overflow, which must not keep the other chains from being judged.
        usable = np.isfinite(heights)
        count = usable.sum(axis=1)
        height, fit = (np.sum(x, axis=1, where=usable) / count for x in (heights, fits))
        widths = _NORMAL_WIDTH * np.array([own[:, real].std(axis=0) for own in states])
        mass = height + np.log(widths + 1e-300).sum(axis=1)
        # Widths that move together overstate a mode, as on the plain of a hierarchy's vague priors.
        # But none has more mass than all of the prior would at that likelihood.
        mass = np.where(count, np.fmin(mass, fit), -np.inf)
        if not count[best := mass.argmax()]:
            return np.ones(len(states), dtype=bool)
        lower, worse = (_NEGLIGIBLE + 3 * x[best, usable[best]].std() for x in (heights, fits))
    is_high = (height >= height[best] - lower) | (mass >= mass[best] - _NEGLIGIBLE)
    return is_high & ((fit >= fit[best] - worse) | (mass >= mass[best] - worse))


def unvisited(target: Target, scouted: Floats, states: Floats) -> Flags:
    """Which scouts were far from every one of the chains' `states`."""
    own = watched(target, scouted)
    draws = states.reshape(states.shape[0] * states.shape[1], states.shape[2])
    draws = watched(target, draws[:: len(draws) // _COMPARED + 1])
    with np.errstate(over="ignore", invalid="ignore"):
        # A scout that moved slowly must not make ordinary distances look great.
        units = np.maximum(own.std(axis=1), draws.std(axis=0) / 4) + 1e-100
        gaps = np.abs(draws - own.mean(axis=1)[:, None]) / units[:, None]
    return gaps.max(axis=2, initial=0).min(axis=1) > _FAR


def landmarks(target: Target, states: Floats) -> list[tuple[int, float]]:
    """Addresses, and values that a whole run must reach: the outermost of the chains' medians."""
    addresses = _some_coordinates(target).address
    addresses = addresses[np.isin(addresses, target.lineage.sampled_addresses)]
    medians = np.median(states[:, :, target.column[addresses]], axis=1)
    ends = (medians.min(axis=0), medians.max(axis=0))
    return [pair for end in ends for pair in zip(addresses.tolist(), end.tolist(), strict=True)]


def spread_out(target: Target, states: Floats, good: Integers, count: int) -> Integers:
    """Up to `count` of the good chains, as far from each other as can be, to keep every mode."""
    if len(good) <= count:
        return good
    free = watched(target, states[good])
    places = free.mean(axis=1) / (np.median(free.std(axis=1), axis=0) + 1e-100)
    chosen = [0]
    while len(chosen) < count:
        gaps = np.abs(places[:, None] - places[chosen]).sum(axis=2).min(axis=1)
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()))
    return good[chosen]


def reseeded(chains: Sequence[Chain], good: Integers, count: int) -> list[Chain]:
    """The good chains, and copies of them with generators of their own to make up the count."""
    kept = [chains[which] for which in good]
    spare = [chain for which, chain in enumerate(chains) if which not in good]
    for at in range(count - len(good)):
        kept.append(kept[at].copy(spare[at].rng))
    return kept
