"""The kernels' random numbers follow their laws, tails included."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from scipy import stats

from bugsflow.native import variates

UNIFORM, NORMAL, GAMMA, LOG_GAMMA = range(4)


@numba.njit(nogil=True)
def drawn(kind, count, shape=1.0, seed=1):
    variates.seed(seed)
    found = np.empty(count)
    for at in range(count):
        if kind <= NORMAL:
            found[at] = variates.normal() if kind == NORMAL else variates.uniform()
        else:
            found[at] = variates.gamma(shape) if kind == GAMMA else variates.log_gamma(shape)
    return found


@numba.njit
def followed(starts, shape, correlation):
    variates.seed(1)
    return np.array([variates.gamma_after(shape, start, correlation) for start in starts])


def assert_law(draws, law):
    """By counts in 200 bins, and in narrower ones down to tails that hold about 20 draws."""
    tails = np.geomspace(20 / len(draws), 0.005, 8)[:-1]
    shares = np.concatenate([[0], tails, np.linspace(0, 1, 201)[1:-1], 1 - tails[::-1], [1]])
    counts = np.histogram(draws, law.ppf(shares))[0]
    assert counts.sum() == len(draws)
    assert stats.chisquare(counts, len(draws) * np.diff(shares)).pvalue > 1e-4


def test_uniform_and_normal():
    assert_law(drawn(UNIFORM, 10**6), stats.uniform)
    normals = drawn(NORMAL, 10**7)
    assert_law(normals, stats.norm)
    assert_law(normals[::2] ** 2 + normals[1::2] ** 2, stats.chi2(2))


@pytest.mark.parametrize("shape", [0.05, 0.9, 1, 2.5, 1e6])
def test_gamma(shape):
    assert_law(drawn(GAMMA, 10**6, float(shape)), stats.gamma(shape))


def test_the_log_of_a_gamma_that_would_underflow():
    assert_law(-1e-6 * drawn(LOG_GAMMA, 10**5, 1e-6), stats.expon)


@pytest.mark.parametrize("shape", [1.0, 3.0, 200.0])
def test_a_correlated_gamma_keeps_its_law(shape):
    starts = np.random.default_rng(1).standard_gamma(shape, 10**6)
    found = followed(starts, shape, -0.85)
    assert_law(found, stats.gamma(shape))
    assert stats.spearmanr(starts[:10_000], found[:10_000]).statistic < -0.6


def test_a_gamma_comes_back_from_anywhere():
    found = followed(np.array([0, 1e-300, 1e300, np.inf, np.nan]), 3.0, -0.85)
    assert ((found > 0) & (found < 100)).all()
    assert np.isnan([drawn(GAMMA, 1, shape)[0] for shape in (np.nan, np.inf, -1.0)]).all()


def test_threads_do_not_share_a_stream():
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda seed: drawn(NORMAL, 10**6, 1.0, seed), [1, 2, 1, 2]))
    assert (found[0] == found[2]).all() and (found[1] == found[3]).all()
    assert abs(np.corrcoef(found[:2])[0, 1]) < 0.0045
