"""Every kind of chart, read back from its figure and held to the result's public table."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from shuffled_models import FAMILIES, NUMBERS, shuffled_data, shuffled_fit

import featreport as fr
from featreport.reporting.charts.palette import PAPER
from featreport.reporting.presentation import PRESENTATIONS

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")

SEEDS = range(3)
READ = set()


def reads(*kinds):
    """Note that a test reads these plots, each as the result's class and the plot's name."""
    READ.update(kinds)
    return pytest.mark.parametrize("seed", SEEDS)


def dots(axes):
    """x, y and whether it is filled, in order of y and then x."""
    found = [
        (x, y, line.get_markerfacecolor() != PAPER)
        for line in axes.lines
        if line.get_marker() in ("o", "D")
        for x, y in line.get_xydata()
    ]
    return pd.DataFrame(found, columns=["x", "y", "filled"]).sort_values(
        ["y", "x"], ignore_index=True
    )


def strokes(axes):
    """The separate strokes, as x0, y0, x1 and y1."""
    lines = [line.get_xydata() for line in axes.lines if line.get_solid_capstyle() == "butt"]
    return np.vstack([line.reshape(-1, 3, 2)[:, :2].reshape(-1, 4) for line in lines])


def row_labels(axes):
    """Each with the heading that it stands under, if any."""
    labels, heading = [], ""
    texts = (text for text in axes.texts if text.get_position()[0] < 0 and text.get_text())
    for text in sorted(texts, key=lambda text: text.get_position()[1]):
        if text.get_weight() == "bold":
            heading = f", {text.get_text()}"
        else:
            labels.append(text.get_text() + heading)
    return labels


def label_heights(axes):
    texts = (text for text in axes.texts if text.get_text() and text.get_weight() != "bold")
    return [y for x, y in (text.get_position() for text in texts) if x < 0]


def forest(figure):
    """By its label, each row's dot and bar."""
    panels = []
    for axes in figure.axes:
        bars, found = strokes(axes), dots(axes)
        bars = bars[np.argsort(bars[:, 1])]
        assert list(found["y"]) == list(bars[:, 1]) == label_heights(axes)
        panels.append(found.assign(low=bars[:, 0], high=bars[:, 2]).set_axis(row_labels(axes)))
    return pd.concat(panels)


def assert_forest(figure, table, units=1):
    drawn = forest(figure)
    wanted = table[["estimate", "conf_low", "conf_high"]].mul(units, axis=0)
    assert_allclose(drawn[["x", "low", "high"]], wanted, rtol=1e-9)
    return drawn


def assert_cloud(axes, x, y):
    wanted = pd.DataFrame({"x": np.asarray(x), "y": np.asarray(y)})
    drawn, wanted = (
        each.round(9).sort_values(["y", "x"]) for each in (dots(axes)[["x", "y"]], wanted)
    )
    assert_allclose(drawn, wanted, rtol=1e-7, atol=1e-8)


def curves(axes):
    return [line.get_xydata() for line in axes.lines]


def has_curve(axes, x, y):
    wanted = np.column_stack([x, y])
    return any(each.shape == wanted.shape and np.allclose(each, wanted) for each in curves(axes))


def footnote(figure):
    return " ".join(" ".join(text.get_text() for text in figure.texts).split())


def units_of(terms, data):
    return np.array([data[term].std() if term in NUMBERS else 1 for term in terms])


def assert_coefficients(fit, data):
    table = fr.table(fit).table.query("term != '(Intercept)'")
    drawn = assert_forest(fit.plot("coefficients"), table, units_of(table["term"], data))
    names = table["model"] + ":" + table["term"] if fit.classes else table["term"]
    assert list(drawn.index) == list(names)
    assert list(drawn["filled"]) == list(table["conf_low"] * table["conf_high"] > 0)


@reads("Fit.coefficients", "MultinomialFit.coefficients")
@pytest.mark.parametrize("family", [*FAMILIES, "multinomial"])
def test_coefficients(seed, family):
    assert_coefficients(*shuffled_fit(seed, family))


@reads()
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    "choice", [{"type": "HC3"}, {"cluster": "site"}, {"cluster": "firm"}, {"type": "NeweyWest"}]
)
def test_coefficients_with_a_robust_covariance(seed, family, choice):
    fit, data = shuffled_fit(seed, family)
    assert_coefficients(fit.with_vcov(**choice), data)


