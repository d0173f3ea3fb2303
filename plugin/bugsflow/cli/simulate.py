"""`bugsflow simulate`."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bugsflow.cli import options as flag
from bugsflow.cli import terminal
from bugsflow.errors import InputError

if TYPE_CHECKING:
    from bugsflow.api.simulation import Simulations
    from bugsflow.tpc.template import Template

_OWN = ("subject", "sets", "seed", "out", "overwrite", "modules")


def simulate(
    context: typer.Context,
    subject: Annotated[
        str, typer.Argument(metavar="MODEL | CURVE", help="A BUGS model's file, or a curve's name.")
    ],
    at: Annotated[
        list[str] | None,
        flag.valued(
            "--at", "TEXT", "True values: 'mu = 2', 'mu ~ dunif(1, 3)' or a file (the priors)."
        ),
    ] = None,
    temps: Annotated[
        list[str] | None, flag.valued("--temps", "A,B", "A curve's temperatures, in °C.")
    ] = None,
    replicates: Annotated[
        list[str] | None,
        flag.valued("--replicates", "N", "Rows at every temperature, or at each (1)."),
    ] = None,
    data: flag.DataFiles = None,
    set: flag.Sets = None,
    draw: Annotated[
        list[str] | None,
        flag.valued("--draw", "A,B", "A model's variables to simulate (the observed)."),
    ] = None,
    sets: Annotated[int, flag.valued("--sets", "N", "Data sets (1).")] = 1,
    seed: Annotated[int, flag.valued("--seed", "N", "The same seed gives the same data (1).")] = 1,
    out: Annotated[
        Path | None, flag.valued("--out", "FILE", "A .csv or, for a model, .R (NAME-simulated).")
    ] = None,
    overwrite: Annotated[bool, flag.valued("--overwrite", "", "Replace files that exist.")] = False,
    factors: flag.Factors = None,
    monitors: flag.Monitors = None,
    dialect: flag.Dialect = None,
    which: flag.Which = None,
    sheet: flag.Sheet = None,
    temp: flag.Temp = None,
    trait: flag.Trait = None,
    temp_unit: flag.TempUnit = None,
    where: flag.Where = None,
    likelihood: Annotated[
        str | None, flag.valued("--likelihood", "NAME", "A likelihood (chosen).")
    ] = None,
    trials: flag.Trials = None,
    link: flag.Link = None,
    never: flag.Never = None,
    censored: flag.Censored = None,
    follow_up: Annotated[
        float | None, flag.valued("--follow-up", "VALUE", "Censor a curve's values above this.")
    ] = None,
    se: flag.Se = None,
    sample_size: flag.SampleSize = None,
    spread: flag.Spread = None,
    bounds: flag.Bounds = None,
    by: Annotated[list[str] | None, flag.valued("--by", "COLUMN", "The groups of --pool.")] = None,
    pool: flag.Pool = None,
    random: flag.Random = None,
    prior_set: flag.PriorSet = None,
    priors: flag.Priors = None,
    modules: flag.Modules = None,
) -> None:
    """Draw synthetic data from a BUGS model or a curve."""
    from bugsflow.api.simulated_files import fits_a_table
    from bugsflow.pipeline.recovery_sources import simulations_of
    from bugsflow.pipeline.user_modules import import_modules, read_modules
    from bugsflow.tpc.catalogue import CURVES

    import_modules(read_modules(modules or ()))
    path = Path(subject)
    is_model = bool(path.suffix or path.parent.name or (path.is_file() and subject not in CURVES))
    given = {k: v for k, v in context.params.items() if k not in _OWN and v not in (None, (), [])}
    setup = _checked(given | {"model" if is_model else "curve": subject})
    simulations = simulations_of(setup, sets, seed)
    as_table = not is_model or (
        sets > 1 and fits_a_table(simulations.study) and not data and not set
    )
    out = out or Path(f"{path.stem}-simulated.{'csv' if as_table else 'R'}")
    *files, truth = simulations.save(out, overwrite)
    written = f"{files[0]} to {files[-1]}" if len(files) > 1 else str(files[0])
    lines = [
        *simulations.source.data.notes,
        f"Simulated {sets:,} data set{'s' * (sets > 1)} of {simulations.description}.",
        *[f"True values: {'; '.join(simulations.origins)}."] * bool(simulations.origins),
        f"Wrote {written}, and the true values to {truth}.",
    ]
    if words := [*_fitting(simulations, subject, files[0], context.params)]:
        lines.append(f"To fit: {shlex.join(['bugsflow', *words])}")
    terminal.show("\n".join(lines))


def _checked(flags: Mapping[str, Any]) -> dict[str, Any]:
    from pydantic import ValidationError

    from bugsflow.pipeline.recovery_config import Setup

    try:
        return Setup.model_validate(flags).given()
    except ValidationError as failure:
        first = failure.errors()[0]  # only the lists of numbers can be wrong
        cause, where = f"{first['input']} is not a number", f"--{first['loc'][0]}"
        raise InputError(cause, "Give numbers with commas between them.", where) from None


def _fitting(
    simulations: "Simulations", subject: str, file: Path, flags: Mapping[str, Any]
) -> Iterator[str]:
    """The command that fits what was written; none for a table of a model's several data sets."""
    from bugsflow.api.simulated_files import constants_left_out

    is_table, several = file.suffix.lower() == ".csv", len(simulations) > 1
    repeated = {"modules": "--module"}
    if template := simulations.template:
        yield from ("tpc", str(file), "--curve", subject, *_curve_flags(simulations, template))
        yield from ["--by", "set"] * (several and not template.measurements.group)
        yield from ["--where", "set == 1"] * (several and bool(template.measurements.group))
        repeated |= {"set": "--set", "priors": "--prior", "prior_set": "--prior-set"}
        repeated |= {"spread": "--spread", "bounds": "--bounds"}
    elif is_table and several:
        return
    else:
        yield from ("fit", subject, "--data", str(file))
        for name, value in constants_left_out(simulations.study).items() if is_table else ():
            yield from ("--set", f"{name} = {value}")
        repeated |= {"dialect": "--dialect", "which": "--which", "monitors": "--monitor"}
    for name, word in repeated.items():
        for value in [flags[name]] if isinstance(flags[name], str) else flags[name] or ():
            yield from (word, str(value))


def _curve_flags(simulations: "Simulations", template: "Template") -> Iterator[str]:
    from bugsflow.inputs.temperatures import check_celsius
    from bugsflow.tpc.design import selection_for

    rows = template.measurements
    selection = selection_for(rows, simulations[0].data)
    for name, column in {"temp": "temp", "trait": "trait", **selection.extras}.items():
        yield from (f"--{name.replace('_', '-')}", column)
    yield from ("--likelihood", template.likelihood.name)
    yield from ["--link", "reciprocal", "--never", "inf"] * rows.reciprocal
    yield from ["--by", rows.group.name, "--pool", "partial"] if rows.group else []
    for each in rows.random:
        yield from ("--random", f"{each.name}: {', '.join(each.varies)}".removesuffix(": "))
    try:
        check_celsius(rows.temp, "temp", [], "")
    except InputError:
        yield from ("--temp-unit", "celsius")
