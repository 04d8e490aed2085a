"""Whether the residuals spread more in some rows than in others."""

from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats
from featreport.formula.language.syntax import Name
from featreport.models.diagnosis.finding import LEVEL, Evidence, Finding, among, times
from featreport.models.diagnosis.working import WorkingRegression
from featreport.models.inference.robust.sandwich import leverage_corrected
from featreport.models.many_levels import largest_factor
from featreport.numerics.distributions import chi_squared_p, ratio
from featreport.numerics.levels.matrix import LevelMatrix, Matrix, as_array, with_column
from featreport.numerics.levels.regression import regress
lazy from featreport.models.fit import Fit

_LEAST_RATIO = 1.5  # of standard deviations
_LEAST_WIDENING = 1.2  # of a standard error
_ENDS = (1 / 3, 1 / 20)  # the shares of rows at each end that are set against each other
_FEWEST_AT_END = 30
_CONFIRMING_Z = 2
_FEWEST_DF = 5


class Trend(NamedTuple):
    evidence: Evidence
    predicted: Floats  # each row's squared residual less their mean, as the test's model has it


def check_variance(working: WorkingRegression) -> Finding:
    fit, y = working.fit, working.fit.response.y
    if not fit.family.estimates_dispersion or (fit.family.is_binomial and not (y % 1).any()):
        return Finding("not tested", "The family sets each row's variance from its mean.")
    if fit.df_residual < _FEWEST_DF:
        return Finding("not tested", "There are too few rows to compare their spread.")
    squares, tried = _trends_within_levels(working) if working.short_groups else _trends(working)
    trends = [trend for trend in tried if trend.evidence.df]
    if not trends or fit.rank <= fit.frame.terms.intercept or np.ptp(squares) < 1e-9:
        return Finding("not tested", "The model has nothing that the spread could vary with.")
    others = () if working.short_groups else tuple(trend.evidence for trend in trends)
    # A difference in spread that the fitted values alone would show is the easier to act on.
    beyond_chance = [one for one in trends[::-1] if one.evidence.p_value * len(trends) < LEVEL]
    real = [trend for trend in beyond_chance if _is_shared_by_many(trend, squares)]
    if not real:
        near = [min(trends, key=lambda trend: trend.evidence.p_value)]
        lead = (beyond_chance or (near if near[0].evidence.p_value < 0.05 else trends))[0]
        size = _spread_ratio(lead, squares)[0]
        if beyond_chance:
            text = "The spread looks uneven, but that rests on a few large residuals."
            return Finding("minor", text, robust_advice(fit), lead.evidence, size, others)
        text = "No change in spread was found."
        if (p_value := lead.evidence.p_value) < 0.05:
            text = "The spread is not clearly uneven" + among(len(trends), p_value)
        return Finding("ok", text, "", lead.evidence, size, others)
    lead = min(real, key=lambda trend: trend.evidence.p_value)
    size, end = _spread_ratio(lead, squares)
    along, rises = _driver(working, lead)
    part = "third" if end == _ENDS[0] else "twentieth"
    amount = times(size) if size < 1e3 else "over 1,000"
    text = f"Residuals are {amount} times as wide in the noisiest {part} of rows as in the calmest."
    if size < _LEAST_RATIO:
        column, widening = _worst_widening(fit)
        if widening <= _LEAST_WIDENING:
            text += " That hardly affects the tests."
            return Finding("minor", text, "", lead.evidence, size, others)
        text = f"Allowing for that widens the standard error of {column} {times(widening)} times."
    text = f"The spread {rises} {along}. {text}"
    return Finding("problem", text, _advice(working, lead), lead.evidence, size, others)


def _trends(working: WorkingRegression) -> tuple[Floats, list[Trend]]:
    squares = working.pearson**2
    squares = squares / squares.mean() - 1
    matrix = working.matrix if working.fit.frame.terms.intercept else _with_constant(working.matrix)
    return squares, [
        _trend("Breusch-Pagan", matrix, squares, len(squares)),
        _trend(
            "Breusch-Pagan, on the fit", _with_constant(working.eta[:, None]), squares, len(squares)
        ),
    ]


def _trends_within_levels(working: WorkingRegression) -> tuple[Floats, list[Trend]]:
    """Along the slopes alone, since a level's estimate shares its few rows' noise. Residuals are
    standardised, and count for less, as the two of a level of two rows are one."""
    fit, room = working.fit, 1 - working.fit.influence.leverage
    is_free = room > 0
    squares = working.pearson[is_free] ** 2 / room[is_free]
    scaled = np.zeros(len(room))
    scaled[is_free] = squares / squares.mean() - 1
    columns = as_array(working.matrix[:, working.slopes])
    designs = {"columns": columns, "fit": columns @ fit.estimates[working.slopes, None]}
    count = len(squares) / np.mean(1 / room[is_free])
    trends = []
    for name, design in designs.items():
        trend = _trend(
            f"Spread within levels, by the {name}",
            _with_constant(design[is_free]),
            scaled[is_free],
            count,
        )
        predicted = np.zeros(len(room))
        predicted[is_free] = trend.predicted
        trends.append(trend._replace(predicted=predicted))
    return scaled, trends


