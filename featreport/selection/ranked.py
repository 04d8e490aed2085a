"""What mRMR and PLS-VIP share: the response that they rank against, and their kind of result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, warn
from featreport.core.progress import progress_bar
from featreport.formula.design.frame import ModelFrame, Variable
from featreport.formula.language.terms import Term
from featreport.formula.values import Factor, Matrix, is_missing, storage, take_rows
from featreport.selection.result import Selection

if TYPE_CHECKING:
    from featreport.models.fit import Fit
    from featreport.models.kinds.families import Family

Advance = Callable[[int, int], None]  # hears the steps done, and their total
_FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranked(Selection):
    ranked_terms: tuple[Term, ...]  # every candidate, best first
    warnings: tuple[str, ...] = ()  # those of the notes that the public call also raises

    @property
    def ranking(self) -> list[str]:
        """The label of every candidate, best first."""
        return [term.label for term in self.ranked_terms]

    @cached_property
    def fit(self) -> "Fit":
        """An lm of the chosen terms, or a logistic glm if the response has two classes."""
        from featreport.models.fitting import fit_frame

        response, label = self.frame.response, self.frame.terms.response
        if self.family is None and not isinstance(response, np.ndarray):
            parts = (
                f"{len(response.levels):,} classes"
                if isinstance(response, Factor)
                else f"{len(response.names):,} columns"
            )
            raise FeatreportError(
                f"There is no .fit: the response {label} has {parts}, and an lm or glm takes one "
                "numeric column or two classes. Use .selected with a model of your own."
            )
        return fit_frame(_complete(self.frame.with_terms(self.terms)), self.family)


_Result = TypeVar("_Result", bound=Ranked)


def announced(result: _Result) -> _Result:
    for message in result.warnings:
        warn(message)
    return result


@contextmanager
def progress(description: str) -> Iterator[Advance]:
    with progress_bar(description, None) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


@dataclass(frozen=True, eq=False)
class Target:
    """What the terms are ranked against, on the rows that carry weight."""

    frame: ModelFrame
    values: Variable
    weights: Floats | None
    family: "Family | None"  # of `.fit`
    is_working: bool = False  # whether `values` are a glm's residuals, and not on the data's scale


def read_target(frame: ModelFrame, family: "Family | None") -> Target:
    """The response, with any offset taken out. Without a family it may be any kind of variable."""
    label = frame.terms.response
    if not frame.terms.terms:
        raise FeatreportError(f"The formula {frame.terms.text} has no terms to rank.")
    target = _any_response(frame) if family is None else _glm_response(frame, family)
    if target.weights is not None and not target.weights.all():
        used = target.weights > 0
        values = take_rows(target.values, used)
        assert isinstance(values, np.ndarray | Factor | Matrix)
        target = replace(
            target, frame=frame.take(used), values=values, weights=target.weights[used]
        )
    if len(target.frame) < _FEWEST_ROWS:
        raise FeatreportError(
            f"A ranking needs at least {_FEWEST_ROWS} rows, and has {len(target.frame)}."
        )
    held = storage(target.values)
    if (held == held[0]).all():
        raise FeatreportError(
            f"The response {label} has one value in all the rows used, so nothing can explain it."
        )
    return target


def _any_response(frame: ModelFrame) -> Target:
    values, family = frame.response, None
    if isinstance(values, Factor):
        if frame.offset is not None:
            raise FeatreportError(
                f"An offset needs a numeric response, and {frame.terms.response} holds classes."
            )
        if len(values.levels) == 2:
            from featreport.models.kinds.families import resolve_family

            family = resolve_family("binomial")
    elif frame.offset is not None:
        less_offset = (storage(values).T - frame.offset).T
        values = replace(values, values=less_offset) if isinstance(values, Matrix) else less_offset
    return Target(frame, values, frame.weights, family)


def _glm_response(frame: ModelFrame, family: "Family") -> Target:
    from featreport.models.kinds.response import read_response

    response = read_response(frame, family)
    if response.offset is None or family.is_linear:
        return Target(frame, response.less_offset, response.weights, family)
    # What the offset leaves to explain. For counts with an exposure, it is the relative rate.
    null = response.fit(np.ones((len(frame), 1)))
    residuals = (response.y - null.mu) / family.slope(null.eta, null.mu)
    return Target(frame, residuals, null.working_weights, family, is_working=True)


def _complete(frame: ModelFrame) -> ModelFrame:
    """Without the rows that lack a predictor, which mRMR keeps."""
    if not any(is_missing(frame.values[label]).any() for label in frame.terms.predictors):
        return frame
    return frame.complete_for(frame.terms)
