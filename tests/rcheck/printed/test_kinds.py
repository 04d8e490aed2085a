"""coeftest, car's Anova, glm.nb and multinom, from the scripts in fixtures/printed."""

import re

import pytest
from printed_study import STUDY

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


@pytest.fixture(params=["console", "rscript"])
def form(request):
    return request.param


def text_of(script, form):
    return (STUDY / f"{script}-{form}.txt").read_text("utf-8")


def reasons(*fits, against):
    check = fr.check_against_r(*fits, against=against)
    assert not check.ok
    assert all(cause.is_confirmed for cause in check.causes), check
    return [reason for cause in check.causes for reason in cause.reasons]


def growth():
    return fr.lm("uptake ~ log(conc) + Type * Treatment", fr.load_dataset("CO2"))


def jobs():
    return fr.lm("Employed ~ GNP + Unemployed", fr.load_dataset("longley"))


def test_each_coeftest_is_read_with_its_own_covariance(form):
    counts = fr.glm("breaks ~ wool * tension", fr.load_dataset("warpbreaks"), "quasipoisson")
    robust = jobs().with_vcov("NeweyWest", lag=3, prewhite=False)
    text = text_of("robust", form)
    if form == "rscript":  # nothing there shows that these are not the model's own intervals
        start = text.rindex("\n", 0, text.index("2.5 %"))
        text = text[:start] + text[text.index("\n\n", start) :]
    check = fr.check_against_r(growth(), robust, counts, against=text)
    assert check.ok, check
    said = " ".join(check.compared)
    for words in ('with_vcov("HC1")', 'with_vcov("HC1", cluster="Plant")', "df = 11", '("HC0")'):
        assert words in said
    (hc4,) = check.unchecked
    assert "15 figures of coeftest" in hc4
    assert check.table.query("output == 'Anova'")["line"].nunique() == 5 + 3 + 4 + 3


def test_a_robust_fit_must_have_a_covariance_that_r_printed():
    text = text_of("robust", "console")
    fr.assert_matches_r(growth(), growth().with_vcov(cluster="Plant"), against=text)
    (reason,) = reasons(growth(), growth().with_vcov("HC2"), against=text)
    assert reason == "R's standard errors are robust (HC1), and yours are robust (HC2)."
    (reason,) = reasons(growth().with_vcov("HC1"), against=text.partition("> coeftest")[0])
    assert reason == "R's standard errors are the model's own, and yours are robust (HC1)."


def test_a_forgotten_covariance_is_named(form):
    check = fr.check_against_r(jobs(), against=text_of("robust", form))
    assert not check.ok
    assert check.causes[0].is_confirmed
    assert check.causes[0].code.endswith('.with_vcov("NeweyWest", lag=3, prewhite=False)')


def days():
    return fr.glm("Days ~ Eth + Sex + Age", fr.load_dataset("quine"), "negbin")


def habits(formula="Exer ~ Sex + Age + Fold + Wr.Hnd"):
    return fr.glm(formula, fr.load_dataset("survey"), "multinomial")


def kinds():
    return [
        *(days(), days().update(". ~ . - Age")),
        fr.glm("Days ~ Lrn", fr.load_dataset("quine"), "negative.binomial(2)"),
        *(habits(), habits("Exer ~ Sex + Wr.Hnd")),
        fr.glm("type ~ glu + bmi", fr.load_dataset("Pima.tr"), "multinomial"),
    ]


def test_glm_nb_and_multinom(form):
    check = fr.check_against_r(*kinds(), against=text_of("kinds", form))
    assert check.ok, check
    assert "which R's iteration stops short of settling" in check.verdict
    assert len(check.unread) == (form == "rscript")  # a bare AIC
    (count,) = (phrase for phrase in check.unchecked if "R printed none" not in phrase)
    assert count.endswith("(R counts only the iterations at its last theta)")
    figures = set(check.table["quantity"])
    assert {"theta", "theta_std_error", "LR stat.: 2", "std_error: Some:FoldR on L"} <= figures


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-0.56704    0.15460", "-0.56705    0.15460"),
        ("Theta:  1.251", "Theta:  1.252"),
        ("Std. Err.:  0.157", "Std. Err.:  0.158"),
        ("Binomial(1.2507) family", "Binomial(1.2508) family"),
        ("-1104.855", "-1104.856"),
        ("0.5578059", "0.5598059"),
        ("-0.72868466", "-0.72568466"),
        ("AIC: 461.5356", "AIC: 461.5358"),
    ],
)
def test_a_changed_digit_that_r_has_settled_fails(old, new):
    text = text_of("kinds", "console")
    assert old in text
    assert not fr.check_against_r(*kinds(), against=text.replace(old, new, 1)).ok


def test_bad_ports_of_these_kinds(form):
    text = text_of("kinds", form)
    assert reasons(days().update(family="poisson"), against=text) == [
        "R's family is negbin, and yours is poisson."
    ]
    assert reasons(habits('relevel(Exer, "Some") ~ Sex + Age + Fold + Wr.Hnd'), against=text) == [
        'R\'s baseline of Exer is "Freq", and yours is "Some".'
    ]
    assert reasons(habits('Exer ~ relevel(Sex, "Male") + Age + Fold + Wr.Hnd'), against=text) == [
        'R\'s baseline of Sex is "Female", and yours is "Male".'
    ]


def test_a_multinom_that_stopped_short_is_not_blamed_on_the_port(form):
    fit = fr.glm("Smoke ~ Age + Wr.Hnd", fr.load_dataset("survey"), "multinomial")
    (reason,) = reasons(fit, against=text_of("stopped", form))
    assert "R stopped short of the maximum" in reason


def clustered_fits():
    plants, cases = fr.load_dataset("CO2"), fr.load_dataset("esoph")
    quebec = fr.lm("uptake ~ log(conc) + Treatment", plants, subset='Type == "Quebec"')
    events = fr.glm("ncases ~ as.numeric(alcgp)", cases, "poisson", subset='agegp > "35-44"')
    return [
        quebec.with_vcov(cluster="Plant"),
        events.with_vcov(cluster=["agegp", "tobgp"]),
        fr.lm("uptake ~ conc + Plant", plants).with_vcov(cluster="Plant"),
    ]


def test_unused_levels_that_r_counts_as_clusters_are_named(form):
    fits, text = clustered_fits(), text_of("clusters", form)
    check = fr.check_against_r(*fits, against=text)
    assert check.ok, check
    assert "R counts the unused levels of Plant" in check.compared[0]
    assert "R counts the unused levels of agegp as" in check.compared[1]
    (noise,) = check.unchecked
    assert re.fullmatch(r"33 figures of coeftest.* \(lost in rounding error\)", noise)
    (reason,) = reasons(fits[0].with_vcov("HC0", cluster="Plant"), against=text)
    assert reason.startswith("R's standard errors are clustered by Plant (6 clusters), HC1")
