"""A particle that moves along the gradient of a log density: its memory, and its leapfrog steps.

Where a stride is too long for the density's shape, as in the neck of a funnel, it is made in
smaller leaps: Bou-Rabee, Carpenter, Kleppe and Liu (2025), arXiv:2506.18746.
"""

import math
from typing import NamedTuple

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.graph.program import run
from bugsflow.native.jit import inlined, lean
from bugsflow.native.lanes import LANES
from bugsflow.native.variates import normal
from bugsflow.native.vectors import combine, copy, dot, multiply
from bugsflow.sampler.gradients import BACKWARD, FORWARD
from bugsflow.sampler.steps.geometry import to_free
from bugsflow.sampler.sweep import Move

_PREPARATION = BACKWARD + 1  # a program that runs on the chain's values
DEEPEST = 10  # doublings of a path


class Layout(NamedTuple):
    """A step's one site. All but the first two are places in memory, or in its lists."""

    size: int  # coordinates
    width: int  # of a vector: the same, padded with zeros
    gradient: int
    log_density: int
    settings: int
    # The lists have the coordinates' addresses; for each child of a hierarchy, its parents'
    # addresses and its stand-in's slots (see `rescaling`); and pairs of an address and its slot:
    copied_in: int
    copied_out: int


# Memory starts with the programs' slots, of which the first are the position. The settings follow.
POSITION = 0
STEP, ADAPTING, REVERSALS, SURPLUS, DEPTH, HALVINGS, RANK, TRANSITIONS, LEAPS = range(9)
ENERGY, _FAR_ENERGY = 9, 10
SETTINGS = 2 * LANES
# Then the vectors. The momentum and velocity of each end of the path point away from the other.
MOMENTUM, _VELOCITY, _ACCELERATION, FAR_MOMENTUM, _FAR_VELOCITY, _FAR_ACCELERATION = range(6)
FAR_POSITION, _FAR_GRADIENT, CHOSEN, CANDIDATE, SPARE = range(6, 11)
_STRIDE_START, _STRIDE_END, CHECKPOINTS = 11, 13, 15  # each end is a position and a momentum
# A checkpoint is the position and momentum where a stretch begins, and those of the point before.
CHECKPOINT, BEFORE = 4, 2
# And the metric: its scales and their inverses, how much to add along each direction to a velocity
# and to a random momentum, and the directions.
METRIC = CHECKPOINTS + CHECKPOINT * DEEPEST
_SCALE, _INVERSE_SCALE, _VELOCITY_GAINS, _MOMENTUM_GAINS, _DIRECTIONS = range(METRIC, METRIC + 5)

_ROUGH = 2.0  # a range of energies within one stride, past which it is made in smaller leaps
_FAR_OUT = 30.0  # on the unbounded scale, for a start that is on its bound


