"""The model frame: each variable of a formula, evaluated, on the rows that can be used."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, counted, listing, warn
from featreport.core.inputs import Data, Functions
from featreport.core.pickles import CopiedWhole
from featreport.core.unloaded import needs_memory
from featreport.formula.columns import Columns
from featreport.formula.design.arguments import (
    FrameOptions,
    GivenContrasts,
    GivenRows,
    numeric_argument,
    subset_rows,
)
from featreport.formula.evaluation import Evaluator, refuse_bars
from featreport.formula.language.syntax import Name, Node, names_in
from featreport.formula.language.terms import Term, Terms, parse_formula
from featreport.formula.values import (
    Dates,
    Factor,
    Logical,
    LongIntegers,
    Matrix,
    Value,
    is_missing,
    kind_of,
    storage,
    take_rows,
)
lazy from featreport.formula.scanned.first_pass import scanned_frame

# What a variable is in a model. A logical is a factor with these levels; dates are numbers.
type Variable = Floats | Factor | Matrix
LOGICAL_LEVELS = ("FALSE", "TRUE")
NO_WEIGHT = "No usable rows: all weights are zero."


@dataclass(frozen=True)
class DroppedRows:
    """The rows left out for missing values."""

    count: int = 0
    by_variable: Mapping[str, int] = frozendict()  # a row may count under several
    unshared: int = 0  # of the count, those outside the data or subset of a model compared

    def __str__(self) -> str:
        if not self.count:
            return "No rows were dropped."
        ranked = Counter(self.by_variable).most_common()
        causes = listing(f"{label}: {count:,}" for label, count in ranked)
        verb = "was" if self.count == 1 else "were"
        reasons = [f"for missing values ({causes})"] if causes else []
        if self.unshared:
            reasons.append(f"as outside another model's data or subset ({self.unshared:,})")
        return f"{counted(self.count, 'row')} {verb} dropped {' or '.join(reasons)}."


@dataclass(frozen=True, eq=False)
class ModelFrame(CopiedWhole):
    terms: Terms
    values: Mapping[str, Variable]  # by label; may hold more than `terms` needs
    weights: Floats | None
    offset: Floats | None  # the sum of the argument and the formula's offsets
    rows: Ints  # positions in the data
    dropped: DroppedRows
    data: Columns
    options: FrameOptions
    state: Mapping[Node, Any]  # what functions learnt from the data, such as knots
    warnings: tuple[str, ...]
    offered: Ints | None = None  # under na_action="exclude", the rows before any were dropped

    is_scanned: ClassVar[bool] = False  # whether its rows are read a block at a time

    def __len__(self) -> int:
        return len(self.rows)

    def __getstate__(self) -> dict[str, Any]:
        """Of a column that the model does not use, a pickle keeps at most where it has gaps."""
        used = self.columns_used
        spare = {
            label: node.name
            for label, node in self.terms.variables.items()
            if isinstance(node, Name) and node.name in self.data and node.name not in used
        }
        causes = (name for name in self.dropped.by_variable if name in self.data)
        gaps = [name for name in dict.fromkeys([*spare.values(), *causes]) if name not in used]
        return vars(self) | {
            "data": self.data.share(used, gaps),
            "values": {label: value for label, value in self.values.items() if label not in spare},
            "state": {
                node: learnt
                for node, learnt in self.state.items()
                if all(name in used or name not in self.data for name in names_in(node))
                if not isinstance(node, Name) or node.name in used  # a sample lacks some columns
            },
        }

    @cached_property
    def columns_used(self) -> dict[str, None]:
        """In order. A column that the formula only removes, as `. - id` does, is not one."""
        names = (name for node in self._nodes_used() for name in names_in(node))
        return dict.fromkeys(name for name in names if name in self.data)

    def _nodes_used(self) -> list[Node]:
        terms, options = self.terms, self.options
        used = {terms.response, *terms.predictors}
        nodes = [v for k, v in terms.variables.items() if k in used or not isinstance(v, Name)]
        given = (options.weights, options.subset, options.offset)
        return nodes + [node for node in given if isinstance(node, Node)]

    def check_in_memory(self, subject: str, remedy: str = "") -> None:
        if self.is_scanned:
            raise needs_memory(subject, remedy)

    @property
    def sample(self) -> ModelFrame:
        """Rows in memory, for plots: all of them, unless the data is scanned."""
        return self

    @property
    def response(self) -> Variable:
        return self.values[self.terms.response]

    @cached_property
    def index(self) -> pd.Index:
        return self.data.index[self.rows]

    def has_rows_of(self, other: ModelFrame) -> bool:
        if self.is_scanned or other.is_scanned:
            return np.array_equal(self.rows, other.rows)
        return self.index.equals(other.index)

    def take(self, rows: Ints | Bools) -> ModelFrame:
        """Some of this frame's rows. Factors keep every level, so the columns stay the same."""
        return replace(
            self,
            values={label: _take(value, rows) for label, value in self.values.items()},
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset[rows],
            rows=self.rows[rows],
            offered=None,
        )

    def with_terms(self, terms: Terms | Iterable[Term]) -> ModelFrame:
        """The frame of a smaller model, on the same rows."""
        kept = terms if isinstance(terms, Terms) else self.terms.keep(terms)
        used = {kept.response, *kept.predictors}  # a pickle drops the variable of a removed term
        values = {k: self.values[k] for k in kept.variables if k in self.values or k in used}
        return replace(self, terms=kept, values=values)

    def complete_for(self, terms: Terms) -> ModelFrame:
        """The frame of any formula, on those of these rows that have all its variables."""
        found = evaluate_frame(terms, self.data, self.options, rows=self.rows)
        causes = Counter(self.dropped.by_variable) | Counter(found.dropped.by_variable)
        count = self.dropped.count + found.dropped.count
        dropped = DroppedRows(count, dict(causes), self.dropped.unshared)
        offered = self.offered if self.dropped.count else found.offered
        return replace(found, dropped=dropped, offered=offered)

    def padded(
        self, values: Floats, rows: Ints | slice = slice(None), fill: float = np.nan
    ) -> tuple[Floats, pd.Index]:
        """A copy of values for these of the frame's rows, and their labels.

        Under na_action="exclude", rows that were dropped come back in their places, with `fill`.
        """
        if self.offered is None:
            return np.array(values), self.index[rows].copy()
        is_dropped = ~np.isin(self.offered, self.rows)
        is_given = np.zeros(len(self.offered), bool)
        is_given[np.flatnonzero(~is_dropped)[rows]] = True
        full = np.full((len(self.offered), *values.shape[1:]), fill, float)
        full[is_given] = values
        return full[is_given | is_dropped], self.data.index[self.offered[is_given | is_dropped]]

    def row_name(self, position: int) -> str:
        return str(self.data.index[self.rows[position]])

    def first_among(self, label: str, levels: Bools) -> tuple[str, str] | None:
        """The name of the first row that has one of these levels of a factor, and its level."""
        factor = self.values[label]
        assert isinstance(factor, Factor)
        if not (found := levels[factor.codes]).any():
            return None
        return self.row_name(row := int(found.argmax())), factor.levels[factor.codes[row]]


