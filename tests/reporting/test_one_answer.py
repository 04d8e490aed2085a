"""A table, a chart and a verdict of one model agree, and a saved table can stand alone."""

import re

import numpy as np
import pandas as pd
import pytest
from sections import column, verdict
from shuffled_models import shuffled_fit

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def note(*models, **options):
    return fr.table(list(models), **options).block.note


def test_with_few_clusters_the_stars_are_the_verdict_s():
    overturned = 0
    for seed in range(8):
        plain, data = shuffled_fit(seed)
        fit = plain.with_vcov(cluster="site")
        moves = [plain.update(data=data[data["site"] != k]).coef - fit.coef for k in range(8)]
        made = fr.table(fit, stars=True)
        table = made.table.set_index("term")
        assert table["std_error"].to_numpy() == pytest.approx(np.sqrt(np.square(moves).sum(axis=0)))
        assert column(fit, "p-value")["a"].lstrip("< ") == f"{max(table['p_value']['a'], 1e-4):.4f}"
        assert "only 8 clusters" in made.block.note and "leave out each cluster" in made.block.note
        overturned += ((table["p_value"] < 0.05) != (fit.tidy()["p_value"] < 0.05).to_numpy()).sum()
        as_in_r = fr.table(fit, corrected=False)
        assert list(as_in_r.table["p_value"]) == list(fit.tidy()["p_value"])
        assert "too small" in as_in_r.block.note and "leave out" not in as_in_r.block.note
    assert overturned


def test_among_many_clusters_only_an_estimate_that_rests_on_few_is_corrected():
    rng = np.random.default_rng(0)
    firm = np.arange(2000) // 10
    data = {"firm": firm, "x": rng.normal(size=2000), "rare": firm < 3, "y": rng.normal(size=2000)}
    fit = fr.lm("y ~ x + rare", data).with_vcov(cluster="firm")
    made = fr.table(fit)
    assert list(made.table["std_error"] == fit.tidy()["std_error"]) == [True, True, False]
    assert "tests of rareTRUE leave out each cluster" in made.block.note


def test_where_wald_s_test_and_the_profile_disagree_the_page_goes_by_the_profile():
    data = {"x": [0] * 10 + [1] * 10, "y": [1] + [0] * 9 + [1] * 5 + [0] * 5}
    fit = fr.glm("y ~ x", data, "binomial")
    assert "slope differs from zero" in verdict(fit) and "goes by the interval" in verdict(fit)
    assert "and the interval disagree" in note(fit, stars=True)


@pytest.mark.parametrize("sets", [12, 83])
def test_a_table_warns_of_a_dummy_for_each_matched_set(sets):
    data = fr.load_dataset("infert").query("stratum <= @sets")
    fit = fr.glm("case ~ induced + factor(stratum)", data, "binomial")
    assert "biased away from zero" in verdict(fit) and "biased away from zero" in note(fit)
    assert "(2): With a coefficient for each" in note(fit.update(". ~ induced"), fit)


def test_a_table_names_its_response_and_its_scale(logistic, mtcars):
    linear = fr.lm("log(mpg) ~ wt", mtcars)
    assert "The response is log(Mileage)." in note(linear, labels={"mpg": "Mileage"})
    assert "Coefficients are changes in the log odds." in note(logistic)
    assert "log odds" not in note(logistic, exponentiate=True) + note(linear)
    assert "Coefficients of (2) are changes in the log odds." in note(linear, logistic)
    assert "probit" in note(logistic.update(link="probit"))


def test_criteria_that_cannot_rank_are_said_not_to(air):
    wind, ozone = (fr.lm(f"Temp ~ {x}", air) for x in ("Wind", "Ozone"))
    assert "different rows, so AIC cannot rank them" in note(wind, ozone)
    assert "different rows" not in note(wind, ozone, figures="nobs")
    same = fr.lm("Temp ~ Wind", air.dropna(subset="Ozone"))
    assert "AIC" not in note(same, ozone)
    assert "different responses" in note(wind, fr.lm("log(Temp) ~ Wind", air))
    assert "different scales" in note(wind, fr.glm("Temp ~ Wind", air, "poisson"))


