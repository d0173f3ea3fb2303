"""Short chains that each learn by themselves, to find where the posterior's modes are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.sampler.chain import Chain, Crew
from bugsflow.sampler.learning import learn, run_window
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.planner import Planner
from bugsflow.sampler.steps.magnitudes import Magnitudes, Pairs, Together
from bugsflow.sampler.steps.slices import Slices
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.target import Coordinates

WINDOWS = (12, 28, 50)  # sweeps
FEWEST_SCOUTS, _MOST_SCOUTS = 4, 16  # a single chain needs the same search as several
_SCOUTING_COST = 3e8  # nanoseconds of planned work
_LARGEST_VARIABLE = 16  # whose nodes are searched one by one
_SIZES = 200  # of the model's own numbers, to guess from
_NUDGE = 1e-9


def scouts_for(plan: Plan, chains: int) -> int:
    affordable = int(_SCOUTING_COST / (plan.cost * sum(WINDOWS)))
    return max(chains, FEWEST_SCOUTS, min(_MOST_SCOUTS, affordable))


def scouted(
    planner: Planner, scouts: list[Chain], given: int, lengths: list[int], crew: Crew
) -> Floats:
    """The scouts' last states. Most first search, but not the `given` ones that the user placed,
    nor one in four: a wide plain can outweigh every well in it."""
    plan = planner.plan(planner.first)
    _move_off_bounds(plan, scouts)
    searching = replace(plan, steps=(*_searching_steps(planner), *plan.steps))

    def scout(number: int) -> Floats:
        chain, plans = scouts[number], [plan] * len(lengths)
        if number >= given and number % 4:
            plans[:-1] = [searching] * (len(lengths) - 1)
        states = chain.values[None, plan.target.recorded]
        for own, length in zip(plans, lengths, strict=True):
            learn(own, [chain], states[None])
            states = run_window(own, chain, length, crew)
            states = states[len(states) // 3 :]
        return states

    return np.stack(crew.each(scout, range(len(scouts)), plan.cost * sum(lengths)))


def _searching_steps(planner: Planner) -> list[Step]:
    """None for nodes that are all conjugate, and so have one hill each."""
    target, every, graph = planner.target, planner.target.coordinates, planner.target.graph
    known = graph.values[graph.fixed]
    known = np.abs(known[:: len(known) // _SIZES + 1])
    sizes = np.append(known[(known > 0) & (known < np.inf)], 1)
    steps = planner.interweaving(())
    which = planner.real[np.bincount(every.group)[every.group[planner.real]] <= _LARGEST_VARIABLE]
    joint: list[Step] = []
    if not planner.conjugates.found[which].all():
        steps = [Slices(target, every.take(which), target.own_blankets.take(which)), *steps]
        joint += [Pairs(target, every.take(which), sizes)] if len(which) > 1 else []
    # Statements of many nodes that are no hierarchy's children.
    free = np.array([all(target.fixed[p].all() for p in n.parameters) for n in graph.nodes])
    many = np.setdiff1d(planner.real, which)
    if not planner.conjugates.found[many := many[free[every.group[many]]]].all():
        joint.append(Together(target, every.take(many), sizes))
    return [*(Magnitudes(step, sizes) for step in steps), *joint]


def _move_off_bounds(plan: Plan, chains: Sequence[Chain]) -> None:
    """A bound is infinitely far away on the scale that steps use, so none could leave it."""
    real = Coordinates.join([step.moved for step in plan.steps])
    real = real.take(~real.discrete)
    for chain in chains:
        start = chain.values[real.address]
        if (inward := (start == real.low) * 1.0 - (start == real.high)).any():
            moved = chain.values.copy()
            moved[real.address] += inward * _NUDGE * np.fmin(real.high - real.low, 1 + abs(start))
            if np.isfinite(plan.target.log_density(moved)):
                chain.values = moved
