"""A model's data and initial values, from files or from Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bugsflow.arrays import Arrays
from bugsflow.errors import InputError, suggestion
from bugsflow.inputs.data import Data
from bugsflow.inputs.entries import INITS_LIST, Entry, entries, is_named_list
from bugsflow.inputs.formats import check_sheet, read_file
from bugsflow.inputs.objects import records_table
from bugsflow.inputs.rectangular import join_rectangles
from bugsflow.inputs.sets import apply_set
from bugsflow.inputs.table import Column, listed, matching_names
from bugsflow.language.tree import Dialect


def read_data(
    paths: Sequence[Path | str],
    sets: Sequence[str] = (),
    factors: Sequence[str] = (),
    dialect: Dialect | None = None,
    sheet: str | None = None,
) -> Data:
    """Merge the files. `dialect` decides only an array whose order the file leaves open."""
    names = [Path(path).name for path in paths]
    notes: list[str] = []
    found: list[Entry] = []
    check_sheet(paths, sheet)
    contents = {str(path): read_file(path, dialect, sheet) for path in paths}
    join_rectangles(contents)
    for path, name in zip(paths, names, strict=True):
        read = _entries(contents[str(path)], name, notes)
        # Files of one name are told apart by their folders.
        found += read if names.count(name) == 1 else [replace(e, origin=str(path)) for e in read]
    return _data(_merged(found), sets, factors, notes)


def as_data(values: Any, sets: Sequence[str] = (), factors: Sequence[str] = ()) -> Data:
    """Data from a dict of numbers, lists and arrays, from a DataFrame or Table, or from None."""
    notes: list[str] = []
    found = _entries({} if values is None else values, "data", notes)
    return _data(_merged(found), sets, factors, notes)


def read_inits(paths: Sequence[Path | str], dialect: Dialect | None = None) -> list[Arrays]:
    """One set of initial values for each file, or for each list in a file that holds several."""
    return [
        chain for path in paths for chain in as_inits(read_file(path, dialect), Path(path).name)
    ]


def as_inits(values: Any, origin: str = "inits") -> list[Arrays]:
    chains: list[Arrays] = []
    for chain in _chains(values):
        found = _merged(entries(chain, origin, []))
        chains.append(
            {name: _start(entry) for name, entry in found.items() if not name.startswith(".")}
        )
    return chains


def _chains(values: Any) -> list[Any]:
    if isinstance(values, list | tuple):
        return list(values)
    if isinstance(values, Mapping):
        lists = {
            str(name): value
            for name, value in values.items()
            if is_named_list(value) or (isinstance(value, list) and any(map(is_named_list, value)))
        }
        # `inits <- list(list(...), list(...))`, or `inits1 <- list(...)` and `inits2 <- list(...)`.
        chosen = [value for name, value in lists.items() if INITS_LIST.search(name)]
        if chosen := chosen or list(lists.values()):
            return [
                chain
                for value in chosen
                for chain in (value if isinstance(value, list) else [value])
            ]
    return [] if values is None else [values]


def _start(entry: Entry) -> np.ndarray:
    if entry.column.is_word.any() and not entry.column.levels:
        remedy = "Write numbers, or NA for those that bugsflow should choose."
        raise InputError(f"the initial value of {entry.name} is text", remedy, entry.origin)
    return entry.values()[0]


def _entries(found: Any, origin: str, notes: list[str]) -> list[Entry]:
    if not isinstance(found, list):
        return list(entries(found, origin, notes))
    # A list of JSON's records is a table; several of R's lists in one file merge.
    if all(
        isinstance(part, dict) and not any(isinstance(v, np.ndarray) for v in part.values())
        for part in found
    ):
        return list(entries(records_table(found, origin), origin, notes))
    return [entry for part in found for entry in entries(part, origin, notes)]


def _merged(found: Iterable[Entry]) -> dict[str, Entry]:
    merged: dict[str, Entry] = {}
    for entry in found:
        first = merged.setdefault(entry.name, entry)
        if first is entry or first.column.fault or first.agrees_with(entry):
            continue
        places = (
            f"{first.origin} and {entry.origin}" if first.origin != entry.origin else entry.origin
        )
        cause = f"{entry.name} is given twice, with different values, in {places}"
        fault = InputError(cause, "Remove or rename one of them.")
        if first.lines is None and entry.lines is None:
            raise fault
        # Tables often share the name of a column, such as `id`, that the model does not use.
        merged[entry.name] = replace(first, column=Column(entry.name, np.zeros(0), fault=fault))
    return merged


def _data(
    found: dict[str, Entry], sets: Sequence[str], factors: Sequence[str], notes: list[str]
) -> Data:
    data = Data(notes=tuple(notes))
    matches = {name: matching_names(name, found) for name in factors}
    coded = {names[0] for names in matches.values() if len(names) == 1}
    for name, entry in found.items():
        _add(data, entry, as_factor=name in coded)
    # A column of nothing but T is read as a label, whose code is 1.
    logical = {name for name, labels in data.labels.items() if labels == ("T",)} - coded
    logical |= {name for name, entry in found.items() if entry.column.is_logical} - {*data.labels}
    for text in sets:
        name = apply_set(data, text, logical)
        if matches.get(name) == []:
            values = data.arrays[name]
            _add(data, Entry(Column(name, values.ravel()), values.shape, "--set"), as_factor=True)
            logical.discard(name)
            del matches[name]
    for name, names in matches.items():
        if len(names) != 1:
            remedy = f"{suggestion(name, found)}The data have {listed(names or found)}."
            raise InputError(f"the data have no column {name}", remedy, "--factor")
    return replace(data, logical=frozenset(logical))


def _add(data: Data, entry: Entry, as_factor: bool) -> None:
    data.origins[entry.name] = entry.origin
    if entry.lines is not None:
        data.lines[entry.name] = entry.lines
    try:
        data.arrays[entry.name], labels = entry.values(as_factor)
    except InputError as fault:
        data.faults[entry.name] = fault
    else:
        if labels:
            data.labels[entry.name] = labels
