"""Each fit finds its own outputs in fixtures/printed/lookalikes.R, and cannot pass by another's."""

import re

import pytest
from printed_study import STUDY, births, study_fits

import featreport as fr
from featreport.rcheck.printed.check import check_script, load_printout

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


@pytest.fixture(params=["console", "rscript"])
def check(request):
    return lambda *fits: fr.check_against_r(
        *fits, against=STUDY / f"lookalikes-{request.param}.txt"
    )


def reasons(check):
    assert not check.ok
    assert all(cause.is_confirmed for cause in check.causes), check
    return [reason for cause in check.causes for reason in cause.reasons]


def test_a_baseline_that_a_csv_file_has_lost():
    data = births().astype({"race": str})
    check = fr.check_against_r(*study_fits(data), against=STUDY / "console.txt")
    assert reasons(check) == ['R\'s baseline of race is "white", and yours is "black".'] * 3


def test_an_anova_that_agrees_does_not_hide_the_coefficients(check):
    chicks = fr.load_dataset("chickwts")
    assert check(fr.lm('weight ~ relevel(feed, "soybean")', chicks)).ok
    assert reasons(check(fr.lm("weight ~ feed", chicks))) == [
        'R\'s baseline of feed is "soybean", and yours is "casein".'
    ]


def test_an_anova_alone_passes_and_says_what_it_leaves_open():
    text = (STUDY / "lookalikes-rscript.txt").read_text("utf-8").partition("Call:")[0]
    check = fr.check_against_r(fr.lm("weight ~ feed", fr.load_dataset("chickwts")), against=text)
    assert check.ok
    assert check.unchecked == ("the coefficients of weight ~ feed (R printed none)",)


def test_one_formula_with_two_links(check):
    data, formula = fr.load_dataset("infert"), "case ~ spontaneous + induced"
    logit, probit = (fr.glm(formula, data, "binomial", link=link) for link in ("logit", "probit"))
    both = check(probit, logit)
    assert both.ok
    outputs = both.table.groupby("model", sort=False)["output"].agg(set).tolist()
    assert outputs == [{"summary", "confint"}, {"summary", "anova"}]
    assert check(logit).ok
    assert check(probit).ok
    forgotten = check(logit, fr.glm(formula, data, "binomial"))
    assert reasons(forgotten) == ["R's link is probit, and yours is logit."]


def test_columns_that_the_script_made(check):
    trees = fr.load_dataset("trees")
    small = fr.lm("log(Volume) ~ Girth", trees)
    large = small.update(". ~ . + I(Girth^2) + Height")
    for fits in ([small, large], [large]):
        result = check(*fits)
        assert result.ok, result
        assert set(result.table["output"]) == {"summary", "anova", "AIC", "confint"}
    assert not check(large.update("Volume ~ .")).ok


def test_the_script_shows_how_it_made_them():
    fit = fr.lm("log(Volume) ~ Girth + I(Girth^3) + Height", fr.load_dataset("trees"))
    shown, hidden = (
        fr.check_against_r(fit, against=STUDY / f"lookalikes-{form}.txt").causes[0]
        for form in ("console", "rscript")
    )
    assert shown.reasons == ("R's formula has I(Girth^2) and lacks I(Girth^3).",)
    assert hidden.outcome == "unknown"
    assert "R's square was taken for your I(Girth^3)" in hidden.reasons[0]


def test_a_loop_prints_one_call_for_several_models(check):
    teeth = fr.load_dataset("ToothGrowth")
    assert check(*(fr.lm("len ~ supp", teeth, subset=f"dose == {dose}") for dose in (2, 0.5))).ok
    assert not check(fr.lm("len ~ supp", teeth, subset="dose == 1")).ok


def test_another_order_of_terms_fails_only_by_a_sequential_table(check):
    fit = fr.glm("case ~ induced + spontaneous", fr.load_dataset("infert"), "binomial")
    assert check(fit.update(link="probit")).ok
    assert "another order" in reasons(check(fit, fit.update(link="probit")))[0]


@pytest.mark.parametrize("digits", ["-5.344", "-5.444", "-6.344"])
def test_too_few_figures_confirm_no_guess(mtcars, digits):
    """A column times some number meets any one slope."""
    text = f"(Intercept)          wt \n     37.285      {digits} \n"
    check = fr.check_against_r(fr.lm("mpg ~ wt", mtcars), against=text)
    assert check.ok == (digits == "-5.344")
    assert not any(cause.is_confirmed for cause in check.causes)


def test_an_edited_digit_is_not_blamed_on_the_port():
    fits, text = study_fits(), (STUDY / "console.txt").read_text("utf-8")
    start = text.index("Coefficients:")
    for figure in list(re.finditer(r" -?\d+\.\d(\d)\d", text[start:]))[:120:12]:
        place = start + figure.start(1)
        changed = f"{text[:place]}{(int(text[place]) + 5) % 10}{text[place + 1 :]}"
        check = fr.check_against_r(*fits, against=changed)
        assert [cause.outcome for cause in check.causes] == ["unknown"]


def test_other_kinds_of_model_with_the_same_terms_are_not_taken_for_ours(check):
    result = check(fr.lm("Volume ~ Height", fr.load_dataset("trees")))
    assert result.ok, result
    assert set(result.table["output"]) == {"summary"}


def test_a_filter_before_the_fit_changes_a_polynomial(check):
    cars, formula = fr.load_dataset("cars"), "I(dist * 0.3048) ~ poly(I(speed * 1.609344), 2)"
    text = (STUDY / "lookalikes-console.txt").read_text("utf-8")
    text = text[text.index("> fast <-") : text.index("> summary(MASS::rlm")]
    assert check_script(load_printout(text), cars, {}, 1e-8).ok
    assert check(fr.lm(formula, cars[cars["speed"] > 10])).ok
    (cause,) = fr.check_against_r(fr.lm(formula, cars), against=text).causes
    assert cause.is_confirmed
    assert cause.code.startswith('data = data[data["speed"] > 10]')
    (cause,) = fr.check_against_r(fr.lm(formula, cars, subset="speed > 10"), against=text).causes
    assert "knots and centres come from all the rows" in cause.reasons[-1]


def test_a_report_gives_the_cause(tmp_path):
    fit = study_fits(births().astype({"race": str}))[0]
    check = fr.check_against_r(fit, against=STUDY / "console.txt")
    fr.report(check).save(tmp_path / "check.md")
    assert "baseline of race is" in (tmp_path / "check.md").read_text("utf-8")
