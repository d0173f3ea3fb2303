"""Fits under other priors, side by side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugsflow.analysis.prior_results import Refits
from bugsflow.analysis.records import Summary
from bugsflow.report.blocks import Section, table_of
from bugsflow.report.chapters import Chapter, Part
from bugsflow.report.numbers import (
    counted,
    fixed,
    median_and_interval,
    percent,
)
from bugsflow.report.parameter_figures import groups_figure
from bugsflow.report.summaries import TRAITS, is_element, trait_title

_MOST_ROWS = 40
_MOST_LINES = 10
_MOST_FIGURES = 4
_WITH_FIGURES = 100  # parts of a chapter


def refit_chapters(found: Sequence[Refits], share: float) -> Iterator[Chapter]:
    """One for each analysis."""
    alike: dict[str, list[Refits]] = {}
    for one in found:
        alike.setdefault(one.analysis, []).append(one)
    for at, (name, members) in enumerate(alike.items(), 1):
        parts = [
            Part(
                ", ".join(filter(None, (one.group, one.model))),
                one.warnings,
                [_section(one, share, len(members) <= _WITH_FIGURES)] if one.fits else [],
            )
            for one in members
        ]
        yield Chapter(f"{name}: other priors", f"priors-{at}", parts, _sentences(members), None)


def terminal_lines(found: Refits) -> Iterator[str]:
    rows = [["median, by priors", *(fit.priors for fit in found.fits)]]
    rows += [
        [name, *map(median_and_interval, each)]
        for name, each in _chosen(found, _MOST_LINES).items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows if found.fits else ():
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def _section(found: Refits, share: float, with_figures: bool) -> Section:
    chosen, shifts = _chosen(found, _MOST_ROWS), _greatest_shifts(found)
    headings = [f"Under {fit.priors}" for fit in found.fits[1:]]
    records = [
        {
            "Quantity": name,
            **dict(zip(["Original", *headings], map(median_and_interval, rows), strict=True)),
            "Greatest shift (SD)": fixed(shifts.get(name, math.nan), 2),
        }
        for name, rows in chosen.items()
    ]
    figures = []
    for name in sorted(chosen, key=lambda name: -shifts.get(name, 0))[
        : _MOST_FIGURES * with_figures
    ]:
        rows = {fit.priors: row for fit, row in zip(found.fits, chosen[name], strict=True) if row}
        title = trait_title(next(iter(rows.values()))) if name in TRAITS else name
        figures.append(replace(groups_figure(title, rows), name=f"{name} under each set of priors"))
    tried = " ".join(f"{fit.priors}: {'; '.join(fit.statements)}." for fit in found.fits[1:])
    caption = (
        f"Medians and {percent(share)} intervals under each set of priors. A shift is the change "
        f"in the median, in posterior SDs of the original fit. Figures show the greatest. {tried}"
    )
    table = table_of(records, words=("Quantity",)) if records else None
    return Section("Under other priors", figures, table, caption=caption)


def _chosen(found: Refits, most: int) -> dict[str, list[Summary | None]]:
    """The parameters and main traits. Of too many: those asked about, then those that move most."""
    if not found.fits:
        return {}
    first, shifts = found.fits[0], _greatest_shifts(found)
    names = [row.parameter for row, _ in first.main if not math.isnan(row.median)]

    def rank(name: str) -> tuple[bool, bool, float]:
        asked = any(fit.is_asked_about(name) for fit in found.fits)
        return not asked, is_element(name), -shifts.get(name, 0)

    kept = set(sorted(names, key=rank)[:most])
    by_name = [{row.parameter: row for row in fit.rows} for fit in found.fits]
    return {name: [rows.get(name) for rows in by_name] for name in names if name in kept}


def _greatest_shifts(found: Refits) -> dict[str, float]:
    shifts: dict[str, float] = {}
    for fit in found.fits[1:]:
        for row, shift in fit.main:
            if abs(shift) >= shifts.get(row.parameter, 0):
                shifts[row.parameter] = abs(shift)
    return shifts


def _sentences(members: Sequence[Refits]) -> list[str]:
    shifts = [(x, name) for one in members for name, x in _greatest_shifts(one).items()]
    if not shifts:
        return []
    sets = {fit.priors for one in members for fit in one.fits[1:]}
    shift, name = max(shifts)
    return [
        f"Under {counted(len(sets), 'other set')} of priors, the median that moves most is that of "
        f"{name}, by {fixed(shift, 2)} posterior SDs."
    ]
