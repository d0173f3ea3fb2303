"""The observations of any BUGS model as series, and those that only look like observations."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from bugsflow.analysis.checks.places import rows_of
from bugsflow.analysis.checks.series import Part, Series
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Floats, Integers
from bugsflow.graph.graph import Graph, Nodes
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.graph.walks import lists_of
from bugsflow.inputs.table import listed
from bugsflow.language.statements import names_read, with_ancestors
from bugsflow.sampler.replay import Replay
from bugsflow.sampler.samples import Samples
from bugsflow.sampler.states import sampled_states

_LARGEST_NODE = 100_000  # numbers in its parameters
_STATES_FOLLOWED = 20
_PRIOR_NUMBERS = 4_000_000
_FEWEST_PRIOR_DRAWS = 40


def units_of_nodes(problem: Problem, graph: Graph) -> dict[Nodes, Integers]:
    """Where each observed node counts in the criteria, as `units_by_variable` has it."""
    firsts = {n: n.positions.reshape(len(n), -1)[:, 0] for n in graph.nodes if n.is_observation}
    if problem.curve:
        return firsts
    found: dict[Nodes, Integers] = {}
    start = 0
    for name in sorted({nodes.variable for nodes in firsts}):
        own = {nodes: at for nodes, at in firsts.items() if nodes.variable == name}
        every = np.sort(joined(own.values()))
        found |= {nodes: start + np.searchsorted(every, at) for nodes, at in own.items()}
        start += len(every)
    return found


def known_states_notice(kind: str, names: Sequence[str], consequence: str) -> Notice:
    message = (
        f"{consequence}: the data give {listed(names, 5)} where the observations settle it, so an "
        "observation that is left out is still known through its state."
    )
    remedy = "Leave those states out of the data. The estimates stay, and bugsflow finds starts."
    return Notice(kind, message, remedy)


class GraphObserver:
    def __init__(self, problem: Problem, samples: Samples, lineage: Lineage) -> None:
        self.problem, self.samples, self.lineage = problem, samples, lineage
        self.units = units_of_nodes(problem, lineage.graph)
        self.remarks: list[str] = []
        self.testable = True
        sampled = zip(lineage.graph.nodes, lineage.sampled, strict=True)
        self._states = {n.variable for n, own in sampled if n.distribution.discrete and own.any()}
        self.local_states = [name for name in sorted(self._states) if self._is_local(name)]
        self.known_states = [name for name in self.local_states if self._is_read_off(name)]
        self.tricks: list[str] = []
        self._groups: list[list[Nodes]] = []
        alike = defaultdict(list)
        for nodes in self.units:
            if not nodes.partly_observed:
                alike[nodes.variable, nodes.distribution].append(nodes)
        for name in dict.fromkeys(n.variable for n in self.units if n.partly_observed):
            self.remarks.append(f"Nodes of {name} that are partly missing are not checked.")
        for (name, _), group in alike.items():
            if reason := self._unfit(group):
                self.remarks.append(f"{name} is not checked: {reason}.")
            else:
                self._groups.append(group)
        if self._groups and not self.testable:
            self.remarks.append(
                "No tests are made: the trick may stand for censored or missing cases, and the "
                "other observations are then no fair sample."
            )

    def _is_local(self, variable: str) -> bool:
        graph, rows = self.lineage.graph, joined(nodes.factors for nodes in self.units)
        states = np.intersect1d(graph.variables[variable].addresses, self.lineage.sampled_addresses)
        readers = graph.network.readers(np.ones(len(graph.rows.operation), bool))
        some = states[:: len(states) // _STATES_FOLLOWED + 1]
        reached = graph.network.downstream(readers, lists_of(some))
        informed = reached.totals(
            np.bincount(rows, minlength=len(graph.rows.operation))[reached.items]
        )
        return bool(((informed > 0) & (4 * informed <= len(rows))).any())

    def _is_read_off(self, variable: str) -> bool:
        """Whether the states that are given as data follow from other observations, as "alive"
        does from a later sighting. A predictor with gaps neither is constant nor forms a chain."""
        graph, others = self.lineage.graph, {nodes.variable for nodes in self.units} - {variable}
        given = [nodes for nodes in self.units if nodes.variable == variable]
        if not given or variable not in with_ancestors(others, graph.statements):
            return False
        is_chain = any(
            n.distribution.name in ("dbern", "dcat") and variable in names_read(n.statement)
            for n in given
        )
        return is_chain or not np.ptp(graph.values[joined(nodes.value for nodes in given)])

    def _unfit(self, group: list[Nodes]) -> str:
        graph, first = self.lineage.graph, group[0]
        row, values = first.distribution, graph.values[joined(nodes.value for nodes in group)]
        if first.variable in self._states:
            return "its values are those states that happen to be known"
        constant = row.name in ("dpois", "dbern", "dbin") and len(values) > 0
        constant &= bool((values == 0).all() or (row.name != "dpois" and (values == 1).all()))
        if row.draw is None or constant:
            self.tricks.append(first.variable)
            self.testable &= len(values) == 1  # a single one stands for a prior or a constraint
            return "it is a constant that stands for a term of the likelihood (zeros or ones trick)"
        if any(nodes.role == "censored" and _is_truncated(nodes) for nodes in group):
            return "it is both censored and truncated"
        if not all(nodes.normalised for nodes in group) or row.equals:
            return "its distribution cannot be drawn from"
        return "its nodes are too large" if max(map(_size, group)) > _LARGEST_NODE else ""

    def sizes(self) -> Integers:
        sizes = np.zeros(sum(map(len, self.units)), int)
        for group in self._groups:
            for nodes in group:
                sizes[self.units[nodes]] = max(1, _size(nodes) // 4)
        return sizes

    def posterior(self, units: Integers, most: int) -> tuple[Integers, list[Series]]:
        numbers, states = sampled_states(self.lineage, self.samples, most)
        return numbers, self.in_states(self.lineage, units, states)

    def prior(self, units: Integers, count: int, rng: Generator) -> list[Series]:
        chosen = self._chosen(units)
        replay = Replay(self.lineage, joined([]), _wanted(chosen))
        if (count := min(count, _PRIOR_NUMBERS // (replay.size + 1))) < _FEWEST_PRIOR_DRAWS:
            return []
        return self._series(chosen, replay(np.empty((count, 0)), rng)[0])

    def in_states(self, lineage: Lineage, units: Integers, states: Floats) -> list[Series]:
        chosen = self._chosen(units)
        replay = Replay(lineage, lineage.sampled_addresses, _wanted(chosen))
        return self._series(chosen, replay(states, np.random.default_rng(0))[0])

    def _chosen(self, units: Integers) -> dict[Nodes, Integers]:
        found = {n: np.flatnonzero(np.isin(self.units[n], units)) for g in self._groups for n in g}
        return {nodes: which for nodes, which in found.items() if len(which)}

    def _series(self, chosen: Mapping[Nodes, Integers], found: Floats) -> list[Series]:
        graph, wanted = self.lineage.graph, _wanted(chosen)

        def part(nodes: Nodes) -> Part:
            which = chosen[nodes]

            def at(addresses: Integers) -> Floats:
                return found[:, np.searchsorted(wanted, addresses[which])]

            lower, upper = (None if end is None else at(end) for end in (nodes.lower, nodes.upper))
            known = (
                nodes.distribution,
                self.units[nodes][which],
                nodes.positions[which],
                graph.values[nodes.value[which]],
                [*map(at, nodes.parameters)],
            )
            if nodes.role == "censored":
                return Part(*known, interval=(lower, upper))
            return Part(*known, lower, upper)

        series = []
        for group in self._groups:
            if parts := [part(nodes) for nodes in group if nodes in chosen]:
                name = group[0].variable
                place = rows_of(self.problem, name, shape := graph.variables[name].shape)
                series.append(Series(name, shape, parts, *place))
        return series


def _is_truncated(nodes: Nodes) -> bool:
    return bool(nodes.statement.bounds and nodes.statement.bounds.kind == "T")


def _size(nodes: Nodes) -> int:
    return sum(parameter[0].size for parameter in nodes.parameters)


def _wanted(chosen: Mapping[Nodes, Integers]) -> Integers:
    return np.unique(
        joined(
            addresses[which]
            for nodes, which in chosen.items()
            for addresses in (*nodes.parameters, nodes.lower, nodes.upper)
            if addresses is not None
        )
    )
