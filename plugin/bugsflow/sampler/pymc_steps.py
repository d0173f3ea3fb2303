"""The compiled sampler as a PyMC step method, alone or beside PyMC's own."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from pymc.pytensorf import compile as compile_function
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pytensor.graph.traversal import ancestors

from bugsflow.arrays import Arrays, Floats, Integers
from bugsflow.errors import InputError, suggestion
from bugsflow.graph.graph import Graph
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.graph.pymc_model import layout_of
from bugsflow.sampler import tuning
from bugsflow.sampler.chain import Chain, Crew
from bugsflow.sampler.learning import freeze, learn
from bugsflow.sampler.machine import Machine
from bugsflow.sampler.replay import Replay
from bugsflow.sampler.scouting import scouts_for
from bugsflow.sampler.starts import find_starts
from bugsflow.sampler.target import Target, posterior_of

type Point = dict[str, Any]

_WINDOW_NUMBERS = 5_000_000


def joint_of(graph: Graph) -> Target:
    """The density of every latent node, as in PyMC, where none is drawn from its parents."""
    lineage = Lineage(graph)
    lineage.sampled = [np.full(len(nodes), nodes.role == "latent") for nodes in graph.nodes]
    return posterior_of(lineage)


def initial_point(graph: Graph, inits: Sequence[Arrays] = ()) -> Floats:
    """Valid values for `to_pymc` to start from, the same every time."""
    return find_starts(joint_of(graph), [np.random.default_rng(0)], inits[:1])[0]


def steps(
    graph: Graph, model: Any, only: Sequence[str] | None = None, inits: Sequence[Arrays] = ()
) -> list[Any]:
    """Step methods for the BUGS variables named in `only`, or else for all."""
    addresses = layout_of(model).addresses
    if not addresses:
        raise InputError("the model has no unobserved node", "There is nothing to sample.")
    latent = dict.fromkeys(nodes.variable for nodes in graph.nodes if nodes.role == "latent")
    chosen = list(latent) if only is None else [only] if isinstance(only, str) else only
    for name in chosen:
        if name not in latent:
            raise InputError(
                f"{name} is not an unobserved stochastic variable of the model",
                suggestion(name, latent) or f"Choose among {', '.join(latent)}.",
            )
    moved = joined([n.value for n in graph.nodes if n.role == "latent" and n.variable in chosen])
    if not len(moved):
        return []
    # Nodes that no data inform are drawn afresh after every sweep, whoever else samples them.
    informed = Lineage(graph).sampled_addresses
    own = [
        model.rvs_to_values[model[name]]
        for name, elements in addresses.items()
        if np.isin(elements, moved).any() or not np.isin(elements, informed).any()
    ]
    return [Sweep(own, graph=graph, moved=moved, inits=inits, model=model)]


class _Compiled:
    """What holds addresses of machine code, and so cannot go to another process."""

    def __init__(self, graph: Graph, moved: Integers, latent: Integers) -> None:
        self.machine = machine = Machine(graph, moved=moved)
        self.alone = bool(np.isin(machine.posterior.coordinates.address, moved).all())
        self.complete = Replay(machine.lineage, machine.lineage.sampled_addresses, latent)


class _Points:
    """Between PyMC's points, on the transformed scale, and the values of all latent nodes."""

    def __init__(self, graph: Graph, model: Any, moved: Integers) -> None:
        addresses, variables = layout_of(model).addresses, model.free_RVs
        self.latent = joined([addresses[each.name] for each in variables])
        self._types = [(each.dtype, addresses[each.name].shape) for each in variables]
        self._ends = np.cumsum([addresses[each.name].size for each in variables])[:-1]
        self._names = [model.rvs_to_values[each].name for each in variables]
        natural = model.replace_rvs_by_values(variables)
        self._backward = compile_function(model.value_vars, natural)
        transformed = [
            each if transform is None else transform.forward(each, *each.owner.inputs)
            for each, transform in zip(
                variables, map(model.rvs_to_transforms.get, variables), strict=True
            )
        ]
        self._forward = compile_function(variables, transformed)
        # Another step's variable changes its transformed value if its bounds are among ours.
        kept = np.setdiff1d(Lineage(graph).sampled_addresses, moved)
        changing = {each for each in variables if not np.isin(addresses[each.name], kept).all()}
        self.changing = [
            name
            for name, value in zip(self._names, transformed, strict=True)
            if not changing.isdisjoint(ancestors([value], blockers=variables))
        ]

    def values(self, point: Point) -> Floats:
        arrays = self._backward(*(point[name] for name in self._names))
        return np.concatenate([np.ravel(array) for array in arrays], dtype=float)

    def point(self, values: Floats) -> Point:
        pieces = zip(np.split(values, self._ends), self._types, strict=True)
        with np.errstate(invalid="ignore"):
            arrays = [piece.astype(kind).reshape(shape) for piece, (kind, shape) in pieces]
        return dict(zip(self._names, map(np.array, self._forward(*arrays)), strict=True))


