"""How a feature adds work of its own to a run: refits, with their tables and report data.

A feature is an `Extra`, named in `extras.py`. Its tasks run after the fits, in batches, and each
result is kept under the task's identity, as a fit is.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bugsflow.analysis.result import Results
from bugsflow.api.model import Model
from bugsflow.pipeline.config import Config
from bugsflow.pipeline.kept import is_whole, load_data, save, save_text
from bugsflow.pipeline.plan import PlannedFit
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tables import Layout
from bugsflow.pipeline.workbench import Workbench, failure_file, reason_for


@dataclass(frozen=True)
class Task:
    """Work whose result is kept. It is pickled, and may be done on another machine."""

    label: str  # for progress, dry runs and errors: "lifespan, briere, fold 3"
    # All that can change the result, as JSON values: a model's fingerprint, a fit's identity, the
    # interval. The run's seed, chains, draws, tuning, modules and code are added to it.
    key: Sequence[Any]
    # A module's function, or a `partial` of one. It returns small, plain data.
    work: Callable[[Workbench], Any]
    about: Any = None  # for the feature's own use, when it gathers
    model: Model | None = None  # one like those that it fits: compiled first, and sizes the job
    fits: int = 1  # about how many fits it makes


@dataclass(frozen=True)
class Done:
    about: Any  # the task's
    value: Any  # what its work returned; None if it failed
    failure: str = ""  # why, as a sentence


@dataclass(frozen=True)
class PlannedTask:
    extra: str
    task: Task
    identity: str

    @property
    def model(self) -> Model | None:
        return self.task.model

    @property
    def label(self) -> str:
        return self.task.label

    @property
    def fits(self) -> int:
        return self.task.fits

    def done(self, bench: Workbench) -> Done:
        """Its kept result, which is made first if need be."""
        if not (reason := bench.failure(self.identity)):
            try:
                path = bench.run.result_file(self.identity)
                if not is_whole(path):
                    save(self.task.work(bench), path)
                return Done(self.task.about, load_data(path))
            except OSError:
                raise
            except Exception as error:
                save_text(reason := reason_for(error), failure_file(bench.run, self.identity))
        return Done(self.task.about, None, reason)


@dataclass(frozen=True)
class Extra:
    name: str  # its results are `Results.extras[name]`
    wanted: Callable[[Config], bool]
    # Called before any fit starts, so this is the place to raise InputError.
    tasks: Callable[[Run, Sequence[PlannedFit]], Iterable[Task]]
    # From the tasks, in their order, and the compared fits, to plain results. Each has `analysis`,
    # `group`, `model`, `by` and `warnings`, as a `FitResult` has.
    gather: Callable[[Run, Sequence[Done], Results], Iterable[Any]]
    tables: Mapping[str, Layout[Any]]  # by file name, the rows of each of those results
    # What the terminal shows of each of the first few, under its title.
    lines: Callable[[Any], Iterable[str]] = lambda result: ()
