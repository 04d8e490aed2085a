"""What R printed for every call in fixtures/cases.tsv: print, summary, anova and drop1."""

import json

import pytest
from parity import FIXTURES, recorded_cases, run_call

import featreport as fr
from featreport.rcheck.printed.check import check_script, load_printout

EXPECTED = json.loads((FIXTURES / "expected/models.json").read_bytes())["cases"]
# Perfect fits, a statistic that is zero, and a slip of R's.
PARTLY_CHECKED = {"glm_alias", "mtcars_53", "mtcars_57", "mtcars_58", "women_2"}

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


@pytest.mark.parametrize("case", recorded_cases(), ids=lambda case: case["id"])
def test_rs_own_printout_passes_from_its_call_alone(case):
    text = "\n".join(EXPECTED[case["id"]]["printed"].values())
    check = check_script(load_printout(text), case["data"], {}, 1e-8)
    assert check.ok, check
    assert not check.unread
    assert bool(check.unchecked) == (case["id"] in PARTLY_CHECKED), check


def test_a_changed_digit_fails_an_assertion():
    case = recorded_cases()[0]
    fit, text = run_call(case["call"], case["data"]), EXPECTED[case["id"]]["printed"]["summary"]
    fr.assert_matches_r(fit, against=text)
    with pytest.raises(AssertionError, match="estimate: wt"):
        fr.assert_matches_r(fit, against=text.replace("-3.87783", "-3.87784"))
