"""Saving under a name that the user chose, without losing a file that has it already."""

import filecmp
import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from os import PathLike
from pathlib import Path

from bugsflow.errors import FitWarning
from bugsflow.storage import cache_folder, replacing, signature


@contextmanager
def saving(name: str | PathLike[str]) -> Iterator[Path]:
    """As `replacing`, but a file that is not as an earlier call left it is renamed first.

    To refuse would stop a script at its end, with the work done.
    """
    path = Path(name).absolute()
    record = cache_folder() / "saved" / hashlib.sha256(bytes(path)).hexdigest()
    with replacing(path) as temporary:
        yield temporary
        if _holds_something_else(path, temporary) and _recorded(record) != signature(path):
            other = set_aside(path, "previous")
            message = f"{name} was not as bugsflow last saved it, so it is kept as {other.name}."
            warnings.warn(message, FitWarning, stacklevel=4)
    with suppress(OSError), replacing(record) as temporary:
        temporary.write_text(signature(path), encoding="ascii")


def set_aside(path: Path, word: str) -> Path:
    """Rename a file to `NAME.word1.ending`, or to the first such name that is free."""
    others = (path.with_stem(f"{path.stem}.{word}{number}") for number in count(1))
    return path.rename(next(one for one in others if not one.exists(follow_symlinks=False)))


def _holds_something_else(path: Path, new: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and not filecmp.cmp(path, new, shallow=False)


def _recorded(record: Path) -> str:
    with suppress(OSError, ValueError):
        return record.read_text(encoding="ascii")
    return ""
