"""A typed file gives the fit that the table it was saved from gives."""

import datetime
import pickle
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import featreport as fr
from featreport.models.printing.r_code import r_script

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FILES = Path(__file__).parent / "files"
R_FITS = dict(list(pd.read_csv(FILES / "stored_fits.csv").groupby("formula")))
Y = [1.0, 4, 2, 8, 5, 7]


@pytest.fixture
def stored():
    return fr.read_table(FILES / "stored.rds")


def fit_of(formula, data):
    return fr.glm(formula, data, "binomial") if "counts ~" in formula else fr.lm(formula, data)


@pytest.mark.parametrize("formula", R_FITS)
def test_contrasts_and_matrices_as_in_r(stored, formula):
    fit = fit_of(formula, stored)
    assert list(fit.coef.index) == list(R_FITS[formula].term)
    np.testing.assert_allclose(fit.coef, R_FITS[formula].estimate, rtol=1e-10)
    np.testing.assert_allclose(fit.predict(stored.iloc[-2:], type="response"), fit.fitted.iloc[-2:])
    assert len(fit.augment()) == fit.nobs


@pytest.mark.live_r
@pytest.mark.parametrize("formula", R_FITS)
def test_r_is_given_them_too(stored, formula):
    assert fr.check_against_r(fit_of(formula, stored)).ok


def test_what_becomes_of_stored_contrasts(stored):
    def names(formula, data, **options):
        return list(fr.lm(formula, data, **options).coef.index[1:])

    assert names("y ~ g", stored, contrasts={"g": "treatment"}) == ["gb", "gc"]
    assert names("y ~ h", stored[stored.x > 0].rename(columns={"g": "h"})) == ["h1", "h2"]
    for fewer in (stored[:8], stored[:8].assign(g=stored.g[:8].cat.remove_unused_categories())):
        with pytest.warns(fr.FeatreportWarning, match="Contrasts dropped"):
            assert names("y ~ g", fewer) == ["gb"]
    with pytest.raises(fr.FeatreportError, match=r"'contr\.mine'"):
        fr.lm("y ~ unknown", stored)


def test_contrasts_stay_with_their_own_column(stored):
    table = stored[["y", "g", "x"]].assign(
        plain=pd.Categorical(stored.g.to_numpy()[::-1]), key=range(len(stored))
    )
    other = pd.DataFrame({"key": range(len(stored)), "z": 1.0}, stored.index)
    for kept in (
        table.merge(other),
        other.merge(table),
        table.join(other.z),
        pd.concat([table, other.z], axis=1),
        pd.concat([table[:5], table[5:].assign(z=1)]),
        pickle.loads(pickle.dumps(table)),
        {"y": table.y, "g": table.g, "x": table.x},
    ):
        np.testing.assert_allclose(fr.lm("y ~ g * x", kept).coef, R_FITS["y ~ g * x"].estimate)
    for name in ("g", "h"):
        renamed = table.drop(columns="g").rename(columns={"plain": name})
        assert list(fr.lm(f"y ~ {name}", renamed).coef.index[1:]) == [f"{name}b", f"{name}c"]
    swapped = table.rename(columns={"g": "plain", "plain": "g"})
    assert list(fr.lm("y ~ plain", swapped).coef.index[1:]) == ["plain1", "plain2"]
    assert list(fr.lm("y ~ g", swapped).coef.index[1:]) == ["gb", "gc"]
    with pytest.warns(fr.FeatreportWarning, match="Contrasts dropped"):
        fr.lm("y ~ g", table.assign(g=table.g.cat.rename_categories(str.upper)))


def test_notes_cost_pandas_no_copy_and_need_no_featreport(stored, read):
    for table in (stored, read("y,g\n1,a\n2,b\n")):
        notes = {key: each for key, each in table.attrs.items() if isinstance(each, dict)}
        assert notes
        assert all(table.iloc[0].attrs[key] is each for key, each in notes.items())
        assert b"featreport.data" not in pickle.dumps(table)


def test_havens_missing_values(stored):
    assert stored.age.dropna().tolist() == list(range(21, 31))
    assert stored.vote.cat.categories.tolist() == ["no", "yes"]
    assert stored.vote.cat.codes.tolist() == [0, 1, -1] * 4


