"""Synthetic data from a BUGS model or a curve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, overload

import numpy as np

from bugsflow import limits
from bugsflow.analysis.assumptions import Assumptions, At
from bugsflow.api.arguments import Texts
from bugsflow.api.building import curve_model, node_names
from bugsflow.api.design import Design
from bugsflow.api.model import Model
from bugsflow.api.simulated_files import DataSet, Study, save
from bugsflow.arrays import Floats
from bugsflow.errors import InputError
from bugsflow.graph.build import build_graph
from bugsflow.inputs.table import listed
from bugsflow.language.printer import format_statement
from bugsflow.language.statements import mentioned
from bugsflow.sampler.monitors import choose_monitors
from bugsflow.sampler.outcomes import Outcomes
from bugsflow.sampler.simulation import Drawn, Simulator
from bugsflow.tpc.design import as_columns, generator, refitted
from bugsflow.tpc.likelihoods import P_NEVER
from bugsflow.tpc.template import Template


def simulate(
    model: Model | Design,
    at: At = (),
    *,
    draw: Texts = (),
    sets: int = 1,
    seed: int = 1,
    follow_up: float | None = None,
) -> "Simulations":
    """Data sets from a model of `load` or `template`, or from a `design`.

    `at` gives the true values, as in `{"mu": 2}`, `"mu = 2"` or `"T_max ~ dunif(35, 42)"`, and
    the rest are drawn from their priors. `draw` names the variables that are a BUGS model's
    data. A curve's values above `follow_up` are censored there.
    """
    for name, count, least in (("sets", sets, 1), ("seed", seed, 0)):
        if not isinstance(count, Integral) or count < least:
            raise InputError(f"{name} cannot be {count!r}", f"Give a whole number from {least} up.")
    if sets > limits.SIMULATED_SETS:
        remedy = f"Ask for {limits.SIMULATED_SETS:,} or fewer."
        raise InputError(f"{sets:,} data sets are too many", remedy, "--sets")
    if not isinstance(model, Model | Design):
        remedy = "Make one with bugsflow.load, bugsflow.template or bugsflow.design."
        raise InputError("data are simulated from a model", remedy)
    assumed = Assumptions.of(at)
    return Simulations(model, assumed, node_names(draw), int(sets), int(seed), follow_up)


@dataclass(frozen=True, eq=False)
class Simulated(DataSet):
    """One data set, and the values that it came from."""

    source: Model = field(repr=False)

    @cached_property
    def model(self) -> Model:
        """The model with these data, to fit."""
        source = self.source
        if source.curve:
            return curve_model(refitted(source.curve, self.data))
        arrays = source.data.arrays | self.data
        origins = dict.fromkeys(arrays, "simulated data")
        data = replace(source.data, arrays=arrays, origins=origins, lines={}, notes=())
        # Initial values and known answers belong to the data that these replace.
        return replace(source, data=data, inits=(), references=())


class Simulations(Sequence[Simulated]):
    """Data sets that are drawn when asked for. Each depends only on the seed and its place."""

    def __init__(
        self,
        model: Model | Design,
        assumed: Assumptions,
        draw: Sequence[str],
        sets: int,
        seed: int,
        follow_up: float | None,
    ) -> None:
        self.source = source = model.stand_in if isinstance(model, Design) else model
        self.assumed, self.sets, self.seed, self.follow_up = assumed, sets, seed, follow_up
        self.template: Template | None = None  # the curve that the data are drawn from
        if source.curve:
            _check_curve_options(source.curve, draw, follow_up)
            assumed.check_names(_names_in(source.curve))
            self.template = generator(source.curve, assumed.names, isinstance(model, Model))
            source, draw = curve_model(self.template), ["trait"]
        elif follow_up is not None:
            remedy = "Write the censoring in the model, with dinterval or C(,)."
            raise InputError("only a curve takes a follow-up", remedy, "--follow-up")
        self._data, graph = source.data, build_graph(source.program, source.data, source.dialect)
        outcomes = Outcomes(source.program, graph, source.data.arrays)
        assumed.check_names(graph.variables)
        self._shapes = {name: variable.shape for name, variable in graph.variables.items()}
        chosen = outcomes.choose(draw, assumed.names)
        self.outcomes = tuple(chosen)
        self._design = {
            n: a for n, a in source.data.arrays.items() if n in mentioned(source.program)
        }

        given = self._given(np.random.default_rng(0))
        unknown = {n: flags & ~outcomes.observed[n] for n, flags in outcomes.random.items()}
        latent = [name for name in unknown if unknown[name].any() and name not in chosen]
        watched = choose_monitors(graph, source.monitors)
        # What a fit of the new data will report, by variable.
        self.monitored = {m.variable: m.positions for m in watched if m.variable not in chosen}
        self._kept = list(dict.fromkeys([*self.monitored, *latent]))
        # What is drawn from the model itself: priors, random effects and latent states.
        self.left_open = tuple(
            name
            for name in latent
            if name not in given or np.isnan(given[name].reshape(-1)[unknown[name]]).any()
        )
        reported = [*self._kept, *["mu"] * bool(self.template)]
        self._simulator = Simulator(outcomes, source.data, chosen, given, reported)

    def __len__(self) -> int:
        return self.sets

    def __iter__(self) -> Iterator[Simulated]:
        return map(self._draw, range(self.sets))

    @overload
    def __getitem__(self, at: int) -> Simulated: ...
    @overload
    def __getitem__(self, at: slice) -> list[Simulated]: ...
    def __getitem__(self, at: int | slice) -> Simulated | list[Simulated]:
        chosen = range(self.sets)[at]
        return [*map(self._draw, chosen)] if isinstance(chosen, range) else self._draw(chosen)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write the data as `.csv` or `.R`, and the true values beside them. Gives the files."""
        return save(self.study, Path(path), overwrite)

    @property
    def study(self) -> Study:
        return Study(self, self.source, self.outcomes, self.seed)

    @property
    def identity(self) -> list[Any]:
        """All that can change a data set and its fit, but for the seed, as JSON values."""
        curve, arrays = self.source.curve, self.assumed.arrays
        groups = curve.measurements.group.labels if curve and curve.measurements.group else ()
        return [
            self.source.fingerprint,
            [prior.origin for prior in curve.priors] if curve else [],
            groups,
            {name: array.tolist() for name, array in arrays.items()},
            [format_statement(each) for each in self.assumed.statements],
            self.outcomes,
            self.follow_up,
        ]

    @property
    def description(self) -> str:
        """The size of each data set, in words."""
        if not self.template:
            sizes = ((name, self._simulator.chosen[name].sum()) for name in self.outcomes)
            return ", ".join(f"{size:,} value{'s' * int(size != 1)} of {n}" for n, size in sizes)
        temp = self.template.measurements.temp
        levels = listed([f"{level:g}" for level in np.unique(temp)], 12)
        return f"{len(temp):,} rows at {levels} °C, {self.template.likelihood.name} likelihood"

    @property
    def origins(self) -> tuple[str, ...]:
        """Where the true values come from, in words."""
        drawn = [f"{listed(self.left_open, 12)} drawn from the model"] * bool(self.left_open)
        return (*self.assumed.texts, *drawn)

    def _given(self, rng: np.random.Generator) -> dict[str, Floats]:
        return self.assumed.draw(self._shapes, self._data.arrays, rng)

    def _draw(self, number: int) -> Simulated:
        # With numbers of their own, the values that `at` draws are the same in every design.
        of_truth, rng = np.random.default_rng([self.seed, number]).spawn(2)
        drawn = self._simulator.draw(self._given(of_truth), rng)
        truth = {name: drawn.values[name] for name in self._kept}
        if self.template:
            return Simulated(self._table(self.template, drawn, rng), truth, self.source)
        if drawn.fault:
            raise drawn.fault
        return Simulated(self._design | drawn.data, truth, self.source)

    def _table(self, template: Template, drawn: Drawn, rng: np.random.Generator) -> dict[str, Any]:
        rows, trait, curve = template.measurements, drawn.data["trait"], drawn.values["mu"]
        self._check_values(template, drawn)
        lacking = ~np.isfinite(trait)
        if rows.reciprocal:
            chance = drawn.values.get(P_NEVER.name, 0)
            never = (curve == 0) | (rng.random(len(trait)) < chance)
            trait, lacking = np.where(never, np.inf, trait), lacking & ~never
        if (at_end := lacking & ((curve == 0) | (curve == 1))).any():
            raise InputError(
                f"the curve is {curve[at_end][0]:g} at {rows.temp[at_end][0]:g} °C, where the "
                f"{template.likelihood.name} likelihood allows no observation",
                "Leave that temperature out, or choose another likelihood.",
            )
        if lacking.any():
            raise drawn.fault or InputError("the curve is undefined", "Check the values.", "--at")
        if self.follow_up is None:
            return as_columns(rows, trait, None)
        return as_columns(
            rows, np.minimum(trait, self.follow_up), (trait > self.follow_up).astype(float)
        )

    def _check_values(self, template: Template, drawn: Drawn) -> None:
        """Refuse slips that the model's formulas would take without complaint."""
        for prior in template.priors:
            if prior.parameter.positive and (value := drawn.values[prior.target]) < 0:
                raise InputError(f"{prior.target} cannot be {value:g}", "Make it positive.", "--at")
        is_fixed = not self.left_open and not self.assumed.are_random
        if is_fixed and not (drawn.values["mu"] > 0).any():
            cause = "at these temperatures the curve is nowhere above 0"
            raise InputError(cause, "Check the values of its parameters.", "--at")


def _names_in(template: Template) -> list[str]:
    """What a curve's simulation can be given values for."""
    parameters = [prior.parameter for prior in template.priors]
    names = [name for parameter in parameters for name in (parameter.name, *parameter.forms)]
    names += [line.name for layer in template.hierarchy.layers for line in layer.lines if line.sd]
    return list(dict.fromkeys([*names, *[P_NEVER.name] * template.measurements.reciprocal]))


def _check_curve_options(template: Template, draw: Sequence[str], follow_up: float | None) -> None:
    if draw:
        raise InputError("a curve's data are always its trait", "Leave this out.", "--draw")
    if follow_up is None:
        if template.measurements.cut_short.any():
            remedy = "Give --follow-up, the value at which observation ends (inf for never)."
            raise InputError("some rows are censored, but when would new ones be?", remedy)
    elif not follow_up > 0:
        raise InputError(f"a follow-up cannot be {follow_up:g}", "Give a positive value.")
    elif not template.likelihood.survival:
        cause = f"the {template.likelihood.name} likelihood cannot be censored"
        raise InputError(cause, "Leave it out, or choose another likelihood.", "--follow-up")
