"""Exact draws of Dirichlet and Wishart nodes from their full conditionals."""

import math

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.graph.graph import Nodes
from bugsflow.graph.lineage import joined
from bugsflow.graph.walks import Lists, lists_of
from bugsflow.native.jit import bare, lean
from bugsflow.native.operations import Select
from bugsflow.native.variates import gamma, log_gamma, normal
from bugsflow.sampler.families import Families
from bugsflow.sampler.linearity import FREE, SAME, dependences
from bugsflow.sampler.steps.step import History, Step
from bugsflow.sampler.sweep import VALUES, Move, perform
from bugsflow.sampler.target import Blankets, Target

# For each prior: the children that suit it, and which of their parameters the node must be.
_CHILDREN = {"ddirch": {"dcat": 0, "dmulti": 0}, "dwish": {"dmnorm": 1}}
_TINY = 1e-300
_HEAD = 4  # of a child in the lists: its length there, its count, its parameter's first and last


@lean
def _draw_dirichlet(weights: Floats) -> None:
    """On the log scale, since for small weights every gamma draw might underflow."""
    top, total = -np.inf, 0.0
    for at in range(len(weights)):
        weights[at] = log_gamma(weights[at])
        top = max(top, weights[at])
    for at in range(len(weights)):
        weights[at] = math.exp(weights[at] - top)
        total += weights[at]
    for at in range(len(weights)):
        weights[at] = max(weights[at] / total, _TINY)


@lean
def _draw_wishart(rate: Floats, work: Floats, size: int, freedom: float) -> None:
    """Overwrite `rate` with a draw, by Bartlett's decomposition."""
    for i in range(size):
        for j in range(i + 1):
            total = rate[i * size + j]
            for k in range(j):
                total -= rate[i * size + k] * rate[j * size + k]
            rate[i * size + j] = math.sqrt(total) if i == j else total / rate[j * size + j]
    for j in range(size):
        for i in range(size - 1, -1, -1):
            total = normal() if i > j else 0.0
            if i == j:
                total = math.sqrt(2 * gamma((freedom - j) / 2))
            for k in range(i + 1, size):
                total -= rate[k * size + i] * work[k * size + j]
            work[i * size + j] = total / rate[i * size + i]
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(size):
                total += work[i * size + k] * work[j * size + k]
            rate[i * size + j] = rate[j * size + i] = total


def draw_each_array(move: Move) -> None:
    """Sites: the number of elements, a matrix's order or 0, and a range of the lists. There: the
    node, its first parameter, its last, then each child's head, value and (if normal) mean."""
    values, lists = bare(move.values), bare(move.lists)
    for site in range(len(move.sites)):
        count, order, own, end = (
            move.sites[site, 0],
            move.sites[site, 1],
            move.sites[site, 2],
            move.sites[site, 3],
        )
        sums, work = bare(move.memory), bare(move.memory[count:])
        for at in range(count):
            sums[at] = values[lists[own + count + at]]
        freedom, child = values[lists[own + 2 * count]], own + 2 * count + 1
        first, last = values[lists[own]], values[lists[own + count - 1]]
        if not order and min(first, last) == _TINY:
            # Other nodes may have just these values, so mark this one, to know its children.
            values[lists[own]] = first = 2 * _TINY
            perform(move, site, VALUES)
        while child < end:
            length, times, value = lists[child], lists[child + 1], child + _HEAD
            # An index may have given this child another node's values for now.
            if values[lists[child + 2]] == first and values[lists[child + 3]] == last:
                freedom += times
                for i in range(order):
                    work[i] = values[lists[value + i]] - values[lists[value + order + i]]
                    for j in range(i + 1):
                        sums[i * order + j] += times * work[i] * work[j]
                if not order and length == _HEAD + count:
                    for at in range(count):
                        sums[at] += times * values[lists[value + at]]
                elif not order:
                    sums[int(values[lists[value]]) - 1] += times
            child += length
        if order:
            _draw_wishart(sums, work, order, freedom)
        else:
            _draw_dirichlet(move.memory[:count])
        if math.isfinite(sums[0]):
            for at in range(count):
                values[lists[own + at]] = sums[at]
            perform(move, site, VALUES)


class ArrayConjugate(Step):
    method = "conjugate"
    kernel = staticmethod(draw_each_array)

    def __init__(
        self, target: Target, nodes: Nodes, members: Integers, children: Lists, values: Lists
    ) -> None:
        own = nodes.value[members].reshape(len(members), -1)
        first, last = (
            p[members].reshape(len(members), -1)
            for p in (nodes.parameters[0], nodes.parameters[-1])
        )
        heads = np.hstack([own, first, last[:, :1]])
        lists = np.insert(
            children.items, children.first[:-1].repeat(heads.shape[1]), heads.reshape(-1)
        )
        starts = children.first + heads.shape[1] * np.arange(len(members) + 1)
        order = nodes.value.shape[1] if nodes.value.ndim == 3 else 0
        sites = np.broadcast_arrays(own.shape[1], order, starts[:-1], starts[1:])
        moved = target.coordinates.take(np.isin(target.coordinates.address, own))
        super().__init__(target, moved, Blankets(values, lists_of(own[:, :0])), sites, lists)
        self.cost = float(self.site_costs.sum() + len(lists) + 30 * own.size)

    def tuned(self, history: History, previous: Floats | None) -> Floats:
        return np.zeros(2 * self.sites[0, 0])


