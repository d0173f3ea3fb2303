"""What a run found and what to be wary of, in plain words."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import FitResult
from bugsflow.report.blocks import Link
from bugsflow.report.check_sections import FAULTS, check_sentence
from bugsflow.report.detail import MANY_FITS
from bugsflow.report.numbers import counted, estimate, fixed, interval, significant
from bugsflow.report.outline import Analysis, Group
from bugsflow.report.summaries import TRAITS, is_event, key_parameters

ROUTINE = ("extrapolated", "undefined", "waic")  # most fits have these, and the tables flag them
_MOST_NAMED = 6  # parameters in a sentence
_OUTCOMES = {
    "converged": "converged",
    "not-converged": "did not converge",
    "failed": "failed",
    "skipped": "skipped",
}
_VERDICTS = {
    "failed": ("The fit failed.", "Once that is put right, run again: finished fits are kept."),
    "not-converged": (
        "The chains did not converge, so these estimates should not be reported.",
        "Look at the traces. Run longer chains, or give firmer priors to parameters that the data "
        "do not determine.",
    ),
    "skipped": (
        "The fit was skipped.",
        "Give it more data, pool it with other groups, or choose a curve with fewer parameters.",
    ),
}
# For the kinds of warning that only state a fact.
_REMEDIES = {
    "data": "Check that this is what you meant, and else correct the data.",
    "rows-left-out": "Check that this is what you meant, and else correct the data.",
    "sampler": "Look at the traces before you rely on this fit.",
}


@dataclass(frozen=True)
class Finding:
    subject: Link
    sentences: Sequence[str]


@dataclass(frozen=True)
class Caution:
    """A warning, with all the fits that have one of its kind."""

    notice: Notice  # the first of them
    fits: Sequence[Link]
    varies: bool  # the others' words differ
    analysis: str = ""  # where the overview lists those fits


def headline(fits: Sequence[FitResult]) -> str:
    tally = Counter[str](fit.verdict.outcome for fit in fits)
    if set(tally) == {"converged"}:
        subject = {1: "The fit", 2: "Both fits"}.get(len(fits), f"All {len(fits):,} fits")
        return f"{subject} converged."
    parts = [
        f"{tally[outcome]:,} {words}" for outcome, words in _OUTCOMES.items() if tally[outcome]
    ]
    return f"{counted(len(fits), 'fit')}: {', '.join(parts)}." if parts else "Nothing was fitted."


def outcome_words(fit: FitResult) -> str:
    return _OUTCOMES[fit.verdict.outcome]


def notices(fit: FitResult) -> tuple[Notice, ...]:
    """A fit's warnings, after its verdict if that is one."""
    ordered = sorted(fit.warnings, key=lambda notice: gravity(notice.kind))
    warnings = tuple(one if one.remedy else _advised(one) for one in ordered)
    if fit.verdict.outcome == "converged":
        return warnings
    opening, remedy = _VERDICTS[fit.verdict.outcome]
    message = f"{opening} {fit.verdict.message}".strip()
    return (Notice(fit.verdict.outcome, message, remedy), *warnings)


def _advised(notice: Notice) -> Notice:
    return Notice(notice.kind, notice.message, _REMEDIES.get(notice.kind, ""))


def cautions(analyses: Sequence[Analysis]) -> list[Caution]:
    """Every warning, verdicts first. In an analysis of many groups, each kind is given once."""
    found: dict[tuple[str, object], list[tuple[Notice, Link]]] = {}
    for analysis in analyses:
        many = analysis.has_many_groups or len(analysis.groups[0].fits) > MANY_FITS
        for group in analysis.groups:
            for anchor, fit in group.fits.items():
                link = Link(name_of(fit.analysis, fit.group, fit.model), anchor)
                for notice in notices(fit):
                    key = (analysis.name, _gist(notice)) if many else ("", notice)
                    found.setdefault(key, []).append((notice, link))
    merged = [
        Caution(
            cases[0][0],
            list(dict.fromkeys(link for _, link in cases)),
            varies=len({notice for notice, _ in cases}) > 1,
            analysis=name,
        )
        for (name, _), cases in found.items()
    ]
    return sorted(merged, key=lambda caution: gravity(caution.notice.kind))


def findings(analyses: Sequence[Analysis]) -> Iterator[Finding]:
    for analysis in analyses:
        if analysis.has_many_groups:
            apart = [group for group in analysis.groups if not group.is_population]
            yield Finding(Link(analysis.name, analysis.anchor), list(_across(apart)))
        for group in analysis.groups:
            if analysis.has_many_groups and not group.is_population:
                continue
            yield Finding(
                Link(name_of(analysis.name, group.name), group.anchor), list(_within(group))
            )


