"""What the checks of a fit found. Plain data, which loads with NumPy alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from bugsflow.analysis.records import Criteria, Notice, by_fields
from bugsflow.arrays import Flags, Floats, Integers, Shape, element_name

_NUMBERS = ("temperature", "observed", "fitted", "residual", "loo_pit", "elpd_loo", "pareto_k")
OBSERVATION_COLUMNS = ("node", "file", "row", *_NUMBERS, "flag")


@dataclass(frozen=True, slots=True)
class Statistic:
    """A row of checks.csv: the fields are its columns, in order."""

    variable: str
    check: str  # "posterior", "prior", or "residuals" for a test of misfit
    statistic: str
    observed: float
    replicated_lower: float  # the middle 95% of the replicates
    replicated_upper: float
    p_value: float  # Bayesian: the chance that a replicate's is greater
    p_adjusted: float  # of a test: calibrated, and multiplied by the number of tests
    flag: str  # the kind of the warning that it raised

    __reduce__ = by_fields


@dataclass(frozen=True)
class Quantiles:
    """The sorted observations, and the middle 95% of the sorted replicates as [end, rank]."""

    share: Floats
    observed: Floats
    posterior: Floats
    prior: Floats | None


@dataclass(frozen=True)
class Residuals:
    """The checked observations of one variable."""

    variable: str
    shape: Shape
    source: str  # the file that `rows` are in
    positions: Integers
    units: Integers  # the place of each in the criteria's pointwise arrays
    rows: Integers | None
    temperature: Floats | None
    observed: Floats  # NaN if it is censored
    fitted: Floats
    residual: Floats
    loo_pit: Floats  # NaN where neither importance sampling nor a refit gives it
    pit: Floats  # in one posterior draw
    elpd_loo: Floats
    pareto_k: Floats
    refitted: Flags
    outlier: Flags
    influential: Flags
    quantiles: Quantiles | None = None

    def name(self, at: int) -> str:
        return element_name(self.variable, self.shape, int(self.positions[at]))

    def flags(self, at: int) -> str:
        return "; ".join(n for n in ("outlier", "influential", "refitted") if getattr(self, n)[at])

    def records(self) -> Iterator[tuple[object, ...]]:
        """The rows of observations.csv, in the order of the user's file."""
        order = np.argsort(self.positions if self.rows is None else self.rows, kind="stable")
        arrays = (getattr(self, name) for name in ("rows", *_NUMBERS))
        columns = [[None] * len(order) if x is None else x[order].tolist() for x in arrays]
        for at, *numbers in zip(order.tolist(), *columns, strict=True):
            yield self.name(at), self.source, *numbers, self.flags(at)

    def take(self, which: Flags | Integers) -> Self:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{n: x[which] for n, x in arrays.items() if type(x) is np.ndarray})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Checks:
    statistics: tuple[Statistic, ...]
    residuals: tuple[Residuals, ...]
    refits: int  # observations whose LOO comes from a fit without them
    remarks: tuple[str, ...]  # what was not checked, and why
    warnings: tuple[Notice, ...]  # of misfit
    # Observed variables that stand for a term of the likelihood, as in the zeros trick.
    tricks: tuple[str, ...] = ()

    @property
    def tests(self) -> list[Statistic]:
        return [each for each in self.statistics if each.check == "residuals"]


@dataclass(frozen=True)
class Assessment:
    """A fit's criteria, with exact LOO where there were refits, and its checks."""

    criteria: Criteria | None
    doubts: tuple[Notice, ...]  # about the criteria
    checks: Checks | None
    refitted: Flags = field(default_factory=lambda: np.zeros(0, bool), repr=False)


@dataclass(frozen=True)
class Gap:
    """How far a model is behind the best of its rivals by one criterion."""

    difference: float
    se: float
    weight: float


VALIDATION_COLUMNS = ("method", "n", "cvic", "se", "difference", "difference_se", "weight")


@dataclass(frozen=True)
class Validation:
    """A model's cross-validation. One that failed has only its names and warnings."""

    analysis: str
    group: str
    model: str
    by: tuple[tuple[str, str], ...] = ()
    method: str = ""
    labels: tuple[str, ...] = ()  # of the folds
    # For each observation that was left out: its fold, and its log predictive density.
    of_unit: Integers = field(default_factory=lambda: np.zeros(0, int), repr=False)
    elpd: Floats = field(default_factory=lambda: np.zeros(0), repr=False)
    by_group: bool = False
    gap: Gap | None = None
    statement: str = ""
    warnings: tuple[Notice, ...] = ()
    observed: str = ""  # equal for models that can be ranked together

    @property
    def is_sound(self) -> bool:
        return not any(n.kind in ("fold-not-converged", "known-states") for n in self.warnings)

    @property
    def is_scored(self) -> bool:
        return bool(len(self.elpd) and np.isfinite(self.elpd).all())

    @property
    def by_fold(self) -> Floats:
        return np.bincount(self.of_unit, self.elpd).astype(float)

    @property
    def independent(self) -> Floats:
        """What a standard error counts. The observations of one group err together."""
        return self.by_fold if self.by_group else self.elpd

    @property
    def record(self) -> tuple[str, int, float, float, float, float, float]:
        terms, gap = -2 * self.independent, self.gap or Gap(np.nan, np.nan, np.nan)
        se = float(np.sqrt(len(terms) * terms.var(ddof=1))) if self.is_scored else np.nan
        total = float(terms.sum()) if len(terms) else np.nan
        return self.method, len(self.elpd), total, se, gap.difference, gap.se, gap.weight
