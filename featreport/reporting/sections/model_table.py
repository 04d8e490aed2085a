"""Coefficients as tables: one model in full, or several side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import listing
from featreport.core.glossary import statistic
from featreport.core.tables import MISSING, Table, decimals_for, format_statistic
from featreport.formula.values import Factor
from featreport.models.criteria import fit_information
from featreport.models.fit import Fit
from featreport.numerics.distributions import critical_value
from featreport.reporting.content import Block, Fold, RowStyle, Tabulation
from featreport.reporting.folding import folded_table, shorten

ALIASED = "aliased"
MOST_ABREAST = 6
_LONGEST_HEADER = 28
_MOST_COEFFICIENTS = 24
_MOST_IN_ORDER = 48  # with more coefficients than this, the strongest go first
_ALIASED_NOTE = "An aliased column is in the model, but others determine it, so it has no estimate."


def is_formula(name: str, fit: Fit) -> bool:
    """Whether a model goes by its formula, however that was spaced, and not by a given name."""
    return name.replace(" ", "").startswith(f"{fit.frame.terms.response}~".replace(" ", ""))


def short_names(fits: Mapping[str, Fit]) -> list[str]:
    """What to call each model above a column: its name, or its number if names are unwieldy."""
    if all(
        len(name) <= _LONGEST_HEADER and not is_formula(name, fit) for name, fit in fits.items()
    ):
        return list(fits)
    return [f"({number})" for number in range(1, len(fits) + 1)]


def _shared_places(fits: Sequence[Fit]) -> int | None:
    """Decimal places that suit every coefficient, unless their scales lie too far apart."""
    errors = np.concatenate([fit.standard_errors for fit in fits])
    errors = errors[np.isfinite(errors)]
    if not errors.size or errors.max() > 1e4 * errors.min():
        return None
    return max(decimals_for(errors.min(), 2), decimals_for(float(np.median(errors)), 3))


def _rounded(places: int | None, error: float, *values: float) -> list[str]:
    """The values to the shared places, or else to the third digit of their standard error."""
    if not 1e-6 <= error < 1e9 or not all(abs(value) < 1e10 for value in values):
        return [format_statistic("estimate", value) for value in values]
    places = decimals_for(error, 3) if places is None else places
    return [f"{value:z.{places}f}" for value in values]


def wald_intervals(fit: Fit) -> Floats:
    """95% intervals from the same distribution as the p-values, so that the two never disagree."""
    reach = critical_value(0.95, fit.df_reference)
    return fit.estimates[:, None] + np.outer(fit.standard_errors, [-reach, reach])


def _baselines(fit: Fit) -> list[str]:
    """For each factor in treatment coding, the level that the others are measured against."""
    columns, found = set(fit.design.columns), []
    for label in fit.frame.terms.predictors:
        if isinstance(factor := fit.frame.values[label], Factor):
            absent = [level for level in factor.levels if label + level not in columns]
            is_treatment = label not in fit.frame.options.contrasts and not label.startswith("C(")
            if is_treatment and len(absent) == 1:
                found.append(shorten(f"{label} = {absent[0]}", 60))
    return found


def _ratio(logarithm: float) -> str:
    with np.errstate(over="ignore"):
        ratio = float(np.exp(logarithm))
    if abs(logarithm) < 0.005:  # a small unit would otherwise read 1.000 whatever its effect
        return f"{ratio:.{min(9, max(3, decimals_for(logarithm, 2)))}f}"
    return f"{ratio:.3f}" if 0.01 <= ratio < 1000 else f"{ratio:.3g}".replace("inf", "Inf")


def fit_figures(fit: Fit) -> dict[str, float]:
    """The figures of the whole model that suit its family."""
    summary, family = fit.summary(), fit.distribution
    figures = {"nobs": fit.nobs, "r_squared": summary.r_squared}
    if fit.family is None:
        figures |= {"adj_r_squared": summary.adj_r_squared, "sigma": fit.sigma}
    else:
        figures["deviance"] = fit.deviance
        if family.estimates_dispersion:
            figures["dispersion"] = fit.dispersion
    if family.has_likelihood:
        figures |= {name: fit_information(name, fit) for name in ("aic", "bic")}
    return figures


def coefficient_table(fit: Fit) -> list[Block]:
    """One model's estimates, intervals and tests."""
    if not fit.design.columns:
        return []
    ratio = {"logit": ["odds_ratio"], "log": ["mean_ratio"]}.get(fit.distribution.link, [])
    test = "z_value" if fit.df_reference == np.inf else "t_value"
    keys = ("term", "estimate", "std_error", test, "p_value", *ratio, "interval")
    figures, ends = fit.summary().table, wald_intervals(fit)
    places, rows = _shared_places([fit]), []
    for j, name in enumerate(fit.design.columns):
        estimate, error, size, p_value = figures[j]
        if np.isnan(estimate):
            rows.append((shorten(name), ALIASED, *[""] * (len(keys) - 2)))
            continue
        cells = _rounded(places, error, estimate, error)
        cells += [format_statistic(test, size), format_statistic("p_value", p_value)]
        if ratio and not fit.design.assign[j]:  # an intercept is no ratio
            cells += ["", ""]
        elif ratio:
            centre, low, high = map(_ratio, (estimate, *ends[j]))
            cells += [centre, f"{low} to {high}" if np.isfinite(error) else MISSING]
        else:
            cells += [" to ".join(_rounded(places, error, *ends[j])) if error >= 0 else MISSING]
        rows.append((shorten(name), *cells))
    notes = [f"Baselines: {listing(baselines, 8)}."] if (baselines := _baselines(fit)) else []
    if len(rows) > _MOST_IN_ORDER:
        rows = [rows[j] for j in np.argsort(-abs(figures[:, 2]), kind="stable")]
        notes.append("In order of p-value.")
    if fit.family is not None:
        of_ratio = " of the ratio" * bool(ratio)
        notes.append(f"These are Wald intervals{of_ratio}; confint() gives profile intervals.")
    if fit.rank < len(rows):
        notes.append(_ALIASED_NOTE)
    headers = tuple(statistic(key).label for key in keys)
    table = Table(headers, tuple(rows), (False, *[True] * (len(keys) - 1)), keys)
    top = _MOST_COEFFICIENTS if len(rows) > _MOST_IN_ORDER else len(rows)
    return folded_table(Tabulation(table, " ".join(notes)), top, "coefficient")


