"""Log densities as probabilities, where that spares a logarithm and cannot underflow.

A weight is a pair of terms, `exp(log) * chance`. A chance that is NaN counts as 0.
"""

import math

import numpy as np

from bugsflow.arrays import Integers
from bugsflow.graph.rows import NONE
from bugsflow.native.jit import compiled, inlined, lean
from bugsflow.sampler.summing.terms import (
    ADD,
    CHANCE,
    DEGREE,
    DENSITY,
    DIVIDE,
    EXP,
    FOLD,
    GREATEST_DEGREE,
    IFELSE,
    LESS,
    LOG,
    LOG1P,
    LOG_PER_DEGREE,
    MINUS_INFINITY,
    MULTIPLY,
    NEGATIVE,
    NUMBER,
    ONE,
    PARENT,
    SUBTRACT,
    TIMES,
    VALUE,
    ZERO,
    Terms,
    applied,
    enter_few,
    folded,
    kind_of,
    number,
    operand_of,
    span,
    widened,
)

STAYS_LOG = -2  # in place of a chance
_PARTS = 64  # of one density that are looked at
_LONGEST_PRODUCT = 2 * _PARTS
WORK = 3 * _PARTS + 1 + _LONGEST_PRODUCT
_LEAST_LOG = -500.0  # below this a chance is 0, before it can lose digits
_POOLED_DEGREE = 4  # a term that is repeated more than this has a logarithm of its own


@inlined
def degree_of(terms: Terms, term: int) -> float:
    return terms.numbers[term, DEGREE]


@lean
def _power(terms: Terms, base: int, exponent: int) -> int:
    result = ONE
    for bit in range(7, -1, -1):
        result = applied(terms, MULTIPLY, result, result, NONE) if result != ONE else ONE
        if exponent >> bit & 1:
            result = applied(terms, MULTIPLY, result, base, NONE)
    return result


@inlined
def _factor_of(terms: Terms, part: int) -> int:
    """exp(part) for a logarithm or a small multiple of one, and otherwise NONE."""
    exponent = 1.0
    if MULTIPLY <= kind_of(terms, part) <= TIMES:
        exponent = terms.numbers[operand_of(terms, part, 0), VALUE]
        part = operand_of(terms, part, 1)
    if not (LOG <= kind_of(terms, part) <= LOG1P and 1 <= exponent <= GREATEST_DEGREE):
        return NONE
    if exponent % 1:
        return NONE
    x = widened(operand_of(terms, part, 0))
    if kind_of(terms, part) == LOG1P:
        if kind_of(terms, x) == NEGATIVE:
            x = applied(terms, SUBTRACT, ONE, operand_of(terms, x, 0), NONE)
        else:
            x = applied(terms, ADD, ONE, x, NONE)
    if kind_of(terms, x) == DIVIDE and operand_of(terms, x, 0) == ZERO:
        return ZERO
    positive = applied(terms, IFELSE, applied(terms, LESS, ZERO, x, NONE), x, ZERO)
    return _power(terms, positive, int(exponent))


@lean
def _exponential(terms: Terms, density: int, work: Integers) -> int:
    parts, guards, factors = work[:_PARTS], work[_PARTS:], work[2 * _PARTS :]
    parts[0] = density
    listed, done, guarded, found, constant, plain = 1, 0, 0, 0, 0.0, True
    while done < listed:
        part, done = parts[done], done + 1
        kind, inside = kind_of(terms, part), terms.operands[span(terms, part)]
        if kind == NUMBER:
            constant += terms.numbers[part, VALUE]
        elif listed + len(inside) > _PARTS:
            plain = False
        elif kind == IFELSE and inside[2] == MINUS_INFINITY:
            guards[guarded], parts[listed] = inside[0], inside[1]
            guarded, listed = guarded + 1, listed + 1
        elif kind == ADD or kind == FOLD + ADD:
            for operand in inside:
                parts[listed], listed = operand, listed + 1
        elif kind == SUBTRACT:
            parts[listed], listed = inside[0], listed + 1
            if kind_of(terms, inside[1]) == NUMBER:
                constant -= terms.numbers[inside[1], VALUE]
            else:
                plain = False
        else:
            factors[found] = _factor_of(terms, part)
            if factors[found] == ZERO:
                return ZERO
            plain &= factors[found] != NONE
            found += 1
    if not math.isfinite(constant):
        return ZERO
    if not plain or abs(constant) > GREATEST_DEGREE * LOG_PER_DEGREE:
        return STAYS_LOG
    factors[found] = number(terms, math.exp(constant))
    for guard in guards[:guarded]:
        factors[0] = applied(terms, IFELSE, guard, factors[0], ZERO)
    chance = folded(terms, widened(MULTIPLY), factors[: found + 1])
    return chance if degree_of(terms, chance) <= GREATEST_DEGREE else STAYS_LOG


