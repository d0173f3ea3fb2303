"""Working out a graph's other values from many sets of values of its stochastic nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bugsflow.arrays import Flags, Floats, Integers, Shape
from bugsflow.graph.graph import Nodes
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.graph.program import Code, assemble, run, run_each
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import lists_of
from bugsflow.library import draws
from bugsflow.native.jit import bare, lean

_STATE_NUMBERS = 4_000_000  # held at once
_DRAWN_AT_ONCE = 30_000  # by a statement, so that NumPy's temporaries stay in the cache


@dataclass(frozen=True)
class Request:
    """Some nodes to draw, with their arguments as [state, node, ...]."""

    nodes: Nodes
    which: Integers
    parameters: list[Floats]
    lower: Floats | None
    upper: Floats | None
    states: int

    @property
    def shape(self) -> Shape:
        return (self.states, len(self.which), *self.nodes.value.shape[1:])


def draw_from_parents(request: Request, rng: Generator) -> Floats:
    row = request.nodes.distribution
    if row.draw is None:
        return np.full(request.shape, np.nan)
    return draws.draw(row, rng, request.parameters, request.lower, request.upper)


type Drawer = Callable[[Request, Generator], Floats]


@lean
def _replay(
    code: Code,
    program: int,
    values: Floats,
    states: Floats,
    columns: Integers,
    inputs: Integers,
    outputs: Integers,
    results: Floats,
    densities: Floats,
    room: Floats,
) -> None:
    """For each state: set the inputs, run the program, and keep the outputs. The sum of the next
    program's densities follows them, and those themselves are kept if there is room."""
    held, sources, places, each = bare(values), bare(columns), bare(inputs), bare(room)
    for state in range(len(states)):
        given, found, kept = bare(states[state]), bare(results[state]), bare(densities[state])
        for at in range(len(inputs)):
            held[places[at]] = given[sources[at]]
        run(code, values, program)
        for at in range(len(outputs)):
            found[at] = held[outputs[at]]
        if len(room):
            found[len(outputs)] = run_each(code, values, program + 1, room)
        else:
            found[len(outputs)] = run(code, values, program + 1)
        for at in range(len(room)):
            kept[at] = each[at]


@dataclass(frozen=True)
class _Generation:
    """Nodes that can be drawn together, and the addresses that they need first."""

    members: list[tuple[Nodes, Integers]]

    def arguments(self) -> Iterator[list[Integers | None]]:
        for nodes, which in self.members:
            arrays = (*nodes.parameters, nodes.lower, nodes.upper)
            yield [None if array is None else array[which] for array in arrays]

    def needs(self) -> Integers:
        return joined([a for arrays in self.arguments() for a in arrays if a is not None])


