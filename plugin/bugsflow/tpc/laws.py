"""A `~` statement whose arguments are plain numbers, such as most priors."""

from dataclasses import dataclass

import numpy as np

from bugsflow.arrays import Arrays, Floats
from bugsflow.errors import InputError
from bugsflow.expressions.constant import evaluate
from bugsflow.graph.calls import distribution_of, named_arguments
from bugsflow.language.parser import parse_expression
from bugsflow.language.printer import format_expression
from bugsflow.language.statements import names_in
from bugsflow.language.tree import Dialect, Expression, Stochastic
from bugsflow.library.draws import draw
from bugsflow.library.lookup import parameter_names
from bugsflow.library.rows import Distribution


@dataclass(frozen=True)
class Law:
    """NaN stands for an argument or bound that is not a known number."""

    row: Distribution
    given: dict[str, Expression]  # not one that is given another way, as a precision by `sd =`
    data: Arrays
    lower: Floats | None
    upper: Floats | None

    @classmethod
    def of(cls, statement: Stochastic, data: Arrays, dialect: Dialect) -> "Law":
        call, bounds = statement.distribution, statement.bounds
        row = distribution_of(call, [dialect])
        ends = (bounds.lower, bounds.upper) if bounds else (None, None)
        lower, upper = (None if end is None else _number(end, data) for end in ends)
        return cls(row, named_arguments(call, row) or {}, data, lower, upper)

    @property
    def arguments(self) -> list[Floats]:
        return [*map(self._argument, parameter_names(self.row))]

    @property
    def range(self) -> tuple[float, float]:
        """The least and greatest value: infinite where there is none, or it is not known."""
        ends = [None if end is None else parse_expression(end) for end in self.row.support]
        named = {n: self._argument(n) for n in names_in(ends) & {*parameter_names(self.row)}}
        least, greatest = (_number(end, named) if end else np.nan for end in ends)
        lower, upper = (np.nan if end is None else end for end in (self.lower, self.upper))
        least, greatest = np.fmax(least, lower), np.fmin(greatest, upper)
        return float(np.fmax(least, -np.inf)), float(np.fmin(greatest, np.inf))

    def draws(self, count: int) -> Floats:
        """The same draws every time; NaN if an argument is not known."""
        arguments = [np.broadcast_to(argument, count) for argument in self.arguments]
        return draw(self.row, np.random.default_rng(0), arguments, self.lower, self.upper)

    def _argument(self, name: str) -> Floats:
        return _number(self.given[name], self.data) if name in self.given else np.array(np.nan)


def limits_of(statement: Stochastic) -> tuple[str | None, str | None]:
    """A statement's least and greatest value, as a number or an expression of other nodes."""
    law, bounds = Law.of(statement, {}, "jags"), statement.bounds
    cuts = (bounds.lower, bounds.upper) if bounds else (None, None)
    limits = []
    for known, cut, end in zip(law.range, cuts, law.row.support, strict=True):
        moving = [each for each in (cut, law.given.get(end or "")) if each and names_in([each])]
        fixed = f"{known:.15g}" if np.isfinite(known) else None
        limits.append(format_expression(moving[0]) if moving else fixed)
    return limits[0], limits[1]


def _number(expression: Expression, data: Arrays) -> Floats:
    try:
        value = evaluate(expression, data)
    except InputError:  # it depends on other nodes, or on a loop's counter
        return np.array(np.nan)
    return value.reshape(()) if value.size == 1 else np.array(np.nan)
