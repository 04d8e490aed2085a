"""A fit of scanned data. Figures for each row come from the fits of its blocks, on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.unloaded import needs_memory
from featreport.formula.design.frame import ModelFrame
from featreport.formula.scanned.frame import ScannedFrame, in_list
from featreport.models.fit import Fit
from featreport.models.inference.influence import residuals
from featreport.models.kinds.response import Response
from featreport.models.kinds.scanned import ScannedResponse
from featreport.numerics.order_statistics import order_statistics, quantiles
lazy from featreport.models.fitting import fit_frame

_BY_ROW = ("eta", "mu", "working_weights", "exact_residuals")
_NEAR_EDGE = 1e-4


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BlockFit(Fit):
    """The whole's estimates, with the rows of one block."""

    whole: ScannedFit = field(repr=False)

    @property
    def df_residual(self) -> int:
        return self.whole.df_residual

    @property
    def column_means(self) -> Floats:
        return self.whole.column_means

    @property
    def working_rss(self) -> float:
        return self.whole.working_rss

    @cached_property
    def leverages(self) -> Floats:
        values = self.solution.quadratic_forms(self.design.stored)
        values *= 1 if self.working_weights is None else self.working_weights
        return np.where(values > 1 - 1e-11, 1, values)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScannedFit(Fit):
    frame: ScannedFrame
    response: ScannedResponse

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "sample"}

    def total(
        self, work: Callable[[Fit], Any], merge: Callable[..., Any] = np.add, **options: Any
    ) -> Any:
        _ = self.df_residual  # a pass, which must not wait until it is asked for inside another
        each = partial(self._on_block, work)
        return self.response.fold(each, *self._arrays, merge=merge, **options)

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return (self.design.stored, *(getattr(self, name) for name in _BY_ROW))

    def _on_block(
        self, work: Callable[[Fit], Any], frame: ModelFrame, response: Response, *arrays: Any
    ) -> Any:
        parts = {part.name: getattr(self, part.name) for part in fields(Fit)}
        parts |= {
            "frame": frame,
            "response": response,
            "design": replace(self.design, stored=arrays[0]),
        }
        return work(BlockFit(**parts | dict(zip(_BY_ROW, arrays[1:], strict=True)), whole=self))

    def on_sample(self, frame: ModelFrame) -> Fit:
        """These estimates, with the rows of a frame in memory."""
        fit: Fit = self.response.on_block(partial(self._on_block, _itself), self._arrays, frame)
        return fit

    def _by_row(self, work: Callable[[Fit], Any], fill: float | None = np.nan) -> Any:
        """Rows that na_action="exclude" left out get `fill`, unless that is None."""
        parts = self.total(partial(in_list, work), list.__add__, if_empty=_excluded)
        like = next(part for part in parts if not isinstance(part, pd.Index))[:0]
        if fill is None:
            return pd.concat(part for part in parts if not isinstance(part, pd.Index))
        return pd.concat(
            like.reindex(part, fill_value=fill) if isinstance(part, pd.Index) else part
            for part in parts
        )

    @cached_property
    def sample(self) -> Fit:
        kind, event = self.kind, self.response.event
        frame = self.response.as_classes(self.frame.sample)
        if not len(frame):
            raise needs_memory("This", "None of the rows that the model uses are in the sample.")
        fit = fit_frame(frame, kind, quiet=True, was_searched=True)
        if fit.is_separated and not self.is_separated:  # by a level with few rows in the sample
            is_inside = np.minimum(fit.mu, self.family.mean_range[1] - fit.mu) > _NEAR_EDGE
            if is_inside.sum() > fit.rank:
                fit = fit_frame(frame.take(is_inside), kind, quiet=True, was_searched=True)
        response = replace(fit.response, event=event)
        return replace(fit, response=response, was_searched=self.was_searched)

    @cached_property
    def column_means(self) -> Floats:
        return np.asarray(self.design.matrix.mean(axis=0))

    @cached_property
    def residual_quartiles(self) -> list[float]:
        rows = self.frame.sample
        sample = _pearson(self.on_sample(rows)) if len(rows) else np.empty(0)

        def run(tally: Callable[[Floats], Any], merge: Callable[..., Any]) -> Any:
            return self.total(partial(_of_residuals, tally), merge)

        at_ranks = partial(order_statistics, run, len(self.frame), sample=sample)
        return list(quantiles(at_ranks, len(self.frame), np.linspace(0, 1, 5)))

    @property
    def fitted(self) -> pd.Series:
        return self._by_row(attrgetter("fitted"))

    @property
    def residuals(self) -> pd.Series:
        return self._by_row(attrgetter("residuals"))

    def resid(self, type: str) -> Any:
        _ = self.column_means if type == "partial" else None
        return self._by_row(methodcaller("resid", type))

    def predict(self, new: Any = None, **options: Any) -> Any:
        if options.get("type") == "terms":
            _ = self.column_means
        if new is not None:
            return super().predict(new, **options)
        if np.ndim(options.get("weights", 1)):
            raise needs_memory("An array of weights", "Name a column of the formula.")
        return self._by_row(methodcaller("predict", **options))

    def hatvalues(self) -> pd.Series:
        return self._by_row(methodcaller("hatvalues"), 0)

    def cooks_distance(self) -> pd.Series:
        return self._by_row(methodcaller("cooks_distance"))

    def rstandard(self, type: str = "pearson") -> pd.Series:
        return self._by_row(methodcaller("rstandard", type))

    def rstudent(self) -> pd.Series:
        _ = None if self.family.has_quasi_form else self.working_rss
        return self._by_row(methodcaller("rstudent"))

    def augment(self) -> pd.DataFrame:
        _ = self.working_rss
        return self._by_row(methodcaller("augment"), None)

    @property
    def model_matrix(self) -> pd.DataFrame:
        return self._by_row(attrgetter("model_matrix"), None)

    @property
    def statsmodels(self) -> Any:
        raise needs_memory(".statsmodels")

    def emmeans(self, *given: Any, **options: Any) -> Any:
        raise needs_memory("emmeans()", "Give predict() the rows to compare.")

    def avg_slopes(self, *given: Any, **options: Any) -> Any:
        raise needs_memory("avg_slopes()")


def _itself(fit: Fit) -> Fit:
    return fit


def _excluded(block: ModelFrame) -> list[pd.Index]:
    return [] if block.offered is None else [block.data.index[block.offered]]


def _pearson(fit: Fit) -> Floats:
    return residuals(fit, "pearson")


def _of_residuals(tally: Callable[[Floats], Any], fit: Fit) -> Any:
    return tally(_pearson(fit))