@pytest.mark.parametrize(
    ("term", "contrasts"),
    [
        ("C(g, contr.treatment(3, base = 2))", None),
        ("g", {"g": [[1, 0], [0, 0], [0, 1]]}),
        ("g", {"g": [[0, 1], [0, 0], [1, 0]]}),
    ],
)
def test_a_matrix_of_dummies_is_read_as_levels(term, contrasts, mtcars):
    data = mtcars.assign(g=mtcars["cyl"].map({4: "four", 6: "six", 8: "v8"}))
    cells = column(fr.lm(f"mpg ~ {term}", data, contrasts=contrasts), "Estimate")
    means = data.groupby("g")["mpg"].mean()
    assert cells["six"] == "Reference"
    for level in ("four", "v8"):
        assert float(cells[level]) == pytest.approx(means[level] - means["six"], abs=0.005)


def test_a_recommendation_names_what_the_checks_find_in_it(air):
    rows = air.dropna()
    models = {"Larger": "Ozone ~ Temp + Wind + Day", "Smaller": "Ozone ~ Temp + Wind"}
    for result in (
        fr.compare(models, rows),
        fr.select("Ozone ~ .", rows, repeats=1),
        fr.step(fr.lm("Ozone ~ .", rows)),
    ):
        assert "the checks find a missed curve" in verdict(result)
    assert "checks" not in verdict(fr.compare(["y ~ a", "y ~ a + b"], shuffled_fit(1)[1]))


def test_the_page_checks_the_model_that_it_recommends(mtcars):
    found = fr.compare(
        {"Big": "mpg ~ wt + hp + qsec + drat + am", "Small": "mpg ~ wt + hp"}, mtcars
    )
    assert (found.best, found.recommended) == ("Big", "Small")
    assert "Use Small, the simpler of the two." in verdict(found)
    findings = found.fits["Small"].diagnose().table["finding"]
    assert column(found, "Finding")["Curvature"].startswith(findings["curvature"])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "overdispersed", "Gamma"])
def test_a_check_that_passes_shows_no_figure_that_says_otherwise(family):
    for seed in range(10):
        table = shuffled_fit(seed, family)[0].diagnose().table
        for row in table.query("status == 'ok' and p_value < 0.01").itertuples():
            assert "its p-value counts as" in row.finding
            assert float(row.finding.rpartition(" ")[2][:-1]) >= 0.01
        assert not (table.query("status == 'problem'")["p_value"] > 0.05).any()


@pytest.mark.parametrize(
    ("order", "clause"),
    [
        (["y"], "the rows are sorted by y"),
        (["g", "y"], "y rises within each run of rows that share g"),
    ],
)
def test_only_rows_that_are_sorted_are_said_to_be(order, clause):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(140, 2)), columns=["x", "y"])
    data = data.assign(g=rng.integers(0, 8, 140)).sort_values(order)
    assert clause in fr.lm("y ~ x", data).diagnose().findings["serial correlation"].text


def test_the_checks_of_overdispersed_counts_show_the_figures_that_they_rest_on():
    fit = fr.glm(
        "Days ~ Eth + Sex + Age + Lrn + as.numeric(Age):Eth", fr.load_dataset("quine"), "poisson"
    )
    loose, quasi = (each.diagnose().table for each in (fit, fit.update(family="quasipoisson")))
    figures = (["curvature", "influence"], ["statistic", "p_value"])
    assert loose.loc[figures].to_numpy() == pytest.approx(
        quasi.loc[figures].to_numpy(), 1e-4, nan_ok=True
    )
    assert "sorted by Days" not in str(fit.diagnose())


def test_an_infinite_estimate_gets_no_interval_and_is_not_drawn():
    _, data = shuffled_fit(0, "binomial")
    fit = fr.glm(
        "y ~ rare + a + b", data.assign(rare=(data["y"] == 0) & (data["site"] < 2)), "binomial"
    )
    made = fr.table(fit)
    assert list(made.table["conf_high"].isna()) == [False, True, False, False]
    assert "For rareTRUE, the table shows only where the iteration stopped" in made.block.note
    figure = fit.plot("coefficients")
    assert [text.get_text() for text in figure.axes[0].texts] == ["a", "b"]
    assert "rareTRUE" in figure.texts[-1].get_text()


