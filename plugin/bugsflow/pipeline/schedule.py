"""All the work of a run, each piece under its identity, and which of it is still to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bugsflow.pipeline.agenda import Agenda, whole_plan
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.contest import Contest  # stored plans name it here
from bugsflow.pipeline.extras import wanted_extras
from bugsflow.pipeline.identities import content_digest
from bugsflow.pipeline.kept import digest
from bugsflow.pipeline.plan import Names, PlannedFit, names_of
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tasks import PlannedTask
from bugsflow.pipeline.user_modules import import_modules
from bugsflow.report.detail import Detail


@dataclass(frozen=True)
class Schedule:
    fits: Sequence[PlannedFit]
    contests: Sequence[Contest]
    tasks: Sequence[PlannedTask]
    agenda: Agenda


def schedule_of(run: Run, earlier: Mapping[Names, str] | None = None) -> Schedule:
    """Read, check and split the data. Nothing is written. Fits carry on from `earlier` ones."""
    import_modules(run.modules)
    fits, agenda = whole_plan(run)
    _check_expressions(run, fits)
    if earlier:
        fits = [replace(f, earlier=f.earlier or earlier.get(names_of(f.result), "")) for f in fits]
    among = sum(len(fit.members) for fit in fits)
    page = [run.report_code, repr(Detail.among(among))] if run.config.report else []
    fits = [_with_identities(run, replace(fit, among=among), page) for fit in fits]
    groups: dict[tuple[str, str], list[PlannedFit]] = {}
    for fit in fits:
        groups.setdefault((fit.result.analysis, fit.result.group), []).append(fit)
    contests = [
        Contest(tuple(rivals), digest([(fit.analysed, fit.result.model) for fit in rivals]))
        for rivals in groups.values()
    ]
    tasks = [
        PlannedTask(extra.name, task, run.identity(extra.name, task.key))
        for extra in wanted_extras(run.config)
        for task in extra.tasks(run, fits)
    ]
    return Schedule(fits, contests, tasks, agenda)


def _check_expressions(run: Run, fits: Sequence[PlannedFit]) -> None:
    for name, analysis in run.config.analyses.items():
        if analysis.expressions:
            from bugsflow.analysis.expressions import check_expressions

            models = [fit.model for fit in fits if fit.model and fit.result.analysis == name]
            with pointing_into(run.source, ("analyses", name, "expressions")):
                check_expressions(analysis.expressions, models)


def _with_identities(run: Run, fit: PlannedFit, page: list[str]) -> PlannedFit:
    """Results hold what the draws do not depend on: labels, line numbers, comments, references."""
    if not fit.model:
        return fit
    config = run.config
    analysis = config.analyses[fit.result.analysis]
    asked = analysis.model_dump(include={"fractions", "expressions"})
    groups = [part.group for part in fit.parts]
    lender = fit.loan and fit.loan.label
    model = content_digest(fit.model)
    analysed = digest(fit.identity, model, groups, lender, config.interval, config.refits, asked)
    names = [(*names_of(one), one.by, one.draws_file) for one in fit.members]
    return replace(fit, analysed=analysed, shown=digest(analysed, names, page))
