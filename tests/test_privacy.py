"""Pickles, reports and records hold no private column. Every registered kind of result is tried."""

import copy
import io
import json
import pickle
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed

import featreport as fr
from featreport import sklearn as selectors
from featreport.formula.identifiers import may_be_ids
from featreport.models.identifiers import Identifiers
from featreport.rcheck import checks
from featreport.rcheck.live.session import Answer
from featreport.reporting.presentation import PRESENTATIONS, plots_of, presentation_of
from featreport.selection.outcome import Outcome

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
SECRET = 987654.321
FORMULA = "y ~ x + z + arm"


def study(people=40, visits=4, seed=0):
    """Rows in runs by person, so that the checks of a report have a use for the private columns."""
    rng, rows = np.random.default_rng(seed), people * visits
    who = np.arange(people).repeat(visits)
    data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "z", "w"])
    data["arm"] = pd.Categorical(rng.choice(["placebo", "low", "high"], rows))
    data["y"] = data.x + 2 * rng.normal(size=people)[who] + rng.normal(size=rows)
    data["pid"] = [f"PRIV{k:03}Q" for k in who]
    data["note"] = pd.Categorical([f"PRIVATE note {k}" for k in range(rows)])
    data["salary"] = SECRET
    data.loc[3, "z"], data.loc[9, "note"] = np.nan, np.nan
    data.attrs["source"] = "PRIVATE register"
    return data


def made_up_check(*results, **options):
    """Our own answers stand in for R's."""
    asked = [part for result in results for part in checks._parts(result) if hasattr(part, "ours")]
    answers = [Answer({k: v.value for k, v in q.ours.items()}, (), "4.5.0") for q in asked]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checks, "ask_r", lambda _: answers)
        return fr.check_against_r(*results, **options)


def compared(formula, data):
    return fr.compare([formula, "y ~ x", "y ~ x + w"], data)


MAKERS = {
    "lm": fr.lm,
    "glm": lambda f, d: fr.glm(f, d.assign(y=(d.y.abs() * 3).round() + 1), "poisson"),
    "multinomial": lambda f, d: fr.glm(f, d.assign(y=pd.qcut(d.y, 3, list("abc"))), "multinomial"),
    "robust": lambda f, d: fr.lm(f, d).with_vcov("HC1", cluster="arm"),
    "summary": lambda f, d: fr.lm(f, d).summary(),
    "diagnosis": lambda f, d: fr.lm(f, d).diagnose(),
    "anova": lambda f, d: fr.anova(fr.lm(f, d)),
    "hypothesis": lambda f, d: fr.lm(f, d).hypothesis("x = z"),
    "means": lambda f, d: fr.lm(f, d).emmeans("arm"),
    "pairs": lambda f, d: fr.lm(f, d).emmeans("arm").pairs(),
    "slopes": lambda f, d: fr.lm(f, d).avg_slopes(),
    "validation": lambda f, d: fr.cross_validate(fr.lm(f, d), folds=3),
    "check": lambda f, d: made_up_check(fr.lm(f, d)),
    "table": lambda f, d: fr.table([fr.lm(f, d), fr.lm("y ~ x", d)]),
    "univariable": lambda f, d: fr.univariable(fr.lm(f, d)),
    "comparison": compared,
    "average": lambda f, d: fr.average(compared(f, d)),
    "step": lambda f, d: fr.step(fr.lm(f, d)),
    "step by p": lambda f, d: fr.step(fr.lm(f, d), p_remove=0.1),
    "subsets": fr.best_subsets,
    "lasso": lambda f, d: fr.lasso(f, d, folds=3),
    "mrmr": fr.mrmr,
    "vip": lambda f, d: fr.pls_vip(f, d, folds=3),
    "study": lambda f, d: fr.select(f, d, folds=3, repeats=1, methods=["stepwise", "lasso"]),
    "outcome": lambda f, d: Outcome.of(fr.lasso(f, d, folds=3)),
}


@cache
def made(kind, formula=FORMULA):
    return MAKERS[kind](formula, study())


