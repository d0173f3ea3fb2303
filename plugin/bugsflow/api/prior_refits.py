"""A fit beside its refits under other priors."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from bugsflow.analysis.curves import trait_summaries
from bugsflow.analysis.diagnosis import summary_of
from bugsflow.analysis.prior_results import Refit, Refits
from bugsflow.analysis.prior_swap import with_other_priors
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.result import Results
from bugsflow.analysis.traits import FRACTIONS
from bugsflow.api.arguments import Texts, several
from bugsflow.api.frames import frame, warn
from bugsflow.api.posterior import Posterior
from bugsflow.errors import InputError
from bugsflow.report.numbers import estimate
from bugsflow.user_files import saving

ORIGINAL = "original"
COLUMNS = (
    "priors",
    "parameter",
    "label",
    "mean",
    "sd",
    "median",
    "lower",
    "upper",
    "shift",
    "verdict",
    "flag",
)
_MOVED = 0.5  # posterior SDs
_RESIZED = 1.5  # times as wide, or as narrow


@dataclass(frozen=True, eq=False)
class PriorRefits[F: Posterior]:
    """What `Fit.sensitivity` gives. `fits` has each fit by name, with `original` first."""

    fits: Mapping[str, F]
    statements: Mapping[str, Sequence[str]] = field(repr=False)

    def summary(self, interval: float = 0.95) -> Any:
        """A DataFrame with a row for each parameter or trait under each set of priors."""
        found = self.result(interval)
        warn(found.warnings)
        return frame([*table_rows(found)], columns=COLUMNS).set_index(["parameter", "priors"])

    def report(self, path: str | PathLike[str], interval: float = 0.95) -> None:
        """Write the comparison as one HTML file that works offline."""
        from bugsflow.report.page import write_report

        extras = {"sensitivity": (self.result(interval),)}
        with saving(path) as temporary:
            write_report(Results((), interval, extras=extras), temporary)

    def result(self, interval: float) -> Refits:
        """The same as plain data."""
        name = Path(self.fits[ORIGINAL].model.name).stem
        refits = [
            described(fit, key, self.statements.get(key, ()), interval, FRACTIONS)
            for key, fit in self.fits.items()
        ]
        return Refits(name, "", name, (), *side_by_side(refits))


def prior_refits[F: Posterior](
    fit: F, priors: Mapping[str, Texts], sample: Callable[[Problem], F]
) -> PriorRefits[F]:
    if fit.whole:
        raise InputError("a pooled group has no priors of its own", "Refit the whole pooled fit.")
    if not isinstance(priors, Mapping):
        remedy = 'Give each set a name, as in {"wide": "mu ~ dnorm(0, 0.001)"}.'
        raise InputError("the other priors have no names", remedy)
    check_names(priors)
    texts = {name: several(given) for name, given in priors.items()}
    models = {name: model_to_refit(fit, given) for name, given in texts.items()}
    return PriorRefits({ORIGINAL: fit} | {n: sample(model) for n, model in models.items()}, texts)


def check_names(priors: Collection[str]) -> None:
    if ORIGINAL in priors:
        raise InputError(f"{ORIGINAL} is what the fit's own priors are called", "Rename this set.")


def model_to_refit(fit: Posterior, texts: Sequence[str]) -> Problem:
    model = with_other_priors(fit.model, texts)
    if model.curve or model.monitors:
        return model
    # The default monitors would drop a node that is no longer stochastic.
    names = [
        name
        for elements in (monitor.elements for monitor in fit.samples.monitors.values())
        for name in (
            [elements.variable]
            if len(elements.positions) == math.prod(elements.shape)
            else elements.names
        )
    ]
    return replace(model, monitors=tuple(names))


def described(
    fit: Posterior, name: str, texts: Sequence[str], interval: float, fractions: Sequence[float]
) -> Refit:
    rows = summary_of(fit.model, fit.samples, interval)[0]
    rows = [row for row in rows if row.parameter != "deviance"]
    traits = []
    if fit.model.curve:
        taken = {row.parameter for row in rows}
        traits = [
            replace(row, parameter=f"trait.{row.parameter}") if row.parameter in taken else row
            for row in trait_summaries(fit.model, fit.curve_draws, interval, fractions)[0]
        ]
    return Refit(name, tuple(texts), fit.verdict.outcome, (*rows, *traits), len(rows), ())


def side_by_side(fits: Sequence[Refit]) -> tuple[tuple[Refit, ...], tuple[Notice, ...]]:
    """The fits with their shifts from the first, and what those mean."""
    own = {row.parameter: row for row in fits[0].rows}
    shifted = [
        replace(fit, shifts=tuple(_shift(row, own.get(row.parameter)) for row in fit.rows))
        for fit in fits
    ]
    return tuple(shifted), tuple(notice for fit in shifted[1:] for notice in _notices(fit, own))


def table_rows(found: Refits) -> Iterator[tuple[Any, ...]]:
    """Each quantity's rows stand together."""
    rows: dict[str, list[tuple[Any, ...]]] = {}
    for fit in found.fits:
        for row, shift in zip(fit.rows, fit.shifts, strict=True):
            estimates = (getattr(row, column) for column in COLUMNS[1:-3])
            own = fit.priors, *estimates, shift, fit.verdict, row.flag
            rows.setdefault(row.parameter, []).append(own)
    return (row for each in rows.values() for row in each)


def _shift(row: Summary, original: Summary | None) -> float:
    return (row.median - original.median) / original.sd if original and original.sd else math.nan


def _notices(fit: Refit, own: Mapping[str, Summary]) -> Iterator[Notice]:
    if fit.verdict != "converged":
        message = f"The refit under the priors '{fit.priors}' did not converge."
        yield Notice("not-converged", message, "Do not rely on its estimates. Try more --draws.")
    changes = []
    ranked = sorted(fit.main, key=_greatest_first)
    for row, shift in sorted(ranked, key=lambda pair: not fit.is_asked_about(pair[0].parameter)):
        original = own.get(row.parameter)
        if abs(shift) > _MOVED:
            assert original
            before, after = (estimate(each.median, original) for each in (original, row))
            changes.append(f"{row.parameter} moves from {before} to {after}")
        elif original and row.upper > row.lower and original.upper > original.lower:
            ratio = (row.upper - row.lower) / (original.upper - original.lower)
            if not 1 / _RESIZED < ratio < _RESIZED:
                changes.append(f"the interval of {row.parameter} is {ratio:.2g} times as wide")
    if changes:
        message = (
            f"The results depend on the priors. Under '{fit.priors}', {'; '.join(changes[:3])}."
        )
        message += f" In all, {len(changes):,} quantities change." * (len(changes) > 3)
        yield Notice("prior-refit", message, "Report both, and say why you prefer one.")


def _greatest_first(pair: tuple[Summary, float]) -> float:
    return 0 if math.isnan(pair[1]) else -abs(pair[1])
