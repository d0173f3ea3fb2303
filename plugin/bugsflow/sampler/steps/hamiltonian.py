"""Moving many real coordinates together, along the gradient of their log density."""

from collections.abc import Iterator

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.graph.lineage import joined
from bugsflow.graph.rows import NONE
from bugsflow.graph.walks import lists_of
from bugsflow.native.lanes import LANES
from bugsflow.sampler.gradients import BACKWARD, FORWARD, Gradient
from bugsflow.sampler.schedule import stages_after
from bugsflow.sampler.steps import nuts, particle
from bugsflow.sampler.steps.geometry import bounds_of
from bugsflow.sampler.steps.metric import Metric, fit_metric
from bugsflow.sampler.steps.rescaling import fit_stand_ins, rescaled
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import Move, directory, sweep
from bugsflow.sampler.tape import padded
from bugsflow.sampler.target import Blankets, Coordinates, Target

_MOST_DRAWS = 600  # to fit the metric to
_MOST_NUMBERS = 6_000_000  # in those draws, of which fitting makes several copies
_MOST_PILOTS = 100  # transitions, to find the step size for a new metric
_FEW_DRAWS = 100  # with a metric from fewer, long paths and small leaps are not worth their cost
_REACH = [particle.DEPTH, particle.HALVINGS]
_EARLY_REACH, _FULL_REACH = (6, 0), (particle.DEEPEST, 8)
_FIRST_LEAPS = 15
# About how many nanoseconds each coordinate takes in a transition, a leap, and a direction.
_LAUNCH_COST, _LEAP_COST, _DIRECTION_COST = 20.0, 0.8, 0.15


