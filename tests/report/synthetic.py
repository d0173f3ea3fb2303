"""Results made from independent random draws, so that the report is tested without a sampler."""

from dataclasses import replace

import numpy as np

from bugsflow.analysis.records import Criteria, Notice, Summary
from bugsflow.analysis.result import (
    Bands,
    Diagnosis,
    FitResult,
    FittedCurve,
    Prior,
    Reference,
    Results,
    Sampling,
    Standing,
    Trace,
)
from bugsflow.analysis.traces import autocorrelation, rank_shares
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.sampler.samples import PlannedStep, Timings
from bugsflow.tpc.measurements import Measurements

CONVERGED = Verdict("converged")
AWKWARD = "</script><b>x</b> <!-- \"a\" 'b' \\ ${c} =1+1 ../a b/é"


def summary(name, mean, sd, **changes):
    ends = (mean - 1.96 * sd, mean + 1.96 * sd)
    row = Summary(name, "", mean, sd, mean, mean, *ends, *ends, sd / 50, 2500.0, 2200.0, 1.002, "")
    return replace(row, **changes)


def trace(row, rng, **changes):
    draws = rng.normal(row.mean, row.sd, (4, 500))
    prior = rng.uniform(row.mean - 6 * row.sd, row.mean + 14 * row.sd, 2000)
    mixing = rank_shares(draws), autocorrelation(draws)
    made = Trace(row.parameter, draws, np.arange(500) * 2, prior, False, None, *mixing)
    return replace(made, **changes)


def diagnosis(rows, traces, looic=-120.0, observed="same", text="model {\n  mu ~ dnorm(0, 1)\n}"):
    criteria = Criteria(
        29, looic - 1, 3.6, 4.1, looic - 0.2, 3.9, looic, 4.0, np.zeros(29), np.zeros(29), observed
    )
    sampling = Sampling(
        1, 4, 1000, 500, 1, (PlannedStep("slice", rows[0].parameter),), Timings(0, 0, 0)
    )
    priors = (Prior(rows[0].parameter, "dunif(0, 20)", "model"),)
    return Diagnosis(CONVERGED, tuple(rows), criteria, priors, tuple(traces), sampling, text, ())


def curve_fit(model="briere", group="", behind=0.0, se=3.0, seed=0, trait="rate", scale=1.0):
    rng = np.random.default_rng(seed)
    shift = rng.normal()

    def curve(temp):
        return scale * np.maximum(0, (temp - 11 - shift) * (39 + shift - temp)) / 1200

    temp = np.repeat(np.arange(12.0, 39, 3), 3)
    values = curve(temp) + np.random.default_rng(0).normal(0, 0.015 * scale, len(temp))
    grid = np.linspace(8, 42, 200)
    middle = curve(grid)
    bands = Bands(
        grid, middle, 0.9 * middle, 1.1 * middle, middle - 0.035 * scale, middle + 0.035 * scale
    )
    traits = (
        summary("topt", 25 + shift, 0.4),
        summary("rmax", 0.163 * scale, 0.006 * scale),
        summary("ctmin", 11 + shift, 1.1, flag="extrapolated"),
        summary("ctmax", 39 + shift, 0.5),
    )
    rows = [
        summary("q", 7.9e-5 * scale, 6e-6 * scale),
        summary("T_min", 11 + shift, 1.1),
        summary("T_max", 39 + shift, 0.5),
        summary("sigma", 0.016 * scale, 0.002 * scale),
    ]
    data = Measurements(temp, values, np.arange(len(temp)) + 2, "Temp", trait, "traits.csv")
    warning = Notice(
        "extrapolated", f"ctmin ({11 + shift:.1f}) is below the data.", "Measure there."
    )
    return FitResult(
        "growth",
        group,
        model,
        CONVERGED,
        diagnosis(rows, [trace(row, rng) for row in rows], looic=-120 + behind),
        FittedCurve(model, "normal", "", data, bands, traits, (warning,)),
        Standing(0.2 if behind else 0.8, behind, se if behind else 0.0),
    )


def midge_fit():
    rng = np.random.default_rng(1)
    row = summary("mu", 1.804775, 0.052613)
    x = np.linspace(1.6, 2.01, 200)
    density = np.exp(-0.5 * ((x - row.mean) / row.sd) ** 2) / (row.sd * np.sqrt(2 * np.pi))
    exact = Reference("mu ~ dnorm(1.804775, 361.25)", x, density, row.mean, row.sd)
    traces = [trace(row, rng, prior=rng.normal(1.9, 0.8**0.5, 2000), reference=exact)]
    return FitResult("midge", "", "midge", CONVERGED, diagnosis([row], traces))


def hierarchy_fit(elements=300):
    """Two arrays, and scalars of every awkward kind."""
    rng = np.random.default_rng(2)
    scalars = [
        summary("tau.c", 0.027, 0.004),
        summary("k", 3, 1.5),
        summary("one", 1, 0),
        summary("flat", 2e9, 3e7),
    ]
    rows = scalars + [
        summary(f"{name}[{at + 1}]", rng.normal(mean, sd), sd / 2)
        for name, mean, sd in (("b", 6, 0.5), ("a", 240, 14))
        for at in range(elements)
    ]
    rows[-1] = replace(rows[-1], rhat=1.0102, flag="not-converged")
    traces = [
        trace(rows[0], rng, prior=rng.gamma(0.001, 1000, 2000)),
        trace(
            rows[1],
            rng,
            draws=rng.poisson(3, (4, 500)) * 1.0,
            prior=rng.poisson(6, 2000) * 1.0,
            discrete=True,
        ),
        trace(rows[2], rng, prior=None),
        trace(rows[3], rng, prior=None),
        *(trace(row, rng, prior=rng.standard_cauchy(2000) * 1e200) for row in rows[4:24]),
    ]
    return FitResult("rats", "", "rats", CONVERGED, diagnosis(rows, traces))


def awkward_fits():
    """Fits with `AWKWARD` wherever a user's text can be."""
    fits = []
    for at in range(4):
        for model, behind in ((AWKWARD, 0.0), ("tau.c[1]", 2.0)):
            fit = curve_fit(model, f"{AWKWARD}{at}", behind, seed=at, trait=AWKWARD)
            notice = Notice("kind", AWKWARD, AWKWARD)
            changed = replace(fit.diagnosis, model_text=f"# {AWKWARD}", warnings=(notice,))
            fits.append(replace(fit, analysis=AWKWARD, diagnosis=changed))
    return fits


def groups(count):
    return [
        curve_fit(model, f"Species {at}", behind, seed=2 * at + bool(behind))
        for at in range(count)
        for model, behind in (("briere", 0.0), ("quadratic", 1.0 + at % 15))
    ]


def run(*fits):
    return Results(tuple(fits), 0.95)
