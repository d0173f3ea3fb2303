"""No fit is called converged while wrong. `make calibrate` tries more seeds, and slower traps."""

import pytest
from benchmarks.calibration.traps import TRAPS

import bugsflow

SLOW = ("16 modes", "64 modes", "improper: a sum")
FOUND_BY_LUCK = "a mode 3 times as narrow, in 5 dimensions"  # a limit: see docs/calibration.md
PROPER = [n for n, trap in TRAPS.items() if trap.exact and not n.startswith((*SLOW, FOUND_BY_LUCK))]
IMPROPER = [n for n, trap in TRAPS.items() if not trap.exact and not n.startswith(SLOW)]

pytestmark = pytest.mark.filterwarnings("ignore::bugsflow.FitWarning")


@pytest.mark.parametrize("name", PROPER)
def test_modes_funnels_and_ridges_are_sampled_rightly(name):
    assert [TRAPS[name].outcome(seed) for seed in (1, 2)] == ["right", "right"]


@pytest.mark.parametrize("name", IMPROPER)
def test_an_improper_posterior_is_named(name):
    trap = TRAPS[name]
    verdict = bugsflow.load(f"model {{ {trap.text} }}", trap.data).fit().verdict
    assert verdict.outcome == "not-converged"
    assert "improper" in verdict.message


@pytest.mark.parametrize("groups", ["alike", "unlike"])
def test_a_hidden_plain_is_found_wherever_the_chain_stands(groups):
    trap = TRAPS[f"improper: a flat log SD, with {groups} groups"]
    assert {trap.outcome(seed) for seed in range(1, 11)} == {"not converged"}


@pytest.mark.parametrize(
    "text",
    [
        "m ~ dflat()\n for (j in 1:8) { y[j] ~ dnorm(m, 1) }",
        "m ~ dflat()\n s ~ dhalfflat()\n for (j in 1:8) { y[j] ~ dnorm(m, 1 / s^2) }",
        "m ~ dflat()\n v ~ dflat()\n for (j in 1:8) { y[j] ~ dnorm(m, exp(-v)) }",
        "m ~ dhalfflat()\n for (j in 1:8) { y[j] ~ dunif(-1, 7 + m) }",
        "m ~ dflat()\n for (j in 1:8) { y[j] ~ dunif(m - 1000, m + 1000) }",
        """m ~ dflat()\n s ~ dhalfflat()
        for (j in 1:8) { u[j] ~ dnorm(m, 1 / s^2)\n y[j] ~ dnorm(u[j], 1) }""",
    ],
)
def test_flat_priors_with_a_proper_posterior_are_let_be(text):
    fit = bugsflow.load(f"model {{ {text} }}", {"y": range(8)}).fit()
    assert fit.verdict.outcome == "converged"


def test_one_chain_that_cannot_jump_between_modes_says_so():
    text = "model { m ~ dnorm(0, 0.04)\n y ~ dnorm(m^2, 4) }"
    verdict = bugsflow.load(text, {"y": 25}, steps={"m": "nuts"}).fit(chains=1).verdict
    assert verdict.outcome == "not-converged"
    assert "separate modes" in verdict.message
