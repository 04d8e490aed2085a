"""What `step` returns, and R's trace of it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.formatting import format_number, round_decimals
from featreport.formula.language.deparse import deparse_lines
from featreport.formula.language.terms import Terms
from featreport.models.printing.printouts import printed_names
from featreport.models.printing.starred_tables import print_tests
from featreport.selection.searched import Searched


@dataclass(frozen=True, eq=False)
class Round:
    """A model on the path, and the moves weighed from it, best first. There may be none."""

    model: Terms
    value: float
    moves: tuple[str, ...] = ()
    figures: Floats | None = None  # by move: df, fall in deviance, deviance, criterion


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stepwise(Searched):
    """`str()` is R's trace, and `table` is R's `$anova`, whose last column is the criterion."""

    method: ClassVar[str] = "Stepwise"

    k: float | None  # the penalty for a parameter; None unless the criterion is AIC or BIC
    direction: str
    steps: int  # the most allowed
    lower: str  # the scope, as formulas
    upper: str
    rounds: tuple[Round, ...]

    @property
    def start(self) -> str:
        return self.rounds[0].model.text

    @property
    def anova(self) -> pd.DataFrame:
        return self.table

    def __str__(self) -> str:
        name, lines = self._table.columns[-1], list[str]()
        # R heads a round with "AIC" even when the figure is Cp.
        title, places = {"Cp": ("AIC", 2), "Adj. R2": (name, 4)}.get(name, (name, 2))
        for number, visited in enumerate(self.rounds):
            value = format_number(round_decimals(visited.value, places))
            lines += ["", f"Step:  {title}={value}"] if number else [f"Start:  {title}={value}"]
            lines += [*deparse_lines(visited.model.tree), ""]
            if visited.figures is not None:
                df, fall, deviance, values = visited.figures.T.tolist()
                columns = {"Df": _blank_nan(df), "Deviance": deviance, name: values}
                if self.family is None:
                    sums = {"Sum of Sq": _blank_nan(fall), "RSS": deviance}
                    columns = {"Df": columns["Df"], **sums, name: values}
                lines += print_tests(printed_names(visited.moves), columns)
        return "\n".join(lines)

    def _record(self) -> dict[str, Any]:
        options = ("k", "direction", "start", "lower", "upper")
        return super()._record() | {name: getattr(self, name) for name in options}


def _blank_nan(values: list[float]) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values]
