"""The part that the priors play in a fit, and the warnings that follow from it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bugsflow.analysis.prior_conflict import Release, release, surprise
from bugsflow.analysis.prior_nodes import PriorNode, first_nodes, top_level
from bugsflow.analysis.prior_results import MAIN_TRAITS, PriorEffect
from bugsflow.analysis.prior_scaling import overlap, sensitivities
from bugsflow.analysis.priors import chosen_ends, pressed_by_sorted
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.recall import Recall
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Floats, element_name
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.inputs.table import listed
from bugsflow.sampler.samples import Samples
from bugsflow.sampler.states import NotKept, sampled_states

SENSITIVE = 0.05  # Kallioinen and others' threshold
MOST_ROWS = 100  # of nodes with top-level priors, and again of other monitors
_MOST_DRAWS = 4000
_FEWEST_DRAWS = 100
_SEARCHED_NODES = 1_000_000  # by all searches for a conflict together
_SEARCH_DRAWS = 200
_DOMINATED = 0.85  # of overlap
# In standard errors: how far a prior must hold an estimate from the data's, to be in conflict;
# or, if the data are a surprise by that much, to matter.
_FAR, _TELLING = 3, 1.5
_REFIT = "Refit under another prior with `sensitivity:`, and report both."


@dataclass(frozen=True)
class _Column:
    name: str
    draws: Floats
    prior: Floats | None  # draws from it
    node: PriorNode | None = None
    own_density: Floats | None = None


class PriorStudy:
    """The log prior and likelihood of a fit's draws. Its pooled groups share them."""

    def __init__(self, problem: Problem, samples: Samples, lineage: Lineage) -> None:
        self.problem, self.samples, self.lineage = problem, samples, lineage
        chosen = top_level(lineage, samples)
        self.nodes = first_nodes(lineage.graph, chosen, MOST_ROWS)
        addresses = np.array([node.address for node in self.nodes], np.int32)
        rows = joined(nodes.factors[which] for nodes, which in chosen)
        recall = Recall(lineage, samples, addresses, rows, _MOST_DRAWS)
        order = np.argsort(recall.densities)
        own = order[np.searchsorted(recall.densities, [n.row for n in self.nodes], sorter=order)]
        self._at = recall.chains, recall.draws
        self._values, self._own = np.empty((2, len(self.nodes), len(recall.draws)))
        prior = np.empty(len(recall.draws))
        for part, values, densities in recall.blocks(0):
            self._values[:, part], self._own[:, part] = values.T, densities[:, own].T
            prior[part] = densities.sum(axis=1)
        self._logs = np.array([prior, samples.deviance[self._at] / -2, prior + self._flatten()])
        self._searches = int(np.clip(_SEARCHED_NODES // len(lineage.graph.values), 3, 30))
        self._conflicts: dict[int, Release] = {}

    def effects(
        self, samples: Samples, traits: Mapping[str, Floats]
    ) -> tuple[tuple[PriorEffect, ...], list[Notice]]:
        """Of the fit's own samples, or of a pooled group's."""
        rows: list[PriorEffect] = []
        notices: list[Notice] = []
        weighty: dict[str, list[str]] = {"prior-dominated": [], "prior-sensitive": []}
        for column in self._columns(samples, traits) if len(self._at[0]) >= _FEWEST_DRAWS else ():
            order = column.draws.argsort()
            ordered, node = column.draws[order], column.node
            if not 0 < ordered[-1] - ordered[0] < np.inf:
                continue
            own_density = () if column.own_density is None else (column.own_density,)
            logs = np.vstack([self._logs, *own_density])
            with np.errstate(all="ignore"):
                of_prior, of_data, flattened, *own = sensitivities(ordered, logs.take(order, 1))
            prior = None if column.prior is None else np.sort(column.prior[~np.isnan(column.prior)])
            shared = math.nan if prior is None else overlap(ordered, prior)
            finding = "prior-sensitive" if min(of_prior, flattened) >= SENSITIVE else ""
            if node and (conflict := self._conflict(node, ordered, prior, own[0] >= SENSITIVE)):
                finding = "prior-conflict"
                notices.append(_conflict_notice(node, ordered, conflict, self._origin(node)))
            elif node and not node.nodes.distribution.discrete and shared >= _DOMINATED:
                finding = "prior-dominated"
            elif node and _presses(node, ordered, self._chosen_ends(node)):
                finding = "at-prior-bound"
            outweighs = finding == "prior-sensitive" and own and own[0] >= max(of_data, SENSITIVE)
            if node and (outweighs or finding == "prior-dominated") and self._is_users(node):
                weighty[finding].append(column.name)
            rows.append(PriorEffect(column.name, float(of_prior), float(of_data), shared, finding))
        return tuple(rows), [*notices, *_weight_notices(*weighty.values())]

    def _flatten(self) -> Floats:
        """Take each prior of a positive number on the log scale, if it is flatter there, and give
        the change in their sum. dgamma(0.001, 0.001) is steep, and yet says nothing."""
        change = np.zeros(len(self._at[0]))
        for node, values, density in zip(self.nodes, self._values, self._own, strict=True):
            if node.limits[0] >= 0 and values.min() > 0 and np.isfinite(density).all():
                jacobian = np.log(values)
                if (density + jacobian).var() < density.var():
                    density += jacobian
                    change += jacobian
        return change

    def _columns(self, samples: Samples, traits: Mapping[str, Floats]) -> Iterator[_Column]:
        nodes = self.nodes if samples is self.samples else ()
        for node, values, density in zip(nodes, self._values, self._own, strict=False):
            monitor, prior = samples.monitors.get(node.variable), None
            if monitor and monitor.prior is not None:
                found = np.flatnonzero(monitor.elements.positions == node.position)
                prior = monitor.prior[:, found[0]] if len(found) else None
            yield _Column(node.name, values, prior, node, density)
        done = {node.name for node in nodes}
        sizes = {name: min(x.draws.shape[2], MOST_ROWS) for name, x in samples.monitors.items()}
        places = [(at, name) for name, size in sizes.items() for at in range(size)]
        first = set(sorted(places, key=lambda place: place[0])[:MOST_ROWS])
        for at, variable in filter(first.__contains__, places):
            monitor = samples.monitors[variable]
            name = element_name(variable, monitor.elements.shape, monitor.elements.positions[at])
            if name not in done:
                prior = None if monitor.prior is None else monitor.prior[:, at]
                yield _Column(name, monitor.draws[:, :, at][self._at], prior)
        for name in MAIN_TRAITS:
            if name in traits and name not in samples.monitors:
                yield _Column(name, traits[name].reshape(samples.deviance.shape)[self._at], None)

    def _chosen_ends(self, node: PriorNode) -> set[float]:
        return chosen_ends(self.problem, node.variable, {*node.limits})

    def _conflict(
        self, node: PriorNode, ordered: Floats, prior: Floats | None, pulls: bool
    ) -> Release | None:
        """The search has a cost, so only a prior that pulls or cuts is suspected."""
        (low, high), ends = node.limits, self._chosen_ends(node)
        if node.nodes.distribution.name == "dunif" and high != 1 and self._is_users(node):
            ends = {low, high}  # dunif(0, 10) may be on a slope as well as on a scale
        if not (node.is_real and (pulls or _presses(node, ordered, ends))):
            return None
        has_room = len(self._conflicts) < self._searches
        if node.address not in self._conflicts and has_room and self._states is not None:
            limits = -np.inf if low in ends else low, np.inf if high in ends else high
            others = np.array([each.address for each in self.nodes if each.is_continuous])
            held_to = None if pulls else node.limits
            self._conflicts[node.address] = release(
                self.lineage, self._states, node.address, node.row, others, limits, held_to
            )
        found = self._conflicts.get(node.address)
        surprised = pulls and prior is not None and surprise(ordered, prior) > _FAR
        return found if found and found.gain > (_TELLING if surprised else _FAR) ** 2 / 2 else None

    @cached_property
    def _states(self) -> Floats | None:
        with suppress(NotKept):
            return sampled_states(self.lineage, self.samples, _SEARCH_DRAWS)[1]
        return None

    def _is_users(self, node: PriorNode) -> bool:
        """Default and borrowed priors are meant to speak where the data do not."""
        return self._origin(node) == "user"

    def _origin(self, node: PriorNode) -> str:
        if not (curve := self.problem.curve):
            return "user"
        return next((prior.origin for prior in curve.priors if prior.target == node.variable), "")


def _presses(node: PriorNode, ordered: Floats, ends: set[float]) -> bool:
    least, greatest = ordered[0], ordered[-1]
    reach = (greatest - least) / 10  # which spares most nodes the full test
    near = {end for end in ends if least - reach < end < greatest + reach}
    return node.is_real and not np.isnan(pressed_by_sorted(ordered[None], near)[0])


def _conflict_notice(node: PriorNode, ordered: Floats, found: Release, origin: str) -> Notice:
    median, (low, high) = ordered[len(ordered) // 2], node.limits
    side, bound = ("above", high) if found.value > median else ("below", low)
    if low <= found.value <= high:
        how = f"holds {node.name} near {median:.3g}, and the data ask for a value {side} that"
    else:
        how = f"rules out values {side} {bound:g}, and that is where the data put {node.name}"
    if origin == "user":
        remedy = (
            f"Check {node.text} for a slip: its units, its limits, or an SD in place of a "
            "precision. Unless you trust it more than the data, widen it."
        )
    elif origin == "borrowed":
        remedy = "It is borrowed: check that the lender is alike, or lower the weight."
    else:
        remedy = (
            "It is a default prior, so this curve may not suit the data. Compare other curves, or "
            "give a prior of your own."
        )
    return Notice(
        "prior-conflict",
        f"The prior of {node.name} conflicts with the data: it {how}. The estimates and their "
        "intervals are a compromise that may be far from the truth.",
        f"{remedy} `sensitivity:` shows two priors side by side.",
    )


def _weight_notices(dominated: Sequence[str], sensitive: Sequence[str]) -> Iterator[Notice]:
    if dominated:
        message = (
            f"The data say little about {listed(dominated, 5)}: the posterior is much the same as "
            "the prior."
        )
        yield Notice("prior-dominated", message, f"Do not report it as a finding. {_REFIT}")
    if sensitive:
        message = f"The prior weighs more than the data in the estimate of {listed(sensitive, 5)}."
        yield Notice("prior-sensitive", message, _REFIT)
