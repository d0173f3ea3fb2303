"""Work through a run's agenda, once its fits are done and compared."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from bugsflow.analysis.contrasts import pairs_of
from bugsflow.analysis.derived.result import Combined
from bugsflow.analysis.derived.sources import Pairing
from bugsflow.analysis.mixture import DRAWS
from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import FitResult, Results
from bugsflow.api.choices import Choice
from bugsflow.api.contrasts import between_groups, draws_of, within_array
from bugsflow.api.derived import Derived, unused_notice
from bugsflow.api.fit import Fit
from bugsflow.errors import InputError
from bugsflow.pipeline.agenda import Agenda, Comparison, Outlook
from bugsflow.pipeline.config import Config
from bugsflow.pipeline.derived_config import OTHER_GROUPS
from bugsflow.pipeline.recipes import Recipe, Source
from bugsflow.pipeline.run import Run

_FITS_HELD = 32
_NOT_INDEPENDENT = Notice(
    "shared-data",
    "Priors borrowed from other groups draw the groups together, and the contrasts treat them as "
    "independent.",
    "To test a difference, fit the groups without `borrow`.",
)


def combined(
    run: Run, agenda: Agenda, results: Results, opened: Callable[[FitResult], Fit]
) -> Iterator[Combined]:
    """One that cannot be made is a warning, as a failed fit is, and not the end of the run."""
    maker = _Maker(run, results, opened)
    for recipe in agenda.recipes:
        names = Combined("derived", recipe.name, recipe.group, recipe.definition.label, recipe.by)
        yield _tried(names, recipe.lacks, partial(maker.derived, recipe))
    for one in agenda.comparisons:
        group = "/".join(value for _, value in one.within)
        names = Combined("contrasts", one.analysis, group, one.model, one.within)
        yield _tried(names, "", partial(maker.contrasts, one))
    for outlook in agenda.outlooks:
        for recipe in outlook.recipes:
            names = Combined("prediction", outlook.name, recipe.group, recipe.name, recipe.by)
            yield _tried(names, recipe.lacks, partial(maker.prediction, outlook, recipe))


def derived_of(
    config: Config, recipe: Recipe, choose: Callable[[Source], Choice], draws: int | None = None
) -> Derived:
    def made(one: Source | Recipe | float) -> Choice | Derived | float:
        if isinstance(one, Recipe):
            return derived_of(config, one, choose)
        return choose(one) if isinstance(one, Source) else one

    inputs = {name: made(one) for name, one in recipe.inputs.items()}
    wanted = config.derived.get(recipe.name)
    pairing = Pairing(draws or (wanted.draws if wanted else DRAWS), config.seed)
    return Derived(recipe.definition, inputs, pairing, recipe.temperatures, recipe.name)


def _tried(names: Combined, lacks: str, make: Callable[[Combined], Combined]) -> Combined:
    if lacks:
        return replace(names, warnings=(Notice("skipped", f"It was skipped, since {lacks}."),))
    try:
        return make(names)
    except InputError as error:
        notice = Notice("failed", f"It could not be worked out: {error.cause}.", error.remedy)
        return replace(names, warnings=(notice,))


class _Maker:
    def __init__(self, run: Run, results: Results, opened: Callable[[FitResult], Fit]) -> None:
        self.config = run.config
        self.results = {(fit.analysis, fit.group, fit.model): fit for fit in results.fits}
        self.fit = lru_cache(_FITS_HELD)(lambda names: opened(self.results[names]))

    def derived(self, recipe: Recipe, names: Combined) -> Combined:
        wanted = self.config.derived[recipe.name]
        curve, notices = self._derived(recipe).result(
            self.config.interval, wanted.held_at, sensitivity=wanted.sensitivity
        )
        if unused := [n for n in (*wanted.traits, *wanted.constants) if n not in recipe.inputs]:
            notices.append(unused_notice(unused))
        return replace(names, derived=curve, warnings=tuple(notices))

    def prediction(self, outlook: Outlook, recipe: Recipe, names: Combined) -> Combined:
        wanted = self.config.predictions[outlook.name]
        found, notices = self._derived(recipe, wanted.draws).prediction(
            outlook.series, wanted.average, self.config.interval
        )
        return replace(names, prediction=found, warnings=tuple(notices))

    def contrasts(self, one: Comparison, names: Combined) -> Combined:
        interval, pairing = self.config.interval, Pairing(DRAWS, self.config.seed)
        analysis = self.config.analyses.get(one.analysis)
        fractions = getattr(analysis, "fractions", ())
        members = {level: self._made(member) for level, member in one.members.items()}
        if isinstance(only := members.get(""), Choice):
            fit = only.fits[0]
            rows = [row for of in one.of for row in within_array(fit, of, one.against, interval)]
        else:
            found = {
                level: draws_of(member, one.of, pairing, interval, fractions)
                for level, member in members.items()
            }
            rows = between_groups(found, one.of, pairs_of(members, one.against), interval)
        behind = [
            source.analysis
            for member in one.members.values()
            for source in (member.sources() if isinstance(member, Recipe) else [member])
        ]
        loans = (getattr(self.config.analyses[name], "borrow", None) for name in behind)
        shared = any(loan and loan.lender == OTHER_GROUPS for loan in loans)
        return replace(names, contrasts=tuple(rows), warnings=(_NOT_INDEPENDENT,) * shared)

    def _derived(self, recipe: Recipe, draws: int | None = None) -> Derived:
        return derived_of(self.config, recipe, self._chosen, draws)

    def _made(self, one: Source | Recipe) -> Choice | Derived:
        return self._derived(one) if isinstance(one, Recipe) else self._chosen(one)

    def _chosen(self, one: Source) -> Choice:
        label = ", ".join(filter(None, (one.analysis, one.group, one.model)))
        done = [r for m in one.models if (r := self.results[one.analysis, one.group, m]).diagnosis]
        if not done:
            raise InputError(f"the fit of {label} failed", "See fits.csv for the reason.")
        weights = [fit.standing.weight if fit.standing else math.nan for fit in done]
        found = (fit.diagnosis and fit.diagnosis.criteria for fit in done)
        observed = {criteria and criteria.observed for criteria in found}
        if len(done) > 1 and (len(observed) > 1 or math.isnan(sum(weights))):
            cause = f"the models of {one.analysis} cannot all be weighed against each other"
            raise InputError(cause, "Name one model in place of the average.")
        fits = tuple(self.fit((fit.analysis, fit.group, fit.model)) for fit in done)
        shares = tuple(weights) if len(done) > 1 else (1.0,)
        return Choice(fits, shares, label, one.node, one.temp, one.extrapolate)
