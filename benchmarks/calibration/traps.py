"""Posteriors in which chains can agree and yet be wrong. Each has an exact answer, or none at all.

The node `q` is what gets judged: a share, or a bounded function, that a missed region would move.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import integrate, special, stats

import bugsflow
from bugsflow.arrays import Floats
from bugsflow.diagnostics.mixing import ess_of_mean

type Outcome = Literal["right", "not converged", "WRONG"]

_MOST_ERRORS = 4.5  # of Monte Carlo
_SCHOOLS = {"y": [28, 8, -3, 7, -1, 1, 18, 12], "s": [15, 10, 16, 11, 9, 11, 10, 18]}  # Rubin 1981


@dataclass(frozen=True)
class Trap:
    text: str
    data: dict[str, Any]
    exact: float | None  # the mean of q; None for an improper posterior
    chains: int = 4
    inits: list[dict[str, Any]] = field(default_factory=list)

    def outcome(self, seed: int) -> Outcome:
        model = bugsflow.load(f"model {{ {self.text} }}", self.data, inits=self.inits or None)
        with warnings.catch_warnings(action="ignore", category=bugsflow.FitWarning):
            fit = model.fit(seed, chains=self.chains, cores=1, progress=False)
        if fit.verdict.outcome != "converged":
            return "not converged"
        if self.exact is None:
            return "WRONG"
        draws = fit.samples.monitors["q"].draws
        ess = ess_of_mean(draws)[0] if draws.std() else draws.size
        error = np.sqrt(self.exact * (1 - self.exact) / ess)
        return "right" if abs(draws.mean() - self.exact) < _MOST_ERRORS * error else "WRONG"


def _share(density: Callable[[float], float], low: float, cut: float, high: float) -> float:
    below, above = (
        integrate.quad(density, *ends, limit=500)[0] for ends in ((low, cut), (cut, high))
    )
    return below / (below + above)


def _mirrored(centre: float, size: int = 1, **options: Any) -> Trap:
    """The data give only the squares, so each of `size` nodes has a mode at -5 and one at 5."""
    text = f"""for (k in 1:{size}) {{ m[k] ~ dnorm({centre}, 0.04)\n y[k] ~ dnorm(m[k]^2, 4) }}
      q <- step(m[1])"""
    x = np.linspace(4, 6, 4001)
    up, down = (stats.norm.pdf(25, x**2, 0.5) @ stats.norm.pdf(s * x, centre, 5) for s in (1, -1))
    return Trap(text, {"y": [25] * size}, up / (up + down), **options)


def _two_places(size: int, narrow: float, share: float) -> Trap:
    """A mode with an SD of 1 at -5, and one with an SD of `narrow` and this `share` at 5."""
    text = f"""for (k in 1:{size}) {{ m[k] ~ dunif(-10, 10)
        wide[k] <- logdensity.norm(m[k], -5, 1)
        thin[k] <- logdensity.norm(m[k], 5, {narrow**-2}) }}
      a <- sum(wide) + log({1 - share})\n b <- sum(thin) + log({share})
      zero ~ dpois(1000 - max(a, b) - log(1 + exp(-abs(a - b))))
      q <- step(m[1])"""
    return Trap(text, {"zero": 0}, share)


def _schools(prior: str, scale: str, density: Callable[[float], float], low: float) -> Trap:
    """`density` is the prior's, on the log of the SD between schools."""
    text = f"""mu ~ dnorm(0, 1e-6)\n {prior}
      for (j in 1:8) {{ theta[j] ~ dnorm(mu, pow({scale}, -2))
        y[j] ~ dnorm(theta[j], 1 / s[j]^2) }}
      q <- step(1 - {scale})"""
    y, s = map(np.array, _SCHOOLS.values())

    def posterior(log_sd: float) -> float:
        covariance = np.diag(s**2 + np.exp(2 * log_sd)) + 1e6
        return density(log_sd) * 1e15 * stats.multivariate_normal.pdf(y, cov=covariance)

    return Trap(text, _SCHOOLS, _share(posterior, low, 0, np.log(1000)))


def _neals_funnel() -> Trap:
    """A datum that says nothing makes the chains sample it, rather than draw it from the prior."""
    text = """v ~ dnorm(0, 1 / 9)\n for (k in 1:9) { x[k] ~ dnorm(0, exp(-v)) }
      y ~ dnorm(sum(x), 1e-30)\n q <- step(-4 - v)"""
    return Trap(text, {"y": 0}, stats.norm.cdf(-4 / 3))


