"""Every call in fixtures/cases.tsv against R's recorded answers.

Whatever is not listed here by case is compared, to the tolerance that R's answer implies.
"""

import json

import pytest
from parity import (
    DIVERGED,
    FIXTURES,
    PERFECT,
    SEPARATION,
    SKIP,
    TOLERANCE,
    differences,
    recorded_cases,
    run_call,
    tolerance,
    warning_differences,
    warnings_heard,
    warnings_like_rs,
)

import featreport as fr

EXPECTED = json.loads((FIXTURES / "expected/models.json").read_bytes())["cases"]
PACKAGES = json.loads((FIXTURES / "expected/models-packages.json").read_bytes())["cases"]
for name, numbers in PACKAGES.items():
    if numbers:
        EXPECTED[name]["numbers"] |= numbers
CASES = recorded_cases()

# The quantities, their tolerance, and the cases.
EXEMPTIONS = [
    # Deliberate differences, whose right values test_departures_from_r.py holds.
    (["robust"], SKIP, "lm_weights0 glm_poisw0 glm_gaussw0 mtcars_50 esoph_6"),  # zero weights
    (["robust"], SKIP, "mtcars_4 mtcars_32 esoph_1 birthwt_4 quine_1 everyday_1"),  # leverage 1
    (["robust"], SKIP, "everyday_2 everyday_3 everyday_11 everyday_21 everyday_24 everyday_25"),
    (["robust"], SKIP, "everyday_41 everyday_45"),
    (["predict"], SKIP, "mtcars_33 everyday_7 everyday_22 everyday_23 everyday_28"),  # new rows
    (["drop1", "printed drop1"], SKIP, "mtcars_53"),  # R forgets the offset
    # R gives these no dispersion in an empty model.
    (["influence", "predict"], SKIP, "mtcars_55"),
    (["predict"], SKIP, "mtcars_77"),
    # R's answer is rounding error: a perfect fit, or a term with no degrees of freedom.
    (["vif", "robust"], SKIP, "mtcars_57"),
    (["robust"], SKIP, "mtcars_58"),
    (["tests", "figures", "influence", "anova", "drop1"], SKIP, "women_2"),
    (["printed summary", "printed anova", "printed drop1"], SKIP, "women_2"),
    (["printed drop1"], SKIP, "glm_alias"),
    # Separation: each step magnifies the last one's rounding, and some figures are 0 / 0.
    (["figures", "drop1", "robust"], 1e-5, "glm_separation"),
    (["figures"], 1e-5, "iris_11"),
    (["confint", "robust"], SKIP, "mtcars_67"),
    (["tests"], 1e-8, "glm_separation mtcars_67"),  # R's own move by 7e-9 if the rows are shuffled
]
# What we say at the fit, beyond R's warnings.
FIT_WARNINGS = {
    SEPARATION: "glm_separation mtcars_67 iris_11 birthwt_4",
    DIVERGED: "mtcars_85",
    "fitted probabilities numerically 0 or 1": "mtcars_85",
    PERFECT: "women_2",
    "all but the first are merged": "glm_facresp3 iris_11",
}
# What we say in computing the other quantities.
LATER_WARNINGS = {
    "No intercept: variance inflation": "lm_nest mtcars_8 mtcars_9 iris_6",
    "prediction intervals are for new rows of weight 1": (
        "lm_weights lm_weights0 mtcars_49 mtcars_50 mtcars_51 mtcars_52 airquality_11 cars_2 "
        "LifeCycleSavings_2 hills_1 everyday_37"
    ),
    "did not converge for one of the table's models": "glm_separation mtcars_71",
    "A refit did not converge in the profile": "mtcars_85 iris_11",
    "The profile likelihood sets no bound": "mtcars_85 faithful_3 birthwt_4",
    "The counts are overdispersed": (
        "glm_esoph glm_pois glm_poissqrt airquality_19 esoph_4 esoph_6 InsectSprays_2 birthwt_5 "
        "quine_2 ships_1 Insurance_2 menarche_2"
    ),
    "beyond boundary knots": "cars_7",
}


def exemptions(case):
    return {
        name: allowed
        for names, allowed, cases in EXEMPTIONS
        if case in cases.split()
        for name in names
    }


def listed_for(case, table):
    return {words for words, cases in table.items() if case in cases.split()}


def departures(case, call, data):
    expected = EXPECTED[case]
    with warnings_heard() as at_fit:
        fit = run_call(call, data)
    with warnings_heard() as later:
        found = differences(fit, data, expected, exemptions(case))
    required = warnings_like_rs(expected) | listed_for(case, FIT_WARNINGS)
    found += warning_differences(at_fit, required)
    found += warning_differences(later, listed_for(case, LATER_WARNINGS))
    return found + [f"kept but not raised: {each}" for each in fit.warnings if each not in at_fit]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_matches_r(case):
    found = departures(case["id"], case["call"], case["data"])
    assert not found, "\n".join(found)


def test_the_counts_that_the_readme_gives():
    allowed, printed = [], []
    for case, expected in EXPECTED.items():
        exempt = exemptions(case)
        allowed += [max(tolerance(expected, n), exempt.get(n, 0)) for n in expected["numbers"]]
        printed += [f"printed {name}" in exempt for name in expected["printed"]]
    skipped = allowed.count(SKIP)
    widened = sum(each > TOLERANCE for each in allowed) - skipped
    assert [case["id"] for case in CASES] == list(EXPECTED)
    assert (len(CASES), len(allowed), widened, skipped) == (335, 4495, 61, 38)
    assert (len(printed), sum(printed)) == (1338, 5)


def test_the_comparison_notices_a_small_change():
    cars = fr.load_dataset("mtcars")
    cars.loc["Valiant", "mpg"] += 1e-5
    found = departures("lm_basic", CASES[0]["call"], cars)
    assert any(line.startswith("coef") for line in found)
    cars.loc["Valiant", "mpg"] += 0.1
    found = departures("lm_basic", CASES[0]["call"], cars)
    assert any(line.startswith("printed summary") for line in found)


def test_the_comparison_notices_a_warning_too_many_or_too_few():
    assert warning_differences(["separation: bogus"], set())
    assert warning_differences([], {SEPARATION})
    assert not warning_differences(["separation: real"], {SEPARATION})
