"""Models with fixed priors, which between them use every step, every likelihood and many curves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import bugsflow
from bugsflow.tpc.likelihoods import LIKELIHOODS

_RNG = np.random.default_rng(0)
_X = _RNG.normal(size=(40, 4)).round(2)
_GROUP = np.arange(40) % 10 + 1
_TEMPS = np.repeat([10.0, 15, 20, 25, 30, 35], 4)


@dataclass(frozen=True)
class Case:
    make: Callable[[], bugsflow.Model]
    outcomes: tuple[str, ...]
    step: str  # that its fits are meant to use


def _bugs(
    step: str, text: str, draw: str = "y", steps: dict[str, str] | None = None, **data: Any
) -> Case:
    make = partial(bugsflow.load, f"model {{\n{text}\n}}", data, steps=steps, dialect="jags")
    return Case(make, tuple(draw.split()), step)


STEPS = {
    "skewed and whole-number nodes": _bugs(
        "slice",
        """a ~ dweib(2, 1)\n b ~ dt(0, 1, 4) T(-1, )\n n ~ dpois(30)
        for (i in 1:4) { y[i] ~ dlogis(b + n / 10, a) }\n count <- n""",
        steps={"a": "slice", "b": "slice", "n": "slice"},
    ),
    "variable selection": _bugs(
        "enumeration",
        """for (k in 1:4) { g[k] ~ dbern(0.5)\n b[k] ~ dnorm(0, 1)\n e[k] <- g[k] * b[k] }
        used <- sum(g)
        for (i in 1:12) { y[i] ~ dnorm(inprod(x[i, ], e), 1) }""",
        steps={"g": "enumeration"},
        x=_X[:12],
    ),
    "normal, gamma and beta nodes": _bugs(
        "conjugate",
        """m ~ dnorm(1, 0.5)\n t ~ dgamma(3, 2)\n r ~ dgamma(2, 1)\n p ~ dbeta(2, 3)
        for (i in 1:4) { y[i] ~ dnorm(2 * m + i, t)\n c[i] ~ dpois(i * r)\n s[i] ~ dbin(p, 5) }""",
        "y c s",
    ),
    "Dirichlet and Wishart nodes": _bugs(
        "conjugate",
        """p[1:3] ~ ddirch(c(1, 2, 3))\n P[1:2, 1:2] ~ dwish(R, 4)
        for (i in 1:6) { c[i] ~ dcat(p)\n y[i, 1:2] ~ dmnorm(c(0, 1), P) }""",
        "y c",
        R=np.array([[2, 0.5], [0.5, 1]]),
    ),
    "a linear model": _bugs(
        "joint normal draw",
        """for (k in 1:4) { b[k] ~ dnorm(0, 1) }\n t ~ dgamma(3, 3)
        for (i in 1:12) { y[i] ~ dnorm(inprod(x[i, ], b), t) }""",
        x=_X[:12] + 1,
    ),
    "a simplex that is not conjugate": _bugs(
        "factor slice",
        """p[1:3] ~ ddirch(c(1, 2, 1))\n s ~ dunif(0.05, 0.5)
        for (i in 1:8) { y[i] ~ dnorm(inprod(p, x[i, 1:3]), 1 / s^2) }""",
        x=_X[:8],
    ),
    "censored lifetimes": _bugs(
        "factor slice",
        """shape ~ dunif(0.7, 3)\n a ~ dnorm(0, 2)\n b ~ dnorm(0, 2)
        for (i in 1:20) {
          life[i] ~ dweib(shape, exp(a + b * x[i]))\n y[i] ~ dinterval(life[i], c(0.5, 1)) }""",
        x=_X[:20, 0],
    ),
    "a hierarchy, site by site": _bugs(
        "slice, carrying its children",
        """mu ~ dnorm(0, 1)\n sd ~ dexp(1) T(, 3)
        for (j in 1:12) { u[j] ~ dnorm(mu, 1 / sd^2)\n y[j] ~ dnorm(u[j], 1) }""",
    ),
    "crossed random effects": _bugs(
        "NUTS",
        """mu ~ dnorm(1, 4)\n s ~ dunif(0, 1)\n t ~ dunif(0, 1)
        for (j in 1:10) { u[j] ~ dnorm(0, 1 / s^2) }\n for (k in 1:4) { v[k] ~ dnorm(0, 1 / t^2) }
        for (i in 1:40) { y[i] ~ dpois(exp(mu + u[g[i]] + v[h[i]])) }""",
        steps=dict.fromkeys(["mu", "s", "t", "u", "v"], "nuts"),
        g=_GROUP,
        h=np.arange(40) // 10 + 1,
    ),
    "overdispersed proportions and counts": _bugs(
        "NUTS",
        """m ~ dbeta(4, 4)\n size ~ dlnorm(3.5, 1)\n shape ~ dlnorm(2, 1)
        for (i in 1:12) { p[i] ~ dbeta(m * size, (1 - m) * size)\n y[i] ~ dbin(p[i], 8)
          r[i] ~ dgamma(shape, shape)\n c[i] ~ dpois(5 * r[i]) }""",
        "y c",
    ),
    "a power law": _bugs(
        "factor slice, in logs",
        """a ~ dnorm(0, 1)\n b ~ dnorm(2, 4)
        for (i in 1:6) { y[i] ~ dnorm(a * (100 + i / 10)^b, 1e-4) }""",
    ),
    "a series of counts": _bugs(
        "NUTS",
        """s ~ dunif(0, 0.3)\n x[1] ~ dnorm(1, 4)
        for (t in 2:15) { x[t] ~ dnorm(x[t - 1], 1 / s^2) }
        for (t in 1:15) { y[t] ~ dpois(exp(x[t])) }""",
    ),
    "unseen counts with a fixed total": _bugs(
        "exchange",
        """n[1:4] ~ dmulti(c(0.1, 0.2, 0.3, 0.4), 60)
        for (k in 1:4) { y[k] ~ dnorm(n[k], 0.2) }""",
    ),
    "occupancy": _bugs(
        "summed out",
        """psi ~ dbeta(2, 2)\n p ~ dbeta(2, 2)\n present <- sum(z)
        for (i in 1:30) { z[i] ~ dbern(psi)\n y[i] ~ dbin(z[i] * p, 3) }""",
    ),
    "capture histories": _bugs(
        "summed out",
        """phi ~ dbeta(4, 2)\n p ~ dbeta(2, 2)\n alive <- sum(z[, 4])
        for (i in 1:15) { z[i, 1] <- 1
          for (t in 2:4) {
            z[i, t] ~ dbern(phi * z[i, t - 1])\n y[i, t - 1] ~ dbern(p * z[i, t]) } }""",
    ),
    "a total of switches": _bugs(
        "summed out",
        """p ~ dbeta(2, 2)\n for (i in 1:20) { z[i] ~ dbern(p) }
        y ~ dnorm(sum(z), 0.5)\n count <- sum(z)""",
    ),
    "an N-mixture": _bugs(
        "summed out",
        """lambda ~ dgamma(6, 2)\n p ~ dbeta(3, 3)\n total <- sum(N)
        for (i in 1:10) { N[i] ~ dpois(lambda)\n for (j in 1:3) { y[i, j] ~ dbin(p, N[i]) } }""",
    ),
    "abundance from detections": _bugs(
        "factor slice, summing over counts",
        """lambda ~ dgamma(6, 2)\n r ~ dbeta(3, 9)\n total <- sum(N)
        for (i in 1:40) { N[i] ~ dpois(lambda)\n y[i] ~ dbin(1 - (1 - r)^N[i], 8) }""",
    ),
    "under-reported counts": _bugs(
        "slice along slow directions",
        """p ~ dbeta(10, 10)\n N[1] ~ dpois(200)\n last <- N[10]
        for (t in 2:10) { N[t] ~ dpois(N[t - 1]) }\n for (t in 1:10) { y[t] ~ dbin(p, N[t]) }""",
    ),
    "a latent factor": _bugs(
        "change of sign",
        """l[1] ~ dnorm(0, 1) T(0, )\n for (j in 2:3) { l[j] ~ dnorm(0, 1) }
        for (i in 1:10) { u[i] ~ dnorm(0, 1)
          for (j in 1:3) { y[i, j] ~ dnorm(l[j] * u[i], 2) } }""",
    ),
    "a mixture with sorted means": _bugs(
        "summed out",
        """for (k in 1:2) { raw[k] ~ dnorm(0, 0.2) }\n m <- sort(raw)\n w ~ dbeta(3, 3)
        for (i in 1:12) { z[i] ~ dbern(w)\n y[i] ~ dnorm(m[z[i] + 1], 1) }\n low <- m[1]""",
    ),
    "predictions": _bugs(
        "drawn from its parents",
        """r ~ dgamma(3, 1)\n for (i in 1:3) { y[i] ~ dexp(r) }
        later ~ dgamma(2, r)\n seen ~ dpois(5 * later)\n count <- seen""",
    ),
}


def _curve_model(curve: str, likelihood: str, **options: Any) -> bugsflow.Model:
    """A curve's own model, with the default priors of one pilot table held fixed for all data."""
    hump = np.exp(-(((_TEMPS - 25) / 10) ** 2)) * np.resize([0.7, 0.9, 0.8, 0.75], len(_TEMPS))
    counts = {"poisson": 20, "negative-binomial": 20, "binomial": 10, "bernoulli": 1}
    trait = np.round(hump * counts[likelihood]) if likelihood in counts else hump
    table = {
        "temp": _TEMPS,
        "trait": trait,
        "n": np.full(len(trait), 10),
        "batch": np.arange(len(trait)) % 4,
    }
    if likelihood == "binomial":
        options["trials"] = "n"
    pilot = bugsflow.template(
        curve, table, temp="temp", trait="trait", likelihood=likelihood, **options
    )
    return bugsflow.load(pilot.text, pilot.data.arrays, monitors=pilot.monitors, dialect="jags")