class Sweep(BlockedStep):
    """One sweep of the plan's kernels for each PyMC draw."""

    name = "bugsflow"
    _state_class = StepMethodState

    def __init__(
        self,
        vars: list[Any],
        *,
        graph: Graph,
        moved: Integers,
        inits: Sequence[Arrays],
        model: Any,
    ) -> None:
        self.vars, self._graph, self._moved, self._inits = vars, graph, moved, inits
        self._model, self._layout = model, layout_of(model)
        self._points = _Points(graph, model, moved)
        self._default = model.initial_point()
        # Compiled now, so that forked chains inherit it.
        self.default_tune_steps = 100 if self._compiled.alone else None
        self.setup_chain(np.random.default_rng(), 0, 0)

    @cached_property
    def _compiled(self) -> _Compiled:
        return _Compiled(self._graph, self._moved, self._points.latent)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_compiled"}
        return state | {"_plan": None, "_chain": None}

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._layout.check(self._model)
        self.tune = tune > 0
        self._plan = self._compiled.machine.plan
        self._chain: Chain | None = None
        self._windows = [length for part in tuning.windows(tune) for length in part]
        self._window: list[Floats] = []
        self._seen = 0
        self._last: Point = {}

    def stop_tuning(self) -> None:
        self.tune, self._windows = False, []
        if self._chain:
            freeze([self._chain])

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        rewritten = self._points.changing
        if self._chain is None:
            # PyMC starts every chain of a compound step at one point, which would flatter R-hat.
            disperse = _same(point, self._default)
            self._chain = self._begin(None if disperse else point)
            rewritten = list(self._default) if disperse else rewritten
        elif not _same(point, self._last):
            self._chain.values = self._plan.target.lifted(self._values(point))
        states = self._chain.advance(self._plan, 1)
        if self._windows:
            self._learn(self._chain, states[0])
        sampled = self._plan.target.sampled_states(states, self._chain.rng)
        new = self._points.point(self._compiled.complete(sampled, self._chain.rng)[0][0])
        point = point | {name: new[name] for name in rewritten}
        self._last = {name: np.array(point[name]) for name in self._default}
        return point, [{}]

    def _values(self, point: Point) -> Floats:
        values = self._graph.values.copy()
        values[self._points.latent] = self._points.values(point)
        return values

    def _begin(self, point: Point | None) -> Chain:
        """A chain that is ready to sweep, from a given point or else from one of its own."""
        machine = copy(self._compiled.machine)  # one chain's start must not change the next's plan
        # With no other step to wait for, tuning can run ahead: with scouts, and rival plans.
        ahead = self.tune and self._compiled.alone
        if point is None:
            rngs = self.rng.spawn(scouts_for(self._plan, 1) if ahead else 1)
            inits = [self._inits[self.rng.integers(len(self._inits))]] if self._inits else []
            chains = machine.chains(rngs, inits)
        else:
            chains = machine.chains_at([self._values(point)], [self.rng])
        self._plan = machine.plan
        if ahead:
            tuned = tuning.tune(machine.planner, chains, 1, None, Crew(1, None))
            self._plan, self._windows = tuned.plan, []
            return tuned.chains[0]
        learn(self._plan, chains, chains[0].values[None, None, self._plan.target.recorded])
        if not self.tune:
            freeze(chains)
        return chains[0]

    def _learn(self, chain: Chain, state: Floats) -> None:
        if self._seen % (1 + self._windows[0] * len(state) // _WINDOW_NUMBERS) == 0:
            self._window.append(state)
        self._seen += 1
        if self._seen == self._windows[0]:
            learn(self._plan, [chain], np.array(self._window)[None])
            self._windows, self._window, self._seen = self._windows[1:], [], 0


def _same(point: Point, other: Point) -> bool:
    return all(np.array_equal(point[name], value) for name, value in other.items())