def test_with_few_clusters_every_view_has_one_p_value_and_names_the_jackknife():
    fit = shuffled_fit(0)[0].with_vcov(cluster="site")
    mean = fr.average(fr.compare([fit, "y ~ 1"]), delta=1)
    assert list(mean.table["p_value"]) == pytest.approx(list(fr.table(fit).table["p_value"]), 1e-6)
    for result in (fit, mean, fit.avg_slopes(), fit.hypothesis("a = 0"), fr.anova(fit, type=2)):
        assert "clustered by site, jackknife" in verdict(result) and "HC1" not in verdict(result)


def test_latex_and_json_say_when_the_checks_overturn_a_test():
    rng = np.random.default_rng(3)
    firm = np.arange(600) // 30
    x, y = rng.normal(size=(2, 20))[:, firm] + rng.normal(size=(2, 600)) / 3
    fit = fr.lm("y ~ x", {"firm": firm, "x": x, "y": y})
    assert fit.tidy()["p_value"][1] < 0.05
    made, sentence = fr.report(fit), "not independent, its slope does not differ from zero"
    assert all(sentence in text for text in (verdict(fit), made.latex(), made.to_json()))


def test_the_chart_and_the_verdict_name_the_levels_of_a_matrix_of_dummies(mtcars):
    fit = fr.lm("mpg ~ C(factor(cyl), contr.treatment(3, base = 2)) + qsec", mtcars)
    assert [text.get_text() for text in fit.plot("coefficients").axes[0].texts][:2] == [
        "cyl 4",
        "cyl 8",
    ]
    assert "cyl 4" in verdict(fit)


def test_the_chart_of_leverage_gives_the_distance_that_the_check_does():
    fit = fr.glm("Days ~ Eth + Sex + Age + Lrn", fr.load_dataset("quine"), "poisson")
    largest = float(fit.plot("leverage").texts[-1].get_text().split()[-1].rstrip("."))
    assert largest == pytest.approx(fit.diagnose().table["statistic"]["influence"], abs=1e-3)


def test_r_s_print_outs_keep_the_name_of_r_s_errors():
    fit = shuffled_fit(0)[0].with_vcov(cluster="site")
    test, means = fit.hypothesis("a = 0"), fit.emmeans("g")
    for result in (test, means, means.pairs(), fit.avg_slopes(), fr.drop1(fit, test="F")):
        assert "(8 clusters), HC1" in str(result) and "jackknife" not in str(result)
    [corrected] = test.to_dict()["corrected"]
    assert corrected["conf_low"] == pytest.approx(fr.table(fit, keep="a").table["conf_low"].item())


def test_a_level_of_one_row_has_no_robust_error():
    _, data = shuffled_fit(0)
    data.loc[0, "g"] = "z"
    fit = fr.lm("y ~ a + g", data).with_vcov("HC1")
    made = fr.table(fit)
    assert list(made.table["term"][made.table["p_value"].isna()]) == ["gz"]
    assert "no robust error for gz" in made.block.note
    assert fr.table(fit, corrected=False).table["p_value"].notna().all()


def test_a_plot_of_a_separated_fit_s_pairs_has_no_intervals():
    _, data = shuffled_fit(0, "binomial")
    fit = fr.glm("y ~ g", data.assign(y=data["y"] * (data["g"] != "q")), "binomial")
    figure = fit.with_vcov("HC0").emmeans("g").pairs().plot()
    bars = [line for line in figure.axes[0].lines if line.get_solid_capstyle() == "butt"]
    assert all(np.isnan(line.get_xdata()).all() for line in bars)
    assert "not finite" in " ".join(figure.texts[-1].get_text().split())
    assert set(column(fit.avg_slopes(), "95% interval").values()) == {"–"}


