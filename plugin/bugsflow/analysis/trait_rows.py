"""Summaries of thermal traits, with what to know before quoting them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bugsflow.analysis.landmarks import REACH
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.summaries import central, flagged, summarise
from bugsflow.analysis.traits import FRACTIONS, temperatures_behind
from bugsflow.arrays import Floats

_REASONS = {
    "no-peak": "has no peak",
    "never-zero": "does not reach zero on that side",
    "never-that-low": "does not fall that far on that side",
    "no-slope": "jumps where its slope is taken",
}


def trait_rows(
    traits: Mapping[str, Floats],
    measured: tuple[float, float],
    interval: float,
    fractions: Sequence[float] = FRACTIONS,
    chains: int | None = None,
) -> tuple[list[Summary], list[Notice]]:
    """Rows and warnings for what `find_traits` gave.

    Without `chains` the draws are in no chain's order, and have no R-hat or ESS.
    """
    behind = temperatures_behind(fractions)
    draws = np.array([traits[name].reshape(chains or 1, -1) for name in behind]).transpose(1, 2, 0)
    discrete = np.zeros(len(behind), bool)
    rows = summarise(list(behind), draws, discrete, interval, chained=chains is not None)
    ends = {row.parameter: (row.lower, row.upper) for row in rows if not np.isnan(row.median)}
    outside = set()
    for name in {name for names in behind.values() for name in names}:
        lower, upper = ends.get(name) or _ends(traits[name], interval)
        if lower < measured[0] or upper > measured[1]:
            outside.add(name)
    lacking: dict[tuple[str, float], list[str]] = defaultdict(list)
    for at, (name, sources) in enumerate(behind.items()):
        if share := np.count_nonzero(np.isnan(traits[name])) / traits[name].size:
            reason = _reason(name, sources, traits)
            rows[at] = flagged(rows[at], reason)
            lacking[reason, share].append(name)
        if share < 0.5 and outside.intersection(sources):
            rows[at] = flagged(rows[at], "extrapolated")
    return rows, list(_notices(rows, lacking, measured))


def _ends(draws: Floats, interval: float) -> tuple[float, float]:
    defined = draws[~np.isnan(draws)]
    if not defined.size:
        return np.nan, np.nan
    _, lower, upper = central(np.sort(defined)[None], interval)[:, 0]
    return lower, upper


def _reason(name: str, sources: Sequence[str], traits: Mapping[str, Floats]) -> str:
    """Why most of the draws that lack a trait do."""
    unexplained = np.isnan(traits[name])
    counts: dict[str, int] = defaultdict(int)
    for source in sources:
        lacks = unexplained & np.isnan(traits[source])
        reason = "never-zero" if source.startswith("ct") else "never-that-low"
        counts["no-peak" if source == "topt" else reason] += int(lacks.sum())
        unexplained &= ~lacks
    counts["no-slope"] = int(unexplained.sum())
    return max(counts, key=counts.__getitem__)


def _notices(
    rows: Sequence[Summary],
    lacking: Mapping[tuple[str, float], Sequence[str]],
    measured: tuple[float, float],
) -> Iterator[Notice]:
    if beyond := [row.parameter for row in rows if "extrapolated" in row.flag]:
        message = (
            f"These reach beyond the measured temperatures ({measured[0]:g} to {measured[1]:g} "
            f"°C), where only the curve's shape and the priors speak: {', '.join(beyond)}."
        )
        yield Notice("extrapolated", message, "Report them as extrapolations.")
    for reason, words in _REASONS.items():
        for empty in (True, False):
            cases = {s: n for (r, s), n in lacking.items() if r == reason and (s >= 0.5) == empty}
            if not cases:
                continue
            told = "; ".join(
                ", ".join(names) + (f" ({100 * share:.3g}% of draws)" if share < 1 else "")
                for share, names in cases.items()
            )
            message = f"The curve {words} within {REACH} °C of the data, so it has no {told}."
            remedy = "These are left empty." if empty else "Their rows are of the other draws."
            if reason == "never-zero" and empty and (instead := _lowest_crossings(rows)):
                remedy += f" For a limit, quote {instead} of its peak."
            yield Notice("undefined", message, remedy)
    if poor := [row.parameter for row in rows if "not-converged" in row.flag]:
        message = f"The draws of {', '.join(poor)} have not converged."
        yield Notice("not-converged", message, "Run longer with --draws.")


def _lowest_crossings(rows: Sequence[Summary]) -> str:
    """What stands in for the limits of a curve that only fades, as at 5% it does in rTPC."""
    percents = {
        row.parameter: row.parameter.rpartition("_")[2]
        for row in rows
        if row.parameter.startswith(("t_lower_", "t_upper_"))
    }
    least = min(percents.values(), key=float, default="")
    found = [
        r.parameter for r in rows if percents.get(r.parameter) == least and not np.isnan(r.median)
    ]
    return f"{' or '.join(found)}, where it is at {least}%" if found else ""