def model_frame(
    formula: str | Terms,
    data: Data | Columns,
    *,
    weights: GivenRows | None = None,
    subset: GivenRows | None = None,
    offset: GivenRows | None = None,
    contrasts: GivenContrasts | None = None,
    functions: Functions | None = None,
    na_action: str = "omit",
    keep_missing_predictors: bool = False,
    spare_contrasts: bool = False,
) -> ModelFrame:
    """Evaluate a formula on the user's data, and warn of anything odd on the way.

    `spare_contrasts` allows `contrasts` to name columns that this formula does not use.
    """
    columns = Columns.of(data)
    terms = formula if isinstance(formula, Terms) else parse_formula(formula, columns.names)
    options = FrameOptions.of(columns, weights, subset, offset, contrasts, functions, na_action)
    options.check_contrasts(terms, columns.names if spare_contrasts else ())
    frame = evaluate_frame(
        terms,
        columns,
        options,
        keep_missing_predictors=keep_missing_predictors,
        is_fresh=columns is not data,
    )
    for message in frame.warnings:
        warn(message)
    return frame


def evaluate_frame(
    terms: Terms,
    data: Columns,
    options: FrameOptions,
    *,
    rows: Ints | None = None,
    keep_missing_predictors: bool = False,
    is_fresh: bool = False,
) -> ModelFrame:
    """As in R, variables are evaluated on all rows; then the subset is taken, and NAs dropped.

    `rows`, as positions in the data, narrows the subset. Data that `is_fresh` cannot have changed.
    """
    if data.is_scanned:
        return scanned_frame(terms, data, options)
    if not is_fresh:
        data.check()
    evaluator = Evaluator(data, options.functions)
    refuse_bars(terms, evaluator.evaluate)
    finite = data.prefetch(len(terms.variables))
    used = {terms.response, *terms.predictors, *terms.offsets, "(weights)", "(offset)"}
    values, unchecked, gaps_only = {}, [], []
    for label, node in terms.variables.items():
        if isinstance(node, Name) and node.name in finite:
            values[label] = finite[node.name]
        elif label not in used and isinstance(node, Name) and data.is_left_behind(node.name):
            values[label] = np.where(data.gaps(node.name), np.nan, 0)  # which still drop rows
            unchecked.append(label)
            gaps_only.append(label)
        else:
            values[label] = evaluator.variable(node)
            unchecked.append(label)
    for label in unchecked:
        if isinstance(value := values[label], Factor) and label in used:
            value.settled()
            node = terms.variables[label]
            if isinstance(node, Name) and data.is_text_from_file(node.name):
                evaluator.warnings += near_levels(label, value)
    for name, given in (("weights", options.weights), ("offset", options.offset)):
        if given is not None:
            values[f"({name})"] = numeric_argument(name, given, evaluator)
            unchecked.append(f"({name})")
    subset, undecided = None, np.empty(0, np.intp)
    if options.subset is not None:
        subset, undecided = subset_rows(options.subset, evaluator)

    suspects = {label: values[label] for label in unchecked if not surely_finite(values[label])}
    optional = (suspects.keys() & terms.variables.keys()) - {terms.response, *terms.offsets}
    required = {
        k: v for k, v in suspects.items() if not (keep_missing_predictors and k in optional)
    }
    kept, dropped = complete_rows(required, terms, data, subset, len(undecided))
    if rows is None:
        rows = subset
    else:
        # A variable's gaps are still counted over the whole subset, as a fresh fit counts them.
        kept, among_rows = complete_rows(required, terms, data, rows, 0)
        dropped, undecided = replace(dropped, count=among_rows.count), undecided[:0]
    offered = None
    if dropped.count and options.na_action == "fail":
        refuse_gaps(dropped)
    if dropped.count and options.na_action == "exclude":
        offered = np.arange(len(data)) if rows is None else rows
        offered = np.union1d(offered, undecided) if len(undecided) else offered
    if kept is not None:
        values = {label: take_rows(value, kept) for label, value in values.items()}
    kept = np.arange(len(data)) if kept is None else kept
    if not len(kept):
        raise FeatreportError(why_no_rows(len(data), rows, dropped))
    for label in filter(used.__contains__, suspects):
        refuse_infinities(label, values[label], data.index, kept)

    messages = evaluator.warnings
    if terms.response_on_right:
        messages.append("The response appeared on the right-hand side and was dropped.")
    if data.is_shared:
        # The fit keeps these, and its design matrix stands in for the predictors.
        for label in {terms.response, "(weights)"} & values.keys():
            values[label] = take_rows(values[label], np.arange(len(kept)))
    weights = storage(values.pop("(weights)")) if "(weights)" in values else None
    if weights is not None:
        check_signs(weights, data.index, kept)
        if not weights.any():
            raise FeatreportError(NO_WEIGHT)
    offset = total_offset(terms, values, values.pop("(offset)", None))
    variables = {
        label: value
        if isinstance(value, np.ndarray)
        else as_variable(drop_unused_levels(label, value, messages))
        for label, value in values.items()
        if label not in gaps_only
    }
    return ModelFrame(
        terms=terms,
        values=variables,
        weights=weights,
        offset=offset,
        rows=kept,
        dropped=dropped,
        data=data,
        options=options,
        state=evaluator.state,
        warnings=tuple(dict.fromkeys(messages)),
        offered=offered,
    )