def reloaded(value):
    saved = pickle.dumps(value)
    assert b"PRIV" not in saved
    assert np.float64(SECRET).tobytes() not in saved
    return pickle.loads(saved)


def figures(result):
    """A pickle lays an array out afresh, which can move the last bit of a sum."""
    return json.loads(result.to_json(), parse_float=lambda text: f"{float(text):.10g}")


def drawn(result):
    """What each plot says."""
    found = {}
    for name, charts in plots_of(result).items():
        try:
            found[name] = [(chart.finding, chart.rows, chart.caption) for chart in charts()]
        except fr.FeatreportError as error:
            found[name] = str(error)
    return found


def test_every_kind_of_result_is_tried():
    tried = {id(presentation_of(type(made(kind)))) for kind in MAKERS}
    assert [kind for kind, shown in PRESENTATIONS.items() if id(shown) not in tried] == []


@pytest.mark.parametrize("formula", [FORMULA, "y ~ . - pid - note - salary - w"])
@pytest.mark.parametrize("kind", MAKERS)
def test_a_pickle_has_no_unused_column_and_works_as_before(kind, formula):
    result = MAKERS[kind](formula, study())
    loaded = reloaded(reloaded(result))  # before anything is cached
    assert str(loaded) == str(result)
    assert fr.report(loaded).markdown() == fr.report(result).markdown()
    assert figures(fr.report(loaded)) == figures(fr.report(result))
    assert drawn(loaded) == drawn(result)
    if hasattr(result, "predict"):
        assert loaded.predict(study(seed=1)).equals(result.predict(study(seed=1)))
    for name in ("statsmodels", "results", "fits"):
        getattr(result, name, None)
    reloaded(result)


def test_a_dot_that_leaves_out_ids_keeps_none():
    data = study().drop(columns="salary")
    found = fr.select("y ~ .", data, groups="pid", folds=3, repeats=1, methods=["stepwise"])
    assert fr.report(reloaded(found)).markdown() == fr.report(found).markdown()


def test_a_table_and_a_report_keep_only_what_they_show(tmp_path):
    data = study()
    fit = fr.lm(f"{FORMULA} + pid", data).with_vcov(cluster="pid")
    results = fit, fr.cross_validate(fr.lm(FORMULA, data), folds="pid"), fr.table(fit)
    for shown, last in ((results[-1], "csv"), (fr.report(results), "md")):
        saved = pickle.dumps(shown)
        assert not any(value.tobytes() in saved for value in data[["x", "y"]].to_numpy().ravel())
        for suffix in ("html", "docx", "tex", "json", "md", last):
            path = tmp_path / f"a.{suffix}"
            assert reloaded(shown).save(path).read_bytes() == shown.save(path).read_bytes()
        assert repr(reloaded(reloaded(shown))) == repr(shown)


@pytest.mark.parametrize("name", selectors.__all__)
def test_a_pickled_selector_has_no_rows(name):
    data = study().dropna()
    X, y = data[["x", "z", "w", "arm"]], data.y
    fitted = getattr(selectors, name)().fit(X, y)
    saved = pickle.dumps(fitted)
    assert not any(value.tobytes() in saved for value in data[["x", "y"]].to_numpy().ravel())
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(loaded.transform(X), fitted.transform(X))
    assert str(loaded.result_) == str(fitted.result_)
    assert loaded.result_.table.equals(fitted.result_.table)
    assert "pickled selector" in fr.report(loaded.result_).markdown()
    with pytest.raises(AttributeError, match="Fit it again"):
        loaded.result_.fit  # noqa: B018
    for whole in (fitted, copy.copy(fitted), copy.deepcopy(fitted)):
        assert whole.result_.fit.nobs == len(data)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("formula", [FORMULA, "y ~ . - pid - note - salary - w"])
