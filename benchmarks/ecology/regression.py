"""Simulators for regressions, mixed models and mixtures."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import expit

from benchmarks.ecology.study import Study


def normal_mixture(rng: Generator) -> Study:
    lengths = rng.normal(rng.choice([14, 24, 32], 300, p=[0.5, 0.3, 0.2]), 2.3)
    inits = {"mu0": [15, 25, 30], "age": 1 + np.digitize(lengths, [19, 28])}
    return Study({"len": lengths, "N": len(lengths), "K": 3, "alpha": np.ones(3)}, inits)


def zero_inflated(rng: Generator) -> Study:
    n, size = 200, 2.5
    x = np.column_stack([np.ones(n), rng.normal(size=n), rng.integers(2, size=n)])
    y = rng.binomial(1, 0.7, n) * rng.negative_binomial(
        size, size / (size + np.exp(x @ [1.6, 0.5, -0.4]))
    )
    return Study({"y": y, "X": x, "N": n, "K": 3}, {"w": y > 0})


def zeros_trick(rng: Generator) -> Study:
    x = rng.normal(size=200)
    y = rng.binomial(1, expit(0.6 + 0.8 * x)) * rng.poisson(np.exp(1 + 0.4 * x))
    return Study({"y": y, "x": x, "N": len(y)})


def ordinal(rng: Generator) -> Study:
    n, cuts = 200, [-1.5, -0.2, 0.9, 2.2]
    grazing, moisture = rng.integers(2, size=n), rng.normal(size=n)
    y = 1 + np.digitize(rng.logistic(-0.8 * grazing + moisture), cuts)
    data = {"y": y, "grazing": grazing, "moisture": moisture}
    return Study({**data, "N": n, "K": 5}, {"cuts0": [-2, -1, 1, 2]})


def gaussian_process(rng: Generator) -> Study:
    n = 30
    places, elev = rng.random((n, 2)), rng.normal(size=n)
    distances = cdist(places, places)
    covariance = np.exp(-distances / 0.3) + 0.3**2 * np.eye(n)
    y = rng.multivariate_normal(2 + 0.6 * elev, covariance, method="cholesky")
    return Study({"y": y, "elev": elev, "D": distances, "N": n}, {"sigma": 1})


def poisson_glmm(rng: Generator, sites: int = 40) -> Study:
    years = 12
    site, year = np.divmod(np.arange(sites * years), years)
    effects = rng.normal(0, 0.7, sites)[site] + rng.normal(0, 0.25, years)[year]
    counts = rng.poisson(np.exp(1 - 0.2 * (year - 5.5) / 3.5 + effects))
    sizes = {"n": len(counts), "nsite": sites, "nyear": years}
    return Study({"C": counts, "site": site + 1, "year": year + 1, **sizes})


def random_slopes(rng: Generator) -> Study:
    n, groups = 400, 25
    lines = rng.multivariate_normal([20, 4], [[9, 2], [2, 2]], groups, method="cholesky")
    pop, length = rng.integers(groups, size=n), rng.normal(size=n)
    mass = rng.normal(lines[pop, 0] + lines[pop, 1] * length, 2.5)
    data = {"mass": mass, "len": length, "pop": pop + 1, "R": np.eye(2)}
    return Study({**data, "n": n, "npop": groups})


def variable_selection(rng: Generator) -> Study:
    n, effects = 100, np.array([0.8, -0.5, 0.3, 0.2, 0, 0, 0, 0, 0, 0])
    x = rng.normal(size=(n, len(effects))) + 0.5 * rng.normal(size=(n, 1))
    return Study({"y": rng.normal(1 + x @ effects), "X": x, "n": n, "P": len(effects)})


def latent_factor(rng: Generator) -> Study:
    loadings, animals = [1, 0.8, 1.2, 0.6, 0.9], 150
    y = rng.normal(np.outer(rng.normal(size=animals), loadings), 0.7)
    # From its own starts, JAGS can stay in the mirror image for good.
    return Study({"y": y, "nind": animals, "ntraits": len(loadings)}, {"f": y[:, 0]})
