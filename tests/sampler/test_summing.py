"""Discrete nodes that are summed out, against enumeration of the graph's own density."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from tests.sampler.exact import assert_moments, graph_of, machine_of, on_grid, run_steps

from bugsflow.graph.lineage import Lineage
from bugsflow.native.operations import Fold
from bugsflow.sampler.starts import find_starts
from bugsflow.sampler.summing import emission
from bugsflow.sampler.summing.summed import summed_as_bounded, summed_out
from bugsflow.sampler.target import posterior_of

PRIORS = "a ~ dbeta(2, 2); b ~ dbeta(2, 2); c ~ dunif(0, 1); m ~ dnorm(0, 1); s ~ dgamma(2, 2)"


def flips(rng, *shape, rate=0.4):
    return (rng.random(shape) < rate).astype(float)


def once_dead(rng):
    y = flips(rng, 3, 4)
    return {"y": y, "z": np.column_stack([np.ones(3), np.full((3, 3), np.nan)])}


# Each has few enough latent values to enumerate, and a maker of random data.
SHAPES = {
    "occupancy": (
        """for (i in 1:6) { z[i] ~ dbern(a)
             for (j in 1:3) { y[i, j] ~ dbern(z[i] * ilogit(m + s * x[i, j])) } }""",
        lambda rng: {"y": flips(rng, 6, 3, rate=0.2), "x": flips(rng, 6, 3)},
    ),
    "survival": (
        """for (i in 1:3) { for (t in 2:4) {
             z[i, t] ~ dbern(a * z[i, t - 1]); y[i, t] ~ dbern(b * z[i, t]) } }""",
        once_dead,
    ),
    "entry": (
        """for (i in 1:2) { z[i, 1] ~ dbern(c)
             for (t in 2:4) { q[i, t - 1] <- 1 - z[i, t - 1]
               z[i, t] ~ dbern(a * z[i, t - 1] + c * prod(q[i, 1:(t - 1)])) }
             for (t in 1:4) { y[i, t] ~ dbern(z[i, t] * b) } }""",
        lambda rng: {"y": flips(rng, 2, 4, rate=0.25)},
    ),
    "hidden states": (
        """G[1, 1:3] <- c(a, 1 - a, 0); G[2, 1:3] <- c(b, c, 1); G[3, 1:3] <- c(0, 0, 1)
           z[1] ~ dcat(G[2, ])
           for (t in 2:5) { z[t] ~ dcat(G[z[t - 1], ]) }
           for (t in 1:5) { y[t] ~ dnorm(m * z[t], s) }""",
        lambda rng: {"y": rng.normal(size=5) * rng.choice([1, 40])},
    ),
    "tree": (
        """z ~ dbern(a)
           for (i in 1:3) { u[i] ~ dbern(z * b + 0.1)
             for (j in 1:2) { v[i, j] ~ dbern(u[i] * c); y[i, j] ~ dbin(v[i, j] * a, 9) } }""",
        lambda rng: {"y": flips(rng, 3, 2) * rng.integers(0, 10, (3, 2))},
    ),
    "loop": (
        """u ~ dbern(a); v ~ dbern(ifelse(u, b, c)); w ~ dbin(a / (1 + u), 3)
           x ~ dbern(ilogit(v + w * m)); y[1] ~ dpois(s * max(v, x)); y[2] ~ dnorm(u + x, s)""",
        lambda rng: {"y": rng.integers(0, 3, 2)},
    ),
    "change point": (
        """k ~ dcat(rep(1, 8)); for (t in 1:8) { y[t] ~ dpois(exp(m * step(t - k)) + s) }""",
        lambda rng: {"y": rng.poisson(2, 8)},
    ),
    "many observations": (
        """for (i in 1:2) { z[i] ~ dbern(a)
             for (j in 1:400) { y[i, j] ~ dbin(ilogit(m * z[i] + x[j] - 4), 20) } }""",
        lambda rng: {"y": rng.integers(0, 21, (2, 400)), "x": rng.normal(size=400)},
    ),
    "invalid branches": (
        """for (i in 1:4) { z[i] ~ dbern(a); y[i] ~ dbern(0.2 + z[i] * 2 * m)
             w[i] ~ dnorm(z[i] * log(m + 0.3), 1) }""",
        lambda rng: {"y": flips(rng, 4), "w": rng.normal(size=4)},
    ),
    "matrices": (
        """for (k in 1:2) { mu[k, 1:2] <- c(m, k)
             P[k, 1, 1:2] <- c(s + k, a); P[k, 2, 1:2] <- c(a, 2) }
           for (i in 1:4) { z[i] ~ dbern(b); y[i, 1:2] ~ dmnorm(mu[z[i] + 1, ], P[z[i] + 1, , ])
             n[i, 1:2] ~ dmulti(P[z[i] + 1, 1, ], 3) }""",
        lambda rng: {"y": rng.normal(size=(4, 2)), "n": rng.multinomial(3, [0.5, 0.5], 4)},
    ),
    "real index": (
        """for (i in 1:3) { z[i] ~ dbern(a); u[i, 1] <- z[i] * m; u[i, 2] <- s - z[i]
             y[i] ~ dnorm(u[i, 1 + step(b - c)], 1) }""",
        lambda rng: {"y": rng.normal(size=3)},
    ),
    "tests of parameters": (
        """for (i in 1:3) { z[i] ~ dbern(a)
             y[i] ~ dnorm(ifelse(z[i] < b + c, 1, m) + (z[i] || a > b) + (z[i] && m < 0), 1) }""",
        lambda rng: {"y": rng.normal(size=3)},
    ),
    "constraint": (
        """for (i in 1:5) { z[i] ~ dbern(a); y[i] ~ dt(z[i] * m, s, 4) }
           one ~ dinterval(sum(z), 1.5)""",
        lambda rng: {"y": rng.normal(size=5), "one": 1},
    ),
    "own likelihood": (
        """for (i in 1:5) { z[i] ~ dbern(a); y[i] ~ dloglik(log(exp(c - x[i] - z[i] * b))) }""",
        lambda rng: {"y": np.zeros(5), "x": 200 + rng.random(5)},
    ),
    "ones trick": (
        """z ~ dbern(a)
           for (i in 1:30) { L[i, 1] <- b * x[i]; L[i, 2] <- c * x[i]
             ones[i] ~ dbern(L[i, z + 1]) }""",
        lambda rng: {"ones": np.ones(30), "x": 1e-40 * rng.random(30)},
    ),
}


def random_model(rng):
    """Seven discrete nodes and seven observations, each with random earlier nodes as parents."""
    names, lines = ["0", "1"], []

    def parent():
        return rng.choice(names[-4:] if rng.random() < 0.7 else names)

    def chance():
        x, y, p, q = parent(), parent(), *rng.choice(["a", "b", "c", "0.3", "1"], 2)
        return rng.choice(
            [
                f"{p} * {q}",
                f"step({x} - 1) * {p} * 0.9",
                f"ilogit(m * {x} - {y})",
                f"ifelse({x} == {y} || m > 0, {p}, {q} / 2) * c",
                f"1 - pow(1 - a * {p}, {x} + {y})",
                f"mean(c({p}, b, equals({x}, 1) && {y} < 2))",
                f"min(c({x}, {p}, b))",
            ]
        )

    for at in range(7):
        laws = [f"dbern({chance()})", f"dbin({chance()}, 2)", f"dcat(c({chance()}, a))"]
        lines.append(f"z{at} ~ {rng.choice([*laws, 'dpois(s) T(1, 2)'])}")
        names.append(f"z{at}")
        laws = [f"dbin(0.1 * a + 0.8 * ({chance()}), 3)", f"dnorm(m * {parent()}, s + {parent()})"]
        laws += [f"dpois(s + {parent()})", f"dbin(b, 2 + {parent()})"]
        lines.append(f"y[{at + 1}] ~ {rng.choice(laws)}")
    return "\n".join(lines), {"y": rng.integers(0, 3, 7)}


def targets(text, **data):
    whole = posterior_of(Lineage(graph_of(f"model {{ {PRIORS}\n {text} }}", **data)))
    return whole, summed_out(whole)


def enumerated(whole, point):
    """Every joint value of the discrete nodes, and the graph's log density at each."""
    nodes, values = whole.coordinates.take(whole.coordinates.discrete), point.copy()
    ranges = map(np.arange, nodes.low, nodes.high + 1)
    combinations, densities = np.array(list(itertools.product(*ranges))), []
    for combination in combinations:
        values[nodes.address] = combination
        densities.append(whole.log_density(values))
    return nodes.address, combinations, np.nan_to_num(densities, nan=-np.inf, neginf=-np.inf)


