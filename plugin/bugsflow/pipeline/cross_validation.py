"""`cross_validation:` in an analysis: its fits again, without each fold in turn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bugsflow.analysis.checks.result import VALIDATION_COLUMNS, Validation
from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import Results
from bugsflow.inputs.trait_table import trait_table
from bugsflow.pipeline.config import CurveAnalysis
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.plan import PlannedFit, names_of
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tables import Layout
from bugsflow.pipeline.tasks import Done, Extra, Task
from bugsflow.pipeline.workbench import Workbench
from bugsflow.report.check_validation import terminal_lines
from bugsflow.sampler.samples import Settings

if TYPE_CHECKING:
    from bugsflow.analysis.checks.folds import Folds
    from bugsflow.analysis.checks.validation import Score


def _tasks(run: Run, fits: Sequence[PlannedFit]) -> Iterator[Task]:
    from bugsflow.analysis.checks.folds import TooFewFolds, folds_of

    for name, analysis in run.config.analyses.items():
        if not (wanted := analysis.cross_validation):
            continue
        table = None
        if wanted.by and isinstance(analysis, CurveAnalysis):
            source = (analysis.data, analysis.temp, analysis.trait, analysis.where)
            table = trait_table(*source, analysis.temp_unit, analysis.sheet).rows
        for fit in fits:
            if fit.result.analysis != name or not (model := fit.model):
                continue
            with pointing_into(run.source, ("analyses", name, "cross_validation")):
                graph = None if model.curve else model._graph
                try:
                    folds = folds_of(model, graph, wanted.folds, wanted.by, run.config.seed, table)
                except TooFewFolds as error:
                    if not fit.result.by:
                        raise
                    # One thin group must not stop the others.
                    yield Task(fit.label, ["no folds"], _nothing, (fit.result, error.cause), fits=0)
                    continue
            every = list(range(len(folds.labels)))
            # A curve's folds are too quick to be worth a task each.
            for own in [every] if model.curve else [[fold] for fold in every]:
                label = f"{fit.label}, cross-validation" + f" {own[0] + 1}" * (not model.curve)
                key = [
                    "folds",
                    fit.identity,
                    [(folds.of_unit == at).nonzero()[0].tolist() for at in own],
                    own,
                ]
                work = partial(_scores, fit, folds, own)
                yield Task(label, key, work, (fit.result, folds), model, len(own))


def _nothing(bench: Workbench) -> list["Score"]:
    return []


def _scores(
    planned: PlannedFit, folds: "Folds", own: Sequence[int], bench: Workbench
) -> list["Score"]:
    from bugsflow.analysis.checks.validation import score_of

    model = bench.opened(planned).model  # with any borrowed priors
    settings = Settings(**bench.run.settings, cores=bench.cores)
    return [score_of(model, model._graph, folds, fold, settings) for fold in own]


def _gather(run: Run, dones: Sequence[Done], results: Results) -> Iterator[Validation]:
    from bugsflow.analysis.checks.validation import side_by_side

    by_fit = defaultdict(list)
    for done in dones:
        by_fit[names_of(done.about[0])].append(done)
    criteria = {names_of(fit): fit.diagnosis.criteria for fit in results.fits if fit.diagnosis}
    rivals, observed = defaultdict(list), defaultdict(list)
    for names, own in by_fit.items():
        if not (found := criteria.get(names)):  # it failed, and says so itself
            continue
        rivals[names[:2]].append(_validation(own))
        observed[names[:2]].append(found.observed)
    for group, members in rivals.items():
        yield from side_by_side(members, observed[group])


def _validation(dones: Sequence[Done]) -> Validation:
    from bugsflow.analysis.checks.validation import validated

    result, folds = dones[0].about
    blank = Validation(*names_of(result), result.by)
    if isinstance(folds, str):
        message = f"There is no cross-validation: {folds}."
        return replace(blank, warnings=(Notice("no-folds", message, "Compare by LOO instead."),))
    if failure := next((done.failure for done in dones if done.failure), ""):
        message = f"The cross-validation of {result.model} failed. {failure}"
        return replace(blank, warnings=(Notice("failed", message, "Try more folds."),))
    return validated(blank, folds, [score for done in dones for score in done.value])


def _totals(one: Validation) -> list[tuple[Any, ...]]:
    return [(*one.record, one.statement)] if one.method else []


def _by_fold(one: Validation) -> Iterator[tuple[Any, ...]]:
    for at, (label, elpd) in enumerate(zip(one.labels, one.by_fold.tolist(), strict=True)):
        yield label, int((one.of_unit == at).sum()), -2 * elpd


EXTRA = Extra(
    "cross_validation",
    lambda config: any(analysis.cross_validation for analysis in config.analyses.values()),
    _tasks,
    _gather,
    {
        "cross_validation.csv": Layout([*VALIDATION_COLUMNS, "statement"], _totals),
        "cross_validation_folds.csv": Layout(["fold", "n", "cvic"], _by_fold),
    },
    terminal_lines,
)
