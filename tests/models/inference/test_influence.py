"""A glm's influence as R 4.6 has it, from fixtures/record_influence.R."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from parity import FIXTURES

import featreport as fr

CASES = json.loads((FIXTURES / "expected/influence.json").read_bytes())["cases"]


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["call"]["family"])
def test_each_row_is_rs(case):
    options = dict(case["call"])
    fit = fr.glm(options.pop("formula"), fr.load_dataset(options.pop("dataset")), **options)
    r = {name: np.array(values, float) for name, values in case["rows"].items()}
    near = 1e-6 if options["family"] == "negbin" else 1e-9  # glm.nb stops short of the maximum
    augmented = fit.augment().iloc[fit.influence.rows]
    tests = fit.diagnose().tests.set_index("test")["statistic"]
    for ours, theirs in [
        (fit.rstandard(), r["rstandard"]),
        (fit.rstandard("deviance"), r["deviance"]),
        (fit.rstudent(), r["rstudent"]),
        (augmented[".sigma"], r["sigma"]),
        (augmented[".std_resid"], r["deviance"]),  # broom asks for that type
        (tests["Largest studentised residual (Bonferroni)"], abs(r["rstudent"]).max()),
    ]:
        assert_allclose(ours, theirs, rtol=0, atol=near)


def test_a_rare_event_of_a_sound_model_is_not_called_an_outlier():
    """Its Pearson residual is beyond any normal's, so the judgement cannot rest on that."""
    alarms = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=100)
        data = pd.DataFrame({"x": x, "y": rng.logistic(size=100) < 2.5 * x})
        found = fr.glm("y ~ x", data, "binomial").diagnose()
        tests = found.tests.set_index("test")["p_value"]
        alarms += tests["Largest studentised residual (Bonferroni)"] < 0.01
        assert "outlier" not in found.table["finding"]["influence"]
    assert alarms > 10
