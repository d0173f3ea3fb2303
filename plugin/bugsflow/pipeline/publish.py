"""Put a run's files in the output folder, and lose nothing there that bugsflow did not write."""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from bugsflow.errors import InputError
from bugsflow.pipeline.kept import (
    DamagedError,
    file_digest,
    fit_checksum,
    load_data,
    save,
    save_text,
    vouch_for,
)
from bugsflow.pipeline.run import Run
from bugsflow.storage import replacing, signature
from bugsflow.user_files import set_aside

# For each file that we wrote, the checksums that it may have. The second is a sealed copy, with
# the signature that each file was last seen with.
LEDGERS = ("written.json", "written.pickle")


class _Ledger:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.checksums, self._seen = _read_ledger(run.hidden)

    def checksum(self, name: str) -> str:
        """That of the plain file at a name, if there is one."""
        path = self.run.out / name
        if path.is_symlink() or not path.is_file():
            return ""
        was, checksum = self._seen.get(name, ("", ""))
        if was != (now := signature(path)):
            self._seen[name] = now, (checksum := file_digest(path))
        return checksum

    def is_ours(self, name: str) -> bool:
        return name in self.checksums and self.checksum(name) in self.checksums[name]

    def is_spoilt_draws(self, name: str) -> bool:
        """These are kept fits under another name, so damage to the cache shows in them too."""
        is_draws = name in self.checksums and name.endswith(".nc")
        return is_draws and not self.is_ours(name) and bool(self.checksum(name))

    def is_cut_short(self, name: str) -> bool:
        """Whether a file holds only the beginning of what we wrote, and so nothing of a user's."""
        path, copy = self.run.out / name, _copy_of(self.run, name)
        if name not in self.checksums or not self.checksum(name):
            return False
        written = copy.read_bytes() if copy.is_file() else b""
        return path.stat().st_size <= len(written) and written.startswith(path.read_bytes())

    def refuse_to_overwrite(self, names: Iterable[str]) -> None:
        for name in names:
            path = self.run.out / name
            if path.parent.exists() and not path.parent.is_dir():
                path = path.parent
            elif not path.exists(follow_symlinks=False) or self._may_go(name):
                continue
            known = name in self.checksums
            cause = "has changed since bugsflow wrote it" if known else "is not bugsflow's"
            raise InputError(
                f"this file {cause}, and the run would overwrite it",
                "Move or delete it, or choose another folder with --out.",
                str(self.run.config.out / path.relative_to(self.run.out)),
            )

    def write(self, checksums: dict[str, list[str]], seen: dict[str, tuple[str, str]]) -> None:
        save((checksums, seen), self.run.hidden / LEDGERS[1])
        save_text(json.dumps(checksums, indent=1), self.run.hidden / LEDGERS[0])

    def _may_go(self, name: str) -> bool:
        return self.is_ours(name) or self.is_spoilt_draws(name) or self.is_cut_short(name)


def refuse_to_overwrite(run: Run, names: Iterable[str]) -> None:
    """Raise if a user's file, or one of ours that they have edited, stands at these names."""
    _Ledger(run).refuse_to_overwrite(names)


def written_files(out: Path) -> dict[str, list[str]]:
    """The checksums that each of our files in an output folder may have."""
    return _read_ledger(out / ".bugsflow")[0]


def publish_files(run: Run, files: Mapping[str, Path]) -> list[str]:
    """Copy each file to its name in the output folder, and remove our files of earlier runs.

    Returns a sentence for each file that had to be set aside.
    """
    ledger = _Ledger(run)
    ledger.refuse_to_overwrite(files)
    fits = {name: source for name, source in files.items() if source == run.fit_file(source.stem)}
    new = {n: fit_checksum(path) if n in fits else file_digest(path) for n, path in files.items()}
    if not all(new.values()):
        raise DamagedError("a kept fit was changed during the run")
    notes = [_set_aside(run, name) for name in files if _holds_more(ledger, name)]
    changed = [name for name in files if ledger.checksum(name) != new[name]]
    stale = [name for name in ledger.checksums if name not in new and ledger.is_ours(name)]
    # Both versions count as ours meanwhile, so that a run killed here can be repeated.
    both = {name: [checksum] for name, checksum in new.items()}
    for name, checksums in ledger.checksums.items():
        both[name] = [*dict.fromkeys([*checksums, *both.get(name, ())])]
    ledger.write(both, {})
    with ExitStack() as renames:  # none takes its name until there has been room for all
        for name in changed:
            temporary = renames.enter_context(replacing(run.out / name))
            (share_or_copy if name in fits else shutil.copyfile)(files[name], temporary)
        for name in files.keys() - fits.keys():
            share_or_copy(files[name], renames.enter_context(replacing(_copy_of(run, name))))
    for name in stale:
        (run.out / name).unlink()
    for name in fits.keys() & changed:  # a second name has changed its signature
        vouch_for(fits[name], new[name])
    seen = {name: (signature(run.out / name), checksum) for name, checksum in new.items()}
    ledger.write({name: [checksum] for name, checksum in new.items()}, seen)
    return notes


def _holds_more(ledger: _Ledger, name: str) -> bool:
    return ledger.is_spoilt_draws(name) and not ledger.is_cut_short(name)


def _set_aside(run: Run, name: str) -> str:
    other = set_aside(run.out / name, "changed")
    return f"{name} was damaged or edited. It is restored, and the changed file is {other.name}."


def _copy_of(run: Run, name: str) -> Path:
    return run.cache / "published" / name


def share_or_copy(source: Path, target: Path) -> None:
    """Draws are large, so a kept file gets a second name where the file system allows it."""
    with suppress(OSError):
        return target.hardlink_to(source)
    shutil.copyfile(source, target)


def _read_ledger(hidden: Path) -> tuple[dict[str, list[str]], dict[str, tuple[str, str]]]:
    """Either copy will do, and a folder of version 0.1 has only the first."""
    checksums, seen = {}, {}
    with suppress(DamagedError):
        checksums, seen = load_data(hidden / LEDGERS[1])
    with suppress(OSError, ValueError, AttributeError, TypeError):
        for name, listed in json.loads((hidden / LEDGERS[0]).read_bytes()).items():
            checksums[name] = [*dict.fromkeys([*checksums.get(name, ()), *listed])]
    # The folder may have come from someone else: its ledger says nothing of files outside it.
    inside = (n for n in checksums if not Path(n).is_absolute() and ".." not in Path(n).parts)
    return {name: checksums[name] for name in inside}, seen
