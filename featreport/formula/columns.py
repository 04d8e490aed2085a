"""The user's table, frozen, with its columns read as R's vectors."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError
from featreport.formula.values import (
    LONG,
    MAX_LABELS,
    SECONDS_PER_DAY,
    Dates,
    Factor,
    Logical,
    LongIntegers,
    Value,
    as_factor,
    integers,
    text_vector,
)

# From pandas 3 a shallow copy is a snapshot: whoever writes gets a copy of their own.
_COPY_IS_LAZY = int(pd.__version__.partition(".")[0]) >= 3
_NUMERIC_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_MANY_COLUMNS = 64
_RUN_COLUMNS = 256


class Columns:
    """A snapshot of a DataFrame, a dict of columns, or a Polars or Arrow table."""

    def __init__(self, data: Any) -> None:
        self.table = _snapshot(data)
        self._labels = self.table.columns.tolist()
        self.names = tuple(map(str, self._labels))
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._values: dict[str, Value] = {}

    @classmethod
    def of(cls, data: Any) -> "Columns":
        return data if isinstance(data, Columns) else cls(data)

    def __len__(self) -> int:
        return len(self.table.index)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Value:
        if name not in self._values:
            if name in self._repeated:
                raise FeatreportError(f"The data has more than one column named {name!r}.")
            column = self.table[self._labels[self._positions[name]]]
            self._values[name] = read_column(column, f"Column {name!r}")
        return self._values[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Columns, (self.table,)

    @cached_property
    def _repeated(self) -> set[str]:
        if len(self._positions) == len(self.names):
            return set()
        return {name for name, count in Counter(self.names).items() if count > 1}

    def prefetch(self, names: Iterable[str]) -> None:
        """Read many float columns at once, sparing pandas' cost for each, if the table is wide."""
        if len(self.names) < max(_MANY_COLUMNS, len(self) // 20) or self._repeated:
            return
        wanted = set(names) - self._values.keys()
        if len(wanted) > len(self.names) // 2:
            is_float = self.table.dtypes.to_numpy() == np.dtype(np.float64)
            # A run of columns that pandas stores together comes back as a view, with no copy.
            for start in range(0, len(is_float), _RUN_COLUMNS):
                span = slice(start, start + _RUN_COLUMNS)
                run, floats = self.table.iloc[:, span], is_float[span]
                block = (run if floats.all() else run.iloc[:, floats]).to_numpy(np.float64).T
                self._values.update(zip(compress(self.names[span], floats), block, strict=True))


def _snapshot(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        if data.columns.nlevels > 1:
            raise FeatreportError("The data's columns have several levels of names. Flatten them.")
        if _COPY_IS_LAZY:
            return data.copy(deep=False)
        snapshot = data.take(np.arange(len(data)))  # copy() would need thrice the memory
        snapshot.index, snapshot.columns = data.index.copy(), data.columns.copy()
        return snapshot
    if isinstance(data, Mapping):
        is_one_row = bool(data) and all(map(pd.api.types.is_scalar, data.values()))
        try:
            columns = {name: _dict_column(given) for name, given in data.items()}
            return pd.DataFrame([columns] if is_one_row else columns, copy=True)
        except (TypeError, ValueError, OverflowError) as error:
            raise FeatreportError(f"The dict of columns is not a table: {error}") from error
    if not (hasattr(data, "to_pandas") and hasattr(data, "schema")):
        advice = " Read a file with read_table(), or bundled data with load_dataset()."
        raise FeatreportError(
            "data must be a pandas DataFrame, a dict of columns, or a Polars or Arrow table; "
            f"got {type(data).__name__}.{advice * isinstance(data, str)}"
        )
    table = data.to_pandas()
    for name, column in table.select_dtypes(float).items():
        # Integers with a null among them come as floats, which round the long ones.
        if column.hasnans and column.abs().max() >= 2**53:
            table[name] = data[name].to_pandas(integer_object_nulls=True).to_numpy()
    if type(data).__module__.startswith("polars"):
        # A Polars Categorical has no order of its own, and an Enum is a plain factor.
        for name, dtype in data.schema.items():
            if str(dtype).startswith("Categorical"):
                table[name] = table[name].astype(object)
            elif str(dtype).startswith("Enum"):
                table[name] = table[name].cat.as_unordered()
    return _snapshot(table)


def _dict_column(given: Any) -> Any:
    if isinstance(given, list | tuple) and any(type(x) is int and abs(x) > 2**53 for x in given):
        return np.array(given, object)  # pandas would round them if a None is among them
    return given


def read_column(column: pd.Series, what: str) -> Value:
    """A pandas column as the R vector that it stands for. `what` names it in errors."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        array = column.to_numpy()
        return array.astype(np.float64, copy=False) if dtype.kind == "f" else integers(array)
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
    raise FeatreportError(_describe_mixture(column, what))


def read_dates(column: pd.Series) -> Dates:
    """Days since 1970 as for R's Date, or seconds as for POSIXct if any has a time of day."""
    moments = pd.DatetimeIndex(column)
    whole_days = bool(((moments == moments.normalize()) | moments.isna()).all())
    moments = (
        moments.tz_localize(None) if whole_days or not moments.tz else moments.tz_convert(None)
    )
    unit = SECONDS_PER_DAY if whole_days else 1
    return Dates((moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(unit, "s"), unit)


def _read_categorical(column: pd.Series, what: str) -> Factor:
    categories = column.dtype.categories
    is_code = categories.dtype.kind in "iu" and len(categories) > MAX_LABELS
    if (categories.dtype.kind in "fiubM" and not is_code) or categories.inferred_type == "boolean":
        labels = list(map(str, as_factor(read_column(pd.Series(categories), what)).strings()))
    else:
        labels = list(map(str, categories.tolist()))
    factor = Factor(column.array.codes.astype(np.intp), tuple(labels), bool(column.dtype.ordered))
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
