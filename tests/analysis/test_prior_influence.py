import re

import numpy as np
import pytest
from scipy import integrate, stats
from tests.report.reading import Page

import bugsflow
from bugsflow.analysis.diagnosis import summary_of
from bugsflow.analysis.prior_conflict import surprise
from bugsflow.analysis.prior_scaling import overlap, sensitivities

pytestmark = pytest.mark.filterwarnings("ignore::bugsflow.FitWarning")

TEMPS = np.repeat(np.arange(12, 35, 4.0), 4)
KINDS = {"prior-conflict", "prior-dominated", "prior-sensitive", "at-prior-bound"}


def briere(seed, priors=()):
    curve = 2e-4 * TEMPS * (TEMPS - 8) * np.sqrt(35 - TEMPS)
    rate = curve + np.random.default_rng(seed).normal(0, 0.02, len(TEMPS))
    return bugsflow.template("briere", {"T": TEMPS, "r": rate}, temp="T", trait="r", priors=priors)


def normal(prior, y, precision="tau"):
    text = f"model {{ for (i in 1:{len(y)}) {{ y[i] ~ dnorm(mu, {precision}) }}\n mu ~ {prior}\n"
    return bugsflow.load(
        text + "tau ~ dgamma(0.001, 0.001)\n" * (precision == "tau") + "}", {"y": y}
    )


def fitted(model, **options):
    return model.fit(progress=False, cores=1, **options)


def prior_warnings(fit):
    return [notice for notice in fit.diagnose().warnings if notice.kind in KINDS]


def exact_sensitivity(posterior_at, step=1e-3):
    """The cumulative Jensen-Shannon distance of Kallioinen and others, from exact posteriors."""
    base, scaled = posterior_at(1), posterior_at(1 + step)
    x = np.linspace(*base.ppf([1 / 4001, 4000 / 4001]), 20_001)
    distances = []
    for p, q in ((base.cdf(x), scaled.cdf(x)), (base.sf(x), scaled.sf(x))):
        middle = (p + q) / 2
        divergence = p * np.log2(p / middle) + q * np.log2(q / middle)
        distances.append(np.sqrt(divergence.sum() / (p + q).sum()))
    return max(distances) / np.log2(1 + step)


def test_power_scaling_and_overlap_match_a_conjugate_model():
    y = np.random.default_rng(1).normal(0, 1, 10)

    def posterior(of_prior=1, of_data=1):
        precision = 5 * of_prior + len(y) * of_data
        return stats.norm((5 * of_prior * 1 + y.sum() * of_data) / precision, precision**-0.5)

    prior = stats.norm(1, 5**-0.5)
    exact = [
        exact_sensitivity(lambda power: posterior(of_prior=power)),
        exact_sensitivity(lambda power: posterior(of_data=power)),
        integrate.quad(lambda x: min(prior.pdf(x), posterior().pdf(x)), -3, 4, limit=200)[0],
    ]
    model = normal("dnorm(1, 5)", y, "1")
    found = np.array(
        [fitted(model, seed=seed).prior_influence().loc["mu"].iloc[:3] for seed in range(36)], float
    )
    error = found.std(axis=0, ddof=1) / np.sqrt(len(found))
    assert (error < 0.02 * np.array(exact)).all()
    assert (np.abs(found.mean(axis=0) - exact) < 4 * error).all()


@pytest.mark.parametrize("seed", range(3))
def test_power_scaling_matches_arviz(seed):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(seed)
    draws, other = rng.gamma(3 + 5 * seed, size=(2, 4000))
    log_density = -0.05 * (draws - 2) ** 2 - 0.3 * other
    powers = 0.99, 1.01
    weights = [np.exp(array_stats.power_scale_lw(log_density, alpha=a)) for a in powers]
    theirs = array_stats.power_scale_sense(
        draws[None], *(w[None] for w in weights), *powers, chain_axis=0, draw_axis=1
    )
    order = draws.argsort()
    # ArviZ smooths the greatest weights, and takes a finite difference.
    assert sensitivities(draws[order], log_density[None, order])[0] == pytest.approx(theirs, 0.03)


@pytest.mark.parametrize("seed", range(5))
def test_no_measure_depends_on_the_unit(seed):
    rng = np.random.default_rng(seed)
    draws, prior = np.sort(rng.normal(1, 0.5, 2000)), np.sort(rng.normal(0, 1, 2000))
    logs, (scale, shift) = -(draws[None] ** 2), 10 ** rng.uniform(-3, 3, 2)
    moved = scale * draws + shift, scale * prior + shift
    assert sensitivities(moved[0], logs + shift) == pytest.approx(sensitivities(draws, logs))
    assert sensitivities(-draws[::-1], logs[:, ::-1]) == pytest.approx(sensitivities(draws, logs))
    assert overlap(*moved) == pytest.approx(overlap(draws, prior))
    assert surprise(*moved) == pytest.approx(surprise(draws, prior))


def test_surprise_is_boxs_check_in_a_normal_model():
    levels = (np.arange(20_000) + 0.5) / 20_000
    # One observation of 2, with an SD of 0.5, under a standard normal prior.
    posterior = stats.norm(2 * 4 / 5, 5**-0.5)
    found = surprise(posterior.ppf(levels), stats.norm.ppf(levels))
    assert found == pytest.approx(2 / np.sqrt(1 + 0.25), 0.01)


