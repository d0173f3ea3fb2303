"""One transition of the no-U-turn sampler.

Hoffman and Gelman (2014), Journal of Machine Learning Research 15, 1593-1623, with the multinomial
choice of Betancourt (2017), arXiv:1701.02434, and without recursion as in Phan, Pradhan and
Jankowiak (2019), arXiv:1912.11554.
"""

import math

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.native.jit import inlined, lean
from bugsflow.native.variates import uniform
from bugsflow.native.vectors import combine, copy, dot
from bugsflow.sampler.steps.particle import (
    ADAPTING,
    BEFORE,
    CANDIDATE,
    CHECKPOINT,
    CHECKPOINTS,
    CHOSEN,
    DEPTH,
    ENERGY,
    FAR_MOMENTUM,
    FAR_POSITION,
    MOMENTUM,
    POSITION,
    REVERSALS,
    SPARE,
    STEP,
    SURPLUS,
    TRANSITIONS,
    Layout,
    begin_path,
    change_ends,
    layout_of,
    mark,
    marked,
    place,
    store,
    stride,
)
from bugsflow.sampler.sweep import Move

ACCEPTANCE = 0.8
_DIVERGENT = 1000.0  # a rise in energy
_SHORTEST_HALF = 4  # of a stretch that is also checked across its middle


@inlined
def _doubles_back(
    memory: Floats, layout: Layout, start: tuple[int, int], sign: float, end: tuple[int, int]
) -> bool:
    """Each point is a position and a momentum. That of the start counts `sign` times."""
    gap, width = place(layout, SPARE), layout.width
    combine(memory, width, gap, end[0], start[0], -1.0)
    at_start = sign * dot(memory, width, gap, start[1])
    return not (at_start > 0 and dot(memory, width, gap, end[1]) > 0)


@lean
def _has_turned(
    memory: Floats, layout: Layout, start: tuple[int, int], sign: float, middle: int, half: int
) -> bool:
    """Whether a stretch that ends here has doubled back. Its second `half` began at `middle`.

    One that has gone full circle looks straight, so each half is also checked with the first point
    past it, as Stan does.
    """
    here = POSITION, place(layout, MOMENTUM)
    if _doubles_back(memory, layout, start, sign, here):
        return True
    return half >= _SHORTEST_HALF and (
        _doubles_back(memory, layout, start, sign, marked(layout, middle))
        or _doubles_back(memory, layout, marked(layout, middle + BEFORE), 1.0, here)
    )


@lean
def _extend(
    move: Move, layout: Layout, step: float, strides: int, energy: float
) -> tuple[float, float, int]:
    """Add a stretch to the path, and make one of its points the candidate. Gives its log weight,
    which is -inf if it turned or diverged; its sum of acceptance rates; and the strides taken."""
    memory, width = move.memory, layout.width
    top, total, accepted, free = -np.inf, 0.0, 0.0, CHECKPOINTS
    for taken in range(1, strides + 1):
        if taken % _SHORTEST_HALF == 1 and strides >= _SHORTEST_HALF:
            mark(memory, layout, free + BEFORE)
        was_smooth = stride(move, layout, step)
        gain = energy - memory[layout.settings + ENERGY]
        accepted += was_smooth * math.exp(min(gain, 0.0))
        if not gain > -_DIVERGENT:
            return -np.inf, accepted, taken
        if gain > top:
            top, total = gain, total * math.exp(top - gain)
        weight = math.exp(gain - top)
        total += weight
        if uniform() * total < weight:
            copy(memory, width, place(layout, CANDIDATE), POSITION)
        if taken % 2 and taken < strides:
            mark(memory, layout, free)
            free += CHECKPOINT
        # Every stretch of 2, 4, ... points that ends here began at a checkpoint, of which the
        # earliest also begins the next longer stretch.
        rest = taken
        while rest % 2 == 0:
            start = marked(layout, free - CHECKPOINT)
            if _has_turned(memory, layout, start, 1.0, free, taken // rest):
                return -np.inf, accepted, taken
            rest //= 2
            free -= CHECKPOINT * (rest % 2 == 0)
    return top + math.log(total), accepted, strides


@inlined
def _adapt(settings: Floats, acceptance: float) -> None:
    """Stochastic approximation, whose gain falls only when the error changes sign: Kesten (1958),
    Annals of Mathematical Statistics 29, 41-59."""
    surplus = acceptance - ACCEPTANCE
    settings[REVERSALS] += surplus * settings[SURPLUS] < 0
    settings[SURPLUS] = surplus
    settings[STEP] *= math.exp(1.5 * surplus / (1 + settings[REVERSALS]))


def no_u_turn(move: Move) -> None:
    """Numbers: the coordinates' bounds."""
    memory, layout = move.memory, layout_of(move)
    settings = memory[layout.settings :]
    step, energy = settings[STEP], begin_path(move, layout)
    log_weight, accepted, strides, moved = 0.0, 0.0, 0, False
    for depth in range(int(settings[DEPTH])):
        if depth and uniform() < 0.5:
            change_ends(memory, layout)
        added, more_accepted, more_strides = _extend(move, layout, step, 1 << depth, energy)
        accepted, strides = accepted + more_accepted, strides + more_strides
        if added == -np.inf:
            break
        if uniform() < math.exp(added - log_weight):
            copy(memory, layout.width, place(layout, CHOSEN), place(layout, CANDIDATE))
            moved = True
        log_weight = max(log_weight, added) + math.log1p(math.exp(-abs(log_weight - added)))
        far = place(layout, FAR_POSITION), place(layout, FAR_MOMENTUM)
        if _has_turned(memory, layout, far, -1.0, CHECKPOINTS, 1 << depth):
            break
    if moved:
        store(move, layout, CHOSEN)
    settings[TRANSITIONS] += 1
    if settings[ADAPTING]:
        _adapt(settings, accepted / strides)
