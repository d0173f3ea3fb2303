"""Each step, by itself, leaves an exactly known posterior invariant; a damaged one does not."""

import numpy as np
import pytest
from scipy import special, stats
from tests.sampler.exact import assert_moments, machine_of, on_grid, run_steps

from bugsflow.sampler.interweaving import non_centred_steps
from bugsflow.sampler.steps import block
from bugsflow.sampler.steps.enumeration import Enumeration
from bugsflow.sampler.steps.slices import Slices

Y = np.array([1.3, -0.4, 2.2, 0.9, 0.9, 1.7])
X = np.array([0.5, -1.0, 2.0, 1.0, 1.0, 3.0])
COUNTS = np.array([3.0, 0, 7, 2, 2, 9])


def only(machine, method):
    steps = [step for step in machine.plan.steps if step.method == method]
    assert steps, f"the plan has no {method} step"
    return steps


def slices(machine):
    target = machine.plan.target
    return Slices(target, target.coordinates, target.own_blankets)


def moments(distribution):
    return distribution.mean(), distribution.std()


# A prior, an observation that adds nothing to it but makes it a sampled node, and the answer.
SHAPES = {
    "dnorm(1e4, 1e-4)": stats.norm(1e4, 100),
    "dnorm(0.003, 1e8)": stats.norm(0.003, 1e-4),
    "dgamma(0.7, 20)": stats.gamma(0.7, scale=1 / 20),
    "dbeta(0.6, 3)": stats.beta(0.6, 3),
    "dnorm(0, 1) T(, -2)": stats.truncnorm(-np.inf, -2),
    "dunif(-3, 40)": stats.uniform(-3, 43),
    "dpois(300)": stats.poisson(300),
    "dpois(0.4)": stats.poisson(0.4),
    "dbin(0.3, 50)": stats.binom(50, 0.3),
}


@pytest.mark.parametrize("prior", SHAPES)
def test_slice_on_every_kind_of_support(prior):
    machine = machine_of(f"model {{ x ~ {prior}\n y ~ dnorm(x, 1e-30) }}", y=0)
    assert_moments(run_steps(machine, [slices(machine)])["x"], *moments(SHAPES[prior]))


def test_slice_under_a_bound_that_moves():
    machine = machine_of("model { a ~ dunif(0, 1)\n b ~ dunif(0, a)\n y ~ dnorm(b, 1e-30) }", y=0)
    assert_moments(run_steps(machine, [slices(machine)])["b"], 1 / 4, np.sqrt(1 / 9 - 1 / 16))


def normal_with_slopes():
    precision = 0.5 + 2 * ((X**2).sum())
    return stats.norm((0.5 * 1 + 2 * X @ (Y - 0.3)) / precision, precision**-0.5)


CONJUGATE = {
    "normal": (
        "dnorm(1, 0.5)",
        "y[i] ~ dnorm(t, 2)",
        stats.norm((0.5 + 2 * Y.sum()) / 12.5, 12.5**-0.5),
    ),
    "linear": ("dnorm(1, 0.5)", "y[i] ~ dnorm(0.3 + t * x[i], 2)", normal_with_slopes()),
    "lognormal": (
        "dnorm(0, 1)",
        "w[i] ~ dlnorm(t, 1)",
        stats.norm(np.log(COUNTS + 1).sum() / 7, 7**-0.5),
    ),
    "precision": (
        "dgamma(2, 1)",
        "y[i] ~ dnorm(x[i], t * w[i])",
        stats.gamma(5, scale=1 / (1 + (COUNTS + 1) @ (Y - X) ** 2 / 2)),
    ),
    "rate": ("dexp(2)", "n[i] ~ dpois(t * 3)", stats.gamma(1 + COUNTS.sum(), scale=1 / 20)),
    "exponential": ("dgamma(2, 1)", "w[i] ~ dexp(t)", stats.gamma(8, scale=1 / 30)),
    "gamma": ("dgamma(2, 1)", "w[i] ~ dgamma(3, t)", stats.gamma(20, scale=1 / 30)),
    "weibull": (
        "dgamma(2, 1)",
        "w[i] ~ dweib(0.5, t)",
        stats.gamma(8, scale=1 / (1 + np.sqrt(COUNTS + 1).sum())),
    ),
    "laplace": (
        "dgamma(2, 1)",
        "y[i] ~ ddexp(1, t)",
        stats.gamma(8, scale=1 / (1 + abs(Y - 1).sum())),
    ),
    "binomial": ("dbeta(2, 3)", "n[i] ~ dbin(t, 10)", stats.beta(25, 40)),
    "bernoulli": ("dunif(0, 1)", "z[i] ~ dbern(t)", stats.beta(6, 2)),
    "negative binomial": ("dbeta(2, 3)", "n[i] ~ dnegbin(t, 4)", stats.beta(26, 26)),
}


