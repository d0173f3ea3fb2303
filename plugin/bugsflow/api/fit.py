"""A fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bugsflow.analysis.checks.result import OBSERVATION_COLUMNS, Statistic
from bugsflow.analysis.curves import trait_summaries
from bugsflow.analysis.diagnosis import summary_of
from bugsflow.analysis.groups import data_tree
from bugsflow.analysis.prior_results import PriorEffect
from bugsflow.analysis.result import Results
from bugsflow.analysis.traits import FRACTIONS
from bugsflow.api.arguments import as_temperatures, several
from bugsflow.api.fitting import Fitting, Follower, Place, extension_of
from bugsflow.api.frames import criteria_row, frame, records_frame, summary_frame, warn
from bugsflow.api.posterior import Posterior
from bugsflow.arrays import Floats
from bugsflow.errors import InputError
from bugsflow.sampler.samples import Settings
from bugsflow.user_files import saving

if TYPE_CHECKING:
    from bugsflow.api.prior_refits import PriorRefits


class Fit(Posterior):
    """A model's draws. Each table comes with a `FitWarning` for any reason not to trust it."""

    @cached_property
    def draws(self) -> Any:
        """ArviZ's `DataTree`: the posterior, prior, log likelihood and observed data."""
        return data_tree(self.samples)

    def extend(
        self,
        times: int = 1,
        *,
        draws: int | None = None,
        cores: int | None = None,
        progress: Follower = True,
        checkpoint: Place | None = None,
    ) -> "Fit":
        """Carry on: double the run until it converges, up to `times` times, or go on to `draws`."""
        if self.whole:
            remedy = "Extend the whole fit, and take its `groups` again."
            raise InputError("one group of a pooled fit cannot be extended", remedy)
        settings = extension_of(self.samples, self.seed, times, draws, cores)
        fitting = Fitting(self.model, settings, checkpoint, self.samples)
        return Fit(self.model, fitting.samples(progress), self.seed)

    def summary(self, interval: float = 0.95, expressions: str | Sequence[str] = ()) -> Any:
        """A DataFrame with a row for each monitored node, for the deviance, and for each of
        `expressions`, such as "exp(beta[2])"."""
        rows, notices = summary_of(self.model, self.samples, interval)
        if expressions:
            more, undefined = self.expression_summaries(several(expressions), interval)
            rows, notices = [*rows, *more], [*notices, *undefined]
        warn(notices)
        return summary_frame(rows)

    def evaluate(self, expression: str) -> Floats:
        """An expression of any nodes, as [chain, draw] or [chain, draw, element]."""
        draws = self.expression_columns([expression])[0].draws
        return np.array(draws[:, :, 0] if draws.shape[2] == 1 else draws)

    def prior_influence(self) -> Any:
        """A DataFrame of each quantity's sensitivity to the priors and to the likelihood."""
        effects, notices = self.prior_effects()
        warn(notices)
        return records_frame(PriorEffect, effects).set_index("parameter")

    def sensitivity(
        self, priors: Mapping[str, str | Sequence[str]], draws: int | None = None
    ) -> "PriorRefits[Fit]":
        """Refit under each named set of other priors, to compare."""
        from bugsflow.api.prior_refits import prior_refits

        settings = Settings(self.seed, len(self.samples.deviance), draws)
        return prior_refits(
            self,
            priors,
            lambda model: Fit(model, Fitting(model, settings).samples(True), self.seed),
        )

    def criteria(self) -> dict[str, float]:
        """`n`, `dic`, `p_d`, `p_v`, `waic`, `p_waic`, `looic` and `p_loo`."""
        warn(self.assessment.doubts)
        return criteria_row(self.assessment.criteria)

    def checks(self) -> Any:
        """A DataFrame of the predictive checks and the tests of misfit."""
        found = self.assessment.checks
        warn(found.warnings if found else ())
        table = records_frame(Statistic, found.statistics if found else ())
        table.attrs["remarks"] = found.remarks if found else ()
        return table

    def residuals(self) -> Any:
        """A DataFrame with the row, residual, LOO-PIT and influence of each observation."""
        every = self.assessment.checks.residuals if self.assessment.checks else ()
        return frame([row for each in every for row in each.records()], columns=OBSERVATION_COLUMNS)

    def traits(self, interval: float = 0.95, fractions: Sequence[float] = FRACTIONS) -> Any:
        """A DataFrame of a curve's traits, and of where it crosses `fractions` of its peak."""
        rows, notices = trait_summaries(self.model, self.curve_draws, interval, fractions)
        warn(notices)
        return summary_frame(rows)

    def predict(self, temps: float | Sequence[float], interval: float = 0.95) -> Any:
        """A DataFrame of the curve, and of a new observation, at these temperatures in °C."""
        return frame(asdict(self.curve_draws.bands(as_temperatures(temps), interval, self.seed)))

    def report(self, path: str | PathLike[str], interval: float = 0.95) -> None:
        """Write the report: one HTML file that works offline."""
        from bugsflow.analysis.provenance import provenance_of_problem
        from bugsflow.report.page import write_report

        name = Path(self.model.name).stem
        analysis = self.model.curve.measurements.trait_name if self.model.curve else name
        # A pooled group's priors, checks and methods are those of the whole.
        fits = {"": self.whole or self, self.group_name: self}
        results = tuple(fit.result(analysis, key, name, interval) for key, fit in fits.items())
        provenance = provenance_of_problem((self.whole or self).model)
        with saving(path) as temporary:
            write_report(Results(results, interval, provenance=provenance), temporary)

    def figures(self, interval: float = 0.95) -> Any:
        """The report's figures by name. Each has `save("x.pdf")`, also for .svg and .png."""
        from bugsflow.api.figures import figures_of_fit

        return figures_of_fit(self, interval)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a netCDF file, which `Model.open` and `arviz.from_netcdf` read."""
        from bugsflow.analysis.archive import save

        with saving(path) as temporary:
            save(temporary, self.model, self.samples, self.seed)

    def _repr_html_(self) -> str:
        from bugsflow.api.notebook import fit_html

        return fit_html(self)
