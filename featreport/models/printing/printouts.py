"""The parts of what R prints for a fit and for its summary."""

from collections.abc import Sequence
from functools import partial
from textwrap import fill

import numpy as np
import pandas as pd

from featreport.core.arrays import Ints
from featreport.core.formatting import (
    format_number,
    format_numbers,
    layout_named,
    round_significant,
    zap_small,
)
from featreport.formula.language.deparse import deparse, quote_text
from featreport.formula.language.syntax import Node
from featreport.models.inference.influence import residuals
from featreport.models.printing.r_code import with_event
from featreport.models.printing.starred_tables import print_coefficients
lazy from featreport.models.fit import Fit
lazy from featreport.models.summaries import Summary

_MOST_LEVELS = 1_000  # in a short print-out


def call(fit: Fit) -> str:
    terms, options = fit.frame.terms, fit.frame.options
    formula = with_event(terms.written or terms.tree, fit.response.event)
    parts = [f"formula = {deparse(formula)}"]
    parts += [f"{name} = {deparse(node)}" for name, node in fit.kind.r_arguments()[0].items()]
    for name in ("subset", "weights", "offset"):
        if (given := getattr(options, name)) is not None:
            parts.append(f"{name} = {deparse(given) if isinstance(given, Node) else '<array>'}")
    if options.na_action != "omit":
        parts.append(f"na.action = na.{options.na_action}")
    return f"{fit.kind.function}({', '.join(parts)})"


def print_warnings(messages: Sequence[str]) -> str:
    """Warnings as R's console shows them after a command."""
    if len(messages) < 2:
        return "".join(f"\nWarning message:\n{message}" for message in messages)
    return "\nWarning messages:" + "".join(f"\n{i}: {m}" for i, m in enumerate(messages, 1))


def print_notes(notes: Sequence[str]) -> str:
    return "".join("\n" + fill(f"Note: {note}", 100, break_on_hyphens=False) for note in notes)


def covariance_line(fit: Fit) -> str:
    name = fit.covariance.name
    return f"\nStandard errors and tests are {name}.\n" if name else ""


def printed_names(names: Sequence[str]) -> list[str]:
    """R escapes backslashes and control characters in the names that it prints."""
    return [
        quote_text(name, "\0")[1:-1] if "\\" in name or not name.isprintable() else name
        for name in names
    ]


def estimates(fit: Fit) -> list[str]:
    if not fit.design.columns:
        return []
    shown, omissions = shown_columns(fit, True)
    names = printed_names([fit.design.columns[j] for j in shown])
    lines = layout_named(names, format_numbers(fit.estimates[shown], 4), gap=2) if names else []
    return ["Coefficients:", *lines, *omissions]


def shown_columns(fit: Fit, is_short: bool) -> tuple[Ints, list[str]]:
    """The columns to print, and a line for each term that is left out."""
    assign, lines = fit.design.assign, []
    is_shown = ~(
        fit.design.is_many_levels & (np.bincount(assign)[assign] > _MOST_LEVELS) & is_short
    )
    for term in np.unique(assign[~is_shown]):
        label, count = fit.frame.terms.labels[term - 1], (assign == term).sum()
        lines.append(f"[{count:,} coefficients of {label} are not shown]")
    return np.flatnonzero(is_shown), lines


def short(value: float) -> str:
    return format_number(round_significant(value, 4), nan="NaN")


def missingness(fit: Fit) -> list[str]:
    count = fit.frame.dropped.count
    noun = "observation" if count == 1 else "observations"
    return [f"  ({count} {noun} deleted due to missingness)"] if count else []


def residual_quartiles(fit: Fit) -> list[str]:
    title = "Weighted Residuals:" if fit.response.has_unequal_weights else "Residuals:"
    if not fit.df_residual:
        return [title, f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!"]
    if fit.df_residual > 5:
        texts = format_numbers(zap_small(fit.residual_quartiles, 5), 4)
        return [title, *layout_named(["Min", "1Q", "Median", "3Q", "Max"], texts)]
    # R numbers unnamed rows from 1.
    unnamed = fit.frame.data.index.equals(pd.RangeIndex(len(fit.frame.data)))
    names = list(map(str, fit.frame.index + 1 if unnamed else fit.frame.index))
    values = fit.total(partial(residuals, kind="pearson"), np.append)
    return [title, *layout_named(printed_names(names), format_numbers(values, 4))]


def coefficients(summary: Summary) -> list[str]:
    fit = summary.fit
    if not fit.design.columns:
        return ["No Coefficients"]
    count = np.isnan(fit.estimates).sum()
    note = f" ({count} not defined because of singularities)" if count else ""
    shown, omissions = shown_columns(fit, summary.is_short)
    aliased = np.isnan(fit.estimates[shown]).tolist()
    columns = {
        header: [None if absent else value for value, absent in zip(column, aliased, strict=True)]
        for header, column in zip(summary.headers, summary.table[shown].T.tolist(), strict=True)
    }
    names = printed_names([fit.design.columns[j] for j in shown])
    return [
        f"Coefficients:{note}",
        *(print_coefficients(names, columns) if names else []),
        *omissions,
    ]
