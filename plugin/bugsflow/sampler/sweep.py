"""The native loop: each step's kernel in turn, again and again, recording as it goes."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from bugsflow.arrays import Floats, Integers
from bugsflow.graph.program import Code, run
from bugsflow.native import variates
from bugsflow.native.jit import entry_point, inlined, lean


class Move(NamedTuple):
    """All that a step's kernel sees. The layout of the last four is the step's own affair."""

    code: Code
    values: Floats
    sites: Integers  # a row for each site
    lists: Integers
    numbers: Floats
    memory: Floats  # the chain's own: what tuning has learnt, counts, and room to work


# Each site has three programs: to run first, on each new value, and for its log density.
BEFORE, VALUES, DENSITY = range(3)
PROGRAMS = 3

type Kernel = Callable[[Move], None]

_KINDS = (np.int32, np.int32, np.int64, np.int64, np.int64, float, np.int32, np.int32, float, float)
_SITES = 6


@inlined
def perform(move: Move, site: int, program: int) -> float:
    return run(move.code, move.values, PROGRAMS * site + program)


@inlined
def evaluate(move: Move, site: int) -> float:
    """The site's log density after a change. NaN and +inf, like -inf, mean rejection."""
    perform(move, site, VALUES)
    density = perform(move, site, DENSITY)
    return density if density < np.inf else -np.inf


def _move_type() -> Any:
    arrays = [np.zeros((1, 1) if at == _SITES else 1, kind) for at, kind in enumerate(_KINDS)]
    return numba.typeof(Move(Code(*arrays[:5]), *arrays[5:]))


@cache
def prepare(kernel: Kernel) -> Any:
    """Compile a kernel, or load it."""
    return entry_point(kernel, numba.void(_move_type()))


def directory(kernels: Sequence[Kernel], moves: Sequence[Move]) -> Integers:
    """Where each move's arrays and kernel are in memory. It holds no reference to them.

    Going through addresses lets each kernel be compiled by itself, and only when it is needed.
    """
    entries = np.zeros((len(moves), 2 * len(_KINDS) + 2), dtype=np.int64)
    for entry, kernel, move in zip(entries, kernels, moves, strict=True):
        for at, (array, kind) in enumerate(zip((*move.code, *move[1:]), _KINDS, strict=True)):
            assert array.dtype == kind and array.flags.c_contiguous
            entry[2 * at : 2 * at + 2] = array.ctypes.data, len(array)
        entry[-2:] = move.sites.shape[1], prepare(kernel).address
    return entries


@intrinsic
def _enter(typing: Any, entry: Any) -> Any:
    """Call the kernel of one entry of a directory on its move."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = context.make_array(entry)(context, builder, arguments[0]).data

        def word(at: int) -> Any:
            return builder.load(builder.gep(words, [ir.IntType(64)(at)]))

        def array(at: int, kind: Any) -> Any:
            made, size = context.make_array(kind)(context, builder), kind.dtype.bitwidth // 8
            shape = [word(2 * at + 1), word(2 * len(_KINDS))][: kind.ndim]
            item = ir.IntType(64)(size)
            strides = [builder.mul(shape[-1], item), item][-kind.ndim :]
            data = builder.inttoptr(word(2 * at), made.data.type)
            populate_array(made, data, shape, strides, size, meminfo=None)
            return made._getvalue()

        move_type = _move_type()
        code_type, *others = move_type.types
        arrays = [array(at, kind) for at, kind in enumerate([*code_type.types, *others])]
        code = context.make_tuple(builder, code_type, arrays[:5])
        move = context.make_tuple(builder, move_type, [code, *arrays[5:]])
        kernel = ir.FunctionType(context.get_value_type(numba.void), [move.type])
        builder.call(builder.inttoptr(word(2 * len(_KINDS) + 1), kernel.as_pointer()), [move])
        return context.get_dummy_value()

    return numba.void(entry), generate


@lean
def sweep(
    entries: Integers, values: Floats, recorded: Integers, states: Floats, thin: int, seed: int
) -> None:
    """Fill `states`, with `thin` sweeps before each. The generator is this thread's own."""
    variates.seed(seed)
    for state in range(len(states)):
        for _ in range(thin):
            for step in range(len(entries)):
                _enter(entries[step])
        for at in range(len(recorded)):
            states[state, at] = values[recorded[at]]
