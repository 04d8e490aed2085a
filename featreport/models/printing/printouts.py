"""What R prints for a fit and for its summary.

Each text lacks R's final newline, which `print` supplies.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featreport.core.formatting import (
    format_general,
    format_number,
    format_numbers,
    format_p_values,
    layout_named,
    round_significant,
    zap_small,
)
from featreport.formula.language.deparse import deparse, quote_text
from featreport.formula.language.syntax import Node
from featreport.models.inference.influence import residuals
from featreport.models.printing.starred_tables import print_coefficients

if TYPE_CHECKING:
    from featreport.models.fit import Fit
    from featreport.models.summaries import Summary


def print_call(fit: "Fit") -> str:
    terms, options = fit.frame.terms, fit.frame.options
    parts = [f"formula = {deparse(terms.written or terms.tree)}"]
    if fit.family is not None:
        parts.append(f"family = {fit.family}")
    for name in ("subset", "weights", "offset"):
        if (given := getattr(options, name)) is not None:
            parts.append(f"{name} = {deparse(given) if isinstance(given, Node) else '<array>'}")
    return f"{'lm' if fit.family is None else 'glm'}({', '.join(parts)})"


def print_warnings(messages: Sequence[str]) -> str:
    """Warnings as R's console shows them after a command."""
    if len(messages) < 2:
        return "".join(f"\nWarning message:\n{message}" for message in messages)
    return "\nWarning messages:" + "".join(f"\n{i}: {m}" for i, m in enumerate(messages, 1))


def printed_names(names: Sequence[str]) -> list[str]:
    """R escapes backslashes and control characters in the names that it prints."""
    return [
        quote_text(name, "\0")[1:-1] if "\\" in name or not name.isprintable() else name
        for name in names
    ]


def print_fit(fit: "Fit") -> str:
    lines = ["No coefficients"] if fit.family is None else ["No coefficients", ""]
    if fit.design.columns:
        texts = format_numbers(fit.estimates, 4)
        lines = ["Coefficients:", *layout_named(printed_names(fit.design.columns), texts, gap=2)]
    if fit.family is None:
        return "\n".join(["", "Call:", print_call(fit), "", *lines, ""])
    null, residual = _short(fit.null_deviance), _short(fit.deviance)
    aic = _short(fit.summary().aic) if fit.family.has_likelihood else "NA"
    lines += [
        "",
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual",
        *_missingness(fit),
        f"Null Deviance:\t    {null} ",
        f"Residual Deviance: {residual} \tAIC: {aic}",
    ]
    return "\n".join(["", f"Call:  {print_call(fit)}", "", *lines])


def print_summary(summary: "Summary") -> str:
    fit = summary.fit
    if fit.family is None:
        body = [*_residuals(fit), "", *_coefficients(summary), "", *_lm_figures(summary)]
    else:
        body = [*_coefficients(summary), "", *_glm_figures(summary)]
    return "\n".join(["", "Call:", print_call(fit), "", *body, ""])


def _short(value: float) -> str:
    return format_number(round_significant(value, 4), nan="NaN")


def _missingness(fit: "Fit") -> list[str]:
    count = fit.frame.dropped.count
    noun = "observation" if count == 1 else "observations"
    return [f"  ({count} {noun} deleted due to missingness)"] if count else []


def _residuals(fit: "Fit") -> list[str]:
    weights, values = fit.response.weights, residuals(fit, "pearson")
    title = "Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:"
    if not fit.df_residual:
        return [title, f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!"]
    if fit.df_residual > 5:
        texts = format_numbers(zap_small(_quartiles(values), 5), 4)
        return [title, *layout_named(["Min", "1Q", "Median", "3Q", "Max"], texts)]
    # R numbers unnamed rows from 1.
    unnamed = fit.frame.data.table.index.equals(pd.RangeIndex(len(fit.frame.data)))
    names = list(map(str, fit.frame.rows + 1 if unnamed else fit.frame.index))
    return [title, *layout_named(printed_names(names), format_numbers(values, 4))]


def _quartiles(values: np.ndarray) -> list[float]:
    ordered = np.sort(values)  # quicker than np.quantile at every size
    places = [divmod(quarter * (len(values) - 1), 4) for quarter in range(5)]
    return [
        ordered[low] + (ordered[low + 1] - ordered[low]) * part / 4 if part else ordered[low]
        for low, part in places
    ]


def _coefficients(summary: "Summary") -> list[str]:
    fit = summary.fit
    if not fit.design.columns:
        return ["No Coefficients"]
    aliased = np.isnan(fit.estimates).tolist()
    note = f" ({sum(aliased)} not defined because of singularities)" * any(aliased)
    columns = {
        header: [None if absent else value for value, absent in zip(column, aliased, strict=True)]
        for header, column in zip(summary.headers, summary.table.T.tolist(), strict=True)
    }
    return [f"Coefficients:{note}", *print_coefficients(printed_names(fit.design.columns), columns)]


def _lm_figures(summary: "Summary") -> list[str]:
    fit = summary.fit
    sigma = _short(summary.sigma)
    lines = [f"Residual standard error: {sigma} on {fit.df_residual} degrees of freedom"]
    lines += _missingness(fit)
    if summary.fstatistic:
        value, df_model, df_residual = summary.fstatistic
        lines += [
            f"Multiple R-squared:  {format_general(summary.r_squared, 4)},\t"
            f"Adjusted R-squared:  {format_general(summary.adj_r_squared, 4)} ",
            f"F-statistic: {format_general(value, 4)} on {df_model} and {df_residual} DF,  "
            f"p-value: {format_p_values([summary.f_p_value], 4)[0]}",
        ]
    return lines


def _glm_figures(summary: "Summary") -> list[str]:
    fit, family = summary.fit, summary.fit.distribution
    null, residual = format_numbers((fit.null_deviance, fit.deviance), 5, "NaN")
    width = len(str(max(fit.df_null, fit.df_residual)))
    dispersion = format_number(fit.dispersion, nan="NaN")
    return [
        f"(Dispersion parameter for {family.name} family taken to be {dispersion})",
        "",
        f"    Null deviance: {null}  on {fit.df_null:{width}}  degrees of freedom",
        f"Residual deviance: {residual}  on {fit.df_residual:{width}}  degrees of freedom",
        *_missingness(fit),
        f"AIC: {format_number(summary.aic, 5, 'NaN' if family.has_likelihood else 'NA')}",
        "",
        f"Number of Fisher Scoring iterations: {fit.iterations}",
    ]
