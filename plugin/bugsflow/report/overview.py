"""A run of many fits at a glance: a row for each, and each analysis's estimates by group."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from bugsflow.analysis.records import Summary
from bugsflow.analysis.result import FitResult
from bugsflow.report.blocks import Section
from bugsflow.report.findings import notices, outcome_words
from bugsflow.report.gallery import can_overlay, gallery_figures, overlay_figure
from bugsflow.report.numbers import fixed, median_and_interval, percent
from bugsflow.report.outline import FEW_GROUPS, POPULATION, Analysis, Group
from bugsflow.report.parameter_figures import groups_figure
from bugsflow.report.summaries import TRAITS, trait_title

_MOST_DRAWN = 100  # groups in a figure, a line each
_WORDS = ("Analysis", "Group", "Model", "Verdict")


def overview_of(analyses: Sequence[Analysis]) -> dict[str, Any]:
    """The table of all fits as data, of which the browser lays out only the rows on show.

    A row is its fit's anchor, its cells, and the values that it has for each filter.
    """
    placed = [
        (anchor, fit, group)
        for analysis in analyses
        for group in analysis.groups
        for anchor, fit in group.fits.items()
    ]
    by = list(dict.fromkeys(column for _, fit, _ in placed for column, _ in fit.by))
    records = [_record(fit, group, several=len(analyses) > 1) for _, fit, group in placed]
    headings = [key for key in records[0] if any(record[key] for record in records)]
    return {
        "headings": headings,
        "words": [heading in _WORDS for heading in headings],
        "links": [headings.index(key) for key in ("Group", "Model") if key in headings],
        "filters": ["Verdict", "Warning", "Analysis", "Model", "Rank", *by],
        "rows": [
            [anchor, [record[key] for key in headings], _filtered_by(fit, group, by)]
            for (anchor, fit, group), record in zip(placed, records, strict=True)
        ],
    }


def estimates_sections(groups: Sequence[Group], share: float) -> Iterator[Section]:
    if not 1 < len(groups) <= _MOST_DRAWN:
        return
    best = {one.name: one.leader for one in groups if one.leader.verdict.outcome == "converged"}
    source = "each group's best converged model"
    curves = {one.title: fit.curve for one in groups if (fit := best.get(one.name)) and fit.curve}
    censored = any(curve.measurements.cut_short.any() for curve in curves.values())
    data = "the data, less those that are censored" if censored else "the data"
    if can_overlay(apart := {n: x for n, x in curves.items() if n != POPULATION}):
        yield Section(
            "Groups together",
            [overlay_figure(apart)],
            caption=f"The median curve of {source}, with its {percent(share)} credible band, over "
            f"{data}.",
        )
    if len(curves) > FEW_GROUPS:
        yield Section(
            "Curves by group",
            list(gallery_figures(curves)),
            caption=f"The median curve of {source}, with its {percent(share)} credible (dark) and "
            f"predictive (light) bands, over {data}. Each panel has its own vertical scale.",
        )
    estimates: dict[str, dict[str, Summary]] = {}
    for name, fit in best.items():
        for row in _traits(fit):
            estimates.setdefault(_title(row, fit), {})[name] = row
    figures = [
        groups_figure(title, rows, groups[-1].by or "Group")
        for title, rows in estimates.items()
        if not all(math.isnan(row.median) for row in rows.values())
    ]
    if figures:
        yield Section(
            "Estimates by group",
            figures,
            caption=f"Medians and {percent(share)} intervals from {source}. An open point has a "
            "note in its group's table, such as that it lies beyond the data. An empty line is a "
            "trait that the curve does not have.",
        )


def _title(row: Summary, fit: FitResult) -> str:
    if row.parameter == "rmax" and fit.curve:
        return f"Peak of {fit.curve.measurements.axis_label}"
    return trait_title(row)


def _traits(fit: FitResult) -> list[Summary]:
    rows = fit.curve.traits if fit.curve and fit.verdict.outcome == "converged" else ()
    return [row for row in rows if row.parameter in TRAITS]


def _record(fit: FitResult, group: Group, *, several: bool) -> dict[str, str]:
    criteria = fit.diagnosis and fit.diagnosis.criteria
    return {
        "Analysis": fit.analysis if several else "",
        "Group": group.name,
        "Model": fit.model,
        "Verdict": "" if fit.verdict.outcome == "converged" else outcome_words(fit),
        "Warnings": str(len(notices(fit)) or ""),
        "n": fixed(criteria.n) if criteria else "",
        "Weight": fixed(fit.standing.weight, 2) if fit.standing and group.is_ranked(fit) else "",
        **{f"{words} ({unit})" if unit else words: "" for words, unit in TRAITS.values()},
        **{trait_title(row): median_and_interval(row) + _mark(row) for row in _traits(fit)},
    }


def _filtered_by(fit: FitResult, group: Group, by: Sequence[str]) -> list[str | list[str]]:
    kinds = list(dict.fromkeys(notice.kind for notice in notices(fit))) or ["none"]
    rank = "best of its group" if fit is group.leader else "others"
    values: list[str | list[str]] = [dict(fit.by).get(column, []) for column in by]
    return [outcome_words(fit), kinds, fit.analysis, fit.model, rank, *values]


def _mark(row: Summary) -> str:
    return "*" if row.flag and not math.isnan(row.median) else ""
