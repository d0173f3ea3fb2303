"""An experiment that is only planned."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bugsflow.api.arguments import Texts
from bugsflow.api.building import template
from bugsflow.api.model import Model
from bugsflow.errors import InputError
from bugsflow.inputs.columns import evaluate_column
from bugsflow.inputs.table import Column
from bugsflow.inputs.trait_table import trait_table
from bugsflow.tpc.catalogue import find_curve
from bugsflow.tpc.design import planned_temperatures, stand_ins
from bugsflow.tpc.likelihoods import find_likelihood, plain_likelihood
from bugsflow.tpc.rows import Curve

_STAND_IN = "planned trait"


@dataclass(frozen=True)
class Design:
    """What `bugsflow.design` gives. It can be simulated from, but has no data to fit."""

    stand_in: Model = field(repr=False)  # its trait's values mean nothing


def design(
    curve: str | Curve,
    temps: Any = None,
    replicates: Any = 1,
    *,
    table: Any = None,
    temp: str | None = None,
    where: Texts = (),
    temp_unit: str | None = None,
    sheet: str | None = None,
    likelihood: str | None = None,
    **options: Any,
) -> Design:
    """A curve for `replicates` rows at each of `temps`, or for the rows of a `table`.

    The options are those of `template`. `trials`, `se` and `sample_size` may be numbers.
    """
    if (temps is None) == (table is None):
        remedy = "Give either --temps, such as 15,20,25,30,35, or a table with --data."
        raise InputError("at which temperatures?", remedy)
    if observed := sorted(options.keys() & {"trait", "never", "censored"}):
        remedy = "Leave it out. To censor simulated values, give --follow-up."
        raise InputError(f"a design has no values yet, so it has no {observed[0]}", remedy)
    if table is None:
        table, temp = {"temp": planned_temperatures(temps, replicates)}, "temp"
        temp_unit = temp_unit or "celsius"
    elif np.any(np.not_equal(replicates, 1)):
        raise InputError("a table has a row for each replicate", "Leave it out.", "--replicates")
    for name in options.keys() & {"trials", "se", "sample_size"}:
        options[name] = None if options[name] is None else str(options[name])
    found = find_curve(curve)
    plain = plain_likelihood(options.get("trials") is not None, options.get("prior_set", ""))
    chosen = find_likelihood(likelihood or found.likelihood or plain)
    reciprocal = options.get("link", "").lower() == "reciprocal"

    read = trait_table(
        table, temp, "1", [where] if isinstance(where, str) else where, temp_unit, sheet
    )
    rows, values = read.rows, np.full(read.rows.rows.max(initial=0) + 1, np.nan)
    values[rows.rows] = stand_ins(
        evaluate_column(rows, read.temp, "--temp"), found, chosen, reciprocal
    )
    rows = replace(rows, columns=rows.columns | {_STAND_IN: Column(_STAND_IN, values)})
    columns: dict[str, Any] = {"temp": read.temp, "trait": _STAND_IN, "temp_unit": "celsius"}
    never = [np.inf] * reciprocal
    return Design(template(curve, rows, likelihood=chosen.name, never=never, **columns, **options))
