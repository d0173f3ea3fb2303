"""Cross-validate fits of the same observations."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from bugsflow.analysis.checks.folds import folds_of
from bugsflow.analysis.checks.result import VALIDATION_COLUMNS, Validation
from bugsflow.analysis.checks.validation import score_of, side_by_side, validated
from bugsflow.analysis.comparison import APART
from bugsflow.analysis.criteria import criteria_of
from bugsflow.api.fit import Fit
from bugsflow.api.frames import frame, warn
from bugsflow.api.ranking import check_named
from bugsflow.errors import InputError
from bugsflow.inputs.tables import as_table, read_table
from bugsflow.sampler.samples import Settings


def cross_validate(
    fits: Fit | Mapping[str, Fit],
    folds: int | None = None,
    *,
    by: str | None = None,
    table: Any = None,
    seed: int = 1,
    cores: int | None = None,
) -> Any:
    """A DataFrame of how well each fit's model predicts data that it was not fitted to.

    The data are split into `folds` (10 unless given), or into the groups of the column `by`. A
    curve needs its `table` again, unless `by` is its temperature or one of its groupings.
    `attrs` holds the `statement` of the ranking, and each model's `elpd` by fold.
    """
    named = {fits.model.name: fits} if isinstance(fits, Fit) else fits
    check_named(named)
    observed = [_observed(name, fit) for name, fit in named.items()]
    if not named:
        raise InputError("there is nothing to cross-validate", "Give a fit, or several by name.")
    if len(set(observed)) > 1:
        raise InputError(APART.message, APART.remedy)
    if table is not None:
        table = read_table(table) if isinstance(table, str | PathLike) else as_table(table)  # type: ignore[arg-type]
    models = {name: fit.model for name, fit in named.items()}
    first = next(iter(models.values()))
    split, found = folds_of(first, first._graph, folds, by, seed, table), []
    for name, model in models.items():
        settings = Settings(seed, len(named[name].samples.deviance), cores=cores)
        count = range(len(split.labels))
        scores = [score_of(model, model._graph, split, fold, settings) for fold in count]
        found.append(validated(Validation("", "", name), split, scores))
    found = side_by_side(found, observed)
    warn(notice for one in found for notice in one.warnings)
    rows = [(one.model, *one.record) for one in found]
    result = frame(rows, columns=["model", *VALIDATION_COLUMNS]).set_index("model")
    result.attrs["statement"] = next((one.statement for one in found if one.statement), "")
    result.attrs["elpd"] = {
        one.model: dict(zip(one.labels, one.by_fold.tolist(), strict=True)) for one in found
    }
    return result.sort_values("cvic", kind="stable")


def _observed(name: str, fit: Fit) -> str:
    if fit.whole:
        raise InputError(f"{name} is one group of a pooled fit", "Cross-validate the whole fit.")
    if (criteria := criteria_of(fit.model, fit.samples)[0]) is None:
        raise InputError(f"{name} has no observations to leave out", "Give it observed data.")
    return criteria.observed
