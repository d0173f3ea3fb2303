import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bugsflow.errors import InputError
from bugsflow.inputs.columns import evaluate_column, select_rows, text_column
from bugsflow.inputs.model_data import read_data
from bugsflow.inputs.tables import read_table

TEXT = """Trait Name,T,t,trait,Trait,strain,other
mu,10,1,0.5,a,1,mu
1/mu,20,2,4,b,2,mu
MDR,30,3,0.l,a,2a,MDR
,NA,4,8,b,1,mu
"""


@pytest.fixture
def table(write):
    return read_table(write(TEXT))


@pytest.mark.parametrize(
    ("where", "lines"),
    [
        ('`Trait Name` == "mu"', [2]),
        ("trait.name != 'mu'", [3, 4]),
        ('trait_name %in% c("mu", "1/mu")', [2, 3]),
        ('!(TraitName %in% c("mu", "MDR"))', [3, 5]),
        ("trait.name == other", [2, 4]),
        ("is.na(trait.name) | T > 25", [4, 5]),
        ("T >= 20 & t < 3", [3]),
        ('T == "10.0"', [2]),
        ('strain == "2a"', [4]),
        ('strain %in% c(1, "2a")', [2, 4, 5]),
        ('other == "mu" & trait > 1', [3, 5]),
        ("t > mean(t)", [4, 5]),
        ("TRUE", [2, 3, 4, 5]),
    ],
)
def test_where(table, where, lines):
    assert select_rows(table, where).lines.tolist() == lines


def test_rows_with_a_missing_condition_are_told(table):
    assert "line 5" in select_rows(table, "T > 0").notes[0]


def test_a_trait_is_worked_out_on_the_selected_rows_alone(table):
    trait = 'ifelse(trait.name == "mu", 1 / trait, trait)'
    assert_array_equal(evaluate_column(select_rows(table, "t < 3"), trait), [2, 4])
    assert_array_equal(evaluate_column(select_rows(table, "t == 2"), trait), [4])
    assert_array_equal(
        evaluate_column(table, 'ifelse(trait == "0.l", NA, trait)'), [0.5, 4, np.nan, 8]
    )
    assert_array_equal(evaluate_column(table, "2"), [2, 2, 2, 2])


def test_a_bare_name_may_hold_anything(write):
    table = read_table(write("Rate (1/d),1/mu,a,a.b,b\n1,2,3,4,5\n"))
    texts = ["Rate (1/d)", "rate(1/d)", "1/mu", "a - b", "-a", "2 * `1/mu`"]
    assert [evaluate_column(table, text)[0] for text in texts] == [1, 1, 2, -2, -3, 4]


def test_labels(table):
    assert text_column(table, "T").tolist() == ["10", "20", "30", ""]
    assert text_column(table.take(np.array([2])), "trait name").tolist() == ["MDR"]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("strian == 1", "Did you mean strain\\? Its columns are Trait Name, T, t"),
        ("TRAIT > 1", "any of the columns trait, Trait"),
        ('trait.name == "mdr"', "Did you mean MDR"),
        ('trait.name %in% c("mu", "1/m")', "Did you mean 1/mu"),
        ('trait.name == "NA"', "is.na"),
        ("trait.name == MDR", 'no column MDR\n(.|\n)*"MDR"'),
        ("trait > 0", 'table.csv:4: trait holds "0.l"'),
        ("!is.na(trait)", 'table.csv:4: trait holds "0.l"'),
        ("trait %in% c(4, 8)", 'table.csv:4: trait holds "0.l"'),
        ("!is.na(log(trait))", 'table.csv:4: trait holds "0.l"'),
        ("is.na()", "is.na"),
        ("t > mean(trait)", 'table.csv:4: trait holds "0.l"'),
        ("other > 1", 'other holds "mu"'),
        ("t > 9", "no row"),
        ("t + 1", "not true or false"),
        ('"t" > 1', "backticks"),
        ("c(1, 0)", "gives 2 values"),
    ],
)
def test_mistakes(table, where, message):
    with pytest.raises(InputError, match=message):
        select_rows(table, where)


GAPPY = "y,g\n1,a\nNA,a\n4,b\n"


def test_na_rm_leaves_missing_values_out(write):
    path = write(GAPPY)
    assert_array_equal(
        evaluate_column(read_table(path), "y / max(y, na.rm = T)"), [0.25, np.nan, 1]
    )
    data = read_data([path], ["z = y - mean(y, na.rm = TRUE)"])
    assert_array_equal(data.arrays["z"], [-1.5, np.nan, 1.5])


def test_one_gap_does_not_silently_empty_a_whole_column(write):
    path, advice = write(GAPPY), r"1 of its 3 (?s:.*) write mean\(y, na.rm = TRUE\)"
    with pytest.raises(InputError, match=advice):
        evaluate_column(read_table(path), "y / mean(y)")
    with pytest.raises(InputError, match=advice):
        read_data([path], ["z = y - mean(y)"])
    assert np.isnan(read_data([path], ["y = y * NA"]).arrays["y"]).all()


def test_na_rm_does_not_hide_a_mistyped_cell(table):
    with pytest.raises(InputError, match=r"0\.l"):
        evaluate_column(table, "t / max(trait, na.rm = TRUE)")


def test_max_with_a_number_is_not_taken_for_each_row_s_floor(table):
    with pytest.raises(InputError, match=r"write pmax\(t, 2\)\. .* write max\(c\(t, 2\)\)\."):
        evaluate_column(table, "1 / max(t, 2)")
    assert_array_equal(evaluate_column(table, "pmax(t, 2)"), [2, 2, 3, 4])
    assert_array_equal(evaluate_column(table, "t / max(c(t, 2))"), [0.25, 0.5, 0.75, 1])
