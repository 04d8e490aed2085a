"""The figures that R gives for the study, to 1e-12."""

import pytest

import featreport as fr
from featreport.cli.demo import airquality_study

SUMMED = {
    "Temp ~ Ozone": (-106.993794824394, 746.187677405374),
    "Temp + Wind ~ Ozone": (-106.993366863832, 753.590711437736),
    "Temp + Wind + Solar.R ~ Ozone": (-106, 1310.33092056826),
}


@pytest.mark.parametrize("formula", SUMMED)
def test_cp_and_aic(air, formula):
    complete, (cp, aic) = air.dropna(), SUMMED[formula]
    linear, gaussian = fr.lm(formula, complete), fr.glm(formula, complete)
    assert (len(air), linear.nobs) == (153, 111)
    assert fr.cp(linear, fr.lm(list(SUMMED)[2], complete)) == pytest.approx(cp, rel=1e-12)
    assert [fr.AIC(linear), fr.AIC(gaussian), gaussian.summary().aic] == pytest.approx(
        [aic] * 3, rel=1e-12
    )


def test_adjusted_r_squared_of_the_simulated_rows():
    fit = fr.lm("Y ~ Y_Hat", fr.load_dataset("simulated"))
    assert fit.summary().adj_r_squared == pytest.approx(0.575696015489902, rel=1e-12)


def test_the_demo_comparisons():
    summed, nested = airquality_study().values()
    assert summed.best is None
    assert "different responses" in summed.reason
    assert summed.table["cp"].tolist() == pytest.approx(
        [cp for cp, _ in SUMMED.values()], rel=1e-12
    )
    assert nested.best == "Temp ~ Ozone"
    expected = {
        "adj_r_squared": [0.483262487242, 0.486314086144, 0.485828561861],
        "mallows_cp": [2.543986135204, 2.898017239524, 4],
        "aic": [746.187677405374, 746.507173782913, 747.579473331403],
    }
    for name, values in expected.items():
        assert nested.table[name].tolist() == pytest.approx(values, rel=1e-12)
