import json

import pytest
from hypothesis import settings
from parity import FIXTURES

import featreport as fr

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def r_says():
    """What fixtures/record_examples.R recorded."""
    return json.loads((FIXTURES / "expected/examples.json").read_bytes())


@pytest.fixture
def air():
    return fr.load_dataset("airquality")


@pytest.fixture
def mtcars():
    return fr.load_dataset("mtcars")
