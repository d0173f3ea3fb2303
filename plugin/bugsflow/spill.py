"""Arrays that may be too large for memory. The large ones live in a temporary file."""

import math
import mmap
import os
import tempfile
import threading
import time
import weakref

import numpy as np
from numpy.typing import DTypeLike

from bugsflow.arrays import Floats, Integers, Shape, column_blocks

MOST_IN_MEMORY = 16_000_000  # doubles of one array
_NUMBERS_AT_ONCE = 1 << 20
_FETCHED_BYTES = 1 << 17  # Linux cuts a request short at its read-ahead, by default this much
# From this size NumPy asks for huge pages. A virtual machine hands those back to its host when they
# are free, and takes six times as long to fill them as ordinary ones.
_HUGE_PAGES = 1 << 22
_PIECE, _MOST_PREFILLED = bytes(1 << 16), 1 << 29  # more might go to disk before it is used
_PAUSE = 0.05  # seconds

# Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise each of
# NumPy's temporaries gets fresh pages, which take longer than its arithmetic.
np.empty(3_000_000)


class NoRoom(OSError):
    pass


def zeros(shape: Shape, kind: DTypeLike = float) -> Floats:
    """An ordinary array to its users, who must only not copy the whole of it."""
    if (size := math.prod(shape) * np.dtype(kind).itemsize) <= 8 * MOST_IN_MEMORY:
        if size < _HUGE_PAGES:
            return np.zeros(shape, kind)
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), kind).reshape(shape)
    with tempfile.TemporaryFile(buffering=0) as file:
        file.truncate(size)
        if hasattr(os, "posix_fallocate"):  # a full disk is then an error here, not a later crash
            try:
                os.posix_fallocate(file.fileno(), 0, size)
            except OSError as error:
                message = (
                    f"{error.strerror}: this fit's draws need {size / 1e9:.1f} GB more in "
                    f"{tempfile.gettempdir()}. Set TMPDIR to a larger disk, or monitor fewer nodes."
                )
                raise NoRoom(error.errno, message) from error
        # Pages that enter the file cache in such pieces cost a quarter as much to fill. Larger
        # pieces would be mapped whole by a look at one column.
        for _ in range(min(size, _MOST_PREFILLED) // len(_PIECE)):
            file.write(_PIECE)
        pages = mmap.mmap(file.fileno(), size)
    # Otherwise a look at one column would bring in megabytes of every draw.
    pages.madvise(mmap.MADV_RANDOM)
    threading.Thread(target=_hand_back, args=(weakref.ref(pages),), daemon=True).start()
    return np.frombuffer(pages, kind).reshape(shape)


def parts(shape: Shape) -> list[tuple[int | slice, ...]]:
    """Indices that cover an array of [chain, draw, ...] in order, some whole draws at a time."""
    if math.prod(shape) <= _NUMBERS_AT_ONCE or len(shape) < 2:
        return [()]
    blocks = column_blocks(shape[1], math.prod(shape[2:]), _NUMBERS_AT_ONCE)
    return [(chain, rows) for chain in range(shape[0]) for rows in blocks]


def fetched(part: Floats) -> Floats:
    """`part`, which is about to be read whole. Any of it that has gone to disk is asked for at
    once, since otherwise each page would be waited for in turn."""
    whole = part.base if isinstance(part.base, np.ndarray) else part
    pages = getattr(whole.base, "obj", None)
    if not isinstance(pages, mmap.mmap) or len(pages) <= 8 * MOST_IN_MEMORY or not part.size:
        return part
    firsts, piece = np.array([part.ctypes.data - whole.ctypes.data]), part
    while piece.ndim > 1 and piece.strides[0] > piece[0].nbytes + mmap.PAGESIZE:
        firsts = np.add.outer(firsts, piece.strides[0] * np.arange(len(piece))).ravel()
        piece = piece[0]
    low, high = np.lib.array_utils.byte_bounds(piece)
    for first in firsts.tolist():
        end = first + high - low
        for start in range(first - first % mmap.PAGESIZE, end, _FETCHED_BYTES):
            pages.madvise(mmap.MADV_WILLNEED, start, min(_FETCHED_BYTES, end - start))
    return part


def as_slice(indices: Integers) -> Integers | slice:
    """A slice if they are in a row, since that is far quicker and copies nothing."""
    if len(indices) and (np.diff(indices) == 1).all():
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices


def columns_of(table: Floats, columns: Integers) -> Floats:
    """`table[:, :, columns]`, which may be a view."""
    if isinstance(run := as_slice(columns), slice):
        return table[:, :, run]
    taken = zeros((*table.shape[:2], len(columns)), table.dtype)
    for part in parts(max(table.shape, taken.shape)):
        taken[part] = fetched(table[part]).take(columns, axis=-1)
    return taken


def _hand_back(alive: "weakref.ref[mmap.mmap]") -> None:
    """A page that was used counts as the job's memory until it is handed back to the file."""
    while (pages := alive()) is not None:
        pages.madvise(mmap.MADV_DONTNEED)
        del pages
        time.sleep(_PAUSE)
