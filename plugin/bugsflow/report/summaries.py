"""Tables of estimates, and the names that they go by."""

import math
import re
from collections.abc import Sequence

from bugsflow.analysis.records import Summary
from bugsflow.analysis.result import Diagnosis, Trace
from bugsflow.diagnostics.verdict import GREATEST_RHAT
from bugsflow.report.blocks import Table, table_of
from bugsflow.report.numbers import estimate, fixed, interval, percent, significant

# Each trait's name in words, and its unit where that is not the measured trait's own.
TRAITS = {
    "topt": ("Optimum temperature", "°C"),
    "rmax": ("Peak value", ""),
    "ctmin": ("Lower thermal limit", "°C"),
    "ctmax": ("Upper thermal limit", "°C"),
}
_FURTHER_TRAITS = {
    "breadth": ("Breadth at 80% of the peak", "°C"),
    "thermal_safety_margin": ("Optimum to upper limit", "°C"),
    "thermal_tolerance": ("Lower to upper limit", "°C"),
    "e_curve": ("Activation energy", "eV"),
    "eh_curve": ("Deactivation energy", "eV"),
    "q10_curve": ("Q10 of the rise", ""),
    "skewness_curve": ("Activation less deactivation", "eV"),
}


def trait_title(row: Summary) -> str:
    if found := re.fullmatch(r"t_(lower|upper)_(.+)", row.parameter):
        return f"{found[1].title()} crossing of {found[2]}% of the peak (°C)"
    words, unit = (TRAITS | _FURTHER_TRAITS).get(row.parameter, (row.label or row.parameter, ""))
    return f"{words} ({unit})" if unit else words


def mixes_poorly(row: Summary) -> bool:
    return "not-converged" in row.flag


def is_element(name: str) -> bool:
    """`b[2]` is, and the user's expression `exp(b[2])` is not."""
    return name.endswith("]") and bool(re.fullmatch(r"[\w.]+\[[\d, ]+\]", name))


def is_event(trace: Trace) -> bool:
    """Of a 0/1 node, such as step(a - b), the mean is the finding and the median says little."""
    return bool(((trace.draws == 0) | (trace.draws == 1)).all())


def key_parameters(diagnosis: Diagnosis, most: int) -> list[Summary]:
    """What a model is most likely about: in a large one, its scalars."""
    rows = [row for row in diagnosis.summary if row.parameter != "deviance"]
    scalars = [row for row in rows if not is_element(row.parameter)]
    return (scalars if scalars and len(rows) > most else rows)[:most]


def parameter_table(rows: Sequence[Summary], share: float) -> Table:
    records = [
        {
            "Parameter": row.parameter,
            "Label": row.label,
            **_estimates(row, share),
            "MCSE": significant(row.mcse_mean, 1),
            # Rounded towards failure, so that a value that misses its limit never shows as on it.
            "Bulk ESS": fixed(row.ess_bulk // 1),
            "Tail ESS": fixed(row.ess_tail // 1),
            "R-hat": fixed(rounded_up(row.rhat), 3),
            "Note": _note(row),
        }
        for row in rows
    ]
    styles = ["poor" if mixes_poorly(row) else "" for row in rows]
    return table_of(records, styles, words=("Parameter", "Label", "Note"))


def trait_table(rows: Sequence[Summary], share: float) -> Table:
    records = [
        {
            "Trait": trait_title(row),
            "Name": row.parameter,
            **_estimates(row, share),
            "Note": _note(row),
        }
        for row in rows
    ]
    return table_of(records, words=("Trait", "Name", "Note"))


def _estimates(row: Summary, share: float) -> dict[str, str]:
    return {
        "Mean": estimate(row.mean, row),
        "SD": significant(row.sd, 2),
        "Median": estimate(row.median, row),
        "Mode": estimate(row.mode, row),
        f"{percent(share)} interval": interval(row.lower, row.upper, row),
        f"{percent(share)} HDI": interval(row.hdi_lower, row.hdi_upper, row),
    }


def _note(row: Summary) -> str:
    note = row.flag.replace("-", " ")
    return note if math.isnan(row.median) else note.replace("undefined", "undefined in some draws")


def rounded_up(rhat: float) -> float:
    return math.ceil(rhat * 1000) / 1000 if GREATEST_RHAT < rhat < math.inf else rhat
