"""Moving a block of correlated coordinates together.

Tuning fits the block a mixture of t distributions on the unbounded scale. A sweep then proposes
whole new points from that mixture (Metropolis-Hastings), which also jumps between modes, and
slices along the principal axes: the factor slice sampler of Tibbits, Groendyke, Haran and Liechty
(2014), Journal of Computational and Graphical Statistics 23, 543-563.
"""

import math
from collections.abc import Sequence

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.graph.walks import lists_of
from bugsflow.native.jit import bare, compiled, inlined, lean
from bugsflow.native.variates import gamma, normal, uniform
from bugsflow.sampler.steps.geometry import (
    MOST_SHRINKS,
    bounds_of,
    from_free,
    placement,
    squash,
    stretch,
    to_free,
    unbounded,
    unsquash,
    widening,
)
from bugsflow.sampler.steps.mixture import FREEDOM, axes_of, fit_mixture
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import DENSITY, VALUES, Move, evaluate, perform
from bugsflow.sampler.target import Coordinates, Target

# Memory starts with these, and goes on with two points of room and then the ellipsoids: first the
# one whose axes are sliced, then the mixture's. Each is a share, a height, a centre, its axes
# and their inverse. The scales come last.
_TRIES, _SLICE_SHARE, _OUTSKIRTS, _COMPONENTS, _PROPOSED, _ACCEPTED = range(6)
# If nothing else can change the block's density: which point is the last, and its two densities.
_ALONE, _LAST, _DENSITY, _PROPOSAL, _POINTS = range(6, 11)
_OUTSKIRT_SHARE = 0.015  # of tuning's draws
_OUTSKIRT_ROUNDS = 4


@inlined
def _ellipsoid(size: int, which: int) -> int:
    return _POINTS + 2 * size + which * (2 + size + 2 * size * size)


@inlined
def log_jacobian(move: Move) -> float:
    total, product = 0.0, 1.0
    for at in range(len(move.lists)):
        low, high = move.numbers[2 * at], move.numbers[2 * at + 1]
        product *= stretch(move.values[move.lists[at]], low, high)
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inlined
def _place(move: Move, point: int) -> None:
    values, memory = bare(move.values), bare(move.memory)
    for at in range(len(move.lists)):
        low, high = move.numbers[2 * at], move.numbers[2 * at + 1]
        values[move.lists[at]] = from_free(memory[point + at], low, high)


@lean
def _density_at(move: Move, point: int) -> float:
    _place(move, point)
    density = evaluate(move, 0) + log_jacobian(move)
    return density if density < np.inf else -np.inf


@inlined
def _along(memory: Floats, size: int, point: int, ellipsoid: int, axis: int) -> float:
    """A point's place on one axis of an ellipsoid."""
    centre, inverse = ellipsoid + 2, ellipsoid + 2 + size + size * size + axis * size
    total = 0.0
    for at in range(size):
        total += memory[inverse + at] * (memory[point + at] - memory[centre + at])
    return total


