"""The result of `mrmr`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.selection.ranked import Ranked
from featreport.selection.result import names_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MrmrResult(Ranked):
    """The result of `mrmr`.

    Attributes
    ----------
    table : DataFrame
        The features placed (`n_features`, or else all): feature, relevance, redundancy, score and
        stage.
    """

    method: ClassVar[str] = "mRMR"

    criterion: str
    n_features: int | None
    bins: int  # for a numeric column with no missing values
    alpha: float | None
    seed: int
    _relevance: Floats

    @property
    def relevance(self) -> pd.Series:
        """The relevance of every candidate, in the formula's order."""
        return pd.Series(self._relevance, self.frame.terms.labels, name="relevance", copy=True)

    @property
    def n_relevant(self) -> int:
        """How many features lead the ranking on merit. The rest follow at random."""
        return int(np.count_nonzero(self._relevance))

    @property
    def verdict(self) -> str:
        ranked, spare = self.selected[: self.n_relevant], self.selected[self.n_relevant :]
        order = f" In rank order: {names_of(ranked)}." if ranked else ""
        if not self.terms:
            return "mRMR keeps no feature."
        if self.n_features is None:
            return f"mRMR finds {self.share_kept} relevant.{order}"
        if not spare:
            return f"mRMR keeps {self.share_kept}, as asked.{order}"
        return (
            f"mRMR keeps {self.share_kept}, as asked, but finds {len(ranked) or 'none'} of them "
            f"relevant.{order} Picked at random: {names_of(spare)}."
        )

    def _record(self) -> dict[str, Any]:
        names = ("criterion", "n_features", "bins", "alpha", "seed")
        return super()._record() | {name: getattr(self, name) for name in names}
