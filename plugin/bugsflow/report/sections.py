"""The sections of one fit, a function each."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from bugsflow.analysis.records import Criteria, Summary
from bugsflow.analysis.result import Diagnosis, FitResult, FittedCurve
from bugsflow.report.blocks import Section, table_of
from bugsflow.report.borrowing import borrowing_sections
from bugsflow.report.check_sections import check_sections
from bugsflow.report.comparison import criteria_caption, criteria_record
from bugsflow.report.curve_figures import curve_figure, cut_off_at, shown_as_shares
from bugsflow.report.detail import Detail
from bugsflow.report.draw_sections import draw_sections
from bugsflow.report.graph_figure import graph_section
from bugsflow.report.numbers import counted, percent
from bugsflow.report.parameter_figures import elements_figure
from bugsflow.report.prior_influence import influence_sections
from bugsflow.report.summaries import is_element, mixes_poorly, parameter_table, trait_table

_FEWEST_ELEMENTS = 4  # of an array, for a figure to say more than its rows of the table
_MOST_ARRAYS = 6
_MOST_PRIORS = 200
_TRAITS = (
    "Each is found on every draw of the curve. The energies and Q10 are from the curve's slope "
    "where it is at half of its peak. A dash marks a trait that this curve does not have."
)


def fit_sections(fit: FitResult, interval: float, detail: Detail) -> Iterator[Section]:
    """All that is shown of a fit. It does not depend on the fit's rivals."""
    if fit.curve:
        yield curve_section(fit.curve, interval, detail)
        if fit.curve.traits:
            yield traits_section(fit.curve, interval)
        if borrowing := fit.curve.borrowing:
            yield from borrowing_sections(borrowing, fit.curve.measurements.axis_label, interval)
    if not (diagnosis := fit.diagnosis):
        return
    if diagnosis.summary:
        yield parameters_section(diagnosis, interval, detail)
    if arrays := _arrays(diagnosis, detail):
        yield arrays_section(arrays, interval)
    if not detail.brief or fit.verdict.outcome != "converged":
        yield from draw_sections(fit, detail)
    yield from influence_sections(fit, interval, detail)
    yield from check_sections(fit, interval, detail)
    if diagnosis.criteria:
        yield criteria_section(diagnosis.criteria)
    if diagnosis.priors:
        yield priors_section(diagnosis)
    yield sampler_section(diagnosis)
    yield Section("Model text", code=diagnosis.model_text, folded=bool(fit.curve))
    if diagnosis.structure and not detail.brief:
        graph = graph_section(diagnosis.structure, defined=not fit.curve)
        yield replace(graph, folded=bool(fit.curve))


def average_sections(curve: FittedCurve, interval: float, detail: Detail) -> Iterator[Section]:
    shares = ", ".join(f"{name} {weight:.0%}" for name, weight in curve.weights if weight >= 0.005)
    yield Section("", caption=f"The curves' draws, mixed by their stacking weights: {shares}.")
    if len(curve.weights) > 1:  # or else it is the same as that curve's
        if not detail.brief:
            yield curve_section(curve, interval, detail)
        yield traits_section(curve, interval)


def curve_section(curve: FittedCurve, interval: float, detail: Detail) -> Section:
    data = curve.measurements
    sentences = [
        f"The {curve.curve} curve with the "
        f"{curve.likelihood} likelihood, over {counted(len(data.temp), 'observation')} of "
        f"{data.axis_label} against {data.temp_name} from {PurePath(data.source).name}.",
        f"With {percent(interval)} probability at each temperature, the dark band holds the curve "
        "and the light band a new observation.",
    ]
    distinct = len(np.unique(data.temp + 1j * data.heights))
    if levels := [each.name for each in (data.group, *data.random) if each]:
        sentences.append(
            f"The curve is that of a typical {' and '.join(levels)}, and the new observation "
            "comes from a new one."
        )
    if not all(each is None for each in (data.trials, data.se, data.sample_size)):
        sentences.append("The new observation is as precise as the median row.")
    if shown_as_shares(data):
        sentences.append("Each point is the share of ones at its temperature.")
    elif distinct < len(data.temp):
        sentences.append("A larger point stands for several equal observations.")
    if data.cut_short.any():
        sentences.append("A triangle is a censored value, and points towards the true one.")
    if cut_off_at(curve):
        sentences.append("The axis is cut off, and higher rates are drawn along its top.")
    if distinct > detail.observations:
        sentences.append(f"An even selection of {detail.observations:,} points is drawn.")
    if curve.citation:
        sentences.append(f"The curve is from {curve.citation}.")
    sentences += [f"The data are from {citation}." for citation in data.citations]
    figure = curve_figure(curve, interval, detail.observations)
    return Section("Fitted curve", [figure], caption=" ".join(sentences))


