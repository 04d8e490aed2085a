"""Whether predictors overlap so much that their effects cannot be told apart."""

import numpy as np

from featreport.core.arrays import Ints
from featreport.core.errors import spoken
from featreport.formula.language.syntax import names_in
from featreport.models.coefficients import coefficients_of
from featreport.models.diagnosis.finding import Evidence, Finding, times
from featreport.numerics.levels.matrix import with_column
from featreport.numerics.levels.regression import regress
from featreport.numerics.linear.least_squares import solve_columns, triangular_factor, triangularise
lazy from featreport.models.fit import Fit

_HIGH = 10
_STILL_CLEAR = 0.001  # a p-value that leaves no doubt, however inflated the variance


def check_collinearity(fit: Fit) -> Finding:
    if fit.aliasing.sentences:
        return Finding(
            "problem",
            " ".join(fit.aliasing.sentences),
            "Drop a term that repeats others, or merge levels that never occur together.",
            size=np.inf,
        )
    groups, inflation = (
        _predictors(fit),
        _inflation_beside_levels if fit.design.coded else _inflation,
    )
    factors = inflation(fit, groups) if len(groups) > 1 else {}
    if not factors:
        return Finding("not tested", "The model has fewer than two separate predictors.")
    ranked = sorted(factors, key=lambda name: -factors[name])
    worst, size = ranked[0], factors[ranked[0]]
    evidence = Evidence(f"VIF of {worst}", size)
    widening = f"widens the standard error of {worst} {times(size**0.5)} times"
    if size < _HIGH:
        text = f"At worst, overlap with other predictors {widening}."
        return Finding(
            "ok", text if size >= 1.2 else "The predictors hardly overlap.", "", evidence, size
        )
    high = [name for name in ranked if factors[name] >= _HIGH]
    text = f"Other predictors nearly determine {spoken(high, 4)}. That {widening}."
    p_values = coefficients_of(fit).p_value
    if all(p_values[groups[name]].min() < _STILL_CLEAR for name in high):
        text += f" Even so, this fit gives such terms p-values under {_STILL_CLEAR}."
        return Finding("minor", text, "", evidence, size)
    advice = (
        "Predictions for rows like these are unharmed, but a large p-value does not show that a "
        "term is idle. Test such terms together with anova(), or keep one of them."
    )
    return Finding("problem", text, advice, evidence, size)


def _predictors(fit: Fit) -> dict[str, Ints]:
    """The columns of the main effects, with `x` and `I(x^2)` as one.

    Powers and interactions overlap with their own parts by construction, which does no harm.
    """
    terms, by_source = fit.frame.terms, dict[frozenset[str], list[int]]()
    for number, term in enumerate(terms.terms, 1):
        if len(term.variables) == 1:
            source = frozenset(names_in(terms.variables[term.variables[0]]))
            by_source.setdefault(source, []).append(number)
    return {
        terms.labels[numbers[0] - 1]: np.flatnonzero(np.isin(fit.design.assign, numbers))
        for numbers in by_source.values()
    }


def _inflation_beside_levels(fit: Fit, groups: dict[str, Ints]) -> dict[str, float]:
    """The same figure, for all but the factors with many levels."""
    columns, ones = np.sort(np.concatenate(list(groups.values()))), np.ones(len(fit.eta))
    matrix, weights = fit.design.stored[:, columns], fit.working_weights
    whole = regress(with_column(matrix, ones), fit.eta, weights, fit.kind.rank_tolerance)
    factors = {}
    for name, own in groups.items():
        if not fit.design.is_many_levels[own].any():
            at = np.searchsorted(columns, own)
            alone = regress(with_column(matrix[:, at], ones), fit.eta, weights)
            pairs = ((whole, at), (alone, np.arange(len(at))))
            beside, apart = (
                np.linalg.slogdet(s.unscaled_covariances(j)[:, j])[1] for s, j in pairs
            )
            factors[name] = float(np.exp((beside - apart) / len(at)))
    return factors


def _inflation(fit: Fit, groups: dict[str, Ints]) -> dict[str, float]:
    """GVIF^(1/df), which for one column is the VIF."""
    columns = np.concatenate(list(groups.values()))
    if fit.frame.terms.intercept:
        factor = np.column_stack([fit.solution.triangle, fit.solution.effects])
    else:
        matrix = np.column_stack([np.ones(len(fit.eta)), fit.design.matrix])
        factor, columns = triangular_factor(matrix, fit.eta, fit.working_weights), columns + 1
    solution = solve_columns(factor, np.append(0, columns), fit.kind.rank_tolerance)
    owners = np.repeat(np.arange(len(groups)), [*map(len, groups.values())])[solution.kept[1:] - 1]
    centred, inverse = solution.triangle[1:, 1:], solution.inverse[1:, 1:]
    factors = {}
    for number, name in enumerate(groups):
        if (own := owners == number).any():
            parts = (triangularise(part) for part in (centred[:, own], inverse[own].T))
            logs = sum(np.log(abs(part.diagonal())).mean() for part in parts)
            factors[name] = float(np.exp(2 * logs))
    return factors
