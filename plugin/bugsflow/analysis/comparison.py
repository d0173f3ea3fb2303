"""Rank models of the same observations, and say how far the ranking can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bugsflow.analysis.checks.result import Checks, Gap
from bugsflow.analysis.records import Criteria, Notice
from bugsflow.analysis.result import FitResult, Standing
from bugsflow.arrays import Floats

# Under 8 on the deviance scale, a difference is small and its standard error is unreliable:
# Sivula, Magnusson, Matamoros and Vehtari, arXiv:2008.10296.
SMALL_DIFFERENCE = 8
_NAMED = 4
STANDING_COLUMNS = (
    "looic_difference",
    "difference_se",
    "weight",
    *(f"{name}_{part}" for name in ("waic", "dic") for part in ("difference", "se", "weight")),
)

SAME_CONSTANT = (
    "The ranking holds only if each model's trick has the same constant, and a whole density of "
    "the same response."
)
APART = Notice(
    "not-comparable",
    "Not all of these models describe the same observations in the same way (a transformed "
    "response differs from the raw one, and a probability from a density), so they are not "
    "ranked together.",
    "Compare criteria only between fits to the same rows, on the same scale. In place of a normal "
    "model of log(y), fit a lognormal model of y.",
)


@dataclass(frozen=True)
class Entry:
    """A model in a comparison."""

    name: str
    criteria: Criteria | None
    converged: bool = True
    warnings: Sequence[Notice] = ()
    checks: Checks | None = None

    def has(self, *kinds: str) -> bool:
        return any(notice.kind in kinds for notice in self.warnings)


def compared(fits: Sequence[FitResult]) -> tuple[FitResult, ...]:
    """The fits, each with its standing among those of its analysis and group."""
    groups = defaultdict(list)
    for at, fit in enumerate(fits):
        groups[fit.analysis, fit.group].append(at)
    results = list(fits)
    for members in groups.values():
        for at, standing in zip(members, ranked([_entry(fits[at]) for at in members]), strict=True):
            results[at] = replace(fits[at], standing=standing)
    return tuple(results)


def _entry(fit: FitResult) -> Entry:
    if not (found := fit.diagnosis):
        return Entry(fit.model, None)
    converged = fit.verdict.outcome == "converged"
    return Entry(fit.model, found.criteria, converged, found.warnings, found.checks)


def ranked(entries: Sequence[Entry]) -> list[Standing | None]:
    """The standing of each of some rival models. One without a finite LOO has none."""
    alike: dict[str, dict[int, Criteria]] = defaultdict(dict)
    for at, entry in enumerate(entries):
        if entry.criteria is not None and np.isfinite(entry.criteria.looic):
            alike[entry.criteria.observed][at] = entry.criteria
    placed: list[Standing | None] = [None] * len(entries)
    warnings = (APART,) if len(alike) > 1 else ()
    unranked = [one.name for one in entries if one.criteria and not np.isfinite(one.criteria.looic)]
    for members in alike.values():
        found = [Standing(np.nan, np.nan, np.nan)]
        if len(members) > 1:
            found = _standings([entries[at] for at in members], list(members.values()), unranked)
        for at, standing in zip(members, found, strict=True):
            placed[at] = replace(standing, warnings=(*warnings, *standing.warnings))
    return placed


def standing_row(standing: Standing) -> list[float]:
    loo = Gap(standing.looic_difference, standing.difference_se, standing.weight)
    found = (gap or Gap(np.nan, np.nan, np.nan) for gap in (loo, standing.waic, standing.dic))
    return [number for gap in found for number in (gap.difference, gap.se, gap.weight)]


def is_clear(difference: float, se: float) -> bool:
    return difference >= SMALL_DIFFERENCE and difference > 2 * se


def _standings(
    entries: Sequence[Entry], criteria: Sequence[Criteria], unranked: Sequence[str]
) -> list[Standing]:
    elpd = np.array([each.elpd_loo for each in criteria])
    loo = gaps(elpd, stacking_weights(elpd))
    waic = _gaps_by([each.waic for each in criteria], [each.elpd_waic for each in criteria])
    dic = _gaps_by([each.dic for each in criteria], [each.elpd_dic for each in criteria])
    names = [entry.name for entry in entries]
    warnings = tuple(_doubts(entries))
    sentences = ["The models cannot be ranked with confidence until all of them converge."]
    if all(entry.converged for entry in entries):
        sentences = [
            verdict_on(names, loo, "LOOIC"),
            *_disagreements(names, loo, {"WAIC": waic, "DIC": dic}),
            *_reservations(entries, entries[_best(loo)]),
        ]
    if unranked:
        sentences.append(f"There is no LOO for {_joined(unranked)}, so this ranking is not of all.")
    return [
        Standing(one.weight, one.difference, one.se, warnings, by_waic, by_dic, " ".join(sentences))
        for one, by_waic, by_dic in zip(loo, waic, dic, strict=True)
    ]


def gaps(elpd: Floats, weights: Floats) -> list[Gap]:
    """From `elpd[model, observation]`, on the deviance scale."""
    behind = -2 * (elpd - elpd[elpd.sum(axis=1).argmax()])
    count = behind.shape[1]
    error = np.sqrt(count * behind.var(axis=1, ddof=1)) if count > 1 else behind[:, 0] * np.nan
    return [
        Gap(*row) for row in np.column_stack([behind.sum(axis=1) + 0.0, error, weights]).tolist()
    ]


def _gaps_by(totals: Sequence[float], pointwise: Sequence[Floats | None]) -> Sequence[Gap | None]:
    """With Akaike's weights. There are none unless every model has the criterion."""
    if not np.isfinite(totals).all():
        return [None] * len(totals)
    behind = np.array(totals) - min(totals)
    weights = np.exp(-behind / 2) / np.exp(-behind / 2).sum()
    if any(each is None for each in pointwise):
        return [Gap(a, np.nan, b) for a, b in zip(behind.tolist(), weights.tolist(), strict=True)]
    return gaps(np.array(pointwise), weights)