@inlined
def chance_of(terms: Terms, density: int, work: Integers) -> int:
    """exp(density) as a term, which is ZERO if it surely is, or else STAYS_LOG."""
    if terms.facts[density, CHANCE] == NONE:
        terms.facts[density, CHANCE] = _exponential(terms, widened(density), work)
    return terms.facts[density, CHANCE]


@inlined
def exponentiate(terms: Terms, density: int) -> None:
    """Make a density's chance one factor, which the many edges that have it can share."""
    chance = terms.facts[density, CHANCE]
    if chance == STAYS_LOG or kind_of(terms, chance) == FOLD + MULTIPLY:
        is_large = applied(terms, LESS, number(terms, _LEAST_LOG), density, NONE)
        chance = applied(terms, IFELSE, is_large, applied(terms, EXP, density, NONE, NONE), ZERO)
        terms.facts[density, CHANCE] = chance


@inlined
def log_of(terms: Terms, chance: int) -> int:
    density = applied(terms, LOG, chance, NONE, NONE)
    if kind_of(terms, density) == LOG:
        terms.facts[density, CHANCE] = chance
    return density


@lean
def multiply_out(
    terms: Terms, densities: Integers, counts: Integers, logs: Integers, work: Integers
) -> tuple[int, int]:
    """The weight of some densities. Gives how many `logs` it has written, and the chance."""
    factors = work[WORK - _LONGEST_PRODUCT :]
    written, held, degree = 0, 0, 0.0
    for at in range(len(densities)):
        chance, count = chance_of(terms, densities[at], work), widened(counts[at])
        if chance == STAYS_LOG or count * max(degree_of(terms, chance), 0.1) > GREATEST_DEGREE:
            times = number(terms, float(count))
            logs[written] = applied(terms, MULTIPLY, times, densities[at], NONE)
            written += 1
            continue
        chance = _power(terms, widened(chance), count)
        inside = terms.operands[span(terms, chance)]
        flattens = kind_of(terms, chance) == FOLD + MULTIPLY and len(inside) <= _PARTS
        if degree + degree_of(terms, chance) > GREATEST_DEGREE or held >= _PARTS:
            logs[written] = log_of(terms, folded(terms, widened(MULTIPLY), factors[:held]))
            written, held, degree = written + 1, 0, 0.0
        for place in range(len(inside) if flattens else 1):
            factors[held], held = inside[place] if flattens else chance, held + 1
        degree += degree_of(terms, chance)
    return written, folded(terms, widened(MULTIPLY), factors[:held])


@compiled
def pooled(terms: Terms, densities: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """DENSITY terms with counts, for the sum of some densities that are sorted by PARENT.

    Rare chances of one parent share a logarithm, which widens no blanket by much.
    """
    work, logs = np.empty(WORK, dtype=np.int32), np.empty(len(densities) + 1, dtype=np.int32)
    rare, repeats = np.empty_like(densities), np.empty_like(counts)
    found, found_counts = np.empty(2 * len(logs), np.int32), np.ones(2 * len(logs), np.int32)
    total, held, constant = 0, 0, 0.0
    for at, density in enumerate(densities):
        if kind_of(terms, density) == NUMBER:
            constant += counts[at] * terms.numbers[density, VALUE]
        elif counts[at] <= _POOLED_DEGREE and chance_of(terms, density, work) != STAYS_LOG:
            rare[held], repeats[held], held = density, counts[at], held + 1
        else:
            found[total], found_counts[total], total = density, counts[at], total + 1
        last = at + 1 == len(densities)
        if held and (
            last or terms.facts[densities[at + 1], PARENT] != terms.facts[density, PARENT]
        ):
            written, chance = multiply_out(terms, rare[:held], repeats[:held], logs, work)
            logs[written], held = log_of(terms, chance), 0
            for log in logs[: written + 1]:
                found[total], total = log, total + 1
    found[total] = number(terms, constant)
    for at in range(total + 1):
        found[at] = enter_few(terms, DENSITY, found[at], NONE, NONE)
    return found[: total + 1], found_counts[: total + 1]
