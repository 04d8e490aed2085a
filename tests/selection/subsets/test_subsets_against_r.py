"""`best_subsets` against `leaps`, and against R's fits of every subset."""

import json
from pathlib import Path

import pytest

import featreport as fr

RECORDED = json.loads((Path(__file__).parents[3] / "fixtures/expected/search.json").read_bytes())
OPTIONS = ("family", "link", "weights", "subset", "offset", "nbest", "max_size", "include")
pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def run(case, **more):
    options = {name: case[name] for name in OPTIONS if name in case}
    return fr.best_subsets(case["formula"], fr.load_dataset(case["data"]), **options, **more)


@pytest.mark.parametrize("case", RECORDED["leaps"], ids=lambda case: case["data"])
def test_columns_are_those_of_leaps(case):
    result = run(case, unit="column")
    # leaps leaves out the model of the forced columns alone.
    table = result.table.query(f"size > {len(result.include)}")
    assert [list(terms) for terms in table["terms"]] == case["terms"]
    for name in ("rss", "mallows_cp", "adj_r_squared"):
        assert table[name].tolist() == pytest.approx(case[name], rel=1e-8, abs=1e-9), name
    assert result.fit.deviance == pytest.approx(result.table["rss"][result.best], rel=1e-9)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("case", RECORDED["exhaustive"], ids=lambda case: case["formula"])
def test_terms_are_the_best_of_all_rs_fits(case, criterion):
    models = {tuple(model["terms"]): model for model in case["models"]}
    ranked = sorted(model[criterion] for model in models.values())
    result = run(case, criterion=criterion, nbest=2)
    table = result.table.rename(columns={"rss": "deviance"})
    for row in table.itertuples():
        model = models[row.terms]
        assert (row.deviance, row.aic, row.bic) == pytest.approx(
            (model["deviance"], model["aic"], model["bic"]), rel=1e-8
        )
    for size, rows in table.groupby("size"):
        best = sorted(model["deviance"] for terms, model in models.items() if len(terms) == size)
        assert rows["deviance"].tolist()[:2] == pytest.approx(best[:2], rel=1e-8)
    assert models[tuple(result.selected)][criterion] == pytest.approx(ranked[0], rel=1e-9)
    assert result.fit.deviance == pytest.approx(table["deviance"][result.best], rel=1e-8)

    only = run(case, criterion=criterion, nbest=3, best_only=True)
    assert only.table[criterion].tolist() == pytest.approx(ranked[:3], rel=1e-8)
    assert only.selected == result.selected


def test_halds_cement_has_the_published_cp():
    result = fr.best_subsets("y ~ .", fr.load_dataset("cement"), criterion="mallows_cp")
    assert result.selected == ["x1", "x2"]
    assert round(result.table["mallows_cp"][result.best], 2) == 2.68
