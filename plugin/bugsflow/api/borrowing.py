"""Borrow a curve's priors from another fit."""

from collections.abc import Sequence

from bugsflow.analysis.borrowing import lent_parameters, refuse_shared_rows, with_loan
from bugsflow.api.arguments import several
from bugsflow.api.fit import Fit
from bugsflow.api.frames import warn
from bugsflow.api.model import Model
from bugsflow.errors import InputError


def borrow(
    model: Model, lender: Fit, weight: float = 1, parameters: str | Sequence[str] = ()
) -> Model:
    """A curve with priors from a fit of the same curve to other rows.

    Each prior has the mean of the lender's draws, and their variance divided by `weight`. Unless
    `parameters` are named, all the curve's are borrowed for but those that were given priors.
    """
    if not (isinstance(lender, Fit) and model.curve and lender.model.curve):
        remedy = "Give a model from bugsflow.template, and then a fit of another."
        raise InputError("priors are borrowed from a fitted curve, by a curve", remedy)
    if model.loan:
        raise InputError("this model has borrowed already", "Start from the one without a loan.")
    named = several(parameters)
    lent = lent_parameters(model.curve, lender.model.curve, weight, named, keep_given=True)
    earlier = lender.model.loan.rows if lender.model.loan else ()
    for rows in (lender.model.curve.measurements, *earlier):
        refuse_shared_rows(model.curve.measurements, rows, None)
    if lender.verdict.outcome != "converged":
        warn(["The priors come from a fit that did not converge."])
    rows = lender.model.curve.measurements
    name = f"{len(rows.temp):,} rows of {rows.source}"
    return with_loan(model, lender.model, lender.curve_draws, name, weight, lent)
