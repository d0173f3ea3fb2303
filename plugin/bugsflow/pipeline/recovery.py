"""A run's `recovery` studies, as tasks of a few data sets each."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields, replace
from functools import partial
from itertools import groupby
from typing import Any

from bugsflow.analysis.records import Notice
from bugsflow.analysis.recovery import Recovered, Score, Trial
from bugsflow.analysis.result import Results
from bugsflow.api.recovery import ESTIMATES, check, estimate_rows, outline_of, trial
from bugsflow.api.simulation import Simulations
from bugsflow.errors import InputError
from bugsflow.inputs.vectraits import local_file
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.plan import PlannedFit, custom_curves_of
from bugsflow.pipeline.recovery_sources import simulations_of
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tables import Layout
from bugsflow.pipeline.tasks import Done, Extra, Task
from bugsflow.pipeline.workbench import Workbench
from bugsflow.report.recovery_sections import terminal_lines

# A task's data sets do not depend on how many there are, so a larger study reuses a smaller one.
_SETS_IN_A_TASK = 25


def _simulations(run: Run, study: str, design: str) -> Simulations:
    wanted = run.config.recovery[study]
    setup = wanted.setups()[design]
    simulations = simulations_of(setup, wanted.sets, run.config.seed, custom_curves_of(run))
    run.check_unchanged(local_file(path) for _, path in wanted.files())  # each task reads them anew
    return simulations


def _tasks(run: Run, _: Sequence[PlannedFit]) -> Iterator[Task]:
    for study, wanted in run.config.recovery.items():
        for design in wanted.setups():
            with pointing_into(run.source, ("recovery", study)), _naming(design):
                simulations = _simulations(run, study, design)
                example = check(simulations)
            outline = outline_of(study, design, simulations, run.config.interval)
            for first in range(0, wanted.sets, _SETS_IN_A_TASK):
                numbers = range(first, min(first + _SETS_IN_A_TASK, wanted.sets))
                yield Task(
                    ", ".join(filter(None, (study, design, f"sets {first + 1} to {numbers.stop}"))),
                    [*simulations.identity, run.config.interval, first, numbers.stop],
                    partial(_work, study, design, numbers),
                    outline,
                    example,
                    len(numbers),
                )


@contextmanager
def _naming(design: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.cause += f" (in the design {design})" * bool(design)
        raise


def _work(study: str, design: str, numbers: range, bench: Workbench) -> list[Trial]:
    simulations, interval = _simulations(bench.run, study, design), bench.run.config.interval
    return [trial(simulations, number, bench.sampled, interval) for number in numbers]


def _gather(run: Run, dones: Sequence[Done], _: Results) -> Iterator[Recovered]:
    for outline, parts in groupby(dones, key=lambda done: done.about):
        own = list(parts)
        # Scores of only the sets that could be simulated would be of another study.
        if failure := next((done.failure for done in own if done.failure), ""):
            notice = Notice("failed", f"It could not be simulated: {failure}", "Check `at`.")
            yield replace(outline, warnings=(notice,))
        else:
            yield outline.scored([one for done in own for one in done.value])


def _score_rows(design: Recovered) -> Iterable[Iterable[Any]]:
    return map(astuple, design.scores)


EXTRA = Extra(
    "recovery",
    lambda config: bool(config.recovery),
    _tasks,
    _gather,
    {
        "recovery.csv": Layout([field.name for field in fields(Score)], _score_rows),
        "recovery_sets.csv": Layout(ESTIMATES, estimate_rows),
    },
    terminal_lines,
)
