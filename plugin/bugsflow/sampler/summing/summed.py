"""A target with its discrete nodes summed out, wherever that is exact and cheap."""

from dataclasses import replace

import numpy as np

from bugsflow.arrays import Flags, Integers
from bugsflow.graph.lineage import joined
from bugsflow.graph.rows import NONE
from bugsflow.native.operations import Scalar
from bugsflow.sampler.extension import Extension
from bugsflow.sampler.summing.cloning import source_of
from bugsflow.sampler.summing.components import Layers, harmless, layers_of
from bugsflow.sampler.summing.counts import NO_SPLITS, Splits, with_split_counts
from bugsflow.sampler.summing.emission import emit
from bugsflow.sampler.summing.recovery import PathDraws
from bugsflow.sampler.summing.terms import FULL, PARENT, Terms, new_terms
from bugsflow.sampler.summing.totals import with_running_totals
from bugsflow.sampler.summing.trellis import (
    AS_CHANCE,
    AS_LOG,
    DENSITIES,
    LAST,
    OPTIONS,
    TOTAL,
    Trellis,
    new_trellis,
    sum_components,
)
from bugsflow.sampler.summing.weights import pooled
from bugsflow.sampler.target import Target

_MOST_VALUES = 2000
_FEW_VALUES = 12  # a count with more is otherwise sliced, which tries about this many:
_SLICE_TRIES = 5
_PATIENCE = 4  # how much more a sum may cost, if tuning is to judge it
_LARGEST_VALUE = 2**30
_MOST_ROOM = 30_000_000  # terms, at about 100 bytes each


def summed_out(target: Target) -> Target:
    """The marginal target of the other coordinates, with a recovery for those that are gone.

    Targets made from it must keep its recorded columns in their places.
    """
    every, single = target.coordinates, _single_discrete(target)
    if not single.any():
        return target
    if (running := with_running_totals(target, every.address[single])) is not target:
        # Gibbs sampling would be slowed by running totals, so all of them must go.
        summed = _with_counts_summed(running, single)
        if not summed.is_live[len(target.is_live) : len(running.rows.operation)].any():
            return summed
    return _with_counts_summed(target, single)


def summed_as_bounded(target: Target) -> Target | None:
    """As `summed_out`, for one step among others, and for nodes within their coordinates' bounds.

    Such a sum may cost more, and may underflow sooner, since the other steps do without it.
    """
    summed = _summed(target, _single_discrete(target), NO_SPLITS, alone=False)
    return summed if isinstance(summed, Target) else None


def _single_discrete(target: Target) -> Flags:
    every, nodes = target.coordinates, target.graph.nodes
    return np.array([n.value.ndim == 1 for n in nodes], dtype=bool)[every.group] & every.discrete


def _with_counts_summed(target: Target, single: Flags) -> Target:
    every = target.coordinates
    counts: Integers = np.flatnonzero(single & (every.high == np.inf))
    while True:
        split, splits = with_split_counts(target, counts)
        summed = _summed(split, np.append(single, np.ones(len(splits.seen), dtype=bool)), splits)
        if summed is None:
            return target
        if isinstance(summed, Target):
            return summed
        counts = splits.coordinate[summed]


