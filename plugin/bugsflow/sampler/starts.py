"""Valid, dispersed starting values, found without the user's help."""

import itertools
import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bugsflow.arrays import Arrays, Floats, Integers
from bugsflow.graph.graph import Nodes
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.library.densities import is_scalar, log_density
from bugsflow.library.primitives import evaluate
from bugsflow.sampler.faults import impossible_start
from bugsflow.sampler.initial_values import given_values
from bugsflow.sampler.likelihood import observed_rows
from bugsflow.sampler.repair import Repair
from bugsflow.sampler.replay import Replay, Request, draw_from_parents
from bugsflow.sampler.target import Target

_CANDIDATES = 24  # for each start, of which the best is taken
_CANDIDATE_ROWS = 3_000_000
_CHEAP_ROWS = 50_000
_MOST_COMPARED = 40  # coordinates
_MOST_TOGETHER = 6  # starts whose candidates are drawn at once
_MODERATE_STARTS = 4
_CENTRAL_STARTS, _STARTS_AMONG_DATA = (1, 3, 6, 9, 14), (2, 5, 8)
_GENERATIONS = 200  # drawn one after another
# A moderate value is used where the prior finds it no more than this much (in log) less likely.
_TOLERATED = 4.0
_CLOSE = 1e-12  # even as the slope on a height in metres, cubed
_CENTRED_ON_FIRST_PARAMETER = ("dnorm", "dt", "dlogis", "ddexp")


@dataclass(frozen=True)
class _Style:
    wildness: float = 0.0  # the chance of keeping a vague prior's own draw
    order: int = 0  # 1 or -1 to put each statement's real values in order, as cut points need
    # Keep close to the prior's centre, as slopes on large covariates and growth rates need.
    central: bool = False
    among_data: bool = False  # spread a vector over the data's range, as a mixture's means need


_TAME = (_Style(), _Style(order=1), _Style(order=-1), _Style(central=True))
_WILD = (_Style(wildness=1.0), _Style(wildness=0.5))


@dataclass(frozen=True)
class _Drawer:
    """Draws from the priors, except where they are so vague that a moderate value does as well."""

    given: Floats  # by address: the data and the user's initial values, else NaN
    style: _Style
    observed: Floats

    def __call__(self, request: Request, rng: Generator) -> Floats:
        # A bound that is not known yet belongs to a node that will be put in order later.
        lower, upper = (
            None if end is None else np.where(np.isnan(end), far, end)
            for end, far in ((request.lower, -np.inf), (request.upper, np.inf))
        )
        request, nodes = replace(request, lower=lower, upper=upper), request.nodes
        drawn = draw_from_parents(request, rng)
        given = np.broadcast_to(self.given[nodes.value[request.which]], request.shape)
        if drawn.ndim > 2:
            drawn = _moderate_array(nodes, rng, drawn, given)
        elif not nodes.distribution.discrete and is_scalar(nodes.distribution):
            drawn = self._moderate(request, rng, drawn)
            if order := self.style.order:
                drawn = np.sort(drawn)[:, ::order]
        return np.where(np.isnan(given), np.nan_to_num(drawn, nan=1.0), given)

    def _moderate(self, request: Request, rng: Generator, drawn: Floats) -> Floats:
        nodes, which, parameters = request.nodes, request.which, request.parameters
        lower, upper = request.lower, request.upper
        low = np.fmax(self.given[nodes.least[which]], -np.inf if lower is None else lower)
        high = np.fmin(self.given[nodes.greatest[which]], np.inf if upper is None else upper)
        free = rng.uniform(-1, 1, drawn.shape)
        centred = nodes.distribution.name in _CENTRED_ON_FIRST_PARAMETER
        centre = np.nan_to_num(parameters[0]) if centred else 0.0
        close = centre + free * (_CLOSE if self.style.central else 1)
        if self.style.among_data and len(which) > 1 and len(self.observed):
            places = (np.arange(len(which)) + 0.5 + free / 3) / len(which)
            close = self.observed.min() + np.ptp(self.observed) * places
        with np.errstate(all="ignore"):
            away = np.minimum(np.exp(free), (high - low) * (0.5 + 0.3 * free))
            moderate = np.where(low > -1, low + away, np.where(high < 1, high - away, free))
            moderate = np.where(centred & (low < close) & (close < high), close, moderate)
            inside = (low < moderate) & (moderate < high)
            both = np.stack([moderate, drawn])
            # Compared on the log scale where the support is a half-line, as vague gammas need.
            heights = evaluate(log_density(nodes.distribution), both, *parameters)[0]
            heights = heights + np.where(np.isfinite(low) & np.isinf(high), np.log(both - low), 0)
        usable = np.isfinite(heights[1]) & (np.abs(drawn) < 1e100) & (np.abs(drawn) > 1e-100)
        suits = (heights[0] > heights[1] - _TOLERATED) & inside
        wild = rng.random(drawn.shape) < self.style.wildness
        return np.where(usable & (wild | ~suits), drawn, moderate)


