"""How well fits of simulated data recover the values that the data came from.

The measures and their Monte Carlo errors follow Morris, White and Crowther (2019), Statistics in
Medicine 38, 2074-2102.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bugsflow.analysis.prior_results import MAIN_TRAITS
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Flags, Floats
from bugsflow.inputs.table import listed

TRAITS = (*MAIN_TRAITS, "breadth", "thermal_safety_margin", "thermal_tolerance")
_FALSE_ALARM = 0.01  # the chance that a calibrated design is warned of


class Quantity(NamedTuple):
    kind: str  # "parameter" or "trait"
    parameter: str
    label: str = ""  # a pooled group


@dataclass(frozen=True)
class Trial:
    """One simulated data set, and what its fit made of it."""

    outcome: str  # "converged", "not-converged" or "failed"
    message: str
    quantities: tuple[Quantity, ...]
    # For each quantity: the truth, the median, and the interval's ends. NaN where there is none.
    numbers: Floats = field(repr=False)


@dataclass(frozen=True)
class Score:
    """A row of recovery.csv: the fields are its columns, in order."""

    kind: str
    parameter: str
    label: str
    sets: int  # in which the true value exists
    truth: float  # its mean over them
    bias: float  # of the posterior median
    bias_mcse: float
    rmse: float
    coverage: float  # a set with no interval counts as a miss
    coverage_mcse: float
    width: float
    width_mcse: float
    no_interval: int  # failed fits, and fits in which the quantity is undefined
    not_converged: int
    failed: int


@dataclass(frozen=True)
class Recovered:
    """One design of a study."""

    analysis: str  # the study
    group: str  # the design
    model: str
    description: str  # "5 temperatures from 15 to 35 °C, 30 rows"
    assumed: tuple[str, ...]  # where the true values came from
    interval: float
    seed: int
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    scores: tuple[Score, ...] = ()
    warnings: tuple[Notice, ...] = ()
    by: tuple[tuple[str, str], ...] = ()

    def scored(self, trials: Sequence[Trial]) -> "Recovered":
        scores = tuple(scores_of(trials))
        notices = tuple(_notices(trials, scores, self.interval))
        return replace(self, trials=tuple(trials), scores=scores, warnings=notices)

    def count(self, outcome: str) -> int:
        return sum(trial.outcome == outcome for trial in self.trials)


def scores_of(trials: Sequence[Trial]) -> list[Score]:
    """A row for each quantity that has a true value in some set."""
    numbers = np.stack([trial.numbers for trial in trials], axis=2)
    outcomes = np.array([trial.outcome for trial in trials])
    return [
        _score(quantity, own[:, exists], outcomes[exists])
        for quantity, own in zip(trials[0].quantities, numbers, strict=True)
        if (exists := np.isfinite(own[0])).any()
    ]


def _score(quantity: Quantity, numbers: Floats, outcomes: np.ndarray) -> Score:
    truth, median, lower, upper = numbers
    answered: Flags = ~np.isnan(numbers[1:]).any(axis=0)
    # A computed value that the data fix is recovered but for rounding.
    slack = 1e-12 * np.abs(truth)
    coverage = float(np.mean((lower - slack <= truth) & (truth <= upper + slack)))
    # A coverage of 0 or 1 is not certain: its error is that of one set more or fewer.
    share = min(max(coverage, 1 / (len(truth) + 1)), len(truth) / (len(truth) + 1))
    errors = (median - truth)[answered]
    return Score(
        *quantity,
        len(truth),
        float(truth.mean()) if np.ptp(truth) else float(truth[0]),
        *_mean_and_error(errors),
        math.sqrt(_mean_and_error(errors**2)[0]),
        coverage,
        math.sqrt(share * (1 - share) / len(truth)),
        *_mean_and_error((upper - lower)[answered]),
        int((~answered).sum()),
        int((outcomes == "not-converged").sum()),
        int((outcomes == "failed").sum()),
    )


def _mean_and_error(values: Floats) -> tuple[float, float]:
    if len(values) < 2:
        return float(values[0]) if len(values) else math.nan, math.nan
    with np.errstate(all="ignore"):
        return float(values.mean()), float(values.std(ddof=1) / math.sqrt(len(values)))


def _notices(trials: Sequence[Trial], scores: Sequence[Score], interval: float) -> Iterator[Notice]:
    total = f"of {len(trials):,} simulated data sets"
    if failed := Counter(trial.message for trial in trials if trial.outcome == "failed"):
        reason = failed.most_common(1)[0][0].rstrip(".")
        message = f"{failed.total():,} {total} could not be fitted, most often because: {reason}."
        remedy = "They count as misses. Real data from this design may fail as often."
        yield Notice("recovery-failed", message, remedy)
    if poor := sum(trial.outcome == "not-converged" for trial in trials):
        message = f"The fits of {poor:,} {total} did not converge."
        remedy = "They count as they came out. Try more draws, or a more informative design."
        yield Notice("recovery-not-converged", message, remedy)
    short = [
        f"{title(score)} ({score.coverage:.0%})"
        for score in sorted(scores, key=lambda score: score.coverage)
        if _chance_of_so_few(score, interval) < _FALSE_ALARM / len(scores)
    ]
    if short:
        message = (
            f"The {100 * interval:g}% intervals hold the truth too seldom for {listed(short, 6)}."
        )
        remedy = "The design says little of these, or the priors disagree with the true values."
        yield Notice("low-coverage", message, remedy)


def _chance_of_so_few(score: Score, interval: float) -> float:
    """The binomial probability of this coverage or less, were the intervals right."""
    hits = np.arange(round(score.coverage * score.sets) + 1)
    ways = np.append(0, np.cumsum(np.log((score.sets - hits[:-1]) / hits[1:])))
    chances = hits * math.log(interval) + (score.sets - hits) * math.log1p(-interval)
    return float(np.exp(ways + chances).sum())


def title(score: Score) -> str:
    return f"{score.parameter} ({score.label})" if score.label else score.parameter
