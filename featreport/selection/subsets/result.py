"""What `best_subsets` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from featreport.core.glossary import statistic
from featreport.selection.searched import Searched


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSubsets(Searched):
    """`table` has a row for each subset: by size and deviance, or best first if `best_only`."""

    method: ClassVar[str] = "Best subsets"

    unit: str
    nbest: int
    max_size: int
    best_only: bool
    candidates: tuple[str, ...]  # every term or column, in the formula's order
    include: tuple[str, ...]  # those in every subset
    best: int  # the winner's row in `table`
    proven: bool  # False if the search was stopped early

    @property
    def selected(self) -> list[str]:
        return list(self._table["terms"].iloc[self.best])

    @property
    def which(self) -> pd.DataFrame:
        """For each row of `table`, whether it holds each candidate."""
        rows = map(frozenset, self._table["terms"])
        cells = [[label in held for label in self.candidates] for held in rows]
        return pd.DataFrame(cells, columns=list(self.candidates), dtype=bool)

    def _lead(self) -> str:
        return f"{self.method} by {statistic(self.criterion).label}: {self.formula}"

    def _printed_table(self) -> pd.DataFrame:
        figures = ["size", self._table.columns[2], "adj_r_squared", "mallows_cp", "aic", "bic"]
        shown = self._table[[*dict.fromkeys([*figures, self.criterion]), "terms"]]
        marks = ["*" * (row == self.best) for row in shown.index]
        return shown.dropna(axis=1, how="all").set_axis(pd.Index(marks, name=""))

    def _record(self) -> dict[str, Any]:
        options = ("unit", "nbest", "max_size", "best_only", "include", "best", "proven")
        return super()._record() | {name: getattr(self, name) for name in options}
