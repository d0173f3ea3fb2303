"""A methods paragraph for each analysis, from what its fits really did, with the works it cites."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from bugsflow.analysis.result import Diagnosis, FitResult, FittedCurve, Results, Standing
from bugsflow.diagnostics.verdict import GREATEST_RHAT, LEAST_ESS
from bugsflow.report.citations import WORKS
from bugsflow.report.findings import in_words
from bugsflow.report.numbers import counted, fixed, percent
from bugsflow.report.outline import Analysis
from bugsflow.report.studies import study_methods, study_paragraphs
from bugsflow.report.summaries import rounded_up

_MOST_PRIORS = 16  # written out; more are for a table
_MOST_TRAITS = 4
_LONGEST = 200  # characters of formulas that a sentence can bear
_STEPS = {
    "change of sign": "Metropolis reflections of latent factors",
    "conjugate": "conjugate Gibbs updates (Gelfand and Smith 1990)",
    "enumeration": "Gibbs updates of discrete nodes",
    "exchange": "slice updates that keep a sum fixed",
    "factor slice": "adaptive Metropolis-Hastings proposals with factor slice sampling "
    "(Tibbits et al. 2014)",
    "factor slice, in logs": "block updates on the log scale",
    "factor slice, summing over counts": "block updates with the latent counts summed out",
    "joint normal draw": "joint draws of the normal nodes (Rue 2001)",
    "NUTS": "the No-U-Turn sampler (Hoffman and Gelman 2014) with locally smaller steps",
    "slice": "quantile slice sampling (Heiner et al. 2024)",
    "slice along slow directions": "slice sampling along principal axes",
    "slice, carrying its children": "interweaving of centred and non-centred updates "
    "(Yu and Meng 2011)",
    "summed out": "summation over discrete latent states",
    "drawn from its parents": "direct simulation of the nodes with no observed descendant",
}
_ORIGINS = {
    "scaled": "bugsflow's default priors, which are scaled to the range of the data",
    "flat": "uniform priors on the curve's limits",
    "bayestpc": "the default priors of the R package bayesTPC",
    "user": "priors that we chose",
}


@dataclass(frozen=True)
class Methods:
    paragraphs: Sequence[tuple[str, str]]  # each analysis's name, and its paragraph
    references: Sequence[str]


def methods_of(analyses: Sequence[Analysis], results: Results) -> Methods:
    paragraphs = [
        (analysis.name, " ".join(_sentences(analysis, results)))
        for analysis in analyses
        if any(fit.diagnosis for group in analysis.groups for fit in group.fits.values())
    ]
    paragraphs += study_paragraphs(results)
    text = " ".join(paragraph for _, paragraph in paragraphs)
    cited = {full for short, full in WORKS.items() if short in text}
    for curve in (fit.curve for fit in results.fits if fit.curve):
        cited |= {*curve.measurements.citations, *filter(_short, [curve.citation])}
    return Methods(paragraphs, sorted({f"{work.rstrip('.')}." for work in cited}, key=str.casefold))


def _sentences(analysis: Analysis, results: Results) -> Iterator[str]:
    # The groups of a pooled fit repeat that one fit.
    groups = [group for group in analysis.groups if group.is_population] or analysis.groups
    tried = [fit for group in groups for fit in group.fits.values()]
    fits = [fit for fit in tried if fit.diagnosis]
    done = [fit.diagnosis for fit in fits if fit.diagnosis]
    if curves := [fit.curve for fit in fits if fit.curve]:
        yield from _curves(fits, curves)
    else:
        yield from _models(fits)
    yield from _priors(fits)
    yield _sampling(done)
    yield from _convergence(tried, done)
    if curves:
        yield (
            "The optimum, peak and thermal limits were found on each posterior draw of the curve."
        )
    yield (
        f"We report posterior medians with equal-tailed {percent(results.interval)} credible "
        "intervals."
    )
    yield from _criteria(done, [ranking[0].standing for one in groups for ranking in one.rankings])
    if any(group.average for group in groups):
        yield "Model averages mix the curves' draws in proportion to those weights."
    yield from study_methods(analysis.name, done, results)


def _curves(fits: Sequence[FitResult], curves: Sequence[FittedCurve]) -> Iterator[str]:
    named = {one.curve: _short(one.citation) for one in curves}
    names = [f"{name} ({source})" if source else name for name, source in named.items()]
    data, groups = curves[0].measurements, len({fit.group for fit in fits})
    rows = _span((len(one.measurements.temp) for one in curves), "observation")
    labels = _distinct(one.measurements.axis_label for one in curves)
    label = in_words(labels, "or") if len(labels) <= _MOST_TRAITS else f"{len(labels):,} traits"
    yield (
        f"We fitted the {in_words(names)} thermal performance curve{'s' * (len(names) > 1)} to "
        + (f"{label}, {_separately(fits, rows)}" if groups > 1 else f"{rows} of {label}")
        + f", with the {in_words(_distinct(one.likelihood for one in curves), 'or')} likelihood."
    )  # fmt: skip
    if data.reciprocal:
        yield f"The curve is a rate, and the likelihood was that of the observed {data.trait_name}."
    if data.se is not None or data.sample_size is not None:
        measure = "standard error" if data.se is not None else "sample size"
        yield f"Each observation was weighted according to its {measure}."
    if data.group:
        levels = counted(len(data.group.labels), "level")
        yield f"Parameters were partly pooled across the {levels} of {data.group.name}."
    if data.random:
        yield f"There were random effects of {in_words([one.name for one in data.random])}."
    if any(one.measurements.cut_short.any() for one in curves):
        yield "Values that were known only to exceed a bound were treated as censored."
    if weights := _distinct(f"{one.borrowing.weight:g}" for one in curves if one.borrowing):
        yield (
            "Some priors were borrowed from the same curve fitted to other data, with their "
            f"variance divided by {in_words(weights, 'or')}."
        )


def _separately(fits: Sequence[FitResult], rows: str) -> str:
    by = in_words([column for column, _ in fits[0].by] or ["group"])
    return f"separately for each {by} ({len({fit.group for fit in fits}):,} groups of {rows})"


def _models(fits: Sequence[FitResult]) -> Iterator[str]:
    names = _distinct(fit.model for fit in fits)
    sizes = [fit.diagnosis.criteria.n for fit in fits if fit.diagnosis and fit.diagnosis.criteria]
    subject = (
        f"the model{'s' * (len(names) > 1)} {in_words(names)}, written in the BUGS language "
        "(Lunn et al. 2009)"
    )
    if not sizes:
        yield f"We simulated from {subject}, with no observations."
        return
    rows, is_grouped = _span(sizes, "observation"), len({fit.group for fit in fits}) > 1
    yield f"We fitted {subject}, {_separately(fits, rows) if is_grouped else f'to {rows}'}."
    for name, fit in {fit.model: fit for fit in fits}.items():
        structure = fit.diagnosis.structure if fit.diagnosis else ()
        if observed := [one.definition for one in structure if one.role == "observed"]:
            read = {name for one in structure if one.role == "observed" for name in one.parents}
            terms = [v.definition for v in structure if v.name in read and v.role == "worked out"]
            where = f", where {in_words(terms)}" if 0 < sum(map(len, terms)) < _LONGEST else ""
            which = f" of {name}" * (len(names) > 1)
            yield f"The likelihood{which} was {in_words(observed)}{where}."


def _priors(fits: Sequence[FitResult]) -> Iterator[str]:
    """Written out where they are few, and the same in every group."""
    used = {(fit.model, fit.diagnosis.priors) for fit in fits if fit.diagnosis}
    by_model = {fit.model: fit.diagnosis.priors for fit in fits if fit.diagnosis}
    origins = {prior.origin for _, priors in used for prior in priors}
    if sources := [words for origin, words in _ORIGINS.items() if origin in origins]:
        yield f"We used {', and '.join(sources)}."
    if len(used) > len(by_model) or sum(map(len, by_model.values())) > _MOST_PRIORS:
        yield "Each fit's priors are listed with its results."
        return
    sharing: dict[str, list[str]] = {}
    for name, priors in by_model.items():
        written = in_words([f"{prior.parameter} ~ {prior.prior}" for prior in priors] or [""])
        sharing.setdefault(written, []).append(name)
    lists = [
        written + f" for {in_words(names)}" * (len(sharing) > 1)
        for written, names in sharing.items()
        if written
    ]
    if text := "; and ".join(lists):
        precise = re.search(r"\bd(l?norm|t)\([^=~]*?\)", text)
        note = ", where the second argument of a normal or t is its precision" if precise else ""
        yield f"In BUGS notation{note}, the priors were {text}."


def _sampling(done: Sequence[Diagnosis]) -> str:
    runs = [one.sampling for one in done]
    methods = Counter(step.method for run in runs for step in run.plan)
    steps = in_words(
        [_STEPS.get(method, method) for method, _ in methods.most_common()] or ["MCMC"]
    )
    thinning = ""
    if max(run.thin for run in runs) > 1:
        thinning = f", keeping one iteration in {_span(run.thin for run in runs)}"
    return (
        f"Draws were made with bugsflow {version('bugsflow')}, by {steps}. We ran "
        f"{_span((run.chains for run in runs), 'chain')} of "
        f"{_span((run.draws for run in runs), 'draw')} each{thinning}, after "
        f"{_span((run.tune for run in runs), 'tuning iteration')} that were discarded "
        f"(seed {in_words(_distinct(str(run.seed) for run in runs))})."
    )


def _convergence(tried: Sequence[FitResult], done: Sequence[Diagnosis]) -> Iterator[str]:
    rows = [row for one in done for row in one.summary]
    rhats = [row.rhat for row in rows if not math.isnan(row.rhat)]
    sizes = [n for row in rows for n in (row.ess_bulk, row.ess_tail) if not math.isnan(n)]
    reached = ""
    if rhats and sizes:
        reached = (
            f"; the largest R-hat was {fixed(rounded_up(max(rhats)), 3)} and the smallest "
            f"effective sample size {fixed(min(sizes) // 1)}"
        )
    yield (
        f"We required a rank-normalised split R-hat of at most {GREATEST_RHAT} and bulk and tail "
        f"effective sample sizes of at least {LEAST_ESS} (Vehtari et al. 2021){reached}."
    )
    tally = Counter(fit.verdict.outcome for fit in tried)
    faults = {
        "did not converge": tally["not-converged"],
        "failed": tally["failed"],
        "had too few data to be made": tally["skipped"],
    }
    if said := [f"{count:,} {words}" for words, count in faults.items() if count]:
        yield f"Of {counted(len(tried), 'fit')}, {in_words(said)}."


def _criteria(done: Sequence[Diagnosis], ranked: Sequence[Standing]) -> Iterator[str]:
    found = [one.criteria for one in done if one.criteria]
    names = {
        "looic": "leave-one-out cross-validation with Pareto-smoothed importance sampling (LOO; "
        "Vehtari et al. 2017)",
        "waic": "WAIC (Watanabe 2010)",
        "dic": "DIC (Spiegelhalter et al. 2002)",
    }
    if ranked:  # by a criterion only if every rival has it
        used = [
            words
            for name, words in names.items()
            if name == "looic" or any(getattr(standing, name) for standing in ranked)
        ]
        yield (
            f"Models were compared by {in_words(used)}, and weighted by stacking (Yao et al. 2018)."
        )
    elif used := [
        words
        for name, words in names.items()
        if any(math.isfinite(getattr(one, name)) for one in found)
    ]:
        yield f"Predictive accuracy was estimated by {in_words(used)}."
    if states := _distinct(name for one in found for name in one.summed_out):
        yield f"The latent states {in_words(states)} were summed out of LOO and WAIC."
    if any(notice.kind == "conditional" for one in done for notice in one.warnings):
        yield "The criteria are conditional on any latent node that an observation has to itself."


def _short(citation: str) -> str:
    """`Brière et al. 1999`, for a citation that starts with its authors and year."""
    if not (found := re.match(r"(.+?) \((\d{4})\)", citation)):
        return ""
    authors = re.split(", | and ", found[1])
    several = len(authors) > 2 or authors[-1] == "others"
    return f"{f'{authors[0]} et al.' if several else found[1]} {found[2]}"


def _span(counts: Iterable[int], noun: str = "") -> str:
    least, *_, most = sorted([*counts] * 2)
    return f"{least:,} to " * (least < most) + (counted(most, noun) if noun else f"{most:,}")


def _distinct(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))
