"""The fits that are weighed together, and how far each has come."""

from dataclasses import dataclass

from bugsflow.analysis.result import FitResult
from bugsflow.pipeline.kept import fit_checksum, is_whole
from bugsflow.pipeline.plan import PlannedFit
from bugsflow.pipeline.run import Run


@dataclass(frozen=True)
class Contest:
    """The rival fits of one group, or the pooled fits of one analysis."""

    rivals: tuple[PlannedFit, ...]
    identity: str

    @property
    def members(self) -> list[FitResult]:
        return [one for fit in self.rivals for one in fit.members]


def is_sampled(run: Run, fit: PlannedFit) -> bool:
    return bool(fit_checksum(run.fit_file(fit.identity)))


def is_finished(run: Run, fit: PlannedFit) -> bool:
    if not fit.model:
        return True
    is_kept = fit_checksum(run.fit_file(fit.identity), remember=True)
    return bool(is_kept) and is_whole(run.result_file(fit.shown))
