"""A graph made ready to sample: its plan, with every kernel compiled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bugsflow.arrays import Arrays, Floats, Integers
from bugsflow.graph.graph import Graph
from bugsflow.graph.lineage import Lineage
from bugsflow.graph.program import kernels_of
from bugsflow.sampler.chain import Chain
from bugsflow.sampler.learning import learn
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.planner import Planner
from bugsflow.sampler.starts import find_starts
from bugsflow.sampler.sweep import prepare
from bugsflow.sampler.target import posterior_of

_WARMING = (5, 10, 20, 40, 80)  # sweeps


class Machine:
    def __init__(
        self, graph: Graph, steps: Mapping[str, str] | None = None, moved: Integers | None = None
    ) -> None:
        """`steps` are the user's own choices. With `moved`, it samples those addresses alone."""
        self.lineage = Lineage(graph)
        self.posterior = own = posterior_of(self.lineage)
        if moved is not None:
            every = own.coordinates
            own = replace(own, coordinates=every.take(np.isin(every.address, moved)))
        self.new_planner = partial(Planner, own, steps)
        self.planner = self.new_planner()
        self.plan = self.planner.plan(self.planner.first)
        kernels_of(graph.operations, np.arange(len(graph.operations)))
        for step in self.plan.steps:
            prepare(type(step).kernel)

    def chains(
        self, rngs: Sequence[np.random.Generator], inits: Sequence[Arrays] = ()
    ) -> list[Chain]:
        """Untuned chains at valid starts. Raises InputError if none can be found."""
        return self.chains_at(find_starts(self.posterior, rngs, inits), rngs)

    def chains_at(self, starts: list[Floats], rngs: Sequence[np.random.Generator]) -> list[Chain]:
        """Untuned chains at, or near, valid values of the graph. This can change the plan."""
        if not all(map(self._can_start, starts)):
            # Far from the posterior, a sum over discrete nodes can underflow where no term does.
            plain = self.new_planner(summing=False)
            plan = plain.plan(plain.first)
            starts = [self._warmed(plan, s, rng) for s, rng in zip(starts, rngs, strict=True)]
            if good := [start for start in starts if self._can_start(start)]:
                starts = [good[at % len(good)] for at in range(len(starts))]
            else:
                self.planner, self.plan = plain, plan
        return [Chain(self.plan.target.lifted(s), rng) for s, rng in zip(starts, rngs, strict=True)]

    def further_chains(self, rngs: Sequence[np.random.Generator]) -> list[Chain]:
        """As many chains as can start without initial values, under the plan as it stands."""
        starts = zip(find_starts(self.posterior, rngs), rngs, strict=True)
        return [Chain(self.plan.target.lifted(s), rng) for s, rng in starts if self._can_start(s)]

    def _can_start(self, start: Floats) -> bool:
        target = self.plan.target
        return not target.recoveries or math.isfinite(target.log_density(target.lifted(start)))

    def _warmed(self, plan: Plan, start: Floats, rng: np.random.Generator) -> Floats:
        chain = Chain(plan.target.lifted(start), rng)
        states = chain.values[None, plan.target.recorded]
        for length in _WARMING:
            if self._can_start(chain.values[: len(start)]):
                break
            learn(plan, [chain], states[None])
            states = chain.advance(plan, length)
        return chain.values[: len(start)]
