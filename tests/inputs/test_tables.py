import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bugsflow import limits
from bugsflow.errors import InputError
from bugsflow.inputs.columns import evaluate_column, text_column
from bugsflow.inputs.tables import as_table, read_table
from bugsflow.inputs.text import read_text

HEADER, BODY = "site,Temp,rate\n", "Zürich nord,10,0.5\nBern,-2.5,NA\nBern,20,1234.25\n"
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "latin-1": CLEAN.encode("latin-1"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cr": CLEAN.replace("\n", "\r"),
    "crlf": CLEAN.replace("\n", "\r\n").rstrip(),
    "semicolons": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs and commas": SEMICOLONS.replace(";", "\t"),
    "thousands": SEMICOLONS.replace("1234", "1.234"),
    "quoted thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Growth, as measured in 2020\n\n" + CLEAN,
    "padded title": "Growth,,\nYear,2020,\n,,\n" + CLEAN,
    "comments": "# by day, site, and more\n" + HEADER + "# first run\n" + BODY,
    "units": HEADER + ",°C,1/day\n" + BODY,
    "rule": HEADER + "---,---,---\n" + BODY,
    "footnote": CLEAN + "\nSource: simulated\n",
    "total": CLEAN + "Total,,1234.75\n",
    "statistics": CLEAN + "Total,,1234.75\nMean,9.17,617.4\nSD,11.3,872.4\nn,3,2\n",
    "header again": CLEAN.replace("Bern,20", HEADER + "Bern,20"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " , "),
    "other case": "Site,TEMP,Rate \n" + BODY,
    "look-alikes": CLEAN.replace("ü", "u\u0308").replace(" ", "\xa0").replace("-", "\u2212"),
    "write.csv": '"",' + HEADER + "".join(f"{i},{r}\n" for i, r in enumerate(BODY.splitlines())),
    "write.table": '"site" "Temp" "rate"\n"1" "Zürich nord" 10 0.5\n"2" "Bern" -2.5 NA\n'
    '"3" "Bern" 20 1234.25\n',
    **{f"missing {na}": CLEAN.replace("NA", na) for na in ("", "n/a", "#N/A", ".", "-", "NaN")},
}


def assert_clean(table):
    assert text_column(table, "site").tolist() == ["Zürich nord", "Bern", "Bern"]
    assert_array_equal(evaluate_column(table, "Temp"), [10, -2.5, 20])
    assert_array_equal(evaluate_column(table, "rate"), [0.5, np.nan, 1234.25])


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, way):
    assert_clean(read_table(write(SAVED[way])))


def test_rows_keep_their_lines_and_lines_left_out_are_told(write):
    table = read_table(write('Title\n\na,b\n"two\nlines",1\n\nx,2\ny,3\nTotal,6\n'))
    assert table.lines.tolist() == [4, 7, 8]
    assert table.take(np.array([False, True, False])).place(0) == "table.csv:7"
    assert [note.split(": ")[1] for note in table.notes] == ["left out line 1", "left out line 9"]


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("y\n1,5\n2,25\n", [1.5, 2.25]),
        ('y\n1\n""\n2\n', [1, np.nan, 2]),
        ('Wing report\n""\ny\n1\n2\n', [1, 2]),
        ("x,y\nNA,NA\n1,2\n3,4\n", [np.nan, 2, 4]),
        ("x,y\n1,2\n3\n", [2, np.nan]),
        ("x,y\n1,2\n", [2]),
        ("x;y\n1;1,234\n2;2,345\n", [1.234, 2.345]),
        ('x,y\n0.5,"1,234"\n2,15\n', [1234, 15]),
        ("x  y\n1  2.5\n 3 4\n", [2.5, 4]),
        ("x,y\na,true\nb,FALSE\nc,\n", [1, 0, np.nan]),
        ("x,y\na,1\nb,inf\n", [1, np.inf]),
        ("x,y\nmin,1\nmax,9\nmean,4\n", [1, 9, 4]),
        ("y,5,10\n1,2,3\n4,5,6\n", [1, 4]),
        ("Year,2020\n\nx,y\na,1\nb,2\n", [1, 2]),
        ("x,x,y\n1,2,3\n", [3]),
    ],
)
def test_small_tables(write, text, y):
    assert_array_equal(evaluate_column(read_table(write(text)), "y"), y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("1,2\n3,4\n", "no header"),
        ("x,y\n1,2\n3,4,5\n", "table.csv:3: this row has 3 cells"),
        ("x,y\n1,2,5\n3,4,5\n", "table.csv:2: this row has 3 cells"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", "table.csv:3: this row has 2 cells"),
        ('x,y\na,1\n"b,2\nc,3\n', "table.csv:3: .* quotation mark"),
        ('x,y\na,1\n",2\n",3\n', "table.csv:3: .* quotation mark"),
        ("y,y\n1,2\n", "two columns are named y"),
        ("x,y\n1,oops\n2,3\n3,4\n", 'table.csv:2: y holds "oops"'),
        ("x,y\n1,1_0\n2,3\n", 'y holds "1_0"'),
        ("x\ty\n1\t1,234\n2\t15\n", "decimals or thousands"),
        ("x;y\n0,5;1.200\n2;15\n", "decimals or thousands"),
        ("x;y\n1;1.200\n2;15\n", "decimals or thousands"),
        ("x\ty\n1\t0.987\n2\t2,345\n", "decimals or thousands"),
        ("x\ty\n1\t0.5\n2\t2,5\n3\t1.5\n", "other decimal mark"),
        (b"\x89PNG\0\0\0\x01\x81", "not a text file"),
        (b"PK\x03\x04 cut short", "cannot read the workbook"),
    ],
)
def test_what_cannot_be_told_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        evaluate_column(read_table(write(text)), "y")