def test_no_view_of_a_robust_fit_trusts_a_row_of_leverage_one():
    _, data = shuffled_fit(0)
    data.loc[0, "g"] = "z"
    fit = fr.lm("y ~ a + g", data).with_vcov("HC1")
    assert "too little to test" in fit.hypothesis("gz = 0").verdict
    assert "too little" not in fit.hypothesis("gq = 0").verdict
    for effects in (fit.emmeans("g"), fit.emmeans("g").pairs(), fit.avg_slopes()):
        untested = effects.trusted_figures["conf_low"].isna()
        assert list(untested) == ["z" in name for name in effects.row_names]
        assert effects.figures["conf_low"].notna().all()  # as in R
    assert "leverage" not in fit.hypothesis("gq = gr").verdict
    assert "Too little is left to test g." in verdict(fr.drop1(fit, test="F"))
    both = fr.compare([fit, fit.update(". ~ . + b")])
    for result in (fit.summary(), fr.step(fit, criterion="p")):
        assert "errors and tests of gz are far too bold" in " ".join(
            str(result).split() + list(getattr(result, "notes", ()))
        )
    smaller = fit.update(". ~ a")
    nested = fr.compare([smaller, fit])
    assert nested.table["p_value"].isna().all() and "leverage 1" in str(nested)
    assert fr.step(smaller, scope="~ . + g", criterion="p").selected == ["a"]
    mean = fr.average(both).table
    assert list(mean["term"][mean["p_value"].isna()]) == ["gz"]
    footnote = " ".join(fit.emmeans("g").plot().texts[-1].get_text().split())
    assert "No interval can be drawn for g = z." in footnote


def test_what_comes_from_a_fit_carries_its_caution_on_matched_sets():
    fit = fr.glm("case ~ induced + factor(stratum)", fr.load_dataset("infert"), "binomial")
    for result in (fit.hypothesis("induced = 0"), fit.avg_slopes("induced"), fr.anova(fit)):
        assert "biased away from zero" in result.verdict
    subsets = fr.best_subsets(
        fit.formula, fr.load_dataset("infert"), family="binomial", include="factor(stratum)"
    )
    assert "biased away from zero" in fr.average(subsets).verdict


def test_under_separation_a_finite_estimate_keeps_its_test_and_its_caution():
    data = fr.load_dataset("infert")
    data.loc[data["stratum"] > 75, "case"] = 0
    fit = fr.glm("case ~ induced + spontaneous + factor(stratum)", data, "binomial")
    assert "biased away from zero" in fit.avg_slopes("induced").verdict
    assert "biased away from zero" in (text := fit.hypothesis("spontaneous = 0").verdict)
    assert "The data reject" in text
    assert "mean nothing" in fit.hypothesis("factor(stratum)80 = 0").verdict
    assert fit.avg_slopes("induced").to_dict()["corrected"][0]["p_value"] is None


@pytest.mark.parametrize("baseline", ["p", "q"])
def test_under_separation_tests_are_withheld_one_by_one(baseline):
    _, data = shuffled_fit(0, "binomial")
    data = data.assign(y=data["y"] * (data["g"] != "q"))
    data["g"] = pd.Categorical(data["g"], list(dict.fromkeys([baseline, *"pqr"])))
    fit = fr.glm("y ~ g + a", data, "binomial").with_vcov("HC0")
    sound = fr.glm("y ~ g + a", data[data["g"] != "q"].astype({"g": str}), "binomial").with_vcov(
        "HC0"
    )
    test = fit.hypothesis("gr = 0" if baseline == "p" else "gr = gp")
    expected = sound.hypothesis("gr = 0").verdict
    assert test.verdict.partition("level")[2] == expected.partition("level")[2] != ""
    terms = fr.drop1(fit, test="Chisq")
    assert "likelihood" not in terms.verdict  # which would ignore the robust covariance
    assert column(terms, "Corrected p")["g"] == "" != column(terms, "Corrected p")["a"]
    assert fr.compare([fit.update(". ~ a"), fit]).table["p_value"].isna().all()


@pytest.mark.parametrize(("gear", "is_finite"), [(3.85, False), (3.99, False), (4, True)])
def test_a_combination_near_the_boundary_of_separation_is_still_infinite(gear, is_finite, mtcars):
    fit = fr.glm("am ~ gear", mtcars, "binomial").with_vcov("HC0")
    assert ("The data" in fit.hypothesis(f"(Intercept) + {gear}*gear = 0").verdict) == is_finite


def test_a_curve_found_in_clustered_rows_says_how_it_was_tested(air):
    fit = fr.lm("Ozone ~ Temp + Wind", air)
    for model, is_said in ((fit.with_vcov("HC3"), False), (fit.with_vcov(cluster="Month"), True)):
        assert ("rows as independent" in model.diagnose().findings["curvature"].text) == is_said


