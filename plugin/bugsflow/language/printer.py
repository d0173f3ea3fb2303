"""A tree to BUGS text that parses to the same tree, with no more brackets than it needs."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from bugsflow.language.operators import BINDING, COMPARISONS, PREFIXES, WINBUGS_BINDING
from bugsflow.language.tokens import NAME
from bugsflow.language.tree import (
    Call,
    Choice,
    Deterministic,
    Expression,
    Loop,
    Number,
    Program,
    Statement,
    String,
    Variable,
)

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"})
_PLAIN_NAME = re.compile(rf"(?!(?:for|in|if|else)$){NAME}")


def format_program(program: Program) -> str:
    lines = []
    if program.declarations:
        lines.append(f"var {_listed(program.declarations)};")
    if program.data:
        lines.append(f"data {_block(program.data, '')}")
    return "\n".join([*lines, f"model {_block(program.model, '')}\n"])


def format_statement(statement: Statement, indent: str = "") -> str:
    """The statement, with `indent` before each of its lines but the first."""
    if isinstance(statement, Loop):
        head = f"for ({_name(statement.counter)} in {format_expression(statement.over)})"
        return f"{head} {_block(statement.body, indent)}"
    if isinstance(statement, Choice):
        text = f"if ({format_expression(statement.condition)}) {_block(statement.then, indent)}"
        return f"{text} else {_block(statement.otherwise, indent)}" if statement.otherwise else text
    left = format_expression(statement.target)
    if statement.link:
        left = f"{_name(statement.link)}({left})"
    if isinstance(statement, Deterministic):
        return f"{left} <- {format_expression(statement.value)}"
    text = f"{left} ~ {format_expression(statement.distribution)}"
    bounds = statement.bounds
    return f"{text} {bounds.kind}({_listed([bounds.lower, bounds.upper])})" if bounds else text


def format_expression(expression: Expression) -> str:
    match expression:
        case Number(value):
            return repr(float(value)).removesuffix(".0").replace("inf", "Inf").replace("nan", "NaN")
        case String(value):
            return f'"{value.translate(_ESCAPES)}"'
        case Variable(name, indices):
            return f"{_name(name)}[{_listed(indices)}]" if indices else _name(name)
        case Call("", ()):
            return ""
        case Call("[", (whole, *indices)):
            is_call = isinstance(whole, Call) and whole.name not in BINDING and whole.name != "["
            return f"{_bracketed(whole, not is_call)}[{_listed(indices)}]"
        case Call(name, (operand,)) if name in PREFIXES:
            return PREFIXES[name] + _bracketed(operand, _binding(operand) < BINDING[name])
        case Call(name, (left, right)) if name in BINDING:
            gap = "" if name in (":", "^") else " "
            first = _bracketed(left, _needs_brackets(left, name, on_left=True))
            second = _bracketed(right, _needs_brackets(right, name, on_left=False))
            return f"{first}{gap}{name}{gap}{second}"
    written = [format_expression(argument) for argument in expression.arguments]
    written += [f"{_name(key)} = {format_expression(each)}" for key, each in expression.keywords]
    return f"{_name(expression.name)}({', '.join(written)})"


def _block(statements: Iterable[Statement], indent: str) -> str:
    inner = indent + "  "
    lines = [f"{inner}{format_statement(statement, inner)}\n" for statement in statements]
    return f"{{\n{''.join(lines)}{indent}}}"


def _listed(expressions: Iterable[Expression | None]) -> str:
    return ", ".join([format_expression(each) if each else "" for each in expressions])


@lru_cache(maxsize=1024)
def _name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f"`{name}`"


def _bracketed(expression: Expression, needed: bool) -> str:
    text = format_expression(expression)
    return f"({text})" if needed else text


def _binding(expression: Expression) -> float:
    if isinstance(expression, Number) and math.copysign(1, expression.value) < 0:
        return BINDING["negative"]
    return BINDING.get(expression.name, math.inf) if isinstance(expression, Call) else math.inf


def _needs_brackets(operand: Expression, operator: str, on_left: bool) -> bool:
    inner, outer = _binding(operand), BINDING[operator]
    if inner == BINDING[":"] and outer > WINBUGS_BINDING[":"]:
        return True  # `(1:n) - 1` then means the same in every dialect.
    if inner == outer:
        return operator in COMPARISONS or on_left == (operator == "^")
    return inner < outer and (on_left or inner != BINDING["negative"])
