import pytest

import featreport as fr
from featreport.formula.collation import collation_key
from featreport.formula.language.terms import parse_formula

COLUMNS = ["y", "a", "b", "c", "d"]


def test_terms_and_intercept_are_rs(r_says):
    found = {text: parse_formula(text, COLUMNS) for text in r_says["terms"]}
    ours = {text: {"labels": t.labels, "intercept": t.intercept} for text, t in found.items()}
    assert ours == r_says["terms"]


def test_update_is_rs(r_says):
    for formula, change, expected in r_says["updates"]:
        assert parse_formula(formula, COLUMNS).update(change).text == expected


def test_text_sorts_as_in_r(r_says):
    assert sorted(sorted(r_says["sorted"]), key=collation_key) == r_says["sorted"]


def test_update_keeps_the_parentheses_that_a_comparison_needs():
    updated = parse_formula("y ~ a + (b > 1)", COLUMNS).update(". ~ . + c")
    assert parse_formula(updated.text, COLUMNS).labels == ["a", "b > 1", "c"]


def test_thousands_of_terms_need_no_recursion():
    names = [f"x{j}" for j in range(20_000)]
    assert parse_formula("y ~ " + " + ".join(names), []).labels == names
    assert parse_formula("y ~ . - x7", ["y", *names]).text.endswith("x19999) - x7")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ .^30", "too many terms"),
        ("y ~ " + " * ".join(f"x{j}" for j in range(40)), "too many terms"),
        ("y ~ " + "(" * 5_000 + "x1" + ")" * 5_000, "nested"),
        ("y ~ I(" + "-" * 5_000 + "x1)", "nested"),
        ("y ~ I(" + "x1^" * 5_000 + "2)", "nested"),
        ("y ~ " + "x1 + " * 200_000 + "x2", "characters"),
    ],
    ids=range(6),
)
def test_limits(formula, message):
    with pytest.raises(fr.FeatreportError, match=message):
        parse_formula(formula, [f"x{j}" for j in range(60)])
