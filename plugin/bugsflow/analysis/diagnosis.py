"""From a fit's draws to its summaries, criteria, traces and warnings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, groupby, islice

import numpy as np

from bugsflow.analysis.checks.result import Assessment
from bugsflow.analysis.labels import axis_labels, element_labels
from bugsflow.analysis.priors import chosen_bounds, pressed_bounds, priors_used
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import Diagnosis, Sampling
from bugsflow.analysis.structure import structure_of
from bugsflow.analysis.summaries import flagged, summarise, undefined_notices
from bugsflow.analysis.traces import traces_of
from bugsflow.diagnostics.mixing import Mixing
from bugsflow.graph.text_slips import unused_data
from bugsflow.inputs.table import listed
from bugsflow.sampler.samples import Elements, Monitor, Samples
from bugsflow.tpc.rows import CELSIUS

_SINGLES = 32


def diagnose(
    problem: Problem, samples: Samples, seed: int, interval: float, assessment: Assessment
) -> Diagnosis:
    summary, summary_notices = summary_of(problem, samples, interval)
    misfits = assessment.checks.warnings if assessment.checks else ()
    traces, trace_notices = traces_of(problem, _with_deviance(samples), summary)
    chains, draws = samples.deviance.shape
    return Diagnosis(
        verdict=samples.verdict,
        summary=tuple(summary),
        criteria=assessment.criteria,
        priors=priors_used(problem, samples),
        traces=tuple(traces),
        sampling=Sampling(
            seed, chains, draws, samples.tune, samples.thin, samples.plan, samples.timings
        ),
        model_text=problem.text,
        warnings=(*misfits, *summary_notices, *trace_notices, *assessment.doubts),
        checks=assessment.checks,
        structure=structure_of(problem, samples.observations),
    )


def _with_deviance(samples: Samples) -> list[Monitor]:
    monitors = list(samples.monitors.values())
    if samples.observations and "deviance" not in samples.monitors:
        # Where every unknown is discrete, so is the deviance, and it has no tail ESS either.
        discrete = len(np.unique(samples.deviance)) < samples.deviance.size / 10
        elements = Elements("deviance", (), np.zeros(1, int), np.array([discrete]))
        monitors.append(Monitor(elements, samples.deviance[:, :, None], False, None))
    return monitors


def summary_of(
    problem: Problem, samples: Samples, interval: float
) -> tuple[list[Summary], list[Notice]]:
    axes, bounds = axis_labels(problem.program, problem.data), chosen_bounds(problem, samples)
    rows: list[Summary] = []
    pressing = defaultdict(list)
    monitors = _with_deviance(samples)
    summaries = _summaries(monitors, interval)
    for monitor in monitors:
        elements = monitor.elements
        for row, label, discrete, bound in zip(
            islice(summaries, len(elements.positions)),
            element_labels(elements, axes),
            elements.discrete.tolist(),
            pressed_bounds(monitor.draws, bounds.get(elements.variable, set())).tolist(),
            strict=True,
        ):
            if not (discrete or math.isnan(bound)):
                pressing[elements.variable, bound].append(row.parameter)
                row = flagged(row, "at-prior-bound")
            rows.append(replace(row, label=label) if label else row)
    notices = [Notice("data", f"{note.rstrip('.')}.") for note in problem.data.notes]
    if not problem.curve and (unused := unused_data(problem.program, problem.data)):
        notices.append(Notice("unused-data", unused.message, unused.remedy))
    notices += [Notice("sampler", warning) for warning in samples.warnings]
    notices += [
        Notice(
            "at-prior-bound",
            f"The posterior of {listed(names, 5)} presses against the prior's bound at {bound:g}, "
            "so the prior, and not the data, sets that end of the interval.",
            "Give a prior that states what you know, or report that the data leave it open.",
        )
        for (_, bound), names in pressing.items()
    ]
    notices += undefined_notices(rows)
    if problem.curve:
        units = {parameter.name: parameter.unit for parameter in problem.curve.curve.parameters}
        coldest, hottest = problem.curve.measurements.temp[[0, -1]]
        rows = [
            flagged(row, "extrapolated")
            if units.get(row.parameter) == CELSIUS and (row.lower < coldest or row.upper > hottest)
            else row
            for row in rows
        ]
    return rows, notices


def _summaries(monitors: list[Monitor], interval: float) -> Iterator[Summary]:
    """Every element's row. Single nodes go together, since each call has a cost of its own."""
    for (single, _), run in groupby(monitors, lambda m: (m.draws.shape[2] == 1, not m.mixing)):
        for batch in batched(run, _SINGLES if single else 1):
            names = [name for monitor in batch for name in monitor.elements.names]
            discrete = np.concatenate([monitor.elements.discrete for monitor in batch])
            draws, known = batch[0].draws, [monitor.mixing for monitor in batch if monitor.mixing]
            if single:
                draws = np.array([monitor.draws[:, :, 0] for monitor in batch]).transpose(1, 2, 0)
            measured = Mixing.joined(known) if known else None
            yield from summarise(names, draws, discrete, interval, measured=measured)
