"""What is asked of R for a diagnosis."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from featreport.models.diagnosis.result import Diagnosis
from featreport.models.fit import Fit
from featreport.rcheck.live.messages import encode_numbers
from featreport.rcheck.margins import ITERATED
from featreport.rcheck.questions.fits import (
    Question,
    Unasked,
    ask_fit,
    encode_model,
    least_tolerance,
    relative,
)

# By how a test's name starts, what diagnosis.R calls it.
_TESTS = {
    "RESET": "reset",
    "Square of ": "square",
    "Breusch-Pagan, on": "bp_fit",
    "Breusch-Pagan": "bp",
    "Pearson": "pearson",
    "Zeros": "zeros",
    "GVIF of ": "vif",
    "Largest Cook": "cook",
    "Largest student": "outlier",
    "Largest likelihood": "likelihood",
    "Breusch-Godfrey": "bg",
}
_STUDENTISED = "Largest studentised residual (Bonferroni)"
_LIKELIHOOD = "Largest likelihood residual (Bonferroni)"


def ask_diagnosis(diagnosis: Diagnosis) -> Iterator[Question | Unasked]:
    fit, tests = diagnosis.fit, diagnosis.tests
    yield ask_fit(fit, fit.formula)
    yield Unasked("the judgements of diagnose")
    if tests.empty:
        return
    # In an order that does not depend on the statistics, so that a record stays valid.
    tests = tests.sort_values("test", ignore_index=True)
    kinds, forms, numbers = zip(*(_read_name(name, fit) for name in tests["test"]), strict=True)
    model, reset = encode_model(fit), tests["df"][tests["test"].str.startswith("RESET")]
    request: dict[str, Any] = {"kind": "diagnosis", "model": model, "tests": kinds, "forms": forms}
    request |= {"terms": encode_numbers(np.array(numbers)), "reset_df": float(reset.sum())}
    request["names"] = tuple(tests["test"])
    ours = {name: relative(value, 1) for name, value in tests[["test", "statistic"]].to_numpy()}
    rounding = max(100 * least_tolerance(fit), 0 if fit.family.is_linear else ITERATED)
    question = Question("diagnose", f"diagnosis of {model['text']}", request, ours, rounding)
    if _LIKELIHOOD in ours:
        # Records of 0.2.0 hold a glm's likelihood residual alone, under the name that R gave it.
        first_form = ours | {_STUDENTISED: ours[_LIKELIHOOD]}
        del first_form[_LIKELIHOOD]
        earlier, title = replace(question, ours=first_form), f"{question.title}, as in R 4.6"
        question = replace(question, title=title, as_once_recorded=earlier)
    yield question


def _read_name(name: str, fit: Fit) -> tuple[str, str, int]:
    """The kind of test, its form, and the number of its term."""
    start = next(start for start in _TESTS if name.startswith(start))
    rest, form = name.removeprefix(start), ""
    if _TESTS[start] in ("reset", "square") and (
        found := re.fullmatch(r"(?s)(.*) \((\w+)\)", rest)
    ):
        rest, form = found.groups()
    number = fit.frame.terms.labels.index(rest) + 1 if start.endswith(" of ") else 1
    return _TESTS[start], form, number
