"""Priors borrowed from another fit of the same curve.

As in Shocket and others (2020), a gamma distribution is fitted to each parameter's draws, and its
shape and rate are multiplied by a weight: the mean stays, and the variance is divided by it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bugsflow.analysis.curves import CurveDraws
from bugsflow.analysis.derived.draws import interval_of
from bugsflow.analysis.derived.result import Borrowed, Borrowing
from bugsflow.analysis.lent_prior import LentPrior
from bugsflow.analysis.problem import Loan, Problem
from bugsflow.analysis.records import Notice
from bugsflow.analysis.summaries import summarise
from bugsflow.arrays import Floats, Integers
from bugsflow.errors import InputError, suggestion
from bugsflow.inputs.table import listed
from bugsflow.language.parser import parse_statement
from bugsflow.language.tree import Stochastic
from bugsflow.tpc.laws import Law
from bugsflow.tpc.measurements import Measurements
from bugsflow.tpc.rows import CELSIUS
from bugsflow.tpc.template import ChosenPrior, Template

# A gamma cannot go below zero, and piles up there if its shape is small. So where zero is nothing
# special to the priors, a gamma within three standard deviations of it gives way to a normal.
_LEAST_SHAPE = 9
_CONFLICT = 3  # standard deviations between a prior and the fit without it
_DRAWN = 2000


def gamma_shape(draws: Floats) -> float:
    """By maximum likelihood, under which the gamma's mean is that of the draws."""
    from scipy.special import digamma, polygamma

    gap = float(-np.log(draws / draws.mean()).mean())
    shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(4 if shape < 1e6 else 0):  # past that, the start is exact and the steps round
        shape -= (math.log(shape) - digamma(shape) - gap) / (1 / shape - polygamma(1, shape))
    return float(shape)


def lent_parameters(
    own: Template, lender: Template, weight: float, named: Sequence[str], *, keep_given: bool
) -> list[str]:
    """The parameters to borrow for: those named or else all of the curve's, but with `keep_given`
    not those whose priors the user gave."""
    if not 0 < weight < math.inf:
        remedy = "Give 1 for the lender's own certainty, or 0.1 for ten times its variance."
        raise InputError(f"a weight cannot be {weight:g}", remedy, "--weight")
    if own.measurements.group or lender.measurements.group:
        remedy = "Pooled groups inform each other already. Fit them apart, or do not borrow."
        raise InputError("priors are not borrowed by or from all of a pooled fit", remedy, "--from")
    if (own.curve.name, own.curve.mean) != (lender.curve.name, lender.curve.mean):
        cause = f"a {own.curve.name} curve cannot borrow from this {lender.curve.name} curve"
        raise InputError(cause, "Fit the same curve, with the same constants, to both.", "--from")
    names = [parameter.name for parameter in own.curve.parameters]
    for name in named:
        if name not in names:
            remedy = f"{suggestion(name, names)}Its parameters are {', '.join(names)}."
            raise InputError(f"{own.curve.name} has no parameter {name}", remedy, "--parameters")
    given = {prior.parameter.name for prior in own.priors if keep_given and prior.origin == "user"}
    if chosen := [name for name in names if (name in named if named else name not in given)]:
        return chosen
    remedy = "Remove some of those priors, or name the `parameters` to borrow for."
    raise InputError("every parameter has a prior of its own, so none is borrowed", remedy)


def refuse_shared_rows(own: Measurements, lender: Measurements, same_file: bool | None) -> None:
    """Rows that informed the prior would count twice. `same_file` is None if it is not known."""
    lines, here, there = np.intersect1d(own.lines, lender.lines, return_indices=True)
    if same_file is None:
        alike = np.array_equal(own.trait[here], lender.trait[there])
        same_file = (
            own.source == lender.source
            and np.array_equal(own.temp[here], lender.temp[there])
            and (alike or (own.source != "table" and own.trait_name != lender.trait_name))
        )
    if not (same_file and len(lines)):
        lines = _copied_lines(own, lender)
    if len(lines):
        raise InputError(
            f"{len(lines):,} of the rows would inform both the prior and the fit "
            f"({own.source}, line{'s' * (len(lines) > 1)} {listed(lines, 5)})",
            "They would count twice. Leave them out of the lender with `where`, or borrow from "
            "other_groups.",
            "--from",
        )


def _copied_lines(own: Measurements, lender: Measurements) -> Integers:
    """The rows of one table that stand in another, where values are too fine to agree by chance."""
    ours, theirs = (rows.temp + 1j * np.where(rows.never, 0, rows.trait) for rows in (own, lender))
    fine = [pairs[pairs.imag % 1 != 0] for pairs in (ours, theirs)]
    few, many = sorted(fine, key=len)
    is_copy = len(few) >= 4 and len(set(many)) >= 0.8 * len(many) and np.isin(few, many).all()
    return np.sort(own.lines[np.isin(ours, few)]) if is_copy else np.empty(0, int)


