"""The user's table, frozen, with its columns read as R's vectors."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.arrays import Bools
from featreport.core.errors import FeatreportError, warn
from featreport.data.notes import CONTRASTS, KEY, contrasts_of, note_for, variable_labels
from featreport.data.sources.scanning import source_of
from featreport.formula.contrasts import KINDS, resolve_contrast
from featreport.formula.snapshot import Snapshot
from featreport.formula.values import (
    LONG,
    MAX_LABELS,
    SECONDS_PER_DAY,
    Dates,
    Factor,
    Logical,
    LongIntegers,
    Matrix,
    Value,
    as_factor,
    integers,
    is_missing,
    text_vector,
)
lazy from featreport.formula.pickled import PickledColumns, Share
lazy from featreport.formula.scanned.columns import ScannedColumns

_NUMERIC_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_MANY_COLUMNS = 64


class Kept(NamedTuple):
    """A column, as a pickle holds it."""

    cells: Any  # an array of NumPy's or of pandas'
    factor: Factor | None  # with what its file says of it
    label: str | None
    is_from_file: bool


class Columns:
    """A snapshot of a DataFrame, a dict of columns, or a Polars or Arrow table."""

    is_scanned = False
    file_names: tuple[str, ...] = ()  # of a scan that was small enough to load
    is_block = False  # of scanned data, and so allowed to have no row of any weight

    def __init__(self, data: object) -> None:
        self._snapshot = Snapshot(data)
        self.index = self._snapshot.index
        self.names = self._snapshot.names
        self._positions = dict(zip(self.names, range(len(self.names)), strict=True))
        self._values: dict[str, Value] = {}
        self._finite: dict[str, Value] = {}

    @classmethod
    def of(cls, data: object) -> Columns:
        if isinstance(data, Columns):
            return data
        if isinstance(data, pd.DataFrame) or (source := source_of(data)) is None:
            return cls(data)
        if source.is_small:
            loaded = cls(source.load())
            loaded.file_names = tuple(file.name for file in getattr(source, "files", ()))
            return loaded
        return ScannedColumns(source)

    @property
    def table(self) -> pd.DataFrame:
        """The data as it was given. This takes a pass over a large table; `index` does not."""
        self.check()
        return self._snapshot.table

    def series(self, name: str) -> pd.Series:
        return self.table.iloc[:, self._positions[name]]

    def pick(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns as they were given. Unlike `table`, it works after a pickle."""
        return self.table.iloc[:, [self._positions[name] for name in names]]

    def gaps(self, name: str) -> Bools:
        return is_missing(self[name])

    def is_left_behind(self, name: str) -> bool:
        """Whether it is a column whose values a pickle did not keep."""
        return False

    def remember[Fact](self, key: Hashable, find: Callable[[], Fact]) -> Fact:
        """Something that takes the whole table to find, and so must travel with a pickle."""
        if key not in self._facts:
            self._facts[key] = find()
        fact: Fact = self._facts[key]
        return fact

    @property
    def is_shared(self) -> bool:
        """Whether numeric columns are views of the user's arrays."""
        return self._snapshot.is_shared

    def check(self) -> None:
        """Refuse to go on if the user has written to those arrays."""
        self._snapshot.check()

    @property
    def variable_labels(self) -> dict[str, str]:
        return variable_labels(self._snapshot.attrs)

    def is_same_table(self, other: Columns) -> bool:
        """After a pickle, as far as the columns that both still have can tell."""
        if other.is_scanned or self.names != other.names:
            return False
        both = [
            name
            for name in self.names
            if not (self.is_left_behind(name) or other.is_left_behind(name))
        ]
        if len(both) == len(self.names):
            return self.table.equals(other.table)
        return self.pick(both).equals(other.pick(both))

    def is_text_from_file(self, name: str) -> bool:
        value = self[name]
        is_text = isinstance(value, Factor) and value.is_text
        return is_text and name in self._snapshot.attrs.get(KEY, ())

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Value:
        if name not in self._values:
            if name in self._repeated:
                raise FeatreportError(f"The data has more than one column named {name!r}.")
            column = self._snapshot.column(self._positions[name])
            value = read_column(column, f"Column {name!r}")
            if isinstance(value, Factor):
                value = self._with_question(value, name)
            if isinstance(value, Factor) and isinstance(column, pd.Series):
                value = self._with_contrasts(value, column, name)
            self._values[name] = value
        return self._values[name]

    def _with_question(self, factor: Factor, name: str) -> Factor:
        if not (factor.is_text and KEY in self._snapshot.attrs):
            return factor
        note = note_for(self._snapshot.table, name, factor.levels) or {}
        is_recoded = set(note.get("levels", ())).isdisjoint(factor.levels)
        return factor if is_recoded else replace(factor, question=note.get("question"))

    def _with_contrasts(self, factor: Factor, column: pd.Series, name: str) -> Factor:
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return factor
        stored = contrasts_of(column.dtype.categories)
        # pandas makes new categories when it renames or reorders them, and so loses the contrasts.
        levels = stored["levels"] if stored else self._snapshot.attrs.get(CONTRASTS, {}).get(name)
        if levels and levels != list(factor.levels):
            warn(f"Contrasts dropped from factor {name}, whose levels are no longer the file's.")
            return factor
        if not stored:
            return factor
        given = stored["contrast"]
        if isinstance(given, str) and given.removeprefix("contr.") not in KINDS:
            question = (
                f"The file gives {name} the contrasts {given!r}, a function that only R has. Save "
                f"their matrix, with contrasts(data${name}) <- contrasts(data${name}); or for the "
                f"default contrasts, write factor({name})."
            )
            return replace(factor, question=question)
        contrast = replace(resolve_contrast(given), names=tuple(stored["names"]))
        return replace(factor, contrast=contrast)

    def __reduce__(self) -> tuple[Any, ...]:
        self.check()
        return PickledColumns, (self.index, self.names)  # with no values, but for a `share`

    def __deepcopy__(self, memo: dict[int, Any]) -> Columns:
        return Columns(deepcopy(self.table, memo))

    def share(
        self, names: Collection[str], gaps: Collection[str] = (), *, with_facts: bool = False
    ) -> object:
        """This table for a pickle: with these columns, and of others only where they have gaps."""
        columns = {name: self.kept(name) for name in names if not self.is_left_behind(name)}
        masks = {}
        for name in gaps:
            with suppress(FeatreportError):  # an earlier pickle has left it behind
                masks[name] = self.gaps(name)
        return Share(self, columns, masks, dict(self._facts) if with_facts else {})

    def kept(self, name: str) -> Kept:
        """Always the same object, so that a pickle of many models holds it once."""
        if name not in self._kept:
            cells: Any = self._values.get(name)  # the frames' own array, if it is of floats
            stored = self._snapshot.column(self._positions[name])
            if not isinstance(stored, np.ndarray):
                column = self._snapshot.table.iloc[:, self._positions[name]]
                cells = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
            elif cells is None or stored.dtype != np.float64:
                cells = stored
            factor = None
            if not isinstance(stored, np.ndarray) and isinstance(value := self[name], Factor):
                factor = value
            is_from_file = factor is not None and self.is_text_from_file(name)
            self._kept[name] = Kept(cells, factor, self._labels.get(name), is_from_file)
        return self._kept[name]

    @cached_property
    def _labels(self) -> dict[str, str]:
        return self.variable_labels if self._snapshot.attrs else {}

    @cached_property
    def _kept(self) -> dict[str, Kept]:
        return {}

    @cached_property
    def _facts(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def _repeated(self) -> set[str]:
        if len(self._positions) == len(self.names):
            return set()
        return {name for name, count in Counter(self.names).items() if count > 1}

    def prefetch(self, wanted: int) -> Mapping[str, Value]:
        """If so many columns are most of a wide table, read all its floats at once.

        That spares the cost of a call for each. Gives those that are known to be finite.
        """
        is_wide = len(self.names) >= max(_MANY_COLUMNS, len(self) // 20) and not self._repeated
        if is_wide and wanted - len(self._values) > len(self.names) // 2:
            for values, positions in self._snapshot.blocks:
                if isinstance(values, np.ndarray) and values.dtype == np.float64:
                    block = values.view()
                    block.flags.writeable = False
                    names = map(self.names.__getitem__, positions.tolist())
                    read = dict(zip(names, block, strict=True))
                    is_finite = np.isfinite(np.einsum("ji->j", block))  # sum() would warn
                    self._values.update(read)
                    self._finite.update(compress(read.items(), is_finite.tolist()))
        return self._finite


class Unshared(Columns):
    """Nothing of the user's can write to these, so they need no snapshot."""

    def __init__(self, index: pd.Index, names: tuple[str, ...]) -> None:
        self.index, self.names = index, names
        self._positions = {name: position for position, name in enumerate(names)}

    @property
    def is_shared(self) -> bool:
        return False

    def check(self) -> None:
        pass

    @property
    def variable_labels(self) -> dict[str, str]:
        return {}

    def is_text_from_file(self, name: str) -> bool:
        return False

    def prefetch(self, wanted: int) -> Mapping[str, Value]:
        return {}


def read_column(column: pd.Series | np.ndarray | pa.ChunkedArray, what: str) -> Value:
    """A column, or an array of numbers or text, as an R vector. `what` names it in errors."""
    if isinstance(column, np.ndarray):
        is_float = column.dtype.kind == "f"
        return column.astype(np.float64, copy=False) if is_float else integers(column)
    if isinstance(column, pa.ChunkedArray):
        return text_vector(column)
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return read_column(column.to_numpy(), what)
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        return read_column(column.array.__arrow_array__().to_pandas(), what)
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(column, what)
    kind = pd.api.types.infer_dtype(column, skipna=True) if dtype.kind in "OUS" else ""
    if kind.startswith("mixed") or kind == "unknown-array":
        kind = pd.api.types.infer_dtype(column.dropna().astype(object))
    if dtype.kind in "fiu" or kind in _NUMERIC_OBJECTS:
        values = column.to_numpy(np.float64, na_value=np.nan)
        if dtype.kind != "f" and (abs(values) >= LONG).any() and not np.isinf(values).any():
            given = column.astype(object).where(~np.isnan(values), 0).to_numpy()
            if ((exact := np.array(list(map(int, given)), object)) == given).all():
                return LongIntegers(values, exact)
        return values
    if dtype.kind == "b" or kind == "boolean":
        return Logical(column.to_numpy(np.float64, na_value=np.nan))
    if kind == "string":
        return text_vector(column)
    if dtype.kind == "M" or kind in ("date", "datetime", "datetime64"):
        return read_dates(column)
    if dtype.kind == "m" or kind == "timedelta":
        days = pd.to_timedelta(column.astype(object)) / pd.Timedelta(days=1)
        return days.to_numpy(np.float64)
    if (matrix := _read_matrix(column)) is not None:
        return matrix
    raise FeatreportError(_describe_mixture(column, what))


def _read_matrix(column: pd.Series) -> Matrix | None:
    """A column of structs, or of equally long lists, that hold numbers."""
    try:
        cells = pa.array(column)
        if pa.types.is_struct(cells.type):
            fields, names = cells.flatten(), [field.name for field in cells.type]
        else:
            (width,) = pc.list_value_length(cells).drop_null().unique().to_pylist()
            fields = [pc.list_element(cells, j) for j in range(width)]
            names = [str(j + 1) for j in range(width)]
    except pa.ArrowException, TypeError, ValueError:
        return None
    kinds = (field.type for field in fields)
    if not fields or not all(pa.types.is_integer(k) or pa.types.is_floating(k) for k in kinds):
        return None
    return Matrix(np.array([np.asarray(field, float) for field in fields]).T, tuple(names))


def read_dates(column: pd.Series) -> Dates:
    """Days since 1970 as for R's Date, or seconds as for POSIXct if any has a time of day."""
    moments = pd.DatetimeIndex(column)
    local, utc = (
        (moments.tz_localize(None), moments.tz_convert(None)) if moments.tz else [moments] * 2
    )
    whole_days = bool(((local == local.normalize()) | local.isna()).all())
    unit = SECONDS_PER_DAY if whole_days else 1
    since = (local if whole_days else utc).to_numpy() - np.datetime64(0, "s")
    ahead = (local - utc).to_numpy() / np.timedelta64(1, "s") if moments.tz else None
    return Dates(since / np.timedelta64(unit, "s"), unit, ahead)


def _read_categorical(column: pd.Series, what: str) -> Factor:
    categories, coded = column.cat.categories, pd.Categorical(column)
    is_code = categories.dtype.kind in "iu" and len(categories) > MAX_LABELS
    if (categories.dtype.kind in "fiubM" and not is_code) or categories.inferred_type == "boolean":
        labels = list(map(str, as_factor(read_column(pd.Series(categories), what)).strings()))
    else:
        labels = list(map(str, categories.tolist()))
    factor = Factor(coded.codes.astype(np.intp), tuple(labels), bool(coded.ordered))
    return factor if len(set(labels)) == len(labels) else factor.relabel(labels)


def _describe_mixture(column: pd.Series, what: str) -> str:
    present = column.dropna()
    types = [type(item).__name__ for item in present]
    counts = Counter(types).most_common()
    if len(counts) < 2:
        return f"{what} holds {counts[0][0] if counts else column.dtype}, which no model can use."
    odd = types.index(counts[-1][0])
    return (
        f"{what} mixes {counts[0][0]} with {counts[-1][0]}: row {present.index[odd]} holds "
        f"{present.iloc[odd]!r}. Make it all numbers or all text."
    )
