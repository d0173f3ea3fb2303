import numpy as np
import pytest

import bugsflow
from bugsflow.errors import InputError
from bugsflow.expressions.constant import evaluate
from bugsflow.language.parser import parse_expression, parse_statement
from bugsflow.tpc.catalogue import CURVES
from bugsflow.tpc.laws import Law
from bugsflow.tpc.measurements import TooLittleData
from bugsflow.tpc.overrides import priors_by_curve
from bugsflow.tpc.rows import PRIOR_SETS

TEMP = np.array([10.0, 15, 20, 25, 30, 35, 40, 25])
RATE = np.array([0, 0.3, 0.7, 1.1, 1.3, 0.8, 0, 1.0])


def build(curve="briere", temp=TEMP, rate=RATE, **options):
    return bugsflow.template(curve, {"t": temp, "rate": rate}, temp="t", trait="rate", **options)


def priors_of(model):
    return {prior.target: (prior.statement, prior.origin) for prior in model.curve.priors}


@pytest.mark.parametrize("prior_set", PRIOR_SETS)
@pytest.mark.parametrize("likelihood", ["normal", "truncated-normal"])
@pytest.mark.parametrize("curve", ["briere", "quadratic"])
def test_a_template_is_an_ordinary_bugs_model(curve, likelihood, prior_set):
    model = build(curve, likelihood=likelihood, prior_set=prior_set)
    again = bugsflow.load(model.text, model.data.arrays)
    again.check()
    assert again.statistics == model.statistics
    assert {"T_min", "T_max", "q", "sigma"} <= set(model.monitors)


@pytest.mark.parametrize("low", [-20.0, 0.0, 12.0])
@pytest.mark.parametrize("curve", [CURVES["briere"], CURVES["quadratic"]], ids=lambda c: c.name)
def test_peak_is_the_curve_s_height_and_the_curve_is_never_negative(curve, low):
    values = {"T_min": low, "T_max": 37.0, "peak": 3.0, "temp": np.linspace(-40, 60, 100_001)}
    for statement in map(parse_statement, curve.parameters[2].forms["peak"]):
        values[statement.target.name] = evaluate(statement.value, values)
    heights = evaluate(parse_expression(curve.mean), values)
    assert (heights.min(), heights.max()) == (0, pytest.approx(3))


def test_the_bayestpc_set_has_that_package_s_priors_and_likelihood():
    model = build("quadratic", prior_set="bayestpc")
    assert model.curve.likelihood.name == "truncated-normal"
    assert [statement for statement, _ in priors_of(model).values()] == [
        "T_min ~ dunif(-10, 20)",
        "T_max ~ dunif(25, 60)",
        "q ~ dexp(1)",
        "sigma.sq ~ dexp(1)",
    ]
    assert build().curve.likelihood.name == "normal"


@pytest.mark.parametrize("shift", [-20, 0, 60])
def test_scaled_thresholds_cover_cold_and_heat_adapted_organisms(shift):
    priors = priors_of(build("quadratic", TEMP + shift, temp_unit="celsius"))
    low, high = (
        Law.of(parse_statement(priors[name][0]), {}, "jags").range for name in ("T_min", "T_max")
    )
    assert (low[0], high[1]) == (shift - 20, shift + 70)
    assert shift + 25 < low[1] == high[0] < shift + 30


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_changes_nothing(seed):
    order = np.random.default_rng(seed).permutation(len(TEMP))
    assert build(temp=TEMP[order], rate=RATE[order]).fingerprint == build().fingerprint
    assert build(rate=RATE + 1e-12).fingerprint != build().fingerprint


def test_a_prior_replaces_its_parameter_s_default_in_any_form():
    model = build(priors=["q ~ dexp(2)", "tau ~ dgamma(1, 1)", "briere: T_max ~ dunif(30, 45)"])
    assert {name: origin for name, (_, origin) in priors_of(model).items()} == {
        "T_min": "scaled",
        "T_max": "user",
        "q": "user",
        "tau": "user",
    }
    assert "peak" not in model.text and {"sigma", "tau"} <= set(model.monitors)
    model.check()


def test_a_curve_s_own_prior_beats_a_shared_one():
    shared = ["q ~ dexp(1)", "T_max ~ dunif(25, 45)"]
    found = priors_by_curve(["briere", "quadratic"], [*shared, "Briere: peak ~ dexp(3)"])
    assert found == {"briere": ["peak ~ dexp(3)", shared[1]], "quadratic": shared}


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"priors": "Tmax ~ dunif(25, 45)"}, "Did you mean T_max"),
        ({"priors": "quadratic: q ~ dexp(1)"}, "not being fitted"),
        ({"priors": ["q ~ dexp(1)", "q ~ dexp(2)"]}, "two priors"),
        ({"priors": ["sigma ~ dexp(1)", "tau ~ dexp(2)"]}, "determine each other"),
        ({"priors": "sigma ~ dnorm(0, 1)"}, "negative"),
        ({"priors": "q ~ dexpp(1)"}, "--prior:1:5"),
        ({"priors": "q ~ dunif(1)"}, "2 arguments"),
        ({"priors": "q <- 1"}, "not a prior"),
        ({"curve": "brier"}, "Did you mean briere"),
        ({"likelihood": "gaussian"}, "The likelihoods are"),
        ({"prior_set": "vague"}, "scaled, flat, bayestpc"),
        ({"temp": TEMP + 273.15}, "kelvin"),
    ],
)
def test_bad_options_are_refused(options, says):
    with pytest.raises(InputError, match=says):
        build(**options)


@pytest.fixture
def table(tmp_path):
    rows = ["T,days", "30,4", "10,", "20,-2", ",5", "25,5", "15,NA", "35,9", "12,0"]
    (path := tmp_path / "days.csv").write_text("\n".join(rows))
    return path


def test_rows_left_out_are_counted_by_reason(table):
    model = bugsflow.template("briere", table, temp="T", trait="days")
    assert model.data.arrays["temp"].tolist() == [12, 20, 25, 30, 35]
    assert model.data.notes == (
        "days.csv: left out 2 lines (3, 7): days is missing or undefined",
        "days.csv: left out line 5: T is missing or undefined",
    )


def test_a_value_outside_the_support_is_refused_by_its_line(table):
    with pytest.raises(InputError, match=r"days.csv:4: days is -2(.|\n)*--likelihood normal"):
        bugsflow.template("briere", table, temp="T", trait="days", likelihood="truncated-normal")
    with pytest.raises(InputError, match=r"days\.csv:9: 1 / days is inf"):
        bugsflow.template("briere", table, temp="T", trait="1 / days")


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ({"temp": TEMP[:1], "rate": RATE[:1]}, "1 usable row,"),
        ({"rate": RATE * np.nan}, "0 usable rows"),
        ({"rate": RATE * 0}, "never above zero"),
        ({"temp": TEMP * 0 + 20}, "every row is at 20"),
        ({"temp": TEMP - 38}, "only at or below 0"),
    ],
)
def test_too_little_data_gives_the_reason(data, says):
    with pytest.raises(TooLittleData, match=says):
        build(**data)


def test_a_code_for_a_missing_trait_is_refused():
    with pytest.raises(InputError, match=r"table:3: rate is -999, .* code for a missing value"):
        build(rate=[*RATE[:2], -999, *RATE[3:]])
    assert build("quadratic", rate=[-80, -99, *RATE[2:]]).curve.measurements.trait.min() == -99
