"""What reports say. Expected figures are R 4.5's, rounded."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES
from reporting.page_reader import Page

import featreport as fr
from featreport.core.glossary import STATISTICS
from featreport.rcheck.result import RCheck


def page_of(*results):
    return Page(fr.report(*results).html())


def test_demo_gives_both_comparisons_in_order(demo):
    page = Page(demo.html())
    headers, *summed = page.rows[:4]
    assert [row[headers.index("cp")] for row in summed] == ["-106.994", "-106.993", "-106.000"]
    assert [row[headers.index("AIC")] for row in summed] == ["746.188", "753.591", "1310.331"]
    headers = next(row for row in page.rows if "Mallows' Cp" in row)
    nested = dict(zip(headers[1:], page.row("(2) Temp ~ Ozone + Wind"), strict=True))
    wanted = {"Adjusted R²": "0.4863", "Mallows' Cp": "2.898", "AIC": "746.507", "Delta": "0.319"}
    assert wanted.items() <= nested.items()
    phrases = ["different responses", "too close to call", "111 rows used", "Ozone: 37", "Criteria"]
    places = [page.text.index(phrase) for phrase in phrases]
    assert places == sorted(places)


def test_markdown_has_the_same_tables_as_the_page(demo, study):
    for report in (demo, fr.report(study)):
        lines = re.findall(r"^\| (.*) \|$", report.markdown().replace("**", ""), re.MULTILINE)
        cells = [[cell for cell in line.replace("\\", "").split(" | ") if cell] for line in lines]
        assert cells == [[cell for cell in row if cell] for row in Page(report.html()).rows]


def test_a_study_leads_with_its_answer_and_ends_with_its_provenance(study):
    page = page_of(study)
    assert page.text.index(study.verdict) < page.text.index("42 rows were dropped") < 600
    assert "Adjusted p-value" in page.text and "Pr(>|t|)" not in page.text
    assert f"featreport {fr.__version__}" in page.text and "Random seed: 0" in page.text
    assert f"lm({study.formula}, data = data" in fr.report(study).markdown()
    titles = " ".join(svg["aria-label"] for svg in page.all("svg"))
    assert titles.startswith("Held-out error against the number of terms")
    assert all(title in titles for title in ("Stability", "Chosen on all rows", "Q-Q", "leverage"))


def test_a_study_of_spectra_owns_up_to_its_limits():
    study = fr.select("octane ~ .", pd.read_csv(FIXTURES / "spectra/gasoline.csv"), folds=5)
    text = page_of(study).text
    assert study.notes and all(note in text for note in study.notes)
    assert "any column of the band" in text
    assert all(first in text for first in study.bands["first"])


def test_coefficients_of_a_logistic_model(mtcars):
    page = page_of(fr.glm("am ~ wt", mtcars, "binomial"))
    assert page.row("wt") == ["-4.02", "1.44", "-2.80", "0.0051", "0.018", "0.00045 to 0.16"]
    assert "Binned residuals" in page.labels and "Normal Q-Q plot" not in page.labels


def test_the_event_and_the_baselines_are_named(logistic):
    assert 'probability that type is "Yes"' in page_of(logistic).text
    fit = fr.lm("breaks ~ wool + tension", fr.load_dataset("warpbreaks"))
    assert page_of(fit).row("A")[0] == page_of(fit).row("L")[0] == "Reference"


def test_aliased_is_told_apart_from_absent(mtcars):
    page = page_of(fr.compare(["mpg ~ wt", "mpg ~ wt + I(2 * wt)"], mtcars))
    assert page.row("I(2 * wt)") == ["–", "aliased"]
    assert page.row("wt") == ["-5.34 (-6.49 to -4.20)"] * 2
    assert "not in model" in page.text


def test_bare_fits_are_ranked_only_on_the_same_rows(air):
    ozone, wind, month = (fr.lm(f"Temp ~ {term}", air) for term in ("Ozone", "Wind", "Month"))
    assert "Temp ~ Wind has the lowest AIC" in page_of(wind, month).text
    page = page_of([ozone, wind])
    assert "different rows" in page.text and "lowest" not in page.text
    assert page.row("Rows") == ["116", "153"]


def test_a_step_back_counts_as_the_runner_up():
    search = fr.step(fr.lm("Fertility ~ .", fr.load_dataset("swiss")))
    assert "which adds Examination, is only 0.831 behind" in page_of(search).text


def test_warnings_come_before_any_table():
    data = {"x": np.arange(10.0), "y": np.arange(10) > 4}
    with pytest.warns(fr.FeatreportWarning):
        fit = fr.glm("y ~ x", data, "binomial")
    text = page_of(fit).text
    assert text.index("separation") < text.index("Estimate")


def test_a_check_shows_failures_and_folds_the_rest():
    table = pd.DataFrame(
        {"model": "y ~ x", "quantity": ["aic", "bic"], "ours": [1.0, 2.000001], "r": [1.0, 2.0]}
    ).assign(difference=[0, 1e-6], ok=[True, False])
    shown, folded = fr.report(RCheck(table, "4.5.0", False)).markdown().split("<details>")
    assert "| bic | 2.000001 | 2 | 1e-06 |" in shown and "aic" not in shown
    assert "| aic |" in folded


@pytest.fixture(scope="module")
def noise():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=list("abcy"))
    return data.assign(k=1.0, s=data.b > data.c + data.y, e=2 * data.a, w=np.arange(40) % 4)


RESULTS = {
    "no terms": (lambda d: fr.lm("y ~ 1", d), "has no terms"),
    "no columns": (lambda d: fr.lm("y ~ 0", d), "has no terms"),
    "no intercept": (lambda d: fr.lm("y ~ 0 + a", d), "measured from zero"),
    "constant": (lambda d: fr.lm("k ~ a", d), "k does not vary"),
    "saturated": (lambda d: fr.lm("y ~ a", d[:2]), "fits exactly"),
    "exact": (lambda d: fr.lm("e ~ a + b", d), "100.0%"),
    "tiny": (lambda d: fr.lm("I(y * 1e-120) ~ a", d), "e-121"),
    "weights": (lambda d: fr.lm("y ~ a", d, weights="w"), "10 have no weight"),
    "summary": (lambda d: fr.lm("y ~ a", d).summary(), "does not differ from zero"),
    "quasi": (lambda d: fr.glm("w ~ a", d, "quasipoisson"), "Dispersion"),
    "anova": (lambda d: fr.anova(fr.lm("e ~ y + I(a + y)", d)), "their order matters"),
    "drop1": (lambda d: fr.drop1(fr.lm("y ~ a", d)), "Dropping a lowers AIC"),
    "folds": (lambda d: fr.cross_validate(fr.glm("s ~ b", d, "binomial"), folds=4), "AUC"),
    "leave one out": (lambda d: fr.cross_validate(fr.lm("y ~ a", d), folds="loo"), "miss by"),
    "by folds": (lambda d: fr.compare({"A": "y ~ a", "B": "y ~ 1"}, d, criterion="cv"), "A: y ~ a"),
    "one model": (lambda d: fr.compare(["y ~ a"], d), "lowest AIC"),
    "no steps": (lambda d: fr.step(fr.lm("y ~ 1", d)), "where it started"),
    "subsets": (lambda d: fr.best_subsets("y ~ a + b + c", d), "has no terms"),
    "classes": (lambda d: fr.mrmr("Species ~ .", fr.load_dataset("iris")), "The classes are"),
    "vip": (lambda d: fr.pls_vip("y ~ a + b + c", d, n_components=1), "1 PLS component"),
    "noise": (lambda d: fr.select("y ~ a + b + c", d, repeats=1), "Nothing beats the intercept"),
}


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
@pytest.mark.parametrize("name", RESULTS)
def test_every_result_reads_well(name, noise):
    make, phrase = RESULTS[name]
    result = make(noise)
    report = fr.report(result)
    page = Page(report.html())
    assert phrase in page.text
    assert not re.search(r"\b(nan|inf|None)\b|-0\.0+\b(?![\de])", page.text)
    headers = {cell for row in page.rows for cell in row}
    for known in STATISTICS.values():
        if known.label in headers and known.meaning:
            assert known.meaning in page.text
    assert all(len(svg["aria-label"]) > 20 and svg["role"] == "img" for svg in page.all("svg"))
    assert json.loads(report.to_json())["results"][0]["type"] == type(result).__name__
    assert Page(result._repr_html_()).elements[0][1]["class"].startswith("featreport")


def test_no_p_value_is_zero():
    x = np.arange(5000.0)
    page = page_of(fr.lm("y ~ x", {"x": x, "y": x + np.sin(x)}))
    assert page.row("x")[3] == "< 0.0001"


def test_json_holds_every_model_and_its_r_code(demo):
    _, nested = json.loads(demo.to_json())["results"]
    assert nested["heading"].startswith("Columns added on the right")
    assert nested["models"]["Temp ~ Ozone"]["aic"] == pytest.approx(746.187677405374, rel=1e-12)
    assert "lm(Temp ~ Ozone + Wind" in nested["r_code"]


def test_latex_table(mtcars):
    fits = {"small": fr.lm("mpg ~ wt", mtcars), "large": fr.lm("mpg ~ wt + hp", mtcars)}
    lines = fr.report(fits, title="Cars").latex().splitlines()
    assert r"\caption{Cars}" in lines and r"Term & small & large \\" in lines
    assert r"hp & -- & $-0.0318$ ($-0.0502$ to $-0.0133$) \\" in lines
    with pytest.raises(fr.FeatreportError, match="has none"):
        fr.report(fr.anova(fits["small"])).latex()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {}, "at least one result"),
        (([],), {}, "at least one result"),
        (("My title",), {}, "use title="),
        (({"a": pd.DataFrame()},), {}, "got DataFrame"),
        (None, {"title": 3}, "title must be text"),
        (None, {"templates": "no/such/folder"}, "must be a folder"),
    ],
)
def test_bad_arguments(arguments, options, message, logistic):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.report(*((logistic,) if arguments is None else arguments), **options)


def test_the_same_bytes_from_another_process_with_other_plot_settings(demo, tmp_path):
    script = (
        "import sys, matplotlib, featreport as fr; from featreport.cli import demo;"
        "matplotlib.rcParams.update({'font.size': 30, 'axes.grid': True, 'text.usetex': True});"
        "fr.report(demo.airquality_study(), title=demo.TITLE).save(sys.argv[1]);"
        "assert matplotlib.rcParams['font.size'] == 30;"
        "assert not {'numba', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "demo.html"], check=True)
    assert (tmp_path / "demo.html").read_bytes() == pickle.loads(pickle.dumps(demo)).html().encode()


@pytest.mark.live_r
def test_the_r_code_refits_the_models_on_the_common_rows(demo):
    code = re.findall(r"```r\n(.*?)```", demo.markdown(), re.DOTALL)[-1]
    script = f"data <- airquality\n{code}\ncat('', sprintf('%.9f', sapply(fits, AIC)))"
    said = subprocess.run(
        ["Rscript", "-"], input=script, capture_output=True, text=True, check=True
    )
    assert said.stdout.split()[-3:] == ["746.187677405", "746.507173783", "747.579473331"]
