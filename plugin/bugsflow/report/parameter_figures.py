"""Figures of parameters: traces, priors under posteriors, and intervals side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from bugsflow.analysis.records import Summary
from bugsflow.analysis.result import Trace
from bugsflow.arrays import Floats
from bugsflow.report.blocks import Column, Figure, Spec
from bugsflow.report.charts import (
    BLUE,
    GREY,
    VERMILION,
    axis,
    chain_colours,
    chart,
    coarse,
    colours,
    layer,
    tooltip,
)
from bugsflow.report.density import central_range, smooth_density

_COLOURS = {"Prior": GREY, "Posterior": BLUE, "Exact": VERMILION}
_MOST_BARS = 50
_ROUNDING = 1e-11  # draws that differ by a smaller share are of a constant, such as sum(p)
_WIDEST_PRIOR = 6  # times the posterior's range; of a wider prior only the near part is drawn


def trace_figure(trace: Trace, thin: int, points: int, title: str = "") -> Figure:
    """Each chain against the iteration, at no more than `points` evenly spaced draws."""
    stride = -(-len(trace.kept) // points)
    draws, iterations = trace.draws[:, ::stride], (trace.kept[::stride] + 1) * thin
    chains = np.arange(1, len(draws) + 1)
    spec = chart(
        440,
        110,
        layer(
            "draws",
            {"type": "line", "strokeWidth": 0.7, "opacity": 0.75},
            x=axis("iteration", "Iteration after tuning", zero=True, nice=False),
            y=axis("value", title or trace.parameter, draws, ticks=4),
            color=chain_colours("right"),
            tooltip=tooltip(["chain"]),
        ),
    )
    columns: dict[str, Column] = {
        "chain": np.repeat(chains, len(iterations)),
        "iteration": np.tile(iterations, len(chains)),
        "value": coarse(draws.ravel()),
    }
    return Figure(f"Trace of {trace.parameter}", spec, {"draws": columns})


def posterior_figure(trace: Trace, points: int, title: str = "", *, large: bool = False) -> Figure:
    """A posterior over its prior, with the exact answer if one is known."""
    draws = _finite(trace.draws)
    prior = _finite(trace.prior)
    if draws[-1] - draws[0] <= _ROUNDING * max(-draws[0], draws[-1]):
        draws = np.full_like(draws, draws[0])
    whole = trace.discrete or bool((draws == draws.round()).all())
    as_bars = bool(draws[0] == draws[-1]) or (whole and len(np.unique(draws)) <= _MOST_BARS)
    x, heights = _masses(draws, prior) if as_bars else _densities(draws, prior, points)
    datasets: dict[str, dict[str, Column]] = {
        name: {"value": x, "height": height} for name, height in heights.items()
    }
    if trace.reference:
        datasets["Exact"] = {"value": trace.reference.x, "height": trace.reference.density}
    names = [name for name in _COLOURS if name in datasets]
    colour = colours(
        names, [_COLOURS[name] for name in names], symbolType="square", symbolOpacity=0.7
    )
    measure = "Probability" if as_bars else "Density"
    across = axis(
        "value", title or trace.parameter, x, ticks=4, nice=False, padding=14 if as_bars else 0
    )
    if whole and 0 < np.ptp(x) < 10:
        across["axis"] |= {"values": np.arange(np.ceil(x[0]), x[-1] + 1).tolist(), "format": "d"}
    up = axis("height", measure, heights["Posterior"], ticks=3, zero=True) | {"stack": None}
    marks = _bar_marks(x) if as_bars else _DENSITY_MARKS
    layers = [
        layer(
            name,
            marks[name],
            x=across,
            y=up,
            color={**colour, "datum": name},
            tooltip=tooltip(value="Value", height=f"{name} {measure.lower()}"),
        )
        for name in names
    ]
    spec = chart(440, 160, *layers) if large else chart(290, 130, *layers)
    return Figure(f"Prior and posterior of {trace.parameter}", spec, datasets)


def elements_figure(variable: str, rows: Sequence[Summary]) -> Figure:
    """The median and interval of each element of an array, in order."""
    columns = _interval_columns([f"{row.parameter} {row.label}".strip() for row in rows], rows)
    columns["position"] = np.arange(1, len(rows) + 1)
    in_order = all(row.parameter == f"{variable}[{at}]" for at, row in enumerate(rows, 1))
    x = axis(
        "position", "Index" if in_order else "Element, in the table's order", nice=False, padding=10
    )
    x["axis"]["tickMinStep"] = 1
    y = axis("median", variable, np.asarray(columns["median"]), ticks=4)
    width, point = (440, 28) if len(rows) <= 60 else (910, 12)
    spec = chart(width, 150, *_interval_layers("y", y, point, x=x))
    return Figure(f"Elements of {variable}", spec, {"intervals": columns})


def groups_figure(title: str, rows: Mapping[str, Summary], by: str = "") -> Figure:
    """One quantity's median and interval in each group. If `by` names those, flags are shown."""
    columns = _interval_columns(list(rows), list(rows.values()))
    y = {
        "field": "name",
        "type": "nominal",
        "sort": None,
        "scale": {"domain": list(rows)},
        "axis": {"title": by or None, "labelLimit": 170, "grid": True, "gridColor": "#F0F0F0"},
    }
    x = axis("median", title, np.asarray(columns["median"]))
    x["axis"]["orient"] = "top"  # where it is seen first, however long the list
    columns["fill"] = ["#FFFFFF" if row.flag and by else BLUE for row in rows.values()]
    line, point = _interval_layers("x", x, 28, y=y)
    point["mark"] |= {"stroke": BLUE, "strokeWidth": 1}
    point["encoding"]["fill"] = {"field": "fill", "type": "nominal", "scale": None}
    spec = chart(440, 14 * len(rows) + 10, line, point)
    return Figure(f"{title} by group", spec, {"intervals": columns})


