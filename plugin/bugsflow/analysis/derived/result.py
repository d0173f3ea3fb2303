"""What comes of combining fits, as plain data. A table's columns are its fields, in order."""

from dataclasses import dataclass

from bugsflow.analysis.records import Notice, Summary
from bugsflow.arrays import Floats, Integers

type By = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Profile:
    """The columns of derived.csv."""

    temperature: Floats
    median: Floats
    lower: Floats
    upper: Floats
    threshold: Floats
    p_above: Floats
    excluded: Integers  # draws that have no value there


@dataclass(frozen=True)
class Effects:
    """One trait's columns of sensitivity.csv."""

    temperature: Floats
    derivative: Floats
    derivative_lower: Floats
    derivative_upper: Floats
    derivative_share: Floats
    held: Floats  # the mean curve with this trait held constant, scaled to peak at 1
    width_share: Floats
    variance_share: Floats
    total_variance_share: Floats


@dataclass(frozen=True)
class Influence:
    """A row of influence.csv: a trait's effects over all temperatures."""

    trait: str
    fitted_with: str  # the traits of the same fit, with which it has its variance share
    variance_share: float
    measure_from: float  # where knowing it would remove the most variance
    measure_to: float
    sets_ctmin: float  # the share of draws in which it is zero just beyond that limit
    sets_ctmax: float
    held_at: float
    held_ctmin: float  # medians, with the trait held constant
    held_topt: float
    held_ctmax: float


@dataclass(frozen=True)
class Sensitivity:
    temperature: Floats
    mean: Floats  # with every trait at its draws, scaled to peak at 1
    variance: Floats
    effects: dict[str, Effects]
    influences: tuple[Influence, ...]


@dataclass(frozen=True)
class DerivedCurve:
    formula: str
    citation: str
    inputs: tuple[tuple[str, str], ...]  # each name in the formula, and what it stands for
    normalised: bool
    draws: int
    profile: Profile
    traits: tuple[Summary, ...]
    sensitivity: Sensitivity | None


@dataclass(frozen=True)
class Forecast:
    """The columns of predictions.csv: a row for each site and period."""

    n: Integers  # rows of temperatures
    mean_temperature: Floats
    median: Floats
    lower: Floats
    upper: Floats
    p_above: Floats
    median_at_mean: Floats  # at a constant temperature, for comparison
    excluded: Integers


@dataclass(frozen=True)
class Prediction:
    of: str
    method: str  # in words
    threshold: float
    places: dict[str, list[str]]  # the site and period of each row
    forecast: Forecast


@dataclass(frozen=True)
class Contrast:
    """A row of contrasts.csv: `a` less `b`."""

    parameter: str
    a: str
    b: str
    mean: float
    sd: float
    median: float
    lower: float
    upper: float
    p_greater: float
    flag: str


@dataclass(frozen=True)
class Combined:
    """One result of several fits. It is named as a fit is, and has no content if it failed."""

    kind: str  # "derived", "contrasts" or "prediction"
    analysis: str
    group: str
    model: str
    by: By = ()
    derived: DerivedCurve | None = None
    prediction: Prediction | None = None
    contrasts: tuple[Contrast, ...] = ()
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Borrowed:
    """A parameter with a borrowed prior."""

    prior: str
    x: Floats
    prior_density: Floats  # at `x`
    informed: Summary
    alone: Summary
    informed_draws: Floats
    alone_draws: Floats


@dataclass(frozen=True)
class Borrowing:
    """A fit with borrowed priors, beside the same fit without them."""

    lender: str
    weight: float
    parameters: tuple[Borrowed, ...]
    temperature: Floats
    informed: Floats  # the curve's median, lower and upper
    alone: Floats
    warnings: tuple[Notice, ...]
