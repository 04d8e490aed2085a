"""The shape that every selection method returns."""

from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from featreport.core.results import Result
from featreport.core.tables import Table
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term

if TYPE_CHECKING:
    from featreport.models.fit import Fit
    from featreport.models.kinds.families import Family

_MOST_PRINTED_ROWS = 30
_MOST_PRINTED_CHARACTERS = 400


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Result):
    method: ClassVar[str]  # as a heading names it

    frame: ModelFrame  # with every candidate term
    family: "Family | None"  # None for an lm
    terms: tuple[Term, ...]  # the chosen ones
    _table: pd.DataFrame
    notes: tuple[str, ...] = ()  # sentences that the reader must not miss

    @property
    def selected(self) -> list[str]:
        return [term.label for term in self.terms]

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy()

    @property
    def formula(self) -> str:
        return self.frame.terms.keep(self.terms).text

    @cached_property
    def fit(self) -> "Fit":
        """The chosen model, on the rows that the selection used."""
        from featreport.models.fitting import fit_frame

        return fit_frame(self.frame.with_terms(self.terms), self.family)

    def __str__(self) -> str:
        hidden = len(self._table) - _MOST_PRINTED_ROWS
        return "\n".join(
            [
                self._lead(),
                f"{len(self.frame):,} rows used. {self.frame.dropped}",
                *self.notes,
                "",
                str(Table.from_frame(self._printed_table().head(_MOST_PRINTED_ROWS))),
                *([f"... and {hidden:,} more rows in .table"] if hidden > 0 else []),
            ]
        )

    def _lead(self) -> str:
        return f"{self.method}: {shorten(self.formula, _MOST_PRINTED_CHARACTERS)}"

    def _printed_table(self) -> pd.DataFrame:
        return self._table

    def _record(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "formula": self.formula,
            "selected": self.selected,
            "nobs": len(self.frame),
            "rows_dropped": self.frame.dropped.count,
            "notes": self.notes,
            "table": self._table,
        }