@inlined
def layout_of(move: Move) -> Layout:
    row = move.sites[0]
    return Layout(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@inlined
def place(layout: Layout, vector: int) -> int:
    return layout.settings + SETTINGS + vector * layout.width


@inlined
def _stretch(memory: Floats, layout: Layout, vector: int, which_gains: int) -> None:
    rank, width = int(memory[layout.settings + RANK]), layout.width
    along, gains = place(layout, SPARE), place(layout, which_gains)
    for k in range(rank):
        direction = place(layout, _DIRECTIONS + k)
        memory[along + k] = memory[gains + k] * dot(memory, width, vector, direction)
    for k in range(rank):
        combine(memory, width, vector, vector, place(layout, _DIRECTIONS + k), memory[along + k])


@inlined
def _times_covariance(memory: Floats, layout: Layout, result: int, vector: int) -> None:
    multiply(memory, layout.width, result, vector, place(layout, _SCALE))
    _stretch(memory, layout, result, _VELOCITY_GAINS)
    multiply(memory, layout.width, result, result, place(layout, _SCALE))


@inlined
def _evaluate(move: Move, layout: Layout) -> float:
    """The log density at the position. A slope that is not finite becomes 0: any force that
    depends on the position alone keeps the sampler exact."""
    memory, gradient = move.memory, layout.gradient
    run(move.code, memory, FORWARD)
    run(move.code, memory, BACKWARD)
    if not dot(memory, layout.width, gradient, gradient) < np.inf:
        for at in range(gradient, gradient + layout.size):
            memory[at] = memory[at] if abs(memory[at]) < np.inf else 0.0
    density = memory[layout.log_density]
    return density if density < np.inf else -np.inf


@lean
def load(move: Move) -> float:
    """Take the position from the chain's values, and evaluate it."""
    layout, lists, bounds = layout_of(move), move.lists, move.numbers
    for at in range(layout.size):
        free = to_free(move.values[lists[at]], bounds[2 * at], bounds[2 * at + 1])
        move.memory[at] = math.copysign(_FAR_OUT, free) if math.isinf(free) else free
    run(move.code, move.values, _PREPARATION)
    for child, at in enumerate(range(layout.size, layout.copied_in, 4)):
        mean, precision = move.values[lists[at]], move.values[lists[at + 1]]
        weight, pull = move.memory[lists[at + 2]], move.memory[lists[at + 3]]
        gap = precision * (move.memory[child] - mean) + weight * move.memory[child] - pull
        move.memory[child] = gap / math.sqrt(precision + weight)
    for at in range(layout.copied_in, layout.copied_out, 2):
        move.memory[lists[at + 1]] = move.values[lists[at]]
    return _evaluate(move, layout)


@inlined
def store(move: Move, layout: Layout, vector: int) -> None:
    """Set the chain's values from a position."""
    pairs = move.lists[layout.copied_out :]
    copy(move.memory, layout.width, POSITION, place(layout, vector))
    run(move.code, move.memory, FORWARD)
    for at in range(0, len(pairs), 2):
        move.values[pairs[at]] = move.memory[pairs[at + 1]]


@inlined
def _launch(move: Move, layout: Layout) -> float:
    """Draw a momentum, and give its kinetic energy."""
    momentum, velocity, width = place(layout, MOMENTUM), place(layout, _VELOCITY), layout.width
    memory = move.memory
    for at in range(momentum, momentum + layout.size):
        memory[at] = normal()
    _stretch(memory, layout, momentum, _MOMENTUM_GAINS)
    multiply(memory, width, momentum, momentum, place(layout, _INVERSE_SCALE))
    _times_covariance(memory, layout, velocity, momentum)
    _times_covariance(memory, layout, place(layout, _ACCELERATION), layout.gradient)
    return dot(memory, width, momentum, velocity) / 2


@inlined
def _kick(memory: Floats, layout: Layout, time: float) -> None:
    momentum, velocity = place(layout, MOMENTUM), place(layout, _VELOCITY)
    combine(memory, layout.width, momentum, momentum, layout.gradient, time)
    combine(memory, layout.width, velocity, velocity, place(layout, _ACCELERATION), time)


@inlined
def _leap(move: Move, layout: Layout, step: float) -> float:
    """One leapfrog step. Gives the energy after it, which is never NaN."""
    memory, velocity = move.memory, place(layout, _VELOCITY)
    memory[layout.settings + LEAPS] += 1
    _kick(memory, layout, step / 2)
    combine(memory, layout.width, POSITION, POSITION, velocity, step)
    density = _evaluate(move, layout)
    _times_covariance(memory, layout, place(layout, _ACCELERATION), layout.gradient)
    _kick(memory, layout, step / 2)
    kinetic = dot(memory, layout.width, place(layout, MOMENTUM), velocity) / 2
    # Rounding can give a huge momentum a negative energy.
    return kinetic - density if kinetic >= 0 else np.inf


@inlined
def mark(memory: Floats, layout: Layout, vector: int) -> None:
    copy(memory, layout.width, place(layout, vector), POSITION)
    copy(memory, layout.width, place(layout, vector + 1), place(layout, MOMENTUM))


@inlined
def marked(layout: Layout, vector: int) -> tuple[int, int]:
    return place(layout, vector), place(layout, vector + 1)


@lean
def _return_to(move: Move, layout: Layout, vector: int) -> None:
    memory, (position, momentum) = move.memory, marked(layout, vector)
    copy(memory, layout.width, POSITION, position)
    copy(memory, layout.width, place(layout, MOMENTUM), momentum)
    _evaluate(move, layout)
    _times_covariance(memory, layout, place(layout, _VELOCITY), momentum)
    _times_covariance(memory, layout, place(layout, _ACCELERATION), layout.gradient)
    memory[layout.settings + LEAPS] += 1


@lean
def _leaps(move: Move, layout: Layout, time: float, halvings: int, energy: float) -> float:
    """The energy after a `time`: inf at a wall, and NaN if there is need for smaller leaps."""
    least = most = energy
    for _ in range(1 << halvings):
        energy = _leap(move, layout, time / (1 << halvings))
        least, most = min(least, energy), max(most, energy)
        if energy == np.inf:
            break
        if most - least > _ROUGH and halvings < move.memory[layout.settings + HALVINGS]:
            return np.nan
    return energy


@inlined
def stride(move: Move, layout: Layout, time: float) -> bool:
    """Move on in as few leaps as are smooth, and say whether one was enough. The energy becomes
    inf if the way back would be made in fewer, and so end elsewhere."""
    memory, energy = move.memory, layout.settings + ENERGY
    before, halvings = memory[energy], 0
    mark(memory, layout, _STRIDE_START)
    while True:
        after = _leaps(move, layout, time, halvings, before)
        if not math.isnan(after):
            break
        halvings += 1
        _return_to(move, layout, _STRIDE_START)
    if halvings and after < np.inf:
        mark(memory, layout, _STRIDE_END)
        for fewer in range(halvings):
            if not math.isnan(_leaps(move, layout, -time, fewer, after)):
                after = np.inf
                break
            _return_to(move, layout, _STRIDE_END)
    memory[energy] = after
    return not halvings


@inlined
def _swap(memory: Floats, layout: Layout, near: int, far: int) -> None:
    copy(memory, layout.width, place(layout, SPARE), near)
    copy(memory, layout.width, near, far)
    copy(memory, layout.width, far, place(layout, SPARE))


@inlined
def change_ends(memory: Floats, layout: Layout) -> None:
    _swap(memory, layout, POSITION, place(layout, FAR_POSITION))
    _swap(memory, layout, layout.gradient, place(layout, _FAR_GRADIENT))
    settings = memory[layout.settings :]
    settings[ENERGY], settings[_FAR_ENERGY] = settings[_FAR_ENERGY], settings[ENERGY]
    for near in range(FAR_MOMENTUM):
        _swap(memory, layout, place(layout, near), place(layout, FAR_MOMENTUM + near))


@inlined
def begin_path(move: Move, layout: Layout) -> float:
    """Put both ends at the chain's values, with a random momentum. Gives the energy."""
    memory, width = move.memory, layout.width
    energy = min(-load(move), 1e300) + _launch(move, layout)
    memory[layout.settings + ENERGY] = memory[layout.settings + _FAR_ENERGY] = energy
    copy(memory, width, place(layout, FAR_POSITION), POSITION)
    copy(memory, width, place(layout, _FAR_GRADIENT), layout.gradient)
    copy(memory, width, place(layout, _FAR_ACCELERATION), place(layout, _ACCELERATION))
    for which in (MOMENTUM, _VELOCITY):
        near = place(layout, which)
        combine(memory, width, place(layout, FAR_MOMENTUM + which), near, near, -2.0)
    return energy
