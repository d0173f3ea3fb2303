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
from bugsflow.sampler.learning import freeze, learn, run_window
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
from bugsflow.sampler.replay import Replay
from bugsflow.sampler.rivals import RIVALS, Standing
from bugsflow.sampler.scouting import FEWEST_SCOUTS, WINDOWS, scouted
from bugsflow.sampler.steps.step import History

_LOG = logging.getLogger(__name__)

_POOLED = (150, 350)  # sweeps in each window
_TRIAL = (25, 50, 100, 250)
_TELLING = 100  # sweeps in a window; fewer cannot judge a plan, or say where chains have been
_MOST_SWEEPS = 20_000
_HOMEWARD = 20  # sweeps
_ENOUGH_ESS, _AMPLE_ESS = 30, 150
_CLEARLY_BETTER, _FAR_BETTER = 1.15, 4
_MOST_POOLED = 8
# In nanoseconds of planned work:
_CHEAP_WINDOW = 1e6  # a window shorter than this is lengthened, as better tuning is all but free
_DEAR_WINDOW = 1e7
_EXTENSION_COST = 2e10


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
        return max(self.ess - 2 * len(self.states), 0) / self.window / self.plan.cost

    @property
    def is_hopeless(self) -> bool:
        return self.plan.cost * self.window > _DEAR_WINDOW and not self.efficiency


def windows(sweeps: int | None) -> tuple[list[int], list[int]]:
    """The lengths of the windows of scouting and of pooled tuning, for a given total or none."""
    if sweeps is None:
        return list(WINDOWS), list(_POOLED)
    ends = np.cumsum([0, *WINDOWS, *_POOLED])
    lengths = np.diff(np.round(ends * sweeps / ends[-1])).astype(int).tolist()
    return [n for n in lengths[: len(WINDOWS)] if n], [n for n in lengths[len(WINDOWS) :] if n]


def tune(
    planner: Planner,
    scouts: list[Chain],
    count: int,
    sweeps: int | None,
    crew: Crew,
    given: int = 0,
    monitors: Replay | None = None,
) -> Tuned:
    """`count` tuned chains from the scouts, of which the first `given` began where the user said.

    With a number of `sweeps`, tuning is not lengthened for mixing badly.
    """
    alone, pooled = windows(sweeps)
    pool = max(count, min(FEWEST_SCOUTS, given or len(scouts)))
    crew.begin("tuning", len(scouts) * sum(alone) + pool * sum(pooled))
    target, found = planner.plan(planner.first).target, scouted(planner, scouts, given, alone, crew)
    good = np.flatnonzero(in_modes_that_matter(target, found))

    def begun(recipe: Recipe, among: Integers, size: int) -> Tuned:
        chosen = spread_out(target, found, among, size)
        chains = _copies([scouts[which] for which in np.resize(chosen, size)])
        return Tuned(recipe, planner.plan(recipe), chains, found[among], sum(alone))

    tuned = begun(planner.first, good[good < given] if good[0] < given else good, pool)
    tuned = _pooled(tuned, pooled[:-1], crew)
    # Gradients need no help from a hopeless plan, but the rivals for counts learn from its draws.
    if sweeps or len(planner.counts) or not tuned.is_hopeless:
        tuned = _pooled(tuned, pooled[-1:], crew, lengthen=sweeps is None)
    if tuned.window >= _TELLING:
        first, tuned = tuned, _best_of_rivals(planner, tuned, crew)
        tuned = tuned if sweeps else _lengthened(tuned, crew, monitors)
        strays = good[unvisited(target, found[good], tuned.states)]
        if len(strays):
            # The chains may since have found a mode beside which the scouts' are nothing.
            matter = in_modes_that_matter(target, [*found[good], *tuned.states])[: len(good)]
            good, strays = good[matter], np.intersect1d(strays, good[matter])
        were_slow = tuned.mixing > _FAR_BETTER * first.mixing
        if len(strays) and not (were_slow and _come_home([scouts[s] for s in strays], tuned, crew)):
            _LOG.debug("a scout was in a place that the chains have not visited")
            wider = begun(tuned.recipe, good, max(pool, min(len(good), _MOST_POOLED)))
            wider = replace(wider, sweeps=tuned.sweeps)
            crew.begin("tuning", len(wider.chains) * sum(_TRIAL[-2:]))
            tuned = _pooled(wider, _TRIAL[-2:], crew, lengthen=True)
            tuned = tuned if sweeps else _lengthened(tuned, crew, monitors)
    learn(tuned.plan, tuned.chains, tuned.states)
    if len(tuned.chains) > count:
        # Chains that were restarted lie last, and have no states of their own.
        chosen = spread_out(target, tuned.states, np.arange(len(tuned.states)), count)
        marks = landmarks(target, tuned.states) if tuned.window >= _TELLING else []
        tuned = replace(tuned, chains=reseeded(tuned.chains, chosen, count), landmarks=tuple(marks))
    freeze(tuned.chains)
    return tuned


