"""Expressions of a fit's nodes, worked out for each draw after the fit."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bugsflow import spill
from bugsflow.analysis.columns import Columns
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.recall import Recall
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.summaries import summarise, undefined_notices
from bugsflow.analysis.traits import FRACTIONS, temperatures_behind
from bugsflow.arrays import Arrays, Floats, Integers, Shape, column_blocks, element_name
from bugsflow.errors import InputError, suggestion
from bugsflow.expressions.constant import R_CONSTANTS, evaluate
from bugsflow.expressions.evaluator import Evaluator
from bugsflow.expressions.passes import Passes, in_uniform_groups
from bugsflow.expressions.scope import Array, Scope
from bugsflow.expressions.values import Known, squeezed
from bugsflow.graph.blocks import run_data_block
from bugsflow.graph.build import build_graph
from bugsflow.graph.graph import Graph
from bugsflow.graph.lineage import Lineage, joined
from bugsflow.inputs.table import listed
from bugsflow.language.conditions import with_tests
from bugsflow.language.parser import parse_expression
from bugsflow.language.printer import format_expression
from bugsflow.language.statements import names_in, relations
from bugsflow.language.tree import Dialect, Expression, Variable, parts
from bugsflow.sampler.samples import Samples

_NAMED = re.compile(r"\s*([A-Za-z][\w.]*)\s*(?:<-|=(?!=))(.*)", re.DOTALL)
_FLAG = "--expression"


@dataclass(frozen=True)
class Asked:
    name: str  # empty unless it was given one
    expression: Expression

    @classmethod
    def of(cls, text: str, logical: Collection[str] = ()) -> "Asked":
        name, text = match.groups() if (match := _NAMED.fullmatch(text)) else ("", text)
        return cls(name, with_tests(parse_expression(text, _FLAG), logical))

    @property
    def reads(self) -> set[str]:
        return names_in([self.expression])


def applicable(texts: Sequence[str], problem: Problem, *, is_part: bool = False) -> list[str]:
    """Those whose names the model has. Of a pooled fit, a part has only its own parameters."""
    known = _known(problem, is_part) if texts else set()
    return [text for text in texts if Asked.of(text).reads <= known]


def check_expressions(texts: Sequence[str], problems: Sequence[Problem]) -> None:
    """Raise unless each can be worked out for one of the models, which need not be fitted."""
    asked = [*map(Asked.of, dict.fromkeys(texts))]
    for one in asked:
        own = next((each for each in problems if one.reads <= _known(each)), problems[0])
        _check_names(one, _known(own), asked)
        graph = build_graph(own.program, own.data, own.dialect)
        arrays = {name: np.ones(()) for name in one.reads} | _constants(own)
        arrays |= {n: np.ones(graph.variables[n].shape) for n in one.reads & graph.variables.keys()}
        expression = with_tests(one.expression, own.logical_data)
        _shape(replace(one, expression=expression), arrays, graph.dialects)


def expression_columns(
    texts: Sequence[str],
    problem: Problem,
    samples: Samples,
    lineage: Callable[[], Lineage] | None,
    traits: Callable[[], Mapping[str, Floats]],
    seed: int,
) -> list[Columns]:
    """The draws of each. A pooled group has no `lineage`."""
    asked = [Asked.of(text, problem.logical_data) for text in dict.fromkeys(texts)]
    for one in asked:
        _check_names(one, _known(problem, lineage is None), asked)
    reads, (chains, length) = {name for one in asked for name in one.reads}, samples.deviance.shape
    nodes = set(samples.monitors) if lineage is None else _nodes(problem)
    constants = {name: x for name, x in _constants(problem).items() if name in reads - nodes}
    whole = {
        name: each.draws.reshape(chains, length, *each.elements.shape)
        for name, each in samples.monitors.items()
        if name in reads and each.draws.shape[2] == math.prod(each.elements.shape)
    }
    beside = {  # what is no node of the model
        name: samples.deviance if name == "deviance" else traits()[name].reshape(chains, length)
        for name in reads - nodes - constants.keys()
    }
    dialects = (problem.dialect,) if problem.dialect or not lineage else lineage().graph.dialects
    work = _Work(constants, tuple(filter(None, dialects)), chains)
    direct = [one for one in asked if one.reads & nodes <= whole.keys()]
    found = work.columns(direct, np.arange(length), _kept_blocks(whole | beside, chains, length))
    if others := [one for one in asked if one not in direct]:
        assert lineage is not None
        wanted = _wanted(others, lineage().graph, constants)
        recall = Recall(lineage(), samples, joined(at for _, _, at in wanted.values()), joined([]))
        found |= work.columns(others, recall.kept, _recalled_blocks(recall, wanted, beside, seed))
    return [found[one] for one in asked]


def expression_rows(
    found: Iterable[Columns], interval: float
) -> tuple[list[Summary], list[Notice]]:
    rows = []
    for part in found:
        some = part.draws[:, :: part.draws.shape[1] // 250 + 1]
        discrete = ~(some > np.floor(some)).any(axis=(0, 1))
        summaries = summarise(part.names, part.draws, discrete, interval)
        rows += [replace(row, label=part.labels[0]) for row in summaries]
    return rows, undefined_notices(rows)


type _Blocks = Iterator[tuple[slice, dict[str, Floats]]]  # some draws, and each name's values
type _Wanted = dict[str, tuple[Shape, Integers, Integers]]  # positions, and their addresses


@dataclass(frozen=True)
class _Work:
    constants: Arrays
    dialects: Sequence[Dialect]
    chains: int

    def columns(
        self, asked: Sequence[Asked], kept: Integers, blocks: _Blocks
    ) -> dict[Asked, Columns]:
        found: dict[Asked, Columns] = {}
        for part, arrays in blocks if asked else ():
            for one in asked:
                if one not in found:
                    found[one] = self._blank(one, {n: x[0] for n, x in arrays.items()}, kept)
                results = found[one].draws.reshape(self.chains * len(kept), -1)[part]
                self._fill(results, one, arrays)
        return found

    def _blank(self, one: Asked, first: Arrays, kept: Integers) -> Columns:
        arrays = {**self.constants, **first}
        shape, text = _shape(one, arrays, self.dialects), format_expression(one.expression)
        name = one.name or (f"({text})" if shape else text)
        names = [element_name(name, shape, at) for at in range(math.prod(shape))]
        if not one.name and isinstance(node := one.expression, Variable):
            whole = arrays[node.name].shape
            if (positions := _positions(node, whole, self.constants)) is not None:
                names = [element_name(node.name, whole, at) for at in positions.tolist()]
        draws = spill.zeros((self.chains, len(kept), len(names)))
        return Columns(names, draws, kept, [text if one.name else ""] * len(names))

    def _fill(self, results: Floats, one: Asked, arrays: Arrays) -> None:
        constants = {name: Known(x[None]) for name, x in self.constants.items()}

        def fill(draws: Integers) -> None:
            named = constants | {n: Known(arrays[n][draws]) for n in one.reads & arrays.keys()}
            evaluator = Evaluator(Scope(), Passes(len(draws)), self.dialects, parameters=named)
            values = evaluator.concrete(one.expression).array
            if values[0].size != results.shape[1]:
                cause = "the size of this expression changes from draw to draw"
                raise InputError(cause, "Ask for its sum() or mean().", one.expression.span)
            results[draws] = values.reshape(len(values), -1)

        list(in_uniform_groups(len(results), fill))


def _kept_blocks(named: Arrays, chains: int, length: int) -> _Blocks:
    chain, draw = np.divmod(np.arange(chains * length), length)
    for part in column_blocks(len(draw), sum(x[0, 0].size for x in named.values()), 1 << 21):
        yield part, {name: x[chain[part], draw[part]] for name, x in named.items()}


def _recalled_blocks(recall: Recall, wanted: _Wanted, beside: Arrays, seed: int) -> _Blocks:
    for part, values, _ in recall.blocks(seed, sum(math.prod(x[0]) for x in wanted.values())):
        arrays = {name: x[recall.chains[part], recall.draws[part]] for name, x in beside.items()}
        for name, (shape, positions, _) in wanted.items():
            flat = np.full((len(values), math.prod(shape)), np.nan)
            flat[:, positions], values = np.hsplit(values, [len(positions)])
            arrays[name] = flat.reshape(-1, *shape)
        yield part, arrays


def _wanted(asked: Sequence[Asked], graph: Graph, constants: Arrays) -> _Wanted:
    """The elements that are read: all of a variable, where a node chooses among them."""
    read: dict[str, np.ndarray] = {}
    for part in (part for one in asked for part in parts(one.expression)):
        if isinstance(part, Variable) and (variable := graph.variables.get(part.name)):
            flags = read.setdefault(part.name, np.zeros(variable.addresses.size, bool))
            positions = _positions(part, variable.shape, constants)
            flags[slice(None) if positions is None else positions] = True
    wanted: _Wanted = {}
    for name in sorted(read):
        variable = graph.variables[name]
        positions = np.flatnonzero(read[name] & variable.defined.reshape(-1))
        wanted[name] = variable.shape, positions, variable.addresses.reshape(-1)[positions]
    return wanted


def _positions(node: Variable, shape: Shape, constants: Arrays) -> Integers | None:
    with suppress(InputError):
        if names_in(node.indices) <= constants.keys():
            every = np.arange(math.prod(shape), dtype=float).reshape(shape)
            found = evaluate(node, {**constants, node.name: every}).ravel()
            return None if np.isnan(found).any() else found.astype(int)
    return None


def _shape(one: Asked, arrays: Arrays, dialects: Sequence[Dialect]) -> Shape:
    """By working it out once, which also finds any fault and says where it is."""
    scope = Scope({name: Array(np.asarray(x, float)) for name, x in arrays.items()})
    return squeezed(Evaluator(scope, dialects=dialects).concrete(one.expression).array.shape[1:])


def unmonitored(part: Columns, samples: Samples) -> Columns:
    monitor = samples.monitors.get(part.names[0].partition("[")[0]) if part.names else None
    held = {"deviance", *(monitor.elements.names if monitor else ())}
    return part.where(np.array([name not in held for name in part.names], bool))


def _check_names(one: Asked, known: set[str], asked: Sequence[Asked]) -> None:
    if one.name and (one.name in known or [each.name for each in asked].count(one.name) > 1):
        remedy = f"Choose another name. To compare with a negative number, write {one.name} < -1."
        raise InputError(f"the name {one.name} is taken", remedy, _FLAG)
    for part in parts(one.expression):
        if isinstance(part, Variable) and part.name not in known:
            names = sorted(known - R_CONSTANTS.keys())
            remedy = f"{suggestion(part.name, names)}It has {listed(names, 30)}."
            raise InputError(f"the model has no {part.name}", remedy, part.span)


def _known(problem: Problem, is_part: bool = False) -> set[str]:
    curve = problem.curve
    nodes = set(curve.quantities) if curve and is_part else _nodes(problem)
    traits = temperatures_behind(FRACTIONS) if curve else ()
    made = (statement.target.name for statement in relations(problem.program.data))
    return {*nodes, *R_CONSTANTS, *problem.data.arrays, *made, *traits, "deviance"}


def _nodes(problem: Problem) -> set[str]:
    return {statement.target.name for statement in relations(problem.program.model)}


def _constants(problem: Problem) -> dict[str, Floats]:
    """The data, with what a `data` block makes of them."""
    given = {name: Array(x) for name, x in problem.data.arrays.items()}
    data = run_data_block(problem.program, given, [problem.likely_dialect])
    built_in = {name: np.array(x) for name, x in R_CONSTANTS.items()}
    return built_in | {name: array.numbers for name, array in data.items()}
