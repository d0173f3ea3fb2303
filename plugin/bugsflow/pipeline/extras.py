"""The features that add tasks to a run. See `tasks.py`."""

from bugsflow.pipeline import cross_validation, recovery, sensitivity
from bugsflow.pipeline.config import Config
from bugsflow.pipeline.tasks import Extra

EXTRAS = (sensitivity.EXTRA, cross_validation.EXTRA, recovery.EXTRA)


def wanted_extras(config: Config) -> list[Extra]:
    return [extra for extra in EXTRAS if extra.wanted(config)]
