"""Counts with no upper bound that are seen only through binomial samples, as finite sums.

Such a count N, as in an N-mixture model, is K, the individuals that were seen at least once, plus
those never seen. K lies between the largest sample L and the sum of the samples. In falling
factorials, prod_j choose(N, y_j) is sum_K a_K N (N - 1) ... (N - K + 1). So the sum over all N is
exactly the density at N = L, times sum_K (a_K / a_L) m ^ (K - L) g(K). With q = prod_j (1 - p_j):

- For a Poisson count, m = lambda q and g = exp(m). The unseen are Poisson with the mean m.
- For a negative binomial one, m is the odds of (1 - prob) q, and g = (1 + m) ^ (L + size)
  Gamma(K + size) / Gamma(L + size). The mean of the unseen is m times a gamma(K + size) draw.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.expressions.ledger import Batch
from bugsflow.expressions.values import Known, Stored
from bugsflow.graph.lineage import joined
from bugsflow.graph.rows import NONE, mark_descendants
from bugsflow.graph.walks import Lists
from bugsflow.library.formula import Formula, apply, placeholder
from bugsflow.native.jit import compiled
from bugsflow.native.operations import Fold, Select
from bugsflow.sampler.extension import Extension
from bugsflow.sampler.families import Families, families_of
from bugsflow.sampler.target import Coordinates, Target

# The greatest total of one count's samples; and a lower one for when all of them pass the last.
_MOST_SEEN, _FEW_SEEN, _MOST_SEEN_IN_ALL = 2000, 50, 400_000
_ALL_MISSED = Fold("multiply", Formula.of([apply("subtract", 1, placeholder(0))], [0]))


@dataclass(frozen=True)
class Splits:
    """Counts that a target holds at L, with the addresses of their K, m and K + size (or NONE)."""

    coordinate: Integers
    seen: Integers
    unseen_mean: Integers
    unseen_shape: Integers


NO_SPLITS = Splits(*[joined([])] * 4)


def with_split_counts(target: Target, allowed: Integers) -> tuple[Target, Splits]:
    """A target with the same sum over K as this one has over such counts as are `allowed`."""
    if not len(allowed):
        return target, NO_SPLITS
    families = families_of(target)
    which, priors, samples = _thinned_counts(target, families, allowed)
    if not len(which):
        return target, NO_SPLITS
    values, chances, _ = families.arguments[samples.items].T
    observed = Lists(target.values[values].astype(np.int64), samples.first)
    least = np.maximum.reduceat(observed.items, observed.first[:-1])
    sizes = observed.totals(observed.items) - least + 1

    extension = Extension(target)
    ledger = extension.ledger
    missed, seen, chosen = ledger.reserve((3, len(which)))
    count, first, second = families.arguments[priors].T
    place = extension.store("K - L + 1", K=Stored(seen), L=Stored(count)).array
    starts = np.concatenate([[0], np.cumsum(sizes)])
    logs = ledger.store(Known(_log_coefficients(observed, least, starts))).array
    _add_rows(extension, _ALL_MISSED, missed, Lists(chances, samples.first))
    _add_rows(extension, Select(), chosen, Lists(logs, starts), place)
    named = {"K": seen, "L": count, "q": missed, "a": chosen, "x": first, "size": second}

    def among(own: Flags) -> dict[str, Stored]:
        return {name: Stored(addresses[own]) for name, addresses in named.items()}

    named["m"], shape = np.full((2, len(which)), NONE, dtype=np.int32)
    densities = []
    if (own := families.among(priors, "dpois")).any():
        named["m"][own] = extension.store("x * q", **among(own)).array
        densities += [(own, "m"), (own, "a + (K - L) * log(m)")]
    if (own := ~own).any():
        named["m"][own] = extension.store("(1 - x) * q / (1 - (1 - x) * q)", **among(own)).array
        shape[own] = extension.store("K + size", **among(own)).array
        rising = "ifelse(K > L, loggam(K + size) - loggam(L + size), 0)"
        densities += [(own, "(L + size) * log1p(m)"), (own, f"a + (K - L) * log(m) + {rising}")]
    factors = [extension.density(extension.evaluate(text, **among(own))) for own, text in densities]

    old = target.coordinates
    low, high = old.low.copy(), old.high.copy()
    low[which] = high[which] = least
    added = replace(old.take(which), address=seen, low=least, high=least + sizes - 1)
    split = replace(
        extension.finished(),
        factors=joined([target.factors, *factors]),
        coordinates=Coordinates.join([replace(old, low=low, high=high), added]),
    )
    return split, Splits(which, seen, named["m"], shape)


def _thinned_counts(
    target: Target, families: Families, which: Integers
) -> tuple[Integers, Integers, Lists]:
    """Those coordinates that qualify, the rows of their priors, and the rows of their samples."""
    address, blankets = target.coordinates.address[which], target.own_blankets.densities.take(which)
    rows, own = blankets.items, address[blankets.owners]
    value, first, second = families.arguments[rows].T
    changed = np.zeros(len(target.values), dtype=bool)
    changed[address] = True
    mark_descendants(target.rows, target.live, changed)
    is_prior = families.among(rows, "dpois", "dnegbin") & (value == own)
    is_prior &= ~changed[first] & ~changed[second]
    is_sample = families.among(rows, "dbin") & (second == own) & ~changed[first]
    is_sample &= target.fixed[value]
    suits = (blankets.totals(is_prior) == 1) & (blankets.totals(is_sample) == blankets.sizes - 1)
    seen = blankets.totals(np.where(is_sample, target.values[value] * families.count[rows], 0))
    suits &= (blankets.sizes > 1) & (seen < _MOST_SEEN)
    suits &= (seen < _FEW_SEEN) | (seen[suits & (seen >= _FEW_SEEN)].sum() < _MOST_SEEN_IN_ALL)
    samples = blankets.where(is_sample).take(np.flatnonzero(suits))
    repeats = families.count[samples.items]
    starts = np.concatenate([[0], np.cumsum(repeats)])[samples.first]
    priors = rows[is_prior & suits[blankets.owners]]
    return which[suits], priors, Lists(samples.items.repeat(repeats), starts)


def _add_rows(
    extension: Extension,
    operation: Fold | Select,
    outputs: Integers,
    lists: Lists,
    *leading: Integers,
) -> None:
    for size in np.unique(lists.sizes):
        alike = np.flatnonzero(lists.sizes == size)
        listed = lists.take(alike).items.reshape(len(alike), size)
        inputs = np.column_stack([*(column[alike] for column in leading), listed])
        extension.add(Batch(operation, outputs[alike, None], inputs, (int(size),)))


@compiled
def _log_coefficients(observed: Lists, least: Integers, first: Integers) -> Floats:
    """log(a_K / a_L) for each count. Multiplying by (N - i) makes a_K into a_(K-1) + (K - i) a_K,
    which is done on the ratios of neighbours, since those cannot overflow."""
    logs = np.zeros(first[-1])
    for site in range(len(least)):
        ratios, top, skipped = logs[first[site] : first[site + 1]], 0, False
        for sample in observed.items[observed.first[site] : observed.first[site + 1]]:
            if sample == least[site] and not skipped:
                skipped = True
                continue
            for i in range(sample):
                top += 1
                carried = 1 / (least[site] - i)
                for k in range(1, top + 1):
                    growth = 1 + (least[site] + k - i) * ratios[k]
                    ratios[k], carried = carried * growth, ratios[k] / growth
        for k in range(1, top + 1):
            ratios[k] = ratios[k - 1] + math.log(ratios[k])
    return logs
