"""Arrow's types in a DataFrame, with nothing lost on the way."""

import re
from collections.abc import Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, listing
from featreport.data.notes import KEY, QUESTION

CATEGORIES_NAME = b"featreport_categories"  # in a field's metadata, since it may hold contrasts
_FEW_CELLS = 20


def matrix_column(values: np.ndarray, names: Iterable[object] | None) -> Any:
    """A matrix as one column of a DataFrame: a struct with a field for each of its columns."""
    labels = map(str, range(1, values.shape[1] + 1) if names is None else names)
    return pd.arrays.ArrowExtensionArray(pa.StructArray.from_arrays(list(values.T), list(labels)))


def saved_columns(schema: pa.Schema) -> dict[str, Any]:
    """What pandas recorded of each column."""
    columns = (schema.pandas_metadata or {}).get("columns", ())
    return {each.get("field_name", each["name"]): each for each in columns}


def saved_as_categories(schema: pa.Schema) -> set[str]:
    """These columns may have the type of numbers, but `arrow_frame` makes factors of them."""
    return {k for k, each in saved_columns(schema).items() if each["pandas_type"] == "categorical"}


def saved_type(saved: Any) -> pa.DataType | None:
    """The type of one of `saved_columns`, where the record tells it."""
    kind, dtype = (saved["pandas_type"], saved["numpy_type"]) if saved else ("", "")
    if kind == "unicode" or re.match("str|large_string", dtype):
        return pa.string()
    if re.fullmatch(r"bool|u?int\d+|float\d+", kind):
        return pa.from_numpy_dtype(np.dtype(kind))
    if unit := re.match(r"(datetime|timedelta)64\[(\w+)", dtype):
        zone = (saved["metadata"] or {}).get("timezone")
        return pa.timestamp(unit[2], zone) if unit[1] == "datetime" else pa.duration(unit[2])
    return pa.date32() if kind == "date" else None


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def kind_of_type(kind: pa.DataType) -> str | None:
    """What a formula makes of it. Parts of the data may differ in type, but not in this."""
    types = pa.types
    tests = {
        "categories": (types.is_dictionary,),
        "numbers": (types.is_integer, types.is_floating, types.is_decimal),
        "text": (is_text,),
        "dates": (types.is_date, types.is_timestamp),
    }
    named = (name for name, some in tests.items() if any(test(kind) for test in some))
    return None if types.is_null(kind) else next(named, str(kind))


def check_kinds(parts: Iterable[tuple[pa.Schema, str]]) -> None:
    """Refuse a column that differs in kind between parts, each given with its name."""
    first: dict[str, tuple[str, str]] = {}
    for schema, part in parts:
        factors = saved_as_categories(schema)
        for field in schema:
            if kind := kind_of_type(field.type):
                kind = "categories" if field.name in factors else kind
                known, other = first.setdefault(field.name, (kind, part))
                if kind != known:
                    raise FeatreportError(
                        f"{field.name} holds {kind} in {part}, but {known} in {other}."
                    )


def with_levels(chunk: pa.DictionaryArray, levels: pa.Array) -> pa.DictionaryArray:
    """The same values under other levels. A value that is not among them becomes null."""
    codes = pc.index_in(chunk.dictionary, levels).take(chunk.indices)
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=chunk.type.ordered)


def _in_one_order(name: str, column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str]:
    """The ordered factor that agrees with every chunk; or else text, and a question about it."""
    if all(chunk.dictionary.equals(column.chunk(0).dictionary) for chunk in column.chunks):
        return column, ""
    orders = dict.fromkeys(tuple(chunk.dictionary.to_pylist()) for chunk in column.chunks)
    sorter = TopologicalSorter[Any]({level: () for order in orders for level in order})
    steps = dict.fromkeys(pair for order in orders for pair in pairwise(order))
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        merged = list(sorter.static_order())
        gap = next((pair for pair in pairwise(merged) if pair not in steps), None)
        fault = gap and f"none tells whether {gap[0]!r} or {gap[1]!r} comes first"
    except CycleError as error:
        fault = f"they disagree on the order of {listing(map(repr, sorted(set(error.args[1]))))}"
    if fault:
        return column.cast(column.type.value_type).cast(pa.string()), (
            f"The parts of the data give {name} different ordered levels, and {fault}. Write "
            f"ordered({name}, levels = c(...)) in the formula, or factor({name}) for no order."
        )
    levels = pa.array(merged, column.type.value_type)
    return pa.chunked_array([with_levels(chunk, levels) for chunk in column.chunks]), ""


def arrow_frame(table: pa.Table) -> pd.DataFrame:
    """The frame that pandas or Polars saved as this table."""
    about = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
    saved, questions = saved_columns(table.schema), {}
    fields = [field for field in table.schema if field.name not in about["index_columns"]]
    for j, field in enumerate(table.schema):
        question = (field.metadata or {}).get(QUESTION, b"").decode()
        if getattr(field.type, "ordered", False) and "_PL_" not in str(field.metadata):
            column, question = _in_one_order(field.name, table[j])
            table = table.set_column(j, field.name, column)
        if question:
            cells = table[j].drop_null()[:_FEW_CELLS].unique().to_pylist()
            questions[field.name] = {"question": question, "levels": cells}
    frame = table.to_pandas(
        date_as_object=False,
        integer_object_nulls=True,  # floats would round long ones
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_struct(kind) else None,
    )
    for j, field in enumerate(fields):
        marks, traits = str(field.metadata), saved.get(field.name, {})
        if field.name in questions:
            continue
        if pa.types.is_dictionary(field.type) and "_PL_" in marks:
            # An Enum is a plain factor, and the order of a Categorical is an accident.
            factor = frame.iloc[:, j].cat.as_unordered()
            frame.isetitem(j, factor if "ENUM" in marks else factor.astype(object))
        elif name := (field.metadata or {}).get(CATEGORIES_NAME):
            factor = frame.iloc[:, j]
            frame.isetitem(
                j, factor.cat.rename_categories(factor.cat.categories.rename(name.decode()))
            )
        elif traits.get("pandas_type") == "categorical" and not pa.types.is_dictionary(field.type):
            # Parquet keeps the dictionary of text alone, and folders' names keep no order of text.
            ordered = traits["metadata"]["ordered"] and not is_text(field.type)
            frame.isetitem(j, pd.Categorical(frame.iloc[:, j], ordered=ordered))
    if questions:
        frame.attrs[KEY] = frame.attrs.get(KEY, {}) | questions
    return frame


def polars_for_arrow(table: Any) -> Any:
    """A Polars table without integers of 128 bits, which Arrow does not have."""
    for name, kind in table.schema.items():
        if str(kind) in ("Int128", "UInt128"):
            narrow = table[name].cast(int, strict=False)
            fits = narrow.null_count() == table[name].null_count()
            table = table.with_columns(narrow if fits else table[name].cast(float))
    return table


def without_decimals(table: pa.Table) -> pa.Table:
    for j, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            # By way of text, since Arrow's direct cast is not correctly rounded.
            digits = table[j].cast(pa.string())
            numbers = digits.cast(pa.float64())
            if not field.type.scale:
                with suppress(pa.ArrowInvalid):  # floats would merge long IDs
                    numbers = digits.cast(pa.int64())
            table = table.set_column(j, field.name, numbers)
    return table
