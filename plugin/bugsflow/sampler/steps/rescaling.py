"""The coordinates in which a block follows its gradient, as rows that are added to its target.

A bounded value is put on the unbounded scale. There, the child of a normal hierarchy is measured
from where it would be expected, in standard deviations, given its parents and a normal stand-in
for its data. That takes out the funnel between a scale and its children however much the data
say: Tan (2021), Journal of the Royal Statistical Society B 83, 30-57.

The states of a time series are each other's children. Their stand-ins then speak for all later
data too, as in backward filtering, but they have to be worked out one after another.
"""

from dataclasses import dataclass, replace

import numpy as np

from bugsflow.arrays import Flags, Floats, Integers
from bugsflow.expressions.ledger import Batch
from bugsflow.graph.lineage import joined
from bugsflow.graph.rows import NONE, mark_ancestors, mark_descendants
from bugsflow.library.formula import Formula, placeholder
from bugsflow.library.scalar import expression_formula
from bugsflow.native.operations import Density, Scalar
from bugsflow.sampler.extension import Extension
from bugsflow.sampler.hierarchies import Priors, likenesses, priors_of
from bugsflow.sampler.target import Coordinates, Target

_PART = "(high - low) * ilogit(-abs(x))"
# By which bounds are finite: `geometry.from_free` of x, and the log of `geometry.stretch`.
_BOUNDED = {
    (True, False): ("low + exp(x)", "log(x - low)"),
    (False, True): ("high - exp(-x)", "log(high - x)"),
    (True, True): (
        f"ifelse(x > 0, high - {_PART}, low + {_PART})",
        "log((x - low) * (high - x))",
    ),
}
# The stand-in for a child's log likelihood at y is pull * y - weight * y^2 / 2.
_CHILD = ("x", "tau", "weight", "pull")
_SD = "(1 / sqrt(tau + weight))"
# The child is offset + gain * mu. Only that last step has to wait for the states of a series.
_PARTS = (_SD, f"multiply({_SD}, x + multiply({_SD}, pull))", f"multiply(tau, {_SD}^2)")
_VALUE = "offset + multiply(gain, mu)"
_FEWEST_CHILDREN = 3
_GENERATIONS = 3  # of a hierarchy that is not a series


@dataclass(frozen=True)
class Rescaled:
    target: Target
    moved: Coordinates  # in a new order, with the children of hierarchies first
    inputs: Integers  # the address of each one's new coordinate
    # For each child, the addresses of its value on the unbounded scale, and of
    unbounded: Integers
    parents: Integers  # its mean and precision, and of
    preparation: list[Batch]  # rows that work those out, for priors that are not normal
    stand_in: Integers  # its weight and pull, which tuning is to set.
    in_funnel: Flags  # by address: the ancestors of precisions whose children were not rescaled


def rescaled(target: Target, moved: Coordinates, series: bool) -> Rescaled:
    priors = priors_of(target, moved)
    is_child = _children(target, moved, priors, series)
    # Coordinates that one kernel handles lie together.
    order = np.lexsort((np.isfinite(moved.low), np.isfinite(moved.high), ~is_child))
    moved, count = moved.take(order), int(is_child.sum())
    extension = Extension(target)
    parents, preparation = likenesses(extension, priors.take(order[:count]))
    inputs, jacobians = _unbound(extension, moved)
    unbounded, stand_in = inputs[:count].copy(), extension.ledger.reserve((count, 2))
    inputs[:count] = extension.ledger.reserve((count,))
    terms = [expression_formula(text, _CHILD)(*map(placeholder, _CHILD)) for text in _PARTS]
    parts, value = Formula.of(terms, _CHILD), expression_formula(_VALUE, ("offset", "gain", "mu"))
    # Children of one statement get a batch to themselves, since they tend to share parents.
    for group in np.unique(moved.group[:count]):
        own = np.flatnonzero(moved.group[:count] == group)
        mean, precision = parents[own].T
        outputs = extension.ledger.reserve((len(own), len(_PARTS)))
        arguments = np.column_stack([inputs[own], precision, stand_in[own]])
        extension.add(Batch(Scalar(parts), outputs, arguments))
        sd, arguments = outputs[:, :1], np.column_stack([outputs[:, 1:], mean])
        extension.add(Batch(Scalar(value), unbounded[own, None], arguments))
        log_sd = Density(expression_formula("log(x)", ("x",)))
        jacobians.append(extension.add(Batch(log_sd, sd[:, :0], sd)))
    extended = replace(extension.finished(), factors=joined([target.factors, *jacobians]))
    every = target.coordinates
    left = priors_of(target, every.take(~np.isin(every.address, moved.address[:count])))
    in_funnel = np.zeros(len(target.values), dtype=bool)
    in_funnel[left.spread[left.kind != NONE]] = True
    mark_ancestors(target.rows, target.live, np.zeros_like(target.is_live), in_funnel, target.fixed)
    return Rescaled(extended, moved, inputs, unbounded, parents, preparation, stand_in, in_funnel)


