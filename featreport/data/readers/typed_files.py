"""Read formats that record each column's type: Parquet, Stata and SPSS."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError, import_extra, listing, warn
from featreport.data.readers.settings import Settings, option
from featreport.data.readers.text.cells import Column
from featreport.data.readers.text.columns import warn_of_near_levels
from featreport.data.readers.text.grid import checked_names
from featreport.data.readers.text.numerals import numeric_codes


def read_parquet(content: bytes, settings: Settings) -> pd.DataFrame:
    from pyarrow import parquet

    table = parquet.ParquetFile(pa.BufferReader(content)).read()
    for j, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            # By way of text, since Arrow's direct cast is not correctly rounded.
            table = table.set_column(j, field.name, table[j].cast(pa.string()).cast(pa.float64()))
    return standardised(table.to_pandas(date_as_object=False), settings)


def read_labelled(path: str, settings: Settings, *, stata: bool) -> pd.DataFrame:
    pyreadstat = import_extra("pyreadstat", "formats", "Reading Stata and SPSS files")
    read = pyreadstat.read_dta if stata else pyreadstat.read_sav
    encoding = None if settings.encoding == "utf-8" else settings.encoding
    try:
        frame, about = read(path, dates_as_pandas_datetime=True, encoding=encoding)
    except UnicodeError:
        raise FeatreportError(
            f"The file's text is not {settings.encoding}. "
            f"Name its encoding, such as {option('encoding', 'cp1252')}."
        ) from None
    for name in frame:
        if frame[name].dtype.kind == "O":
            # These formats have no missing text but the empty string.
            frame[name] = frame[name].mask(frame[name] == "").infer_objects()
        if labels := about.variable_value_labels.get(name):
            frame[name] = labelled(name, frame[name], labels, settings)
    return standardised(frame, settings)


def labelled(name: str, values: pd.Series, labels: Mapping[Any, str], settings: Settings) -> Any:
    """A factor in the order of the codes if every value has a label; otherwise the values."""
    values = _without_codes(values, settings)
    present = set(values.dropna().unique())
    if present - set(labels):
        if special := sorted(present & set(labels)):
            pairs = listing((f"{_code(code)} = {labels[code]!r}" for code in special), 3)
            warn(
                f"Column {name!r} has labels for only some values ({pairs}), so keeps its values. "
                f"If one means missing, give it as in {option('na_values', _code(special[-1]))}."
            )
        return values
    # Stata labels its missing values .a to .z by letter.
    of_text = all(isinstance(code, str) for code in present)
    codes = sorted(code for code in labels if isinstance(code, str) == of_text and code == code)
    uses = Counter(labels[code] for code in codes)
    levels = [labels[c] if uses[labels[c]] == 1 else f"{labels[c]} ({_code(c)})" for c in codes]
    return pd.Categorical.from_codes(pd.Index(codes).get_indexer(values), levels)


def _code(code: Any) -> str:
    return str(code).removesuffix(".0")


def _without_codes(values: pd.Series, settings: Settings) -> pd.Series:
    if not settings.na_values or values.dtype.kind in "bMm":
        return values
    codes = [*settings.na_values, *numeric_codes(settings.na_values)]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_categories([x for x in values.cat.categories if x in codes])
    return values.mask(values.astype(object).isin(codes))


def standardised(frame: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The names and types that the same table would have from a text file, factors aside."""
    if frame.empty:
        raise FeatreportError("The table has no rows of data.")
    names = checked_names([str(name).strip() for name in frame], settings, range(frame.shape[1]))
    rows = np.arange(1, len(frame) + 1)
    columns = {}
    for name, (_, values) in zip(names, frame.items(), strict=True):
        values = _without_codes(values, settings)
        kind = pd.api.types.infer_dtype(values)
        if name in settings.text and kind != "string":
            as_text = str if values.dtype.kind != "f" else _code
            values, kind = values.astype(object).map(as_text, na_action="ignore"), "string"
        if kind == "string":
            cells = pa.chunked_array([values.to_numpy(object, na_value=None)], pa.string())
            warn_of_near_levels(Column(name, cells, rows))
            values = cells.to_pandas()
        elif kind == "boolean":
            values = values.astype("boolean" if values.hasnans else bool)
        elif kind in ("integer", "floating", "mixed-integer-float", "empty"):
            whole = kind == "integer" and not values.hasnans and values.dtype != np.uint64
            values = pd.to_numeric(values).astype(np.int64 if whole else float)
        elif isinstance(values.dtype, pd.DatetimeTZDtype):
            values = values.dt.tz_convert(None)
        columns[name] = values.array
    return pd.DataFrame(columns, index=frame.index)
