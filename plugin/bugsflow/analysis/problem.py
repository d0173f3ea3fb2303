"""A model with its data: all that is needed to fit it and to make sense of the draws."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bugsflow.analysis.lent_prior import LentPrior
from bugsflow.arrays import Arrays
from bugsflow.inputs.data import Data
from bugsflow.language.conditions import with_tests
from bugsflow.language.parser import parse_model
from bugsflow.language.printer import format_program
from bugsflow.language.statements import all_statements, mentioned
from bugsflow.language.tree import DIALECTS, Dialect, Loop, Program, Stochastic
from bugsflow.tpc.measurements import Measurements
from bugsflow.tpc.template import Template

if TYPE_CHECKING:
    from bugsflow.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    text: str = field(repr=False)
    data: Data = field(repr=False)
    dialect: Dialect | None = None  # None leaves it to the model's own syntax
    monitors: tuple[str, ...] = ()
    inits: tuple[Arrays, ...] = field(default=(), repr=False)
    references: tuple[Stochastic, ...] = field(default=(), repr=False)
    curve: Template | None = field(default=None, repr=False)
    chosen_steps: dict[str, str] = field(default_factory=dict)  # by node, in place of the plan's
    loan: "Loan | None" = field(default=None, repr=False)  # if its priors are borrowed
    parsed: Program | None = field(default=None, repr=False)  # None if `text` says it all

    @cached_property
    def program(self) -> Program:
        """A curve's is parsed when first needed, so that planning thousands parses none."""
        program = self.parsed or parse_model(self.text, f"the {self.name} model")
        if not (logical := self.logical_data):
            return program
        every = all_statements(program.data + program.model)
        return with_tests(program, logical - {s.counter for s in every if isinstance(s, Loop)})

    @property
    def logical_data(self) -> set[str]:
        """Not those with NA, which R counts as logical: the model may put any number there."""
        return {name for name in self.data.logical if not np.isnan(self.data.arrays[name]).any()}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that can change the draws, but for the sampler's settings."""
        dialects = [self.dialect] if self.dialect else sorted(self.program.dialects)
        return _digest(
            repr((self.statistics, dialects, self.monitors, self.chosen_steps)), *self.inits
        )

    @cached_property
    def statistics(self) -> str:
        """A hash of the model, without its comments and layout, and of the data that it names."""
        names = mentioned(program := self.program)
        used = {name: array for name, array in self.data.arrays.items() if name in names}
        return _digest(format_program(program), used)

    @property
    def likely_dialect(self) -> Dialect:
        """The dialect to read a lone statement in, without building the graph."""
        return self.dialect or next(each for each in DIALECTS if each in self.program.dialects)

    @cached_property
    def _graph(self) -> "Graph":
        from bugsflow.graph.build import build_graph

        return build_graph(self.program, self.data, self.dialect)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


@dataclass(frozen=True)
class Loan:
    own: Problem = field(repr=False)  # the model without it
    lender: str
    weight: float
    priors: dict[str, LentPrior]
    lender_converged: bool
    rows: tuple[Measurements, ...] = field(repr=False)  # all that informed it


def _digest(text: str, *mappings: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for arrays in mappings:
        digest.update(repr([(name, arrays[name].shape) for name in sorted(arrays)]).encode())
        for name in sorted(arrays):
            digest.update(np.where(np.isnan(arrays[name]), np.nan, arrays[name]).tobytes())
    return digest.hexdigest()
