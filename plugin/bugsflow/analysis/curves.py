"""A fitted thermal performance curve: its bands, its traits, and what to beware of."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bugsflow.analysis.bands import Block, bands_of, capped, simulate
from bugsflow.analysis.compiled_curve import CompiledCurve
from bugsflow.analysis.data_notices import data_notices
from bugsflow.analysis.priors import chosen_bounds, pressed_bounds
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import Bands, FittedCurve
from bugsflow.analysis.summaries import flagged
from bugsflow.analysis.trait_rows import trait_rows
from bugsflow.analysis.traits import FRACTIONS, find_traits
from bugsflow.arrays import Floats, Integers
from bugsflow.sampler.samples import Samples
from bugsflow.tpc.lines import value_of
from bugsflow.tpc.rows import CELSIUS
from bugsflow.tpc.template import Template

_LIMITS = ("ctmin", "ctmax")
_MARGIN = 2  # °C that the bands run on beyond the data and the curve's limits
_FARTHEST = 30  # °C beyond the data
_MOST_TEMPERATURES = 200
_BAND_DRAWS = 4000
_MANY_DRAWS = 0.025  # the share at which a caution shows in a 95% interval


@dataclass(frozen=True)
class CurveDraws:
    """The posterior of a curve, with all chains' draws in one row."""

    template: Template
    samples: Samples
    # What has been worked out, which an average or a report asks for again.
    found_traits: dict[tuple[float, ...], dict[str, Floats]] = field(
        default_factory=dict, init=False
    )
    derived: dict[Hashable, FittedCurve] = field(default_factory=dict, init=False)

    @cached_property
    def parameters(self) -> dict[str, Floats]:
        names = [prior.parameter.name for prior in self.template.priors]
        return {name: self.samples.monitors[name].draws.ravel() for name in names}

    def evaluate(self, text: str) -> Floats:
        """A BUGS expression of the parameters, for each draw."""
        value = value_of(text, self.parameters)
        shape = np.broadcast_shapes(value.shape, (self.samples.deviance.size,))
        return value if value.shape == shape else np.broadcast_to(value, shape).copy()

    def mean(self, temp: Floats) -> Floats:
        """The curve within its bounds. Where levels differ, it is that of the middle one.

        `temp` is one temperature or one for each draw, or rows of either.
        """
        curve = CompiledCurve(capped(self.template), self.parameters, self.samples.deviance.size)
        return curve.across(temp) if np.ndim(temp) == 2 else curve(temp)

    def simulate(self, temperatures: Floats, seed: int) -> Iterator[Block]:
        """The curve and a new observation, for evenly spaced draws."""
        size = self.samples.deviance.size
        kept = np.arange(count := min(size, _BAND_DRAWS)) * size // count
        # Levels vary in the forms that carry the priors.
        names = self.template.quantities if self.template.hierarchy.layers else self.parameters
        draws = {name: self.samples.monitors[name].draws.ravel()[kept] for name in names}
        return simulate(self.template, draws, temperatures, seed)

    @property
    def measured(self) -> tuple[float, float]:
        temp = self.template.measurements.temp
        return float(temp.min()), float(temp.max())

    def traits(self, fractions: Sequence[float] = FRACTIONS) -> dict[str, Floats]:
        if (key := tuple(fractions)) not in self.found_traits:
            curve, (lower, upper) = self.template.curve, self.template.curve.domain
            self.found_traits[key] = find_traits(
                CompiledCurve(curve.mean, self.parameters, self.samples.deviance.size),
                self.measured,
                fractions,
                domain=(self.evaluate(lower or "-Inf"), self.evaluate(upper or "Inf")),
                bounds=self.template.response.bounds,
            )
        return dict(self.found_traits[key])

    def thinned(self, kept: Integers) -> "CurveDraws":
        """Some of the draws, as one chain."""
        samples = self.samples
        monitors = {
            name: replace(each, draws=each.draws.reshape(1, samples.deviance.size, -1)[:, kept])
            for name, each in samples.monitors.items()
        }
        deviance = samples.deviance.reshape(1, -1)[:, kept]
        part = CurveDraws(self.template, replace(samples, monitors=monitors, deviance=deviance))
        for key, traits in self.found_traits.items():
            part.found_traits[key] = {name: draws[kept] for name, draws in traits.items()}
        return part

    def bands(self, temperatures: Floats, interval: float, seed: int) -> Bands:
        return bands_of(temperatures, self.simulate(temperatures, seed), interval)