def test_matrices_from_python(stored, tmp_path):
    spectra, expected = stored.NIR.struct.explode().astype(float), R_FITS["y ~ NIR"]
    stored[["y", "NIR"]].to_parquet(tmp_path / "saved.parquet")
    for data in (
        {"y": stored.y, "NIR": spectra},
        fr.read_table(tmp_path / "saved.parquet"),
        {"y": stored.y.to_numpy(), "NIR": spectra.to_numpy()},
        pl.DataFrame({"y": stored.y.to_numpy(), "NIR": spectra.to_numpy()}),
    ):
        np.testing.assert_allclose(fr.lm("y ~ .", data).coef, expected.estimate)
    counts = {"counts": np.array([[1, 3], [2, 2], [3, 5]])}
    assert fr.glm("counts ~ 1", counts, "binomial").coef.iloc[0] == pytest.approx(np.log(6 / 10))


@pytest.mark.parametrize("name", ["with_glm.RData", "fit.rds"])
def test_a_fit_is_not_data(name):
    with pytest.raises(fr.FeatreportError, match=r'saveRDS\(data, "data.rds"\)'):
        fr.read_table(FILES / name)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"y": Y, "g": pd.Categorical([3, 1, 2] * 2)}),
        pd.DataFrame({"y": Y, "g": pd.Categorical([3, 1, 2, 3, None, 2], ordered=True)}),
        pd.DataFrame({"y": Y, "g": pd.Categorical([0.5, 1, 2] * 2)}, index=list("abcdef")),
        pd.DataFrame({"y": Y, "g": pd.Categorical(list("xyz") * 2, list("zqyx"))}),
        pl.DataFrame(
            {"y": Y, "g": pl.Series(list("bac") * 2, dtype=pl.Enum(["c", "1;é", "a", "b"]))}
        ),
        pl.DataFrame({"y": Y, "g": pl.Series(list("bac") * 2, dtype=pl.Categorical)}),
    ],
    ids=range(6),
)
def test_parquet_factors(tmp_path, frame):
    path = tmp_path / "table.parquet"
    (frame.write_parquet if isinstance(frame, pl.DataFrame) else frame.to_parquet)(
        path, row_group_size=2
    )
    pd.testing.assert_series_equal(
        fr.lm("y ~ g", fr.read_table(path)).coef, fr.lm("y ~ g", frame).coef
    )


def test_parquet_ids_beside_a_null(tmp_path):
    parquet.write_table(pa.table({"id": [2**53, 2**53 + 1, None]}), tmp_path / "ids.parquet")
    assert fr.read_table(tmp_path / "ids.parquet").id.dropna().tolist() == [2**53, 2**53 + 1]


@pytest.fixture
def sheet(tmp_path):
    def read(rows, **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for place, value in cells.items():
            book.active[place] = value
        book.save(tmp_path / "book.xlsx")
        return fr.read_table(tmp_path / "book.xlsx")

    return read


def test_durations_and_times_of_day(sheet):
    hours = [1.5, 30, 6]
    rows = [[h, datetime.timedelta(hours=h), datetime.time(int(h) % 24, 30)] for h in hours]
    table = sheet([["y", "took", "at"], *rows, [1]])
    assert table.took.dropna().tolist() == [pd.Timedelta(hours=h) for h in hours]
    assert table["at"][0] == pd.Timedelta(minutes=90)
    assert fr.lm("I(y^2) ~ took", table).model_matrix["took"].tolist() == [h / 24 for h in hours]


def test_formulas_that_were_never_computed(sheet):
    with pytest.raises(fr.FeatreportError, match=r"cell B3 has no stored value\. Open .* save"):
        sheet([["y", "x"], [1, 2], [2, "=A3*2"]])


def test_a_stray_cell_far_away_costs_nothing(sheet, question):
    rows = [list("yxabcdefgh"), *([i, i % 3, *range(8)] for i in range(5))]
    tracemalloc.start()
    table = sheet(rows, B1048576="oops")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert table.y.dropna().tolist() == [0, 1, 2, 3, 4]
    assert "'oops' in row 1,048,576" in question(table)
    with pytest.raises(fr.FeatreportError, match="cell XFD1048576 lies far"):
        sheet(rows, XFD1048576=1)


@pytest.mark.live_r
def test_our_r_code_gives_our_fit_on_the_file_itself(stored, tmp_path):
    fits = {formula: fit_of(formula, stored) for formula in R_FITS}
    ending = 'cat("\\n", unlist(lapply(fits, coef)))'
    script = tmp_path / "fits.R"
    script.write_text(f"{r_script(fits)}\n{ending}")
    printed = subprocess.check_output(["Rscript", script], cwd=FILES, text=True)
    ours = np.concatenate([fit.coef for fit in fits.values()])
    np.testing.assert_allclose(np.array(printed.splitlines()[-1].split(), float), ours, rtol=1e-6)
