"""A text file means the same whatever its size, and however it is read."""

import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from messy_files import write_messy

import featreport as fr
from featreport.data.notes import KEY, QUESTION
from featreport.data.readers.text import delimited

ROWS = 6000


def outcome(read):
    """The table with its questions, or the refusal; and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return *read(), sorted(str(each.message) for each in caught)
        except fr.FeatreportError as error:
            return None, str(error), []


def whole(path, options):
    table = fr.read_table(path, **options)
    notes = table.attrs.get(KEY, {}).items()
    return table.reset_index(drop=True), {
        k: note["question"] for k, note in notes if "question" in note
    }


def scanned(path, options, block_rows):
    rows = fr.scan(path, block_rows=block_rows, **options)
    fields = (field for field in rows.source.schema if field.metadata and field.metadata[QUESTION])
    return rows.sample(), {field.name: field.metadata[QUESTION].decode() for field in fields}


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column.tolist()]


def assert_same(first, second):
    assert first[1:] == second[1:]
    if first[0] is not None:
        assert list(first[0]) == list(second[0])
        for name, column in first[0].items():
            assert cells(column) == cells(second[0][name]), name
            assert column.hasnans or column.dtype.kind == second[0][name].dtype.kind


@pytest.mark.parametrize("seed", range(int(os.environ.get("FEATREPORT_EXAMPLES", 80))))
def test_messy_files_give_one_table_or_one_refusal(seed, tmp_path, monkeypatch):
    path, options = write_messy(seed, tmp_path)
    expected, rng = outcome(lambda: whole(path, options)), np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "CHUNK_BYTES", int(rng.integers(1, 60_000)))
    assert_same(outcome(lambda: whole(path, options)), expected)
    assert_same(outcome(lambda: scanned(path, options, int(rng.integers(50, 900)))), expected)


@pytest.fixture(params=["whole", "scanned"])
def read(request, tmp_path, monkeypatch):
    """Reads a table of y = 2x + noise, with these lines at its end, in many blocks."""
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 1)

    def read(table, *more, **options):
        (path := tmp_path / "a.csv").write_text(table.to_csv(index=False) + "\n".join(more))
        if request.param == "whole":
            return fr.read_table(path, **options)
        return fr.scan(path, block_rows=1000, **options)

    return read


@pytest.fixture
def table():
    x, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    return pd.DataFrame({"note": "a", "y": 2 * x + noise, "x": x, "g": np.arange(ROWS) % 9})


def test_a_code_for_missing_is_missed_in_no_spelling(read, table):
    fit = fr.lm("y ~ x", read(table, "a,1.5,-999.0,1", "a,1.5,-999,1", na_values=-999))
    assert fit.coef.to_numpy() == pytest.approx(np.polyfit(table.x, table.y, 1)[::-1])


def test_an_open_quote_in_an_unused_column_is_refused(read, table):
    with pytest.raises(fr.FeatreportError, match=r"Row 6,002 .* opens a quote"):
        fr.lm("y ~ x", read(table, '"a,1,1,1', *["a,1,1,1"] * 9000))


def test_inch_marks_and_cells_of_several_lines_lose_no_row(read, table):
    table.loc[::3, "note"] = "one\ntwo, three"
    assert fr.lm("y ~ x", read(table, '5" disk,1,1,1', *["a,1,1,1"] * 9000)).nobs == ROWS + 9001


@pytest.mark.parametrize("after", [[""], [",,,"], ["Mean,{mean}"], ["", "Source: the office"]])
def test_totals_are_left_out_whatever_follows(read, table, after):
    sums, means = (",".join(map(str, table.iloc[:, 1:].agg(how))) for how in ("sum", "mean"))
    with pytest.warns(fr.FeatreportWarning) as caught:
        fit = fr.lm("y ~ x", read(table, f"Total,{sums}", *(x.format(mean=means) for x in after)))
    assert fit.nobs == ROWS
    assert any("summing up other rows: row 6,002" in str(each.message) for each in caught)


def test_late_codes_stay_apart_or_are_asked_about(read, table):
    assert {"g007", "g7"} - set(fr.lm("y ~ 0 + g", read(table, "a,1,1,007")).coef.index) == set()
    with pytest.raises(fr.FeatreportError, match="'02134' in row 6,002, with a leading zero"):
        fr.lm("y ~ g", read(table, "a,1,1,02134"))
    assert fr.lm("y ~ factor(g)", read(table, "a,1,1,02134")).rank == 10
    assert fr.lm("y ~ factor(g)", read(table, f"a,1,1,{2**53}", f"a,1,1,{2**53 + 1}")).rank == 11


def test_a_late_cell_can_settle_what_earlier_ones_meant(read, table):
    days = pd.to_datetime({"year": 2024, "month": table.g + 1, "day": 1 + np.arange(ROWS) % 12})
    written = table.assign(note=days.dt.strftime("%d/%m/%Y"))
    with pytest.raises(fr.FeatreportError, match="more than one way"):
        fr.lm("y ~ note", read(written))
    fit = fr.lm("y ~ note", read(written, "13/01/2024,NA,1,1"))
    assert fit.coef.to_numpy() == pytest.approx(fr.lm("y ~ note", table.assign(note=days)).coef)


def test_a_late_escaped_quote_settles_an_early_one(read, table):
    rows = read(table[:1], '"5\\" disk",1,1,1', *["a,1,1,1"] * 9000, '"a \\"b\\"",1,1,1')
    assert set(fr.lm("y ~ 0 + note", rows).coef.index) == {"notea", 'note5" disk', 'notea "b"'}


def test_levels_that_differ_only_in_case_are_pointed_out(read, table):
    with pytest.warns(fr.FeatreportWarning, match="'a' and 'A'|'A' and 'a'"):
        fr.lm("y ~ note", read(table, "A,1,1,1", "A,2,1,1"))


@pytest.mark.parametrize("between", [0, 500, 20_000])
def test_a_stray_quote_that_an_inch_mark_closes_is_refused(read, table, between):
    with pytest.raises(fr.FeatreportError, match=r"Row 6,002 .* opens a quote"):
        fr.lm("y ~ x", read(table, '"a,1,1,1', *["a,1,1,1"] * between, 'pipe 5",1,1,1'))


def test_an_address_of_two_lines_is_one_cell(read, table):
    assert fr.lm("y ~ x", read(table, '"12, Main St\nSalem, Marion, OR",1,1,1')).nobs == ROWS + 1


def test_one_late_cell_does_not_change_a_column_in_silence(read, table):
    written = table.assign(x=[f"{x + 5:.3f}" for x in table.x], note=table.x > 0)
    with pytest.raises(fr.FeatreportError, match=r"'1\.234\.567' in row 6,002"):
        fr.lm("y ~ x", read(written, "True,1,1.234.567,1"))
    with pytest.raises(fr.FeatreportError, match="'1' in row 6,002 among TRUE and FALSE"):
        fr.lm("y ~ note", read(written, "1,1,1.234,1"))


@pytest.mark.parametrize("more", [[], ["2040-01-01 10:00:00+01:00,1,1,1"]])
def test_midnights_with_a_zone_count_as_they_do_in_memory(read, table, more):
    days = table.assign(note=pd.date_range("2001-03-01", periods=ROWS, tz="Europe/Berlin"))
    rows = read(days, *more)
    for line in more:
        days.loc[ROWS] = [pd.Timestamp(line[:25]).tz_convert("Europe/Berlin"), 1, 1, 1]
    expected = fr.lm("y ~ note", days).coef.to_numpy()
    assert fr.lm("y ~ note", rows).coef.to_numpy() == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("reader", [fr.read_table, fr.scan])
def test_a_folder_counts_no_row_twice_and_advises_no_loss(reader, table, tmp_path):
    table.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b.csv").write_text("note,y,x,g\na,1,?,1\na,2,3,1\n")
    with pytest.raises(fr.FeatreportError, match=r"row 2 of .*b\.csv") as caught:
        fr.lm("y ~ x", reader(tmp_path))
    assert "drop_rows" not in str(caught.value)
    table.to_csv(tmp_path / "a.zip", compression={"method": "zip", "archive_name": "a.csv"})
    with pytest.raises(fr.FeatreportError, match="look like copies"):
        reader(tmp_path)


def test_a_file_that_has_gone_is_named(table, tmp_path):
    table.to_csv(path := tmp_path / "a.csv", index=False)
    rows = fr.scan(path, block_rows=1000)
    path.unlink()
    with pytest.raises(fr.FeatreportError, match="has gone since it was scanned"):
        fr.lm("y ~ x", rows)


def test_a_pickled_scan_holds_no_cell(table, tmp_path):
    table.assign(note="private").to_csv(path := tmp_path / "a.csv", index=False)
    fit = fr.lm("y ~ x", fr.scan(path, block_rows=1000))
    assert b"private" not in (stored := pickle.dumps(fit))
    assert str(pickle.loads(stored).summary()) == str(fit.summary())