def derive(
    problem: Problem, curve: CurveDraws, seed: int, interval: float, fractions: Sequence[float]
) -> FittedCurve:
    if (key := (seed, interval, *fractions)) not in curve.derived:
        curve.derived[key] = _derive(problem, curve, seed, interval, fractions)
    return curve.derived[key]


def _derive(
    problem: Problem, curve: CurveDraws, seed: int, interval: float, fractions: Sequence[float]
) -> FittedCurve:
    template = curve.template
    traits, notices = trait_summaries(problem, curve, interval, fractions)
    bands = curve.bands(shown_temperatures(curve.measured, traits), interval, seed)
    measured = (bands.temperature >= curve.measured[0]) & (bands.temperature <= curve.measured[1])
    if template.likelihood.support == "1" and np.isinf(bands.pred_upper[measured]).any():
        message = (
            f"The {template.likelihood.name} likelihood predicts durations below 0, because it "
            "gives short and long durations the same scatter. pred_upper is then infinite."
        )
        notices.append(Notice("negative-durations", message, "Prefer --likelihood gamma."))
    return FittedCurve(
        curve=template.curve.name,
        likelihood=template.likelihood.name,
        citation=template.curve.citation,
        measurements=template.measurements,
        bands=bands,
        traits=tuple(traits),
        warnings=tuple(notices),
    )


def trait_summaries(
    problem: Problem, curve: CurveDraws, interval: float, fractions: Sequence[float]
) -> tuple[list[Summary], list[Notice]]:
    traits, chains = curve.traits(fractions), len(curve.samples.deviance)
    rows, notices = trait_rows(traits, curve.measured, interval, fractions, chains)
    # A temperature that is one of the parameters inherits that parameter's prior bound.
    bounds = chosen_bounds(problem, curve.samples)
    thresholds = [p.name for p in curve.template.curve.parameters if p.unit == CELSIUS]
    for at, row in enumerate(rows):
        draws = traits[row.parameter]
        ends = {
            end
            for name in thresholds
            if np.count_nonzero(np.abs(curve.parameters[name] - draws) < 0.01) > len(draws) / 4
            for end in bounds.get(name, ())
        }
        if ends and not np.isnan(pressed_bounds(draws.reshape(chains, -1, 1), ends)[0]):
            rows[at] = flagged(rows[at], "at-prior-bound")
        if row.parameter == "ctmin" and row.lower <= curve.template.curve.zero_up_to:
            rows[at] = flagged(rows[at], "set-by-formula")
    return rows, [*data_notices(curve.template), *_cautions(curve), *notices]


def shown_temperatures(measured: tuple[float, float], traits: list[Summary]) -> Floats:
    """Round temperatures that cover the data and the median curve."""
    limits = [row.median for row in traits if row.parameter in _LIMITS]
    shown = np.clip([*measured, *limits], measured[0] - _FARTHEST, measured[1] + _FARTHEST)
    start, stop = math.floor(np.nanmin(shown) - _MARGIN), math.ceil(np.nanmax(shown) + _MARGIN)
    step = 0.25
    while (stop - start) / step > _MOST_TEMPERATURES:
        step *= 2
    return np.arange(math.floor(start / step), math.ceil(stop / step) + 1) * step


def _cautions(curve: CurveDraws) -> list[Notice]:
    return [
        Notice("caution", caution.message, caution.remedy)
        for caution in curve.template.curve.cautions
        if curve.evaluate(caution.condition).mean() > _MANY_DRAWS
    ]
