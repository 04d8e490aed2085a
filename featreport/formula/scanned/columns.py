"""The columns of a whole scan, which stay where they are, and those of one block."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError
from featreport.core.unloaded import needs_memory
from featreport.data.arrow_tables import saved_as_categories
from featreport.data.notes import QUESTION, variable_labels
from featreport.data.sources.source import Block, Source, as_frame
from featreport.formula.columns import Columns, Unshared
from featreport.formula.language.syntax import Name, Node, names_in
from featreport.formula.values import Value, integers


class ScannedColumns(Unshared):
    is_scanned = True

    def __init__(self, source: Source) -> None:
        super().__init__(pd.RangeIndex(len(source)) + source.first_row, source.columns)
        self.source = source
        if len(self._positions) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise FeatreportError(f"The data has more than one column named {twice!r}.")

    @property
    def table(self) -> pd.DataFrame:
        raise needs_memory()

    def __getitem__(self, name: str) -> Value:
        raise needs_memory()

    def __reduce__(self) -> tuple[Any, ...]:
        return ScannedColumns, (self.source,)

    @property
    def variable_labels(self) -> dict[str, str]:
        return variable_labels((self.source.schema.pandas_metadata or {}).get("attributes", {}))

    def __deepcopy__(self, memo: dict[int, Any]) -> Columns:
        return self  # its rows are not ours to copy

    def share(self, *_: Any, **__: Any) -> object:
        return self

    def is_same_table(self, other: Columns) -> bool:
        return isinstance(other, ScannedColumns) and other.source.key == self.source.key

    def of_block(self, block: Block, state: Mapping[Node, Any]) -> BlockColumns:
        index = self.index[block.start : block.start + len(block.table)]
        return BlockColumns(block.table, index, state, self.source.first_row)

    def gather(self, names: Collection[str], work: Callable[[Columns], Any]) -> Any:
        """The Series or DataFrames that `work` gives for the blocks, as one."""
        each = partial(self._listed, work)
        return pd.concat(self.source.fold(list(names), each, list.__add__, "Predicting"))

    def _listed(self, work: Callable[[Columns], Any], block: Block) -> list[Any]:
        return [work(self.of_block(block, {}))]

    def sample(self, names: Collection[str], state: Mapping[Node, Any]) -> BlockColumns:
        return self.rows_at(self.source.sample(list(names)), self.source.sample_positions, state)

    def rows_at(self, table: pa.Table, positions: Ints, state: Mapping[Node, Any]) -> BlockColumns:
        return BlockColumns(table, self.index[positions], state, self.source.first_row)


class BlockColumns(Unshared):
    is_block = True

    def __init__(
        self, arrow: pa.Table, index: pd.Index, state: Mapping[Node, Any], first_row: int = 0
    ) -> None:
        super().__init__(index, tuple(arrow.schema.names))
        self.arrow, self._state, self._first_row, self._values = arrow, state, first_row, {}

    @property
    def positions(self) -> Ints:
        """In the whole data."""
        return np.asarray(self.index) - self._first_row

    def series(self, name: str) -> pd.Series:
        return as_frame(self.arrow.select([name]))[name].set_axis(self.index)

    @cached_property
    def table(self) -> pd.DataFrame:
        return as_frame(self.arrow).set_axis(self.index)

    def __getitem__(self, name: str) -> Value:
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockColumns, (self.arrow, self.index, self._state, self._first_row)

    def __deepcopy__(self, memo: dict[int, Any]) -> Columns:
        return self  # Arrow's tables cannot change

    def share(self, names: Collection[str], *_: Any, **__: Any) -> object:
        own = [name for name in self.names if name in names]
        state = {key: value for key, value in self._state.items() if set(names_in(key)) <= {*own}}
        return BlockColumns(self.arrow.select(own), self.index, state, self._first_row)

    @cached_property
    def _categories(self) -> set[str]:
        return saved_as_categories(self.arrow.schema)

    def _read(self, name: str) -> Value:
        column = self.arrow[name]
        is_plain = name not in self._categories
        if is_plain and pa.types.is_floating(column.type):
            return column.to_numpy().astype(np.float64, copy=False)
        if is_plain and pa.types.is_integer(column.type) and not column.null_count:
            return integers(column.to_numpy())
        return Columns(as_frame(self.arrow.select([name])).set_axis(self.index))[name]

    def is_text_from_file(self, name: str) -> bool:
        return QUESTION in (self.arrow.field(name).metadata or {})

    def has_no_gap(self, node: Node) -> bool:
        """A quick test, for a plain column that is not of floats."""
        if not isinstance(node, Name) or node.name not in self:
            return False
        column = self.arrow[node.name]
        return not (column.null_count or pa.types.is_floating(column.type))
