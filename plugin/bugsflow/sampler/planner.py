"""Choosing steps from a model's structure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bugsflow.arrays import Flags, Integers
from bugsflow.graph.lineage import joined
from bugsflow.sampler.constraints import with_free_coordinates
from bugsflow.sampler.families import families_of
from bugsflow.sampler.interweaving import non_centred_steps
from bugsflow.sampler.linear_part import linear_part
from bugsflow.sampler.overrides import chosen_step, set_aside
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.sorting import with_one_ordering
from bugsflow.sampler.steps.array_conjugate import array_conjugates
from bugsflow.sampler.steps.block import Block
from bugsflow.sampler.steps.conjugate import Conjugate, find_conjugates
from bugsflow.sampler.steps.enumeration import Enumeration
from bugsflow.sampler.steps.exchange import exchanges, exchanges_of_addends
from bugsflow.sampler.steps.gaussian import gaussian_step
from bugsflow.sampler.steps.reflection import reflections
from bugsflow.sampler.steps.slices import Slices
from bugsflow.sampler.steps.slow import SlowDirections
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.summing.summed import summed_out
from bugsflow.sampler.summing.windows import Windows
from bugsflow.sampler.target import Coordinates, Target

_MOST_ENUMERATED = 12  # values of a count; categories have no order, and are always enumerated
_DEAREST_JOINT_DRAW = 10  # times the cost of moving its coordinates one at a time
_SMALL = 12  # coordinates that are simply moved as one block


@dataclass(frozen=True)
class Recipe:
    """A plan in outline. Each coordinate that no joint step covers gets a step of its own."""

    joint: tuple[Step, ...] = ()
    interweaving: bool = True
    exact_too: bool = True  # draw conjugate nodes by themselves even where a joint step covers them
    slow_directions: bool = False


class Planner:
    def __init__(
        self, posterior: Target, steps: Mapping[str, str] | None = None, summing: bool = True
    ) -> None:
        """`steps` are the user's own choices, by node."""
        posterior, chosen = set_aside(posterior, steps or {})
        posterior = summed_out(posterior) if summing else posterior
        self._arrays = array_conjugates(posterior, families_of(posterior))
        drawn_whole = joined([step.moved.address for step in self._arrays])
        untouched = np.isin(posterior.coordinates.address, drawn_whole)
        self.target = target = with_one_ordering(with_free_coordinates(posterior, untouched))
        every, nodes = target.coordinates, target.graph.nodes
        self._chosen = [chosen_step(target, method, moved) for method, moved in chosen.items()]
        # Tuning watches the nodes that the user has chosen for, like any others.
        together = Coordinates.join([every, *chosen.values()])
        self._whole = replace(target, coordinates=together) if steps else target
        self.families = families_of(target)
        self.conjugates = find_conjugates(target, self.families)

        def by_group(flags: list[bool]) -> Flags:
            return np.array(flags, dtype=bool)[every.group]

        sums = ("fixed-sum", "zero-sum")
        self._summed = by_group(
            [n.constrained and n.distribution.constraint in sums for n in nodes]
        )
        unordered = by_group([n.distribution.name in ("dcat", "dmstate", "dCRP") for n in nodes])
        count = every.high - every.low + 1
        few = (count <= _MOST_ENUMERATED) | (unordered & (count < np.inf))
        self._enumerated = every.discrete & few & ~self._summed
        self.loose = ~np.isin(every.address, drawn_whole)
        # The coordinates that a joint step may move.
        self.real = np.flatnonzero(~every.discrete & ~self._summed & self.loose)
        self.counts = np.flatnonzero(every.discrete & ~few & ~self._summed)  # which are sliced
        self._reflections = reflections(target, self.real)
        self._known: dict[tuple[str, bytes], list[Step]] = {}

    @cached_property
    def first(self) -> Recipe:
        """What structure alone suggests, erring on the side of mixing well."""
        joint = self._joint_normal_draw()
        rest = self.uncovered(joint, self.real)
        if joint and not len(rest[~self.conjugates.found[rest]]):
            return Recipe(joint, exact_too=False)
        if 1 < len(self.real) <= _SMALL:
            return Recipe((*joint, Block(self.target, self.target.coordinates.take(self.real))))
        return Recipe(joint, exact_too=False)

    def _joint_normal_draw(self) -> tuple[Step, ...]:
        part = linear_part(self.target, self.families, self.real)
        if part is None or self.conjugates.found[part.coordinates].tolist() == [True]:
            return ()
        if (step := gaussian_step(self.target, part)) is None:
            return ()
        singly = 3 * self.target.cost(self.target.own_blankets.take(part.coordinates)).sum()
        return (step,) if step.cost < _DEAREST_JOINT_DRAW * singly else ()

    def uncovered(self, joint: Sequence[Step], among: Integers) -> Integers:
        # Outside the windows, parameters need steps of their own to go farther.
        covered = joined([step.moved.address for step in joint if not isinstance(step, Windows)])
        return among[~np.isin(self.target.coordinates.address[among], covered)]

    def plan(self, recipe: Recipe) -> Plan:
        alone = self.uncovered(recipe.joint, np.flatnonzero(self.loose))
        if recipe.exact_too:
            alone = np.union1d(alone, np.flatnonzero(self.conjugates.found))
        interweaving = self.interweaving(recipe.joint) if recipe.interweaving else []
        alone_or_whole = (*self._chosen, *self._singly(alone), *self._arrays)
        slow = self._slow_directions if recipe.slow_directions else []
        together = (*recipe.joint, *slow, *interweaving, *self._reflections)
        return Plan(self._whole, (*alone_or_whole, *together))

    @cached_property
    def _slow_directions(self) -> list[Step]:
        moved = self.target.coordinates.take(np.union1d(self.counts, self.real))
        return [*exchanges_of_addends(self.target, self.counts), SlowDirections(self.target, moved)]

    def _singly(self, which: Integers) -> list[Step]:
        """Steps that move coordinates one at a time. Plans share those that are the same."""
        target, exact = self.target, self.conjugates.found[which]
        special = self._summed[which] | self._enumerated[which] | exact
        kinds = {
            "exchange": which[self._summed[which]],
            "enumeration": which[self._enumerated[which]],
            "conjugate": which[exact],
            "slice": which[~special],
        }
        steps: list[Step] = []
        for kind, own in kinds.items():
            if len(own) and (key := (kind, own.tobytes())) not in self._known:
                arguments = target, target.coordinates.take(own), target.own_blankets.take(own)
                if kind == "exchange":
                    self._known[key] = exchanges(target, own)
                elif kind == "conjugate":
                    self._known[key] = [Conjugate(target, own, self.families, self.conjugates)]
                else:
                    self._known[key] = [(Slices if kind == "slice" else Enumeration)(*arguments)]
            steps += self._known[key] if len(own) else []
        return steps

    def interweaving(self, joint: Sequence[Step]) -> list[Step]:
        freed = joined([step.freed for step in joint])
        among = self.real[~np.isin(self.target.coordinates.address[self.real], freed)]
        if (key := ("interweaving", among.tobytes())) not in self._known:
            self._known[key] = non_centred_steps(self.target, self.families, among)
        return self._known[key]
