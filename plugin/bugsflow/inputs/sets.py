"""`--set`: add a value that is worked out from the data."""

from dataclasses import replace

import numpy as np

from bugsflow.arrays import Integers
from bugsflow.errors import InputError, suggestion
from bugsflow.expressions.constant import R_CONSTANTS, evaluate
from bugsflow.inputs.columns import EQUALITIES, known_label
from bugsflow.inputs.data import Data
from bugsflow.inputs.reductions import refuse_spread_gaps, without_na_rm
from bugsflow.inputs.table import listed, matching_names
from bugsflow.language.conditions import is_condition, with_tests
from bugsflow.language.parser import parse_statement
from bugsflow.language.tree import Call, Deterministic, Expression, Number, String, Variable, parts
from bugsflow.library import lookup


def apply_set(data: Data, text: str, logical: set[str]) -> str:
    """Add or replace the value that `text` defines, and return its name.

    `logical`, the names that hold TRUE and FALSE, is kept up to date.
    """
    statement = parse_statement(text, "--set")
    if not isinstance(statement, Deterministic) or statement.link or statement.target.indices:
        remedy = "Write a plain name, = and its value, such as N = length(y)."
        raise InputError("this does not give a name a value", remedy, statement.span)
    name, value = statement.target.name, with_tests(_resolved(statement.value, data), logical)
    values = evaluate(value, data.arrays)
    if np.isnan(values).all():
        refuse_spread_gaps(value, data.arrays)
    (logical.add if is_condition(value, logical) else logical.discard)(name)
    data.consumed.update(
        {part.name for part in parts(value) if isinstance(part, Variable)} - {name}
    )

    # A plain copy keeps its labels.
    labels = data.labels.get(value.name) if isinstance(value, Variable) else None
    lines = _lines_of(value, data)
    data.labels.pop(name, None)
    data.lines.pop(name, None)
    if lines is not None and lines.shape == values.shape:
        data.lines[name] = lines
    data.faults.pop(name, None)
    data.arrays[name], data.origins[name] = values, "--set"
    if labels:
        data.labels[name] = labels
    return name


def _lines_of(expression: Expression, data: Data) -> Integers | None:
    """The lines of a table, if each value is worked out from one of them, as in `y - mean(y)`."""
    found = []
    for part in parts(expression):
        if isinstance(part, Variable) and part.name in data.arrays:
            if any(part.indices):
                return None
            if data.arrays[part.name].size > 1:
                found.append(data.lines.get(part.name))
        # A function of a whole array may put its values in another order.
        elif (
            isinstance(part, Call)
            and not lookup.is_elementwise(part.name)
            and evaluate(part, data.arrays).size > 1
        ):
            return None
    return found[0] if found and all(lines is found[0] for lines in found) else None


def _resolved(expression: Expression, data: Data) -> Expression:
    """The expression with the data's own spelling of each name, and a code for each label."""
    match expression:
        case String():
            remedy = 'Compare it with a column of labels, as in sex == "male".'
            raise InputError("this text is not a number", remedy, expression.span)
        case Variable(name, indices):
            if name in R_CONSTANTS and name not in data.origins:
                return expression
            resolved = tuple(index and _resolved(index, data) for index in indices)
            return replace(expression, name=_name(expression, data), indices=resolved)
        case Call() if (plain := without_na_rm(expression)) is not expression:
            return _resolved(plain, data)
        case Call(name, arguments, keywords):
            if name in EQUALITIES:
                arguments = _compared(arguments, data)
            return replace(
                expression,
                arguments=tuple(_resolved(argument, data) for argument in arguments),
                keywords=tuple((key, _resolved(value, data)) for key, value in keywords),
            )
    return expression


def _name(variable: Variable, data: Data) -> str:
    name = variable.name
    found = [name] if name in data.origins else matching_names(name, data.lines)
    if len(found) != 1:
        remedy = f"{suggestion(name, data.origins)}They have {listed(data.origins) or 'nothing'}."
        raise InputError(f"the data have no {name}", remedy, variable.span)
    if found[0] in data.faults:
        raise data.faults[found[0]]
    return found[0]


def _compared(sides: tuple[Expression, ...], data: Data) -> tuple[Expression, ...]:
    """Two columns of labels, or one and typed labels, are compared by label and not by code."""
    names = [_name(s, data) for s in sides if isinstance(s, Variable) and s.name not in R_CONSTANTS]
    coded = [name for name in names if name in data.labels]
    if not coded:
        return sides
    if len({data.labels[name] for name in coded}) > 1:
        remedy = "Their codes do not correspond: make the comparison a column of the table."
        raise InputError(f"{' and '.join(coded)} have different labels", remedy, sides[0].span)
    codes = {label: float(code) for code, label in enumerate(data.labels[coded[0]], 1)}

    def code(side: Expression) -> Expression:
        if isinstance(side, String):
            label = known_label(side, codes, coded[0], data.origins[coded[0]])
            return Number(codes[label], span=side.span)
        if isinstance(side, Call) and side.name == "c":
            return replace(side, arguments=tuple(map(code, side.arguments)))
        return side

    return tuple(map(code, sides))
