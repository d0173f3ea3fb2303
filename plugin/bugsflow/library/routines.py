"""The functions of whole vectors and matrices that no formula can express.

Each fills `result`, which starts as NaN, and leaves it so where the function is undefined. They
are plain loops because numba compiles those ten times faster than calls to NumPy.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bugsflow.arrays import Floats, Shape
from bugsflow.library.rows import ASYMMETRY, Function


def _fill(matrix: Floats, value: float) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = value


def _factorise(matrix: Floats) -> bool:
    """Overwrite the lower triangle with its Cholesky factor, if symmetric positive definite."""
    for i in range(len(matrix)):
        for j in range(i):
            scale = math.sqrt(abs(matrix[i, i] * matrix[j, j]))
            if not abs(matrix[i, j] - matrix[j, i]) <= ASYMMETRY * scale:
                return False
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest / matrix[j, j]
            elif 0 < rest < math.inf:
                matrix[i, i] = math.sqrt(rest)
            else:
                return False
    return True


def chol(result: Floats, matrix: Floats) -> None:
    """The upper triangular factor, as in R."""
    if _factorise(matrix):
        for i in range(len(matrix)):
            for j in range(len(matrix)):
                result[i, j] = matrix[j, i] if i <= j else 0.0


def logdet(result: Floats, matrix: Floats) -> None:
    if _factorise(matrix):
        total = 0.0
        for i in range(len(matrix)):
            total += math.log(matrix[i, i])
        result[()] = 2 * total


def inverse(result: Floats, matrix: Floats) -> None:
    if not _factorise(matrix):
        return
    size = len(matrix)
    # Row j of the upper triangle becomes column j of the factor's inverse.
    for j in range(size):
        matrix[j, j] = 1 / matrix[j, j]
    for j in range(size):
        for i in range(j + 1, size):
            total = 0.0
            for k in range(j, i):
                total -= matrix[i, k] * matrix[j, k]
            matrix[j, i] = total * matrix[i, i]
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(i, size):
                total += matrix[i, k] * matrix[j, k]
            result[i, j] = result[j, i] = total


def _eliminate(matrix: Floats, right: Floats) -> float:
    """Gaussian elimination with row pivoting: `right` becomes the solution and `matrix` upper
    triangular. Returns the sign of the determinant, or 0 for a singular or undefined matrix."""
    size, sign = len(matrix), 1.0
    for j in range(size):
        pivot = j
        for i in range(j + 1, size):
            if abs(matrix[i, j]) > abs(matrix[pivot, j]):
                pivot = i
        if not 0 < abs(matrix[pivot, j]) < math.inf:
            return 0.0
        if (pivot != j) != (matrix[pivot, j] < 0):
            sign = -sign
        for k in range(size):
            matrix[j, k], matrix[pivot, k] = matrix[pivot, k], matrix[j, k]
        for k in range(right.shape[1]):
            right[j, k], right[pivot, k] = right[pivot, k], right[j, k]
        for i in range(j + 1, size):
            ratio = matrix[i, j] / matrix[j, j]
            for k in range(j, size):
                matrix[i, k] -= ratio * matrix[j, k]
            for k in range(right.shape[1]):
                right[i, k] -= ratio * right[j, k]
    _substitute(matrix, right, True)
    return sign


def _substitute(matrix: Floats, right: Floats, upper: bool) -> None:
    """Solve in place, reading only one triangle of the matrix."""
    size = len(matrix)
    for step in range(size):
        i = size - 1 - step if upper else step
        for k in range(right.shape[1]):
            rest = right[i, k]
            for j in range(i + 1 if upper else 0, size if upper else i):
                rest -= matrix[i, j] * right[j, k]
            right[i, k] = rest / matrix[i, i]


def _as_columns(result: Floats, right: Floats) -> Floats:
    """`result`, seen as a matrix and filled from `right`, which is a vector or a matrix."""
    for i in range(right.size):
        result.flat[i] = right.flat[i]
    return result.reshape((len(right), right.size // len(right)))


def _set_identity(matrix: Floats) -> None:
    _fill(matrix, 0.0)
    for i in range(len(matrix)):
        matrix[i, i] = 1.0


def general_inverse(result: Floats, matrix: Floats) -> None:
    _set_identity(result)
    if _eliminate(matrix, result) == 0:
        _fill(result, math.nan)


def general_logdet(result: Floats, matrix: Floats) -> None:
    if _eliminate(matrix, matrix[:, :0]) > 0:
        total = 0.0
        for i in range(len(matrix)):
            total += math.log(abs(matrix[i, i]))
        result[()] = total


def solve(result: Floats, matrix: Floats, right: Floats) -> None:
    columns = _as_columns(result, right)
    if _eliminate(matrix, columns) == 0:
        _fill(columns, math.nan)


def forwardsolve(result: Floats, matrix: Floats, right: Floats) -> None:
    _substitute(matrix, _as_columns(result, right), False)


def backsolve(result: Floats, matrix: Floats, right: Floats) -> None:
    _substitute(matrix, _as_columns(result, right), True)


def _multiply(result: Floats, a: Floats, b: Floats, scale: float) -> None:
    _fill(result, 0.0)
    for i in range(len(a)):
        for k in range(len(a)):
            for j in range(len(a)):
                result[i, j] += scale * a[i, k] * b[k, j]


def mexp(result: Floats, matrix: Floats) -> None:
    """Scaling and squaring of a Taylor series: method 3 of Moler and Van Loan (2003)."""
    size, norm = len(matrix), 0.0
    for i in range(size):
        for j in range(size):
            norm += abs(matrix[i, j])
    if not norm < math.inf:
        return
    scale, squarings = 1.0, 0
    while norm * scale > 1:
        scale, squarings = scale / 2, squarings + 1
    product = np.empty((size, size))
    _set_identity(result)
    for power in range(18, 0, -1):  # Horner's rule; 1 / 19! is below machine precision
        _multiply(product, matrix, result, scale / power)
        for i in range(size):
            for j in range(size):
                result[i, j] = product[i, j] + (i == j)
    for _ in range(squarings):
        _multiply(product, result, result, 1.0)
        for i in range(size):
            for j in range(size):
                result[i, j] = product[i, j]


def _sort(values: Floats, positions: Floats) -> bool:
    """Shell sort in place, ties by position. `positions` gets where each value was, from 1."""
    size, gap = len(values), 1
    for i in range(size):
        if math.isnan(values[i]):
            return False
    for i in range(size):
        positions[i] = i + 1
    while gap < size // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, size):
            value, position, j = values[i], positions[i], i
            while j >= gap and (
                values[j - gap] > value
                or (values[j - gap] == value and positions[j - gap] > position)
            ):
                values[j], positions[j] = values[j - gap], positions[j - gap]
                j -= gap
            values[j], positions[j] = value, position
        gap //= 3
    return True


def order(result: Floats, values: Floats) -> None:
    _sort(values, result)


def sort(result: Floats, values: Floats) -> None:
    if _sort(values, result):
        for i in range(len(values)):
            result[i] = values[i]


def rank(result: Floats, values: Floats) -> None:
    if _sort(values, result):
        for i in range(len(values)):
            values[int(result[i]) - 1] = i + 1
        for i in range(len(values)):
            result[i] = values[i]


def ranked(result: Floats, values: Floats, place: Floats) -> None:
    wanted = place[()]
    if (
        1 <= wanted <= len(values)
        and wanted == int(wanted)
        and _sort(values, np.empty(len(values)))
    ):
        result[()] = values[int(wanted) - 1]


def interp_lin(result: Floats, at: Floats, xs: Floats, ys: Floats) -> None:
    x, last = at[()], len(xs) - 1
    for i in range(last):
        if not xs[i] < xs[i + 1]:
            return
    if x <= xs[0] or x >= xs[last]:
        result[()] = ys[0] if x <= xs[0] else ys[last]
    for i in range(last):
        if xs[i] <= x < xs[i + 1]:
            result[()] = ys[i] + (x - xs[i]) * (ys[i + 1] - ys[i]) / (xs[i + 1] - xs[i])


def stick_breaking(result: Floats, shares: Floats) -> None:
    for share in shares:
        if not 0 <= share <= 1:
            return
    left = 1.0
    for i in range(len(shares)):
        result[i] = left * shares[i]
        left *= 1 - shares[i]
    result[len(shares)] = left


def _square(matrix: Shape) -> Shape | None:
    return matrix if matrix[0] == matrix[1] else None


def _of_square(matrix: Shape) -> Shape | None:
    return () if _square(matrix) else None


def _solution(matrix: Shape, right: Shape) -> Shape | None:
    return right if len(right) in (1, 2) and matrix == (right[0], right[0]) else None


def _same(vector: Shape) -> Shape:
    return vector


def _row(
    call: str, routine: Callable[..., None], shape: Callable[..., Shape | None], *dialects: Any
) -> Function:
    name, *parameters = call.split()

    def on_tensors(*tensors: Any) -> Any:
        from bugsflow.library import tensor_routines

        return getattr(tensor_routines, routine.__name__)(*tensors)

    return Function(
        name, tuple(parameters), None, on_tensors, routine=routine, shape=shape, dialects=dialects
    )


ROUTINES = (
    _row("inverse M[,]", inverse, _square, "jags", "winbugs"),
    _row("inverse M[,]", general_inverse, _square, "nimble"),
    _row("logdet M[,]", logdet, _of_square, "jags", "winbugs"),
    _row("logdet M[,]", general_logdet, _of_square, "nimble"),
    _row("chol M[,]", chol, _square, "nimble"),
    _row("solve M[,] b[*]", solve, _solution, "nimble"),
    _row("forwardsolve M[,] b[*]", forwardsolve, _solution, "nimble"),
    _row("backsolve M[,] b[*]", backsolve, _solution, "nimble"),
    _row("mexp M[,]", mexp, _square, "jags"),
    _row("sort v[]", sort, _same, "jags", "winbugs"),
    _row("order v[]", order, _same, "jags"),
    _row("rank v[]", rank, _same, "jags"),
    _row("ranked v[] s", ranked, lambda v, s: (), "winbugs"),
    _row(
        "interp.lin x xs[] ys[]",
        interp_lin,
        lambda x, xs, ys: () if xs == ys else None,
        "jags",
        "winbugs",
    ),
    _row("stick_breaking z[]", stick_breaking, lambda z: (z[0] + 1,), "nimble"),
)
