"""The result of `compare`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.glossary import statistic
from featreport.core.results import Result
from featreport.core.tables import Table, format_column, format_statistic
from featreport.formula.design.frame import DroppedRows
from featreport.models.cautions import overdispersed, rows_used
from featreport.models.criteria import QUASI_FORMS, deltas, is_too_close
from featreport.models.fit import Fit
from featreport.models.kinds.events import Event
from featreport.models.submodels import FullModel

NO_TEST = "A dash means that the standard errors rest on too little for a test."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`.

    Attributes
    ----------
    criterion : str
        The column of `table` that ranks the models.
    best : str or None
        The winner's name; None if the criterion cannot rank these models.
    reason : str or None
        Why there is no `best`.
    notes : tuple of str
        What a reader of `table` must know, such as which columns do not compare.
    overdispersion : float or None
        How many times as much as the family allows the counts vary, if that is clearly more.
    """

    _fits: Mapping[str, Fit]
    _table: pd.DataFrame
    criterion: str  # the column that ranks
    best: str | None
    reason: str | None  # why there is no best
    dropped: DroppedRows
    full: Fit | None  # the full model of Cp
    seed: int | None  # of the folds, if any
    notes: tuple[str, ...]
    overdispersion: float | None  # Pearson's dispersion of the full model, where that is excessive
    gap_errors: tuple[float, ...] | None  # of each held-out error's distance from the lowest
    counts: FullModel | None  # what measures overdispersion, if the families can show it

    @property
    def table(self) -> pd.DataFrame:
        """By model's name, in the order given: formula, nobs, df, r_squared, adj_r_squared,
        mallows_cp, aic, aicc, bic, delta and weight; and any held-out errors and tests.
        """
        return self._table.copy()

    @property
    def fits(self) -> dict[str, Fit]:
        """Each model by name, on the common rows."""
        return dict(self._fits)

    @property
    def nobs(self) -> int:
        """The number of rows that the models share."""
        return len(next(iter(self._fits.values())).frame)

    @property
    def event(self) -> str | None:
        """The class that the models predict, if they are binomial and agree on it."""
        return None if self._event is None else self._event.label

    @property
    def _event(self) -> Event | None:
        first, *others = (fit.response.event for fit in self._fits.values())
        return first if all(event == first for event in others) else None

    @property
    def warnings(self) -> tuple[str, ...]:
        """Each model's warnings, after its name."""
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
        if not self.overdispersion:
            return self._ranking(self.criterion)
        lead = overdispersed(self._fits[self.best].family, self.overdispersion)
        if self.criterion not in QUASI_FORMS:
            return f"{lead} Allowing for that, {self._ranking(self.criterion)}"
        return (
            f"{lead} Allowing for that, {self._ranking(QUASI_FORMS[self.criterion])} "
            f"{statistic(self.criterion).label}, which does not, is lowest for {self.best}."
        )

    @property
    def recommended(self) -> str | None:
        """The model that the verdict points to: the simplest of those too close to call."""
        if self.best is None:
            return None
        best, _, close = self._standing(self._deciding)
        return str(self._table["df"][[best, *close.index]].idxmin())

    @property
    def _deciding(self) -> str:
        """The criterion, in the form that allows for any overdispersion."""
        return (
            QUASI_FORMS.get(self.criterion, self.criterion)
            if self.overdispersion
            else self.criterion
        )

    def _standing(self, criterion: str) -> tuple[str, pd.Series, pd.Series]:
        """The best; how far each other is behind; and likewise those too close to call."""
        table = self._table
        behind = pd.Series(deltas(criterion, table[criterion]), table.index)
        best = str(table["df"][behind == 0].idxmin())
        others, value = behind.drop(best).sort_values(kind="stable"), float(table[criterion][best])
        if criterion == "cv_error":
            is_close = others < table["delta_se"][others.index]
        else:
            is_close = others.map(lambda gap: is_too_close(criterion, value, gap, self.nobs))
        return best, others, others[is_close.astype(bool)]

    def _ranking(self, criterion: str) -> str:
        table, known = self._table, statistic(criterion)
        best, others, close = self._standing(criterion)
        value = float(table[criterion][best])
        extreme = "highest" if known.better == "higher" else "lowest"
        lead = (
            f"{best} has the {extreme} {known.in_sentence}, {format_statistic(criterion, value)}."
        )
        if criterion == "cv_error" and self._fits[best].family.is_linear:
            miss = format_statistic("rmse", value**0.5)
            lead += f" That is a mean square; its root, in the response's units, is {miss}."
        if self._fits[best].is_separated:
            lead += " It predicts some rows perfectly, so its estimates are really infinite."
        if others.empty:
            return lead
        runner_up, margin = str(others.idxmin()), others.min()
        if margin == np.inf:
            return f"{lead} No other model has a finite one."
        [gap] = format_column(criterion, pd.Series([margin]), table[criterion])
        is_tie = not gap.strip("0.")
        if close.empty or (is_tie and self.recommended == best):
            rest = (
                f"{runner_up} ties with it"
                if is_tie
                else f"The runner-up, {runner_up}, is {gap} behind"
            )
            return f"{lead} {rest}."
        # The sentence must name the model that it recommends, which may not be the runner-up.
        chosen = str(self.recommended)
        rival = str(close.index[0]) if chosen == best else chosen
        [gap] = format_column(criterion, pd.Series([close[rival]]), table[criterion])
        is_simpler = table["df"][best] != table["df"][rival]
        grounds = "the simpler of the two" if is_simpler else "as the two are of one size"
        return (
            f"{lead} {rival} is only {gap} behind, which is too close to call. "
            f"Use {chosen}, {grounds}."
        )

    def __str__(self) -> str:
        shown = self._table.drop(
            columns=["formula", "nobs", "versus", "test", "statistic", "p_value"], errors="ignore"
        )
        parts = [
            self.verdict,
            rows_used(next(iter(self._fits.values())).frame, self._event, self.dropped),
            *self.notes,
            *(f"Warning: {message}" for message in self.warnings),
            "",
            str(Table.from_frame(shown.dropna(axis=1, how="all"), self.criterion)),
        ]
        if "versus" in self._table:
            tests = self._table[["versus", "test", "statistic", "p_value"]].dropna(subset="versus")
            parts += ["", str(Table.from_frame(tests))]
            parts += [NO_TEST] if tests["p_value"].isna().any() else []
        return "\n".join(parts)

    def _record(self) -> dict[str, Any]:
        return {
            "criterion": self.criterion,
            "best": self.best,
            "recommended": self.recommended,
            "verdict": self.verdict,
            "event": self.event,
            "overdispersion": self.overdispersion,
            "nobs": self.nobs,
            "rows_dropped": self.dropped.count,
            "missing_by_variable": self.dropped.by_variable,
            "full_model": self.full and self.full.formula,
            "notes": self.notes,
            "warnings": self.warnings,
            "table": self._table,
        }
