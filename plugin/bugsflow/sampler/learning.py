"""Running a window of tuning, and letting steps learn from it."""

from collections.abc import Sequence

from bugsflow.arrays import Floats
from bugsflow.sampler.chain import Chain, Crew
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.steps.step import History

_HISTORY_NUMBERS = 5_000_000  # per chain
_HISTORY_DRAWS = 1200


def run_window(plan: Plan, chain: Chain, length: int, crew: Crew) -> Floats:
    room = max(10, min(_HISTORY_DRAWS, _HISTORY_NUMBERS // max(len(plan.target.recorded), 1)))
    thin = -(-length // room)
    return crew.advance(chain, plan, length // thin, thin)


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
