"""Stepwise search by p-value, with thresholds to enter and leave, as in SPSS, SAS and `olsrr`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    counted,
)
from featreport.core.tables import format_statistic
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term, Terms
from featreport.models.cautions import overdispersed
from featreport.models.fit import Fit
from featreport.models.inference.single_terms import addable_terms, droppable_terms
from featreport.models.kinds.kind import Kind
from featreport.models.submodels import FullModel
from featreport.numerics.distributions import chi_squared_p, f_p, ratio
from featreport.selection.result import Selection, names_of
from featreport.selection.stepwise.moves import Mover, moved

_USUAL_ENTER, _USUAL_REMOVE = 0.05, 0.1


class Move(NamedTuple):
    sign: str
    term: Term
    df: int
    statistic: float
    p_value: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StepwiseByP(Selection):
    """The result of `step` by p-value.

    Attributes
    ----------
    table : DataFrame
        A row for the start, and one for each step, with its test.
    """

    method: ClassVar[str] = "Stepwise by p-value"

    kind: Kind
    direction: str
    p_enter: float
    p_remove: float
    steps: int  # the most allowed
    first: Terms
    lower: tuple[Term, ...]
    test: str  # "F" or "LRT"
    overdispersion: float | None  # Pearson's dispersion of the full model, if excessive
    nearest: Move | None  # the move that came closest to being made next

    @property
    def start(self) -> str:
        """The formula that the search started from."""
        return self.first.text

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        rules = {"forward": f"enter below {self.p_enter:g}"}
        rules["backward"] = f"leave above {self.p_remove:g}"
        rule = rules.get(self.direction, " and ".join(rules.values()))
        count = len(self._table) - 1
        steps = f"after {counted(count, 'step')}" if count else "where it started"
        text = f"Stepwise search by p-value ({rule}) ends {steps}, with {names_of(self.selected)}."
        if self.overdispersion:
            lead = overdispersed(self.kind.family, self.overdispersion)
            text = f"{lead} The search allows for that. {text}"
        if move := self.nearest:
            text += (
                f" The nearest to {'entering' if move.sign == '+' else 'leaving'} is "
                f"{move.term.label} (p-value {format_statistic('p_value', move.p_value)})."
            )
        return f"{text} The p-values of a search overstate the evidence for what it keeps."

    def raise_warnings(self) -> Self:
        if not self.kind.family.is_linear:
            _ = self.fit  # which warns of such things as separation
        return super().raise_warnings()

    def _lead(self) -> str:
        return f"{self.verdict}\n{self.formula}"

    def _record(self) -> dict[str, Any]:
        options = ("direction", "p_enter", "p_remove", "start", "test", "overdispersion")
        return super()._record() | {name: getattr(self, name) for name in options}


def step_by_p_value(
    fit: Fit,
    frame: ModelFrame,
    start: Terms,
    lower: Sequence[Term],
    direction: str,
    p_enter: float | None,
    p_remove: float | None,
    steps: int,
) -> StepwiseByP:
    """The weakest term leaves if it can; otherwise the strongest candidate enters."""
    check_choice("direction", direction, ("both", "backward", "forward"))
    steps, (enter, remove) = (
        check_integer("steps", steps),
        _thresholds(p_enter, p_remove, direction),
    )
    if fit.other_covariance:
        raise FeatreportError(
            f"This fit's standard errors are {fit.covariance.name}, but a search by p-value uses "
            "the model's own tests. Search with the plain fit, and then call with_vcov()."
        )
    response = fit.kind.read_response(frame)
    mover = Mover(frame, response, fit if fit.frame is frame else None)
    full = (
        mover.models.full(mover.full_columns) if fit.kind.can_be_overdispersed(response) else None
    )
    tests = _Tests(mover, full if full and full.spread.is_excessive else None)
    model, fixed, notes, nearest = start, {term.key for term in lower}, [], None
    with mover.models.threads():
        current = mover.visit(model)
        if fit.family.estimates_dispersion and current.deviance <= response.exact_deviance:
            raise FeatreportError(
                "The starting model fits exactly, so its terms have no p-values. Start from a "
                "smaller one, with a scope."
            )
        rows: list[tuple[object, ...]] = [
            ("Start", None, np.nan, np.nan, response.df - current.rank, current.printed_deviance)
        ]
        seen = {frozenset(term.key for term in model.terms)}
        for _ in range(steps):
            loose = [term for term in droppable_terms(model.terms) if term.key not in fixed]
            move = weakest = tests.weakest(loose if direction != "forward" else [])
            if not move or move.p_value <= remove:
                absent = addable_terms(model.terms, frame.terms.terms)
                move = tests.strongest(absent if direction != "backward" else [])
                if not move or move.p_value >= enter:
                    nearest = move or weakest
                    break
            following = moved(model, move.sign, move.term, frame.terms)
            if (key := frozenset(term.key for term in following.terms)) in seen:
                notes.append("The search stopped as it was about to return to an earlier model.")
                break
            seen.add(key)
            model, current = following, mover.visit(following)
            figures = (*move[2:], response.df - current.rank, current.printed_deviance)
            rows.append((f"{move.sign} {move.term.label}", *figures))
            if fit.family.estimates_dispersion and current.deviance <= response.exact_deviance:
                notes.append("The chosen model fits exactly, so no further term can be tested.")
                break
    names = ["step", "df_term", "statistic", "p_value", "df_residual", fit.kind.deviance_key]
    return StepwiseByP(
        frame=frame,
        kind=fit.kind,
        terms=model.terms,
        _table=pd.DataFrame(rows, columns=names).astype({"df_term": "Int64"}),
        notes=tuple(notes),
        direction=direction,
        p_enter=enter,
        p_remove=remove,
        steps=steps,
        first=start,
        lower=tuple(lower),
        test="F" if tests.counts or fit.family.estimates_dispersion else "LRT",
        overdispersion=tests.counts.dispersion if tests.counts else None,
        nearest=nearest,
    )


def _thresholds(enter: float | None, remove: float | None, direction: str) -> tuple[float, float]:
    """A threshold that is not given keeps to its side of the other."""
    enter = None if enter is None else check_number("p_enter", enter, 0, 1)
    remove = None if remove is None else check_number("p_remove", remove, 0, 1)
    if enter is None:
        enter = _USUAL_ENTER if remove is None else min(_USUAL_ENTER, remove)
    remove = max(_USUAL_REMOVE, enter) if remove is None else remove
    if direction == "both" and enter > remove:
        raise FeatreportError(
            f"p_enter ({enter:g}) must not exceed p_remove ({remove:g}), or a term could enter and "
            "leave for ever."
        )
    return enter, remove


@dataclass(frozen=True)
class _Tests:
    """Those of `add1` and `drop1`: F where the dispersion is estimated, and otherwise LRT."""

    mover: Mover
    counts: FullModel | None  # whose dispersion overdispersed counts are measured by

    def weakest(self, terms: Sequence[Term]) -> Move | None:
        if not terms:
            return None
        (deviance, *deviances), (rank, *ranks) = self.mover.drops(terms)
        moves = [
            self._test("-", term, smaller - deviance, rank - left, deviance, rank)
            for term, smaller, left in zip(terms, deviances, ranks, strict=True)
        ]
        return max(reversed(moves), key=_weakness)

    def strongest(self, terms: Sequence[Term]) -> Move | None:
        if not terms:
            return None
        (deviance, *deviances), (rank, *ranks) = self.mover.adds(terms, by_label=False)
        moves = [
            self._test("+", term, deviance - larger, reached - rank, larger, reached)
            for term, larger, reached in zip(terms, deviances, ranks, strict=True)
        ]
        testable = (move for move in moves if move.df and not np.isnan(move.p_value))
        return min(testable, key=_weakness, default=None)

    def _test(self, sign: str, term: Term, fall: float, df: int, left: float, rank: int) -> Move:
        """`left` and `rank` are the larger model's."""
        response, fall = self.mover.response, max(float(fall), 0)
        if not df:  # an aliased term adds nothing
            return Move(sign, term, 0, 0.0, 1.0)
        if self.counts:
            scale, df_left = self.counts.dispersion, response.df - self.counts.rank
        elif response.family.estimates_dispersion:
            scale, df_left = ratio(left, response.nobs - rank), response.nobs - rank
        else:
            return Move(sign, term, int(df), fall, float(chi_squared_p(fall, df)))
        statistic = float(ratio(fall / df, scale))
        return Move(sign, term, int(df), statistic, float(f_p(statistic, df, df_left or np.nan)))


def _weakness(move: Move) -> tuple[float, float]:
    """Ties to rounding error go by the formula's order. The statistic ranks p-values of 0."""
    return float(f"{move.p_value:.9g}"), -float(f"{move.statistic:.9g}")
