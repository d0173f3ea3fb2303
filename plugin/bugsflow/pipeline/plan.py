"""From a config to its list of fits, and from that to batches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from bugsflow.analysis.result import FitResult
from bugsflow.api.building import load, template
from bugsflow.api.model import Model
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.errors import InputError, suggestion
from bugsflow.inputs.columns import text_column
from bugsflow.inputs.table import Table, listed, lookalikes
from bugsflow.inputs.trait_table import TraitTable, trait_table
from bugsflow.inputs.vectraits_columns import citations
from bugsflow.pipeline.config import CurveAnalysis, ModelAnalysis
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.derived_config import OTHER_GROUPS
from bugsflow.pipeline.identities import sampled_digest
from bugsflow.pipeline.kept import digest, fit_checksum
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tables import Named
from bugsflow.report.numbers import counted
from bugsflow.tpc.choice import ALL, choose_curves, left_out_of_all, unsupported
from bugsflow.tpc.custom import custom_curve
from bugsflow.tpc.groupings import grouping_of
from bugsflow.tpc.likelihoods import default_likelihood
from bugsflow.tpc.measurements import TooLittleData
from bugsflow.tpc.overrides import for_likelihood, priors_by_curve
from bugsflow.tpc.rows import Curve
from bugsflow.tpc.selection import Selection, measurements_of

type By = tuple[tuple[str, str], ...]
type Names = tuple[str, str, str]  # the analysis, group and model

_ABOUT_ROWS = {"trials", "link", "never", "censored", "se", "sample_size"}
_PENDING = Verdict("failed", "It was not fitted.")


@dataclass(frozen=True)
class PlannedFit:
    result: FitResult  # its names; and its verdict too, if it is skipped
    model: Model | None = None  # None if it is skipped
    identity: str = ""
    parts: tuple[FitResult, ...] = ()  # the groups of a pooled fit, which share its draws
    loan: "PlannedLoan | None" = None
    earlier: str = ""  # the identity of the same fit at another length, to carry on from
    analysed: str = ""  # the identity of its summaries, criteria and traits
    shown: str = ""  # and of those with their part of the report
    among: int = 1  # the results in its run, which share the room on the page

    @property
    def members(self) -> tuple[FitResult, ...]:
        return self.result, *self.parts

    @property
    def label(self) -> str:
        return title_of(self.result)

    @property
    def fits(self) -> int:
        """How many times it samples, at most."""
        return 2 + self.loan.lender.fits if self.loan else 1


@dataclass(frozen=True)
class PlannedLoan:
    """Priors that are known only once the lender is fitted. Until then a model has its own."""

    lender: PlannedFit
    label: str
    weight: float
    parameters: Sequence[str]
    alone: str  # the identity of the fit without them


def names_of(result: FitResult) -> Names:
    return result.analysis, result.group, result.model


def title_of(result: Named) -> str:
    return ", ".join(dict.fromkeys(filter(None, (result.analysis, result.group, result.model))))


def planned_fits(run: Run) -> list[PlannedFit]:
    custom_curves_of(run)  # one that no analysis uses is checked too
    fits: list[PlannedFit] = []
    for name, analysis in run.config.analyses.items():
        with pointing_into(run.source, ("analyses", name)):
            fits += fits_of(run, name, analysis)
    if fits and not any(fit.model for fit in fits):
        raise InputError(
            f"there is nothing to fit: {fits[0].result.verdict.message}",
            "Check the rows that `where` keeps, and the groups that `by` makes of them.",
        )
    files = (f"draws/{stem}.nc" for stem in file_stems([names_of(fit.result) for fit in fits]))
    return [
        replace(
            fit,
            result=replace(fit.result, draws_file=file),
            parts=tuple(replace(part, draws_file=file) for part in fit.parts),
        )
        if fit.model
        else fit
        for fit, file in zip(fits, files, strict=True)
    ]


def fits_of(run: Run, name: str, analysis: ModelAnalysis | CurveAnalysis) -> list[PlannedFit]:
    """The fits of an analysis, or of a variant of one, before any loan."""
    if isinstance(analysis, CurveAnalysis):
        fits = _curve_fits(name, analysis, custom_curves_of(run))
    else:
        fits = _model_fits(name, analysis)
    return [identified(run, fit) for fit in fits]


def other_groups_fits(run: Run, name: str) -> dict[tuple[str, str], PlannedFit]:
    """By group and model, an analysis's fits to the rows of all its other groups."""
    analysis = run.config.analyses[name]
    assert isinstance(analysis, CurveAnalysis)
    return {
        (fit.result.group, fit.result.model): identified(run, fit)
        for fit in _curve_fits(name, analysis, custom_curves_of(run), of_others=True)
    }


