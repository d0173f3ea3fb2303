"""The exact leave-one-out density of an observation, from a short fit without it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bugsflow.analysis.checks.held_out import HeldOut
from bugsflow.analysis.psis import log_mean_exp
from bugsflow.arrays import Floats, Integers
from bugsflow.diagnostics.mixing import ess_of_mean
from bugsflow.graph.graph import Nodes
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.sampler.chain import Chain
from bugsflow.sampler.learning import freeze, learn
from bugsflow.sampler.machine import Machine
from bugsflow.sampler.replay import Replay

_CHAINS = 2
_DRAWS = 300  # of each chain
_WINDOWS = (60, 140)  # of tuning, in draws
_HISTORY = 40  # posterior draws that the steps first learn from
_ENOUGH_ESS = 60
_SETTING_UP, _FOR_EACH_ADDRESS = 8e6, 1e4  # nanoseconds of planned work, beside the sweeps
_LONGER = 4  # a refit that mixes badly goes on once, for so many times as long
_GOOD_OVERLAP, _LEAST_OVERLAP = 0.15, 0.02  # 0.5 for equal posteriors


@dataclass(frozen=True)
class Refit:
    states: Floats  # of the whole model's sampled addresses
    elpd: float  # NaN if the two posteriors are too far apart to give it


class Refitter:
    def __init__(
        self,
        lineage: Lineage,
        of_nodes: Mapping[Nodes, Integers],
        states: Floats,
        thin: int,
        steps: Mapping[str, str],
    ) -> None:
        """`states` are from the posterior given all the observations."""
        self.lineage, self.of_nodes, self.states = lineage, of_nodes, states
        self.thin, self.steps = thin, steps
        self.work = self.sweep_cost = 0.0  # planned, in nanoseconds

    def without(self, unit: int, log_likelihood: Floats, rng: Generator) -> Refit | None:
        """None if the refit did not mix. `log_likelihood` is the unit's, in the whole posterior."""
        held = HeldOut(self.lineage, self.of_nodes, np.array([unit]))
        if not (sampled := self._sampled(held, rng)):
            return None
        states, own = sampled
        elpd, overlap = bridged(own, log_likelihood)
        if overlap < _GOOD_OVERLAP:
            warped = bridged(*self._warped(held, states, rng))
            elpd, overlap = max((elpd, overlap), warped, key=lambda pair: pair[1])
        return Refit(states, elpd if overlap >= _LEAST_OVERLAP else np.nan)

    def _sampled(self, held: HeldOut, rng: Generator) -> tuple[Floats, Floats] | None:
        """Chains start in the whole posterior, which is near, so that they need little tuning."""
        machine = Machine(held.graph, self.steps)
        plan, given = machine.plan, machine.lineage.sampled_addresses
        self.sweep_cost = plan.cost
        self.work += _SETTING_UP + _FOR_EACH_ADDRESS * len(held.graph.values)
        if not len(given):
            states, own = held.completed(given, np.empty((_CHAINS * _DRAWS, 0)), rng)
            return states, own[:, 0]
        starts = []
        for state in self.states[:: len(self.states) // _HISTORY + 1]:
            values = held.graph.values.copy()
            values[self.lineage.sampled_addresses] = state
            starts.append(plan.target.lifted(values))
        history = np.array([start[plan.target.recorded] for start in starts])[None]
        chains = [Chain(starts[-at], own) for at, own in enumerate(rng.spawn(_CHAINS))]
        for thin in (self.thin, self.thin * _LONGER):
            self.work += _CHAINS * (sum(_WINDOWS) + _DRAWS) * thin * plan.cost
            for length in _WINDOWS:
                learn(plan, chains, history)
                history = np.array([chain.advance(plan, length, thin) for chain in chains])
            learn(plan, chains, history)
            freeze(chains)
            history = np.array([chain.advance(plan, _DRAWS, thin) for chain in chains])
            kept = plan.target.sampled_states(history.reshape(_CHAINS * _DRAWS, -1), rng)
            states, own = held.completed(given, kept, rng)
            # By ranks, as it may be minus infinity.
            ranks = np.searchsorted(np.sort(own[:, 0]), own[:, 0]).astype(float)
            if not ess_of_mean(ranks.reshape(_CHAINS, _DRAWS, 1))[0] < _ENOUGH_ESS:
                return states, own[:, 0]
        return None

    def _warped(self, held: HeldOut, states: Floats, rng: Generator) -> tuple[Floats, Floats]:
        """The log ratios for `bridged`, once the refit is moved and stretched to lie on the whole
        posterior: Meng and Schilling (2002), J. Comput. Graph. Stat. 11, 552-586."""
        lineage, whole, graph = self.lineage, self.states, self.lineage.graph
        free = (
            n for n in graph.nodes if not (n.distribution.discrete or n.distribution.constraint)
        )
        moves = np.isin(lineage.sampled_addresses, joined(nodes.value for nodes in free))
        moves &= (states.std(axis=0) > 0) & (whole.std(axis=0) > 0)
        logged = (states[:, moves] > 0).all(axis=0) & (whole[:, moves] > 0).all(axis=0)
        own, other = (np.where(logged, np.log(x[:, moves]), x[:, moves]) for x in (states, whole))

        def moved(original: Floats, start: Floats, end: Floats) -> tuple[Floats, Floats]:
            stretch = end.std(axis=0) / start.std(axis=0)
            new, result = end.mean(axis=0) + stretch * (start - start.mean(axis=0)), original.copy()
            result[:, moves] = np.where(logged, np.exp(new), new)
            return result, np.log(stretch).sum() + (new - start)[:, logged].sum(axis=1)

        replay = Replay(lineage, lineage.sampled_addresses, joined([]), lineage.posterior_factors)
        counts = graph.rows.table[graph.rows.start[replay.densities]]
        fewer = counts - np.bincount(held.rows, minlength=len(graph.rows.start))[replay.densities]

        def log_posterior(at: Floats, times: Integers) -> Floats:
            densities = replay(at, rng, each_density=True)[1][:, times > 0]
            total = (densities * times[times > 0]).sum(axis=1)
            return np.where(total < np.inf, total, -np.inf)

        (there, growth), (back, shrinkage) = moved(states, own, other), moved(whole, other, own)
        return (
            log_posterior(there, counts) + growth - log_posterior(states, fewer),
            log_posterior(whole, counts) - shrinkage - log_posterior(back, fewer),
        )


def bridged(without: Floats, within: Floats) -> tuple[float, float]:
    """The log ratio of two densities' integrals, and how far the densities overlap.

    From the log of their ratio in draws of each: Bennett (1976), J. Comput. Phys. 22, 245-268. The
    mean likelihood in the refit alone would rest on its few draws that come near the observation.
    """
    ratio, up, down = float(np.median(within.clip(-1e9, 1e9))), -np.inf, -np.inf
    for _ in range(100):
        up = float(log_mean_exp(-np.logaddexp(0, ratio - without)))
        down = float(log_mean_exp(-np.logaddexp(0, within - ratio)))
        if not np.isfinite(up - down):
            return np.nan, 0.0
        ratio += 0.7 * (up - down)
        if abs(up - down) < 2e-3:
            break
    return ratio, float(np.exp(min(up, down)))
