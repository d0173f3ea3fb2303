"""All the checks of one fit, and its criteria with exact LOO."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from bugsflow.analysis.checks.curve_series import CurveObserver
from bugsflow.analysis.checks.exact_loo import ExactLoo, exact_loo, with_exact
from bugsflow.analysis.checks.examination import Examination, both_tails, far_tails, normal_scores
from bugsflow.analysis.checks.faults import Findings, judged
from bugsflow.analysis.checks.places import places
from bugsflow.analysis.checks.placing import replicated
from bugsflow.analysis.checks.replicates import quantiles_of, sorted_valid, statistics
from bugsflow.analysis.checks.result import Assessment, Checks, Residuals, Statistic
from bugsflow.analysis.checks.series import Observer, Series, log_likelihood_of
from bugsflow.analysis.checks.wording import notice_of
from bugsflow.analysis.criteria import criteria_of
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.errors import InputError
from bugsflow.sampler.samples import Samples

if TYPE_CHECKING:
    from bugsflow.graph.graph import Graph
    from bugsflow.graph.lineage import Lineage

MOST_CHECKED = 10_000  # observations
_WORST_CHECKED = 100  # beyond those, of the observations that are predicted worst
_DRAWS = (100, 200)
_NUMBERS = 20_000  # draws times observations, within those limits
_FEWEST_DRAWS = 40


def assess(
    problem: Problem,
    samples: Samples,
    seed: int,
    graph: Callable[[], "Graph"],
    refits: int | None = None,
) -> Assessment:
    """A curve's `graph` is asked for only if there is to be a refit. With no number of `refits`,
    planned work bounds them."""
    criteria, doubts = criteria_of(problem, samples)
    if criteria is None:
        return Assessment(None, tuple(doubts), None)

    @cache
    def lineage() -> "Lineage":
        from bugsflow.graph.lineage import Lineage

        return Lineage(graph())

    observer: Observer
    if problem.curve:
        observer = CurveObserver(problem.curve, samples)
    else:
        from bugsflow.analysis.checks.graph_series import GraphObserver

        observer = GraphObserver(problem, samples, lineage())
        if observer.local_states:
            from bugsflow.analysis.checks.marginal import summed_out

            criteria, doubts = summed_out(criteria, doubts, observer)
    of_refits, rng = np.random.default_rng([seed, int(problem.statistics[:8], 16)]).spawn(2)
    try:
        with np.errstate(all="ignore"):
            loo = exact_loo(problem, samples, criteria, observer, lineage, refits, of_refits)
            checks = _checks(problem, samples, observer, loo, rng)
    except InputError as error:  # an old file lacks the draws of some nodes
        remark = f"There are no checks: {error.cause}. {error.remedy}"
        return Assessment(criteria, tuple(doubts), Checks((), (), 0, (remark,), ()))
    superseded = ("pareto-k", "waic") if loo.influential.any() else ()
    doubts = [notice for notice in doubts if notice.kind not in superseded]
    doubts += _influence(loo, checks.residuals)
    checks = replace(checks, tricks=tuple(observer.tricks))
    return Assessment(loo.criteria, tuple(doubts), checks, loo.refitted)


def of_rows(whole: Assessment, problem: Problem, samples: Samples, rows: Flags) -> Assessment:
    """For a pooled group, whose `rows` are flagged in the whole's order. It has no tests."""
    criteria, doubts = criteria_of(problem, samples)
    if not (criteria and whole.criteria and whole.checks and whole.checks.residuals):
        return Assessment(criteria, tuple(doubts), None)
    refitted, (found,) = whole.refitted[rows], whole.checks.residuals
    own = replace(found.take(rows[found.units]), quantiles=None)
    if not (own.influential & ~own.refitted).any():
        doubts = [notice for notice in doubts if notice.kind != "pareto-k"]
    elpd = np.where(refitted, whole.criteria.elpd_loo[rows], criteria.elpd_loo)
    checks = Checks((), (own,) if len(own.units) else (), int(refitted.sum()), (), ())
    return Assessment(with_exact(criteria, elpd), tuple(doubts), checks, refitted)


