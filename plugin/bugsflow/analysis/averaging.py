"""The average of several curves of the same rows: their posteriors, mixed by stacking weight.

Its intervals hold the disagreement between the curves as well as the doubt about each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bugsflow.analysis.bands import bands_of
from bugsflow.analysis.curves import CurveDraws, shown_temperatures
from bugsflow.analysis.mixture import DRAWS, Mixture
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import Bands, FittedCurve
from bugsflow.analysis.summaries import flagged
from bugsflow.analysis.trait_rows import trait_rows
from bugsflow.arrays import Floats

AVERAGE = "average"
LEAST_WEIGHT = 0.5 / DRAWS  # a curve with less gives no draw
_TELLING_WEIGHT = 0.025  # the share at which a curve shows in a 95% interval
_INHERITED = ("not-converged", "at-prior-bound", "set-by-formula")


@dataclass(frozen=True)
class Member:
    name: str
    weight: float
    draws: CurveDraws
    fitted: FittedCurve
    converged: bool


@dataclass(frozen=True)
class AveragedDraws:
    parts: tuple[CurveDraws, ...]  # evenly spaced draws of each curve, in proportion to its weight
    seed: int

    @classmethod
    def of(cls, curves: Sequence[CurveDraws], weights: Sequence[float], seed: int) -> Self:
        mixture = Mixture.of(weights, [curve.samples.deviance.size for curve in curves], seed)
        shares = zip(curves, mixture.kept, strict=True)
        parts = (curve.thinned(kept) for curve, kept in shares if len(kept))
        return cls(tuple(parts), seed)

    def traits(self, fractions: Sequence[float]) -> dict[str, Floats]:
        found = [part.traits(fractions) for part in self.parts]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    def bands(self, temperatures: Floats, interval: float) -> Bands:
        parts = [part.simulate(temperatures, self.seed + at) for at, part in enumerate(self.parts)]
        blocks = (
            (np.hstack([curve for curve, _ in each]), np.hstack([new for _, new in each]))
            for each in zip(*parts, strict=True)
        )
        return bands_of(temperatures, blocks, interval)


def taking_part[Name: (str, tuple[str, str, str])](
    weights: Mapping[Name, float],
) -> dict[Name, float]:
    """The curves that give draws, in the order in which `average` mixes them."""
    ranked = sorted(weights, key=lambda name: (-weights[name], name))
    return {name: weights[name] for name in ranked if weights[name] > LEAST_WEIGHT}


def average(
    members: Sequence[Member], seed: int, interval: float, fractions: Sequence[float]
) -> FittedCurve:
    members = sorted(members, key=lambda member: (-member.weight, member.name))
    first, notices = members[0], list[Notice]()
    if len(members) == 1:
        rows, bands = list(first.fitted.traits), first.fitted.bands
    else:
        draws = AveragedDraws.of([m.draws for m in members], [m.weight for m in members], seed)
        rows, notices = trait_rows(
            draws.traits(fractions), first.draws.measured, interval, fractions
        )
        bands = draws.bands(shown_temperatures(first.draws.measured, rows), interval)
    telling = [member for member in members if member.weight >= _TELLING_WEIGHT]
    if unsettled := [member.name for member in telling if not member.converged]:
        message = f"The average rests on {', '.join(unsettled)}, which did not converge."
        notices.insert(0, Notice("not-converged", message, "Do not report it yet."))
    return replace(
        first.fitted,
        curve=AVERAGE,
        likelihood=" and ".join(dict.fromkeys(member.fitted.likelihood for member in members)),
        citation="",
        bands=bands,
        traits=tuple(_inheriting(row, at, telling) for at, row in enumerate(rows)),
        warnings=tuple(notices),
        weights=tuple((member.name, member.weight) for member in members),
    )


def _inheriting(row: Summary, at: int, members: Sequence[Member]) -> Summary:
    flags = " ".join(m.fitted.traits[at].flag if m.converged else _INHERITED[0] for m in members)
    for flag in _INHERITED:
        if flag in flags and flag not in row.flag and not np.isnan(row.median):
            row = flagged(row, flag)
    return row
