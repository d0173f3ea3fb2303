"""The children of hierarchies, and the normal distribution that each one's prior is like."""

from dataclasses import dataclass

import numpy as np

from bugsflow.arrays import Flags, Integers
from bugsflow.expressions.ledger import Batch
from bugsflow.graph.rows import NONE
from bugsflow.library.formula import Formula, placeholder
from bugsflow.library.scalar import expression_formula
from bugsflow.native.operations import Scalar
from bugsflow.sampler.extension import Extension
from bugsflow.sampler.target import Coordinates, Target

# From the parameters a and b: about the mean and the precision, on the unbounded scale.
_LIKENESSES: dict[str, tuple[str, str] | None] = {
    "dnorm": None,  # the parameters themselves
    "dlnorm": None,
    "dt": None,
    "dgamma": ("log(a / b)", "a"),
    "dbeta": ("log(a / b)", "multiply(a, b) / (a + b)"),
}
_TRIMMED = 0.011  # as in T(0.01, 0.99), which only keeps a density finite


@dataclass(frozen=True)
class Priors:
    """For each of some coordinates. `kind` is a place in `_LIKENESSES`, or NONE for no likeness."""

    kind: Integers
    parents: Integers  # the addresses of the first two parameters
    spread: Integers  # of those that its precision depends on

    def are(self, name: str) -> Flags:
        return self.kind == list(_LIKENESSES).index(name)

    def take(self, which: Integers) -> "Priors":
        return Priors(self.kind[which], self.parents[which], self.spread[which])


def priors_of(target: Target, among: Coordinates) -> Priors:
    kind = np.full(len(among), NONE, dtype=np.int32)
    parents, spread = np.zeros((2, len(among), 2), dtype=np.int32)
    is_factor = np.zeros(len(target.rows.operation), dtype=bool)
    is_factor[target.factors] = True
    for group in np.unique(among.group):
        nodes = target.graph.nodes[group]
        if (name := nodes.distribution.name) not in _LIKENESSES or nodes.role == "censored":
            continue
        own = np.flatnonzero(among.group == group)
        member = among.member[own]
        suits = is_factor[nodes.factors[member]] & (nodes.value[member] == among.address[own])
        if nodes.lower is not None or nodes.upper is not None:
            top = {"dbeta": 1 - _TRIMMED, "dgamma": np.inf}.get(name, np.nan)
            suits &= (among.low[own] < _TRIMMED) & (among.high[own] >= top)
        kind[own[suits]] = list(_LIKENESSES).index(name)
        parents[own] = np.column_stack([each[member] for each in nodes.parameters[:2]])
        spread[own] = parents[own][:, {"dgamma": [0, 0], "dbeta": [0, 1]}.get(name, [1, 1])]
    return Priors(kind, parents, spread)


def likenesses(extension: Extension, priors: Priors) -> tuple[Integers, list[Batch]]:
    """The addresses of each prior's mean and precision, and the rows added to work them out."""
    found, batches = priors.parents.copy(), []
    for name, texts in _LIKENESSES.items():
        if texts and (own := priors.are(name)).any():
            terms = [expression_formula(text, "ab")(*map(placeholder, "ab")) for text in texts]
            parents, shared = np.unique(priors.parents[own], axis=0, return_inverse=True)
            outputs = extension.ledger.reserve(parents.shape)
            batches.append(Batch(Scalar(Formula.of(terms, "ab")), outputs, parents))
            extension.add(batches[-1])
            found[own] = outputs[shared.ravel()]
    return found, batches
