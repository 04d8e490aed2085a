"""Whether one row decides what the model says."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, spoken
from featreport.models.coefficients import coefficients_of
from featreport.models.diagnosis.finding import LEVEL, Evidence, Finding, share, times
from featreport.models.diagnosis.working import WorkingRegression
from featreport.models.fitting import fit_like
from featreport.numerics.distributions import ratio, two_sided_p

if TYPE_CHECKING:
    from featreport.models.fit import Fit

_LARGE_DISTANCE = 1  # Cook's
_NOTABLE_SHIFT, _LARGE_SHIFT = 1, 2  # of an estimate, in standard errors
_NOTABLE_SHARE = 0.25  # of the squared residuals
_NOTABLE_R_SQUARED = 0.1
_CLEAR, _UNCLEAR = 0.01, 0.1  # a p-value that only crosses 0.05 has changed nothing much
_FEWEST_DF = 3
_ADVICE = "Check the row for a slip. If it is right, report the model both with and without it."


@dataclass(frozen=True)
class Influential(Finding):
    row: str = ""
    without: Fit | None = None  # None if the model cannot do without the row
    resting: tuple[int, ...] = ()  # the columns whose estimates such rows alone set
    is_case: bool = False  # whether only one of the row's cases is meant


def check_influence(working: WorkingRegression, of_cases: bool = False) -> Finding:
    """With `of_cases`, a row's weight counts cases, and one of them is judged."""
    fit, influence = working.fit, working.fit.influence
    if fit.df_residual < _FEWEST_DF or not fit.rank:
        return Finding("not tested", "There are too few rows to leave one out.")
    distances, surprises, studentised = (
        np.nan_to_num(abs(each), posinf=np.inf)
        for each in (
            influence.cooks_distance(),
            # A sound glm's Pearson residuals are skewed, and would often pass for outliers.
            influence.likelihood_residuals(),
            influence.studentised(),
        )
    )
    copies = fit.response.full_weights[working.rows] if of_cases else np.ones(len(working))
    distances, surprises = distances / copies**2, surprises / np.sqrt(copies)
    squares, noun = working.pearson**2 / copies, "a case in row" if of_cases else "row"
    farthest, oddest = int(distances.argmax()), int(surprises.argmax())
    df = fit.df_dispersion - 1
    outlier = _outlier_test(fit, "studentised", studentised / np.sqrt(copies))
    others: tuple[Evidence, ...]
    others = (Evidence("Largest Cook's distance", float(distances[farthest])), outlier)
    if not fit.family.is_linear:
        outlier = _outlier_test(fit, "likelihood", surprises)
        others += (outlier,)
    excess = fit.overdispersion or 1
    allowing = ", allowing for overdispersion" if fit.overdispersion else ""
    distances, size = distances / excess, float(distances[farthest] / excess)
    evidence = Evidence(f"Largest Cook's distance{allowing}", size)
    minor = None
    for row in dict.fromkeys((farthest, oddest)):
        surprise = float(surprises[row] / excess**0.5)
        chance = min(float(two_sided_p(np.array(surprise), df) * copies.sum()), 1)
        # No estimate can move by more than this many standard errors.
        reach = np.sqrt(distances[row] * fit.rank)
        is_heavy = chance < LEVEL and squares[row] > _NOTABLE_SHARE * working.total
        if reach < _NOTABLE_SHIFT and not is_heavy:
            continue
        if not (without := _without(working, row, 1 / copies[row])):
            continue
        name = fit.frame.row_name(working.positions[row])
        change, shift, overturns = _change(fit, without)
        before, after = fit.summary().r_squared, without.summary().r_squared
        if abs(after - before) > _NOTABLE_R_SQUARED:
            change += f"; R² goes from {before:z.2f} to {after:z.2f}"
        is_large = distances[row] >= _LARGE_DISTANCE or shift >= _LARGE_SHIFT
        text = f"Without {noun} {name}, {change}."
        if chance < LEVEL:
            part = share(squares[row] / (working.pearson @ working.pearson))
            holding = f", with {part} of the squared residuals" if is_heavy else ""
            text = f"{noun.capitalize()} {name} is an outlier{holding}. Without it, {change}."
        if (is_large and (overturns or chance < 0.05)) or (
            chance < LEVEL and (overturns or is_heavy)
        ):
            by_size = Evidence(f"{outlier.test}{allowing}", surprise, df, chance)
            shown = evidence if row == farthest else by_size
            return Influential(
                "problem", text, _ADVICE, shown, size, others, name, without, is_case=of_cases
            )
        if is_large or shift >= _NOTABLE_SHIFT:
            minor = minor or text
    if (alone := np.flatnonzero(influence.leverage == 1)).size:
        resting = _resting_on(working, alone)
        names = [fit.frame.row_name(row) for row in working.positions[alone]]
        rows = f"Row {names[0]}" if len(names) == 1 else f"Each of rows {spoken(names, 4)}"
        text = f"{rows} sets a coefficient by itself, so nothing can show if it is wrong."
        if coefficients_of(fit).is_clear[resting].any():
            advice = "Do not rely on such a coefficient. If it is a rare level's, merge the level."
            columns = tuple(resting.tolist())
            return Influential(
                "problem", text, advice, evidence, size, others, names[0], None, columns
            )
        minor = minor or text
    if minor:
        return Finding("minor", minor, "", evidence, size, others)
    name = fit.frame.row_name(working.positions[farthest])
    once = ", once overdispersion is allowed for" if fit.overdispersion else ""
    unit = "case" if of_cases else "row"
    text = f"No {unit} decides the fit{once}. {noun.capitalize()} {name} comes nearest."
    return Finding("ok", text, "", evidence, size, others)


