"""Arguments that several functions take in more than one form."""

from collections.abc import Sequence

import numpy as np

from bugsflow.arrays import Floats
from bugsflow.errors import InputError

type Texts = str | Sequence[str]


def several(texts: Texts) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def as_temperatures(temps: float | Sequence[float]) -> Floats:
    temperatures = np.array(temps, dtype=float).ravel()
    if not np.isfinite(temperatures).all():
        raise InputError("a temperature is missing or infinite", "Give numbers, in °C.")
    return temperatures
