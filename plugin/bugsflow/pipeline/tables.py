"""The CSV files of a run."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from bugsflow.analysis.derived.result import Combined
from bugsflow.analysis.prior_results import PriorEffect
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import Bands, FitResult, Prior
from bugsflow.pipeline.check_tables import CHECK_TABLES
from bugsflow.sampler.samples import Timings
from bugsflow.storage import cell, replacing

type Rows = Iterable[Iterable[Any]]

_CRITERIA = ("dic", "p_d", "p_v", "waic", "p_waic", "looic")


class Named(Protocol):
    """A result that is named as a fit is."""

    @property
    def analysis(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def by(self) -> tuple[tuple[str, str], ...]: ...
    @property
    def warnings(self) -> tuple[Notice, ...]: ...


@dataclass(frozen=True)
class Layout[T: Named]:
    columns: Sequence[str]
    rows: Callable[[T], Rows]


def _records(kind: type, records: Callable[[FitResult], Iterable[Any]]) -> Layout[Any]:
    """A table whose columns are the fields of a dataclass."""
    names = [field.name for field in fields(kind)]
    return Layout(names, lambda fit: ([getattr(one, n) for n in names] for one in records(fit)))


def _fit_rows(fit: FitResult) -> Rows:
    criteria = fit.diagnosis.criteria if fit.diagnosis else None
    messages = [fit.verdict.message, *map(str, fit.warnings)]
    yield [
        criteria.n if criteria else None,
        fit.verdict.outcome,
        " | ".join(filter(None, messages)),
        *(getattr(criteria, name, None) for name in _CRITERIA),
        fit.standing.weight if fit.standing else None,
        fit.draws_file,
    ]


def _band_rows(fit: FitResult) -> Rows:
    if not fit.curve:
        return ()
    return zip(*(getattr(fit.curve.bands, one.name).tolist() for one in fields(Bands)), strict=True)


def _traits(one: FitResult | Combined) -> Iterable[Summary]:
    curve = one.derived if isinstance(one, Combined) else one.curve
    return curve.traits if curve else ()


TABLES: dict[str, Layout[Any]] = {
    "summary.csv": _records(Summary, lambda fit: fit.diagnosis.summary if fit.diagnosis else ()),
    "traits.csv": _records(Summary, _traits),
    "fits.csv": Layout(["n", "verdict", "message", *_CRITERIA, "weight", "draws_file"], _fit_rows),
    "curves.csv": Layout([field.name for field in fields(Bands)], _band_rows),
    "priors.csv": _records(Prior, lambda fit: fit.diagnosis.priors if fit.diagnosis else ()),
    "prior_influence.csv": _records(
        PriorEffect, lambda fit: fit.diagnosis.prior_influence if fit.diagnosis else ()
    ),
    "timings.csv": _records(
        Timings, lambda fit: [fit.diagnosis.sampling.timings] if fit.diagnosis else ()
    ),
    **{name: Layout(*parts) for name, parts in CHECK_TABLES.items()},
}


def header_of(columns: Sequence[str], by: Sequence[str]) -> list[str]:
    header = ["analysis", "group", "model", *columns]
    for column in by:
        while column in header:
            column = f"by_{column}"
        header.append(column)
    return header


def write_table[T: Named](layout: Layout[T], fits: Sequence[T], path: Path) -> None:
    by = list(dict.fromkeys(column for fit in fits for column, _ in fit.by))
    header = header_of(layout.columns, by)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_row(header) + "\n")
        for fit in fits:
            names = csv_row([fit.analysis, fit.group, fit.model])
            groups = csv_row(["", *(dict(fit.by).get(column) for column in by)])
            file.write("".join([f"{names},{csv_row(row)}{groups}\n" for row in layout.rows(fit)]))


def csv_row(values: Iterable[Any]) -> str:
    """Nearly all of a large run's millions of cells are finite numbers, which need no call."""
    return ",".join([f"{x:.15g}" if type(x) is float and not x - x else _field(x) for x in values])


def _field(value: Any) -> str:
    return _quoted(value) if isinstance(value, str) else cell(value)


@lru_cache(4096)
def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([cell(text), ""])  # an empty cell that stood alone would be quoted
    return line.getvalue().removesuffix(",\r\n")
