"""Models in which a chain could fail without a sign: each gets the right answer, or says so."""

import numpy as np
import pytest
from scipy import stats
from tests.sampler.exact import assert_moments, graph_of, on_grid

from bugsflow.sampler.machine import Machine
from bugsflow.sampler.modes import in_modes_that_matter
from bugsflow.sampler.run import sample
from bugsflow.sampler.samples import Settings

RIDGE = "model {{ a ~ {0}\n b ~ {0}\n y ~ dnorm(a + b, {1})\n total <- a + b }}"


def test_a_ridge_too_thin_for_a_cholesky_factor_is_still_sampled_exactly():
    graph = graph_of(RIDGE.format("dnorm(0, 4e-9)", 1e4), y=2)
    found = sample(graph, Settings(draws=100_000), ["a", "total"])
    assert [step.method for step in found.plan] == ["joint normal draw"]
    assert_moments(found.monitors["total"].draws, 2, 0.01)
    assert_moments(found.monitors["a"].draws, 1, 8e-9**-0.5)


def test_an_improper_ridge_is_not_called_converged():
    found = sample(graph_of(RIDGE.format("dflat()", 100), y=20), Settings(draws=2000))
    assert found.verdict.outcome == "not-converged"
    assert_moments(found.monitors["total"].draws, 20, 0.1)


def test_a_node_that_runs_off_to_infinity_is_not_called_converged():
    found = sample(graph_of("model { b ~ dflat()\n y ~ dbern(ilogit(b)) }", y=1), Settings())
    assert found.verdict.message.startswith("The posterior is improper")
    assert "extreme values of b" in found.verdict.message


@pytest.mark.parametrize(
    ("prior", "law", "unit"),
    [
        ("dflat()", "dnorm(b, 1e-26)", 1e13),
        ("dhalfflat()", "dnorm(0, 1 / b^2)", 1e13),
        ("dflat()", "dnorm(b * j * 1e-20, 1)", 1),
        ("dhalfflat()", "dnorm(sqrt(5000 - b), 1e-4)", 1),
        ("dhalfflat()", "dnorm(log(1000 - b), 0.1)", 1),
    ],
)
def test_neither_large_units_nor_a_formulas_domain_make_a_posterior_improper(prior, law, unit):
    text = f"model {{ b ~ {prior}\n for (j in 1:8) {{ y[j] ~ {law} }} }}"
    found = sample(graph_of(text, y=unit * np.arange(8)), Settings())
    assert found.verdict.outcome == "converged"


def test_a_node_that_cannot_move_is_not_exempt_as_a_constant():
    graph = graph_of("model { m ~ dunif(-1e30, 1e30)\n y ~ dnorm(m, 1)\n twice <- 2 * m }", y=2)
    found = sample(graph, Settings(draws=200), ["twice"])
    assert found.verdict.message.startswith("m never moved")


def test_a_draw_that_always_rounds_to_a_bound_has_not_failed():
    graph = graph_of("model { m ~ dgamma(1e-9, 1)\n y ~ dpois(m) }", y=0)
    assert sample(graph, Settings()).verdict.outcome == "converged"


def test_a_single_draw_is_not_called_converged():
    graph = graph_of("model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1) }", y=2)
    assert sample(graph, Settings(chains=1, draws=1)).verdict.outcome == "not-converged"


@pytest.mark.parametrize("start", [0.0, 5.0])
def test_a_chain_leaves_an_initial_value_on_a_bound(start):
    graph = graph_of("model { m ~ dunif(0, 5)\n y ~ dnorm(m, 1) }", y=2)
    (exact,) = on_grid(lambda m: -((m - 2) ** 2) / 2, np.linspace(0, 5, 5001))
    assert_moments(sample(graph, Settings(), inits=[{"m": start}]).monitors["m"].draws, *exact)


def test_the_deviance_at_the_mean_of_sorted_nodes_keeps_them_apart():
    text = """model {
      for (k in 1:3) { raw[k] ~ dnorm(0, 0.01)\n y[k] ~ dnorm(cut[k], 100) }
      cut <- sort(raw)
    }"""
    found = sample(graph_of(text, y=[-5, 0, 7]), Settings())
    assert found.deviance.mean() - found.deviance_at_mean == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(
    ("weights", "conjugate"),
    [
        ("w[1,1:3] <- p\n w[2,1:3] <- c(1, 1, 1)\n q <- w[z[1],]", True),
        ("w[1,1:3] <- p\n w[2,1:3] <- c(p[1], 5, p[3])\n q <- w[z[1],]", False),
        ("w[1,1:3] <- p\n w[2,1:3] <- c(1, 1, 1)\n for (k in 1:3) { q[k] <- w[z[k],k] }", False),
        ("for (k in 1:3) { q[k] <- ifelse(z[k] == 1, p[k], 5) }", False),
    ],
)
def test_a_dirichlet_is_conjugate_only_where_it_is_chosen_whole(weights, conjugate):
    text = f"""model {{
      p[1:3] ~ ddirch(c(1, 1, 1))
      for (k in 1:3) {{ z[k] ~ dcat(c(1, 1)) }}
      {weights}
      y ~ dcat(q)
    }}"""
    plan = Machine(graph_of(text, y=1), {"z": "enumeration"}).plan
    assert ("conjugate" in [step.method for step in plan.steps]) == conjugate


