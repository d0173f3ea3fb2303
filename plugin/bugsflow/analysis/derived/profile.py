"""A derived quantity over temperature: its band, its optimum and its limits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bugsflow.analysis.derived.definition import Definition
from bugsflow.analysis.derived.draws import interval_of, share_above, undefined_in
from bugsflow.analysis.derived.quantity import Quantity
from bugsflow.analysis.derived.result import Profile
from bugsflow.analysis.landmarks import Landscape
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.summaries import flagged, summarise
from bugsflow.arrays import Flags, Floats, column_blocks
from bugsflow.errors import InputError
from bugsflow.inputs.table import listed

# Of the peak. A curve that is this small a degree inside its zero has only rounded to zero.
_FADED = 1e-100
_JUST_BEYOND = 0.05  # °C: exp(-mu / PDR) rounds to zero a little before PDR is zero
_LIMITS = {"ctmin": -1, "ctmax": 1}
_CROSSINGS = {"threshold_min": -1, "threshold_max": 1}
_LACKS = {"topt": "no peak", "rmax": "no peak", "value": "no value"}


def landmark_names(definition: Definition) -> list[str]:
    """What can be contrasted: `value` if it does not vary with temperature, else the rest.

    Peaks that are each scaled to 1 cannot.
    """
    peak = () if definition.normalised else ("rmax",)
    return ["topt", *peak, *_LIMITS, *(_CROSSINGS if definition.threshold else ()), "value"]


def profile_of(quantity: Quantity, grid: Floats, threshold: float, interval: float) -> Profile:
    columns = np.empty((5, len(grid)))
    for block in column_blocks(len(grid), quantity.draws):
        values = quantity.at(grid[block, None])
        columns[:3, block] = interval_of(values, interval)
        columns[3:, block] = share_above(values, threshold), undefined_in(values)
    median, lower, upper, above, excluded = columns
    thresholds = np.full(len(grid), float(threshold))
    return Profile(grid, median, lower, upper, thresholds, above, excluded.astype(int))


def normalised(quantity: Quantity, grid: Floats) -> Quantity:
    """The quantity divided by the peak of its median curve."""
    peak = np.nanmax([0, *profile_of(quantity, grid, 0, 0.5).median])
    if not 0 < peak < np.inf:
        raise InputError(
            f"the median curve {'is infinite' if peak else 'is never above zero'}, "
            "so it has no peak to be scaled by",
            "Check the formula and the temperatures, or set normalise to none.",
        )
    return quantity.then("divide", peak)


@dataclass(frozen=True)
class Landmarks:
    """Each draw's peak and limits, defined as for a fitted curve. NaN where there is none."""

    quantity: Quantity
    grid: Floats
    threshold: float = 0

    @cached_property
    def draws(self) -> dict[str, Floats]:
        if not self.quantity.varies:
            return {"value": self._curve(self.grid)}
        land = Landscape.of(self._curve, self._where_positive())
        # Where a curve is cut short, as a node's is past its temperatures, is no peak or zero.
        topt = land.optimum()
        peaked = ~np.isnan(self._curve(topt - _JUST_BEYOND) + self._curve(topt + _JUST_BEYOND))
        found = {"topt": np.where(peaked, topt, np.nan), "rmax": np.where(peaked, land.top, np.nan)}
        for name, side in _LIMITS.items():
            zero = land.zero(side, np.full(self.quantity.draws, side * np.inf), fades=False)
            inside = self._curve(zero - side * np.minimum(1, np.abs(zero - land.start) / 2))
            cut_short = np.isnan(self._curve(zero)) & (
                self._curve(zero - side * 1e-5) > inside / 20
            )
            found[name] = np.where((inside > _FADED * land.top) & ~cut_short, zero, np.nan)
        for name, side in _CROSSINGS.items() if self.threshold else ():
            found[name] = land.crossing(np.full(self.quantity.draws, self.threshold), side)
        return found

    def _curve(self, temp: Floats) -> Floats:
        return self.quantity.at(np.reshape(temp, (1, -1)))[0]

    def _where_positive(self) -> tuple[float, float]:
        """The search is finest inside this range, so a narrow curve gets a narrow one."""
        coarse = np.linspace(self.grid[0], self.grid[-1], 41)
        positive = np.flatnonzero([(self._curve(temp) > 0).any() for temp in coarse])
        first, last = positive[[0, -1]] if len(positive) else (0, len(coarse))
        return coarse[max(first - 1, 0)], coarse[min(last + 1, len(coarse) - 1)]

    def setters(self, limit: str) -> dict[str, float]:
        """For each trait, the share of draws in which it is zero just beyond a limit."""
        beyond = self.draws[limit] + _LIMITS[limit] * _JUST_BEYOND
        found = np.isfinite(beyond)
        values = self.quantity.trait_values(np.nan_to_num(beyond)[None])
        return {
            name: float((x[0, found] <= 0).mean()) if found.any() else np.nan
            for name, x in zip(self.quantity.traits, values, strict=True)
        }

    def summaries(self, interval: float) -> tuple[list[Summary], list[Notice]]:
        names, draws = list(self.draws), np.stack(list(self.draws.values()), axis=1)
        # The draws are shuffled, so their R-hat and ESS would be perfect whatever the fits' are.
        rows = summarise(names, draws[None], np.zeros(len(names), bool), interval, chained=False)
        notices, beyond = [], {}
        for at, row in enumerate(rows):
            if share := np.isnan(draws[:, at]).mean():
                lacks = _LACKS.get(row.parameter, "no such limit")
                message = f"{row.parameter} is undefined in {100 * share:.3g}% of draws: "
                remedy = "Its summary is of the others." if share < 0.5 else "It is left empty."
                notices.append(Notice("undefined", f"{message}their curve has {lacks}.", remedy))
            if unmeasured := self._unmeasured(rows[0] if row.parameter == "rmax" else row):
                rows[at], beyond[row.parameter] = flagged(row, "extrapolated"), unmeasured
        beyond.pop("rmax", None)
        if beyond:
            cases = "; ".join(f"{name} (of {', '.join(of)})" for name, of in beyond.items())
            message = f"These reach beyond the measured temperatures of some traits: {cases}."
            notices.append(Notice("extrapolated", message, "Report them as extrapolations."))
        if not all(trait.converged for trait in self.quantity.traits.values()):
            rows = [flagged(row, "not-converged") for row in rows]
        return rows, notices

    def _unmeasured(self, row: Summary) -> list[str]:
        return [
            name
            for name, trait in self.quantity.traits.items()
            if trait.measured and (row.lower < trait.measured[0] or row.upper > trait.measured[1])
        ]


