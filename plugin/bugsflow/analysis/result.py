"""What is known of a fit once its draws are analysed: all that the tables and the report show.

Plain data, which loads with NumPy alone. NaN stands for a number that does not exist.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bugsflow.analysis.checks.result import Checks, Gap
from bugsflow.analysis.derived.result import Borrowing, Combined
from bugsflow.analysis.prior_results import PriorEffect
from bugsflow.analysis.records import Criteria, Notice, Summary
from bugsflow.arrays import Floats, Integers
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.sampler.samples import PlannedStep, Timings
from bugsflow.tpc.measurements import Measurements

if TYPE_CHECKING:
    from bugsflow.analysis.provenance import Provenance
    from bugsflow.analysis.structure import Structure


@dataclass(frozen=True)
class Prior:
    """A row of priors.csv: a prior as it was really used."""

    parameter: str  # "T_max", "beta[j]"
    prior: str  # "dunif(25, 60)"
    origin: str  # "model", "user", or the prior set: "scaled" or "bayestpc"


@dataclass(frozen=True)
class Reference:
    """A known answer for one parameter, to draw beside its posterior."""

    text: str  # "mu ~ dnorm(1.804775, 361.25)"
    x: Floats
    density: Floats
    mean: float
    sd: float


@dataclass(frozen=True)
class Trace:
    """A parameter's thinned draws, for figures."""

    parameter: str
    draws: Floats  # chain, draw
    kept: Integers  # the number of each of those draws, from 0
    prior: Floats | None  # draws from its prior, where that is proper
    discrete: bool
    reference: Reference | None = None
    ranks: Floats | None = None  # chain, bin: shares of the ranks of all the kept draws
    autocorrelation: Floats | None = None  # by lag, of all the kept draws


@dataclass(frozen=True)
class Sampling:
    """How the draws were made."""

    seed: int
    chains: int
    draws: int  # kept per chain
    tune: int
    thin: int
    plan: tuple[PlannedStep, ...]
    timings: Timings


@dataclass(frozen=True)
class Diagnosis:
    """The summaries and criteria of one fit."""

    verdict: Verdict
    summary: tuple[Summary, ...]
    criteria: Criteria | None  # None for a model without observations
    priors: tuple[Prior, ...]
    # The first parameters, those that mixed worst, and any with a reference.
    traces: tuple[Trace, ...]
    sampling: Sampling
    model_text: str
    warnings: tuple[Notice, ...]
    structure: "Structure" = ()
    checks: Checks | None = None
    prior_influence: tuple[PriorEffect, ...] = ()


@dataclass(frozen=True)
class Bands:
    """The columns of curves.csv: the curve's interval, and that of a new observation."""

    temperature: Floats
    median: Floats
    lower: Floats
    upper: Floats
    pred_lower: Floats
    pred_upper: Floats


@dataclass(frozen=True)
class FittedCurve:
    """What is derived from the draws of a thermal performance curve."""

    curve: str
    likelihood: str
    citation: str
    measurements: Measurements  # .temp, .trait, .temp_name, .trait_name
    bands: Bands
    traits: tuple[Summary, ...]
    warnings: tuple[Notice, ...]
    weights: tuple[tuple[str, float], ...] = ()  # of the curves in an average
    borrowing: Borrowing | None = None


@dataclass(frozen=True)
class Standing:
    """A fit's place among the models of the same observations."""

    weight: float  # by stacking; NaN where there is no rival
    looic_difference: float  # from the best of them
    difference_se: float
    warnings: tuple[Notice, ...] = ()
    waic: Gap | None = None
    dic: Gap | None = None
    statement: str = ""  # whether the data tell the rivals apart


@dataclass(frozen=True)
class FitResult:
    """One fit of a run. One that failed or was skipped has only its names and verdict."""

    analysis: str
    group: str
    model: str
    verdict: Verdict
    diagnosis: Diagnosis | None = None
    curve: FittedCurve | None = None
    standing: Standing | None = None
    by: tuple[tuple[str, str], ...] = ()  # each `by` column, with this group's value
    draws_file: str = ""
    remarks: tuple[str, ...] = ()  # on its whole analysis: how the rows and curves were chosen
    page: tuple[bytes, bytes] | None = field(default=None, repr=False)  # its report, packed

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """Every warning but the verdict's own message."""
        parts = (self.diagnosis, self.curve, self.standing)
        return tuple(notice for part in parts if part for notice in part.warnings)


@dataclass(frozen=True)
class Results:
    """A whole run. Fits with the same analysis and group are compared with each other."""

    fits: tuple[FitResult, ...]
    interval: float
    averages: tuple[FitResult, ...] = ()  # each group's curves, averaged: these have only `curve`
    combined: tuple[Combined, ...] = ()  # derived quantities, contrasts and predictions
    provenance: "Provenance | None" = None
    extras: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # see pipeline/tasks.py

    def with_averages(self) -> list[FitResult]:
        """The fits, with each average after the last fit of its group."""
        last = {(fit.analysis, fit.group): at for at, fit in enumerate(self.fits)}
        after = {last[average.analysis, average.group]: average for average in self.averages}
        return [one for at, fit in enumerate(self.fits) for one in (fit, after.get(at)) if one]

    def remarks(self) -> dict[str, tuple[str, ...]]:
        return {fit.analysis: fit.remarks for fit in self.fits if fit.remarks}
