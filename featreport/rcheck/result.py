"""The result of a check against R."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from featreport.core.errors import counted
from featreport.core.results import Result
from featreport.core.tables import Table

_MOST_PRINTED_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False)
class RCheck(Result):
    _table: pd.DataFrame
    r_version: str
    recorded: bool  # whether R's answers came from a file

    @property
    def table(self) -> pd.DataFrame:
        """A row for each quantity: model, quantity, ours, r, difference, tolerance and ok."""
        return self._table.copy()

    @property
    def ok(self) -> bool:
        return bool(self._table["ok"].all())

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        source = f"{'the recorded answers of ' * self.recorded}R {self.r_version}"
        total, wrong = len(self._table), int((~self._table["ok"]).sum())
        if self.ok:
            return f"All {total:,} quantities agree with {source}."
        verb = "differs" if wrong == 1 else "differ"
        return f"Of {total:,} quantities, {wrong:,} {verb} from {source}."

    def __str__(self) -> str:
        wrong = self._table[~self._table["ok"]]
        if wrong.empty:
            return self.verdict
        shown = wrong.head(_MOST_PRINTED_ROWS).drop(columns="ok")
        exact = {name: shown[name].map("{:.15g}".format) for name in ("ours", "r")}
        hidden = len(wrong) - len(shown)
        more = f"\n... and {counted(hidden, 'more row')} in .table" * (hidden > 0)
        return f"{self.verdict}\n\n{Table.from_frame(shown.assign(**exact))}{more}"

    def _record(self) -> dict[str, Any]:
        about = {"ok": self.ok, "r_version": self.r_version, "recorded": self.recorded}
        return {**about, "table": self._table}