def convergence_notices(quantity: Quantity) -> list[Notice]:
    if poor := [name for name, trait in quantity.traits.items() if not trait.converged]:
        message = f"The fit behind {' and behind '.join(poor)} did not converge."
        return [Notice("not-converged", message, "Do not report what is derived from it.")]
    return []


def profile_notices(quantity: Quantity, profile: Profile) -> list[Notice]:
    notices = convergence_notices(quantity)
    if excluded := int(profile.excluded.sum()):
        message = (
            f"The formula has no value in {excluded:,} of "
            f"{quantity.draws * len(profile.temperature):,} cases, "
            f"{_span(profile.temperature, profile.excluded > 0)}: 0 / 0 with no single limit, the "
            "root or log of a negative number, or a trait that is not known there."
        )
        remedy = "They are left out, and counted as `excluded`. Settle them with ifelse() or max()."
        notices.append(Notice("excluded", message, remedy))
    if (infinite := np.isinf(profile.lower) | np.isinf(profile.upper)).any():
        message = (
            f"The interval is infinite {_span(profile.temperature, infinite)}, where the formula "
            "divides by a trait that is zero, or takes its log."
        )
        notices.append(Notice("infinite", message, "Check that this limit is what you mean."))
    return notices


def _span(grid: Floats, marked: Flags) -> str:
    if np.isnan(grid[0]):
        return "at any temperature"
    at = np.flatnonzero(marked)
    runs = [grid[run[[0, -1]]] for run in np.split(at, np.flatnonzero(np.diff(at) > 1) + 1)]
    texts = [f"{first:g}" if first == last else f"{first:g} to {last:g}" for first, last in runs]
    return f"at {listed(texts, 4)} °C"
