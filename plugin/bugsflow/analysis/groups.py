"""A fit's draws, laid out in ArviZ's groups."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugsflow import spill
from bugsflow.arrays import Floats
from bugsflow.sampler.samples import Elements, Samples

_SAMPLE_AXES = ("chain", "draw")


@dataclass
class Group:
    variables: dict[str, tuple[tuple[str, ...], NDArray[Any]]] = field(default_factory=dict)
    coordinates: dict[str, NDArray[Any]] = field(default_factory=dict)

    def add(self, elements: Elements, values: Floats) -> None:
        """Add `values[..., element]`: in the variable's shape if they are all of its elements,
        indexed from 1 as in BUGS, and otherwise in a row, under the elements' names."""
        name, leading = stored_name(elements.variable), values.shape[:-1]
        axes = {axis: np.arange(size) for axis, size in zip(_SAMPLE_AXES, leading, strict=False)}
        if np.array_equal(elements.positions, np.arange(np.prod(elements.shape))):
            axes |= {f"{name}_dim_{at}": np.arange(n) + 1 for at, n in enumerate(elements.shape)}
        else:
            axes[f"{name}_element"] = np.array(elements.names, object)
        self.coordinates |= axes
        self.variables[name] = tuple(axes), values.reshape([len(each) for each in axes.values()])


def stored_name(variable: str) -> str:
    """A variable cannot share its name with an axis, nor hold netCDF's separator."""
    return f"{variable}_" if variable in _SAMPLE_AXES else variable.replace("/", "_")


def groups_of(samples: Samples, pointwise: bool = True) -> dict[str, Group]:
    names = ("posterior", "prior", "sample_stats", "observed_data", "log_likelihood")
    groups = {name: Group() for name in names}
    for monitor in samples.monitors.values():
        groups["posterior"].add(monitor.elements, monitor.draws)
        if monitor.prior is not None:
            groups["prior"].add(monitor.elements, monitor.prior[None])
    deviance = Elements("deviance", (), np.zeros(1, int), np.zeros(1, bool))
    groups["sample_stats"].add(deviance, samples.deviance[:, :, None])
    for observed in samples.observations.values():
        groups["observed_data"].add(observed.elements, observed.values)
        if pointwise:
            columns = spill.columns_of(samples.log_likelihood, observed.columns)
            groups["log_likelihood"].add(observed.elements, columns)
    return {name: group for name, group in groups.items() if group.variables}


def data_tree(samples: Samples) -> Any:
    import xarray

    if samples.log_likelihood.size <= spill.MOST_IN_MEMORY:  # or ArviZ adds in single precision
        samples = replace(samples, log_likelihood=np.asarray(samples.log_likelihood, float))
    return xarray.DataTree.from_dict(
        {
            name: xarray.Dataset(group.variables, group.coordinates)
            for name, group in groups_of(samples).items()
        }
    )
