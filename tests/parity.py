"""Runs an R call through featreport, and lists where it departs from fixtures/describe.R."""

import csv
import re
import warnings
from pathlib import Path

import numpy as np

import featreport as fr
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse

FIXTURES = Path(__file__).parents[1] / "fixtures"
TOLERANCE = 1e-9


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
    return "F" if fit.distribution.estimates_dispersion else "Chisq"


def prediction(fit, data):
    new = data.iloc[some(fit.frame.rows)]
    if fit.family is None:
        return fit.predict(new, interval="prediction")
    return fit.predict(new, type="response", se_fit=True)


def particular(fit):
    summary = fit.summary()
    if fit.family is None:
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


def is_unsettled(fit):
    """Whether the estimates were still moving when the iteration stopped."""
    return fit.family is not None and any("non-integer" not in each for each in fit.warnings)


def is_perfect(fit):
    """Whether the residuals are nothing but rounding error."""
    return fit.deviance <= 1e-13 * max(fit.null_deviance, 1e-2)


def tolerance(fit, name):
    """1e-9, unless rounding error in either program must exceed it."""
    if is_unsettled(fit):
        return 1e-5  # the estimates head for infinity, and each step magnifies the last's rounding
    # drop1 may bring back a column that was aliased only just.
    matrix = fit.design.matrix if name == "drop1" else fit.solution.triangle
    sizes = np.linalg.svdvals(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300))
    condition = sizes[0] / sizes[sizes > 1e-13][-1] if fit.rank else 1
    if name in ("anova", "drop1"):
        # A test rests on the difference of two deviances, which may be tiny beside them.
        table = NUMBERS[name](fit, None)
        statistic = table.filter(regex="^(F|F value|LRT|Deviance)$").iloc[:, -1][table["Df"] > 0]
        condition = np.fmax(condition, len(fit.frame) / max(statistic.max(), 1e-9))
    if name in ("residuals", "influence") and fit.family and abs(some(fit.residuals)).min() < 1e-3:
        return 1e-6  # where y equals its mean, a deviance residual is the root of a rounding error
    # sandwich and car multiply by the inverse of X'X, which squares the condition number.
    power = 2 if name in ("robust", "vif") else 1
    return max(TOLERANCE, 1e-14 * condition**power)


def undefined(fit):
    """The quantities on which R's answer is rounding error, or a listed difference."""
    names = set()
    if is_perfect(fit):
        names |= {*NUMBERS, *PRINTED} - {"coef", "fitted", "terms"}
    if any("separation" in each for each in fit.warnings):
        names |= {"confint", "robust"}  # these divide one vanishing number by another
    exact = fit.hatvalues() > 1 - 1e-6  # rows whose residuals are only rounding error
    if fit.nobs < len(fit.frame) or exact.any():
        names.add("robust")  # see test_departures_from_r.py
    if some(exact).any():
        names |= {"influence", "residuals"} if some(exact).all() else {"influence"}
    if fit.family is None and 0 < fit.df_residual <= 5 and exact.any():
        names.add("summary")  # it lists every residual
    if fit.df_residual == 1:
        names.add("influence")  # without a row, the residual variance is 0 / 0
    if not fit.rank:
        names |= {"influence", "predict"}  # R gives these no dispersion in an empty model
    if fit.family is None and fit.frame.offset is not None and len(set(fit.design.assign)) == 1:
        names.add("drop1")  # see test_departures_from_r.py
    if re.search(r"as\.numeric\((factor|interaction)\(|polym\(|IQR\(", fit.formula):
        names.add("predict")  # see test_departures_from_r.py
    return names


def same_print(ours, theirs, fit, expected):
    """Equal text, but for a value halfway between two roundings, or an estimate that is zero."""
    if ours == theirs:
        return True
    if re.search(r"\s0 .*\de-(1\d|[2-9]\d)\b", theirs + ours):
        return None  # either may print its rounding error for a term with no degrees of freedom
    values = [r_numbers(numbers) for numbers in expected["numbers"].values()]
    pearson = fit.resid("pearson")
    values = np.concatenate([*values, pearson, np.quantile(pearson, [0.25, 0.5, 0.75])])
    number = r"-?\d+\.?\d*(?:e[-+]\d+)?"
    if re.sub(number, "", ours).split() != re.sub(number, "", theirs).split():
        return False
    pairs = zip(re.findall(number, ours), re.findall(number, theirs), strict=False)
    unequal = [(float(a), float(b)) for a, b in pairs if a != b]
    return bool(unequal) and all(
        ("Pr(>F" not in theirs and max(abs(a), abs(b)) < 1e-11 and np.any(abs(fit.coef) < 1e-11))
        or (a != b and np.isclose(values, (a + b) / 2, rtol=1e-12, atol=0).any())
        for a, b in unequal
    )


def differences(call, data, expected):
    """A line for each way in which our fit of the call departs from R's."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fr.FeatreportWarning)
        warnings.simplefilter("error", RuntimeWarning)
        fit = run_call(call, data)
        if list(fit.coef.index) != expected["names"]:
            return [f"names: {list(fit.coef.index)} != {expected['names']}"]
        said = " ".join(str(warning.message) for warning in caught)
        found = [f"no warning like {each!r}" for each in expected["warnings"] if not said]
        found += [f"no {w!r}" for w in expected["warnings"] if "glm.fit" in w and w not in said]
        skipped = undefined(fit)
        for name in expected["numbers"].keys() - skipped:
            # A deviance residual is the root of a difference of near equals, so a small one is
            # known only relative to the large ones.
            floor = 1 if fit.family and name in ("residuals", "influence") else 1e-3
            error = relative_error(NUMBERS[name](fit, data), expected["numbers"][name], floor)
            if error > tolerance(fit, name):
                found.append(f"{name}: relative error {error:.1e}")
        for name in expected["printed"].keys() - skipped:
            ours, theirs = without_call(PRINTED[name](fit)), without_call(expected["printed"][name])
            if same_print(ours, theirs, fit, expected) is False:
                found.append(f"printed {name}:\n{ours}\nR:\n{theirs}")
    return found
