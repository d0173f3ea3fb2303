"""Simulated data as files that `bugsflow fit` and `bugsflow tpc` read, labelled as simulated."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from bugsflow.analysis.problem import Problem
from bugsflow.arrays import Floats, element_name
from bugsflow.errors import InputError
from bugsflow.inputs.table import listed
from bugsflow.storage import cell, replacing

_MOST_FILES = 10_000
_LABEL = {"origin": "simulated"}


@dataclass(frozen=True, eq=False)
class DataSet:
    data: dict[str, Any]
    truth: dict[str, Floats]


@dataclass(frozen=True)
class Study:
    """Data sets, and what their files must say of where they came from."""

    sets: Sequence[DataSet]
    source: Problem
    outcomes: Sequence[str]
    seed: int


def save(study: Study, path: Path, overwrite: bool) -> list[Path]:
    """No file appears unless all of them were written."""
    paths = _data_paths(study, path)
    truth = path.with_name(f"{path.stem}-truth.csv")
    if taken := [
        each for each in (*paths, truth) if each.is_dir() or (each.exists() and not overwrite)
    ]:
        remedy = "Choose another name with --out, or replace it with --overwrite."
        raise InputError(f"{taken[0]} exists already", remedy)
    try:
        with ExitStack() as stack:
            *files, of_truth = (stack.enter_context(replacing(each)) for each in (*paths, truth))
            _write(study, files, of_truth, path.suffix.lower() == ".csv")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}", "Choose another.") from None
    return [*paths, truth]


def _data_paths(study: Study, path: Path) -> list[Path]:
    kinds = (".csv",) if study.source.curve else (".csv", ".R")
    if path.suffix.lower() not in map(str.lower, kinds):
        cause = f"simulated data cannot be written as {path.name}"
        raise InputError(cause, f"End the name with {' or '.join(kinds)}.", "--out")
    if (count := len(study.sets)) == 1 or path.suffix.lower() == ".csv":
        return [path]
    if count > _MOST_FILES:
        remedy = f"Write {_MOST_FILES:,} or fewer, or one .csv."
        raise InputError(f"{count:,} files are too many", remedy, "--sets")
    return [path.with_stem(f"{path.stem}-{k:0{len(str(count))}}") for k in range(1, count + 1)]


def _write(study: Study, files: list[Path], of_truth: Path, as_table: bool) -> None:
    with _opened(of_truth) as truth_file, _opened(files[0]) as table_file:
        truth, table = (csv.writer(file, lineterminator="\n") for file in (truth_file, table_file))
        truth.writerow(["set", "parameter", "value"])
        for number, one in enumerate(study.sets, 1):
            truth.writerows([number, *row] for row in _true_values(one))
            if as_table:
                columns = _columns(study, one, number)
                table.writerows([map(cell, columns)] * (number == 1))
                table.writerows(zip(*columns.values(), strict=True))
            else:
                files[number - 1].write_text(_dump(study, one, number), encoding="utf-8")


def _opened(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="")


def _true_values(one: DataSet) -> Iterator[tuple[str, str]]:
    for name, values in one.truth.items():
        for at in np.flatnonzero(~np.isnan(values)).tolist():
            yield cell(element_name(name, values.shape, at)), _number(values.flat[at])


def _number(value: float) -> str:
    """Every digit, so that a fit of the file is the fit of the data."""
    return repr(float(value)).removesuffix(".0").replace("nan", "NA").replace("inf", "Inf")


def _writer(study: Study, name: str) -> Callable[[float], str]:
    if name in study.source.logical_data and name not in study.outcomes:
        return lambda value: "TRUE" if value else "FALSE"  # the model may pick elements by it
    return _number


def constants_left_out(study: Study) -> dict[str, str]:
    """The single numbers of a model's data, such as `N`, for which a table has no place."""
    data = study.sets[0].data
    single = [n for n in data if not np.ndim(data[n]) and n not in study.outcomes]
    return {name: _number(data[name]) for name in single}


def fits_a_table(study: Study) -> bool:
    data = study.sets[0].data
    # A table's text would be coded afresh, in alphabetical order and only if it occurs.
    if not study.source.curve and data.keys() & study.source.data.labels.keys():
        return False
    shapes = {np.shape(data[n]) for n in data if np.ndim(data[n]) or n in study.outcomes}
    return len(shapes) == 1 and len(shapes.pop()) < 2


def _columns(study: Study, one: DataSet, number: int) -> dict[str, Sequence[str]]:
    if number == 1 and not fits_a_table(study):
        cause = f"{listed(one.data)} are not plain numbers in columns of one length"
        raise InputError(cause, "End the name with .R.", "--out")
    columns: dict[str, Sequence[str]] = {
        name: [*map(cell if values.dtype == object else _writer(study, name), values.flat)]
        for name, values in one.data.items()
        if np.ndim(values) or name in study.outcomes
    }
    count = len(next(iter(columns.values())))
    own = ({"set": str(number)} if len(study.sets) > 1 else {}) | _LABEL
    for name, text in own.items():
        while name in columns:
            name += "_"
        columns[name] = [text] * count
    return columns


def _are_codes(values: Floats, labels: Sequence[str]) -> bool:
    return bool(labels) and bool(
        np.isin(values[~np.isnan(values)], range(1, len(labels) + 1)).all()
    )


def _dump(study: Study, one: DataSet, number: int) -> str:
    """R's `dump` format."""
    lines = [f"# SIMULATED by bugsflow (seed {study.seed}, set {number}). Nothing was measured."]
    labels: Mapping[str, Sequence[str]] = study.source.data.labels
    for name, values in one.data.items():
        text = ", ".join(map(_writer(study, name), np.ravel(values, order="F").tolist()))
        if values.ndim > 1:
            text = f"structure(c({text}), .Dim = c({', '.join(map(str, values.shape))}))"
        elif _are_codes(values, labels.get(name, ())):
            levels = ", ".join(json.dumps(label, ensure_ascii=False) for label in labels[name])
            text = f'structure(c({text}), levels = c({levels}), class = "factor")'
        elif values.ndim:
            text = f"c({text})"
        lines.append(f"{json.dumps(name, ensure_ascii=False)} <- {text}")
    return "\n".join([*lines, ""])
