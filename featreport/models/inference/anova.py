"""`anova`: terms added in turn to one model, or several models side by side."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, warn
from featreport.formula.language.deparse import deparse_lines
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit
from featreport.models.inference.hypotheses.by_type import anova_by_type
from featreport.models.inference.hypotheses.validity import why_void
from featreport.models.inference.hypotheses.wald import joint_p, wald_statistic
from featreport.models.inference.hypotheses.wald_tables import (
    between_fits,
    nested_restriction,
    shared_sandwich,
)
from featreport.models.inference.likelihood_ratios import likelihood_ratios
from featreport.models.inference.term_tests import (
    AnovaTable,
    check_test,
    score_statistic,
    warn_unless_converged,
    where,
)
from featreport.models.printing.starred_tables import Column
from featreport.models.submodels import FullModel
from featreport.numerics.distributions import chi_squared_p, f_p, ratio

_TYPES = {"1": 1, "2": 2, "3": 3, "I": 1, "II": 2, "III": 3}


def anova(*fits: Fit, test: str | None = None, type: int | str = 1) -> AnovaTable:
    """R's analysis of variance or deviance.

    Parameters
    ----------
    *fits : Fit
        One fit, whose terms are tested in order; or nested fits of the same rows, each of which
        is tested against the one before.
    test : {"F", "Chisq", "LRT", "Rao", "none"}, optional
        By default "Chisq" for binomial and Poisson fits, and "F" for the rest. With type 2 or 3,
        a glm takes "LR" (the default), "Wald" or "F". A robust covariance makes any test Wald's.
    type : {1, 2, 3}, default 1
        For one fit, as `car::Anova`: 2 tests each term after all that do not contain it, and 3
        after all others. Type 3 depends on the contrasts; the verdict says what it then tests.

    Returns
    -------
    AnovaTable
        `str()` is R's print-out, `.table` a DataFrame, and `.verdict` the outcome in words.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> tests = fr.anova(fr.lm("mpg ~ wt", cars), fr.lm("mpg ~ wt + hp", cars))
    >>> print(tests.table["F"].round(2).iloc[1])
    12.38
    """
    first = check_fit(fits[0] if fits else None, "anova")
    if (number := _TYPES[check_choice("type", str(type), _TYPES)]) > 1:
        if len(fits) > 1:
            raise FeatreportError(f"type={type!r} tests the terms of one fit; got {len(fits)}.")
        return anova_by_type(first, number, test)
    if sandwich := shared_sandwich([check_fit(fit, "anova") for fit in fits]):
        if len(fits) == 1:
            raise FeatreportError(
                f"The fit's standard errors are {first.covariance.name}, which a sequential table "
                "cannot use. Ask for type=2, or give two nested fits."
            )
        for fit in fits[1:]:
            _check_comparable(first, fit)
        return between_fits(fits, sandwich, test)
    default = "F" if first.family.estimates_dispersion else "Chisq"
    if len(fits) == 1 and np.isnan(first.dispersion):
        default = "none"
    chosen = check_test(test, first, default)
    if chosen == "F" and not first.family.estimates_dispersion:
        warn(f"Using an F test with a {first.family.name} family is inappropriate.")
    if len(fits) > 1:
        return _between([check_fit(fit, "anova") for fit in fits], chosen)
    # As in R, the terms of one model are tested at that model's theta.
    table = _SEQUENTIAL[first.kind.headings.analysis](first.with_shape_held(), chosen)
    return replace(table, model=first)


def nested_test(
    smaller: Fit, larger: Fit, counts: FullModel | None = None
) -> tuple[str, float, float]:
    """The name, statistic and p-value of the test that suits two nested fits.

    `counts` is the model that measures overdispersion, which turns the test into an F test.
    A robust covariance makes it a Wald test, by the jackknife if the clusters are few.
    """
    if sandwich := larger.covariance.recipe or smaller.covariance.recipe:
        larger, rows, gaps = nested_restriction(smaller, larger, sandwich)
        covariance = larger.trusted_covariance
        name = "Jackknife F" if covariance.doubt else "Wald F"
        if why_void(larger, rows) or np.isnan(p_value := joint_p(covariance, rows, gaps)):
            return name, np.nan, np.nan
        return name, wald_statistic(covariance, rows, gaps) / len(rows), p_value
    df, gain = larger.rank - smaller.rank, max(smaller.common_deviance - larger.common_deviance, 0)
    if larger.family.estimates_dispersion:
        scale, df_scale = larger.dispersion, larger.df_residual
    elif counts and counts.spread.is_excessive:
        scale, df_scale = counts.dispersion, larger.response.df - counts.rank
    else:
        return "LRT", gain, float(chi_squared_p(gain, df))
    statistic = float(ratio(gain / df, scale))
    return "F", statistic, float(f_p(statistic, df, df_scale))


def _variance(fit: Fit, test: str) -> AnovaTable:
    owners = fit.design.assign[fit.solution.kept]
    terms = np.unique(owners[owners > 0])
    df = np.append(np.bincount(owners)[terms], fit.df_residual)
    sums = np.array(
        [*(math.fsum(fit.solution.effects[owners == t] ** 2) for t in terms), fit.deviance]
    )
    means = ratio(sums, df)
    statistic, is_term = ratio(means, fit.dispersion), np.arange(len(df)) < len(terms)
    columns = {
        "Df": where(True, df),
        "Sum Sq": where(True, sums),
        "Mean Sq": where(True, means),
        "F value": where(is_term, statistic),
        "Pr(>F)": where(is_term, f_p(statistic, df, fit.df_residual)),
    }
    labels = fit.frame.terms.labels
    response = (f"Response: {line}" for line in deparse_lines(fit.frame.terms.left))
    heading = ("Analysis of Variance Table", "", *response)
    return AnovaTable(
        heading, (*(labels[term - 1] for term in terms), "Residuals"), columns, fit, True
    )


def _deviance(fit: Fit, test: str) -> AnovaTable:
    labels, assign, matrix = fit.frame.terms.labels, fit.design.assign, fit.design.stored
    models = fit.kind.submodels(fit.response, matrix, fit)
    heads = [np.flatnonzero(assign <= term) for term in range(len(labels) + 1)]
    steps = [models.fit(columns) for columns in heads[1:]]
    warn_unless_converged(step.converged for step in steps[:-1])
    df_left = np.array([fit.df_null, *(fit.response.df - step.rank for step in steps)])
    left = np.array([fit.null_deviance, *(step.deviance for step in steps)])
    df, gain = _drops(df_left), np.maximum(_drops(left), 0)
    columns: dict[str, Column] = {
        "Df": where(~np.isnan(df), df),
        "Deviance": where(~np.isnan(df), gain),
        "Resid. Df": where(True, df_left),
        "Resid. Dev": where(True, left),
    }
    if test == "Rao":
        scores = [
            score_statistic(models.estimate(smaller), matrix[:, larger], fit.frame.terms.intercept)
            for smaller, larger in pairwise(heads)
        ]
        gain = np.array([np.nan, *scores])
    family = fit.family
    heading = (
        *("Analysis of Deviance Table", ""),
        *(f"Model: {family.r_name}, link: {family.link}", ""),
        *(f"Response: {fit.frame.terms.response}", ""),
        *("Terms added sequentially (first to last)", "", ""),
    )
    table = AnovaTable(heading, ("NULL", *labels), columns | _tests(test, gain, df, fit), fit, True)
    return table.allowing_for_dispersion(fit, gain, df)


_SEQUENTIAL = {"Variance": _variance, "Deviance": _deviance}


def _between(fits: list[Fit], test: str) -> AnovaTable:
    first = fits[0]
    for fit in fits[1:]:
        _check_comparable(first, fit)
    if first.kind.headings.mass_name:
        return likelihood_ratios(fits, test != "none")
    df_left = np.array([fit.df_residual for fit in fits])
    left = np.array([fit.deviance for fit in fits])
    df, gain = _drops(df_left), _drops(left)
    words = first.kind.headings
    columns: dict[str, Column] = {
        words.df_left: where(True, df_left),
        words.left: where(True, left),
        "Df": where(~np.isnan(df), df),
        words.gain: where(~np.isnan(df), gain),
    }
    if test == "Rao":
        gain = np.array([np.nan, *(_signed_score(*pair) for pair in pairwise(fits))])
    heading = [f"Analysis of {words.analysis} Table", ""]
    for number, fit in enumerate(fits, 1):
        formula = "\n".join(deparse_lines(fit.frame.terms.tree))
        heading.append(f"Model {number:{len(str(len(fits)))}}: {formula}")
    names = tuple(str(number + 1) for number in range(len(fits)))
    largest = fits[int(df_left.argmin())]
    table = AnovaTable(tuple(heading), names, columns | _tests(test, gain, df, largest), largest)
    return table.allowing_for_dispersion(largest, gain, df)


def _signed_score(before: Fit, after: Fit) -> float:
    grows = after.rank > before.rank
    smaller, larger = (before, after) if grows else (after, before)
    score = score_statistic(smaller, larger.design.stored, smaller.frame.terms.intercept)
    return score if grows else -score


def _check_comparable(first: Fit, other: Fit) -> None:
    if not first.kind.is_like(other.kind):
        raise FeatreportError("anova() needs fits of one kind: all lm, or all glm of one family.")
    if len(first.frame) != len(other.frame) or not first.frame.has_rows_of(other.frame):
        raise FeatreportError(
            f"The fits use different rows ({len(first.frame):,} and {len(other.frame):,}), most "
            "often because of missing values. compare() puts models on the same rows."
        )
    if not np.array_equal(first.response.y, other.response.y):
        raise FeatreportError(
            f"The fits have different responses: {first.frame.terms.response} and "
            f"{other.frame.terms.response}."
        )
    if not np.array_equal(first.response.full_weights, other.response.full_weights):
        raise FeatreportError("The fits have different weights.")


def _drops(values: Floats) -> Floats:
    return np.append(np.nan, values[:-1] - values[1:])


def _tests(test: str, gain: Floats, df: Floats, largest: Fit) -> dict[str, Column]:
    """A row gets no test if its degrees of freedom and its gain do not point the same way."""
    scaled = ratio(gain, largest.dispersion) * np.sign(df)
    tested = (abs(df) > 0) & ~(scaled < 0)
    if test == "F":
        statistic = ratio(scaled, abs(df))
        p_values = f_p(statistic, abs(df), largest.df_dispersion)
        return {"F": where(tested, statistic), "Pr(>F)": where(tested, p_values)}
    if test == "none":
        return {}
    scores: dict[str, Column] = {"Rao": where(~np.isnan(df), gain)} if test == "Rao" else {}
    return scores | {"Pr(>Chi)": where(tested, chi_squared_p(scaled, abs(df)))}
