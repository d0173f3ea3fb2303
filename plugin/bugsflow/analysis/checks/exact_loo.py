"""LOO with refits in place of the importance sampling that cannot be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from bugsflow.analysis.checks.examination import both_tails
from bugsflow.analysis.checks.placing import placed
from bugsflow.analysis.checks.series import Observer, log_likelihood_of
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.psis import greatest_reliable_k
from bugsflow.analysis.records import Criteria
from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.sampler.samples import Samples

if TYPE_CHECKING:
    from bugsflow.graph.lineage import Lineage

# Unless the user gives a number, refits may plan as much work as the fit did, or else this much.
_LEAST_WORK = 5e8  # nanoseconds
_MOST_TRIED = 60
_HOPELESS = 2  # times that work: with more to do, a few refits would mend nothing
_LARGEST = 20_000  # sampled nodes and densities, of which a refit holds 600 draws
_STATES = 600
_DRAWS_A_SWEEP = 1000  # a refit is thinned as the fit would be if it had kept this many a chain


@dataclass
class ExactLoo:
    """Arrays are by unit."""

    criteria: Criteria
    limit: float  # of Pareto k
    refitted: Flags
    # From the refits: each unit's leave-one-out tails, as [end, element].
    tails: dict[int, Floats] = field(default_factory=dict)
    obstacle: str = ""  # why some that need a refit have no exact value
    needed: int = 0  # refits in all, if their bound is the obstacle

    @property
    def influential(self) -> Flags:
        return self.criteria.pareto_k > self.limit


def with_exact(criteria: Criteria, elpd: Floats) -> Criteria:
    gain = float((elpd - criteria.elpd_loo)[elpd != criteria.elpd_loo].sum())
    looic, p_loo = criteria.looic - 2 * gain, criteria.p_loo - gain
    return replace(criteria, elpd_loo=elpd, looic=looic, p_loo=p_loo)


def exact_loo(
    problem: Problem,
    samples: Samples,
    criteria: Criteria,
    observer: Observer,
    lineage: Callable[[], "Lineage"],
    most: int | None,
    rng: Generator,
) -> ExactLoo:
    limit = greatest_reliable_k(samples.deviance.size)
    found = ExactLoo(criteria, limit, np.zeros(criteria.n, bool))
    units = np.flatnonzero(found.influential)
    if not len(units):
        return found
    # Equal observations have the same answer, so one refit serves them all.
    alike = np.column_stack([-criteria.pareto_k[units], criteria.elpd_loo[units]])
    kinds = np.unique(alike, axis=0, return_inverse=True)[1].ravel()
    needed = int(kinds.max()) + 1
    if samples.verdict.outcome != "converged":
        found.obstacle = "There are no refits until the fit converges"
        return found
    tried = needed * (needed <= _MOST_TRIED) if most is None else min(needed, most)
    if sets := [units[kinds == kind] for kind in range(tried)]:
        tried = _refit(found, sets, problem, samples, observer, lineage(), most is None, rng)
    if tried < needed:
        bound = "the bound on their work" if most is None else "`refits`"
        found.obstacle = f"Exact values need {needed:,} refits, and {bound} allowed {tried:,}"
        found.needed = needed
    return found


def _refit(
    found: ExactLoo,
    sets: list[Integers],
    problem: Problem,
    samples: Samples,
    observer: Observer,
    lineage: "Lineage",
    bounded: bool,
    rng: Generator,
) -> int:
    """The worst come first. Returns how many of the sets the bound on work did not stop."""
    from bugsflow.analysis.checks.graph_series import units_of_nodes
    from bugsflow.analysis.checks.refits import Refitter
    from bugsflow.sampler.states import sampled_states

    if len(lineage.sampled_addresses) + len(lineage.posterior_factors) > _LARGEST:
        found.obstacle = "The model is too large for refits"
        return len(sets)
    of_nodes = units_of_nodes(problem, lineage.graph)
    partial = {int(unit) for n, own in of_nodes.items() if n.partly_observed for unit in own}
    thin = max(1, samples.deviance.shape[1] * samples.thin // _DRAWS_A_SWEEP)
    states = np.array(sampled_states(lineage, samples, _STATES)[1])
    refitter = Refitter(lineage, of_nodes, states, thin, problem.chosen_steps)
    every = np.arange(0, samples.deviance.size, samples.deviance.size // (4 * _STATES) + 1)
    elpd, checked = found.criteria.elpd_loo.copy(), observer.sizes() > 0
    sweeps = samples.deviance.size * samples.thin + len(samples.deviance) * samples.tune
    done = 0
    for units, own_rng in zip(sets, rng.spawn(len(sets)), strict=True):
        if bounded and done:
            each, allowed = refitter.work / done, max(_LEAST_WORK, sweeps * refitter.sweep_cost)
            if each * (done + 1) > allowed or each * len(sets) > _HOPELESS * allowed:
                break
        done += 1
        if (unit := int(units[0])) in partial:
            found.obstacle = found.obstacle or "A node that is partly missing cannot be left out"
            continue
        own = log_likelihood_of(problem, samples, every, units[:1])[:, 0]
        refit = refitter.without(unit, own, own_rng)
        if refit and np.isfinite(refit.elpd):
            elpd[units], found.refitted[units] = refit.elpd, True
        else:
            found.obstacle = found.obstacle or "A short refit did not give a reliable value"
        if refit and checked[unit]:
            (series,) = observer.in_states(lineage, units[:1], refit.states)
            tails = both_tails(placed(series, own_rng)).mean(axis=1)
            found.tails |= dict.fromkeys(units.tolist(), tails)
    found.criteria = with_exact(found.criteria, elpd)
    return done
