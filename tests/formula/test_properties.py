"""Any text gives a result or a FeatreportError, and printing a tree loses nothing.

For a long run, set FEATREPORT_EXAMPLES to a large number.
"""

import os
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import featreport as fr
from featreport.formula.functions import FUNCTIONS
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import BINDING

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=12),
        "x": RNG.normal(size=12),
        "n": [*range(11), None],
        "f": list("abc") * 4,
        "o": pd.Categorical(list("uv") * 6, ordered=True),
        "l": [True, False, False] * 4,
        "t": pd.date_range("2020-01-01", periods=12),
    }
)
KEYWORDS = ["degree", "df", "raw", "knots", "levels", "labels", "ref", "na.rm", "base", "x", "by"]
KEYWORDS += ["exclude", "each", "FUN", "length.out", "units"]
ATOMS = st.sampled_from(
    [*DATA.columns] * 4
    + [".", "0", "1", "2", "3", "0.5", "1e308", "1e-320", "5L", "TRUE", "FALSE", "NA", "NULL"]
    + ["Inf", "NaN", "pi", '"a"', "''", '"2020-01-05"', "`a b`", "sum", "c(1, 2)", "1:12"]
)


def _grow(inner):
    argument = inner | st.builds("{} = {}".format, st.sampled_from(KEYWORDS), inner)
    arguments = st.lists(argument, max_size=3).map(", ".join)
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(list(BINDING)[1:]), inner),
        st.builds("{}{}".format, st.sampled_from("-+!"), inner),
        st.builds("({})".format, inner),
        st.builds("{}({})".format, st.sampled_from(["I"] * 20 + list(FUNCTIONS)), arguments),
        st.builds("{}({}, {})".format, st.sampled_from(list(FUNCTIONS)), ATOMS, arguments),
    )


EXPRESSIONS = st.recursive(ATOMS, _grow, max_leaves=6)
FORMULAS = st.builds("{} ~ {}".format, st.just("y") | EXPRESSIONS, EXPRESSIONS)
NOISE = st.text(max_size=20) | st.text("yx~+-*:^()`'\"\\%in.,=1e \n#", max_size=20)
MANY = settings(max_examples=int(os.environ.get("FEATREPORT_EXAMPLES", "300")))


@MANY
@given(FORMULAS | NOISE, st.none() | EXPRESSIONS, st.sampled_from(["subset", "weights", "offset"]))
def test_any_text_gives_a_fit_or_a_clear_error(formula, argument, name):
    with (
        warnings.catch_warnings(action="ignore", category=fr.FeatreportWarning),
        suppress(fr.FeatreportError),
    ):
        fit = fr.lm(formula, DATA, **{name: argument})
        assert "Call:" in str(fit.summary())
        assert len(fit.predict(DATA)) == len(DATA)


@MANY
@given(FORMULAS | NOISE)
def test_printing_then_parsing_changes_nothing(text):
    try:
        tree = parse(text)
    except fr.FeatreportError:
        return
    assert parse(deparse(tree, exact=True)) == tree


@given(st.text(min_size=1).filter(lambda name: name not in ("y", ".")))
def test_any_column_name_can_be_a_term(name):
    fit = fr.lm("y ~ .", DATA[["y", "x"]].rename(columns={"x": name}))
    again = fr.lm(fit.formula, fit.frame.data.table)
    assert again.coef.equals(fit.coef)