def _outlier_test(fit: Fit, kind: str, sizes: Floats) -> Evidence:
    """As `car::outlierTest`, which takes any glm's residuals to be normal."""
    df, largest = fit.df_dispersion - 1 if fit.kind.has_exact_tests else np.inf, sizes.max()
    p_value = float(two_sided_p(largest, df) * np.count_nonzero(fit.influence.leverage < 1))
    return Evidence(f"Largest {kind} residual (Bonferroni)", float(largest), df, min(p_value, 1))


def _without(working: WorkingRegression, row: int, part: float) -> Fit | None:
    """The fit without this part of a row's weight."""
    fit = working.fit
    kept = np.arange(len(fit.frame)) != working.positions[row]
    if part < 1:
        frame = replace(fit.frame, weights=fit.response.full_weights * np.where(kept, 1, 1 - part))
    else:
        frame = fit.frame.take(kept)
    try:
        without = fit_like(fit, frame, quiet=True)
    except FeatreportError:
        return None
    return None if without.has_diverged else without


def _change(fit: Fit, without: Fit) -> tuple[str, float, bool]:
    """A clause on what changes most, the largest shift, and whether a conclusion turns."""
    if without.is_separated:  # common where events are few, and it only strengthens an effect
        text = "some rows are predicted perfectly, so it alone keeps the estimates finite"
        return text, np.inf, False
    table = coefficients_of(fit)
    before, after = table.p_value, coefficients_of(without).p_value
    estimated = ~np.isnan(table.estimate)
    choices = (
        table.is_slope & ~np.isnan(table.std_error),
        table.is_slope,
        estimated & (fit.design.assign > 0),
    )
    judged = next((each for each in choices if each.any()), estimated)
    # The jackknife gives no error for an estimate that rests on one cluster.
    errors = np.where(np.isnan(table.std_error), table.fit.standard_errors, table.std_error)
    shifts = np.nan_to_num(ratio(abs(without.estimates - fit.estimates), errors)) * judged
    low, high = np.minimum(before, after), np.maximum(before, after)
    flips = (fit.estimates * without.estimates < 0) & (high < 0.05)
    turned = judged & (((low < _CLEAR) & (high > _UNCLEAR)) | flips)
    j = int(np.argmax(np.where(turned, shifts, -1) if turned.any() else shifts))
    name, shift = fit.design.columns[j], float(shifts.max())
    text = (
        f"the estimate for {name} goes from {fit.estimates[j]:z.3g} to {without.estimates[j]:z.3g}"
    )
    if not turned.any() and np.isnan(table.std_error[j]):
        return text, shift, False
    if not turned.any():
        return f"{text}, by {times(shift)} standard errors", shift, False
    if flips[j]:
        return f"{text}, changing sign", shift, True
    return f"{text}, and {'becomes' if after[j] < before[j] else 'is no longer'} clear", shift, True


def _resting_on(working: WorkingRegression, rows: Ints) -> Ints:
    """The slopes that owe half or more of their variance to such rows."""
    solution = working.fit.solution
    variances = solution.spread(solution.unscaled_variances)[working.slopes]
    return working.slopes[(working.pulls(rows) ** 2).sum(axis=0) > 0.499 * variances]