def conjugate_machine(prior, child):
    text = f"model {{ t ~ {prior}\n for (i in 1:6) {{ {child} }} }}"
    return machine_of(text, y=Y, x=X, n=COUNTS, w=COUNTS + 1, z=COUNTS > 0)


@pytest.mark.parametrize("case", CONJUGATE)
def test_conjugate_draws(case):
    prior, child, exact = CONJUGATE[case]
    machine = conjugate_machine(prior, child)
    assert_moments(run_steps(machine, only(machine, "conjugate"))["t"], *moments(exact))


@pytest.mark.parametrize(
    ("prior", "child"),
    [
        ("dnorm(0, 1)", "y[i] ~ dnorm(t * t, 1)"),
        ("dnorm(0, 1)", "y[i] ~ dnorm(t, exp(t))"),
        ("dnorm(0, 1)", "y[i] ~ dnorm(t * step(t), 1)"),
        ("dnorm(0, 1)", "w[i] ~ dnorm(t, 1) T(0, )"),
        ("dnorm(0, 1) T(0, )", "y[i] ~ dnorm(t, 1)"),
        ("dgamma(2, 1)", "n[i] ~ dpois(t + 1)"),
        ("dgamma(2, 1)", "y[i] ~ dnorm(0, 1 / t)"),
        ("dgamma(2, 1)", "w[i] ~ dgamma(t, t)"),
        ("dbeta(2, 1)", "n[i] ~ dbin(t / 2, 10)"),
        ("dunif(0, 0.5)", "n[i] ~ dbin(t, 10)"),
    ],
)
def test_near_misses_are_not_taken_for_conjugate(prior, child):
    assert "conjugate" not in [step.method for step in conjugate_machine(prior, child).plan.steps]


BANANA = """model {
  a ~ dunif(-2, 3)
  b ~ dgamma(2, 1)
  y ~ dnorm(a * a + b, 6)
}"""


def banana():
    return on_grid(
        lambda a, b: np.log(b) - b - 3 * (2.5 - a * a - b) ** 2,
        np.linspace(-2, 3, 1001)[:-1] + 0.0025,
        np.linspace(0, 8, 1001)[1:],
    )


@pytest.mark.parametrize("outskirts", [block._OUTSKIRT_SHARE, 0.5])
def test_block_follows_a_curved_posterior(outskirts, monkeypatch):
    monkeypatch.setattr(block, "_OUTSKIRT_SHARE", outskirts)
    machine = machine_of(BANANA, y=2.5)
    draws = run_steps(machine, only(machine, "factor slice"))
    for name, exact in zip("ab", banana(), strict=True):
        assert_moments(draws[name], *exact)


@pytest.mark.parametrize("moved", [[0], [0, 1]])
def test_a_block_does_not_trust_its_last_density_after_another_step(moved):
    machine = machine_of(BANANA, y=2.5)
    target = machine.plan.target
    steps = [slices(machine), block.Block(target, target.coordinates.take(np.array(moved)))]
    draws = run_steps(machine, steps, draws=20_000)
    for name, exact in zip("ab", banana(), strict=True):
        assert_moments(draws[name], *exact)


HIERARCHY = """model {
  for (i in 1:6) {
    u[i] ~ dnorm(mu, 1 / s^2)
    y[i] ~ dnorm(u[i], 1)
  }
  mu ~ dnorm(0, 0.25)
  s ~ dunif(0, 3)
}"""


def hierarchy():
    def log_density(mu, s):
        return sum(stats.norm.logpdf(y, mu, np.hypot(1, s)) for y in Y) - mu**2 / 8

    return on_grid(log_density, np.linspace(-6, 8, 701), np.linspace(0, 3, 601)[:-1] + 0.0025)


