"""Real temperatures, by site and period: readings, or each day's extremes, or mean and range."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.errors import InputError, suggestion
from bugsflow.inputs.columns import evaluate_column, is_bare_name, text_column
from bugsflow.inputs.table import Table, label_order, left_out
from bugsflow.inputs.temperatures import unit_named

# Each period as a format of its days.
PERIODS = {
    "year": "%Y",
    "month": "%Y-%m",
    "week": "%G-W%V",
    "day": "%Y-%m-%d",
    "month-of-year": "%m",
}
_WAYS = ({"temp"}, {"min", "max"}, {"mean", "range"})
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d{4})(\d\d)(\d\d)")
# Beyond any weather: such a value is in other units, or a code for a missing one.
_COLDEST, _HOTTEST = -90, 60
_PAST_MEASURED = 20  # °C, which moves that limit for an organism that was measured in such heat


@dataclass(frozen=True)
class Series:
    """Rows in the order of their sites and periods."""

    temp: Floats  # a reading or, with `daily_range`, a day's minimum or mean
    daily_range: Floats | None
    is_mean: bool
    starts: Integers  # the first row of each site and period, and then the number of rows
    places: dict[str, list[str]]  # the labels of each, by column
    notes: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        if self.daily_range is None:
            return "the readings"
        given = "mean and range" if self.is_mean else "minimum and maximum"
        return f"a Parton-Logan day of 24 hours for each {given}"


@dataclass(frozen=True)
class Layout:
    """What a table's columns hold. Each of `values` is a column, or an expression of them."""

    values: dict[str, str]  # under `temp`, or `min` and `max`, or `mean` and `range`
    by: Sequence[str] = ()
    time: str | None = None
    period: str | None = None

    def __post_init__(self) -> None:
        if set(self.values) not in _WAYS:
            cause = f"temperatures cannot be made of {' and '.join(self.values) or 'nothing'}"
            raise InputError(cause, "Give temp, or min and max, or mean and range.")
        if (self.time is None) != (self.period is None):
            remedy = f"Give the column of dates, and one of {', '.join(PERIODS)}."
            raise InputError("time and period go together", remedy)
        if self.period is not None and self.period not in PERIODS:
            remedy = f"{suggestion(self.period, PERIODS)}Choose from {', '.join(PERIODS)}."
            raise InputError(f"there is no period {self.period}", remedy, "--period")


def series_of(pieces: Iterable[Table], layout: Layout, measured_up_to: float = 0) -> Series:
    """A series from the pieces of one table. Only numbers are kept of each piece."""
    numbers: dict[tuple[str, ...], int] = {}
    codes, columns, missing, notes = [], [], [], list[str]()
    for table in pieces:
        values = {
            key: evaluate_column(table, text, f"--{key}") for key, text in layout.values.items()
        }
        _check_headings(table, layout)
        labels = dict(_labels(table, layout))
        known = ~np.isnan(list(values.values())).any(axis=0)
        if layout.time:
            known &= labels["period"] != ""
        missing.append(table.lines[~known])
        notes += table.notes
        columns.append(_checked(table, values, _hottest(measured_up_to))[:, known])
        keys = zip(*(each[known] for each in labels.values()), strict=True)
        found = (numbers.setdefault(key, len(numbers)) for key in keys)
        codes.append(np.fromiter(found, np.int32) if labels else np.zeros(known.sum(), np.int32))
    if not sum(map(len, codes)):
        raise InputError("no row has a temperature", "Check the columns.", table.name)
    places = sorted(numbers or [()], key=lambda key: [*map(_order, key)])
    rank = np.argsort([numbers.get(place, 0) for place in places]).astype(np.int32)
    code = rank[np.concatenate(codes)]
    temp, *ranges = np.concatenate(columns, axis=1)[:, np.argsort(code, kind="stable")]
    notes += left_out(table.name, np.concatenate(missing), "a temperature or date is missing")
    return Series(
        temp,
        ranges[0] if ranges else None,
        "mean" in layout.values,
        np.concatenate([[0], np.cumsum(np.bincount(code))]),
        {name: [place[at] for place in places] for at, name in enumerate(labels)},
        tuple(dict.fromkeys(notes)),
    )


