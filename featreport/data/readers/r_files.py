"""Read a data frame or matrix that R saved with `saveRDS` or `save`."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, import_extra, listing
from featreport.data.readers.settings import Settings, option
from featreport.data.readers.typed_files import labelled, standardised
from featreport.data.readers.workbooks import named_part


@dataclass(frozen=True)
class _Labelled:
    """A column of haven's, with its labels by value."""

    values: Any
    labels: dict[Any, str]


def read_r_file(content: bytes, settings: Settings) -> pd.DataFrame:
    rdata = import_extra("rdata", "formats", "Reading RDS and RData files")
    with warnings.catch_warnings():
        # rdata warns of each class that it leaves as a plain vector, such as a tibble's.
        warnings.simplefilter("ignore")
        saved = rdata.parser.parse_data(content)
        table = _chosen(rdata, saved, settings)
        columns = _convert(rdata, saved, table, settings)
        attributes = {
            name: _convert(rdata, saved, value, settings)
            for name, value in _entries(table.attributes)
            if name in ("names", "row.names", "dimnames")
        }
    if isinstance(columns, dict):
        names, row_names = list(attributes["names"]), attributes["row.names"]
        if len(columns) < len(names):
            raise FeatreportError(
                f"Several columns are named {str(max(names, key=names.count))!r}. "
                "In R, rename them with make.unique() and save the table again."
            )
        named = [pair for name in columns for pair in _spread(str(name), columns[name], settings)]
    else:
        row_names = attributes.get("dimnames", [None])[0]
        named = list(_spread("", columns, settings))
    frame = pd.concat([pd.Series(values, name=name) for name, values in named], axis=1)
    # R stores automatic row names as NA and their count.
    automatic = row_names is None or np.ma.is_masked(row_names)
    frame.index = pd.RangeIndex(1, len(frame) + 1) if automatic else pd.Index(list(row_names))
    return standardised(frame, settings)


def _entries(pairs: Any) -> Iterator[tuple[str, Any]]:
    """The names and unconverted values of an R pairlist."""
    while pairs is not None and pairs.info.type.name == "LIST":
        symbol = pairs.tag.referenced_object or pairs.tag
        yield symbol.value.value.decode(errors="replace"), pairs.value[0]
        pairs = pairs.value[1]


def _chosen(rdata: ModuleType, saved: Any, settings: Settings) -> Any:
    """The table, unconverted: a workspace also holds fits and functions that rdata cannot read."""
    objects = dict(_entries(saved.object)) or {"": saved.object}
    frames, matrices = {}, {}
    for name, value in objects.items():
        attributes = dict(_entries(value.attributes))
        if "row.names" in attributes:
            frames[name] = value
        elif "dim" in attributes and len(_convert(rdata, saved, attributes["dim"], settings)) == 2:
            matrices[name] = value
    tables = frames | matrices
    if not tables:
        held = f" It holds {listing(map(repr, objects))}." if "" not in objects else ""
        raise FeatreportError(f"The file holds no data frame or matrix.{held}")
    if settings.sheet is not None:
        return tables[named_part(settings.sheet, list(tables), "data frame")]
    first, *others = frames or matrices
    if others:
        raise FeatreportError(
            f"The file holds several tables: {listing(map(repr, tables), 12)}. "
            f"Choose one, as in {option('sheet', first)}."
        )
    return tables[first]


def _convert(rdata: ModuleType, saved: Any, value: Any, settings: Settings) -> Any:
    part = replace(saved, object=value)
    named = None if settings.encoding == "utf-8" else settings.encoding
    return rdata.conversion.convert(part, _CONSTRUCTORS, default_encoding=named)


def _spread(name: str, values: Any, settings: Settings) -> Iterator[tuple[str, Any]]:
    """A column; or each of a matrix's, such as `scale` leaves, named as `write.csv` does."""
    if isinstance(values, _Labelled):
        yield name, labelled(name, pd.Series(_vector(values.values)), values.labels, settings)
    elif isinstance(values, list | dict):
        raise FeatreportError(
            f"Column {name!r} is a list. In R, drop or flatten it and save the table again."
        )
    elif values.ndim == 1:
        yield name, _vector(values)
    else:
        count = values.shape[1]
        labels = getattr(values, "coords", {}).get(getattr(values, "dims", [0, 0])[1])
        for j in range(count):
            label = f"{'' if name else 'V'}{j + 1}" if labels is None else str(labels.values[j])
            full = label if not name else name if count == 1 else f"{name}.{label}"
            yield full, _vector(values[:, j])


def _vector(values: Any) -> Any:
    if isinstance(values, pd.Categorical):
        return values
    if not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype == bool:
        return pd.arrays.BooleanArray(values.data, values.mask)
    return values.astype(float).filled(np.nan)


def _factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Categorical:
    # addNA() makes NA a level like any other.
    levels = ["NA" if level is None else str(level) for level in attributes["levels"]]
    positions = np.nan_to_num(_vector(codes)).astype(int) - 1
    return pd.Categorical.from_codes(positions, levels, "ordered" in attributes["class"])


def _moments(microseconds: float) -> Callable[[Any, Any], np.ndarray]:
    return lambda values, _: np.round(_vector(values) * microseconds).astype("datetime64[us]")


def _integer64(values: Any, _: Any) -> np.ndarray:
    """bit64 keeps an integer's bits in a double, with the lowest integer for NA."""
    whole = np.asarray(values, float).view(np.int64)
    missing = whole == np.iinfo(np.int64).min
    return np.where(missing, np.nan, whole) if missing.any() else whole


def _haven(values: Any, attributes: Mapping[str, Any]) -> Any:
    labels = attributes.get("labels")
    if labels is None:
        return values
    names = labels.coords[labels.dims[0]].values
    return _Labelled(values, dict(zip(labels.values.tolist(), map(str, names), strict=True)))


_CONSTRUCTORS = {
    "factor": _factor,
    "Date": _moments(86_400e6),
    "POSIXct": _moments(1e6),
    "integer64": _integer64,
    "haven_labelled": _haven,
}
