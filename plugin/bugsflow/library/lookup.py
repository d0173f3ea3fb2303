"""Finds the rows that a name stands for, among the built-in ones and those that users add."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal, cast

from bugsflow.errors import InputError, Span, suggestion
from bugsflow.language.tree import Call, Dialect, Expression
from bugsflow.library import functions
from bugsflow.library.rows import Distribution, Function

_NIMBLE_ECOLOGY = ("dOcc", "dDynOcc", "dCJS", "dHMM", "dHMMo", "dDHMM", "dDHMMo", "dNmixture")

_registered: list[Function | Distribution] = []
_forgetters: list[Callable[[], None]] = []


def remembered[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """`functools.cache` for what is made from the tables: it forgets when a row is registered."""
    cached = cache(function)
    _forgetters.append(cached.cache_clear)
    return cast(Callable[P, R], cached)


def _by_name[Row: Function | Distribution](rows: Iterable[Row]) -> dict[str, tuple[Row, ...]]:
    table: dict[str, tuple[Row, ...]] = defaultdict(tuple)
    for row in rows:
        for name in (row.name, *row.aliases):
            table[name] += (row,)
    return dict(table)


@remembered
def _own_functions() -> dict[str, tuple[Function, ...]]:
    added = [row for row in _registered if isinstance(row, Function)]
    return _by_name([*functions.FUNCTIONS, *added])


@remembered
def _distributions() -> dict[str, tuple[Distribution, ...]]:
    from bugsflow.library.distributions import DISTRIBUTIONS

    added = (row for row in _registered if isinstance(row, Distribution))
    return _by_name((*DISTRIBUTIONS, *added))


@remembered
def _distribution_functions() -> dict[str, tuple[Function, ...]]:
    # Imported late: these rows are made by code that looks functions up here.
    from bugsflow.library.distributions import FUNCTIONS
    from bugsflow.library.probability_functions import functions_of

    rows = dict.fromkeys(row for rows in _distributions().values() for row in rows)
    return _by_name((*FUNCTIONS, *(made for row in rows for made in functions_of(row))))


def function_rows(name: str) -> tuple[Function, ...]:
    """Every function of that name or alias, in any dialect and with any number of arguments."""
    return _own_functions().get(name) or _distribution_functions().get(name, ())


def distribution_rows(name: str) -> tuple[Distribution, ...]:
    """Every distribution of that name or alias, in any dialect."""
    return _distributions().get(name, ())


def parameter_names(row: Function | Distribution) -> list[str]:
    return [parameter.partition("[")[0] for parameter in row.parameters]


def takes_arrays(row: Function | Distribution) -> bool:
    return any("[" in parameter for parameter in row.parameters)


def is_elementwise(name: str) -> bool:
    """Whether a function of this name takes single numbers, whichever row is meant."""
    rows = function_rows(name)
    return bool(rows) and not any(map(takes_arrays, rows))


def bind(row: Function, call: Call) -> tuple[Expression, ...] | None:
    """A call's arguments in the row's order, or None if they do not fit it.

    As in R, named arguments go first and the others fill the remaining places.
    """
    if row.parameters and row.parameters[-1].endswith("[...]"):
        fits = len(call.arguments) >= len(row.parameters) and not call.keywords
        return call.arguments if fits else None
    names, named = parameter_names(row), dict(call.keywords)
    unnamed = [name for name in names if name not in named]
    if not len(unnamed) == len(call.arguments) == len(names) - len(call.keywords):
        return None
    given = named | dict(zip(unnamed, call.arguments, strict=True))
    return tuple(given[name] for name in names)


def match_function(call: Call, dialect: Dialect) -> tuple[Function, tuple[Expression, ...]]:
    """The row that a call means, from another dialect if need be, and its arguments in order."""
    rows = sorted(function_rows(call.name), key=lambda row: dialect not in row.dialects)
    if not rows:
        raise unknown_name(call.name, "function", call.span)
    for row in rows:
        if (arguments := bind(row, call)) is not None:
            return row, arguments
    own = [row for row in rows if dialect in row.dialects] or rows
    forms = dict.fromkeys(f"{call.name}({', '.join(row.parameters)})" for row in own[:4])
    raise InputError(
        f"these arguments do not fit {call.name}", f"Write {' or '.join(forms)}.", call.span
    )


def unknown_name(name: str, kind: Literal["function", "distribution"], span: Span) -> InputError:
    """The error for a name that has no row of that kind."""
    from bugsflow.library.distributions import UNSUPPORTED

    function_names = [*_own_functions(), *_distribution_functions(), *functions.REARRANGING]
    how_to_add = f"add the {kind} in Python with bugsflow.register (see docs/functions.md)."
    if kind == "function" and name in functions.UNSUPPORTED:
        cause = f"{name} is a BUGS function that bugsflow does not support"
        return InputError(cause, functions.UNSUPPORTED[name], span)
    if name in UNSUPPORTED:
        cause = f"{name} is a BUGS distribution that bugsflow does not support"
        return InputError(cause, f"Use another, or {how_to_add}", span)
    if name.partition("_")[0] in _NIMBLE_ECOLOGY:
        cause = f"{name} is from nimbleEcology, whose distributions bugsflow does not have"
        remedy = "Write the latent states out with ~, as for JAGS. bugsflow sums them out itself."
        return InputError(cause, remedy, span)
    if kind == "function" and name in _distributions():
        return InputError(f"{name} is a distribution, not a function", "Write ~ before it.", span)
    if kind == "distribution" and name in function_names:
        return InputError(f"{name} is a function, not a distribution", "Write <- before it.", span)
    if kind == "function" and name in function_names:
        cause = f"{name} works on vectors or matrices, and only single numbers are known here"
        return InputError(cause, "Write it out with functions of single numbers.", span)
    known = function_names if kind == "function" else _distributions()
    return InputError(
        f"there is no {kind} called {name}",
        f"{suggestion(name, known)}If it is a nimbleFunction, bugsflow cannot run it: {how_to_add}",
        span,
    )


def registered() -> tuple[Function | Distribution, ...]:
    """The rows that users have added, in order."""
    return tuple(_registered)


def set_registered(rows: list[Function | Distribution]) -> None:
    _registered[:] = rows
    for forget in _forgetters:
        forget()
