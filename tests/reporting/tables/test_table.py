"""`table` and `univariable`. R's figures come from fixtures/record_table.R."""

import csv
import json
import pickle

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parity import FIXTURES
from reporting.page_reader import Page

import featreport as fr

R = json.loads((FIXTURES / "expected/table.json").read_text())


@pytest.fixture(scope="module")
def births():
    data = fr.load_dataset("birthwt")
    return data.assign(
        race=pd.Categorical.from_codes(data["race"] - 1, ["white", "black", "other"])
    )


@pytest.fixture(scope="module")
def risk(births):
    return fr.glm("low ~ age + race + smoke", births, "binomial")


def cells(made):
    return {label: rest for label, *rest in made.to_frame().to_numpy().tolist()}


def test_crude_and_adjusted_ratios_are_rs(risk):
    made = fr.table([fr.univariable(risk), risk], exponentiate=True)
    for name in ("Crude", "Adjusted"):
        ours, theirs = made.table[made.table["model"] == name], pd.DataFrame(R[name])
        assert ours["term"].tolist() == theirs["term"].tolist()
        for figure in ("estimate", "conf_low", "conf_high", "p_value"):
            np.testing.assert_allclose(ours[figure], theirs[figure], rtol=1e-8)
    smoke = (R[name][-1] for name in ("Crude", "Adjusted"))
    shown = cells(made)
    assert shown["smoke"] == [
        "{estimate:.2f} ({conf_low:.2f} to {conf_high:.2f})".format(**r) for r in smoke
    ]
    assert list(shown)[:6] == ["age", "race", "white", "black", "other", "smoke"]
    assert (shown["race"], shown["white"]) == (["", ""], ["Reference"] * 2)
    assert "odds ratio" in made.block.note and "low = 1" in made.block.note
    assert str(pickle.loads(pickle.dumps(made))) == str(made)


def test_crude_models_keep_the_rows_weights_and_covariance(mtcars, air):
    fit = fr.lm("mpg ~ wt + I(wt^2) + hp * am", mtcars, weights="gear").with_vcov("HC1")
    crude = fr.univariable(fit)
    assert list(crude.fits) == ["wt + I(wt^2)", "hp", "am"]
    np.testing.assert_allclose(crude.table["std_error"][:2], R["robust"], rtol=1e-9)
    assert fr.univariable(fr.lm("Temp ~ Ozone + Wind", air)).fits["Wind"].nobs == 116


def test_tables_reports_and_tidy_have_the_same_intervals(risk):
    tidy = risk.tidy(conf_int=True).set_index("term")
    figures = fr.table(risk).table.set_index("term")
    pd.testing.assert_frame_equal(
        figures[["conf_low", "conf_high"]], tidy[["conf_low", "conf_high"]]
    )
    low, high = np.exp(tidy.loc["smoke", ["conf_low", "conf_high"]].astype(float))
    assert f"{low:.2f} to {high:.2f}" in Page(fr.report(risk).html()).row("smoke")
    both = fr.report(fr.compare([risk, risk.update("~ . - age")])).markdown()
    assert f"({low:.2f} to {high:.2f})" in both and "Reference" in both
    wald = fr.table(risk, intervals="wald", level=0.9).table["conf_low"]
    np.testing.assert_allclose(wald, risk.confint(0.9, method="wald").iloc[:, 0])


def test_standard_errors_stars_and_covariances(mtcars):
    plain = fr.lm("mpg ~ wt + qsec + am", mtcars)
    made = fr.table([plain, plain.with_vcov("HC3")], statistic="std.error", stars=True, digits=2)
    rows = made.to_frame().to_numpy().tolist()
    # R: wt -3.9165 (0.7112), p = 7e-06; qsec 1.2259, p = 0.000216; am 2.9358, p = 0.0467.
    assert (rows[2][:2], rows[3][:2]) == (["wt", "-3.92***"], ["", "(0.71)"])
    assert (rows[4][1], rows[6][1]) == ("1.23***", "2.94*")
    assert cells(made)["Standard errors"] == ["model-based", "robust (HC3)"]
    assert "* p < 0.05, ** p < 0.01, *** p < 0.001" in made.block.note
    assert "Standard errors are robust (HC3)" in fr.table(plain.with_vcov("HC3")).block.note


