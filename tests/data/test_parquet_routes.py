"""Parquet and lazy tables mean the same whole and by blocks: what they meant when written."""

import datetime
import decimal
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import featreport as fr
from featreport.formula.scanned import levels
from featreport.selection import roles

ROWS = 120
Y = np.random.default_rng(0).normal(size=ROWS)
either_route = pytest.mark.parametrize(
    "read", [fr.read_table, fr.scan, partial(fr.scan, block_rows=17)], ids=["whole", "small", "big"]
)
either_size = pytest.mark.parametrize("block_rows", [None, 17])


def table_of(values):
    column = pd.Series(values)
    return pd.DataFrame({"y": Y, "x": column.iloc[np.arange(ROWS) % len(column)].array})


def assert_same_fit(given, expected, formula="y ~ x"):
    pd.testing.assert_series_equal(
        fr.lm(formula, given).coef, fr.lm(formula, expected).coef, rtol=1e-8
    )


def write_bare(table, folder):
    """As DuckDB, Spark and Dask write: with no record of the folders' types."""
    for cell, part in table.groupby("x"):
        (folder / f"x={cell}").mkdir()
        pq.write_table(pa.table({"y": part.y}), folder / f"x={cell}" / "0.parquet")
    return folder


MIDNIGHTS = pd.date_range("2024-03-29", periods=4, tz="Europe/Paris")
KEYS = [
    ["007", "7", "8"],
    ["1", "2", "10"],
    ["a/b", "c d+", "NA", "e=f", None],
    [0.5, 1, 2.5],
    pd.array([1, 2, 10, None], "Int64"),
    [True, False],
    pd.to_datetime(["2024-01-01", "2024-01-05", "2024-03-01"]),
    [datetime.date(2024, 1, day) for day in (1, 5, 20)],
    pd.to_timedelta([1, 5, 20], "h"),
    MIDNIGHTS,
    pd.Categorical([1, 2, 10], ordered=True),
    pd.Categorical(["1.1", "1.10", "2"]),
]


@either_route
@pytest.mark.parametrize("values", KEYS, ids=range(len(KEYS)))
def test_folders_have_the_type_that_pandas_recorded(read, values, tmp_path):
    (table := table_of(values)).to_parquet(tmp_path, partition_cols=["x"])
    assert_same_fit(read(tmp_path), table)


@either_size
@pytest.mark.parametrize("values", [KEYS[at] for at in (1, 3, 5, 6, 9)], ids=range(5))
def test_so_do_those_of_an_arrow_dataset(block_rows, values, tmp_path):
    (table := table_of(values)).to_parquet(tmp_path, partition_cols=["x"])
    folder = pyarrow.dataset.dataset(tmp_path, partitioning="hive")
    assert_same_fit(fr.scan(folder, block_rows=block_rows), table)


@either_route
@pytest.mark.parametrize("at", [0, 3, 4, 5, 6, 7])
def test_other_folders_are_read_as_text_files_are(read, at, tmp_path):
    table = table_of(KEYS[at]).dropna()
    assert_same_fit(read(write_bare(table, tmp_path)), table)


@either_route
def test_a_doubtful_folder_is_asked_about_and_options_settle_it(read, tmp_path):
    write_bare(table := table_of(["01", "02", "10"]), tmp_path)
    with pytest.raises(fr.FeatreportError, match="'01' in a folder's name, with a leading zero"):
        fr.lm("y ~ x", read(tmp_path))
    assert_same_fit(read(tmp_path, text="x"), table)
    assert_same_fit(read(tmp_path), table, "y ~ as.numeric(x)")


@either_route
def test_a_stray_folder_is_asked_about(read, tmp_path):
    write_bare(table_of(["1", "2", "5", "unknown"]), tmp_path)
    with pytest.raises(fr.FeatreportError, match=r"among numbers.*--na-values unknown\. If"):
        fr.lm("y ~ x", read(tmp_path))
    assert_same_fit(read(tmp_path, na_values="unknown"), table_of([1, 2, 5, None]))


@either_route
def test_options_apply_to_stored_columns(read, tmp_path):
    table_of([1, 2, 10, -999]).to_parquet(path := tmp_path / "a.parquet")
    assert_same_fit(read(path, na_values=-999), table_of([1, 2, 10, None]))
    assert_same_fit(read(path, na_values=-999, text="x"), table_of(["1", "2", "10", None]))
    with pytest.raises(fr.FeatreportError, match="names no column"):
        read(path, text="z")


@either_route
def test_names_and_row_labels(read, tmp_path):
    table = table_of([1, 2, 10])
    table[:60].rename(columns={"x": " x "}).to_parquet(tmp_path / "0.parquet")
    table[60:].sample(frac=1, random_state=0).to_parquet(tmp_path / "1.parquet")
    assert_same_fit(read(tmp_path), table, "y ~ .")


