"""A quantity derived from fits, such as R0."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bugsflow import limits
from bugsflow.analysis.derived.definition import Definition, define, temperature_grid
from bugsflow.analysis.derived.profile import (
    Landmarks,
    convergence_notices,
    normalised,
    profile_notices,
    profile_of,
)
from bugsflow.analysis.derived.quantity import Quantity, Trait
from bugsflow.analysis.derived.result import Combined, DerivedCurve, Prediction, Sensitivity
from bugsflow.analysis.derived.sensitivity import sensitivity_of
from bugsflow.analysis.derived.sources import Pairing
from bugsflow.analysis.derived.summation import forecast_of, unmeasured_notices
from bugsflow.analysis.mixture import DRAWS
from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import Results
from bugsflow.analysis.summaries import check_interval
from bugsflow.api.arguments import several
from bugsflow.api.choices import Choice, trait
from bugsflow.api.frames import frame, summary_frame, warn
from bugsflow.arrays import Floats
from bugsflow.errors import InputError
from bugsflow.inputs.pieces import read_pieces
from bugsflow.inputs.series import Layout, Series, regimes, series_of
from bugsflow.inputs.tables import as_table
from bugsflow.user_files import saving

type HeldAt = float | Literal["optimum"] | None
type Column = str | float | Sequence[float] | None

_MARGIN = 10  # °C beyond the measured temperatures, unless others are asked for
_STEP = 0.1


@dataclass(frozen=True, eq=False)
class Derived:
    """What `bugsflow.derive` gives. Each table warns of any reason not to trust it."""

    definition: Definition = field(repr=False)
    inputs: Mapping[str, "Choice | Derived | float"] = field(repr=False)
    pairing: Pairing
    temperatures: Floats | None = field(default=None, repr=False)
    name: str = "derived"

    def curve(self, interval: float = 0.95) -> Any:
        """A DataFrame by temperature: the median, the interval and P(value > threshold)."""
        check_interval(interval)
        profile = profile_of(self._quantity, self._grid, self.definition.threshold, interval)
        warn(profile_notices(self._quantity, profile))
        return frame(asdict(profile))

    def values(self, temps: float | Sequence[float]) -> Floats:
        """Every draw at these temperatures, as [temperature, draw]. NaN where it has no value."""
        return self._quantity.at(np.array(temps, float).reshape(-1, 1)).copy()

    def traits(self, interval: float = 0.95) -> Any:
        """A DataFrame of `topt`, `rmax`, `ctmin` and `ctmax`."""
        rows, notices = self.landmarks.summaries(interval)
        warn(notices)
        return summary_frame(rows)

    def sensitivity(self, interval: float = 0.95, held_at: HeldAt = None) -> Any:
        """A DataFrame of each trait's effects, by temperature."""
        effects = self._sensitivity(interval, held_at).effects
        return frame(
            [
                {"trait": name, **dict(zip(vars(own), row, strict=True))}
                for name, own in effects.items()
                for row in zip(*vars(own).values(), strict=True)
            ]
        )

    def influence(self, held_at: HeldAt = None) -> Any:
        """A DataFrame with a row for each trait, the one most worth measuring first."""
        return frame([*map(asdict, self._sensitivity(0.95, held_at).influences)]).set_index("trait")

    def predict(
        self,
        data: Any = None,
        *,
        temp: str | None = None,
        min: str | None = None,
        max: str | None = None,
        mean: Column = None,
        range: Column = None,
        by: str | Sequence[str] = (),
        time: str | None = None,
        period: str | None = None,
        average: str = "quantity",
        interval: float = 0.95,
    ) -> Any:
        """A DataFrame of the quantity averaged over real temperatures, by site and period.

        `data` is a table with readings in `temp`, or with each day's `min` and `max`, or `mean`
        and `range`. Without a table, `mean` and `range` are numbers. With `average="traits"`, each
        trait is averaged before the formula joins them.
        """
        given = {"temp": temp, "min": min, "max": max, "mean": mean, "range": range}
        ends = [one.measured[1] for one in self._quantity.traits.values() if one.measured]
        series = series_from(data, given, several(by), time, period, np.max([0, *ends]))
        prediction, notices = self.prediction(series, average, interval)
        warn(notices)
        columns = asdict(prediction.forecast)
        places = {f"by_{n}" if n in columns else n: x for n, x in prediction.places.items()}
        return frame(places | columns)

    def report(self, path: str | PathLike[str], interval: float = 0.95) -> None:
        """Write the report: one HTML file that works offline."""
        from bugsflow.report.page import write_report

        curve, notices = self.result(interval, None, sensitivity=True)
        names = "derived", self.name, "", self.definition.label
        combined = Combined(*names, derived=curve, warnings=tuple(notices))
        with saving(path) as temporary:
            write_report(Results((), interval, combined=(combined,)), temporary)

    def figures(self, interval: float = 0.95) -> Any:
        """The report's figures by name. Each has `save("x.pdf")`, also for .svg and .png."""
        from bugsflow.api.figures import pictures
        from bugsflow.report.derived_sections import derived_sections

        curve, warnings = self.result(interval, None, sensitivity=True)
        warn(warnings)
        return pictures(derived_sections(self.name, curve, interval))

    def result(
        self, interval: float, held_at: HeldAt, *, sensitivity: bool
    ) -> tuple[DerivedCurve, list[Notice]]:
        """All that the tables and the report show, as plain data."""
        quantity, definition = self._quantity, self.definition
        profile = profile_of(quantity, self._grid, definition.threshold, interval)
        traits, notices = self.landmarks.summaries(interval)
        curve = DerivedCurve(
            definition.text,
            definition.preset.citation if definition.preset else "",
            tuple((name, _described(one, self.pairing)) for name, one in self.inputs.items()),
            definition.normalised,
            quantity.draws,
            profile,
            tuple(traits),
            self._sensitivity(interval, held_at) if sensitivity and quantity.varies else None,
        )
        return curve, [*profile_notices(quantity, profile), *self._negative_traits(), *notices]

    def prediction(
        self, series: Series, average: str, interval: float
    ) -> tuple[Prediction, list[Notice]]:
        """What `predict` gives, as plain data."""
        check_interval(interval)
        if average not in ("quantity", "traits"):
            raise InputError(f"average cannot be {average}", "Choose quantity or traits.")
        quantity, threshold = self._quantity, self.definition.threshold
        found = forecast_of(quantity, series, threshold, interval, of_traits=average == "traits")
        what = "each trait is averaged" if average == "traits" else "the curve is averaged"
        method = f"In each draw, {what} over {series.kind}"
        notices = [Notice("rows-left-out", f"{note}.") for note in series.notes]
        notices += [*convergence_notices(quantity), *unmeasured_notices(quantity, series)]
        if excluded := int(found.excluded.sum()):
            message = f"The formula has no value at some hour in {excluded:,} draws of a period."
            notices.append(Notice("excluded", message, "They are counted as `excluded`."))
        title = f"relative {self.name}" if self.definition.normalised else self.name
        return Prediction(title, method, threshold, series.places, found), notices

    @property
    def converged(self) -> bool:
        """Whether all the fits behind it did."""
        return not convergence_notices(self._quantity)

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self._quantity, self._grid, self.definition.threshold)

    def quantity(self, pairing: Pairing) -> Quantity:
        raw = self._raw(pairing)
        return normalised(raw, self._grid) if self.definition.normalised else raw

    @cached_property
    def _quantity(self) -> Quantity:
        return self.quantity(self.pairing)

    def _raw(self, pairing: Pairing) -> Quantity:
        inputs: dict[str, Trait | Quantity | float] = {}
        for name in self.definition.names:
            one = self.inputs[name]
            if isinstance(one, Derived):
                inputs[name] = one.quantity(pairing)
            else:
                inputs[name] = one.trait(pairing) if isinstance(one, Choice) else one
        return Quantity.of(self.definition.formula, inputs, pairing.draws)

    @cached_property
    def _grid(self) -> Floats:
        raw = self._raw(self.pairing)
        if not raw.varies:
            return np.array([np.nan])
        if self.temperatures is not None:
            return self.temperatures
        ends = [end for one in raw.traits.values() for end in one.measured or ()] or [10, 35]
        grid = temperature_grid(math.floor(min(ends) - _MARGIN), max(ends) + _MARGIN, _STEP)
        # A node is known only between its own temperatures.
        known = np.ones(len(grid), bool)
        for one in self._raw(Pairing(10, 0)).trait_values(grid[:, None]):
            known &= ~np.isnan(one).all(axis=1)
        return grid[known] if known.sum() > 2 else grid

    def _sensitivity(self, interval: float, held_at: HeldAt) -> Sensitivity:
        check_interval(interval)
        if not self._quantity.varies:
            raise InputError("this quantity does not vary with temperature", "See traits().")
        preset, marks = self.definition.preset, self.landmarks
        if is_growth := bool(preset and not preset.is_r0):
            # As lifespan nears zero the rate falls without bound, and would swamp every share.
            marks = Landmarks(self._quantity.then("maximum", 0), self._grid)
        if held_at is None:  # 1 is what is published for R0, and is no death rate to hold
            held_at = "optimum" if is_growth else 1
        level = None if held_at == "optimum" else float(held_at)
        scaled = self.definition.normalised
        warn(convergence_notices(self._quantity))
        return sensitivity_of(marks, interval, normalised=scaled, held_at=level)

    def _negative_traits(self) -> list[Notice]:
        if self.definition.preset or len(self._quantity.traits) < 2:
            return []
        values = self._quantity.trait_values(self._grid[:: 1 + len(self._grid) // 40, None])
        negative = sum(x < 0 for x in values)
        if not np.any(np.greater(negative, 1)) or not self._quantity.varies:
            return []
        names = [name for name, x in zip(self._quantity.traits, values, strict=True) if x.min() < 0]
        message = f"{' and '.join(names)} run below zero together, and their product is positive."
        return [Notice("negative-traits", message, f"If unmeant, write max({names[0]}, 0).")]


def derive(
    formula: str,
    traits: Mapping[str, Any],
    *,
    temperatures: tuple[float, float, float] | None = None,
    normalise: str | None = None,
    threshold: float = 0,
    draws: int = DRAWS,
    seed: int = 1,
    name: str = "derived",
) -> Derived:
    """A BUGS formula or a preset, worked out draw by draw over `temp`.

    Each of `traits` is a fitted curve, a `bugsflow.trait`, another derived quantity or a number.
    `temperatures` are from, to and by. `normalise="peak"` divides by the median curve's peak.
    """
    if not isinstance(draws, Integral) or not 10 <= draws <= limits.DERIVED_DRAWS:
        remedy = f"Give a whole number from 10 to {limits.DERIVED_DRAWS:,}."
        raise InputError(f"draws cannot be {draws!r}", remedy)
    definition = define(formula, traits, normalise=normalise, threshold=threshold)
    inputs = {used: _input(traits[used]) for used in definition.names}
    if unused := [given for given in traits if given not in inputs]:
        warn([unused_notice(unused)])
    grid = None if temperatures is None else temperature_grid(*temperatures)
    return Derived(definition, inputs, Pairing(draws, seed), grid, name)


def unused_notice(names: Sequence[str]) -> Notice:
    message = f"The formula does not use {', '.join(names)}."
    return Notice("unused-trait", message, "Check that it is what you meant.")


def series_from(
    data: Any,
    given: Mapping[str, Column],
    by: Sequence[str],
    time: str | None,
    period: str | None,
    measured_up_to: float,
) -> Series:
    values: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if data is None:
        try:
            numbers = {key: np.array(value, float).ravel() for key, value in values.items()}
        except ValueError:
            numbers = {}
        if set(numbers) != {"mean", "range"} or by or time or period:
            remedy = "Give `data`, or only numbers for `mean` and `range`."
            raise InputError("there is no table of temperatures", remedy)
        return regimes(numbers["mean"].tolist(), numbers["range"].tolist(), measured_up_to)
    if any(np.ndim(value) for value in values.values()):
        raise InputError("a list cannot stand beside a table", "Name a column, or give a number.")
    layout = Layout({key: str(value) for key, value in values.items()}, by, time, period)
    is_file = isinstance(data, str | PathLike)
    return series_of(
        read_pieces(Path(data)) if is_file else [as_table(data)], layout, measured_up_to
    )


def _input(given: Any) -> Choice | Derived | float:
    if isinstance(given, Real):
        return float(given)
    return given if isinstance(given, Choice | Derived) else trait(given)


def _described(one: Choice | Derived | float, pairing: Pairing) -> str:
    if isinstance(one, Derived):
        return f"{one.name}: {one.definition.text}"
    return one.trait(pairing).description if isinstance(one, Choice) else f"{one:.15g}"
