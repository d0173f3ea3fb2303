"""What a job works with. Each result is taken from the cache if it is whole, and else made."""

import shutil
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bugsflow.analysis import archive
from bugsflow.analysis.averaging import AVERAGE
from bugsflow.analysis.comparison import compared
from bugsflow.analysis.result import FitResult, FittedCurve, Standing
from bugsflow.api.fit import Fit
from bugsflow.api.model import Model
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.errors import InputError
from bugsflow.pipeline.averages import averages
from bugsflow.pipeline.borrowing import informed, with_lenders
from bugsflow.pipeline.config import CurveAnalysis
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.contest import Contest, is_sampled
from bugsflow.pipeline.kept import (
    digest,
    fit_checksum,
    kept_or_made,
    save_fit,
    save_text,
)
from bugsflow.pipeline.plan import PlannedFit, identities_of, names_of
from bugsflow.pipeline.run import Run
from bugsflow.report.parts import with_page, without_draws
from bugsflow.sampler.checkpoint import Checkpoint
from bugsflow.sampler.samples import Progress
from bugsflow.tpc.choice import ALL

# In a smaller run each fit's room on the page changes whenever one is added, so it is worth keeping
# all that its part is drawn from. In a larger one that would only add half again to the cache.
_KEPT_WITH_TRACES = 400

# Each result's standing and, by the place of the first result that it is made of, each average.
type _Ranking = tuple[list[Standing | None], dict[int, FittedCurve]]


class FailedFitError(Exception):
    """A fit that is needed has failed in this run. The message is a sentence."""


