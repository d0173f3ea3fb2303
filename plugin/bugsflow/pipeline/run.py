"""A run: its config, and the folders in which the workflow keeps its work.

OUT/.bugsflow/cache/fits/IDENTITY.nc     each finished fit
OUT/.bugsflow/cache/results/IDENTITY     what was worked out from fits, and the results of tasks
OUT/.bugsflow/cache/checkpoints/         long fits that are under way
OUT/.bugsflow/cache/runs/KEY/            Snakemake's working folder for one config and its files

Snakemake sees only these hashed names, and never a file in OUT itself: it would delete those of a
job that fails. `publish` alone writes there.
"""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugsflow import limits
from bugsflow.errors import InputError, Source, suggestion
from bugsflow.inputs.vectraits import local_file
from bugsflow.pipeline.config import Config, CurveAnalysis
from bugsflow.pipeline.config_file import Keys, place, read_config
from bugsflow.pipeline.kept import (
    DamagedError,
    digest,
    file_digest,
    load_data,
    save,
    save_text,
)
from bugsflow.pipeline.user_modules import read_modules
from bugsflow.storage import remove_partial_files, signature

if TYPE_CHECKING:
    from filelock import BaseFileLock

PACKAGE = Path(__file__).parent.parent
DEFAULT_CONFIGS = (Path("config/config.yaml"), Path("config.yaml"))

# In a run's folder.
SAVED = "run.pickle"
REFUSAL = "refusal.txt"  # the message of the bad input that stopped the run
OUTCOME = "outcome.json"
PLANNED = "planned.json"
PROGRESS = "progress"
_RECEIPT = "receipt.pickle"  # the run was published, and nothing failed

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # on some clusters' file systems
_PRESENTATION = ("cli", "report")  # no fit depends on these parts of the package


@dataclass(frozen=True)
class Run:
    config: Config  # its paths are as the user gave them, from `home`
    source: Source | None  # the config file, if there is one
    home: Path
    code: str  # a digest of the code that fits depend on: this package's and the user's modules
    key: str  # a digest of all that can change the results
    inputs: Mapping[Path, str] = field(default_factory=dict)  # each file's SHA-256
    report_code: str = ""
    # Their source, so that an edit during the run reaches none of its jobs.
    modules: Mapping[Path, bytes] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.home / self.config.out

    @property
    def hidden(self) -> Path:
        return self.out / ".bugsflow"

    @property
    def cache(self) -> Path:
        return self.hidden / "cache"

    @property
    def folder(self) -> Path:
        return self.cache / "runs" / self.key

    def fit_file(self, identity: str) -> Path:
        return self.cache / "fits" / f"{identity}.nc"

    def unconverged_mark(self, identity: str) -> Path:
        return self.fit_file(identity).with_suffix(".unconverged")

    def result_file(self, identity: str) -> Path:
        return self.cache / "results" / identity

    def checkpoint(self, identity: str) -> Path:
        return self.cache / "checkpoints" / identity

    def current_fit(self, batch: str) -> Path:
        """It holds the identity of the fit that a batch is at, if it is at one."""
        return self.folder / "current" / batch

    def check_unchanged(self, files: Iterable[Path]) -> None:
        """After reading input files: what is made of them is kept under their first checksums."""
        for path in files:
            if _input_digest(path, None, ()) != self.inputs[path]:
                cause = "this file was changed while the run was using it"
                raise InputError(cause, "Repeat the command.", str(path))

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `Model.fit` that can change the draws."""
        return {
            key: getattr(self.config, key) for key in ("seed", "chains", "draws", "tune", "extend")
        }

    def identity(self, *parts: Any, **settings: Any) -> str:
        """The name of something that is sampled with this run's settings, but for those given."""
        return digest(parts, self.code, self.settings | settings)

    def planned(self) -> dict[str, Any]:
        """What `prepare` found: how many batches there are, and how much is to do."""
        return json.loads((self.folder / PLANNED).read_bytes())

    def begin(self) -> "BaseFileLock":
        """Make the run's folder. Other runs are kept out while the returned lock is held.

        If the run has been done and its outputs are intact, the folder holds its outcome.
        """
        # Not at the top: it installs audit hooks, which would slow every job down.
        from filelock import FileLock, Timeout

        # A soft lock would outlive a kill, and keep out every later run from another machine.
        lock = FileLock(self.hidden / "lock", timeout=0, fallback_to_soft=False)
        try:
            self.hidden.mkdir(parents=True, exist_ok=True)
            _acquire(lock)
            self._clear_up()
            save(self, self.folder / SAVED)
        except Timeout:
            cause, remedy = "another run is using this folder", "Wait for it to end, or choose"
        except OSError as error:
            lock.release()
            cause = f"results cannot be written here ({error.strerror})"
            remedy = "Make room, or choose" if error.errno == errno.ENOSPC else "Choose"
        else:
            return lock
        raise InputError(cause, f"{remedy} another folder with --out.", str(self.config.out))

    def finish(self, outcome: str, files: list[Path]) -> None:
        """Record that there is nothing to do for as long as these files stay as they are."""
        seen = {str(path): signature(path) for path in files}
        save((outcome, seen), self.folder / _RECEIPT)

    def _clear_up(self) -> None:
        with suppress(DamagedError, OSError):
            outcome, seen = load_data(self.folder / _RECEIPT)
            if all(signature(Path(path)) == was for path, was in seen.items()):
                shutil.rmtree(self.folder / ".snakemake" / "locks", ignore_errors=True)
                (self.folder / REFUSAL).unlink(missing_ok=True)
                return save_text(outcome, self.folder / OUTCOME)
        # Only what is kept by identity is trusted from an earlier try. The rest is quick to redo.
        shutil.rmtree(self.folder, ignore_errors=True)
        for folder in (self.out, self.out / "draws", self.hidden, *self.cache.glob("*")):
            remove_partial_files(folder)


