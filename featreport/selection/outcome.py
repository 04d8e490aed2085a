"""A selection without its rows, which is what a pickled scikit-learn selector keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from featreport.core.errors import silenced
from featreport.core.results import Result
from featreport.models.identifiers import Identifiers
from featreport.selection.result import Selection


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Result):
    """It prints as the selection did, and has each figure of its record as an attribute."""

    _printout: str
    _figures: Mapping[str, Any]
    _ids: Identifiers

    @classmethod
    @silenced()
    def of(cls, selection: Selection) -> Outcome:
        return cls(str(selection), selection._record(), Identifiers.of(selection))

    def __str__(self) -> str:
        return self._printout

    def _record(self) -> dict[str, Any]:
        return dict(self._figures)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._figures:
            raise AttributeError(
                f"A pickled selector keeps no rows, so its result_ has no .{name}. Fit it again, "
                "or pickle its result_ by itself."
            )
        value = self._figures[name]
        return value.copy() if isinstance(value, pd.DataFrame | pd.Series | list) else value
