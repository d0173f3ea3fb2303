"""Share what a run has still to do among jobs, each of which works through one batch."""

import math
from collections.abc import Sequence
from pathlib import Path

from bugsflow.pipeline.contest import Contest, is_finished
from bugsflow.pipeline.kept import is_whole, load
from bugsflow.pipeline.plan import PlannedFit
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tasks import PlannedTask
from bugsflow.pipeline.user_modules import import_modules

type Item = PlannedFit | PlannedTask
type Batch = list[Item | Contest]  # a contest follows those of its rivals that are to do


def batch_file(run: Run, folder: str, batch: str) -> Path:
    return run.folder / folder / batch


def load_work(run: Run, batch: str) -> Batch:
    import_modules(run.modules)
    return load(batch_file(run, "batches", batch))


def load_batch(run: Run, batch: str) -> list[Item]:
    """Its fits or tasks."""
    return items_of(load_work(run, batch))


def items_of(batch: Batch) -> list[Item]:
    return [item for item in batch if not isinstance(item, Contest)]


def fit_batches(run: Run, contests: Sequence[Contest], cores: int) -> list[Batch]:
    """A BUGS or pooled model may be large and gets a job to itself. Curves share theirs.

    Rival curves stay together where they can, to be averaged while their draws are at hand.
    """
    to_do = [[fit for fit in one.rivals if not is_finished(run, fit)] for one in contests]
    share = math.ceil((count := sum(map(len, to_do))) / _number_of_batches(count, cores))
    alone: list[Batch] = []
    small: list[Batch] = []
    for contest, fits in zip(contests, to_do, strict=True):
        if any(fit.parts or (fit.model and not fit.model.curve) for fit in contest.rivals):
            alone += [[fit] for fit in fits]
        elif len(fits) > share:
            small += [[fit] for fit in fits]
        elif fits:
            small.append([*fits, contest])
    return [*alone, *_shared_out(small, cores)]


def task_batches(run: Run, tasks: Sequence[PlannedTask], cores: int) -> list[Batch]:
    distinct = {task.identity: task for task in tasks}.values()
    to_do = (task for task in distinct if not is_whole(run.result_file(task.identity)))
    return _shared_out([[task] for task in to_do], cores)


def _number_of_batches(fits: int, cores: int) -> int:
    """Few, since a job takes as long to start as several curves to fit, but enough to spread."""
    return cores * max(1, math.ceil(fits ** (1 / 3) / cores / 2))


def _shared_out(pieces: Sequence[Batch], cores: int) -> list[Batch]:
    """Dealt in turn to the batch with least work, so that each gets its share of slow analyses."""
    sizes = [sum(item.fits for item in items_of(piece)) for piece in pieces]
    count = min(len(pieces), _number_of_batches(sum(sizes), cores))
    batches: list[Batch] = [[] for _ in range(count)]
    loads = [0] * count
    for piece, size in zip(pieces, sizes, strict=True):
        least = loads.index(min(loads))
        batches[least] += piece
        loads[least] += max(size, 1)
    return batches