def _acquire(lock: "BaseFileLock") -> None:
    """Without locks, two runs can waste each other's time, but leave no file half written."""
    try:
        lock.acquire()
    except NotImplementedError:
        pass
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise


def new_run(path: Path | None, flags: Mapping[str, Any]) -> Run:
    """Check a config and find its files. Nothing is written."""
    config, source = read_config(path, flags)
    inputs = {file: _input_digest(file, source, keys) for keys, file in _input_files(config)}
    fitting, presenting = _package_digests()
    code = digest(fitting, [inputs[module] for module in config.modules])
    # As it was given: a design's key overrides its study's, even with the default value.
    home, asked = Path.cwd(), ascii(config.model_dump(exclude={"cores"}, exclude_unset=True))
    key = digest(code, presenting, str(home), asked, [*inputs.values()])
    return Run(config, source, home, code, key, inputs, presenting, read_modules(config.modules))


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_config() -> Path:
    for path in DEFAULT_CONFIGS:
        if path.exists():
            return path
    raise InputError(
        f"there is no {' or '.join(map(str, DEFAULT_CONFIGS))} here",
        "Name the config file: bugsflow run FILE.",
    )


@cache
def _package_digests() -> tuple[str, str]:
    """They stand for the version, which an edited or newly pulled checkout would leave the same."""
    fitting, presenting = list[str](), list[str]()
    for path in sorted(PACKAGE.rglob("*.*")):
        if "__pycache__" not in path.parts and path.is_file():
            shows = path.relative_to(PACKAGE).parts[0] in _PRESENTATION
            (presenting if shows else fitting).append(file_digest(path))
    return digest(fitting), digest(presenting)


def _input_files(config: Config) -> Iterator[tuple[Keys, Path]]:
    yield from ((("modules", at), path) for at, path in enumerate(config.modules))
    for name, prediction in config.predictions.items():
        if prediction.data:
            yield ("predictions", name, "data"), prediction.data
    for name, study in config.recovery.items():
        yield from ((("recovery", name, *keys), local_file(path)) for keys, path in study.files())
    for name, analysis in config.analyses.items():
        if isinstance(analysis, CurveAnalysis):
            yield ("analyses", name, "data"), local_file(analysis.data)
            continue
        for key in ("models", "data", "inits"):
            for at, path in enumerate(getattr(analysis, key)):
                yield ("analyses", name, key, at), path


def _input_digest(path: Path, source: Source | None, keys: Keys) -> str:
    try:
        if path.is_file():
            # A file past the limit is for its reader to refuse, without being read first.
            return file_digest(path) if path.stat().st_size <= limits.DATA_BYTES else ""
        cause = f"{path} is not a file" if path.exists() else f"there is no file {path}"
    except OSError as error:
        cause = f"{path} cannot be read: {error.strerror}"
    hint = suggestion(path.name, (other.name for other in path.parent.glob("*")))
    if source is None:
        raise InputError(cause, f"{hint}Check the path.")
    remedy = f"{hint}Paths start from the config file's folder."
    raise InputError(cause, remedy, place(source, keys))
