"""Users' text stays text in every format."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.page_reader import Page

from featreport.reporting.folding import shorten, shorten_sum
from featreport.reporting.formats import escaping


def test_html_and_its_plots(awkward):
    page = Page(awkward.html())
    assert not {tag for tag, _ in page.elements} & {"script", "img", "b", "u", "em"}
    assert "</title><b>50% of $5 & more_" in page.text
    assert page.row("`<script>x</script>`") and page.row("<img src=x>")
    assert {"`<script>x</script>`", "`$x^2$ 5% & #`"} <= set(page.labels)
    ids = [attributes["id"] for _, attributes in page.elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert {use["href"][1:] for use in page.all("use")} <= set(ids)


def test_markdown_and_its_figures(awkward, tmp_path):
    text = awkward.save(tmp_path / "r.md").read_text(encoding="utf-8")
    prose = re.sub(r"(?s)```.*?```|`` .*? ``|`y ~ g`", "", text)
    assert set(re.findall(r"</?(\w+)", prose)) == {"details", "summary"}
    assert "\n# three" not in prose and "[d](e)" not in re.sub("<summary>.*", "", prose)
    for table in re.findall(r"(?:^\|.*\n)+", prose, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1
    labels = {
        label.text
        for figure in (tmp_path / "r_figures").iterdir()
        for label in ElementTree.parse(figure).iterfind(".//{*}text")
    }
    assert "`<script>x</script>`" in labels


def test_latex(awkward):
    text = awkward.latex()
    assert r"50\% of \$5 \& more\_}" in text and r"\input" not in text
    bare = re.sub(r"\\[\\{}$%]", "", text)
    assert bare.count("{") == bare.count("}") and bare.count("$") % 2 == 0


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("y ~ a * b + Solar_R", "y ~ a * b + Solar_R"),
        ("< 0.0001", "< 0.0001"),
        ("-1.5", "-1.5"),
        ("*a* _b_ ~c~", r"\*a\* \_b\_ \~c\~"),
        ("<b>&amp;", "&lt;b>&amp;amp;"),
        ("![a](b)|`$", r"!\[a\](b)\|\`\$"),
        ("# a #", r"\# a \#"),
        ("- a\n\n> b", r"\- a > b"),
        ("1. a", r"1\. a"),
    ],
)
def test_markdown_escapes_only_what_it_must(text, escaped):
    assert escaping.markdown_text(text) == escaped


@pytest.mark.parametrize(
    ("cell", "typeset"),
    [("-1.5", "$-1.5$"), ("(2.0e-07)", r"($2.0 \times 10^{-7}$)"), ("–", "--"), ("[a]", "{[}a{]}")],
)
def test_latex_cells(cell, typeset):
    assert escaping.latex_number(cell) == typeset


@given(st.text("`a\n"))
def test_no_text_closes_its_fence(text):
    assert escaping.markdown_fence(text) not in text


@given(st.text(), st.integers(1, 40))
def test_shortened_labels_fit(text, most):
    short = shorten(text, most)
    assert short == text if len(text) <= most else len(short) == most and "…" in short


def test_a_long_formula_is_cut_between_terms():
    assert shorten_sum("y ~ a + b + c + d + e", 12) == "y ~ a + b + … (3 more)"
