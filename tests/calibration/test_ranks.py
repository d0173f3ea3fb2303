"""A small run of `make calibrate`, and the biased samplers that it catches."""

import numpy as np
import pytest
from benchmarks.calibration import ranks
from benchmarks.calibration.cases import CASES

from bugsflow.sampler.steps import block, rescaling, slices
from bugsflow.sampler.steps.magnitudes import Magnitudes  # scouts alone use it
from bugsflow.sampler.steps.step import Step
from bugsflow.tpc.likelihoods import LIKELIHOODS

SETS = {
    "normal, gamma and beta nodes": 60,
    "a linear model": 40,
    "a simplex that is not conjugate": 40,
    "crossed random effects": 30,
    "occupancy": 40,
    "briere": 40,
}


def least_p(name):
    """Corrected for all the tests of all the small cases."""
    found = [each for each in ranks.ranked(CASES[name], range(SETS[name]), seed=1) if each]
    assert all(CASES[name].step in each.steps for each in found)
    tests = ranks.tests_of(found)
    return min(tests.values()) * len(tests) * len(SETS)


@pytest.mark.parametrize("name", SETS)
def test_true_values_have_uniform_ranks(name):
    assert least_p(name) > ranks.FALSE_ALARMS


def test_a_sampler_with_a_wrong_jacobian_fails(monkeypatch):
    value, _ = rescaling._BOUNDED[True, True]
    monkeypatch.setitem(
        rescaling._BOUNDED, (True, True), (value, "4 * log((x - low) * (high - x)^0.25)")
    )
    assert least_p("crossed random effects") < ranks.FALSE_ALARMS


def test_a_sampler_that_keeps_to_a_part_of_the_prior_fails(monkeypatch):
    bounds_of = block.bounds_of
    for steps in (block, slices):
        monkeypatch.setattr(steps, "bounds_of", lambda moved: bounds_of(moved) * [1, 0.7])
    monkeypatch.setattr("bugsflow.sampler.scouting._move_off_bounds", start_low)
    assert least_p("occupancy") < ranks.FALSE_ALARMS


def start_low(plan, chains):
    for chain in chains:
        chain.values[plan.target.coordinates.address] *= 0.6
        plan.target.log_density(chain.values)


@pytest.mark.parametrize("test", ["shift", "width", "shape"])
def test_uniform_ranks_give_uniform_p_values(test):
    every = np.random.default_rng(1).random((400, 30))
    share = np.mean([ranks.p_values(each)[test] < 0.2 for each in every])
    assert share == pytest.approx(0.2, abs=4 * np.sqrt(0.2 * 0.8 / 400))


def test_the_study_has_every_step_and_likelihood():
    import bugsflow.sampler.rivals  # noqa: F401  (which imports every step)

    kinds, methods = Step.__subclasses__(), set()
    while kinds:
        kinds += (kind := kinds.pop()).__subclasses__()
        methods.add(getattr(kind, "method", None))
    assert methods - {None, Magnitudes.method} <= {case.step for case in CASES.values()}
    assert {name.partition(", ")[2] for name in CASES} >= set(LIKELIHOODS) - {"normal"}
