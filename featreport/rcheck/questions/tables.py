"""What is asked of R about a fit's ANOVA table, its intervals and its predictions."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from featreport.core.errors import FeatreportError, silenced
from featreport.models.fit import Fit
from featreport.models.inference.anova import anova
from featreport.rcheck.live.session import Answer, distinctly_named
from featreport.rcheck.margins import (
    Margin,
    Problem,
    fit_margins,
    iteration_rounding,
    p_value_scale,
)
from featreport.rcheck.questions.fits import Question, Unasked, relative

# Predictions are summed up over the rows, so that a record holds none and needs no order.
_SUMMARY = ("least", "lower quartile", "median", "upper quartile", "greatest", "mean")
_MOST_PROFILED = 40  # coefficients, each of which takes a dozen refits
_MOST_PROFILE_WORK = 1e8


def ask_tables(fit: Fit, asked: Question) -> Iterator[Question | Unasked]:
    """`asked` is the question about the fit itself. Only a plain lm or glm has all three in R."""
    if fit.classes or fit.kind.estimates_shape or fit.other_covariance:
        return
    part = f"the ANOVA table, intervals and predictions of {asked.model}"
    is_unsettled = fit.warnings or iteration_rounding(
        Answer({"iterations": fit.iterations}, (), "")
    )
    if is_unsettled or fit.is_exact or not (fit.df_residual and fit.rank):
        yield Unasked(f"{part} (the fit is empty, perfect or unsettled)")
        return
    is_small = fit.rank <= _MOST_PROFILED and fit.nobs * fit.rank**3 <= _MOST_PROFILE_WORK
    method = "profile" if is_small or not fit.kind.profiles_intervals else "wald"
    try:
        with silenced():
            tests, ends = anova(fit).table, fit.confint(method=method)
            predictions = _predictions(fit)
    except FeatreportError as error:
        yield Unasked(f"{part} ({str(error).rstrip('.')})")
        return
    terms, names = list(tests.index), list(fit.coefficient_names)
    pairs = [
        *((f"anova {key}: {row}", value) for key in tests for row, value in tests[key].items()),
        *((f"conf_low: {name}", value) for name, value in ends.iloc[:, 0].items()),
        *((f"conf_high: {name}", value) for name, value in ends.iloc[:, 1].items()),
        *(
            (f"{key}: {name}", value)
            for key, values in predictions.items()
            for name, value in zip(_SUMMARY, _summed_up(values), strict=True)
        ),
    ]
    request = {
        "kind": "tables",
        "model": asked.request["model"],
        "terms": tuple(terms),
        "coefficients": tuple(names),
        "summary": _SUMMARY,
        "method": method,
        "test": "F" if "F" in tests or "F value" in tests else "Chisq",
    }
    ours = {key: relative(value) for key, value in distinctly_named(pairs).items()}
    margins = partial(_margins, Problem.of(fit), fit.nobs)
    title = f"tables of {asked.title}"
    yield Question(
        asked.model, title, request, ours, asked.least_tolerance, margins=margins, optional=part
    )


def _predictions(fit: Fit) -> Mapping[str, np.ndarray]:
    interval = "prediction" if fit.kind.has_exact_tests else None
    table = fit.predict(type="response", interval=interval, se_fit=True)
    table = table.dropna(subset="fit").iloc[fit.response.full_weights > 0]
    names = {"fit": "predicted", "lwr": "predicted low", "upr": "predicted high"}
    return {names.get(str(key), "predicted std_error"): table[key].to_numpy() for key in table}


def _summed_up(values: np.ndarray) -> list[float]:
    return [*np.quantile(values, np.linspace(0, 1, 5)), values.mean()]


def _margins(problem: Problem, nobs: int, answer: Answer) -> dict[str, Margin]:
    """Each figure is measured against a natural size in R's own tables, since it may be zero."""
    values = answer.values
    sizes: dict[str, float] = {}
    for name, value in values.items():
        column = name.partition(": ")[0]
        sizes[column] = float(np.fmax(sizes.get(column, 0), abs(value)))
    sums = [
        v for name, v in values.items() if name.startswith(("anova Sum Sq", "anova Resid. Dev"))
    ]
    deviance = sums[-1] if sums else np.inf
    own = fit_margins(problem, Answer({"nobs": nobs, "deviance": deviance, "sigma": 1}, (), ""))
    noise = own["sigma"].rounding  # which grows as the fit nears perfection
    margins = {}
    for name, value in values.items():
        column, _, row = name.partition(": ")
        floor, rounding = 1e-4 * sizes[column], noise
        if column.endswith("Df"):
            margins[name] = Margin(0)
            continue
        if column.startswith("anova Pr("):
            # A test rests on the difference of two deviances, each about as large as the row count.
            margins[name] = Margin(p_value_scale(value), max(noise, problem.rounding * nobs))
            continue
        if column.startswith("anova F"):
            floor = 1
        elif column.startswith("anova"):
            floor = max(sums, default=0) / nobs
        elif column.startswith("conf_"):
            floor = abs(values.get(f"conf_high: {row}", 0) - values.get(f"conf_low: {row}", 0))
        elif column != "predicted std_error":
            floor = sizes[column]
        margins[name] = Margin(float(np.fmax(abs(value), floor)), rounding)
    return margins
