import math
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from tests.report.reading import Page
from tests.report.synthetic import (
    AWKWARD,
    awkward_fits,
    curve_fit,
    diagnosis,
    groups,
    hierarchy_fit,
    midge_fit,
    run,
    summary,
    trace,
)

from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import FitResult
from bugsflow.diagnostics.verdict import Verdict
from bugsflow.report.bundle import bundle
from bugsflow.report.page import write_report
from bugsflow.report.parts import with_page


@pytest.fixture
def report(tmp_path):
    def write(*fits):
        write_report(run(*fits), tmp_path / "report.html")
        return Page(tmp_path / "report.html")

    return write


def unconverged(fit):
    return replace(fit, verdict=Verdict("not-converged", "R-hat is 1.4 for q."))


def test_sections_come_in_reading_order(report):
    text = report(curve_fit(), curve_fit("quadratic", behind=3)).text
    titles = [
        "Findings",
        "Both fits converged",
        "Warnings",
        "Comparison",
        "Model: briere",
        "Fitted curve",
        "Thermal traits",
        "Parameters",
        "Traces",
        "Rank plots",
        "Autocorrelation",
        "Pairs",
        "Priors and posteriors",
        "Sampler",
        "Model text",
        "Model: quadratic",
        "Methods",
        "References",
        "Provenance",
    ]
    assert re.search(".*?".join(titles), text)


def test_the_comparison_lists_the_best_model_first(report):
    text = report(curve_fit("quadratic", behind=3, se=2), curve_fit()).text
    assert re.search(
        r"briere 0.80 0.0 . .120.0 4.00 .120.2 3.90 .121.0 3.60 4.10 quadratic 0.20 3.0 2.0", text
    )


def test_the_findings_say_whether_the_data_tell_the_models_apart(report):
    fit = curve_fit()
    stated = replace(fit, standing=replace(fit.standing, statement="The data favour briere."))
    findings = report(curve_fit("quadratic", behind=20), stated).text.partition("Comparison")[0]
    assert "The data favour briere." in findings


def test_misfit_comes_before_lesser_warnings_and_each_says_what_to_do(report):
    fit = curve_fit()
    warnings = (Notice("data", "2 rows are empty."), Notice("outlier", "Row 3 is far.", "Look."))
    text = report(replace(fit, diagnosis=replace(fit.diagnosis, warnings=warnings))).text
    assert text.index("Row 3 is far. Look.") < text.index("2 rows are empty. Check that")


def test_models_of_different_observations_are_not_ranked(report):
    other = curve_fit("quadratic", behind=50)
    criteria = replace(other.diagnosis.criteria, observed="others")
    text = report(
        curve_fit(), replace(other, diagnosis=replace(other.diagnosis, criteria=criteria))
    ).text
    assert "Comparison" not in text
    assert "favour" not in text
    assert text.count("Information criteria") == 2


def test_findings_never_quote_a_fit_that_did_not_converge(report):
    text = report(unconverged(curve_fit()), curve_fit("quadratic", behind=50)).text
    assert "1 converged, 1 did not converge" in text
    assert "Under quadratic, the optimum" in text
    assert "favour" not in text
    assert "no estimates to report" in report(unconverged(curve_fit())).text


def test_failed_and_skipped_fits_give_their_reasons_first(report):
    text = report(
        curve_fit(),
        FitResult("growth", "b", "briere", Verdict("skipped", "Only 2 temperatures.")),
        FitResult("growth", "c", "briere", Verdict("failed", "No valid start.")),
    ).text
    assert "3 fits: 1 converged, 1 failed, 1 skipped." in text
    assert text.index("Only 2 temp") < text.index("No valid start") < text.index("below the data")


def test_every_warning_of_many_groups_is_there_but_each_kind_opens_the_page_once(report):
    fits = groups(10)
    opening, _, rest = report(*fits).text.partition("Curves by group")
    assert opening.count("is below the data") == 1
    assert "and 17 more" in opening
    assert all(str(notice) in rest for fit in fits for notice in fit.warnings)


def test_the_exact_answer_stands_beside_the_estimate(report):
    assert "mu ~ dnorm(1.804775, 361.25) 1.8048 1.8048" in report(midge_fit()).text