def custom_curves_of(run: Run) -> list[Curve]:
    custom = []
    for name, own in run.config.custom_curves.items():
        with pointing_into(run.source, ("custom_curves", name)):
            custom.append(custom_curve(name, own.formula, own.priors, constants=own.constants))
    return custom


def identified(run: Run, fit: PlannedFit) -> PlannedFit:
    if not fit.model:
        return fit
    identity, earlier = identities_of(run, fit.model)
    return replace(fit, identity=identity, earlier=earlier)


def identities_of(run: Run, model: Model) -> tuple[str, str]:
    """That of a model's fit, and that of a kept fit which it would extend, if there is one."""
    own = run.identity(sampled := sampled_digest(model))
    for extend in reversed(range(run.config.extend)):
        shorter = run.identity(sampled, extend=extend)
        if fit_checksum(run.fit_file(shorter)):
            # One that converged is the very fit that a larger `extend` would give.
            return (own, shorter) if run.unconverged_mark(shorter).exists() else (shorter, "")
    return own, ""


def _model_fits(name: str, analysis: ModelAnalysis) -> Iterator[PlannedFit]:
    stems = Counter(path.stem for path in analysis.models)
    for path in analysis.models:
        model = load(
            path,
            analysis.data,
            which=analysis.which,
            sheet=analysis.sheet,
            set=analysis.set,
            factors=analysis.factors,
            inits=analysis.inits,
            monitors=analysis.monitors,
            steps=analysis.steps,
            dialect=analysis.dialect,
            reference=analysis.reference,
        )
        label = path.stem if stems[path.stem] == 1 else str(path)
        yield PlannedFit(FitResult(name, "", label, _PENDING), model)


def _curve_fits(
    name: str, analysis: CurveAnalysis, custom: list[Curve], of_others: bool = False
) -> Iterator[PlannedFit]:
    curves = choose_curves(analysis.curves, custom, analysis.set, analysis.likelihoods)
    named = {c.name for c in choose_curves([n for n in analysis.curves if n != ALL], custom)}
    priors = priors_by_curve(curves, _prior_lines(analysis))
    read = trait_table(
        analysis.data,
        analysis.temp,
        analysis.trait,
        analysis.where,
        analysis.temp_unit,
        analysis.sheet,
    )
    groups = _groups(read.rows, analysis)
    pooled = analysis.pool != "none"
    units = {"": ((), read.rows)} if pooled else groups
    about_rows = analysis.model_dump(include=_ABOUT_ROWS)
    tables = [rows for _, rows in units.values()]
    usual = _usual_likelihood(analysis, read, tables)
    remarks = tuple(_remarks(analysis, read, tables, named))
    remarks += tuple(f"{note}." for note in lookalikes("/".join(analysis.by), units))
    if not analysis.likelihoods and not all(curve.likelihood for curve in curves):
        remarks += (f"The likelihood is {usual}, the default for these data.",)
    likelihoods: list[str | None] = [*analysis.likelihoods] or [None]
    for (group, (by, rows)), curve, likelihood in product(units.items(), curves, likelihoods):
        likelihood = likelihood or curve.likelihood or usual
        label = f"{curve.name}/{likelihood}" if len(likelihoods) > 1 else curve.name
        result = FitResult(name, group, label, _PENDING, by=by, remarks=remarks)
        if of_others:
            rows = read.rows.take(~np.isin(read.rows.rows, rows.rows))
        try:
            model = template(
                curve,
                rows,
                temp=read.temp,
                trait=read.trait,
                temp_unit="celsius",
                likelihood=likelihood,
                prior_set=analysis.prior_set,
                priors=for_likelihood(priors[curve.name], likelihood, analysis.likelihoods),
                bounds=analysis.bounds or None,
                spread=analysis.spread,
                borrows=bool(analysis.borrow) and not of_others,
                by=analysis.by if pooled else (),
                pool=analysis.pool,
                random=analysis.random,
                **about_rows,
                reference=analysis.reference,
            )
            assert model.curve
            if curve.name not in named and (why := unsupported(curve, model.curve.measurements)):
                raise TooLittleData(why)
        except TooLittleData as reason:
            yield PlannedFit(replace(result, verdict=Verdict("skipped", reason.cause)))
        else:
            thin = dict(model.curve.measurements.skipped)
            parts = [
                replace(result, group=group, by=by) for group, (by, _) in groups.items() if pooled
            ]
            yield PlannedFit(result, model, parts=tuple(p for p in parts if p.group not in thin))
            for part in (part for part in parts if part.group in thin):
                yield PlannedFit(replace(part, verdict=Verdict("skipped", thin[part.group])))


