"""What `best_subsets` returns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from featreport.glossary import statistic
from featreport.selection.searched import Searched
from featreport.tables import Table

_MOST_PRINTED_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSubsets(Searched):
    """`table` has a row for each subset: by size and then deviance, or best first if `best_only`."""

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

    def __str__(self) -> str:
        first = max(0, self.best + 5 - _MOST_PRINTED_ROWS)
        part = self._table.iloc[first : first + _MOST_PRINTED_ROWS]
        figures = ["size", part.columns[2], "adj_r_squared", "mallows_cp", "aic", "bic"]
        shown = part[[*dict.fromkeys([*figures, self.criterion]), "terms"]]
        shown.insert(0, "", ["*" * (row == self.best) for row in part.index])
        hidden = len(self._table) - len(part)
        return "\n".join(
            [
                f"{self.method} by {statistic(self.criterion).label}: {self.formula}",
                f"{len(self.frame):,} rows used. {self.frame.dropped}",
                *self.notes,
                "",
                str(Table.from_frame(shown.dropna(axis=1, how="all"))),
                *([f"... and {hidden:,} more rows in .table"] if hidden else []),
            ]
        )

    def _record(self) -> dict[str, Any]:
        options = ("unit", "nbest", "max_size", "best_only", "include", "best", "proven")
        return super()._record() | {name: getattr(self, name) for name in options}
