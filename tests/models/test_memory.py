import gc
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest

import featreport as fr


@pytest.mark.parametrize(
    "fit", [fr.lm, lambda *given: fr.glm(*given, "binomial")], ids=["lm", "glm"]
)
def test_a_fit_needs_at_most_twice_its_design_matrix(fit):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200_000, 30))).add_prefix("x")
    data["y"] = (rng.logistic(size=len(data)) < data["x0"]).astype(float)
    fit("y ~ x0", data[:50])  # imports
    tracemalloc.start()
    try:
        str(fit("y ~ .", data).summary())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / (data.size * 8) < 2


def test_a_dropped_fit_frees_its_matrix_at_once(mtcars):
    gc.disable()
    try:
        fit = fr.lm("mpg ~ wt", mtcars)
        fit.augment()
        matrix = weakref.ref(fit.design.matrix)
        del fit
        assert matrix() is None
    finally:
        gc.enable()
