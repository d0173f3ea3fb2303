"""Simulators for studies of marked and tracked animals."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.ecology.study import Study, augmented, categorical


def cjs(rng: Generator) -> Study:
    occasions = 9
    first = np.repeat(np.arange(occasions - 1), 30)
    sex = rng.integers(2, size=len(first))
    z = np.zeros((len(first), occasions))
    for t in range(occasions):
        survival = expit(0.5 + 0.5 * sex + rng.normal(0, 0.5))
        z[:, t] = (first == t) | (rng.random(len(first)) < z[:, t - 1] * survival)
    later = np.arange(occasions) > first[:, None]
    y = np.where(later, rng.binomial(1, 0.6 * z), z)
    data = {"y": y, "f": first + 1, "sex": sex + 1, "nind": len(y), "n.occasions": occasions}
    return Study(data, {"z": np.where(later, 1, np.nan)})


def multistate(rng: Generator) -> Study:
    occasions = 6
    moves = np.array([[0.56, 0.24, 0.2], [0.35, 0.35, 0.3], [0, 0, 1]])
    first = np.repeat(np.arange(occasions - 1), 50)
    z = np.full((len(first), occasions), 2)
    for t in range(occasions):
        released = rng.integers(2, size=len(first))
        z[:, t] = np.where(first == t, released, categorical(rng, moves[z[:, t - 1]]))
    later = np.arange(occasions) > first[:, None]
    y = np.where(later & (rng.random(z.shape) > np.array([0.7, 0.5, 0])[z]), 3, z + 1)
    data = {"y": y, "f": first + 1, "nind": len(y), "n.occasions": occasions}
    return Study(data, {"z": np.where(later, np.where(y == 3, 1, y), np.nan)})


def jolly_seber(rng: Generator) -> Study:
    animals, occasions, rows = 120, 6, 200
    entry = rng.choice(occasions, (animals, 1), p=[0.35] + [0.13] * 5)
    age = np.arange(occasions) - entry
    alive = (age >= 0) & (age < rng.geometric(0.25, (animals, 1)))
    y = augmented(rng.binomial(1, 0.6 * alive), rows)
    known = (y.cumsum(axis=1) > 0) & (y[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    return Study({"y": y, "M": rows, "n.occasions": occasions}, {"z": known})


def closed_population(rng: Generator) -> Study:
    occasions, rows = 5, 300
    y = np.zeros((150, occasions), dtype=int)
    for t in range(occasions):
        y[:, t] = rng.binomial(1, expit(rng.normal(-0.8, 0.4) + 0.8 * y[:, t - 1]))
    return Study({"y": augmented(y, rows), "M": rows, "T": occasions}, {"z": np.ones(rows)})


def m_array(rng: Generator) -> Study:
    years = 11
    winter = rng.normal(size=years)
    phi, p = expit(0.5 - 0.4 * winter), rng.uniform(0.4, 0.7, years)
    cells = np.zeros((years, years + 1))
    for t in range(years):
        for j in range(t, years):
            cells[t, j] = phi[t : j + 1].prod() * (1 - p[t:j]).prod() * p[j]
    cells[:, -1] = 1 - cells.sum(axis=1)
    released = rng.poisson(120, years)
    data = {"marr": rng.multinomial(released, cells), "rel": released, "winter": winter}
    return Study({**data, "n.occasions": years + 1})


def spatial_capture(rng: Generator) -> Study:
    rows, nights = 80, 5
    traps = np.mgrid[1:6, 1:6].reshape(2, -1).T
    centres = rng.uniform(-0.5, 6.5, (40, 1, 2))
    p = 0.3 * np.exp(-np.sum((centres - traps) ** 2, axis=2) / (2 * 0.6**2))
    y = augmented(rng.binomial(nights, p), rows)
    caught = y.sum(axis=1, keepdims=True)
    starts = np.where(caught, y @ traps / np.maximum(caught, 1), rng.uniform(0, 6, (rows, 2)))
    sizes = {"M": rows, "J": len(traps), "K": nights}
    data = {"y": y, "X": traps, "xlim": [-0.5, 6.5], "ylim": [-0.5, 6.5], **sizes}
    return Study(data, {"z": caught[:, 0] > 0, "s": starts, "sigma": 1})


def hidden_markov(rng: Generator) -> Study:
    state = np.zeros(400, dtype=int)
    for t in range(1, len(state)):
        state[t] = rng.random() < (0.1, 0.8)[state[t - 1]]
    steps = rng.gamma(np.array([1.5, 4])[state], np.array([0.3, 0.8])[state])
    inits = {"state": 1 + (steps > 1.5), "mean.step": [0.5, np.nan], "extra": 2}
    return Study({"steps": steps, "T": len(steps), "ones": [1, 1]}, inits)


def tag_loss(rng: Generator) -> Study:
    design = rng.integers(3, size=150)
    days = rng.lognormal(4.5 + np.array([0, 0.4, -0.3])[design], 0.8)
    end = rng.uniform(80, 250, len(days))
    kept = days > end
    data = {"days": np.where(kept, np.nan, days), "last.seen": kept * end, "design": design + 1}
    inits = {"days": np.where(kept, end + 1, np.nan)}
    return Study({**data, "outlasts": np.ones(len(days)), "N": len(days)}, inits)


def switching_walk(rng: Generator) -> Study:
    fixes = 120
    persistence = np.where(np.cumsum(rng.random(fixes) < 0.1) % 2, 0.1, 0.85)
    moves = np.zeros(fixes)
    for t in range(1, fixes):
        moves[t] = rng.normal(persistence[t] * moves[t - 1])
    y = moves.cumsum() + rng.standard_t(5, fixes) / 3
    return Study({"y": y, "nfixes": fixes}, {"x": y})
