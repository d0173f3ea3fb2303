"""Share the chains of one large fit among jobs, round by round, with the draws of a single job.

The rounds go through the fit's checkpoint, from which the `fit` rule then finishes.
"""

import json
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from bugsflow.api.fitting import Fitting
from bugsflow.pipeline.attempts import GO_ON, STOP
from bugsflow.pipeline.batch import Item, load_batch
from bugsflow.pipeline.contest import is_sampled
from bugsflow.pipeline.kept import save_text
from bugsflow.pipeline.plan import PlannedFit
from bugsflow.pipeline.resources import size_of
from bugsflow.pipeline.run import PROGRESS, Run
from bugsflow.pipeline.workbench import Workbench


def can_spread(run: Run, batch: Sequence[Item]) -> bool:
    """Whether it is one BUGS or pooled model, which is still to be sampled."""
    fit, *others = batch
    if others or not isinstance(fit, PlannedFit) or not fit.model:
        return False
    return bool(fit.parts or not fit.model.curve) and not is_sampled(run, fit)


def gather(run: Run, batch: str, answer: Path, cores: int, answers: Sequence[str]) -> None:
    """Tune the chains, or judge the round that they have run, and say if there is another."""
    stage = "judging the chains" if answers else "tuning"
    _step(run, batch, answer, cores, stage, lambda fit: STOP not in answers and fit.prepare())


def advance(run: Run, batch: str, answer: Path, cores: int, part: int) -> None:
    size = size_of(run, batch)
    assert size

    def own_chains(fit: Fitting) -> bool:
        fit.advance(range(part, run.config.chains, size.parts))
        return True

    _step(run, batch, answer, cores, f"sampling in {size.parts} jobs", own_chains)


def _step(
    run: Run, batch: str, answer: Path, cores: int, stage: str, step: Callable[[Fitting], bool]
) -> None:
    (planned,) = load_batch(run, batch)
    assert isinstance(planned, PlannedFit)
    save_text(json.dumps([0, stage]), run.folder / PROGRESS / batch)
    bench, place = Workbench(run, cores), run.checkpoint(planned.identity)
    try:
        model = bench.informed(planned)
        earlier = bench.earlier(model, planned)
        goes_on = step(model.spread(place, cores=cores, earlier=earlier, **run.settings))
    except (OSError, MemoryError):
        raise
    except Exception:  # it will happen again in `fit`, and be reported there
        traceback.print_exc()
        goes_on = False
    save_text(GO_ON if goes_on else STOP, answer)