def test_keep_drop_order_and_labels(births):
    fit = fr.lm("bwt ~ log(lwt) + factor(ftv > 0) + race * smoke", births)
    labels = {"lwt": "Weight", "race": "Race", "racewhite": "White", "smoke": "Smoker"}
    made = fr.table(fit, keep=["smoke:race", "log(lwt)", "race"], labels=labels, figures="nobs")
    assert made.to_frame()["Term"].tolist() == [
        *(
            "Race × Smoker",
            "black",
            "other",
            "log(Weight)",
            "Race",
            "White",
            "black",
            "other",
            "Rows",
        )
    ]
    assert "not shown: factor(ftv > 0), Smoker." in made.block.note
    assert not {"race", "(Intercept)"} & cells(fr.table(fit, drop=["race", "intercept"])).keys()


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_variable_labels_come_from_the_file(suffix, tmp_path, mtcars):
    write, path = getattr(pyreadstat, f"write_{suffix}"), tmp_path / f"cars.{suffix}"
    write(mtcars[["mpg", "wt", "cyl"]], str(path), column_labels=["Mileage", "Weight", "Cylinders"])
    fit = fr.lm("mpg ~ wt + factor(cyl)", fr.read_table(path).query("mpg > 11"))
    assert list(cells(fr.table(fit, labels={"wt": "Mass"})))[1:4] == ["Mass", "Cylinders", "4"]


def test_a_factor_of_hundreds_of_levels_folds_into_one_row():
    random = np.random.default_rng(0)
    g = np.arange(900) % 300
    data = {"g": g, "x": random.normal(size=900), "y": 10.0 * g + random.normal(size=900)}
    fits = [fr.lm("y ~ x", data), fr.lm("y ~ factor(g) + x", data)]
    assert cells(fr.table(fits))["g (300 levels)"] == ["–", "in model"]
    assert len(fr.table(fits, keep="g", figures=[]).to_frame()) == 301
    shown = fr.report(fits[1]).markdown().partition("<details>")[0]
    assert "| x |" in shown and "g (300 levels)" in shown


def test_models_with_other_baselines_and_contrasts_are_not_confused(births):
    fits = [
        fr.lm("bwt ~ race", births),
        fr.lm("bwt ~ race", births, contrasts={"race": "SAS"}),
        fr.lm("bwt ~ race", births, contrasts={"race": "sum"}),
    ]
    shown = cells(fr.table(fits, statistic=None, digits=0))
    assert shown["white"] == ["Reference", "297", "–"]  # R: 3102.7 - 2805.3
    assert shown["other"] == ["-297", "Reference", "–"]
    assert shown["contrast 1"][:2] == ["–", "–"]


@pytest.mark.parametrize(
    ("formula", "family", "name"),
    [
        ("am ~ wt", "binomial", "Odds ratio"),
        ("cbind(carb, 20 - carb) ~ wt", "binomial(log)", "Risk ratio"),
        ("carb ~ wt", "poisson", "Rate ratio"),
        ("mpg ~ wt", "Gamma(log)", "Ratio of means"),
        ("log(mpg) ~ wt", "gaussian", "Ratio of geometric means"),
    ],
)
def test_a_ratio_has_its_name(mtcars, formula, family, name):
    made = fr.table(fr.glm(formula, mtcars, family), exponentiate=True)
    assert made.to_frame().columns[1] == f"{name} (95% CI)"


def test_what_is_no_ratio_or_no_evidence_is_not_shown_as_one(births):
    curved = fr.glm("low ~ poly(age, 2) + smoke", births, "binomial")
    shown = cells(fr.table(curved, exponentiate=True))
    assert "†" in shown["1"][0] and "†" not in shown["smoke"][0]
    searched = fr.table(fr.step(curved), stars=True, statistic=["interval", "p_value"])
    assert not {"*", "("} & set("".join(cells(searched)["smoke"]))
    assert searched.table[["std_error", "p_value", "conf_low"]].isna().all(axis=None)
    counts = fr.table(fr.glm("Days ~ Sex", fr.load_dataset("quine"), "poisson"), stars=True)
    assert "corrected for overdispersion" in counts.block.note and "*" not in cells(counts)["M"][0]


def test_each_class_has_a_column():
    fit = fr.glm("Species ~ Sepal.Width", fr.load_dataset("iris"), "multinomial")
    made = fr.table(fit)
    assert list(made.to_frame().columns[1:]) == ["versicolor", "virginica"]
    np.testing.assert_array_equal(made.table["estimate"], fit.coef.to_numpy().ravel())


