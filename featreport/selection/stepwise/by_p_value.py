"""Stepwise search by p-value, with thresholds to enter and leave, as in SPSS, SAS and `olsrr`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    counted,
    listing,
    silenced,
)
from featreport.core.tables import format_statistic
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term, Terms
from featreport.models.cautions import overdispersed
from featreport.models.fit import Fit
from featreport.models.fitting import fit_like
from featreport.models.inference.hypotheses.validity import why_void
from featreport.models.inference.hypotheses.wald import joint_p, wald_statistic
from featreport.models.inference.hypotheses.wald_tables import Restriction, without_term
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
    test: str  # "F", "LRT", or with a robust covariance "Wald"
    overdispersion: float | None  # Pearson's dispersion of the full model, if excessive
    nearest: Move | None  # the move that came closest to being made next
    doubt: str = ""  # why some Wald tests were the jackknife's, if any were
    untested: tuple[str, ...] = ()  # the terms that a Wald test could not weigh at some step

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
        if self.sandwich:
            text += " Its tests are Wald's, with the fit's robust covariance."
        if self.doubt:
            text += f" {self.doubt} The search allows for that, by leaving out each cluster."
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
    response = fit.kind.read_response(frame)
    mover = Mover(frame, response, fit if fit.frame is frame else None)
    wald, counts = _WaldTests(fit, frame) if fit.covariance.recipe else None, None
    if not wald and fit.kind.can_be_overdispersed(response):
        full = mover.models.full(mover.full_columns)
        counts = full if full.spread.is_excessive else None
    tests = wald or _Tests(mover, counts)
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
            move = weakest = _weakest(tests.drops(model, loose if direction != "forward" else []))
            if not move or move.p_value <= remove:
                absent = addable_terms(model.terms, frame.terms.terms)
                move = _strongest(tests.adds(model, absent if direction != "backward" else []))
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
    if wald and wald.untested:
        notes.append(
            f"The covariance rests on too little to test {listing(wald.untested)}, so at some "
            "steps the search could not weigh such a move."
        )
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
        test="Wald" if wald else "F" if counts or fit.family.estimates_dispersion else "LRT",
        overdispersion=counts.dispersion if counts else None,
        doubt=wald.doubt if wald else "",
        untested=tuple(wald.untested) if wald else (),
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

    def drops(self, model: Terms, terms: Sequence[Term]) -> list[Move]:
        if not terms:
            return []
        (deviance, *deviances), (rank, *ranks) = self.mover.drops(terms)
        return [
            self._test("-", term, smaller - deviance, rank - left, deviance, rank)
            for term, smaller, left in zip(terms, deviances, ranks, strict=True)
        ]

    def adds(self, model: Terms, terms: Sequence[Term]) -> list[Move]:
        if not terms:
            return []
        (deviance, *deviances), (rank, *ranks) = self.mover.adds(terms, by_label=False)
        return [
            self._test("+", term, deviance - larger, reached - rank, larger, reached)
            for term, larger, reached in zip(terms, deviances, ranks, strict=True)
        ]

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


@dataclass
class _WaldTests:
    """Those of `add1` and `drop1` for a robust fit, as their verdicts have them."""

    like: Fit
    frame: ModelFrame
    doubt: str = ""
    untested: dict[str, None] = field(default_factory=dict)

    def drops(self, model: Terms, terms: Sequence[Term]) -> list[Move]:
        if not terms:
            return []
        fit = self._fit(model)
        return [self._test("-", term, without_term(fit, term)) for term in terms]

    def adds(self, model: Terms, terms: Sequence[Term]) -> list[Move]:
        larger = ((term, self._fit(moved(model, "+", term, self.frame.terms))) for term in terms)
        return [self._test("+", term, without_term(fit, term)) for term, fit in larger]

    @silenced()
    def _fit(self, model: Terms) -> Fit:
        return fit_like(self.like, self.frame.with_terms(model))

    def _test(self, sign: str, term: Term, restriction: Restriction) -> Move:
        fit, rows, gaps = restriction
        if not (df := len(rows)):
            return Move(sign, term, 0, 0.0, 1.0)
        covariance = fit.trusted_covariance
        self.doubt = self.doubt or covariance.doubt
        p_value = np.nan if why_void(fit, rows) else joint_p(covariance, rows, gaps)
        if np.isnan(p_value):
            self.untested[term.label] = None
        statistic = wald_statistic(covariance, rows, gaps) / (df if fit.kind.has_exact_tests else 1)
        return Move(sign, term, df, statistic, p_value)


def _weakest(moves: list[Move]) -> Move | None:
    testable = (move for move in reversed(moves) if not np.isnan(move.p_value))
    return max(testable, key=_weakness, default=None)


def _strongest(moves: list[Move]) -> Move | None:
    testable = (move for move in moves if move.df and not np.isnan(move.p_value))
    return min(testable, key=_weakness, default=None)


def _weakness(move: Move) -> tuple[float, float]:
    """Ties to rounding error go by the formula's order. The statistic ranks p-values of 0."""
    return float(f"{move.p_value:.9g}"), -float(f"{move.statistic:.9g}")