def as_variable(value: Value) -> Variable:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Logical):
        return Factor(np.nan_to_num(value.values, nan=-1).astype(np.intp), LOGICAL_LEVELS)
    if isinstance(value, Matrix) and len(value.names) == 1:
        return value.values[:, 0]
    return value.values if isinstance(value, Dates | LongIntegers) else value


def total_offset(terms: Terms, values: Mapping[str, Value], given: Value | None) -> Floats | None:
    parts = [] if given is None else [storage(given)]
    for label in terms.offsets:
        value = values[label]
        if isinstance(value, Factor) or storage(value).size != len(storage(value)):
            raise FeatreportError(f"{label} must be numbers, not {kind_of(value)}.")
        parts.append(storage(value).ravel())
    return np.sum(parts, axis=0) if parts else None


def _take(value: Variable, rows: Ints | Bools) -> Variable:
    return as_variable(take_rows(value, rows))


def surely_finite(value: Value) -> bool:
    """A quick test that can only err towards a closer look."""
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) >= 0)
    return math.isfinite(np.einsum("i->", storage(value).ravel(order="K")))  # sum() would warn


def complete_rows(
    values: Mapping[str, Value], terms: Terms, data: Columns, rows: Ints | None, undecided: int
) -> tuple[Ints | None, DroppedRows]:
    """The rows with no NA, or None if that is all of the data."""
    offered = slice(None) if rows is None else rows
    incomplete = np.zeros(len(data) if rows is None else len(rows), dtype=bool)
    causes = {"(subset)": undecided} if undecided else {}
    for label, value in values.items():
        missing = is_missing(value)[offered]
        incomplete |= missing
        # Blame the columns that hold the NAs, and the expression only for those that it made.
        unexplained = missing
        for name in names_in(terms.variables[label]) if label in terms.variables else ():
            if name in data and (own := missing & data.gaps(name)[offered]).any():
                causes[name], unexplained = int(own.sum()), unexplained & ~own
        if unexplained.any():
            causes[label] = int(unexplained.sum())
    if not causes:
        return rows, DroppedRows()
    kept = np.flatnonzero(~incomplete) if rows is None else rows[~incomplete]
    return kept, DroppedRows(len(incomplete) - len(kept) + undecided, causes)


