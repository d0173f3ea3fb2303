"""The report's figures, for Python."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bugsflow.analysis.comparison import compared
from bugsflow.api.frames import warn
from bugsflow.api.posterior import Posterior
from bugsflow.errors import InputError
from bugsflow.report.blocks import Section
from bugsflow.report.comparison import comparison_sections, rankings
from bugsflow.report.detail import Detail
from bugsflow.report.export import Pictures
from bugsflow.report.findings import notices
from bugsflow.report.gallery import can_overlay, overlay_figure
from bugsflow.report.sections import fit_sections


def figures(subject: Any, interval: float = 0.95) -> Pictures:
    """The figures of a fit, of rivals or groups by name, of an average or of a derived quantity.

    They come by name. Each has `save(path)`, and the whole has `save(folder, format)`.
    """
    if isinstance(subject, Mapping) and all(isinstance(fit, Posterior) for fit in subject.values()):
        return pictures(_compared(subject, interval))
    if hasattr(subject, "figures"):
        return subject.figures(interval)
    remedy = "Give a fit, a dict of fits by name, an average or a derived quantity."
    raise InputError(f"a {type(subject).__name__} has no figures", remedy)


def pictures(sections: Iterable[Section]) -> Pictures:
    return Pictures.of(one for section in sections for one in section.figures)


def figures_of_fit(fit: Posterior, interval: float) -> Pictures:
    result = fit.result("", "", Path(fit.model.name).stem, interval)
    warn(notices(result))
    return pictures(fit_sections(result, interval, Detail.among(1)))


def _compared(fits: Mapping[str, Posterior], interval: float) -> Iterable[Section]:
    results = compared([fit.result("", "", str(name), interval) for name, fit in fits.items()])
    curves = {fit.model: fit.curve for fit in results if fit.curve}
    ranked = rankings(results)
    if not ranked and not can_overlay(curves):
        cause = "there are not two fits of the same observations, or 2 to 6 curves of one trait"
        raise InputError(cause, "Draw each fit with its own figures().")
    for fit in results:  # groups are no rivals, so it is no fault that they cannot be ranked
        own = notices(fit if ranked else replace(fit, standing=None))
        warn([f"{fit.model}: {notice}" for notice in own])
    return comparison_sections(ranked) if ranked else [Section("", [overlay_figure(curves)])]
