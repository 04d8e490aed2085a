"""Seeded random data and calls, compared with live R.

For a long run: python tests/random_models.py FIRST_SEED COUNT
"""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from parity import (
    DIVERGED,
    NUMBERS,
    PERFECT,
    PRINTED,
    R_WARNINGS,
    SEPARATION,
    SKIP,
    differences,
    is_glm,
    r_table,
    run_call,
    warning_differences,
    warnings_heard,
    warnings_like_rs,
)

import featreport as fr
from featreport.rcheck.live.session import plain_environment

DESCRIBE = Path(__file__).parents[1] / "fixtures/describe.R"
DIAGNOSIS = Path(__file__).parents[1] / "featreport/rcheck/questions/diagnosis.R"
NUMERIC = [
    *["x", "z", "u", "k", "`a b`"] * 4,
    *["log(u)", "I(x^2)", "I(x * z)", "sqrt(k)", "scale(z)", "abs(x)", "I(x + z)", "pmax(x, 0)"],
    *["poly(u, 2)", "poly(z, 2, raw = TRUE)", "ns(x, 2)", "bs(u, df = 4)", "ns(k, df = 3)"],
    *["ifelse(l, x, 0)", "round(z, 1)", "as.numeric(o)", "I(k %% 3)"],
]
CATEGORICAL = [
    *["f", "g", "o", "l", "s"] * 4,
    *["factor(k %/% 3)", "I(x > 0)", "cut(u, 3)", "relevel(f, 2)", "interaction(g, l)"],
    *['I(s %in% c("a", "B"))', "ordered(k > 3)", "C(f, sum)", "cut(z, c(-Inf, 0, 1, Inf))"],
]
RESPONSES = {
    None: ["y", "y", "log(positive)", "y + x/2"],
    "gaussian": ["y"],
    'gaussian(link = "log")': ["positive"],
    "binomial": ["hit", "outcome", "cbind(count, k)", "y > 0"],
    'binomial(link = "probit")': ["hit", "cbind(count, k)"],
    'binomial(link = "cloglog")': ["cbind(count, k)"],
    'binomial(link = "cauchit")': ["cbind(count, k)"],
    "quasibinomial": ["cbind(count, k)", "hit"],
    "poisson": ["count"],
    'poisson(link = "sqrt")': ["count + 2"],
    'poisson(link = "identity")': ["count + 5"],
    "quasipoisson": ["count", "positive"],
    "Gamma": ["positive"],
    'Gamma(link = "log")': ["positive"],
    "inverse.gaussian": ["positive + 2"],
    'inverse.gaussian(link = "log")': ["positive"],
    'quasi(link = "log", variance = "mu")': ["count"],
}
OPTIONS = {
    "weights": ["u", "k + 1", "k %% 4"],
    "subset": ["z > -1", 'f != "c"', "-(1:5)", "k %in% 1:7"],
    "offset": ["u/10"],
}


def random_data(rng):
    n = int(rng.choice([25, 40, 80, 200, 900], p=[0.1, 0.3, 0.3, 0.25, 0.05]))

    def labels(levels):
        return rng.choice(levels, n, p=rng.dirichlet(np.full(len(levels), 6)))

    x, z = rng.normal(size=(2, n))
    signal = 0.4 * x - 0.2 * z
    data = pd.DataFrame(
        {
            "x": x,
            "z": z,
            "u": rng.uniform(0.5, 4, n),
            "k": rng.integers(0, 9, n).astype(float),
            "a b": rng.normal(100, 20, n),
            "f": pd.Categorical(labels(["c", "a", "b"]), ["c", "a", "unused", "b"]),
            "g": pd.Categorical(labels(["no", "yes"])),
            "o": pd.Categorical(labels(["lo", "mid", "hi"]), ["lo", "mid", "hi"], ordered=True),
            "l": pd.array(rng.random(n) < 0.5, "boolean"),
            "s": labels(["B", "a", "_z", "é"]).astype(object),
            "y": signal + rng.normal(size=n),
            "positive": rng.gamma(12, np.exp(signal / 3) / 4),
            "count": rng.poisson(np.exp(1 + signal / 2)).astype(float),
            "hit": (rng.logistic(size=n) < signal).astype(float),
            "outcome": pd.Categorical(labels(["lost", "won"])),
        }
    )
    for name in rng.choice(["x", "z", "f", "l", "s", "y", "k"], rng.integers(3), replace=False):
        data[name] = data[name].mask(rng.random(n) < 0.08)
    return data


