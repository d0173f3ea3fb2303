"""The step on gradients leaves exactly known posteriors invariant; a damaged one does not."""

import numpy as np
import pytest
from scipy import linalg, stats
from tests.sampler.exact import assert_moments, machine_of, on_grid, run_steps

from bugsflow.sampler.steps import particle, rescaling
from bugsflow.sampler.steps.hamiltonian import Hamiltonian
from bugsflow.sampler.steps.metric import fit_metric

SHAPES = {
    "dnorm(1e4, 1e-4)": stats.norm(1e4, 100),
    "dnorm(0.003, 1e8)": stats.norm(0.003, 1e-4),
    "dgamma(1.5, 20)": stats.gamma(1.5, scale=1 / 20),
    "dbeta(0.8, 3)": stats.beta(0.8, 3),
    "dnorm(0, 1) T(, -2)": stats.truncnorm(-np.inf, -2),
    "dunif(-3, 40)": stats.uniform(-3, 43),
    "ddexp(1, 2)": stats.laplace(1, 0.5),
}


def run_blocks(machine, *blocks, series=False, **options):
    target = machine.plan.target
    every = target.coordinates
    steps = [
        Hamiltonian(target, every.take(block), series) for block in blocks or [~every.discrete]
    ]
    return run_steps(machine, steps, **options)


def assert_mixture(draws, weights, means, variances):
    centre = weights @ means / weights.sum()
    variance = weights @ (variances + (means - centre) ** 2) / weights.sum()
    assert_moments(draws, centre, np.sqrt(variance))


def check_every_kind_of_support():
    priors = "\n".join(f"x[{k}] ~ {prior}" for k, prior in enumerate(SHAPES, 1))
    machine = machine_of(f"model {{ {priors}\n y ~ dnorm(sum(x), 1e-30) }}", y=0)
    means, sds = np.transpose([(each.mean(), each.std()) for each in SHAPES.values()])
    assert_moments(run_blocks(machine, draws=20_000)["x"], means, sds)


def test_every_kind_of_support():
    check_every_kind_of_support()


def test_a_step_with_a_wrong_jacobian_is_caught(monkeypatch):
    value, _ = rescaling._BOUNDED[True, False]
    monkeypatch.setitem(rescaling._BOUNDED, (True, False), (value, "0.9 * log(x - low)"))
    with pytest.raises(AssertionError, match="Monte Carlo errors"):
        check_every_kind_of_support()


@pytest.mark.parametrize("blocks", [(), (np.arange(0, 20, 2), np.arange(1, 20, 2))])
def test_a_correlated_regression_whole_or_in_two_blocks(blocks):
    rng = np.random.default_rng(1)
    design = rng.normal(size=(60, 20)) * np.geomspace(0.01, 100, 20)
    design[:, 2::2] += 5 * design[:, :1] * np.geomspace(1, 1e4, 20)[2::2]
    y = rng.normal(size=60)
    text = """model {
      for (j in 1:20) { b[j] ~ dnorm(0, 0.01) }
      for (i in 1:60) { y[i] ~ dnorm(inprod(X[i, ], b), 1) } }"""
    covariance = np.linalg.inv(design.T @ design + 0.01 * np.eye(20))
    draws = run_blocks(machine_of(text, X=design, y=y), *blocks, draws=2000)["b"]
    assert_moments(draws, covariance @ design.T @ y, np.sqrt(np.diag(covariance)))


@pytest.mark.parametrize("whole", [True, False], ids=["one block", "scale apart"])
def test_a_funnel_of_two_generations(whole):
    y, noise = np.array([2.8, 0.8, -0.3, 0.7, -0.1, 0.1]), np.geomspace(0.05, 3, 6)
    text = """model {
      s ~ dexp(1)
      for (i in 1:6) {
        a[i] ~ dnorm(0.5, 1 / s^2); b[i] ~ dlnorm(a[i], 4 / s^2); y[i] ~ dnorm(log(b[i]), w[i])
      } }"""
    machine = machine_of(text, y=y, w=noise**-2)
    every = machine.plan.target.coordinates
    is_scale = every.address == machine.plan.target.graph.variables["s"].addresses
    assert len(Hamiltonian(machine.plan.target, every).scaled.parents) == 12
    draws = run_blocks(machine, *[] if whole else [is_scale, ~is_scale], draws=10_000)

    s = np.linspace(0, 25, 20_001)[:, None]
    variance = 1.25 * s**2 + noise**2
    weights = np.exp(stats.norm.logpdf(y, 0.5, np.sqrt(variance)).sum(axis=1) - s[:, 0])
    share = s**2 / variance
    assert_mixture(draws["s"], weights, s, 0)
    assert_mixture(draws["a"], weights, 0.5 + share * (y - 0.5), s**2 * (1 - share))


