"""The sum over all values of a component's nodes, as terms.

The nodes are taken one by one. A state is the terms that later rows still need, so all the ways
that lead to the same terms are one state, and ways that the data rule out are dropped. Summing
from the last layer back then gives each state's weight: for a chain, this is the backward
algorithm of hidden Markov models (Rabiner 1989, Proceedings of the IEEE 77, 257-286).
"""

from typing import NamedTuple

import numpy as np

from bugsflow.arrays import Flags, Integers
from bugsflow.graph.rows import NONE
from bugsflow.native.jit import inlined, lean
from bugsflow.sampler.summing.cloning import Source, clone
from bugsflow.sampler.summing.components import Layers
from bugsflow.sampler.summing.terms import (
    ADD,
    CHANCE,
    DEGREE,
    EXP,
    FULL,
    GREATEST_DEGREE,
    KEY,
    LARGEST,
    MULTIPLY,
    NUMBER,
    ONE,
    RESULT,
    SUBTRACT,
    SUM_OF_PAIRS,
    SUM_OF_TRIPLES,
    TERMS,
    ZERO,
    Terms,
    applied,
    enter,
    folded,
    kind_of,
    number,
    operand_of,
    widened,
)
from bugsflow.sampler.summing.weights import (
    STAYS_LOG,
    WORK,
    chance_of,
    degree_of,
    exponentiate,
    log_of,
    multiply_out,
)

# A component is left to Gibbs sampling if it needs more states in a layer than this (or than a
# node has values), or these many times the reading, or the distinct densities, of a Gibbs sweep.
_MOST_STATES = 256
_MOST_READS = 32
_MOST_DENSITIES = 2
_FREE_DENSITIES = 16
# The first components pay for densities that later ones share, out of this much of a whole sweep.
_SHARED_DENSITIES = 0.25

# How a row's density enters a weight. By default it is a chance where that spares a logarithm.
AS_LOG, AS_CHANCE = 1, 2
# Of a state. It is dead if its chance is ZERO.
_KEY, _FIRST_EDGE, _LOG, _CHANCE, _FIRST_OPTION = range(5)
# Of an edge: its node's value, the state that it leads to, its densities, and their weight.
_VALUE, _NEXT, _FIRST_DENSITY, _EDGE_LOG, _EDGE_CHANCE = range(5)
# Of an option, which is an edge as drawing needs it. NEXT is the first option of the next state.
# Its weight is the product of three terms, and all its state's options have the same TOTAL.
VALUE, NEXT, LAST, TOTAL, FACTORS = range(5)
OPTIONS, DENSITIES, _STATES, _CREDIT = range(4)


class Trellis(NamedTuple):
    # Of the component in hand:
    states: Integers
    edges: Integers
    edge_densities: Integers
    first_state: Integers  # of each layer
    # Of all components:
    options: Integers
    densities: Integers  # terms with counts, whose sum replaces the components' own densities
    first_option: Integers  # of each component, or NONE if it is left alone
    used: Integers
    lists: Integers  # room to work
    work: Integers


def new_trellis(room: int, layers: Layers, longest_list: int) -> Trellis:
    def table(*shape: int) -> Integers:
        return np.empty(shape, dtype=np.int32)

    return Trellis(
        table(room, 5),
        table(room, 5),
        table(2 * room),
        table(len(layers.address) + 2),
        table(room, FACTORS + 3),
        table(room, 2),
        np.full(len(layers.first) - 1, NONE, dtype=np.int32),
        np.array([0, 0, 0, _SHARED_DENSITIES * layers.evaluations.sum()], dtype=np.int64),
        table(4, longest_list + 3 * int(layers.size.max()) + 2),
        table(WORK),
    )


