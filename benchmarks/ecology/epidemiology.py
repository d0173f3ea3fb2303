"""Simulators for trials, surveys and outbreaks."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import expit

from benchmarks.ecology.study import Study


def weibull_survival(rng: Generator) -> Study:
    n, shape = 200, 1.4
    treated, age = rng.integers(2, size=n), rng.normal(size=n)
    times = rng.weibull(shape, n) * np.exp(-1.5 - 0.6 * treated + 0.4 * age) ** (-1 / shape)
    end = rng.uniform(2, 7, n)
    censored = times > end
    data = {"t": np.where(censored, np.nan, times), "t.cen": end, "is.censored": censored}
    inits = {"t": np.where(censored, end + 1, np.nan), "shape": 1}
    return Study({**data, "trt": treated, "age": age, "N": n}, inits)


def meta_analysis(rng: Generator) -> Study:
    se, latitude = rng.uniform(0.1, 0.5, 25), rng.normal(size=25)
    y = rng.normal(rng.normal(-0.5 - 0.2 * latitude, 0.25), se)
    return Study({"y": y, "se": se, "latitude": latitude, "k": len(y)}, {"tau": 0.5})


def network_meta_analysis(rng: Generator) -> Study:
    trials, effects = 30, np.array([0, -0.3, -0.6, 0.2, -0.8])
    arms = rng.choice([2, 3], trials, p=[0.8, 0.2])
    treatment, n, r = np.full((3, trials, 3), np.nan)
    for trial, k in enumerate(arms):
        chosen = np.sort(rng.choice(len(effects), k, replace=False))
        size = rng.integers(40, 300)
        risk = expit(rng.normal(-1, 0.5) + rng.normal(effects[chosen], 0.25))
        treatment[trial, :k], n[trial, :k] = chosen + 1, size
        r[trial, :k] = rng.binomial(size, risk)
    return Study({"t": treatment, "n": n, "r": r, "na": arms, "ns": trials, "nt": len(effects)})


def disease_mapping(rng: Generator) -> Study:
    places = np.mgrid[:7, :7].reshape(2, -1).T
    n = len(places)
    touching = cdist(places, places) == 1
    neighbours = touching.sum(axis=1)
    laplacian = np.diag(neighbours) - touching.astype(float)
    values, vectors = np.linalg.eigh(laplacian)
    values, vectors = values[1:], vectors[:, 1:]
    # The symmetric root is the same whichever eigenvectors LAPACK picks for equal eigenvalues.
    field = (vectors / np.sqrt(values)) @ vectors.T @ rng.normal(0, 0.5, n)
    expected, x = rng.uniform(5, 40, n), rng.normal(size=n)
    data = {"O": rng.poisson(expected * np.exp(0.25 * x + field)), "E": expected, "X": x}
    adjacency = {
        "adj": np.nonzero(touching)[1] + 1,
        "num": neighbours,
        "sumNumNeigh": touching.sum(),
    }
    basis = {"eigenvalues": values, "eigenvectors": vectors}
    return Study({**data, **adjacency, **basis, "N": n}, {"tau": 1})


def logistic_glmm(rng: Generator) -> Study:
    n, villages = 600, 30
    x = np.column_stack([np.ones(n), rng.normal(size=n), rng.integers(2, size=n)])
    village = rng.integers(villages, size=n)
    y = rng.binomial(1, expit(x @ [-0.5, 0.6, -0.8] + rng.normal(0, 0.9, villages)[village]))
    inits = {"beta": np.zeros(3), "sigma": 1, "u": np.zeros(villages)}
    return Study({"y": y, "X": x, "village": village + 1, "n": n, "nvillage": villages}, inits)


def diagnostic_tests(rng: Generator) -> Study:
    pop = np.repeat([0, 1], 250)
    infected = rng.binomial(1, np.array([0.15, 0.5])[pop])
    y = rng.binomial(1, np.where(infected[:, None], [0.9, 0.75, 0.8], [0.1, 0.03, 0.08]))
    return Study({"y": y, "pop": pop + 1, "N": len(y)}, {"infected": y.sum(axis=1) > 1})


def chain_binomial(rng: Generator) -> Study:
    schools, generations = 6, 10
    size = rng.integers(80, 200, schools)
    infected = np.full((schools, generations), 3)
    for t in range(1, generations):
        risk = -np.expm1(-1.7 * infected[:, t - 1] / size - 0.001)
        infected[:, t] = rng.binomial(size - infected[:, :t].sum(axis=1), risk)
    cases = rng.binomial(infected, 0.7).astype(float)
    cases[:, 0] = np.nan
    data = {"cases": cases, "size": size, "index": infected[:, 0]}
    return Study({**data, "nschool": schools, "ngen": generations}, {"I": cases})


def under_reporting(rng: Generator) -> Study:
    infections = np.full(30, 60)
    for t in range(1, len(infections)):
        infections[t] = rng.poisson(1.03 * infections[t - 1])
    data = {"cases": rng.binomial(infections, 0.5), "nweeks": len(infections)}
    return Study(data, {"I": infections})