def test_a_scanned_result_keeps_no_text_of_its_file(tmp_path, suffix, formula):
    data, path = study(), tmp_path / f"study.{suffix}"
    data.attrs = {}
    getattr(data, f"to_{suffix}")(path, index=False)
    rows = fr.scan(path, block_rows=50)
    fit = fr.lm(formula, rows)
    others = fit.diagnose(), fr.cross_validate(fit, folds=3, groups="pid"), fr.step(fit)
    for result in (fit, *others, compared(formula, rows), MAKERS["study"](formula, rows)):
        page = fr.report(result).markdown()
        assert fr.report(reloaded(result)).markdown() == page


@pytest.mark.parametrize(
    "use",
    [
        lambda fit: fit.update(". ~ . + w"),
        lambda fit: fit.update(weights="salary"),
        lambda fit: fit.with_vcov(cluster="pid"),
        lambda fit: fit.with_vcov("NeweyWest", order_by="w"),
        lambda fit: fit.avg_slopes(weights="salary"),
        lambda fit: fr.add1(fit, "~ . + w"),
        lambda fit: fr.step(fit, scope="~ . + w"),
        lambda fit: fr.cross_validate(fit, groups="pid"),
    ],
)
def test_what_needs_another_column_says_how_to_supply_it(use):
    fit, data = made("lm"), study()
    with pytest.raises(fr.FeatreportError, match=r"needs the column.*update\(data="):
        use(reloaded(fit))
    for whole in (reloaded(fit).update(data=data), copy.deepcopy(fit), copy.copy(fit)):
        assert str(use(whole)) == str(use(fit))


def test_the_order_of_other_rows_is_not_guessed():
    fit = reloaded(made("lm"))
    assert "by pid" in fit.update(". ~ . - arm").diagnose().findings["serial correlation"].text
    with pytest.warns(fr.FeatreportWarning, match=r"update\(data="):
        found = fit.update(subset="x > -1").diagnose().findings["serial correlation"]
    assert found.status == "not tested"


def test_a_table_of_frequencies_is_still_one():
    cells = pd.MultiIndex.from_product(
        [[0, 1], ["a", "b"], ["PRIV1", "PRIV2"]], names=["y", "g", "s"]
    )
    data = cells.to_frame(index=False).assign(n=[9, 4, 7, 12, 3, 8, 11, 5])
    fit = fr.glm("y ~ g", data, "binomial", weights="n")
    assert fr.cross_validate(reloaded(fit)).to_json() == fr.cross_validate(fit).to_json()
    assert "59 cases" in fr.report(reloaded(fit)).markdown()


def test_models_that_were_pickled_apart_work_together():
    data = study()
    fits = Parallel(2)(delayed(fr.lm)(formula, data) for formula in (FORMULA, "y ~ x + w"))
    here = [fr.lm(formula, data) for formula in (FORMULA, "y ~ x + w")]
    assert fr.compare(fits).to_json() == fr.compare(here).to_json()
    assert fr.report(fits).to_json() == fr.report(here).to_json()
    assert fr.average(fr.compare(fits)).to_json() == fr.average(fr.compare(here)).to_json()


@settings(max_examples=25)
@given(
    st.sets(st.sampled_from(["x", "log(abs(z))", "arm", "x:arm", "ns(w, 2)", "day"]), min_size=1),
    st.sampled_from([{}, {"weights": "abs(w)"}, {"subset": "z > -1"}, {"na_action": "exclude"}]),
    st.sampled_from(["float64", "Float64", "double[pyarrow]", "float32", object]),
    st.sampled_from(["category", "str", object]),
)
def test_any_fit_comes_back_the_same(terms, options, numbers, text):
    data = study(12).astype({"x": numbers, "arm": text}).iloc[::-1]
    data["day"] = pd.date_range("2020-01-01", periods=len(data), tz="UTC")
    fit = fr.lm(f"y ~ {' + '.join(sorted(terms))}", data, **options)
    loaded = reloaded(fit)
    pd.testing.assert_frame_equal(loaded.augment(), fit.augment(), check_flags=False)
    assert loaded.update().to_json() == fit.to_json()
    assert loaded.diagnose().to_json() == fit.diagnose().to_json()
    assert fr.cross_validate(loaded, folds=3).mse == fr.cross_validate(fit, folds=3).mse