def has_series(target: Target, moved: Coordinates) -> bool:
    """Whether `series` makes any difference."""
    priors = priors_of(target, moved)
    with_them, without = (_children(target, moved, priors, series) for series in (True, False))
    return bool((with_them != without).any())


def _unbound(extension: Extension, moved: Coordinates) -> tuple[Integers, list[Integers]]:
    """Each coordinate's address on the unbounded scale, and the rows of the Jacobians."""
    unbounded, jacobians, ledger = moved.address.copy(), [], extension.ledger
    for (has_low, has_high), texts in _BOUNDED.items():
        own = (np.isfinite(moved.low) == has_low) & (np.isfinite(moved.high) == has_high)
        if count := int(own.sum()):
            value, jacobian = (expression_formula(text, ("x", "low", "high")) for text in texts)
            address, bounds = moved.address[own, None], ledger.reserve((count, 2))
            ledger.constants.append((bounds, np.column_stack([moved.low, moved.high])[own]))
            unbounded[own] = ledger.reserve((count,))
            extension.add(Batch(Scalar(value), address, np.hstack([unbounded[own, None], bounds])))
            stretch = Batch(Density(jacobian), address[:, :0], np.hstack([address, bounds]))
            jacobians.append(extension.add(stretch))
    return unbounded, jacobians


def _children(target: Target, moved: Coordinates, priors: Priors, series: bool) -> Flags:
    """Which coordinates to rescale. Those of a statement go together."""
    able = (priors.kind != NONE) & ~target.fixed[priors.spread].all(axis=1)
    able &= np.bincount(moved.group, able)[moved.group] >= _FEWEST_CHILDREN
    waiting = able & (not series)
    for _ in range(_GENERATIONS):
        later = np.zeros(len(target.values), dtype=bool)
        later[moved.address[waiting]] = True
        mark_descendants(target.rows, target.live, later)
        waiting &= later[priors.parents].any(axis=1)
    return able & ~np.isin(moved.group, moved.group[waiting])


def fit_stand_ins(values: Floats, slopes: Floats, mean: Floats, precision: Floats) -> Floats:
    """Each child's weight and pull, from a line through the slopes of its log likelihood. The
    arguments are `[draw, child]`, and the `slopes` are those of the whole log density.

    The weight is the curvature with all else held, which by Stein's identity is the covariance of
    the two slopes. A regression on the values would miss it where they drift with an intercept.
    """
    with np.errstate(all="ignore"):
        own = slopes + precision * (values - mean)
        centre, slope = values.mean(axis=0), own.mean(axis=0)
        whole = slopes - slopes.mean(axis=0)
        # This is 1 but for chance. Where it is measured well, that chance can be divided out.
        unit = -(whole * (values - centre)).mean(axis=0)
        trust = unit**2 / whole.var(axis=0) / values.var(axis=0)
        weight = (whole * (own - slope)).mean(axis=0) / (trust * abs(unit) + 1 - trust)
        weight = np.where(np.isfinite(weight), weight, precision.mean(axis=0))
        # A pull with no weight would send the child far away whenever its precision is small.
        weight = np.maximum(weight, np.minimum(0.1 * slope**2, precision.mean(axis=0)))
        return np.nan_to_num(np.column_stack([weight, slope + weight * centre]), posinf=0, neginf=0)
