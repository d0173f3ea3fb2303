"""What R writes, and the classic examples' files, read here as R itself reads them."""

import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bugsflow.errors import InputError
from bugsflow.inputs.columns import text_column
from bugsflow.inputs.model_data import read_data, read_inits
from bugsflow.inputs.tables import read_table

pytestmark = pytest.mark.tools

SOURCE_EACH = """
described <- function(x) list(dim = I(if (is.null(dim(x))) length(x) else dim(x)),
                              values = I(as.numeric(x)))
read <- function(path) {
  sys.source(path, found <- new.env())
  lapply(as.list(found), described)
}
cat(jsonlite::toJSON(lapply(commandArgs(TRUE), read), digits = I(17), na = "null"))
"""
WRITE_ALL = """
frame <- data.frame(w = c(1.5, NA), site = c("Z\\u00fcrich", NA),
                    level = factor(c("hi", "lo"), c("lo", "hi")), ok = c(TRUE, NA))
frame$z <- scale(c(1, 3), scale = FALSE)
data <- list(n = 3L, run = 1:3, named = c(a = 1, b = NA), cube = array(c(NA, 2:12), c(2, 3, 2)),
             counts = table(c(1, 1, 2), c("a", "b", "b")), f = factor(c("y", "x", NA)))
saveRDS(data, "list.rds"); saveRDS(data, "xz.rds", compress = "xz", version = 2)
saveRDS(data, "ascii.rds", ascii = TRUE, compress = FALSE)
dput(data, "dput.txt"); dump("data", "list.R")
unused <- function(x) x + 1; compiled <- compiler::cmpfun(unused); form <- y ~ x
save(data, unused, compiled, form, file = "workspace.RData")
with(data, {save(list = names(data), file = "loose.rda"); dump(names(data), "dump.R")})
saveRDS(frame, "frame.rds"); save(frame, file = "frame.RData"); dput(frame, "frame.txt")
write.csv(frame, "frame.csv"); write.csv2(frame, "frame2.csv"); write.table(frame, "frame.dat")
write.table(frame, "frame.tsv", sep = "\\t")
saveRDS(list(list(mu = 1, .RNG.name = "base::Super-Duper"), list(mu = 2)), "inits.rds")
"""


def run_r(peers, folder, script, *arguments):
    (folder / "script.R").write_text(script)
    command = [peers / "bin" / "Rscript", "script.R", *arguments]
    environment = {"LC_ALL": "C.UTF-8", "PATH": f"{peers / 'bin'}:/usr/bin:/bin"}
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True
    ).stdout


@pytest.fixture(scope="module")
def written(peers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    run_r(peers, folder, WRITE_ALL)
    return folder


def test_the_classic_examples(peers, tmp_path):
    folder = peers / "lib/R/library/nimble/classic-bugs"
    paths = sorted({*folder.glob("*/*/*data*.R"), *folder.glob("*/*/*init*.R")})
    assert len(paths) > 70
    for path, expected in zip(
        paths, json.loads(run_r(peers, tmp_path, SOURCE_EACH, *paths)), strict=True
    ):
        arrays = read_inits([path])[0] if "init" in path.name else read_data([path]).arrays
        assert arrays.keys() == expected.keys(), path
        for name, array in arrays.items():
            assert list(array.shape or [1]) == expected[name]["dim"], (path, name)
            # R's own conversion from decimals can be off in the last place.
            assert_allclose(array.ravel("F"), np.array(expected[name]["values"], float), 1e-15)


@pytest.mark.parametrize(
    "name",
    [
        "list.rds",
        "xz.rds",
        "ascii.rds",
        "dput.txt",
        "list.R",
        "workspace.RData",
        "loose.rda",
        "dump.R",
    ],
)
def test_a_list(written, name):
    data = read_data([written / name])
    expected = {
        "n": 3,
        "run": [1, 2, 3],
        "named": [1, np.nan],
        "cube": np.array([np.nan, *range(2, 13)]).reshape((2, 3, 2), order="F"),
        "counts": [[1, 1], [0, 1]],
        "f": [2, 1, np.nan],
    }
    assert data.arrays.keys() == expected.keys()
    for key, values in expected.items():
        assert_array_equal(data.arrays[key], values)
    assert data.labels == {"f": ("x", "y")}


@pytest.mark.parametrize("name", [".rds", ".RData", ".txt", ".csv", "2.csv", ".dat", ".tsv"])
def test_a_data_frame(written, name):
    table = read_table(written / f"frame{name}")
    assert table.names == ("w", "site", "level", "ok", "z")
    assert text_column(table, "site").tolist() == ["Zürich", ""]
    assert text_column(table, "level").tolist() == ["hi", "lo"]
    numbers = [table.column(column).numbers for column in ("w", "ok", "z")]
    assert_array_equal(numbers, [[1.5, np.nan], [1, np.nan], [-1, 1]])


def test_a_factor_keeps_the_order_of_its_levels(written):
    assert read_data([written / "frame.rds"]).arrays["level"].tolist() == [2, 1]


def test_initial_values(written):
    assert read_inits([written / "inits.rds"]) == [{"mu": 1}, {"mu": 2}]


@pytest.mark.parametrize("name", ["list.rds", "ascii.rds"])
def test_a_file_cut_short(written, write, name):
    with pytest.raises(InputError, match="cannot read this as a file of R's"):
        read_data([write((written / name).read_bytes()[:100], name)])


@pytest.mark.parametrize("name", ["frame.rds", "frame.RData", "frame.txt", "frame.csv"])
def test_a_logical_column_picks_elements(written, name):
    data = read_data([written / name], ["picked = c(5, 6)[ok]"])
    assert data.logical == {"ok"}
    assert_array_equal(data.arrays["picked"], [5, np.nan])