def _moderate_array(nodes: Nodes, rng: Generator, drawn: Floats, given: Floats) -> Floats:
    """Values for nodes that are arrays, which respect their constraint and their known elements."""
    constraint = nodes.distribution.constraint
    known = ~np.isnan(given)
    if constraint == "positive-definite":
        sizes = np.exp(rng.uniform(-1, 1, drawn.shape[:-1]))
        return sizes[..., None] * np.eye(drawn.shape[-1])
    if constraint == "correlation-factor" or nodes.distribution.discrete:
        return drawn if constraint != "fixed-sum" else _shared_out(drawn, given)
    if constraint == "simplex":
        weights = np.where(
            known, 0, np.nan_to_num(drawn) + rng.uniform(0.5, 1, drawn.shape) / drawn.shape[-1]
        )
        share = 1 - np.nansum(given, axis=-1, keepdims=True)
        return share * weights / (weights.sum(axis=-1, keepdims=True) + 1e-300)
    spread = (
        np.nan_to_num(drawn, nan=np.inf).clip(-1e100, 1e100).std(axis=0)
        if len(drawn) > 1
        else np.inf
    )
    moderate = np.where(
        (spread < 3) & np.isfinite(drawn), drawn, rng.uniform(-0.5, 0.5, drawn.shape)
    )
    if constraint == "zero-sum" and nodes.constrained:
        total = np.where(known, given, moderate).sum(axis=-1, keepdims=True)
        moderate = moderate - total / np.maximum((~known).sum(axis=-1, keepdims=True), 1)
    return moderate


def _shared_out(drawn: Floats, given: Floats) -> Floats:
    """Counts with the drawn total, of which what the known elements leave goes to the others."""
    known = ~np.isnan(given)
    if not known.any():
        return drawn
    left = drawn.sum(axis=-1, keepdims=True) - np.nansum(given, axis=-1, keepdims=True)
    weights = np.where(known, 0, drawn + 1e-6).cumsum(axis=-1)
    return np.diff(np.round(left * weights / (weights[..., -1:] + 1e-300)), axis=-1, prepend=0)


def _shallow(lineage: Lineage) -> Lineage:
    """The far end of a long recursion as one generation, whose nodes then start at moderate
    values: a step of Python for each would take longer than sampling them."""
    levels = np.unique(joined(lineage.generation))
    shallow = copy(lineage)
    last = levels[:_GENERATIONS].max(initial=0)
    shallow.generation = [np.minimum(each, last) for each in lineage.generation]
    return shallow


def find_starts(
    target: Target, rngs: Sequence[Generator], inits: Sequence[Arrays] = ()
) -> list[Floats]:
    """All of the graph's values at a point of positive density, for each generator.

    `target` is the graph's own posterior. The inits are used in turn.
    """
    givens = [given_values(target.graph, arrays) for arrays in inits or [{}]]
    search = _Search(target, len(rngs))
    starts: list[Floats] = []
    for number, rng in enumerate(rngs):
        given = givens[number % len(givens)]
        earlier = starts[number % len(givens)] if number >= len(givens) else None
        starts.append(search.start(given, _own_styles(target, number), earlier, rng))
    return starts


def _own_styles(target: Target, number: int) -> list[_Style]:
    """What one start tries first, so that the starts differ in kind."""
    latent = [nodes for nodes in target.graph.nodes if nodes.role == "latent"]
    if any(nodes.distribution.name in _CENTRED_ON_FIRST_PARAMETER for nodes in latent):
        # A slope of 1 on raw metres puts a link on its plateau, where the data point nowhere.
        if number in _CENTRAL_STARTS:
            return [_Style(central=True)]
        if number in _STARTS_AMONG_DATA and target.coordinates.discrete.any():
            return [_Style(among_data=True)]
    # Chains beyond the first few roam the whole prior, in case the moderate values mislead.
    return [_WILD[number % 2]] if number >= _MODERATE_STARTS else []


