"""The result of `select`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from featreport.errors import counted, listing
from featreport.models.fit import Fit
from featreport.selection.outcome import Selection
from featreport.tables import format_statistic

FULL, INTERCEPT = "full", "intercept"
METHOD_TITLES = {
    "stepwise": "stepwise search",
    "best_subsets": "best subsets",
    "mrmr": "mRMR",
    "pls_vip": "PLS-VIP",
    FULL: "the full model",
    INTERCEPT: "the intercept alone",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Selection):
    """`selected`, `formula` and `fit` are those of the recommended model.

    In `table`, a method's `formula` and `size` are what it chose on all rows, and its held-out
    figures come from repeating the whole method inside each fold.
    """

    method: ClassVar[str] = "Feature selection"

    recommended: str  # the method whose model is the smallest within one standard error
    best: str  # the method with the lowest held-out error
    n_folds: int
    repeats: int
    seed: int
    _choices: dict[str, Selection]
    _results: dict[str, Selection]
    _stability: pd.DataFrame

    @property
    def stability(self) -> pd.DataFrame:
        """For each term and method, the share of training folds in which the method chose it."""
        return self._stability.copy()

    @property
    def chosen(self) -> dict[str, list[str]]:
        """The terms that each row of `table` chose on all rows."""
        return {name: choice.selected for name, choice in self._choices.items()}

    @property
    def fits(self) -> dict[str, Fit]:
        """The model of each row of `table`."""
        return {name: choice.fit for name, choice in self._choices.items()}

    @property
    def results(self) -> dict[str, Selection]:
        """Each method's own result on all rows: its path, its subsets or its whole ranking."""
        return dict(self._results)

    @property
    def agreed(self) -> list[str]:
        """The terms that every method chose on all rows."""
        chosen = [set(self._choices[name].selected) for name in self._results]
        return [
            label for label in self.frame.terms.labels if chosen and all(label in c for c in chosen)
        ]

    @property
    def threshold(self) -> float:
        """The lowest held-out error plus its standard error."""
        best = self._table.set_index("method").loc[self.best]
        return float(best["cv_error"] + best["cv_se"])

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        rows = self._table.set_index("method")
        ours, best = rows.loc[self.recommended], rows.loc[self.best]
        error, lowest, se = (
            format_statistic("cv_error", value)
            for value in (ours["cv_error"], best["cv_error"], best["cv_se"])
        )
        if self.recommended == INTERCEPT:
            return (
                "Nothing beats the intercept: on held-out rows, no method predicts "
                f"{self.frame.terms.response} better by more than one standard error."
            )
        choosers = [METHOD_TITLES[n] for n in self._results if self._choices[n].terms == self.terms]
        source = f", as chosen by {' and '.join(choosers)}" * bool(choosers)
        candidates = counted(len(self.frame.terms.terms), "term")
        gain = format_statistic("cv_r_squared", ours["cv_r_squared"])
        lead = (
            f"Use {listing(self.selected, 12)} ({len(self.terms):,} of {candidates}{source}). "
            f"Its held-out R² is {gain}."
        )
        if self.recommended != self.best:
            return (
                f"{lead} It is the smallest model whose held-out error, {error}, is within one "
                f"standard error ({se}) of the lowest, {lowest} for {METHOD_TITLES[self.best]}."
            )
        rivals = rows[rows["formula"] != ours["formula"]]
        runner_up = rivals["cv_error"].idxmin()
        gap = format_statistic("cv_error", rivals.at[runner_up, "cv_error"] - ours["cv_error"])
        close = rivals.at[runner_up, "cv_error"] <= self.threshold
        margin = (
            f"only {gap} behind, which is too close to call, but is no smaller"
            if close
            else f"{gap} behind"
        )
        return (
            f"{lead} It has the lowest held-out error, {error} (standard error {se}); the "
            f"runner-up, {METHOD_TITLES[runner_up]}, is {margin}."
        )

    def _lead(self) -> str:
        return self.verdict

    def _printed_table(self) -> pd.DataFrame:
        terms = [
            listing(self._choices[name].selected, 5) or "(none)" for name in self._table["method"]
        ]
        return self._table.drop(columns="formula").assign(terms=terms)

    def _record(self) -> dict[str, Any]:
        return super()._record() | {
            "verdict": self.verdict,
            "recommended": self.recommended,
            "best": self.best,
            "folds": self.n_folds,
            "repeats": self.repeats,
            "seed": self.seed,
            "chosen": self.chosen,
            "agreed": self.agreed,
            "stability": self._stability,
        }
