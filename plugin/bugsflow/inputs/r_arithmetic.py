"""Arithmetic in a data file of R's, which must come to what R itself makes of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bugsflow.arrays import Arrays, Floats
from bugsflow.expressions.constant import evaluate
from bugsflow.inputs.objects import Logical
from bugsflow.language.conditions import is_condition, with_tests
from bugsflow.language.parser import parse_expression
from bugsflow.language.statements import names_in
from bugsflow.language.tree import Call, Expression, Number, Variable


def value_in_r(text: str, origin: str, assigned: Mapping[str, Any]) -> Floats:
    expression = parse_expression(text, origin)
    known = {name: assigned.get(name) for name in names_in([expression])}
    arrays = {n: v for n, v in known.items() if isinstance(v, np.ndarray) and v.dtype != object}
    logical = {name for name, array in arrays.items() if isinstance(array, Logical)}
    values = _value(_as_in_r(with_tests(expression, logical), arrays), arrays)
    return values.view(Logical) if is_condition(expression, logical) else values


def _value(expression: Expression, arrays: Arrays) -> Floats:
    # nimble's functions take R's arguments: `qnorm` a standard deviation, not a precision.
    return evaluate(expression, arrays, dialect="nimble")


def _as_in_r(expression: Expression, arrays: dict[str, Floats]) -> Expression:
    """The expression without what nimble reads otherwise than R. `arrays` gains such parts."""
    if isinstance(expression, Variable):
        indices = tuple(index and _as_in_r(index, arrays) for index in expression.indices)
        return replace(expression, indices=indices)
    if not isinstance(expression, Call):
        return expression
    call = replace(
        expression,
        arguments=tuple(_as_in_r(argument, arrays) for argument in expression.arguments),
        keywords=tuple((key, _as_in_r(value, arrays)) for key, value in expression.keywords),
    )
    match call:
        case Call(":"):  # counts down too
            return replace(call, name="seq")
        case Call("round", (x,), ()):  # halves go to the even number
            return replace(call, arguments=(x, Number(0, span=call.span)))
        case Call("%%"):  # has the sign of the divisor
            values = evaluate(call, arrays, dialect="jags")
        case Call("rank", (x,), ()):  # ties share the mean of their ranks
            values = _value(x, arrays).ravel("F")
            ends = [np.sort(values).searchsorted(values, side) for side in ("left", "right")]
            values = (ends[0] + ends[1] + 1) / 2
        case _:
            return call
    arrays[name := f" {len(arrays)}"] = values
    return Variable(name, span=call.span)