def regimes(means: Sequence[float], ranges: Sequence[float], measured_up_to: float = 0) -> Series:
    """Every daily mean with every daily range."""
    mean, width = (x.ravel() for x in np.meshgrid(np.array(means, float), np.array(ranges, float)))
    if not (len(mean) and ((mean > _COLDEST) & (mean <= _hottest(measured_up_to))).all()):
        raise InputError("a mean is not a temperature in °C", "Give numbers.", "--mean")
    if not ((width >= 0) & (width < _HOTTEST)).all():
        raise InputError("a range is not a daily range in °C", "Give 0 or more.", "--range")
    places = {"range": [f"{x:g}" for x in width], "mean": [f"{x:g}" for x in mean]}
    return Series(mean, width, True, np.arange(len(mean) + 1), places)


def _hottest(measured_up_to: float) -> float:
    return max(_HOTTEST, measured_up_to + _PAST_MEASURED)


def _order(label: str) -> tuple[float, tuple[str, str]]:
    """Month 2 comes before month 10."""
    return int(label) if label.isdecimal() else np.inf, label_order(label)


def _check_headings(table: Table, layout: Layout) -> None:
    """A cool place's temperatures in Fahrenheit look just like a warm one's in °C."""
    for key, text in layout.values.items():
        if (
            is_bare_name(table, text)
            and unit_named(table.column(text.strip()).name) == "fahrenheit"
        ):
            converted = f"`{text}` / 1.8" if key == "range" else f"(`{text}` - 32) / 1.8"
            remedy = f"Write {converted}. If it is in °C, rename the column."
            raise InputError(f"{text} is named as if in Fahrenheit", remedy, f"--{key}")


def _checked(table: Table, values: dict[str, Floats], hottest: float) -> Floats:
    """The temperatures and, if there are any, the daily ranges."""

    def refuse(bad: Flags, key: str, why: str, remedy: str) -> None:
        if bad.any():
            cause = f"{key} is {values[key][bad.argmax()]:g}, {why}"
            raise InputError(cause, remedy, table.place(int(bad.argmax())))

    for key, x in values.items():
        remedy = (
            "Convert Fahrenheit with (T - 32) / 1.8, and leave a missing value empty. "
            f"If it is real heat, write pmin(T, {hottest:g})."
        )
        refuse((x < _COLDEST) | (x > hottest), key, "which does not look like °C", remedy)
    if "min" in values:
        refuse(values["max"] < values["min"], "max", "which is below min", "Correct the row.")
        return np.array([values["min"], values["max"] - values["min"]])
    if "mean" in values:
        refuse(values["range"] < 0, "range", "which is negative", "Correct the row.")
        return np.array([values["mean"], values["range"]])
    return values["temp"][None]


def _labels(table: Table, layout: Layout) -> Iterator[tuple[str, np.ndarray]]:
    for name in layout.by:
        labels = text_column(table, name)
        yield table.column(name).name, np.where(labels == "", "NA", labels)
    if layout.time and layout.period:
        times, codes = table.column(layout.time, "--time").coded
        periods = ["", *(_period(text[:10], PERIODS[layout.period]) for text in times)]
        found = np.array(periods, object)[codes[table.rows]]
        if (bad := np.equal(found, np.array(None))).any():
            row = int(bad.argmax())
            raise InputError(
                f"{times[codes[table.rows[row]] - 1][:40]} is not a date with its year first",
                "Write dates as 2020-06-30, since 01/02/2020 could be either of two days. "
                "Or name a column of periods under `by`.",
                table.place(row),
            )
        yield "period", found


@lru_cache(maxsize=1 << 15)
def _period(text: str, form: str) -> str | None:
    if match := _DATE.match(text):
        try:
            return date(*(int(part) for part in match.groups() if part)).strftime(form)
        except ValueError:
            return None
    return None
