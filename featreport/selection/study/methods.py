"""Each method as `select` runs it, adapted to the size of the problem."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from featreport.core.errors import FeatreportError
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response
from featreport.selection.mrmr.mrmr import mrmr_frame
from featreport.selection.pls.pls_vip import pls_vip_frame
from featreport.selection.result import Selection
from featreport.selection.stepwise.step import step_frame
from featreport.selection.study.cuts import (
    cut_ranking,
    in_formula_order,
    screen,
    term_widths,
)
from featreport.selection.study.result import FULL, INTERCEPT
from featreport.selection.subsets.best_subsets import search_subsets
from featreport.selection.subsets.limits import WORK_PER_SECOND

# The most terms for each kind of search, by whether the model is least squares.
_MOST_BACKWARD = {True: 100, False: 40}
_MOST_FORWARD = {True: 500, False: 50}
_MOST_SUBSETS = {True: 50, False: 30}
_MOST_SUBSETS_IF_CRAMPED = {True: 20, False: 10}
_MOST_SUBSETS_OF_EVERY_SIZE = {True: 40, False: 10}
_MOST_CHOSEN_COLUMNS = 200
_SUBSETS_WORK = WORK_PER_SECOND


@dataclass(frozen=True)
class Plan:
    """The adaptations. They follow from counts of rows and columns, so every fold gets the same."""

    kind: Kind
    terms: int
    columns: int
    rows: int  # of the smallest training set
    by_likelihood: bool
    seed: int

    @classmethod
    def of(cls, frame: ModelFrame, response: Response, rows: int, seed: int) -> "Plan":
        widths = term_widths(frame).values()
        return cls(response.kind, len(widths), sum(widths), rows, response.has_likelihood, seed)

    @property
    def linear(self) -> bool:
        return self.kind.family.is_linear

    @property
    def cramped(self) -> bool:
        """Whether there are too few rows to start from the full model."""
        return 2 * self.columns > self.rows

    @property
    def most_columns(self) -> int:
        """Near as many columns as rows, every criterion falls without end; so stop at n / log n."""
        room = int(self.rows / math.log(max(self.rows, 3))) if self.cramped else self.columns
        return min(room, self.columns, _MOST_CHOSEN_COLUMNS)

    @property
    def forward(self) -> bool:
        return self.cramped or self.terms > _MOST_BACKWARD[self.linear]

    @property
    def step_terms(self) -> int:
        return self._screened(_MOST_FORWARD[self.linear])

    @property
    def subset_terms(self) -> int:
        return self._screened(
            (_MOST_SUBSETS_IF_CRAMPED if self.cramped else _MOST_SUBSETS)[self.linear]
        )

    def _screened(self, most: int) -> int:
        # Cp needs the noise of a full model that leaves residuals.
        needs_room = self.cramped and not self.by_likelihood
        return min(most, self.terms, self.most_columns if needs_room else most)

    def criterion(self, usual: str) -> str:
        return usual if self.by_likelihood else "mallows_cp"

    def notes(self, methods: list[str]) -> list[str]:
        notes = []
        if not self.by_likelihood:
            notes.append(
                "This model has no likelihood, so searches use Mallows' Cp, and rankings are cut "
                "by BIC on the deviance divided by the dispersion."
            )
        if self.most_columns < self.columns:
            notes.append(
                f"With {self.columns:,} columns and {self.rows:,} training rows, each method is "
                f"stopped at {self.most_columns:,} columns or terms."
            )
        if "stepwise" in methods and self.forward:
            by = ", by BIC" * self.by_likelihood
            notes.append(
                f"The full model is too large to start from, so stepwise goes forward{by}."
            )
        searches = (
            ("stepwise", "Stepwise", self.step_terms),
            ("best_subsets", "Best subsets", self.subset_terms),
        )
        notes += [
            f"{title} searches only the {count:,} terms most correlated with the response, picked "
            "anew in each fold."
            for method, title, count in searches
            if method in methods and count < self.terms
        ]
        return notes


# A method takes the rows, the plan, and whether its whole result will be shown. It gives the terms
# chosen and its own result.
Choice = tuple[tuple[Term, ...], Selection | None]
Method = Callable[[ModelFrame, Plan, bool], Choice]


def _stepwise(frame: ModelFrame, plan: Plan, shown: bool) -> Choice:
    if plan.forward:
        screened = screen(frame, plan.kind, plan.step_terms)
        criterion, steps = plan.criterion("bic"), plan.most_columns
        result = step_frame(screened, plan.kind, start=(), criterion=criterion, steps=steps)
    else:
        result = step_frame(frame, plan.kind, criterion=plan.criterion("aic"))
    return in_formula_order(frame, result.terms), result


def _best_subsets(frame: ModelFrame, plan: Plan, shown: bool) -> Choice:
    every_size = shown and plan.subset_terms <= _MOST_SUBSETS_OF_EVERY_SIZE[plan.linear]
    result = search_subsets(
        screen(frame, plan.kind, plan.subset_terms),
        plan.kind,
        criterion=plan.criterion("bic"),
        max_size=plan.most_columns,
        best_only=not every_size,
        budget=_SUBSETS_WORK,
    )
    return in_formula_order(frame, result.terms), result


def _mrmr(frame: ModelFrame, plan: Plan, shown: bool) -> Choice:
    count = plan.most_columns if plan.most_columns < plan.terms else None
    result = mrmr_frame(frame, plan.kind, n_features=count, seed=plan.seed)
    terms = cut_ranking(frame, plan.kind, result.ranked_terms, plan.most_columns)
    if count is not None:  # the count was ours, so its warning would only puzzle the user
        result = replace(result, terms=terms, notes=(), raised=())
    return terms, result


def _pls_vip(frame: ModelFrame, plan: Plan, shown: bool) -> Choice:
    result = pls_vip_frame(frame, plan.kind, seed=plan.seed)
    return cut_ranking(frame, plan.kind, result.ranked_terms, plan.most_columns), result


def _full(frame: ModelFrame, plan: Plan, shown: bool) -> Choice:
    if plan.columns + 1 >= plan.rows:
        raise FeatreportError(
            f"Its {plan.columns:,} columns would fit {plan.rows:,} training rows exactly."
        )
    return frame.terms.terms, None


def _intercept(frame: ModelFrame, plan: Plan, shown: bool) -> Choice:
    return (), None


METHODS: dict[str, Method] = {
    "stepwise": _stepwise,
    "best_subsets": _best_subsets,
    "mrmr": _mrmr,
    "pls_vip": _pls_vip,
}
BASELINES: dict[str, Method] = {FULL: _full, INTERCEPT: _intercept}
