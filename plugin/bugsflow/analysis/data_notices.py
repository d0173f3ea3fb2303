"""What is thin or odd about the rows that a curve was fitted to."""

from collections.abc import Iterator

import numpy as np

from bugsflow.analysis.records import Notice
from bugsflow.inputs.table import listed, lookalikes
from bugsflow.tpc.measurements import Grouping, Measurements
from bugsflow.tpc.template import Template

_USUAL_CODES = (999, 1000, 9999, 10000, 99999)
_FEW_LEVELS = 2


def data_notices(template: Template) -> Iterator[Notice]:
    curve, found = template.curve, template.measurements
    temp, heights = found.temp, found.heights
    if (levels := len(np.unique(temp))) <= len(curve.parameters):
        message = (
            f"The trait was measured at only {levels} temperature{'s' * (levels > 1)}, and the "
            f"curve has {len(curve.parameters)} parameters, so the data cannot test its shape."
        )
        yield Notice("few-temperatures", message, "Treat the traits as tentative.")
    floored = not curve.can_be_negative or template.response.bounds[0] >= 0
    if floored and (negative := int((heights < 0).sum())):
        message = f"{negative} of {len(temp)} values are negative, but the curve cannot be."
        remedy = "They count as scatter about the curve. If they are real, choose another curve."
        yield Notice("negative-values", message, remedy)
    if (heights[temp <= curve.zero_up_to] > 0).any():
        message = (
            f"The trait is above zero at or below {curve.zero_up_to:g} °C, "
            f"where a {curve.name} curve is always zero."
        )
        yield Notice("outside-domain", message, "Prefer another curve.")
    # Pooled groups may differ from each other, and each is checked for itself.
    for column in found.descriptions if not found.group else ():
        if len(labels := _mixed(column, found)) > 1:
            message = f"{column.name} is not the same in every row: {listed(labels, 6)}."
            remedy = "Keep one with --where, fit them apart with --by, or convert them in --trait."
            yield Notice("mixed-traits", message, remedy)
    if code := _suspected_code(found):
        message = f"{found.trait_name} is {code:g} in some rows, far above all its other values."
        remedy = f"If that is a code for no development, use --link reciprocal --never {code:g}."
        yield Notice("suspected-code", message, remedy)
    for grouping in filter(None, (found.group, *found.random)):
        for note in lookalikes(grouping.name, grouping.labels):
            yield Notice("data", f"{note}.")
        if (count := len(grouping.labels)) <= _FEW_LEVELS:
            message = (
                f"{grouping.name} has only {count} level{'s' * (count > 1)}, so the prior sets how "
                "much levels differ, and with it the width of the population's intervals."
            )
            yield Notice("few-levels", message, "Give the sd parameters priors of your own.")


def _mixed(column: Grouping, found: Measurements) -> list[str]:
    # Some tables explain each 0 or 1 in the unit's column: "1 = survived".
    if np.isin(found.trait, (0, 1)).all() and len(np.unique(2 * column.codes + found.trait)) <= 2:
        return []
    labels = {label.casefold(): label for label in column.labels if label != "NA"}
    return list(labels.values())


def _suspected_code(found: Measurements) -> float:
    values = np.unique(found.trait[~found.never])
    if len(values) > 1 and values[-1] in _USUAL_CODES and values[-1] > 4 * values[-2] > 0:
        return float(values[-1])
    return 0
