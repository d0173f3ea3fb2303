"""What a comparison says, and what it refuses to rank."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats

import bugsflow
from bugsflow.analysis.checks.result import Validation
from bugsflow.analysis.checks.validation import side_by_side
from bugsflow.analysis.comparison import Entry, ranked
from bugsflow.analysis.records import Criteria, Notice
from bugsflow.errors import FitWarning, InputError
from bugsflow.report.check_validation import validation_chapters

pytestmark = pytest.mark.filterwarnings("ignore::bugsflow.errors.FitWarning")

Y = np.random.default_rng(1).lognormal(1, 0.8, 60)
TEMP = np.repeat(np.arange(14.0, 35, 5), 3)
DAYS = np.random.default_rng(1).lognormal(3 + (TEMP - 26) ** 2 / 200, 0.05)


def fit(law="y[i] ~ dnorm(mu, 1 / s^2)", block="", **options):
    text = f"{block} model {{ for (i in 1:60) {{ {law} }}; mu ~ dnorm(0, 0.01); s ~ dunif(0, 20) }}"
    return bugsflow.load(text, {"y": Y, "zeros": 0 * Y}, **options).fit()


def curve(trait="days", **options):
    table = {"temp": TEMP, "days": DAYS}
    return bugsflow.template("gaussian", table, temp="temp", trait=trait, **options).fit(draws=100)


def entry(name, loo, waic=None, dic=None, kinds=()):
    waic, dic = (loo if each is None else each for each in (waic, dic))
    totals = [-2 * each.sum() for each in (dic, waic, loo)]
    numbers = (totals[0], 1, 1, totals[1], 1, totals[2], 1)
    criteria = Criteria(len(loo), *numbers, loo, 0 * loo, "same", waic, dic)
    return Entry(name, criteria, warnings=[Notice(kind, "") for kind in kinds])


def statement(*entries):
    return ranked(entries)[0].statement


def test_each_criterion_has_its_difference_error_and_weight():
    fits = {"normal": fit(), "lognormal": fit("y[i] ~ dlnorm(mu, 1 / s^2)")}
    table = bugsflow.compare(fits)
    terms = {}
    for name, one in fits.items():
        mu, s = (one.samples.monitors[node].draws.reshape(-1, 1) for node in ("mu", "s"))
        law = stats.norm if name == "normal" else lambda m, sd: stats.lognorm(sd, scale=np.exp(m))
        each = law(mu, s).logpdf(Y)
        terms[name, "waic"] = np.log(np.exp(each).mean(axis=0)) - each.var(axis=0, ddof=1)
        terms[name, "dic"] = 2 * each.mean(axis=0) - law(mu.mean(), s.mean()).logpdf(Y)
    for criterion in ("waic", "dic"):
        behind = 2 * (terms["lognormal", criterion] - terms["normal", criterion])
        exact = [behind.sum(), np.sqrt(60) * behind.std(ddof=1), 1 / (1 + np.exp(behind.sum() / 2))]
        columns = [f"{criterion}_{part}" for part in ("difference", "se", "weight")]
        assert list(table.loc["normal", columns]) == pytest.approx(exact, rel=1e-4)
    assert table.attrs["statement"].startswith("The data favour lognormal")


def test_the_statement_says_how_far_the_ranking_holds():
    base, noise = np.full(40, -1.0), np.resize([-0.5, 0.5], 40)
    first = entry("a", base)
    assert statement(first, entry("b", base - 0.3)).startswith("The data favour a")
    for close in (base - 0.09, base - 0.15 + noise):  # too small, and within two standard errors
        assert statement(first, entry("b", close)).startswith(
            "The data do not clearly tell a and b"
        )
    assert "The criteria disagree: DIC puts b first." in statement(
        first, entry("b", base - 0.3, dic=base + 0.1)
    )
    assert "disagree" not in statement(first, entry("b", base - 0.3, waic=base + 0.001))
    for kind, words in {
        "pareto-k": "LOO is approximate for b",
        "conditional": "Do not trust this ranking",
        "negative-p-d": "DIC is not meaningful for b",
    }.items():
        assert words in statement(first, entry("b", base - 0.3, kinds=[kind]))
    assert "cannot be ranked" in statement(first, replace(entry("b", base - 1), converged=False))


@pytest.mark.parametrize(
    "transformed",
    [
        lambda: fit("z[i] ~ dnorm(mu, 1 / s^2)", "data { for (i in 1:60) { z[i] <- log(y[i]) } }"),
        lambda: fit("z[i] <- log(y[i]); z[i] ~ dnorm(mu, 1 / s^2)", dialect="winbugs"),
        lambda: fit(set="y = log(y)"),
        lambda: fit(set="y = y / 10"),
    ],
)
def test_a_transformed_response_is_never_ranked_against_the_raw_one(transformed):
    fits = {"raw": fit(), "transformed": transformed()}
    for ranking in (bugsflow.compare, bugsflow.cross_validate):
        with pytest.raises(InputError, match="transformed response"):
            ranking(fits)


def test_a_rate_is_not_ranked_against_its_duration_but_a_reciprocal_link_is():
    durations = curve(link="reciprocal")
    for other in (curve("1 / days"), curve("log(days)")):
        with pytest.raises(InputError, match="transformed response"):
            bugsflow.compare({"durations": durations, "other": other})
    # Each of these is a density of the days themselves.
    rivals = {"normal": durations, "lognormal": curve(link="reciprocal", likelihood="lognormal")}
    assert bugsflow.compare(rivals)["weight"].sum() == pytest.approx(1, abs=1e-5)


def test_a_ranking_of_tricks_warns_of_their_constants():
    trick = "zeros[i] ~ dpois({} + log(s) + (y[i] - mu)^2 / (2 * s^2))"
    fits = {str(constant): fit(trick.format(constant)) for constant in (100, 200)}
    for ranking in (bugsflow.compare, partial(bugsflow.cross_validate, folds=2)):
        with pytest.warns(FitWarning, match="trick's constant"):
            assert "same constant" in ranking(fits).attrs["statement"]


def test_the_statement_quotes_a_rival_that_is_not_told_apart_and_names_the_unranked():
    base, noise = np.full(40, -1.0), np.resize([-2, 2], 40)
    rivals = entry("a", base), entry("b", base - 0.2), entry("c", base - 0.3 + noise)
    assert "tell a and c apart: a leads c by 24.0" in statement(*rivals)
    assert "no LOO for d" in statement(*rivals, entry("d", base * np.nan))


def test_cross_validations_of_different_responses_do_not_share_a_table():
    scored = [
        Validation("x", "", name, method="2-fold", of_unit=np.arange(2), elpd=np.array([-1.0, x]))
        for name, x in {"raw": -9, "other raw": -8, "logged": -1}.items()
    ]
    (chapter,) = validation_chapters(side_by_side(scored, ["y", "y", "log y"]))
    models = [[row.cells[0] for row in one.table.rows] for one in chapter.parts[0].sections]
    assert models == [["other raw", "raw"], ["logged"]]
