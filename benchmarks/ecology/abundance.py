"""Simulators for occupancy, abundance and population dynamics."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.ecology.study import Study


def occupancy(rng: Generator, sites: int = 250) -> Study:
    elev, forest = rng.normal(size=(2, sites))
    wind = rng.normal(size=(sites, 4))
    z = rng.binomial(1, expit(0.3 - elev + 0.7 * forest))
    y = rng.binomial(1, z[:, None] * expit(-0.2 - 0.8 * wind)).astype(float)
    y[rng.random(y.shape) < 0.05] = np.nan
    data = {"y": y, "elev": elev, "forest": forest, "wind": wind}
    return Study({**data, "M": sites, "J": 4}, {"z": np.ones(sites)})


def dynamic_occupancy(rng: Generator) -> Study:
    sites, visits, years = 120, 3, 6
    z = np.empty((sites, years))
    z[:, 0] = rng.binomial(1, 0.5, sites)
    for t in range(1, years):
        z[:, t] = rng.binomial(1, np.where(z[:, t - 1], *rng.uniform([0.6, 0.1], [0.9, 0.3])))
    y = rng.binomial(1, z[:, None] * rng.uniform(0.3, 0.6, years), (sites, visits, years))
    return Study({"y": y, "nsite": sites, "nrep": visits, "nyear": years}, {"z": y.max(axis=1)})


def community_occupancy(rng: Generator) -> Study:
    sites, species = 50, 20
    habitat = rng.normal(size=sites)
    psi = expit(rng.normal(0, 1, species) + np.outer(habitat, rng.normal(0.5, 0.8, species)))
    y = rng.binomial(4, rng.binomial(1, psi) * expit(rng.normal(-0.3, 0.8, species)))
    data = {"ysum": y, "habitat": habitat}
    return Study({**data, "nsite": sites, "nspec": species, "nrep": 4}, {"z": y > 0})


def n_mixture(rng: Generator) -> Study:
    sites, visits = 150, 3
    veg, wind = rng.normal(size=sites), rng.normal(size=(sites, visits))
    counts = rng.binomial(rng.poisson(np.exp(1 + 0.5 * veg))[:, None], expit(0.2 - wind))
    inits = {"N": counts.max(axis=1) + 1, "alpha0": 0, "alpha1": 0, "beta0": 0, "beta1": 0}
    return Study({"C": counts, "veg": veg, "wind": wind, "M": sites, "J": visits}, inits)


def dail_madsen(rng: Generator) -> Study:
    sites, years, surveys = 50, 5, 3
    sizes = np.empty((sites, years), dtype=int)
    sizes[:, 0] = rng.poisson(4, sites)
    for t in range(1, years):
        sizes[:, t] = rng.binomial(sizes[:, t - 1], 0.7) + rng.poisson(1.3, sites)
    counts = rng.binomial(sizes[..., None], 0.65, (sites, years, surveys))
    enough = counts.max(axis=2) + 1.0
    first = np.where(np.arange(years) == 0, enough, np.nan)
    inits = {"N": first, "R": enough[:, 1:], "S": np.zeros((sites, years - 1))}
    return Study({"C": counts, "nsites": sites, "nyears": years, "nsurveys": surveys}, inits)


def distance_sampling(rng: Generator) -> Study:
    distances = rng.uniform(0, 100, 200)
    seen = distances[rng.random(200) < np.exp(-(distances**2) / (2 * 40**2))]
    extra = 400 - len(seen)
    x = np.append(seen, np.full(extra, np.nan))
    y = ~np.isnan(x)
    return Study({"x": x, "y": y, "nind": len(seen), "nz": extra, "B": 100}, {"z": y, "sigma": 50})


def gaussian_state_space(rng: Generator) -> Study:
    x = np.full(80, 4.0)
    for t in range(1, len(x)):
        x[t] = rng.normal(1.2 + 0.7 * x[t - 1], 0.3)
    y = rng.normal(x[:, None], 0.2, (len(x), 2))
    y[rng.random(y.shape) < 0.1] = np.nan
    return Study({"y": y, "T": len(x)})


def poisson_state_space(rng: Generator) -> Study:
    y = rng.poisson(np.exp(3.3 + np.cumsum(rng.normal(0.01, 0.2, 30)))).astype(float)
    y[-3:] = np.nan
    return Study({"y": y, "T": len(y)}, {"r": np.zeros(len(y) - 1)})


def integrated_population(rng: Generator) -> Study:
    years, sjuv, sad, fec = 15, 0.28, 0.55, 3.3
    young, adults = np.full(years, 40), np.full(years, 50)
    for t in range(1, years):
        total = young[t - 1] + adults[t - 1]
        young[t], adults[t] = rng.poisson(fec / 2 * sjuv * total), rng.binomial(total, sad)
    marked_young, marked_adults, broods = rng.poisson([[40], [25], [20]], (3, years - 1))
    data = {
        "y": rng.normal(young + adults, 10).round(),
        "marked.juv": marked_young,
        "alive.juv": rng.binomial(marked_young, sjuv),
        "marked.ad": marked_adults,
        "alive.ad": rng.binomial(marked_adults, sad),
        "R": broods,
        "J": rng.poisson(broods * fec),
    }
    return Study({**data, "nyears": years}, {"sjuv": 0.3, "sad": 0.5, "fec": 3.3})


def royle_nichols(rng: Generator) -> Study:
    sites, visits = 120, 6
    habitat = rng.normal(size=sites)
    y = rng.binomial(visits, 1 - 0.75 ** rng.poisson(np.exp(0.4 + 0.6 * habitat)))
    data = {"y": y, "habitat": habitat, "nsites": sites, "nvisits": visits}
    return Study(data, {"N": np.ones(sites)})
