"""All that a tuned run has come to: its chains, their draws, and the round that they are in."""

from dataclasses import asdict, dataclass

import numpy as np

from bugsflow import spill
from bugsflow.arrays import Floats, column_blocks
from bugsflow.native.jit import lean
from bugsflow.sampler.chain import Chain
from bugsflow.sampler.checkpoint import Facts
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.sorting import in_one_ordering
from bugsflow.sampler.target import Target

_SPARSE_NUMBERS = 2_000_000
_SPARSE_DRAWS = 400  # in all, whatever their size; halving can leave half as many


@dataclass(frozen=True)
class Tally:
    """What is known of every sampled node over all of a chain's states, kept or not."""

    count: int
    numbers: Floats  # the sums, the least values and the greatest

    @staticmethod
    def empty(width: int) -> "Tally":
        return Tally(0, np.repeat([[0], [np.inf], [-np.inf]], width, axis=1))

    def including(self, target: Target, states: Floats) -> "Tally":
        numbers = self.numbers.copy()
        _add_up(in_one_ordering(target, states), states, numbers)
        return Tally(self.count + len(states), numbers)


@lean
def _add_up(ordered: Floats, states: Floats, numbers: Floats) -> None:
    for state in range(len(states)):
        for at in range(states.shape[1]):
            numbers[0, at] += ordered[state, at]
            numbers[1, at] = min(numbers[1, at], states[state, at])
            numbers[2, at] = max(numbers[2, at], states[state, at])


@dataclass
class Track:
    """One chain's place. It may stand `behind` its last draws, which a longer run makes anew."""

    chain: Chain
    tally: Tally  # up to where the chain stands
    final: Tally  # up to its last draw
    draws: int = 0
    behind: int = 0
    seconds: float = 0.0

    def packed(self, plan: Plan) -> tuple[Facts, Floats]:
        facts, numbers = self.chain.packed(plan)
        tallies = (self.tally, self.final)
        facts["counts"] = [each.count for each in tallies]
        facts["place"] = [self.draws, self.behind, self.seconds]
        return facts, np.concatenate([numbers, *(each.numbers.ravel() for each in tallies)])

    @staticmethod
    def unpacked(plan: Plan, facts: Facts, numbers: Floats) -> "Track":
        chain = Chain(numbers[:0], np.random.default_rng(0))
        chain.unpack(plan, facts, numbers)
        tallies = numbers[sum(facts["sizes"]) :].reshape(2, 3, -1).copy()
        tally, final = map(Tally, facts["counts"], tallies)
        return Track(chain, tally, final, *facts["place"])


@dataclass
class Round:
    """Every chain is to go from `start` kept draws to `goal`."""

    thin: int
    start: int = 0
    goal: int = 0
    every: int = 1  # of the kept draws, those that the last table has
    doublings: int = 0  # beyond the run that was first asked for


@dataclass
class Course:
    plan: Plan
    # The plan's outline, the sweeps and seconds that it took, the first `thin`, and whether the
    # log likelihoods are of `single` precision.
    tuning: Facts
    round: Round
    tracks: list[Track]
    # Each is [chain, draw, column]: the monitors and the deviance, the log likelihoods, the
    # unmonitored nodes whose mixing is checked, and, for some of the draws, the other ones.
    tables: list[Floats]

    @property
    def results(self) -> Floats:
        return self.tables[0]

    @property
    def waiting(self) -> list[int]:
        return [at for at, track in enumerate(self.tracks) if track.draws < self.round.goal]

    def rows(self, start: int, stop: int) -> list[Floats]:
        """The part of each table that holds some draws."""
        *full, sparse = self.tables
        every = self.round.every
        return [*(t[:, start:stop] for t in full), sparse[:, start // every : stop // every]]

    def begin(self, goal: int, skipped: int = 1) -> None:
        """Begin a round, keeping one in `skipped` of the draws so far: a power of 2."""
        old, chains = self.round, len(self.tracks)
        start = (self.tracks[0].draws - self.tracks[0].behind) // skipped
        room = max(_SPARSE_NUMBERS // max(self.tables[-1].shape[2], 1), _SPARSE_DRAWS) // chains
        every = max(old.every // skipped, 1)
        while goal // every > max(room, 1):
            every *= 2
        for at, table in enumerate(self.tables):
            before, after = (old.every, every) if at == len(self.tables) - 1 else (1, 1)
            step = skipped * after // before
            kind = np.float32 if at == 1 and self.tuning["single"] else np.float64
            self.tables[at] = spill.zeros((chains, goal // after, table.shape[2]), kind)
            copy_rows(table[:, step - 1 :: step][:, : start // after], self.tables[at])
        self.round = Round(old.thin * skipped, start, goal, every, old.doublings)
        for track in self.tracks:
            track.draws, track.behind, track.final = start, 0, track.tally

    def packed(self) -> tuple[Facts, list[Floats]]:
        """All but the tables."""
        tracks, numbers = zip(*(track.packed(self.plan) for track in self.tracks), strict=True)
        facts = {"tuning": self.tuning, "round": asdict(self.round), "tracks": list(tracks)}
        return facts, list(numbers)

    @staticmethod
    def unpacked(plan: Plan, facts: Facts, chains: list[Floats], tables: list[Floats]) -> "Course":
        tracks = [Track.unpacked(plan, *each) for each in zip(facts["tracks"], chains, strict=True)]
        return Course(plan, facts["tuning"], Round(**facts["round"]), tracks, tables)


def copy_rows(source: Floats, target: Floats) -> None:
    """Fill the first draws of `target[chain, draw, column]`, with no temporary copy of them all."""
    target = target[:, : source.shape[1]]
    for rows in column_blocks(source.shape[1], len(source) * source.shape[2]):
        target[:, rows] = spill.fetched(source[:, rows])