def _usual_likelihood(analysis: CurveAnalysis, read: TraitTable, groups: list[Table]) -> str:
    """One default for all groups: a few shares that happen to be 0 or 1 are no coin tosses."""
    rows = read.rows.take(np.isin(read.rows.rows, np.concatenate([each.rows for each in groups])))
    selection = Selection(read.temp, read.trait, **analysis.model_dump(include=_ABOUT_ROWS))
    return default_likelihood(measurements_of(rows, selection), analysis.prior_set)


def _remarks(
    analysis: CurveAnalysis, read: TraitTable, groups: list[Table], named: set[str]
) -> Iterator[str]:
    yield from read.remarks
    if others := len(read.rows) - sum(map(len, groups)):
        lend = analysis.borrow and analysis.borrow.lender == OTHER_GROUPS
        but = ", but for the priors that they lend" if lend else ""
        yield f"`only` leaves out the {counted(others, 'row')} of other groups{but}."
    if ALL in analysis.curves:
        reasons = left_out_of_all(analysis.likelihoods).items()
        skipped = "; ".join(f"{curve} ({why})" for curve, why in reasons if curve not in named)
        yield f"`all` skips these, which can be asked for by name: {skipped}."
    for citation in citations(read.rows):
        yield f"Data from {citation}."


def _prior_lines(analysis: CurveAnalysis) -> list[str]:
    if not isinstance(analysis.priors, dict):
        return analysis.priors
    return [f"{curve}: {line}" for curve, lines in analysis.priors.items() for line in lines]


def _groups(table: Table, analysis: CurveAnalysis) -> dict[str, tuple[By, Table]]:
    """Each group's `by` values and rows, under its name. A missing value makes a group `NA`."""
    if not analysis.by:
        if analysis.only:
            raise InputError("there are no groups to choose from", "Give `by` as well.", "--only")
        return {"": ((), table)}
    columns = list(dict.fromkeys(table.column(name, "--by").name for name in analysis.by))
    levels, texts = grouping_of(table, columns, "--by"), [text_column(table, c) for c in columns]
    members = np.split(np.argsort(levels.codes, kind="stable"), np.bincount(levels.codes).cumsum())
    groups = {
        name: (
            tuple(
                (column, text[rows[0]] or "NA") for column, text in zip(columns, texts, strict=True)
            ),
            table.take(rows),
        )
        for name, rows in zip(levels.labels, members[:-1], strict=True)
    }
    for name in analysis.only:
        if name not in groups:
            remedy = f"{suggestion(name, groups)}The groups are {listed(groups, 30)}."
            raise InputError(f"there is no group {name}", remedy, "--only")
    wanted = set(analysis.only or groups)
    return {name: group for name, group in groups.items() if name in wanted}


def file_stems(names: Sequence[Names]) -> list[str]:
    """File names that read like the fits' names, but are safe and distinct on any system."""
    stems = ["-".join(map(_plain, dict.fromkeys(filter(None, parts)))) for parts in names]
    counts = Counter(stem.lower() for stem in stems)
    return [
        stem if counts[stem.lower()] == 1 else f"{stem}.{digest(parts)[:8]}"
        for stem, parts in zip(stems, names, strict=True)
    ]


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", letters)[:60].strip("_") or "_"