class _Search:
    def __init__(self, target: Target, chains: int) -> None:
        self.target, self.repair = target, Repair(target)
        self.addresses = target.coordinates.address
        self.replay = Replay(_shallow(target.lineage), joined([]), self.addresses, target.factors)
        self.count = int(
            np.clip(_CANDIDATE_ROWS / (chains * (self.replay.size + 1)), 2, _CANDIDATES)
        )
        # A small model's candidates cost far less than the call that draws them.
        self.together = int(
            np.clip(_CHEAP_ROWS / (self.count * (self.replay.size + 1)), 1, _MOST_TOGETHER)
        )
        self._streams: dict[tuple[int, _Style], Iterator[Floats]] = {}
        rows, table = self.replay.densities, target.rows.table
        # How many observations each density stands for. A zero still passes on an impossible one.
        observed = np.isin(rows, observed_rows(target.lineage))
        self._observations = np.where(observed, table[target.rows.start[rows]], 0.0)
        nodes = [n for n in target.graph.nodes if n.role == "observed"]
        self._observed = target.graph.values[joined([n.value for n in nodes])]
        self.preferred = _TAME[0]  # the style that last worked

    def start(
        self, given: Floats, roaming: list[_Style], earlier: Floats | None, rng: Generator
    ) -> Floats:
        """`earlier` is a start that was found from the same given values."""
        tried: dict[_Style, Floats] = {}
        if earlier is None:  # repair is the slow way, so first see whether some style needs none
            for style in _TAME:
                tried[style] = self._candidate(given, style, rng)
                if self._valid(tried[style]):
                    self.preferred = style
                    return tried[style]
        for style in dict.fromkeys((*roaming, self.preferred, *_TAME, *_WILD)):
            if style not in tried:
                tried[style] = self._candidate(given, style, rng)
            values = tried[style]
            if self.repair(values, np.isnan(given[self.addresses]), rng):
                self.preferred = self.preferred if roaming else style
                return values
        if earlier is None:
            raise impossible_start(self.target, tried[_TAME[0]], given)
        return earlier.copy()

    def _candidate(self, given: Floats, style: _Style, rng: Generator) -> Floats:
        if (key := (id(given), style)) not in self._streams:
            self._streams[key] = self._candidates(_Drawer(given, style, self._observed), rng)
        values = self.target.values.copy()
        values[self.addresses] = next(self._streams[key])
        return values

    def _candidates(self, drawer: _Drawer, rng: Generator) -> Iterator[Floats]:
        nothing = np.empty((self.count * self.together, 0))
        for first in itertools.count(0, self.together):
            states, densities = self.replay(nothing, rng, each_density=True, drawer=drawer)
            # The candidates come from the priors, so only the data judge them. Counting the priors
            # again would put every chain in the narrowest of them, such as a spike beside a slab.
            with np.errstate(all="ignore"):
                fit = (densities * self._observations).sum(axis=1)
            fit = np.where(np.isfinite(fit), fit, -np.inf)
            if drawer.style.wildness:
                leaders = _leaders(states, fit)
                yield from states[leaders[(first + np.arange(self.together)) % len(leaders)]]
            else:
                best = fit.reshape(self.together, self.count).argmax(axis=1)
                yield from states[best + self.count * np.arange(self.together)]

    def _valid(self, values: Floats) -> bool:
        return math.isfinite(self.target.log_density(values))


def _leaders(states: Floats, fit: Floats) -> Integers:
    """The possible candidates, with those first that lie farthest from any better one.

    The best alone would favour one mode every time, while these tend to head a hill each: Preuss
    (2010), Niching the CMA-ES via nearest-better clustering, GECCO 2010, 1711-1718.
    """
    order = np.argsort(-fit, kind="stable")[: max(np.isfinite(fit).sum(), 1)]
    some = states[order, :: states.shape[1] // _MOST_COMPARED + 1].T
    ranks = np.array([np.searchsorted(np.sort(each), each) for each in some], dtype=np.float32)
    gaps = np.zeros((len(order), len(order)), dtype=np.float32)
    for each in ranks:
        gaps += (each[:, None] - each) ** 2
    nearest = np.where(np.tri(len(order), k=-1, dtype=bool), gaps, np.inf).min(axis=1)
    return order[np.argsort(-nearest, kind="stable")]
