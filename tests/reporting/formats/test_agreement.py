"""HTML, Markdown, LaTeX, Word and JSON say the same."""

import json
import re
from html import unescape

import docx
import numpy as np
import pytest
from reporting.page_reader import Page
from shuffled_models import shuffled_fit

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")

NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


def plain(cells):
    return [" ".join(cell.replace("−", "-").split()) for cell in cells]


def html_rows(text):
    return [plain(row) for row in Page(text).rows]


def markdown_rows(text):
    lines = [line[1:-1] for line in text.splitlines() if line.startswith("| ")]
    cells = (
        [re.sub(r"^ \*\*(.*)\*\* $", r"\1", cell) for cell in line.split("|")] for line in lines
    )
    return [plain(unescape(re.sub(r"\\(.)", r"\1", cell)) for cell in row) for row in cells]


def word_rows(path):
    rows = (row for table in docx.Document(path).tables for row in table.rows)
    return [plain(cell.text for cell in row.cells) for row in rows]


def latex_figures(text):
    lines = [line for line in text.splitlines() if line.endswith(r"\\")]
    lines = [
        re.sub(r"\s*\\times\s*10\^\{(-?\d+)\}", lambda m: f"e{int(m[1]):+03}", x) for x in lines
    ]
    return figures([re.sub(r"[${}]", "", line).split(" & ") for line in lines])


def figures(rows):
    return [[NUMBER.findall(cell) for cell in row[1:]] for row in rows[1:]]


def assert_rounded(cell, values):
    for figure, value in zip(NUMBER.findall(cell), values, strict=True):
        digits, _, power = figure.partition("e")
        unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        assert abs(float(figure.replace(",", "")) - value) <= 0.5001 * unit, cell


def fit_of(seed, family):
    fit, _ = shuffled_fit(seed, family.replace("clustered", "gaussian"))
    return fit.with_vcov(cluster="site") if family == "clustered" else fit


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["gaussian", "binomial", "overdispersed", "clustered"])
def test_a_table(seed, family, tmp_path):
    fit = fit_of(seed, family)
    made = fr.table([fit, fit.update(". ~ . - a")], stars=True, exponentiate=family == "binomial")
    record = json.loads(made.to_json())
    rows = [plain(row) for row in (record["headers"], *record["rows"])]
    assert html_rows(made.html()) == markdown_rows(made.markdown()) == rows
    assert word_rows(path := made.save(tmp_path / "table.docx")) == rows
    assert latex_figures(made.latex()) == figures(rows)
    assert record["note"] in Page(made.html()).text
    assert record["note"] in [paragraph.text for paragraph in docx.Document(path).paragraphs]
    for each in record["table"]:
        [row] = [row for row in rows if each["term"] in (row[0], f"g{row[0]}") and row[1]]
        cell = row[record["headers"].index(each["model"])]
        assert_rounded(cell, [each[key] for key in ("estimate", "conf_low", "conf_high")])
        assert cell.count("*") == sum(each["p_value"] < level for level in (0.05, 0.01, 0.001))


@pytest.mark.parametrize("family", ["gaussian", "overdispersed", "clustered"])
def test_the_report_of_a_fit(family, tmp_path):
    made = fr.report(fit_of(0, family))
    rows = html_rows(made.html())
    assert markdown_rows(made.markdown()) == word_rows(made.save(tmp_path / "r.docx")) == rows
    [record] = json.loads(made.to_json())["results"]
    assert (record["corrected"] is None) == (family == "gaussian")
    for each in record["corrected"] or record["coefficients"]:
        [row] = [row for row in rows if each["term"] in (row[0], f"g{row[0]}") and row[1]]
        assert_rounded(
            " ".join(row[1:4]), [each[k] for k in ("estimate", "std_error", "statistic")]
        )
        assert_rounded(row[4], [max(each["p_value"], 1e-4)])
    public = fr.table(fit_of(0, family)).table.set_index("term")
    shown = {row[0][0]: row[0][1:] for row in latex_figures(made.latex()) if len(row[0]) == 3}
    expected = public[["estimate", "conf_low", "conf_high"]].to_numpy()
    expected = np.exp(expected[1:]) if family == "overdispersed" else expected
    for (estimate, ends), values in zip(shown.items(), expected, strict=True):
        assert_rounded(" ".join([estimate, *ends]), values)


def test_the_demo(demo, tmp_path):
    rows = html_rows(demo.html())
    assert markdown_rows(demo.markdown()) == word_rows(demo.save(tmp_path / "demo.docx")) == rows
