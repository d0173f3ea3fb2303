"""One chain's whole state, and running several chains side by side."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.sampler.checkpoint import Facts, Shelf
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.samples import Progress
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.sweep import directory, sweep

# Nanoseconds of planned work between chances to show progress, or to be interrupted.
_PIECE = 5e7
_WINDOWS_LOST = 100  # a window of tuning is saved unless this many fit between two checkpoints


@dataclass
class Chain:
    values: Floats
    rng: np.random.Generator
    memories: dict[Step, Floats] = field(default_factory=dict)

    def copy(self, rng: np.random.Generator) -> "Chain":
        return Chain(self.values.copy(), rng, {s: m.copy() for s, m in self.memories.items()})

    def packed(self, plan: Plan) -> tuple[Facts, Floats]:
        parts = [self.values, *(self.memories[step] for step in plan.steps)]
        facts = {"rng": self.rng.bit_generator.state, "sizes": [len(part) for part in parts]}
        return facts, np.concatenate(parts)

    def unpack(self, plan: Plan, facts: Facts, numbers: Floats) -> None:
        """Become the chain that was packed."""
        parts = np.split(numbers, np.cumsum(facts["sizes"]))[:-1]
        self.values, *memories = (part.copy() for part in parts)
        self.memories.update(zip(plan.steps, memories, strict=True))
        self.rng.bit_generator.state = facts["rng"]

    def advance(
        self, plan: Plan, count: int, thin: int = 1, done: Callable[[int], None] | None = None
    ) -> Floats:
        """Record `count` states, with `thin` sweeps before each."""
        recorded = plan.target.recorded
        if (lacking := max((step.room for step in plan.steps), default=0) - len(self.values)) > 0:
            self.values = np.concatenate([self.values, np.zeros(lacking)])
        moves = [step.move(self.values, self.memories[step]) for step in plan.steps]
        entries = directory([type(step).kernel for step in plan.steps], moves)
        states = np.empty((count, len(recorded)))
        piece = max(1, int(_PIECE / (plan.cost * thin)))
        for start in range(0, count, piece):
            part = states[start : start + piece]
            sweep(entries, self.values, recorded, part, thin, int(self.rng.integers(2**63)))
            if done:
                done(len(part) * thin)
        return states


class _Stopped(Exception):
    pass


class Crew:
    """Threads that work on chains, which share nothing, so the number of cores changes no draw."""

    def __init__(
        self,
        cores: int | None,
        progress: Callable[[Progress], None] | None,
        shelf: Shelf | None = None,
    ) -> None:
        available = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        self._cores = cores or available or 1
        self._progress, self._shelf = progress, shelf
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._stage = Progress("starting", 0, 1)
        self._borrowed = 0.0

    def seconds(self) -> float:
        """CPU seconds so far, of the calling thread and all those that worked for it."""
        return time.thread_time() + self._borrowed

    def begin(self, stage: str, total: int, done: int = 0) -> None:
        self._stage = Progress(stage, done, total)
        self.report(0)

    def report(self, sweeps: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
        if self._progress:
            with self._lock:
                # Tuning lengthens cheap windows as it goes.
                done = self._stage.done + sweeps
                self._stage = Progress(self._stage.stage, done, max(done, self._stage.total))
                self._progress(self._stage)

    def advance(self, chain: Chain, plan: Plan, count: int, thin: int = 1) -> Floats:
        """A window of tuning. Tuning resumes by starting again and reading its long windows back,
        so whatever it decides between them needs no saving."""
        if not (shelf := self._shelf):
            return chain.advance(plan, count, thin, self.report)
        before = repr((chain.rng.bit_generator.state, count, thin))
        name = f"tuning-{hashlib.sha256(before.encode()).hexdigest()[:16]}"
        if shelf.had_files and (saved := shelf.read(name)):
            facts, (numbers, states) = saved
            chain.unpack(plan, facts, numbers)
            self.report(count * thin)
            return states
        start = time.monotonic()
        states = chain.advance(plan, count, thin, self.report)
        if shelf.is_long and _WINDOWS_LOST * (time.monotonic() - start) > shelf.checkpoint.seconds:
            facts, numbers = chain.packed(plan)
            shelf.offer(name, facts, [numbers, states])
        return states

    def each[T, R](
        self, work: Callable[[T], R], items: Sequence[T], cost: float, most: int | None = None
    ) -> list[R]:
        """`cost` is about how many nanoseconds one item takes: threads do not pay for little.
        At `most` so many are in hand at once."""
        threads = min(self._cores, len(items), most or self._cores)
        if threads < 2 or cost < 1e6:
            return [work(item) for item in items]

        def timed(item: T) -> tuple[R, float]:
            start = time.thread_time()
            return work(item), time.thread_time() - start

        with ThreadPoolExecutor(threads) as pool:
            try:
                results = list(pool.map(timed, items))
            except BaseException:
                self._stopping.set()
                raise
        self._borrowed += sum(seconds for _, seconds in results)
        return [result for result, _ in results]
