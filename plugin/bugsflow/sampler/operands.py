"""Which values a model adds or multiplies directly."""

import numpy as np

from bugsflow.arrays import Flags, Integers
from bugsflow.native.operations import Density, Fold, Scalar
from bugsflow.sampler.target import Target


def operand_pairs(target: Target, among: Flags, *primitives: str) -> Integers:
    """The distinct pairs of different addresses `among` some that a live row combines so."""
    pairs, end = [np.empty((0, 2), dtype=np.int64)], 0
    for batch in target.batches:
        live = target.is_live[end : (end := end + len(batch))]
        if not isinstance(batch.operation, Scalar | Density | Fold) or not len(batch):
            continue
        formula = batch.operation.formula
        for name, slots in formula.steps:
            if name in primitives and max(map(int, slots)) < formula.inputs:
                inputs = batch.inputs.reshape(len(batch), formula.inputs, -1)
                a, b = (inputs[:, int(slot)] for slot in slots)
                kept = among[a] & among[b] & (a != b) & live[:, None]
                pairs.append(np.column_stack([a[kept], b[kept]]))
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)