def with_loan[P: Problem](
    own: P, theirs: Problem, lender: CurveDraws, name: str, weight: float, parameters: Sequence[str]
) -> P:
    """The model with priors from the lender's draws in place of its own."""
    assert own.curve is not None
    chosen = {prior.parameter.name: prior for prior in lender.template.priors}
    lent, priors = {}, []
    for prior in own.curve.priors:
        if (on := prior.parameter.name) in parameters:
            lent[on] = _lent_prior(prior, chosen[on], lender.parameters[on], weight)
            prior = replace(prior, statement=f"{on} ~ {lent[on].text}", origin="borrowed")
        priors.append(prior)
    curve = own.curve.with_priors(priors)
    rows = (lender.template.measurements, *(theirs.loan.rows if theirs.loan else ()))
    return replace(
        own,
        text=curve.text,
        parsed=None,
        monitors=curve.monitors,
        curve=curve,
        loan=Loan(own, name, weight, lent, lender.samples.verdict.outcome == "converged", rows),
    )


def _lent_prior(own: ChosenPrior, theirs: ChosenPrior, draws: Floats, weight: float) -> LentPrior:
    parameter = own.parameter
    if not draws.std():
        cause = f"the lender's draws of {parameter.name} do not vary"
        raise InputError(cause, "Leave it out of the `parameters` to borrow for.")
    # A user's range stands. A default one follows the data, so the lender's counts as well.
    ranges = [_range(own)] if own.origin == "user" else [_range(own), _range(theirs)]
    lower, upper = min(ends[0] for ends in ranges), max(ends[1] for ends in ranges)
    mean = float(draws.mean())
    if draws.min() > 0:
        shape = weight * gamma_shape(draws)
        is_scale = parameter.unit != CELSIUS and own.target != parameter.name
        if lower >= 0 or is_scale or shape >= _LEAST_SHAPE:
            return LentPrior(True, mean, mean**2 / shape, lower, upper)
    return LentPrior(False, mean, float(draws.var()) / weight, lower, upper)


def _range(prior: ChosenPrior) -> tuple[float, float]:
    if prior.target != prior.parameter.name:
        return 0 if prior.parameter.positive else -math.inf, math.inf
    statement = parse_statement(prior.statement)
    assert isinstance(statement, Stochastic)
    return Law.of(statement, {}, "jags").range


def borrowing_of(loan: Loan, informed: CurveDraws, alone: CurveDraws, interval: float) -> Borrowing:
    """A fit with its borrowed priors, beside the fit without them."""
    parameters = [
        _borrowed(name, prior, informed, alone, interval) for name, prior in loan.priors.items()
    ]
    notices = []
    if alone.samples.verdict.outcome != "converged":
        message = (
            "The fit without borrowed priors, which is drawn for comparison, did not converge."
        )
        notices.append(Notice("unborrowed-not-converged", message, "Its figures are rough."))
    if apart := [
        name
        for (name, prior), row in zip(loan.priors.items(), parameters, strict=True)
        if abs(prior.mean - row.alone.mean)
        > _CONFLICT * math.sqrt(prior.variance + row.alone.sd**2)
    ]:
        message = f"The borrowed prior of {' and of '.join(apart)} disagrees with these data."
        remedy = "Check that both measure the same thing in the same unit, or lower the weight."
        notices.append(Notice("prior-conflict", message, remedy))
    coldest, hottest = informed.measured
    grid = np.linspace(coldest - 10, hottest + 10, 121)
    with_it, without = (
        interval_of(np.array([fit.mean(temp) for temp in grid[:, None]]), interval)
        for fit in (informed, alone)
    )
    rows = tuple(parameters)
    return Borrowing(loan.lender, loan.weight, rows, grid, with_it, without, tuple(notices))


def _borrowed(
    name: str, prior: LentPrior, informed: CurveDraws, alone: CurveDraws, interval: float
) -> Borrowed:
    draws = [fit.samples.monitors[name].draws for fit in (informed, alone)]
    with_it, without = (summarise([name], each, np.zeros(1, bool), interval)[0] for each in draws)
    # Without the prior, a long tail would leave the rest no room.
    ends = np.array([np.quantile(draws[0], [0.002, 0.998]), np.quantile(draws[1], [0.1, 0.8])])
    least, greatest = min(ends.min(), prior.mean), max(ends.max(), prior.mean)
    margin = (greatest - least) / 5
    start, stop = max(least - margin, prior.lower), min(greatest + margin, prior.upper)
    x = np.linspace(start, stop, 162)[1:-1]
    thinned = [each.ravel()[:: max(1, each.size // _DRAWN)] for each in draws]
    return Borrowed(prior.text, x, prior.density(x), with_it, without, *thinned)
