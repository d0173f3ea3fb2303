"""Point estimates, intervals and Monte Carlo error, for many columns of draws at once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bugsflow.analysis.records import Notice, Summary
from bugsflow.arrays import Flags, Floats
from bugsflow.diagnostics.mixing import Mixing, ess_of_mean, in_blocks, measure, quantiles
from bugsflow.diagnostics.verdict import poorly_mixed
from bugsflow.errors import InputError
from bugsflow.inputs.table import listed

_MODE_MASS = 0.7  # the mode is looked for in the shortest interval with this much of the draws
_MODE_NODES = 201
_MODE_BANDWIDTH = 0.12  # of that interval


def check_interval(interval: float) -> None:
    if not 0 < interval < 1:
        remedy = "Give a probability between 0 and 1, such as 0.95."
        raise InputError(f"an interval cannot hold {interval:g} of the draws", remedy, "--interval")


def summarise(
    names: Sequence[str],
    draws: Floats,
    discrete: Flags,
    interval: float,
    *,
    chained: bool = True,
    measured: Mixing | None = None,
) -> list[Summary]:
    """A row for each column of `draws[chain, draw, column]`.

    Undefined (NaN) draws are flagged and left out; where most are, the row is empty. Draws that
    are not `chained` are in no chain's order, and have no Monte Carlo error, R-hat or ESS.
    Their mixing is not measured again if it is given.
    """
    check_interval(interval)
    table: list[list[float]] = []
    flags: list[str] = []
    for block, rows in in_blocks(draws):
        mixing = measured and measured.of(block)
        if chained and not mixing:
            mixing = measure(rows.transpose(1, 2, 0), discrete[block])
        with np.errstate(all="ignore"):
            numbers, flag = _block(rows, discrete[block], interval, mixing)
        table += numbers.tolist()
        flags += flag
    return [
        Summary(name, "", *row, flag)  # type: ignore[call-arg, arg-type]
        for name, row, flag in zip(names, table, flags, strict=True)
    ]


def _block(
    rows: Floats, discrete: Flags, interval: float, mixing: Mixing | None
) -> tuple[Floats, list[str]]:
    ordered = np.sort(rows.reshape(len(rows), -1))
    numbers, poor = np.full((len(rows), 12), np.nan), np.zeros(len(rows), bool)
    numbers[:, :8] = _estimates(ordered, discrete, interval)
    constant = (ordered[:, 0] == ordered[:, -1]) & np.isfinite(ordered[:, 0])
    numbers[constant, 0] = ordered[constant, 0]  # exactly, where a sum would round
    numbers[constant, 1] = 0
    if mixing:
        error = numbers[:, 1] / np.sqrt(ess_of_mean(rows.transpose(1, 2, 0)))
        numbers[:, 8] = np.where(constant, 0, error)
        numbers[:, 9:] = np.transpose([mixing.ess_bulk, mixing.ess_tail, mixing.rhat])
        poor = poorly_mixed(mixing)
    undefined = np.isnan(ordered[:, -1])
    for at in np.flatnonzero(undefined):
        defined = ordered[at, : np.searchsorted(ordered[at], np.nan)]
        numbers[at] = np.nan
        if len(defined) > ordered.shape[1] / 2:
            numbers[at, :8] = _estimates(defined[None], discrete[at, None], interval)
    return numbers, np.where(undefined, "undefined", np.where(poor, "not-converged", "")).tolist()


def undefined_notices(rows: Sequence[Summary]) -> list[Notice]:
    if not (undefined := [row.parameter for row in rows if "undefined" in row.flag]):
        return []
    message = (
        f"Some draws of {listed(undefined, 5)} are undefined. They are left out of the summary, "
        "which is empty if most are."
    )
    remedy = "Look for a missing value, a division by zero, or a log or root of a negative number."
    return [Notice("undefined", message, remedy)]


def flagged(row: Summary, flag: str) -> Summary:
    return replace(row, flag=f"{row.flag}; {flag}" if row.flag else flag)


def central(ordered: Floats, interval: float) -> Floats:
    """The median and the two ends of the equal-tailed interval, of each sorted row."""
    return quantiles(ordered, [0.5, (1 - interval) / 2, (1 + interval) / 2])


def _estimates(ordered: Floats, discrete: Flags, interval: float) -> Floats:
    median, lower, upper = central(ordered, interval)
    mode = np.empty(len(ordered))
    if not discrete.all():
        mode[~discrete] = _densest(ordered[~discrete])
    for row in np.flatnonzero(discrete):
        starts = np.flatnonzero(np.append(True, ordered[row, 1:] != ordered[row, :-1]))
        mode[row] = ordered[row, starts[np.diff(starts, append=ordered.shape[1]).argmax()]]
    mean = ordered.mean(axis=1)
    centred = ordered - mean[:, None]
    sd = np.sqrt(np.einsum("cd,cd->c", centred, centred) / (ordered.shape[1] - 1))
    return np.column_stack([mean, sd, median, mode, lower, upper, *_shortest(ordered, interval)])


def _shortest(ordered: Floats, mass: float) -> tuple[Floats, Floats]:
    size = ordered.shape[1]
    span = min(int(mass * size), size - 1)
    start = (ordered[:, span:] - ordered[:, : size - span]).argmin(axis=1)
    rows = np.arange(len(ordered))
    return ordered[rows, start], ordered[rows, start + span]


def _densest(ordered: Floats) -> Floats:
    """The peak of a kernel density estimate over the bulk of each row."""
    low, high = _shortest(ordered, _MODE_MASS)
    step = (high - low) / (_MODE_NODES - 1)
    edges = low[:, None] + step[:, None] * (np.arange(_MODE_NODES + 1) - 0.5)
    edges[:, 0], edges[:, -1] = low, np.nextafter(high, np.inf)
    counts = np.diff([row.searchsorted(at) for row, at in zip(ordered, edges, strict=True)])
    # Not `@`, which wakes BLAS's threads, and they then spin for longer than all of this takes.
    return low + step * np.einsum("cn,nm->cm", counts * 1.0, _smoother()).argmax(axis=1)


@cache
def _smoother() -> Floats:
    """A Gaussian kernel reflected at both ends, so that a mode on a bound is found there."""
    x = np.linspace(0, 1, _MODE_NODES)
    return np.exp(-0.5 * ((x - np.array([x, -x, 2 - x])[:, :, None]) / _MODE_BANDWIDTH) ** 2).sum(0)
