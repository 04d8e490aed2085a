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


def arrow_frame(table: pa.Table) -> pd.DataFrame:
    """The frame that pandas or Polars saved as this table."""
    about = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
    saved = {column.get("field_name"): column for column in about["columns"]}
    frame = table.to_pandas(
        date_as_object=False,
        integer_object_nulls=True,  # floats would round long ones
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_struct(kind) else None,
    )
    fields = [field for field in table.schema if field.name not in about["index_columns"]]
    for j, field in enumerate(fields):
        marks, traits = b" ".join(field.metadata or ()), saved.get(field.name, {})
        if not marks and traits.get("pandas_type") != "categorical":
            continue
        column = frame.iloc[:, j]
        if b"ENUM" in marks:
            column = column.cat.as_unordered()
        elif b"_PL_CATEGORICAL" in marks:  # whose order is an accident
            column = column.astype(object)
        elif traits.get("pandas_type") == "categorical" and column.dtype != "category":
            # Parquet keeps the dictionary of text alone.
            column = pd.Categorical(column, ordered=traits["metadata"]["ordered"])
        frame.isetitem(j, column)
    return frame
