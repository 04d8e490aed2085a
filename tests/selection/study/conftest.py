import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def noise():
    def draw(seed, rows, columns):
        rng = np.random.default_rng([seed, rows, columns])
        data = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
        return data.assign(y=rng.normal(size=rows))

    return draw


@pytest.fixture
def signal(noise):
    def draw(rows=300, columns=10, seed=0):
        data = noise(seed, rows, columns)
        return data.assign(y=data["y"] + 2 * data["x1"] - 2 * data["x4"])

    return draw