def test_a_comparison_withholds_the_statistic_with_the_p_value():
    _, data = shuffled_fit(0)
    data.loc[0, "g"] = "z"
    found = fr.compare([fr.lm(f, data).with_vcov(cluster="site") for f in ("y ~ a", "y ~ a + g")])
    assert found.table["statistic"].isna().all() and "too little for a test" in str(found)


def test_crude_models_share_one_sentence_on_overdispersion():
    fit, _ = shuffled_fit(0, "overdispersed")
    assert note(fr.univariable(fit), fit).count("they vary") == 1


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_finite_slope_beside_a_separated_baseline_is_tested_in_any_units(unit, tmp_path):
    _, data = shuffled_fit(0, "binomial")
    data = data.assign(y=data["y"] * data["flag"], x=data["a"] / data["a"].std() * unit)
    data.to_parquet(path := tmp_path / "a.parquet")
    expected = fr.glm("y ~ x", data.query("flag == 1"), "binomial").hypothesis("x = 0").verdict
    for rows in (data, fr.scan(path, block_rows=60)):
        fit = fr.glm("y ~ flag * x", rows, "binomial")
        found = fit.hypothesis("x + flag:x = 0").verdict
        assert re.search(r"\(p .*?\)", found)[0] == re.search(r"\(p .*?\)", expected)[0]
        assert "mean nothing" in fit.hypothesis("flag = 0").verdict


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_rare_events_are_not_taken_for_separation(link):
    cells = {"region": list("aabbcc"), "vax": ["no", "yes"] * 3, "n": [12, 0, 60, 20, 45, 30]}
    fit = fr.glm("cbind(n, 2e6 - n) ~ region * vax", cells, "binomial", link=link)
    assert "The data reject" in fit.hypothesis("vaxyes + regionb:vaxyes = 0").verdict
    table = fr.table(fit).table
    assert list(table["p_value"].isna()) == ["vax" in term for term in table["term"]]
    assert "Nothing in this table can be tested" in fr.anova(fit, type=2, test="Wald").verdict


def test_an_infinite_estimate_is_found_however_early_large_counts_stop_the_iteration():
    counts = np.r_[np.random.default_rng(0).lognormal(8, 1.5, 1500).round(), np.zeros(300)]
    fit = fr.glm("n ~ late", {"n": counts, "late": counts == 0}, "poisson").with_vcov("HC0")
    assert list(fr.table(fit).table["p_value"].isna()) == [False, True]


def test_cells_of_no_cases_do_not_make_an_effect_estimable():
    cells = pd.MultiIndex.from_product(
        [list("abc"), ["old", "young"], [0, 1]], names=["g", "age", "y"]
    )
    data = cells.to_frame(index=False).assign(n=[120, 200, 0, 6, 400, 150, 50, 30, 670, 210, 0, 0])
    fits = [
        fr.glm("y ~ g * age", rows, "binomial", weights="n") for rows in (data, data.query("n > 0"))
    ]
    with_empty, without = (fit.avg_slopes().table["estimate"].to_numpy() for fit in fits)
    assert with_empty == pytest.approx(without, nan_ok=True) and np.isnan(with_empty).sum() == 2
    assert "0 in every row that has weight" in note(fits[0])
    assert "Too little" not in str(fits[0].avg_slopes())
    assert len(fits[0].diagnose().cases.frame) > len(data)


def test_a_table_of_frequencies_is_checked_and_drawn_by_its_cases_beside_a_recoded_response():
    cells = pd.MultiIndex.from_product([list("abc"), ["no", "yes"]], names=["g", "said"])
    data = cells.to_frame(index=False).assign(n=[120, 200, 60, 90, 400, 150])
    fit = fr.glm("y ~ g", data.assign(y=(data["said"] == "yes") * 1), "binomial", weights="n")
    assert fit.diagnose().problems == []
    names = [text.get_text() for text in fit.plot("residuals").axes[0].texts]
    assert len(set(names)) == len(names) == 3
    lines = fit.plot("leverage").axes[0].lines
    assert max(abs(line.get_ydata()).max() for line in lines if line.get_marker() == "o") < 2