def _period() -> Trap:
    """Few, regular times leave a frequency with aliases."""
    times = np.arange(1, 13)
    y = np.sin(1.1 * times) + np.random.default_rng(1).normal(0, 0.3, 12)
    text = """w ~ dunif(0, 14)\n for (t in 1:12) { y[t] ~ dnorm(sin(w * t), 11) }
      q <- step(w - 10)"""
    w = np.linspace(0, 14, 140_001)
    mass = special.softmax(-5.5 * ((np.sin(np.outer(w, times)) - y) ** 2).sum(axis=1))
    return Trap(text, {"y": y}, mass[w > 10].sum())


def _two_clusters() -> Trap:
    """Data that disagree, under heavy tails."""
    y = [-20.2, -20, -19.7, 19.5, 20, 20.4]
    text = "m ~ dnorm(0, 1e-4)\n for (i in 1:6) { y[i] ~ dt(m, 1, 4) }\n q <- step(-m)"

    def density(m: float) -> float:
        return 1e22 * stats.t.pdf(y, 4, m).prod() * stats.norm.pdf(m, 0, 100)

    return Trap(text, {"y": y}, _share(density, -40, 0, 40))


def _labels() -> Trap:
    text = """for (k in 1:2) { m[k] ~ dnorm(0, 0.01) }
      for (i in 1:20) { z[i] ~ dcat(c(1, 1))\n y[i] ~ dnorm(m[z[i]], 1) }
      q <- step(m[1] - m[2])"""
    return Trap(text, {"y": np.random.default_rng(1).normal([-6, 6] * 10)}, 0.5)


def _product() -> Trap:
    """Occupancy from one visit: only the product of two chances is identified."""
    text = "psi ~ dunif(0, 1)\n p ~ dunif(0, 1)\n y ~ dbin(psi * p, 1000)\n q <- step(0.5 - psi)"
    exact = _share(lambda psi: special.betainc(301, 701, psi) / psi, 0.2, 0.5, 1)
    return Trap(text, {"y": 300}, exact)


def _sum() -> Trap:
    text = """a ~ dnorm(0, 1e-6)\n b ~ dnorm(0, 1e-6)\n for (i in 1:2) { y[i] ~ dpois(exp(a + b)) }
      q <- step(a - 1000)"""
    return Trap(text, {"y": [30, 34]}, stats.norm.sf(1000, np.log(32) / 2, 1000 / np.sqrt(2)))


def _growth(started: bool) -> Trap:
    """Far out on the vague priors the curves are 0, and the likelihood is low but level."""
    text = """for (i in 1:5) { for (k in 1:3) { theta[i, k] ~ dnorm(mu[k], tau[k]) }
        for (t in 1:7) { y[i, t] ~ dnorm(
          exp(theta[i, 1]) / (1 + exp(theta[i, 2] - exp(theta[i, 3]) * t)), noise) } }
      for (k in 1:3) { mu[k] ~ dnorm(0, 1e-4)\n tau[k] ~ dgamma(0.001, 0.001) }
      noise ~ dgamma(0.001, 0.001)\n coin ~ dbern(0.5)\n q <- coin * step(noise - 0.002)"""
    rng, sizes = np.random.default_rng(1), np.array([[150], [220], [160], [230], [200]])
    y = rng.normal(sizes / (1 + np.exp(2.5 - 0.8 * np.arange(1, 8))), 8)
    # The plain has under exp(-40) of the mass. The coin gives q an error to be judged by.
    inits = {"theta": np.tile([5, 2.5, 0], (5, 1)), "mu": [5, 2.5, 0], "tau": [20] * 3, "noise": 1}
    return Trap(text, {"y": y}, 0.5, inits=[inits] if started else [])


def _well(curve: str, x: Floats, truth: Floats, sd: float) -> Trap:
    """A curve that fits only where its vague b is tiny, or near one place. Elsewhere it is level,
    and all of that has under exp(-30) of the mass."""
    text = f"""for (i in 1:{len(x)}) {{ y[i] ~ dnorm({curve}, noise) }}
      a ~ dnorm(0, 1e-6)\n b ~ dnorm(0, 1e-6)\n c ~ dnorm(0, 1e-6)\n noise ~ dgamma(0.001, 0.001)
      coin ~ dbern(0.5)\n q <- coin * step(noise - {(3 * sd) ** -2})"""
    return Trap(text, {"x": x, "y": np.random.default_rng(1).normal(truth, sd)}, 0.5)


