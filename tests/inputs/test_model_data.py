import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bugsflow.errors import InputError
from bugsflow.inputs.binding import bind
from bugsflow.inputs.model_data import as_data, as_inits, read_data, read_inits
from bugsflow.language.parser import parse_model

BY_ROW, BY_COLUMN = [[1, 2, 3], [4, 5, 6]], [[1, 3, 5], [2, 4, 6]]
WINBUGS = "structure(.Data = c(1,2,3,4,5,6), .Dim = c(2,3))"
NA = np.nan


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ('"y" <-\n5L', 5),
        ("`y` = c(a = 1, 'b c' = NA_real_, -4.6E+01) # note", [1, NA, -46]),
        ("y <- c(1, # one\n NA, .5, -Inf, TRUE, F)", [1, NA, 0.5, -np.inf, 1, 0]),
        ("y <- c(-1:1, 3:2)", [-1, 0, 1, 3, 2]),
        ("y <- as.integer(c(1, 2))", [1, 2]),
        ("y <- integer(0)", []),
        ("n <- 2; y <- c(rep(0, n), n / 4)", [0, 0, 0.5]),
        ("y <- c(1, 2) * 2", [2, 4]),
        ("y <- c(rep(2:1, 2), 7)", [2, 1, 2, 1, 7]),
        ("n <- 3; y <- (n:1) / 2", [1.5, 1, 0.5]),
        ("y <- round(c(0.5, 1.5, 2.5, -2.6))", [0, 2, 2, -3]),
        ("y <- c(-1, 4) %% 3", [2, 1]),
        ("y <- rank(c(5, 1, 5))", [2.5, 1, 2.5]),
        ("y <- round(100 * pnorm(2, 0, 2))", 84),
        ("y <- structure(1:6, dim = 2:3)", BY_COLUMN),
        (
            "y <- structure(1:6, .Dim = as.integer(2:3), .Dimnames = list(c('a','b'), NULL))",
            BY_COLUMN,
        ),
        (f"y <- {WINBUGS}", BY_COLUMN),
        (f"list(n = 2, y = {WINBUGS})", BY_ROW),
        (f"# dim = 2L\nlist(n = 2)\nlist(y = {WINBUGS})", BY_ROW),
        ("list(y = structure(.Data = c(1,2,3,4), .Dim = c(1,2,2)))", [[[1, 2], [3, 4]]]),
        ("list(y = structure(c(1,2,3,4,5,6), .Dim = c(2,3)))", BY_COLUMN),
        ("list(n = 2L, y = structure(c(1,2,3,4,5,6), dim = 2:3))", BY_COLUMN),
        ("d <- list(y = structure(.Data = c(1,0,0,1), .Dim = c(2,2)))", np.eye(2)),
        ("structure(list(2, 1:2), .Names = c('n', 'y'))", [1, 2]),
        ("y <- matrix(1:6, ncol = 3)", BY_COLUMN),
        ("data <- list(y = matrix(c(1,2,3,4,5,6), 2, byrow = TRUE))", BY_ROW),
        ("y <- array(1:6, dim = c(2, 3))", BY_COLUMN),
        ("y <- factor(c('lo', 'hi', NA), levels = c('lo', 'hi'))", [1, 2, NA]),
        ("d <- data.frame(y = c('b', 'a'), x = 1:2)", [2, 1]),
        ("y[,1] y[,2] y[,3] n[]\n1 2 3 0\n4 5\n6 0\nEND\n", BY_ROW),
        ("list(n = 2)\n# rows\ny[,1,2]\ty[,1,1]\n2\t1\nNA\t3", [[[1, 2]], [[3, NA]]]),
        ('{"y": [[1, 2, 3], [4, 5, 6]]}', BY_ROW),
        ('{"y": [1, null, "NA", true]}', [1, NA, NA, 1]),
        ('{"constants": {"n": 1}, "data": {"y": [7]}}', [7]),
        ('[{"y": 1}, {"x": 2}]', [1, NA]),
    ],
)
def test_every_spelling(write, text, y):
    found = read_data([write(text, "data.txt")]).arrays["y"]
    assert_array_equal(found, np.array(y, float), strict=True)


@pytest.mark.parametrize("text", [f"d <- list(y = {WINBUGS})", f"list(n = 2L, y = {WINBUGS})"])
def test_an_array_of_unknown_order_needs_the_dialect(write, text):
    path = write(text, "data.R")
    with pytest.raises(InputError, match="--dialect winbugs"):
        read_data([path])
    assert read_data([path], dialect="winbugs").arrays["y"].tolist() == BY_ROW
    assert read_data([path], dialect="nimble").arrays["y"].tolist() == BY_COLUMN


