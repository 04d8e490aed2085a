"""What mRMR and PLS-VIP share: the response that they rank against, and their kind of result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, counted
from featreport.core.progress import progress_bar
from featreport.formula.design.frame import ModelFrame, Variable
from featreport.formula.language.terms import Term
from featreport.formula.values import Factor, Matrix, as_factor, storage, take_rows
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.registry import resolve_kind
from featreport.selection.result import Selection

type Advance = Callable[[int, int], None]  # hears the steps done, and their total
_FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranked(Selection):
    ranked_terms: tuple[Term, ...]  # every candidate, best first

    @property
    def ranking(self) -> list[str]:
        """The label of every candidate, best first."""
        return [term.label for term in self.ranked_terms]

    @property
    def _event(self) -> None:
        return None  # a ranking is the same whichever class is the event

    @property
    def share_kept(self) -> str:
        """How many features were kept, in words: "3 of 10 features"."""
        return f"{len(self.terms):,} of {counted(len(self.frame.terms.terms), 'feature')}"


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
    kind: Kind | None  # of `.fit`
    is_working: bool = False  # whether `values` are a glm's residuals, and not on the data's scale


def read_target(frame: ModelFrame, kind: Kind | None) -> Target:
    frame.check_in_memory("Ranking by mrmr() or pls_vip()", "Give it scan(...).sample().")
    """The response, with any offset taken out. With no `kind`, it may be any variable."""
    label = frame.terms.response
    if not frame.terms.terms:
        raise FeatreportError(f"The formula {frame.terms.text} has no terms to rank.")
    target = _any_response(frame) if kind is None else _modelled_response(frame, kind)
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
    values = frame.response
    kind = resolve_kind() if isinstance(values, np.ndarray) else None
    if isinstance(values, Factor):
        if frame.offset is not None:
            raise FeatreportError(
                f"An offset needs a numeric response, and {frame.terms.response} holds classes."
            )
        kind = resolve_kind("binomial" if len(values.levels) == 2 else "multinomial")
    elif frame.offset is not None:
        less_offset = (storage(values).T - frame.offset).T
        values = replace(values, values=less_offset) if isinstance(values, Matrix) else less_offset
    return Target(frame, values, frame.weights, kind)


def _modelled_response(frame: ModelFrame, kind: Kind) -> Target:
    response, family = kind.read_response(frame), kind.family
    if response.classes:
        is_counts = isinstance(frame.response, Matrix)
        values = Matrix(response.y, response.classes) if is_counts else as_factor(frame.response)
        return Target(frame, values, response.weights, kind)
    if response.offset is None or family.is_linear:
        return Target(frame, response.less_offset, response.weights, kind)
    # What the offset leaves to explain. For counts with an exposure, it is the relative rate.
    null = kind.solve(response, np.ones((len(frame), 1)))
    residuals = (response.y - null.mu) / family.slope(null.eta, null.mu)
    return Target(frame, residuals, null.working_weights, kind, is_working=True)