def traits_section(curve: FittedCurve, interval: float) -> Section:
    return Section("Thermal traits", table=trait_table(curve.traits, interval), caption=_TRAITS)


def parameters_section(diagnosis: Diagnosis, interval: float, detail: Detail) -> Section:
    rows = tuple(sorted(diagnosis.summary, key=lambda row: is_element(row.parameter)))
    caption = (
        "The interval is equal-tailed; the HDI is the highest-density interval. MCSE is the Monte "
        "Carlo error of the mean, and ESS the effective number of draws."
    )
    if any(map(mixes_poorly, rows)):
        caption += " Shaded rows have too high an R-hat or too low an ESS."
    if len(rows) > detail.rows:
        caption += f" Only {detail.rows:,} of {len(rows):,} rows are here: summary.csv has all."
        wanted = sorted(range(len(rows)), key=lambda at: _priority(rows[at]))[: detail.rows]
        rows = tuple(rows[at] for at in sorted(wanted))
    return Section("Parameters", table=parameter_table(rows, interval), caption=caption)


def arrays_section(arrays: dict[str, list[Summary]], interval: float) -> Section:
    return Section(
        "Arrays",
        [elements_figure(variable, rows) for variable, rows in arrays.items()],
        caption=f"The median and {percent(interval)} interval of each element.",
    )


def criteria_section(criteria: Criteria) -> Section:
    table = table_of([criteria_record(criteria)])
    return Section("Information criteria", table=table, caption=criteria_caption(criteria))


def priors_section(diagnosis: Diagnosis) -> Section:
    records = [
        {"Parameter": prior.parameter, "Prior": prior.prior, "Source": prior.origin}
        for prior in diagnosis.priors[:_MOST_PRIORS]
    ]
    return Section(
        "Priors",
        table=table_of(records, words=list(records[0])),
        caption="priors.csv has the rest." if len(diagnosis.priors) > _MOST_PRIORS else "",
        folded=True,
    )


def sampler_section(diagnosis: Diagnosis) -> Section:
    run = diagnosis.sampling
    records = [{"Step": step.method, "Nodes": step.nodes} for step in run.plan]
    thinning = f", keeping one iteration in {run.thin:,}" if run.thin > 1 else ""
    return Section(
        "Sampler",
        table=table_of(records, words=("Step", "Nodes")) if records else None,
        caption=f"{counted(run.chains, 'chain')} of {counted(run.draws, 'draw')}{thinning}, after "
        f"{counted(run.tune, 'tuning iteration')}. Seed {run.seed}.",
        folded=True,
    )


def _priority(row: Summary) -> tuple[bool, bool]:
    """Scalars first, then what mixed poorly."""
    return is_element(row.parameter), not mixes_poorly(row)


def _arrays(diagnosis: Diagnosis, detail: Detail) -> dict[str, list[Summary]]:
    by_variable: dict[str, list[Summary]] = {}
    for row in diagnosis.summary:
        if is_element(row.parameter):
            by_variable.setdefault(row.parameter.partition("[")[0], []).append(row)
    drawn = [
        item for item in by_variable.items() if _FEWEST_ELEMENTS <= len(item[1]) <= detail.rows
    ]
    return dict(drawn[:_MOST_ARRAYS])
