"""Fits of the catalogue's curves. `make study` does the same for every curve."""

import re

import numpy as np
import pytest
from arviz_stats.base import array_stats
from benchmarks.catalogue import chlorella, disagreement, fitted

import bugsflow
from bugsflow.tpc.catalogue import CURVES, KINDS
from bugsflow.tpc.listing import listing, show

pytestmark = pytest.mark.filterwarnings("ignore::bugsflow.errors.FitWarning")


@pytest.fixture(scope="module")
def rates(shared):
    return chlorella(shared / "data" / "chlorella.csv")


def sample(seed, each):
    """Some curves of every kind, each with one of the chlorella curves."""
    rng = np.random.default_rng(seed)
    return [
        (kind[at].name, int(rng.integers(1, 61)))
        for kind in KINDS.values()
        for at in rng.choice(len(kind), each, replace=False)
    ]


@pytest.mark.parametrize(("curve", "rows"), sample(seed=1, each=2))
def test_the_defaults_converge(rates, curve, rows):
    fit = fitted(curve, *rates[rows])
    assert fit.verdict.outcome == "converged"
    assert not fit.samples.warnings


@pytest.mark.parametrize("curve", ["flextpc", "sharpeschoolhigh_1981", "thomas_2017", "flinn_1991"])
def test_the_trait_s_unit_changes_no_temperature_and_no_deviance(rates, curve):
    temp, rate = rates[7]
    plain = fitted(curve, temp, rate)
    for factor in (1e3, 1e-3):
        assert disagreement(plain, fitted(curve, temp, rate * factor)) < 4


def test_a_curve_that_depends_on_the_unit_says_so(rates):
    temp, rate = rates[7]
    plain, small = (fitted("ashrafi1_2018", temp, rate * factor) for factor in (1, 1e-3))
    assert disagreement(plain, small) > 4
    assert any("cannot be rescaled" in notice.message for notice in plain.derive().warnings)


@pytest.mark.parametrize(
    ("curve", "name", "low", "high"),
    [
        ("sharpeschoolhigh_1981", "th", 40, 41),
        ("sharpeschoolhigh_1981", "eh", 5, 6),
        ("weibull", "b", 50, 60),
        ("quadratic_2008", "b", 0.2, 0.3),
    ],
)
def test_a_prior_on_a_usual_parameter_replaces_its_form_s(rates, curve, name, low, high):
    rows = dict(zip(("temp", "trait"), rates[7], strict=True))
    prior = f"{name} ~ dunif({low}, {high})"
    fit = bugsflow.template(curve, rows, temp="temp", trait="trait", priors=prior).fit()
    draws = fit.samples.monitors[name].draws
    assert fit.verdict.outcome == "converged"
    assert low < draws.min() < draws.max() < high


def test_flextpc_gives_the_published_fits_of_growth_under_antibiotics(shared):
    priors = [
        *("r_max ~ dunif(0, 1)", "alpha ~ dunif(0, 1)", "beta ~ dgamma(2.25, 7.5)"),
        *("T_min ~ dnorm(10, 1 / 5^2)", "T_max ~ dnorm(46, 1 / 2^2)", "sigma.sq ~ dexp(100)"),
    ]

    def fit(where):
        table = shared / "data" / "ab_data.csv"
        options = {"where": where, "priors": priors, "prior_set": "bayestpc"}
        return bugsflow.template("flextpc", table, temp="T", trait="OD", **options).fit()

    pairs = [("WT", "WT"), ("GEN", "WT"), ("ERY", "WT"), ("ERY", "GEN")]
    groups = [f'(drug1name == "{first}" && drug2name == "{second}")' for first, second in pairs]
    fits, pooled = [fit(each) for each in groups], fit(" || ".join(groups))
    assert {each.verdict.outcome for each in (*fits, pooled)} == {"converged"}
    # The published figures are from one short chain each. Independent runs differ from them by
    # up to 0.2 in a WAIC and 1.5 in the sum.
    assert sum(each.criteria()["waic"] for each in fits) == pytest.approx(-395.86, abs=2)
    assert pooled.criteria()["waic"] == pytest.approx(-120.21, abs=0.5)
    # Chains seldom visit the upper tail, so one run's upper end has an SD of 0.2 by itself.
    runs = [fits[0].model.fit(seed, draws=4000).traits().loc["topt"] for seed in range(1, 17)]
    found = np.mean([topt[["mean", "lower", "upper"]] for topt in runs], axis=0)
    assert found.tolist() == pytest.approx([39.12, 37.82, 40.42], abs=0.2)


def test_the_listing_names_every_curve_once():
    assert re.findall(r"^  (\w+)", listing(), re.MULTILINE) == list(CURVES)


def shown(curve, rows):
    text = show(curve)
    return bugsflow.load(text, rows, monitors=re.search(r"--monitor (.*)", text)[1])


@pytest.mark.parametrize("curve", CURVES)
def test_a_shown_model_takes_a_plain_table(curve):
    rows = {"temp": [-2, 5, 10, 15, 20, 25, 30, 35], "trait": [0, 0, 1, 1, 1, 1, 1, 0]}
    assert shown(curve, rows | {"trials": [2] * 8, "N": [3] * 8})._graph.nodes


def test_a_shown_model_gives_the_template_s_posterior(rates):
    temp, rate = rates[7]
    fits = shown("gaussian", {"temp": temp, "trait": rate}).fit(), fitted("gaussian", temp, rate)
    for name in ("rmax", "T_opt", "a", "sigma"):
        one, other = (fit.samples.monitors[name].draws[:, :, 0] for fit in fits)
        # Medians, since the width has a long tail of nearly flat curves.
        error = np.hypot(*(array_stats.mcse(each, method="median") for each in (one, other)))
        assert abs(np.median(one) - np.median(other)) < 4 * error < one.std() / 2
