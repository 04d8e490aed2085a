"""The result of a check against R."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from featreport.core.errors import counted, spoken
from featreport.core.results import Result
from featreport.core.tables import Table
from featreport.models.identifiers import Identifiers

_MOST_PRINTED_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False)
class RCheck(Result):
    """The result of `check_against_r`. It is true if every quantity compared agrees.

    Attributes
    ----------
    unchecked : tuple of str
        The parts of the results that were not compared.
    """

    _table: pd.DataFrame
    r_version: str
    recorded: bool  # whether R's answers came from a file
    tolerance: float = 1e-8  # relative, as asked for
    widened: tuple[float, ...] = ()  # the relative tolerance of each quantity that needed more
    unchecked: tuple[str, ...] = ()
    is_reordered: bool = False  # whether what differs was recorded with the rows in another order
    ids: Identifiers = field(default_factory=Identifiers, kw_only=True)  # that reports leave out

    @property
    def table(self) -> pd.DataFrame:
        """A row for each quantity compared.

        Its columns are model, quantity, ours, r, difference, tolerance (the largest difference
        allowed) and ok.
        """
        return self._table.copy()

    @property
    def ok(self) -> bool:
        """Whether every quantity that was compared agrees."""
        return bool(self._table["ok"].all())

    @property
    def left_out(self) -> tuple[str, ...]:
        """A phrase for each part that was not compared, for whatever reason."""
        return self.unchecked

    def of_model(self, model: str) -> Self:
        """The check of one model alone.

        Parameters
        ----------
        model : str
            Its name in the table.

        Returns
        -------
        RCheck
        """
        return replace(self, _table=self._table[self._table["model"] == model], unchecked=())

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        """What was found, how closely, and what was left out."""
        source = f"{'the recorded answers of ' if self.recorded else ''}R {self.r_version}"
        total, wrong = len(self._table), int((~self._table["ok"]).sum())
        left_out = f" Not checked: {spoken(self.unchecked, 4)}." if self.unchecked else ""
        if not self.ok:
            verb = "differs" if wrong == 1 else "differ"
            if self.is_reordered:
                left_out += (
                    " The rows were recorded in another order, which changes whatever goes by "
                    "position: folds, row numbers and lags."
                )
            return f"Of {total:,} quantities, {wrong:,} {verb} from {source}.{left_out}"
        closeness = f"{self.tolerance:g}"
        if self.widened:
            closeness += (
                f", widened to at most {max(self.widened):.2g} for {len(self.widened):,} of them, "
                "whose rounding error is larger"
            )
        return (
            f"All {total:,} quantities compared agree with {source}, to a relative tolerance of "
            f"{closeness}.{left_out} This checks featreport's arithmetic on the same data and "
            "call, not how the data was read or whether the model suits it."
        )

    @property
    def gist(self) -> str:
        """The verdict, and the causes of a failure where those are known."""
        return self.verdict

    def __str__(self) -> str:
        wrong = self._table[~self._table["ok"]]
        if wrong.empty:
            return self.verdict
        shown = wrong.head(_MOST_PRINTED_ROWS).drop(columns="ok")
        exact = {name: shown[name].map("{:.15g}".format) for name in ("ours", "r")}
        hidden = len(wrong) - len(shown)
        more = f"\n... and {counted(hidden, 'more row')} in .table" if hidden else ""
        return f"{self.verdict}\n\n{Table.from_frame(shown.assign(**exact))}{more}"

    def _record(self) -> dict[str, Any]:
        about = {"ok": self.ok, "r_version": self.r_version, "recorded": self.recorded}
        return {**about, "verdict": self.verdict, "unchecked": self.unchecked, "table": self._table}
