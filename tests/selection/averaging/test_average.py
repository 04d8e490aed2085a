"""`average`. MuMIn's figures are from fixtures/record_averaging.R."""

import json
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES

import featreport as fr
from featreport.selection.subsets import every_subset

R = json.loads((FIXTURES / "expected/averaging.json").read_bytes())
CARS, SWISS, BIRTHS, TREES, QUINE = map(
    fr.load_dataset, ("mtcars", "swiss", "birthwt", "trees", "quine")
)
MPG, DAYS = "mpg ~ hp * wt + factor(cyl) + qsec", "Days ~ Eth + Sex + Age + Lrn"
RIVALS = ["mpg ~ wt", "mpg ~ wt * hp", "mpg ~ hp * wt + qsec", "mpg ~ log(wt) + qsec"]
AICC = {"criterion": "aicc"}
CASES = {
    "lm": (MPG, CARS, AICC, {}),
    "near": (MPG, CARS, {}, {"delta": 4}),
    "limited": (
        "Fertility ~ .",
        SWISS,
        {"weights": "Agriculture", "include": "Catholic", "max_size": 3},
        AICC,
    ),
    "logistic": (
        "low ~ age + lwt + factor(race) + smoke",
        BIRTHS,
        {"family": "binomial", "criterion": "aic"},
        {},
    ),
    "gamma": ("Volume ~ Girth + Height", TREES, {"family": "Gamma", "link": "log"}, AICC),
    "counts": (DAYS, QUINE, {"family": "poisson"}, AICC),
    "negbin": (DAYS, QUINE, {"family": "negbin"}, AICC),
    "known_theta": (DAYS, QUINE, {"family": "negative.binomial(2)"}, AICC),
    "compared": (RIVALS, CARS, {}, {}),
}


def close(expected, rel=1e-9):
    return pytest.approx(np.array(expected), rel=rel, abs=1e-13)


def key(name):
    return ":".join(sorted(name.split(":")))


@pytest.mark.parametrize("name", CASES)
def test_every_figure_is_mumins(name):
    (formula, data, search, options), theirs = CASES[name], R[name]
    source = (fr.compare if name == "compared" else fr.best_subsets)(formula, data, **search)
    ours = fr.average(source, **options)
    rel = 1e-6 if name == "negbin" else 1e-9  # each search for theta stops by its own rule
    near = partial(close, rel=rel)

    def rows(table, *columns):
        assert len(table) == len(theirs["columns"])
        return (
            table.set_index(table["term"].map(key))
            .loc[map(key, theirs["columns"]), [*columns]]
            .to_numpy()
        )

    for table, form in ((ours.table, "full"), (ours.conditional, "conditional")):
        figures = rows(table, "estimate", "std_error", "adjusted_se", "statistic")
        assert figures == near(np.array(theirs[form])[:, :4])
        # MuMIn rounds its smallest p-values away.
        assert rows(table, "p_value")[:, 0] == pytest.approx(np.array(theirs[form])[:, 4], abs=1e-7)
    assert rows(ours.table, "conf_low", "conf_high") == near(theirs["ends"])
    narrow = fr.average(source, level=0.8, **options).conditional
    assert rows(narrow, "conf_low", "conf_high") == near(theirs["ends_80"])
    assert ours.importance.rename(key).to_dict() == pytest.approx(theirs["importance"], rel=rel)
    assert ours.models["weight"].to_numpy() == near(theirs["weights"])
    for scale in ("link", "response"):
        assert ours.predict(data.head(3), type=scale).to_numpy() == near(theirs[scale]["fit"])
        errors = ours.predict(data.head(3), type=scale, se_fit=True)["se_fit"].to_numpy()
        assert errors == near(theirs[scale]["se.fit"])


@pytest.mark.parametrize("seed", range(6))
def test_all_subsets_at_once_are_the_subsets_one_by_one(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(40, 4)) + 50 * seed, columns=[*"abcy"])
    data = data.assign(g=rng.choice([*"uvw"], 40), w=rng.uniform(1, 3, 40), twice=2 * data["a"])
    formula = ("y ~ a * g + b", "y ~ a + twice + poly(b, 2)", "y ~ 0 + a + b + offset(c)")[seed % 3]
    search = fr.best_subsets(formula, data, weights="w", criterion="aic")
    quick = fr.average(search)
    rest = " - 1 + offset(c)" if seed % 3 == 2 else ""
    formulas = [f"y ~ {' + '.join(terms) or 1}{rest}" for terms in quick.models["terms"]]
    compared = fr.average(fr.compare(formulas, data, weights="w"))
    monkeypatch.setattr(every_subset, "_MOST_CELLS_WITH_ESTIMATES", 0)
    for other in (compared, fr.average(search)):
        tables = (
            one.table.set_index(one.table["term"].map(key)).sort_index().iloc[:, 1:]
            for one in (quick, other)
        )
        pd.testing.assert_frame_equal(*tables, rtol=1e-6)
        pd.testing.assert_frame_equal(
            quick.predict(se_fit=True), other.predict(se_fit=True), rtol=1e-6
        )


