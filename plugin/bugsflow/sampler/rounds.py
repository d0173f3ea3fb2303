"""Taking chains through a round, and choosing the next one."""

import copy
import math
import time
from collections.abc import Callable

import numpy as np

from bugsflow.arrays import Flags, Floats
from bugsflow.diagnostics.mixing import Mixing
from bugsflow.diagnostics.verdict import GREATEST_RHAT, poorly_mixed
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.sampler.course import Course, Round, Tally, Track
from bugsflow.sampler.likelihood import observed_rows
from bugsflow.sampler.monitors import Monitored
from bugsflow.sampler.replay import Replay
from bugsflow.sampler.states import by_variable
from bugsflow.sampler.tuning import Tuned

TARGET_ESS = 1000
_FIRST_ROUND = 1000  # draws per chain
_MOST_KEPT = 5000  # per chain; past this a run that chooses its own length is thinned
_FEWEST_KEPT = 2000  # in all, whatever their size
_KEPT_NUMBERS = 100_000_000
_MOST_SWEEPS = 1_000_000
_MOST_COST = 3e11  # nanoseconds of planned work per chain
_KEEPING_COST = 5  # nanoseconds for each row that a kept draw runs
_MOST_THIN = 20
_OTHERS_CHECKED = 500
# Log likelihoods are most of a fit, and single precision holds those below this to 0.00001.
_SINGLE_BELOW = 256
# Draws are made in blocks, whose length follows from the plan. Checkpoints fall between them.
_BLOCK_COST = 2.5e8
_BLOCK_NUMBERS = 2_000_000
_BLOCK_DRAWS = 5000  # more would gain nothing, and ask the system for fresh memory each time