def check_density(shape, seed):
    rng = np.random.default_rng(seed)
    text, simulate = SHAPES[shape]
    whole, summed = targets(text, **simulate(rng))
    assert not summed.coordinates.discrete.any()
    for_one_step = summed_as_bounded(whole)
    for point in find_starts(whole, rng.spawn(3)):
        expected = logsumexp(enumerated(whole, point)[2])
        # One step's sum may drop terms that underflow, since that step then stands aside.
        for each in [summed, for_one_step] if expected > -500 else [summed]:
            assert each.log_density(each.lifted(point)) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_density_is_the_sum_over_all_values(shape):
    for seed in range(4):
        check_density(shape, seed)


@pytest.mark.parametrize("seed", range(25))
def test_random_models_have_the_sum_over_all_values(seed):
    rng = np.random.default_rng(seed)
    text, data = random_model(rng)
    whole, summed = targets(text, **data)
    assert not summed.coordinates.discrete.any()
    for point in find_starts(whole, rng.spawn(2)):
        expected = logsumexp(enumerated(whole, point)[2])
        assert summed.log_density(summed.lifted(point)) == pytest.approx(expected, rel=1e-11)


def test_a_sum_that_keeps_only_its_largest_term_is_caught(monkeypatch):
    right = emission._fold

    def broken(kind):
        fold = right(kind)
        return Fold("maximum", fold.formula) if fold.formula.inputs > 1 else fold

    monkeypatch.setattr(emission, "_fold", broken)
    with pytest.raises(AssertionError):
        check_density("occupancy", 0)
    with pytest.raises(AssertionError):
        test_random_models_have_the_sum_over_all_values(0)