def test_overdispersed_counts_get_a_quasi_criterion_whatever_ranked_them():
    rivals = fr.compare(["Days ~ Eth", DAYS], QUINE, family="poisson", criterion="aic")
    found, plain = fr.average(rivals), fr.average(rivals, dispersion=1)
    assert (found.criterion, plain.criterion) == ("qaic", "aic")
    assert found.verdict.startswith("The counts are overdispersed")
    assert "nothing here allows" in plain.verdict
    assert (found.table["std_error"] > 3 * plain.table["std_error"]).all()


def test_a_hopeless_term_still_has_a_conditional_average():
    x = np.arange(3000.0)
    data = {"x": x, "z": np.sin(x), "y": x + np.cos(x)}
    found = fr.average(fr.compare(["y ~ x", "y ~ z"], data))
    assert found.conditional["estimate"].iloc[-1] == pytest.approx(fr.lm("y ~ z", data).coef["z"])
    assert found.coef["z"] == 0


def test_gaps_in_new_rows_get_nan(air):
    found = fr.average(fr.best_subsets("Temp ~ Ozone + Wind", air))
    assert found.predict(air).isna().equals(air["Ozone"].isna().rename(None))


def test_it_prints_reports_and_pickles():
    found = fr.average(fr.best_subsets(MPG, CARS))
    assert str(found).startswith("This averages 20 models by BIC")
    assert json.loads(found.to_json())["importance"]["wt"] == found.importance["wt"]
    assert "unless the predictors are centred" in fr.report(found).markdown()
    assert found.plot().axes
    assert pickle.loads(pickle.dumps(found)).predict(CARS).equals(found.predict(CARS))


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fr.lm(MPG, CARS), "compare\\(\\) or best_subsets"),
        (lambda: fr.compare(RIVALS, CARS, criterion="cv"), "gives no weights"),
        (lambda: fr.compare(["mpg ~ wt", "log(mpg) ~ wt"], CARS), "different responses"),
        (lambda: fr.compare(["mpg ~ wt + hp", "mpg ~ hp + wt"], CARS), "count twice"),
        (
            lambda: fr.compare(["mpg ~ factor(cyl)", "mpg ~ 0 + factor(cyl) + wt"], CARS),
            "other contrasts",
        ),
        (
            lambda: fr.compare(
                [fr.glm("am ~ wt", CARS, "binomial", link=k) for k in ("logit", "probit")]
            ),
            "links",
        ),
        (lambda: fr.compare(["am ~ wt", "am ~ factor(gear)"], CARS, family="binomial"), "infinite"),
        (lambda: fr.best_subsets("am ~ wt + factor(gear)", CARS, family="binomial"), "infinite"),
        (lambda: fr.compare(["Days ~ Eth", DAYS], QUINE, family="quasipoisson"), "no likelihood"),
        (lambda: fr.best_subsets("mpg ~ wt + I(2 * mpg)", CARS), "exactly"),
        (lambda: fr.best_subsets("mpg ~ 0 + factor(am) + factor(vs)", CARS), "intercept"),
        (
            lambda: fr.best_subsets(
                "mpg ~ (wt + hp + qsec + drat + disp + cyl)^2 + am + vs + gear",
                CARS,
                max_size=22,
                best_only=True,
            ),
            "too many",
        ),
    ],
)
def test_what_cannot_be_averaged_is_refused(make, message):
    source = make()
    with pytest.raises(fr.FeatreportError, match=message):
        fr.average(source)


def test_multinomial_models_are_refused():
    rivals = fr.compare(["Age ~ Days", "Age ~ Sex"], QUINE, family="multinomial")
    with pytest.raises(fr.FeatreportError, match="Average binomial models"):
        fr.average(rivals)


def test_a_subset_that_does_not_converge_is_not_weighed(monkeypatch):
    search = fr.best_subsets(DAYS, QUINE, family="poisson")
    kind = type(search.kind)
    solve = kind.solve
    monkeypatch.setattr(kind, "solve", lambda *given: replace(solve(*given), converged=False))
    with pytest.raises(fr.FeatreportError, match="did not converge"):
        fr.average(search)
