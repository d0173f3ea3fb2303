"""The everyday continuous distributions."""

import numpy as np
from numpy.random import Generator

from bugsflow.arrays import Floats
from bugsflow.library.distributions.parts import (
    POSITIVE,
    UNIT,
    draw_beta,
    draw_category,
    draw_chi_square,
    draw_exponential,
    draw_gamma,
    if_positive,
    normalised,
    pm,
    positive,
)
from bugsflow.library.distributions.tails import (
    log_beta_below,
    log_gamma_above,
    log_gamma_below,
    log_phi,
    log_rising,
)
from bugsflow.library.rows import Distribution


def _draw_t(rng: Generator, df: Floats) -> Floats:
    """The polar method, which is quicker than NumPy's where df is small: Bailey (1994),
    Mathematics of Computation 62, 779-781."""
    radius = np.sqrt(df * np.expm1(2 * rng.standard_exponential(np.shape(df)) / df))
    return radius * np.cos(np.pi * rng.random(np.shape(df)))


def _log_laplace_below(z: str) -> str:
    return f"ifelse({z} < 0, {z} - log(2), log1p(-0.5 * exp(-({z}))))"


def _draw_normal_mixture(rng: Generator, mu: Floats, tau: Floats, weights: Floats) -> Floats:
    chosen = draw_category(rng, weights)[..., None] == np.arange(1, mu.shape[-1] + 1)
    values = (chosen * (mu + rng.standard_normal(mu.shape) * tau**-0.5)).sum(axis=-1)
    return np.where(chosen.any(axis=-1), values, np.nan)


_COMPONENTS = "(log(weights) + 0.5 * log(tau / (2 * pi)) - 0.5 * tau * ((x - mu) * (x - mu)))"

