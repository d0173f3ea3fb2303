"""Helpers that hold a sampler to an exact answer, within Monte Carlo error."""

import numpy as np

from bugsflow.diagnostics.mixing import ess_of_mean
from bugsflow.graph.build import build_graph
from bugsflow.inputs.model_data import as_data
from bugsflow.language.parser import parse_model
from bugsflow.sampler.chain import Chain
from bugsflow.sampler.learning import freeze, learn
from bugsflow.sampler.machine import Machine
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.starts import find_starts


def graph_of(text, dialect=None, **data):
    return build_graph(parse_model(text, "model.bug"), as_data(data), dialect)


def machine_of(text, **data):
    return Machine(graph_of(text, **data))


def run_steps(machine, steps, draws=4000, seed=1, target=None):
    """Draws of the sampled nodes by name, [chain, draw, ...], from these steps and no others."""
    plan = Plan(target or machine.plan.target, tuple(steps))
    rngs = np.random.default_rng(seed).spawn(4)
    starts = find_starts(machine.posterior, rngs)
    chains = [
        Chain(plan.target.lifted(start), rng) for start, rng in zip(starts, rngs, strict=True)
    ]
    states = np.stack([chain.values[None, plan.target.recorded] for chain in chains])
    for length in (50, 100, 300):
        learn(plan, chains, states)
        states = np.stack([chain.advance(plan, length) for chain in chains])
    learn(plan, chains, states)
    freeze(chains)
    graph, addresses = plan.target.graph, machine.lineage.sampled_addresses
    values = np.tile(graph.values, (4, draws, 1))
    for chain, own in zip(chains, values, strict=True):
        own[:, addresses] = plan.target.sampled_states(chain.advance(plan, draws), chain.rng)
    return {name: values[:, :, variable.addresses] for name, variable in graph.variables.items()}


def errors(draws, mean, sd):
    """How many Monte Carlo errors the mean and the variance of each element are from the truth."""
    flat = draws.reshape(*draws.shape[:2], -1)
    standard = (flat - np.ravel(mean)) / np.ravel(sd)
    found = []
    for statistic in (standard, standard**2 - 1):
        ess = ess_of_mean(statistic)
        # A stuck chain has a large error, and must not pass because of it.
        assert (ess > 200).all(), f"an ESS of {ess.min():.0f} is too low to tell"
        found.append(statistic.mean(axis=(0, 1)) / statistic.std(axis=(0, 1)) * np.sqrt(ess))
    return np.abs(found)


def assert_moments(draws, mean, sd):
    """A correct sampler misses each of these bounds about once in 150,000 seeds."""
    worst = errors(draws, mean, sd).max()
    assert worst < 4.5, f"a moment is {worst:.1f} Monte Carlo errors from the exact one"


def on_grid(log_density, *axes):
    """The mean and SD of each coordinate of a density, by summing over a grid."""
    points = np.meshgrid(*axes, indexing="ij")
    weights = np.exp((heights := log_density(*points)) - np.nanmax(heights))
    weights = np.nan_to_num(weights) / np.nansum(weights)
    means = [(weights * x).sum() for x in points]
    return [
        (m, np.sqrt((weights * (x - m) ** 2).sum())) for x, m in zip(points, means, strict=True)
    ]