def refuse_gaps(dropped: DroppedRows) -> None:
    causes = listing(f"{label}: {count:,}" for label, count in dropped.by_variable.items())
    where = counted(dropped.count, "row")
    raise FeatreportError(f'na_action is "fail", and values are missing in {where} ({causes}).')


def why_no_rows(total: int, rows: Ints | None, dropped: DroppedRows) -> str:
    if not total:
        return "No usable rows: the data is empty."
    if rows is not None and not len(rows):
        return "No usable rows: the subset selects none."
    offered = total if rows is None else len(rows)
    empty = [label for label, count in dropped.by_variable.items() if count == offered]
    summaries = ("mean(", "sd(", "var(", "median(", "min(", "max(", "sum(")
    if not empty and any(call in label for label in dropped.by_variable for call in summaries):
        return f"No usable rows: a summary of a column with NAs needs na.rm = TRUE. {dropped}"
    if not empty:
        return f"No usable rows: each one lacks some value. {dropped}"
    return f"No usable rows: every value of {listing(empty)} is missing."


def refuse_infinities(
    label: str, value: Value, index: pd.Index, rows: Ints, is_part: bool = False
) -> None:
    infinite = np.isinf(storage(value)).nonzero()[0]
    if len(infinite):
        count = "" if is_part else f"{counted(len(set(infinite)), 'row')}, first in "
        raise FeatreportError(
            f"{label} is infinite in {count}row {index[rows[infinite[0]]]}. "
            "A model needs finite values."
        )


def check_signs(weights: Floats, index: pd.Index, rows: Ints) -> None:
    if (negative := np.flatnonzero(weights < 0)).size:
        first = negative[0]
        raise FeatreportError(
            f"weights cannot be negative, but row {index[rows[first]]} has {weights[first]:g}."
        )


def near_levels(label: str, text: Factor) -> list[str]:
    """A warning if two levels differ only in case or spacing. They stay apart, as in R."""
    seen: dict[str, str] = {}
    for level in text.levels:
        key = "".join(unicodedata.normalize("NFKD", level).lower().split())
        if (earlier := seen.setdefault(key, level)) != level:
            return [
                f"{label} has levels that differ only in case or spacing: {earlier!r} and "
                f"{level!r}. If one is a slip, correct it; if not, write factor({label})."
            ]
    return []


def drop_unused_levels(label: str, value: Value, messages: list[str]) -> Value:
    if not isinstance(value, Factor):
        return value
    smaller = value.without_unused_levels()
    if smaller is value or value.contrast is None:
        return smaller
    messages.append(f"Contrasts dropped from factor {label} due to missing levels.")
    return replace(smaller, contrast=None)