@settings(max_examples=25, deadline=None)
@given(
    st.sampled_from(["", "=", "+", "-", "@", " =", "\t="]),
    st.text("ab1 |*<&>\\{$%\"',\n", min_size=1),
)
def test_labels_stay_text_in_every_format(tmp_path_factory, start, rest):
    label, folder = f"{start}x{rest}x", tmp_path_factory.mktemp("labels")
    fit = fr.lm("mpg ~ wt", fr.load_dataset("mtcars"))
    made = fr.table({label: fit}, labels={"wt": label}, title=label, notes=label, stars=True)
    words = label.split()
    assert Page(made.html()).rows[2][0].split() == words
    assert docx.Document(made.save(folder / "t.docx")).tables[0].cell(2, 0).text.split() == words
    with made.save(folder / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[2][0].removeprefix("'").split() == words
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    lines = [line for line in made.markdown().splitlines() if line.startswith("|")]
    assert {line.replace("\\\\", "").replace("\\|", "").count("|") for line in lines} == {3}


def test_a_spreadsheet_gets_numbers_and_no_level_that_reads_as_a_date(tmp_path, mtcars):
    data = mtcars.assign(size=np.where(mtcars["cyl"] > 4, "5-8", "1-4"))
    fit = fr.lm("mpg ~ wt + size", data)
    saved = pd.read_csv(fr.table(fit, statistic="std_error").save(tmp_path / "t.csv"), index_col=0)
    assert float(saved.at["size: 5-8", "Estimate"]) == pytest.approx(fit.coef.iloc[2], abs=0.01)
    assert float(saved.at["wt", "Std. error"]) == pytest.approx(fit.standard_errors[1], abs=0.01)


def test_a_table_goes_into_a_report_and_a_notebook(risk):
    made = fr.table(risk, exponentiate=True, title="Risks")
    assert made.latex() in fr.report(made).latex()
    assert Page(made._repr_html_()).rows == Page(made.html()).rows
    assert "Crude" in fr.report(fr.univariable(risk)).markdown()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exponentiate": True}, "not logarithms of ratios"),
        ({"statistic": "t"}, "statistic must be"),
        ({"keep": "wtt"}, "Did you mean 'wt'"),
        ({"labels": {"wtt": "Weight"}}, "Did you mean 'wt'"),
        ({"labels": ["Weight"]}, "labels must be a dict"),
        ({"stars": [2]}, "level of stars"),
        ({"digits": -1}, "digits"),
        ({"figures": "r2"}, "A figure"),
        ({"level": 95}, "level"),
        ({"notes": 3}, "notes must be text"),
    ],
)
def test_bad_options(mtcars, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.table(fr.lm("mpg ~ wt", mtcars), **options)


@pytest.mark.parametrize("models", [[], "mpg ~ wt", [None]])
def test_bad_models(models):
    with pytest.raises(fr.FeatreportError, match=r"table\(\) (takes|needs)"):
        fr.table(models)


def test_crude_counts_are_not_corrected_for_the_terms_that_they_lack():
    data = fr.load_dataset("esoph").astype({"tobgp": str, "agegp": str, "alcgp": str})
    fit = fr.glm("cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp", data, "binomial")
    made = fr.table([fr.univariable(fit), fit], exponentiate=True)
    assert cells(made)["10-19"][0] == "1.87 (1.27 to 2.73)"  # R's confint, of tobgp alone


def test_profile_intervals_on_request_are_tidys_even_if_overdispersed():
    fit = fr.glm("Days ~ Sex", fr.load_dataset("quine"), "poisson")
    ours = fr.table(fit, intervals="profile").table["conf_low"]
    np.testing.assert_array_equal(ours, fit.tidy(conf_int=True)["conf_low"])


def test_notes_say_what_the_rows_shown_cannot(births):
    assert "interacts" in fr.table(fr.lm("bwt ~ race * smoke", births), keep="smoke").block.note
    fits = [
        fr.glm(f"{y} ~ smoke", births, "multinomial") for y in ("race", 'relevel(race, "other")')
    ]
    assert cells(fr.table(fits))["Compared with"] == ["white", "white", "other", "other"]
    risks = fr.table(fr.glm("low ~ smoke", births, "poisson").with_vcov("HC0"), exponentiate=True)
    assert "risk ratio" in risks.block.note
    counted = births.groupby(["low", "smoke"]).size().reset_index(name="n")
    made = fr.table(fr.glm("low ~ smoke", counted, "binomial", weights="n"))
    assert cells(made)["Cases"] == ["189"] and "weighted" in made.block.note
