"""What a notebook shows for a fit."""

from collections.abc import Sequence
from html import escape

from bugsflow.analysis.records import Summary
from bugsflow.api.posterior import Posterior
from bugsflow.report.blocks import Table
from bugsflow.report.numbers import counted
from bugsflow.report.summaries import is_element, parameter_table

_INTERVAL = 0.95
_MOST_ROWS = 40


def fit_html(fit: Posterior) -> str:
    """The verdict, the warnings and the summary."""
    diagnosis, (chains, draws) = fit.diagnose(_INTERVAL), fit.samples.deviance.shape
    verdict = f"{fit.verdict.outcome.replace('-', ' ')}. {fit.verdict.message}".strip()
    size = f"{counted(chains, 'chain')} of {counted(draws, 'draw')}."
    parts = [f"<p><b>{_text(fit.model.name)}</b>: {_text(verdict)} {size}</p>"]
    if diagnosis.warnings:
        items = "".join(f"<li>{_text(str(notice))}</li>" for notice in diagnosis.warnings)
        parts.append(f"<p><b>Warnings</b></p><ul>{items}</ul>")
    if rows := _shown(diagnosis.summary):
        parts.append(_table(parameter_table(rows, _INTERVAL)))
    if len(rows) < len(diagnosis.summary):
        parts.append(f"<p>{len(rows)} of {len(diagnosis.summary):,} rows: summary() has all.</p>")
    # These classes keep MathJax from reading a name between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _shown(rows: Sequence[Summary]) -> list[Summary]:
    return sorted(rows, key=lambda row: is_element(row.parameter))[:_MOST_ROWS]


def _table(table: Table) -> str:
    head = "".join(f"<th>{_text(heading)}</th>" for heading in table.headings)
    body = "".join(
        f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row.cells)}</tr>" for row in table.rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _text(text: object) -> str:
    return escape(str(text))
