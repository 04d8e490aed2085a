"""Read formats that record each column's type: Stata and SPSS; and what they share with others."""

from collections import Counter
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError, import_extra, warn
from featreport.data.notes import CONTRASTS, KEY, LABELS, Note, as_attrs, contrasts_of
from featreport.data.readers.settings import Settings, option
from featreport.data.readers.text.names import checked_names


def read_labelled(content: bytes, settings: Settings, *, stata: bool) -> pd.DataFrame:
    pyreadstat = import_extra("pyreadstat", "formats", "Reading Stata and SPSS files")
    read = pyreadstat.read_dta if stata else pyreadstat.read_sav
    encoding = None if settings.encoding == "utf-8" else settings.encoding
    try:
        frame, about = read(BytesIO(content), dates_as_pandas_datetime=True, encoding=encoding)
    except UnicodeError:
        raise FeatreportError(
            f"The file's text is not {settings.encoding}. "
            f"Name its encoding, such as {option('encoding', 'cp1252')}."
        ) from None
    notes: dict[str, Note] = {}
    for name in frame:
        if frame[name].dtype.kind == "O":  # These formats have no missing text but "".
            frame[name] = frame[name].mask(frame[name] == "").infer_objects()
        if labels := about.variable_value_labels.get(name):
            frame[name] = labelled(name, frame[name], labels, settings, notes)
    return standardised(frame, settings, notes, about.column_names_to_labels)


def labelled(
    name: str, values: pd.Series, labels: dict[Any, str], settings: Settings, notes: dict[str, Note]
) -> pd.Series | pd.Categorical[str]:
    """A factor in the order of the codes if every value has a label; otherwise the values."""
    values = _without_codes(values, settings)
    present = set(values.dropna().unique())
    if plain := present - set(labels):
        for code in sorted(present - plain):
            doubt = (
                f"Column {name!r} has a label for {_code(code)}, {labels[code]!r}, but not for all "
                f"values. If it means missing, give {option('na_values', _code(code))}."
            )
            # The end of a scale adjoins the other values, where a code for missing stands apart.
            if not isinstance(code, str) and not min(plain) - 1 <= code <= max(plain) + 1:
                doubt += " If not, write as.numeric() round it in the formula."
                notes[name] = {"question": doubt, "levels": [*map(_code, plain)][:20]}
                return values.map(_code, na_action="ignore")
        if present - plain:
            warn(doubt)
        return values
    # Stata labels its missing values .a to .z by letter.
    of_text = all(isinstance(code, str) for code in present)
    codes = sorted(code for code in labels if isinstance(code, str) == of_text and code == code)
    uses = Counter(labels[code] for code in codes)
    levels = [labels[c] if uses[labels[c]] == 1 else f"{labels[c]} ({_code(c)})" for c in codes]
    places = pd.Index(codes).get_indexer(pd.Index(values))
    return pd.Categorical.from_codes(places, pd.Index(levels))


def _code(code: object) -> str:
    return str(code).removesuffix(".0")


def as_text(values: pd.Series) -> pd.Series:
    spelt = str if values.dtype.kind != "f" else _code
    return values.astype(object).map(spelt, na_action="ignore").astype(object)


def _without_codes(values: pd.Series, settings: Settings) -> pd.Series:
    if not settings.na_values or values.dtype.kind in "bMm":
        return values
    codes = [*settings.na_values, *settings.numeric_codes]
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_categories([x for x in values.cat.categories if x in codes])
    return values.mask(values.astype(object).isin(codes))


def standardised(
    frame: pd.DataFrame,
    settings: Settings,
    notes: dict[str, Note],
    labels: Mapping[str, str | None] | None = None,
) -> pd.DataFrame:
    """The names and types that the same table would have from a text file, factors aside."""
    if frame.empty:
        raise FeatreportError("The table has no rows of data.")
    names = checked_names([str(name).strip() for name in frame], settings, range(frame.shape[1]))
    columns, contrasts = {}, {}
    for name, (_, values) in zip(names, frame.items(), strict=True):
        values = _without_codes(values, settings)
        kind = pd.api.types.infer_dtype(values)
        if name in settings.text and kind != "string":
            values, kind = as_text(values), "string"
        if kind == "string":
            texts = pa.array(values.to_numpy(object), pa.string(), values.isna().to_numpy())
            values = texts.to_pandas()
        elif kind == "boolean":
            values = values.astype("boolean" if values.hasnans else bool)
        elif kind == "integer" and (values.dropna().abs() >= 2**53).any():
            values = pd.Series(pd.array(values.to_numpy(object)) if values.hasnans else values)
        elif kind in ("integer", "floating", "mixed-integer-float", "empty"):
            whole = kind == "integer" and not values.hasnans
            values = pd.to_numeric(values).astype(np.int64 if whole else float)
        columns[name] = values.array
        if kind == "string" and (name in settings.text or name not in notes):
            notes[name] = {}
        elif kind == "categorical" and (stored := contrasts_of(values.cat.categories)):
            contrasts[name] = stored["levels"]
    frame = pd.DataFrame(columns, index=frame.index)
    named = {name: label for name, label in (labels or {}).items() if label}
    frame.attrs = as_attrs({KEY: notes, LABELS: named, CONTRASTS: contrasts})
    return frame
