"""The result of `compare`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.glossary import CLEAR_MARGINS, statistic
from featreport.core.results import Result
from featreport.core.tables import Table, format_column, format_statistic
from featreport.formula.design.frame import DroppedRows
from featreport.models.fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    _fits: dict[str, Fit]
    _table: pd.DataFrame
    criterion: str  # the column that ranks
    best: str | None
    reason: str | None  # why there is no best
    dropped: DroppedRows
    full: Fit | None  # the full model of Cp
    seed: int | None  # of the folds, if any
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, in the order given and indexed by name."""
        return self._table.copy()

    @property
    def fits(self) -> dict[str, Fit]:
        """Each model by name, on the common rows."""
        return dict(self._fits)

    @property
    def nobs(self) -> int:
        return len(next(iter(self._fits.values())).frame)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{name}: {message}"
            for name, fit in self._fits.items()
            for message in fit.frame.warnings + fit.warnings
        )

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        if self.best is None:
            return f"No model is named best. {self.reason}"
        known = statistic(self.criterion)
        value = format_statistic(self.criterion, self._table.at[self.best, self.criterion])
        extreme = "highest" if known.better == "higher" else "lowest"
        lead = f"{self.best} has the {extreme} {known.in_sentence}, {value}."
        others = self._table["delta"].drop(self.best)
        if others.empty:
            return lead
        runner_up, margin = others.idxmin(), others.min()
        if margin == np.inf:
            return f"{lead} No other model has a finite one."
        [gap] = format_column(self.criterion, pd.Series([margin]), self._table[self.criterion])
        if not gap.strip("0."):
            return f"{lead} {runner_up} ties with it."
        if margin < (CLEAR_MARGINS.get(self.criterion) or self._table.at[self.best, "cv_se"]):
            return f"{lead} {runner_up} is only {gap} behind, which is too close to call."
        return f"{lead} The runner-up, {runner_up}, is {gap} behind."

    def __str__(self) -> str:
        shown = self._table.drop(
            columns=["formula", "nobs", "versus", "test", "statistic", "p_value"], errors="ignore"
        )
        parts = [
            self.verdict,
            f"{self.nobs:,} rows used. {self.dropped}",
            *self.notes,
            *(f"Warning: {message}" for message in self.warnings),
            "",
            str(Table.from_frame(shown.dropna(axis=1, how="all"), self.criterion)),
        ]
        if "versus" in self._table:
            tests = self._table[["versus", "test", "statistic", "p_value"]].dropna(subset="versus")
            parts += ["", str(Table.from_frame(tests))]
        return "\n".join(parts)

    def _record(self) -> dict[str, Any]:
        return {
            "criterion": self.criterion,
            "best": self.best,
            "verdict": self.verdict,
            "nobs": self.nobs,
            "rows_dropped": self.dropped.count,
            "missing_by_variable": self.dropped.by_variable,
            "full_model": self.full and self.full.formula,
            "notes": self.notes,
            "warnings": self.warnings,
            "table": self._table,
        }
