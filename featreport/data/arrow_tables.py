"""Arrow's types in a DataFrame, with nothing lost on the way."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def matrix_column(values: np.ndarray, names: Iterable[object] | None) -> Any:
    """A matrix as one column of a DataFrame: a struct with a field for each of its columns."""
    labels = map(str, range(1, values.shape[1] + 1) if names is None else names)
    return pd.arrays.ArrowExtensionArray(pa.StructArray.from_arrays(list(values.T), list(labels)))


def saved_as_categories(schema: pa.Schema) -> set[str]:
    """These columns may have the type of numbers, but `arrow_frame` makes factors of them."""
    columns = (schema.pandas_metadata or {}).get("columns", ())
    return {each.get("field_name") for each in columns if each["pandas_type"] == "categorical"}


def arrow_frame(table: pa.Table, writer: str = "") -> pd.DataFrame:
    """The frame that pandas or Polars saved as this table."""
    about = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
    saved = {column.get("field_name"): column for column in about["columns"]}
    for j, field in enumerate(table.schema):  # a folder's name, such as late=true, gives text
        if saved.get(field.name, {}).get("pandas_type") == "bool" and pa.types.is_string(
            field.type
        ):
            table = table.set_column(j, field.name, table[j].cast(pa.bool_()))
    frame = table.to_pandas(
        date_as_object=False,
        integer_object_nulls=True,  # floats would round long ones
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_struct(kind) else None,
    )
    fields = [field for field in table.schema if field.name not in about["index_columns"]]
    for j, field in enumerate(fields):
        marks, traits = str(field.metadata), saved.get(field.name, {})
        if pa.types.is_dictionary(field.type) and ("_PL_" in marks or writer.startswith("Polars")):
            # An Enum is a plain factor, and the order of a Categorical is an accident.
            factor = frame.iloc[:, j].cat.as_unordered()
            frame.isetitem(j, factor if "ENUM" in marks else factor.astype(object))
        elif traits.get("pandas_type") == "categorical" and not pa.types.is_dictionary(field.type):
            # Parquet keeps the dictionary of text alone, and folders' names keep no order of text.
            ordered = traits["metadata"]["ordered"] and not pa.types.is_string(field.type)
            frame.isetitem(j, pd.Categorical(frame.iloc[:, j], ordered=ordered))
    return frame


def without_decimals(table: pa.Table) -> pa.Table:
    for j, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            # By way of text, since Arrow's direct cast is not correctly rounded.
            kind = pa.float64() if field.type.scale or field.type.precision > 18 else pa.int64()
            table = table.set_column(j, field.name, table[j].cast(pa.string()).cast(kind))
    return table