def carrying_steps(machine):
    """Nothing but the carrying step moves the parents."""
    target = machine.plan.target
    children = np.flatnonzero(
        np.isin(target.coordinates.address, target.graph.variables["u"].addresses)
    )
    moves = Slices(target, target.coordinates.take(children), target.own_blankets.take(children))
    everything = np.arange(len(target.coordinates))
    return [moves, *non_centred_steps(target, machine.planner.families, everything)]


def test_a_block_in_logs_keeps_to_its_signs_and_leaves_the_rest_alone():
    machine = machine_of("model { a ~ dnorm(0.5, 1); b ~ dnorm(0, 1); y ~ dnorm(a * b, 1) }", y=-1)
    target = machine.plan.target
    signs = np.where(target.coordinates.address == target.graph.variables["a"].addresses, 1, -1)
    steps = [slices(machine), block.Block(target, target.coordinates, signs.tolist())]
    draws = run_steps(machine, steps, draws=20_000)

    def log_density(a, b):
        return -((a - 0.5) ** 2 + b**2 + (a * b + 1) ** 2) / 2

    exact = on_grid(log_density, *[np.linspace(-7, 7, 700)] * 2)
    for name, own in zip("ab", exact, strict=True):
        assert_moments(draws[name], *own)


def test_parents_move_with_their_children():
    machine = machine_of(HIERARCHY, y=Y)
    draws = run_steps(machine, carrying_steps(machine))
    for name, exact in zip(("mu", "s"), hierarchy(), strict=True):
        assert_moments(draws[name], *exact)


def test_a_precision_leans_away_from_its_last_value():
    text = "model { t ~ dgamma(2, 2) for (i in 1:6) { u[i] ~ dnorm(0, t) y[i] ~ dnorm(u[i], 1) } }"
    machine = machine_of(text, y=Y)

    def log_density(x):  # of log t
        return sum(stats.norm.logpdf(y, 0, np.sqrt(1 + np.exp(-x))) for y in Y) + 2 * (
            x - np.exp(x)
        )

    logs = np.log(run_steps(machine, machine.plan.steps[:2], draws=50_000)["t"])
    assert [step.method for step in machine.plan.steps[:2]] == ["conjugate", "joint normal draw"]
    assert_moments(logs, *on_grid(log_density, np.linspace(-8, 5, 2001))[0])
    assert abs(np.corrcoef(logs[0, 1:], logs[0, :-1])[0, 1]) < 0.2  # plain draws give 0.37


def test_exchanges_keep_a_sum_and_the_posterior():
    p = np.array([0.1, 0.2, 0.3, 0.4])
    machine = machine_of("model { n[1:4] ~ dmulti(p, 30)\n y ~ dnorm(n[1], 1e-30) }", p=p, y=0)
    draws = run_steps(machine, only(machine, "exchange"))["n"]
    assert (draws.sum(axis=2) == 30).all()
    assert_moments(draws, 30 * p, np.sqrt(30 * p * (1 - p)))


def test_enumeration():
    p = np.array([1.0, 2, 3, 4])
    machine = machine_of("model { k ~ dcat(p)\n y ~ dnorm(x[k], 1) }", p=p, x=X[:4], y=0.2)
    target = machine.posterior
    step = Enumeration(target, target.coordinates, target.own_blankets)
    weights = special.softmax(np.log(p) - (0.2 - X[:4]) ** 2 / 2)
    exact = stats.rv_discrete(values=([1, 2, 3, 4], weights))
    assert_moments(run_steps(machine, [step], target=target)["k"], *moments(exact))


def test_an_indicator_carries_the_effect_that_it_switches():
    text = """model {
      for (j in 1:2) { w[j] ~ dbern(0.9) b[j] ~ dnorm(1, 1e-3) }
      for (i in 1:6) { y[i] ~ dnorm(w[1] * b[1] + w[2] * x[i] * b[2], 3) }
    }"""
    machine = machine_of(text, x=X, y=Y)
    planner = machine.new_planner(summing=False)
    draws = run_steps(machine, planner.plan(planner.first).steps, 10_000, target=planner.target)
    switches, weights, means, squares = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [], [], []
    for w in switches:
        design = np.column_stack([np.ones(6), X]) * w
        law = stats.multivariate_normal(design.sum(axis=1), 1e3 * design @ design.T + np.eye(6) / 3)
        weights.append(law.pdf(Y) * 9.0 ** w.sum())
        covariance = np.linalg.inv(3 * design.T @ design + 1e-3 * np.eye(2))
        means.append([*w, *(mean := covariance @ (3 * design.T @ Y + 1e-3))])
        squares.append([*w, *(mean**2 + np.diag(covariance))])
    mean, square = (np.average(each, axis=0, weights=weights) for each in (means, squares))
    assert_moments(np.dstack([draws["w"], draws["b"]]), mean, np.sqrt(square - mean**2))
    assert (np.diff(draws["w"][:, :, 0]) != 0).mean() > 0.05  # 0.02 if the effect stays


