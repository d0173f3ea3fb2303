"""Finds the outside functions that a kernel calls."""

import ctypes
import math
import re
from functools import cache

import llvmlite.binding as llvm

from bugsflow.native.arithmetic import LOG_FACTORIALS, SCIPY_PREFIX, TABULATED

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_ALL_DOUBLES = re.compile(rb"double \((double, )+int \w+\)")


def provide(symbol: str) -> None:
    """Make sure that LLVM can find a symbol, since it ends the process if it cannot."""
    if llvm.address_of_symbol(symbol):
        return
    if symbol == LOG_FACTORIALS:
        llvm.add_symbol(symbol, ctypes.addressof(_log_factorials()))
        return
    if symbol.startswith(SCIPY_PREFIX):
        llvm.add_symbol(symbol, _scipy_address(symbol.removeprefix(SCIPY_PREFIX)))
        return
    from bugsflow.native.routine_code import load_runtime

    load_runtime()
    if not llvm.address_of_symbol(symbol):
        raise LookupError(f"compiled code needs {symbol}, which no loaded library has")


@cache
def _log_factorials() -> ctypes.Array[ctypes.c_double]:
    return (ctypes.c_double * TABULATED)(*map(math.lgamma, range(1, TABULATED + 1)))


def _scipy_address(name: str) -> int:
    from scipy.special import cython_special

    # A function of several types is exported once for each, under a number that changes.
    for exported, capsule in cython_special.__pyx_capi__.items():
        signature = _capsule_name(capsule)
        if re.sub(r"^__pyx_fuse_[\d_]+", "", exported) == name and _ALL_DOUBLES.match(signature):
            return _capsule_pointer(capsule, signature)
    raise LookupError(f"scipy.special.cython_special has no {name} of doubles")