def random_terms(rng, depth):
    if not depth or rng.random() < 0.25:
        return str(rng.choice(NUMERIC if rng.random() < 0.55 else CATEGORICAL))
    operator = rng.choice(["+", "+", "+", "+", "*", "*", ":", "/", "-", "%in%", "^"])
    left, right = random_terms(rng, depth - 1), random_terms(rng, depth - 1)
    if operator == "^":
        return f"({left} + {right})^{rng.integers(2, 4)}"
    return f"({left} {operator} {right})" if rng.random() < 0.4 else f"{left} {operator} {right}"


def random_call(rng):
    families = list(RESPONSES)
    family = families[rng.integers(len(families)) * (rng.random() < 0.65)]
    right = random_terms(rng, rng.choice([1, 2, 3], p=[0.35, 0.6, 0.05]))
    right = rng.choice(
        ["{}", "0 + {}", "{} - 1", "{} + offset(z/9)"], p=[0.75, 0.1, 0.05, 0.1]
    ).format(right)
    arguments = [f"{rng.choice(RESPONSES[family])} ~ {right}", "data = data"]
    arguments += [f"family = {family}"] * bool(family)
    arguments += [
        f"{name} = {rng.choice(forms)}" for name, forms in OPTIONS.items() if rng.random() < 0.18
    ]
    return f"{'glm' if family else 'lm'}({', '.join(arguments)})"


def random_case(seed):
    rng = np.random.default_rng(seed)
    return random_call(rng), random_data(rng)


def r_answers(cases):
    def column(values):
        cells = [None if pd.isna(v) else v for v in values.astype(object)]
        if values.dtype == "category":
            return {
                "cells": cells,
                "levels": list(values.cat.categories),
                "ordered": values.cat.ordered,
            }
        return {"cells": cells}

    sent = [{"call": call, "data": {k: column(v) for k, v in data.items()}} for call, data in cases]
    script = f"""
        source("{DESCRIBE.as_posix()}")
        if (getRversion() < "4.6.0") {{  # where these two have other definitions for a glm
          source("{DIAGNOSIS.as_posix()}")
          rstudent <- studentised
          rstandard <- function(fit) {{
            if (inherits(fit, "glm")) stats::rstandard(fit, type = "pearson")
            else stats::rstandard(fit)
          }}
        }}
        column <- function(v) {{
          cells <- unlist(lapply(v$cells, function(cell) if (is.null(cell)) NA else cell))
          if (is.null(v$levels)) cells else factor(cells, unlist(v$levels), ordered = v$ordered)
        }}
        answers <- vapply(jsonlite::read_json("cases"), function(case) {{
          data <- data.frame(lapply(case$data, column), check.names = FALSE)
          as_json(describe(str2lang(case$call), data))
        }}, "")
        writeLines(answers, "answers", useBytes = TRUE)
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases").write_text(json.dumps(sent))
        Path(folder, "run.R").write_text(script)
        subprocess.run(["Rscript", "run.R"], cwd=folder, env=plain_environment(), check=True)
        return [json.loads(line) for line in Path(folder, "answers").read_bytes().splitlines()]


def has_no_answer(expected):
    """Whether R's iteration ran off to infinity, where its path is rounding error magnified.

    R does not always warn of that. It then shows as many steps and a vast standard error.
    """
    if not is_glm(expected):
        return False
    if any("converge" in each or "numerically 0" in each for each in expected["warnings"]):
        return True
    errors = r_table(expected, "tests", 3)[:, 0]
    return expected["numbers"]["particular"][2] >= 13 and not (errors < 100).all()


def is_unsettled(expected):
    """Whether R's estimates were still moving, or held at a boundary, when it stopped."""
    is_held = any("boundary value" in each or "truncated" in each for each in expected["warnings"])
    return is_held or float(expected["facts"]["drift"]) > 0.01


