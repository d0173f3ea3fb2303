"""The records that every other result is made of. NaN stands for a number that does not exist."""

from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from bugsflow.arrays import Floats


@dataclass(frozen=True)
class Notice:
    """A warning: its kind (`at-prior-bound`, `pareto-k`, ...), what is wrong, and what to do."""

    kind: str
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


def by_fields(record: Any) -> tuple[type, tuple[Any, ...]]:
    """How to pickle a dataclass with slots, in a third of the time of its own way."""
    return type(record), attrgetter(*record.__slots__)(record)


@dataclass(frozen=True, slots=True)
class Summary:
    """A row of summary.csv or traits.csv: the fields are its columns, in order."""

    parameter: str
    label: str
    mean: float
    sd: float
    median: float
    mode: float
    lower: float
    upper: float
    hdi_lower: float
    hdi_upper: float
    mcse_mean: float
    ess_bulk: float
    ess_tail: float
    rhat: float
    flag: str  # empty, or flags joined by "; "

    __reduce__ = by_fields


@dataclass(frozen=True)
class Criteria:
    """Information criteria on the deviance scale, and what a comparison needs beside them."""

    n: int
    dic: float
    p_d: float
    p_v: float
    waic: float
    p_waic: float
    looic: float
    p_loo: float
    # For each observation, by variable and then position.
    elpd_loo: Floats = field(repr=False)
    pareto_k: Floats = field(repr=False)
    # Equal for fits of the same observations on the same footing (a mass or a density).
    observed: str = field(repr=False)
    # As `elpd_loo`, or None where it is not known.
    elpd_waic: Floats | None = field(default=None, repr=False)
    elpd_dic: Floats | None = field(default=None, repr=False)
    summed_out: tuple[str, ...] = ()  # latent states, for WAIC and LOO
