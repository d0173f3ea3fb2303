"""What a row of the table of functions, and of the table of distributions, holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bugsflow.arrays import Floats, Shape
from bugsflow.language.tree import DIALECTS, Dialect
from bugsflow.library.formula import Term

# How far from symmetric a matrix may be, relative to its diagonal, and still count as rounding.
ASYMMETRY = 1e-7

# "correlation-factor": upper triangular, with a positive diagonal and columns of length 1.
type Constraint = Literal[
    "simplex", "positive-definite", "fixed-sum", "zero-sum", "correlation-factor"
]


@dataclass(frozen=True, eq=False)
class Function:
    """A function or operator, defined by one of `formula`, `pytensor`, `fold` and `routine`.

    `parameters` are written as in BUGS: `x` is a scalar, `v[]` a vector and `M[,]` a matrix.
    `v[*]` takes any shape, and a last `v[...]` takes any number of arguments, joined into one
    vector. A function of scalars alone applies to arrays element by element.
    """

    name: str
    parameters: tuple[str, ...]
    # In BUGS, over the parameters, other functions and the primitives: "1 / (1 + exp(-x))".
    formula: str | None = None
    # Scalar PyTensor variables to one. For a `routine`: the same routine on PyTensor tensors.
    pytensor: Callable[..., Any] | None = None
    # Combine `formula`, applied to each element of the array arguments, into one number.
    fold: Literal["add", "multiply", "minimum", "maximum"] | None = None
    # `routine(result, *arguments)` fills `result`. Plain Python on arrays, which numba compiles.
    routine: Callable[..., None] | None = None
    # The shape of a routine's result from its arguments' shapes; None if they do not fit.
    shape: Callable[..., Shape | None] | None = None
    dialects: tuple[Dialect, ...] = DIALECTS
    aliases: tuple[str, ...] = ()
    # The function that undoes this one, where this one may be a link on the left of `<-`.
    inverse: str | None = None
    # In place of `formula`, for the rows that are made from the table of distributions.
    terms: Callable[..., Term] | None = None


@dataclass(frozen=True, eq=False)
class Distribution:
    """A distribution: its BUGS parameters, and the PyMC distribution that they stand for.

    In every BUGS expression below, `x` is the value and the parameters go by their names.
    """

    name: str
    parameters: tuple[str, ...]  # as for a function: "mu", "mu[]", "P[,]"
    # PyTensor parameters to an unnamed PyMC distribution. None if PyMC has no such thing.
    to_pymc: Callable[..., Any] | None
    # `draw(rng, *parameters)`, on arrays with any number of leading axes, all broadcast alike.
    # None for an improper distribution. Call it through `draws.draw`, which keeps parameters
    # that are not `valid` from it. Other invalid parameters give NaN, never an exception.
    draw: Callable[..., Floats] | None
    # The least and greatest value, each a BUGS expression of the parameters, or None.
    support: tuple[str | None, str | None] = (None, None)
    discrete: bool = False
    # What the parameters must satisfy, in words, for error messages: "tau must be positive".
    requires: str = ""
    # The same in BUGS, where the value and the parameters are all scalars: "tau > 0".
    valid: str | None = None
    # The log density in BUGS, where it cannot come from PyMC: it has none, it is unstable, or
    # the value or a parameter is an array. NaN or -inf outside the support and for bad parameters,
    # except that `densities` applies a scalar row's `support`, `discrete` and `valid` itself.
    density: str | None = None
    # Likewise log P(X <= x) and log P(X > x), each with a small absolute error in both tails.
    log_cdf: str | None = None
    log_survival: str | None = None
    # Names for parts of those three texts, in a scalar row. Each may use the ones before it.
    where: Mapping[str, str] = field(default_factory=dict)
    # For an array value: the parameter with the same shape, and what ties the elements together.
    shaped_like: str | None = None
    constraint: Constraint | None = None
    # Where no parameter has the value's shape: a BUGS expression for each of its dimensions.
    shape: tuple[str, ...] = ()
    # In BUGS: whether the constraint holds at all, and which of the value's elements are always 0.
    constrained_if: str | None = None
    fixed_at_zero: str | None = None
    # The value is this BUGS expression of the parameters, with no randomness (`dinterval`).
    equals: str | None = None
    dialects: tuple[Dialect, ...] = DIALECTS
    aliases: tuple[str, ...] = ()
    # nimble's other ways to give the parameters: all the names in a call, in order, and for each
    # parameter not among them its BUGS expression. {("mean", "sd"): {"tau": "1 / sd^2"}}
    keywords: Mapping[tuple[str, ...], Mapping[str, str]] = field(default_factory=dict)
