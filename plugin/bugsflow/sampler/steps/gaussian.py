"""One exact draw of all the coordinates of a model's linear normal part.

Their full conditional is normal with a sparse precision matrix: Rue (2001), Journal of the Royal
Statistical Society B 63, 325-338.
"""

import math

import numpy as np

from bugsflow.arrays import Floats, Integers, distinct
from bugsflow.graph.walks import Lists, lists_of
from bugsflow.native.jit import bare
from bugsflow.native.variates import normal
from bugsflow.sampler.linear_part import LinearPart
from bugsflow.sampler.steps.sparse import factorise, filled, solve_backward, solve_forward
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import VALUES, Move, perform
from bugsflow.sampler.target import Blankets, Target

_MOST_PRODUCTS = 10_000_000
_TETHER = 1e-10  # of the diagonal
# The lists' parts, whose starts the site holds, and last where they end.
_ADDRESSES, _FIRST, _COLUMNS, _TERMS, _PAIRS, _FIRST_SLOPE, _RESIDUALS, _END = range(8)


def draw_jointly(move: Move) -> None:
    """Terms: an entry of the precision matrix and the address that adds to it. Pairs: a residual,
    then the precision, value and mean that add to its pull. Numbers: the weights of the terms and
    of the pairs, then the slopes. Memory: the factor, the step, zeros, and the pulls."""
    values, lists, numbers, at = bare(move.values), move.lists, move.numbers, move.sites[0]
    addresses, first, columns = bare(lists), bare(lists[at[_FIRST] :]), bare(lists[at[_COLUMNS] :])
    terms, pairs = bare(lists[at[_TERMS] :]), bare(lists[at[_PAIRS] :])
    first_slope, residuals = bare(lists[at[_FIRST_SLOPE] :]), bare(lists[at[_RESIDUALS] :])
    size, term_count = len(lists[: at[_FIRST]]), (at[_PAIRS] - at[_TERMS]) // 2
    memory, weights, counts = bare(move.memory), bare(numbers), bare(numbers[term_count:])
    slopes, rest = bare(numbers[len(numbers) - first_slope[size] :]), move.memory[first[size] :]
    factor, step, work, pulls = memory, bare(rest), bare(rest[size:]), bare(rest[2 * size :])

    # Where rounding leaves no factor, as with collinear terms, the draw is made given a very
    # noisy copy of the current values too. It is still exact, but only walks along the ridge.
    for tethered in range(2):
        for entry in range(len(move.memory)):
            memory[entry] = 0.0
        for term in range(term_count):
            factor[terms[2 * term]] += weights[term] * values[terms[2 * term + 1]]
        for row in range(size * tethered):
            tether = _TETHER * factor[first[row + 1] - 1]
            factor[first[row + 1] - 1] += tether
            step[row] = math.sqrt(tether) * normal()
        if factorise(size, first, columns, factor, work):
            break
    else:
        return
    for pair in range((at[_FIRST_SLOPE] - at[_PAIRS]) // 4):
        residual = values[pairs[4 * pair + 2]] - values[pairs[4 * pair + 3]]
        pulls[pairs[4 * pair]] += counts[pair] * values[pairs[4 * pair + 1]] * residual
    for row in range(size):
        total = step[row]
        for slope in range(first_slope[row], first_slope[row + 1]):
            total -= slopes[slope] * pulls[residuals[slope]]
        step[row] = total
    solve_forward(size, first, columns, factor, step)
    for row in range(size):
        step[row] += normal()
    solve_backward(size, first, columns, factor, step)
    for row in range(size):
        values[addresses[row]] += step[row]
    perform(move, 0, VALUES)


class Gaussian(Step):
    method = "joint normal draw"
    kernel = staticmethod(draw_jointly)

    def __init__(
        self, target: Target, part: LinearPart, order: Integers, pattern: Lists, terms: Floats
    ) -> None:
        """`terms` has a row for each: an entry of the pattern, an address, and its weight."""
        moved = target.coordinates.take(part.coordinates[order])
        slopes = Lists(np.arange(len(part.slopes)), part.residuals.first).take(order)
        one, other, precision, count = part.pairs.T
        pairs = np.column_stack([one, precision, part.value[other], part.mean[other]])
        parts = [moved.address, pattern.first, pattern.items, terms[:, :2], pairs]
        parts += [slopes.first, part.residuals.items[slopes.items]]
        starts = np.cumsum([0, *(each.size for each in parts)])[:, None]
        values = target.blankets(lists_of([moved.address])).values
        lists = np.concatenate([each.reshape(-1) for each in parts])
        numbers = np.concatenate([terms[:, 2], count, part.slopes[slopes.items]])
        blankets = Blankets(values, lists_of([values.items[:0]]))
        super().__init__(target, moved, blankets, starts, lists, numbers)
        self.freed = moved.address
        self._room = len(pattern.items) + 2 * len(moved) + len(part.value)
        products = pattern.sizes[pattern.items].sum() + 3 * len(pattern.items) + len(numbers)
        self.cost = float(self.site_costs[0] + products / 2 + 5 * len(moved))

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        return np.zeros(self._room)


def gaussian_step(target: Target, part: LinearPart) -> Gaussian | None:
    """The step, unless the matrix is too full to be worth building."""
    size, owners = len(part.coordinates), part.residuals.owners
    by_residual = np.argsort(part.residuals.items, kind="stable")
    first = np.searchsorted(part.residuals.items[by_residual], np.arange(len(part.value) + 1))
    slopes = Lists(by_residual, first)
    one, other, precision, count = part.pairs.T
    if slopes.sizes[one].astype(float) @ slopes.sizes[other] > _MOST_PRODUCTS:
        return None
    # Every slope of a pair's first residual meets every slope of its second.
    left = slopes.take(one)
    right = slopes.take(other[left.owners])
    pair, a, b = left.owners[right.owners], left.items[right.owners], right.items
    weights = count[pair] * part.slopes[a] * part.slopes[b]

    # Coordinates with few neighbours go first, which keeps the factor of a hierarchy sparse.
    neighbours = np.bincount(distinct(owners[a] * size + owners[b]) // size, minlength=size)
    order = np.argsort(neighbours, kind="stable")
    place = np.argsort(order)
    row, column = place[owners[a]], place[owners[b]]
    keys = (row * size + column)[lower := column <= row]
    entries = distinct(keys)
    below = Lists(
        (entries % size).astype(np.int32), np.searchsorted(entries // size, np.arange(size + 1))
    )
    pattern = filled(below, min(_MOST_PRODUCTS, size * size))
    if not len(pattern.items):
        return None
    entry = np.searchsorted(pattern.owners * size + pattern.items, keys)
    merged, which = np.unique(entry << 32 | precision[pair][lower], return_inverse=True)
    terms = np.column_stack([merged >> 32, merged & 0xFFFFFFFF, np.bincount(which, weights[lower])])
    return Gaussian(target, part, order, pattern, terms)
