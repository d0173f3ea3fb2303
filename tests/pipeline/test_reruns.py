"""A change refits what it touches, a dry run says so, and the tables are those of a fresh run."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bugsflow.errors import InputError
from bugsflow.pipeline import kept, stages, workbench
from bugsflow.pipeline.batch import load_work
from bugsflow.pipeline.identities import content_digest
from bugsflow.pipeline.run import new_run
from bugsflow.pipeline.schedule import schedule_of

A, B = (["rates, a, briere", "rates, a, quadratic"], ["rates, b, briere", "rates, b, quadratic"])


def rewrite(lab, old, new):
    lab.write("line.bug", (lab.folder / "line.bug").read_text().replace(old, new))


CHANGES = {
    "a group's rows": (lambda lab: lab.write_rates(a=1, b=3), B, "rows changed"),
    "a group ahead of the others": (
        lambda lab: lab.write_rates(A0=3, a=1, b=2),
        ["rates, A0, briere", "rates, A0, quadratic"],
        "new",
    ),
    "another curve": (
        lambda lab: lab.rates.update(curves="briere,quadratic,gaussian"),
        ["rates, a, gaussian", "rates, b, gaussian"],
        "new",
    ),
    "a curve's prior": (
        lambda lab: lab.rates.update(priors="briere: T_max ~ dunif(36, 45)"),
        [A[0], B[0]],
        "prior changed",
    ),
    "a model's prior": (lambda lab: rewrite(lab, "(0, 1)", "(0, 2)"), ["line"], "prior changed"),
    "a model": (lambda lab: rewrite(lab, "(mu, 1)", "(mu, 2)"), ["line"], "model changed"),
    "a model's data": (lambda lab: lab.write("y.csv", "y\n1\n1\n2"), ["line"], "data changed"),
    "the seed": (lambda lab: lab.config.update(seed=2), [*A, *B, "line"], "seed changed"),
    "the draws": (lambda lab: lab.config.update(draws=80), [*A, *B, "line"], "draws changed"),
    "the interval": (lambda lab: lab.config.update(interval=0.5), [], ""),
    "the fractions": (lambda lab: lab.rates.update(fractions=0.8), [], ""),
    "an expression": (lambda lab: lab.line.update(expressions="e <- exp(mu)"), [], ""),
    "a comment": (lambda lab: rewrite(lab, "model {", "# mine\nmodel {"), [], ""),
    "the order of the rows": (lambda lab: lab.write_rates(b=2, a=1), [], ""),
    "a group's name": (lambda lab: lab.write_rates(a=1, c=2), [], ""),
    "a removed analysis": (lambda lab: lab.config["analyses"].pop("rates"), [], ""),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_refits_only_what_it_touches(lab, name):
    change, refitted, reason = CHANGES[name]
    lab.config["report"] = False
    assert lab.run() == 5
    change(lab)
    *said, tally = lab.dry_run()
    assert said == [f"{label}: {reason}" for label in refitted]
    assert tally.startswith(f"{len(refitted)} fit")
    assert lab.run() == len(refitted)
    drawn = {row["draws_file"] for row in lab.table("fits.csv")}
    assert {f"draws/{path.name}" for path in lab.out.glob("draws/*")} == drawn
    assert lab.tables() == lab.tables_from_scratch()


def test_a_fit_is_analysed_where_it_is_sampled_and_only_once(lab):
    lab.run()
    assert lab.calls == {"stages": 1, "fit": 5, "diagnose": 5}
    lab.write_rates(a=1, b=2, c=3)
    lab.run()
    assert lab.calls == {"stages": 1, "fit": 2, "diagnose": 2}
    for report in (False, True):
        lab.config["report"] = report
        lab.run()
        assert lab.calls == {"stages": 1}
        assert (lab.out / "report.html").exists() == report


def test_a_second_run_does_nothing_but_restore_what_is_gone(lab):
    lab.run()
    files = {
        path: path.read_bytes() for path in (*lab.out.glob("[!.]*.*"), *lab.out.glob("draws/*"))
    }
    printed = lab.printed
    lab.config["cores"] = 2
    lab.run()
    assert not lab.calls and lab.printed == printed
    (lab.out / "report.html").unlink()
    (lab.out / "draws/line.nc").unlink()
    (lab.out / "summary.csv").write_bytes(files[lab.out / "summary.csv"][:100])
    (lab.out / "fits.csv").write_bytes(b"")
    lab.run()
    assert lab.calls == {"stages": 1} and lab.printed == printed
    assert {path: path.read_bytes() for path in files} == files


def test_a_copied_folder_refits_nothing_and_reads_each_fit_once(lab, monkeypatch):
    lab.run()
    lab.config["out"] = shutil.copytree(lab.out, lab.folder / "copy")
    read, digest = [], kept.file_digest
    monkeypatch.setattr(kept, "file_digest", lambda path: read.append(path) or digest(path))
    lab.run()
    assert lab.calls == {"stages": 1} and len(read) == len({*read}) == 5


def test_a_large_run_keeps_no_traces_and_gives_the_same_tables(lab, monkeypatch):
    tables = lab.tables_from_scratch()
    monkeypatch.setattr(workbench, "_KEPT_WITH_TRACES", 4)
    lab.run()
    assert lab.tables() == tables
    assert len([*lab.out.glob(".bugsflow/cache/results/*")]) == 5 + 3  # the fits and the groups


def test_a_dry_run_writes_nothing(lab):
    assert lab.dry_run()[:-1] == [f"{label}: new" for label in (*A, *B, "line")]
    assert not lab.out.exists()
    lab.run()
    before = {path: path.stat().st_ctime_ns for path in lab.out.rglob("*")}
    del lab.config["analyses"]["rates"]
    assert "4 to leave the tables" in lab.dry_run()[0]
    assert {path: path.stat().st_ctime_ns for path in lab.out.rglob("*")} == before


def test_a_borrower_follows_its_lender(lab):
    lab.config["report"] = False
    lab.rates.update(curves="briere", only="a", borrow={"from": "other_groups", "weight": 0.1})
    assert lab.run() == 4
    lab.write_rates(a=1, b=3)
    assert lab.dry_run()[:-1] == ["rates, a, briere: lender changed"]
    assert lab.run() == 2
    lab.config["interval"] = 0.8
    assert lab.run() == 0
    assert lab.tables() == lab.tables_from_scratch()


def test_pooled_groups_and_derived_quantities_are_the_same_when_reopened(lab):
    lab.write_rates(a=1, b=2, c=3)
    lab.rates.update(pool="partial", contrasts={"of": "topt"})
    lab.config["report"] = False
    lab.run()
    rate = {"analysis": "rates", "model": "average"}
    twice = {"formula": "2 * rate", "traits": {"rate": rate}, "by": "site"}
    lab.config |= {"interval": 0.8, "derived": {"twice": twice}}
    assert lab.run() == 0
    assert len({row["group"] for row in lab.table("derived.csv")}) == 3
    assert lab.tables() == lab.tables_from_scratch()


def test_tasks_are_kept_as_fits_are(lab):
    del lab.config["analyses"]["rates"]
    lab.line["sensitivity"] = {"wide": "mu ~ dnorm(0, 0.01)"}
    assert lab.run() == 2
    lab.line["sensitivity"]["narrow"] = "mu ~ dnorm(0, 9)"
    assert [line.endswith("narrow: for sensitivity") for line in lab.dry_run()] == [True, False]
    assert lab.run() == 1
    lab.config["interval"] = 0.5
    assert lab.run() == 0
    assert lab.tables() == lab.tables_from_scratch()
    del lab.line["sensitivity"]
    assert lab.run() == 0 and not (lab.out / "prior_sensitivity.csv").exists()


def test_extend_carries_on_only_the_fits_that_did_not_converge(lab, monkeypatch):
    from bugsflow.api.fitting import Fitting

    lab.config |= {"draws": 500, "report": False}
    # Sampled one at a time, a and b can hardly move.
    line = (lab.folder / "line.bug").read_text()
    priors = "a ~ dnorm(0, 1.0E-4)\n b ~ dnorm(a, 1.0E6)"
    lab.write("slow.bug", line.replace("mu, 1", "b, 1").replace("mu ~ dnorm(0, 1)", priors))
    slow = {"models": "slow.bug", "data": "y.csv", "steps": {"a": "slice", "b": "slice"}}
    lab.config["analyses"] = {"slow": slow, "line": lab.line}
    lab.run()
    verdicts = [row["verdict"] for row in lab.table("fits.csv")]
    assert verdicts == ["not-converged", "converged"]
    lab.config["extend"] = 1
    assert lab.dry_run()[:-1] == ["slow: extend changed"]
    given, begin = [], Fitting.__init__
    monkeypatch.setattr(Fitting, "__init__", lambda *a: (given.append(a[-1]), begin(*a))[1])
    assert lab.run() == 1 and given[0].deviance.shape == (4, 500)
    assert lab.tables() == lab.tables_from_scratch()


def test_a_key_that_is_given_its_default_value_still_overrides_the_study(lab):
    study = {"curve": "briere", "temps": [15, 20, 25, 30], "replicates": 3, "sets": 2}
    study["at"] = {"T_min": 10, "T_max": 36, "q": 2e-4, "sigma": 0.02}
    lab.config |= {"analyses": {}, "report": False}
    for design in ({}, {"replicates": 1}):
        lab.config["recovery"] = {"study": study | {"designs": {"one": design}}}
        assert lab.run() == 2
    assert lab.tables() == lab.tables_from_scratch()


def test_nothing_is_kept_of_a_file_that_changed_after_the_run_began(lab):
    lab.config["recovery"] = {"study": {"model": "line.bug", "data": "y.csv", "sets": 2}}
    (run := new_run(None, lab.config)).begin().release()
    stages.prepare(run)
    tasks = kept.load(run.folder / "tasks.pickle")
    lab.write_rates(a=1, b=3)
    with pytest.raises(InputError, match="changed while"):
        stages.prepare(run)
    rewrite(lab, "(0, 1)", "(0, 2)")
    assert "changed while" in tasks[0].done(workbench.Workbench(run)).failure
    assert not run.result_file(tasks[0].identity).exists()


def test_jobs_run_a_module_as_it_was_when_the_run_began(lab):
    lab.write("own.py", "VALUE = 1")
    (run := new_run(None, lab.config | {"modules": "own.py"})).begin().release()
    stages.prepare(run)
    lab.write("own.py", "VALUE = 2")
    load_work(run, "0")
    assert sys.modules["bugsflow_user_module_0"].VALUE == 1


def test_planning_parses_no_curve(lab):
    fits = [fit for fit in schedule_of(new_run(None, lab.config)).fits if fit.model.curve]
    assert len(fits) == 4 and not any("program" in vars(fit.model) for fit in fits)


def test_identities_are_the_same_in_every_process(lab):
    (lab.folder / "config.pickle").write_bytes(pickle.dumps(lab.config))
    script = """