@lean
def _follow(
    source: Source, terms: Terms, rows: Integers, forms: Integers, found: Integers, work: Integers
) -> tuple[int, int, int]:
    """Clone a layer's rows. Gives how many densities it `found`, or NONE if one is impossible;
    how many of them are new; and how much it read."""
    count, new, reads, known = 0, 0, 0, terms.used[TERMS]
    for row in rows:
        term = clone(source, terms, widened(row))
        reads += min(source.rows.start[row + 1] - source.rows.start[row], 32)
        if source.rows.first_output[row] == source.rows.first_input[row]:
            if chance_of(terms, term, work) == ZERO:
                return NONE, new, reads
            if forms[row] == AS_LOG:
                terms.facts[term, CHANCE] = STAYS_LOG
            elif forms[row] == AS_CHANCE:
                exponentiate(terms, term)
            found[count], count = term, count + 1
            new += term >= known and kind_of(terms, term) != NUMBER
    return count, new, reads


@inlined
def _carried(source: Source, layers: Layers, layer: int, before: Integers, after: Integers) -> int:
    """List the addresses that are known `after` a layer and needed later, and count them."""
    count, rows = 0, source.rows
    for address in before:
        after[count] = address
        count += layers.last_use[address] > layer
    after[count] = layers.address[layer]
    count += layers.last_use[layers.address[layer]] > layer
    for row in layers.rows.items[layers.rows.first[layer] : layers.rows.first[layer + 1]]:
        for address in rows.table[rows.first_output[row] : rows.first_input[row]]:
            after[count] = address
            count += layers.last_use[address] > layer
    return count


@lean
def _unfold(
    source: Source, terms: Terms, layers: Layers, forms: Integers, trellis: Trellis, component: int
) -> bool:
    """List a component's states and edges, unless they cost too much."""
    states, edges, lists = trellis.states, trellis.edges, trellis.lists
    reads_left = _MOST_READS * layers.reads[component]
    new_left = _MOST_DENSITIES * layers.evaluations[component] + _FREE_DENSITIES
    # A key remembers its latest state by a number that goes on counting across components.
    offset = trellis.used[_STATES]
    first, end, edge, filled, widest = 0, 1, 0, 0, _MOST_STATES
    before = lists[0, :0]
    states[0, _KEY] = ZERO
    for layer in range(layers.first[component], layers.first[component + 1]):
        rows = layers.rows.items[layers.rows.first[layer] : layers.rows.first[layer + 1]]
        after = lists[layer % 2]
        after = after[: _carried(source, layers, layer, before, after)]
        trellis.first_state[layer], count = first, end
        widest = max(widest, layers.size[layer])
        for state in range(first, end):
            states[state, _FIRST_EDGE] = edge
            for at, address in enumerate(before):
                source.bound[address] = operand_of(terms, states[state, _KEY], at)
            for value in range(layers.low[layer], layers.low[layer] + layers.size[layer]):
                if edge + 3 > len(edges) or filled + len(rows) > len(trellis.edge_densities):
                    terms.used[FULL] = 1
                    return False
                source.bound[layers.address[layer]] = number(terms, float(value))
                room = trellis.edge_densities[filled:]
                found, new, reads = _follow(source, terms, rows, forms, room, trellis.work)
                reads_left, new_left = reads_left - reads - len(after), new_left - new
                if new_left < 0 <= trellis.used[_CREDIT] + new_left:
                    trellis.used[_CREDIT], new_left = trellis.used[_CREDIT] + int(new_left), 0.0
                if min(reads_left, new_left) < 0 or count - end > widest or terms.used[FULL]:
                    return False
                if found == NONE:
                    continue
                for at, address in enumerate(after):
                    lists[2, at] = source.bound[address]
                key = enter(terms, widened(KEY), lists[2, : len(after)])
                if terms.used[FULL]:
                    return False
                if terms.facts[key, RESULT] < offset + end:
                    terms.facts[key, RESULT], states[count, _KEY] = offset + count, key
                    count += 1
                    trellis.used[_STATES] = offset + count
                edges[edge, _VALUE], edges[edge, _NEXT] = value, terms.facts[key, RESULT] - offset
                edges[edge, _FIRST_DENSITY] = filled
                edge, filled = edge + 1, filled + found
        first, end, before = end, count, after
    trellis.first_state[layers.first[component + 1]] = first
    states[first, _FIRST_EDGE], states[first, _FIRST_OPTION] = edge, NONE
    states[first, _LOG], states[first, _CHANCE] = ZERO, ONE
    return end > first


