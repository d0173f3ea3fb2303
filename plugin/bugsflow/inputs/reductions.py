"""`mean(y)`, `max(y)` and their like, in expressions over data that may have missing values."""

from dataclasses import replace

import numpy as np

from bugsflow.arrays import Arrays
from bugsflow.errors import InputError
from bugsflow.expressions.constant import evaluate
from bugsflow.language.tree import Call, Expression, Variable, parts

_REDUCTIONS = ("mean", "sum", "prod", "sd", "var", "min", "max")


def without_na_rm(call: Call) -> Call:
    """`mean(y, na.rm = TRUE)` as `mean(y[!is.na(y)])`."""
    match call:
        case Call(name, given, (("na.rm", Variable("TRUE" | "T")),)) if name in _REDUCTIONS:
            span = call.span
            every = Call("c", given, span=span)
            known = Call("!", (Call("is.na", (every,), span=span),), span=span)
            return replace(call, arguments=(Call("[", (every, known), span=span),), keywords=())
    return call


def refuse_spread_gaps(expression: Expression, arrays: Arrays) -> None:
    """For a result that is missing throughout: one gap in `mean(y)` is enough for that."""
    for call in reversed(_reductions(expression)):
        gaps = np.isnan(evaluate(Call("c", call.arguments, span=call.span), arrays))
        if gaps.any() and not gaps.all():
            raise InputError(
                f"this has no value, since {gaps.sum():,} of its {gaps.size:,} values "
                f"{'is' if gaps.sum() == 1 else 'are'} missing",
                f"To leave them out, write {call.span.text.removesuffix(')')}, na.rm = TRUE).",
                call.span,
            )


def refuse_capping(expression: Expression, arrays: Arrays) -> None:
    """`max(y, 0)` reads as a floor for each row, but would give all rows the greatest y."""
    for call in _reductions(expression):
        is_of_several = call.name in ("min", "max") and len(call.arguments) > 1
        if is_of_several and any(evaluate(each, arrays).size > 1 for each in call.arguments):
            inside = call.span.text.partition("(")[2]
            raise InputError(
                f"{call.name} gives one value for all the rows together",
                f"For each row's own, write p{call.name}({inside}. "
                f"For that one value, write {call.name}(c({inside}).",
                call.span,
            )


def _reductions(expression: Expression) -> list[Call]:
    """Outer ones first."""
    calls = (part for part in parts(expression) if isinstance(part, Call))
    return [call for call in calls if call.name in _REDUCTIONS]