class Hamiltonian(Step):
    """The coordinates must be real. Those of one node with a sum of zero keep their sum.

    With `series`, the states of time series are rescaled as other hierarchies' children are.
    """

    method = "NUTS"
    kernel = staticmethod(nuts.no_u_turn)

    def __init__(self, target: Target, moved: Coordinates, series: bool = False) -> None:
        assert not moved.discrete.any()
        self.series = series
        self.scaled = scaled = rescaled(target, moved, series)
        moved, extended, size = scaled.moved, scaled.target, len(moved)
        self._most_draws = min(_MOST_DRAWS, max(_MOST_NUMBERS // size, 12))
        self.target, self.sums = target, _fixed_sums(target, moved)
        stages = stages_after(extended, scaled.inputs)
        self.gradient = gradient = Gradient(stages, scaled.inputs, extended.values, extended.fixed)
        held = np.column_stack([gradient.held, gradient.held_slots])
        learnt = np.isin(held[:, 0], scaled.stand_in)
        copied_in = held[~learnt]
        self._stand_in_slots = held[learnt][np.argsort(held[learnt, 0]), 1].reshape(-1, 2)
        children = np.hstack([scaled.parents, self._stand_in_slots])
        read = joined([copied_in[:, 0], scaled.parents, *(b.inputs for b in scaled.preparation)])
        self._read = read[(read < len(target.values)) & ~extended.fixed[read]]
        varying = np.flatnonzero(gradient.slot[: len(target.values)] != NONE)
        lists = [
            moved.address,
            children,
            copied_in,
            np.column_stack([varying, gradient.slot[varying]]),
        ]
        self.layout = particle.Layout(
            *(size, padded(size), gradient.first_slope, gradient.log_density, len(gradient.work)),
            *np.cumsum([part.size for part in lists[:-1]])[1:].tolist(),
        )
        nothing = lists_of(np.empty((1, 0), dtype=np.int32))
        super().__init__(
            target,
            moved,
            Blankets(nothing, nothing),
            np.array(self.layout)[:, None],
            joined(lists),
            bounds_of(moved),
        )
        gradient.tape.begin_program()
        for batch in scaled.preparation:
            gradient.tape.rows(batch.operation, np.hstack([batch.outputs, batch.inputs]), 0)
            self.room = int(batch.outputs.max()) + 1
        self.code = gradient.tape.code()
        self.freed = moved.address[~scaled.in_funnel[moved.address]]
        forward, backward = (gradient.tape.costs[program] for program in (FORWARD, BACKWARD))
        self._leap_cost = 50 + forward + backward + _LEAP_COST * size
        self._launch_cost = self._leap_cost + forward + _LAUNCH_COST * size + len(self.lists) / 3
        self.cost = self._cost_of(_FIRST_LEAPS, len(self.sums))

    def _direction_cost(self) -> float:
        return 6 + _DIRECTION_COST * self.layout.width

    def _cost_of(self, leaps: float, rank: float) -> float:
        metric = (leaps + 3) * rank * self._direction_cost()
        return self._launch_cost + leaps * self._leap_cost + metric

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        size, first_slope = len(self.moved), self.layout.gradient
        stand_ins = self._stand_ins(history, previous)
        scratch = self._memory(stand_ins)
        draws, gradients = [], []
        for move in self._visits(history, self._most_draws, scratch):
            particle.load(move)
            draws.append(move.memory[:size].copy())
            gradients.append(move.memory[first_slope : first_slope + size].copy())
        if previous is None:
            guess = 1 / np.sqrt(np.abs(gradients).mean(axis=0).clip(1))
        else:  # coordinates that have not moved were probably asked to move too far
            guess = _contents(previous)[self._scale_at :][:size] / 3
        relative_cost = self._direction_cost() / self._leap_cost
        metric = fit_metric(np.array(draws), np.array(gradients), self.sums, guess, relative_cost)
        memory = self._memory(stand_ins, metric)
        self.settings(memory)[_REACH] = (
            _FULL_REACH if history.length >= _FEW_DRAWS else _EARLY_REACH
        )
        self._pilot(history, memory)
        # Scouts are tuned side by side, and must not race to set what they all share.
        if len(history.states) > 1:
            self._count_cost(memory)
        return memory

    def _stand_ins(self, history: History, previous: Floats | None) -> Floats:
        slots, parents = self.gradient.slot[self.scaled.unbounded], self.scaled.parents
        if not len(slots):
            return np.zeros((0, 2))
        scratch = self._memory(0.0) if previous is None else previous.copy()
        seen = []
        for move in self._visits(history, self._most_draws, scratch):
            particle.load(move)
            slopes = move.memory[slots + self.layout.gradient]
            seen.append([move.memory[slots], slopes, *move.values[parents.T]])
        return fit_stand_ins(*np.swapaxes(seen, 0, 1))

    def move(self, values: Floats, memory: Floats) -> Move:
        return super().move(values, _contents(memory))

    def freeze(self, memory: Floats) -> None:
        settings = self.settings(memory)
        settings[particle.ADAPTING], settings[_REACH] = False, _FULL_REACH
        self._count_cost(memory)

    def settings(self, memory: Floats) -> Floats:
        return _contents(memory)[self.layout.settings :][: particle.SETTINGS]

    def _count_cost(self, memory: Floats) -> None:
        settings = self.settings(memory)
        if settings[particle.TRANSITIONS]:
            leaps = settings[particle.LEAPS] / settings[particle.TRANSITIONS]
            self.cost = self._cost_of(leaps, settings[particle.RANK])

    @property
    def _scale_at(self) -> int:
        return self.layout.settings + particle.SETTINGS + particle.METRIC * self.layout.width

    def _memory(self, stand_ins: Floats | float, metric: Metric | None = None) -> Floats:
        size, width = self.layout.size, self.layout.width
        metric = metric or Metric(np.ones(size), np.zeros((0, size)), np.zeros(0))
        rank = len(metric.variances)
        vectors = np.zeros((4 + rank, width))
        vectors[:2, :size], vectors[4:, :size] = (metric.scale, 1 / metric.scale), metric.directions
        vectors[2, :rank] = metric.variances - 1
        vectors[3, :rank] = np.where(metric.variances > 0, metric.variances, 1) ** -0.5 - 1
        whole = np.zeros(self._scale_at + vectors.size + LANES)
        memory = _contents(whole)
        memory[width : self.layout.settings] = self.gradient.work[width:]
        memory[self._stand_in_slots] = stand_ins
        memory[self._scale_at :] = vectors.reshape(-1)
        settings = memory[self.layout.settings :]
        settings[[particle.STEP, particle.ADAPTING, particle.RANK]] = size**-0.25, True, rank
        return whole

    def _visits(self, history: History, most: int, memory: Floats) -> Iterator[Move]:
        """A move at each of some evenly spaced states."""
        states = history.states.reshape(history.length, -1)
        recorded = np.flatnonzero(history.column != NONE)
        columns = history.column[recorded]
        move = self.move(self.scaled.target.values[: self.room].copy(), memory)
        is_complete = (history.column[self._read] != NONE).all()
        for which in np.linspace(len(states) - 1, 0, min(most, len(states))).astype(int):
            move.values[recorded] = states[which, columns]
            if not is_complete:
                self.target.log_density(move.values)
            yield move

    def _pilot(self, history: History, memory: Floats) -> None:
        """Adapt the step size, by a transition from each of some states."""
        entries, count = None, min(_MOST_PILOTS, history.length // 3)
        for seed, move in enumerate(self._visits(history, count, memory)):
            entries = directory([nuts.no_u_turn], [move]) if entries is None else entries
            sweep(entries, move.values, joined([]), np.empty((1, 0)), 1, seed)


def _contents(memory: Floats) -> Floats:
    """A memory's contents, shifted to start at a multiple of a vector's size in bytes, which is
    up to a fifth faster. Copies land anywhere, so the last number keeps the shift."""
    size, old = len(memory) - LANES, int(memory[-1])
    new = -memory.ctypes.data // memory.itemsize % LANES
    if new != old:
        memory[new : new + size], memory[-1] = memory[old : old + size].copy(), new
    return memory[new : new + size]


def _fixed_sums(target: Target, moved: Coordinates) -> Floats:
    """A row for each node with a sum of zero, which marks its coordinates."""
    nodes = target.graph.nodes
    summed = np.array([n.constrained and n.distribution.constraint == "zero-sum" for n in nodes])
    node = np.where(summed[moved.group], moved.group.astype(np.int64) << 32 | moved.member, NONE)
    return (np.unique(node[node != NONE])[:, None] == node).astype(float)
