"""The steps that move parameters together with counts leave an exact posterior invariant."""

import json
from contextlib import nullcontext

import numpy as np
import pytest
from scipy import stats
from tests.sampler.exact import assert_moments, machine_of, on_grid, run_steps

from bugsflow.sampler.chain import Crew
from bugsflow.sampler.outline import outline_of, plan_from
from bugsflow.sampler.steps.exchange import exchanges_of_addends
from bugsflow.sampler.steps.slices import Slices
from bugsflow.sampler.steps.slow import SlowDirections
from bugsflow.sampler.summing.windows import Windows, within_windows
from bugsflow.sampler.tuning import tune

SURVIVORS = """model {
  phi ~ dbeta(2, 2)\n N ~ dpois(6)\n S ~ dbin(phi, N)\n R ~ dpois(2 * phi)
  first ~ dbin(0.6, N)\n second ~ dbin(0.6, S + R) }"""


@pytest.fixture(scope="module")
def survivors():
    def log_density(phi, n, s, r):
        states = stats.poisson.logpmf(n, 6) + stats.binom.logpmf(s, n, phi)
        counts = stats.binom.logpmf(3, n, 0.6) + stats.binom.logpmf(4, s + r, 0.6)
        return np.log(phi * (1 - phi)) + states + stats.poisson.logpmf(r, 2 * phi) + counts

    axes = (np.arange(60) + 0.5) / 60, np.arange(22), np.arange(22), np.arange(14)
    return dict(zip(["phi", "N", "S", "R"], on_grid(log_density, *axes), strict=True))


def check(draws, exact):
    for name, moments in exact.items():
        assert_moments(draws[name], *moments)


def windowed(low, high):
    """A machine, and steps of which only the one with windows moves the parameter."""
    machine = machine_of(SURVIVORS, first=3, second=4)
    target, counts = machine.planner.target, machine.planner.counts
    every = target.coordinates
    step = within_windows(target, every.take(~every.discrete), np.tile([low, high], (3, 1)))
    assert len(step.counts) == 3
    return machine, [Slices(target, every.take(counts), target.own_blankets.take(counts)), step]


@pytest.mark.parametrize("window", [(0, 9), (0, 5), (2, 7)])
def test_windows_of_any_width_truncate_nothing(survivors, window):
    check(run_steps(*windowed(*window), draws=10_000), survivors)


def test_counts_whose_weights_underflow_are_not_lost():
    """The count is far out in its prior's tail, where the sum holds only its lower values."""
    text = "model { m ~ dgamma(5e6, 1e6)\n N ~ dpois(m)\n y ~ dnorm(N, 0.1) }"
    machine = machine_of(text, y=224)

    def log_density(n):
        return stats.nbinom.logpmf(n, 5e6, 1e6 / (1 + 1e6)) - 0.05 * (224 - n) ** 2

    (exact,) = on_grid(log_density, np.arange(150, 230))
    assert abs(stats.poisson.logpmf(round(exact[0]), 5) + 500) < 10
    target = machine.plan.target
    every = target.coordinates
    step = within_windows(target, every.take(~every.discrete), np.array([[170, 205]]))
    steps = [Slices(target, every, target.own_blankets), step]
    assert_moments(run_steps(machine, steps)["N"], *exact)


@pytest.mark.parametrize("is_whole", [True, False])
def test_survivors_and_recruits_trade_places(survivors, is_whole):
    """The recruits have no other step. An exchange of fractions must be caught."""
    machine = machine_of(SURVIVORS, first=3, second=4)
    target = machine.planner.target
    (exchange,) = exchanges_of_addends(target, machine.planner.counts)
    exchange.sites[:, 2] = is_whole
    others = np.flatnonzero(target.coordinates.address != target.graph.variables["R"].addresses)
    steps = [Slices(target, target.coordinates.take(others), target.own_blankets.take(others))]
    with nullcontext() if is_whole else pytest.raises(AssertionError):
        check(run_steps(machine, [*steps, exchange], draws=10_000), survivors)


