"""The report: one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from markupsafe import Markup, escape

from bugsflow.analysis.result import Results
from bugsflow.report import findings
from bugsflow.report.bundle import bundle
from bugsflow.report.chapters import chapter_cautions, chapter_findings, chapters_of
from bugsflow.report.charts import THEME
from bugsflow.report.comparison import comparison_sections
from bugsflow.report.detail import MANY_FITS, Detail
from bugsflow.report.markup import macros, packed, templates
from bugsflow.report.methods import methods_of
from bugsflow.report.numbers import percent
from bugsflow.report.outline import FEW_GROUPS, Group, outline
from bugsflow.report.overview import estimates_sections, overview_of
from bugsflow.report.parts import page_of
from bugsflow.report.provenance import provenance_sections, without_folders
from bugsflow.report.sections import average_sections
from bugsflow.report.store import Packet, deflated, inflated, to_json
from bugsflow.report.studies import study_chapters

_MOST_OPEN = 40  # fits in a run, past which none is on the page until it is asked for


def write_report(results: Results, path: Path) -> None:
    """Write a run's report. The same results always give the same bytes."""
    results = without_folders(results)
    analyses, chapters, studies = outline(results), chapters_of(results), study_chapters(results)
    many = len(results.fits) > MANY_FITS or any(one.has_many_groups for one in analyses)
    packets = _Packets(results)
    page = (
        templates()
        .get_template("page.html.j2")
        .generate(
            analyses=analyses,
            chapters=chapters,
            studies=studies,
            headline=findings.headline(results.fits) if results.fits else "",
            all_converged=all(fit.verdict.outcome == "converged" for fit in results.fits),
            findings=[
                *chapter_findings(chapters),
                *findings.findings(analyses),
                *chapter_findings(studies),
            ],
            cautions=[*findings.cautions(analyses), *chapter_cautions([*chapters, *studies])],
            overview=Markup(to_json(overview_of(analyses)).replace("<", r"\u003c")) if many else "",
            estimates=lambda analysis: estimates_sections(analysis.groups, results.interval),
            methods=methods_of(analyses, results),
            provenance=list(provenance_sections(results)),
            interval=percent(results.interval),
            packed=packed,
            packets=packets,
            theme=THEME,
            bundle=bundle(),
            version=version("bugsflow"),
        )
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(page)


@dataclass
class _Packets:
    """The parts that the page holds deflated, at its end, and that the browser opens on demand."""

    results: Results
    _held: list[tuple[str, str, Packet]] = field(default_factory=list)  # key, name and content

    def place(self, packet: Packet, *names: str, shown: bool = True) -> Markup:
        """An element for a packet. Its HTML is in it if it is `shown`, and else stays packed."""
        if packet == (b"", b""):
            return Markup()
        html, figures = packet
        key = f"part-{len(self._held)}"
        self._held.append((key, findings.name_of(*names), (b"" if shown else html, figures)))
        return Markup(f'<div data-packet="{key}">{inflated(html) if shown else ""}</div>')

    def group(self, analysis: str, group: Group, *, shown: bool) -> Markup:
        """A group's body. If it is not `shown`, it is packed, for its anchor to open."""
        interval, count = self.results.interval, len(self.results.fits)
        detail, names = Detail.among(count), (analysis, group.name)
        few = count <= MANY_FITS or len(group.fits) <= FEW_GROUPS
        opened = {anchor for anchor, fit in group.fits.items() if few or fit is group.leader}
        if shown and count > _MOST_OPEN:
            opened = set()
        comparison = comparison_sections(group.rankings, 0 if detail.brief else detail.observations)
        curve = group.average and group.average.curve
        average = average_sections(curve, interval, detail) if curve else ()
        body = macros().group_body(
            group,
            self.place(packed(comparison), *names, shown=shown),
            self.place(packed(average), *names, "average", shown=shown),
            {
                anchor: self.place(
                    page_of(fit, interval, count),
                    *names,
                    fit.model,
                    shown=shown and anchor in opened,
                )
                for anchor, fit in group.fits.items()
            },
            opened,
        )
        if not shown:
            self._held.append((group.anchor, group.title, (deflated(body), b"")))
        return Markup(body if shown else "")

    def scripts(self) -> Iterator[Markup]:
        for key, name, parts in self._held:
            text = " ".join(b64encode(part).decode() for part in parts)
            opening = f'<script type="text/plain" id="packet-{key}" data-name="{escape(name)}">'
            yield Markup(f"{opening}{text}</script>\n")
