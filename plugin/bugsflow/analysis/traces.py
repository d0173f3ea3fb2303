"""The parameters that get figures of their own, and what those figures need of their draws."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bugsflow.analysis.problem import Problem
from bugsflow.analysis.records import Notice, Summary
from bugsflow.analysis.references import reference_of
from bugsflow.analysis.result import Trace
from bugsflow.arrays import Floats
from bugsflow.language.printer import format_expression
from bugsflow.sampler.samples import Monitor

_FIRST_TRACES = 24
_WORST_TRACES = 6
_TRACE_LENGTH = 1000  # per chain
_RANK_BINS = 20
_LAGS = 30


def traces_of(
    problem: Problem, monitors: list[Monitor], summary: list[Summary]
) -> tuple[list[Trace], list[Notice]]:
    """`summary` has a row for each element of `monitors`, in order."""
    references = {
        format_expression(statement.target).replace(" ", ""): reference_of(
            statement, problem.data, problem.likely_dialect
        )
        for statement in problem.references
    }
    sizes = np.array([monitor.draws.shape[2] for monitor in monitors], int)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    column = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]
    varying = np.array([row.sd > 0 for row in summary], bool)
    rhat = np.array([row.rhat if "not-converged" in row.flag else np.nan for row in summary])
    chosen = {
        # Every variable's first element comes before any variable's second.
        *np.flatnonzero(varying)[np.argsort(column[varying], kind="stable")][:_FIRST_TRACES],
        *(at for at in np.argsort(-rhat)[:_WORST_TRACES] if rhat[at] > 0),
        *(at for at, row in enumerate(summary) if row.parameter in references),
    }
    traces = []
    for at in sorted(chosen):
        monitor, name = monitors[owner[at]], summary[at].parameter
        draws = np.ascontiguousarray(monitor.draws[:, :, column[at]], float)
        kept = np.arange(0, draws.shape[1], math.ceil(draws.shape[1] / _TRACE_LENGTH))
        prior = np.zeros(0) if monitor.prior is None else monitor.prior[:, column[at]]
        prior = prior[np.isfinite(prior)]
        mixes = bool(varying[at] and np.isfinite(draws).all())
        traces.append(
            Trace(
                name,
                draws[:, kept],
                kept,
                prior if len(prior) else None,
                bool(monitor.elements.discrete[column[at]]),
                references.pop(name, None),
                rank_shares(draws) if mixes else None,
                autocorrelation(draws) if mixes else None,
            )
        )
    notices = [
        Notice(
            "reference",
            f"The reference for {name} is not shown, because no monitored node has that name.",
            "Name a single element, and monitor it.",
        )
        for name in references
    ]
    return traces, notices


def rank_shares(draws: Floats) -> Floats:
    """The share of each chain's draws in each equal part of all chains' ranks, as [chain, part].

    Tied draws are spread evenly over the ranks that they hold between them.
    Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian Analysis 16, 667-718.
    """
    chains, pooled = np.sort(draws), np.sort(draws, axis=None)
    ranks = np.linspace(0, draws.size, _RANK_BINS + 1)
    edges = pooled[np.minimum(ranks.astype(int), draws.size - 1)]
    below = np.array([chain.searchsorted(edges) for chain in chains])
    tied = np.array([chain.searchsorted(edges, "right") for chain in chains]) - below
    counts = below + tied * (ranks - below.sum(axis=0)) / tied.sum(axis=0)
    return np.diff(counts) / draws.shape[1]


def autocorrelation(draws: Floats) -> Floats:
    """At lags 0, 1, ...: the chains' mean autocovariance, over their mean variance."""
    chains, length = draws.shape
    lags = min(_LAGS, length // 2)
    # Zeros between the chains let one product run over them all.
    padded = np.zeros((chains + 1, length + lags))
    padded[:-1, :length] = draws - draws.mean(axis=1, keepdims=True)
    line, size = padded.ravel() / (np.abs(padded).max() or 1), chains * (length + lags)
    covariance = np.einsum("i,li->l", line[:size], sliding_window_view(line[: size + lags], size))
    # Chains that never move are as correlated as can be.
    return covariance / covariance[0] if covariance[0] else np.ones(lags + 1)
