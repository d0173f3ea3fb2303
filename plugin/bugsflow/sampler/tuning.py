"""Tuning: scouts find the modes, chains learn the posterior's shape, and rival plans are tried.

Every choice rests on draws and on counts of planned work, never on a clock.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bugsflow.arrays import Floats, Integers
from bugsflow.diagnostics.mixing import ess_of_mean
from bugsflow.sampler.chain import Chain, Crew
from bugsflow.sampler.modes import (
    in_modes_that_matter,
    landmarks,
    reseeded,
    spread_out,
    unvisited,
    watched,
)
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.planner import Planner, Recipe
from bugsflow.sampler.rivals import RIVALS, Standing
from bugsflow.sampler.steps.magnitudes import searching_steps
from bugsflow.sampler.steps.step import History
from bugsflow.sampler.target import Coordinates

_LOG = logging.getLogger(__name__)

_SCOUTING = (12, 28, 50)  # sweeps in each window in which a chain learns by itself
_POOLED = (150, 350)
_TRIAL = (25, 50, 100, 250)
_MOST_SWEEPS = 20_000
_ENOUGH_ESS = 30
_CLEARLY_BETTER = 1.15
_FEWEST_SCOUTS, _MOST_SCOUTS = 4, 16  # a single chain needs the same search as several
_MOST_POOLED = 8
_NUDGE = 1e-9
# In nanoseconds of planned work:
_SCOUTING_COST = 3e8
_CHEAP_WINDOW = 1e6  # a window shorter than this is lengthened, as better tuning is all but free
_EXTENSION_COST = 2e10
_HISTORY_NUMBERS = 5_000_000  # per chain
_HISTORY_DRAWS = 1200


@dataclass(frozen=True)
class Tuned:
    recipe: Recipe
    plan: Plan
    chains: list[Chain]
    states: Floats  # of the last window, from the chains that stayed: chain, draw, column
    sweeps: int  # per chain, so far
    window: int = 1
    restarted: bool = False
    landmarks: tuple[tuple[int, float], ...] = ()  # where chains that were left out had been

    def __str__(self) -> str:
        return f"{self.mixing:.3f} effective draws in a sweep of {self.plan.cost:,.0f} ns"

    @cached_property
    def ess(self) -> float:
        """The lowest of the last window, among some coordinates of every variable."""
        ess = ess_of_mean(watched(self.plan.target, self.states))
        return float(np.min(ess, initial=len(self.states) * self.window, where=np.isfinite(ess)))

    @property
    def mixing(self) -> float:
        """Effective draws per sweep."""
        return self.ess / (len(self.states) * self.window)

    @property
    def efficiency(self) -> float:
        # An ESS near the number of chains says only that they have not mixed.
        return max(self.ess - 2 * len(self.states), 0.1) / self.window / self.plan.cost


def scouts_for(plan: Plan, chains: int) -> int:
    return max(
        chains,
        _FEWEST_SCOUTS,
        min(_MOST_SCOUTS, int(_SCOUTING_COST / (plan.cost * sum(_SCOUTING)))),
    )


def windows(sweeps: int | None) -> tuple[list[int], list[int]]:
    """The lengths of the windows of scouting and of pooled tuning, for a given total or none."""
    if sweeps is None:
        return list(_SCOUTING), list(_POOLED)
    ends = np.cumsum([0, *_SCOUTING, *_POOLED])
    lengths = np.diff(np.round(ends * sweeps / ends[-1])).astype(int).tolist()
    return [n for n in lengths[: len(_SCOUTING)] if n], [n for n in lengths[len(_SCOUTING) :] if n]


def learn(plan: Plan, chains: Sequence[Chain], states: Floats) -> None:
    """Tune some chains alike, from their `states[chain, draw, column]`."""
    history = History(states, plan.target.column)
    memories = {step: step.tuned(history, chains[0].memories.get(step)) for step in plan.steps}
    for chain in chains:
        chain.memories = {step: memory.copy() for step, memory in memories.items()}


def freeze(chains: Sequence[Chain]) -> None:
    for chain in chains:
        for step, memory in chain.memories.items():
            step.freeze(memory)


def tune(
    planner: Planner,
    scouts: list[Chain],
    count: int,
    sweeps: int | None,
    crew: Crew,
    given: int = 0,
) -> Tuned:
    """`count` tuned chains from the scouts, of which the first `given` began where the user said.

    With a number of `sweeps`, tuning is not lengthened for mixing badly.
    """
    scouting, pooled = windows(sweeps)
    pool = max(count, min(_FEWEST_SCOUTS, given or len(scouts)))
    crew.begin("tuning", len(scouts) * sum(scouting) + pool * sum(pooled))
    plan = planner.plan(planner.first)
    _move_off_bounds(plan, scouts)
    found = _scouted(planner, scouts, given, scouting, crew)
    good = np.flatnonzero(in_modes_that_matter(plan.target, scouts, found))

    def begun(recipe: Recipe, among: Integers, size: int) -> Tuned:
        copies = [scout.copy(scout.rng.spawn(1)[0]) for scout in scouts]
        chains = reseeded(copies, spread_out(plan.target, found, among, size), size)
        return Tuned(recipe, planner.plan(recipe), chains, found[among], sum(scouting))

    tuned = begun(planner.first, good[good < given] if good[0] < given else good, pool)
    tuned = _pooled(tuned, pooled, crew, lengthen=sweeps is None)
    if tuned.window >= _TRIAL[-2]:
        tuned = _best_of_rivals(planner, tuned, crew)
        tuned = tuned if sweeps else _lengthened(tuned, crew)
        if unvisited(plan.target, found[good], tuned.states).any():
            _LOG.debug("a scout was in a place that the chains have not visited")
            wider = begun(tuned.recipe, good, max(pool, min(len(good), _MOST_POOLED)))
            wider = replace(wider, sweeps=tuned.sweeps)
            crew.begin("tuning", len(wider.chains) * sum(_TRIAL[-2:]))
            tuned = _pooled(wider, _TRIAL[-2:], crew, lengthen=True)
            tuned = tuned if sweeps else _lengthened(tuned, crew)
    learn(tuned.plan, tuned.chains, tuned.states)
    if len(tuned.chains) > count:
        # Chains that were restarted lie last, and have no states of their own.
        chosen = spread_out(plan.target, tuned.states, np.arange(len(tuned.states)), count)
        marks = landmarks(plan.target, tuned.states) if tuned.window >= _TRIAL[-2] else []
        tuned = replace(tuned, chains=reseeded(tuned.chains, chosen, count), landmarks=tuple(marks))
    freeze(tuned.chains)
    return tuned


def _lengthened(tuned: Tuned, crew: Crew) -> Tuned:
    while tuned.restarted or tuned.ess < _ENOUGH_ESS:
        more = 2 * tuned.window
        if tuned.sweeps + more > _MOST_SWEEPS or tuned.plan.cost * more > _EXTENSION_COST:
            break
        crew.begin("tuning", len(tuned.chains) * more)
        tuned = _pooled(tuned, [more], crew)
    return tuned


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


def _scouted(
    planner: Planner, scouts: list[Chain], given: int, lengths: list[int], crew: Crew
) -> Floats:
    """Most scouts first search, but not those that the user placed, nor one in four: a wide plain
    can outweigh every well in it."""
    plan = planner.plan(planner.first)
    searching = replace(plan, steps=(*searching_steps(planner), *plan.steps))

    def scout(number: int) -> Floats:
        chain, plans = scouts[number], [plan] * len(lengths)
        if number >= given and number % 4:
            plans[:-1] = [searching] * (len(lengths) - 1)
        states = chain.values[None, plan.target.recorded]
        for own, length in zip(plans, lengths, strict=True):
            learn(own, [chain], states[None])
            states = _window(own, chain, length, crew)
            states = states[len(states) // 3 :]
        return states

    return np.stack(crew.each(scout, range(len(scouts)), plan.cost * sum(lengths)))


def _pooled(tuned: Tuned, lengths: Sequence[int], crew: Crew, lengthen: bool = False) -> Tuned:
    plan = tuned.plan
    for length in lengths:
        learn(plan, tuned.chains, tuned.states)
        if lengthen and length == lengths[-1]:
            length = int(np.clip(_CHEAP_WINDOW / plan.cost, length, 4 * length))
            crew.begin("tuning", len(tuned.chains) * length)

        def work(chain: Chain, length: int = length) -> Floats:
            return _window(plan, chain, length, crew)

        states = np.stack(crew.each(work, tuned.chains, plan.cost * length))
        good = np.flatnonzero(in_modes_that_matter(plan.target, tuned.chains, states))
        chains = reseeded(tuned.chains, good, len(states))
        tuned = Tuned(
            tuned.recipe,
            plan,
            chains,
            states[good],
            tuned.sweeps + length,
            length,
            len(good) < len(states),
        )
    return tuned


def _best_of_rivals(planner: Planner, tuned: Tuned, crew: Crew) -> Tuned:
    for rival in RIVALS:
        history = History(tuned.states, planner.target.column)
        if (recipe := rival(Standing(planner, tuned.recipe, tuned.mixing, history))) is None:
            continue
        plan = planner.plan(recipe)
        crew.begin("tuning", len(tuned.chains) * sum(_TRIAL))
        copies = [chain.copy(chain.rng.spawn(1)[0]) for chain in tuned.chains]
        trial = _pooled(
            replace(tuned, recipe=recipe, plan=plan, chains=copies), _TRIAL, crew, lengthen=True
        )
        _LOG.debug("%s: %s against %s", rival.__name__, trial, tuned)
        if trial.efficiency > _CLEARLY_BETTER * tuned.efficiency:
            tuned = trial
    return tuned


def _window(plan: Plan, chain: Chain, length: int, crew: Crew) -> Floats:
    room = max(10, min(_HISTORY_DRAWS, _HISTORY_NUMBERS // max(len(plan.target.recorded), 1)))
    thin = -(-length // room)
    return crew.advance(chain, plan, length // thin, thin)
