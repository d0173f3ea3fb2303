"""Refit many simulated data sets, to see what a design can tell before it is carried out."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bugsflow.analysis.assumptions import At
from bugsflow.analysis.recovery import TRAITS, Quantity, Recovered, Trial
from bugsflow.analysis.result import Results
from bugsflow.analysis.summaries import check_interval, summarise
from bugsflow.analysis.traits import find_traits
from bugsflow.api.arguments import Texts
from bugsflow.api.design import Design
from bugsflow.api.fit import Fit
from bugsflow.api.frames import frame, warn
from bugsflow.api.model import Model
from bugsflow.api.progress import progress_bar
from bugsflow.api.simulation import Simulated, Simulations, simulate
from bugsflow.arrays import Arrays, Floats, element_name
from bugsflow.errors import FitWarning, InputError
from bugsflow.sampler.samples import Progress
from bugsflow.tpc.lines import value_of
from bugsflow.tpc.template import Template
from bugsflow.user_files import saving

type Fitter = Callable[[Model], Fit]

ESTIMATES = ("set", "verdict", *Quantity._fields, "truth", "median", "lower", "upper")


def recover(
    designs: Model | Design | Mapping[str, Model | Design],
    at: At = (),
    *,
    sets: int = 200,
    seed: int = 1,
    interval: float = 0.95,
    draw: Texts = (),
    follow_up: float | None = None,
    chains: int = 4,
    draws: int | None = None,
    tune: int | None = None,
    progress: bool = True,
) -> "Recovery":
    """Simulate `sets` data sets from each design, as `simulate` does, and fit each of them."""
    check_interval(interval)
    named = designs if isinstance(designs, Mapping) else {"": designs}
    if not named:
        raise InputError("there is no design", "Give one, or several by name.")
    planned = {
        str(name): simulate(one, at, draw=draw, sets=sets, seed=seed, follow_up=follow_up)
        for name, one in named.items()
    }
    for simulations in planned.values():
        check(simulations)
    fitter = partial(Model.fit, seed=seed, chains=chains, draws=draws, tune=tune, progress=False)
    found: list[Recovered] = []
    with progress_bar("recovery", wanted=progress) as bar:
        for name, simulations in planned.items():
            trials = []
            for number in range(sets):
                trials.append(trial(simulations, number, fitter, interval))
                if bar:
                    bar(Progress("sampling", len(found) * sets + number + 1, len(planned) * sets))
            found.append(outline_of("recovery", name, simulations, interval).scored(trials))
    return Recovery(tuple(found))


@dataclass(frozen=True)
class Recovery:
    """What `bugsflow.recover` gives."""

    designs: tuple[Recovered, ...]

    def table(self) -> Any:
        """A DataFrame of bias, coverage and width, by design and quantity."""
        warn(
            f"{one.group}: {notice}".removeprefix(": ")
            for one in self.designs
            for notice in one.warnings
        )
        return frame(
            [{"design": one.group, **asdict(s)} for one in self.designs for s in one.scores]
        )

    def estimates(self) -> Any:
        """A DataFrame of the truth, median and interval, by design, data set and quantity."""
        rows = [(one.group, *row) for one in self.designs for row in estimate_rows(one)]
        return frame(rows, columns=["design", *ESTIMATES])

    def report(self, path: str | PathLike[str]) -> None:
        """Write the report: one HTML file that works offline."""
        from bugsflow.report.page import write_report

        results = Results((), self.designs[0].interval, extras={"recovery": self.designs})
        with saving(path) as temporary:
            write_report(results, temporary)


def estimate_rows(design: Recovered) -> Iterator[tuple[Any, ...]]:
    for number, one in enumerate(design.trials, 1):
        for quantity, numbers in zip(one.quantities, one.numbers.tolist(), strict=True):
            yield number, one.outcome, *quantity, *numbers


def check(simulations: Simulations) -> Model:
    """Raise now what would stop every trial. Gives a model like those that will be fitted."""
    if not true_values(simulations, first := simulations[0]):
        remedy = "Leave its parameters out of the data, and give their values with `at`."
        raise InputError(f"{simulations.source.name} has nothing to recover", remedy)
    return simulations.source if simulations.template else first.model


def trial(simulations: Simulations, number: int, fitter: Fitter, interval: float) -> Trial:
    one = simulations[number]
    truths = true_values(simulations, one)
    numbers = np.full((len(truths), 4), np.nan)
    numbers[:, 0] = list(truths.values())
    try:
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            fit = fitter(one.model)
        estimates = _estimates(fit, truths, interval)
    except (OSError, MemoryError):  # the machine's fault, and not the design's
        raise
    except Exception as error:  # one bad data set is a finding, and must not end the study
        cause = error.cause if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Trial("failed", cause, tuple(truths), numbers)
    numbers[:, 1:] = [estimates.get(quantity, (np.nan,) * 3) for quantity in truths]
    return Trial(fit.verdict.outcome, fit.verdict.message, tuple(truths), numbers)


def outline_of(study: str, name: str, simulations: Simulations, interval: float) -> Recovered:
    """A design that has no trials yet."""
    model = Path(simulations.source.name).stem
    about = simulations.description, simulations.origins
    return Recovered(study, name, model, *about, interval, simulations.seed)


def true_values(simulations: Simulations, one: Simulated) -> dict[Quantity, float]:
    if (template := simulations.template) is None:
        return {
            Quantity("parameter", element_name(name, one.truth[name].shape, at)): float(
                one.truth[name].flat[at]
            )
            for name, positions in simulations.monitored.items()
            for at in positions.tolist()
        }
    names = [prior.parameter.name for prior in template.priors]
    values = {name: one.truth[name].reshape(1) for name in names}
    truths = _of_curve(template, values, "")
    if group := template.measurements.group:
        for at, label in enumerate(group.labels):
            varying = {n: of for n, of in template.hierarchy.in_groups.items() if n in names}
            own = {name: one.truth[of][at, None] for name, of in varying.items()}
            found = _of_curve(template, values | own, label)
            truths |= {q: x for q, x in found.items() if q.kind == "trait" or q.parameter in own}
    return truths


def _of_curve(template: Template, values: Arrays, label: str) -> dict[Quantity, float]:
    """The true traits, by the very search that finds a fit's."""

    def evaluate(text: str, **others: Floats) -> Floats:
        return np.atleast_1d(value_of(text, {**values, **others}))

    temp, (lower, upper) = template.measurements.temp, template.curve.domain
    traits = find_traits(
        lambda temp: evaluate(template.curve.mean, temp=temp),
        (float(temp.min()), float(temp.max())),
        (),
        domain=(evaluate(lower or "-Inf"), evaluate(upper or "Inf")),
        bounds=template.response.bounds,
    )
    return {
        **{Quantity("trait", name, label): traits[name].item() for name in TRAITS},
        **{Quantity("parameter", name, label): value.item() for name, value in values.items()},
    }


def _estimates(
    fit: Fit, wanted: Mapping[Quantity, float], interval: float
) -> dict[Quantity, tuple[float, float, float]]:
    """The median and the interval, as the fit's own tables would give them."""
    found: dict[Quantity, tuple[float, float, float]] = {}
    for label, part in {"": fit, **fit.groups}.items():
        columns: dict[Quantity, Floats] = {
            Quantity("parameter", name, label): monitor.draws[:, :, at]
            for monitor in part.samples.monitors.values()
            for at, name in enumerate(monitor.elements.names)
        }
        if part.model.curve:
            traits, shape = part.curve_draws.traits(()), part.samples.deviance.shape
            columns |= {Quantity("trait", n, label): traits[n].reshape(shape) for n in TRAITS}
        chosen = [quantity for quantity in columns if quantity in wanted]
        draws = np.stack([columns[quantity] for quantity in chosen], axis=2)
        names = [quantity.parameter for quantity in chosen]
        rows = summarise(names, draws, np.zeros(len(names), bool), interval, chained=False)
        found |= {q: (r.median, r.lower, r.upper) for q, r in zip(chosen, rows, strict=True)}
    return found
