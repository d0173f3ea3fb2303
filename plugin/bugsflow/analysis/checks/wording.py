"""Each fault in plain words, with what to do about it."""

import numpy as np

from bugsflow.analysis.checks.faults import Verdict
from bugsflow.analysis.checks.places import place, places
from bugsflow.analysis.checks.result import Residuals
from bugsflow.analysis.records import Notice
from bugsflow.arrays import Floats
from bugsflow.tpc.template import Template

_FOR_COUNTS = {
    "dpois": "Use a negative binomial (dnegbin), or add a random effect for each observation.",
    "dbin": "Use a beta-binomial (dbetabin), or add a random effect for each observation.",
    "dmulti": "Add a random effect for each observation, or a missing predictor.",
}
_FOR_COUNTS_IN_CURVES = {
    "poisson": "Use --likelihood negative-binomial, or name any further batches with --random.",
    "binomial": "Name any further batches or studies with --random, or fit the shares with "
    "--likelihood normal --bounds 0,1.",
    "exponential": "Use --likelihood gamma, which estimates the scatter.",
}
_SCALE_PRIOR = "Check that the prior or the fixed value of its spread suits the data's units."


def notice_of(verdict: Verdict, found: Residuals, law: str, curve: Template | None) -> Notice:
    """`law` is the name of the observations' distribution."""
    test, p = verdict.test, verdict.p_adjusted
    name = curve.measurements.trait_name if curve else found.variable
    model = f"the {curve.likelihood.name} likelihood" if curve else law
    evidence = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    match verdict.fault:
        case "wrong-shape" if curve:
            where = f" for {test.detail}" if test.detail else f": {_bias(found)}"
            message = f"The {curve.curve.name} curve has the wrong shape for these data{where}"
            remedy = "Compare other curves (--curve), and do not rely on this one's traits."
            if not curve.measurements.random:
                remedy += " If rows share a batch or a study, name it with --random."
        case "wrong-shape":
            message = f"The model's mean has the wrong shape for {name}: {_bias(found)}"
            remedy = "Look for a missing predictor, a bend in a relation, or another link function."
        case "outlier":
            return _outliers(found, name, evidence, law, curve)
        case "overdispersion":
            message = (
                f"Overdispersion: {name} scatters more than {model} allows, with about "
                f"{test.value:.2g} times the variance, so the intervals are too narrow"
            )
            remedy = _FOR_COUNTS.get(law, _SCALE_PRIOR)
            if curve:
                remedy = _FOR_COUNTS_IN_CURVES.get(curve.likelihood.name, _SCALE_PRIOR)
        case "underdispersion":
            message = (
                f"Underdispersion: {name} scatters less than {model} expects, with about "
                f"{test.value:.2g} times the variance, so the intervals are too wide"
            )
            remedy = _SCALE_PRIOR
            if law in (*_FOR_COUNTS, "dexp", "dnegbin"):
                remedy = (
                    "Check whether the values are means or repeats. A likelihood that estimates "
                    "the scatter, such as the gamma or the normal, may suit them."
                )
        case "changing-spread":
            against = "temperature" if curve else "the fitted value"
            message = (
                f"The spread of {name} changes with {against} in a way that {model} does not "
                f"allow: {_widest(found)}, so some intervals are too narrow"
            )
            remedy = (
                "Let the spread depend on the mean, as dlnorm and dgamma do, or on a predictor."
            )
            if curve:
                remedy = _for_spread(curve)
        case "excess-zeros":
            message = f"{name} has too many zeros for {model}: {test.detail}"
            remedy = (
                "Allow for any overdispersion first. If they remain, they may have a cause of "
                "their own, such as a failed batch: model them apart (zero inflation)."
            )
        case "skew":
            side = "high" if test.value > 0 else "low"
            message = (
                f"The scatter of {name} is skewed, with more {side} values than {model} expects"
            )
            remedy = (
                "Compare other likelihoods. The lognormal and the gamma have a long upper tail."
            )
        case _ if test.value > 0:
            message = f"The scatter of {name} has heavier tails than {model} allows"
            remedy = "Look for slips among the farthest values, or for groups that scatter more."
            if law == "dnorm":
                remedy = f"Compare a fit with {_robust(curve)}, which is not swayed by far values."
        case _:
            message = f"The scatter of {name} is flatter than {model} expects, or in two clumps"
            remedy = "Look for groups within the data that differ, such as sexes or studies."
    return Notice(verdict.fault, f"{message} ({evidence}).", remedy)


def _robust(curve: Template | None) -> str:
    return "--likelihood student" if curve else "a heavy-tailed distribution such as dt"


def _outliers(
    found: Residuals, name: str, evidence: str, law: str, curve: Template | None
) -> Notice:
    which = np.flatnonzero(found.outlier)
    which = which[np.argsort(-np.abs(found.residual[which]), kind="stable")]
    if len(which) == 1:
        side = "above" if found.residual[which[0]] > 0 else "below"
        message = f"An outlier: {place(found, which[0])} is far {side} what the other data predict"
    else:
        message = (
            f"{len(which):,} outliers of {name} are far from what the other data predict: "
            f"{places(found, which)}"
        )
    remedy = "Check the entry for a slip or a wrong unit. If it is right, keep it, and "
    if law != "dnorm":
        remedy += f"see whether the conclusions hold without it ({'--where' if curve else 'NA'})."
    else:
        remedy += f"compare a fit with {_robust(curve)}."
    return Notice("outlier", f"{message} ({evidence}).", remedy)


def _for_spread(curve: Template) -> str:
    if not curve.likelihood.parameters:
        return _FOR_COUNTS_IN_CURVES.get(curve.likelihood.name, "Compare other likelihoods.")
    if curve.response.spread_over:
        return "Compare other likelihoods, or give each row's precision with --se or --sample-size."
    return "Use --spread varying, or compare other likelihoods."


def _bins(found: Residuals, values: Floats) -> tuple[list[str], Floats, Floats]:
    """Stretches of temperature or fitted value, with the sum and count of `values` in each."""
    x = found.fitted if found.temperature is None else found.temperature
    levels = np.unique(x)
    if len(levels) > 8 or found.temperature is None:
        levels = np.unique(np.sort(x)[np.arange(5) * len(x) // 5])
    bins = np.searchsorted(levels, x, side="right") - 1
    names = []
    for low, high in ((x[bins == at].min(), x[bins == at].max()) for at in range(len(levels))):
        span = " to ".join(dict.fromkeys((f"{low:.3g}", f"{high:.3g}")))
        names.append(f"fitted values of {span}" if found.temperature is None else f"{span} °C")
    return names, np.bincount(bins, values), np.bincount(bins).astype(float)


def _bias(found: Residuals) -> str:
    names, sums, counts = _bins(found, found.residual)
    scores = sums / np.sqrt(counts)
    high, low = names[scores.argmax()], names[scores.argmin()]
    return f"the values lie above its prediction at {high} and below it at {low}"


def _widest(found: Residuals) -> str:
    names, sums, counts = _bins(found, np.abs(found.residual))
    wide, narrow = names[(sums / counts).argmax()], names[(sums / counts).argmin()]
    return f"it is wider than expected at {wide} and narrower at {narrow}"
