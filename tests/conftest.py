import json

import pytest
from hypothesis import settings
from parity import FIXTURES

import featreport as fr

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--without-r-packages",
        default="",
        help="R packages, between commas, that this R cannot have. Skips the checks that need one.",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except fr.RUnavailableError as error:
        for name in item.config.getoption("--without-r-packages").split(","):
            if f"needs the R package {name}." in str(error):
                pytest.skip(f"needs the R package {name}")
        raise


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
