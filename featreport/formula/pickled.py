"""What a pickle keeps of a table: the columns that something in that pickle uses.

`Columns` pickles with none. Each frame brings its own, as a `Share`, and on loading they all join
the one table. So models that shared a table still do, and a column is written once.
"""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pandas as pd

from featreport.core.arrays import Bools
from featreport.core.errors import FeatreportError, listing
from featreport.formula.columns import Columns, Kept, Unshared, read_column
from featreport.formula.values import Value

REMEDY = "Supply the data with fit.update(data=...), or make the result again from it."


class NotPickledError(FeatreportError):
    """Its argument is what is needed."""

    def __str__(self) -> str:
        return (
            f"This needs {self.args[0]}, but a pickle keeps only the columns that its result uses. "
            + REMEDY
        )


@dataclass(frozen=True, eq=False)
class Share:
    """It is pickled in place of `data`, and loads as that."""

    data: Columns
    columns: Mapping[str, Kept]
    gaps: Mapping[str, Bools]
    facts: Mapping[Hashable, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return PickledColumns.add, (self.data, self.columns, self.gaps, self.facts)


class PickledColumns(Unshared):
    """It still has every name, so that a dot or `name in data` means what it did."""

    def __init__(self, index: pd.Index, names: tuple[str, ...]) -> None:
        super().__init__(index, names)
        self._values = {}
        self._gaps: dict[str, Bools] = {}

    def add(
        self, columns: Mapping[str, Kept], gaps: Mapping[str, Bools], facts: Mapping[Hashable, Any]
    ) -> Columns:
        self._kept.update(columns)
        self._gaps.update(gaps)
        self._facts.update(facts)
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Columns:
        parts = deepcopy((self._kept, self._gaps, self._facts), memo)
        return PickledColumns(self.index, self.names).add(*parts)

    def is_left_behind(self, name: str) -> bool:
        return name in self and name not in self._kept

    def kept(self, name: str) -> Kept:
        if name not in self._kept:
            raise NotPickledError(f"the column {name!r}")
        return self._kept[name]

    def __getitem__(self, name: str) -> Value:
        if name not in self._values:
            factor = self.kept(name).factor
            self._values[name] = factor or read_column(self.series(name), f"Column {name!r}")
        return self._values[name]

    def series(self, name: str) -> pd.Series:
        cells = self.kept(name).cells
        return pd.Series(cells, self.index, cells.dtype, name, copy=False)

    def pick(self, names: Sequence[str]) -> pd.DataFrame:
        table = pd.DataFrame({name: self.series(name).reset_index(drop=True) for name in names})
        return table.set_axis(self.index) if names else pd.DataFrame(index=self.index)

    @property
    def table(self) -> pd.DataFrame:
        if lacking := [name for name in self.names if name not in self._kept]:
            raise NotPickledError(f"the data's other columns ({listing(lacking)})")
        return self.pick(self.names)

    def gaps(self, name: str) -> Bools:
        return self._gaps[name] if name in self._gaps else super().gaps(name)

    @property
    def variable_labels(self) -> dict[str, str]:
        return {name: kept.label for name, kept in self._kept.items() if kept.label}

    def is_text_from_file(self, name: str) -> bool:
        return self.kept(name).is_from_file
