"""Columns and arrays from Python's objects: lists, NumPy's arrays and pandas's."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.errors import InputError
from bugsflow.inputs.cells import read_columns
from bugsflow.inputs.grid import check_size
from bugsflow.inputs.table import Column, Table, number_label, tidy


class Logical(np.ndarray):
    """Floats that were TRUE and FALSE, on their way to a `Column`."""


def is_frame(value: Any) -> bool:
    # Asked without pandas, which is slow to import.
    return hasattr(value, "columns") and hasattr(value, "items")


def frame_table(frame: Any, name: str) -> Table:
    if not hasattr(frame, "items"):
        cause = f"a table cannot be made from a {type(frame).__name__}"
        raise InputError(cause, "Give a pandas DataFrame, or a dict of columns.", name)
    columns: dict[str, Column] = {}
    for key, values in frame.items():
        title = tidy(str(key))
        column = object_column(title, values, name)
        if title in columns:
            fault = InputError(f"two columns are named {title}", "Rename one of them.", name)
            column = replace(column, fault=fault)
        columns[title] = column
    sizes = {len(column.numbers): title for title, column in columns.items()}
    if len(sizes) > 1:
        told = ", ".join(f"{title} has {size}" for size, title in sizes.items())
        raise InputError(f"the columns differ in length: {told}", "Fill them out with None.", name)
    if not any(sizes):
        raise InputError("the table is empty", "Add the data.", name)
    rows = np.arange(max(sizes))
    return Table(name, columns, rows, rows + 1)


def records_table(records: list[Any], name: str) -> Table:
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError("the values have no names", "Give each value or column a name.", name)
    titles = dict.fromkeys(title for record in records for title in record)
    check_size(len(titles) * len(records), name)
    return frame_table({title: [row.get(title) for row in records] for title in titles}, name)


def is_factor(values: Any) -> bool:
    return hasattr(getattr(values, "array", values), "categories")


def object_column(name: str, values: Any, origin: str) -> Column:
    if is_factor(values):
        factor = getattr(values, "array", values)
        levels = tuple(_text(level) for level in factor.categories)
        cells = np.array([*levels, ""], object)[factor.codes]
        return replace(read_columns({name: cells})[name], cells=cells, levels=levels)
    array = as_array(values, name, origin)
    if array.ndim != 1:
        raise InputError(f"{name} is not a column", "Give one value for each row.", origin)
    if array.dtype != object:
        return Column(name, np.asarray(array), is_logical=isinstance(array, Logical))
    return read_columns({name: np.array([_text(cell) for cell in array], object)})[name]


def as_array(values: Any, name: str, origin: str) -> Floats | np.ndarray:
    """Floats with NaN for what is missing or, if some cell is not a number, objects."""
    if isinstance(values, dict) and all(str(key).isdigit() for key in values):
        values = list(values.values())  # a column as pandas's `to_json` writes it
    if hasattr(values, "isna"):
        values = np.ma.masked_array(np.asarray(values), np.asarray(values.isna()))
    try:
        array = values if isinstance(values, np.ndarray) else _nested(values)
    except ValueError:
        cause = f"the rows of {name} differ in length"
        raise InputError(cause, "Fill the short ones out with missing values.", origin) from None
    if array.dtype.kind in "biuf":
        numbers = np.asarray(np.ma.filled(array.astype(float), np.nan))
        is_logical = array.dtype == bool or isinstance(array, Logical)
        return numbers.view(Logical) if is_logical else numbers
    plain = np.ma.getdata(array)
    cells = np.array(plain.astype(str) if plain.dtype.kind in "mMS" else plain, object)
    cells[np.ma.getmaskarray(array)] = None
    kinds = set(map(type, cells.ravel())) - {type(None)}
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return cells.astype(float).view(Logical if kinds <= {bool, np.bool_} else np.ndarray)
    if any(issubclass(kind, Mapping | list | np.ndarray) for kind in kinds):
        remedy = "Give an array whose rows are all as long, filled out with missing values."
        raise InputError(f"{name} is a list of lists, not an array", remedy, origin)
    return cells


def _nested(values: Any) -> np.ndarray:
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        return np.ma.stack(values)
    array = np.asarray(values)
    # NumPy would turn the numbers beside a text into text.
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def _text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float | np.floating | bool):
        return "" if math.isnan(cell) else number_label(float(cell))
    return tidy(str(cell))
