"""How a page holds its parts: deflated, and with each specification and column written once."""

import json
import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pydantic_core

from bugsflow.report.blocks import Column, Figure

type Packet = tuple[bytes, bytes]  # some HTML, and the store of its figures, each deflated


def to_json(value: object) -> str:
    """In a quarter of the time that the json module takes."""
    return pydantic_core.to_json(value, inf_nan_mode="null").decode()


def deflated(text: str) -> bytes:
    return zlib.compress(text.encode(), 4) if text else b""


def inflated(data: bytes) -> str:
    return zlib.decompress(data).decode() if data else ""


class Store:
    """Lines of JSON that refer to each other by number. The browser parses only what it draws."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}

    def add(self, figure: Figure) -> int:
        datasets = {
            name: {field: self._line(_packed(column)) for field, column in columns.items()}
            for name, columns in figure.datasets.items()
        }
        return self._line({"figure": figure.name, "spec": figure.spec, "datasets": datasets})

    def text(self) -> str:
        return "\n".join(self._lines)

    def _line(self, value: object) -> int:
        return self._lines.setdefault(to_json(value), len(self._lines))


def stored_figures(text: str) -> Iterator[Figure]:
    """The figures of a store's text."""
    lines = [json.loads(line) for line in text.split("\n") if line]
    for line in lines:
        if isinstance(line, dict) and "figure" in line:
            datasets = {
                name: {field: _unpacked(lines[at]) for field, at in columns.items()}
                for name, columns in line["datasets"].items()
            }
            yield Figure(line["figure"], line["spec"], datasets)


def _packed(column: Column) -> object:
    """Lists and integers as they are; arrays of floats as steps, in multiples of a power of ten.

    That power resolves at least a thousandth of the values' middle range, which is finer than a
    pixel and is not coarsened by a few far values.
    """
    if not isinstance(column, np.ndarray):
        return list(column)
    if column.dtype.kind != "f":
        return column.tolist()
    finite = np.isfinite(column)
    if not len(values := column[finite]):
        return [None] * len(column)
    ordered, tail = np.sort(values), len(values) // 10
    least, low, high, greatest = ordered[[0, tail, -1 - tail, -1]].tolist()
    spread, largest = high - low or greatest - least, max(-least, greatest)
    # Multiples must stay below 2^53, past which JavaScript's integers are inexact.
    power = math.floor(math.log10(max((spread or largest) / 1000, largest / 1e14, 1e-300)))
    steps = np.rint(values / 10.0**power).astype(np.int64)
    steps[1:] -= steps[:-1].copy()
    if len(steps) == len(column):
        return {"power": power, "steps": steps.tolist()}
    with_gaps = np.full(len(column), None)
    with_gaps[finite] = steps
    return {"power": power, "steps": with_gaps.tolist()}


def _unpacked(column: Any) -> Column:
    if isinstance(column, list):
        return column
    steps = np.array(column["steps"], float)
    return np.where(np.isnan(steps), np.nan, np.nancumsum(steps) * 10.0 ** column["power"])