def test_a_rescaled_series_with_little_process_noise():
    y = np.random.default_rng(1).normal(size=15)
    text = """model {
      s ~ dexp(2); x[1] ~ dnorm(0, 1)
      for (t in 2:15) { x[t] ~ dnorm(0.9 * x[t - 1], 1 / s^2) }
      for (t in 1:15) { y[t] ~ dnorm(x[t], 1) } }"""
    machine = machine_of(text, y=y)
    assert rescaling.has_series(machine.plan.target, machine.plan.target.coordinates)
    draws = run_blocks(machine, series=True, draws=10_000)

    s = (np.arange(2000) + 0.5) / 400
    effects = np.linalg.inv(np.eye(15) - 0.9 * np.eye(15, k=-1))
    priors = effects * np.where(np.arange(15), s[:, None, None] ** 2, 1) @ effects.T
    inverses = np.linalg.inv(priors + np.eye(15))
    weights = np.exp((np.linalg.slogdet(inverses)[1] - inverses @ y @ y) / 2 - 2 * s)
    spreads = 1 - np.diagonal(inverses, axis1=1, axis2=2)
    assert_mixture(draws["s"], weights, s, 0)
    assert_mixture(draws["x"], weights, y - inverses @ y, spreads)


def test_the_neck_of_a_funnel_that_is_not_rescaled():
    """Its width ranges over a factor of 400, and no one step size suits it."""
    text = """model {
      v ~ dnorm(0, 0.25); a ~ dnorm(0, exp(v)); b ~ dnorm(0, exp(v)); y ~ dnorm(a + b, 1e-30) }"""
    draws = run_blocks(machine_of(text, y=0), draws=50_000)
    assert_moments(draws["v"], 0, 2)
    assert_moments(draws["a"] * np.exp(draws["v"] / 2), 0, 1)


COUNTS = np.array([3, 5, 4, 9, 4, 2])
# A child and its data; their likelihood given s; and the child's mean and variance given both.
CHILDREN = {
    "x[i] ~ dgamma(s, s / 4); y[i] ~ dpois(x[i])": lambda s: (
        stats.nbinom.logpmf(COUNTS, s, s / (s + 4)),
        stats.gamma.stats(s + COUNTS, scale=1 / (s / 4 + 1)),
    ),
    "x[i] ~ dbeta(s, 2 * s); y[i] ~ dbin(x[i], 12)": lambda s: (
        stats.betabinom.logpmf(COUNTS, 12, s, 2 * s),
        stats.beta.stats(s + COUNTS, 2 * s + 12 - COUNTS),
    ),
}


@pytest.mark.parametrize("whole", [True, False], ids=["one block", "scale apart"])
@pytest.mark.parametrize("child", CHILDREN)
def test_rescaled_children_that_are_not_normal(child, whole):
    text = f"model {{ v ~ dnorm(2, 0.5); s <- exp(v); for (i in 1:6) {{ {child} }} }}"
    machine = machine_of(text, y=COUNTS)
    every = machine.plan.target.coordinates
    is_scale = every.address == machine.plan.target.graph.variables["v"].addresses
    assert len(Hamiltonian(machine.plan.target, every).scaled.parents) == 6
    draws = run_blocks(machine, *[] if whole else [is_scale, ~is_scale], draws=20_000)

    v = np.linspace(-7, 11, 2001)[:, None]
    log_likelihood, moments = CHILDREN[child](np.exp(v))
    weights = np.exp(log_likelihood.sum(axis=1) - (v[:, 0] - 2) ** 2 / 4)
    assert_mixture(draws["v"], weights, v, 0)
    assert_mixture(draws["x"], weights, *moments)


@pytest.mark.parametrize(
    "prior",
    ["dt(0, s, 5)", "dgamma(s, s)", "dbeta(s, s) T(0.001, 0.999)"],
)
def test_a_scale_mixes_well_above_many_children_that_the_data_ignore(prior):
    text = f"""model {{
      v ~ dnorm(3, 1); s <- exp(v); y ~ dnorm(sum(x), 1e-30)
      for (i in 1:100) {{ x[i] ~ {prior} }} }}"""
    draws = run_blocks(machine_of(text, y=0), draws=1000)
    assert_moments(draws["v"], 3, 1)  # which also asks for an ESS of 200


def test_a_field_keeps_its_sum_of_zero():
    size = 12
    y = np.random.default_rng(1).normal(2, 1, size)
    weights = np.geomspace(0.1, 30, size)
    text = """model {
      x[1:n] ~ drw1(2, 1:n)
      for (i in 1:n) { y[i] ~ dnorm(x[i], w[i]) } }"""
    draws = run_blocks(machine_of(text, n=size, y=y, w=weights))["x"]
    steps, basis = np.diff(np.eye(size), axis=0), linalg.null_space(np.ones((1, size)))
    precision = basis.T @ (2 * steps.T @ steps + np.diag(weights)) @ basis
    covariance = basis @ np.linalg.inv(precision) @ basis.T
    assert abs(draws.sum(axis=2)).max() < 1e-9
    assert_moments(draws, covariance @ (weights * y), np.sqrt(np.diag(covariance)))


