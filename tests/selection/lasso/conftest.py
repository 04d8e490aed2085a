import pandas as pd
import pytest
from parity import FIXTURES


@pytest.fixture
def read():
    def table(name):
        folder = "spectra" if name == "gasoline" else "data"
        return pd.read_csv(FIXTURES / folder / f"{name}.csv").filter(regex="^(?!Unnamed)")

    return table
