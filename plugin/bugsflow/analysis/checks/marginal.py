"""WAIC and LOO with local discrete states, such as a site's occupancy, summed out.

One detection makes its site occupied in every draw, so no weighting of the draws can tell what the
other visits alone predict. Instead, each observation's likelihood is taken given the parameters
and the other observations, as a ratio of two sums over all the values of its states.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bugsflow.analysis.checks.graph_series import GraphObserver, known_states_notice
from bugsflow.analysis.criteria import GREATEST_VARIANCE, waic_notice
from bugsflow.analysis.psis import leave_one_out, log_mean_exp
from bugsflow.analysis.records import Criteria, Notice
from bugsflow.arrays import Floats, Integers, column_blocks
from bugsflow.graph.graph import Nodes
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.graph.walks import lists_of
from bugsflow.inputs.table import listed
from bugsflow.sampler.replay import Replay
from bugsflow.sampler.samples import Samples
from bugsflow.sampler.states import NotKept, sampled_states

_EMPTY = "DIC, WAIC, LOO and the weights are empty"
_MOST_TERMS = 60_000_000  # joint values of the states, times draws, times densities
_CHEAP_TERMS = 4_000_000
_FEWEST_DRAWS, _USUAL_DRAWS = 400, 1000
_MOST_LINKS = 5_000_000  # from states to the rows that they reach


@dataclass(frozen=True)
class _States:
    """Those that share a density are one block. All blocks go through their values side by side."""

    columns: Integers  # among the sampled addresses
    least: Floats
    sizes: Integers
    strides: Integers
    of_row: Integers  # the block of each density
    values: Integers  # how many joint values each block has


def summed_out(
    criteria: Criteria, doubts: Sequence[Notice], observer: GraphObserver
) -> tuple[Criteria, list[Notice]]:
    """In place of those given the states. WAIC and LOO are NaN where there is no such sum."""
    states, empty = observer.local_states, _with(criteria, np.full((4, criteria.n), np.nan))
    if observer.known_states:
        return empty, [known_states_notice("no-loo", observer.known_states, _EMPTY)]
    try:
        with np.errstate(all="ignore"):
            pointwise = _pointwise(observer.samples, observer.lineage, observer.units, states)
    except NotKept as error:
        return empty, [Notice("no-loo", f"{_EMPTY}: {error.cause}.", error.remedy)]
    if pointwise is None:
        return empty, [_too_many(states)]
    kept = [notice for notice in doubts if notice.kind in ("no-dic", "negative-p-d")]
    if count := int((pointwise[1] > GREATEST_VARIANCE).sum()):
        kept.append(waic_notice(f"{count:,} of {criteria.n:,} observations"))
    return replace(_with(criteria, pointwise), summed_out=tuple(states)), kept


def _too_many(states: Sequence[str]) -> Notice:
    message = (
        f"{_EMPTY}: single observations can settle the discrete latent nodes of "
        f"{listed(states, 5)}, which have too many joint values to be summed out."
    )
    remedy = "Compare models by cross-validation (--folds 10, or --leave-out COLUMN)."
    return Notice("no-loo", message, remedy)


def _with(criteria: Criteria, pointwise: Floats) -> Criteria:
    lppd, variance, elpd, k = pointwise
    return replace(
        criteria,
        waic=float(-2 * (lppd - variance).sum()),
        p_waic=float(variance.sum()),
        looic=float(-2 * elpd.sum()),
        p_loo=float((lppd - elpd).sum()),
        elpd_loo=elpd,
        pareto_k=k,
        elpd_waic=lppd - variance,
    )


def _pointwise(
    samples: Samples, lineage: Lineage, of_nodes: Mapping[Nodes, Integers], variables: Sequence[str]
) -> Floats | None:
    graph, width = lineage.graph, len(lineage.posterior_factors)
    if 2 * _FEWEST_DRAWS * width > _MOST_TERMS:
        return None
    replay = Replay(lineage, lineage.sampled_addresses, joined([]), lineage.posterior_factors)
    some = sampled_states(lineage, samples, _FEWEST_DRAWS)[1]
    if not (states := _states(lineage, variables, replay.densities, some)):
        return None
    each = int(states.values.max()) * width
    if (count := min(max(_USUAL_DRAWS, _CHEAP_TERMS // each), _MOST_TERMS // each)) < _FEWEST_DRAWS:
        return None
    draws = sampled_states(lineage, samples, count)[1]
    column = np.zeros(len(graph.rows.operation), int)
    column[replay.densities] = np.arange(width)
    of_unit = np.zeros(sum(map(len, of_nodes)), int)
    for nodes, units in of_nodes.items():
        of_unit[units] = column[nodes.factors]
    observed, of_unit = np.unique(of_unit, return_inverse=True)
    counts = graph.rows.table[graph.rows.start[replay.densities]]
    rows = np.hstack(
        [
            _log_likelihood(replay, states, counts, observed, np.array(draws[part]))
            for part in column_blocks(len(draws), width)
        ]
    )
    found = np.empty((4, len(rows)))
    for block in column_blocks(*rows.shape):
        own = rows[block]
        found[:, block] = log_mean_exp(own), own.var(axis=1, ddof=1), *leave_one_out(own)
    return found[:, of_unit]


def _log_likelihood(
    replay: Replay, states: _States, counts: Integers, observed: Integers, draws: Floats
) -> Floats:
    """[observed density, draw]: of one of the equal observations that each stands for."""
    rng, blocks = np.random.default_rng(0), states.of_row[observed]
    places = (states.of_row, np.arange(len(counts)))
    totals = coo_array((counts.astype(float), places), (len(states.values), len(counts))).tocsr()
    whole = np.full((len(states.values), len(draws)), -np.inf)
    without = np.full((len(observed), len(draws)), -np.inf)
    for value in range(int(states.values.max())):
        draws[:, states.columns] = states.least + value // states.strides % states.sizes
        densities = np.ascontiguousarray(replay(draws, rng, each_density=True)[1].T)
        # Impossible terms are counted apart, so that one of them can be taken out again.
        impossible = ~np.isfinite(densities)
        densities[impossible] = 0
        sums, barred = totals @ densities, totals @ impossible.astype(float)
        barred[value >= states.values] = np.inf
        np.logaddexp(whole, sums, out=whole, where=barred == 0)
        possible = barred[blocks] == impossible[observed]
        np.logaddexp(without, sums[blocks] - densities[observed], out=without, where=possible)
    return whole[blocks] - without


def _states(
    lineage: Lineage, variables: Sequence[str], densities: Integers, draws: Floats
) -> _States | None:
    graph, network = lineage.graph, lineage.graph.network
    groups = [
        (nodes, own)
        for nodes, own in zip(graph.nodes, lineage.sampled, strict=True)
        if nodes.variable in variables and nodes.distribution.discrete and own.any()
    ]
    if any(nodes.value.ndim > 1 for nodes, _ in groups):
        return None
    addresses, lows, highs = (
        joined(getattr(nodes, name)[own] for nodes, own in groups)
        for name in ("value", "least", "greatest")
    )
    order = np.argsort(lineage.sampled_addresses)
    columns = order[np.searchsorted(lineage.sampled_addresses, addresses, sorter=order)]
    # A count without a fixed bound is followed well past any value that was drawn.
    drawn = draws[:, columns]
    reach = np.ceil(5 + 3 * drawn.std(axis=0) + 2 * np.sqrt(np.abs(drawn).max(axis=0)))
    least, greatest = (
        np.where(np.isfinite(graph.values[ends]), graph.values[ends], far)
        for ends, far in ((lows, drawn.min(axis=0) - reach), (highs, drawn.max(axis=0) + reach))
    )
    least, sizes = np.ceil(least), np.floor(greatest) - np.ceil(least) + 1

    live = np.zeros(len(graph.rows.operation), bool)
    live[network.upstream(lists_of([addresses[:0]]), lists_of([densities]))[0].items] = True
    readers, some = network.readers(live), addresses[:: len(addresses) // 20 + 1]
    if network.downstream(readers, lists_of(some)).sizes.mean() * len(addresses) > _MOST_LINKS:
        return None
    place = np.full(len(live), -1)
    place[densities] = np.arange(len(densities))
    reached = network.downstream(readers, lists_of(addresses))
    reached = reached.where(place[reached.items] >= 0)
    ends, size = (
        (reached.owners, len(addresses) + place[reached.items]),
        len(addresses) + len(densities),
    )
    links = coo_array((np.ones(len(reached.items)), ends), (size, size))
    count, block = connected_components(links, directed=False)
    if np.bincount(block[: len(addresses)], np.log(sizes)).max() > np.log(_MOST_TERMS):
        return None
    values, strides = np.ones(count, int), np.ones(len(addresses), int)
    for at, own in enumerate(block[: len(addresses)].tolist()):
        strides[at] = values[own]
        values[own] *= int(sizes[at])
    return _States(columns, least, sizes.astype(int), strides, block[len(addresses) :], values)
