"""The table of models as reports use it: one model in full, or several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from featreport.models.fit import Fit
from featreport.reporting.content import Block, Fold, Tabulation
from featreport.reporting.folding import folded_table, shorten
from featreport.reporting.tables.columns import Column, columns_of
from featreport.reporting.tables.layout import Layout, merged_terms
from featreport.reporting.tables.notes import notes_on
from featreport.reporting.tables.rows import INTERCEPT, Row

MOST_ABREAST = 6
_LONGEST_HEADER = 28
_MOST_TERMS = 24
_MOST_IN_ORDER = 48  # with more terms than this, the strongest go first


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


def coefficient_table(fit: Fit, columns: Sequence[Column], said: str) -> list[Block]:
    """One model's estimates, intervals and tests. A searched model has only the first."""
    blocks: list[Block] = []
    for column in columns:
        has_ratio = fit.family.ratio_key and any(entry.compares for entry in column.entries)
        ratio = ["ratio"] if has_ratio else []
        tests = ["std_error", "statistic", "p_value", *ratio, "interval"]
        shown = tuple(ratio if fit.was_searched else tests)
        whole = _tabulated(Layout([column], [], shown, figures=(), is_spread=True), said)
        blocks += _folded(whole, len(fit.frame.terms.terms), 1 / len(columns))
    return blocks


def side_by_side(
    fits: Sequence[Fit], headers: Sequence[str], intervals: str | None = None
) -> Tabulation:
    """A column for each model, of ratios if they all have them."""
    columns = columns_of(list(zip(headers, fits, strict=True)), {}, 0.95, intervals)
    as_ratios = all(fit.family.ratio_key for fit in fits) and any(
        fit.frame.terms.terms for fit in fits
    )
    return _tabulated(Layout(columns, [], ("interval",), as_ratios))


def side_by_side_blocks(fits: Sequence[Fit], headers: Sequence[str]) -> list[Block]:
    """As many models as fit across a page, and folds with the rest."""
    blocks: list[Block] = []
    for start in range(0, len(fits), MOST_ABREAST):
        some, names = fits[start : start + MOST_ABREAST], headers[start : start + MOST_ABREAST]
        whole = side_by_side(some, names, "wald" if start else None)
        terms = {term.key for fit in some for term in fit.frame.terms.terms}
        shown = _folded(whole, len(terms), len(some) / len(fits))
        blocks += [Fold(f"Models {', '.join(names)}", tuple(shown), True)] if start else shown
    return blocks


def _tabulated(layout: Layout, said: str = "") -> Tabulation:
    terms, order = merged_terms(layout.columns), ""
    if layout.exponentiate:
        terms = [rows for rows in terms if rows[0].term != INTERCEPT]
    if len(terms) > _MOST_IN_ORDER:
        terms, order = _strongest_first(terms, layout.columns), " The strongest terms come first."
    short = [
        [replace(r, heading=shorten(r.heading), level=shorten(r.level)) for r in rows]
        for rows in terms
    ]
    layout = replace(layout, terms=short)
    return layout.tabulation(notes_on(layout, said) + order)


def _strongest_first(terms: list[list[Row]], columns: Sequence[Column]) -> list[list[Row]]:
    strengths = {rows[0].term_key: 0.0 for rows in terms}
    strengths[frozenset()] = np.inf
    for entry in (entry for column in columns for entry in column.entries if entry.std_error > 0):
        size = abs(entry.estimate) / entry.std_error
        strengths[entry.row.term_key] = max(strengths[entry.row.term_key], size)
    return sorted(terms, key=lambda rows: -strengths[rows[0].term_key])


def _folded(whole: Tabulation, terms: int, share: float) -> list[Block]:
    top = _MOST_TERMS if terms >= _MOST_IN_ORDER else _MOST_IN_ORDER
    return folded_table(whole, top, "term", share=share)
