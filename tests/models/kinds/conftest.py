import json
import re

import pytest
from parity import FIXTURES

_NUMBER = re.compile(r"\d+\.(\d+)(e[-+]\d+)?")


@pytest.fixture(scope="session")
def recorded():
    """What fixtures/record_kinds.R recorded."""
    return json.loads((FIXTURES / "expected/kinds.json").read_bytes())


@pytest.fixture(scope="session")
def prints_like():
    """The same text after the call. R stops short of the maximum, which can move a last digit."""

    def check(ours, theirs):
        ours, theirs = (
            re.sub(r"\s*Call:.*?\n\n", "", str(text), flags=re.DOTALL).rstrip()
            for text in (ours, theirs)
        )
        assert re.sub(r"\d", "0", ours) == re.sub(r"\d", "0", theirs)
        assert _NUMBER.sub("", ours) == _NUMBER.sub("", theirs)
        for one, other in zip(_NUMBER.finditer(ours), _NUMBER.finditer(theirs), strict=True):
            unit = float(f"1{other[2] or ''}") * 10.0 ** -len(other[1])
            assert float(one[0]) == pytest.approx(float(other[0]), abs=1.01 * unit, rel=2e-6)

    return check
