"""Derived quantities, contrasts and predictions, as parts of the page and in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bugsflow.analysis.derived.result import Combined, DerivedCurve, Prediction
from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import Results
from bugsflow.report.blocks import Link, Section
from bugsflow.report.derived_sections import (
    chance_text,
    contrast_sections,
    derived_sections,
    groups_section,
    prediction_sections,
    share_text,
    with_interval,
)
from bugsflow.report.findings import Caution, Finding
from bugsflow.report.numbers import counted, fixed
from bugsflow.report.outline import FEW_GROUPS

_LANDMARKS = {"topt": "optimum", "ctmin": "lower limit", "ctmax": "upper limit", "value": "value"}


@dataclass(frozen=True)
class Part:
    title: str
    warnings: Sequence[Notice]
    sections: Sequence[Section]


@dataclass(frozen=True)
class Chapter:
    name: str
    anchor: str
    parts: Sequence[Part]
    sentences: Sequence[str]
    overview: Section | None

    @property
    def has_many_parts(self) -> bool:
        return len(self.parts) > FEW_GROUPS


def chapters_of(results: Results) -> list[Chapter]:
    alike: dict[tuple[str, str], list[Combined]] = {}
    for one in results.combined:
        alike.setdefault((one.kind, one.analysis), []).append(one)
    return [
        Chapter(
            f"{name}: contrasts" if kind == "contrasts" else name,
            f"derived-{at}",
            list(_parts(members, results.interval)),
            list(sentences(members)),
            _overview(members, results.interval),
        )
        for at, ((kind, name), members) in enumerate(alike.items(), 1)
    ]


def chapter_findings(chapters: Sequence[Chapter]) -> list[Finding]:
    return [Finding(Link(one.name, one.anchor), one.sentences) for one in chapters if one.sentences]


def chapter_cautions(chapters: Sequence[Chapter]) -> Iterator[Caution]:
    """In a chapter of many groups, each kind of warning is given once."""
    for chapter in chapters:
        found: dict[object, list[tuple[Notice, Link]]] = {}
        for part in chapter.parts:
            link = Link(", ".join(filter(None, (chapter.name, part.title))), chapter.anchor)
            for notice in part.warnings:
                key = notice.kind if chapter.has_many_parts else notice
                found.setdefault(key, []).append((notice, link))
        for cases in found.values():
            varies = len({notice for notice, _ in cases}) > 1
            yield Caution(cases[0][0], [link for _, link in cases], varies)


def _overview(members: Sequence[Combined], interval: float) -> Section | None:
    curves = {one.group: one.derived for one in members if one.derived}
    return groups_section(curves, interval) if len(curves) > 1 else None


def _parts(members: Sequence[Combined], interval: float) -> Iterator[Part]:
    if members[0].kind == "contrasts":
        warnings = list(dict.fromkeys(notice for one in members for notice in one.warnings))
        yield Part("", warnings, list(contrast_sections(members, interval)))
        return
    for one in members:
        sections: list[Section] = []
        if one.derived:
            sections += derived_sections(one.analysis, one.derived, interval)
        if one.prediction:
            sections += prediction_sections(one.prediction, interval)
        yield Part(one.group, one.warnings, sections)


def sentences(members: Sequence[Combined]) -> Iterator[str]:
    """What the results of one name say."""
    if rows := [(one, row) for one in members for row in one.contrasts]:
        clear = sum(row.lower > 0 or row.upper < 0 for _, row in rows)
        if len(rows) > FEW_GROUPS:
            yield f"The interval excludes zero in {clear:,} of {counted(len(rows), 'contrast')}."
            return
        for one, row in rows:
            where = ", ".join(filter(None, (one.group, one.model)))
            yield (
                f"In {row.parameter} ({where}), {row.a} less {row.b} is "
                f"{with_interval(row.median, row.lower, row.upper)}, and the probability that "
                f"{row.a} is greater is {chance_text(row.p_greater)}."
            )
        return
    if len(members) > FEW_GROUPS:
        done = sum(bool(one.derived or one.prediction) for one in members)
        yield f"It is worked out for {done:,} of {len(members):,} groups."
        return
    for one in members:
        said = [*_of_curve(one.derived)] if one.derived else []
        said += [_of_prediction(one.prediction)] if one.prediction else []
        yield from [f"{one.group}:"] * bool(one.group and said) + said


def _of_curve(curve: DerivedCurve) -> Iterator[str]:
    rows = {row.parameter: row for row in curve.traits if math.isfinite(row.median)}
    said = [
        f"{words} is {with_interval(row.median, row.lower, row.upper)}{' °C' * (name != 'value')}"
        for name, words in _LANDMARKS.items()
        if (row := rows.get(name))
    ]
    if said:
        yield f"The {', the '.join(said[:-1])}{' and the ' * (len(said) > 1)}{said[-1]}."
    influences = curve.sensitivity.influences if curve.sensitivity else ()
    if len(influences) < 2:
        return
    for field, side in (("sets_ctmin", "lower"), ("sets_ctmax", "upper")):
        top = max(influences, key=lambda one: np.nan_to_num(getattr(one, field)))
        if (share := getattr(top, field)) >= 0.5:
            yield f"{top.trait} sets the {side} limit in {share_text(share)} of draws."
    if (best := influences[0]).variance_share > 0:
        traits = ", ".join(filter(None, (best.trait, best.fitted_with)))
        yield (
            f"Most worth measuring next: {traits}, at {fixed(best.measure_from)} to "
            f"{fixed(best.measure_to)} °C, with {share_text(best.variance_share)} of the variance."
        )


def _of_prediction(prediction: Prediction) -> str:
    found = prediction.forecast
    at = int(np.nan_to_num(found.median, nan=-np.inf).argmax())
    value = with_interval(found.median[at], found.lower[at], found.upper[at])
    if len(found.n) == 1:
        return f"The predicted {prediction.of} is {value}."
    place = ", ".join(f"{name} {labels[at]}" for name, labels in prediction.places.items())
    return (
        f"Of {len(found.n):,} predictions of {prediction.of}, the highest is {value}, at {place}."
    )
