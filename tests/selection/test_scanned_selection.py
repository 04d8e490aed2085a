"""Comparison, cross-validation and selection on scanned data, against the same rows in memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main

FORMULA = "y ~ a + b + c + d + stamp + g"
OPTIONS = [{}, {"weights": "w", "offset": "d / 2", "subset": "a > -2"}]


def in_blocks(data, block_rows=777):
    return fr.scan(pyarrow.dataset.dataset(pa.table(data)), block_rows=block_rows)


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(2), 3_000
    table = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    table = table.assign(
        stamp=1.7e9 + 1e5 * rng.random(rows),
        g=rng.choice(list("uvw"), rows),
        w=rng.integers(0, 4, rows) / 2,
        fold=rng.integers(0, 5, rows),
        site=rng.integers(0, 60, rows),
    )
    table["y"] = table.a + 0.2 * table.b + (table.g == "v") + rng.normal(size=rows)
    table["z"] = np.where(table.y > 0.5, 2, 1)
    table.loc[::40, "c"] = np.nan
    return table


def assert_same(found, expected, rtol=1e-9):
    pd.testing.assert_frame_equal(
        pd.DataFrame(found), pd.DataFrame(expected), rtol=rtol, atol=1e-11
    )


@pytest.mark.parametrize("options", OPTIONS)
def test_searches_and_comparisons_are_those_in_memory(options, data):
    models = ["y ~ a", "y ~ a + c", "y ~ poly(a, 2) + g"]
    for work in (
        lambda rows: fr.compare(models, rows, folds="fold", **options).table,
        lambda rows: fr.best_subsets(FORMULA, rows, **options).table,
        lambda rows: fr.step(fr.lm("y ~ g", rows, **options), scope="~ a * g + b").table,
        lambda rows: fr.anova(fr.lm("y ~ a * g", rows, **options), type=2).table,
        lambda rows: fr.lm("y ~ a + c + g", rows, **options).with_vcov("HC3").tidy(),
    ):
        assert_same(work(in_blocks(data)), work(data))


def test_a_glm_is_searched_and_compared_as_in_memory(data):
    for work in (
        lambda rows: fr.step(fr.glm("z ~ a + d + g", rows, "binomial", event=1)).table[["Step"]],
        lambda rows: fr.compare(["z ~ a", "z ~ c + a"], rows, event=2).table,
        lambda rows: fr.glm("site ~ a", rows, "poisson").allowing_for_dispersion().tidy(),
    ):
        assert_same(work(in_blocks(data)), work(data))


@pytest.mark.parametrize("options", OPTIONS)
def test_cross_validation_is_that_of_its_folds_in_memory(options, data):
    rare = data.assign(
        g=data.g.mask(data.index == 5, "a lone baseline"), w=data.w.mask(data.index == 5, 1)
    )
    found = fr.cross_validate(fr.lm(FORMULA, in_blocks(rare), **options), seed=3)
    expected = fr.cross_validate(fr.lm(FORMULA, rare, **options), folds=found.folds.to_numpy())
    assert_same(found.table, expected.table)
    assert_same(found.predictions, expected.predictions)
    assert (found.se, found.r_squared) == pytest.approx((expected.se, expected.r_squared), 1e-9)


def test_folds_keep_groups_whole_and_ignore_the_blocks(data):
    folds = [
        fr.cross_validate(fr.lm("y ~ a", in_blocks(data, size)), groups="site").folds
        for size in (500, 1_234)
    ]
    assert folds[0].equals(folds[1]) and folds[0].nunique() == 10
    assert (folds[0].groupby(data.site).nunique() == 1).all()


@pytest.mark.parametrize("options", [*OPTIONS, {"relax": True, "alpha": 0.5, "include": "d"}])
def test_a_lasso_is_that_of_its_folds_in_memory(options, data):
    found = fr.lasso(FORMULA, in_blocks(data), **options)
    expected = fr.lasso(FORMULA, data, folds=found.folds.to_numpy(), **options)
    assert_same(found.table, expected.table)
    assert_same(found.coef, expected.coef)
    assert_same(found.predict(), expected.predict())
    assert_same(found.predict(in_blocks(data)), expected.predict(data))


@pytest.mark.parametrize("options", OPTIONS)
def test_select_scores_the_same_candidates_as_in_memory(options, data):
    found, expected = (
        fr.select(FORMULA, rows, folds="fold", **options) for rows in (in_blocks(data), data)
    )
    curves = [s.curve.query("method != 'mrmr'").drop(columns="cv_se") for s in (found, expected)]
    assert_same(*(curve.reset_index(drop=True) for curve in curves), rtol=1e-7)
    assert (found.selected, found.established) == (expected.selected, True)
    assert found.cv_se == pytest.approx(expected.cv_se, rel=0.2)
    ours, theirs = (s.evidence.loc[["a", "b"]] for s in (found, expected))
    assert_same(ours.estimate, theirs.estimate)
    np.testing.assert_allclose(
        ours.conf_high - ours.conf_low, theirs.conf_high - theirs.conf_low, 0.2
    )
    assert_same(found.fit.coef, expected.fit.coef)
    assert_same(found.predict(), found.predict(data).loc[found.frame.index])


@pytest.mark.parametrize("options", [{}, {"time": "t"}])
def test_unrelated_walks_are_not_established(options):
    walks = np.random.default_rng(5).normal(size=(30_000, 4)).cumsum(axis=0)
    table = pd.DataFrame(walks, columns=list("yabc")).assign(t=np.arange(30_000))
    assert fr.lm("y ~ a + b + c", table).summary().f_p_value < 1e-100
    study = fr.select("y ~ a + b + c", in_blocks(table, 9_000), **options)
    assert not study.established
    assert not (study.evidence["p_value"] < 0.05).any()


def test_reports_say_which_parts_use_a_sample(data, tmp_path):
    rows = in_blocks(data)
    results = (fr.select(FORMULA, rows), fr.glm("z ~ a + g", rows, "binomial", event=2))
    for result in (*results, fr.cross_validate(fr.lm(FORMULA, rows))):
        fr.report(result).save(path := tmp_path / "report.md")
        assert "a sample" in path.read_text()


def test_a_gap_in_one_block_splits_no_group(data):
    table = pa.table(data.assign(site=data.site.astype("Int64").mask(data.index == 0)))
    rows = fr.scan(pyarrow.dataset.dataset(table.replace_schema_metadata()), block_rows=1_000)
    folds = fr.cross_validate(fr.lm("y ~ c", rows), groups="site").folds  # c is missing there too
    assert (folds.groupby(data.site).nunique() == 1).all()


@pytest.fixture(scope="module")
def long_data():
    """With a short spell that the sample misses, and a rare level that it meets once."""
    rng, count = np.random.default_rng(4), 100_000
    table = pd.DataFrame(
        {"x": rng.normal(size=count), "g": rng.integers(40, size=count).astype(str)}
    )
    sampled = in_blocks(table).sample().index
    unsampled = table.index.difference(sampled)
    table["spell"], table["rare"] = (
        table.index.isin(unsampled[:50]),
        table.index.isin([sampled[0], *unsampled[99:149]]),
    )
    table["y"] = table.x + rng.normal(size=count) * np.exp(table.x / 2)
    return table.assign(count=rng.poisson(2, count))


@pytest.mark.parametrize(
    ("formula", "family", "problems"),
    [
        ("y ~ x + spell + g", None, ["unequal variance"]),
        ("I(count > 1) ~ x + rare + g", "binomial", []),
        ("count ~ 0 + x + spell", "poisson", []),
    ],
)
def test_what_the_sample_lacks_is_no_fault_of_the_model(formula, family, problems, long_data):
    rows = in_blocks(long_data, 40_000)
    fit = fr.glm(formula, rows, family) if family else fr.lm(formula, rows)
    diagnosis = fit.diagnose()
    assert (diagnosis.obstacle, diagnosis.problems) == (None, problems)
    assert "a sample of" in fr.report(fit).html()


def test_a_narrow_subset_gets_a_sample_of_its_own(long_data):
    fit = fr.lm("y ~ x", in_blocks(long_data, 40_000), subset="spell | rare")
    assert fit.sample.nobs == fit.nobs == 101


REFUSALS = {
    "rank\\(\\) depends on other rows": lambda rows: fr.lm("y ~ rank(a)", rows),
    "centred\\(\\) depends on other rows": lambda rows: fr.lm(
        "y ~ centred(a)", rows, functions={"centred": lambda x: x - x.mean()}
    ),
    "depends on other rows": lambda rows: fr.lm("y ~ I(a * c(1, 2))", rows),
    "no column 'aa'. Did you mean 'a'": lambda rows: fr.lm("y ~ log(aa + b)", rows),
    "An array of weights": lambda rows: fr.lm("y ~ a", rows, weights=np.ones(len(rows))),
    "3,000 columns": lambda rows: fr.lm("y ~ factor(a)", rows),
    "A negative binomial model": lambda rows: fr.glm("site ~ a", rows, "negbin"),
    "A multinomial model": lambda rows: fr.glm("g ~ a", rows, "multinomial"),
    "select\\(\\) of a logistic": lambda rows: fr.select("z ~ a + b", rows, event=1),
    "Filling gaps": lambda rows: fr.select(FORMULA, rows, missing="impute"),
    "A clustered covariance": lambda rows: fr.lm("y ~ a", rows).with_vcov(cluster="site"),
    "A profile interval": lambda rows: fr.glm("site ~ a", rows, "poisson").confint(),
    "mrmr": lambda rows: fr.mrmr(FORMULA, rows),
    "Leaving out one row": lambda rows: fr.cross_validate(fr.lm("y ~ a", rows), folds="loo"),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_what_cannot_be_streamed_exactly_is_refused_by_name(words, data):
    with pytest.raises(fr.FeatreportError, match=words):
        REFUSALS[words](in_blocks(data))


def test_the_command_line_scans_a_file_that_is_too_large(data, tmp_path, monkeypatch):
    data.to_parquet(path := tmp_path / "rows.parquet")
    command = ["fit", str(path), "y ~ a + c + g"]
    loaded = CliRunner().invoke(main, command)
    monkeypatch.setattr("featreport.data.sources.scanning._COPIES", 1e12)
    monkeypatch.setattr("featreport.data.sources.source.BLOCK_CELLS", 1_000)
    monkeypatch.setattr(fr, "read_table", None)
    scanned = CliRunner().invoke(main, command)
    assert (scanned.exit_code, scanned.output) == (0, loaded.output)
