"""Any text gives a result or a FeatreportError, and none is ever run.

FEATREPORT_EXAMPLES=10000 tries more.
"""

import os
import time
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from printed_study import STUDY, births, study_fits

import featreport as fr
from featreport.rcheck.junit import junit_xml
from featreport.rcheck.printed.causes import search
from featreport.rcheck.printed.check import check_script, load_printout

EXAMPLES = int(os.environ.get("FEATREPORT_EXAMPLES", 60))
FILES = sorted(path for path in STUDY.iterdir() if path.suffix in (".txt", ".csv"))
LINES = {path.name: path.read_text("utf-8").split("\n") for path in FILES}
PIECES = [
    *"()[]{}`\"'~,:;$#|<>+-=%\\\t\n\0é字",
    *("NA", "NaN", "Inf", "-Inf", "0", "1e999", "1e-999", "9" * 400, "< 0", "0 %", "  ", "***"),
    *("Call:", "lm(", "(Intercept)", "Estimate", "<none>", "## ", "```", "weights = ", "d$x <- "),
]

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
many = settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))


@pytest.fixture(scope="module")
def fits():
    survey = fr.load_dataset("survey")
    return {
        "kinds": fr.glm("Exer ~ Sex + Age + Fold + Wr.Hnd", survey, "multinomial"),
        "robust": fr.lm("uptake ~ log(conc) + Type * Treatment", fr.load_dataset("CO2")),
        "lookalikes": fr.lm("log(Volume) ~ Girth + I(Girth^2) + Height", fr.load_dataset("trees")),
        "": study_fits(),
    }


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(search, "_MOST_REFITS", 25)


@st.composite
def damaged(draw):
    """A file's name, and a stretch of it with some lines lost, repeated or changed."""
    name, chance = draw(st.sampled_from(sorted(LINES))), draw(st.randoms(use_true_random=False))
    start = chance.randrange(len(LINES[name]))
    lines = LINES[name][max(start - 40, 0) : start + 40]
    for _ in range(chance.randrange(6)):
        place = chance.randrange(len(lines))
        line, words = lines[place], lines[place].split(" ")
        cut, piece = chance.randint(0, len(line)), chance.choice(PIECES)
        words[chance.randrange(len(words))] = piece
        changes = (
            [""],
            [line] * 2,
            [line[:cut]],
            [line[:cut] + piece + line[cut:]],
            [" ".join(words)],
        )
        lines[place : place + 1] = chance.choice(changes)
    return name, "\n".join(lines) + "\n"


def shown(check):
    assert len(check.table)
    assert check.ok == (not check.causes)
    ElementTree.fromstring(junit_xml(check))
    return str(check), check.to_json()


@many
@given(damaged())
def test_damaged_output(fits, case):
    name, text = case
    own = fits.get(name.partition("-")[0]) or fits[""][len(text) % 3]
    with suppress(fr.FeatreportError):
        shown(fr.check_against_r(own, against=text))


@many
@given(damaged())
def test_damaged_calls(case):
    with suppress(fr.FeatreportError):
        shown(check_script(load_printout(case[1]), births(), {}, 1e-8))


@many
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8)).map("".join))
def test_any_text(fits, text):
    with pytest.raises(fr.FeatreportError):
        fr.check_against_r(fits[""][0], against=text + "\n")


@many
@given(st.binary())
def test_any_file(fits, tmp_path, content):
    (tmp_path / "out").write_bytes(content)
    with pytest.raises(fr.FeatreportError):
        fr.check_against_r(fits[""][0], against=tmp_path / "out")


@pytest.mark.parametrize(
    "text",
    [
        "Call:\nlm(" + "(" * 9000,
        "Call:\n" * 5000,
        "term,estimate\na,1\nb," + "9" * 400,
        "Analysis of Variance Table\n" * 2000,
        " Estimate\n" + "a 1\n" * 2000,
        " Estimate\na " + "1 " * 4000 + "\n" + "0 " * 4000 + "x",
        "term estimate\n1 " + "a " * 4000,
        "> " + "mutate(" * 1200,
        "> d$a <- 1\n" + "> d$a <- a + a\n" * 300 + "Call:\nlm(low ~ a)\n\nNo coefficients",
    ],
    ids=range(9),
)
def test_long_or_repetitive_text_takes_no_long_time(text):
    start = time.process_time()
    with suppress(fr.FeatreportError):
        check_script(load_printout(text + "\n"), births(), {}, 1e-8)
    assert time.process_time() - start < 5


def test_rs_call_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    for code in (f'file.create("{mark}")', f"__import__('pathlib').Path('{mark}').touch()"):
        for call in (f"low ~ {code}", f"low ~ age, weights = {code}", "low ~ made"):
            text = f"> d$made <- {code}\nCall:\nlm({call})\n\nCoefficients:\n(Intercept)\n  0.3\n"
            with pytest.raises(fr.FeatreportError, match="Cannot fit"):
                check_script(load_printout(text), births(), {}, 1e-8)
    assert not mark.exists()