def _curve(curve: str, likelihood: str = "normal", **options: Any) -> Case:
    # The default priors of the scatter would mostly give data with no curve to be seen in them.
    scatter = dict.fromkeys(["normal", "truncated-normal", "student"], "sigma ~ dunif(0.03, 0.3)")
    scatter |= {"lognormal": "sdlog ~ dunif(0.05, 0.7)", "gamma": "cv ~ dunif(0.05, 0.7)"}
    scatter |= {"beta": "dispersion ~ dunif(0.05, 0.3)"}
    options["priors"] = [scatter[likelihood]] if likelihood in scatter else []
    if likelihood == "beta":  # a mean near 0 or 1 gives values that round to it
        options["priors"] += [
            "rmax ~ dunif(0.3, 0.8)",
            "T_opt ~ dunif(18, 28)",
            "a ~ dunif(10, 30)",
        ]
    return Case(partial(_curve_model, curve, likelihood, **options), ("trait",), "factor slice")


_CURVES = (
    "briere quadratic gaussian ratkowsky flextpc sharpeschoolhigh_1981 oneill_1972 thomas_2012 "
    "weibull_1995 kamykowski"
)
CURVES = {name: _curve(name) for name in _CURVES.split()}
CURVES["gaussian, with random effects"] = _curve("gaussian", random="batch: rmax")
# Some likelihoods allow no observation where a curve is 0, and a Gaussian never is.
_POSITIVE = ("lognormal", "gamma", "exponential", "beta")
_PAIRS = [("gaussian" if name in _POSITIVE else "briere", name) for name in LIKELIHOODS]
SCATTER = {f"{curve}, {name}": _curve(curve, name) for curve, name in _PAIRS if name != "normal"}
SCATTER["gaussian, gamma durations"] = _curve("gaussian", "gamma", link="reciprocal")

CASES = STEPS | CURVES | SCATTER
