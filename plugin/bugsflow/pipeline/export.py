"""`bugsflow.export`: draws as files for R."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from bugsflow.analysis.columns import Columns
from bugsflow.analysis.expressions import check_expressions
from bugsflow.api.arguments import Texts, as_temperatures, several
from bugsflow.api.derived import Derived
from bugsflow.api.fit import Fit
from bugsflow.api.frames import warn
from bugsflow.errors import InputError, suggestion
from bugsflow.inputs.table import listed
from bugsflow.pipeline.export_files import Sheet, write_coda, write_long, write_wide
from bugsflow.pipeline.export_sheets import Wanted, folder_sheets, sheet_of
from bugsflow.pipeline.published import Published

type Exported = str | PathLike[str] | Fit | Derived | Mapping[str, Fit | Derived]

_FORMATS = {
    "csv": ("draws.csv", write_long),
    "wide": ("wide", write_wide),
    "coda": ("coda", write_coda),
}
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[(]*[\])])")
_NO_PLAN = "The run's plan is missing from the folder's .bugsflow, or cannot be read"
_RUN_AGAIN = "Repeat the run to bring it back."


def export(
    source: Exported,
    out: str | PathLike[str] | None = None,
    *,
    format: str = "csv",
    analysis: Texts = (),
    group: Texts = (),
    model: Texts = (),
    parameters: Texts = (),
    expressions: Texts = (),
    temps: float | Sequence[float] = (),
) -> Path:
    """Write the draws of an output folder, a fit, a derived quantity, or several of those by name.

    `format` is `csv` (one long table), `wide` (a table for each fit) or `coda`. `out` is the file
    or folder to make, which is returned. `analysis`, `group`, `model` and `parameters` choose what
    to write. `expressions` add quantities, and `temps` each curve's value at those temperatures.
    """
    if format.lower() not in _FORMATS:
        remedy = f"{suggestion(format, _FORMATS)}Choose from {listed(_FORMATS)}."
        raise InputError(f"there is no format {format}", remedy, "--format")
    name, write = _FORMATS[format.lower()]
    wanted = Wanted(several(expressions), as_temperatures(temps).tolist())
    if isinstance(source, str | PathLike):
        usual, sheets = Path(source) / "export" / name, _of_folder(Path(source), wanted)
    else:
        named = source if isinstance(source, Mapping) else {"": source}
        usual, sheets = Path(name), [sheet_of(one, wanted, key) for key, one in named.items()]
    for key, chosen in (("analysis", analysis), ("group", group), ("model", model)):
        sheets = _chosen(sheets, key, several(chosen))
    choice = _Parameters(several(parameters))
    sheets = [replace(sheet, columns=partial(choice.of, sheet)) for sheet in sheets]

    target = Path(out or usual)
    try:
        _refuse_to_overwrite(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", target.parent) as staging:
            write(sheets, Path(staging) / name)
            choice.check_all_found()
            _refuse_to_overwrite(target)
            (Path(staging) / name).rename(target)
    except OSError as error:
        cause = f"the draws cannot be written here ({error.strerror})"
        raise InputError(cause, "Choose another place with --out.", str(target)) from None
    if poor := [each.names for each in sheets if each.names.verdict.outcome != "converged"]:
        titles = (" ".join(filter(None, (fit.analysis, fit.group, fit.model))) for fit in poor)
        warn([f"The draws of {listed(titles, 5)} have not converged. Do not report them yet."])
    return target


def _of_folder(out: Path, wanted: Wanted) -> list[Sheet]:
    folder = Published(out)
    if not folder.rows:
        raise InputError("no fit of this run has draws", "fits.csv gives the reasons.", str(out))
    if folder.plan:
        check_expressions(wanted.expressions, folder.examples() if wanted.expressions else ())
    elif wanted.expressions or wanted.temps:
        raise InputError(f"{_NO_PLAN}, so nothing new can be worked out", _RUN_AGAIN, str(out))
    else:
        warn([f"{_NO_PLAN}, so traits and derived quantities are left out. {_RUN_AGAIN}"])
    return list(folder_sheets(folder, wanted))


def _chosen(sheets: list[Sheet], key: str, names: Sequence[str]) -> list[Sheet]:
    known = dict.fromkeys(getattr(sheet.names, key) for sheet in sheets)
    for name in names:
        if name not in known:
            there = f"Choose from {listed(filter(None, known), 30)}." if any(known) else ""
            remedy = suggestion(name, known) + (there or "Leave it out.")
            raise InputError(f"no {key} with draws is named {name}", remedy, f"--{key}")
    return [sheet for sheet in sheets if not names or getattr(sheet.names, key) in names]


class _Parameters:
    """Keeps the columns that are asked for, by their own name or their variable's."""

    def __init__(self, texts: Sequence[str]) -> None:
        names = (name for text in texts for name in _COMMA_OUTSIDE_BRACKETS.split(text))
        self.wanted = {name.replace(" ", "") for name in names}
        self.met: dict[str, None] = {}
        self.found: set[str] = set()

    def of(self, sheet: Sheet) -> list[Columns]:
        parts = [part.where(np.array([*map(self._wants, part.names)])) for part in sheet.columns()]
        # A trait that a curve lacks has no value in any draw.
        parts = [part.where(~np.isnan(part.draws).all(axis=(0, 1))) for part in parts]
        return [part for part in parts if part.names]

    def check_all_found(self) -> None:
        for name in sorted(self.wanted - self.found):
            remedy = f"{suggestion(name, self.met)}There are {listed(self.met, 30)}."
            raise InputError(f"there are no draws of {name}", remedy, "--parameter")

    def _wants(self, name: str) -> bool:
        variable = name.partition("[")[0]
        self.met[variable] = None
        self.found |= (asked := self.wanted & {name.replace(" ", ""), variable})
        return bool(asked or not self.wanted)


def _refuse_to_overwrite(target: Path) -> None:
    if target.exists(follow_symlinks=False):
        remedy = "Move or delete it, or give a new name with --out."
        raise InputError("this exists already, and is never overwritten", remedy, str(target))
