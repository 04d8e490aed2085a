"""A term that a factor absorbs has no estimate, whichever column R happens to drop."""

import numpy as np
import pandas as pd
import pytest
from sections import column, verdict

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def panel(seed=0, firms=6, years=8):
    rng = np.random.default_rng(seed)
    firm, year = np.indices((firms, years, 3)).reshape(3, -1)[:2]
    x, w, noise = rng.normal(size=(3, len(firm)))
    z, level = rng.normal(size=(2, firms))[:, firm]
    data = pd.DataFrame({"firm": firm, "year": year, "x": x, "w": w, "y": x + level + noise})
    return data.assign(
        z=z * 10.0 ** rng.integers(-4, 5),
        region=np.array(list("abc"))[firm % 3],
        age=year + rng.permutation(firms)[firm] ** 2,
        total=x + 1000 * w,
        yes=data["y"] > 0,
        grade=rng.choice(list("uvw"), len(firm)),
    )


def shown(fit):
    return fr.table(fit).table.set_index("term")["estimate"]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("absorbed", ["z", "region", "age", "poly(z, 2)"])
def test_in_any_order_an_absorbed_term_has_no_figure_and_the_rest_are_sound(seed, absorbed):
    data, terms = panel(seed), ["x", "factor(firm)", "factor(year)"]
    order = np.random.default_rng(seed).permutation([*terms, absorbed])
    fit = fr.lm("y ~ " + " + ".join(order), data)
    estimates = shown(fit)
    assert estimates[estimates.index.str.startswith(absorbed)].isna().all()
    # Whatever has a figure has that of the model without the absorbed term.
    sound = fr.lm("y ~ " + " + ".join(terms), data).coef
    assert estimates.dropna().to_numpy() == pytest.approx(sound[estimates.dropna().index], 1e-7)
    assert "x" in estimates.dropna()
    assert absorbed in verdict(fit).partition("not estimable")[0]
    drawn = [text.get_text() for text in fit.plot("coefficients").axes[0].texts]
    assert drawn == [term for term in estimates.dropna().index if term != "(Intercept)"]


@pytest.mark.parametrize("formula", ["z + x + factor(firm)", "x + factor(firm) + z"])
@pytest.mark.parametrize("route", ["dense", "levels", "scanned", "binomial", "multinomial"])
def test_every_route_says_so(formula, route, tmp_path):
    data = panel(firms=600 if route == "levels" else 6)
    if route == "scanned":
        data.to_parquet(tmp_path / "panel.parquet")
        data = fr.scan(tmp_path / "panel.parquet", block_rows=50)
    left = {"binomial": "yes", "multinomial": "grade"}.get(route)
    fit = fr.glm(f"{left} ~ {formula}", data, route) if left else fr.lm(f"y ~ {formula}", data)
    assert (fit.frame.is_scanned, bool(fit.design.coded)) == (route == "scanned", route == "levels")
    made = fr.table(fit, stars=True)
    assert set(made.to_frame().set_index("Term").loc["z"]) == {"not estimable"}
    for text in (made.block.note, verdict(fit)):
        assert "z is not estimable: factor(firm) absorbs it." in text


def test_r_s_figures_stay_and_the_summary_adds_a_note():
    fit = fr.lm("y ~ z + x + factor(firm)", panel())
    means = (
        panel()
        .assign(rest=lambda d: d.y - fit.coef["x"] * d.x)
        .groupby("firm")[["rest", "z"]]
        .mean()
    )
    gap = means.loc[5] - means.loc[0]
    assert fit.coef["z"] == fit.tidy()["estimate"][1] == pytest.approx(gap["rest"] / gap["z"])
    assert "not estimable" in str(fit.summary()) and "estimable" not in fit.summary().printout
    assert column(fit, "Estimate")["z"] == "not estimable"


@pytest.mark.parametrize(
    ("right", "sentence"),
    [
        ("x + z + w + total", "total is aliased with x and w, whose estimates include its effect."),
        ("x + w + I(2 * x)", "I(2 * x) is aliased with x, whose estimate includes its effect."),
        ("x + I(0 * w)", "I(0 * w) has no estimate: it is 0 in every row."),
        ("x + I(0 * w + 3)", "no estimate for I(0 * w + 3), with the same value in every row."),
        ("x + region + factor(firm %% 3)", "factor(firm%%3) is aliased with region,"),
    ],
)
def test_other_aliasing_names_its_columns(right, sentence):
    fit = fr.lm(f"y ~ {right}", panel())
    for text in (
        verdict(fit),
        fr.table(fit).block.note,
        str(fit.diagnose().table["finding"].sum()),
    ):
        assert sentence in text
    assert shown(fit).to_numpy() == pytest.approx(fit.coef.to_numpy(), nan_ok=True)


def test_an_average_and_a_hypothesis_draw_no_conclusion_about_it():
    data = panel()
    fit = fr.lm("y ~ z + x + factor(firm)", data)
    for source in (fr.compare([fit, fit.update(". ~ . + w")]), fr.best_subsets(fit.formula, data)):
        mean = fr.average(source)
        assert list(mean.coef.dropna().index) == [name for name in ("x", "w") if name in mean.coef]
        assert "z is not estimable" in mean.verdict and mean.verdict.endswith("zero for x.")
    later = fr.average(fr.compare(["y ~ z + x", "y ~ x + factor(firm) + z"], data))
    assert np.isnan(later.coef["z"]) and not later.as_in_r()[0].isna().any(axis=None)
    assert "adds z" not in fr.step(fit).verdict
    with pytest.warns(fr.FeatreportWarning, match="The data do not determine z, "):
        test = fit.hypothesis("z = 0")
    assert "reject" not in verdict(test) and "reject" in fit.hypothesis("x = 0").verdict


@pytest.mark.parametrize("seed", range(10))
def test_with_empty_cells_every_figure_shown_is_a_contrast_of_cells_with_rows(seed):
    rng = np.random.default_rng(seed)
    a, b = np.indices((3, 3, 4)).reshape(3, -1)[:2]
    data = pd.DataFrame({"a": a, "b": b, "y": rng.normal(size=36)})
    data = data[~np.isin(3 * a + b, rng.choice(9, 2, False))].astype({"a": str, "b": str})
    means = data.groupby(["a", "b"])["y"].mean().unstack().to_numpy()
    by_a, by_b = means[1:, 0] - means[0, 0], means[0, 1:] - means[0, 0]
    crossed = means[1:, 1:] - means[1:, :1] - by_b
    expected = np.array([means[0, 0], *by_a, *by_b, *crossed.T.ravel()])
    assert shown(fr.lm("y ~ a * b", data)).to_numpy() == pytest.approx(expected, nan_ok=True)


def test_an_average_minds_only_the_aliasing_of_the_models_that_it_keeps():
    data = panel().query("not (region == 'b' and grade == 'u')")
    subsets = fr.best_subsets("x ~ region * grade + y", data)
    assert fr.average(subsets).coef.isna().any()
    near = fr.average(subsets, delta=12)
    assert near.coef.notna().all() and "regionb" in near.coef and not near.notes
