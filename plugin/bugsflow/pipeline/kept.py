"""The files in which a run keeps its work. One that is damaged counts as missing."""

import hashlib
import io
import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel

from bugsflow.errors import InputError
from bugsflow.storage import replacing, signature

FORMAT = 1
PROTOCOL = 4  # under 5, each small array comes back with nearly a kilobyte around it
_STAMP = f"bugsflow format {FORMAT}".encode()
_SEAL_BYTES = hashlib.sha256().digest_size + len(_STAMP)
_CHUNK_BYTES = 2**20
_CHECKSUMS = ".sha256"  # beside a fit: lines of a checksum, and a signature that it was seen with
_RECORDS = (BaseModel, tuple, Enum, InputError)
_CONTAINERS = {
    "builtins": {"set", "frozenset", "slice", "range"},
    "collections": {"OrderedDict"},
    "numpy": {"ndarray", "dtype"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "pathlib": {"PosixPath", "WindowsPath"},
    "pathlib._local": {"PosixPath", "WindowsPath"},
}


class DamagedError(Exception):
    """A kept file is missing, damaged, or in another format."""


class _DataOnly(pickle.Unpickler):
    """An output folder may have come from someone else, so opening it must run no code."""

    def find_class(self, module: str, name: str) -> Any:
        return _data_class(module, name)


@cache
def _data_class(module: str, name: str) -> Any:
    if name in _CONTAINERS.get(module, ()):
        return getattr(import_module(module), name)
    if module.startswith("bugsflow.") and "__" not in module and name.isidentifier():
        found = getattr(import_module(module), name)
        is_ours = isinstance(found, type) and found.__module__.startswith("bugsflow.")
        if is_ours and (is_dataclass(found) or issubclass(found, _RECORDS)):
            return found
    raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def save(value: Any, path: Path) -> None:
    """Write a pickle, and seal it with its checksum and the format."""
    with replacing(path) as temporary, temporary.open("w+b") as file:
        pickle.dump(value, file, PROTOCOL)
        file.write(_seal(file, file.tell()))


def load(path: Path) -> Any:
    """What this very run saved, in its own folder."""
    with _unsealed(path) as file:
        return pickle.load(file)


def load_data(path: Path) -> Any:
    """The plain data that an earlier run saved."""
    with _unsealed(path) as file:
        return _data_in(file)


def unpickled_data(pickled: bytes) -> Any:
    return _data_in(io.BytesIO(pickled))


def is_whole(path: Path) -> bool:
    with suppress(DamagedError), _unsealed(path):
        return True
    return False


def kept_or_made[T](path: Path, make: Callable[[], T]) -> T:
    with suppress(DamagedError):
        return load_data(path)
    save(value := make(), path)
    return value


def _data_in(file: BinaryIO) -> Any:
    try:
        return _DataOnly(file).load()
    except Exception as error:  # the classes of another version can fail in any way
        raise DamagedError(str(error)) from error


@contextmanager
def _unsealed(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            if _seal(file, file.seek(0, io.SEEK_END) - _SEAL_BYTES) != file.read():
                raise DamagedError(f"{path} is damaged")
            file.seek(0)
            yield file
    except OSError as error:
        raise DamagedError(f"{path} cannot be read") from error


def _seal(file: BinaryIO, length: int) -> bytes:
    """That of a file's first bytes, after which the file is left."""
    file.seek(0)
    checksum = hashlib.sha256()
    for start in range(0, length, _CHUNK_BYTES):
        checksum.update(file.read(min(_CHUNK_BYTES, length - start)))
    return checksum.digest() + _STAMP


def save_text(text: str, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save_fit(write: Callable[[Path], None], path: Path) -> None:
    """Keep a fit's file, which has no room for a seal, with its checksum beside it.

    Two jobs may make one fit at once, with different timings, so either's checksum is good.
    """
    with replacing(path) as temporary:
        write(temporary)
        checksum, inode = file_digest(temporary), temporary.stat().st_ino
        _note(path, checksum)
    if path.stat().st_ino == inode:
        vouch_for(path, checksum)


def vouch_for(path: Path, checksum: str) -> None:
    """Spare later runs the reading of a fit, for as long as it stays as it is now."""
    _note(path, f"{checksum} {signature(path)}")


def fit_checksum(path: Path, remember: bool = False) -> str:
    """A kept fit's checksum; empty if it is missing, or no longer as it was saved.

    One that was moved or copied has to be read, but only once if we `remember` it.
    """
    with suppress(OSError):
        text = path.with_suffix(_CHECKSUMS).read_text(encoding="ascii", errors="replace")
        notes, now = [line.partition(" ") for line in text.splitlines()], signature(path)
        for checksum, _, seen in notes:
            # The first note of a checksum has no signature, so a damaged line stands alone.
            if seen and seen == now and (checksum, "", "") in notes:
                return checksum
        if ((checksum := file_digest(path)), "", "") in notes:
            if remember:
                _note(path, f"{checksum} {now}")
            return checksum
    return ""


def _note(path: Path, line: str) -> None:
    with path.with_suffix(_CHECKSUMS).open("a", encoding="ascii") as file:
        file.write(f"\n{line}")
