from dataclasses import replace

from tests.report.synthetic import curve_fit

from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import Results
from bugsflow.pipeline.config import Config
from bugsflow.pipeline.overview import overview


def shown(fits):
    return overview(Results(tuple(fits), 0.95), Config.model_construct(analyses={}))


def test_a_grave_warning_is_not_lost_among_routine_ones():
    *others, last = (curve_fit(group=f"g{at}", seed=at) for at in range(6))
    outlier = Notice("outlier", "Line 71 is far out.", "Check it.")
    last = replace(last, diagnosis=replace(last.diagnosis, warnings=(outlier,)))
    first, *routine, rest = shown([*others, last]).split("Warnings\n")[1].splitlines()[:4]
    assert "g5, briere: Line 71" in first
    assert all("is below the data" in line for line in routine)
    assert "and 4 more of the kind extrapolated" in rest


def test_a_note_that_analyses_share_is_given_once():
    fits = [replace(curve_fit(), analysis=name, remarks=("It is normal.",)) for name in "ab"]
    assert "Notes\n  - a, b: It is normal.\n\n" in shown(fits)
