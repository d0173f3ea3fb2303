"""A fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bugsflow.analysis.borrowing import borrowing_of
from bugsflow.analysis.checks.result import Assessment
from bugsflow.analysis.curves import CurveDraws, derive, trait_summaries
from bugsflow.analysis.diagnosis import diagnose, summary_of
from bugsflow.analysis.groups import data_tree
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.result import Diagnosis, FitResult, FittedCurve, Results
from bugsflow.analysis.row_samples import of_group
from bugsflow.analysis.traits import FRACTIONS
from bugsflow.api.checks import (
    assessment_of,
    checks_frame,
    group_name,
    residuals_frame,
    with_refits,
)
from bugsflow.api.frames import as_temperatures, criteria_row, frame, summary_frame, warn
from bugsflow.arrays import Floats
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.errors import InputError
from bugsflow.sampler.samples import Samples
from bugsflow.user_files import saving

if TYPE_CHECKING:
    from bugsflow.analysis.prior_influence import PriorStudy
    from bugsflow.api.fitting import Follower, Place
    from bugsflow.api.model import Model
    from bugsflow.api.prior_refits import PriorRefits


@dataclass(frozen=True, eq=False)
class Fit:
    """A model's draws. Each table comes with a `FitWarning` for any reason not to trust it."""

    model: Problem
    samples: Samples = field(repr=False)
    seed: int
    whole: "Fit | None" = field(default=None, repr=False)  # the pooled fit that this is a group of
    # With borrowed priors, the fit without them. It is made when needed, unless it is given.
    unborrowed: "Fit | None" = field(default=None, repr=False)
    refits: int | None = field(default=None, repr=False)  # None bounds those of LOO by their work

    @property
    def verdict(self) -> Verdict:
        return self.samples.verdict

    @cached_property
    def groups(self) -> dict[str, "Fit"]:
        """Each group of a pooled fit, as a fit of its own rows. The draws keep their order."""
        model, curve, fits = self.model, self.model.curve, {}
        if curve and curve.measurements.group:
            for at, name in enumerate(curve.measurements.group.labels):
                own = curve.of_group(at)
                part = Problem(
                    model.name, model.text, own.data, "jags", curve=own, parsed=model.program
                )
                fits[name] = Fit(part, of_group(curve, self.samples, at), self.seed, self)
        return fits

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
        progress: "Follower" = True,
        checkpoint: "Place | None" = None,
    ) -> "Fit":
        """Carry on: double the run until it converges, up to `times` times, or go on to `draws`."""
        from bugsflow.api.fitting import extension_of

        return extension_of(self, times, draws, cores, checkpoint).finish(progress)

    def summary(self, interval: float = 0.95, expressions: str | Sequence[str] = ()) -> Any:
        """A DataFrame with a row for each monitored node, for the deviance, and for each of
        `expressions`, such as "exp(beta[2])"."""
        rows, notices = summary_of(self.model, self.samples, interval)
        if expressions:
            from bugsflow.api.afterwards import expression_summaries

            more, undefined = expression_summaries(self, expressions, interval)
            rows, notices = [*rows, *more], [*notices, *undefined]
        warn(notices)
        return summary_frame(rows)

    def evaluate(self, expression: str) -> Floats:
        """An expression of any nodes, as [chain, draw] or [chain, draw, element]."""
        from bugsflow.api.afterwards import evaluated

        return evaluated(self, expression)

    def prior_influence(self) -> Any:
        """A DataFrame of each quantity's sensitivity to the priors and to the likelihood."""
        from bugsflow.api.afterwards import influence_frame, prior_effects

        effects, notices = prior_effects(self)
        warn(notices)
        return influence_frame(effects)

    def sensitivity(
        self, priors: Mapping[str, str | Sequence[str]], draws: int | None = None
    ) -> "PriorRefits":
        """Refit under each named set of other priors, to compare."""
        from bugsflow.api.prior_refits import prior_refits

        chains = len(self.samples.deviance)
        return prior_refits(
            self, priors, lambda model: model.fit(self.seed, chains=chains, draws=draws)
        )

    def criteria(self) -> dict[str, float]:
        """`n`, `dic`, `p_d`, `p_v`, `waic`, `p_waic`, `looic` and `p_loo`."""
        warn(self.assessment.doubts)
        return criteria_row(self.assessment.criteria)

    def with_refits(self, most: int | None) -> "Fit":
        """The same fit, whose LOO may refit without up to so many observations."""
        return with_refits(self, most)

    def checks(self) -> Any:
        """A DataFrame of the predictive checks and the tests of misfit."""
        warn(self.assessment.checks.warnings if self.assessment.checks else ())
        return checks_frame(self.assessment)

    def residuals(self) -> Any:
        """A DataFrame with the row, residual, LOO-PIT and influence of each observation."""
        return residuals_frame(self.assessment)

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
        fits = {"": self.whole, group_name(self): self} if self.whole else {"": self}
        results = tuple(
            FitResult(
                analysis, key, name, fit.verdict, fit.diagnose(interval), fit.derive(interval)
            )
            for key, fit in fits.items()
        )
        provenance = provenance_of_problem((self.whole or self).model)
        with saving(path) as temporary:
            write_report(Results(results, interval, provenance=provenance), temporary)

    def figures(self, interval: float = 0.95) -> Any:
        """The report's figures by name. Each has `save("x.pdf")`, also for .svg and .png."""
        from bugsflow.api.figures import figures

        return figures(self, interval)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a netCDF file, which `Model.open` and `arviz.from_netcdf` read."""
        from bugsflow.analysis.archive import save

        with saving(path) as temporary:
            save(temporary, self.model, self.samples, self.seed)

    def diagnose(self, interval: float = 0.95, expressions: Sequence[str] = ()) -> Diagnosis:
        """The summaries, criteria, priors and warnings as plain data."""
        from bugsflow.api.afterwards import completed

        found = diagnose(self.model, self.samples, self.seed, interval, self.assessment)
        if self.whole:
            found = replace(found, priors=())  # the priors are the whole's
        return completed(found, self, expressions, interval)

    def derive(
        self, interval: float = 0.95, fractions: Sequence[float] = FRACTIONS
    ) -> FittedCurve | None:
        """A curve's bands, traits and warnings as plain data. None for any other model."""
        if self.model.curve is None:
            return None
        curve = derive(self.model, self.curve_draws, self.seed, interval, fractions)
        if not (loan := self.model.loan):
            return curve
        alone = self.unborrowed or cast("Model", loan.own).fit(self.seed, progress=False)
        found = borrowing_of(loan, self.curve_draws, alone.curve_draws, interval)
        return replace(curve, borrowing=found, warnings=(*curve.warnings, *found.warnings))

    def _repr_html_(self) -> str:
        from bugsflow.api.notebook import fit_html

        return fit_html(self)

    def __getstate__(self) -> dict[str, Any]:
        """Without what it remembers, some of which points into this process's machine code."""
        kept = {"groups", *(each.name for each in fields(self))}
        return {name: value for name, value in vars(self).items() if name in kept}

    @cached_property
    def assessment(self) -> Assessment:
        """The checks, and the criteria with exact LOO, as plain data."""
        return assessment_of(self)

    @cached_property
    def prior_study(self) -> "PriorStudy | None":
        from bugsflow.api.afterwards import prior_study

        return prior_study(self)

    @cached_property
    def curve_draws(self) -> CurveDraws:
        if self.model.curve is None:
            cause = f"{self.model.name} is not a curve, so it has no traits or predictions"
            raise InputError(cause, "Use summary(), or make the model with bugsflow.template.")
        return CurveDraws(self.model.curve, self.samples)
