"""What there is to export of a fit or an output folder: the draws behind each table's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bugsflow.analysis.archive import load
from bugsflow.analysis.averaging import AVERAGE, AveragedDraws, taking_part
from bugsflow.analysis.columns import Columns
from bugsflow.analysis.curves import CurveDraws
from bugsflow.analysis.expressions import applicable
from bugsflow.analysis.labels import Axis, Labels, axis_labels, element_labels
from bugsflow.analysis.result import FitResult
from bugsflow.analysis.traits import FRACTIONS, temperatures_behind
from bugsflow.api.choices import Choice
from bugsflow.api.derived import Derived
from bugsflow.api.fit import Fit
from bugsflow.arrays import Floats
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.pipeline.combining import derived_of
from bugsflow.pipeline.export_files import Sheet
from bugsflow.pipeline.plan import Names
from bugsflow.pipeline.published import Plan, Published
from bugsflow.pipeline.recipes import Recipe, Source
from bugsflow.sampler.samples import Samples

_CONVERGED = Verdict("converged", "")
_NOT_CONVERGED = Verdict("not-converged", "")


@dataclass(frozen=True)
class Wanted:
    """What to work out, beside the draws of the tables."""

    expressions: Sequence[str] = ()
    temps: Sequence[float] = ()
    fractions: Sequence[float] = FRACTIONS


def sheet_of(source: Fit | Derived, wanted: Wanted, name: str = "") -> Sheet:
    if isinstance(source, Derived):
        verdict = _CONVERGED if source.converged else _NOT_CONVERGED
        names = FitResult(name or source.name, "", source.definition.label, verdict)
        return Sheet(names, partial(_derived_columns, source, wanted))
    model = Path(source.model.name).stem
    names = FitResult(name or model, "", model, source.verdict)
    return Sheet(names, partial(_fit_columns, source, wanted))


def folder_sheets(folder: Published, wanted: Wanted) -> Iterator[Sheet]:
    if not (plan := folder.plan):
        files = {row["draws_file"]: names for names, row in reversed(folder.rows.items())}
        for file, names in reversed(files.items()):
            fit = FitResult(*names, _verdict(folder.rows[names]))
            yield Sheet(fit, partial(_stored_columns, folder.out / file))
        return
    maker = _Maker(folder, plan, wanted)
    rivals: dict[tuple[str, str], list[FitResult]] = {}
    for names, entry in folder.entries.items():
        rivals.setdefault(names[:2], []).append(entry.result)
    for (analysis, group), fits in rivals.items():
        for fit in fits:
            names = analysis, group, fit.model
            yield Sheet(replace(fit, verdict=maker.verdict([names])), partial(maker.fit, names))
        if weights := maker.weights(analysis, group, [fit.model for fit in fits], of_curves=True):
            average = replace(fits[0], model=AVERAGE, verdict=maker.verdict(list(weights)))
            yield Sheet(average, partial(maker.average, weights))
    for recipe in plan.agenda.recipes:
        behind = [maker.members(source) for source in recipe.sources()]
        if not recipe.lacks and all(behind):
            verdict = maker.verdict([names for each in behind for names in each])
            made = FitResult(recipe.name, recipe.group, recipe.definition.label, verdict)
            yield Sheet(replace(made, by=recipe.by), partial(maker.derived, recipe))


@dataclass(frozen=True)
class _Maker:
    folder: Published
    plan: Plan
    wanted: Wanted

    def verdict(self, fits: Sequence[Names]) -> Verdict:
        poor = any(_verdict(self.folder.entries[names].row) != _CONVERGED for names in fits)
        return _NOT_CONVERGED if poor else _CONVERGED

    def weights(
        self, analysis: str, group: str, models: Sequence[str], *, of_curves: bool = False
    ) -> dict[Names, float]:
        """Of the fits that were ranked. Of masses and densities, those of the more numerous."""
        alike: dict[object, dict[Names, float]] = {}
        for names in ((analysis, group, model) for model in models):
            entry = self.folder.entries[names]
            if entry.row["weight"] and not (of_curves and entry.is_discrete is None):
                alike.setdefault(entry.is_discrete, {})[names] = float(entry.row["weight"])
        return max(alike.values(), key=len, default={})

    def members(self, source: Source) -> dict[Names, float]:
        done = [
            m for m in source.models if (source.analysis, source.group, m) in self.folder.entries
        ]
        if len(done) == 1:
            return {(source.analysis, source.group, done[0]): 1.0}
        weights = self.weights(source.analysis, source.group, done)
        return weights if len(weights) == len(done) else {}

    def fit(self, names: Names) -> list[Columns]:
        fit, wanted = self.folder.opened(names), self._wanted(names[0])
        texts = applicable(wanted.expressions, fit.model, is_part=bool(fit.whole))
        return _fit_columns(fit, replace(wanted, expressions=texts))

    def average(self, weights: Mapping[Names, float]) -> list[Columns]:
        ranked = list(taking_part(weights))
        curves = [self.folder.opened(names).curve_draws for names in ranked]
        wanted = self._wanted(ranked[0][0])
        if len(curves) == 1:
            return [Columns.of(_traits(curves, wanted), len(curves[0].samples.deviance))]
        mixed = AveragedDraws.of(curves, [weights[one] for one in ranked], self.plan.config.seed)
        return [Columns.of(_traits(mixed.parts, wanted))]

    def derived(self, recipe: Recipe) -> list[Columns]:
        return _derived_columns(derived_of(self.plan.config, recipe, self._choice), self.wanted)

    def _choice(self, source: Source) -> Choice:
        weights = self.members(source)
        fits = tuple(self.folder.opened(names) for names in weights)
        return Choice(fits, (*weights.values(),), "", source.node, source.temp, source.extrapolate)

    def _wanted(self, name: str) -> Wanted:
        analysis = self.plan.config.analyses[name]
        texts = [*getattr(analysis, "expressions", ()), *self.wanted.expressions]
        return Wanted(
            [*dict.fromkeys(texts)], self.wanted.temps, getattr(analysis, "fractions", ())
        )


def _verdict(row: Mapping[str, str]) -> Verdict:
    return _CONVERGED if row["verdict"] == "converged" else _NOT_CONVERGED


def _stored_columns(path: Path) -> list[Columns]:
    return _monitor_columns(load(path, None)[0], {})


def _monitor_columns(samples: Samples, axes: dict[Axis, Labels]) -> list[Columns]:
    parts = [
        Columns.whole(each.elements.names, each.draws, element_labels(each.elements, axes))
        for each in samples.monitors.values()
    ]
    if samples.observations and "deviance" not in samples.monitors:
        parts.append(Columns.whole(["deviance"], samples.deviance[:, :, None]))
    return parts


def _fit_columns(fit: Fit, wanted: Wanted) -> list[Columns]:
    parts = _monitor_columns(fit.samples, axis_labels(fit.model.program, fit.model.data))
    parts += fit.further_columns(wanted.expressions)
    if fit.model.curve:
        taken = {name for part in parts for name in part.names}
        traits = _traits([fit.curve_draws], wanted)
        named = {f"trait.{name}" if name in taken else name: x for name, x in traits.items()}
        parts.append(Columns.of(named, len(fit.samples.deviance)))
    return parts


def _traits(curves: Sequence[CurveDraws], wanted: Wanted) -> dict[str, Floats]:
    """Of one curve's draws after another's."""
    found = [curve.traits(wanted.fractions) for curve in curves]
    names = temperatures_behind(wanted.fractions)
    traits = {name: np.concatenate([each[name] for each in found]) for name in names}
    return traits | {
        _value_name(temp): np.concatenate([curve.mean(np.array(float(temp))) for curve in curves])
        for temp in wanted.temps
    }


def _derived_columns(derived: Derived, wanted: Wanted) -> list[Columns]:
    values = zip(map(_value_name, wanted.temps), derived.values(wanted.temps), strict=True)
    return [Columns.of(derived.landmarks.draws | (dict(values) if wanted.temps else {}))]


def _value_name(temp: float) -> str:
    return f"value_at_{temp:.15g}"
