"""Plans that might beat the best so far, given what tuning has seen. Each gets a trial."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bugsflow.arrays import Integers
from bugsflow.sampler.planner import Planner, Recipe
from bugsflow.sampler.smoothness import smooth
from bugsflow.sampler.steps.block import Block
from bugsflow.sampler.steps.geometry import bounds_of, unbounded
from bugsflow.sampler.steps.hamiltonian import Hamiltonian
from bugsflow.sampler.steps.rescaling import has_series
from bugsflow.sampler.steps.step import History
from bugsflow.sampler.summing.windows import Windows, windows_of, within_windows

_MOST_LEADERS = 24
_LARGEST_LEADING_VARIABLE = 14
_FEWEST_FOR_GRADIENTS = 8
_GOOD_ENOUGH = 10  # evaluations of the whole density for an effective draw
_HARDLY_MOVING = 0.03  # effective draws in a sweep
_CRAWLING, _HELD_BACK = 0.1, 0.25  # likewise
_SELDOM, _NEARLY_ALL = 0.01, 0.9
_MOST_DRIFTING = 1000  # counts; with more, their rounding stops any long move
_WIDE_SCALE = 0.6  # the SD of a scale or a precision, in logs


@dataclass(frozen=True)
class Standing:
    """The best plan so far."""

    planner: Planner
    recipe: Recipe
    mixing: float  # effective draws per sweep, of the worst coordinate
    history: History

    @property
    def has_funnel(self) -> bool:
        """Whether a hierarchy's scale ranges so widely that only interweaving explores it safely.

        Without it a chain seldom enters the funnel's neck, and a trial cannot see what it misses.
        """
        for step in self.planner.interweaving(()):
            scales = step.moved.take(np.isfinite(step.moved.low))
            free = unbounded(self.history.of(scales.address), bounds_of(scales))
            if (free.std(axis=(0, 1)) > _WIDE_SCALE).any():
                return True
        return False

    def cheaper(self, recipe: Recipe) -> Recipe | None:
        """A recipe with fewer steps, if it saves enough for its worse mixing to matter less."""
        saves = self.planner.plan(recipe).cost < 0.8 * self.planner.plan(self.recipe).cost
        return recipe if saves else None


def _leaders(planner: Planner) -> Integers:
    """The coordinates of the smallest variables, which are a model's global parameters."""
    nodes, every = planner.target.graph.nodes, planner.target.coordinates
    variable = np.unique([each.variable for each in nodes], return_inverse=True)[1][every.group]
    variable = variable[planner.real]
    sizes = np.bincount(variable)
    order = np.argsort(sizes, kind="stable")
    fits = (np.cumsum(sizes[order]) <= _MOST_LEADERS) & (sizes[order] <= _LARGEST_LEADING_VARIABLE)
    return planner.real[np.isin(variable, order[fits])]


def global_block(standing: Standing) -> Recipe | None:
    """The global parameters as one block."""
    planner, joint = standing.planner, standing.recipe.joint
    leaders = planner.uncovered(joint, _leaders(planner))
    if len(leaders) < 2 or standing.mixing > 0.6 or planner.conjugates.found[leaders].all():
        return None
    block = Block(planner.target, planner.target.coordinates.take(leaders))
    return replace(standing.recipe, joint=(*joint, block))


def block_in_logs(standing: Standing) -> Recipe | None:
    """The ridge of a product or a power, as in a * x^b, is straight only in logs."""
    planner = standing.planner
    moved = planner.target.coordinates.take(_leaders(planner))
    if standing.mixing > _CRAWLING or not 1 < len(moved) == len(planner.real):
        return None
    draws = standing.history.of(moved.address).reshape(standing.history.length, -1)
    signs = (draws > 0).all(axis=0) * 1 - (draws < 0).all(axis=0)
    signs *= (moved.low < 0) & (moved.high > 0)
    # An exponent varies far less in logs than its coefficient, and must be left as it is.
    spread = np.log(np.where(signs, np.abs(draws), 1)).std(axis=0)
    if not (signs := signs * (spread > spread.max() / 3)).any():
        return None
    block = Block(planner.target, moved, signs.tolist())
    return replace(standing.recipe, joint=(*standing.recipe.joint, block))


def gradients(standing: Standing, series: bool = False) -> Recipe | None:
    """NUTS on all that is smooth."""
    planner, target = standing.planner, standing.planner.target
    if len(target.coordinates) < _FEWEST_FOR_GRADIENTS:
        return None
    moved = target.coordinates.take(smooth(target) & planner.loose)
    # Nothing beats a plan that mixes well at the cost of a few evaluations of the whole density.
    evaluations = planner.plan(standing.recipe).cost / target.row_cost[target.live].sum()
    if len(moved) < _FEWEST_FOR_GRADIENTS or evaluations < _GOOD_ENOUGH * standing.mixing:
        return None
    if series and not has_series(target, moved):
        return None
    step = Hamiltonian(target, moved, series)
    # Chains that have hardly moved cannot have shown that there is no funnel.
    may_have_funnel = standing.mixing < _HARDLY_MOVING or standing.has_funnel
    return Recipe((step,), interweaving=may_have_funnel, exact_too=False)


def gradients_along_series(standing: Standing) -> Recipe | None:
    """Steps cost about three times as much, but a small process noise no longer holds them back."""
    return gradients(standing, series=True)


def counts_summed(standing: Standing) -> Recipe | None:
    """The global parameters as one block, free of the discrete nodes that hold them back."""
    planner, target, joint = standing.planner, standing.planner.target, standing.recipe.joint
    if not (discrete := target.coordinates.discrete.sum()) or not len(leaders := _leaders(planner)):
        return None
    if standing.mixing > _HELD_BACK or any(
        isinstance(step, Windows) and step.share_outside(standing.history) < _SELDOM
        for step in joint
    ):
        return None
    windows = windows_of(target, standing.history)
    step = within_windows(target, target.coordinates.take(leaders), windows)
    if step is None or len(step.counts) < _NEARLY_ALL * discrete:
        return None
    others = [each for each in joint if not isinstance(each, Windows)]
    return replace(standing.recipe, joint=(*others, step))


def counts_summed_more_widely(standing: Standing) -> Recipe | None:
    """Chains that move freely can show that the first windows were too narrow."""
    summed = any(isinstance(step, Windows) for step in standing.recipe.joint)
    return counts_summed(standing) if summed else None


def slow_directions(standing: Standing) -> Recipe | None:
    if not 0 < len(standing.planner.counts) <= _MOST_DRIFTING or standing.mixing > _HELD_BACK:
        return None
    return replace(standing.recipe, slow_directions=True)


def without_interweaving(standing: Standing) -> Recipe | None:
    if standing.has_funnel:
        return None
    return standing.cheaper(replace(standing.recipe, interweaving=False))


def without_exact_draws(standing: Standing) -> Recipe | None:
    return standing.cheaper(replace(standing.recipe, exact_too=False))


def without_the_first_block(standing: Standing) -> Recipe | None:
    if standing.recipe.joint != standing.planner.first.joint:
        return None
    return standing.cheaper(replace(standing.recipe, joint=()))


# In the order in which they are tried.
RIVALS: tuple[Callable[[Standing], Recipe | None], ...] = (
    gradients,
    gradients_along_series,
    global_block,
    block_in_logs,
    counts_summed,
    counts_summed_more_widely,
    slow_directions,
    without_interweaving,
    without_the_first_block,
    without_exact_draws,
)