def test_the_gap_in_salary_is_drawn_as_r_has_it():
    fit = fr.lm("salary ~ rank + discipline + yrs.service + sex", fr.load_dataset("Salaries"))
    row = forest(fit.plot("coefficients")).loc["sexMale"]
    assert (row["low"], row["high"]) == pytest.approx((-2853, 12396), abs=0.5)  # R's confint
    assert not row["filled"]
    assert "sexMale" not in fr.report(fit).markdown().partition("exclude zero:")[2].split("\n")[0]


def test_a_searched_model_is_drawn_without_intervals_as_it_is_tabulated():
    path = fr.step(shuffled_fit(0)[0])
    assert forest(path.plot("coefficients"))[["low", "high"]].isna().all(axis=None)
    assert fr.table(path).table[["conf_low", "conf_high"]].isna().all(axis=None)


@reads(*(f"Fit.{k}" for k in ("diagnostics", "residuals", "qq", "scale_location", "leverage")))
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_residuals(seed, family):
    fit, _ = shuffled_fit(seed, family)
    link, standard = fit.predict(), fit.rstandard("pearson")
    shares = (np.arange(len(link)) + 0.5) / len(link)
    if family == "gaussian":
        quantiles = stats.norm.ppf(shares), np.sort(standard)
    else:
        quantiles = stats.halfnorm.ppf(shares), np.sort(abs(fit.rstandard("deviance")))
    wanted = {
        "residuals": (link, fit.resid("pearson")),
        "qq": quantiles,
        "scale_location": (link, np.sqrt(abs(standard))),
        "leverage": (fit.hatvalues(), standard),
    }
    for (kind, points), panel in zip(wanted.items(), fit.plot().axes, strict=True):
        assert_cloud(panel, *points)
        assert_cloud(fit.plot(kind).axes[0], *points)


@reads("Fit.binned")
def test_binned_residuals(seed):
    fit, _ = shuffled_fit(seed, "binomial")
    rows = pd.DataFrame({"p": fit.fitted, "gap": fit.resid("response")})
    means = rows.groupby(pd.qcut(rows["p"], 12)).mean()
    assert_cloud(fit.plot("binned").axes[0], means["p"], means["gap"])


@reads("MarginalMeans.means", "Pairs.pairs")
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_means_and_pairs(seed, family):
    means = shuffled_fit(seed, family)[0].emmeans("g", by="flag", type="response")
    drawn = assert_forest(means.plot(), means.table)
    assert list(drawn.index) == [f"g = {r.g}, flag = {r.flag:g}" for r in means.table.itertuples()]
    pairs = means.pairs()
    drawn = assert_forest(pairs.plot(), pairs.confint())
    assert list(drawn["filled"]) == list(pairs.table["p_value"] < 0.05)


@pytest.mark.parametrize(("count", "shown"), [(8, 24), (30, 90), (100, 240)])
def test_every_mean_is_drawn_or_the_figure_says_not(count, shown):
    fit, data = shuffled_fit(0)
    means = fit.emmeans("g", by="a", at={"a": list(np.linspace(0, data["a"].max(), count))})
    figure = means.plot()
    assert_forest(figure, means.table.head(shown))
    assert len({axes.get_xlim() for axes in figure.axes}) == 1
    assert ("Shown: 240 of 300 rows" in footnote(figure)) == (count == 100)


@reads("AverageSlopes.slopes")
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_slopes(seed, family):
    fit, data = shuffled_fit(seed, family)
    slopes = fit.avg_slopes()
    drawn = assert_forest(slopes.plot(), slopes.table, units_of(slopes.table["term"], data))
    assert list(drawn["filled"]) == list(slopes.table["p_value"] < 0.05)


