"""Cross-validation: a whole fit without each fold, scored on what was left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bugsflow.analysis.checks.folds import NEVER, Folds
from bugsflow.analysis.checks.graph_series import GraphObserver, known_states_notice, units_of_nodes
from bugsflow.analysis.checks.held_out import HeldOut
from bugsflow.analysis.checks.result import Gap, Validation
from bugsflow.analysis.comparison import (
    APART,
    SAME_CONSTANT,
    gaps,
    stacking_weights,
    trick_notice,
    verdict_on,
)
from bugsflow.analysis.problem import Problem
from bugsflow.analysis.psis import log_mean_exp
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Floats, column_blocks
from bugsflow.graph.graph import Graph
from bugsflow.graph.lineage import Lineage
from bugsflow.inputs.table import listed
from bugsflow.sampler.run import sample
from bugsflow.sampler.samples import Settings
from bugsflow.sampler.states import sampled_states

_MOST_DRAWS = 8000
_NUMBERS_AT_ONCE = 1 << 22
_FEWEST_EFFECTIVE = 10  # draws behind a predictive density


@dataclass(frozen=True)
class Score:
    """Of one fold's units."""

    elpd: Floats
    rough: int  # how many of those rest on very few draws
    converged: bool
    # Of the model, whatever the fold:
    has_trick: bool = False
    known_states: tuple[str, ...] = ()


def score_of(problem: Problem, graph: Graph, folds: Folds, fold: int, settings: Settings) -> Score:
    units = np.flatnonzero(folds.of_unit == fold)
    held = HeldOut(whole := Lineage(graph), units_of_nodes(problem, graph), units)
    rng = np.random.default_rng([settings.seed, int(problem.statistics[:8], 16), fold])
    settings = replace(settings, seed=int(rng.integers(2**32)), steps=problem.chosen_steps)
    samples = sample(held.graph, settings, problem.monitors, problem.inits)
    lineage = Lineage(held.graph)
    states = sampled_states(lineage, samples, _MOST_DRAWS)[1]
    # The logs of the sums of the likelihoods and of their squares.
    sums = np.full((2, len(units)), -np.inf)
    with np.errstate(all="ignore"):
        for part in column_blocks(len(states), len(graph.values), _NUMBERS_AT_ONCE):
            own = held.completed(lineage.sampled_addresses, states[part], rng)[1].T
            added = log_mean_exp(np.array([own, 2 * own])) + np.log(own.shape[1])
            sums = np.logaddexp(sums, np.where(np.isnan(added), -np.inf, added))
        rough = int((2 * sums[0] - sums[1] < np.log(_FEWEST_EFFECTIVE)).sum())
    score = Score(sums[0] - np.log(len(states)), rough, samples.verdict.outcome == "converged")
    if problem.curve:
        return score
    observer = GraphObserver(problem, samples, whole)
    return replace(score, has_trick=bool(observer.tricks), known_states=(*observer.known_states,))


def validated(blank: Validation, folds: Folds, scores: Sequence[Score]) -> Validation:
    """`blank` has only its names."""
    elpd = np.zeros(len(folds.of_unit))
    for fold, score in enumerate(scores):
        elpd[folds.of_unit == fold] = score.elpd
    scored = folds.of_unit != NEVER
    elpd, of_unit = elpd[scored], folds.of_unit[scored]
    return replace(
        blank,
        method=folds.method,
        labels=folds.labels,
        of_unit=of_unit,
        elpd=elpd,
        by_group=bool(folds.by),
        warnings=tuple(_doubts(blank.model, folds, scores)),
    )


def _doubts(name: str, folds: Folds, scores: Sequence[Score]) -> Iterator[Notice]:
    pairs = list(zip(folds.labels, scores, strict=True))
    fold = folds.by or "fold"
    if scores[0].has_trick:
        yield trick_notice([name])
    if states := scores[0].known_states:
        yield known_states_notice("known-states", states, f"The score of {name} means little")
    if labels := [label for label, score in pairs if not score.converged]:
        message = f"Without {fold} {listed(labels, 5)}, {name} did not converge."
        remedy = (
            "Distrust its score. The other data may be too few: use more folds or firmer priors."
        )
        yield Notice("fold-not-converged", message, remedy)
    if labels := [label for label, score in pairs if np.isinf(score.elpd).any()]:
        message = f"Fitted without {fold} {listed(labels, 5)}, {name} holds its values impossible."
        yield Notice("impossible-fold", message, "It has no finite score. Prefer another model.")
    elif rough := sum(score.rough for score in scores):
        message = (
            f"{rough:,} of the left-out values are far from nearly all that {name} predicts, so "
            "its score is rough, and probably too poor."
        )
        yield Notice("rough-score", message, "Check for outliers, or use more folds.")


def side_by_side(rivals: Sequence[Validation], observed: Sequence[str]) -> list[Validation]:
    """Each with its standing among those that have the same `observed` values."""
    found = [replace(one, observed=key) for one, key in zip(rivals, observed, strict=True)]
    for key in dict.fromkeys(observed):
        members = [at for at, one in enumerate(rivals) if observed[at] == key and one.is_scored]
        if len(members) < 2:
            continue
        alike = [rivals[at] for at in members]
        weights = stacking_weights(np.array([one.elpd for one in alike]))
        behind: list[Gap] = gaps(np.array([one.independent for one in alike]), weights)
        statement = verdict_on([one.model for one in alike], behind, "the cross-validated deviance")
        kinds = {notice.kind for one in alike for notice in one.warnings}
        if "known-states" in kinds:
            statement = "The models cannot be ranked while their latent states are given as data."
        elif "fold-not-converged" in kinds:
            statement = "The models cannot be ranked with confidence until every fold converges."
        elif "trick" in kinds:
            statement += f" {SAME_CONSTANT}"
        for at, gap in zip(members, behind, strict=True):
            found[at] = replace(found[at], gap=gap, statement=statement)
    if len(set(observed)) > 1:
        return [replace(one, warnings=(*one.warnings, APART)) for one in found]
    return found
