"""A fit's netCDF file: ArviZ's groups, and beside them the rest of what the sampler returned."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bugsflow import spill
from bugsflow.analysis.groups import Group, groups_of, stored_name
from bugsflow.analysis.problem import Problem
from bugsflow.arrays import Floats
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.errors import InputError
from bugsflow.sampler.samples import (
    Bookmark,
    Elements,
    Monitor,
    Observations,
    PlannedStep,
    Samples,
    Timings,
    Unmonitored,
)

FORMAT = 1
# Equal observations share a column of log likelihoods. ArviZ needs a column for each, which is
# written unless that would add more than this many numbers to the file.
_MOST_REPEATS = 4_000_000
_OWN = "bugsflow_layout"
_PLAIN_FIELDS = ("deviance_at_mean", "conditional", "verdict", "warnings", "plan", "tune", "thin")
_REFIT = "Fit the model again."


class AnotherModel(InputError):
    """The file is whole, but holds a fit of something else."""


def save(path: Path, problem: Problem, samples: Samples, seed: int) -> None:
    chains, draws, width = samples.log_likelihood.shape
    observed = list(samples.observations.values())
    columns = np.concatenate([np.zeros(0, int), *(each.columns for each in observed)])
    pointwise = chains * draws * (len(columns) - width) <= _MOST_REPEATS
    elements = [each.elements for each in samples.monitors.values()]
    elements += [each.elements for each in observed]
    positions = [each.positions for each in elements]
    positions += [own for each in samples.unmonitored for own in each.positions.values()]
    own = Group()
    own.variables = {
        "positions": (("position",), np.concatenate([np.zeros(0, int), *positions])),
        "discrete": (("element",), np.concatenate([[], *(e.discrete for e in elements)])),
        "columns": (("observation",), columns),
    }
    if not pointwise:
        own.variables["log_likelihood"] = ("chain", "draw", "column"), samples.log_likelihood
    if samples.log_likelihood_at_mean is not None:
        own.variables["at_mean"] = ("column",), samples.log_likelihood_at_mean
    for at, each in enumerate(samples.unmonitored):
        if each.draws.size:
            own.variables[f"unmonitored_{at}"] = ("chain", f"draw_{at}", f"node_{at}"), each.draws
    for at, chain in enumerate(samples.bookmark.chains if samples.bookmark else ()):
        own.variables[f"chain_{at}"] = (f"number_{len(chain)}",), chain
    facts = {
        "fingerprint": problem.fingerprint,
        "seed": seed,
        "elements": [(e.variable, list(map(int, e.shape)), len(e.positions)) for e in elements],
        "stochastic": [bool(monitor.stochastic) for monitor in samples.monitors.values()],
        "log_likelihood": samples.log_likelihood.shape,
        "samples": {name: getattr(samples, name) for name in (*_PLAIN_FIELDS, "timings")},
        "unmonitored": [
            (each.every, {name: len(own) for name, own in each.positions.items()})
            for each in samples.unmonitored
        ],
        "bookmark": samples.bookmark and samples.bookmark.facts,
    }
    with h5py.File(path, "w", track_order=True) as file:
        file.attrs["bugsflow_format"] = FORMAT
        file.attrs["model"] = problem.text
        file.attrs["bugsflow"] = json.dumps(facts, default=_plain)
        for name, group in (groups_of(samples, pointwise) | {_OWN: own}).items():
            _write(file.create_group(name, track_order=True), name, group)


def load(path: Path, problem: Problem | None) -> tuple[Samples, int]:
    """The samples and the seed that `save` wrote: for this problem, if one is given."""
    try:
        with h5py.File(path, "r") as file:
            if not np.array_equal(np.ravel(file.attrs.get("bugsflow_format", 0)), [FORMAT]):
                raise InputError("this version of bugsflow did not write it", _REFIT, str(path))
            facts = json.loads(file.attrs["bugsflow"])
            if problem and facts["fingerprint"] != problem.fingerprint:
                raise AnotherModel("it holds a fit of another model or data", _REFIT, str(path))
            return _read(file, facts), facts["seed"]
    except spill.NoRoom:
        raise
    except (OSError, KeyError, RuntimeError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError("it is missing or damaged", _REFIT, str(path)) from error


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else asdict(value)


def _write(target: Any, group_name: str, group: Group) -> None:
    """A netCDF group is an HDF5 one whose axes are dimension scales.

    h5netcdf would write the same, but takes longer than most curves take to sample.
    """
    sizes = {
        axis: size
        for axes, values in group.variables.values()
        for axis, size in zip(axes, values.shape, strict=True)
    }
    scales = {}
    for axis, size in sizes.items():
        labels = group.coordinates.get(axis, np.arange(size))
        dtype = h5py.string_dtype() if labels.dtype == object else np.int32
        scales[axis] = _dataset(target, axis, labels.astype(dtype))
        h5py.h5ds.set_scale(scales[axis], axis.encode())
    for name, (axes, values) in group.variables.items():
        dtype = values.dtype
        if group_name == _OWN and name.startswith("unmonitored"):
            dtype = _narrowest(values, np.int8, np.int16)
        elif "log_likelihood" in (group_name, group_name == _OWN and name):
            dtype = _narrowest(values, np.float32)
        if len(parts := spill.parts(values.shape)) == 1:
            stored = _dataset(target, name, values.astype(dtype, "C", copy=False))
        else:
            stored = (large := target.create_dataset(name, values.shape, dtype)).id
            for part in parts:
                large[part] = spill.fetched(values[part]).astype(dtype, copy=False)
        for at, axis in enumerate(axes):
            h5py.h5ds.attach_scale(stored, scales[axis], at)


def _dataset(group: Any, name: str, values: np.ndarray) -> Any:
    """The id of a new dataset. `create_dataset` takes half as long again, over its options."""
    kind = h5py.h5t.py_create(values.dtype, logical=True)
    stored = h5py.h5d.create(group.id, name.encode(), kind, h5py.h5s.create_simple(values.shape))
    stored.write(h5py.h5s.ALL, h5py.h5s.ALL, values)
    return stored


def _narrowest(values: Floats, *kinds: type) -> Any:
    """The first kind of number that loses nothing."""
    with np.errstate(invalid="ignore", over="ignore"):
        for kind in kinds:
            parts = (spill.fetched(values[part]) for part in spill.parts(values.shape))
            if values.dtype == kind or all((part.astype(kind) == part).all() for part in parts):
                return kind
    return values.dtype


def _fill(table: Floats, columns: Any, stored: Any, own: Any = slice(None)) -> None:
    """Set some columns of `table[chain, draw, column]` from a dataset's, a part at a time."""
    for part in spill.parts(stored.shape):
        rows = table[part]
        rows[..., columns] = stored[part].reshape(*rows.shape[:-1], -1)[..., own]


