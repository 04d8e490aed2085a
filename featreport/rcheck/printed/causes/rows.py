"""Causes in the rows: R's data was filtered before the fit, or ours was."""

import math
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from featreport.core.formatting import format_number
from featreport.formula.language.deparse import deparse, quote_name, quote_text
from featreport.formula.language.syntax import Node, names_in
from featreport.formula.values import Factor, Value, is_missing, take_rows
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change, Edit, quoted

_SIGNS = {"==": operator.eq, "!=": operator.ne, "<=": operator.le, ">": operator.gt}
_FEW_VALUES = 12
_MOST_OUTLIERS = 6
_MOST_SINGLE_ROWS = 60

type Test = tuple[str, str | float]  # a sign, and what a column is compared with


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
    reason = (
        f"R counts {theirs:,.0f} incomplete rows, and you {ours:,}. That does not change the "
        "model, and the count is not compared once they are dropped."
    )
    yield [Change("(gaps)", reason, edit=_complete_in(used))]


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
    for why, test, edit in _filters(evidence, excess):
        subset = f"({deparse(given, exact=True)}) & {test}" if isinstance(given, Node) else test
        yield [Change("(rows)", f"{counts}: R {why}.", {"subset": subset})]
        if fit.frame.state:  # knots and centres come from all the data, whatever the subset
            yield [Change("(rows)", f"{counts}: R {why}.", edit=edit)]
    edit = Edit("data = data.drop_duplicates()", lambda data: data.drop_duplicates())
    yield [Change("(rows)", f"{counts}: R has no repeated rows.", edit=edit)]
    if excess and given is None:
        for why, subset in _positions(evidence, excess):
            yield [Change("(rows)", f"{counts}: R {why}.", {"subset": subset})]


def _filters(evidence: Evidence, excess: int | None) -> Iterator[tuple[str, str, Edit]]:
    """Words for each filter that drops so many rows, its test in R, and the same in pandas."""
    rows = evidence.fit.frame.rows
    columns = {name: take_rows(value, rows) for name, value in evidence.columns()}
    gaps = {name: lacks for name, value in columns.items() if (lacks := is_missing(value)).any()}
    if len(gaps) > 1 and excess in (None, np.any(list(gaps.values()), axis=0).sum()):
        why = "dropped the rows with a gap in any column, as na.omit() does"
        yield why, f"complete.cases({', '.join(map(quote_name, gaps))})", _complete_in(list(gaps))
    for name, lacks in gaps.items():
        if excess in (None, lacks.sum()):
            why = f"dropped the rows where {name} is missing"
            yield why, f"!is.na({quote_name(name)})", _complete_in([name])
    for name, value in columns.items():
        for sign, level in _tests(value, len(rows) - excess if excess else None):
            text = quote_text(level) if isinstance(level, str) else format_number(level, 15)
            test = f"{quote_name(name)} {sign} {text}"
            yield f"kept those where {test}", test, _kept_if(name, sign, level)


def _complete_in(names: list[str]) -> Edit:
    code = f"data = data.dropna(subset=[{', '.join(map(quoted, names))}])"
    return Edit(code, lambda table: table.dropna(subset=names))


def _kept_if(name: str, sign: str, level: str | float) -> Edit:
    text = quoted(level) if isinstance(level, str) else repr(level).removesuffix(".0")
    code = f"data = data[data[{quoted(name)}] {sign} {text}]"
    return Edit(code, lambda table: table[_SIGNS[sign](table[name], level)])


def _tests(value: Value, kept: int | None) -> Iterator[Test]:
    """The comparisons that keep so many rows, or with no count every one of a few levels."""
    levels: Sequence[str | float]
    if isinstance(value, Factor):
        levels = value.levels
        counts = np.bincount(value.codes[value.codes >= 0], minlength=len(levels))
    elif isinstance(value, np.ndarray):
        distinct, counts = np.unique(value[~np.isnan(value)], return_counts=True)
        levels, below = distinct.tolist(), np.cumsum(counts)[:-1]
        yield from (("<=", levels[place]) for place in np.flatnonzero(below == kept))
        yield from ((">", levels[place]) for place in np.flatnonzero(counts.sum() - below == kept))
    else:
        return
    most = _MOST_SINGLE_ROWS if kept and isinstance(value, Factor) else _FEW_VALUES
    for sign, left in (
        (("==", counts), ("!=", counts.sum() - counts)) if len(levels) <= most else ()
    ):
        places = np.flatnonzero(left == kept) if kept else range(len(levels))
        yield from ((sign, levels[place]) for place in places)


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