def test_formulas_that_are_cut_short_give_the_same_density(monkeypatch):
    monkeypatch.setattr(emission, "_MOST_SHAPES", 0)
    check_density("loop", 0)


def recovered(summed, point, addresses, rng, count=20_000):
    states = np.tile(summed.lifted(point)[summed.recorded], (count, 1))
    sampled = summed.lineage.sampled_addresses.tolist()
    return summed.sampled_states(states, rng)[:, [sampled.index(a) for a in addresses]]


def assert_frequencies(counts, probabilities):
    assert not counts[probabilities == 0].any()
    expected = probabilities * counts.sum()
    common = expected > 10
    cells = [np.append(x[common], x[~common].sum() + 10) for x in (counts, expected)]
    assert stats.chisquare(*cells).pvalue > 1e-5


@pytest.mark.parametrize("shape", SHAPES)
def test_recovered_nodes_have_their_joint_conditional(shape):
    rng = np.random.default_rng(10)
    text, simulate = SHAPES[shape]
    whole, summed = targets(text, **simulate(rng))
    (point,) = find_starts(whole, [rng])
    addresses, combinations, densities = enumerated(whole, point)
    place = {tuple(combination): at for at, combination in enumerate(combinations)}
    places = [place[tuple(draw)] for draw in recovered(summed, point, addresses, rng)]
    counts = np.bincount(places, minlength=len(place))
    assert_frequencies(counts, np.exp(densities - logsumexp(densities)))


def value_of(target, point, name):
    return point[target.graph.variables[name].addresses]


@pytest.mark.parametrize("emission_kind", ["normal", "bernoulli"])
def test_a_long_chain_does_not_underflow(emission_kind):
    rng = np.random.default_rng(3)
    y = flips(rng, 3000)
    law = {"normal": "dnorm(z[t] * m, s)", "bernoulli": "dbern(c / (1 + z[t]))"}[emission_kind]
    whole, summed = targets(
        f"""z[1] ~ dbern(0.5); for (t in 2:3000) {{ z[t] ~ dbern(ifelse(z[t - 1], a, b)) }}
            for (t in 1:3000) {{ y[t] ~ {law} }}""",
        y=y,
    )
    assert not summed.coordinates.discrete.any()
    (point,) = find_starts(whole, [rng])
    a, b, c, m, s = (value_of(whole, point, name) for name in "abcms")
    expected = stats.beta.logpdf([a, b], 2, 2).sum()
    if emission_kind == "normal":
        emitted = stats.norm.logpdf(y[:, None], [0, m], s**-0.5)
        expected += stats.norm.logpdf(m) + stats.gamma.logpdf(s, 2, scale=0.5)
    else:
        emitted = stats.bernoulli.logpmf(y[:, None], [c, c / 2])
    forward = np.log(0.5) + emitted[0]
    for row in emitted[1:]:
        forward = np.logaddexp.reduce(forward[:, None] + np.log([[1 - b, b], [1 - a, a]])) + row
    found = summed.log_density(summed.lifted(point))
    assert found == pytest.approx(expected + logsumexp(forward), rel=1e-11)