def test_labels_that_look_like_missing_values_or_numbers_stay_labels(write):
    table = read_table(write("a,b,id\n+,Inf,90071992547409921\n-,None,90071992547409922\n"))
    assert text_column(table, "a").tolist() == ["+", "-"]
    assert table.column("b").is_text
    assert text_column(table, "id").tolist() == ["90071992547409921", "90071992547409922"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["", "x", "±,1\n", "T (°C)\n" + "1\n" * 5000 + "é"], ids=len)
def test_short_texts_keep_their_symbols(write, text, encoding):
    assert read_text(write(text.encode(encoding)), limits.DATA_BYTES) == text


def test_limits(write, monkeypatch):
    monkeypatch.setattr(limits, "NODES", 8)
    with pytest.raises(InputError, match="limit of 8 cells"):
        read_table(write(CLEAN))
    monkeypatch.setattr(limits, "DATA_BYTES", 10)
    with pytest.raises(InputError, match="limit is 10"):
        read_table(write(CLEAN))


def workbook(merged="", **sheets):
    def cell(value, at):
        if str(value).startswith("#"):
            return f'<c r="{at}" t="e"><v>{value}</v></c>'
        if isinstance(value, str):
            return f'<c r="{at}" t="inlineStr"><is><t>{value}</t></is></c>'
        return "" if value is None else f'<c r="{at}"><v>{value}</v></c>'

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        links = "".join(
            f'<Relationship Id="{n}" Target="worksheets/{n}.xml" Type="{SHEET}"/>' for n in sheets
        )
        book = f'<Relationship Id="b" Target="xl/workbook.xml" Type="{KINDS}/officeDocument"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{KINDS}"><sheets>{listed}</sheets></workbook>'
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(
                f'<row r="{i}">{"".join(map(cell, row, (f"{c}{i}" for c in "BCD")))}</row>'
                for i, row in enumerate(rows, 2)
            )
            archive.writestr(
                f"xl/worksheets/{name}.xml",
                f"<worksheet><sheetData>{data}</sheetData>{merged}</worksheet>",
            )
    return content.getvalue()


KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SHEET = f"{KINDS}/worksheet"
ROWS = [["site", "Temp", "rate"], ["Zürich nord", 10, 0.5], ["Bern", -2.5], ["Bern", "20", 1234.25]]


def test_a_workbook_gives_its_one_sheet_of_numbers(write):
    content = workbook(about=[["Read me"], ["Simulated"]], data=[["Growth"], [], *ROWS], blank=[])
    table = read_table(write(content, "book.xlsx"))
    assert_clean(table)
    assert table.lines.tolist() == [5, 6, 7]
    with pytest.raises(InputError, match="sheets one, two"):
        read_table(write(workbook(one=ROWS, two=ROWS), "book.xlsx"))


def test_a_merged_cell_belongs_to_each_of_its_rows(write):
    merged = '<mergeCells><mergeCell ref="B4:B5"/></mergeCells>'
    content = workbook(merged, data=[*ROWS[:3], [None, 20, 1234.25]])
    assert_clean(read_table(write(content, "book.xlsx")))


def test_frames_and_json_are_tables(write):
    frame = pd.read_csv(io.StringIO(CLEAN))
    for same in (frame, frame.convert_dtypes(), frame.astype(object), frame.to_dict("list")):
        assert_clean(as_table(same))
    for orient in ("records", "columns"):
        assert_clean(read_table(write(frame.to_json(orient=orient), "table.json")))


def test_every_shared_table_reads_as_pandas_reads_it(shared):
    paths = sorted((shared / "data").rglob("*.csv"))
    assert len(paths) >= 20
    for path in paths:
        encoding = "latin-1" if path.name == "survival_data.csv" else "utf-8"
        frame = pd.read_csv(path, encoding=encoding)
        table = read_table(path)
        assert (len(table), table.notes) == (len(frame), ())
        for name in frame.select_dtypes("number").dropna(axis=1, how="all"):
            if not name.startswith("Unnamed") and table.has(name):
                assert_allclose(table.column(name).numbers, frame[name], 1e-12, err_msg=path.name)


def test_reading_a_csv_imports_no_slow_library(write):
    script = (
        "import sys; from bugsflow.inputs.tables import read_table; read_table(sys.argv[1]);"
        "assert not {'pandas', 'scipy', 'rdata'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, write(CLEAN)], check=True)


def test_a_sheet_is_chosen_by_name_or_number(write):
    path = write(workbook(one=[["x"], [1]], Two=ROWS), "book.xlsx")
    for sheet in ("two", "2"):
        assert_clean(read_table(path, sheet))
    with pytest.raises(InputError, match="Its sheets are one, Two"):
        read_table(path, "3")
    with pytest.raises(InputError, match="only a workbook has sheets"):
        read_table(write(CLEAN), "one")


def test_a_formula_s_error_is_not_a_missing_value(write):
    rows = [["a", "b"], [1, 1], ["#N/A", "#DIV/0!"], [3, 3]]
    table = read_table(write(workbook(data=rows), "book.xlsx"))
    np.testing.assert_equal(evaluate_column(table, "a"), [1, np.nan, 3])
    with pytest.raises(InputError, match=r'book\.xlsx:4: b holds "#DIV/0!"'):
        evaluate_column(table, "b")


def test_a_treatment_that_is_named_like_a_statistic_is_kept(write):
    table = read_table(write("plot,y\nP,1\nmin,2\nN,4\nTotal,7\n"))
    assert evaluate_column(table, "y").tolist() == [1, 2, 4]
    assert len(read_table(write("plot,y\nP,1\nK,2\nmean,9\nmax,4\n"))) == 4
