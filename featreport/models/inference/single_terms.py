"""`drop1` and `add1`: the effect of removing or adding each single term."""

from collections.abc import Sequence

import numpy as np

from featreport.core.errors import FeatreportError, check_number, listing, warn
from featreport.core.glossary import statistic as statistic_of
from featreport.core.inputs import TermList
from featreport.formula.design.matrix import build_design
from featreport.formula.language.deparse import deparse_lines
from featreport.formula.language.terms import Term, Terms
from featreport.models.criteria import aic_of_moves, extract_aic
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit, fit_like
from featreport.models.inference.hypotheses.wald_tables import (
    nested_restriction,
    single_terms,
    without_term,
)
from featreport.models.inference.term_tests import (
    AnovaTable,
    check_test,
    score_statistic,
    warn_unless_converged,
    where,
)
from featreport.models.kinds.kind import Estimate
from featreport.models.printing.starred_tables import Column
from featreport.models.submodels import Submodel
from featreport.numerics.distributions import chi_squared_p, f_p, ratio


def droppable_terms(terms: Sequence[Term]) -> list[Term]:
    """The terms that no other contains."""
    interactions = [term.key for term in terms if len(term.variables) > 1]
    return [term for term in terms if not any(term.key < other for other in interactions)]


def addable_terms(present: Sequence[Term], offered: Sequence[Term]) -> list[Term]:
    """The offered terms not yet present that contain no other such term."""
    keys = {term.key for term in present}
    absent = [term for term in offered if term.key not in keys]
    others = [term.key for term in absent]
    return [t for t in absent if len(t.variables) == 1 or not any(map(t.key.__gt__, others))]


def drop1(
    fit: Fit, scope: TermList | None = None, *, test: str = "none", k: float = 2
) -> AnovaTable:
    """The effect of dropping each single term, as R's `drop1` gives.

    Parameters
    ----------
    fit : Fit
        From `lm` or `glm`.
    scope : str or list of str, optional
        A formula or a list of terms. By default, every term that no other contains.
    test : {"none", "F", "Chisq", "LRT", "Rao"}, default "none"
        The test of each term. "Rao" is for a glm.
    k : float, default 2
        The penalty of AIC for a parameter.

    Returns
    -------
    AnovaTable
        `str()` is R's print-out, `.table` a DataFrame, and `.verdict` the outcome in words.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.drop1(fr.lm("mpg ~ wt + hp + qsec", cars)).verdict
    'Dropping qsec lowers AIC most.'
    """
    terms = check_fit(fit, "drop1").frame.terms
    test, k = check_test(test, fit, "none"), check_number("k", k)
    positions = {term.key: position for position, term in enumerate(terms.terms, 1)}
    chosen = droppable_terms(terms.terms) if scope is None else _scope(terms, scope).terms
    if strangers := [term.label for term in chosen if term.key not in positions]:
        raise FeatreportError(f"scope has terms that the model lacks: {listing(strangers)}.")
    if fit.covariance.recipe and test != "none":
        return single_terms("deletions", fit, {t.label: without_term(fit, t) for t in chosen}, test)
    matrix, assign = fit.design.stored, fit.design.assign
    models = fit.kind.submodels(fit.response, matrix, fit)
    narrowed = [np.flatnonzero(assign != positions[term.key]) for term in chosen]
    scores = [
        score_statistic(models.estimate(columns), matrix, terms.intercept)
        for columns in (narrowed if test == "Rao" else ())
    ]
    return _table("deletions", fit, fit, chosen, list(map(models.fit, narrowed)), scores, test, k)


