"""Cholesky factors of sparse matrices whose pattern never changes.

A factor is stored by rows, each ending in its diagonal; `columns` holds each entry's column.
"""

import math

import numpy as np

from bugsflow.arrays import Floats, Integers
from bugsflow.graph.walks import Lists
from bugsflow.native.jit import compiled, inlined

_LEAST_PIVOT = 1e-12  # of its diagonal; below it, rounding has taken the answer


@compiled
def filled(pattern: Lists, most: int) -> Lists:
    """The factor's pattern, from that of the matrix below its diagonal; empty past `most` entries.

    By the elimination tree of Liu (1990), SIAM Journal on Matrix Analysis 11, 134-172.
    """
    size = len(pattern.first) - 1
    parent, seen = np.full(size, -1), np.full(size, -1)
    columns, first = np.empty(most + size, dtype=np.int32), np.zeros(size + 1, dtype=np.int64)
    for row in range(size):
        end, seen[row] = first[row], row
        if end > most:
            return Lists(columns[:0], first[:1])
        for start in pattern.items[pattern.first[row] : pattern.first[row + 1]]:
            column = np.int64(start)
            while seen[column] != row:
                columns[end], seen[column] = column, row
                end += 1
                if parent[column] < 0:
                    parent[column] = row
                column = parent[column]
        columns[first[row] : end].sort()
        columns[end], first[row + 1] = row, end + 1
    return Lists(columns[: first[-1]].copy(), first)


@inlined
def factorise(size: int, first: Integers, columns: Integers, entries: Floats, work: Floats) -> bool:
    """Overwrite a matrix with its factor, each diagonal entry with its reciprocal.

    `work` is zero before and after.
    """
    for row in range(size):
        last = first[row + 1] - 1
        pivot = entries[last]
        for at in range(first[row], last):
            column = columns[at]
            total, diagonal = entries[at], first[column + 1] - 1
            for other in range(first[column], diagonal):
                total -= entries[other] * work[columns[other]]
            entries[at] = work[column] = total * entries[diagonal]
            pivot -= entries[at] ** 2
        for at in range(first[row], last):
            work[columns[at]] = 0.0
        if not pivot > _LEAST_PIVOT * entries[last]:
            return False
        entries[last] = 1 / math.sqrt(pivot)
    return True


@inlined
def solve_forward(
    size: int, first: Integers, columns: Integers, factor: Floats, vector: Floats
) -> None:
    for row in range(size):
        total, last = vector[row], first[row + 1] - 1
        for at in range(first[row], last):
            total -= factor[at] * vector[columns[at]]
        vector[row] = total * factor[last]


@inlined
def solve_backward(
    size: int, first: Integers, columns: Integers, factor: Floats, vector: Floats
) -> None:
    for row in range(size - 1, -1, -1):
        last = first[row + 1] - 1
        vector[row] = solved = vector[row] * factor[last]
        for at in range(first[row], last):
            vector[columns[at]] -= factor[at] * solved
