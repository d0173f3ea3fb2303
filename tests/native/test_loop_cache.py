"""Our own loops' machine code, in a folder that several kinds of machine share."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from bugsflow.native import jit

SCRIPT = """
import json, sys
from pathlib import Path
import numpy as np
from bugsflow.native import loop_cache
from bugsflow.native.jit import lean

loop_cache.INSTALLED = Path(sys.argv[1])

@lean
def total(values):
    found = 0
    for value in values:
        found += value
    return found

sums = [total(np.arange(100, dtype=kind)) for kind in sys.argv[2:]]
print(json.dumps([sums, sum(total.stats.cache_misses.values())]))
"""
ANOTHER_PROCESSOR = {"NUMBA_CPU_NAME": "generic"}


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)

    def start(*kinds, installed=tmp_path / "installed", **variables):
        command = [sys.executable, tmp_path / "job.py", installed, *kinds]
        variables = os.environ | {"BUGSFLOW_CACHE": str(tmp_path / "cache")} | variables
        return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE)

    return start


def compilations(process):
    sums, count = json.loads(process.communicate()[0])
    assert set(sums) == {4950}
    return count


def test_jobs_that_compile_at_once_each_keep_their_own_code(job, tmp_path):
    started = [job("f8"), job("i4"), job("f8", **ANOTHER_PROCESSOR)]
    assert [compilations(each) for each in started] == [1, 1, 1]
    assert len([*(tmp_path / "installed").iterdir()]) == 3
    assert compilations(job("f8", "i4")) == 0
    assert compilations(job("f8", "i4", **ANOTHER_PROCESSOR)) == 1


def test_a_read_only_installation_uses_the_cache_and_mends_it(job, tmp_path):
    read_only = tmp_path / "job.py" / "installed"  # not even root can make this
    assert compilations(job("f8", installed=read_only)) == 1
    (file,) = (tmp_path / "cache" / "loops").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert compilations(job("f8", installed=read_only)) == 1
    assert compilations(job("f8", installed=read_only)) == 0


@pytest.mark.parametrize("changed", ["module", "constant"])
def test_a_change_to_what_a_loop_imports_changes_its_name(changed, tmp_path, monkeypatch):
    (tmp_path / "native").mkdir()
    (tmp_path / "native" / "jit.py").write_text("import numba")
    (tmp_path / "loop.py").write_text(
        "from bugsflow.native import jit\nfrom bugsflow.limits import (\n  LINKS,\n  NODES,\n)\n"
    )
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    monkeypatch.setattr(jit, "_source_digest", jit._source_digest.__wrapped__)
    monkeypatch.setattr("bugsflow.limits.NODES", 1)

    def name():
        """Of a step's kernel, whose own file need not mention the compiler."""
        return jit._stamped(SimpleNamespace(__name__="kernel", __module__="loop")).__qualname__

    before = name()
    assert name() == before
    if changed == "module":
        (tmp_path / "native" / "jit.py").write_text("import numba  # edited")
    else:
        monkeypatch.setattr("bugsflow.limits.NODES", 2)
    assert name() != before
