"""What `step` returns, and R's trace of it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import counted
from featreport.core.formatting import format_number, round_decimals
from featreport.core.glossary import statistic
from featreport.formula.language.deparse import deparse_lines
from featreport.formula.language.terms import Terms
from featreport.models.criteria import as_loss
from featreport.models.printing.printouts import printed_names
from featreport.models.printing.starred_tables import print_tests
from featreport.selection.result import names_of
from featreport.selection.searched import Searched


@dataclass(frozen=True, eq=False)
class Round:
    """A model on the path, and the moves weighed from it, best first. There may be none."""

    model: Terms
    value: float  # as R's trace has it
    usual_value: float  # as `AIC()` and the like give it
    moves: tuple[str, ...] = ()
    figures: Floats | None = None  # by move: df, fall in deviance, deviance, criterion


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stepwise(Searched):
    """The result of `step`. `str()` is R's trace.

    Attributes
    ----------
    table : DataFrame
        R's `$anova`, whose last column is the criterion.
    """

    method: ClassVar[str] = "Stepwise"

    k: float | None  # the penalty for a parameter; None unless the criterion is AIC or BIC
    direction: str
    steps: int  # the most allowed
    lower: str  # the scope, as formulas
    upper: str
    rounds: tuple[Round, ...]

    @property
    def start(self) -> str:
        """The formula that the search started from."""
        return self.rounds[0].model.text

    @property
    def anova(self) -> pd.DataFrame:
        """`table`, under R's name for it."""
        return self.table

    @property
    def criterion_label(self) -> str:
        """The criterion's name, with its penalty if that is unusual."""
        if self.criterion == "aic" and self.k not in (None, 2):
            return f"AIC (k = {self.k:.3g})"
        return statistic(self.criterion).label

    @property
    def values(self) -> Floats:
        """The criterion for each row of `table`, with the constant that R's trace leaves out."""
        return np.array([visited.usual_value for visited in self.rounds[: len(self._table)]])

    @property
    def verdict(self) -> str:
        count = len(self._table) - 1
        steps = f"after {counted(count, 'step')}" if count else "where it started"
        by = self.criterion_label if self.k is not None else statistic(self.criterion).in_sentence
        ending = f"Stepwise search by {by} ends {steps}, with {names_of(self.selected)}."
        return self.dispersion_lead + ending + self._nearest_rival()

    def _nearest_rival(self) -> str:
        """A move that was weighed at the end, or the model one step back."""
        last, rivals = self.rounds[-1], {}
        # A move that changes no degree of freedom gives the same model again.
        if len(self._table) > 1 and self._table["Df"].iloc[-1]:
            sign, _, term = self._table["Step"].iloc[-1].partition(" ")
            rivals["-" if sign == "+" else "+", term] = self.rounds[len(self._table) - 2].value
        for move, figures in zip(
            last.moves, () if last.figures is None else last.figures, strict=False
        ):
            sign, _, term = move.partition(" ")
            if term and figures[0]:
                rivals[sign, term] = figures[3]
        gaps = {
            move: np.diff(as_loss(self.criterion, [last.value, value]))[0]
            for move, value in rivals.items()
        }
        (sign, term), gap = min(gaps.items(), key=lambda pair: pair[1], default=(("", ""), np.nan))
        if not 0 <= gap < np.inf:
            return ""
        change = f"{'adds' if sign == '+' else 'drops'} {term}"
        return self.margin(f"The runner-up, which {change},", last.value, gap)

    def __str__(self) -> str:
        name, lines = self._table.columns[-1], list[str]()
        words, measure = self.kind.headings, statistic(self.kind.deviance_key).label
        # R heads a round with "AIC" even when the figure is Cp.
        title, places = {"Cp": ("AIC", 2), "Adj. R2": (name, 4)}.get(name, (name, 2))
        for number, visited in enumerate(self.rounds):
            value = format_number(round_decimals(visited.value, places))
            lines += ["", f"Step:  {title}={value}"] if number else [f"Start:  {title}={value}"]
            lines += [*deparse_lines(visited.model.tree), ""]
            if visited.figures is not None:
                df, fall, deviance, values = visited.figures.T.tolist()
                gain = {words.gain: _blank_nan(fall)} if words.lists_gain else {}
                left = {measure: deviance} if words.lists_deviance else {}
                columns = {"Df": _blank_nan(df), **gain, **left, name: values}
                lines += print_tests(printed_names(visited.moves), columns)
        return "\n".join(lines)

    def _record(self) -> dict[str, Any]:
        options = ("k", "direction", "start", "lower", "upper")
        return super()._record() | {name: getattr(self, name) for name in options}


def _blank_nan(values: list[float]) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values]