@reads("Comparison.criterion", "Comparison.cp", "Comparison.error")
def test_a_comparison(seed):
    data, formula = shuffled_data(seed)
    terms = formula.removeprefix("y ~ ").split(" + ")
    models = {f"m{n}": "y ~ " + " + ".join(terms[:n]) for n in (6, 4, 7, 5)}
    found = fr.compare(models, data, criterion="cv")
    table, ranks = found.table, found.table["df"] - 1
    axes = found.plot("criterion").axes[0]
    assert_cloud(axes, ranks, table["cv_error"])
    assert list(dots(axes).query("filled")["x"]) == [ranks[found.recommended]]
    assert_some_of(found.plot("cp"), ranks, table["mallows_cp"])
    ordered = table.sort_values("cv_error")
    low, high = (ordered["cv_error"] + side * ordered["delta_se"] for side in (-1, 1))
    wanted = pd.DataFrame({"estimate": ordered["cv_error"], "conf_low": low, "conf_high": high})
    drawn = assert_forest(found.plot("error"), wanted)
    assert list(drawn.index) == list(ordered.index)
    assert list(drawn.index[drawn["filled"]]) == [found.recommended]


def assert_some_of(figure, x, y):
    """The lowest points, with a word if that is not all."""
    count = len(dots(figure.axes[0]))
    lowest = np.argsort(np.asarray(y))[:count]
    assert_cloud(figure.axes[0], np.asarray(x)[lowest], np.asarray(y)[lowest])
    assert (f"Shown: {count} of {len(y)}" in footnote(figure)) == (count < len(y))


@reads("CrossValidation.predictions", "CrossValidation.folds")
def test_a_cross_validation(seed):
    fit, data = shuffled_fit(seed)
    found = fr.cross_validate(fit, folds=6, seed=seed)
    assert_cloud(found.plot().axes[0], found.predictions, data["y"])
    axes = found.plot("folds").axes[0]
    assert_cloud(axes, found.table["fold"], found.table["mse"])
    assert has_curve(axes, [0, 1], [found.mse] * 2)
    fit, data = shuffled_fit(seed, "binomial")
    found = fr.cross_validate(fit, seed=seed)
    rows = pd.DataFrame({"p": found.predictions, "y": data["y"]})
    means = rows.groupby(pd.qcut(rows["p"], 10)).mean()
    assert_cloud(found.plot().axes[0], means["p"], means["y"])


@reads("Stepwise.path")
def test_a_stepwise_path(seed):
    fit, _ = shuffled_fit(seed)
    path = fr.step(fit.update(". ~ 1"), scope=fit.formula, direction="forward")
    axes, table = path.plot().axes[0], path.table
    # R's trace leaves a constant out of AIC.
    assert_allclose(dots(axes)["x"], table["AIC"] - table["AIC"].iloc[-1] + fr.AIC(path.fit))
    assert row_labels(axes) == ["Start", *table["Step"][1:]]


@reads("BestSubsets.criterion", "BestSubsets.cp", "BestSubsets.subsets")
def test_best_subsets(seed):
    data, formula = shuffled_data(seed)
    found = fr.best_subsets(formula, data)
    table, axes = found.table, found.plot().axes[0]
    assert_cloud(axes, table["size"], table["bic"])
    assert list(dots(axes).query("filled")["y"]) == [table["bic"].min()]
    assert_some_of(found.plot("cp"), table["coefficients"], table["mallows_cp"])
    axes = found.plot("subsets").axes[0]
    assert members(axes) == [set(terms) for terms in table["terms"]]


def members(axes):
    """The terms of each column of a grid."""
    labels, found = row_labels(axes), dots(axes)
    columns = range(round(axes.get_xlim()[1] + 0.5))
    return [{labels[int(row)] for row in found["y"][found["x"] == at]} for at in columns]


@reads("Lasso.error", "Lasso.path")
def test_a_lasso(seed):
    data, formula = shuffled_data(seed)
    found = fr.lasso(formula, data)
    table, axes = found.table, found.plot().axes[0]
    x, errors, ses = np.log(table["lambda"]), table["cv_error"], table["cv_se"]
    assert has_curve(axes, x, errors)
    assert_allclose(strokes(axes), np.column_stack([x, errors - ses, x, errors + ses]))
    assert_cloud(
        axes, [np.log(found.lambda_chosen)], errors[table["lambda"] == found.lambda_chosen]
    )
    spreads = fr.lm(formula, data).model_matrix.iloc[:, 1:].std(ddof=0)
    axes = found.plot("path").axes[0]
    for column in spreads.index[found.path[spreads.index].any()]:
        assert has_curve(axes, x, found.path[column] * spreads[column])
    for text, leader in zip(axes.texts, curves(axes)[-len(axes.texts) :], strict=True):
        end = found.path[text.get_text()].iloc[-1] * spreads[text.get_text()]
        assert leader[0, 1] == pytest.approx(np.clip(end, *axes.get_ylim()))


