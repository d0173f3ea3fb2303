"""Conditions: as an index, one picks the elements for which it holds, as in R."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

from bugsflow.language.operators import COMPARISONS
from bugsflow.language.tree import Call, Expression, Located, Number, Program, Variable

_TESTS = (*COMPARISONS, "&&", "||", "!", "%in%", "is.na")


def is_condition(expression: Expression | None, logical: Collection[str]) -> bool:
    """Whether R would give it as TRUE and FALSE, if the `logical` names hold those."""
    match expression:
        case Variable(name):
            return name in logical or name in ("TRUE", "FALSE", "NA")
        case Call("c", passed) | Call("ifelse", (_, *passed)):
            passed = [*passed, *(value for _, value in expression.keywords)]
            return all(is_condition(each, logical) for each in passed)
        case Call("rep" | "t" | "[", (whole, *_)):
            return is_condition(whole, logical)
    return isinstance(expression, Call) and expression.name in _TESTS


def as_test(condition: Expression) -> Call:
    return Call("==", (condition, Number(1, span=condition.span)), span=condition.span)


def with_tests[T: Program | Expression](tree: T, logical: Collection[str]) -> T:
    """With `y[alive == 1]` for `y[alive]`, since the evaluator knows only numbers."""

    def by_name(given: Expression) -> bool:
        return is_condition(given, logical) and not is_condition(given, ())

    def index(given: Expression | None) -> Expression | None:
        return as_test(given) if given and by_name(given) else given

    def rewritten(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(rewritten, part))
        if not isinstance(part, Located | Program):
            return part
        inside = {each.name: rewritten(getattr(part, each.name)) for each in fields(part)}
        if isinstance(part, Variable):
            inside["indices"] = tuple(map(index, inside["indices"]))
        elif isinstance(part, Call) and part.name == "[":
            whole, *indices = inside["arguments"]
            inside["arguments"] = (whole, *map(index, indices))
        return replace(part, **inside)

    result: T = rewritten(tree)
    return result
