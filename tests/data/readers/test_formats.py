"""Files that R wrote (see write_files.R), workbooks, Parquet, Stata and SPSS."""

import datetime
import decimal
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from featreport import FeatreportError, FeatreportWarning, read_table

pytestmark = pytest.mark.filterwarnings("error::featreport.FeatreportWarning")

FILES = Path(__file__).parent / "files"
DAYS = ["2024-02-01", "NaT", "1960-12-31", "2024-02-29", "2000-01-01"]
AS_TEXT = pd.DataFrame(
    {
        "y": [1.5, np.nan, -2.25, 1e-20, 1234.567],
        "n": [1, 2, np.nan, 4, 100000],
        "ok": pd.array([True, False, None, True, False], "boolean"),
        "dose": ["low", "high", None, "None", "low"],
        "größe cm": ["a b", "c,d;e", 'say "hi"', "null", None],
        "code": ["007", "7", "07", "7", "007"],
        "day": np.array(DAYS, "datetime64[us]"),
    },
    index=["Mazda RX4", "b", "c", "d", "e"],
)
TYPED = AS_TEXT.astype({"dose": pd.CategoricalDtype(["None", "low", "high", "unused"])})


@pytest.mark.parametrize("path", sorted(FILES.glob("write_*")), ids=lambda path: path.name)
def test_text_from_r(path):
    assert_frame_equal(read_table(path), AS_TEXT, check_exact=True)


def test_other_encoding():
    with pytest.raises(FeatreportError, match="--encoding"):
        read_table(FILES / "latin1.csv")
    assert_frame_equal(read_table(FILES / "latin1.csv", encoding="latin1"), AS_TEXT)


@pytest.mark.parametrize("name", ["frame.rds", "frame_xz.rds", "workspace.RData"])
def test_frames_from_r(name):
    assert_frame_equal(read_table(FILES / name), TYPED, check_exact=True)


def test_choosing_among_r_objects():
    with pytest.raises(FeatreportError, match=r"'d', 'few'.*--sheet d"):
        read_table(FILES / "two.RData")
    assert read_table(FILES / "two.RData", sheet="few").dist.to_dict() == {1: 2, 2: 10, 3: 4}
    with pytest.raises(FeatreportError, match="no data frame"):
        read_table(FILES / "fit.rds")


def test_other_r_classes():
    assert read_table(FILES / "matrix.rds").loc["Mazda RX4 Wag", "disp"] == 160
    assert read_table(FILES / "data_table.rds").b[2] == pd.Timestamp("2020-01-01")
    odd = read_table(FILES / "tibble.rds")
    assert odd["rank"].dtype == pd.CategoricalDtype(["lo", "hi"], ordered=True)
    assert odd["at"][1] == pd.Timestamp("2020-01-01 09:00")
    assert odd.scaled.tolist() == [-1, 0, 1]
    assert odd.seen.tolist() == ["a", "NA", "a"]
    assert odd.sex.cat.categories.tolist() == ["male", "female"]
    assert odd.sex.cat.codes.tolist() == [1, 0, -1]
    assert odd.named.tolist() == [1, 2, 3]


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    TYPED.to_parquet(path)
    assert_frame_equal(read_table(path), TYPED, check_exact=True)
    columns = {"d": [decimal.Decimal("1.15"), None], "b": [True, None], "n": [1, -9]}
    parquet.write_table(pa.table(columns), path)
    table = read_table(path, na_values=-9)
    assert table.dtypes.tolist() == [float, "boolean", float]
    assert table.iloc[0].tolist() == [1.15, True, 1]
    assert table.iloc[1].isna().all()


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels(tmp_path, suffix, question):
    path = tmp_path / f"table.{suffix}"
    data = {"dose": [3, 1, np.nan], "age": [30, 99, 41], "g": ["a", "", "007"]}
    data["day"] = [datetime.date(2024, 2, 1)] * 3
    labels = {"dose": {3: "high", 1: "low", 2: "mid"}, "age": {99: "refused"}}
    write = getattr(pyreadstat, f"write_{suffix}")
    write(pd.DataFrame(data), str(path), variable_value_labels=labels)
    assert "99, 'refused'" in question(read_table(path), "age")
    table = read_table(path, na_values=99)
    assert table.dose.cat.categories.tolist() == ["low", "mid", "high"]
    assert table.dose.cat.codes.tolist() == [2, 0, -1]
    assert table.age.dropna().tolist() == [30, 41]
    assert table.g.dropna().tolist() == ["a", "007"]
    assert table.day.dtype.kind == "M"
    assert table.day[0] == pd.Timestamp("2024-02-01")


def test_labels_for_the_ends_of_a_scale(tmp_path):
    path, labels = str(tmp_path / "table.sav"), {"x": {1: "poor", 4: "good"}}
    pyreadstat.write_sav(pd.DataFrame({"x": [1, 2, 3, 4]}), path, variable_value_labels=labels)
    with pytest.warns(FeatreportWarning, match="4, 'good'.*--na-values 4"):
        assert read_table(path).x.tolist() == [1, 2, 3, 4]


@pytest.fixture
def workbook(tmp_path):
    def save(merge=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_workbook_with_a_title_and_margins(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        AS_TEXT.to_excel(writer, startrow=3, startcol=2)
        writer.book.active["A1"] = "Growth trial"
    assert_frame_equal(read_table(path), AS_TEXT, check_exact=True)


def test_sheets(workbook):
    path = workbook(notes=[["Read me"], ["first"]], a=[["y", "x"], [1, 2]], b=[["y", "x"], [3, 4]])
    with pytest.warns(FeatreportWarning, match=r"Sheet 'a' was read.*--sheet b"):
        assert read_table(path).y[0] == 1
    assert [read_table(path, sheet=sheet).y[0] for sheet in ("b", 3, "3")] == [3, 3, 3]
    with pytest.raises(FeatreportError, match="'notes', 'a', 'b'"):
        read_table(path, sheet=0)


def test_sheet_cells(workbook, question):
    path = workbook(s=[["y", "x", "g"], [1.234, "1.000,5", "a"], [2.345, "#N/A"]], merge="C2:C3")
    for options in [{}, {"decimal": ","}]:
        table = read_table(path, **options)
        assert table.y.tolist() == [1.234, 2.345]
        assert table.x.dropna().tolist() == [1000.5]
        assert table.g.tolist() == ["a", "a"]
    table = read_table(workbook(s=[[], ["y", "x"], [1, 2], [3, "#DIV/0!"], [4, 5]]))
    assert "'#DIV/0!' in row 4" in question(table)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "rds", "RData", "dta", "sav", "csv.gz"])
def test_damaged_files(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    path.write_bytes(b"not what its name says")
    with pytest.raises(FeatreportError, match="Cannot read"):
        read_table(path)


def test_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(FeatreportError, match=r"\[formats\]"):
        read_table(FILES / "frame.rds")
