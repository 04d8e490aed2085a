"""The user's data as a DataFrame that later changes to it cannot reach unnoticed."""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError
from featreport.data.arrow_tables import arrow_frame, matrix_column, polars_for_arrow

_MOST_COPIED_CELLS = 1_000_000
_WEIGHTS = np.random.default_rng(0).integers(2**63, size=1021, dtype=np.uint64) * 2 + 1


class Snapshot:
    """A copy of a small table. A large one's numbers are shared, and guarded by a checksum."""

    def __init__(self, given: object) -> None:
        data = _as_frame(given)
        if data.columns.nlevels > 1:
            raise FeatreportError("The data's columns have several levels of names. Flatten them.")
        blocks = _blocks_of(data)
        self._shared: list[np.ndarray] = []
        if blocks and len(data) * len(data.columns) <= _MOST_COPIED_CELLS:
            # Most fits never ask for the DataFrame, which costs more to make than the copies.
            self.blocks = [(values.copy(), positions.copy()) for values, positions in blocks]
            self.index, self.columns = data.index.view(), data.columns.view()
            self.attrs = deepcopy(data.attrs) if data.attrs else {}
            return
        if not blocks:
            self.table = data.copy()
        else:
            # Whoever writes through pandas to a shallow copy gets a copy of their own.
            self.table = data.copy(deep=False)
            for values, positions in blocks:
                if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
                    self._shared.append(values)
                else:
                    for position in positions.tolist():
                        self.table.isetitem(position, data.iloc[:, position].copy())
        self.blocks, self.attrs = _blocks_of(self.table), self.table.attrs
        self.index, self.columns = self.table.index, self.table.columns
        self._checksum = _checksum(self._shared)

    @cached_property
    def table(self) -> pd.DataFrame:
        table: pd.DataFrame = create_dataframe_from_blocks(self.blocks, self.index, self.columns)
        table.attrs = self.attrs
        return table

    def column(self, position: int) -> np.ndarray | pd.Series | pa.ChunkedArray:
        """Plain numbers and Arrow's text come as bare arrays, which are far quicker to give."""
        if not self.blocks:
            return self.table.iloc[:, position]
        values, row = self._places[position]
        values = values[row] if values.ndim == 2 else values
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
            values.flags.writeable = False
            return values
        if isinstance(values, pd.arrays.ArrowStringArray):
            return values.__arrow_array__()
        return pd.Series(values, self.index, values.dtype, copy=False)

    @property
    def names(self) -> tuple[str, ...]:
        labels: Any = self.columns.array
        if isinstance(labels, pd.arrays.ArrowStringArray):
            cells = labels.__arrow_array__()
            if not cells.null_count:
                return tuple(cells.to_numpy().tolist())  # far quicker than through pandas
        return tuple(map(str, self.columns.tolist()))

    @cached_property
    def _places(self) -> dict[int, tuple[Any, int]]:
        return {
            position: (values, row)
            for values, positions in self.blocks
            for row, position in enumerate(positions.tolist())
        }

    @property
    def is_shared(self) -> bool:
        return bool(self._shared)

    def check(self) -> None:
        if self._shared and _checksum(self._shared) != self._checksum:
            raise FeatreportError(
                "The array behind the data has been written to since the fit, and this needs the "
                "data as it was. Fit again; to keep a fit apart from the array, give data.copy()."
            )


def _blocks_of(data: pd.DataFrame) -> list[tuple[Any, Ints]]:
    """Each array of one or more columns, with their positions; none if pandas no longer has them.

    Its only public way to reach the arrays is one column at a time, which is slow.
    """
    blocks = getattr(getattr(data, "_mgr", None), "blocks", ())
    return [(block.values, block.mgr_locs.as_array) for block in blocks]


def _checksum(arrays: list[np.ndarray]) -> bytes:
    """Weighted sums of runs of words, which cost a third of a CRC and also notice a shuffle."""
    digest = hashlib.blake2b()
    for array in arrays:
        for part in [array] if array.flags.forc else array:
            content = part.ravel(order="K").view(np.uint8)
            # Half a word along, or two changes of sign would overflow and cancel.
            end = 4 + max(len(content) - 4, 0) // _WEIGHTS.nbytes * _WEIGHTS.nbytes
            runs = content[4:end].view(np.uint64).reshape(-1, len(_WEIGHTS))
            for piece in (content[:4], np.einsum("ij,j->i", runs, _WEIGHTS), content[end:]):
                digest.update(piece.tobytes())
    return digest.digest()


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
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
            "data must be a pandas DataFrame, a dict of columns, a Polars or Arrow table, or a "
            f"scan; got {type(data).__name__}.{advice if isinstance(data, str) else ''}"
        )
    if isinstance(data, pa.Table):
        return arrow_frame(data)
    is_polars = type(data).__module__.startswith("polars")
    data = polars_for_arrow(data) if is_polars else data
    table = data.to_pandas()
    for name, column in table.select_dtypes(float).items():
        # Integers with a null among them come as floats, which round the long ones.
        if column.hasnans and column.abs().max() >= 2**53:
            table[name] = data[name].to_pandas(integer_object_nulls=True).to_numpy()
    if is_polars:
        # A Polars Categorical has no order of its own, and an Enum is a plain factor.
        for name, dtype in data.schema.items():
            if str(dtype).startswith("Categorical"):
                table[name] = table[name].astype(object)
            elif str(dtype).startswith("Enum"):
                table[name] = table[name].cat.as_unordered()
    return table


def _dict_column(given: Any) -> Any:
    if isinstance(given, list | tuple) and any(type(x) is int and abs(x) > 2**53 for x in given):
        return np.array(given, object)  # pandas would round them if a None is among them
    if getattr(given, "ndim", 1) != 2:
        return given
    column = matrix_column(np.array(given, float), getattr(given, "columns", None))
    return pd.Series(column, given.index) if isinstance(given, pd.DataFrame) else column