@lean
def _set_aside(terms: Terms, trellis: Trellis, density: int, count: int) -> None:
    at = trellis.used[DENSITIES]
    if at == len(trellis.densities):
        terms.used[FULL] = 1
    elif density != ZERO:
        trellis.densities[at, 0], trellis.densities[at, 1] = density, count
        trellis.used[DENSITIES] += 1


@inlined
def _is_open(trellis: Trellis, edge: int) -> bool:
    return trellis.states[trellis.edges[edge, _NEXT], _CHANCE] != ZERO


@lean
def _weigh_edges(
    source: Source, terms: Terms, trellis: Trellis, rows: Integers, first: int, end: int
) -> None:
    """Weigh a layer's edges. A density that they all share needs no summing."""
    edges, listed, states = trellis.edges, trellis.edge_densities, trellis.states
    places, counts, own, logs = (
        trellis.lists[0],
        trellis.lists[1],
        trellis.lists[2],
        trellis.lists[3],
    )
    place, differing = 0, 0
    for row in rows:
        if source.rows.first_output[row] != source.rows.first_input[row]:
            continue
        shared, same, count = NONE, True, source.rows.table[source.rows.start[row]]
        for edge in range(first, end):
            if _is_open(trellis, edge):
                density = listed[edges[edge, _FIRST_DENSITY] + place]
                same, shared = same and shared in (NONE, widened(density)), density
        if not same:
            places[differing], counts[differing], differing = place, count, differing + 1
        elif shared != NONE:
            _set_aside(terms, trellis, widened(shared), widened(count))
        place += 1
    degree = 0.0
    for edge in range(first, end):
        if _is_open(trellis, edge):
            for at in range(differing):
                own[at] = listed[edges[edge, _FIRST_DENSITY] + places[at]]
            written, chance = multiply_out(terms, own[:differing], counts, logs, trellis.work)
            edges[edge, _EDGE_LOG] = folded(terms, widened(ADD), logs[:written])
            edges[edge, _EDGE_CHANCE], degree = chance, max(degree, degree_of(terms, chance))
    # Each state is rescaled by itself, so that none is lost beside a far likelier one.
    for edge in range(first, end):
        state = states[edges[edge, _NEXT]]
        if state[_CHANCE] > ONE and degree + degree_of(terms, state[_CHANCE]) > GREATEST_DEGREE:
            state[_LOG] = applied(terms, ADD, state[_LOG], log_of(terms, state[_CHANCE]), NONE)
            state[_CHANCE] = ONE


