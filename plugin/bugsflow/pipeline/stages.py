"""One function for each rule of the workflow. Their files are all in the run's folder."""

import json
import shutil
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

from bugsflow.analysis.provenance import provenance_of_run
from bugsflow.analysis.result import FitResult, Results
from bugsflow.api.fit import Fit
from bugsflow.errors import InputError
from bugsflow.pipeline.batch import (
    Item,
    batch_file,
    fit_batches,
    items_of,
    load_batch,
    load_work,
    task_batches,
)
from bugsflow.pipeline.combining import combined
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.contest import Contest, is_sampled
from bugsflow.pipeline.extras import wanted_extras
from bugsflow.pipeline.kept import digest, load, save, save_text
from bugsflow.pipeline.overview import overview
from bugsflow.pipeline.plan import Names, PlannedFit, names_of
from bugsflow.pipeline.publish import LEDGERS, publish_files, refuse_to_overwrite, share_or_copy
from bugsflow.pipeline.run import OUTCOME, PLANNED, PROGRESS, Run, all_cores
from bugsflow.pipeline.run_tables import REPORT, own_files, run_tables
from bugsflow.pipeline.schedule import schedule_of
from bugsflow.pipeline.stored_plan import PLAN, StoredPlan, published_plan
from bugsflow.pipeline.tables import Named, write_table
from bugsflow.pipeline.tasks import PlannedTask
from bugsflow.pipeline.user_modules import import_modules
from bugsflow.pipeline.workbench import Workbench, failure_file
from bugsflow.report.page import write_report
from bugsflow.sampler.samples import Progress
from bugsflow.storage import replacing

_TASKS = "tasks.pickle"
_RESULTS = "results.pickle"
_EXTRAS = "extras.pickle"
_COMBINED = "combined.pickle"
_PROGRESS_EVERY_S = 0.25
_POOLED_FITS_HELD = 32


def prepare(run: Run) -> None:
    """Read, check and split the data, and put what is not yet kept into batches."""
    schedule, cores = schedule_of(run, _shorter_fits(run)), run.config.cores or all_cores()
    run.check_unchanged(run.inputs)
    fits = [fit for fit in schedule.fits if fit.model]
    refuse_to_overwrite(run, [*own_files(run), *(fit.result.draws_file for fit in fits)])
    save(StoredPlan.of(run, schedule), run.folder / PLAN)
    save(schedule.tasks, run.folder / _TASKS)
    of_fits = fit_batches(run, schedule.contests, cores)
    batches = [*of_fits, *task_batches(run, schedule.tasks, cores)]
    for number, batch in enumerate(batches):
        save(batch, batch_file(run, "batches", str(number)))
    to_do = [item for batch in batches for item in items_of(batch)]
    save([*_examples(run, to_do)], batch_file(run, "batches", "examples"))
    planned = {
        "batches": len(of_fits),
        "refit_batches": len(batches) - len(of_fits),
        "to_do": (left := sum(map(_counted, to_do))),
        "kept": len(fits) + sum(map(_counted, schedule.tasks)) - left,
    }
    save_text(json.dumps(planned), run.folder / PLANNED)


def compile(run: Run) -> None:
    """Check and compile each model once, before any is sampled."""
    for item in load_batch(run, "examples"):
        assert item.model
        is_fit = isinstance(item, PlannedFit)
        keys = ("analyses", item.result.analysis) if isinstance(item, PlannedFit) else (item.extra,)
        with pointing_into(run.source, keys):
            try:
                item.model.compile()
                if is_fit and not item.model.curve:  # a template has checked its rows already
                    item.model.check()
            except (InputError, OSError):
                raise
            except Exception:  # it will happen again in `fit`, and there make a row
                traceback.print_exc()


def fit(run: Run, batch: str, cores: int) -> None:
    """Work through a batch. Each fit is analysed at once, while its draws are at hand."""
    work, current = load_work(run, batch), run.current_fit(batch)
    awaited = {fit.shown for one in work if isinstance(one, Contest) for fit in one.rivals}
    progress = _ProgressFile(run.folder / PROGRESS / batch)
    bench = Workbench(run, cores, progress.show)
    work.reverse()
    while work:  # taken off the list, so that its model's graph is let go
        if isinstance(item := work.pop(), Contest):
            save(bench.compared(item), _compared_file(run, names_of(item.members[0])))
        else:
            save_text(item.identity, current)
            item.done(bench) if isinstance(item, PlannedTask) else bench.results(item)
            current.unlink()
            progress.advance(_counted(item))
        if not (isinstance(item, PlannedFit) and item.shown in awaited):
            bench.clear()
    progress.show(None, at_once=True)


def give_up_on_current_fit(run: Run, batch: str, reason: str) -> None:
    """Mark as failed the fit that a batch was at when its process died."""
    current = run.current_fit(batch)
    if current.exists():
        remedy = "If memory ran out, monitor fewer nodes or use fewer cores."
        save_text(f"The fit stopped: {reason}. {remedy}", failure_file(run, current.read_text()))
        current.unlink()


def compare(run: Run) -> None:
    """Gather the results. Rivals that no one job has fitted are weighed here."""
    plan = _plan(run)
    for names in (leaders := plan.leaders()):
        if not (path := _compared_file(run, names)).exists():
            save(Workbench(run).compared(plan.contest(names)), path)
    save(leaders, run.folder / _RESULTS)
    if wanted := wanted_extras(run.config):
        tasks: list[PlannedTask] = load(run.folder / _TASKS)
        results, extras = _fits_results(run), {}
        for extra in wanted:
            done = [task.done(Workbench(run)) for task in tasks if task.extra == extra.name]
            extras[extra.name] = tuple(extra.gather(run, done, results))
        save(extras, run.folder / _EXTRAS)


