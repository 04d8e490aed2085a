"""Runs an R call through featreport, and lists where it departs from fixtures/describe.R.

Every tolerance here follows from R's answer. Were one to follow from our fit, a fault in the fit
could excuse itself.
"""

import csv
import re
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import featreport as fr
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse

FIXTURES = Path(__file__).parents[1] / "fixtures"
TOLERANCE = 1e-9
SKIP = np.inf


def recorded_cases():
    """Each row of fixtures/cases.tsv, with its data."""
    with (FIXTURES / "cases.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    tables = {
        name: fr.load_dataset(name.partition("::")[2]) for name in {r["dataset"] for r in rows}
    }
    return [row | {"data": tables[row["dataset"]]} for row in rows]


def run_call(text, data):
    """The fit of an R call such as `lm(y ~ x, weights = w, data = d)`."""
    call = parse(text)
    options = {}
    for keyword, node in zip(call.keywords[1:], call.arguments[1:], strict=True):
        if keyword == "contrasts":
            options[keyword] = {
                k: v.value for k, v in zip(node.keywords, node.arguments, strict=True)
            }
        elif keyword == "start":
            options[keyword] = [float(deparse(item)) for item in node.arguments]
        elif keyword in ("maxit", "epsilon"):
            options[keyword] = int(node.value) if keyword == "maxit" else node.value
        elif keyword != "data":
            options[keyword] = (
                deparse(node).removeprefix('"').removesuffix('"')
                if keyword == "family"
                else deparse(node)
            )
    return getattr(fr, call.function)(deparse(call.arguments[0]), data, **options)


