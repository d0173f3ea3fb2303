"""Figures as files, drawn without a browser."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import unescape
from os import PathLike
from pathlib import Path

import numpy as np

from bugsflow.errors import InputError
from bugsflow.report.blocks import Column, Figure, Spec
from bugsflow.report.bundle import VEGA_LITE
from bugsflow.report.charts import THEME
from bugsflow.report.store import inflated, stored_figures
from bugsflow.user_files import saving

FORMATS = ("svg", "pdf", "png")
_PNG_SCALE = 4
_PACKET = re.compile(r'<script type="text/plain" id="packet-[\w-]+" data-name="([^"]*)">\S* (\S+)<')


@dataclass(frozen=True)
class Picture:
    """One figure of the report."""

    figure: Figure

    @property
    def spec(self) -> Spec:
        """Its Vega-Lite specification with its data, which Altair can edit."""
        datasets = {
            name: [
                dict(zip(columns, row, strict=True))
                for row in zip(*map(_values, columns.values()), strict=True)
            ]
            for name, columns in self.figure.datasets.items()
        }
        return {**self.figure.spec, "datasets": datasets, "config": THEME}

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as SVG, PDF or PNG, by the name's ending."""
        kind = checked_format(Path(path).suffix, str(path))
        with saving(path) as temporary:
            temporary.write_bytes(self.drawn(kind))

    def drawn(self, kind: str) -> bytes:
        import vl_convert

        if kind == "svg":
            return vl_convert.vegalite_to_svg(self.spec, VEGA_LITE).encode()
        if kind == "pdf":
            return vl_convert.vegalite_to_pdf(self.spec, VEGA_LITE)
        return vl_convert.vegalite_to_png(self.spec, VEGA_LITE, ppi=72 * _PNG_SCALE)

    def _repr_svg_(self) -> str:
        return self.drawn("svg").decode()

    def __repr__(self) -> str:
        return f"<figure: {self.figure.name}>"


class Pictures(dict[str, Picture]):
    """Figures by name."""

    @staticmethod
    def of(figures: Iterable[Figure]) -> "Pictures":
        found, taken = Pictures(), set[str]()
        for figure in figures:
            found[_unused(figure.name, taken, " ")] = Picture(figure)
        return found

    def save(self, folder: str | PathLike[str], format: str = "pdf") -> list[Path]:
        """Write each to a file of its own in a folder, and give their paths."""
        kind, taken = checked_format(format, "format"), set[str]()
        paths = [Path(folder, f"{_unused(_file_name(name), taken, '-')}.{kind}") for name in self]
        for path, picture in zip(paths, self.values(), strict=True):
            picture.save(path)
        return paths

    def __missing__(self, name: str) -> Picture:
        raise KeyError(f"no figure is called {name!r}. There are: {'; '.join(self)}")


def checked_format(name: str, where: str) -> str:
    if (kind := name.lower().removeprefix(".")) not in FORMATS:
        cause = f"a figure cannot be saved as {kind}" if kind else "the format is not given"
        raise InputError(cause, "Choose svg, pdf or png.", where)
    return kind


def figures_in_report(path: Path) -> Iterator[tuple[str, Figure]]:
    """Each figure that a report holds, after the name of its analysis, group and model."""
    text = path.read_text(encoding="utf-8", errors="replace")
    for found in _PACKET.finditer(text):
        for figure in stored_figures(inflated(b64decode(found[2]))):
            yield unescape(found[1]), figure


def figure_files(named: Iterable[tuple[str, Figure]], kind: str) -> Iterator[tuple[Path, Picture]]:
    """A folder for each fit and a file for each figure, apart even where case is ignored."""
    folders: dict[str, tuple[str, set[str]]] = {}
    taken: set[str] = set()
    for owner, figure in named:
        if owner not in folders:
            folders[owner] = _unused(_file_name(owner), taken, "-"), set()
        folder, files = folders[owner]
        name = _unused(_file_name(figure.name), files, "-")
        yield Path(folder, f"{name}.{kind}"), Picture(figure)


def _file_name(text: str) -> str:
    name = "-".join(re.findall(r"\w+", text)).encode()[:150].decode(errors="ignore")
    return name or "figure"


def _unused(name: str, taken: set[str], joint: str) -> str:
    found, count = name, 1
    while found.casefold() in taken:
        count += 1
        found = f"{name}{joint}{count}"
    taken.add(found.casefold())
    return found


def _values(column: Column) -> list[object]:
    if not isinstance(column, np.ndarray):
        return list(column)
    if column.dtype.kind != "f":
        return column.tolist()
    return np.where(np.isfinite(column), column, np.array(None)).tolist()