def test_a_conjugate_step_that_miscounts_is_caught():
    prior, child, exact = CONJUGATE["normal"]
    machine = conjugate_machine(prior, child)
    (step,) = only(machine, "conjugate")
    step.lists.reshape(-1, 5)[:, 1] = 1  # the two equal observations now count as one
    with pytest.raises(AssertionError, match="Monte Carlo errors"):
        assert_moments(run_steps(machine, [step])["t"], *moments(exact))


def test_joint_normal_draw_with_scalar_and_vector_terms():
    precision = np.array([[2.0, 0.9], [0.9, 1.0]])
    group = np.array([1, 1, 2, 3, 3, 3])
    machine = machine_of(
        """model {
          b[1:2] ~ dmnorm(m, P)
          for (j in 1:3) { u[j] ~ dnorm(2 * b[1], 4) }
          for (i in 1:6) { y[i] ~ dnorm(1 + u[g[i]] + b[2] * x[i], w[i]) }
        }""",
        m=[1, -1], P=precision, g=group, x=X, y=Y, w=COUNTS + 1,
    )  # fmt: skip
    design = np.column_stack([np.zeros(6), X, np.eye(3)[group - 1]])
    ties = np.column_stack([np.full(3, -2.0), np.zeros(3), np.eye(3)])
    whole = design.T * (COUNTS + 1) @ design + 4 * ties.T @ ties
    whole[:2, :2] += precision
    pull = design.T * (COUNTS + 1) @ (Y - 1) + np.append(precision @ [1, -1], np.zeros(3))
    covariance = np.linalg.inv(whole)
    draws = run_steps(machine, only(machine, "joint normal draw"))
    found = np.concatenate([draws["b"], draws["u"]], axis=2)
    assert_moments(found, covariance @ pull, np.sqrt(np.diag(covariance)))
    total = found.sum(axis=2)
    assert_moments(total, (covariance @ pull).sum(), np.sqrt(covariance.sum()))


@pytest.mark.parametrize("mean", ["a * b * x[i]", "a + exp(b)", "a + b * step(a)"])
def test_a_nonlinear_mean_gets_no_joint_normal_draw(mean):
    text = (
        f"model {{ a ~ dnorm(0, 1) b ~ dnorm(0, 1) for (i in 1:6) {{ y[i] ~ dnorm({mean}, 1) }} }}"
    )
    assert "joint normal draw" not in [s.method for s in machine_of(text, x=X, y=Y).plan.steps]


def test_dirichlet_draws():
    text = (
        "model { p[1:3] ~ ddirch(a)\n n[1:3] ~ dmulti(p, 9)\n for (i in 1:3) { k[i] ~ dcat(p) } }"
    )
    machine = machine_of(text, a=[0.3, 1, 2], n=[0, 4, 5], k=[2, 2, 3])
    exact = stats.dirichlet([0.3, 7, 8])
    draws = run_steps(machine, only(machine, "conjugate"))
    assert_moments(draws["p"], exact.mean(), np.sqrt(exact.var()))


def test_a_reordered_dirichlet_is_not_taken_for_conjugate():
    text = "model { p[1:3] ~ ddirch(a)\n k ~ dcat(p[c(1, 3, 2)]) }"
    assert "conjugate" not in [s.method for s in machine_of(text, a=[1, 1, 2], k=2).plan.steps]


def test_wishart_draws():
    rate = np.array([[2.0, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]])
    points = np.column_stack([X, Y, COUNTS])
    text = "model { P[1:3,1:3] ~ dwish(R, 4)\n for (i in 1:6) { y[i,1:3] ~ dmnorm(m, P) } }"
    machine = machine_of(text, R=rate, y=points, m=[1, 0, 2])
    gaps = points - [1, 0, 2]
    exact = stats.wishart(10, np.linalg.inv(rate + gaps.T @ gaps))
    draws = run_steps(machine, only(machine, "conjugate"))
    assert_moments(draws["P"], exact.mean(), np.sqrt(exact.var()))