def test_repeated_names_can_be_numbered(tmp_path):
    pq.write_table(pa.table([[1], [2]], ["x", "x"]), path := tmp_path / "a.parquet")
    assert fr.read_table(path, make_unique=True).to_dict("list") == {"x": [1], "x.1": [2]}


@either_route
def test_long_decimal_ids_stay_apart(read, tmp_path):
    ids = pa.array([decimal.Decimal(2**53 + i % 2) for i in range(ROWS)], pa.decimal128(38))
    pq.write_table(pa.table({"y": Y, "x": ids}), tmp_path / "a.parquet")
    assert_same_fit(read(tmp_path), table_of([2**53, 2**53 + 1]), "y ~ factor(x)")


@either_route
def test_what_a_file_said_goes_through_parquet(read, tmp_path):
    stored = fr.read_table(Path(__file__).parent / "readers/files/stored.rds")[["y", "g"]]
    stored.attrs["featreport_labels"] = {"g": "Group"}
    stored.to_parquet(path := tmp_path / "a.parquet")
    with pytest.warns(fr.FeatreportWarning, match="does not keep the contrasts that g had"):
        assert "Group" in str(fr.table(fr.lm("y ~ g", read(path))))


def dask_frame(path):
    import dask.dataframe as dd

    return dd.read_parquet(path)


OPENERS = [Path, pyarrow.dataset.dataset, pytest.param(dask_frame, marks=pytest.mark.cluster)]


@either_size
@pytest.mark.parametrize("opened", [*OPENERS, pl.scan_parquet, fr.read_table])
def test_midnights_in_a_zone_are_days(opened, block_rows, tmp_path):
    table_of(MIDNIGHTS).to_parquet(path := tmp_path / "a.parquet")
    rows = opened(path) if opened is fr.read_table else fr.scan(opened(path), block_rows=block_rows)
    assert_same_fit(rows, table_of(MIDNIGHTS.tz_localize(None)))


def test_a_prediction_does_not_depend_on_the_other_rows_times():
    hours = pd.DataFrame({"x": MIDNIGHTS[0] + pd.to_timedelta(np.arange(ROWS), "h"), "y": Y})
    for table in (hours, table_of(MIDNIGHTS)):
        fit = fr.lm("y ~ x", table)
        assert fit.predict(hours[:1]).iloc[0] == pytest.approx(fit.fitted.iloc[0], rel=1e-8)
        blocks = fr.scan(pyarrow.dataset.dataset(pa.table(hours[:30])), block_rows=1)
        np.testing.assert_allclose(fit.predict(blocks), fit.predict(hours[:30]), rtol=1e-8)


def write_ordered(folder, *orders):
    parts = []
    for number, order in enumerate(map(str.split, orders)):
        part = table_of(pd.Categorical(order, order, ordered=True)).assign(y=np.roll(Y, number))
        part.to_parquet(folder / f"{number}.parquet")
        parts.append(part.astype({"x": str}))
    return pd.concat(parts, ignore_index=True)


@either_size
@pytest.mark.parametrize("opened", OPENERS)
@pytest.mark.parametrize("orders", [("lo hi", "lo mid hi"), ("lo hi", "mid hi", "lo mid")])
def test_ordered_levels_merge(orders, opened, block_rows, tmp_path):
    table = write_ordered(tmp_path, *orders)
    table["x"] = pd.Categorical(table.x, ["lo", "mid", "hi"], ordered=True)
    for formula in ("y ~ x", 'y ~ I(x > "mid")', "y ~ as.integer(x)"):
        assert_same_fit(fr.scan(opened(tmp_path), block_rows=block_rows), table, formula)


@either_size
@pytest.mark.parametrize("opened", OPENERS)
@pytest.mark.parametrize(
    ("orders", "words"),
    [
        (("lo mid hi", "lo hi mid"), "disagree on the order of 'hi'"),
        (("lo mid", "lo hi"), "none tells whether"),
    ],
)
def test_orders_that_do_not_merge_are_refused(orders, words, opened, block_rows, tmp_path):
    table = write_ordered(tmp_path, *orders)
    rows = fr.scan(opened(tmp_path), block_rows=block_rows)
    for formula in ("y ~ x", 'y ~ I(x > "mid")'):
        with pytest.raises(fr.FeatreportError, match=words):
            fr.lm(formula, rows)
    for formula in ("y ~ 1", "y ~ factor(x)", 'y ~ ordered(x, levels = c("lo", "mid", "hi"))'):
        assert_same_fit(rows, table, formula)


