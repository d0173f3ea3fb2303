"""Runs kernels from Python."""

import ctypes
from math import prod

import numpy as np

from bugsflow.arrays import Floats, Integers, Shape
from bugsflow.library.rows import Function
from bugsflow.native.compiler import kernel_address
from bugsflow.native.operations import Operation, Routine

_POINTER = ctypes.c_void_p
_KERNEL = ctypes.CFUNCTYPE(ctypes.c_double, _POINTER, _POINTER, _POINTER, ctypes.c_int64, _POINTER)


def run_kernel(operation: Operation, values: Floats, table: Integers, rows: Integers) -> float:
    """Work through the rows, changing `values` in place. The addresses are not checked."""
    assert values.dtype == np.float64 and values.flags.c_contiguous
    table, rows = (np.ascontiguousarray(x, dtype=np.int32) for x in (table, rows))
    kernel = _KERNEL(kernel_address(operation))
    return kernel(values.ctypes.data, table.ctypes.data, rows.ctypes.data, len(rows), None)


def run_routine(row: Function, shape: Shape, *arguments: Floats) -> Floats:
    """What a row's routine makes of some arrays, given the shape of its result."""
    shapes = [shape, *(np.shape(argument) for argument in arguments)]
    values = np.concatenate([np.zeros(prod(shape)), *map(np.ravel, arguments)])
    sizes = np.array([size for each in shapes for size in each], dtype=np.int32)
    table = np.concatenate([sizes, np.arange(len(values))])
    run_kernel(Routine(row, tuple(map(len, shapes))), values, table, np.zeros(1, dtype=np.int32))
    return values[: prod(shape)].reshape(shape)