@pytest.mark.parametrize("abundance", [0.5, 6, 150])
@pytest.mark.parametrize("law", ["poisson", "inflated", "negative binomial"])
def test_counts_without_a_bound_are_summed_and_recovered_exactly(abundance, law):
    rng = np.random.default_rng(5)
    y = rng.binomial(rng.poisson(abundance, (4, 1)), 0.4, (4, 3)).astype(float)
    y[0], y[1, 0], y[2, 1] = 0, np.nan, y[2, 0]
    inflated, spread = law == "inflated", law == "negative binomial"
    count = f"dnegbin(1 / (1 + {abundance}), s)" if spread else f"dpois(z[i] * s * {abundance})"
    whole, summed = targets(
        f"""for (i in 1:4) {{ {"z[i] ~ dbern(c)" if inflated else "z[i] <- 1"}
              N[i] ~ {count}
              for (j in 1:3) {{ y[i, j] ~ dbin(ifelse(j < 3, a, b), N[i]) }} }}""",
        y=y,
    )
    assert not summed.coordinates.discrete.any()
    (point,) = find_starts(whole, [rng])
    a, b, c, s = (value_of(whole, point, name) for name in "abcs")
    counts = np.arange(5000)
    prior = stats.poisson.logpmf(counts, s * abundance)
    if spread:
        prior = stats.nbinom.logpmf(counts, s, 1 / (1 + abundance))
    if inflated:
        prior = np.logaddexp(prior + np.log(c), np.where(counts, -np.inf, np.log1p(-c)))
    joint = prior + np.nansum(stats.binom.logpmf(y[..., None], counts, [[a], [a], [b]]), axis=1)
    expected = stats.beta.logpdf([a, b], 2, 2).sum() + stats.gamma.logpdf(s, 2, scale=0.5)
    found = summed.log_density(summed.lifted(point))
    assert found == pytest.approx(expected + logsumexp(joint, axis=1).sum(), rel=1e-10)
    draws = recovered(summed, point, whole.graph.variables["N"].addresses, rng).astype(int)
    for own, logs in zip(draws.T, joint, strict=True):
        assert_frequencies(np.bincount(own, minlength=5000), np.exp(logs - logsumexp(logs)))


def test_a_total_of_many_nodes_is_summed_by_its_running_value():
    rng = np.random.default_rng(2)
    whole, summed = targets("for (i in 1:50) { z[i] ~ dbern(a) }\n y ~ dnorm(sum(z), s)", y=20.5)
    assert not summed.coordinates.discrete.any()
    (point,) = find_starts(whole, [rng])
    a, s = (value_of(whole, point, name) for name in "as")
    joint = stats.binom.logpmf(np.arange(51), 50, a) + stats.norm.logpdf(
        20.5, np.arange(51), s**-0.5
    )
    priors = stats.beta.logpdf(a, 2, 2) + stats.gamma.logpdf(s, 2, scale=0.5)
    assert summed.log_density(summed.lifted(point)) == pytest.approx(priors + logsumexp(joint))
    totals = recovered(summed, point, whole.graph.variables["z"].addresses, rng).sum(axis=1)
    assert_frequencies(
        np.bincount(totals.astype(int), minlength=51), np.exp(joint - logsumexp(joint))
    )


@pytest.mark.parametrize(
    ("prior", "summing"), [("dnorm(0, 0.01)", True), ("dnorm(-200, 1)", False)]
)
def test_a_start_at_which_the_sum_underflows_is_not_used(prior, summing):
    machine = machine_of(
        f"""model {{ m ~ {prior}; z ~ dbern(0.5)
          for (j in 1:20) {{ y[j] ~ dbern(ilogit(m + z + j / 20)) }} }}""",
        y=[0] + [1] * 19,
    )
    chains = machine.chains(np.random.default_rng(0).spawn(2), [{"m": np.array(-200.0)}])
    assert all(np.isfinite(machine.plan.target.log_density(chain.values)) for chain in chains)
    assert bool(machine.plan.target.recoveries) == summing


