"""Results as pandas tables, and notices as Python warnings."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from bugsflow.analysis.records import Criteria, Notice, Summary
from bugsflow.errors import FitWarning

CRITERIA = ("n", "dic", "p_d", "p_v", "waic", "p_waic", "looic", "p_loo")


def frame(rows: Any, **options: Any) -> Any:
    import pandas

    return pandas.DataFrame(rows, **options)


def records_frame(kind: type, rows: Iterable[Any]) -> Any:
    """With a column for each field of a dataclass."""
    columns = [field.name for field in fields(kind)]
    return frame(list(map(attrgetter(*columns), rows)), columns=columns)


def summary_frame(rows: Sequence[Summary]) -> Any:
    return records_frame(Summary, rows).set_index("parameter")


def criteria_row(criteria: Criteria | None) -> dict[str, float]:
    if criteria is None:
        return dict.fromkeys(CRITERIA, float("nan")) | {"n": 0}
    return {name: getattr(criteria, name) for name in CRITERIA}


def warn(notices: Iterable[Notice | str]) -> None:
    """Warn at the line that called the caller."""
    for notice in notices:
        warnings.warn(str(notice), FitWarning, stacklevel=3)
