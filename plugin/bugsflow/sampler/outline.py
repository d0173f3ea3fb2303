"""A tuned plan as plain data, from which another process makes the same plan without tuning."""

from typing import Any

import numpy as np

from bugsflow.sampler.machine import Machine
from bugsflow.sampler.plan import Plan
from bugsflow.sampler.planner import Planner, Recipe
from bugsflow.sampler.steps.block import Block
from bugsflow.sampler.steps.hamiltonian import Hamiltonian
from bugsflow.sampler.steps.step import Step
from bugsflow.sampler.summing.windows import Windows, within_windows
from bugsflow.sampler.tuning import Tuned


def outline_of(planner: Planner, tuned: Tuned) -> dict[str, Any]:
    def joint(step: Step) -> dict[str, Any]:
        if step in planner.first.joint:
            return {"first": planner.first.joint.index(step)}
        moved = np.isin(planner.target.coordinates.address, step.moved.address)
        runs = {"runs": np.flatnonzero(np.diff(moved, prepend=False, append=False)).tolist()}
        if isinstance(step, Windows):
            return runs | {"windows": step.windows.tolist()}
        if isinstance(step, Hamiltonian):
            return runs | {"series": bool(step.series)}
        assert isinstance(step, Block)
        return runs | {"signs": step.signs}

    return vars(tuned.recipe) | {
        "joint": [joint(step) for step in tuned.recipe.joint],
        "recoveries": len(planner.target.recoveries),
        "costs": [float(step.cost) for step in tuned.plan.steps],  # tuning measures some
    }


def plan_from(outline: dict[str, Any], machine: Machine) -> Plan:
    planner, choices = machine.planner, dict(outline)
    if choices.pop("recoveries") != len(planner.target.recoveries):
        planner = machine.new_planner(summing=False)
    target, costs = planner.target, choices.pop("costs")

    def joint(step: dict[str, Any]) -> Step:
        if "first" in step:
            return planner.first.joint[int(step["first"])]
        ends = np.searchsorted(step["runs"], np.arange(len(target.coordinates)), side="right")
        moved = target.coordinates.take(ends % 2 == 1)
        if "series" in step:
            return Hamiltonian(target, moved, step["series"])
        if "windows" in step:
            summing = within_windows(target, moved, np.array(step["windows"]))
            assert summing
            return summing
        return Block(target, moved, step["signs"])

    choices["joint"] = tuple(map(joint, outline["joint"]))
    plan = planner.plan(Recipe(**choices))
    for step, cost in zip(plan.steps, costs, strict=True):
        step.cost = cost
    return plan
