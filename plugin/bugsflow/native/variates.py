"""Random numbers for kernels, several times faster than numba's own. Each thread has its stream.

The bits are SplitMix64's (Steele, Lea and Flood 2014), whose whole state is one counter.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.cpython.randomimpl import get_array_ptr, get_internal_state_ptr
from numba.extending import intrinsic

from bugsflow.arrays import Floats
from bugsflow.native.jit import inlined, lean

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_LAYERS, _TAIL = 256, 3.6541528853610088  # where the tail must start, for that many layers


@intrinsic
def _counter(typing: Any) -> Any:
    """It lies in a spare generator that numba keeps for each thread, and itself never uses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = get_array_ptr(builder, get_internal_state_ptr(context, builder))
        aligned = builder.gep(words, [ir.IntType(32)(0), ir.IntType(32)(1)])
        return builder.bitcast(aligned, ir.IntType(64).as_pointer())

    return numba.types.CPointer(numba.uint64)(), generate


@inlined
def bits() -> np.uint64:
    counter = _counter()
    mixed = counter[0] = counter[0] + _STRIDE
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@lean
def seed(number: int) -> None:
    """Start this thread's stream, and that of `np.random` in compiled code."""
    np.random.seed(number & 0xFFFFFFFF)
    _counter()[0] = number


@inlined
def uniform() -> float:
    """Neither 0 nor 1."""
    return (float(np.int64(bits() >> np.uint64(12))) + 0.5) * 2.0**-52


@inlined
def exponential() -> float:
    return -math.log(uniform())


def _ziggurat() -> tuple[Floats, Floats]:
    """The half-widths and floors of layers of equal area. The lowest stands for the tail too."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths, floors = [area / height, _TAIL], [0.0, height]
    for _ in range(_LAYERS - 2):
        floors.append(floors[-1] + area / widths[-1])
        widths.append(math.sqrt(-2 * math.log(floors[-1])))
    return np.array([*widths, 0.0]), np.array([*floors, 1.0])


_WIDTHS, _FLOORS = _ziggurat()


@inlined
def _in_a_layer() -> tuple[float, int]:
    drawn = bits()
    layer = int(np.int64(drawn & np.uint64(_LAYERS - 1)))
    return ((np.int64(drawn) >> 11) + 0.5) * 2.0**-52 * _WIDTHS[layer], layer


@lean
def _past_the_next_layer(x: float, layer: int) -> float:
    while abs(x) >= _WIDTHS[layer + 1]:
        while not layer:
            beyond = exponential() / _TAIL
            if 2 * exponential() > beyond * beyond:
                return math.copysign(_TAIL + beyond, x)
        if _FLOORS[layer] + uniform() * (_FLOORS[layer + 1] - _FLOORS[layer]) < math.exp(
            -x * x / 2
        ):
            break
        x, layer = _in_a_layer()
    return x


@inlined
def normal() -> float:
    """By the ziggurat of Marsaglia and Tsang (2000), Journal of Statistical Software 5(8)."""
    x, layer = _in_a_layer()
    return x if abs(x) < _WIDTHS[layer + 1] else _past_the_next_layer(x, layer)


@lean
def gamma_after(shape: float, last: float, correlation: float) -> float:
    """A gamma variate, if the `last` is one, with about that `correlation`. For shapes from 1.

    Marsaglia and Tsang (2000), ACM Transactions on Mathematical Software 26, 363-372, cube normal
    numbers until one passes a test. Here those are an autoregression that starts from the last
    one's. It keeps the normal law, so its returns to the set that passes keep that set's law.
    """
    mode = shape - 1 / 3
    if not 0 < mode < np.inf:
        return np.nan
    spread, noise = 3 * math.sqrt(mode), math.sqrt(1 - correlation * correlation)
    z = spread * (math.exp(math.log(last / mode) / 3) - 1) if correlation else 0.0
    z = z if math.isfinite(z) else 0.0
    while True:
        z = correlation * z + noise * normal()
        root, level = 1 + z / spread, uniform()
        cube = root * root * root
        if root > 0 and (
            level < 1 - 0.0331 * z**4
            or math.log(level) < z * z / 2 + mode * (1 - cube + math.log(cube))
        ):
            return mode * cube


@inlined
def log_gamma(shape: float) -> float:
    """The log of a gamma variate, which for a small shape could itself underflow."""
    found = math.log(gamma_after(shape + (shape < 1), 0.0, 0.0))
    return found - exponential() / shape if shape < 1 else found


@inlined
def gamma(shape: float) -> float:
    return math.exp(log_gamma(shape)) if shape < 1 else gamma_after(shape, 0.0, 0.0)
