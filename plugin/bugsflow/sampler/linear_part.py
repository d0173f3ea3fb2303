"""The part of a model that is linear and normal, as residuals with fixed slopes."""

from dataclasses import dataclass

import numpy as np

from bugsflow.arrays import Floats, Integers
from bugsflow.graph.lineage import joined
from bugsflow.graph.program import Code, assemble, run
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import Lists, lists_of
from bugsflow.native.jit import lean
from bugsflow.sampler.families import Families
from bugsflow.sampler.linearity import OTHER, dependences
from bugsflow.sampler.target import Target

_STEP = 1024.0  # large, so that little of a slope is lost to rounding


@dataclass(frozen=True)
class LinearPart:
    """Its log density is -1/2 the sum, over pairs of residuals, of count * precision * both."""

    coordinates: Integers
    value: Integers  # for each residual: it is the number at this address, less that at `mean`
    mean: Integers
    pairs: Integers  # a row for each: two residuals, their precision's address and a count
    residuals: Lists  # of each coordinate
    slopes: Floats  # of each of those


def _residuals(target: Target, families: Families) -> tuple[Integers, Integers, Integers, Integers]:
    """For every element of every normal density: its row, value and mean; and their pairs."""
    normal = target.factors[families.among(target.factors, "dnorm", "dmnorm")]
    rows, values, means, pairs, count = [], [], [], [np.empty((0, 4), dtype=np.int64)], 0
    for group in np.unique(families.group[normal]):
        own = normal[families.group[normal] == group]
        nodes, members = target.graph.nodes[group], families.member[own]
        value, mean, precision = (array[members] for array in (nodes.value, *nodes.parameters))
        size = value[0].size
        numbers = count + np.arange(len(own) * size).reshape(-1, size)
        parts = numbers[:, :, None], numbers[:, None, :], precision.reshape(-1, size, size)
        columns = np.broadcast_arrays(*parts, families.count[own][:, None, None])
        pairs.append(np.column_stack([column.reshape(-1) for column in columns]))
        rows.append(own.repeat(size))
        values.append(value)
        means.append(mean)
        count += numbers.size
    return joined(rows), joined(values), joined(means), np.concatenate(pairs)


def linear_part(target: Target, families: Families, among: Integers) -> LinearPart | None:
    """The coordinates `among` some whose every density is normal, and linear in all that varies."""
    every = target.coordinates
    among = among[np.isinf(every.low[among]) & np.isinf(every.high[among])]
    densities = target.own_blankets.densities.take(among)
    among = among[densities.totals(~families.among(densities.items, "dnorm", "dmnorm")) == 0]
    if not len(among):
        return None
    row, value, mean, pairs = _residuals(target, families)
    sources = lists_of([target.varying])
    kinds = dependences(
        target, sources, target.blankets(sources).values, lists_of([joined([value, mean])])
    )
    crooked = np.zeros(len(target.is_live), dtype=bool)
    crooked[row[((kinds & OTHER) != 0).reshape(2, -1).any(axis=0)]] = True
    _, behind_precisions = target.network.upstream(lists_of([pairs[:, 2]]))
    densities = target.own_blankets.densities.take(among)
    straight = densities.totals(crooked[densities.items]) == 0
    among = among[straight & ~np.isin(every.address[among], behind_precisions.items)]
    if not len(among):
        return None

    order = np.argsort(row, kind="stable").astype(np.int32)
    by_row = Lists(order, np.searchsorted(row[order], np.arange(len(crooked) + 1)))
    blankets = target.own_blankets.take(among)
    reached = by_row.take(blankets.densities.items)
    residuals = Lists(reached.items, reached.first[blankets.densities.first])
    values = target.values.copy()
    values[target.varying] = 0
    target.log_density(values)
    code = assemble(target.rows, target.operations, blankets.values.items, blankets.values.sizes)
    slopes = np.empty(len(residuals.items))
    _find_slopes(code, values, every.address[among], residuals, value, mean, slopes)
    if not np.isfinite(slopes).all():
        return None
    residuals, slopes = residuals.where(slopes != 0), slopes[slopes != 0]

    # Only the densities that these coordinates reach matter.
    kept = np.isin(row, blankets.densities.items)
    number = np.where(kept, np.cumsum(kept) - 1, NONE)
    pairs = pairs[kept[pairs[:, 0]]]
    pairs[:, :2] = number[pairs[:, :2]]
    residuals = Lists(number[residuals.items], residuals.first)
    return LinearPart(among, value[kept], mean[kept], pairs, residuals, slopes)


@lean
def _find_slopes(
    code: Code,
    values: Floats,
    addresses: Integers,
    residuals: Lists,
    value: Integers,
    mean: Integers,
    slopes: Floats,
) -> None:
    for site in range(len(addresses)):
        for x in (_STEP, 0.0):
            values[addresses[site]] = x
            run(code, values, site)
            for at in range(residuals.first[site], residuals.first[site + 1]):
                residual = values[value[residuals.items[at]]] - values[mean[residuals.items[at]]]
                slopes[at] = residual if x else (slopes[at] - residual) / _STEP
