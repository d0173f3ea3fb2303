"""A run's plan, as its later stages read it, and as it stays beside the published results."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from bugsflow.pipeline.agenda import Agenda
from bugsflow.pipeline.config import Config
from bugsflow.pipeline.contest import Contest
from bugsflow.pipeline.kept import PROTOCOL, DamagedError, load_data, unpickled_data
from bugsflow.pipeline.plan import Names, PlannedFit, names_of
from bugsflow.pipeline.run import Run
from bugsflow.pipeline.schedule import Schedule

PLAN = "plan.pickle"  # in a run's folder and, once it is published, in OUT/.bugsflow


@dataclass(frozen=True)
class StoredPlan:
    config: Config
    agenda: Agenda
    code: str
    modules: list[str]  # their checksums
    identities: dict[Names, str]
    places: dict[Names, int]  # each result's contest
    # Pickled one by one, since many thousands of models would fill the memory.
    pickled: list[bytes]

    @staticmethod
    def of(run: Run, schedule: Schedule) -> "StoredPlan":
        contests = schedule.contests
        return StoredPlan(
            run.config,
            schedule.agenda,
            run.code,
            [run.inputs[module] for module in run.config.modules],
            {names_of(fit.result): fit.identity for fit in schedule.fits if fit.model},
            {names_of(one): at for at, each in enumerate(contests) for one in each.members},
            [pickle.dumps(contest, PROTOCOL) for contest in contests],
        )

    def contests(self) -> Iterator[Contest]:
        return map(unpickled_data, self.pickled)

    def contest(self, names: Names) -> Contest:
        return unpickled_data(self.pickled[self.places[names]])

    def leaders(self) -> list[Names]:
        """The first result of each contest."""
        return [next(names) for _, names in groupby(self.places, self.places.get)]

    def fit(self, names: Names) -> PlannedFit:
        """The fit that gives a result, which may be one of its pooled groups."""
        rivals = self.contest(names).rivals
        return next(fit for fit in rivals if names in map(names_of, fit.members))


def published_plan(out: Path) -> StoredPlan | None:
    """The plan of the results in an output folder, unless it is gone or cannot be read."""
    try:
        return load_data(out / ".bugsflow" / PLAN)
    except DamagedError:
        return None