def refusal(call, *arguments):
    with pytest.raises(fr.FeatreportError) as caught:
        call(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    "opened", [*OPENERS, pl.scan_parquet, lambda p: duckdb.read_parquet(str(p))]
)
@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([*map(str, range(60)), *"123", "?"], "nearly all of it is numbers: row 63 holds '?'"),
        ([f"p{i}" for i in range(ROWS)], "different in every row"),
    ],
)
def test_text_is_checked_as_in_memory(values, words, opened, tmp_path):
    (table := table_of(values)).to_parquet(path := tmp_path / "a.parquet")
    rows = fr.scan(opened(path), block_rows=17)
    assert words in refusal(fr.lm, "y ~ x", rows) == refusal(fr.lm, "y ~ x", table)
    assert fr.lm("y ~ x", rows, subset="x %in% c('1', '2', 'p1', 'p2')").rank == 2


@pytest.mark.parametrize("most", [100_000, 500])
@pytest.mark.parametrize("kind", [str, "category"])
def test_select_leaves_out_an_id(most, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(levels, "MOST_VALUES", most)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(900, 3)), columns=["y", "a", "b"])
    table["y"] += table.a
    table["name"] = pd.Series([f"p{i}" if i % 9 else None for i in range(900)], dtype=kind)
    table.to_parquet(path := tmp_path / "a.parquet")
    rows = fr.scan(path, block_rows=200)
    study = fr.select("y ~ .", rows)
    assert (study.selected, len(study.frame)) == (["a"], len(fr.select("y ~ .", table).frame))
    assert "Not a candidate: name" in study.notes[0]
    assert_same_fit(rows, table, "y ~ . - name")


