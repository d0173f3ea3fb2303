"""What the terminal shows when a run ends: the key results and the warnings."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from bugsflow.analysis.derived.result import Combined
from bugsflow.analysis.records import Summary
from bugsflow.analysis.result import FitResult, Results
from bugsflow.pipeline.config import Config
from bugsflow.pipeline.extras import wanted_extras
from bugsflow.pipeline.plan import title_of
from bugsflow.pipeline.tables import Named
from bugsflow.report import numbers
from bugsflow.report.chapters import sentences
from bugsflow.report.findings import ROUTINE, gravity
from bugsflow.report.summaries import rounded_up

_FITS_SHOWN = 8
_GROUPS_SHOWN = 3  # of more fits than that, with their comparisons alone
_ROWS_SHOWN = 12
_TRAITS_SHOWN = 5
_WARNINGS_OF_A_KIND = 10
_OF_A_ROUTINE_KIND = 2


def overview(results: Results, config: Config) -> str:
    lines = []
    groups = [[*fits] for _, fits in groupby(results.fits, lambda fit: (fit.analysis, fit.group))]
    averages = {(fit.analysis, fit.group): fit for fit in results.averages}
    is_small = len(results.fits) <= _FITS_SHOWN
    for rivals in groups if is_small or len(groups) <= _GROUPS_SHOWN else ():
        parts = [_fit(fit, results.interval) for fit in rivals if is_small]
        parts.append(_comparison(rivals))
        if average := averages.get((rivals[0].analysis, rivals[0].group)):
            parts.append(_average(average, results.interval))
        lines += [line for part in map(list, parts) if part for line in (*part, "")]
    for one in results.combined[:_FITS_SHOWN]:
        lines += _combined(one)
    for extra in wanted_extras(config):
        for found in results.extras[extra.name][:_FITS_SHOWN]:
            if said := [f"  {line}" for line in extra.lines(found)]:
                lines += [title_of(found), *said, ""]
    if notes := list(_notes(results)):
        lines += ["Notes", *notes, ""]
    if warnings := list(_warnings(results)):
        lines += ["Warnings", *warnings, ""]
    counts = Counter(fit.verdict.outcome for fit in results.fits)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
    if results.fits:
        lines.append(f"{numbers.counted(len(results.fits), 'fit')}: {tally}.")
    return "\n".join(lines)


def _fit(fit: FitResult, interval: float) -> Iterator[str]:
    likelihood = f" ({fit.curve.likelihood} likelihood)" if fit.curve else ""
    yield f"{title_of(fit)}{likelihood}: {fit.verdict.outcome}"
    if not fit.diagnosis:
        return
    summary = fit.diagnosis.summary
    # Those after the deviance are the user's own expressions.
    end = next((at + 1 for at, row in enumerate(summary) if row.parameter == "deviance"), None)
    shown = [*summary[:end][:_ROWS_SHOWN], *(summary[end:][:_ROWS_SHOWN] if end else ())]
    rows = [*shown, *(fit.curve.traits[:_TRAITS_SHOWN] if fit.curve else ())]
    yield from _estimates(rows, interval)
    if len(summary) > len(shown):
        yield f"  and {len(summary) - len(shown):,} more in summary.csv"
    references = {t.parameter: t.reference for t in fit.diagnosis.traces if t.reference}
    for row in summary:
        if known := references.get(row.parameter):
            mean, sd = numbers.estimate(known.mean, row), numbers.significant(known.sd, 2)
            yield f"  reference for {row.parameter}: mean {mean}, sd {sd}"


def _combined(one: Combined) -> Iterator[str]:
    if said := " ".join(sentences([replace(one, group="")])):
        yield title_of(one)
        yield textwrap.fill(said, 100, initial_indent="  ", subsequent_indent="  ")
        yield ""


def _average(fit: FitResult, interval: float) -> Iterator[str]:
    assert fit.curve
    yield f"{title_of(fit)}, by stacking weight (traits.csv has more traits)"
    yield from _estimates(fit.curve.traits[:_TRAITS_SHOWN], interval)


def _estimates(rows: Sequence[Summary], interval: float) -> Iterator[str]:
    header = ["", "mean", "sd", f"{numbers.percent(interval)} interval", "R-hat", "ESS", ""]
    yield from _aligned([header, *map(_estimate, rows)])


def _estimate(row: Summary) -> list[str]:
    return [
        f"{row.parameter} ({row.label})" if row.label else row.parameter,
        numbers.estimate(row.mean, row),
        numbers.significant(row.sd, 2),
        numbers.interval(row.lower, row.upper, row),
        numbers.fixed(rounded_up(row.rhat), 3),
        numbers.fixed(row.ess_bulk // 1),
        row.flag,
    ]


def _comparison(rivals: Sequence[FitResult]) -> Iterator[str]:
    if len(rivals) > _FITS_SHOWN:
        rivals = sorted(
            rivals, key=lambda f: f.standing.looic_difference if f.standing else math.inf
        )
    rows = [
        [
            fit.model,
            *(numbers.fixed(x, 1) for x in (found.dic, found.p_d, found.waic, found.looic)),
            numbers.fixed(fit.standing.weight if fit.standing else math.nan, 2),
            "" if fit.verdict.outcome == "converged" else "not-converged",
        ]
        for fit in rivals
        if fit.diagnosis and (found := fit.diagnosis.criteria)
    ]
    if len(rows) > _FITS_SHOWN:
        yield f"{title_of(replace(rivals[0], model=''))}, from the lowest LOOIC"
    if rows:
        yield from _aligned([["", "DIC", "pD", "WAIC", "LOOIC", "weight", ""], *rows])
    for said in dict.fromkeys(fit.standing.statement for fit in rivals if fit.standing):
        yield from textwrap.wrap(said, 100, initial_indent="  ", subsequent_indent="  ")


def _notes(results: Results) -> Iterator[str]:
    analyses = defaultdict(list)
    for name, remarks in results.remarks().items():
        for remark in remarks:
            analyses[remark].append(name)
    return (_bulleted(f"{', '.join(names)}: {remark}") for remark, names in analyses.items())


def _warnings(results: Results) -> Iterator[str]:
    # What is said of several models of one group is said once.
    said: dict[tuple[str, str, str, str], list[Named]] = defaultdict(list)
    for fit in results.fits:
        if (outcome := fit.verdict.outcome) != "converged":
            said[fit.analysis, fit.group, outcome, f"{outcome}. {fit.verdict.message}"].append(fit)
    everything: list[Named] = [*results.with_averages(), *results.combined]
    everything += [one for some in results.extras.values() for one in some]
    for one in everything:
        for notice in one.warnings:
            said[one.analysis, one.group, notice.kind, str(notice)].append(one)
    by_kind = defaultdict(list)
    for (_, _, kind, message), (first, *others) in said.items():
        title = ", ".join([title_of(first), *(other.model for other in others)])
        by_kind[kind].append(f"{title}: {message}")
    files = "fits.csv and warnings.csv" if results.combined or results.extras else "fits.csv"
    for kind in sorted(by_kind, key=gravity):
        most = _OF_A_ROUTINE_KIND if kind in ROUTINE else _WARNINGS_OF_A_KIND
        yield from map(_bulleted, by_kind[kind][:most])
        if (more := len(by_kind[kind]) - most) > 0:
            yield f"  - and {more:,} more of the kind {kind}, all in {files}"


def _bulleted(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="  - ", subsequent_indent="    ")


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Names to the left, numbers to the right, and a last column of remarks."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures, remark in rows:
        cells = [text.rjust(width) for text, width in zip(figures, widths[1:-1], strict=True)]
        yield "  ".join(["", name.ljust(widths[0]), *cells, remark]).rstrip()
