"""Make a model from BUGS text and data, or from a curve's name and a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bugsflow import limits
from bugsflow.analysis.references import parse_reference
from bugsflow.api.arguments import Texts, several
from bugsflow.api.model import Model
from bugsflow.errors import InputError, Source
from bugsflow.inputs.binding import bind
from bugsflow.inputs.data import Data
from bugsflow.inputs.model_data import as_data, as_inits, read_data, read_inits
from bugsflow.inputs.text import read_text
from bugsflow.inputs.trait_table import trait_table
from bugsflow.language.parser import parse_model
from bugsflow.language.printer import format_program
from bugsflow.language.scripts import Script
from bugsflow.language.tree import DIALECTS, Dialect
from bugsflow.tpc.catalogue import CURVES
from bugsflow.tpc.choice import ALL, choose_curves
from bugsflow.tpc.response import UNBOUNDED
from bugsflow.tpc.rows import Curve
from bugsflow.tpc.selection import Selection, measurements_of
from bugsflow.tpc.template import Template

_BUGS_TEXT = re.compile(r"[{\n]|<-|\S\s*~\s*d\w*\s*\(")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[]*\])")


def load(
    model: str | PathLike[str],
    data: Any = None,
    *,
    set: Texts = (),
    factors: Texts = (),
    inits: Any = (),
    monitors: Texts = (),
    dialect: Dialect | None = None,
    which: str | None = None,
    sheet: str | None = None,
    steps: Mapping[str, str] | None = None,
    reference: Texts = (),
) -> Model:
    """A BUGS model, from its file or its text.

    `data` is a file, a list of files, a dict or a DataFrame. `set` defines more of it, as in
    `"N = length(y)"`, and `factors` names numeric columns to code as 1, 2, ... `inits` is a file
    or a dict, or a list with one for each chain. `reference` is a known posterior to draw beside
    the sampled one, as in `"mu ~ dnorm(1.8, 361)"`. `which` picks one of an R script's models.
    `steps` overrides the sampler's plan for some nodes, as in `{"beta": "block"}`.
    """
    if dialect is not None and dialect not in DIALECTS:
        raise InputError(f"there is no dialect {dialect}", f"Choose from {', '.join(DIALECTS)}.")
    if isinstance(model, str) and _BUGS_TEXT.search(model):
        name, text = "model", model
    else:
        name, text = Path(model).name, read_text(Path(model), limits.MODEL_BYTES)
    program = parse_model(text, name, which)
    if any(Script(Source(name, text)).models()):
        text = format_program(program)  # the rest of a script has no place in a shared report
    given: Data
    if files := _files(data):
        given = read_data(files, several(set), several(factors), dialect, sheet)
    else:
        none = isinstance(data, list | tuple) and not data
        given = as_data(None if none else data, several(set), several(factors))
    starts = read_inits(files, dialect) if (files := _files(inits)) else as_inits(inits)
    built = Model(
        name,
        text,
        bind(given, program),
        dialect,
        node_names(monitors),
        tuple(starts),
        chosen_steps=dict(steps or {}),
        parsed=program,
    )
    return _with_references(built, reference)


def template(
    curve: str | Curve,
    table: Any,
    *,
    temp: str | None = None,
    trait: str | None = None,
    where: Texts = (),
    temp_unit: str | None = None,
    sheet: str | None = None,
    set: Texts = (),
    likelihood: str | None = None,
    trials: str | None = None,
    link: str = "identity",
    never: float | Sequence[float] = (),
    censored: str | None = None,
    se: str | None = None,
    sample_size: str | None = None,
    spread: str = "constant",
    bounds: Sequence[float] | None = None,
    by: Texts = (),
    pool: str = "none",
    random: Texts | Mapping[str, Texts | None] = (),
    prior_set: str = "scaled",
    priors: Texts = (),
    borrows: bool = False,
    reference: Texts = (),
) -> Model:
    """A thermal performance curve for a table: a file, `vectraits:578`, a DataFrame or a dict.

    `temp`, `trait` and `where` are column names, or expressions of them. Each of `priors`
    replaces a default, as in `"T_max ~ dunif(25, 45)"`, and each of `set` a constant. The other
    options are the config's keys: `by` goes with `pool="partial"`, and the fit's `groups` then
    holds each group. One that `borrows` (see `bugsflow.borrow`) needs only two rows.
    """
    curve, *others = choose_curves([curve], settings=several(set))
    if others:
        raise InputError("a template is of one curve", "Loop over bugsflow.curves().")
    read = trait_table(table, temp, trait, several(where or ()), temp_unit, sheet)
    rows, temp, trait = read.rows, read.temp, read.trait
    selection = Selection(
        temp,
        trait,
        trials,
        se,
        sample_size,
        censored,
        _numbers(never, "--never"),
        link.lower(),
        _pooled_by(several(by), pool.lower()),
        random if isinstance(random, Mapping) else several(random),
    )
    ends = UNBOUNDED if bounds is None else _numbers(bounds, "--bounds")
    if len(ends) != 2:
        raise InputError("bounds are two numbers", "Give both, such as 0,1 or 0,inf.", "--bounds")
    chosen = Template.of(
        curve,
        measurements_of(rows, selection),
        likelihood,
        prior_set,
        several(priors),
        bounds=(ends[0], ends[1]),
        spread=spread.lower(),
        borrows=borrows,
    )
    return _with_references(curve_model(chosen), reference)


def curve_model(chosen: Template) -> Model:
    return Model(chosen.curve.name, chosen.text, chosen.data, "jags", chosen.monitors, curve=chosen)


def _pooled_by(by: Sequence[str], pool: str) -> Sequence[str]:
    if pool not in ("none", "partial"):
        raise InputError(f"there is no pooling named {pool}", "Choose none or partial.", "--pool")
    if pool == "partial" and not by:
        raise InputError("there are no groups to pool", "Name their columns with --by.", "--pool")
    if pool == "none" and by:
        remedy = 'Add pool="partial", or make a model for each group with `where`.'
        raise InputError("one model cannot fit groups apart", remedy, "by")
    return by


def _numbers(given: Any, flag: str) -> tuple[float, ...]:
    try:
        return tuple(np.array(given, dtype=float).ravel().tolist())
    except ValueError:
        raise InputError(f"{given} is not made of numbers", "Give numbers.", flag) from None


def curves(distinct: bool = False) -> list[str]:
    """The names of the built-in curves or, if `distinct`, of those that `--curve all` fits."""
    return [curve.name for curve in choose_curves([ALL])] if distinct else list(CURVES)


def _with_references(model: Model, texts: Texts) -> Model:
    return replace(model, references=tuple(parse_reference(t, model) for t in several(texts)))


def node_names(texts: Texts) -> tuple[str, ...]:
    """From `"beta, p[1, 2]"`, or several such."""
    names = (n.strip() for text in several(texts) for n in _COMMA_OUTSIDE_BRACKETS.split(text))
    return tuple(filter(None, names))


def _files(given: Any) -> list[Path]:
    items = given if isinstance(given, list | tuple) else [given]
    return [Path(i) for i in items] if all(isinstance(i, str | PathLike) for i in items) else []