def array_conjugates(target: Target, families: Families) -> list[Step]:
    """A step for each statement that has Dirichlet or Wishart nodes with suitable children."""
    steps: list[Step] = []
    for number, nodes in enumerate(target.graph.nodes):
        if nodes.distribution.name not in _CHILDREN or nodes.value[0].size < 2:
            continue
        members = np.unique(target.coordinates.member[target.coordinates.group == number])
        whole = ~target.fixed[nodes.value[members]].reshape(-1, nodes.value[0].size).any(axis=1)
        if not len(members := members[whole & np.isin(nodes.factors[members], target.factors)]):
            continue
        blankets = target.blankets(lists_of(nodes.value[members]))
        rows = blankets.densities
        rows = rows.where(rows.items != nodes.factors[members][rows.owners])
        suits, records = _children(target, families, nodes, members, rows, blankets.values)
        if len(good := np.flatnonzero(rows.totals(~suits) == 0)):
            children = Lists(records.items, records.first[rows.first]).take(good)
            steps.append(
                ArrayConjugate(target, nodes, members[good], children, blankets.values.take(good))
            )
    return steps


def _chosen_together(target: Target, parameters: Integers, nodes: Integers) -> Flags:
    """For each parameter, whether one index gives it either all of a node's elements or none."""
    rows, producers = target.rows, target.network.producer[parameters]
    selects = np.array([isinstance(operation, Select) for operation in target.operations])
    inputs = target.inputs_of(producers.reshape(-1))
    place = np.arange(len(inputs.items)) - inputs.first[inputs.owners]
    is_own = inputs.items == nodes.reshape(-1)[inputs.owners]
    places = inputs.totals(is_own * place**3).reshape(nodes.shape)  # a digest of where it is
    index = rows.table[rows.first_input[producers]]
    alike = (index == index[:, :1]) & (places == places[:, :1])
    return np.asarray((selects[rows.operation[producers]] & alike).all(axis=1))


def _children(
    target: Target, families: Families, nodes: Nodes, members: Integers, rows: Lists, reached: Lists
) -> tuple[Flags, Lists]:
    """For each child: whether it takes the node whole, as the right parameter; and its record."""
    pairings, own = (
        _CHILDREN[nodes.distribution.name],
        nodes.value[members].reshape(len(members), -1),
    )
    suits = np.zeros(len(rows.items), dtype=bool)
    places, records = [], []
    possible = families.among(rows.items, *pairings)
    for group in np.unique(families.group[rows.items[possible]]):
        children, chosen = (
            target.graph.nodes[group],
            possible & (families.group[rows.items] == group),
        )
        child = families.member[rows.items[chosen]]
        arrays = [
            array[child].reshape(len(child), -1) for array in (children.value, *children.parameters)
        ]
        parameter = arrays.pop(1 + pairings[children.distribution.name])
        if parameter.shape[1] != own.shape[1]:
            continue
        asked = np.hstack([parameter, *arrays])
        questions = Lists(asked.reshape(-1), rows.where(chosen).first * asked.shape[1])
        fits, switched = np.ones(len(child), dtype=bool), np.zeros(len(child), dtype=bool)
        for element in range(own.shape[1]):
            kinds = dependences(target, lists_of(own[:, element]), reached, questions).reshape(
                asked.shape
            )
            fits &= (kinds[:, element] | FREE == SAME | FREE) & (
                np.delete(kinds, element, 1) == FREE
            ).all(1)
            switched |= kinds[:, element] != SAME
        if (switched := switched & fits).any():
            theirs = own[rows.owners[chosen]]
            fits[switched] = _chosen_together(target, parameter[switched], theirs[switched])
        suits[chosen] = fits
        data = np.hstack(arrays if children.distribution.name == "dmnorm" else arrays[:1])
        lengths = np.full(len(child), _HEAD + data.shape[1])
        places.append(np.flatnonzero(chosen))
        records.append(
            np.column_stack(
                [lengths, families.count[rows.items[chosen]], parameter[:, [0, -1]], data]
            )
        )
    sizes = [np.full(len(record), record.shape[1]) for record in records]
    every = Lists(joined(records), np.cumsum(np.concatenate([[0], *sizes, [0]])))
    which = np.full(len(suits), len(every.first) - 2)  # the last list is empty
    which[joined(places)] = np.arange(len(every.first) - 2)
    return suits, every.take(which)
