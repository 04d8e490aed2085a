"""What plots draw, against the textbook formulas."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import featreport as fr
from featreport.reporting.presentation import plots_of


def points(axes, marker="o"):
    lines = [line.get_xydata() for line in axes.lines if line.get_marker() == marker]
    found = np.vstack(lines)
    return found[np.lexsort(found.round(9).T)]


def assert_points(axes, x, y):
    wanted = np.column_stack([x, y])
    np.testing.assert_allclose(points(axes), wanted[np.lexsort(wanted.round(9).T)], atol=1e-9)


def test_the_four_diagnostics(mtcars):
    x, y = np.column_stack([np.ones(32), mtcars.wt, mtcars.hp]), mtcars.mpg.to_numpy()
    hat = x @ np.linalg.pinv(x)
    fitted, leverage = hat @ y, hat.diagonal()
    residuals = y - fitted
    standard = residuals / np.sqrt(residuals @ residuals / 29 * (1 - leverage))
    first, second, third, fourth = fr.lm("mpg ~ wt + hp", mtcars).plot().axes
    assert_points(first, fitted, residuals)
    assert_points(second, stats.norm.ppf((np.arange(32) + 0.5) / 32), np.sort(standard))
    assert_points(third, fitted, np.sqrt(abs(standard)))
    assert_points(fourth, leverage, standard)
    assert fourth.texts[0].get_text() == "Chrysler Imperial"


@pytest.mark.live_r
def test_the_trend_is_r_s_lowess(mtcars):
    script = "m <- lm(mpg ~ wt + hp, mtcars); cat(lowess(fitted(m), resid(m))$y)"
    said = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    _, _, line, *_ = fr.lm("mpg ~ wt + hp", mtcars).plot("residuals").axes[0].lines
    trend = line.get_ydata()
    np.testing.assert_allclose(trend, np.array(said.stdout.split(), float), atol=1e-5)


@pytest.mark.live_r
def test_a_glm_s_trend_is_not_robust_as_in_r(mtcars):
    script = (
        "m <- glm(am ~ wt, binomial, mtcars); "
        "cat(lowess(predict(m), resid(m, 'pearson'), iter = 0)$y)"
    )
    said = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    _, _, line, *_ = fr.glm("am ~ wt", mtcars, "binomial").plot("residuals").axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), np.array(said.stdout.split(), float), atol=1e-5)


def test_binned_residuals_keep_tied_probabilities_together():
    data = {"g": np.repeat(["a", "b"], 50), "y": np.r_[np.arange(50) < 10, np.arange(50) < 35]}
    assert_points(fr.glm("y ~ g", data, "binomial").plot("binned").axes[0], [0.2, 0.7], [0, 0])


def test_slopes_are_per_standard_deviation_but_indicators_are_not(mtcars):
    fit = fr.lm("mpg ~ wt + am", mtcars)
    sizes = [fit.coef["wt"] * mtcars.wt.std(), fit.coef["am"]]
    assert_points(fit.plot("coefficients").axes[0], sizes, [0, 1])


def test_cp_is_drawn_against_the_number_of_coefficients():
    axes = fr.best_subsets("y ~ .", fr.load_dataset("cement")).plot("cp").axes[0]
    assert points(axes)[0] == pytest.approx([3, 2.68], abs=0.005)  # Hald's {x1, x2}


def test_a_study_has_the_plots_of_all_its_methods(study):
    own = study.curve.query("method == @study.recommended")
    lines = [line.get_xydata().tolist() for line in study.plot().axes[0].lines]
    assert own[["size", "cv_error"]].to_numpy().tolist() in lines
    drawn = points(study.plot("error").axes[0])
    np.testing.assert_allclose(drawn[drawn[:, 1] < 8, 0], study.table["cv_error"][:8])
    assert list(study.plot("vip").axes[0].lines[0].get_xdata()) == [1, 1]
    shares = [
        text.get_text() for text in study.plot("stability").axes[0].texts if "%" in text.get_text()
    ]
    assert shares[:5] == [f"{share:.0%}" for share in study.stability.iloc[0]]
    for kind in plots_of(study).keys() - {"binned", "components"}:
        image = io.BytesIO()
        study.plot(kind).savefig(image, format="png", dpi=40)
        assert image.getvalue().startswith(b"\x89PNG")


def test_a_plot_that_cannot_be_made_says_why(mtcars):
    fit = fr.lm("mpg ~ wt", mtcars)
    for result, kind, message in [
        (fit, "residual", "Did you mean 'residuals'"),
        (fit, "binned", "for binomial models"),
        (fr.anova(fit), None, "has no plots"),
        (fr.compare([fit]), "error", "folds=10"),
        (fr.compare(["mpg ~ wt", "hp ~ wt"], mtcars), None, "cannot be ranked"),
    ]:
        with pytest.raises(fr.FeatreportError, match=message):
            result.plot(kind)


@pytest.mark.parametrize("seed", range(8))
def test_outliers_and_the_point_of_highest_leverage_are_named_apart(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(2, 60))
    x[:4], y[:4] = [2, 2.01, 2.02, 9], [9, 9.01, 9.02, 2]
    fit = fr.lm("y ~ x", pd.DataFrame({"x": x, "y": y}, [f"long row name {i}" for i in range(60)]))
    figure = fit.plot("leverage")
    figure.draw_without_rendering()
    texts = figure.axes[0].texts
    wanted = {*fit.cooks_distance().nlargest(3).index, fit.hatvalues().idxmax()}
    assert {text.get_text() for text in texts} == wanted
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for at, a in enumerate(boxes) for b in boxes[:at])