class Replay:
    """From states that hold the `given` addresses to the values at `wanted`, and the log densities
    of some rows. Latent nodes that lie between are drawn from their parents."""

    def __init__(
        self,
        lineage: Lineage,
        given: Integers,
        wanted: Integers,
        densities: Integers | None = None,
    ) -> None:
        self.graph = graph = lineage.graph
        self.wanted = wanted.astype(np.int32)
        densities = joined([]) if densities is None else densities
        self._generations = _generations(lineage, lineage.ancestors(wanted, densities, given))
        drawn = [n.value[which] for each in self._generations for n, which in each.members]
        self._given = len(given)
        self._width = self._given + sum(array.size for array in drawn)
        self._column = np.full(len(graph.values), NONE, dtype=np.int32)
        self._column[joined([given, *drawn])] = np.arange(self._width)

        needs = [*(each.needs() for each in self._generations), self.wanted]
        last_only = lists_of([*[densities[:0]] * len(self._generations), densities])
        listed, roots = graph.network.upstream(lists_of(needs), last_only)
        self._needs = needs
        self._roots = roots.where(~graph.fixed[roots.items] & (self._column[roots.items] != NONE))
        is_density = graph.rows.first_output[listed.items] == graph.rows.first_input[listed.items]
        self.densities = listed.items[is_density]  # in the order of their results
        sizes = np.column_stack([listed.totals(~is_density), listed.totals(is_density)])
        self._code = assemble(graph.rows, graph.operations, listed.items, sizes.ravel(), often=True)
        self.size = len(listed.items) + self._width

    @property
    def inputs(self) -> Integers:
        """The stochastic nodes' addresses that the results are computed from directly."""
        return self._roots.at(len(self._generations))

    @property
    def drawn(self) -> list[Nodes]:
        return [nodes for each in self._generations for nodes, _ in each.members]

    def __call__(
        self,
        states: Floats,
        rng: Generator,
        *,
        each_density: bool = False,
        drawer: Drawer = draw_from_parents,
    ) -> tuple[Floats, Floats]:
        """The wanted values by state; and the densities by state, or their sum."""
        results = np.empty((len(states), len(self.wanted) + 1))
        densities = np.empty((len(states), len(self.densities) * each_density))
        self.fill(states, rng, results, densities, drawer)
        return results[:, :-1], densities if each_density else results[:, -1]

    def fill(
        self,
        states: Floats,
        rng: Generator,
        results: Floats,
        densities: Floats,
        drawer: Drawer = draw_from_parents,
    ) -> None:
        """`results` get the wanted values, then the sum of the `densities`, which may be of single
        precision, or have no columns."""
        values = self.graph.values.copy()
        step = len(states)
        if groups := len(self.drawn):
            at_once = _DRAWN_AT_ONCE * groups // (self._width - self._given)
            step = min(_STATE_NUMBERS // self._width, at_once)
        step = max(step, 1)
        for start in range(0, len(states), step):
            part = np.ascontiguousarray(states[rows := slice(start, start + step)])
            if self._generations:
                part = self._extended(part, values, rng, drawer)
            self._run(len(self._generations), values, part, results[rows], densities[rows])

    def _run(
        self, stage: int, values: Floats, states: Floats, results: Floats, densities: Floats
    ) -> None:
        inputs, room = self._roots.at(stage), np.empty(densities.shape[1])
        addresses = self._column[inputs], inputs, self._needs[stage]
        _replay(self._code, 2 * stage, values, states, *addresses, results, densities, room)

    def _extended(self, given: Floats, values: Floats, rng: Generator, drawer: Drawer) -> Floats:
        states = np.full((len(given), self._width), np.nan)
        states[:, : self._given] = given
        column = self._given
        for stage, generation in enumerate(self._generations):
            known = np.empty((len(states), len(self._needs[stage]) + 1))
            self._run(stage, values, states, known, np.empty((len(states), 0)))
            at = 0
            for (nodes, which), arrays in zip(
                generation.members, generation.arguments(), strict=True
            ):
                arguments: list[Floats | None] = []
                for array in arrays:
                    size = 0 if array is None else array.size
                    found = known[:, at : at + size]
                    arguments.append(None if array is None else found.reshape(-1, *array.shape))
                    at += size
                *parameters, lower, upper = arguments
                request = Request(nodes, which, parameters, lower, upper, len(states))  # type: ignore[arg-type]
                new = drawer(request, rng).reshape(len(states), -1)
                states[:, column : column + new.shape[1]] = new
                column += new.shape[1]
        return states


def _generations(lineage: Lineage, chosen: Sequence[Flags]) -> list[_Generation]:
    members: dict[int, list[tuple[Nodes, Integers]]] = {}
    for nodes, generation, flags in zip(
        lineage.graph.nodes, lineage.generation, chosen, strict=True
    ):
        which = np.flatnonzero(flags)
        which = which[np.argsort(generation[which], kind="stable")]
        levels, starts = np.unique(generation[which], return_index=True)
        for level, part in zip(levels, np.split(which, starts[1:]), strict=False):
            members.setdefault(int(level), []).append((nodes, part))
    return [_Generation(members[level]) for level in sorted(members)]
