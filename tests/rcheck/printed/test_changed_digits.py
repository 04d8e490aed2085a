"""One changed digit in any figure fails. The figures are found here by a plainer rule than ours.

A seeded few of each print-out are changed. FEATREPORT_EXAMPLES=1000 changes them all.
"""

import json
import os
import random
import re

import pytest
from parity import FIXTURES, recorded_cases, run_call
from printed_study import STUDY, study_fits

from featreport.core.errors import FeatreportError
from featreport.rcheck.printed.check import load_printout
from featreport.rcheck.printed.matching import match_fits

EXPECTED = json.loads((FIXTURES / "expected/models.json").read_bytes())["cases"]
EXAMPLES = int(os.environ.get("FEATREPORT_EXAMPLES", 0))
# Perfect fits and the like, some of whose figures are rounding error, as the check then says.
PARTLY_CHECKED = {"glm_alias", "mtcars_53", "mtcars_57", "mtcars_58", "women_2"}
# Under separation R's last digits depend on its machine, and the verdict gives the wider tolerance.
UNSETTLED = {"glm_separation", "mtcars_67", "iris_11", "birthwt_4"}
NO_FIGURES = re.compile(
    r"^Call:.*?(?=^(?:## )?\s*(?:Coef|No [Cc]oef|(?:Weighted |Deviance )?Resid))"
    r"|^(?:Model|Response).*?(?=^ +(?:Df|Res))"
    r"|^Signif\. codes.*?[’'] 1$"
    r"|^(?:>|\+)[^\n]*"
    r"|[\d.]+ %",
    re.MULTILINE | re.DOTALL,
)
FIGURE = re.compile(r"(?:(?<=[ <])|^)-?(\d[\d.]*)(?:e[-+]\d+)?(?=[,\s]|$)", re.MULTILINE)

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def changed_digits(text, names, count):
    """The text with a figure's last digit one up or down, and that figure's two values."""
    bare = NO_FIGURES.sub(lambda found: re.sub(r"\d", "x", found[0]), text)
    for name in sorted(names, key=len, reverse=True):
        if " " in name:
            bare = bare.replace(name, "x" * len(name))
    # Rows' numbers: of the models in a table, and above the residuals where R lists them all.
    bare = re.sub(r"(?m)^\d(?= +\d+ +\d)", "x", bare)
    bare = re.sub(r"(?m)^[ \d]+$(?=\n.*\d\.\d)", lambda found: "x" * len(found[0]), bare)
    figures, chance = list(FIGURE.finditer(bare)), random.Random(text)
    for figure in chance.sample(figures, min(count, len(figures))):
        digits = [place for place in range(*figure.span(1)) if text[place].isdigit()]
        significant = [p for p in digits if text[figure.start(1) : p + 1].strip("0.")] or digits
        place = significant[:7][-1]  # the tolerance of 1e-8 covers those beyond
        digit = (int(text[place]) + chance.choice((1, -1))) % 10
        changed = f"{text[:place]}{digit}{text[place + 1 :]}"
        yield changed, float(figure[0]), float(changed[figure.start() : figure.end()])


def passes(text, fits):
    try:
        matching = match_fits(load_printout(text), fits, 1e-8)
    except FeatreportError:
        return False
    return all(match.ok for match in matching.matches)


def missed(text, fits, names, count, slack=0.0):
    """The changes that pass, but for those of a value that lies halfway between the two texts."""
    found = []
    for changed, before, after in changed_digits(text, names, count):
        if passes(changed, fits):
            matches = match_fits(load_printout(changed), fits, 1e-8).matches
            ours = [row.ours for m in matches for each in m.agreements for row in each.rows]
            middle, reach = (before + after) / 2, slack * abs(before - after) + 1e-9 * abs(before)
            if not any(abs(value - middle) <= reach for value in ours):
                found.append((before, after))
    return found


@pytest.mark.parametrize(
    "case",
    [c for c in recorded_cases() if c["id"] not in PARTLY_CHECKED | UNSETTLED],
    ids=lambda c: c["id"],
)
def test_in_a_recorded_call(case):
    fit = run_call(case["call"], case["data"])
    names = [*fit.design.columns, *fit.frame.terms.labels, *map(str, fit.frame.index)]
    for text in EXPECTED[case["id"]]["printed"].values():
        assert missed(text, [fit], names, EXAMPLES or 1) == []


@pytest.mark.parametrize("name", ["console", "rscript", "narrow", "r-3.6"])
def test_in_a_script_of_several_models(name):
    text, fits = (STUDY / f"{name}.txt").read_text("utf-8"), study_fits()
    text = text[text.index("small <-" if "small <-" in text else "Call:") :]
    text = re.sub(r"(?m:^Mean weight.*)|(?s:\n\s*Welch.*)", "", text)
    if name == "rscript":  # with no commands shown, a bare number has no meaning
        text = re.sub(r"\[1\] .*\n", "", text)
    # With other digits than its default, or no commands shown, R may have rounded once or twice.
    slack = 0.06 if name in ("narrow", "rscript") else 0
    assert missed(text, fits, ["I(2 * lwt)", "(10 * age)"], EXAMPLES or 8, slack) == []
