"""Where compiled code is kept, and how any file is written without ever being seen half done."""

import atexit
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_NOT_FINITE = {"nan": "", "inf": "Inf", "-inf": "-Inf"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

SPARE_CACHE = "BUGSFLOW_SPARE_CACHE"  # a variable that a run sets for its jobs


def named_cache_folder() -> Path:
    return Path(os.environ.get("BUGSFLOW_CACHE") or user_cache_path("bugsflow"))


def cache_folder() -> Path:
    """The folder for compiled code: `BUGSFLOW_CACHE`, or the user's cache folder.

    If that is read-only, as homes are on some clusters' nodes, a run's jobs share a spare one.
    """
    folder = named_cache_folder()
    return folder if can_write(folder) else Path(os.environ.get(SPARE_CACHE) or private_folder())


@cache
def can_write(folder: Path) -> bool:
    """Found by trying: permissions say nothing of quotas, or of what a file server allows."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def private_folder() -> Path:
    """A folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="bugsflow-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield temporary
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def signature(path: Path) -> str:
    """Changes whenever the file does, and costs no reading. Empty if there is no file."""
    with suppress(OSError):
        seen = path.lstat()
        return f"{seen.st_ino}:{seen.st_size}:{seen.st_mtime_ns}:{seen.st_ctime_ns}"
    return ""


def remove_partial_files(folder: Path) -> None:
    """Remove what `replacing` left when it was killed. Nobody else may be writing there."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        path.unlink(missing_ok=True)


def cell(value: Any) -> str:
    """A value as text that R reads back and that no spreadsheet runs as a formula."""
    if isinstance(value, str):
        value = value.replace("\r", "\n")  # csv would leave a \r unquoted, to end the row
        runs = value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value)
        return f"'{value}" if runs else value
    text = "" if value is None else f"{value:.15g}"
    return _NOT_FINITE.get(text, text)