def _read(file: Any, facts: dict[str, Any]) -> Samples:
    own, deviance = file[_OWN], file["sample_stats/deviance"][:]
    positions, discrete = own["positions"][:].astype(int), own["discrete"][:].astype(bool)
    elements, start = [], 0
    for variable, shape, count in facts["elements"]:
        part, start = slice(start, start + count), start + count
        elements.append(Elements(variable, tuple(shape), positions[part], discrete[part]))
    monitors = _monitors(file, elements, facts["stochastic"], deviance)

    log_likelihood = spill.zeros(tuple(facts["log_likelihood"]))
    if shared := "log_likelihood" in own:
        _fill(log_likelihood, slice(None), own["log_likelihood"])
    observations, rest = {}, own["columns"][:]
    for each in elements[len(monitors) :]:
        columns, rest = np.split(rest, [len(each.positions)])
        name = stored_name(each.variable)
        values = file["observed_data"][name][...].reshape(-1)
        observations[each.variable] = Observations(each, values, columns)
        if not shared:
            distinct, first = map(spill.as_slice, np.unique(columns, return_index=True))
            _fill(log_likelihood, distinct, file["log_likelihood"][name], first)

    unmonitored = []
    for at, (every, counts) in enumerate(facts.get("unmonitored", ())):
        held = {name: positions[start : (start := start + n)] for name, n in counts.items()}
        draws = spill.zeros((len(deviance), deviance.shape[1] // every, sum(counts.values())))
        if draws.size:
            _fill(draws, slice(None), own[f"unmonitored_{at}"])
        unmonitored.append(Unmonitored(held, draws, every))
    bookmark = None
    if marked := facts.get("bookmark"):
        chains = (own[f"chain_{at}"][:] for at in range(len(marked.get("tracks", ()))))
        bookmark = Bookmark(marked, tuple(chains))

    plain = facts["samples"]
    plain |= {
        "verdict": Verdict(**plain["verdict"]),
        "warnings": tuple(plain["warnings"]),
        "plan": tuple(PlannedStep(**step) for step in plain["plan"]),
        "timings": Timings(**plain["timings"]),
        "unmonitored": tuple(unmonitored),
        "log_likelihood_at_mean": own["at_mean"][:] if "at_mean" in own else None,
        "bookmark": bookmark,
    }
    return Samples(monitors, deviance, observations, log_likelihood, **plain)


def _monitors(
    file: Any, elements: list[Elements], stochastic: list[bool], deviance: Floats
) -> dict[str, Monitor]:
    """They lie in one array as the sampler's do, since the last digit of a sum can depend on it."""
    width = sum(len(each.positions) for each in elements[: len(stochastic)])
    results, monitors, start = spill.zeros((*deviance.shape, width + 1)), {}, 0
    for each, is_stochastic in zip(elements, stochastic, strict=False):
        name, count = stored_name(each.variable), len(each.positions)
        own = slice(start, start := start + count)
        _fill(results, own, file["posterior"][name])
        prior = file[f"prior/{name}"][...].reshape(-1, count) if f"prior/{name}" in file else None
        monitors[each.variable] = Monitor(each, results[:, :, own], is_stochastic, prior)
    return monitors