def _interval_columns(names: Sequence[str], rows: Sequence[Summary]) -> dict[str, Column]:
    numbers = {
        field: np.array([getattr(row, field) for row in rows], dtype=float)
        for field in ("median", "lower", "upper")
    }
    return {"name": names, **numbers}


def _interval_layers(channel: str, value: Spec, size: int, **position: Spec) -> list[Spec]:
    shared = {
        **position,
        "tooltip": tooltip(["name"], median="Median", lower="Lower", upper="Upper"),
    }
    ends = {channel: {**value, "field": "lower"}, f"{channel}2": {"field": "upper"}}
    return [
        layer("intervals", {"type": "rule", "color": BLUE, "opacity": 0.55}, **shared, **ends),
        layer(
            "intervals",
            {"type": "circle", "color": BLUE, "size": size, "opacity": 1},
            **shared,
            **{channel: value},
        ),
    ]


_DENSITY_MARKS: dict[str, Spec] = {
    "Prior": {"type": "area", "fillOpacity": 0.35, "line": {"strokeWidth": 1}},
    "Posterior": {"type": "area", "fillOpacity": 0.4, "line": {"strokeWidth": 1.5}},
    "Exact": {"type": "line", "strokeWidth": 1.8, "strokeDash": [5, 3]},
}


def _bar_marks(values: Floats) -> dict[str, Spec]:
    width = int(np.clip(160 / (np.ptp(values) + 1), 2, 24))
    return {
        "Prior": {"type": "bar", "size": width, "opacity": 0.45, "orient": "vertical"},
        "Posterior": {"type": "bar", "size": width / 2, "orient": "vertical"},
        "Exact": {"type": "circle", "opacity": 1},
    }


def _finite(draws: Floats | None) -> Floats:
    """In order."""
    return np.empty(0) if draws is None else np.sort(draws[np.isfinite(draws)])


def _masses(draws: Floats, prior: Floats) -> tuple[Floats, dict[str, Floats]]:
    values = np.union1d(draws, prior)
    if len(values) > _MOST_BARS:
        values = np.unique(draws)
    return values, {
        name: (sample[:, None] == values).mean(axis=0)
        for name, sample in (("Posterior", draws), ("Prior", prior))
        if len(sample)
    }


def _densities(draws: Floats, prior: Floats, points: int) -> tuple[Floats, dict[str, Floats]]:
    x = _grid(draws, prior, points)
    heights = {"Posterior": smooth_density(draws, x)}
    if len(prior):
        # A spike, as dgamma(0.001, 0.001) has at 0, would flatten the posterior: leave it out.
        density = smooth_density(prior, x)
        heights["Prior"] = np.where(density < 4 * heights["Posterior"].max(), density, np.nan)
    return x, heights


def _grid(draws: Floats, prior: Floats, points: int) -> Floats:
    """Points that are close together under the posterior, however wide the prior is."""
    low, high = central_range(draws)
    least, greatest = central_range(prior) if len(prior) else (low, high)
    start, end = min(low, least), max(high, greatest)
    if end - start > _WIDEST_PRIOR * (width := high - low):
        start, end = max(start, low - width / 4), min(end, high + width / 4)
    # A margin, and a point just past each end, so that a bound is drawn as an upright edge.
    outside = np.array([0.002, 0.04]) * (end - start)
    parts = [
        start - outside,
        np.linspace(start, end, points // 3),
        np.linspace(low, high, points),
        end + outside,
    ]
    return np.unique(np.concatenate(parts))
