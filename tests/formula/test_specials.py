"""What other R packages write in a formula is refused by name, with a remedy that works."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main
from featreport.core.errors import is_slip

CARS = fr.load_dataset("mtcars").assign(
    heavy=lambda d: d["wt"] > 3, manual=lambda d: d["am"] == 1, make=lambda d: d.index.str[0]
)
FIT = fr.lm("mpg ~ wt", CARS)
BARS = {
    "wt | cyl + gear": "wt + factor(cyl) + factor(gear).",
    "wt + hp | make": "wt + hp + factor(make).",
    "heavy | make + gear": "heavy + factor(make) + factor(gear).",
    "heavy | factor(cyl)": "heavy + factor(cyl).",
    "wt | cyl^am": "wt + interaction(cyl, am, drop = TRUE).",
    "1 | cyl": "1 + factor(cyl).",
    ". | cyl": ". + factor(cyl).",
    "am | vs": "write I(am | vs).",
    "heavy | vs": "write I(heavy | vs).",
    "wt + hp | qsec + hp": "Instruments and two-part models are not supported",
    "wt | cyl | (hp ~ qsec)": "Instruments",
    "wt | cyl | hp ~ qsec": "Instrumental variables are not supported",
    "wt + (1 | cyl)": "Random effects are not supported: featreport fits lm and glm. Give each",
    "wt + (wt | cyl)": 'cluster="cyl"',
    "wt + (0 + wt | cyl/gear)": "Random effects",
    "wt + (1 + wt || cyl)": "Random effects",
    "wt * (am | vs)": "write I(am | vs).",
}


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    CARS.to_parquet(path := tmp_path_factory.mktemp("bars") / "cars.parquet", index=False)
    return fr.scan(path)


@pytest.mark.parametrize(("right", "message"), BARS.items())
def test_a_bar_that_is_no_or_is_refused(right, message, scanned):
    for data in (CARS, scanned):
        with pytest.raises(fr.FeatreportError, match=re.escape(message)) as caught:
            fr.lm(f"mpg ~ {right}", data)
        assert "feols" not in str(caught.value)


@pytest.mark.parametrize(
    "call",
    [
        *(fr.glm, fr.select, fr.lasso, fr.mrmr, fr.pls_vip, fr.best_subsets),
        lambda formula, data: fr.compare([formula], data),
        lambda formula, _: FIT.update(formula),
        lambda formula, _: fr.step(FIT, scope="~ . + (hp | cyl)"),
        lambda formula, _: fr.add1(FIT, ["hp | cyl"]),
    ],
)
def test_every_entry_point_refuses_it(call):
    with pytest.raises(fr.FeatreportError, match=r"factor\(cyl\)"):
        call("mpg ~ wt | cyl + gear", CARS)


@pytest.mark.parametrize("command", ["fit", "compare", "select", "table"])
def test_the_commands_refuse_it(command):
    run = CliRunner().invoke(main, [command, "mtcars", "mpg ~ wt | cyl"])
    assert run.exit_code
    assert "wt + factor(cyl)" in run.output


@pytest.mark.parametrize(
    "right",
    [
        *("heavy | manual", "(heavy | manual)", "wt > 3 | am %in% 1", "I(heavy | am)"),
        *("!(wt <= 3) | as.logical(am)", "ifelse(heavy | am, 1, 0)"),
    ],
)
def test_an_or_still_fits(right, scanned):
    either = fr.lm("mpg ~ either", CARS.assign(either=CARS["heavy"] | CARS["manual"]))
    for data in (CARS, scanned):
        assert fr.lm(f"mpg ~ {right}", data).estimates == pytest.approx(either.estimates)


def test_the_response_and_the_arguments_are_plain_expressions():
    assert fr.lm("am | vs ~ wt", CARS, subset="am | carb").nobs == 32


# What is written, what the message must say, and that remedy as a formula.
GAPS = [
    ("Surv(qsec, am) ~ wt", "Survival models", "am ~ wt + offset(log(qsec))"),
    ("survival::Surv(qsec, am) ~ wt", "Survival models", None),
    ("am ~ wt + strata(cyl)", "conditional logistic", None),
    ("am ~ tt(wt)", "Survival models", None),
    ("am ~ wt + frailty(cyl)", "Random effects", None),
    ("am ~ wt + cluster(cyl)", "with_vcov(cluster=", None),
    ("mpg ~ wt + Error(cyl/wt)", "Error strata", None),
    ("mpg ~ rcs(wt, 4)", "ns(x, df = k - 1)", "mpg ~ ns(wt, df = 4 - 1)"),
    ("mpg ~ s(wt, bs = 'cr')", "ns(x, df = 4)", None),
    ("mpg ~ pspline(wt)", "Penalised smooths", None),
    ("mpg ~ te(wt, hp)", "surface", "mpg ~ ns(wt, df = 3) * ns(hp, df = 3)"),
    ("mpg ~ lsp(wt, 3)", "linear spline", "mpg ~ bs(wt, degree = 1, knots = c(3))"),
    ("mpg ~ pol(wt, 2)", "polynomial", "mpg ~ poly(wt, 2, raw = TRUE)"),
    ("mpg ~ lag(wt)", ".shift(1)", None),
    ("mpg ~ stats::lag(wt, -1)", ".shift(1)", None),
    ("mpg ~ dplyr::lead(wt)", ".shift(-1)", None),
    ("diff(mpg) ~ diff(wt)", ".diff()", None),
    ("mpg ~ i(cyl, ref = 6)", "relevel", "mpg ~ relevel(factor(cyl), ref = '6')"),
    ("mpg ~ cut2(wt, g = 4)", "quantile", "mpg ~ cut(wt, quantile(wt), include.lowest = TRUE)"),
    ("mpg ~ center(wt)", "scale(x", "mpg ~ scale(wt, scale = FALSE)"),
    *((f"mpg ~ {name}(wt)", "functions=", None) for name in ("rollmean", "boxcox", "zz", "year")),
]


@pytest.mark.parametrize(("formula", "message", "remedy"), GAPS)
def test_the_real_gap_is_named(formula, message, remedy, scanned):
    for data in (CARS, scanned):
        with pytest.raises(fr.FeatreportError, match=re.escape(message)) as caught:
            fr.lm(formula, data)
        assert "Did you mean" not in str(caught.value)
    assert not remedy or np.isfinite(fr.lm(remedy, CARS).estimates).all()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("ploy", "poly"), ("facter", "factor"), ("Log", "log"), ("sqr", "sqrt"), ("my::log", "log")],
)
def test_a_slip_still_gets_a_suggestion(typed, meant):
    with pytest.raises(fr.FeatreportError, match=f"Did you mean '{meant}'"):
        fr.lm(f"mpg ~ {typed}(wt)", CARS)


def test_any_one_edit_is_a_slip_and_two_new_letters_are_not():
    word = "quantile"
    for at in range(len(word)):
        head, tail = word[:at], word[at:]
        for typed in (tail[1:], f"z{tail}", f"z{tail[1:]}", tail[1::-1] + tail[2:]):
            assert is_slip(head + typed, word)
        assert not is_slip(f"{head}zz{tail[1:]}", word)


def test_the_users_own_function_of_such_a_name_runs():
    assert fr.lm("mpg ~ s(wt)", CARS, functions={"s": np.sqrt}).rank == 2