def test_a_jump_and_a_wall_slow_it_but_leave_it_exact():
    text = "model { a ~ dnorm(0, 1); b ~ dnorm(1, 1); y ~ dpois(b + 2 * step(a)) }"

    def log_density(a, b):
        return -(a**2 + (b - 1) ** 2) / 2 + stats.poisson.logpmf(1, b + 2 * (a >= 0))

    exact = on_grid(log_density, *[np.linspace(-6, 6, 1200)] * 2)
    draws = run_blocks(machine_of(text, y=1), draws=10_000)
    for name, moments in zip("ab", exact, strict=True):
        assert_moments(draws[name], *moments)


@pytest.mark.parametrize("count", [1, 4, 12, 200])
@pytest.mark.parametrize("size", [1, 3, 30])
@pytest.mark.parametrize("kind", ["stuck", "wild", "undefined", "flat"])
def test_any_draws_give_a_usable_metric(kind, size, count):
    draws, gradients = np.random.default_rng(1).standard_cauchy((2, count, size))
    draws *= kind != "stuck"
    gradients *= {"stuck": 1, "wild": 1e290, "undefined": np.nan, "flat": 0}[kind]
    for sums in np.zeros((0, size)), np.ones((1, size)):
        with np.errstate(over="raise", invalid="raise"):
            metric = fit_metric(draws, gradients, sums, np.ones(size), direction_cost=0.01)
        rank = len(metric.variances)
        assert np.isfinite(np.log(np.append(metric.scale, metric.variances[len(sums) :]))).all()
        assert np.allclose(metric.directions @ metric.directions.T, np.eye(rank), atol=1e-13)


def test_nothing_adapts_after_tuning():
    machine = machine_of("model { a ~ dgamma(2, 1); b ~ dnorm(0, a); y ~ dnorm(b, 1) }", y=1)
    learnt = []

    class Watched(Hamiltonian):
        def freeze(self, memory):
            super().freeze(memory)
            learnt.append((self, memory, self.settings(memory)[particle.STEP]))

    run_steps(machine, [Watched(machine.plan.target, machine.plan.target.coordinates)], draws=50)
    assert learnt and all(
        step.settings(memory)[particle.STEP] == size for step, memory, size in learnt
    )


def test_the_metric_of_a_normal_is_exact_from_badly_spread_draws():
    rng = np.random.default_rng(1)
    root = rng.normal(size=(6, 6)) * np.geomspace(0.1, 10, 6)
    covariance, draws = root.T @ root, rng.normal(size=(40, 6)).cumsum(axis=0)
    gradients = -draws @ np.linalg.inv(covariance)
    metric = fit_metric(draws, gradients, np.zeros((0, 6)), np.ones(6), direction_cost=0)
    inner = np.eye(6) + metric.directions.T * (metric.variances - 1) @ metric.directions
    np.testing.assert_allclose(inner * np.outer(metric.scale, metric.scale), covariance, rtol=1e-4)


def test_a_wide_direction_is_found_among_more_coordinates_than_draws():
    rng, size = np.random.default_rng(1), 2000
    wide = np.full(size, size**-0.5)
    white = rng.normal(size=(200, size))
    along = np.outer(white @ wide, wide)
    draws, gradients = white + 9 * along, -(white - 0.9 * along)
    metric = fit_metric(draws, gradients, np.zeros((0, size)), np.ones(size), direction_cost=0.01)
    # The widest direction of the draws alone would have a cosine of about 0.95 with it.
    assert abs(metric.directions[-1] @ wide) > 0.995
    assert metric.variances[-1] == pytest.approx(100, rel=0.3)


def test_a_childs_stand_in_has_its_curvature_though_it_drifts_with_an_intercept():
    rng, count, weight = np.random.default_rng(1), 20_000, 100.0
    precision = np.array([[weight + 1, weight], [weight, weight + 1]])
    draws = rng.multivariate_normal([0, 0], np.linalg.inv(precision), count)
    slopes = -draws @ precision
    found = rescaling.fit_stand_ins(draws[:, :1], slopes[:, :1], 0.0, np.ones((count, 1)))
    assert found[0, 0] == pytest.approx(weight, rel=4.5 * np.sqrt(2 / count) + 0.01)


def test_a_path_that_goes_full_circle_ends():
    """At this step, 15 leaps are short of half a turn, and 31 and 63 just past whole ones."""
    machine = machine_of(
        "model { for (i in 1:500) { x[i] ~ dnorm(0, 1); y[i] ~ dnorm(x[i], 1) } }", y=np.zeros(500)
    )
    seen = []

    class Resonant(Hamiltonian):
        def freeze(self, memory):
            super().freeze(memory)
            self.settings(memory)[[particle.STEP, particle.LEAPS, particle.TRANSITIONS]] = (
                0.206,
                0,
                0,
            )
            seen.append((self, memory))

    target = machine.plan.target
    draws = run_steps(machine, [Resonant(target, target.coordinates)], draws=2000)["x"]
    settings = seen[0][0].settings(seen[0][1])
    assert settings[particle.LEAPS] / settings[particle.TRANSITIONS] <= 31
    assert_moments(draws[:, :, :20], 0, np.sqrt(0.5))