@pytest.mark.parametrize("kept", [2**16, 2**12])
def test_select_finds_ids_that_repeat_too_far_apart_for_the_sample(kept, tmp_path, monkeypatch):
    monkeypatch.setattr(roles, "_HASHES_KEPT", kept)
    rng, count = np.random.default_rng(0), 200_000
    table = pd.DataFrame(rng.normal(size=(count, 3)), columns=["y", "a", "b"])
    for ids, is_grouped in ((np.arange(count) // 2, True), (np.arange(count), False)):
        table.assign(id=rng.permutation(ids)).to_parquet(path := tmp_path / "a.parquet")
        notes = fr.select("y ~ .", fr.scan(path, block_rows=50_000), methods="lasso").notes
        assert any("held out together" in note for note in notes) == is_grouped


@pytest.mark.cluster
@either_size
def test_dask_takes_what_pandas_holds(block_rows):
    import dask.dataframe as dd

    table = table_of(np.arange(7.0)).assign(odd=1j)
    table["x"] = pd.cut(table.x, 3)
    assert_same_fit(fr.scan(dd.from_pandas(table, 3), block_rows=block_rows), table)
    stored = fr.read_table(Path(__file__).parent / "readers/files/stored.rds")[["y", "g"]]
    assert_same_fit(fr.scan(dd.from_pandas(stored, 2), block_rows=block_rows), stored, "y ~ g")


@pytest.mark.cluster
@pytest.mark.parametrize("how", [{"npartitions": 7}, *({"partition_size": n} for n in (300, 999))])
def test_dask_may_cut_the_rows_by_the_columns_in_use(how):
    import dask.dataframe as dd

    table = table_of(np.arange(7.0)).assign(note="some words")
    rows = fr.scan(dd.from_pandas(table, 4).repartition(**how), block_rows=17)
    pd.testing.assert_series_equal(
        fr.lm("y ~ x", rows).residuals, fr.lm("y ~ x", table).residuals, check_index_type=False
    )


def test_polars_integers_of_128_bits():
    table = table_of([2**53, 2**53 + 1, 2**53 + 2])
    wide = (
        pl.from_pandas(table).cast({"x": pl.Int128}).with_columns(z=pl.lit(2**127 - 1, pl.Int128))
    )
    for rows in (wide, wide.lazy(), fr.scan(wide.lazy(), block_rows=17)):
        assert_same_fit(rows, table, "y ~ factor(x)")


def test_one_duckdb_scan_serves_several_threads():
    table = pd.concat([table_of(np.arange(7.0))] * 2_000, ignore_index=True)
    rows = fr.scan(duckdb.connect().from_df(table), block_rows=20_000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: assert_same_fit(rows, table), range(8)))


@either_size
@pytest.mark.parametrize(
    "opened", [*OPENERS, pl.scan_parquet, lambda p: duckdb.read_parquet(str(p))]
)
def test_a_file_deleted_after_scan_is_named(opened, block_rows, tmp_path):
    table_of([1, 2]).to_parquet(path := tmp_path / "gone.parquet")
    rows = fr.scan(opened(path), block_rows=block_rows)
    path.unlink()
    assert "gone.parquet" in refusal(fr.lm, "y ~ x", rows)


def random_column(rng, count):
    words = ["b", "A", "007", "7", "é", "NA", "a b", "-9", "1.5"]
    some = list(rng.permutation(words)[: rng.integers(2, 6)])
    days = pd.Timestamp("2024-03-29") + pd.to_timedelta([0, 1, 3, 40], "D")
    pools = [
        [-9.0, 0.5, 1.25, 7],
        np.array([0.1, 2, 3.5], np.float32),
        pd.array([-9, 1, 2, 30], "Int8"),
        pd.array([2**53, 2**53 + 1, 5], "Int64"),
        pd.array([True, False], "boolean"),
        some,
        [*map(str, range(12)), "?"],
        pd.Categorical(some, some, ordered=rng.random() < 0.6),
        pd.Categorical([3, 10, -9], ordered=rng.random() < 0.5),
        days,
        days.tz_localize("Europe/Paris"),
        days.tz_localize("Asia/Tokyo").insert(4, pd.Timestamp("2024-04-01 10:00", tz="Asia/Tokyo")),
        list(days.date),
        days - days[0],
        [decimal.Decimal(digits) for digits in ("1.15", "2.50", "-9.00")],
    ]
    pool = pd.Series(pools[rng.integers(len(pools))])
    picks = rng.integers(len(pool), size=count)
    picks = np.sort(picks) if rng.random() < 0.5 else picks  # so that some values come late
    gaps = [False, rng.random(count) < 0.1, np.arange(count) < count // 2][rng.integers(3)]
    return pool.iloc[picks].reset_index(drop=True).mask(np.broadcast_to(gaps, count))


def write_random(rng, folder):
    count = rng.integers(30, 90)
    table = pd.DataFrame(
        {"y": rng.normal(size=count)} | {k: random_column(rng, count) for k in "abc"}
    )
    layout, size = rng.integers(6), int(rng.integers(5, 60))
    if layout == 0:
        table.to_parquet(folder / "a.parquet", row_group_size=size)
        return folder / "a.parquet"
    if layout == 1:
        table.to_parquet(folder, partition_cols=list("ab")[: rng.integers(1, 3)])
    elif layout == 2 and table.a.dtype.kind != "m":  # Polars has no folders of durations
        pl.from_pandas(table).write_parquet(folder, partition_by="a")
    elif layout == 3:
        duckdb.from_df(table).write_parquet(str(folder / "all"), partition_by=["a"])
    else:
        for start in range(0, count, size):
            part = table[start : start + size].drop(columns=["c"] * (rng.random() < 0.1))
            for name in part.select_dtypes("category"):
                part[name] = part[name].cat.remove_unused_categories()
            part = part.iloc[rng.permutation(len(part))] if rng.random() < 0.3 else part
            part.to_parquet(folder / f"{start}.parquet", row_group_size=rng.integers(3, 40))
    return folder


def outcome(work):
    """What it gives, or why not; and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fr.FeatreportWarning)
        try:
            return work(), {str(each.message) for each in caught}
        except fr.FeatreportError as error:
            return str(error).splitlines()[0], set()  # without its mark under the formula


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column.astype(object)]


@pytest.mark.parametrize("seed", range(60))
def test_both_routes_agree_on_random_files(seed, tmp_path):
    rng = np.random.default_rng(seed)
    path = write_random(rng, tmp_path)
    options = [{}, {}, {"na_values": -9}, {"text": "a"}][rng.integers(4)]
    whole, said = outcome(lambda: fr.read_table(path, **options))
    rows, also = outcome(lambda: fr.scan(path, block_rows=int(rng.integers(4, 50)), **options))
    assert said == also
    if isinstance(whole, str) or isinstance(rows, str):
        assert str(whole) == str(rows)
        return
    whole, sample = whole.reset_index(drop=True), rows.sample()
    assert list(sample) == list(whole)
    for name in whole:
        assert cells(sample[name]) == cells(whole[name])
    for formula in ("y ~ a", "y ~ b", "y ~ c", "y ~ factor(a)", "y ~ is.na(b)"):
        (ours, said), (theirs, also) = (
            outcome(partial(fr.lm, formula, data)) for data in (rows, whole)
        )
        assert said == also
        if isinstance(ours, str) or isinstance(theirs, str):
            assert str(ours) == str(theirs)
        else:
            assert ours.nobs == theirs.nobs
            pd.testing.assert_series_equal(ours.coef, theirs.coef, rtol=1e-7, atol=0)