def _best(found: Sequence[Gap]) -> int:
    return min(range(len(found)), key=lambda at: found[at].difference)


def verdict_on(names: Sequence[str], found: Sequence[Gap], criterion: str) -> str:
    """Whether the data tell the models apart."""
    best, *others = sorted(range(len(names)), key=lambda at: found[at].difference)
    close = [at for at in others if not is_clear(found[at].difference, found[at].se)]
    # The runner-up can be clearly behind while a third, with a greater error, is not.
    quoted = (close or others)[0]
    second, gap = names[quoted], found[quoted]
    error = "unknown" if np.isnan(gap.se) else f"{gap.se:,.1f}"
    by = f"by {gap.difference:,.1f} in {criterion} (standard error {error})"
    if close:
        rivals = _joined([names[at] for at in (best, *close)])
        return f"The data do not clearly tell {rivals} apart: {names[best]} leads {second} {by}."
    return f"The data favour {names[best]}, which predicts better than {second} {by}."


def _disagreements(
    names: Sequence[str], loo: Sequence[Gap], others: dict[str, Sequence[Gap | None]]
) -> Iterator[str]:
    best, firsts = _best(loo), defaultdict(list)
    for criterion, found in others.items():
        # A lead of under 1 is within Monte Carlo error.
        if (own := found[best]) and own.difference >= 1:
            firsts[names[_best([gap for gap in found if gap])]].append(criterion)
    if firsts:
        claims = [
            f"{' and '.join(criteria)} put{'s' * (len(criteria) == 1)} {name} first"
            for name, criteria in firsts.items()
        ]
        yield f"The criteria disagree: {_joined(claims)}. LOO is the most reliable of them."


def _reservations(entries: Sequence[Entry], best: Entry) -> Iterator[str]:
    def having(*kinds: str) -> str:
        return _joined([entry.name for entry in entries if entry.has(*kinds)])

    if any(entry.checks and entry.checks.tricks for entry in entries):
        yield SAME_CONSTANT
    if names := having("conditional"):
        yield (
            f"Do not trust this ranking: the criteria of {names} are conditional on latent nodes "
            "that few observations inform. Compare by cross-validation."
        )
    elif names := having("pareto-k"):
        yield f"LOO is approximate for {names} (high Pareto k), so distrust a close ranking."
    elif names := having("influential", "waic"):
        yield f"WAIC is approximate for {names}."
    if names := having("negative-p-d", "no-dic"):
        yield f"DIC is not meaningful for {names}."
    if best.checks and best.checks.warnings:
        yield f"{best.name} fails a check of its own, so the best of these may still be wrong."


def _doubts(entries: Sequence[Entry]) -> Iterator[Notice]:
    if unsettled := [entry.name for entry in entries if not entry.converged]:
        message = f"The weights are unreliable: {', '.join(unsettled)} did not converge."
        yield Notice("unreliable-weights", message, "Do not rank these models yet.")
    if tricks := [entry.name for entry in entries if entry.checks and entry.checks.tricks]:
        yield trick_notice(tricks)


def trick_notice(names: Sequence[str]) -> Notice:
    message = (
        f"The likelihood of {_joined(names)} is written with the zeros or ones trick, so its "
        "criteria include the trick's constant."
    )
    return Notice("trick", message, SAME_CONSTANT)


def _joined(names: Sequence[str]) -> str:
    if len(names) > _NAMED + 1:
        names = [*names[:_NAMED], f"{len(names) - _NAMED} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def stacking_weights(elpd: Floats) -> Floats:
    """The mixture of models with the best leave-one-out score, from `elpd[model, observation]`.

    Yao, Vehtari, Simpson and Gelman (2018), Bayesian Analysis 13, 917-1007.

    The weights that minimise sum(w) - mean(log(mixture)) add up to 1 unforced. Newton's method
    follows a shrinking barrier that keeps them positive, so equal models get equal weights.
    """
    density = np.exp(elpd - elpd.max(axis=0))
    models, count = density.shape
    weights = np.full(models, 1 / models)
    for barrier in np.logspace(-1, -9, 9):
        for _ in range(50):
            shares = weights[:, None] * density / (weights @ density)
            descent = shares.mean(axis=1) + barrier - weights
            curvature = shares @ shares.T / count + barrier * np.eye(models)
            step = np.linalg.solve(curvature, descent)  # relative to the weights
            weights = weights * (1 + step / max(1, 1.1 * np.abs(step).max()))
            if descent @ step < barrier / 100:
                break
    return np.round(weights / weights.sum(), 6)
