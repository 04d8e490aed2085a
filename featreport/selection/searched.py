"""What the results of `step` and `best_subsets` share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from featreport.core.errors import FeatreportError
from featreport.formula.design.matrix import build_design
from featreport.formula.language.terms import Terms
from featreport.models.fit import Fit
from featreport.models.fitting import fit_frame
from featreport.models.kinds.response import read_response
from featreport.numerics.irls import Control
from featreport.selection.result import Selection


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Searched(Selection):
    criterion: str
    model: Terms  # the chosen one
    tol: float
    control: Control

    @property
    def formula(self) -> str:
        return self.model.text

    @cached_property
    def fit(self) -> Fit:
        """The chosen model, with the rows and the settings that the search used."""
        frame = self.frame.with_terms(self.model)
        try:
            return fit_frame(frame, self.family, tol=self.tol, control=self.control)
        except FeatreportError:
            if self.family is None:
                raise
        start = read_response(frame, self.family).level_start(build_design(frame).matrix)
        return fit_frame(frame, self.family, control=self.control, start=start)

    def announced(self) -> Self:
        """This result, once any warning about a chosen glm, such as separation, has been raised."""
        if self.family is not None:
            _ = self.fit
        return self

    def _record(self) -> dict[str, Any]:
        return super()._record() | {"criterion": self.criterion}
