"""Read a data frame or matrix that R saved with `saveRDS` or `save`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, import_extra, listing
from featreport.data.arrow_tables import matrix_column
from featreport.data.notes import Note, StoredContrasts, with_contrasts
from featreport.data.readers.settings import Settings, named_part, option
from featreport.data.readers.typed_files import labelled, standardised

_SAVE_ALONE = 'In R, save the data alone: saveRDS(data, "data.rds"), or model.frame(fit) for data.'
_MICROSECONDS = {"Date": 86_400e6, "POSIXct": 1e6}
# rdata's parsed objects, which it alone knows how to convert.
type _Parsed = Any
type _Convert = Callable[[_Parsed], Any]


def read_r_file(content: bytes, settings: Settings, suffix: str) -> pd.DataFrame:
    rdata = import_extra("rdata", "formats", "Reading RDS and RData files")
    try:
        saved = rdata.parser.parse_data(content, extension=suffix)
    except (ValueError, NotImplementedError) as error:
        if "RObjectType" not in str(error):
            raise
        cause = "The file holds a fitted model or a function, which only R can read."
        raise FeatreportError(f"{cause} {_SAVE_ALONE}") from error
    encoding = None if settings.encoding == "utf-8" else settings.encoding

    def convert(part: _Parsed) -> Any:
        """The bare values. With no class or dimensions, rdata makes a plain array or list."""
        bare = replace(part, attributes=None, info=replace(part.info, object=False))
        return rdata.conversion.convert(replace(saved, object=bare), {}, default_encoding=encoding)

    table = _chosen(saved.object, settings)
    about, notes = _entries(table.attributes), dict[str, Note]()
    labels: dict[str, str] = {}
    if "row.names" in about:
        row_names = convert(about["row.names"])
        pairs = list(zip(map(str, convert(about["names"])), table.value, strict=True))
        found = ((name, _entries(part.attributes).get("label")) for name, part in pairs)
        labels = {name: " ".join(map(str, convert(label))) for name, label in found if label}
        named = [x for name, part in pairs for x in _columns(name, part, convert, notes, settings)]
    else:
        row_names = convert(about["dimnames"])[0] if "dimnames" in about else None
        named = _columns("", table, convert, notes, settings)
    frame = pd.concat([pd.Series(values, name=name) for name, values in named], axis=1)
    # R stores automatic row names as NA and their count.
    automatic = row_names is None or np.ma.is_masked(row_names)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if automatic else pd.Index(row_names.tolist())
    return standardised(frame, settings, notes, labels)


def _entries(pairs: _Parsed) -> dict[str, _Parsed]:
    """The names and unconverted values of an R pairlist."""
    entries = {}
    while pairs is not None and pairs.info.type.name == "LIST":
        symbol = pairs.tag.referenced_object or pairs.tag
        entries[symbol.value.value.decode(errors="replace")], pairs = pairs.value
    return entries


def _chosen(saved: _Parsed, settings: Settings) -> _Parsed:
    objects = _entries(saved) or {"": saved}
    about = {name: _entries(value.attributes) for name, value in objects.items()}
    frames = [name for name in objects if "row.names" in about[name]]
    matrices = [
        name for name in objects if "dim" in about[name] and len(about[name]["dim"].value) == 2
    ]
    if not (tables := frames + matrices):
        held = f" It holds {listing(map(repr, objects))}." if "" not in objects else ""
        raise FeatreportError(f"The file holds no data frame or matrix.{held} {_SAVE_ALONE}")
    if settings.sheet is not None:
        return objects[named_part(settings.sheet, tables, "data frame")]
    if len(frames or matrices) > 1:
        raise FeatreportError(
            f"The file holds several tables: {listing(map(repr, tables), 12)}. "
            f"Choose one, as in {option('sheet', tables[0])}."
        )
    return objects[tables[0]]


def _columns(
    name: str, part: _Parsed, convert: _Convert, notes: dict[str, Note], settings: Settings
) -> list[tuple[str, Any]]:
    """A column; or each column of a matrix that is the whole table, or is not of numbers."""
    if part.info.type.name == "VEC":
        raise FeatreportError(
            f"Column {name!r} is a list. In R, drop or flatten it and save again."
        )
    parsed = _entries(part.attributes)
    known = ("class", "levels", "dim", "dimnames", "labels", "na_values", "na_range")
    about = {key: convert(parsed[key]) for key in known if key in parsed}
    values, classes = _filled(convert(part)), list(about.get("class", ()))
    if len(about.get("dim", ())) == 2 and (about["dim"][1] > 1 or not name):
        matrix = np.reshape(values, about["dim"], order="F")
        labels = about.get("dimnames", [None, None])[1]
        if name and matrix.dtype.kind in "if":
            return [(name, matrix_column(matrix, labels))]
        ends = range(1, matrix.shape[1] + 1) if labels is None else labels
        start = f"{name}." if name else "V" if labels is None else ""
        return [(f"{start}{end}", column) for end, column in zip(ends, matrix.T, strict=True)]
    if "factor" in classes:
        # addNA() makes NA a level like any other.
        levels = ["NA" if level is None else str(level) for level in about["levels"]]
        codes = np.nan_to_num(values).astype(int) - 1
        stored = parsed.get("contrasts")
        index = with_contrasts(_contrasts(stored, levels, convert)) if stored else pd.Index(levels)
        return [(name, pd.Categorical.from_codes(codes, index, "ordered" in classes))]
    if unit := next(filter(None, map(_MICROSECONDS.get, classes)), None):
        values = np.round(np.where(np.isnan(values), np.nan, values) * unit).astype(
            "datetime64[us]"
        )
    elif "integer64" in classes:  # an integer's bits in a double, with the lowest for NA
        whole = np.array(values, float).view(np.int64)
        return [(name, pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))]
    elif any("labelled" in kind for kind in classes):
        labels = about.get("labels", np.empty(0))
        texts = convert(_entries(parsed["labels"].attributes)["names"]) if len(labels) else ()
        column, labels = pd.Series(values), dict(zip(labels.tolist(), map(str, texts), strict=True))
        missing = [*about.get("na_values", ())]  # as haven declares them, following SPSS
        if "na_range" in about:
            codes = pd.Series([*column.unique(), *labels])
            missing += codes[codes.between(*about["na_range"])].tolist()
        labels = {code: label for code, label in labels.items() if code not in missing}
        return [(name, labelled(name, column.mask(column.isin(missing)), labels, settings, notes))]
    return [(name, values)]


def _contrasts(stored: _Parsed, levels: list[str], convert: _Convert) -> StoredContrasts:
    if (kind := stored.info.type.name) in ("STR", "S4"):  # a function's name, or a sparse matrix
        function = str(convert(stored)[0]) if kind == "STR" else kind
        return {"levels": levels, "contrast": function, "names": []}
    about = _entries(stored.attributes)
    rows = np.reshape(convert(stored), (len(levels), -1), order="F").astype(float).tolist()
    names = convert(about["dimnames"])[1] if "dimnames" in about else None
    return {"levels": levels, "contrast": rows, "names": [] if names is None else names.tolist()}


def _filled(values: Any) -> np.ndarray:
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.array(values.tolist(), object if values.dtype == bool else float)