def _checks(
    problem: Problem, samples: Samples, observer: Observer, loo: ExactLoo, rng: Generator
) -> Checks:
    sizes, remarks, refits = observer.sizes(), list(observer.remarks), int(loo.refitted.sum())
    if samples.deviance.size < _FEWEST_DRAWS:
        return Checks((), (), refits, ("There are too few draws for checks.",), ())
    if not sizes.any():
        return Checks((), (), refits, tuple(remarks), ())
    fair, units = _chosen(sizes, loo, rng)
    if len(fair) < (total := int((sizes > 0).sum())):
        remarks.append(
            f"The checks use {len(fair):,} of the {total:,} observations, chosen at random, and "
            "look for outliers among those that are predicted worst."
        )
    count = int(np.clip(_NUMBERS // sizes[units].sum(), *_DRAWS))
    numbers, every = observer.posterior(units, count)
    parameters = len(problem.curve.curve.parameters) if problem.curve else 0
    examinations = [Examination.of(series, fair, parameters, rng) for series in every]
    weighable = ~loo.influential & (not observer.local_states)
    tails = [
        _tails(
            each, log_likelihood_of(problem, samples, numbers, each.series.units), loo, weighable
        )
        for each in examinations
    ]
    findings = [Findings([], np.zeros_like(each.fair)) for each in examinations]
    if samples.verdict.outcome != "converged":
        remarks.append("No tests are made until the fit converges.")
    elif observer.testable:
        total += sum(len(each.fair) for each in examinations) - len(units)  # arrays' elements
        findings = judged(examinations, tails, total, problem.curve)
    priors: Sequence[Series | None] = observer.prior(units, count, rng) or [None] * len(every)
    rows: list[Statistic] = []
    residuals, warnings = [], []
    for examination, prior, tail, finding in zip(
        examinations, priors, tails, findings, strict=True
    ):
        name, law = examination.series.variable, examination.series.row.name
        found = _residuals(examination, tail, finding.outliers, loo, rng)
        known = found.refitted | weighable[found.units]
        found = replace(found, loo_pit=np.where(known, found.loo_pit, np.nan))
        for each in finding.verdicts:
            test, ends = each.test, (np.nan, np.nan)
            numbered = (test.value, *ends, test.bayesian_p, each.p_adjusted)
            rows.append(Statistic(name, "residuals", test.name, *numbered, each.fault))
            if each.fault:
                warnings.append(notice_of(each, found, law, problem.curve))
        found, predictive, remark = _predictive(examination, prior, found, rng)
        rows += predictive
        remarks += [remark] if remark else []
        residuals.append(found)
    return Checks(tuple(rows), tuple(residuals), refits, tuple(remarks), tuple(warnings))


def _chosen(sizes: Integers, loo: ExactLoo, rng: Generator) -> tuple[Integers, Integers]:
    """A fair sample of the units, and that together with the suspects among the rest."""
    units = np.flatnonzero(sizes)
    if sizes.sum() <= MOST_CHECKED:
        return units, units
    orders = rng.permutation(units), units[np.argsort(loo.criteria.elpd_loo[units])]
    fair, worst = (
        order[: max(1, int(np.searchsorted(np.cumsum(sizes[order]), most, side="right")))]
        for order, most in zip(orders, (MOST_CHECKED, _WORST_CHECKED), strict=True)
    )
    return fair, np.unique([*fair, *worst, *loo.tails])


def _tails(
    examination: Examination, log_likelihood: Floats, loo: ExactLoo, weighable: Flags
) -> Floats:
    units = examination.series.units
    elpd = loo.criteria.elpd_loo[units]
    tails = examination.loo_tails(log_likelihood, elpd, weighable[units])
    for unit, exact in loo.tails.items():
        if (own := units == unit).any():
            tails[:, own] = exact
        if own.sum() == 1 and loo.refitted[unit]:
            # Each way misses rare draws that add to a small tail, so the greater is the better.
            far = far_tails(
                both_tails(examination.at)[:, :, own], log_likelihood[:, own], elpd[own]
            )
            # But a refit's few hundred draws give only noise for a very small one.
            seen = np.where((exact < 0.001) & np.isfinite(far), 0, exact)
            tails[:, own] = np.where(exact < 0.01, np.fmin(np.fmax(seen, far), 0.01), exact)
    return tails


def _residuals(
    examination: Examination, tails: Floats, outliers: Flags, loo: ExactLoo, rng: Generator
) -> Residuals:
    series, at = examination.series, examination.at
    units, positions, chance = series.units, series.positions, rng.random(len(outliers))
    # Each from its nearer end, which is the better known.
    mass = (tails.sum(axis=0) - 1).clip(0, tails.min(axis=0)) * at.mass.any(axis=0)
    pit = np.where(
        tails[0] < tails[1], tails[0] - (1 - chance) * mass, 1 - tails[1] + chance * mass
    )
    return Residuals(
        series.variable,
        series.shape,
        series.source,
        positions,
        units,
        None if series.rows is None else series.rows[positions],
        examination.temperature,
        series.values,
        np.median(at.fitted, axis=0),
        normal_scores(at.below.mean(axis=0) + chance * at.mass.mean(axis=0)),
        pit,
        at.below[-1] + chance * at.mass[-1],
        loo.criteria.elpd_loo[units],
        loo.criteria.pareto_k[units],
        loo.refitted[units],
        outliers,
        loo.influential[units],
    )


def _predictive(
    examination: Examination, prior: Series | None, found: Residuals, rng: Generator
) -> tuple[Residuals, list[Statistic], str]:
    """The residuals with their quantiles, the statistics, and a remark on any that are missing."""
    series, fair, name = examination.series, examination.fair, examination.series.variable
    if not fair.any():
        return found, [], ""
    new = replicated(series, rng)
    if (unknown := np.isnan(found.fitted)).any():
        found = replace(found, fitted=np.where(unknown, np.median(new, axis=0), found.fitted))
    if series.is_censored:
        return found, [], f"{name} is censored, so it is checked by its residuals alone."
    observed, after = np.sort(series.values[fair]), sorted_valid(new[:, fair])
    if after is None:
        return found, [], f"The model's draws give no replicates of {name}."
    before = None if prior is None else sorted_valid(replicated(prior, rng)[:, fair])
    rows = [*statistics(name, "posterior", examination.kind, observed, after)]
    found = replace(found, quantiles=quantiles_of(observed, after, before))
    if before is None:
        why = "a prior is improper, seldom gives valid data, or is too large to draw from"
        return found, rows, f"{name} has no prior predictive check: {why}."
    return found, [*rows, *statistics(name, "prior", examination.kind, observed, before)], ""


def _influence(loo: ExactLoo, residuals: Sequence[Residuals]) -> Iterator[Notice]:
    def named(units: Flags) -> str:
        texts = []
        for found in residuals:
            first = np.unique(found.units, return_index=True)[1]
            if len(which := first[units[found.units[first]]]):
                texts.append(places(found, which[np.argsort(-found.pareto_k[which])]))
        count = f"{int(units.sum()):,} of {len(units):,} observations"
        return f"{count}: {'; '.join(texts[:2])}" if texts else count

    if (open_ := loo.influential & ~loo.refitted).any():
        message = (
            f"Pareto k is above {loo.limit:.2g} for {named(open_)}. {loo.obstacle}, so LOO, WAIC "
            "and the weights are approximate."
        )
        remedy = "Distrust close rankings, or compare the models by K-fold cross-validation."
        if loo.needed:
            remedy = f"To rank models, allow them with --refits {loo.needed}, or cross-validate."
        yield Notice("pareto-k", message, remedy)
    elif loo.refitted.any():
        message = (
            f"The fit leans heavily on {named(loo.refitted)}. LOO comes from refitting without "
            f"{'it' if loo.refitted.sum() == 1 else 'each'}, but WAIC is approximate."
        )
        remedy = "Check these values, since a slip in one would change the estimates."
        yield Notice("influential", message, remedy)