def test_a_zero_or_one_node_is_stated_as_a_probability(report):
    row = summary("above", 0.75, 0.43, median=1, lower=0, upper=1)
    draws = np.tile([0.0, 1, 1, 1], (4, 125))
    found = diagnosis([row], [trace(row, np.random.default_rng(1), draws=draws, prior=None)])
    assert "above is 1 with probability 0.750" in report(replace(midge_fit(), diagnosis=found)).text


def test_scalars_come_before_arrays(report):
    fit = hierarchy_fit(elements=5)
    backwards = replace(fit.diagnosis, summary=fit.diagnosis.summary[::-1])
    table = report(replace(fit, diagnosis=backwards)).text.partition("Parameters")[2]
    assert table.index("tau.c") < table.index("a[5]")


def test_users_text_stays_text(report):
    page = report(*awkward_fits())
    tags = [tag for tag, _ in page.tags]
    assert "b" not in tags
    assert "!--" not in tags
    assert f"# {AWKWARD}" in page.text


def test_links_lead_to_places_in_the_page_and_nothing_is_fetched(report):
    page = report(midge_fit(), *groups(5), *awkward_fits())
    places = page.values("id")
    assert len(places) == len(set(places))
    assert set(page.values("href")) <= {f"#{place}" for place in places}
    assert not page.values("src")


def test_a_huge_model_stays_small_and_keeps_its_worst_row(report):
    page = report(hierarchy_fit(elements=10_000))
    assert page.size < 3e6
    assert "Only 1,000 of 20,004 rows" in page.text
    assert re.search(r"a\[10000\] .* 1\.011", page.text)


def test_a_fit_that_was_packed_in_its_batch_gives_the_same_page_and_holds_no_draws(tmp_path):
    fits = [midge_fit(), *groups(7)]
    packed = [with_page(fit, 0.95, len(fits)) for fit in fits]
    write_report(run(*fits), tmp_path / "whole.html")
    write_report(run(*packed), tmp_path / "packed.html")
    assert (tmp_path / "whole.html").read_bytes() == (tmp_path / "packed.html").read_bytes()
    assert [len(fit.diagnosis.traces) for fit in packed] == [1] + [0] * 14


def test_in_a_huge_run_only_a_fit_with_a_fault_keeps_its_traces(report):
    good, bad = curve_fit(), unconverged(curve_fit())
    assert "Traces" not in report(with_page(good, 0.95, 20_000)).text
    assert "Traces" in report(with_page(bad, 0.95, 20_000)).text


def test_numbered_groups_are_in_the_order_of_their_numbers(report):
    text = report(*(curve_fit(group=f"site {at}") for at in (1, 10, 2))).text
    assert re.findall(r"site (\d+) Model:", text) == ["1", "2", "10"]


def test_undefined_numbers_are_dashes(report):
    fit = curve_fit()
    unknown = dict.fromkeys(
        ["mean", "sd", "median", "mode", "lower", "upper", "hdi_lower", "hdi_upper"], math.nan
    )
    traits = tuple(replace(row, **unknown, flag="undefined") for row in fit.curve.traits)
    text = report(replace(fit, curve=replace(fit.curve, traits=traits))).text
    assert "the optimum temperature is undefined" in text
    assert not re.search(r"\bnan\b", text)


def test_another_process_writes_the_same_bytes_without_heavy_imports(tmp_path):
    results = run(midge_fit(), *groups(5))
    write_report(results, tmp_path / "here.html")
    script = """
import pathlib, pickle, sys
from bugsflow.report.page import write_report
write_report(pickle.load(sys.stdin.buffer), pathlib.Path("there.html"))
print(*{"pandas", "xarray", "scipy", "numba", "pytensor", "vl_convert"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(results),
        cwd=tmp_path,
        env={**os.environ, "PYTHONHASHSEED": "7"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.split() == []
    assert (tmp_path / "there.html").read_bytes() == (tmp_path / "here.html").read_bytes()


def test_the_bundle_is_made_again_if_damaged_and_cannot_end_its_script(tmp_path, monkeypatch):
    monkeypatch.setenv("BUGSFLOW_CACHE", str(tmp_path))
    script = bundle()
    (kept,) = (tmp_path / "report").iterdir()
    kept.write_bytes(kept.read_bytes()[:1000])
    assert bundle() == script
    assert "window.vegaEmbed" in script
    assert not re.search("</script|<!--", script, re.IGNORECASE)
