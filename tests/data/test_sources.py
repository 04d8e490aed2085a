"""Every kind of source gives the answers of the same rows in memory, or says what is wrong."""

import gzip
import os
import pickle
import subprocess
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import featreport as fr
from featreport.models.printing.r_code import r_script

FORMULA = "y ~ x + count + group + flag + day"


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(1), 600
    table = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "count": rng.poisson(3, rows),
            # Sorted, so that no early block has the baseline.
            "group": np.repeat(["west", "north", "East"], rows // 3),
            "flag": rng.random(rows) < 0.3,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
            "note": [f"row, {i}" for i in range(rows)],
        }
    )
    table["y"] = table.x + (table.group == "west") + rng.normal(size=rows)
    table.loc[::50, "x"], table.loc[7, "group"] = np.nan, None
    return table


def thirds(data):
    return [data.iloc[i : i + 200] for i in range(0, len(data), 200)]


def one_file(data, folder):
    data.to_parquet(folder / "a.parquet", row_group_size=130)
    return folder / "a.parquet"


def folder_of_parquet(data, folder):
    for number, part in zip((2, 9, 10), thirds(data), strict=True):
        part.to_parquet(folder / f"part.{number}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


def pattern_of_csv(data, folder):
    for number, part in enumerate(thirds(data)):
        part.to_csv(folder / f"{number}.csv", index=False)
    (folder / "notes.md").write_text("not a table")
    return folder / "*.csv"


def as_r_writes(data, folder):
    text = data.to_csv(na_rep="NA", quoting=2).replace('"NA"', "NA").replace("True", "TRUE")
    (folder / "a.csv.gz").write_bytes(gzip.compress(text.replace("False", "FALSE").encode()))
    return folder / "a.csv.gz"


def as_excel_writes(data, folder):
    data.to_csv(folder / "a.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return folder / "a.csv"


def arrow_dataset(data, folder):
    return pyarrow.dataset.dataset(one_file(data, folder))


def polars_query(data, folder):
    return pl.scan_parquet(one_file(data, folder))


def duckdb_relation(data, folder):
    return duckdb.read_parquet(str(one_file(data, folder)))


SOURCES = [one_file, folder_of_parquet, pattern_of_csv, as_r_writes, as_excel_writes]
SOURCES += [arrow_dataset, polars_query, duckdb_relation]


@pytest.mark.parametrize("make", SOURCES)
@pytest.mark.parametrize("block_rows", [77, None])
def test_a_source_gives_the_fit_of_its_rows(make, block_rows, data, tmp_path):
    source = fr.scan(make(data, tmp_path), block_rows=block_rows)
    fit, expected = fr.lm(FORMULA, source), fr.lm(FORMULA, data)
    assert fit.frame.is_scanned == bool(block_rows)
    assert (len(source), source.columns) == (len(data), tuple(data.columns))
    assert str(fit.summary()) == str(expected.summary())
    np.testing.assert_allclose(fit.residuals, expected.residuals, atol=1e-9)
    np.testing.assert_allclose(expected.predict(source), expected.predict(data), atol=1e-9)


@pytest.mark.parametrize("make", [arrow_dataset, polars_query, duckdb_relation])
def test_a_lazy_table_needs_no_scan(make, data, tmp_path):
    assert fr.AIC(fr.lm(FORMULA, make(data, tmp_path))) == pytest.approx(
        fr.AIC(fr.lm(FORMULA, data))
    )


def test_folders_named_for_values_give_a_column(data, tmp_path):
    known = data.dropna(subset="group")
    known.to_parquet(tmp_path, partition_cols=["group"], index=False)
    fit = fr.lm(FORMULA, fr.scan(tmp_path, block_rows=90))
    pd.testing.assert_series_equal(fit.coef, fr.lm(FORMULA, known).coef, rtol=1e-9)


def test_only_the_columns_in_use_are_read(data, tmp_path, monkeypatch):
    read, iterate = set(), pq.ParquetFile.iter_batches

    def spy(self, size, groups, columns, **options):
        read.update(columns)
        return iterate(self, size, groups, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", spy)
    str(fr.lm("y ~ log(count + 1)", fr.scan(one_file(data, tmp_path), block_rows=99)).summary())
    assert read == {"y", "count"}


@pytest.mark.parametrize("make", [one_file, arrow_dataset])
def test_categories_that_are_numbers_stay_categories(make, data, tmp_path):
    table = data.assign(count=pd.Categorical(data["count"] % 3))
    fit = fr.lm("y ~ count", fr.scan(make(table, tmp_path), block_rows=99))
    pd.testing.assert_series_equal(fit.coef, fr.lm("y ~ count", table).coef, rtol=1e-9)


@pytest.mark.parametrize("read", [fr.read_table, partial(fr.scan, block_rows=99)])
def test_folders_give_booleans_and_no_false_order(read, data, tmp_path):
    size = pd.Categorical.from_codes(data.index % 3, ["low", "mid", "high"], ordered=True)
    table = data.assign(size=size, flag=data.flag.astype("boolean"))
    table.to_parquet(tmp_path, partition_cols=["size", "flag"], index=False)
    expected = fr.lm("y ~ size + flag", table.astype({"size": str})).coef
    pd.testing.assert_series_equal(
        fr.lm("y ~ size + flag", read(tmp_path)).coef, expected, rtol=1e-9
    )


def test_times_with_a_zone_and_an_empty_first_file_are_read(data, tmp_path):
    table = data.assign(day=data.day.dt.strftime("%Y-%m-%dT10:00:00Z"))
    table[:0].to_csv(tmp_path / "0.csv", index=False)
    table.to_csv(tmp_path / "1.csv", index=False)
    fit, expected = (
        fr.lm("y ~ day", rows)
        for rows in (fr.scan(tmp_path, block_rows=99), fr.read_table(tmp_path / "1.csv"))
    )
    pd.testing.assert_series_equal(fit.coef, expected.coef, rtol=1e-8)


def test_excluded_rows_keep_their_places_in_a_block_with_no_other(data, tmp_path):
    table = data.assign(x=data.x.mask(data.index // 200 == 1))
    rows = fr.scan(one_file(table, tmp_path), block_rows=50)
    fit, expected = (fr.lm("y ~ x", each, na_action="exclude") for each in (rows, table))
    for name in ("hatvalues", "rstudent", "predict"):
        pd.testing.assert_series_equal(
            getattr(fit, name)(), getattr(expected, name)(), check_index_type=False
        )


@pytest.mark.live_r
def test_the_r_code_reads_a_csv_as_it_was_scanned(data, tmp_path):
    for number, part in enumerate(thirds(data)):
        part.to_csv(tmp_path / f"{number}.csv", sep=";", decimal=",", na_rep="?", index=False)
    fit = fr.lm(FORMULA, fr.scan(tmp_path, decimal=",", na_values="?", block_rows=99))
    code = f"invisible({{{r_script({'fit': fit})}}}); cat(sprintf('%.15g', coef(fits$fit)))"
    (tmp_path / "run.R").write_text(code)
    done = subprocess.run(["Rscript", "run.R"], cwd=tmp_path, check=True, capture_output=True)
    np.testing.assert_allclose(fit.coef, np.array(done.stdout.split(), float), rtol=1e-8)


def test_a_time_zone_does_not_make_days_of_a_block_of_midnights():
    times = pd.date_range("2024-01-01 01:00", periods=24, freq="h", tz="Asia/Tokyo")
    table = pd.DataFrame({"t": times, "y": np.sin(np.arange(24))})
    blocks = fr.scan(pyarrow.dataset.dataset(pa.table(table)), block_rows=23)
    np.testing.assert_allclose(fr.lm("y ~ t", blocks).coef, fr.lm("y ~ t", table).coef, rtol=1e-8)


def test_a_file_that_changes_between_passes_is_named(data, tmp_path):
    fit = fr.lm(FORMULA, fr.scan(path := one_file(data, tmp_path), block_rows=99))
    one_file(data.assign(y=-data.y), tmp_path)
    os.utime(path, ns=(0, 0))
    with pytest.raises(fr.FeatreportError, match=r"a\.parquet' has changed since it was scanned"):
        fit.residuals  # noqa: B018
    path.unlink()
    with pytest.raises(fr.FeatreportError, match="has gone"):
        fit.update(". ~ x")


def test_a_query_that_changes_between_passes_is_refused(data):
    database = duckdb.connect()
    database.from_df(data[["x", "y"]]).create("rows")
    fit = fr.lm("y ~ x", fr.scan(database.table("rows"), block_rows=99))
    database.execute("update rows set y = y + 1e-9 where rowid = 321")
    with pytest.raises(
        fr.FeatreportError, match="has changed since it was first read: the values of y"
    ):
        fit.residuals  # noqa: B018


@pytest.mark.parametrize("damage", [slice(-40, None), slice(4, 900)])
def test_a_corrupt_file_is_named(damage, data, tmp_path):
    path = folder_of_parquet(data, tmp_path) / "part.9.parquet"
    content = bytearray(path.read_bytes())
    content[damage] = b"\xff" * len(content[damage])
    path.write_bytes(content)
    with pytest.raises(fr.FeatreportError, match=r"Cannot read .*part\.9\.parquet' as Parquet"):
        fr.lm(FORMULA, fr.scan(tmp_path, block_rows=99))


@pytest.mark.parametrize("read", [fr.read_table, partial(fr.scan, block_rows=99)])
def test_a_part_with_another_schema_is_named(read, data, tmp_path):
    part = folder_of_parquet(data, tmp_path) / "part.9.parquet"
    thirds(data)[1].assign(x="a").to_parquet(part)
    with pytest.raises(fr.FeatreportError, match=r"x holds text in .*9\.parquet', but numbers in"):
        read(tmp_path)
    thirds(data)[1].drop(columns="x").to_parquet(part)
    with pytest.warns(fr.FeatreportWarning, match=r"part\.9\.parquet' lacks x"):
        fit = fr.lm("y ~ x", read(tmp_path))
    expected = fr.lm("y ~ x", data.drop(thirds(data)[1].index))
    pd.testing.assert_series_equal(fit.coef, expected.coef, rtol=1e-9)


def test_whole_numbers_in_one_part_and_decimals_in_another_are_one_column(data, tmp_path):
    changed = data.assign(count=data["count"] + 0.5 * (data.index >= 400))
    thirds(changed)[2].to_parquet(folder_of_parquet(data, tmp_path) / "part.10.parquet")
    fit = fr.lm(FORMULA, fr.scan(tmp_path, block_rows=99))
    pd.testing.assert_series_equal(fit.coef, fr.lm(FORMULA, changed).coef, rtol=1e-9)


def test_a_late_word_among_numbers_is_named_with_its_remedy(tmp_path):
    lines = ["y,x", *(f"{i % 7}.25,{i}.5" for i in range(90_000)), "1,?"]
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(fr.FeatreportError, match=r"'x' has '\?' in row 90,002.*na_values"):
        fr.lm("y ~ x", fr.scan(path, block_rows=50_000))
    assert fr.lm("y ~ x", fr.scan(path, block_rows=50_000, na_values="?")).nobs == 90_000


def test_a_row_of_totals_is_not_taken_for_data(data, tmp_path):
    table = data[["group", "count", "y"]]
    pd.concat([table, table.sum(numeric_only=True).to_frame().T.assign(group="All")]).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    with pytest.warns(fr.FeatreportWarning, match="Left out for summing up other rows"):
        fit = fr.lm("y ~ count", fr.scan(path, block_rows=99))
    pd.testing.assert_series_equal(fit.coef, fr.lm("y ~ count", table).coef, rtol=1e-9)


def test_decimal_commas_are_never_misread(data, tmp_path):
    data.to_csv(path := tmp_path / "a.csv", sep=";", decimal=",", index=False)
    fit = fr.lm(FORMULA, fr.scan(path, block_rows=99))
    pd.testing.assert_series_equal(fit.coef, fr.lm(FORMULA, data).coef, rtol=1e-9)


def test_what_is_no_source_is_refused(tmp_path):
    (tmp_path / "a.xlsx").write_text("x")
    for source, words in [
        (tmp_path / "b.parquet", "There is no file at"),
        (tmp_path / "a.xlsx", "is neither"),
        (pd.DataFrame(), "got DataFrame"),
    ]:
        with pytest.raises(fr.FeatreportError, match=words):
            fr.scan(source)


def test_a_pickled_fit_of_files_can_read_them_again(data, tmp_path):
    fit = fr.lm(FORMULA, fr.scan(one_file(data, tmp_path), block_rows=99))
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(fit.summary())
