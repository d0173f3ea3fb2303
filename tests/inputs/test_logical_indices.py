"""TRUE and FALSE as an index pick elements, as in R, whatever the data came from."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bugsflow
from bugsflow.errors import InputError
from bugsflow.inputs.columns import evaluate_column, select_rows
from bugsflow.inputs.model_data import as_data, read_data
from bugsflow.inputs.tables import read_table

Y = [1, 2, 4]
# Read as numbers, a FALSE was refused, but TRUE throughout gave y[1] three times.
each_case = pytest.mark.parametrize(("flags", "total"), [("TTT", 7), ("TFT", 5)])


def words(flags):
    return ["TRUE" if flag == "T" else "FALSE" for flag in flags]


def table_text(cells):
    return "y,Keep\n" + "".join(f"{y},{cell}\n" for y, cell in zip(Y, cells, strict=True))


@each_case
def test_set_in_each_format(write, flags, total):
    listed, truths = ", ".join(words(flags)), [flag == "T" for flag in flags]
    files = {
        "words.csv": table_text(words(flags)),
        "letters.csv": table_text(flags),
        "dump.R": f"y <- c(1, 2, 4); keep <- c({listed})",
        "letters.R": f"list(y = c(1, 2, 4), keep = c({', '.join(flags)}))",
        "frame.R": f"data.frame(y = c(1, 2, 4), keep = c({listed}))",
        "data.json": f'{{"y": {Y}, "keep": [{listed.lower()}]}}',
    }
    sets = ["total = sum(y[keep])"]
    found = [read_data([write(text, name)], sets) for name, text in files.items()]
    found += [as_data({"y": Y, "keep": keep}, sets) for keep in (truths, np.array(truths))]
    found += [as_data(pd.DataFrame({"y": Y, "keep": pd.array(truths, "boolean")}), sets)]
    assert [data.arrays["total"] for data in found] == [total] * 9


@each_case
def test_trait_and_where(write, flags, total):
    table = read_table(write(table_text(words(flags))))
    assert_array_equal(evaluate_column(table, "y / sum(y[keep])"), np.divide(Y, total))
    assert len(select_rows(table, f"y >= sum(y[keep]) - {total - 4}")) == 1


@each_case
def test_a_model_and_its_expressions(write, flags, total):
    text = "m ~ dnorm(sum(y[keep]), 1e6); w ~ dnorm(m, 1); for (i in 1:3) { z[i] <- y[i] * m }"
    fit = bugsflow.load(text, write(table_text(words(flags))), set="w = 6").fit(progress=False)
    assert fit.evaluate("m").mean() == pytest.approx(total, abs=1e-3)
    assert fit.evaluate("sum(z[keep]) / m") == pytest.approx(total)


@pytest.mark.parametrize(
    ("lines", "z"),
    [
        (["k <- y > 0", "z <- y[k]"], Y),
        (["k <- y > 1", "j <- k[c(1, 3, 3)]", "z <- y[j]"], [2, 4]),
        (["z <- y[c(TRUE, NA, FALSE)]"], [1, np.nan]),
        (["z <- y[rep(TRUE, 3)]"], Y),
        (["z <- y[c(y[1:2] > 0, TRUE)]"], Y),
        (["z <- (2 * y)[ifelse(y > 0, TRUE, FALSE)]"], [2, 4, 8]),
        (["k <- c(1, 1, 1)", "z <- y[k]"], [1, 1, 1]),
        (["k <- c(TRUE, 1, TRUE)", "z <- y[k]"], [1, 1, 1]),
        (["k <- (y > 0) * 1", "z <- y[k]"], [1, 1, 1]),
        (["k <- y > 1", "z <- y[k + 1]"], [1, 2, 2]),
    ],
)
def test_what_counts_as_logical(write, lines, z):
    script = write("\n".join(["y <- c(1, 2, 4)", *lines]), "data.R")
    assert_array_equal(read_data([script]).arrays["z"], z)
    assert_array_equal(as_data({"y": Y}, lines).arrays["z"], z)


def test_what_is_made_a_number_stays_one(write):
    script = write("y <- c(1, 2); k <- as.numeric(c(TRUE, TRUE)); z <- y[k]", "data.R")
    assert_array_equal(read_data([script]).arrays["z"], [1, 1])
    data = as_data({"y": [5, 6], "k": [True, True]}, ["k = k + 0", "z = y[k]"])
    assert_array_equal(data.arrays["z"], [5, 5])


@pytest.mark.parametrize(
    ("index", "message"),
    [("TRUE", "1 value, for 3"), ("y[1] > 0", "1 value, for 3"), ("k", r"write y\[k == 1\]")],
)
def test_refusals(index, message):
    with pytest.raises(InputError, match=message):
        as_data({"y": Y, "k": [1, 0, 1]}, [f"z = y[{index}]"])


def test_simulated_data_stay_logical(tmp_path):
    model = bugsflow.load("w ~ dnorm(sum(y[k]), 1)", {"y": Y, "k": [True] * 3, "w": 0})
    bugsflow.simulate(model, {}, draw="w").save(tmp_path / "data.R")
    assert read_data([tmp_path / "data.R"]).logical == {"k"}


def test_a_model_s_own_conditions_need_no_logical_data():
    model = bugsflow.load("w ~ dnorm(m, 1); m ~ dnorm(sum(y[rep(TRUE, 3)]), 1e6)", {"y": Y, "w": 6})
    assert model.fit(progress=False).evaluate("m").mean() == pytest.approx(7, abs=1e-3)


def test_a_counter_or_a_latent_node_is_no_condition():
    text = "for (i in 1:3) { z[i] ~ dcat(y[]); m[i] ~ dnorm(y[z[i]] + y[i], 1) }"
    model = bugsflow.load(text, {"y": Y, "z": [True, None, None], "i": [True, False, True]})
    assert model.program == model.parsed
