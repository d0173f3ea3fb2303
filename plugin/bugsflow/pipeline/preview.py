"""`--dry-run`: which fits a run would make, and why. Nothing is written."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bugsflow.api.model import Model
from bugsflow.language.printer import format_statement
from bugsflow.language.statements import mentioned, relations
from bugsflow.language.tree import Stochastic
from bugsflow.pipeline.contest import is_sampled
from bugsflow.pipeline.identities import content_digest
from bugsflow.pipeline.kept import DamagedError, is_whole
from bugsflow.pipeline.plan import PlannedFit, names_of
from bugsflow.pipeline.publish import refuse_to_overwrite, written_files
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.run_tables import own_files
from bugsflow.pipeline.schedule import schedule_of
from bugsflow.pipeline.stored_plan import StoredPlan, published_plan
from bugsflow.report.numbers import counted

_LISTED = 20  # of the fits that have one reason
_UPGRADED = "bugsflow changed"


def preview(run: Run) -> str:
    schedule, before = schedule_of(run), published_plan(run.out)
    fits = [fit for fit in schedule.fits if fit.model]
    refuse_to_overwrite(run, [*own_files(run), *(fit.result.draws_file for fit in fits)])
    written = {*written_files(run.out)}
    by_reason: dict[str, list[str]] = {}
    for fit in fits:
        if not is_sampled(run, fit):
            by_reason.setdefault(_reason(run, fit, before, written), []).append(fit.label)
    to_fit = sum(map(len, by_reason.values()))
    for task in schedule.tasks:
        if not is_whole(run.result_file(task.identity)):
            by_reason.setdefault(f"for {task.extra}", []).append(task.label)
    lines = []
    for reason, labels in by_reason.items():
        lines += [f"{label}: {reason}" for label in labels[:_LISTED]]
        if len(labels) > _LISTED:
            lines.append(f"and {len(labels) - _LISTED:,} more: {reason}")
    tally = [f"{counted(to_fit, 'fit')} to make", f"{len(fits) - to_fit:,} kept"]
    if skipped := len(schedule.fits) - len(fits):
        tally.append(f"{skipped:,} skipped")
    if tasks := sum(map(len, by_reason.values())) - to_fit:
        tally.append(f"{counted(tasks, 'further task')} to do")
    if gone := before and before.identities.keys() - {names_of(fit.result) for fit in fits}:
        tally.append(f"{len(gone):,} to leave the tables")
    return "\n".join([*lines, f"{', '.join(tally)}. This was a dry run, and nothing is written."])


def _reason(run: Run, fit: PlannedFit, before: StoredPlan | None, written: set[str]) -> str:
    """How a fit differs from the one of its name in the results that are published."""
    names, was_written = names_of(fit.result), fit.result.draws_file in written
    if not before:
        return _UPGRADED if was_written else "new"
    if names not in before.identities:
        return "new"
    if before.identities[names] == fit.identity:
        return "the kept fit is missing or damaged" if was_written else "it failed last time"
    if before.code != run.code:
        modules = [run.inputs[module] for module in run.config.modules]
        return _UPGRADED if modules == before.modules else "modules changed"
    changed = [key for key, now in run.settings.items() if getattr(before.config, key) != now]
    with suppress(DamagedError):
        changed += _differences(before.fit(names), fit)
    return f"{' and '.join(changed) or 'model'} changed"


def _differences(old: PlannedFit, new: PlannedFit) -> Iterator[str]:
    assert old.model and new.model
    was, now = _ingredients(old.model), _ingredients(new.model)
    changed = [name for name in now if content_digest(was[name]) != content_digest(now[name])]
    if new.model.curve and not {"rows", "model", "prior"} & {*changed}:
        # Default priors follow the rows and the curve, so they count only if those are as before.
        changed += ["prior"] * (old.model.statistics != new.model.statistics)
    yield from changed
    if _loan(old) != _loan(new):
        yield "lender"


def _loan(fit: PlannedFit) -> list[Any]:
    """Without the run's settings, which are named apart."""
    if not (loan := fit.loan):
        return []
    assert loan.lender.model
    return [loan.lender.model.fingerprint, loan.weight, [*loan.parameters], *_loan(loan.lender)]


def _ingredients(model: Model) -> dict[str, Any]:
    program, arrays = model.program, model.data.arrays
    priors, others = list[str](), list[str]()
    for statement in relations([*program.data, *program.model]):
        is_prior = isinstance(statement, Stochastic) and statement.target.name not in arrays
        (priors if is_prior else others).append(format_statement(statement))
    data: Any = [(name, arrays[name]) for name in sorted(mentioned(program) & arrays.keys())]
    if curve := model.curve:
        rows = curve.measurements
        data = [rows.temp, rows.trait, rows.trials, rows.se, rows.sample_size, rows.censored]
        priors = [prior.statement for prior in curve.priors if prior.origin == "user"]
        others = [curve.curve.name, curve.likelihood.name, *map(str, curve.row_lines)]
    return {
        "rows" if curve else "data": data,
        "prior": priors,
        "model": others,
        "monitors": [] if curve else model.monitors,
        "inits": model.inits,
        "steps": model.chosen_steps,
        "dialect": model.dialect,
    }
