"""`tidy(exponentiate=True)`. broom's table is from fixtures/record_diagnosis.R."""

import json

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES

import featreport as fr


def test_ratios_are_brooms():
    theirs = pd.DataFrame(json.loads((FIXTURES / "expected/diagnosis.json").read_bytes())["ratios"])
    fit = fr.glm("low ~ lwt + smoke", fr.load_dataset("birthwt"), "binomial")
    ours = fit.tidy(conf_int=True, exponentiate=True)
    np.testing.assert_allclose(ours.iloc[:, 1:], theirs.iloc[:, 1:], rtol=1e-8)


def test_a_coefficient_that_is_no_logarithm_earns_a_warning(mtcars, recwarn):
    fr.lm("log(mpg) ~ wt", mtcars).tidy(exponentiate=True)
    assert not recwarn
    with pytest.warns(fr.FeatreportWarning, match="not a ratio"):
        fr.lm("mpg ~ wt", mtcars).tidy(exponentiate=True)