class Rounds:
    """How a model's runs are laid out and paced. `draws` is the number asked for, if any."""

    def __init__(
        self, lineage: Lineage, monitored: list[Monitored], chains: int, draws: int | None
    ) -> None:
        graph, addresses = lineage.graph, lineage.sampled_addresses
        wanted, self.draws = joined([each.addresses for each in monitored]), draws
        self.outputs = outputs = Replay(lineage, addresses, wanted, observed_rows(lineage))
        held, checked = _among(addresses, wanted, graph.values), np.zeros(len(addresses), bool)
        smooth = joined([n.value for n in graph.nodes if not n.distribution.discrete])
        real = np.flatnonzero(_among(addresses, smooth, graph.values) & ~held)
        checked[real[:: len(real) // _OTHERS_CHECKED + 1]] = True
        self.unmonitored = [by_variable(lineage, each) for each in (checked, ~held & ~checked)]
        self._width = len(addresses) + len(wanted) + len(outputs.densities) + 1
        self._room = max(max(_KEPT_NUMBERS // self._width, _FEWEST_KEPT) // chains, 1)

    def first(self, tuned: Tuned) -> Course:
        plan, chains, outputs = tuned.plan, tuned.chains, self.outputs
        widths = [len(outputs.wanted) + 1, len(outputs.densities)]
        widths += [len(columns) for _, columns in self.unmonitored]
        # A kept draw has work of its own, which is wasted on one that is much like the last.
        keeping = _KEEPING_COST * outputs.size + sum(each.cost for each in plan.target.recoveries)
        alike = max(1 / max(tuned.mixing, 0.02) - 1, 0)
        thin = int(np.clip(np.sqrt(alike * keeping / plan.cost) + 0.5, 1, _MOST_THIN))
        none = Tally.empty(len(plan.target.lineage.sampled_addresses))
        rng, last = np.random.default_rng(0), [c.values[plan.target.recorded] for c in chains]
        states = plan.target.sampled_states(np.stack(last), rng)
        single = bool((abs(outputs(states, rng, each_density=True)[1]) < _SINGLE_BELOW).all())
        course = Course(
            plan,
            {"sweeps": tuned.sweeps, "thin": thin, "single": single},
            Round(thin),
            [Track(chain, none, none) for chain in chains],
            [np.empty((len(chains), 0, width)) for width in widths],
        )
        if self.draws:
            course.round.thin, goal = self.as_asked(thin)
            course.begin(goal)
        else:
            self._lengthen(course, _FIRST_ROUND * thin)
        # Threads would wait for each other to load the kernels, in the middle of sampling.
        self._keep(course, 0, states[:1], rng)
        none.including(plan.target, states[:1])
        return course

    def as_asked(self, thin: int) -> tuple[int, int]:
        """The thinning and the number of kept draws, for the draws that were asked for."""
        assert self.draws
        skipped = -(-self.draws // self._room)
        return thin * skipped, self.draws // skipped

    def grow(self, course: Course, mixing: Mixing) -> bool:
        """Begin another round if the run chooses its own length, and is too short."""
        sweeps, poor = course.round.goal * course.round.thin, poorly_mixed(mixing, TARGET_ESS)
        most = max(min(_MOST_SWEEPS, _MOST_COST / course.plan.cost), _FIRST_ROUND)
        if self.draws or course.round.doublings or not poor.any() or sweeps >= most:
            return False
        # R-hat's excess over 1 falls about as fast as the ESS grows.
        ess = np.fmin(mixing.ess_bulk, mixing.ess_tail)[poor]
        lack = np.fmax(TARGET_ESS / ess, (mixing.rhat[poor] - 1) / (GREATEST_RHAT - 1))
        growth = np.clip(1.25 * np.nan_to_num(lack, nan=np.inf).max(), 1.5, 4)
        self._lengthen(course, math.ceil(min(sweeps * growth, most)))
        return True

    def double(self, course: Course) -> None:
        course.round.doublings += 1
        self._lengthen(course, 2 * course.round.goal * course.round.thin)

    def _lengthen(self, course: Course, sweeps: int) -> None:
        room = self._room if self.draws else min(self._room, _MOST_KEPT)
        thin, skipped = course.round.thin, 1
        while sweeps > room * thin * skipped:
            skipped *= 2
        course.begin(-(-sweeps // (thin * skipped)), skipped)

    def advance(
        self, course: Course, number: int, report: Callable[[int], None], paused: Callable[[], None]
    ) -> None:
        """Take one chain to the end of the round, calling `paused` after each block."""
        plan, track, now = course.plan, course.tracks[number], course.round
        most = min(_BLOCK_COST / (plan.cost * now.thin), _BLOCK_NUMBERS / self._width, _BLOCK_DRAWS)
        block = max(1, int(most))
        while count := min(block, now.goal - track.draws):
            start, chain = time.thread_time(), track.chain
            if self.draws and count < block:
                # A run that is asked for more draws makes this block whole, from the same place.
                chain, track.behind = chain.copy(copy.deepcopy(chain.rng)), count
            states = chain.advance(plan, count, now.thin, report)
            states = plan.target.sampled_states(states, chain.rng)
            self._keep(course, number, states, chain.rng)
            track.final = track.tally.including(plan.target, states)
            if not track.behind:
                track.tally = track.final
            track.draws += count
            track.seconds += time.thread_time() - start
            paused()

    def _keep(self, course: Course, number: int, states: Floats, rng: np.random.Generator) -> None:
        first, every = course.tracks[number].draws, course.round.every
        rows = course.rows(first, first + len(states))
        results, log_likelihood, checked, sparse = (table[number] for table in rows)
        self.outputs.fill(states, rng, results, log_likelihood)
        results[:, -1] *= -2
        states.take(self.unmonitored[0][1], axis=1, out=checked, mode="clip")  # "raise" buffers
        sparse[:] = states[(-first - 1) % every :: every, self.unmonitored[1][1]]


def _among(addresses: np.ndarray, some: np.ndarray, values: Floats) -> Flags:
    flags = np.zeros(len(values), bool)
    flags[some] = True
    return flags[addresses]
