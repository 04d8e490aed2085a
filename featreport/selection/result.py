"""The shape that every selection method returns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten
from typing import Any, ClassVar, Self

import pandas as pd

from featreport.core.errors import FeatreportError, listing, silenced, warn
from featreport.core.results import Result
from featreport.core.tables import Table
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term, Terms
from featreport.formula.values import is_missing, storage
from featreport.models.cautions import rows_used
from featreport.models.fit import Fit
from featreport.models.fitting import fit_frame
from featreport.models.inference.robust.sandwich import Sandwich, with_sandwich
from featreport.models.kinds.events import Event
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response
from featreport.models.pickled import companions

_MOST_PRINTED_ROWS = 30
_MOST_PRINTED_CHARACTERS = 400


def names_of(labels: Sequence[str]) -> str:
    return listing(labels, 8) or "no terms"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Result):
    """What every method of choosing terms returns."""

    method: ClassVar[str]  # as a heading names it

    frame: ModelFrame  # with every candidate term
    kind: Kind | None  # None if no kind of model takes the response
    terms: tuple[Term, ...]  # the chosen ones
    _table: pd.DataFrame
    notes: tuple[str, ...] = ()  # sentences that the reader must not miss
    raised: tuple[str, ...] = ()  # those of the notes that the public call raises as warnings
    sandwich: Sandwich | None = None  # the robust covariance of the fit that it started from

    @property
    def selected(self) -> list[str]:
        """The labels of the chosen terms."""
        return [term.label for term in self.terms]

    @property
    def table(self) -> pd.DataFrame:
        """The figures behind the choice. Its columns depend on the method."""
        return self._table.copy()

    @property
    def model(self) -> Terms:
        """The chosen formula, parsed."""
        return self.frame.terms.keep(self.terms)

    @property
    def formula(self) -> str:
        """The chosen formula."""
        return self.model.text

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        return f"{self.method} chooses {names_of(self.selected)}."

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the call warned of."""
        return self.raised

    @property
    def event(self) -> str | None:
        """The class that the chosen model predicts, if it is binomial."""
        return None if self._event is None else self._event.label

    @cached_property
    def _event(self) -> Event | None:
        if self.kind is None or not self.kind.family.is_binomial:
            return None
        return self.kind.read_response(self.frame).event

    @cached_property
    def fit(self) -> Fit:
        """The chosen terms as a plain model, on those of the selection's rows that have them."""
        return self._refit(self.model)

    def _refit(self, model: Terms) -> Fit:
        response, label = self.frame.response, self.frame.terms.response
        if self.kind is None:
            raise FeatreportError(
                f"There is no .fit: the response {label} has {storage(response).shape[1]:,} "
                "columns, and an lm or glm takes one numeric column, or classes. Use .selected "
                "with a model of your own."
            )
        fit = fit_frame(self._frame_of(model), self.kind, was_searched=True)
        return with_sandwich(fit, self.sandwich)

    def _frame_of(self, model: Terms) -> ModelFrame:
        frame = self.frame.with_terms(model)
        predictors = () if frame.is_scanned else frame.terms.predictors
        if any(is_missing(frame.values[label]).any() for label in predictors):
            return frame.complete_for(frame.terms)
        return frame

    def _companions(self) -> list[object]:
        """Those of `fit` too, which may be made only after the pickle is loaded."""
        frames: list[tuple[ModelFrame, Response | None]] = [(self.frame, None)]
        if self.kind is not None and not self.frame.is_scanned:
            with silenced(), suppress(FeatreportError):  # then there is no fit
                frame = self._frame_of(self.model)
                frames.append((frame, self.kind.read_response(frame)))
        return companions(frames, self.sandwich)

    def raise_warnings(self) -> Self:
        """Warn of each of `warnings`, as a public call does last.

        Returns
        -------
        Selection
            This result.
        """
        for message in self.raised:
            warn(message)
        return self

    def __str__(self) -> str:
        hidden = len(self._table) - _MOST_PRINTED_ROWS
        return "\n".join(
            [
                self._lead(),
                rows_used(self.frame, self._event),
                *self.notes,
                "",
                str(Table.from_frame(self._printed_table().head(_MOST_PRINTED_ROWS))),
                *([f"... and {hidden:,} more rows in .table"] if hidden > 0 else []),
            ]
        )

    def _lead(self) -> str:
        return f"{self.method}: {shorten(self.formula, _MOST_PRINTED_CHARACTERS)}"

    def _printed_table(self) -> pd.DataFrame:
        return self._table

    def _record(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "formula": self.formula,
            "selected": self.selected,
            "verdict": self.verdict,
            "event": self.event,
            "nobs": len(self.frame),
            "rows_dropped": self.frame.dropped.count,
            "notes": self.notes,
            "table": self._table,
        }
