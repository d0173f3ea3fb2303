import math

import numpy as np
import pytest
from scipy import stats

from bugsflow import register
from bugsflow.errors import InputError
from bugsflow.language.parser import parse_expression
from bugsflow.library import lookup
from bugsflow.library.densities import log_density
from bugsflow.library.functions import FUNCTIONS, UNSUPPORTED
from bugsflow.library.primitives import evaluate
from bugsflow.library.rows import Distribution, Function
from bugsflow.library.scalar import expression_formula, function_formula

NAN = math.nan


def value(text, dialect="jags", **known):
    known = {"NA": NAN, "Inf": math.inf} | known
    formula = expression_formula(parse_expression(text, "test"), list(known), dialect)
    return evaluate(formula, *known.values())[0]


@pytest.mark.parametrize(
    ("text", "jags", "winbugs", "nimble"),
    [
        ("round(2.5)", 3, 3, 3),
        ("round(-2.5)", -2, -2, -3),
        ("round(Inf)", math.inf, math.inf, math.inf),
        ("trunc(-1.5)", -1, -2, -1),
        ("equals(0.1 + 0.2, 0.3)", 1, 1, 0),
        ("-2.5 %% 2", 1.5, 1.5, -0.5),
        ("step(0) + 0 * log(0)", 1, 1, 1),
        ("max(1, 3, 2) + pow(-2, 3)", -5, -5, -5),
    ],
)
def test_values_by_dialect(text, jags, winbugs, nimble):
    assert [value(text, d) for d in ("jags", "winbugs", "nimble")] == [jags, winbugs, nimble]


@pytest.mark.parametrize(
    "text",
    [
        *(f"NA {operator} 1" for operator in ("<", "<=", ">", ">=", "==", "!=", "&&")),
        *("0 || NA", "!NA", "step(NA)", "equals(1, NA)", "ifelse(NA > 0, 1, 1)", "pmin(NA, 1)"),
        *("dnorm(0, 0, -1)", "ppois(1, -1)", "qnorm(1.5, 0, 1)", "dpois(NA, 1)", "qpois(-1, 1)"),
    ],
)
def test_an_undefined_value_stays_undefined(text):
    assert np.isnan(value(text))


def test_one_operand_can_settle_and_and_or():
    assert [value(text) for text in ("NA && 0", "NA || -2", "is.na(NA)")] == [0, 1, 1]


@pytest.mark.parametrize("link", [row for row in FUNCTIONS if row.inverse], ids=lambda x: x.name)
def test_a_link_and_its_inverse_undo_each_other(link):
    p = np.array([1e-200, 1e-9, 0.3, 0.999])
    np.testing.assert_allclose(value(f"{link.inverse}({link.name}(p))", p=p), p, rtol=1e-11)


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        ("pnorm(1, 0, 4)", "jags", stats.norm.cdf(2)),
        ("pnorm(1, 0, 4)", "nimble", stats.norm.cdf(0.25)),
        ("pnorm(1)", "nimble", stats.norm.cdf(1)),
        ("pnorm(50, sd = 2, lower.tail = 0, log.p = 1)", "nimble", stats.norm.logsf(25)),
        ("qnorm(1e-30, lower.tail = 0)", "nimble", stats.norm.isf(1e-30)),
        ("dgamma(1, 2, scale = 4, log = 1)", "nimble", stats.gamma.logpdf(1, 2, scale=4)),
        ("dbinom(2, 5, 0.3)", "nimble", stats.binom.pmf(2, 5, 0.3)),
        ("dbin(2, 0.3, 5)", "jags", stats.binom.pmf(2, 5, 0.3)),
        ("qpois(ppois(7, 3), 3)", "jags", 7),
        ("qpois(0.3, 1e6)", "jags", stats.poisson.ppf(0.3, 1e6)),
    ],
)
def test_distributions_as_functions(text, dialect, expected):
    assert value(text, dialect) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ilgoit(1)", "Did you mean ilogit"),
        ("myFunction(1)", "nimbleFunction"),
        ("dOcc_s(1)", "from nimbleEcology"),
        ("cut(1)", "cut is a BUGS function that bugsflow does not support"),
        ("exp(1, 2)", r"Write exp\(x\)"),
        ("exp(y = 1)", r"Write exp\(x\)"),
        ("pnorm(1, sd = 1, sd = 2)", "sd"),
        ("sd(1)", "sd works on vectors"),
        ("length(1)", "length works on vectors"),
        ("Inff + 1", "Did you mean Inf"),
        ("NA[1]", "not a single number"),
        ("softplus(1)", "there is no function called softplus"),
    ],
)
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        value(text)


def test_unsupported_names_have_no_row():
    assert not any(map(lookup.function_rows, UNSUPPORTED))


class TestRegister:
    @pytest.fixture(autouse=True)
    def restored(self):
        before = list(lookup.registered())
        yield
        lookup.set_registered(before)

    def test_a_row_registered_again_replaces_the_first_everywhere(self):
        register(Function("inner", ("x",), "x + 1"))
        register(Function("outer", ("x",), pytensor=lambda x: 2 * x))
        register(Function("both", ("x",), "outer(inner(x))"))
        register(Distribution("dmine", ("a",), None, None, density="inner(x) + a"))
        assert value("both(1)") == 4
        (row,) = lookup.distribution_rows("dmine")
        assert evaluate(log_density(row), 1, 0) == [2]
        register(Function("inner", ("x",), "x + 2"))
        register(Function("outer", ("x",), pytensor=lambda x: 3 * x))
        assert value("both(1)") == 9
        assert evaluate(log_density(row), 1, 0) == [3]

    @pytest.mark.parametrize(
        ("row", "message"),
        [
            (math.exp, "register takes a row"),
            (Function("exp", ("x",), "x"), "the name exp is taken"),
            (Function("my f", ("x",), "x"), "not a BUGS name"),
            (Function("f", "x", "x"), "not a tuple of strings"),
            (Function("f", ("x[1]",), "x"), "not a parameter"),
            (Function("f", ("x", "x"), "x"), "the same name"),
            (Function("f", ("x",)), "exactly one definition"),
            (Function("f", ("rate",), "rat + 1"), "Did you mean rate"),
            (Function("f", ("x",), "x +"), "the formula of f"),
            (Function("f", ("v[]",), "f(v)"), "no function called f"),
            (Function("f", ("x",), "x", fold="add"), "fold needs"),
            (Function("f", ("x",), "x", inverse="g"), "no function called g"),
            (Function("f", ("x",), pytensor=lambda: 1), "not a function of 1"),
            (Function("f", ("v[]",), routine=lambda result, v: None), "a shape"),
            (Distribution("dnorm", ("a",), None, None, density="a"), "is taken"),
            (Distribution("dd", ("a",), None, None), "no density"),
            (Distribution("dd", ("x",), None, None, density="x"), "x stands for the value"),
            (Distribution("dd", ("a",), None, None, (0, None), density="a"), "not text"),
        ],
    )
    def test_a_faulty_row_is_refused_and_not_kept(self, row, message):
        with pytest.raises(InputError, match=message):
            register(row)
        assert row not in lookup.registered()

    def test_rows_cannot_be_made_to_call_each_other_for_ever(self):
        register(first := Function("f", ("x",), "x"))
        register(Function("g", ("x",), "f(x)"))
        with pytest.raises(InputError, match="no function called f"):
            register(Function("f", ("x",), "g(x)"))
        assert lookup.function_rows("f") == (first,)
        assert evaluate(function_formula(lookup.function_rows("g")[0]), 2) == [2]
