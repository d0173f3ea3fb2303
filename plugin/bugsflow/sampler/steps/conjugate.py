"""Exact draws of single normal, gamma and beta nodes from their full conditionals.

Gelfand, Hills, Racine-Poon and Smith (1990), JASA 85, 972-985. Where a child's parameter is not
the node itself, its slope is found by moving the node once and looking.
"""

import math
from dataclasses import dataclass

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.graph.walks import Lists, lists_of
from bugsflow.native.jit import bare, inlined
from bugsflow.native.variates import gamma, gamma_after, log_gamma, normal
from bugsflow.sampler.families import Families
from bugsflow.sampler.linearity import FREE, LINEAR, SAME, SCALED, dependences
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import VALUES, Move, perform
from bugsflow.sampler.target import Blankets, Target

_NORMAL, _GAMMA, _BETA = range(3)
_DNORM, _DLNORM, _DGAMMA, _DEXP, _DPOIS, _DWEIB, _DDEXP, _DBETA, _DBERN, _DBIN, _DNEGBIN = range(11)
_FLAT = 11
_CODES = {"dnorm": _DNORM, "dlnorm": _DLNORM, "dgamma": _DGAMMA, "dexp": _DEXP, "dpois": _DPOIS}
_CODES |= {"dweib": _DWEIB, "ddexp": _DDEXP, "dbeta": _DBETA, "dbern": _DBERN, "dbin": _DBIN}
_CODES |= {"dnegbin": _DNEGBIN}
_TINY = 1e-300
_MOST_LEAN = 0.85
_TERM = 5  # in the lists: a distribution, a count, a value and two parameters


@dataclass(frozen=True)
class _Pairing:
    priors: tuple[str, ...]
    # For each kind of child: the parameter, 1 or 2, that may depend on the node.
    children: dict[str, int]
    allowed: int


_PAIRINGS = {
    _NORMAL: _Pairing(("dnorm",), {"dnorm": 1, "dlnorm": 1}, FREE | SAME | SCALED | LINEAR),
    _GAMMA: _Pairing(
        ("dgamma", "dexp"),
        {"dnorm": 2, "dlnorm": 2, "dgamma": 2, "dweib": 2, "ddexp": 2, "dexp": 1, "dpois": 1},
        FREE | SAME | SCALED,
    ),
    _BETA: _Pairing(("dbeta", "dunif"), {"dbern": 1, "dbin": 1, "dnegbin": 1}, FREE | SAME),
}


@inlined
def _gamma_terms(kind: int, y: float, a: float) -> tuple[float, float]:
    """A child's density is (parameter) ** first * exp(-(parameter) * second)."""
    if kind == _DNORM:
        return 0.5, 0.5 * (y - a) ** 2
    if kind == _DPOIS:
        return y, 1.0
    if kind == _DGAMMA:
        return a, y
    if kind == _DEXP:
        return 1.0, y
    if kind == _DLNORM:
        return 0.5, 0.5 * (math.log(y) - a) ** 2
    return 1.0, y**a if kind == _DWEIB else abs(y - a)


@inlined
def _precision(shape: float, current: float, variance: float) -> float:
    """A gamma draw, given the current one and the posterior variance of its log.

    A precision and its children's spread hold each other back. A draw that leans away from the
    current value offsets that: Adler (1981), Physical Review D 23, 2901-2904. It leans only as
    far as leaves successive draws uncorrelated, since more would slow their squares down.
    """
    lean = min(shape * variance - 1, _MOST_LEAN)
    return gamma_after(shape, current, -lean) if shape >= 1 and lean > 0 else gamma(shape)


@inlined
def _beta(a: float, b: float) -> float:
    odds = gamma(b) / gamma(a) if min(a, b) >= 1 else math.exp(log_gamma(b) - log_gamma(a))
    return 1 / (1 + odds)


def draw_each(move: Move) -> None:
    """Sites: an address, its family, whether slopes must be found, its prior's term in the lists,
    how many children's follow, and whether it is just the precision of normal ones, which has a
    quicker loop. Memory: the variance of each site's log, then room for the children's parameters.
    """
    values, lists = bare(move.values), bare(move.lists)
    memory = bare(move.memory[len(move.sites) :])
    for site in range(len(move.sites)):
        address, family, probe = move.sites[site, 0], move.sites[site, 1], move.sites[site, 2]
        prior, children = _TERM * move.sites[site, 3], move.sites[site, 4]
        x = values[address]
        step = x if family == _GAMMA else 1 + abs(x) if family == _NORMAL else -x / 2
        per_step = 1 / step
        if probe:
            for child in range(children):
                memory[child] = values[lists[prior + _TERM * (child + 1) + 3]]
            values[address] = x + step
            perform(move, site, VALUES)
        first, second = values[lists[prior + 3]], values[lists[prior + 4]]
        if family == _NORMAL:
            first = second * (first - x)
        elif lists[prior] == _DEXP:
            first, second = 1.0, first
        elif lists[prior] == _FLAT:
            first, second = 1.0, 1.0
        if move.sites[site, 5]:
            for at in range(prior + _TERM, prior + _TERM * (children + 1), _TERM):
                shape, rate = _gamma_terms(_DNORM, values[lists[at + 2]], values[lists[at + 4]])
                first, second = first + lists[at + 1] * shape, second + lists[at + 1] * rate
            children = 0
        for child in range(children):
            at = prior + _TERM * (child + 1)
            kind, count = lists[at], lists[at + 1]
            y, other = values[lists[at + 2]], values[lists[at + 4]]
            parameter = memory[child] if probe else x
            slope = (values[lists[at + 3]] - parameter) * per_step if probe else 1.0
            if slope == 0:
                continue
            if family == _NORMAL:
                residual = (y if kind == _DNORM else math.log(y)) - parameter
                first += count * other * slope * residual
                second += count * other * slope * slope
            elif family == _GAMMA:
                shape, rate = _gamma_terms(kind, y, other)
                first += count * shape
                second += count * rate * slope
            elif kind == _DNEGBIN:
                first, second = first + count * other, second + count * y
            else:
                first += count * y
                second += count * ((1.0 if kind == _DBERN else other) - y)
        if family == _NORMAL:
            new = x + (first + math.sqrt(second) * normal()) / second
        elif family == _GAMMA:
            new = max(_precision(first, x * second, move.memory[site]) / second, _TINY)
        else:
            new = min(max(_beta(first, second), _TINY), 1 - 2.0**-53)
        values[address] = new if math.isfinite(new) else x
        perform(move, site, VALUES)