ROWS = (
    Distribution(
        name="dnorm",
        parameters=("mean", "tau"),
        to_pymc=lambda mean, tau: pm().Normal.dist(mean, tau=tau),
        draw=lambda rng, mean, tau: mean + rng.standard_normal(mean.shape) / np.sqrt(tau),
        valid="tau > 0 && tau < Inf",
        requires="the precision tau must be positive and finite",
        # PyMC's divides by the standard deviation, in the sampler's innermost loop.
        density="0.5 * log(tau / (2 * pi)) - multiply(0.5 * tau, (x - mean) * (x - mean))",
        log_cdf=log_phi("multiply(x - mean, sqrt(tau))"),
        log_survival=log_phi("multiply(mean - x, sqrt(tau))"),
        keywords={
            ("mean", "sd"): {"tau": if_positive("sd", "1 / (sd * sd)")},
            ("mean", "var"): {"tau": "1 / var"},
        },
    ),
    Distribution(
        name="dlnorm",
        parameters=("meanlog", "taulog"),
        to_pymc=lambda mean, tau: pm().LogNormal.dist(mean, tau=tau),
        draw=lambda rng, mean, tau: rng.lognormal(mean, tau**-0.5),
        support=POSITIVE,
        **positive("taulog"),
        keywords={
            ("meanlog", "sdlog"): {"taulog": if_positive("sdlog", "1 / (sdlog * sdlog)")},
            ("meanlog", "varlog"): {"taulog": "1 / varlog"},
        },
    ),
    Distribution(
        name="dt",
        parameters=("mu", "tau", "df"),
        to_pymc=lambda mu, tau, df: pm().StudentT.dist(nu=df, mu=mu, lam=tau),
        draw=lambda rng, mu, tau, df: mu + _draw_t(rng, df) * tau**-0.5,
        **positive("tau", "df"),
        where={
            "ratio": "(x - mu) * (x - mu) * (tau / df)",
            "tails": log_beta_below("df / 2", "0.5", "1 / (1 + ratio)", "ratio / (1 + ratio)"),
        },
        # PyMC's constant loses all its digits for a huge df.
        density=f"({log_rising('df / 2', '0.5')} + 0.5 * log(tau / (df * pi)))"
        " - ((df + 1) / 2) * log1p(ratio)",
        log_cdf="ifelse(x < mu, tails - log(2), log1p(-0.5 * exp(tails)))",
        log_survival="ifelse(x > mu, tails - log(2), log1p(-0.5 * exp(tails)))",
        keywords={
            ("mu", "df", "sigma"): {"tau": if_positive("sigma", "1 / (sigma * sigma)")},
            ("mu", "df", "sigma2"): {"tau": "1 / sigma2"},
        },
    ),
    Distribution(
        name="dlogis",
        parameters=("location", "rate"),
        to_pymc=lambda location, rate: pm().Logistic.dist(location, s=1 / rate),
        draw=lambda rng, location, rate: rng.logistic(location, 1 / rate),
        **positive("rate"),
        log_survival="-softplus((x - location) * rate)",
        keywords={("location", "scale"): {"rate": "1 / scale"}},
    ),
    Distribution(
        name="ddexp",
        aliases=("dlaplace",),
        parameters=("location", "rate"),
        to_pymc=lambda location, rate: pm().Laplace.dist(location, b=1 / rate),
        draw=lambda rng, location, rate: rng.laplace(location, 1 / rate),
        **positive("rate"),
        log_survival=_log_laplace_below("(location - x) * rate"),
        keywords={
            ("location", "scale"): {"rate": "1 / scale"},
            ("location", "var"): {"rate": "sqrt(2 / var)"},
        },
    ),
    Distribution(
        name="dunif",
        parameters=("min", "max"),
        to_pymc=lambda low, high: pm().Uniform.dist(low, high),
        draw=lambda rng, low, high: low + (high - low) * rng.random(low.shape),
        support=("min", "max"),
        valid="min < max",
        requires="min must be less than max",
        log_survival="log((max - x) / (max - min))",
        keywords={("mean", "sd"): {"min": "mean - sqrt(3) * sd", "max": "mean + sqrt(3) * sd"}},
    ),
    Distribution(
        name="dbeta",
        parameters=("shape1", "shape2"),
        to_pymc=lambda a, b: pm().Beta.dist(a, b),
        draw=draw_beta,
        support=UNIT,
        **positive("shape1", "shape2"),
        log_cdf=log_beta_below("shape1", "shape2", "x", "1 - x"),
        log_survival=log_beta_below("shape2", "shape1", "1 - x", "x"),
        keywords={
            ("mean", "sd"): {
                "shape1": if_positive("sd", "mean * (mean * (1 - mean) / (sd * sd) - 1)"),
                "shape2": "(1 - mean) * (mean * (1 - mean) / (sd * sd) - 1)",
            }
        },
    ),
    Distribution(
        name="dgamma",
        parameters=("shape", "rate"),
        to_pymc=lambda shape, rate: pm().Gamma.dist(alpha=shape, beta=rate),
        draw=draw_gamma,
        support=POSITIVE,
        **positive("shape", "rate"),
        log_cdf=log_gamma_below("shape", "rate * x"),
        log_survival=log_gamma_above("shape", "rate * x"),
        keywords={
            ("shape", "scale"): {"rate": "1 / scale"},
            ("mean", "sd"): {
                "shape": if_positive("sd", "mean * mean / (sd * sd)"),
                "rate": "mean / (sd * sd)",
            },
        },
    ),
    Distribution(
        name="dexp",
        parameters=("rate",),
        to_pymc=lambda rate: pm().Exponential.dist(lam=rate),
        draw=lambda rng, rate: draw_exponential(rng, rate) / rate,
        support=POSITIVE,
        **positive("rate"),
        log_survival="-rate * x",
        keywords={("scale",): {"rate": "1 / scale"}},
    ),
    Distribution(
        name="dchisqr",
        aliases=("dchisq",),
        parameters=("df",),
        to_pymc=lambda df: pm().ChiSquared.dist(df),
        draw=draw_chi_square,
        support=POSITIVE,
        **positive("df"),
        # PyMC's is NaN at 0.
        density="(df / 2 - 1) * log(x / 2) - x / 2 - (loggam(df / 2) + log(2))",
        log_cdf=log_gamma_below("df / 2", "x / 2"),
        log_survival=log_gamma_above("df / 2", "x / 2"),
    ),
    Distribution(
        name="dweib",
        aliases=("dweibull",),
        parameters=("shape", "lambda"),
        to_pymc=lambda shape, rate: pm().Weibull.dist(alpha=shape, beta=rate ** (-1 / shape)),
        draw=lambda rng, shape, rate: (draw_exponential(rng, rate) / rate) ** (1 / shape),
        support=POSITIVE,
        **positive("shape", "lambda"),
        # PyMC's scale overflows for small shapes.
        density="log(shape) + log(lambda) + (shape - 1) * log(x) - lambda * exp(shape * log(x))",
        log_cdf="ifelse(log(lambda) + shape * log(x) < -40, log(lambda) + shape * log(x),"
        " log1mexp(-lambda * exp(shape * log(x))))",
        log_survival="-lambda * exp(shape * log(x))",
        keywords={
            ("shape", "scale"): {"lambda": if_positive("scale", "scale^(-shape)")},
            ("shape", "rate"): {"lambda": if_positive("rate", "rate^shape")},
        },
    ),
    Distribution(
        name="dpar",
        dialects=("jags", "winbugs"),
        parameters=("alpha", "c"),
        to_pymc=lambda alpha, c: pm().Pareto.dist(alpha=alpha, m=c),
        draw=lambda rng, alpha, c: c * np.exp(draw_exponential(rng, c) / alpha),
        support=("c", None),
        **positive("alpha", "c"),
        log_cdf="log1mexp(alpha * log(c / x))",
        log_survival="alpha * log(c / x)",
    ),
    Distribution(
        name="dinvgamma",
        dialects=("nimble",),
        parameters=("shape", "scale"),
        to_pymc=lambda shape, scale: pm().InverseGamma.dist(alpha=shape, beta=scale),
        draw=lambda rng, shape, scale: 1 / draw_gamma(rng, shape, scale),
        support=POSITIVE,
        **positive("shape", "scale"),
        log_cdf=log_gamma_above("shape", "scale / x"),
        log_survival=log_gamma_below("shape", "scale / x"),
        keywords={("shape", "rate"): {"scale": "1 / rate"}},
    ),
    Distribution(
        name="dinv.gauss",
        dialects=("winbugs",),
        parameters=("mu", "lambda"),
        to_pymc=lambda mu, shape: pm().Wald.dist(mu=mu, lam=shape),
        draw=lambda rng, mu, shape: rng.wald(mu, shape),
        support=POSITIVE,
        **positive("mu", "lambda"),
        where={
            "first": "log_phi(sqrt(lambda / x) * (1 - x / mu))",
            "second": "2 * lambda / mu + log_phi(-sqrt(lambda / x) * (1 + x / mu))",
        },
        log_survival="first + log1mexp(second - first)",
    ),
    Distribution(
        name="dnormmix",
        dialects=("jags",),
        parameters=("mu[]", "tau[]", "weights[]"),
        to_pymc=lambda mu, tau, w: pm().NormalMixture.dist(normalised(w), mu, tau=tau),
        draw=_draw_normal_mixture,
        requires="tau must be positive, and the weights not negative",
        density=f"max({_COMPONENTS}) + log(sum(exp({_COMPONENTS} - max({_COMPONENTS}))))"
        " - log(sum(weights))",
    ),
    Distribution(
        name="dflat",
        dialects=("winbugs", "nimble"),
        parameters=(),
        to_pymc=lambda: pm().Flat.dist(),
        draw=None,
        density="0",
    ),
    Distribution(
        name="dhalfflat",
        dialects=("nimble",),
        parameters=(),
        to_pymc=lambda: pm().HalfFlat.dist(),
        draw=None,
        support=POSITIVE,
        density="0",
    ),
)