Y = np.random.default_rng(1).normal(-3, 1, 20)


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (
            lambda: briere(1, "T_max ~ dnorm(42, 25)"),
            "T_max conflicts .* holds T_max near 42.*below",
        ),
        (lambda: briere(1, "T_max ~ dunif(40, 50)"), "T_max conflicts .* out values below 40"),
        (lambda: briere(1, "T_min ~ dunif(-10, 0)"), "T_min conflicts .* out values above 0"),
        (lambda: normal("dnorm(10, 100)", Y), "mu conflicts .* holds mu near 9.9.*below"),
        (lambda: normal("dnorm(-6, 4)", Y, "1"), "mu conflicts .* holds mu near -3.*above"),
        (lambda: normal("dunif(0, 10)", Y), "mu conflicts .* rules out values below 0"),
    ],
)
def test_the_report_names_a_prior_that_conflicts_with_the_data(make, says, tmp_path):
    fit = fitted(make())
    fit.report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html").text
    assert re.search(f"The prior of {says}", page)
    assert "Influence of the priors" in page
    assert (fit.prior_influence()["finding"] == "prior-conflict").sum() == 1


REGRESSION = """model {
  for (i in 1:12) { y[i] ~ dnorm(a + b * i, tau) }
  a ~ dnorm(0, 1.0E-6)
  b ~ dnorm(0, 1.0E-6)
  tau ~ dgamma(0.001, 0.001)
}"""
HIERARCHY = """model {
  for (j in 1:8) {
    %s
    for (i in 1:5) { y[j, i] ~ dnorm(a[j], 1 / sigma^2) }
  }
  mu ~ dnorm(0, 1.0E-4)
  s ~ dunif(0, 100)
  sigma ~ dunif(0, 100)
}"""


def regression(seed):
    y = np.random.default_rng(seed).normal(0.5 * np.arange(12), 1)
    return bugsflow.load(REGRESSION, {"y": y})


def hierarchy(seed, level="a[j] ~ dnorm(mu, 1 / s^2)"):
    rng = np.random.default_rng(seed)
    y = rng.normal(0, 0.6, (8, 1)) + rng.normal(0, 1, (8, 5))
    return bugsflow.load(HIERARCHY % level, {"y": y})


@pytest.mark.parametrize(("make", "sets"), [(briere, 100), (regression, 50), (hierarchy, 20)])
def test_right_models_with_vague_priors_are_seldom_warned_of(make, sets):
    warned = 0
    for seed in range(sets):
        fit = fitted(make(seed))
        notices = [*fit.prior_effects()[1], *summary_of(fit.model, fit.samples, 0.95)[1]]
        warned += any(notice.kind in KINDS for notice in notices)
    assert warned <= max(1, 0.02 * sets)


@pytest.mark.parametrize(
    "level", ["a[j] ~ dnorm(mu, 1 / s^2)", "z[j] ~ dnorm(0, 1)\n a[j] <- mu + s * z[j]"]
)
def test_random_effects_are_not_scaled_as_priors(level):
    table = fitted(hierarchy(1, level)).prior_influence()
    assert len(table) == 11
    assert table["prior_sensitivity"].max() < 0.001


def test_a_parameter_that_the_data_say_little_about_is_named():
    (notice,) = prior_warnings(fitted(normal("dnorm(-3, 1000)", Y)))
    assert notice.kind == "prior-dominated"
    assert "The data say little about mu" in notice.message


def test_an_agreeing_prior_that_outweighs_the_data_is_no_conflict():
    (notice,) = prior_warnings(fitted(normal(f"dnorm({Y.mean() + 0.1}, 30)", Y, "1")))
    assert notice.kind == "prior-sensitive"


def test_an_unmonitored_prior_is_checked_in_a_saved_fit(tmp_path):
    text = "model { for (i in 1:20) { y[i] ~ dnorm(mu, 1) }\n mu ~ dnorm(3, 50)\n e <- exp(mu) }"
    model = bugsflow.load(text, {"y": Y}, monitors="e")
    fitted(model).save(tmp_path / "fit.nc")
    table = model.open(tmp_path / "fit.nc").prior_influence()
    assert table["finding"].to_dict() == {"mu": "prior-conflict", "e": "prior-sensitive"}


def test_a_model_without_data_has_no_rows():
    assert fitted(bugsflow.load("model { p ~ dbeta(2, 20) }")).prior_influence().empty


def test_a_default_prior_that_conflicts_is_not_blamed_on_a_slip():
    temp = np.repeat(np.arange(10.0, 36, 5), 4)
    rate = np.random.default_rng(1).normal(np.sqrt(38 - temp) * temp * (temp + 200) / 3e4, 0.01)
    fit = bugsflow.template("briere", {"t": temp, "r": rate}, temp="t", trait="r").fit()
    (notice,) = (one for one in fit.diagnose().warnings if one.kind == "prior-conflict")
    assert "T_min" in notice.message
    assert "default prior" in notice.remedy