def _hierarchy(prior: str, groups: int, apart: float) -> Trap:
    text = f"""mu ~ dflat()\n {prior}\n q <- step(1 - sd)
      for (j in 1:{groups}) {{ theta[j] ~ dnorm(mu, 1 / sd^2)\n y[j] ~ dnorm(theta[j], 1) }}"""
    return Trap(text, {"y": np.arange(groups) * apart}, None)


_X = np.linspace(0.03, 1, 30)
_FLAT_LOG = "log.sd ~ dflat()\n sd <- exp(log.sd)"
_SEPARATED = """a ~ dflat()\n b ~ dflat()\n q <- step(b)
  for (i in 1:6) { y[i] ~ dbern(ilogit(a + b * (i - 3.5))) }"""
_SATURATING = """top ~ dnorm(0, 0.01)\n rate ~ dflat() T(0,)\n q <- step(rate - 1)
  for (i in 1:5) { y[i] ~ dnorm(top * (1 - exp(-rate * i)), 25) }"""

TRAPS: dict[str, Trap] = {
    "two modes of equal mass": _mirrored(0),
    "two modes, one with a tenth of the mass": _mirrored(-5.5),
    "two modes, one chain": _mirrored(0, chains=1),
    "two modes, two chains": _mirrored(0, chains=2),
    "two modes, initial values in one": _mirrored(0, inits=[{"m": [5.0]}]),
    "two modes, each chain's initial values in one": _mirrored(
        0, inits=[{"m": [x]} for x in (4.0, 5.0, 6.0, 7.0)]
    ),
    "16 modes in 4 dimensions": _mirrored(0, 4),
    "64 modes in 6 dimensions": _mirrored(0, 6),
    "a mode 10 times as narrow": _two_places(1, 0.1, 0.5),
    "a mode 3 times as narrow, in 5 dimensions": _two_places(5, 0.3, 0.5),
    "data in two clusters, under heavy tails": _two_clusters(),
    "aliases of a frequency": _period(),
    "a mixture's labels": _labels(),
    "growth curves above a plain, with initial values": _growth(started=True),
    "growth curves above a plain": _growth(started=False),
    "a Ricker curve with vague priors": _well(
        "a * x[i] * exp(-b * x[i])", 1e4 * _X, 4e4 * _X * np.exp(-3 * _X), 200
    ),
    "a slow decay with vague priors": _well(
        "a * exp(-b * x[i]) + c", 1000 * _X, 200 * np.exp(-4 * _X) + 20, 4
    ),
    "a peak in one year, with vague priors": _well(
        "a * exp(-(x[i] - b)^2 / 50) + c", 1980 + 40 * _X, 30 * np.exp(-2 * (4 * _X - 2) ** 2), 1
    ),
    "Neal's funnel": _neals_funnel(),
    "eight schools, uniform SD": _schools("sd ~ dunif(0, 1000)", "sd", np.exp, -20),
    "eight schools, dgamma(0.001, 0.001)": _schools(
        "tau ~ dgamma(0.001, 0.001)",
        "1 / sqrt(tau)",
        lambda x: np.exp(-0.002 * x - 0.001 * np.exp(-2 * x)),
        -8,
    ),
    "unidentified: a product": _product(),
    "unidentified: a sum": _sum(),
    "improper: a sum": Trap(
        "a ~ dflat()\n b ~ dflat()\n y ~ dpois(exp(a + b))\n q <- step(a)", {"y": 9}, None
    ),
    "improper: separated outcomes": Trap(_SEPARATED, {"y": [0, 0, 0, 1, 1, 1]}, None),
    "improper: a flat log SD, with alike groups": _hierarchy(_FLAT_LOG, 8, 0.3),
    "improper: a flat log SD, with unlike groups": _hierarchy(_FLAT_LOG, 8, 3),
    "improper: a flat SD, with two groups": _hierarchy("sd ~ dflat() T(0,)", 2, 3),
    "improper: a flat rate of a curve that levels off": Trap(
        _SATURATING, {"y": [0.8, 1.3, 1.6, 1.7, 1.9]}, None
    ),
}
