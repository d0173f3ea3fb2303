"""From a model and a request to draws: at once, in jobs that share its chains, or by extending."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from bugsflow.analysis.problem import Problem
from bugsflow.api.progress import progress_bar
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.errors import FitWarning, InputError
from bugsflow.sampler.bookmarks import asked, can_go_on, is_the_answer
from bugsflow.sampler.checkpoint import Checkpoint, Shelf
from bugsflow.sampler.samples import Progress, Samples, Settings

if TYPE_CHECKING:
    from bugsflow.sampler.run import Run

type Follower = bool | Callable[[Progress], None]
type Place = str | PathLike[str] | Checkpoint

_LEAST = {"seed": 0, "chains": 1, "draws": 1, "tune": 0, "cores": 1, "extend": 0}


@dataclass(frozen=True)
class Fitting:
    """A fit that is asked for. Jobs that share a checkpoint folder can share its chains:

    one calls `prepare`, and then any number call `advance`, each for chains of its own. That can
    be repeated, and `samples` does whatever is left.
    """

    model: Problem
    settings: Settings  # with the user's seed
    checkpoint: Place | None = None
    earlier: Samples | None = None  # of the same model

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            count = getattr(self.settings, name)
            if count is not None and (not isinstance(count, Integral) or count < least):
                remedy = f"Give a whole number from {least} up."
                raise InputError(f"{name} cannot be {count!r}", remedy)

    def prepare(self) -> bool:
        """Tune, or gather the chains and judge them. True if a round is then waiting."""
        return not self._is_done and self._run().prepare()

    def advance(self, chains: Sequence[int]) -> None:
        """Take some chains, numbered from 0, through the waiting round, if there is one."""
        if not self._is_done:
            self._run().advance(chains)

    def samples(self, progress: Follower = False) -> Samples:
        samples = self.earlier if self.earlier and self._is_done else self._sampled(progress)
        if samples.verdict.outcome != "converged":
            message = f"{self.model.name} did not converge: {samples.verdict.message}"
            warnings.warn(message, FitWarning, stacklevel=3)
        return samples

    def _sampled(self, progress: Follower) -> Samples:
        from bugsflow.api.checkup import slips_of

        model = self.model
        slips = [str(slip) for slip in slips_of(model, model._graph)]
        for slip in slips:
            warnings.warn(slip, FitWarning, stacklevel=4)
        with progress_bar(model.name, wanted=progress is True) as bar:
            samples = self._run(progress if callable(progress) else bar).finish()
        samples = replace(samples, warnings=(*slips, *samples.warnings))
        if model.loan and not model.loan.lender_converged:
            cause = f"Its priors come from a fit that did not converge ({model.loan.lender})."
            message = f"{cause} {samples.verdict.message}".strip()
            samples = replace(samples, verdict=Verdict("not-converged", message))
        return samples

    @property
    def _own_settings(self) -> Settings:
        # Fits of different models or rows get unrelated random numbers from one seed.
        seed = hashlib.sha256(f"{self.settings.seed} {self.model.statistics}".encode()).digest()
        return replace(self.settings, seed=int.from_bytes(seed[:4]), steps=self.model.chosen_steps)

    @property
    def _is_done(self) -> bool:
        return self.earlier is not None and is_the_answer(self.earlier, self._own_settings)

    def _run(self, follow: Callable[[Progress], None] | None = None) -> "Run":
        from bugsflow.sampler.run import Run

        model, settings, shelf = self.model, self._own_settings, None
        if (place := self.checkpoint) is not None:
            identity = f"{model.fingerprint} {asked(settings)} {settings.extend}"
            place = place if isinstance(place, Checkpoint) else Checkpoint(Path(place))
            shelf = Shelf(place, identity)
        return Run(model._graph, settings, model.monitors, model.inits, follow, shelf, self.earlier)


def extension_of(
    samples: Samples, seed: int, times: int, draws: int | None, cores: int | None
) -> Settings:
    """The settings of the longer fit that carries on from these draws."""
    bookmark = samples.bookmark
    if not bookmark or (bookmark.chains and not can_go_on(bookmark)):
        cause = "this fit cannot carry on: another version of bugsflow made it, or it is damaged"
        raise InputError(cause, "Fit the model again, with extend=1 or more draws.")
    before = bookmark.facts["asked"]
    settings = Settings(seed, before["chains"], before["draws"], before["tune"], cores)
    if draws is not None:
        return replace(settings, draws=draws)
    if not isinstance(times, Integral) or times < 1:
        raise InputError(f"times cannot be {times!r}", "Give a whole number from 1 up.")
    if bookmark.facts["converged"]:
        message = "Its chains have converged, so they are left as they are. Give draws= for more."
        warnings.warn(message, FitWarning, stacklevel=3)
    extend = bookmark.facts["round"]["doublings"] + times
    return replace(settings, extend=extend)