@lean
def _weigh_state(terms: Terms, trellis: Trellis, state: Integers, edges: Integers) -> None:
    """Sum over a state's edges, and list them as options."""
    start, logs, later = trellis.used[OPTIONS], trellis.lists[0], trellis.lists[1]
    options, count, degree = trellis.options[start:], 0, 0.0
    state[_LOG], state[_CHANCE], state[_FIRST_OPTION] = ZERO, ZERO, start
    if len(edges) > len(options):
        terms.used[FULL] = 1
        return
    for edge in edges:
        following = trellis.states[edge[_NEXT]]
        if following[_CHANCE] != ZERO:
            option = options[count]
            option[VALUE], option[NEXT] = edge[_VALUE], following[_FIRST_OPTION]
            option[FACTORS], option[FACTORS + 1] = ONE, edge[_EDGE_CHANCE]
            option[FACTORS + 2] = following[_CHANCE]
            logs[count], later[count], count = edge[_EDGE_LOG], following[_LOG], count + 1
            both = degree_of(terms, edge[_EDGE_CHANCE]) + degree_of(terms, following[_CHANCE])
            degree = max(degree, both)
    if not count:
        return
    shared = later[0] if _all_equal(later[:count]) else ZERO
    for at in range(count if shared == ZERO else 0):
        logs[at] = applied(terms, ADD, logs[at], later[at], NONE)
    largest = logs[0]
    if not _all_equal(logs[:count]):
        largest = enter(terms, widened(LARGEST), logs[:count])
        for at in range(count):
            gap = applied(terms, SUBTRACT, logs[at], largest, NONE)
            options[at, FACTORS] = applied(terms, EXP, gap, NONE, NONE)
    state[_LOG] = applied(terms, ADD, shared, largest, NONE)
    if count == 1:
        total = applied(terms, MULTIPLY, options[0, FACTORS + 1], options[0, FACTORS + 2], NONE)
    else:
        total = _sum_of_products(terms, options[:count], logs)
        terms.numbers[total, DEGREE] = max(degree, terms.numbers[total, DEGREE])
    for at in range(count):
        options[at, LAST], options[at, TOTAL] = at + 1 == count, total
    state[_CHANCE], trellis.used[OPTIONS] = total, start + count


@inlined
def _all_equal(items: Integers) -> bool:
    same = True
    for item in items:
        same &= item == items[0]
    return same


@inlined
def _sum_of_products(terms: Terms, options: Integers, work: Integers) -> int:
    count, width = len(options), 3
    for at in range(count):
        for factor in range(3):
            work[factor * count + at] = options[at, FACTORS + factor]
    # An unscaled sum has nothing but ones for its first factors.
    width -= work[0] == ONE
    kind = SUM_OF_PAIRS if width == 2 else SUM_OF_TRIPLES
    return enter(terms, widened(kind), work[(3 - width) * count : 3 * count])


@lean
def _sum_back(
    source: Source, terms: Terms, layers: Layers, trellis: Trellis, component: int
) -> None:
    states = trellis.states
    for layer in range(layers.first[component + 1] - 1, layers.first[component] - 1, -1):
        rows = layers.rows.items[layers.rows.first[layer] : layers.rows.first[layer + 1]]
        first, end = trellis.first_state[layer], trellis.first_state[layer + 1]
        edge_range = widened(states[first, _FIRST_EDGE]), widened(states[end, _FIRST_EDGE])
        _weigh_edges(source, terms, trellis, rows, edge_range[0], edge_range[1])
        alive, shared, same = 0, NONE, True
        for at in range(first, end):
            state = states[at]
            edges = trellis.edges[state[_FIRST_EDGE] : states[at + 1, _FIRST_EDGE]]
            _weigh_state(terms, trellis, state, edges)
            if state[_CHANCE] != ZERO:
                same, shared = same and (shared == NONE or shared == state[_LOG]), state[_LOG]
                alive += 1
        # What every path shares is set aside: a known state cuts the component in two.
        if alive and same:
            _set_aside(terms, trellis, widened(shared), widened(1))
        for state in states[first:end]:
            state[_LOG] = ZERO if same else state[_LOG]
            if alive == 1 and state[_CHANCE] != ZERO:
                _set_aside(terms, trellis, log_of(terms, state[_CHANCE]), widened(1))
                state[_CHANCE] = ONE
    trellis.first_option[component] = states[0, _FIRST_OPTION]


@lean
def sum_components(
    source: Source,
    terms: Terms,
    layers: Layers,
    opened: Integers,
    forms: Integers,
    chosen: Flags,
    trellis: Trellis,
) -> None:
    """Sum the `chosen` components that are cheap enough. The `opened` rows are cloned first, to
    show what is inside them. `forms` are those of the rows' densities."""
    for row in opened:
        clone(source, terms, widened(row))
    for component in range(len(chosen)):
        if terms.used[FULL]:
            return
        if chosen[component] and _unfold(source, terms, layers, forms, trellis, component):
            _sum_back(source, terms, layers, trellis, component)
