"""The routines of routines.py on PyTensor tensors, under the same names."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor.sort import argsort

from bugsflow.library.rows import ASYMMETRY


def _if(condition: Any, result: Any) -> Any:
    return pt.switch(pt.all(condition), result, np.nan)


def _factor(matrix: Any) -> tuple[Any, Any]:
    """Whether it is symmetric positive definite, and a lower factor, valid even if not."""
    diagonal = pt.diagonal(matrix)
    symmetric = abs(matrix - matrix.T) <= ASYMMETRY * pt.sqrt(abs(pt.outer(diagonal, diagonal)))
    factor = pt.linalg.cholesky(matrix)  # NaN if it fails
    valid = pt.all(symmetric) & pt.all(pt.diagonal(factor) > 0)
    return valid, pt.switch(valid, factor, pt.eye(matrix.shape[0]))


def chol(matrix: Any) -> Any:
    valid, factor = _factor(matrix)
    return _if(valid, factor.T)


def logdet(matrix: Any) -> Any:
    valid, factor = _factor(matrix)
    return _if(valid, 2 * pt.log(pt.diagonal(factor)).sum())


def inverse(matrix: Any) -> Any:
    valid, factor = _factor(matrix)
    root = forwardsolve(factor, pt.eye(matrix.shape[0]))
    return _if(valid, root.T @ root)


def general_inverse(matrix: Any) -> Any:
    return solve(matrix, pt.eye(matrix.shape[0]))


def general_logdet(matrix: Any) -> Any:
    sign, size = pt.linalg.slogdet(matrix)
    return _if(sign > 0, size)


def solve(matrix: Any, right: Any) -> Any:
    return pt.linalg.solve(matrix, right, b_ndim=right.ndim)


def forwardsolve(matrix: Any, right: Any) -> Any:
    return pt.linalg.solve_triangular(matrix, right, lower=True, b_ndim=right.ndim)


def backsolve(matrix: Any, right: Any) -> Any:
    return pt.linalg.solve_triangular(matrix, right, lower=False, b_ndim=right.ndim)


def mexp(matrix: Any) -> Any:
    return pt.linalg.expm(matrix)


def sort(values: Any) -> Any:
    return _if(~pt.isnan(values), values[argsort(values)])


def order(values: Any) -> Any:
    return _if(~pt.isnan(values), 1.0 + argsort(values, kind="mergesort").astype("float64"))


def rank(values: Any) -> Any:
    return order(order(values))


def ranked(values: Any, place: Any) -> Any:
    valid = (place >= 1) & (place <= values.shape[0]) & pt.eq(place, pt.floor(place))
    return _if(valid, sort(values)[pt.switch(valid, place - 1, 0).astype("int64")])


def interp_lin(x: Any, xs: Any, ys: Any) -> Any:
    shares = pt.clip((x - xs[:-1]) / pt.diff(xs), 0, 1)
    return _if(pt.diff(xs) > 0, ys[0] + (shares * pt.diff(ys)).sum())


def stick_breaking(shares: Any) -> Any:
    one = pt.ones(1, dtype="float64")
    pieces = pt.concatenate([one, pt.cumprod(1 - shares)]) * pt.concatenate([shares, one])
    return _if((shares >= 0) & (shares <= 1), pieces)
