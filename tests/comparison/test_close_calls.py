"""When a comparison is too close to call."""

import numpy as np
import pandas as pd
import pytest

import featreport as fr


def test_close_calls_are_judged_by_paired_differences():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["x", "z", "e"])
    data["y"] = 0.16 * data["x"] + data["e"]
    result = fr.compare(["y ~ 1", "y ~ x"], data, criterion="cv")
    null = result.table.loc["y ~ 1"]
    assert null["delta_se"] < null["cv_se"] / 3
    losses = [(data["y"] - fr.cross_validate(fit).predictions) ** 2 for fit in result.fits.values()]
    assert null["delta_se"] == pytest.approx((losses[0] - losses[1]).sem())
    assert "too close" not in result.verdict
    assert "too close" not in fr.compare(["y ~ 1", "y ~ x"], data, criterion="adjr2").verdict
    close = fr.compare(["y ~ x", "y ~ x + z"], data).verdict
    assert close.endswith("too close to call. Use y ~ x, the simpler of the two.")
