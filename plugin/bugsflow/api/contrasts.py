"""Contrast the parameters and traits of several groups."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from bugsflow.analysis.contrasts import check_known, contrasts_of, pairs_of
from bugsflow.analysis.derived.profile import landmark_names
from bugsflow.analysis.derived.result import Contrast
from bugsflow.analysis.derived.sources import Pairing
from bugsflow.analysis.mixture import DRAWS
from bugsflow.analysis.summaries import check_interval
from bugsflow.analysis.trait_rows import trait_rows
from bugsflow.analysis.traits import FRACTIONS, temperatures_behind
from bugsflow.api.arguments import several
from bugsflow.api.average import Average
from bugsflow.api.choices import Choice, node_columns, node_draws, trait
from bugsflow.api.derived import Derived
from bugsflow.api.fit import Fit
from bugsflow.api.frames import frame, warn
from bugsflow.api.nodes import titles
from bugsflow.arrays import Floats

type Draws = dict[str, tuple[Floats, set[str]]]  # by quantity: its draws and its flags

_CARRIED = {"extrapolated", "not-converged"}


def contrast(
    groups: Mapping[str, Any] | Fit,
    of: str | Sequence[str],
    *,
    against: str | None = None,
    interval: float = 0.95,
    seed: int = 1,
) -> Any:
    """A DataFrame of the differences between each pair of groups, with P(a > b).

    `groups` are fits, averages or derived quantities, by name, and `of` their
    parameters or traits. Of a single fit, the elements of each array in `of` are contrasted.
    """
    check_interval(interval)
    wanted, pairing = several(of), Pairing(DRAWS, seed)
    if isinstance(groups, Fit):
        rows = [row for node in wanted for row in within_array(groups, node, against, interval)]
    else:
        pairs = pairs_of(groups, against)
        found = {name: draws_of(one, wanted, pairing, interval) for name, one in groups.items()}
        rows = between_groups(found, wanted, pairs, interval)
    if any("not-converged" in row.flag for row in rows):
        warn(["Some of these contrasts are of a fit that did not converge."])
    return frame([*map(asdict, rows)])


def between_groups(
    found: Mapping[str, Draws], wanted: Sequence[str], pairs: list[tuple[str, str]], interval: float
) -> list[Contrast]:
    rows = []
    for name in wanted:
        draws = {group: own[name][0] for group, own in found.items()}
        flags = {group: own[name][1] for group, own in found.items()}
        rows += contrasts_of(name, draws, pairs, interval, flags)
    return rows


def within_array(fit: Fit, node: str, against: str | None, interval: float) -> list[Contrast]:
    columns = node_columns(fit, node)
    whole = fit.samples.monitors[node.partition("[")[0].strip()].elements
    names = titles(fit.model, replace(whole, positions=whole.positions[columns]))
    elements = dict(zip(names, node_draws(fit, node), strict=True))
    flags = dict.fromkeys(elements, _verdict_flags(fit))
    return contrasts_of(node, elements, pairs_of(elements, against), interval, flags)


def draws_of(
    group: Fit | Average | Choice | Derived,
    wanted: Sequence[str],
    pairing: Pairing,
    interval: float,
    fractions: Sequence[float] = FRACTIONS,
) -> Draws:
    if isinstance(group, Derived):
        landmarks = replace(group, pairing=pairing).landmarks
        check_known(wanted, [n for n in landmark_names(group.definition) if n in landmarks.draws])
        flags = {row.parameter: _flags(row.flag) for row in landmarks.summaries(interval)[0]}
        return {name: (landmarks.draws[name], flags[name]) for name in wanted}
    choice = Choice((group,), (1,), "") if isinstance(group, Fit) else group
    choice = choice if isinstance(choice, Choice) else trait(choice)
    found: Draws = {name: (np.empty(pairing.draws), set()) for name in wanted}
    for fit, columns, picks in choice.members(pairing):
        for name, (draws, marks) in _of_fit(fit, wanted, interval, fractions).items():
            found[name][0][columns] = draws[picks]
            found[name][1].update(marks | _verdict_flags(fit))
    return found


def _of_fit(fit: Fit, wanted: Sequence[str], interval: float, fractions: Sequence[float]) -> Draws:
    """A name that is both a trait and a parameter is the trait, which all curves define alike."""
    traits = temperatures_behind(fractions) if fit.model.curve else {}
    columns = {
        name: monitor.draws[:, :, at].ravel()
        for monitor in fit.samples.monitors.values()
        for at, name in enumerate(monitor.elements.names)
    }
    check_known(wanted, [*dict.fromkeys([*traits, *columns])])
    found: Draws = {name: (columns[name], set()) for name in wanted if name not in traits}
    if traits.keys() & set(wanted):
        draws = fit.curve_draws.traits(fractions)
        rows, _ = trait_rows(draws, fit.curve_draws.measured, interval, fractions)
        flags = {row.parameter: _flags(row.flag) for row in rows}
        found |= {name: (draws[name], flags[name]) for name in wanted if name in traits}
    return found


def _flags(text: str) -> set[str]:
    return set(text.split("; ")) & _CARRIED


def _verdict_flags(fit: Fit) -> set[str]:
    return set() if fit.verdict.outcome == "converged" else {"not-converged"}