def add1(fit: Fit, scope: TermList, *, test: str = "none", k: float = 2) -> AnovaTable:
    """The effect of adding each single term, as R's `add1` gives.

    Parameters
    ----------
    fit : Fit
        From `lm` or `glm`.
    scope : str or list of str
        A formula such as "~ . + x + z", or a list of terms.
    test : {"none", "F", "Chisq", "LRT", "Rao"}, default "none"
        The test of each term. "Rao" is for a glm.
    k : float, default 2
        The penalty of AIC for a parameter.

    Returns
    -------
    AnovaTable
        `str()` is R's print-out, `.table` a DataFrame, and `.verdict` the outcome in words.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.add1(fr.lm("mpg ~ wt", cars), "~ . + hp + drat", test="F").verdict
    'Significant at the 5% level: hp.'
    """
    frame = check_fit(fit, "add1").frame
    test, k = check_test(test, fit, "none"), check_number("k", k)
    offered = _scope(frame.terms, scope)
    chosen = (
        addable_terms(frame.terms.terms, offered.terms) if isinstance(scope, str) else offered.terms
    )
    if not chosen:
        raise FeatreportError("scope has no term that can be added to the model.")
    terms = frame.terms.update("~ . + " + " + ".join(_enclosed(term) for term in chosen))
    wider = frame.complete_for(terms)
    if len(wider) < len(frame):
        warn(f"Using the {len(wider):,} of {len(frame):,} rows that have all the added terms.")
        fit = fit_like(fit, wider.with_terms(frame.terms.terms))
    if (sandwich := fit.covariance.recipe) and test != "none":
        tests = {}
        for term in chosen:
            widened_terms = frame.terms.update(f"~ . + {_enclosed(term)}")
            larger = fit_like(fit, wider.with_terms(widened_terms), quiet=True)
            tests[term.label] = nested_restriction(fit, larger, sandwich)
        return single_terms("additions", fit, tests, test)
    design = build_design(wider, may_code=fit.kind.takes_codes)
    positions = {term.key: position for position, term in enumerate(terms.terms, 1)}
    base = np.isin(design.assign, [0, *(positions[term.key] for term in frame.terms.terms)])
    widened = [np.flatnonzero(base | (design.assign == positions.get(term.key))) for term in chosen]
    models = fit.kind.submodels(fit.response, design.stored)
    scores = [
        score_statistic(fit, design.stored[:, columns], terms.intercept)
        for columns in (widened if test == "Rao" else ())
    ]
    # What looks like overdispersion may be only the lack of the terms on offer.
    has_room = fit.overdispersion and len(design.columns) < fit.nobs
    largest = models.estimate(np.arange(len(design.columns))) if has_room else fit
    return _table(
        "additions", fit, largest, chosen, list(map(models.fit, widened)), scores, test, k
    )


def _enclosed(term: Term) -> str:
    return ":".join(f"({label})" for label in term.variables)


def _scope(terms: Terms, scope: TermList) -> Terms:
    if not isinstance(scope, str):
        if not isinstance(scope, Sequence) or not all(isinstance(item, str) for item in scope):
            raise FeatreportError(f"scope must be a formula or a list of terms; got {scope!r}.")
        scope = " + ".join(f"({label})" for label in scope) or "1"
    return terms.update(scope if "~" in scope else f"~ {scope}")


def _table(
    change: str,
    fit: Fit,
    largest: Estimate,
    terms: Sequence[Term],
    others: list[Submodel],
    scores: list[float],
    test: str,
    k: float,
) -> AnovaTable:
    deviance = np.array([fit.common_deviance, *(model.deviance for model in others)])
    rank = np.array([fit.rank, *(model.rank for model in others)])
    sign = 1 if change == "additions" else -1
    df, gain = sign * (rank - fit.rank), sign * (deviance[0] - deviance)
    changed = np.arange(len(rank)) > 0
    warn_unless_converged(model.converged for model in others)
    family, words = fit.family, fit.kind.headings
    misfit = family.misfit(deviance, len(fit.frame), fit.dispersion)
    columns: dict[str, Column] = {"Df": where(changed, df)}
    if words.lists_gain:
        gain[(df == 0) & (abs(gain) < 1e-10 * fit.deviance)] = 0  # rounding, where nothing changed
        columns[words.gain] = where(changed, gain)
    if words.lists_deviance:
        columns[statistic_of(fit.kind.deviance_key).label] = where(True, deviance)
    if family.has_likelihood:
        current = extract_aic(fit.response, fit.deviance, fit.loglik, fit.rank, k)
        values = aic_of_moves(fit.response, deviance, rank, fit.dispersion, k, current)
        columns["AIC"] = where(True, values)

    if test == "F":
        if not fit.family.estimates_dispersion:
            warn(f"The F test assumes the quasi{fit.family.name} family.")
        # The larger model of each pair supplies the noise.
        df_left = fit.nobs - np.maximum(rank, fit.rank)
        noise = ratio(deviance if sign > 0 else fit.deviance, df_left)
        statistic = ratio(ratio(np.maximum(gain, 0), df), noise)
        columns["F value"] = where(df > 0, statistic)
        columns["Pr(>F)"] = where(df > 0, f_p(statistic, df, df_left))
    elif test != "none":
        with np.errstate(invalid="ignore"):
            statistic = np.maximum(sign * (misfit[0] - misfit), 0)
        name = words.chi_squared
        if test == "Rao":
            statistic = ratio([0, *scores], fit.dispersion)
            name = "scaled Rao sc." if family.estimates_dispersion else "Rao score"
        if name:
            columns[name] = where(changed, statistic)
        columns[words.p_value] = where(df > 0, chi_squared_p(statistic, df))
    heading = (f"Single term {change}", "", "Model:", *deparse_lines(fit.frame.terms.tree))
    table = AnovaTable(heading, ("<none>", *(term.label for term in terms)), columns, fit)
    return table if fit.covariance.recipe else table.allowing_for_dispersion(largest, gain, df)
