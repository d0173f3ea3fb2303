import numpy as np
import pytest

from bugsflow.errors import InputError
from bugsflow.inputs import pieces
from bugsflow.inputs.series import Layout, series_of
from bugsflow.inputs.tables import as_table, read_table

MONTHLY = Layout({"temp": "T"}, ["site"], "time", "month")


def written(path, separator=",", mark=".", title="", spoil=None):
    rng = np.random.default_rng(1)
    lines = [separator.join(["site", "time", "T"])]
    for row in range(3000):
        cell = "NA" if row % 700 == 5 else f"{rng.normal(20, 5):.2f}".replace(".", mark)
        time = f"2020-{1 + row % 3:02}-{1 + row % 28:02} 13:00"
        lines.append(separator.join([f'"s {row % 2}"', time, "-999" if row == spoil else cell]))
    path.write_text(title + "\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("style", [{}, {"separator": ";", "mark": ",", "title": "My logger\n\n"}])
def test_a_long_file_read_in_pieces_is_the_file_read_whole(tmp_path, monkeypatch, style):
    monkeypatch.setattr(pieces, "_PIECE_CHARACTERS", 20_000)
    path = written(tmp_path / "t.csv", **style)
    parts = list(pieces.read_pieces(path))
    assert len(parts) > 3
    assert np.array_equal(np.concatenate([part.lines for part in parts]), read_table(path).lines)
    found = series_of(parts, MONTHLY)
    clean = series_of([read_table(written(tmp_path / "clean.csv"))], MONTHLY)
    assert np.array_equal(found.temp, clean.temp)
    assert found.places == clean.places
    assert found.places["period"] == ["2020-01", "2020-02", "2020-03"] * 2
    assert "5 lines" in found.notes[-1]


def test_a_code_for_a_missing_value_is_refused_at_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_CHARACTERS", 20_000)
    with pytest.raises(InputError, match=r"t.csv:2502: temp is -999"):
        series_of(pieces.read_pieces(written(tmp_path / "t.csv", spoil=2500)), MONTHLY)


@pytest.mark.parametrize(
    ("period", "labels"),
    [("year", ["2019", "2020"]), ("week", ["2020-W01", "2020-W49"]), ("month-of-year", ["12"])],
)
def test_dates_fall_into_periods(period, labels):
    table = as_table({"day": ["2020/12/1", "2019-12-31T23:00"], "T": [1.0, 2.0]})
    assert series_of([table], Layout({"temp": "T"}, (), "day", period)).places["period"] == labels


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (({"temp": "low"}, (), "day", "month"), "01/02/2020 is not a date"),
        (({"min": "high", "max": "low"},), "below min"),
        (({"temp": "high * 8"},), "72, which does not look like °C"),
        (({"min": "low"},), "Give temp, or min and max"),
        (({"temp": "low"}, (), "day"), "go together"),
    ],
)
def test_what_is_unclear_is_refused(layout, words):
    table = as_table({"day": ["01/02/2020"], "low": [1.0], "high": [9.0]})
    with pytest.raises(InputError, match=words):
        series_of([table], Layout(*layout))


def test_a_heading_in_fahrenheit_is_not_read_as_celsius():
    table = as_table({"Temp (°F)": [41, 50]})
    with pytest.raises(InputError, match=r"Write \(`Temp \(°F\)` - 32\) / 1.8"):
        series_of([table], Layout({"temp": "Temp (°F)"}))
    assert series_of([table], Layout({"temp": "(`Temp (°F)` - 32) / 1.8"})).temp.tolist() == [5, 10]