def gravity(kind: str) -> tuple[bool, bool, bool]:
    """Verdicts come first, then signs that the model is wrong, and what is routine last."""
    return kind not in _VERDICTS, kind not in (*FAULTS, "prior-conflict"), kind in ROUTINE


def _gist(notice: Notice) -> tuple[str, str]:
    """Equal for warnings that say the same thing of different fits."""
    return notice.kind, re.sub(r"[\d.,]+", "", notice.remedy or notice.message)


def name_of(*parts: str) -> str:
    return " / ".join(dict.fromkeys(filter(None, parts)))


def _within(group: Group) -> Iterator[str]:
    yield from filter(None, (ranking[0].standing.statement for ranking in group.rankings))
    fit = group.leader
    if fit.verdict.outcome != "converged" or not fit.diagnosis:
        yield "No fit converged, so there are no estimates to report."
        return
    under = f"Under {fit.model}, " if fit.curve or len(group.fits) > 1 else ""
    if fit.curve:
        phrases = [
            f"the {TRAITS[row.parameter][0].lower()} is {_stated(row, TRAITS[row.parameter][1])}"
            for row in fit.curve.traits
            if row.parameter in TRAITS
        ]
    else:
        rows = key_parameters(fit.diagnosis, _MOST_NAMED)
        events = {trace.parameter for trace in fit.diagnosis.traces if is_event(trace)}
        phrases = [
            f"{row.parameter} is 1 with probability {fixed(row.mean, 3)}"
            if row.parameter in events
            else f"{row.parameter} is {_stated(row)}"
            for row in rows
        ]
    if phrases:
        yield f"{under}{in_words(phrases)}."
    if group.average and group.average.curve and len(group.average.curve.weights) > 1:
        topt = _stated(group.average.curve.traits[0], "°C")
        yield f"Averaged over the models, the optimum temperature is {topt}."
    yield from _reference_sentences(fit)
    yield from filter(None, [check_sentence(fit)])


def _reference_sentences(fit: FitResult) -> Iterator[str]:
    assert fit.diagnosis
    rows = {row.parameter: row for row in fit.diagnosis.summary}
    for trace in fit.diagnosis.traces:
        if (exact := trace.reference) and (row := rows.get(trace.parameter)):
            yield (
                f"The mean and SD of {row.parameter} are {estimate(row.mean, row, extra=1)} and "
                f"{significant(row.sd)} by MCMC, and {estimate(exact.mean, row, extra=1)} and "
                f"{significant(exact.sd)} in the exact answer given."
            )


def _across(groups: Sequence[Group]) -> Iterator[str]:
    fitted = [group for group in groups if group.leader.verdict.outcome == "converged"]
    yield f"There is a converged fit for {len(fitted):,} of the {len(groups):,} groups."
    ranked = [
        ranking
        for group in fitted
        for ranking in group.rankings
        if all(rival.fit.verdict.outcome == "converged" for rival in ranking)
    ]
    if ranked:
        wins = Counter(ranking[0].fit.model for ranking in ranked).most_common()
        shares = [f"{model} in {counted(n, 'group')}" for model, n in wins]
        clear = sum(all(rival.clearly_behind for rival in ranking[1:]) for ranking in ranked)
        yield (f"The lowest LOOIC goes to {in_words(shares)}; the lead is clear in {clear:,}.")
    done = (group.leader.diagnosis for group in fitted)
    if checked := [one.checks for one in done if one and one.checks and one.checks.tests]:
        misfits = sum(bool(checks.warnings) for checks in checked)
        yield f"The checks find misfit in the best model of {misfits:,} of {len(checked):,} groups."
    optima = sorted(
        (
            (row.median, f"{_stated(row, '°C')} in {group.title}")
            for group in fitted
            if (curve := group.leader.curve)
            for row in curve.traits
            if row.parameter == "topt" and not math.isnan(row.median)
        ),
    )
    if len(optima) > 1:
        yield f"The optimum temperature runs from {optima[0][1]} to {optima[-1][1]}."


def _stated(row: Summary, unit: str = "") -> str:
    if math.isnan(row.median):
        return "undefined"
    value = f"{estimate(row.median, row)}\N{NO-BREAK SPACE}{unit}".strip()
    flag = f"; {row.flag.replace('-', ' ')}" if row.flag else ""
    return f"{value} ({interval(row.lower, row.upper, row)}{flag})"


def in_words(items: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
