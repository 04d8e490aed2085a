import numpy as np
import pytest

from featreport.formula.design import levels
from featreport.models.inference.hypotheses import wald
from featreport.models.inference.robust import sandwich


@pytest.fixture
def route(monkeypatch):
    """Sends even small fits down the route for large ones, or keeps them all dense."""

    def choose(is_coded):
        monkeypatch.setattr(levels, "LEAST_WORK", 0 if is_coded else np.inf)

    monkeypatch.setattr(sandwich, "_MOST_DENSE_WORK", 0)
    monkeypatch.setattr(wald, "_MOST_ROW_CELLS", 0)
    monkeypatch.setattr(wald, "_FEW_ROWS", 5)
    choose(True)
    return choose