def test_states_that_real_nodes_depend_on_are_drawn_together():
    machine = machine_of(
        """model { stay ~ dbeta(2, 2)\n z[1] ~ dbern(0.3)
        z[2] ~ dbern(ifelse(z[1] == 1, stay, 1 - stay))
        for (t in 1:2) { x[t] ~ dnorm(2 * z[t] * stay, 1)\n y[t] ~ dnorm(x[t], 1) } }""",
        y=[2.5, 0.5],
    )

    def log_density(stay, a, b):
        data = -((2.5 - 2 * a * stay) ** 2 + (0.5 - 2 * b * stay) ** 2) / 4
        chance = np.where(a, 0.3, 0.7) * np.where(a == b, stay, 1 - stay)
        return np.log(stay * (1 - stay) * chance) + data

    stay, *states = on_grid(log_density, (np.arange(200) + 0.5) / 200, [0, 1], [0, 1])
    target, variables = machine.plan.target, machine.plan.target.graph.variables
    every = target.coordinates
    parameter, x = (
        np.flatnonzero(np.isin(every.address, variables[name].addresses)) for name in ("stay", "x")
    )
    step = within_windows(target, every.take(parameter), np.tile([0, 1], (2, 1)))
    draws = run_steps(machine, [Slices(target, every.take(x), target.own_blankets.take(x)), step])
    check(draws, {"stay": stay, "z": np.transpose(states)})


class Misplaced(SlowDirections):
    def tuned(self, history, previous):
        memory = super().tuned(history, previous).reshape(-1, 2, len(self.moved))
        memory[1:, 1] *= 2  # the weights no longer measure how far a direction goes
        return memory.ravel()


def along_slow_directions(kind):
    """With two coordinates, the directions alone reach everywhere."""
    machine = machine_of("model { p ~ dbeta(4, 4)\n N ~ dpois(12)\n y ~ dnorm(N * p, 1) }", y=5)

    def log_density(p, n):
        return 3 * np.log(p * (1 - p)) + stats.poisson.logpmf(n, 12) - (5 - n * p) ** 2 / 2

    exact = on_grid(log_density, (np.arange(200) + 0.5) / 200, np.arange(60))
    target = machine.plan.target
    steps = [kind(target, target.coordinates), WhileLearning(target)]
    check(run_steps(machine, steps), dict(zip("pN", exact, strict=True)))


class WhileLearning(Slices):
    """Gives the directions some draws to be learnt from, and then stops."""

    def __init__(self, target):
        super().__init__(target, target.coordinates, target.own_blankets)

    def freeze(self, memory):
        self.sites = self.sites[:0]


def test_slices_along_slow_directions():
    along_slow_directions(SlowDirections)


def test_slow_directions_with_the_wrong_weights_are_caught():
    with pytest.raises(AssertionError, match="Monte Carlo errors"):
        along_slow_directions(Misplaced)


def open_population(rng):
    text = """model { phi ~ dunif(0, 1)\n gain ~ dunif(0, 5)\n p ~ dunif(0, 1)
      for (i in 1:20) { N[i, 1] ~ dpois(3)
        for (t in 2:3) { S[i, t] ~ dbin(phi, N[i, t - 1])\n R[i, t] ~ dpois(gain)
          N[i, t] <- S[i, t] + R[i, t] }
        for (t in 1:3) { for (j in 1:2) { y[i, t, j] ~ dbin(p, N[i, t]) } } } }"""
    sizes = rng.poisson(2, (20, 1, 1)) + rng.poisson(1, (20, 3, 1))
    return machine_of(text, y=rng.binomial(sizes, 0.7, (20, 3, 2)))


def under_reported(rng):
    text = """model { p ~ dbeta(10, 10)\n N[1] ~ dpois(300)
      for (t in 2:15) { N[t] ~ dpois(N[t - 1]) }\n for (t in 1:15) { y[t] ~ dbin(p, N[t]) } }"""
    return machine_of(text, y=rng.poisson(150, 15))


@pytest.mark.parametrize(
    ("model", "kind"), [(open_population, Windows), (under_reported, SlowDirections)]
)
def test_tuning_chooses_the_step_and_another_process_can_make_it_again(model, kind):
    rng = np.random.default_rng(1)
    machine = model(rng)
    tuned = tune(machine.planner, machine.chains(rng.spawn(4)), 4, None, Crew(1, None))
    assert kind in map(type, tuned.plan.steps)

    others = [step.moved.address for step in tuned.plan.steps if type(step) is not kind]
    assert np.isin(machine.planner.target.coordinates.address, np.concatenate(others)).all()

    outline = json.loads(json.dumps(outline_of(machine.planner, tuned)))
    again = plan_from(outline, model(np.random.default_rng(1)))
    chain, twin = (tuned.chains[0].copy(np.random.default_rng(2)) for _ in range(2))
    twin.unpack(again, *chain.packed(tuned.plan))
    assert np.array_equal(twin.advance(again, 20), chain.advance(tuned.plan, 20))