def test_a_known_origin_outranks_the_dialect(write):
    path = write(f"list(y = {WINBUGS})", "data.txt")
    assert read_data([path], dialect="jags").arrays["y"].tolist() == BY_ROW


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n <- 1\ny <- c(1, 2 3)", "data.txt:2:11: a comma is missing"),
        ("y <- c(1,\n2\n3)", "data.txt:3:1: a comma or"),
        ("y <- c(1,,2)", "1:10: a value is missing"),
        ("y <- c(1, 2", "never closed"),
        ("y <- c(1, 2.x)", "1:11: cannot read this value"),
        ("y <- read.csv('a.csv')", "cannot read this value"),
        ("y <- 1\nlibrary(x)", "2:1: this is not data"),
        ("y <- 1\ny <- 2", "y is given twice"),
        ("list(y = 1, 2)", "value 2 of this list has no name"),
        ("y <- structure(1:5, dim = 2:3)", "5 values, but an array of 2 x 3 takes 6"),
        ("y <- 1:1e12", "limit"),
        ("y <- array(0, c(1e6, 1e6))", "limit"),
        ("y <- rep(0, 1e12)", "limit"),
        ("y <- " + "c(" * 5000, "nested deeper"),
        ('{"y": ' + "[" * 100_000, "nested deeper"),
        ("y[,999999999]\n1\n", "limit"),
        ("x[] y[]\n1 2\n3\n4 5\nEND", "data.txt:3: this row has 1 values"),
        ("x[] y[]\n1 2\n3 l\nEND", 'data.txt:3: "l" is not a number'),
        ('{"y": [1,\n NA]}', "data.txt:2:2: this is not valid JSON"),
        ('{"y": [1], "y": [2]}', "given twice"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes(write, text, message):
    with pytest.raises(InputError, match=message):
        read_data([write(text, "data.txt")])


def model(text):
    return parse_model(f"model {{ for (i in 1:2) {{ {text} }} }}", "m.bug")


def test_files_merge_unless_they_disagree(write):
    table, dump = write("y,id\n1,7\n2,8\n"), write("y <- c(1, 2)\nN <- 2", "a.R")
    data = read_data([table, dump, write('{"N": [2]}', "b.json")])
    assert data.origins == {"y": "table.csv", "id": "table.csv", "N": "a.R"}
    assert data.lines["y"].tolist() == [2, 3]
    with pytest.raises(InputError, match=r"N is given twice.* a\.R and b\.json"):
        read_data([dump, write('{"N": 3}', "b.json")])

    data = read_data([table, write("x,id\n5,1\n6,2\n", "more.csv")])
    bind(data, model("y[i] ~ dnorm(x[i], 1)"))
    with pytest.raises(InputError, match=r"table\.csv and more\.csv"):
        bind(data, model("y[i] ~ dnorm(id[i], 1)"))


def test_text_and_factors_are_coded_in_sorted_order(write):
    data = read_data([write("g,dose\nb,10\nA,2\nNA,10\nC,\n")], factors=["Dose"])
    assert data.labels == {"g": ("A", "b", "C"), "dose": ("2", "10")}
    assert_array_equal(data.arrays["g"], [2, 1, NA, 3])
    assert_array_equal(data.arrays["dose"], [2, 1, 2, NA])
    with pytest.raises(InputError, match="Did you mean dose"):
        read_data([write("dose\n1\n")], factors=["does"])


@pytest.mark.parametrize("cells", [("1.5", "2.O"), ("12 mm", "13 mm"), ("5%", "7%")])
def test_mistyped_numbers_never_become_codes(write, cells):
    path = write("y,x\n1,{}\n2,{}\n".format(*cells))
    data = read_data([path])
    assert "x" not in bind(data, model("y[i] ~ dnorm(0, 1)")).arrays
    with pytest.raises(InputError, match=r"table\.csv:[23]: x\[[12]\] is .*\n.*--factor x"):
        bind(data, model("y[i] ~ dnorm(x[i], 1)"))
    with pytest.raises(InputError, match="not a number"):
        read_data([path], ["m = mean(x)"])
    assert read_data([path], factors=["x"]).labels["x"] == cells


def test_a_bad_column_stops_the_run_if_the_model_finds_no_data(write):
    path = write("Report\ny\n1\n2\n")
    with pytest.raises(InputError, match=r'Report.* is "y"'):
        bind(read_data([path]), model("y[i] ~ dnorm(0, 1)"))
    data = read_data([write("days,id\n2,1\n4,1a\n")], ["y = 1 / days"])
    assert bind(data, model("y[i] ~ dnorm(0, 1)")).arrays["y"].tolist() == [0.5, 0.25]


def test_an_empty_line_in_a_lone_column_is_not_guessed(write):
    with pytest.raises(InputError, match=r"table\.csv:3: this empty line"):
        bind(read_data([write("y\n1\n\n2\n3\n")]), model("y[i] ~ dnorm(0, 1)"))


def test_sets_are_evaluated_in_order(write):
    sets = ["N = length(y)", "y <- y / N", 'male = sex == "m"', "w = `wing length`", "s = sex"]
    data = read_data([write("Y,sex,wing length\n2,m,5\n4,f,6\n")], sets, factors=["w"])
    found = {name: data.arrays[name].tolist() for name in ("N", "y", "male", "w")}
    assert found == {"N": 2, "y": [1, 2], "male": [1, 0], "w": [1, 2]}
    assert (data.origins["N"], data.labels["s"]) == ("--set", ("f", "m"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("N = length(wnig)", "Did you mean wing"),
        ("y[1] = 2", "plain name"),
        ('m = g == "A"', "Did you mean a"),
    ],
)
def test_mistaken_sets(text, message):
    with pytest.raises(InputError, match=message):
        as_data({"wing": [1], "g": ["a"]}, [text])


def test_columns_take_the_spelling_of_the_model(write):
    data = read_data([write("Y,Wing Length,T,t,Mu\n1,2,3,4,5\n1,2,3,4,5\n")])
    bound = bind(data, model("y[i] ~ dnorm(mu[i], 1); mu[i] <- wing.length[i] * t[i]"))
    assert {name: array[0] for name, array in bound.arrays.items()} == {
        "y": 1,
        "wing.length": 2,
        "T": 3,
        "t": 4,
        "Mu": 5,
    }
    with pytest.raises(InputError, match=r"the model has mu, but table\.csv has Mu"):
        bind(data, model("Y[i] ~ dnorm(mu[i], 1); mu[i] ~ dnorm(0, 1)"))


def test_the_true_values_of_a_simulation_do_not_pass_for_data(write):
    path = write("mu <- 3\njags.data <- list(y = 1:2)\ninits <- list(mu = 0)", "all.R")
    data = read_data([path])
    assert list(data.arrays) == ["y"]
    assert "left out mu, inits" in data.notes[0]
    assert read_inits([path]) == [{"mu": 0}]


def test_python_values():
    data = as_data(
        {
            "none": [[1, None], [True, 4]],
            "masked": np.ma.masked_array([1, 2], [False, True]),
            "nullable": pd.Series([1, None], dtype="Int64"),
            "factor": pd.Categorical(["hi", "lo"], ["lo", "hi"]),
            "matrix": pd.DataFrame({"a": [1, 2], "b": [3, 4]}),
            "ragged": [[1], [2, 3]],
        }
    )
    assert_array_equal(data.arrays["none"], [[1, NA], [1, 4]])
    assert_array_equal(data.arrays["masked"], [1, NA])
    assert_array_equal(data.arrays["nullable"], [1, NA])
    assert_array_equal(data.arrays["matrix"], [[1, 3], [2, 4]])
    assert (data.arrays["factor"].tolist(), data.labels["factor"]) == ([2, 1], ("lo", "hi"))
    assert "differ in length" in str(data.faults["ragged"])
    assert as_data(pd.DataFrame({"g": ["b", None, "a"]})).labels == {"g": ("a", "b")}
    assert as_data(None).arrays == {}


@pytest.mark.parametrize(
    "texts",
    [
        ['mu <- 1\n".RNG.name" <- "base::Super-Duper"\n.RNG.seed <- 1', "list(mu = 2)"],
        ["list(mu = 1)\nlist(mu = 2)"],
        ["list(list(mu = 1), list(mu = 2))"],
        ["inits <- list(list(mu = 1), list(mu = 2, .RNG.seed = 3))"],
        ["inits1 <- list(mu = 1)\ninits2 <- list(mu = 2)"],
        ['[{"mu": 1}, {"mu": 2}]'],
    ],
)
def test_initial_values_for_each_chain(write, texts):
    paths = [write(text, f"{at}.txt") for at, text in enumerate(texts)]
    assert read_inits(paths) == [{"mu": 1}, {"mu": 2}]


def test_initial_values_may_be_partial_but_not_text():
    assert_array_equal(as_inits({"z": [None, 1]})[0]["z"], [NA, 1])
    with pytest.raises(InputError, match="initial value of z is text"):
        as_inits({"z": ["a"]})


def test_the_columns_of_a_winbugs_array_may_be_in_several_files(write):
    left = write("n[] Y[,1] Y[,3]\n5 1 3\n6 4 NA\nEND\n", "left.txt")
    right = write("Y[,2]\n2\n5\nEND\n", "right.txt")
    np.testing.assert_equal(read_data([left, right]).arrays["Y"], [[1, 2, 3], [4, 5, np.nan]])
    with pytest.raises(InputError, match="given twice"):
        read_data([left, write("Y[,3]\n3\n6\nEND\n", "again.txt")])
    with pytest.raises(InputError, match="differ in length"):
        read_data([left, write("Y[,2]\n2\nEND\n", "short.txt")])


def test_labels_that_may_be_one_are_told_if_the_model_uses_them():
    data = as_data({"y": [1, 2, 3], "sex": ["male", "Male", "female"]})
    (note,) = bind(data, model("y[i] ~ dnorm(b[sex[i]], 1)")).notes
    assert 'sex has "male" and "Male"' in note
    assert not bind(data, model("y[i] ~ dnorm(0, 1)")).notes