def some(values):
    values = np.asarray(values)
    return values[sorted({0, (len(values) - 1) // 2, len(values) - 1})]


def default_test(fit):
    return "F" if fit.family.estimates_dispersion else "Chisq"


def prediction(fit, data):
    new = data.iloc[some(fit.frame.rows)]
    if fit.kind.function == "lm":
        return fit.predict(new, interval="prediction")
    return fit.predict(new, type="response", se_fit=True)


def particular(fit):
    summary = fit.summary()
    if fit.kind.function == "lm":
        return [[summary.sigma, summary.r_squared, summary.adj_r_squared]]
    return [[summary.null_deviance, summary.dispersion, summary.iterations]]


def columns(parts):
    return np.column_stack([some(part) for part in parts])


NUMBERS = {
    "coef": lambda fit, data: fit.coef,
    "tests": lambda fit, data: fit.tidy().dropna(subset="estimate").iloc[:, 2:],
    "figures": lambda fit, data: [
        [fit.nobs, fit.df_residual, fit.deviance, fit.loglik, fr.AIC(fit), fr.BIC(fit)]
    ],
    "particular": lambda fit, data: particular(fit),
    "fitted": lambda fit, data: some(fit.fitted),
    "residuals": lambda fit, data: columns(
        map(fit.resid, ("response", "working", "pearson", "deviance"))
    ),
    "influence": lambda fit, data: columns(
        [fit.hatvalues(), fit.rstandard(), fit.rstudent(), fit.cooks_distance()]
    ),
    "confint": lambda fit, data: fit.confint(),
    "predict": prediction,
    "terms": lambda fit, data: some(fit.predict(type="terms")),
    "anova": lambda fit, data: fr.anova(fit).table,
    "drop1": lambda fit, data: fr.drop1(fit, test=default_test(fit)).table,
    "vif": lambda fit, data: fit.vif(),
    "robust": lambda fit, data: [[np.nansum(np.diag(fit.vcov_hc(f"HC{k}"))) for k in range(4)]],
}
PRINTED = {
    "fit": str,
    "summary": lambda fit: fit.summary().printout,
    "anova": lambda fit: str(fr.anova(fit)),
    "drop1": lambda fit: str(fr.drop1(fit, test=default_test(fit))),
}


def without_call(text):
    return re.sub(r"\A\nCall:.*?\n\n", "", text, flags=re.DOTALL)


def r_numbers(values):
    return np.array([np.nan if value == "NA" else float(value) for value in values])


def relative_error(ours, theirs, floor=1e-3):
    """The largest error, relative to each value or to `floor` times its column's largest."""
    ours, theirs = np.asarray(ours, dtype=float), r_numbers(theirs)
    if ours.size != theirs.size:
        return np.inf
    theirs = theirs.reshape(ours.shape, order="F")
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return np.inf
    sizes = np.where(finite, abs(theirs), 0)
    scale = np.maximum(sizes, floor * sizes.max(axis=0))
    with np.errstate(all="ignore"):
        is_zero = (abs(ours) < 1e-12) & (abs(theirs) < 1e-12) & (sizes.max(axis=0) < 1e-12)
        errors = np.where(finite & (ours != theirs) & ~is_zero, abs(ours - theirs) / scale, 0)
    return np.inf if np.isnan(errors).any() else errors.max(initial=0)


# The words by which each of R's warnings is known, and those of our warning for the same.
R_WARNINGS = {
    "algorithm did not converge": "glm.fit: algorithm did not converge",
    "stopped at boundary value": "glm.fit: algorithm stopped at boundary value",
    "step size truncated": "glm.fit: algorithm stopped at boundary value",
    "probabilities numerically 0 or 1": "glm.fit: fitted probabilities numerically 0 or 1 occurred",
    "rates numerically 0": "glm.fit: fitted rates numerically 0 occurred",
    "non-integer": "non-integer counts",
    "NaNs produced": "NaNs produced",
    "contrasts dropped from factor": "Contrasts dropped from factor",
    "beyond boundary knots": "beyond boundary knots",
    "shoving 'interior' knots": "shoving 'interior' knots",
}
SEPARATION, DIVERGED, PERFECT = "separation:", "the iteration diverged", "essentially perfect fit"


def warnings_like_rs(expected):
    return {
        next((ours for theirs, ours in R_WARNINGS.items() if theirs in message), message)
        for message in expected["warnings"]
    }


@contextmanager
def warnings_heard():
    """A list that, after the block, holds the text of each of our warnings."""
    heard = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fr.FeatreportWarning)
        warnings.simplefilter("error", RuntimeWarning)
        yield heard
    heard += [str(w.message) for w in caught if issubclass(w.category, fr.FeatreportWarning)]


def warning_differences(heard, required, optional=()):
    """Each required phrase must be in a warning, and each warning must hold a listed phrase."""
    missing = [words for words in required if not any(words in message for message in heard)]
    extra = {each for each in heard if not any(words in each for words in (*required, *optional))}
    return [f"no warning of {w!r}" for w in missing] + [f"unexpected warning {w!r}" for w in extra]


def r_table(expected, name, columns):
    return r_numbers(expected["numbers"].get(name, [])).reshape(-1, columns, order="F")


def is_glm(expected):
    return "glm(" in expected["printed"]["fit"]


def tolerance(expected, name):
    """1e-9, unless R's answer shows that rounding error in either program must exceed it."""
    facts = expected["facts"]
    # drop1 may bring back a column that was aliased only just.
    condition = facts["condition_with_aliased" if name == "drop1" else "condition"]
    if name in ("anova", "drop1") and (statistic := float(facts[name]["largest"])):
        # A test rests on the difference of two deviances, which may be tiny beside them.
        condition = max(condition, facts["rows"] / max(statistic, 1e-9))
    residuals = r_table(expected, "residuals", 4)[:, 3]
    if name in ("residuals", "influence") and is_glm(expected) and (abs(residuals) < 1e-3).any():
        return 1e-6  # where y equals its mean, a deviance residual is the root of a rounding error
    # sandwich and car multiply by the inverse of X'X, which squares the condition number.
    power = 2 if name in ("robust", "vif") else 1
    return max(TOLERANCE, 1e-14 * condition**power)


def same_print(ours, theirs, expected):
    """Equal text, but for a value halfway between two roundings, or one that is really zero."""
    if ours == theirs:
        return True
    number = r"-?\d+\.?\d*(?:e[-+]\d+)?"
    if re.sub(number, "", ours).split() != re.sub(number, "", theirs).split():
        return False
    listed = [*expected["numbers"].values(), expected["facts"]["listed_residuals"]]
    values = np.concatenate([r_numbers(numbers) for numbers in listed])
    has_zero = np.any(abs(r_table(expected, "coef", 1)) < 1e-11) and "Pr(>F" not in theirs
    pairs = zip(re.findall(number, ours), re.findall(number, theirs), strict=True)
    unequal = [(float(a), float(b)) for a, b in pairs if a != b]
    return bool(unequal) and all(
        (has_zero and max(abs(a), abs(b)) < 1e-11)
        or (a != b and np.isclose(values, (a + b) / 2, rtol=1e-12, atol=0).any())
        for a, b in unequal
    )


def differences(fit, data, expected, exempt):
    """A line for each way in which our fit departs from R's.

    `exempt` maps a key of NUMBERS, or "printed " and a key of PRINTED, to a wider tolerance or to
    SKIP.
    """
    if list(fit.coef.index) != expected["names"]:
        return [f"names: {list(fit.coef.index)} != {expected['names']}"]
    found = []
    for name, theirs in expected["numbers"].items():
        if exempt.get(name) == SKIP:
            continue
        # A deviance residual is the root of a difference of near equals, so a small one is
        # known only relative to the large ones.
        floor = 1 if is_glm(expected) and name in ("residuals", "influence") else 1e-3
        error = relative_error(NUMBERS[name](fit, data), theirs, floor)
        if error > max(tolerance(expected, name), exempt.get(name, 0)):
            found.append(f"{name}: relative error {error:.1e}")
    for name, text in expected["printed"].items():
        if exempt.get(f"printed {name}") == SKIP:
            continue
        ours, theirs = without_call(PRINTED[name](fit)), without_call(text)
        if not same_print(ours, theirs, expected):
            found.append(f"printed {name}:\n{ours}\nR:\n{theirs}")
    return found
