"""What is known of the priors' part in a fit. Plain data."""

import re
from dataclasses import dataclass

from bugsflow.analysis.records import Notice, Summary

MAIN_TRAITS = ("topt", "rmax", "ctmin", "ctmax")


@dataclass(frozen=True)
class PriorEffect:
    """A row of prior_influence.csv. NaN stands for a number that does not exist."""

    parameter: str
    prior_sensitivity: float
    likelihood_sensitivity: float
    overlap: float  # of its prior and posterior densities
    # "prior-conflict", "at-prior-bound", "prior-dominated", "prior-sensitive", or empty
    finding: str


@dataclass(frozen=True)
class Refit:
    """A fit under one set of priors."""

    priors: str  # the set's name
    statements: tuple[str, ...]  # those that replace the fit's own
    verdict: str
    rows: tuple[Summary, ...]  # parameters, then traits
    traits_from: int
    # For each row, how far the median moves, in posterior SDs of the original fit.
    shifts: tuple[float, ...]

    @property
    def main(self) -> list[tuple[Summary, float]]:
        """The parameters and the main traits, with their shifts."""
        pairs = enumerate(zip(self.rows, self.shifts, strict=True))
        return [x for at, x in pairs if at < self.traits_from or x[0].parameter in MAIN_TRAITS]

    def is_asked_about(self, parameter: str) -> bool:
        """Whether this is a main trait, or a parameter whose own prior was replaced."""
        replaced = re.findall(r"([\w.]+)\s*(?:~|<-)", " ".join(self.statements))
        return parameter in (*MAIN_TRAITS, *replaced)


@dataclass(frozen=True)
class Refits:
    """A fit, and then the same under other priors."""

    analysis: str
    group: str
    model: str
    by: tuple[tuple[str, str], ...]
    fits: tuple[Refit, ...]
    warnings: tuple[Notice, ...]