def is_perfect(expected):
    """Whether R's residuals are nothing but rounding error."""
    deviance = float(expected["numbers"]["figures"][2])
    return deviance <= 1e-13 * max(float(expected["facts"]["null_deviance"]), 1e-2)


def exemptions(expected):
    """The quantities on which R's answer is rounding error, or a listed difference."""
    everything = {*NUMBERS, *(f"printed {name}" for name in PRINTED)}
    if has_no_answer(expected):
        return dict.fromkeys(everything, SKIP)
    facts, (nobs, df_residual) = expected["facts"], expected["numbers"]["figures"][:2]
    skipped, widened = set(), {}
    if is_perfect(expected):
        skipped |= everything - {"coef", "fitted", "terms"}
    if is_unsettled(expected):
        widened = dict.fromkeys(NUMBERS, 1e-5)  # each step magnifies the last one's rounding
        skipped |= {"confint", "robust"}  # these divide one vanishing number by another
    has_exact_row = facts["leverage"] > 1 - 1e-6  # whose residual is only rounding error
    if nobs < facts["rows"] or has_exact_row:
        skipped.add("robust")  # see test_departures_from_r.py
    exact = r_table(expected, "influence", 4)[:, 0] > 1 - 1e-6
    if exact.any():
        skipped |= {"influence", "residuals"} if exact.all() else {"influence"}
    if not is_glm(expected) and 0 < df_residual <= 5 and has_exact_row:
        skipped.add("printed summary")  # it lists every residual
    if df_residual == 1:
        skipped.add("influence")  # without a row, the residual variance is 0 / 0
    if not facts["rank"]:
        skipped |= {"influence", "predict"}  # R gives these no dispersion in an empty model
    if not is_glm(expected) and facts["only_term_beside_offset"]:
        skipped |= {"drop1", "printed drop1"}  # see test_departures_from_r.py
    for name in ("anova", "drop1"):
        # Either program may print its rounding error for a term with no degrees of freedom.
        if facts[name] and facts[name]["has_empty_term"]:
            skipped.add(f"printed {name}")
    return widened | dict.fromkeys(skipped, SKIP)


def fit_warning_differences(heard, call, expected):
    """Where R's fit is sound, we give its warnings and no others."""
    required, optional = warnings_like_rs(expected), set()
    if is_perfect(expected):
        optional.add(PERFECT)  # R keeps this for summary()
    if has_no_answer(expected) or is_unsettled(expected):
        optional |= {SEPARATION, DIVERGED, *(w for w in R_WARNINGS.values() if "glm.fit" in w)}
    if has_no_answer(expected) and (required or is_unsettled(expected)):
        # The two paths may part, and so end in different warnings. Any one will do.
        optional, required = optional | required, {""}
    elif is_unsettled(expected) and re.search(r"family = (quasi)?(binomial|poisson)[,)]", call):
        required.add(SEPARATION)  # under a canonical link, nothing else keeps estimates moving
    return warning_differences(heard, required, optional)


def disagreements(call, data, expected):
    """Where R refuses a call, so may we; we may also fit it, since that hides nothing."""
    if "error" in expected:
        with suppress(fr.FeatreportError), warnings_heard():
            str(run_call(call, data).summary())
        return []
    with warnings_heard() as heard:
        fit = run_call(call, data)
    with warnings_heard():
        found = differences(fit, data, expected, exemptions(expected))
    return found + fit_warning_differences(heard, call, expected)


def compare_seeds(seeds):
    """The count of calls that R fitted soundly, and each seed on which we disagree."""
    cases = [random_case(seed) for seed in seeds]
    answers = r_answers(cases)
    found = {}
    for seed, (call, data), expected in zip(seeds, cases, answers, strict=True):
        try:
            lines = disagreements(call, data, expected)
        except fr.FeatreportError as error:
            lines = [f"refused: {error}"]
        if lines:
            found[seed] = [call, *lines]
    return sum("error" not in r and not has_no_answer(r) for r in answers), found


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    fitted, found = compare_seeds(range(first, first + count))
    for seed, lines in found.items():
        print(f"seed {seed}:", *lines, sep="\n")
    print(f"R fitted {fitted} of {count} calls soundly; we disagree on {len(found)}.")
    sys.exit(bool(found))
