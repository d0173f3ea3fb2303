"""The density that a chain explores: a graph's posterior, in the coordinates that steps move."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.random import Generator

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.expressions.ledger import Batch
from bugsflow.expressions.stages import formula_cost
from bugsflow.graph.graph import Graph
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.graph.program import Code, assemble, run
from bugsflow.graph.rows import NONE, Rows, flatten
from bugsflow.graph.walks import Lists, Network, lists_of
from bugsflow.native.abreast import FEWEST_ABREAST, gains_abreast
from bugsflow.native.operations import Density, Fold, Operation, Routine, Scalar


@dataclass(frozen=True)
class Coordinates:
    """Single numbers that steps move. The bounds are those that never change."""

    address: Integers
    low: Floats
    high: Floats
    discrete: Flags
    group: Integers  # which of the graph's `nodes`
    member: Integers  # which node of that group

    def __len__(self) -> int:
        return len(self.address)

    def take(self, which: Integers | Flags) -> Coordinates:
        return Coordinates(*(getattr(self, each.name)[which] for each in fields(self)))

    @staticmethod
    def join(parts: list[Coordinates]) -> Coordinates:
        kinds = (np.int32, float, float, bool, np.int32, np.int32)
        columns = (
            np.concatenate([np.empty(0, kind), *(getattr(part, each.name) for part in parts)])
            for each, kind in zip(fields(Coordinates), kinds, strict=True)
        )
        return Coordinates(*(c.astype(kind) for c, kind in zip(columns, kinds, strict=True)))


@dataclass(frozen=True)
class Blankets:
    """For each site: the rows to run after it changes, and the densities that then differ."""

    values: Lists
    densities: Lists

    def take(self, which: Integers) -> Blankets:
        return Blankets(self.values.take(which), self.densities.take(which))


class Recovery(Protocol):
    """Draws of nodes that the target has summed out, given the rest."""

    @property
    def addresses(self) -> Integers: ...

    @property
    def cost(self) -> float:
        """Nanoseconds a state."""

    def __call__(self, states: Floats, rng: Generator) -> Floats:
        """[state, address], from recorded states."""


@dataclass(frozen=True, eq=False)
class Target:
    lineage: Lineage
    # The graph's own rows and addresses come first, and keep their numbers.
    batches: tuple[Batch, ...]
    values: Floats
    fixed: Flags
    factors: Integers  # the density rows to sum
    coordinates: Coordinates
    # What each state records. All of it is kept up to date, whether or not a density needs it.
    recorded: Integers
    # Each sets the coordinates that it added from the graph's own values.
    lifts: tuple[Callable[[Floats], None], ...] = ()
    recoveries: tuple[Recovery, ...] = ()
    # Addresses that stay as they are during a step, though rows that it runs first write them.
    held: Integers | None = None

    @property
    def graph(self) -> Graph:
        return self.lineage.graph

    @cached_property
    def operations(self) -> tuple[Operation, ...]:
        return tuple(dict.fromkeys(batch.operation for batch in self.batches))

    @cached_property
    def network(self) -> Network:
        if self.batches is self.graph.batches:
            return self.graph.network
        return Network.of(flatten(self.batches, self.operations), len(self.values), self.held)

    @property
    def rows(self) -> Rows:
        return self.network.rows

    @property
    def varying(self) -> Integers:
        """Not only the coordinates: other steps may move nodes that this target has set aside."""
        return self.recorded[self.network.producer[self.recorded] == NONE]

    @cached_property
    def live(self) -> Integers:
        """The rows that a chain keeps up to date, in order."""
        return self.network.upstream(lists_of([self.recorded]), lists_of([self.factors]))[0].items

    @cached_property
    def is_live(self) -> Flags:
        flags = np.zeros(len(self.rows.operation), dtype=bool)
        flags[self.live] = True
        return flags

    @cached_property
    def is_density(self) -> Flags:
        return self.rows.first_output == self.rows.first_input

    @cached_property
    def readers(self) -> Lists:
        return self.network.readers(self.is_live)

    def inputs_of(self, rows: Integers) -> Lists:
        """The addresses that each of some rows reads."""
        ends = np.column_stack([self.rows.first_input, self.rows.start[1:]]).reshape(-1)
        return Lists(self.rows.table, ends).take(2 * rows)

    def blankets(self, sources: Lists) -> Blankets:
        reached = self.network.downstream(self.readers, sources)
        is_density = self.is_density[reached.items]
        return Blankets(reached.where(~is_density), reached.where(is_density))

    @cached_property
    def own_blankets(self) -> Blankets:
        """Of each coordinate by itself."""
        return self.blankets(lists_of(self.coordinates.address))

    @cached_property
    def row_cost(self) -> Floats:
        """About how many nanoseconds each row takes. Plans use this, never a clock."""
        costs = [batch_cost(batch) for batch in self.batches]
        return np.repeat(np.array(costs, dtype=float), [len(batch) for batch in self.batches])

    def cost(self, blankets: Blankets) -> Floats:
        parts = (blankets.values, blankets.densities)
        gains = np.array([gains_abreast(operation) for operation in self.operations], dtype=bool)
        total = np.full(len(blankets.values.first) - 1, float(_CALL_COST))
        for lists in parts:
            costs, able = self.row_cost[lists.items], gains[self.rows.operation[lists.items]]
            saved = _SAVED_ABREAST * lists.totals(costs * able)
            total += lists.totals(costs) - saved * (lists.totals(able) >= 2 * FEWEST_ABREAST)
        return total

    @cached_property
    def whole(self) -> Code:
        return assemble(self.rows, self.operations, self.live, [len(self.live)])

    def log_density(self, values: Floats) -> float:
        """Bring every value up to date with the coordinates, and sum the densities."""
        return run(self.whole, values, 0)

    @cached_property
    def _data_part(self) -> Code:
        priors = joined([nodes.factors for nodes in self.graph.nodes if not nodes.is_observation])
        rows = np.setdiff1d(self.factors, priors).astype(self.live.dtype)
        return assemble(self.rows, self.operations, rows, [len(rows)])

    def log_likelihood(self, values: Floats) -> float:
        """The log density less the nodes' priors, for values that are up to date."""
        return run(self._data_part, values, 0)

    def lifted(self, graph_values: Floats) -> Floats:
        values = self.values.copy()
        values[: len(graph_values)] = graph_values
        for lift in self.lifts:
            lift(values)
        self.log_density(values)
        return values

    def sampled_states(self, states: Floats, rng: Generator) -> Floats:
        """The values at `lineage.sampled_addresses`, from recorded states."""
        column, parts = self.column.copy(), [states]
        for recovery in self.recoveries:
            first = sum(part.shape[1] for part in parts)
            column[recovery.addresses] = first + np.arange(len(recovery.addresses))
            parts.append(recovery(states, rng))
        every = np.hstack(parts) if self.recoveries else states
        wanted = column[self.lineage.sampled_addresses]
        return (
            every
            if np.array_equal(wanted, np.arange(every.shape[1]))
            else every.take(wanted, axis=1)
        )

    @cached_property
    def column(self) -> Integers:
        """Where in a recorded state each address is."""
        column = np.full(len(self.values), NONE, dtype=np.int32)
        column[self.recorded] = np.arange(len(self.recorded))
        return column


