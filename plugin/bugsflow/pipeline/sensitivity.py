"""`sensitivity:` in an analysis: its fits again, under other priors."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

from bugsflow.analysis.derived.result import By
from bugsflow.analysis.prior_results import Refit, Refits
from bugsflow.analysis.prior_swap import bearing_on, with_other_priors
from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import Results
from bugsflow.api.model import Model
from bugsflow.api.prior_refits import (
    COLUMNS,
    ORIGINAL,
    check_names,
    described,
    model_to_refit,
    side_by_side,
    table_rows,
)
from bugsflow.pipeline.config_file import pointing_into
from bugsflow.pipeline.plan import PlannedFit
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.tables import Layout
from bugsflow.pipeline.tasks import Done, Extra, Task
from bugsflow.pipeline.workbench import Workbench
from bugsflow.report.prior_refits import terminal_lines


def _tasks(run: Run, fits: Sequence[PlannedFit]) -> Iterator[Task]:
    for name, analysis in run.config.analyses.items():
        own = [fit for fit in fits if fit.result.analysis == name and fit.model]
        fractions = getattr(analysis, "fractions", [])
        for priors, texts in analysis.sensitivity.items() if own else ():
            with pointing_into(run.source, ("analyses", name, "sensitivity", priors)):
                check_names([priors])
                found = [*_variants(own, texts)]
            for fit, chosen, model in found:
                label = ", ".join(filter(None, (name, fit.result.group, fit.result.model, priors)))
                key = ["sensitivity", fit.analysed, priors, chosen]
                work = partial(_refit, fit, priors, chosen, fractions)
                yield Task(label, key, work, (fit.members, priors), model)


def _variants(
    fits: Sequence[PlannedFit], texts: Sequence[str]
) -> Iterator[tuple[PlannedFit, list[str], Model]]:
    """Each fit that some of the priors are for. A prior that is for none is refused."""
    models = [fit.model for fit in fits if fit.model]
    chosen = [bearing_on(model, texts) for model in models]
    for text in texts:
        if not any(text in each for each in chosen) and not any(
            bearing_on(model, [text]) for model in models
        ):
            with_other_priors(models[0], [text])  # which says what is wrong with it
    if not texts:
        with_other_priors(models[0], texts)
    for fit, model, own in zip(fits, models, chosen, strict=True):
        if own:
            yield fit, own, with_other_priors(model, own)


def _refit(
    planned: PlannedFit,
    priors: str,
    texts: Sequence[str],
    fractions: Sequence[float],
    bench: Workbench,
) -> list[tuple[Refit, Refit]]:
    """The original and the refit: of the whole, and then of each pooled group."""
    fit, interval = bench.opened(planned), bench.run.config.interval
    refit = bench.fitted(cast(Model, model_to_refit(fit, texts)))
    pairs = [(fit, refit), *((fit.groups[p.group], refit.groups[p.group]) for p in planned.parts)]
    return [
        (
            described(own, ORIGINAL, (), interval, fractions),
            described(other, priors, texts, interval, fractions),
        )
        for own, other in pairs
    ]


def _gather(run: Run, dones: Sequence[Done], results: Results) -> Iterator[Refits]:
    found: dict[tuple[str, str, str, By], tuple[dict[str, Refit], list[Notice]]] = {}
    for done in dones:
        members, priors = done.about
        for at, one in enumerate(members[:1] if done.failure else members):
            fits, failures = found.setdefault(
                (one.analysis, one.group, one.model, one.by), ({}, [])
            )
            if done.failure:
                message = f"The refit under the priors '{priors}' failed. {done.failure}"
                failures.append(Notice("failed", message, "Check that they allow the data."))
            else:
                fits[ORIGINAL], fits[priors] = done.value[at]
    for names, (fits, failures) in found.items():
        compared, notices = side_by_side([*fits.values()]) if fits else ((), ())
        yield Refits(*names, compared, (*failures, *notices))


EXTRA = Extra(
    "sensitivity",
    lambda config: any(analysis.sensitivity for analysis in config.analyses.values()),
    _tasks,
    _gather,
    {"prior_sensitivity.csv": Layout(COLUMNS, table_rows)},
    terminal_lines,
)