def _with_constant(matrix: Matrix) -> Matrix:
    if isinstance(matrix, LevelMatrix):
        return with_column(matrix, np.ones(len(matrix)))
    return np.array([np.ones(len(matrix)), *(matrix - matrix.mean(axis=0)).T]).T


def _trend(name: str, matrix: Matrix, squares: Floats, count: float) -> Trend:
    """Koenker's studentised form, which does not need normal errors."""
    solution = regress(matrix, squares, None)
    predicted, df = matrix @ solution.coef, solution.rank - 1
    statistic = float(count * ratio(predicted @ predicted, squares @ squares))
    return Trend(Evidence(name, statistic, df, float(chi_squared_p(statistic, df))), predicted)


def _is_shared_by_many(trend: Trend, squares: Floats) -> bool:
    """One wild row can satisfy the usual test, but cannot take this ratio much above 1."""
    parts = trend.predicted * squares
    return bool(parts.sum() > _CONFIRMING_Z * np.sqrt(parts @ parts))


def _worst_widening(fit: Fit) -> tuple[str, float]:
    """The slope whose robust standard error most exceeds its usual one, and by what factor."""
    robust = leverage_corrected(fit, robust_type(fit)).standard_errors
    usual = np.sqrt(fit.solution.unscaled_variances * fit.dispersion)
    factors = np.nan_to_num(robust / fit.solution.spread(usual)) * (fit.design.assign > 0)
    if (factors * ~fit.design.is_many_levels).any():
        factors[fit.design.is_many_levels] = 0
    return fit.design.columns[int(factors.argmax())], float(factors.max())


def robust_advice(fit: Fit) -> str:
    return f'Use fit.with_vcov("{robust_type(fit)}"), whose tests and intervals allow for that.'


def robust_type(fit: Fit) -> str:
    """HC3 is undefined if a row has leverage 1."""
    return "HC3" if fit.total(_greatest_leverage, max) < 1 else "HC1"


def _greatest_leverage(fit: Fit) -> float:
    return float(fit.influence.leverage.max(initial=0))


def _spread_ratio(trend: Trend, squares: Floats) -> tuple[float, float]:
    """Between the rows predicted to be noisiest and calmest, and the share of rows in each.

    A small but noisy group would be lost in a third, so then the far ends are compared.
    """
    predicted, found = trend.predicted.round(9), list[tuple[float, float]]()
    for end in _ENDS:
        if not found or end * len(squares) >= _FEWEST_AT_END:
            low, high = np.quantile(predicted, [end, 1 - end])
            calm, noisy = predicted <= low, predicted >= high
            if low == high:  # most rows are in one group
                calm, noisy = predicted < 0, predicted >= 0
            if calm.any() and noisy.any():
                variances = squares[noisy].mean() + 1, max(squares[calm].mean() + 1, 0)
                found.append((float(np.sqrt(ratio(*variances))), end))
    return next((one for one in found if one[0] >= _LEAST_RATIO), found[0] if found else (1.0, 1))


def _correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(np.nan_to_num(ratio(first @ second, np.sqrt((first @ first) * (second @ second)))))


def _driver(working: WorkingRegression, trend: Trend) -> tuple[str, str]:
    """What the spread goes with most, and a verb for how."""
    fit = working.fit
    with_fit = _correlation(working.eta, trend.predicted)
    slopes = working.slopes
    links = [_correlation(working.matrix[:, j], trend.predicted) for j in slopes]
    if not working.short_groups and (groups := largest_factor(fit)):
        codes = groups.codes[working.rows]
        means = np.bincount(codes, trend.predicted) / np.maximum(np.bincount(codes), 1)
        if _correlation(means[codes], trend.predicted) > max(map(abs, [*links, with_fit])):
            return groups.label, "differs most by"
    if not links:
        return "the fitted value", "grows with" if with_fit > 0 else "shrinks with"
    best = int(np.argmax(np.abs(links)))
    if abs(with_fit) > abs(links[best]) + 1e-9:
        grows = _correlation(fit.mu[working.rows], trend.predicted) > 0
        return "the fitted value", "grows with" if grows else "shrinks with"
    term = fit.frame.terms.labels[fit.design.assign[slopes[best]] - 1]
    if not isinstance(fit.frame.values.get(term), np.ndarray):
        return term, "differs most by"
    return term, "grows with" if links[best] > 0 else "shrinks with"


def _advice(working: WorkingRegression, trend: Trend) -> str:
    fit, advice = working.fit, robust_advice(working.fit)
    grows = _correlation(fit.mu[working.rows], trend.predicted) > 0.7
    is_positive = fit.response.y.min() > 0 and isinstance(fit.frame.terms.left, Name)
    if grows and is_positive and fit.family.is_linear:
        advice += f" Or model log({fit.frame.terms.response}), which may even the spread."
    return advice
