"""Average several curves of the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bugsflow.analysis import averaging
from bugsflow.analysis.result import FittedCurve
from bugsflow.analysis.traits import FRACTIONS
from bugsflow.api.arguments import as_temperatures
from bugsflow.api.fit import Fit
from bugsflow.api.frames import frame, summary_frame, warn
from bugsflow.api.ranking import compare


@dataclass(frozen=True, eq=False)
class Average:
    """Curves mixed in proportion to their stacking `weights`."""

    fits: Mapping[str, Fit] = field(repr=False)
    weights: Mapping[str, float]

    def traits(self, interval: float = 0.95, fractions: Sequence[float] = FRACTIONS) -> Any:
        """A DataFrame like that of `Fit.traits`, without R-hat and ESS."""
        found = self.derive(interval, fractions)
        warn(found.warnings)
        return summary_frame(found.traits)

    def predict(self, temps: float | Sequence[float], interval: float = 0.95) -> Any:
        """A DataFrame of the curve, and of a new observation, at these temperatures in °C."""
        weights = averaging.taking_part(self.weights)
        curves = [self.fits[name].curve_draws for name in weights]
        draws = averaging.AveragedDraws.of(curves, list(weights.values()), self._seed)
        return frame(asdict(draws.bands(as_temperatures(temps), interval)))

    def derive(self, interval: float = 0.95, fractions: Sequence[float] = FRACTIONS) -> FittedCurve:
        """The bands, traits and warnings as plain data."""
        return averaging.average(
            self._members(interval, fractions), self._seed, interval, fractions
        )

    def figures(self, interval: float = 0.95) -> Any:
        """The report's figures by name. Each has `save("x.pdf")`, also for .svg and .png."""
        from bugsflow.api.figures import pictures
        from bugsflow.report.detail import Detail
        from bugsflow.report.sections import curve_section

        warn((average := self.derive(interval)).warnings)
        return pictures([curve_section(average, interval, Detail.among(1))])

    @property
    def _seed(self) -> int:
        return min(fit.seed for fit in self.fits.values())

    def _members(self, interval: float, fractions: Sequence[float]) -> list[averaging.Member]:
        return [
            averaging.Member(
                name, weight, fit.curve_draws, fitted, fit.verdict.outcome == "converged"
            )
            for name, weight in averaging.taking_part(self.weights).items()
            if (fitted := (fit := self.fits[name]).derive(interval, fractions))
        ]


def average(fits: Mapping[str, Fit]) -> Average:
    """The average of fitted curves, given by name."""
    weights = compare(fits)["weight"].to_dict()
    for fit in fits.values():
        fit.curve_draws  # noqa: B018 (refuses a model that is no curve)
    return Average(fits, weights)