def side_by_side(fits: Sequence[Fit], headers: Sequence[str]) -> Tabulation:
    """A column for each model: estimates with standard errors beneath, then its figures."""
    places = _shared_places(fits)
    columns = [_estimates_and_errors(fit, places) for fit in fits]
    names = list(dict.fromkeys(name for each in columns for name in each))
    notes = ["Standard errors are in parentheses."]
    if len(names) > _MOST_IN_ORDER:
        names = _strongest_first(fits)
        notes.append("Terms are in order of their smallest p-value.")
    rows: list[tuple[str, ...]] = []
    styles: dict[int, RowStyle] = {}
    for name in sorted(names, key=lambda name: name != "(Intercept)"):
        estimates, errors = zip(*(each.get(name, (MISSING, "")) for each in columns), strict=True)
        rows += [(shorten(name), *estimates), ("", *errors)]
        styles[len(rows) - 1] = "beneath"
    styles[len(rows)] = "ruled"
    for label, cells in (
        ("Response", [shorten(fit.frame.terms.response, _LONGEST_HEADER) for fit in fits]),
        ("Family", [fit.distribution.name for fit in fits]),
        ("Link", [fit.distribution.link for fit in fits]),
    ):
        rows += [(label, *cells)] * (len(set(cells)) > 1)
    foot = Table.from_frame(pd.DataFrame([fit_figures(fit) for fit in fits]))
    # Beneath the rule a dash would pass for "not in model".
    figures = [["" if cell == MISSING else cell for cell in row] for row in foot.rows]
    rows += zip(foot.headers, *figures, strict=True)
    if any(len(each) < len(names) for each in columns):
        notes.append(f"A dash ({MISSING}) means not in model.")
    if any(fit.rank < len(fit.estimates) for fit in fits):
        notes.append(_ALIASED_NOTE)
    table = Table(("Term", *headers), tuple(rows), (False, *[True] * len(fits)))
    return Tabulation(table, " ".join(notes), styles, ("estimate", "std_error", *foot.keys))


def _strongest_first(fits: Sequence[Fit]) -> list[str]:
    sizes = pd.concat(pd.Series(abs(fit.summary().table[:, 2]), fit.design.columns) for fit in fits)
    return list(sizes.sort_values(ascending=False, kind="stable").index.unique())


def _estimates_and_errors(fit: Fit, places: int | None) -> dict[str, tuple[str, str]]:
    cells = {}
    for name, estimate, error in zip(
        fit.design.columns, fit.estimates, fit.standard_errors, strict=True
    ):
        above, beneath = _rounded(places, error, estimate, error)
        beneath = f"({beneath})" if np.isfinite(error) else ""
        cells[name] = (ALIASED, "") if np.isnan(estimate) else (above, beneath)
    return cells


def side_by_side_blocks(fits: Sequence[Fit], headers: Sequence[str]) -> list[Block]:
    """As many models as fit across a page, and folds with the rest."""
    blocks: list[Block] = []
    for start in range(0, len(fits), MOST_ABREAST):
        group = slice(start, start + MOST_ABREAST)
        whole = side_by_side(fits[group], headers[group])
        share = len(fits[group]) / len(fits)
        shown = folded_table(whole, _MOST_COEFFICIENTS, "coefficient", share=share)
        label = f"Models {', '.join(headers[group])}"
        blocks += [Fold(label, tuple(shown), is_overflow=True)] if start else shown
    return blocks