@lean
def _proposal_at(memory: Floats, size: int, point: int) -> float:
    """The mixture's density, up to a constant."""
    total, power = 0.0, FREEDOM + size
    for which in range(1, int(memory[_COMPONENTS]) + 1):
        ellipsoid, distance = _ellipsoid(size, which), 0.0
        for axis in range(size):
            distance += _along(memory, size, point, ellipsoid, axis) ** 2
        share = power / (FREEDOM + distance)  # about 1, so that its power stays in range
        term = memory[ellipsoid + 1] * (math.sqrt(share) if power % 2 else 1.0)
        for _ in range(power // 2):
            term *= share
        total += term
    return total


@compiled
def _proposals_at(memory: Floats, points: Floats) -> Floats:
    size, found = points.shape[1], np.empty(len(points))
    for which in range(len(points)):
        for at in range(size):
            memory[_POINTS + at] = points[which, at]
        found[which] = _proposal_at(bare(memory), size, _POINTS)
    return found


@inlined
def _propose(memory: Floats, size: int, point: int) -> None:
    which, share = 1, uniform()
    while which < memory[_COMPONENTS] and share > memory[_ellipsoid(size, which)]:
        share -= memory[_ellipsoid(size, which)]
        which += 1
    centre = _ellipsoid(size, which) + 2
    reach = math.sqrt(FREEDOM / 2 / gamma(FREEDOM / 2))
    for at in range(size):
        memory[point + at] = memory[centre + at]
    for axis in range(size):
        length = reach * normal()
        for at in range(size):
            memory[point + at] += length * memory[centre + size + axis * size + at]


@lean
def _slice_axes(
    move: Move, current: int, trial: int, density: float, ceiling: float
) -> tuple[int, int, float, bool]:
    """A slice along each axis, among points whose proposal density is below a ceiling.

    Gives the two points, the current one's density, and whether the values are its own.
    """
    memory, size, settled = bare(move.memory), len(move.lists), False
    axes = _ellipsoid(size, 0) + 2 + size
    for axis in range(size):
        start = _along(memory, size, current, _ellipsoid(size, 0), axis)
        here, level = squash(start), uniform() * widening(start)
        left, right = -1.0, 1.0
        for _ in range(MOST_SHRINKS):
            v = left + (right - left) * uniform()
            z = unsquash(v)
            for at in range(size):
                step = (z - start) * memory[axes + axis * size + at]
                memory[trial + at] = memory[current + at] + step
            if ceiling == np.inf or _proposal_at(memory, size, trial) < ceiling:
                new_density = _density_at(move, trial)
                settled = math.exp(new_density - density) * widening(z) > level
                if settled:
                    current, trial, density = trial, current, new_density
                    break
            left, right = (v, right) if v < here else (left, v)
    return current, trial, density, settled


@inlined
def _is_at(move: Move, point: int) -> bool:
    for at in range(len(move.lists)):
        low, high = move.numbers[2 * at], move.numbers[2 * at + 1]
        if move.values[move.lists[at]] != from_free(move.memory[point + at], low, high):
            return False
    return True


@lean
def advance_block(move: Move) -> None:
    """Lists: the block's addresses. Numbers: their bounds."""
    memory, size = bare(move.memory), len(move.lists)
    current, density, proposal = int(memory[_LAST]), memory[_DENSITY], memory[_PROPOSAL]
    if not (current and _is_at(move, current)):
        current = _POINTS
        for at in range(size):
            x = move.values[move.lists[at]]
            memory[current + at] = to_free(x, move.numbers[2 * at], move.numbers[2 * at + 1])
            if math.isnan(memory[current + at]):  # it has not the sign that this block is for
                memory[_LAST] = 0
                return
        density = perform(move, 0, DENSITY) + log_jacobian(move)
        proposal = _proposal_at(memory, size, current) if memory[_TRIES] else 0.0
    trial = 2 * _POINTS + size - current
    settled = True  # whether the values are those of the current point

    for _ in range(int(memory[_TRIES])):
        _propose(memory, size, trial)
        new_density, new_proposal = _density_at(move, trial), _proposal_at(memory, size, trial)
        settled = uniform() * new_proposal < math.exp(new_density - density) * proposal
        memory[_PROPOSED] += 1
        if settled:
            memory[_ACCEPTED] += 1
            current, trial, density, proposal = trial, current, new_density, new_proposal

    if uniform() < memory[_SLICE_SHARE]:
        current, trial, density, settled = _slice_axes(move, current, trial, density, np.inf)
        proposal = _proposal_at(memory, size, current) if memory[_TRIES] else 0.0
    # Where the mixture seldom proposes, a chain can stay for thousands of sweeps. So it makes more
    # slices there, which are confined to those outskirts to leave the posterior as it is.
    for _ in range(_OUTSKIRT_ROUNDS if proposal < memory[_OUTSKIRTS] else 0):
        current, trial, density, settled = _slice_axes(
            move, current, trial, density, memory[_OUTSKIRTS]
        )
        proposal = _proposal_at(memory, size, current)
    if not settled:
        _place(move, current)
        perform(move, 0, VALUES)
    memory[_LAST], memory[_DENSITY], memory[_PROPOSAL] = memory[_ALONE] * current, density, proposal


def move_block(move: Move) -> None:
    advance_block(move)


class Block(Step):
    method = "factor slice"
    kernel = staticmethod(move_block)

    def __init__(self, target: Target, moved: Coordinates, signs: Sequence[int] = ()) -> None:
        """A coordinate whose sign is given as 1 or -1 is moved on the log scale, and keeps it."""
        self.bounds, self.signs = bounds_of(moved), list(signs)
        for at, sign in enumerate(signs):
            if sign:
                self.bounds[at, int(sign < 0)] = 0.0
                self.method = "factor slice, in logs"
        blankets = target.blankets(lists_of([moved.address]))
        super().__init__(target, moved, blankets, np.zeros((1, 1), int), moved.address, self.bounds)
        self._alone = bool(np.isin(target.varying, moved.address).all())
        self._evaluation = float(self.site_costs[0] + 12 * len(moved))
        self.cost = self._evaluation * (2 + 1.5 * len(moved))

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        size = len(self.moved)
        by_chain = unbounded(history.of(self.moved.address), self.bounds)
        free = by_chain.reshape(-1, size)
        scales = None if previous is None else previous[-size:]
        centre, scale = placement(free, scales)
        scale = np.hypot(scale, 0.5 * self.moved.discrete)
        ellipsoids = [(1.0, centre, axes_of((free - centre) / scale, scale))]
        if len(by_chain) > 1 and len(free) >= 20 * size:
            ellipsoids += fit_mixture(by_chain, centre, scale)
        head = np.zeros(_POINTS + 2 * size)
        head[[_TRIES, _SLICE_SHARE]] = self._effort(previous) if len(ellipsoids) > 1 else (0, 1)
        head[[_COMPONENTS, _ALONE]] = len(ellipsoids) - 1, self._alone
        shares, middles, axes = map(np.array, zip(*ellipsoids, strict=True))
        matrices = np.stack([axes, np.linalg.inv(axes / scale).mT / scale], axis=1)
        log_heights = np.log(shares) - np.linalg.slogdet(axes)[1]
        heights = np.exp(log_heights - log_heights.max())
        rows = np.column_stack([shares, heights, middles, matrices.reshape(len(axes), -1)])
        if len(by_chain) > 1:
            proposing = head[_TRIES] * (self._evaluation + head[_COMPONENTS] * (8 + size**2 / 2))
            rounds = head[_SLICE_SHARE] + _OUTSKIRT_SHARE * _OUTSKIRT_ROUNDS
            resuming = 0.2 if self._alone else 0.7
            self.cost = proposing + self._evaluation * (resuming + 1.5 * size * rounds)
        memory = np.concatenate([head, rows.ravel(), scale])
        if head[_TRIES]:
            densities = _proposals_at(memory, np.ascontiguousarray(free))
            memory[_OUTSKIRTS] = np.quantile(densities, _OUTSKIRT_SHARE)
        return memory

    def _effort(self, previous: Floats | None) -> tuple[float, float]:
        """How many proposals to make in a sweep, and in what share of sweeps to slice as well."""
        if previous is None or not previous[_PROPOSED]:
            return 1, 1
        rate = previous[_ACCEPTED] / previous[_PROPOSED]
        if rate < 0.1:
            return 1, 1
        # Slices are dearer, but reach wherever the mixture fits badly: so always make some.
        share = 0.03 if rate > 0.7 else 0.2 if rate > 0.3 else 0.5
        return min(math.ceil(0.75 / rate), 2 * len(self.moved)), share