@reads("MrmrResult.relevance")
def test_mrmr(seed):
    data, formula = shuffled_data(seed, rows=600)
    found = fr.mrmr(formula, data)
    axes, table = found.plot().axes[0], found.table.query("relevance > 0")
    assert row_labels(axes) == list(table["feature"])
    assert_allclose(strokes(axes)[:, 2], [*table["relevance"], *table["redundancy"]])


@reads("VipResult.vip", "VipResult.profile", "VipResult.components")
def test_vip(seed):
    data, formula = shuffled_data(seed)
    found = fr.pls_vip(formula, data)
    drawn, curve = forest(found.plot()), found.error_curve
    assert drawn["x"].to_dict() == found.table.set_index("feature")["vip"].to_dict()
    assert set(drawn.index[drawn["filled"]]) == set(found.selected)
    assert has_curve(found.plot("profile").axes[0], range(7), found.vip)
    axes = found.plot("components").axes[0]
    assert_cloud(axes, curve.index, curve["mse"])
    assert_allclose(strokes(axes)[:, 3], curve["mse"] + curve["cv_se"])
    assert list(dots(axes).query("filled")["x"]) == [found.n_components]


@reads("Average.importance")
def test_importance(seed):
    data, formula = shuffled_data(seed)
    found = fr.average(fr.best_subsets(formula, data))
    assert forest(found.plot())["x"].to_dict() == found.importance.to_dict()


@cache
def study_of(seed):
    data, formula = shuffled_data(seed)
    return fr.select(formula, data, repeats=1)


@reads("Study.curve", "Study.error", "Study.stability", "Study.terms")
def test_a_study(seed):
    study = study_of(seed)
    axes, table = study.plot().axes[0], study.table
    for method in study.stability:
        own = study.curve[study.curve["method"] == method]
        assert has_curve(axes, own["size"], own["cv_error"])
    assert list(dots(axes)["x"]) == [len(study.selected)]
    drawn = forest(study.plot("error"))
    near = drawn["x"].notna().to_numpy()
    assert_allclose(drawn["x"][near], table["cv_error"][near])
    assert list(table["method"][drawn["filled"].to_numpy()]) == [study.recommended]
    axes = study.plot("stability").axes[0]
    shares = study.stability.loc[row_labels(axes)].to_numpy().ravel()
    bars = strokes(axes)[len(shares) :]
    assert_allclose((bars[:, 2] - bars[:, 0]) / 0.9, shares, atol=1e-9)
    written = [text.get_text() for text in axes.texts if "%" in text.get_text()]
    assert written == [f"{share:.0%}" for share in shares]
    chosen = [set(study.chosen[method]) for method in study.stability]
    assert members(study.plot("terms").axes[0]) == chosen


def test_a_plot_says_when_it_leaves_terms_out():
    x = np.random.default_rng(0).normal(size=(300, 26))
    data = pd.DataFrame(x[:, :25]).add_prefix("x").assign(y=x.sum(axis=1))
    study = fr.select("y ~ .", data, methods=["lasso", "pls_vip"], repeats=1, folds=3)
    for kind in ("stability", "terms", "vip", "coefficients"):
        assert "Shown: 20 of 25" in footnote(study.plot(kind))


def test_no_kind_of_chart_goes_unread():
    borrowers = (fr.Summary, fr.Diagnosis)  # which have their fit's plots
    kinds = {
        f"{owner.__name__}.{kind}"
        for owner, shown in PRESENTATIONS.items()
        for kind in shown.plots
        if owner not in borrowers
    }
    assert kinds == READ


def test_cases_are_drawn_alike_in_cells_and_one_to_a_row():
    cells = pd.DataFrame(
        {"x": [0, 1, 5, 0, 1, 5], "y": [0, 0, 0, 1, 1, 1], "n": [90, 20, 2, 30, 25, 6]}
    )
    grouped = fr.glm("y ~ x", cells, "binomial", weights="n")
    single = fr.glm("y ~ x", cells.loc[cells.index.repeat(cells["n"])], "binomial")
    first, second = (
        forest(fit.plot("coefficients"))[["x", "low", "high"]] for fit in (grouped, single)
    )
    assert_allclose(first, second, rtol=1e-5)
