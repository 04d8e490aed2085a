"""Coefficients as tables: one model in full, or several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.comparison.criteria import fit_information
from featreport.glossary import statistic
from featreport.models.fit import Fit
from featreport.reporting.content import Block, Fold, RowStyle, Tabulation
from featreport.reporting.folding import folded_table, shorten
from featreport.tables import MISSING, Table, decimals_for, format_statistic

ALIASED = "aliased"
MOST_ABREAST = 6
_LONGEST_HEADER = 28
_MOST_COEFFICIENTS = 24
_ALIASED_NOTE = "“aliased”: in the model, but a combination of other columns, so not estimable."


def short_names(fits: Mapping[str, Fit]) -> list[str]:
    """What to call each model above a column: its name, or its number if names are unwieldy."""
    if all(len(name) <= _LONGEST_HEADER and "~" not in name for name in fits):
        return list(fits)
    return [f"({number})" for number in range(1, len(fits) + 1)]


def to_precision(error: float, *values: float) -> list[str]:
    """The values, to the decimal place of the third digit of their standard error."""
    if not 1e-5 <= error < 1e9 or not all(abs(value) < 1e10 for value in values):
        return [format_statistic("estimate", value) for value in values]
    return [f"{value:z.{decimals_for(error, 3)}f}" for value in values]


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
    keys = ("term", "estimate", "std_error", "interval", *ratio, test, "p_value")
    figures, ends = fit.summary().table, fit.confint(method="wald").to_numpy()
    rows = []
    for j, name in enumerate(fit.design.columns):
        estimate, error, size, p_value = figures[j]
        if np.isnan(estimate):
            rows.append((shorten(name), ALIASED, *[""] * (len(keys) - 2)))
            continue
        cells = to_precision(error, estimate, error, *ends[j])
        cells[2:] = [f"{cells[2]} to {cells[3]}" if np.isfinite(error) else MISSING]
        if ratio:
            with np.errstate(over="ignore"):
                cells += [
                    format_statistic(ratio[0], np.exp(estimate)) if fit.design.assign[j] else ""
                ]
        tests = format_statistic(test, size), format_statistic("p_value", p_value)
        rows.append((shorten(name), *cells, *tests))
    notes = []
    if len(rows) > _MOST_COEFFICIENTS * 2:
        rows = [rows[j] for j in np.argsort(-abs(figures[:, 2]), kind="stable")]
        notes.append("In order of p-value.")
    if fit.family is not None:
        notes.append("These are Wald intervals; confint() gives profile intervals.")
    if fit.rank < len(rows):
        notes.append(_ALIASED_NOTE)
    headers = tuple(statistic(key).label for key in keys)
    table = Table(headers, tuple(rows), (False, *[True] * (len(keys) - 1)), keys)
    top = _MOST_COEFFICIENTS if len(rows) > _MOST_COEFFICIENTS * 2 else len(rows)
    return folded_table(Tabulation(table, " ".join(notes)), top, "coefficient")


def side_by_side(fits: Sequence[Fit], headers: Sequence[str]) -> Tabulation:
    """A column for each model: estimates with standard errors beneath, then its figures."""
    columns = [
        {
            name: (ALIASED, "") if np.isnan(estimate) else _estimate_and_error(estimate, error)
            for name, estimate, error in zip(
                fit.design.columns, fit.estimates, fit.standard_errors, strict=True
            )
        }
        for fit in fits
    ]
    names = list(
        dict.fromkeys(name for fit in sorted(fits, key=_width) for name in fit.design.columns)
    )
    rows: list[tuple[str, ...]] = []
    styles: dict[int, RowStyle] = {}
    for name in sorted(names, key=lambda name: name != "(Intercept)"):
        estimates, errors = zip(*(each.get(name, (MISSING, "")) for each in columns), strict=True)
        rows += [(shorten(name), *estimates), ("", *errors)]
        styles[len(rows) - 1] = "beneath"
    styles[len(rows)] = "ruled"
    figures = pd.DataFrame([fit_figures(fit) for fit in fits])
    foot = Table.from_frame(figures)
    rows += zip(foot.headers, *foot.rows, strict=True)
    notes = ["Standard errors are in parentheses."]
    if any(len(each) < len(names) for each in columns):
        notes.append(f"“{MISSING}”: not in model.")
    if any(fit.rank < len(fit.estimates) for fit in fits):
        notes.append(_ALIASED_NOTE)
    table = Table(("Term", *headers), tuple(rows), (False, *[True] * len(fits)))
    return Tabulation(table, " ".join(notes), styles, ("estimate", "std_error", *foot.keys))


def _width(fit: Fit) -> int:
    return len(fit.design.columns)


def _estimate_and_error(estimate: float, error: float) -> tuple[str, str]:
    above, beneath = to_precision(error, estimate, error)
    return above, f"({beneath})"


def side_by_side_blocks(fits: Sequence[Fit], headers: Sequence[str]) -> list[Block]:
    """As many models as fit across a page, and folds with the rest."""
    blocks: list[Block] = []
    for start in range(0, len(fits), MOST_ABREAST):
        group = slice(start, start + MOST_ABREAST)
        whole = side_by_side(fits[group], headers[group])
        foot = len(whole.statistics) - 2
        share = len(fits[group]) / len(fits)
        if start:
            whole = replace(whole, note="")
        shown = folded_table(whole, _MOST_COEFFICIENTS, "coefficient", foot=foot, share=share)
        label = f"Models {', '.join(headers[group])}"
        blocks += [Fold(label, tuple(shown), is_overflow=True)] if start else shown
    return blocks
