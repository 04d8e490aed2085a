"""The result of `select`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.errors import counted, listing, spoken
from featreport.core.tables import format_column, format_statistic
from featreport.models.fit import Fit
from featreport.models.kinds.kind import Kind
from featreport.selection.result import Selection

FULL, INTERCEPT = "full", "intercept"
METHOD_TITLES = {
    "stepwise": "stepwise search",
    "best_subsets": "best subsets",
    "mrmr": "mRMR",
    "pls_vip": "PLS-VIP",
    FULL: "the full model",
    INTERCEPT: "the intercept alone",
}
SIGNAL_LEVEL = 0.01  # the most often that noise may earn a recommendation


def reach_of(table: pd.DataFrame) -> float:
    """The lowest held-out error plus its standard error."""
    rows = table.set_index("method")
    errors, best = rows["cv_error"], rows["cv_error"].idxmin()
    # The slack makes perfect fits, whose errors are only rounding, equally good.
    return float(errors[best] + np.nan_to_num(rows.at[best, "cv_se"]) + 1e-12 * errors[INTERCEPT])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Selection):
    """`selected`, `formula` and `fit` are those of the recommended model.

    In `table`, a method's `formula` and `size` are what it chose on all rows, and its held-out
    figures come from repeating the whole method inside each fold.
    """

    method: ClassVar[str] = "Feature selection"

    kind: Kind
    recommended: str  # the method whose model is the smallest within one standard error
    best: str  # the method with the lowest held-out error
    signal_p_value: float  # of "no term matters", allowing for the search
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

    @cached_property
    def fit(self) -> Fit:
        return self._choices[self.recommended].fit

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
        return reach_of(self._table)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those of the recommended model, such as separation."""
        return self.frame.warnings + self.fit.warnings

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        if self.recommended == INTERCEPT:
            baseline = "the intercept" if self.frame.terms.intercept else "the empty model"
            return f"Nothing beats {baseline}: {self._grounds_for_nothing()}"
        candidates = counted(len(self.frame.terms.terms), "term")
        choosers = [METHOD_TITLES[n] for n in self._results if self._choices[n].terms == self.terms]
        source = "every method" if len(choosers) == len(self._results) > 1 else spoken(choosers)
        share = f"{len(self.terms):,} of {candidates}" + f", as chosen by {source}" * bool(choosers)
        return f"Use {spoken(self.selected, 12)} ({share}). {self._grounds()}"

    def _grounds_for_nothing(self) -> str:
        response, rows = self.frame.terms.response, self._table.set_index("method")
        p = format_statistic("p_value", self.signal_p_value)
        test = f"p {p if p.startswith('<') else '= ' + p}, allowing for the search"
        is_signal = self.signal_p_value <= SIGNAL_LEVEL
        if rows.at[INTERCEPT, "cv_error"] <= self.threshold:
            grounds = f"no method's model predicts {response} better by over one standard error."
        elif is_signal:
            grounds = "a method that chose no term is within one standard error of the best."
        else:
            return (
                f"{METHOD_TITLES[self.best]} has a lower held-out error, but that could be luck. "
                f"The test that no term matters gives {test}; it takes {SIGNAL_LEVEL} to "
                "recommend a model."
            )
        related = f" Some term is related to {response} ({test}), but the gain is too uncertain."
        return f"on held-out rows, {grounds}" + related * is_signal

    def _grounds(self) -> str:
        rows = self._table.set_index("method")
        errors = rows["cv_error"]
        rivals = errors[rows["formula"] != rows.at[self.recommended, "formula"]]
        gap = rivals.min() - errors[self.recommended]
        figures = pd.Series(
            [errors[self.recommended], errors[self.best], rows.at[self.best, "cv_se"], gap]
        )
        error, lowest, se, margin = format_column("cv_error", figures, errors)
        gain = format_statistic("cv_r_squared", rows.at[self.recommended, "cv_r_squared"])
        lead = f"On held-out rows, {METHOD_TITLES[self.recommended]} has an R² of {gain} and"
        if self.recommended != self.best:
            return (
                f"{lead} an error of {error}. Its model is the smallest of those within one "
                f"standard error ({se}) of the lowest, {lowest} for {METHOD_TITLES[self.best]}."
            )
        lead = f"{lead} the lowest error, {error} (standard error {se})."
        runner_up = METHOD_TITLES[rivals.idxmin()]
        if rivals.min() <= self.threshold:
            return f"{lead} The runner-up, {runner_up}, is too close to call, and no simpler."
        return f"{lead} The runner-up, {runner_up}, is {margin} behind."

    def _lead(self) -> str:
        return "\n".join([self.verdict, *(f"Warning: {text}" for text in self.warnings)])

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
            "signal_p_value": self.signal_p_value,
            "warnings": self.warnings,
            "folds": self.n_folds,
            "repeats": self.repeats,
            "seed": self.seed,
            "chosen": self.chosen,
            "agreed": self.agreed,
            "stability": self._stability,
        }
