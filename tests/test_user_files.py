"""No method that saves under a user's name loses a file that it did not write."""

import warnings

import pytest

import bugsflow
from bugsflow.errors import FitWarning
from bugsflow.user_files import saving


def save(path, text):
    with warnings.catch_warnings(record=True, action="always") as caught, saving(path) as temporary:
        temporary.write_text(text)
    return [str(warning.message) for warning in caught]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_its_own_file_is_replaced_until_it_is_edited(tmp_path):
    path = tmp_path / "a.b.svg"
    assert save(path, "one") == save(path, "two") == []
    for number in (1, 2):
        path.write_text(f"edit {number}")
        assert f"kept as a.b.previous{number}.svg" in save(path, "three")[0]
    assert contents(tmp_path) == {
        "a.b.svg": "three",
        "a.b.previous1.svg": "edit 1",
        "a.b.previous2.svg": "edit 2",
    }


@pytest.mark.parametrize("before", ["", "same"])
def test_nothing_is_kept_where_nothing_would_be_lost(tmp_path, before):
    (tmp_path / "a").write_text(before)
    assert save(tmp_path / "a", "same") == []
    assert contents(tmp_path) == {"a": "same"}


def test_a_failure_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(ZeroDivisionError), saving(tmp_path / "a") as temporary:
        temporary.write_text(str(1 / 0))
    assert contents(tmp_path) == {"a": "mine"}


def test_a_fit_its_report_and_its_figures(tmp_path):
    fit = bugsflow.load("y ~ dnorm(m, 1); m ~ dnorm(0, 1)", {"y": 1}).fit(progress=False)
    with warnings.catch_warnings(action="ignore"):
        figure = next(iter(fit.figures().values()))
    for ending, write in (("nc", fit.save), ("html", fit.report), ("svg", figure.save)):
        (path := tmp_path / f"mine.{ending}").write_text("mine")
        with pytest.warns(FitWarning, match="previous1"):
            write(path)
        assert (tmp_path / f"mine.previous1.{ending}").read_text() == "mine"
        assert path.stat().st_size > 1000