_CALL_COST = 10
_SAVED_ABREAST = 0.65  # of a row's cost


def batch_cost(batch: Batch) -> float:
    operation, width = batch.operation, batch.inputs.shape[1]
    if isinstance(operation, Scalar | Density):
        return 1 + formula_cost(operation.formula) / 2
    if isinstance(operation, Fold):
        return 1 + batch.head[0] * (1 + formula_cost(operation.formula)) / 3
    return 20 + width**1.5 if isinstance(operation, Routine) else 2


def posterior_of(lineage: Lineage) -> Target:
    """The posterior of the sampled nodes, with each of their free elements as a coordinate."""
    graph, parts = lineage.graph, []
    for number, (nodes, sampled) in enumerate(zip(graph.nodes, lineage.sampled, strict=True)):
        addresses = nodes.value[sampled].reshape(sampled.sum(), nodes.value[0].size)
        member = np.flatnonzero(sampled).repeat(addresses.shape[1])
        # A bound that is not a constant is NaN here, and left to the density.
        low = np.fmax(
            graph.values[nodes.least[member]], _constant(nodes.distribution.support[0], -np.inf)
        )
        high = np.fmin(
            graph.values[nodes.greatest[member]], _constant(nodes.distribution.support[1], np.inf)
        )
        discrete = np.full(len(member), nodes.distribution.discrete)
        if nodes.distribution.discrete:
            low, high = np.ceil(low), np.floor(high)
        every = Coordinates(
            addresses.reshape(-1), low, high, discrete, np.full_like(member, number), member
        )
        parts.append(every.take(~graph.fixed[every.address]))
    coordinates = Coordinates.join(parts)
    factors, recorded = lineage.posterior_factors, joined([coordinates.address])
    return Target(lineage, graph.batches, graph.values, graph.fixed, factors, coordinates, recorded)


def _constant(text: str | None, otherwise: float) -> float:
    return float(text) if text and text.isdigit() else otherwise