def ids_in(text):
    return {text[at : at + 8] for at in range(len(text)) if text.startswith("PRIV", at)}


def texts_of(result, folder):
    """Every form in which a result may be passed on."""
    document = fr.report(result)
    yield "notebook", result._repr_html_()
    yield "html", document.html()
    yield "md", document.markdown()
    yield "json", document.to_json()
    with zipfile.ZipFile(io.BytesIO(document.save(folder / "a.docx").read_bytes())) as word:
        yield "docx", word.read("word/document.xml").decode()
    if document._latex_tables():
        yield "tex", document.latex()


@pytest.mark.parametrize("kind", MAKERS)
def test_a_report_lists_no_fixed_effects(kind, tmp_path):
    data = study().astype({"pid": "category"})
    for form, text in texts_of(MAKERS[kind](f"{FORMULA} + pid", data), tmp_path):
        # A verdict and a chart may point out the largest few.
        assert len(ids_in(text)) <= (5 if kind in ("average", "lasso") else 0), form


@pytest.mark.parametrize("people", [12, 31])
@pytest.mark.parametrize("term", ["pid", "factor(pid)", "pid:w", "pid * w"])
def test_nor_those_of_a_small_study_or_each_persons_slope(people, term, tmp_path):
    fit = fr.lm(f"{FORMULA} + {term}", study(people, 6))
    for form, text in texts_of(fit, tmp_path):
        assert not ids_in(text), form
        assert "placebo" in text
    assert not ids_in(fr.table(fit).to_json())
    assert len(ids_in(fit.to_json())) >= people - 1
    assert len(ids_in(str(fr.table(fit, keep=fit.frame.terms.labels)))) >= people - 1


@pytest.mark.parametrize("people", [12, 40])
def test_a_report_numbers_folds_that_are_people(people, tmp_path):
    data = study(people)
    fit = fr.lm(FORMULA, data)
    for folds in ("pid", data.pid.to_numpy()):
        found = fr.cross_validate(fit, folds=folds)
        assert not any(ids_in(text) for _, text in texts_of(found, tmp_path))
        assert set(found.table["fold"]) == set(data.pid)
    assert "placebo" in fr.report(fr.cross_validate(fr.lm("y ~ x", data), folds="arm")).to_json()


def test_rs_summary_of_a_tiny_fit_does_not_list_its_rows():
    fit = fr.lm("y ~ x + w", study(8, 1).set_index("pid"))
    assert len(ids_in(str(fit.summary()))) == 8
    assert not ids_in(fr.report(fit).markdown().partition("R's summary")[2])


def test_a_record_holds_no_id_and_still_checks_each_level(tmp_path):
    data, path = study().set_index("note", drop=False), tmp_path / "r.json"
    fit = fr.lm("y ~ x + arm + pid", data)
    results = fit, fit.diagnose(), fr.cross_validate(fr.lm(FORMULA, data), folds="pid")
    live = made_up_check(*results, record=path)
    assert "PRIV" not in path.read_text("utf-8") and "placebo" in path.read_text("utf-8")
    pd.testing.assert_frame_equal(fr.check_against_r(*results, against=path).table, live.table)


@given(st.lists(st.text("ab1 -:.", min_size=1, max_size=4), min_size=1, unique=True), st.data())
def test_numbers_stand_for_levels_and_back(levels, data):
    ids = Identifiers({"id": tuple(levels), "id2": ("7",)})
    name = f"coef[id{data.draw(st.sampled_from(levels))}:x]"
    assert ids.are_in(name) and ids.named(ids.numbered(name)) == name
    assert not ids.are_in("grid1 + id")


def test_what_passes_for_an_id():
    for name in ("pid", "factor(ID)", "Subject", "patient_no", "userId", "USUBJID", "name"):
        assert may_be_ids(name, 12) and not may_be_ids(name, 4)
    for name in ("month", "acid", "hybrid", "patient_group", "factor(year)", "country_name"):
        assert not may_be_ids(name, 30) and may_be_ids(name, 31)
