"""Rate summation: each draw's curve, averaged over the temperatures of each site and period.

The curve is worked out once, on a grid. A period is then a set of weights on that grid, so the
work does not grow with hours times draws, and periods are taken a block at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bugsflow.analysis.derived.draws import interval_of, share_above, undefined_in
from bugsflow.analysis.derived.quantity import Quantity
from bugsflow.analysis.derived.result import Forecast
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Floats, Integers, column_blocks
from bugsflow.inputs.series import Series

_STEP = 0.05  # °C between the grid's temperatures, where memory allows
_GRID_NUMBERS = 1 << 25
_BLOCK_NUMBERS = 1 << 20


def _day() -> Floats:
    """Parton and Logan's day, hour by hour from sunrise, as shares of its range above its minimum.

    The sun is up from 6 to 18 h, the peak lags noon by 1.5 h, and the night cools with a time
    constant of 4 h.
    """
    hours = np.arange(12)
    sunset, dawn = np.sin(12 * np.pi / 15), np.exp(-3)
    night = sunset * (np.exp(-hours / 4) - dawn) / (1 - dawn)
    return np.concatenate([np.sin(np.pi * hours / 15), night])


DAY = _day()
_MINIMUM_BELOW_MEAN = 0.5 - 0.0575824  # of the range, for this day of 12 hours


def hours_of(series: Series, rows: slice) -> Floats:
    """[row, hour]: one temperature for each row, or a day's 24."""
    temp = series.temp[rows, None]
    if series.daily_range is None:
        return temp
    return temp + series.daily_range[rows, None] * (DAY - _MINIMUM_BELOW_MEAN * series.is_mean)


def forecast_of(
    quantity: Quantity, series: Series, threshold: float, interval: float, *, of_traits: bool
) -> Forecast:
    """Average the quantity or, with `of_traits`, each trait before the formula joins them."""
    curves = [trait.at for trait in quantity.traits.values()] if of_traits else [quantity.at]
    grid = _grid(series, _GRID_NUMBERS // (quantity.draws * len(curves)))
    tables = np.empty((len(curves), len(grid), quantity.draws))
    for block in column_blocks(len(grid), quantity.draws):
        for table, curve in zip(tables, curves, strict=True):
            table[block] = curve(grid[block, None])

    columns = np.empty((7, len(series.starts) - 1))
    for block in _blocks(series, quantity.draws * len(curves)):
        weights = _weights(series, block, grid)
        mean = weights @ grid
        averages = [weights @ table for table in tables]
        values = quantity.combine(mean[:, None], averages) if of_traits else averages[0]
        columns[:, block] = (
            mean,
            *interval_of(values, interval),
            share_above(values, threshold),
            interval_of(quantity.at(mean[:, None]), interval)[0],
            undefined_in(values),
        )
    mean, median, lower, upper, above, at_mean, excluded = columns
    rows = np.diff(series.starts)
    return Forecast(rows, mean, median, lower, upper, above, at_mean, excluded.astype(int))


def unmeasured_notices(quantity: Quantity, series: Series) -> list[Notice]:
    ranges = [trait.measured for trait in quantity.traits.values() if trait.measured]
    if not ranges:
        return []
    coldest, hottest = max(ends[0] for ends in ranges), min(ends[1] for ends in ranges)
    blocks = (hours_of(series, rows) for rows in column_blocks(len(series.temp), len(DAY)))
    beyond = sum(((hours < coldest) | (hours > hottest)).mean(axis=1).sum() for hours in blocks)
    if not beyond:
        return []
    message = (
        f"{100 * beyond / len(series.temp):.3g}% of the temperatures lie outside those at which "
        f"every trait was measured ({coldest:g} to {hottest:g} °C)."
    )
    return [Notice("extrapolated", message, "There the prediction rests on the curves' shapes.")]


def _grid(series: Series, most: int) -> Floats:
    """The series' own temperatures if they are few, which is exact. Otherwise even steps."""
    own = np.empty(0)
    least, greatest = np.inf, -np.inf
    for rows in column_blocks(len(series.temp), len(DAY), _BLOCK_NUMBERS):
        hours = hours_of(series, rows)
        least, greatest = min(least, hours.min()), max(greatest, hours.max())
        if len(own) <= most:
            own = np.union1d(own, hours)
    steps = min(most, int((greatest - least) / _STEP) + 2)
    return own if len(own) <= min(most, max(steps, 2000)) else np.linspace(least, greatest, steps)


def _blocks(series: Series, numbers_each: int) -> Iterator[slice]:
    """Runs of periods whose draws fit in a block."""
    periods = len(series.starts) - 1
    for block in column_blocks(periods, numbers_each, _BLOCK_NUMBERS):
        yield slice(block.start, min(block.stop, periods))


def _weights(series: Series, periods: slice, grid: Floats) -> Any:
    """[period, grid]: each hour is shared between the two temperatures on either side of it."""
    from scipy.sparse import csr_array

    starts: Integers = series.starts[periods.start : periods.stop + 1]
    weights = csr_array((len(starts) - 1, len(grid)))
    step = _BLOCK_NUMBERS // (1 if series.daily_range is None else len(DAY))
    for first in range(starts[0], starts[-1], step):
        rows = np.arange(first, min(first + step, starts[-1]))
        hours = hours_of(series, slice(rows[0], rows[-1] + 1))
        period = np.repeat(np.searchsorted(starts, rows, "right") - 1, hours.shape[1])
        place = np.interp(hours.ravel(), grid, np.arange(len(grid)))
        each = 1 / (np.diff(starts)[period] * hours.shape[1])
        for end, share in ((np.floor, 1 - place % 1), (np.ceil, place % 1)):
            weights += csr_array((share * each, (period, end(place).astype(int))), weights.shape)
    weights.eliminate_zeros()  # 0 times a value that is infinite or undefined is NaN
    return weights
