"""A report stays small and readable, however large the result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.page_reader import Page

import featreport as fr
from featreport.core.tables import Table, format_column, format_statistic
from featreport.reporting.content import Tabulation, walk
from featreport.reporting.folding import folded_table

LIMIT = 2_000_000


@pytest.fixture(scope="module")
def wide():
    random = np.random.default_rng(0)
    names = [f"x{i}_{'long_' * 40}{i}" for i in range(2000)]
    data = pd.DataFrame(random.normal(size=(200, 2000)), columns=names)
    return data.assign(y=3 * data[names[99]] + random.normal(size=200))


def test_a_million_rows_keep_their_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 1_000_000))
    y[123_456] = 9
    html = fr.report(fr.lm("y ~ x", {"x": x, "y": y})).html()
    assert len(html.encode()) < LIMIT / 4
    assert "123456" in Page(html).labels and "thinned, from 1,000,000 rows" in html


def test_two_thousand_features_with_long_names(wide):
    html = fr.report(fr.pls_vip("y ~ .", wide, n_components=1), fr.lm("y ~ .", wide)).html()
    assert len(html.encode()) < LIMIT
    assert Page(html).rows[1][1].startswith("x99_") and "1,985 more features" in html


def test_thirty_large_models_show_the_best_first(wide):
    names = wide.columns[:-1]
    formulas = [f"y ~ {' + '.join(names[start : start + 60])}" for start in range(1740, -1, -60)]
    html = fr.report(fr.compare(formulas, wide)).html()
    page = Page(html)
    assert len(html.encode()) < LIMIT
    assert "Model (29) has the lowest AIC" in page.text and page.rows[1][0] == "(29)"
    header = page.rows.index(next(row for row in page.rows if row[0] == "Term"))
    assert page.rows[header][1] == "(29)" and page.rows[header + 3][0].startswith("x99_")


def test_late_plots_give_way_to_their_text(logistic, monkeypatch):
    monkeypatch.setattr("featreport.reporting.formats.rendering._MOST_FIGURE_BYTES", 1)
    page = Page(fr.report(logistic).html())
    assert len(page.all("svg")) == 1 and "Bins outside the band" in page.text


@given(st.integers(0, 60), st.integers(1, 20))
def test_folding_loses_no_row_and_keeps_errors_beneath_estimates(count, top):
    rows = tuple((str(i),) for i in range(2 * count + 1))
    styles = dict.fromkeys(range(1, 2 * count, 2), "beneath") | {2 * count: "ruled"}
    blocks = folded_table(Tabulation(Table(("a",), rows, (True,)), styles=styles), top)
    tables = [block for block in walk(blocks) if isinstance(block, Tabulation)]
    assert sorted(row for each in tables for row in each.table.rows) == sorted(rows)
    assert tables[0].table.rows[-1] == rows[-1]
    for each in tables:
        for at, (cell,) in enumerate(each.table.rows):
            assert each.styles.get(at) == styles.get(int(cell))


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([466.43, 1118.2, np.nan], ["466.4", "1118.2", "–"]),
        ([0.0858, 2.36021, -0.0], ["0.0858", "2.3602", "0.0000"]),
        ([1e-7, 12.0], ["1.000e-07", "12.00"]),
    ],
)
def test_columns_share_their_decimals(values, cells):
    assert format_column("rss", pd.Series(values)) == cells


@given(st.floats(allow_nan=False), st.sampled_from(["aic", "rss", "p_value", "r_squared"]))
def test_no_figure_is_a_negative_zero(value, key):
    assert format_statistic(key, value).strip("0.") != "-"


def test_a_thousand_models(mtcars):
    names = list(mtcars.columns[1:])
    subsets = (
        " + ".join(name for at, name in enumerate(names) if k >> at & 1) for k in range(1, 1001)
    )
    html = fr.report(fr.compare([f"mpg ~ {terms}" for terms in subsets], mtcars)).html()
    assert len(html.encode()) < LIMIT and "940 further models" in html
