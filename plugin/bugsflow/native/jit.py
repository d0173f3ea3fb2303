"""Compiling bugsflow's own loops with numba, once per installation."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature
from numba.extending import intrinsic

from bugsflow.native.loop_cache import LoopCache

_PACKAGE = Path(__file__).parent.parent
_WHOLE = numba.int64
_IMPORT = re.compile(r"^from bugsflow\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source_digest(module: str, is_compiled: bool = False) -> str:
    """A hash of a module and of what it imports into compiled code, or nothing if it has no such
    code. numba itself would miss a change to a function or a constant in another file."""
    path = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_text(encoding="utf-8") if path.exists() else ""
    if not (is_compiled or "numba" in source or "native.jit" in source):
        return ""
    parts = [source]
    for origin, names in _IMPORT.findall(source):
        parts.append(_source_digest(origin))
        for name in re.findall(r"\w+", names):
            value = getattr(sys.modules.get(f"bugsflow.{origin}"), name, None)
            if isinstance(value, ModuleType):
                parts.append(_source_digest(f"{origin}.{name}"))
            elif isinstance(value, int | float):
                parts.append(repr(value))
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def _stamped[F: Callable[..., Any]](function: F) -> F:
    digest = _source_digest(function.__module__.removeprefix("bugsflow."), is_compiled=True)
    function.__qualname__ = f"{function.__name__}_{digest}"
    return function


def _compiled[F: Callable[..., Any]](function: F, **options: Any) -> F:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(_stamped(function))
    dispatcher._cache = LoopCache(function)
    return cast(F, dispatcher)


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that may allocate arrays."""
    return _compiled(function, _nrt=True)


def lean[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that allocates nothing, without the cost of counting references."""
    return _compiled(function, _nrt=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small function of the inner loop, to be written out in full where it is called."""
    return _compiled(function, _nrt=False, forceinline=True)


def entry_point(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function that allocates nothing, to be called through its `.address`."""
    options: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
    callback: Any = CFunc(_stamped(function), normalize_signature(signature), {}, options)
    callback._cache = LoopCache(function)
    callback.compile()
    return callback


@intrinsic
def _start(typing: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    assert array.layout == "C"
    return numba.types.CPointer(array.dtype)(array), generate


# An array for single indices from 0 alone. Allowing for negative ones can double a loop's time.
bare = cast("Callable[[Any], Any]", _start)


def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values, table, rows, *each = (
        context.make_array(kind)(context, builder, array).data
        for kind, array in zip(signature.args, arguments, strict=True)
        if isinstance(kind, numba.types.Array)
    )
    given = [values, table, builder.gep(rows, [arguments[4]]), arguments[5]]
    given += each or [values.type(None)]
    kernel = ir.FunctionType(ir.DoubleType(), [x.type for x in given])
    return builder.call(builder.inttoptr(arguments[0], kernel.as_pointer()), given)


@intrinsic
def call_kernel(
    typing: Any, address: Any, values: Any, table: Any, rows: Any, first: Any, count: Any
) -> Any:
    """Run the kernel at `address` on `rows[first : first + count]` (see `operations`)."""
    return numba.float64(_WHOLE, values, table, rows, _WHOLE, _WHOLE), _call


@intrinsic
def call_for_each(
    typing: Any, address: Any, values: Any, table: Any, rows: Any, first: Any, count: Any, each: Any
) -> Any:
    """The same, keeping each row's density."""
    return numba.float64(_WHOLE, values, table, rows, _WHOLE, _WHOLE, each), _call
