"""Large panels: the memory that they take, and what we say of them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main
from featreport.formula import values
from featreport.formula.collation import collated, collation_key

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def panel(levels, each, seed=0, noise="normal"):
    random, rows = np.random.default_rng(seed), levels * each
    effects = random.normal(size=levels).repeat(each)
    x, errors = effects + random.normal(size=rows), random.normal(size=rows)
    if noise == "skewed":
        errors = random.exponential(size=rows)
    elif noise == "uneven":
        errors *= np.exp(0.3 * x)
    elif noise == "serial":
        errors += 0.8 * np.roll(errors, 1)
    return pd.DataFrame(
        {
            "id": np.arange(levels).repeat(each),
            "year": np.tile(np.arange(each), levels),
            "x": x,
            "z": random.normal(size=rows),
            "y": x + effects + errors,
            "count": random.poisson(np.exp(0.3 * x)),
            "won": 1 * (random.logistic(size=rows) < x - effects),
        }
    )


@pytest.fixture(scope="module")
def large():
    return panel(20_000, 10)


@pytest.fixture(scope="module")
def fit(large):
    return fr.lm("y ~ x + z + factor(id)", large)


@pytest.mark.parametrize(
    "work",
    [
        lambda fit: str(fit.update().summary()),
        lambda fit: str(fit.update(". ~ . + factor(year)").with_vcov(cluster="id").summary()),
        lambda fit: str(fit.update("count ~ .", family="poisson").summary()),
        lambda fit: (fit.predict(interval="confidence"), fr.drop1(fit), fit.diagnose()),
        lambda fit: (fr.cross_validate(fit, folds=2), fit.emmeans("z"), fr.table(fit)),
    ],
    ids=["lm", "clustered", "glm", "inference", "more"],
)
def test_memory_goes_with_the_data_and_not_the_levels(fit, large, work):
    tracemalloc.start()
    try:
        work(fit)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / (8 * len(large)) < 100  # columns' worth; the dummies would be 20,000


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.model_matrix, r"level of factor\(id\). That would be 200,000 rows"),
        (lambda fit: fit.vcov, "there are 20,002 coefficients"),
        (lambda fit: fit.statsmodels, "there are 20,002 coefficients"),
        (lambda fit: fit.with_vcov("NeweyWest"), "there are 20,002 coefficients"),
        (lambda fit: fit.avg_slopes(), "id has 20,000 levels"),
        (lambda fit: fit.update(". ~ x:factor(id)"), "not a slope for each"),
        (lambda fit: fit.update(". ~ C(factor(id), sum)"), "With treatment contrasts"),
        (lambda fit: fit.update(". ~ . + factor(id %% 6000)"), "here they have 6,002"),
        (lambda fit: fit.update("factor(year) ~ .", family="multinomial"), "for one equation"),
    ],
)
def test_what_needs_every_dummy_is_refused_with_its_reason(fit, ask, message):
    with pytest.raises(fr.FeatreportError, match=message):
        ask(fit)


def test_too_many_distinct_values_are_refused(large, monkeypatch):
    monkeypatch.setattr(values, "MAX_DISTINCT", 10_000)
    with pytest.raises(fr.FeatreportError, match="20,000 distinct values are too many for levels"):
        fr.lm("y ~ factor(id)", large)


def test_quick_labels_and_order_are_the_usual_ones():
    numbers = np.array([-120_000, -7, 0, 99_999, 100_000, 100_001, 1_200_000, 2e7, 123_456_789_000])
    labels = "-120000 -7 0 99999 1e+05 100001 1200000 2e+07 123456789000"  # as.character() in R
    assert values.as_factor(numbers).levels == tuple(labels.split())
    random = np.random.default_rng(0)
    ids = random.integers(-500, 30_000, 20_000)
    factor = values.as_factor(ids * 1.0)
    assert factor.levels == tuple(map(str, np.unique(ids)))
    assert factor.strings() == list(map(str, ids))
    letters = [*map(chr, range(1, 128)), *"aAbB01_ " * 20]
    texts = ["".join(random.choice(letters, random.integers(4))) for _ in range(3_000)]
    assert collated(texts) == sorted(texts, key=collation_key)


def test_the_print_outs_fold_the_levels_away(fit):
    for text in (str(fit), str(fit.summary()), str(fr.univariable(fit))):
        assert "[19,999 coefficients of factor(id) are not shown" in text
        assert len(text) < 1_000
    smaller = fr.lm("y ~ x + factor(id)", panel(1_200, 2))
    assert smaller.summary().printout.count("\nfactor(id)") == 1_199
    assert len(fr.table(smaller, keep="id").table) == 1_199
    assert "id (20,000 levels)" in str(fr.table(fit))


def test_a_report_counts_no_level_as_a_slope(fit):
    page = fr.report(fit).markdown()
    assert "1 of 2 slopes differs" in page.replace("\n", " ")
    assert "not counted as slopes" in page.replace("\n", " ")
    assert "factor(id)1" not in page


def test_the_command_line_takes_many_levels(tmp_path):
    panel(12_000, 2).to_csv(path := tmp_path / "panel.csv", index=False)
    done = CliRunner().invoke(main, ["fit", str(path), "y ~ x + factor(id)", "--cluster", "id"])
    assert done.exit_code == 0, done.output
    assert "[11,999 coefficients of factor(id) are not shown" in done.output


def test_a_glms_levels_get_walds_intervals_and_say_so():
    counts = fr.glm("I(count + 1) ~ x + factor(id)", panel(2_000, 2), "poisson")
    with pytest.warns(fr.FeatreportWarning, match="1,999 levels are Wald's"):
        ends = counts.confint().to_numpy()
    wald = counts.confint(method="wald").to_numpy()
    assert (ends[2:] == wald[2:]).all()
    assert (ends[:2] != wald[:2]).all()


def test_levels_with_only_zeros_add_nothing_to_the_slopes():
    data = panel(500, 3)
    whole = fr.glm("count ~ x + factor(id)", data, "poisson")
    rest = whole.update(subset="ave(count, id) > 0")
    empty = (data.groupby("id")["count"].sum() == 0).sum()
    assert f"In {empty} of the 500 levels of factor(id), every count is zero" in whole.cautions[-1]
    assert whole.coef["x"] == pytest.approx(rest.coef["x"], 1e-7)
    assert not rest.warnings + rest.cautions


@pytest.mark.parametrize(("each", "least", "most"), [(4, 1.25, 1.7), (40, 0.97, 1.08)])
def test_a_logit_with_few_rows_in_each_level_is_said_to_be_biased(each, least, most):
    logit = fr.glm("won ~ x + factor(id)", panel(20_000 // each, each), "binomial")
    assert least < logit.coef["x"] < most  # the truth is 1
    assert any("biased away from zero" in text for text in logit.cautions) == (each == 4)


def test_theta_with_few_rows_in_each_level_is_said_to_be_too_large():
    data = panel(1_000, 4)
    means = np.exp(2 + 0.3 * data["x"])
    data["count"] = np.random.default_rng(0).negative_binomial(2, 2 / (2 + means))
    counts = fr.glm("count ~ x + factor(id)", data, "negbin")
    assert counts.theta > 2.5  # the truth is 2
    assert "theta tends to be too large" in counts.cautions[-1]


@pytest.mark.parametrize("each", [2, 5])
@pytest.mark.parametrize(
    ("noise", "expected"),
    [("normal", []), ("skewed", []), ("uneven", ["unequal variance"]), ("serial", None)],
)
def test_a_short_panels_checks_find_what_is_there(each, noise, expected):
    if expected is None:  # two rows cannot show a correlation
        expected = ["serial correlation"] if each > 2 else []
    fits = (fr.lm("y ~ x + z + factor(id)", panel(400, each, seed, noise)) for seed in range(10))
    assert sum(list(fit.diagnose().problems) == expected for fit in fits) >= 9