import pickle
from bugsflow.pipeline.run import new_run
from bugsflow.pipeline.schedule import schedule_of
print(*(f.shown for f in schedule_of(new_run(None, pickle.load(open("config.pickle", "rb")))).fits))
"""
    there = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert there == [fit.shown for fit in schedule_of(new_run(None, lab.config)).fits]
    assert content_digest([["a"], "b"]) != content_digest([["a", "b"]])


def test_a_folder_of_the_first_release_is_taken_over(lab):
    """It holds two models' results, with their kept fits and the run's own folder."""
    shutil.unpack_archive(Path(__file__).parent / "data/first_release_study.zip", lab.folder)
    lab.write("results/notes.csv", "mine")
    stored = {path: path.read_bytes() for path in lab.out.glob(".bugsflow/cache/fits/*.nc")}
    assert len(stored) == 2 and (lab.out / "draws/a-b.nc").exists()
    lab.config["analyses"] = {"a": {"models": "a.bug", "data": "y.csv"}}
    assert lab.dry_run()[0] == "a: bugsflow changed"
    assert lab.run() == 1
    assert [path.name for path in lab.out.glob("draws/*")] == ["a.nc"]
    assert {path: path.read_bytes() for path in stored} == stored
    assert lab.tables() == lab.tables_from_scratch() | {"notes.csv": b"mine"}