def _copies(chains: Sequence[Chain]) -> list[Chain]:
    return [chain.copy(chain.rng.spawn(1)[0]) for chain in chains]


def _come_home(strays: list[Chain], tuned: Tuned, crew: Crew) -> bool:
    """Whether scouts were only late to arrive, and soon do so with better steps."""

    def go_on(chain: Chain) -> Floats:
        chain.memories = {step: memory.copy() for step, memory in tuned.chains[0].memories.items()}
        return run_window(tuned.plan, chain, _HOMEWARD, crew)[_HOMEWARD // 2 :]

    crew.begin("tuning", len(strays) * _HOMEWARD)
    places = np.stack(crew.each(go_on, _copies(strays), tuned.plan.cost * _HOMEWARD))
    return not unvisited(tuned.plan.target, places, tuned.states).any()


def _lengthened(tuned: Tuned, crew: Crew, monitors: Replay | None) -> Tuned:
    while tuned.restarted or (tuned.ess < _ENOUGH_ESS and not _mix_well(monitors, tuned)):
        more = 2 * tuned.window
        if tuned.sweeps + more > _MOST_SWEEPS or tuned.plan.cost * more > _EXTENSION_COST:
            break
        crew.begin("tuning", len(tuned.chains) * more)
        tuned = _pooled(tuned, [more], crew)
    return tuned


def _mix_well(monitors: Replay | None, tuned: Tuned) -> bool:
    """They can where other nodes never will, as when a mixture's labels switch."""
    if monitors is None:
        return False
    rng, target = np.random.default_rng(0), tuned.plan.target
    draws = [np.column_stack(monitors(target.sampled_states(s, rng), rng)) for s in tuned.states]
    return not (ess_of_mean(np.stack(draws)) < _AMPLE_ESS).any()


def _pooled(tuned: Tuned, lengths: Sequence[int], crew: Crew, lengthen: bool = False) -> Tuned:
    plan = tuned.plan
    for length in lengths:
        learn(plan, tuned.chains, tuned.states)
        if lengthen and length == lengths[-1]:
            length = int(np.clip(_CHEAP_WINDOW / plan.cost, length, 4 * length))
            crew.begin("tuning", len(tuned.chains) * length)

        def work(chain: Chain, length: int = length) -> Floats:
            return run_window(plan, chain, length, crew)

        states = np.stack(crew.each(work, tuned.chains, plan.cost * length))
        good = np.flatnonzero(in_modes_that_matter(plan.target, states))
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
        trial = replace(tuned, recipe=recipe, plan=plan, chains=_copies(tuned.chains))
        trial = _pooled(trial, _TRIAL, crew, lengthen=True)
        # Too few effective draws cannot be counted, so a cheap plan gets as much work to show them.
        more = int(trial.window * trial.plan.cost / tuned.plan.cost)
        might_win = 2 * tuned.mixing * more > trial.mixing * trial.window
        if tuned.ess < _ENOUGH_ESS and more > 2 * tuned.window and might_win:
            crew.begin("tuning", len(tuned.chains) * more)
            tuned = _pooled(tuned, [more], crew)
        _LOG.debug("%s: %s against %s", rival.__name__, trial, tuned)
        if trial.efficiency > _CLEARLY_BETTER * tuned.efficiency:
            tuned = trial
    return tuned
