"""The columns that folders such as year=2024 give, in the layout of Hive."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from featreport.data.arrow_tables import saved_columns, saved_type
from featreport.data.notes import QUESTION
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import Column
from featreport.data.readers.text.columns import convert_columns

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def partition_columns(folders: Sequence[Path], stored: pa.Schema, settings: Settings) -> pa.Table:
    """A row for each folder. A column that the files store too, as Polars' do, is left to them."""
    pairs = ([part.split("=", 1) for part in folder.parts if "=" in part] for folder in folders)
    rows = [{unquote(name).strip(): unquote(cell) for name, cell in each} for each in pairs]
    saved, fields, columns = saved_columns(stored), [], []
    for name in dict.fromkeys(name for row in rows for name in row if name not in stored.names):
        cells = [None if (cell := row.get(name)) == _MISSING else cell for row in rows]
        values, question = _typed(name, pa.array(cells, pa.string()), saved.get(name), settings)
        fields.append(
            pa.field(name, values.type, metadata={QUESTION: question} if question else None)
        )
        columns.append(values)
    return pa.table(columns, schema=pa.schema(fields))


def _typed(name: str, cells: pa.Array, saved: Any, settings: Settings) -> tuple[pa.Array, str]:
    """As the writer recorded; or else as in a text file, with what that leaves in doubt."""
    if name in settings.text:
        return cells, ""
    if kind := saved_type(saved):
        with suppress(pa.ArrowInvalid):  # a folder that was added later may not fit
            return (cells.cast(pa.int64()) if pa.types.is_duration(kind) else cells).cast(kind), ""
    column = Column(name, pa.chunked_array([cells]), np.arange(len(cells)))
    (values,), notes = convert_columns([column], settings)[:2]
    is_factor = bool(saved) and saved["pandas_type"] == "categorical"
    if name in notes:
        question = "" if is_factor else notes[name].get("question", "")
        question = re.sub(r"; or if its row is no data.*?\d(?=\.)", "", question)
        return cells, re.sub(r" in row [\d,]*\d", " in a folder's name", question)
    typed = pa.array(values, from_pandas=True)
    # A factor's levels, such as "1.1" and "1.10", must stay apart, and "NA" may be one of them.
    return (cells if is_factor and len(typed.unique()) < len(cells.unique()) else typed), ""
