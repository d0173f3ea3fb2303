"""DIC, WAIC and LOO, with the reasons not to trust them."""

import hashlib
import weakref
from collections.abc import Callable

import numpy as np

from bugsflow import spill
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.psis import greatest_reliable_k, leave_one_out, log_mean_exp
from bugsflow.analysis.records import Criteria, Notice
from bugsflow.analysis.row_samples import by_row
from bugsflow.analysis.statements import live_relations
from bugsflow.arrays import Flags, Floats, column_blocks, element_name
from bugsflow.graph.calls import has_array_value
from bugsflow.inputs.data import Data
from bugsflow.inputs.table import listed
from bugsflow.language.tree import Stochastic
from bugsflow.library import lookup
from bugsflow.sampler.samples import Observations, Samples

GREATEST_VARIANCE = 0.4  # of one log likelihood, for WAIC: Vehtari, Gelman and Gabry (2017)
_NAMED = 5
_NUMBERS_READ = 2_000_000  # at once, from a table that may be on disk

# By the id of each Samples that is alive: summaries, comparisons and averages all ask.
_known: dict[int, tuple[Criteria | None, list[Notice]]] = {}


def criteria_of(problem: Problem, samples: Samples) -> tuple[Criteria | None, list[Notice]]:
    if (key := id(samples)) not in _known:
        _known[key] = _worked_out(problem, samples)
        weakref.finalize(samples, _known.pop, key)
    criteria, notices = _known[key]
    return criteria, list(notices)


def _pointwise(log_likelihood: Floats) -> Floats:
    """For each column: its mean, variance, lppd, leave-one-out density and Pareto k."""
    chains, length, width = log_likelihood.shape
    draws, found = chains * length, np.empty((5, width))
    for wide in column_blocks(width, draws, _NUMBERS_READ):
        read = np.ascontiguousarray(spill.fetched(log_likelihood[:, :, wide])).reshape(draws, -1)
        for block in column_blocks(read.shape[1], draws, 1 << 16):
            rows = np.ascontiguousarray(read[:, block].T, dtype=float)
            with np.errstate(all="ignore"):
                mean = rows.mean(axis=1)
                apart = rows - mean[:, None]
                variance = np.einsum("od,od->o", apart, apart) / (draws - 1)
                found[:, wide][:, block] = mean, variance, log_mean_exp(rows), *leave_one_out(rows)
    return found


def _worked_out(problem: Problem, samples: Samples) -> tuple[Criteria | None, list[Notice]]:
    if problem.curve and len(samples.observations) > 1:
        samples = by_row(problem.curve, samples)
    observed = [samples.observations[name] for name in sorted(samples.observations)]
    if not observed:
        return None, []
    columns = np.concatenate([each.columns for each in observed])
    mean, variance, lppd, elpd_loo, pareto_k = _pointwise(samples.log_likelihood)[:, columns]
    each_at_mean = samples.log_likelihood_at_mean
    at_mean = np.nan if isinstance(samples.deviance_at_mean, str) else samples.deviance_at_mean
    p_d = float(samples.deviance.mean() - at_mean)
    criteria = Criteria(
        n=len(columns),
        dic=at_mean + 2 * p_d,
        p_d=p_d,
        p_v=float(samples.deviance.var(ddof=1) / 2),
        waic=float(-2 * (lppd - variance).sum()),
        p_waic=float(variance.sum()),
        looic=float(-2 * elpd_loo.sum()),
        p_loo=float((lppd - elpd_loo).sum()),
        elpd_loo=elpd_loo,
        pareto_k=pareto_k,
        observed=_fingerprint(problem, observed),
        elpd_waic=lppd - variance,
        elpd_dic=None if each_at_mean is None else 2 * mean - each_at_mean[columns],
    )
    notices = _doubts(
        samples,
        criteria,
        variance > GREATEST_VARIANCE,
        lambda which: _named(observed, which, problem.data),
    )
    return criteria, notices


def _doubts(
    samples: Samples, criteria: Criteria, unsteady: Flags, named: Callable[[Flags], str]
) -> list[Notice]:
    notices = []
    if isinstance(reason := samples.deviance_at_mean, str):
        message = f"DIC and pD are empty: {reason.rstrip('.')}."
        notices.append(Notice("no-dic", message, "Compare models by LOO or WAIC."))
    elif criteria.p_d < 0:
        message = (
            f"pD is negative ({criteria.p_d:.3g}): the posterior mean fits worse than a typical "
            "draw, so DIC is not meaningful."
        )
        notices.append(Notice("negative-p-d", message, "Compare models by LOO or WAIC."))
    if samples.conditional:
        message = (
            "Each observation has a latent node of its own, so DIC, WAIC and LOO are conditional "
            "on those nodes."
        )
        remedy = "To judge predictions of new units, write the model with them integrated out."
        notices.append(Notice("conditional", message, remedy))
    limit = greatest_reliable_k(samples.log_likelihood.shape[0] * samples.log_likelihood.shape[1])
    if (influential := criteria.pareto_k > limit).any():
        message = (
            f"Pareto k is above {limit:.2g} for {named(influential)}, so LOO, WAIC and the "
            "weights are approximate."
        )
        remedy = "The fit leans heavily on these values: check them, and distrust close rankings."
        notices.append(Notice("pareto-k", message, remedy))
    elif unsteady.any():
        notices.append(waic_notice(named(unsteady)))
    return notices


def waic_notice(observations: str) -> Notice:
    message = (
        f"WAIC is approximate: the log likelihood has a variance above {GREATEST_VARIANCE} "
        f"for {observations}."
    )
    return Notice("waic", message, "Prefer LOO, which passed its own check.")


def _named(observed: list[Observations], which: Flags, data: Data) -> str:
    """Count some observations and name the first, by their lines in a table where they have any."""
    names: list[str] = []
    ends = np.cumsum([len(each.columns) for each in observed])
    for each, chosen in zip(observed, np.split(which, ends[:-1]), strict=True):
        variable, shape = each.elements.variable, each.elements.shape
        positions = each.elements.positions[chosen]
        if variable in data.lines and len(shape) == 1:
            lines = np.sort(data.lines[variable][positions])
            names += [f"line {line}" for line in lines.tolist()]
        else:
            names += [element_name(variable, shape, at) for at in positions[:_NAMED].tolist()]
    count = int(which.sum())
    shown = listed(names[:_NAMED]) + ", ..." * (count > _NAMED)
    return f"{count:,} of {len(which):,} observations ({shown})"


def _fingerprint(problem: Problem, observed: list[Observations]) -> str:
    # A multivariate node goes by its first element, and must not pass for that element alone.
    joint = {
        statement.target.name
        for statement in live_relations(problem.program.model, problem.data.arrays)
        if isinstance(statement, Stochastic)
        and any(map(has_array_value, lookup.distribution_rows(statement.distribution.name)))
    }
    digest = hashlib.sha256(bytes(each.elements.variable in joint for each in observed))
    for each in observed:
        for part in (each.elements.positions, each.elements.discrete, each.values):
            numbers = np.asarray(part, dtype=np.float64) + 0.0
            digest.update(np.where(np.isnan(numbers), np.inf, numbers).tobytes())
    return digest.hexdigest()
