"""Columns that keep the books, such as IDs and frequencies. A dot would take them for terms."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import spoken
from featreport.formula.design.frame import ModelFrame
from featreport.formula.identifiers import words_of
from featreport.formula.language.deparse import quote_name, quote_text
from featreport.formula.language.syntax import Name, names_in
from featreport.formula.language.terms import Terms
from featreport.formula.scanned.frame import ScannedFrame
from featreport.formula.scanned.levels import MOST_VALUES, TooManyLevels
from featreport.formula.values import Factor
from featreport.models.frequencies import is_table_of_frequencies
from featreport.models.kinds.kind import Kind

# Neither a name nor the values can tell alone: 1 to n may be a trend, and "paid" ends in "id".
_SURE_ID = re.compile(
    r"(.* )?(id|id ?(no|nr|num|number|code))|id .*|rownames?|unnamed"
    r"|(subj|subject|patient|participant)( ?(id|no|nr|num|number))?"
)
_LIKELY_ID = re.compile(r".*(id|code| no| nr)|(row|obs|case|index)( ?(no|nr|num|number))?")
_FREQUENCY = re.compile(r"freq|frequency|counts?|n")
_FEWEST_IDS = 10
_MOST_LEVELS = 300  # each is a column, in every fold and for every method
_MOST_LONE_ROWS = 0.25  # whose level no other row has
_MOST_GROUPS = 0.9  # for each row
_HASHES_KEPT = 2**16  # beyond so many, the IDs of scanned data are counted to within about 0.4%


@dataclass(frozen=True)
class Roles:
    left_out: tuple[str, ...] = ()
    weights: str | None = None
    groups: str | None = None
    notes: tuple[str, ...] = ()


def read_candidates(
    read: Callable[[Terms], ModelFrame], terms: Terms
) -> tuple[ModelFrame, list[str]]:
    """The frame; and the columns that a dot brought in, but that have too many levels to scan."""
    crowded: list[str] = []
    while True:
        try:
            return read(terms), crowded
        except TooManyLevels as error:
            node = terms.variables.get(error.label)
            if not isinstance(node, Name) or node.name in names_in(terms.written or terms.tree):
                raise
            crowded.append(node.name)
            others = (term for term in terms.terms if error.label not in term.variables)
            terms = replace(terms.keep(others), written=terms.written)


def find_roles(
    frame: ModelFrame,
    kind: Kind,
    arguments: Iterable[object],
    may_group: bool,
    crowded: Iterable[str] = (),
) -> Roles:
    """A column that the formula or one of the call's `arguments` names is the user's to place."""
    whole, frame = frame, frame.sample
    written = set(names_in(frame.terms.written or frame.terms.tree))
    for given in arguments:
        names = given if isinstance(given, list | tuple) else [given]
        written |= {name.strip("`") for name in names if isinstance(name, str)}
    used = {
        name for label in frame.terms.predictors for name in names_in(frame.terms.variables[label])
    }
    dotted = [name for name in whole.data.names if name in used and name not in written]
    reasons = {name: why for name in dotted if (why := _why_no_term(frame, name))}
    weights = next((name for name in dotted if _counts_cases(frame, kind, name)), None)
    if len(reasons) + bool(weights) == len(used):
        reasons, weights, may_group = {}, None, False
    reasons |= {name: f"over {MOST_VALUES:,} categories" for name in crowded if name not in written}
    notes = []
    if reasons:
        named = spoken([f"{quote_name(name)} ({why})" for name, why in reasons.items()], 6)
        example = quote_name(next(iter(reasons)))
        notes.append(f"Not a candidate: {named}. To make it one, name it, as in ~ . + {example}.")
    if weights:
        notes.append(
            f"{quote_name(weights)} counts the cases, as with weights={quote_text(weights)}."
        )
    groups = None
    if may_group and not weights and frame.weights is None:
        terms = (used - reasons.keys()) | set(names_in(frame.terms.left))
        groups = _grouping(whole, [name for name in whole.data.names if name not in terms])
    if groups:
        notes.append(
            f"Rows that share {quote_name(groups)} were held out together, as with "
            f"groups={quote_text(groups)}. If they are independent, drop that column from the data."
        )
    return Roles((*reasons, *filter(None, [weights])), weights, groups, tuple(notes))


def _why_no_term(frame: ModelFrame, name: str) -> str | None:
    value = frame.values.get(quote_name(name))
    if isinstance(value, np.ndarray):
        return "an ID" if _is_id(name, value[~np.isnan(value)]) else None
    if not isinstance(value, Factor):
        return None
    sizes = np.bincount(value.codes[value.codes >= 0])
    levels, lone = len(value.levels), np.count_nonzero(sizes == 1)
    if levels == 1:
        return "the same in every row"
    if levels > _MOST_LEVELS or (lone >= _FEWEST_IDS and lone > _MOST_LONE_ROWS * sizes.sum()):
        return "different in every row" if levels == sizes.sum() else f"{levels:,} categories"
    return None


def _is_id(name: str, values: Floats) -> bool:
    is_sure = bool(_SURE_ID.fullmatch(words := words_of(name)))
    if not (is_sure or _LIKELY_ID.fullmatch(words)) or (values % 1).any():
        return False
    count, steps = len(np.unique(values)), np.diff(values)
    is_counter = (steps >= 0).all() and np.count_nonzero(steps == 1) >= 0.75 * (count - 1)
    return count >= _FEWEST_IDS and bool(is_sure or is_counter)


def _counts_cases(frame: ModelFrame, kind: Kind, name: str) -> bool:
    counts = frame.values.get(quote_name(name))
    if frame.weights is not None or not _FREQUENCY.fullmatch(words_of(name)):
        return False
    if not (isinstance(counts, np.ndarray) and (counts >= 0).all() and counts.any()):
        return False
    weighted = replace(frame, weights=counts)
    return is_table_of_frequencies(weighted, kind.read_response(weighted))


def _grouping(frame: ModelFrame, names: list[str]) -> str | None:
    """Of the IDs that repeat, the one with the fewest values: schools, and not their pupils."""
    counts: dict[str, float] = {}
    for name in (name for name in names if _SURE_ID.fullmatch(words_of(name))):
        if isinstance(frame, ScannedFrame):  # in a sample, few IDs would seem to repeat
            least = frame.fold(partial(_least_hashes, name), _least_of_both, (), columns=[name])
            if least:
                kept = least[0]
                is_all = len(kept) < _HASHES_KEPT
                counts[name] = len(kept) if is_all else (len(kept) - 1) * 2.0**64 / float(kept[-1])
        elif (column := _labels(frame, name)) is not None:
            counts[name] = column.astype(str).nunique()
    usable = [name for name, k in counts.items() if _FEWEST_IDS <= k <= _MOST_GROUPS * len(frame)]
    return min(usable, key=counts.__getitem__, default=None)


def _labels(frame: ModelFrame, name: str) -> pd.Series | None:
    """The column, unless it has gaps or fractions."""
    column = frame.data.series(name).iloc[frame.rows]
    is_measured = pd.api.types.is_float_dtype(column) and (column % 1).any()
    return None if column.hasnans or is_measured else column


def _least_hashes(name: str, block: ModelFrame) -> list[np.ndarray]:
    """The k minimum values, whose largest tells how many differ; none if these are not labels."""
    if (column := _labels(block, name)) is None:
        return []
    return [np.unique(pd.util.hash_pandas_object(column, index=False))[:_HASHES_KEPT]]


def _least_of_both(first: list[np.ndarray], second: list[np.ndarray]) -> list[np.ndarray]:
    return [np.union1d(*pair)[:_HASHES_KEPT] for pair in zip(first, second, strict=False)]
