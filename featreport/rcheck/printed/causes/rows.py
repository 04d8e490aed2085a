"""Causes in the rows: R's data was filtered before the fit, or ours was."""

import math
from collections.abc import Iterator

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.formatting import format_number
from featreport.formula.language.deparse import deparse, quote_name, quote_text
from featreport.formula.language.syntax import Node, names_in
from featreport.formula.values import Factor, Value, as_factor, is_missing, take_rows
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change, Edit, quoted

_FEW_VALUES = 12
_MOST_OUTLIERS = 6
_MOST_SINGLE_ROWS = 60


def count_of_rows(evidence: Evidence) -> str | None:
    """A sentence, if R used more or fewer."""
    theirs, fit = evidence.rows, evidence.fit
    if theirs is None or theirs == fit.nobs:
        return None
    dropped = f" {fit.frame.dropped}" if theirs > fit.nobs and fit.frame.dropped.count else ""
    return f"R used {theirs:,} rows, and you used {fit.nobs:,}.{dropped}"


def gap_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    """The same rows were used, but one side had dropped more of the incomplete ones beforehand."""
    fit, theirs = evidence.fit, evidence.main.value("rows_dropped")
    ours, data = fit.frame.dropped.count, fit.frame.data
    if math.isnan(theirs) or ours in (0, theirs) or evidence.rows != fit.nobs:
        return
    given = (getattr(fit.frame.options, name) for name in ("weights", "offset", "subset"))
    trees = [fit.frame.terms.tree, *(each for each in given if isinstance(each, Node))]
    used = list(dict.fromkeys(name for tree in trees for name in names_in(tree) if name in data))
    edit = Edit(
        f"data = data.dropna(subset=[{', '.join(map(quoted, used))}])",
        lambda table: table.dropna(subset=used),
    )
    reason = (
        f"R counts {theirs:,.0f} incomplete rows, and you {ours:,}. That does not change the "
        "model, and the count is not compared once they are dropped."
    )
    yield [Change("(gaps)", reason, edit=edit)]


def row_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    """Only a filter that leaves as many rows as R used is worth a refit."""
    if evidence.rows not in (None, evidence.fit.nobs):
        yield from _other_rows(evidence)


def blind_row_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    """Where R's output does not show how many rows it used."""
    if evidence.rows is None:
        yield from _other_rows(evidence)


def _other_rows(evidence: Evidence) -> Iterator[list[Change]]:
    fit, wanted = evidence.fit, evidence.rows
    given = fit.frame.options.subset
    counts = f"R used {wanted:,} rows, and you used {fit.nobs:,}" if wanted else "The rows differ"
    if given is not None:
        yield [Change("(subset)", f"{counts}: R has no subset.", {"subset": None})]
    if wanted is not None and wanted > fit.nobs:
        return
    excess = None if wanted is None else fit.nobs - wanted
    for why, test in _filters(evidence, excess):
        subset = f"({deparse(given, exact=True)}) & {test}" if isinstance(given, Node) else test
        yield [Change("(rows)", f"{counts}: R {why}.", {"subset": subset})]
    edit = Edit("data = data.drop_duplicates()", lambda data: data.drop_duplicates())
    if not any(isinstance(cell, list | dict | np.ndarray) for cell in fit.frame.data.table.iloc[0]):
        yield [Change("(rows)", f"{counts}: R has no repeated rows.", edit=edit)]
    if excess and given is None:
        for why, subset in _positions(evidence, excess):
            yield [Change("(rows)", f"{counts}: R {why}.", {"subset": subset})]


def _filters(evidence: Evidence, excess: int | None) -> Iterator[tuple[str, str]]:
    """Words for each filter that drops so many rows, and its test."""
    rows = evidence.fit.frame.rows
    columns = {quote_name(name): take_rows(value, rows) for name, value in evidence.columns()}
    gaps = {name: lacks for name, value in columns.items() if (lacks := is_missing(value)).any()}
    if len(gaps) > 1 and excess in (None, np.any(list(gaps.values()), axis=0).sum()):
        why = "dropped the rows with a gap in any column, as na.omit() does"
        yield why, f"complete.cases({', '.join(gaps)})"
    for name, lacks in gaps.items():
        if excess in (None, lacks.sum()):
            yield f"dropped the rows where {name} is missing", f"!is.na({name})"
    for name, value in columns.items():
        kept = len(rows) - (excess or 0)
        if not excess:  # R's output does not show the count
            few = as_factor(value).levels if _has_few_values(value) else ()
            labels = map(quote_text, few) if isinstance(value, Factor) else few
            tests: Iterator[str] = (f"{sign} {label}" for label in labels for sign in ("==", "!="))
        elif isinstance(value, Factor):
            counts = np.bincount(value.codes[value.codes >= 0], minlength=len(value.levels))
            tests = _equalities([quote_text(level) for level in value.levels], counts, kept)
        elif isinstance(value, np.ndarray):
            tests = _thresholds(value[~np.isnan(value)], kept)
        else:
            continue
        yield from ((f"kept those where {name} {test}", f"{name} {test}") for test in tests)


def _has_few_values(value: Value) -> bool:
    if isinstance(value, Factor):
        return len(value.levels) <= _FEW_VALUES
    return isinstance(value, np.ndarray) and len(np.unique(value)) <= _FEW_VALUES


def _equalities(labels: list[str], counts: Ints, kept: int) -> Iterator[str]:
    if len(labels) <= _MOST_SINGLE_ROWS:
        yield from (f"== {labels[place]}" for place in np.flatnonzero(counts == kept))
        yield from (f"!= {labels[p]}" for p in np.flatnonzero(counts.sum() - counts == kept)[:5])


def _thresholds(values: Floats, kept: int) -> Iterator[str]:
    distinct, counts = np.unique(values, return_counts=True)
    below = np.cumsum(counts)
    for place in np.flatnonzero(below[:-1] == kept):
        yield f"<= {format_number(distinct[place], 15)}"
    for place in np.flatnonzero(len(values) - below[:-1] == kept):
        yield f"> {format_number(distinct[place], 15)}"
    if len(distinct) <= _FEW_VALUES:
        yield from _equalities([format_number(value, 15) for value in distinct], counts, kept)


def _positions(evidence: Evidence, excess: int) -> Iterator[tuple[str, str]]:
    """Rows picked by their place: the first ones, or all but some outliers."""
    fit = evidence.fit
    numbers = fit.frame.rows + 1
    if excess >= len(numbers):
        return
    yield f"kept the first {numbers[-excess - 1]:,} rows", f"1:{numbers[-excess - 1]}"
    if excess > _MOST_OUTLIERS or len(numbers) != fit.nobs:
        return
    for measure in (fit.cooks_distance, fit.rstudent, fit.hatvalues):
        ranked = numbers[np.argsort(-np.nan_to_num(abs(measure().to_numpy())))]
        picks = ranked[:_MOST_SINGLE_ROWS, None] if excess == 1 else [np.sort(ranked[:excess])]
        for pick in picks:
            listed = ", ".join(map(str, pick))
            yield (
                f"left out row{'s' if excess > 1 else ''} {listed}, counting from 1",
                f"-c({listed})",
            )
        if excess == 1:
            break