class Workbench:
    def __init__(
        self, run: Run, cores: int = 1, progress: Callable[[Progress], None] | bool = False
    ) -> None:
        self.run, self.cores, self.progress = run, cores, progress
        self._fits: dict[tuple[str, ...], Fit] = {}
        self._results: dict[str, list[FitResult]] = {}

    def clear(self) -> None:
        """Let go of the draws and results that are at hand."""
        self._fits.clear()
        self._results.clear()

    def sampled(self, model: Model, **settings: Any) -> Fit:
        """A fit that is not kept, with the run's settings but for those given."""
        usual: dict[str, Any] = {
            "cores": self.cores,
            "progress": self.progress,
            "checkpoint": self.run.checkpoint(""),
        }
        return model.fit(**usual | self.run.settings | settings)

    def fitted(self, model: Model) -> Fit:
        """A fit with the run's settings, which is kept."""
        return self._kept(model, *identities_of(self.run, model))

    def informed(self, planned: PlannedFit) -> Model:
        """The model that a planned fit samples, once any lender is fitted."""
        return informed(planned, self._planned)

    def earlier(self, model: Model, planned: PlannedFit) -> Fit | None:
        """The kept fit that a planned one can carry on from."""
        return self._open(model, planned.earlier)

    def opened(self, planned: PlannedFit) -> Fit:
        """One of the run's own fits."""
        if reason := self.failure(planned.identity):
            raise FailedFitError(f"The fit of {planned.label} failed. {reason}")
        if (key := (planned.identity, *names_of(planned.result))) not in self._fits:
            self._fits[key] = with_lenders(planned, self._planned).with_refits(
                self.run.config.refits
            )
        return self._fits[key]

    def member(self, planned: PlannedFit, group: str) -> Fit:
        """A fit, or one of its pooled groups."""
        fit = self.opened(planned)
        return fit if group == planned.result.group else fit.groups[group]

    def results(self, planned: PlannedFit) -> list[FitResult]:
        """A fit's result, and then those of its pooled groups. None has a standing.

        One failed fit is a row of the tables. A fault of the disk ends the run instead.
        """
        if not planned.model:
            return [planned.result]
        if planned.shown in self._results:
            return _named(planned, self._results[planned.shown])
        if not is_sampled(self.run, planned):
            for identity in (planned.analysed, planned.shown):  # or nothing would make the fit
                self.run.result_file(identity).unlink(missing_ok=True)
        if not (reason := self.failure(planned.identity)):
            try:
                path = self.run.result_file(planned.shown)
                self._results[planned.shown] = kept_or_made(path, partial(self._shown, planned))
                return _named(planned, self._results[planned.shown])
            except OSError:
                raise
            except Exception as error:
                if isinstance(error, InputError) and self._is_refusal(planned):
                    raise
                save_text(reason := reason_for(error), failure_file(self.run, planned.identity))
        verdict = Verdict("failed", reason)
        return [replace(one, verdict=verdict, draws_file="") for one in planned.members]

    def compared(self, contest: Contest) -> tuple[list[FitResult], list[FitResult]]:
        """The results of a group's rivals, each with its standing, and the average curves."""
        results = [one for fit in contest.rivals for one in self.results(fit)]
        failed = [names_of(one) for one in results if one.verdict.outcome == "failed"]
        identity = digest(contest.identity, failed) if failed else contest.identity
        rank = partial(self._ranked, contest.rivals, results)
        standings, curves = kept_or_made(self.run.result_file(identity), rank)
        blank: dict[str, Any] = {"model": AVERAGE, "diagnosis": None, "page": None}
        return (
            [replace(one, standing=place) for one, place in zip(results, standings, strict=True)],
            [replace(results[at], curve=curve, **blank) for at, curve in curves.items()],
        )

    def _planned(self, model: Model, planned: PlannedFit) -> Fit:
        with pointing_into(self.run.source, ("analyses", planned.result.analysis)):
            return self._kept(model, planned.identity, planned.earlier)

    def _kept(self, model: Model, identity: str, earlier: str = "") -> Fit:
        if fit := self._open(model, identity):
            return fit
        # The checkpoint stays until the fit is saved, for which there may be no room.
        checkpoint = Checkpoint(self.run.checkpoint(identity), keep=True)
        fit = self.sampled(model, checkpoint=checkpoint, earlier=self._open(model, earlier))
        if fit.verdict.outcome != "converged":
            save_text("", self.run.unconverged_mark(identity))
        try:
            save_fit(
                lambda path: archive.save(path, model, fit.samples, fit.seed),
                self.run.fit_file(identity),
            )
        except RuntimeError as error:  # as HDF5 reports some failures to write
            raise OSError(f"a fit could not be saved: {error}") from error
        shutil.rmtree(checkpoint.folder, ignore_errors=True)
        return fit

    def _open(self, model: Model, identity: str) -> Fit | None:
        if identity and fit_checksum(path := self.run.fit_file(identity)):
            with suppress(InputError):
                return model.open(path)
        return None

    def failure(self, identity: str) -> str:
        """Why a fit or a task has failed in this run, if it has."""
        with suppress(FileNotFoundError):
            return failure_file(self.run, identity).read_text(encoding="utf-8")
        return ""

    def _is_refusal(self, planned: PlannedFit) -> bool:
        """Whether a fit that cannot start speaks against what the user asked for as a whole."""
        analysis = self.run.config.analyses[planned.result.analysis]
        if is_sampled(self.run, planned):
            return False
        if not isinstance(analysis, CurveAnalysis):
            return True
        several = len(analysis.curves) > 1 or ALL in analysis.curves
        return not (planned.result.by or (several and not analysis.priors))

    def _analysed(self, planned: PlannedFit) -> list[FitResult]:
        config, results = self.run.config, []
        analysis = config.analyses[planned.result.analysis]
        fractions = analysis.fractions if isinstance(analysis, CurveAnalysis) else []
        for one in planned.members:
            fit = self.member(planned, one.group)
            diagnosis = fit.diagnose(config.interval, analysis.expressions)
            curve = fit.derive(config.interval, fractions)
            results.append(
                replace(one, verdict=diagnosis.verdict, diagnosis=diagnosis, curve=curve)
            )
        return results

    def _shown(self, planned: PlannedFit) -> list[FitResult]:
        """Without their draws, and with their part of the report."""
        config, analyse = self.run.config, partial(self._analysed, planned)
        if planned.among > _KEPT_WITH_TRACES:
            results = analyse()
        else:
            results = _named(planned, kept_or_made(self.run.result_file(planned.analysed), analyse))
        if not config.report:
            return [*map(without_draws, results)]
        return [with_page(result, config.interval, planned.among) for result in results]

    def _ranked(self, rivals: Sequence[PlannedFit], results: Sequence[FitResult]) -> _Ranking:
        by_model = {fit.result.model: fit for fit in rivals}
        ranked = compared(results)
        found = averages(
            self.run.config, ranked, lambda one: self.member(by_model[one.model], one.group)
        )
        places = {names_of(one): at for at, one in enumerate(results)}
        curves = {places[names_of(first)]: curve for first, curve in found}
        return [one.standing for one in ranked], curves


def _named(planned: PlannedFit, results: Sequence[FitResult]) -> list[FitResult]:
    """Kept results under today's names and remarks, which are no part of their identity."""
    return [
        replace(
            one, verdict=kept.verdict, diagnosis=kept.diagnosis, curve=kept.curve, page=kept.page
        )
        for one, kept in zip(planned.members, results, strict=True)
    ]


def failure_file(run: Run, identity: str) -> Path:
    return run.folder / "failed" / identity


def reason_for(error: Exception) -> str:
    """An error as one line for the table. Its traceback goes to the job's log."""
    if isinstance(error, FailedFitError):
        return str(error)
    traceback.print_exception(error)
    if isinstance(error, InputError):
        place = f"{error.where}: " if error.where else ""
        return f"{place}{error.cause}. {error.remedy}".strip()
    return f"bugsflow met an error of its own ({type(error).__name__}: {error})."
