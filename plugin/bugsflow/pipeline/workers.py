"""Run a rule's work in a process of its own.

Importing the numerical libraries takes longer than fitting a curve. So one server process imports
them once, while Snakemake starts, and each job is a fork of it. A job that crashes or runs out of
memory then takes nothing else with it.
"""

import errno
import importlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from functools import cache
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from bugsflow.errors import InputError
from bugsflow.pipeline.kept import save_text
from bugsflow.pipeline.run import REFUSAL, Run
from bugsflow.storage import SPARE_CACHE

_STOPPED = (-signal.SIGINT, -signal.SIGTERM)
_STOPPING = threading.Event()
# Starting a process polls all the others, and of two threads that poll one, one reads status 255.
_POLLING = threading.Lock()
# A job's log may be on the disk that is full, so its exit status is this plus the error's number.
_FILE_FAULT = 64
_KEPT_BYTES = str(2**25)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

file_faults: list[str] = []  # of the jobs that this process started


class JobError(Exception):
    """A job did not finish."""


class CrashError(JobError):
    """A job's process was killed, and not by the user."""


class RefusedError(JobError):
    """Some job of the run met bad input."""


@cache
def warm_up() -> None:
    """Start the server, without waiting for its imports."""
    # Chains and fits are the parallel work. BLAS threads would compete, and do not survive a fork.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # glibc would hand each fit's arrays back to the system, and fault them in again for the next.
    os.environ.update(MALLOC_TRIM_THRESHOLD_=_KEPT_BYTES, MALLOC_MMAP_THRESHOLD_=_KEPT_BYTES)
    # Network file systems may refuse locks, and no file of ours is read while it is written.
    os.environ.update(HDF5_USE_FILE_LOCKING="FALSE")
    multiprocessing.set_forkserver_preload(["bugsflow.pipeline.preloaded"])
    # It must not inherit our output: Ctrl-C would print its traceback there, and a pipe would stay
    # open until it had finished importing.
    ours = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        _send_output_to(Path(os.devnull))
        multiprocessing.forkserver.ensure_running()
    finally:
        for stream, copy in ours.items():
            os.dup2(copy, stream)
            os.close(copy)


def stop_jobs() -> None:
    _STOPPING.set()


def work(run: Run, function: str, log: Any, *arguments: Any) -> None:
    """Call `module.function` of this package with the run and the arguments, logging to `log`."""
    log, refusal = Path(str(log)).resolve(), run.folder / REFUSAL
    process = multiprocessing.get_context("forkserver").Process(
        target=_job, args=(run, function, log, arguments)
    )
    _stop_if_refused(refusal)
    with _POLLING:
        warm_up()
        process.start()
    while not wait([process.sentinel], 0.25):
        # A refused run publishes nothing, so a long fit need not hold it up.
        if _STOPPING.is_set() or refusal.exists():
            process.terminate()
    with _POLLING:
        process.join()
    status = process.exitcode or 0
    _stop_if_refused(refusal)
    if status < 0 and status not in _STOPPED:
        raise CrashError(f"its process was killed ({signal.Signals(-status).name})")
    if status - _FILE_FAULT in errno.errorcode:
        file_faults.append(file_fault(run, status - _FILE_FAULT))
        raise JobError(file_faults[-1])
    if status:
        raise JobError(f"see {log}")


def file_fault(run: Run, number: int) -> str:
    if number in _NO_ROOM:
        remedy = f"Make room on the disk that holds {run.config.out}."
        return f"A file could not be written: {os.strerror(number)}. {remedy}"
    return f"A file could not be read or written: {os.strerror(number)}."


def _stop_if_refused(refusal: Path) -> None:
    if refusal.exists():
        raise RefusedError(refusal.read_text(encoding="utf-8"))


def _job(run: Run, function: str, log: Path, arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # compiled code would not see KeyboardInterrupt
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ[SPARE_CACHE] = str(run.hidden / "cache" / "compiled")
    module, name = function.split(".")
    try:
        _send_output_to(log)
        os.chdir(run.home)
        getattr(importlib.import_module(f"{__package__}.{module}"), name)(run, *arguments)
    except InputError as error:
        save_text(str(error), run.folder / REFUSAL)
        sys.exit(2)
    except OSError as error:
        with suppress(OSError):
            traceback.print_exc()
            print(file_fault(run, error.errno or errno.EIO), flush=True)
        os._exit(_FILE_FAULT + (error.errno or errno.EIO))


def _send_output_to(path: Path) -> None:
    with path.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
