"""A row for each value that an expression takes. On those few rows it has all its levels."""

from collections.abc import Mapping
from functools import partial
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError
from featreport.data.sources.source import Block, joined
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Node
from featreport.formula.scanned.learning import Scope
from featreport.formula.values import (
    Dates,
    Factor,
    LongIntegers,
    Matrix,
    Value,
    is_missing,
    storage,
)

MOST_VALUES = 100_000
# Whose values to find: of anything; of text and factors; or of factors alone.
type Wanted = Literal["any", "text", "factor"]


class TooManyLevels(FeatreportError):
    label: str


class Witnesses(NamedTuple):
    keys: pd.Index
    rows: pa.Table  # the first with each key
    date_unit: float  # the least, or infinite if these are not dates


def find_witnesses(
    scope: Scope, wanted: Mapping[Node, Wanted], names: list[str], kept: list[str] | None = None
) -> dict[Node, Witnesses]:
    """One pass over `names`. The rows keep the columns `kept`, or by default their node's own."""
    work = partial(_of_block, scope, wanted, kept)
    return scope.data.source.fold(names, work, _merged, "Finding levels")


def _of_block(
    scope: Scope, wanted: Mapping[Node, Wanted], kept: list[str] | None, block: Block
) -> dict[Node, Witnesses]:
    evaluator, found = scope.on_block(block), {}
    for node, which in wanted.items():
        value = evaluator.variable(node)
        keys = _keys(value, which)
        first = np.flatnonzero(~pd.Index(keys).duplicated())
        keys = keys[first]
        if isinstance(value, Factor) and _is_wanted(value, which):
            keys = np.array([*value.levels, None], object)[keys]
        rows = block.table.select(kept or scope.names(node))
        if listed := _levels_listed(rows):
            # A block may add no value, and yet tell the order of the levels.
            keys, first = np.array([*keys.tolist(), listed], object), np.append(first, 0)
        rows = rows.take(first)
        unit = value.unit if isinstance(value, Dates) else np.inf
        found[node] = _checked(node, Witnesses(pd.Index(keys, dtype=object), rows, unit))
    return found


def _levels_listed(rows: pa.Table) -> bytes:
    """A digest of the categories that these columns list, used or not; empty if they list none."""
    lists = [
        chunk.dictionary.to_pylist()
        for column in rows.columns
        if pa.types.is_dictionary(column.type)
        for chunk in column.chunks
    ]
    return blake2b(repr(lists).encode()).digest() if lists else b""


def _is_wanted(value: Value, which: Wanted) -> bool:
    if which == "any":
        return not isinstance(value, Matrix) or len(value.names) == 1
    return isinstance(value, Factor) and (which == "text" or not value.is_text)


def _keys(value: Value, which: Wanted) -> np.ndarray:
    if not _is_wanted(value, which):  # one row with a value shows its kind
        return is_missing(value)
    if isinstance(value, LongIntegers):
        return np.where(is_missing(value), np.nan, value.exact.astype(object))
    return storage(value).ravel() * (value.unit if isinstance(value, Dates) else 1)


def _merged(first: dict[Node, Witnesses], second: dict[Node, Witnesses]) -> dict[Node, Witnesses]:
    merged = {}
    for node, known in first.items():
        more = second[node]
        unit, is_new = min(known.date_unit, more.date_unit), ~more.keys.isin(known.keys)
        merged[node] = known._replace(date_unit=unit)
        if is_new.any():
            rows = joined([known.rows, more.rows.filter(is_new)])
            merged[node] = _checked(
                node, Witnesses(known.keys.append(more.keys[is_new]), rows, unit)
            )
    return merged


def _checked(node: Node, found: Witnesses) -> Witnesses:
    if len(found.keys) > MOST_VALUES:
        message = (
            f"{deparse(node)} has over {MOST_VALUES:,} different values, too many for the levels "
            "of scanned data. If it is an ID, leave it out, as in y ~ . - id."
        )
        error = TooManyLevels(*node.error(message).args)
        error.label = deparse(node)
        raise error
    return found
