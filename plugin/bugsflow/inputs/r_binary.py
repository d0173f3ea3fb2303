"""R's binary files: `saveRDS` writes one value, and `save` several by name."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType, parse_data

from bugsflow import limits
from bugsflow.errors import InputError
from bugsflow.inputs.objects import Logical
from bugsflow.inputs.r_values import with_attributes

_OPENERS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NUMERIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)


def read_r_binary(content: bytes, name: str) -> Any:
    try:
        content = _unpacked(content, name)
        with warnings.catch_warnings(action="ignore"):
            parsed = parse_data(content, extension=".rda" if content[:2] == b"RD" else ".rds")
            return _value(parsed.object, parsed.extra.encoding or "utf-8", name)
    except InputError:
        raise
    except Exception as error:  # a damaged file makes rdata raise almost anything
        raise InputError(
            f"cannot read this as a file of R's ({type(error).__name__}: {str(error)[:100]})",
            'In R, save the data alone again: saveRDS(list(y = y, N = N), "data.rds").',
            name,
        ) from None


def _unpacked(content: bytes, name: str) -> bytes:
    """rdata would unpack the file too, but to any size."""
    for start, opener in _OPENERS.items():
        if content.startswith(start):
            content = opener(io.BytesIO(content)).read(limits.DATA_BYTES + 1)
    if len(content) > limits.DATA_BYTES:
        cause = f"the file unpacks to more than the limit of {limits.DATA_BYTES:,} bytes"
        raise InputError(cause, "Save only the data that the model needs.", name)
    return content


def _value(node: RObject, encoding: str, name: str) -> Any:
    # rdata's own conversion gives up on a whole workspace for one value that it does not know.
    node = node.referenced_object or node
    value: Any
    match node.info.type:
        case RObjectType.CHAR:
            return convert_char(node, default_encoding=encoding)
        case RObjectType.SYM:
            return _value(node.value, encoding, name)
        case RObjectType.LIST:
            return _pairs(node, encoding, name)
        case RObjectType.VEC:
            value = [_value(item, encoding, name) for item in node.value]
        case RObjectType.STR:
            value = np.array([_value(item, encoding, name) for item in node.value], object)
        case kind if kind in _NUMERIC:
            value = np.ma.filled(node.value.astype(float), np.nan)
            # R's NA is a signalling NaN, on which NumPy's arithmetic warns.
            value[np.isnan(value)] = np.nan
            value = value.view(Logical) if kind == RObjectType.LGL else value
        case _:
            return None
    return with_attributes(value, _pairs(node.attributes, encoding, name), name, name)


def _pairs(node: RObject | None, encoding: str, name: str) -> dict[str, Any]:
    pairs = {}
    while node and node.info.type == RObjectType.LIST:
        if node.tag:
            pairs[_value(node.tag, encoding, name)] = _value(node.value[0], encoding, name)
        node = node.value[1]
    return pairs
