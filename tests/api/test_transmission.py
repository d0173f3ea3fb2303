"""Borrowed priors, derived quantities and contrasts, from real fits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bugsflow
from bugsflow import InputError
from bugsflow.analysis.borrowing import gamma_shape
from bugsflow.analysis.lent_prior import LentPrior

pytestmark = pytest.mark.filterwarnings("ignore::bugsflow.FitWarning")

# Two independent normal means, a joint pair, and a line over three temperatures.
MEANS = """model {
  for (g in 1:2) { m[g] ~ dnorm(0, 1e-8)
                   y[g] ~ dnorm(m[g], 1) }
  opposite <- -m[1]
  for (k in 1:3) { line[k] <- m[1] + at[k] }
}"""


def means(*y):
    data = {"y": y, "at": [10, 20, 30]}
    return bugsflow.load(MEANS, data, monitors="m, opposite, line").fit(cores=1, draws=2000)


def simulated(low, high, seed, temps=None):
    temps = np.repeat(np.linspace(low - 2, high + 2, 10), 3) if temps is None else temps
    curve = 0.01 * np.maximum(temps - low, 0) * np.maximum(high - temps, 0)
    noise = np.random.default_rng(seed).normal(0, 0.05, len(temps))
    return pd.DataFrame({"T": temps, "y": curve + noise})


def quadratic(table, **options):
    return bugsflow.template("quadratic", table, temp="T", trait="y", **options)


@pytest.fixture(scope="module")
def warm():
    return quadratic(simulated(12, 36, 1)).fit(cores=1)


@pytest.fixture(scope="module")
def cold():
    return quadratic(simulated(-4, 22, 2)).fit(cores=1)


def test_borrowed_priors_for_larval_survival_give_the_posterior_of_jags(shared):
    priors = ["q ~ dunif(0, 1)", "T_min ~ dunif(0, 24)", "T_max ~ dunif(26, 50)"]
    others, own = (
        bugsflow.template(
            "quadratic",
            shared / "data/culex/TraitData_pLA.csv",
            temp="T",
            trait="trait",
            where=f'host.code {sign} "Cpip"',
            priors=[*priors, "sigma ~ dunif(0, 1000)"],
        )
        for sign in ("!=", "==")
    )
    informed = bugsflow.borrow(own, others.fit(cores=1, draws=5000), 0.1, ["q", "T_min", "T_max"])
    found = informed.fit(cores=1, draws=5000).summary()
    for name, mean, digit in (("T_min", 7.80, 0.01), ("T_max", 38.37, 0.01), ("q", 3.65e-3, 1e-5)):
        # The reference has about our own Monte Carlo error, and is rounded.
        assert abs(found["mean"][name] - mean) < 4 * np.sqrt(2) * found.mcse_mean[name] + digit / 2
    for name, sd in (("T_min", 0.86), ("T_max", 0.72)):
        assert abs(found.sd[name] - sd) < 4 * sd / np.sqrt(found.ess_bulk[name]) + 0.005


@pytest.mark.parametrize("shape", [0.3, 5, 3000])
def test_the_gamma_is_fitted_by_maximum_likelihood(shape):
    draws = np.random.default_rng(1).gamma(shape, 1e-4, 2000)
    assert gamma_shape(draws) == pytest.approx(stats.gamma.fit(draws, floc=0)[0], rel=1e-6)


def test_the_drawn_prior_is_the_truncated_density():
    x, law = np.array([1.0, 3, 6]), stats.gamma(4.5, scale=2 / 3)
    expected = law.pdf(x) / (law.cdf(5) - law.cdf(2)) * [0, 1, 0]
    np.testing.assert_allclose(LentPrior(True, 3, 2, 2, 5).density(x), expected)
    normal = LentPrior(False, 3, 4, 0, np.inf).density(x)
    np.testing.assert_allclose(normal, stats.truncnorm(-1.5, np.inf, 3, 2).pdf(x))


def test_a_negative_threshold_is_lent_to_three_rows_and_a_given_prior_stays(cold, tmp_path):
    rows = simulated(-4, 22, 3, np.array([8.0, 12, 16]))
    own = quadratic(rows, borrows=True, priors="T_max ~ dunif(17, 30)")
    informed = bugsflow.borrow(own, cold, weight=0.5)
    lent, theirs = informed.loan.priors, cold.draws.posterior["T_min"].values
    assert set(lent) == {"T_min", "q"}
    assert (lent["T_min"].mean, lent["T_min"].variance) == pytest.approx(
        (theirs.mean(), 2 * theirs.var())
    )
    fit = informed.fit(cores=1)
    assert fit.summary().upper["T_min"] < 0
    shown = fit.derive().borrowing.parameters[0]
    assert shown.alone.sd > 3 * shown.informed.sd
    fit.report(tmp_path / "report.html")
    assert "Borrowed priors" in (tmp_path / "report.html").read_text()


def test_rows_cannot_inform_both_the_prior_and_the_fit(warm):
    rows = simulated(12, 36, 1)
    for own in (quadratic(rows, where="T > 15"), quadratic(rows[::-2].reset_index())):
        with pytest.raises(InputError, match="both the prior and the fit"):
            bugsflow.borrow(own, warm)
    assert bugsflow.borrow(quadratic(simulated(12, 36, 9)), warm).loan  # the same design


def test_one_fit_keeps_its_pairing_and_two_are_independent():
    one, other = means(0, 1), means(3, 1)

    def total(second):
        traits = {"a": bugsflow.trait(one, node="m[1]"), "b": second}
        return bugsflow.derive("a + b", traits).traits().loc["value"]

    assert total(bugsflow.trait(one, node="opposite")).sd == 0
    apart = total(bugsflow.trait(other, node="m[1]"))
    assert abs(apart["mean"] - 3) < 4 * np.sqrt(2 / 4000)
    assert abs(apart.sd - np.sqrt(2)) < 4 / np.sqrt(4000)

    traits = {
        "x": bugsflow.trait(one, node="line", temp="at"),
        "m": bugsflow.trait(one, node="m[1]"),
    }
    curve = bugsflow.derive("x - m", traits).curve()
    assert curve.temperature.iloc[[0, -1]].tolist() == [10, 30]
    np.testing.assert_allclose(curve.lower, curve.temperature)

    exact = stats.norm.cdf(1 / np.sqrt(2))
    error = 4 * np.sqrt(exact * (1 - exact) / 4000)
    within = bugsflow.contrast(one, "m", against="m[1]").iloc[0]
    assert (within.a, within.b) == ("m[2]", "m[1]")
    assert abs(within.p_greater - exact) < error
    between = bugsflow.contrast({"A": other, "B": one}, "m[1]").iloc[0]
    assert abs(between["mean"] - 3) < 4 * np.sqrt(2 / 4000)


def test_a_curve_alone_has_its_own_traits_and_can_be_held_flat(warm):
    size = warm.samples.deviance.size
    alone = bugsflow.derive("x", {"x": warm}, draws=size).traits()
    np.testing.assert_allclose(alone["median"], warm.traits()["median"][alone.index], atol=1e-3)
    part = quadratic(simulated(12, 36, 1), where="T > 15").fit(cores=1)
    flat = bugsflow.derive("x", {"x": bugsflow.trait(part, extrapolate="hold-cold")})
    coldest = part.curve_draws.measured[0]
    assert np.array_equal(flat.values(0), flat.values(coldest))
    assert flat.values(0).min() > 0


def test_an_average_takes_draws_from_each_model_by_its_weight(warm):
    other = bugsflow.template("gaussian", simulated(12, 36, 1), temp="T", trait="y").fit(cores=1)
    mixed = bugsflow.trait(bugsflow.average({"q": warm, "g": other}))
    assert mixed.weights == tuple(bugsflow.compare({"q": warm, "g": other}).weight[["q", "g"]])
    even = type(mixed)(mixed.fits, (0.7, 0.3), "")
    # Far out, only the Gaussian is above zero.
    assert (bugsflow.derive("x", {"x": even}).values(50) > 0).mean() == 0.3


def test_contrasts_of_traits_are_differences_of_their_draws(warm, cold):
    row = bugsflow.contrast({"warm": warm, "cold": cold}, ["topt"]).iloc[0]
    a, b = (fit.traits().loc["topt"] for fit in (warm, cold))
    sd = np.hypot(a.sd, b.sd)
    assert abs(row["mean"] - (a["mean"] - b["mean"])) < 4 * sd / np.sqrt(4000)
    assert abs(row.sd - sd) < 4 * sd / np.sqrt(8000)
    assert row.p_greater == 1
    with pytest.raises(InputError, match="Did you mean topt"):
        bugsflow.contrast({"warm": warm, "cold": cold}, "toppt")


def test_the_tables_of_a_derived_quantity_and_its_report(warm, cold, tmp_path):
    both = bugsflow.derive("sqrt(w * c)", {"w": warm, "c": cold}, normalise="peak", draws=500)
    assert both.curve()["median"].max() == pytest.approx(1)
    assert both.influence().sets_ctmin.to_dict() == {"w": 1, "c": 0}
    assert set(both.sensitivity().trait) == {"w", "c"}
    days = {"site": ["a", "b"], "low": [17.0, 10], "high": [17.0, 26]}
    found = both.predict(days, min="low", max="high", by="site")
    assert found["median"][0] == pytest.approx(np.median(both.values(17)))
    assert found["median"][1] < found.median_at_mean[1]
    both.report(tmp_path / "report.html")
    assert "w sets the lower limit in 100% of draws" in (tmp_path / "report.html").read_text()


def test_the_collapse_of_lifespan_does_not_swamp_the_shares_of_growth(warm, cold):
    traits = {"b": warm, "lf": bugsflow.derive("30 * c", {"c": cold}), "pEA": 0.5, "MDR": 0.1}
    growth = bugsflow.derive("euler_lotka", traits, draws=1000)
    assert growth.values(30).max() == -np.inf
    found, limits = growth.influence(), growth.traits()
    assert found.measure_from.min() >= limits.lower["ctmin"] - 0.5
    assert found.measure_to.max() <= limits.upper["ctmax"] + 0.5
    assert found.variance_share.sum() > 0.8


def test_a_fit_whose_lender_did_not_converge_has_not_either():
    with pytest.warns(bugsflow.FitWarning):
        lender = quadratic(simulated(12, 36, 1)).fit(cores=1, draws=20)
    informed = bugsflow.borrow(quadratic(simulated(11, 35, 3)), lender, 0.1)
    with pytest.warns(bugsflow.FitWarning, match="priors come from a fit that did not converge"):
        assert informed.fit(cores=1).verdict.outcome == "not-converged"
