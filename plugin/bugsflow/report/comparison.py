"""The models of one analysis and group, ranked where they are of the same observations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugsflow.analysis.checks.result import Gap
from bugsflow.analysis.comparison import is_clear
from bugsflow.analysis.records import Criteria
from bugsflow.analysis.result import FitResult, Standing
from bugsflow.report.blocks import Section, table_of
from bugsflow.report.curve_figures import MOST_POINTS, rival_curves_figure
from bugsflow.report.numbers import counted, fixed


@dataclass(frozen=True)
class Rival:
    fit: FitResult
    criteria: Criteria
    standing: Standing

    @property
    def clearly_behind(self) -> bool:
        return is_clear(self.standing.looic_difference, self.standing.difference_se)


def rankings(fits: Sequence[FitResult]) -> list[list[Rival]]:
    """Each set of two or more comparable fits, from the lowest LOOIC to the highest."""
    by_observations: dict[str, list[Rival]] = {}
    for fit in fits:
        criteria = fit.diagnosis and fit.diagnosis.criteria
        if criteria and fit.standing and math.isfinite(fit.standing.weight):
            rival = Rival(fit, criteria, fit.standing)
            by_observations.setdefault(criteria.observed, []).append(rival)
    return [
        sorted(rivals, key=lambda rival: rival.criteria.looic)
        for rivals in by_observations.values()
        if len(rivals) > 1
    ]


def comparison_sections(
    ranked: Sequence[Sequence[Rival]], most: int = MOST_POINTS
) -> Iterator[Section]:
    """At `most` observations are drawn; at 0 there is no figure."""
    for ranking in ranked:
        records = [
            {
                "Model": rival.fit.model,
                "Weight": fixed(rival.standing.weight, 2),
                "ΔLOOIC": fixed(rival.standing.looic_difference, 1),
                "SE of Δ": fixed(rival.standing.difference_se if place else math.nan, 1),
                **criteria_record(rival.criteria),
                "Note": "" if rival.fit.verdict.outcome == "converged" else "not converged",
            }
            for place, rival in enumerate(ranking)
        ]
        styles = ["poor" if record["Note"] else "" for record in records]
        styles[0] = styles[0] or "best"
        yield Section(
            "Comparison",
            table=table_of(records, styles, words=("Model", "Note")),
            caption=f"{ranking[0].standing.statement} {criteria_caption(ranking[0].criteria)} "
            "ΔLOOIC is the difference from the first model. The weights are those of the mixture "
            "that predicts best (stacking), not the probability that a model is true.".strip(),
        )
        if any(rival.standing.waic or rival.standing.dic for rival in ranking):
            others = [
                {"Model": rival.fit.model}
                | _gap_record("WAIC", rival.standing.waic)
                | _gap_record("DIC", rival.standing.dic)
                for rival in ranking
            ]
            yield Section(
                "Comparison by WAIC and DIC",
                table=table_of(others, words=("Model",)),
                caption="Each Δ is from the best model by that criterion, and each weight is "
                "proportional to exp(-Δ / 2).",
                folded=True,
            )
        curves = {rival.fit.model: rival.fit.curve for rival in ranking if rival.fit.curve}
        if most and curves:
            yield Section(
                "", [rival_curves_figure(curves, most)], caption="The median curve of each model."
            )


def _gap_record(name: str, gap: Gap | None) -> dict[str, str]:
    if not gap:
        return {}
    return {
        f"Δ{name}": fixed(gap.difference, 1),
        f"SE of Δ{name}": fixed(gap.se if gap.difference else math.nan, 1),
        f"{name} weight": fixed(gap.weight, 2),
    }


def criteria_record(criteria: Criteria) -> dict[str, str]:
    values = {
        "LOOIC": criteria.looic,
        "pLOO": criteria.p_loo,
        "WAIC": criteria.waic,
        "pWAIC": criteria.p_waic,
        "DIC": criteria.dic,
        "pD": criteria.p_d,
        "pV": criteria.p_v,
    }
    return {name: fixed(value, 2 if name[0] == "p" else 1) for name, value in values.items()}


def criteria_caption(criteria: Criteria) -> str:
    return (
        f"{counted(criteria.n, 'observation')}. LOOIC, WAIC and DIC are on the deviance scale, "
        "where lower is better; each p is an effective number of parameters."
    )