def test_equal_histories_cost_nothing_more():
    def rows(copies):
        y = np.tile([[1, 0, 1, 0, 0], [1, 1, 0, 0, 0], [1, 0, 0, 0, 0]], (copies, 1))
        text = """for (i in 1:n) { z[i, 1] <- 1; for (t in 2:5) {
            z[i, t] ~ dbern(a * z[i, t - 1]); y[i, t] ~ dbern(b * z[i, t]) } }"""
        return len(targets(text, y=y, n=len(y))[1].live)

    assert rows(10) == rows(3000) < 40


@pytest.mark.parametrize(
    "text",
    [
        "for (j in 1:10) { z[j] ~ dbern(a) }\n"
        "for (i in 1:200) { y[i] ~ dnorm(m * inprod(z, x[i, ]), s) }",
        "for (i in 1:200) { z[i] ~ dbern(a) }\n y[1] ~ dnorm(sum(z), s)",
        "for (i in 1:200) { z[i] ~ dbern(a); e[i] ~ dnorm(z[i] * m, s); y[i] ~ dnorm(e[i], 1) }",
        "z ~ dbern(a); for (i in 1:200) { e[i] ~ dnorm(0, s); y[i] ~ dnorm(z + e[i], 1) }",
        "N ~ dpois(s); y[1] ~ dnorm(N, 1)",
        "N ~ dpois(s); k ~ dbin(1 / (1 + N), N)",
    ],
    ids=["selection", "total", "prior", "local parents", "count", "crowding"],
)
def test_what_would_cost_more_or_be_inexact_is_left_alone(text):
    rng = np.random.default_rng(0)
    whole, summed = targets(text, y=rng.normal(size=200), x=rng.normal(size=(200, 10)), k=1)
    assert summed is whole


def test_the_first_of_many_components_may_pay_for_what_they_share():
    _, summed = targets(
        """for (j in 1:20) { for (k in 1:20) { G[j, k] <- pow(a, j / k) } }
           for (i in 1:100) { z[i, 1] ~ dcat(G[1, ]); z[i, 2] ~ dcat(G[z[i, 1], ])
             y[i] ~ dbern(b / z[i, 2]) }""",
        y=np.arange(100) % 2,
    )
    assert not summed.coordinates.discrete.any()


def test_one_component_is_summed_beside_another_that_is_not():
    whole, summed = targets(
        """for (i in 1:200) { z[i] ~ dbern(a) }
           y[1] ~ dnorm(sum(z), s); N[1] ~ dpois(z[1] + s); N[2] ~ dpois(s)
           for (i in 1:2) { k[i] ~ dbin(b, N[i]) }""",
        y=[100.0],
        k=[1, 2],
    )
    gone = np.setdiff1d(whole.coordinates.address, summed.coordinates.address)
    assert [whole.graph.name_at(address) for address in gone] == ["N[2]"]
    assert summed.coordinates.high.max() == np.inf


def test_the_posterior_of_an_occupancy_model_is_exact():
    y = np.array([0, 0, 0, 0, 0, 0, 1, 1, 2, 3])
    machine = machine_of(
        """model { psi ~ dunif(0, 1); p ~ dunif(0, 1)
          for (i in 1:10) { z[i] ~ dbern(psi); y[i] ~ dbin(z[i] * p, 4) } }""",
        y=y,
    )
    assert [(line.method, line.nodes) for line in machine.plan.describe()][-1] == (
        "summed out",
        "z (10 nodes)",
    )

    def log_density(psi, p, z):
        empty = 1 - psi + psi * (1 - p) ** 4
        own = np.where(z, psi * (1 - p) ** 4, 1 - psi)
        return 5 * np.log(empty) + np.log(own * psi**4 * p**7 * (1 - p) ** 9)

    axis = (np.arange(400) + 0.5) / 400
    exact = on_grid(log_density, axis, axis, np.arange(2))
    draws = run_steps(machine, machine.plan.steps)
    for own, moments in zip((draws["psi"], draws["p"], draws["z"][..., 0]), exact, strict=True):
        assert_moments(own, *moments)
    assert (draws["z"][..., 6:] == 1).all()