def combine(run: Run) -> None:
    """Derived quantities, contrasts and predictions."""
    plan = _plan(run)
    found = combined(run, plan.agenda, _fits_results(run), _opener(run, plan))
    save(tuple(found), run.folder / _COMBINED)


def tabulate(run: Run) -> None:
    for name, (layout, results) in run_tables(run.config, _results(run)).items():
        write_table(layout, results, run.folder / "tables" / name)


def report(run: Run) -> None:
    asked = run.config.model_dump(by_alias=True, exclude_unset=True, exclude={"cores", "out"})
    folder = Path(run.source.name).parent if run.source else run.home
    provenance = provenance_of_run(asked | {"seed": run.config.seed}, run.inputs, folder)
    with replacing(run.folder / REPORT) as temporary:
        write_report(replace(_results(run), provenance=provenance), temporary)


def publish(run: Run) -> None:
    """Bring the output folder up to date, and leave what the terminal is to show."""
    identities, results = _plan(run).identities, _results(run)
    drawn = {names_of(fit): fit.draws_file for fit in results.fits if fit.draws_file}
    files = own_files(run) | {
        drawn[names]: run.fit_file(identity)
        for names, identity in identities.items()
        if names in drawn
    }
    set_aside = publish_files(run, files)
    with replacing(run.hidden / PLAN) as temporary:
        share_or_copy(run.folder / PLAN, temporary)
    for folder in run.folder.parent.iterdir():
        if folder != run.folder:  # an earlier run, whose results are now replaced
            shutil.rmtree(folder, ignore_errors=True)
    outcomes = {fit.verdict.outcome for fit in results.fits}
    others: list[Named] = [*results.fits, *results.combined, *chain(*results.extras.values())]
    outcomes |= {"failed" for one in others for notice in one.warnings if notice.kind == "failed"}
    lines = [overview(results, run.config), f"Tables and draws: {run.config.out}/"]
    if run.config.report:
        lines.append(f"Report: {(run.out / REPORT).resolve()}")

    def outcome(*notes: str) -> str:
        converged = outcomes <= {"converged", "skipped"}
        return json.dumps({"converged": converged, "text": "\n".join([*lines, *notes])})

    if "failed" not in outcomes and not (run.folder / "failed").exists():
        shutil.rmtree(run.checkpoint(""), ignore_errors=True)
        records = (run.hidden / name for name in (PLAN, *LEDGERS))
        run.finish(outcome(), [*records, *(run.out / name for name in files)])
    save_text(outcome(*set_aside), run.folder / OUTCOME)


def _shorter_fits(run: Run) -> dict[Names, str]:
    """The published fits, if they differ from this run's in no setting but their length."""
    before = published_plan(run.out)
    if not before or before.code != run.code:
        return {}
    changed = {key for key, now in run.settings.items() if getattr(before.config, key) != now}
    return before.identities if changed and changed <= {"draws", "extend"} else {}


def _counted(item: Item) -> int:
    """How many fits it stands for in the display of progress."""
    return item.fits if isinstance(item, PlannedTask) else 1


def _examples(run: Run, to_do: list[Item]) -> Iterator[Item]:
    """The groups of an analysis differ in their data alone, so one of them compiles for all."""
    seen = set()
    for item in to_do:
        if not item.model or (isinstance(item, PlannedFit) and is_sampled(run, item)):
            continue
        owner = item.result.analysis if isinstance(item, PlannedFit) else (item.extra,)
        likelihood = item.model.curve and item.model.curve.likelihood.name
        model = item.result.model if isinstance(item, PlannedFit) else (item.model.name, likelihood)
        if (owner, model) not in seen:
            seen.add((owner, model))
            yield item


def _plan(run: Run) -> StoredPlan:
    import_modules(run.modules)
    return load(run.folder / PLAN)


def _compared_file(run: Run, leader: Names) -> Path:
    return run.folder / "compared" / digest(leader)


def _fits_results(run: Run) -> Results:
    """With the rivals of each group side by side."""
    groups: dict[tuple[str, str], list[FitResult]] = {}
    averages: list[FitResult] = []
    for names in load(run.folder / _RESULTS):
        ranked, averaged = load(_compared_file(run, names))
        averages += averaged
        for result in ranked:
            groups.setdefault((result.analysis, result.group), []).append(result)
    return Results(tuple(chain(*groups.values())), run.config.interval, tuple(averages))


def _results(run: Run) -> Results:
    results = _fits_results(run)
    if run.config.combines_fits:
        results = replace(results, combined=load(run.folder / _COMBINED))
    if wanted_extras(run.config):
        results = replace(results, extras=load(run.folder / _EXTRAS))
    return results


def _opener(run: Run, plan: StoredPlan) -> Callable[[FitResult], Fit]:
    @lru_cache(_POOLED_FITS_HELD)
    def pooled(names: Names) -> Fit:
        return Workbench(run).opened(plan.fit(names))

    def opened(result: FitResult) -> Fit:
        if (names := names_of(result)) in plan.identities:
            return Workbench(run).opened(plan.fit(names))
        return pooled((result.analysis, "", result.model)).groups[result.group]

    return opened


class _ProgressFile:
    """Progress goes through a file, so that it can come from a job on any machine."""

    def __init__(self, path: Path) -> None:
        self.path, self.done, self._last = path, 0, 0.0

    def advance(self, fits: int) -> None:
        self.done += fits
        self.show(None)

    def show(self, progress: Progress | None, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self._last > _PROGRESS_EVERY_S:
            self._last = time.monotonic()
            stage = f"{progress.stage} {progress.done:,}/{progress.total:,}" if progress else ""
            save_text(json.dumps([self.done, stage]), self.path)