@dataclass(frozen=True)
class Conjugates:
    """For every coordinate: its conjugate family, if `found`, and the terms of its conditional."""

    found: Flags
    family: Integers
    probe: Flags
    prior: Integers  # a row
    children: Lists
    moving: Integers  # for each child: the parameter that depends on the coordinate


def find_conjugates(target: Target, families: Families) -> Conjugates:
    coordinates, blankets = target.coordinates, target.own_blankets
    prior = np.zeros(len(coordinates), dtype=np.int32)
    single = np.zeros(len(coordinates), dtype=bool)
    for number, nodes in enumerate(target.graph.nodes):
        own = coordinates.group == number
        prior[own], single[own] = nodes.factors[coordinates.member[own]], nodes.value.ndim == 1
    family = np.full(len(coordinates), -1)
    for code, pairing in _PAIRINGS.items():
        family[single & families.among(prior, *pairing.priors)] = code
    unit = (coordinates.low == 0) & (coordinates.high == 1)
    family[(family == _BETA) & ~unit] = -1

    owners = blankets.densities.owners
    children = blankets.densities.where(
        (blankets.densities.items != prior[owners]) & (family[owners] >= 0)
    )
    owners, rows = children.owners, children.items
    moving, allowed = np.zeros((2, len(rows)), dtype=np.int32)
    for code, pairing in _PAIRINGS.items():
        for name, parameter in pairing.children.items():
            matches = (family[owners] == code) & families.among(rows, name)
            moving[matches], allowed[matches] = parameter, pairing.allowed
    asked = Lists(families.arguments[rows].reshape(-1), 3 * children.first)
    kinds = dependences(target, lists_of(coordinates.address), blankets.values, asked).reshape(
        -1, 3
    )
    own = kinds[np.arange(len(rows)), moving]
    # A distribution with one parameter has it in both places.
    alone = families.arguments[rows, 1] == families.arguments[rows, 2]
    alone &= families.among(rows, "dexp", "dpois", "dbern")
    others_free = (kinds[:, 0] == FREE) & (
        (kinds[np.arange(len(rows)), (3 - moving) % 3] == FREE) | alone
    )
    # A parameter that is not reached is one that the density ignores, and that is left stale.
    suits = (moving > 0) & (own & ~allowed == 0) & (own != FREE) & others_free
    found = (family >= 0) & (children.totals(~suits) == 0)
    return Conjugates(found, family, children.totals(own != SAME) > 0, prior, children, moving)


class Conjugate(Step):
    method = "conjugate"
    kernel = staticmethod(draw_each)

    def __init__(
        self, target: Target, which: Integers, families: Families, conjugates: Conjugates
    ) -> None:
        places = Lists(np.arange(len(conjugates.moving)), conjugates.children.first).take(which)
        first = places.first + np.arange(len(which) + 1)
        rows = np.insert(
            conjugates.children.items[places.items], places.first[:-1], conjugates.prior[which]
        )
        moving = np.insert(conjugates.moving[places.items], places.first[:-1], 1)
        codes = np.array([_CODES.get(name, _FLAT) for name in families.names])
        arguments, each = families.arguments[rows], np.arange(len(rows))
        terms = [codes[families.family[rows]], families.count[rows], arguments[:, 0]]
        terms += [arguments[each, moving], arguments[each, 3 - moving]]
        moved, values = target.coordinates.take(which), target.own_blankets.values.take(which)
        all_normal = (
            places.totals(~families.among(conjugates.children.items[places.items], "dnorm")) == 0
        )
        sites = [
            moved.address,
            conjugates.family[which],
            conjugates.probe[which],
            first[:-1],
            places.sizes,
            (conjugates.family[which] == _GAMMA) & ~conjugates.probe[which] & all_normal,
        ]
        no_densities = lists_of(np.empty((len(which), 0), dtype=np.int32))
        super().__init__(
            target, moved, Blankets(values, no_densities), sites, np.column_stack(terms)
        )
        self.cost = float(
            self.site_costs @ (1 + conjugates.probe[which]) + len(rows) + 30 * len(which)
        )
        self._room = int(places.sizes.max())

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        memory, gammas = np.zeros(len(self.sites) + self._room), self.sites[:, 1] == _GAMMA
        logs = np.log(np.maximum(history.of(self.moved.address[gammas]), _TINY))
        memory[np.flatnonzero(gammas)] = logs.var(axis=1).mean(axis=0)
        return memory
