"""Raw covariates and vague priors leave the right mode a narrow well in a wide plain."""

import numpy as np
import pytest
from scipy import special
from tests.sampler.exact import graph_of

from bugsflow.sampler.run import sample
from bugsflow.sampler.samples import Settings

SEEDS = range(1, 5)
VAGUE = "a ~ dnorm(0, 1e-6)\n b ~ dnorm(0, 1e-6)\n"


def assert_found(text, name, truth, seed, **data):
    """The plain is hundreds of the well's SDs away, or as many times as wide."""
    found = sample(graph_of(f"model {{ {text} }}", **data), Settings(seed=seed, draws=500), [name])
    draws = found.monitors[name].draws
    assert abs(draws.mean() - truth) < 4.5 * draws.std() < 2 * truth


@pytest.mark.parametrize("seed", SEEDS)
def test_a_logistic_that_levels_off_is_found_along_raw_years(seed):
    year = np.arange(1970.0, 2021)
    y = np.random.default_rng(0).binomial(20, 0.7 * special.expit(0.2 * (year - 1995)))
    text = "for (i in 1:51) { y[i] ~ dbin(top * ilogit(a + b * year[i]), 20) }\n top ~ dunif(0, 1)"
    assert_found(VAGUE + text, "b", 0.2, seed, y=y, year=year)


@pytest.mark.parametrize("seed", SEEDS)
def test_occupancy_is_found_to_peak_along_raw_metres(seed):
    rng = np.random.default_rng(7)
    x = rng.uniform(500, 3000, 300)
    y = rng.binomial(4, 0.5 * rng.binomial(1, special.expit(-14 + 0.018 * x - 5e-6 * x**2)))
    text = """c ~ dnorm(0, 1e-6)\n p ~ dunif(0, 1)
        for (i in 1:300) {
            z[i] ~ dbern(ilogit(a + b * x[i] + c * x[i]^2))\n y[i] ~ dbin(z[i] * p, 4)
        }"""
    assert_found(VAGUE + text, "b", 0.018, seed, y=y, x=x)


@pytest.mark.parametrize("seed", SEEDS)
def test_slow_decays_are_found_in_many_groups_that_share_a_variance(seed):
    x = np.linspace(0, 20_000, 12)
    y = np.random.default_rng(0).normal(50 * np.exp(-1e-4 * x), 2, (20, 12))
    text = """tau ~ dgamma(0.001, 0.001)\n rate <- mean(b)
        for (g in 1:20) {
            a[g] ~ dnorm(0, 1e-6)\n b[g] ~ dunif(0, 10)
            for (i in 1:12) { y[g, i] ~ dnorm(a[g] * exp(-b[g] * x[i]), tau) }
        }"""
    assert_found(text, "rate", 1e-4, seed, y=y, x=x)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_peak_of_a_mixture_of_lengths_is_found(seed):
    rng = np.random.default_rng(7)
    age = rng.choice(5, 400, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    y = rng.normal(np.array([150, 260, 340, 410, 470])[age], 12)
    text = """tau ~ dgamma(0.001, 0.001)\n p[1:5] ~ ddirch(ones)\n m <- sort(raw)\n top <- m[5]
        for (k in 1:5) { raw[k] ~ dnorm(0, 1e-6) }
        for (i in 1:400) { z[i] ~ dcat(p[])\n y[i] ~ dnorm(m[z[i]], tau) }"""
    assert_found(text, "top", 470, seed, y=y, ones=np.ones(5))
