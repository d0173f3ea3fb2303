"""How a run can be repeated, and the removal of its user's folders from what the page says."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bugsflow.analysis.provenance import versions
from bugsflow.analysis.records import Notice
from bugsflow.analysis.result import FitResult, Results
from bugsflow.report.blocks import Section, table_of

_MOST_INPUTS = 200


def provenance_sections(results: Results) -> Iterator[Section]:
    known = results.provenance
    seeds = {fit.diagnosis.sampling.seed for fit in results.fits if fit.diagnosis}
    seeds |= {design.seed for design in results.extras.get("recovery", ())}
    software = dict(known.versions if known else versions())
    yield Section(
        "Software and seed",
        table=table_of(
            [{**software, "Seed": ", ".join(map(str, sorted(seeds)))}], words=[*software, "Seed"]
        ),
    )
    if known and known.inputs:
        records = [{"Input": name, "SHA-256": digest} for name, digest in known.inputs]
        caption = "Of each file's bytes." if known.config else "Arrays as little-endian doubles."
        table = table_of(records[:_MOST_INPUTS], words=("Input", "SHA-256"))
        yield Section("Inputs", table=table, caption=caption)
    if known and known.config:
        caption = "The settings that were given. All others had their defaults."
        yield Section("Config", code=known.config, caption=caption)


def without_folders(results: Results) -> Results:
    """Messages name files as the user did, which may be by a path through their home folder."""
    aliases = results.provenance.aliases if results.provenance else ()
    if not (changes := sorted(((a, b) for a, b in aliases if a != b), key=lambda x: -len(x[0]))):
        return results

    def text(words: str) -> str:
        for path, name in changes:
            words = words.replace(path, name)
        return words

    def part(one: Any) -> Any:
        if not (one and one.warnings):
            return one
        warnings = [Notice(n.kind, text(n.message), text(n.remedy)) for n in one.warnings]
        return replace(one, warnings=tuple(warnings))

    def fit(one: FitResult) -> FitResult:
        return replace(
            one,
            verdict=replace(one.verdict, message=text(one.verdict.message)),
            diagnosis=part(one.diagnosis),
            curve=part(one.curve),
            standing=part(one.standing),
            remarks=tuple(map(text, one.remarks)),
        )

    return replace(
        results,
        fits=tuple(map(fit, results.fits)),
        averages=tuple(map(fit, results.averages)),
        combined=tuple(map(part, results.combined)),
        extras={name: tuple(map(part, found)) for name, found in results.extras.items()},
    )