def test_dirichlets_with_equal_vanishing_ends_keep_their_own_children():
    text = """model {
      for (k in 1:2) { p[k,1:4] ~ ddirch(c(1e-6, 1, 1, 1e-6)) }
      z ~ dcat(c(1, 1))
      for (i in 1:3) { y[i] ~ dcat(p[z,]) }
    }"""
    found = sample(graph_of(text, y=[2, 2, 2]), Settings(draws=2000, steps={"z": "enumeration"}))
    assert "conjugate" in [step.method for step in found.plan]
    # Half the time a beta(4, 1), and otherwise uniform.
    assert_moments(found.monitors["p"].draws[:, :, 1], 0.65, np.sqrt(0.5 - 0.65**2))


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_spike_does_not_hold_every_chain_when_the_slab_is_as_likely(seed):
    text = "model { z ~ dbern(0.5)\n b ~ dnorm(0, ifelse(z, 1e-2, 1e8))\n y ~ dnorm(b, 0.01) }"
    found = sample(graph_of(text, y=8), Settings(seed=seed), monitors=["z"])
    spike, slab = stats.norm.pdf(8, 0, np.sqrt([100 + 1e-8, 200]))
    share = slab / (spike + slab)
    if found.verdict.outcome == "converged":
        assert_moments(found.monitors["z"].draws, share, np.sqrt(share * (1 - share)))
    assert 0 < found.monitors["z"].draws.mean() < 1


def test_a_monitor_that_is_sometimes_undefined_is_still_judged():
    graph = graph_of("model { x ~ dnorm(1, 1)\n root <- sqrt(x) }")
    short, whole = (sample(graph, Settings(draws=draws), ["root"]) for draws in (30, None))
    assert short.verdict.outcome == "not-converged"
    assert "root" in short.verdict.message
    assert whole.verdict.outcome == "converged"
    assert "root is undefined" in whole.warnings[0]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_power_law_with_a_tiny_coefficient_under_a_vague_prior(seed):
    x = np.linspace(100, 1600, 30)
    y = np.random.default_rng(1).normal(1e-5 * x**3, 800)
    text = """model {
      a ~ dnorm(0, 1e-4); b ~ dnorm(0, 1e-4)
      for (i in 1:30) { y[i] ~ dnorm(a * x[i]^b, 1 / 800^2) } }"""
    found = sample(graph_of(text, x=x, y=y), Settings(seed))
    assert found.verdict.outcome == "converged"

    def log_density(b):
        """With a integrated out, over which its prior is level."""
        squares = (x ** (2 * b[:, None])).sum(axis=1)
        return (x ** b[:, None] @ y) ** 2 / squares / (2 * 800**2) - np.log(squares) / 2

    assert_moments(found.monitors["b"].draws, *on_grid(log_density, np.linspace(2, 4, 2000))[0])


def test_a_mode_that_is_high_only_because_its_hierarchy_is_squeezed_is_dropped():
    """With the factor's sign reversed, its first measure pulls all its scores towards 0."""
    text = """model {
      for (i in 1:150) { f[i] ~ dnorm(0, tau); y[i] ~ dnorm(f[i], 1); z[i] ~ dnorm(l * f[i], 4) }
      l ~ dnorm(0, 0.001); tau ~ dgamma(1, 0.01) }"""
    rng = np.random.default_rng(1)
    f = rng.normal(size=150)
    machine = Machine(graph_of(text, y=rng.normal(f), z=rng.normal(f, 0.5)))
    target, states = machine.plan.target, []
    for loading in (1, -20):
        scores = (f + rng.normal(0, 0.4, (50, 150))) / loading
        values = {"f": scores, "l": rng.normal(loading, 0.05, 50), "tau": rng.gamma(75, size=50)}
        values["tau"] *= loading**2 / 75
        states.append(np.empty((50, len(target.recorded))))
        for name, drawn in values.items():
            states[-1][:, target.column[target.graph.variables[name].addresses]] = drawn
    assert in_modes_that_matter(target, states).tolist() == [True, False]
