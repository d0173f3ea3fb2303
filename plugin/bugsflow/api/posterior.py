"""A model's draws, and all that is worked out from them as plain data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from bugsflow.analysis.borrowing import borrowing_of
from bugsflow.analysis.checks.result import Assessment
from bugsflow.analysis.columns import Columns
from bugsflow.analysis.curves import CurveDraws, derive
from bugsflow.analysis.diagnosis import diagnose
from bugsflow.analysis.prior_results import PriorEffect
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import Diagnosis, FitResult, FittedCurve
from bugsflow.analysis.row_samples import of_group
from bugsflow.analysis.traits import FRACTIONS
from bugsflow.api.fitting import Fitting
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.errors import InputError
from bugsflow.sampler.samples import Samples, Settings
from bugsflow.tpc.response import model_order

if TYPE_CHECKING:
    from bugsflow.analysis.prior_influence import PriorStudy
    from bugsflow.graph.lineage import Lineage


@dataclass(frozen=True, eq=False)
class Posterior:
    """`Fit` adds the tables, the report and the files that users ask for."""

    model: Problem
    samples: Samples = field(repr=False)
    seed: int
    whole: Self | None = field(default=None, repr=False)  # the pooled fit that this is a group of
    # With borrowed priors, the fit without them. It is made when needed, unless it is given.
    unborrowed: Self | None = field(default=None, repr=False)
    refits: int | None = field(default=None, repr=False)  # None bounds those of LOO by their work

    @property
    def verdict(self) -> Verdict:
        return self.samples.verdict

    @cached_property
    def groups(self) -> dict[str, Self]:
        """Each group of a pooled fit, as a fit of its own rows. The draws keep their order."""
        model, curve, fits = self.model, self.model.curve, {}
        if curve and curve.measurements.group:
            for at, name in enumerate(curve.measurements.group.labels):
                own = curve.of_group(at)
                part = Problem(
                    model.name, model.text, own.data, "jags", curve=own, parsed=model.program
                )
                fits[name] = type(self)(part, of_group(curve, self.samples, at), self.seed, self)
        return fits

    @property
    def group_name(self) -> str:
        """Empty unless it is a group of a pooled fit."""
        groups = self.whole.groups if self.whole else {}
        return next((name for name, group in groups.items() if group.model is self.model), "")

    def with_refits(self, most: int | None) -> Self:
        """The same fit, whose LOO may refit without up to so many observations."""
        if most is not None and (not isinstance(most, Integral) or most < 0):
            raise InputError(f"refits cannot be {most!r}", "Give a whole number from 0 up.")
        if self.whole:
            return self.whole.with_refits(most).groups[self.group_name]
        return self if most == self.refits else replace(self, refits=most)

    def diagnose(self, interval: float = 0.95, expressions: Sequence[str] = ()) -> Diagnosis:
        """The summaries, criteria, priors and warnings as plain data.

        There is a row for each of the `expressions` whose nodes the model has.
        """
        from bugsflow.analysis.expressions import applicable

        found = diagnose(self.model, self.samples, self.seed, interval, self.assessment)
        (effects, notices), rows = self.prior_effects(), list(found.summary)
        try:
            texts = applicable(expressions, self.model, is_part=bool(self.whole))
            more, undefined = self.expression_summaries(texts, interval)
            rows, notices = [*rows, *more], [*notices, *undefined]
        except InputError as error:  # which must not cost the fit its other results
            message = f"The expressions could not be worked out: {error.cause}."
            notices.append(Notice("failed", message, error.remedy))
        return replace(
            found,
            summary=tuple(rows),
            priors=() if self.whole else found.priors,  # a group's are the whole's
            prior_influence=effects,
            warnings=(*notices, *found.warnings),
        )

    def derive(
        self, interval: float = 0.95, fractions: Sequence[float] = FRACTIONS
    ) -> FittedCurve | None:
        """A curve's bands, traits and warnings as plain data. None for any other model."""
        if self.model.curve is None:
            return None
        curve = derive(self.model, self.curve_draws, self.seed, interval, fractions)
        if not (loan := self.model.loan):
            return curve
        alone = self.unborrowed or Posterior(
            loan.own, Fitting(loan.own, Settings(self.seed)).samples(), self.seed
        )
        found = borrowing_of(loan, self.curve_draws, alone.curve_draws, interval)
        return replace(curve, borrowing=found, warnings=(*curve.warnings, *found.warnings))

    def result(self, analysis: str, group: str, model: str, interval: float) -> FitResult:
        """Both of those, under the names that the report is to show."""
        diagnosis, curve = self.diagnose(interval), self.derive(interval)
        return FitResult(analysis, group, model, self.verdict, diagnosis, curve)

    def prior_effects(self) -> tuple[tuple[PriorEffect, ...], list[Notice]]:
        if not (study := (self.whole or self)._prior_study):
            return (), []
        return study.effects(self.samples, self.curve_draws.traits() if self.model.curve else {})

    def expression_columns(self, expressions: Sequence[str]) -> list[Columns]:
        from bugsflow.analysis.expressions import expression_columns

        if not expressions:
            return []
        lineage = None if self.whole else cache(self._lineage)
        return expression_columns(
            expressions,
            self.model,
            self.samples,
            lineage,
            lambda: self.curve_draws.traits(),
            self.seed,
        )

    def further_columns(self, expressions: Sequence[str]) -> list[Columns]:
        """Less any that the fit has under the same name already."""
        from bugsflow.analysis.expressions import unmonitored

        parts = (unmonitored(part, self.samples) for part in self.expression_columns(expressions))
        return [part for part in parts if part.names]

    def expression_summaries(
        self, expressions: Sequence[str], interval: float
    ) -> tuple[list[Summary], list[Notice]]:
        from bugsflow.analysis.expressions import expression_rows

        return expression_rows(self.further_columns(expressions), interval)

    @cached_property
    def assessment(self) -> Assessment:
        """The checks, and the criteria with exact LOO, as plain data."""
        from bugsflow.analysis.checks.assessment import assess, of_rows

        model, whole = self.model, self.whole
        if not whole:
            return assess(model, self.samples, self.seed, lambda: model._graph, self.refits)
        assert whole.model.curve
        rows = whole.model.curve.measurements
        assert rows.group
        own = rows.group.codes[model_order(rows)] == rows.group.labels.index(self.group_name)
        return of_rows(whole.assessment, model, self.samples, own)

    @cached_property
    def curve_draws(self) -> CurveDraws:
        if self.model.curve is None:
            cause = f"{self.model.name} is not a curve, so it has no traits or predictions"
            raise InputError(cause, "Use summary(), or make the model with bugsflow.template.")
        return CurveDraws(self.model.curve, self.samples)

    @cached_property
    def _prior_study(self) -> "PriorStudy | None":
        """None if there are no data to weigh the priors against, or an old file lacks the draws."""
        from bugsflow.analysis.prior_influence import PriorStudy
        from bugsflow.sampler.states import NotKept

        with suppress(NotKept):
            if self.samples.observations:
                return PriorStudy(self.model, self.samples, self._lineage())
        return None

    def _lineage(self) -> "Lineage":
        from bugsflow.graph.lineage import Lineage

        return Lineage(self.model._graph)

    def __getstate__(self) -> dict[str, Any]:
        """Without what it remembers, some of which points into this process's machine code."""
        kept = {"groups", *(each.name for each in fields(self))}
        return {name: value for name, value in vars(self).items() if name in kept}