def _summed(
    target: Target, single: Flags, splits: Splits, alone: bool = True
) -> Target | Flags | None:
    """None if nothing can be summed. If only some of the split counts can, flags for those."""
    every = target.coordinates
    sizes, extreme = every.high - every.low + 1, np.maximum(-every.low, every.high)
    which = np.flatnonzero(
        single & (sizes >= 1) & (sizes <= _MOST_VALUES) & (extreme < _LARGEST_VALUE)
    )
    if not len(which):
        return None
    unordered = np.array([n.distribution.name == "dcat" for n in target.graph.nodes])[every.group]
    sliced = (sizes > _FEW_VALUES) & ~unordered & ~np.isin(every.address, splits.seen)
    tries = np.where(sliced, _SLICE_TRIES, sizes)[which] * (1 if alone else _PATIENCE)
    layers = layers_of(target, which, tries)
    chosen = harmless(target, layers) if alone else np.ones(len(layers.first) - 1, dtype=bool)
    if not chosen.any():
        return np.zeros(len(splits.seen), dtype=bool) if len(splits.seen) else None
    opened = _logarithms_read(target, layers.rows.items)
    forms = np.where(_of_any_size(target), AS_LOG, 0 if alone else AS_CHANCE)
    source, primitives = source_of(target, joined([opened, layers.rows.items]))
    widths = np.diff(target.rows.start)[layers.rows.items]
    longest = int(np.add.reduceat(layers.rows.totals(widths) + 1, layers.first[:-1]).max())
    # Room that is never written to costs nothing.
    room = min(10_000 + 12 * len(widths) + 8 * int(layers.size.sum()), _MOST_ROOM)
    while room <= _MOST_ROOM:
        terms, trellis = new_terms(room, primitives), new_trellis(room, layers, longest)
        source.bound[:] = NONE
        sum_components(source, terms, layers, opened, forms, chosen, trellis)
        room *= 4
        if terms.used[FULL]:
            continue
        gone = (trellis.first_option != NONE)[layers.component]
        if not (done := np.isin(splits.coordinate, layers.coordinate[gone])).all():
            return done
        if not gone.any():
            return None
        if summed := _rewritten(target, layers, gone, terms, trellis, splits):
            return summed
    return None


def _logarithms_read(target: Target, rows: Integers) -> Integers:
    """The rows that only work out logarithms, and checks, for these rows ahead of time."""

    def takes_logs(operation: object) -> bool:
        if not isinstance(operation, Scalar):
            return False
        formula = operation.formula
        names = ["input"] * formula.inputs + [name for name, _ in formula.steps]
        return any(names[slot] in ("log", "log1p") for slot in formula.outputs)

    table = target.rows
    read = np.zeros(len(table.operation) + 1, dtype=bool)
    read[target.network.producer[target.inputs_of(rows).items]] = True
    read[rows] = False
    read = read[:-1] & np.array([*map(takes_logs, target.operations)])[table.operation]
    return target.live[read[target.live]]


def _of_any_size(target: Target) -> Flags:
    """The rows that may be the log of a number of any size: all but the probabilities of single
    outcomes. The ones trick only looks like those."""
    every = target.graph.nodes
    varied = {n.variable for n in every if (target.values[n.value] != 1).any()}
    wary = np.zeros(len(target.is_density), dtype=bool)
    for nodes in every:
        single = nodes.value.ndim == 1 or nodes.distribution.name == "dmulti"
        wary[nodes.factors] |= not (
            single and nodes.distribution.discrete and nodes.variable in varied
        )
    return wary


def _rewritten(
    target: Target, layers: Layers, gone: Flags, terms: Terms, trellis: Trellis, splits: Splits
) -> Target | None:
    """The target without the layers that are `gone`, or None if the table of terms fills up."""
    densities, counts = trellis.densities[: trellis.used[DENSITIES]].T
    totals = np.bincount(densities, counts).astype(np.int32)
    distinct = np.flatnonzero(totals).astype(np.int32)
    distinct = distinct[np.argsort(terms.facts[distinct, PARENT], kind="stable")]
    densities, counts = pooled(terms, distinct, totals[distinct])

    options = trellis.options[: trellis.used[OPTIONS]].copy()
    last = options[:, LAST] == 1
    options[last & np.roll(last, 1), TOTAL:] = 0  # a state's only option needs no weight
    extension = Extension(target)
    emitted = emit(extension, terms, densities, counts, options[:, TOTAL:].reshape(-1))
    if emitted is None:
        return None
    options[:, TOTAL:] = emitted.address[options[:, TOTAL:]]

    nodes = target.coordinates.take(layers.coordinate[gone])
    replaced = layers.rows.items[gone[layers.rows.owners]]
    summed = replace(
        extension.finished(),
        factors=joined([target.factors[~np.isin(target.factors, replaced)], emitted.factors]),
        coordinates=target.coordinates.take(~np.isin(target.coordinates.address, nodes.address)),
        recorded=target.recorded[~np.isin(target.recorded, nodes.address)],
    )
    first_option = trellis.first_option[trellis.first_option != NONE]
    counted = target.coordinates.address[splits.coordinate]
    recovery = PathDraws(summed, nodes, options, first_option, splits, counted)
    return replace(summed, recoveries=(*summed.recoveries, recovery))
