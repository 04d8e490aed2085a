"""`best_subsets`: the exactly best subsets of a formula's terms or columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.criteria import (
    LIKELIHOOD_CRITERIA,
    Scoring,
    akaike_weights,
    as_loss,
    check_criterion,
)
from featreport.core.arrays import Bools
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    listing,
    warn,
)
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.models.kinds.families import GAUSSIAN, Family, optional_family
from featreport.models.kinds.response import read_response
from featreport.numerics.irls import Control
from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets.leaders import Board, Subset, Units
from featreport.selection.search_scores import (
    Submodels,
    blas_threads_for,
    check_defined,
    exact_fit,
    full_dispersion,
    submodels_of,
    subset_score,
)
from featreport.selection.subsets.candidates import (
    Candidates,
    column_candidates,
    forced_candidates,
    term_candidates,
    terms_of_columns,
)
from featreport.selection.subsets.deviance_search import DevianceSearch
from featreport.selection.subsets.limits import Allowance, check_size
from featreport.selection.subsets.result import BestSubsets

_TOL = 1e-7


def best_subsets(
    formula: str,
    data: Any,
    *,
    family: str | Family | None = None,
    link: str | None = None,
    variance: str | None = None,
    criterion: str = "bic",
    max_size: int | None = None,
    nbest: int = 1,
    include: str | Sequence[str] | None = None,
    unit: str = "term",
    best_only: bool = False,
    time_limit: float | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> BestSubsets:
    """Find the `nbest` subsets of each size that fit best, and the best of all by `criterion`.

    `unit="term"` picks whole terms and respects marginality; `unit="column"` picks single columns
    as `leaps::regsubsets` does. Those in `include` are in every subset, and count towards its size.
    `best_only` finds just the `nbest` best by the criterion, which is far quicker. After
    `time_limit` seconds, or on Ctrl-C, the search returns the best so far, with `proven` False.
    The other arguments are those of `lm` and `glm`.
    """
    chosen = optional_family(family, link, variance)
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    return search_subsets(
        model_frame(formula, data, functions=functions, **options),
        chosen,
        criterion=criterion,
        max_size=max_size,
        nbest=nbest,
        include=include,
        unit=unit,
        best_only=best_only,
        time_limit=time_limit,
        quiet=False,
    ).announced()


def search_subsets(
    frame: ModelFrame,
    family: Family | None,
    *,
    criterion: str = "bic",
    max_size: int | None = None,
    nbest: int = 1,
    include: str | Sequence[str] | None = None,
    unit: str = "term",
    best_only: bool = False,
    time_limit: float | None = None,
    budget: float | None = None,
    quiet: bool = True,
) -> BestSubsets:
    """`best_subsets` of a frame. With `quiet` it shows nothing, and lets Ctrl-C through.

    `budget` is a limit like `time_limit`, but in work, so its outcome does not depend on the clock.
    See `subset_limits.WORK_PER_SECOND`.
    """
    criterion, nbest = check_criterion(criterion), check_integer("nbest", nbest, 1)
    by_term = check_choice("unit", unit, ("term", "column")) == "term"
    if not isinstance(best_only, bool | np.bool_):
        raise FeatreportError(f"best_only must be True or False; got {best_only!r}.")
    if time_limit is not None:
        time_limit = check_number("time_limit", time_limit, strict=True)
    response, distribution = read_response(frame, family), family or GAUSSIAN
    candidates = term_candidates(frame) if by_term else column_candidates(frame)
    forced = forced_candidates(frame, candidates, include)
    units = _optional_units(candidates, forced, max_size)
    check_size(
        units,
        int(forced.sum()),
        response.nobs,
        linear=distribution.is_linear,
        best_only=best_only,
        limited=time_limit is not None or budget is not None,
    )

    models = submodels_of(response, candidates.matrix, _TOL, Control())
    scoring, everything = Scoring(response, frame.terms.intercept), np.arange(len(units.owners))
    scoring = replace(scoring, scale=full_dispersion(models, scoring, everything))
    check_defined(criterion, scoring)
    if max_size is None and np.isnan(scoring.scale) and len(everything) >= response.nobs:
        _refuse_saturated(models, len(everything), response.nobs)

    floor, allowance = exact_fit(scoring), Allowance(time_limit, budget, quiet)
    by_size = None if best_only else Board(units, nbest, floor)
    overall = Board(units, nbest if best_only else 1, floor, subset_score(criterion, scoring))
    with blas_threads_for(models):
        _fill(by_size, overall, models, allowance)

    winner, listed = overall.subsets[0], overall.subsets
    if by_size:
        listed = [one for one in by_size.subsets if one.units or forced.any()]
        if winner.units not in [one.units for one in listed]:
            listed = sorted([*listed, winner], key=lambda one: len(one.units))
    best = [one.units for one in listed].index(winner.units)
    optional, labels = (~forced).nonzero()[0], np.array(candidates.labels, object)
    members = [
        np.sort([*forced.nonzero()[0], *optional[list(one.units)]]).astype(int) for one in listed
    ]
    table = _table(listed, [tuple(labels[held]) for held in members], best, criterion, scoring)

    if by_term:
        terms = tuple(frame.terms.terms[at] for at in members[best])
    else:
        frame, terms = terms_of_columns(frame, candidates.design, units.columns(winner.units))
    notes = []
    if allowance.stopped_by:
        notes.append(
            f"The search was stopped by {allowance.stopped_by}. These subsets are the best that "
            "it had found, and are not proven best."
        )
    if winner.deviance <= floor and distribution.estimates_dispersion:
        notes.append("The chosen model fits exactly, so its criteria reflect only rounding error.")
    for note in () if quiet else notes:
        warn(note)
    return BestSubsets(
        frame=frame,
        family=family,
        terms=terms,
        model=frame.terms.keep(terms),
        tol=_TOL,
        control=Control(),
        _table=table,
        notes=tuple(notes),
        criterion=criterion,
        unit=unit,
        nbest=nbest,
        max_size=units.max_size + int(forced.sum()),
        best_only=bool(best_only),
        candidates=candidates.labels,
        include=tuple(labels[forced]),
        best=best,
        proven=not allowance.stopped_by,
    )


def _optional_units(candidates: Candidates, forced: Bools, max_size: Any) -> Units:
    size = (
        len(forced) if max_size is None else min(check_integer("max_size", max_size), len(forced))
    )
    if size < forced.sum():
        names = listing(np.array(candidates.labels, object)[forced])
        raise FeatreportError(f"max_size is {max_size}, but every subset must hold {names}.")
    numbers = np.append(np.where(forced, -1, (~forced).cumsum() - 1), -1)
    needs = candidates.needs[np.ix_(~forced, ~forced)]
    return Units(numbers[candidates.owners], needs, size - int(forced.sum()))


def _refuse_saturated(models: Submodels, columns: int, rows: int) -> None:
    if models.fit(np.arange(columns)).rank >= rows:
        raise FeatreportError(
            f"The full model has {columns:,} coefficients for {rows:,} rows, so large subsets fit "
            "any response exactly. Give a max_size well below the number of rows."
        )


def _fill(by_size: Board | None, overall: Board, models: Submodels, allowance: Allowance) -> None:
    units = overall.units
    if by_size:
        allowance.run(_search(models, by_size))
    fit = models.fit(units.columns(()))
    overall.offer_all([Subset((), fit.deviance, fit.rank), *(by_size.subsets if by_size else ())])
    # Among free single columns, the criterion's best is also the best fit of its size.
    settled = by_size and units.widths.max(initial=0) <= 1 and not units.needs.any()
    if not settled and not allowance.stopped_by:
        allowance.run(_search(models, overall))


def _search(models: Submodels, board: Board) -> Iterator[int]:
    if not isinstance(models, LinearSubmodels):
        return DevianceSearch(models, board).run()
    from featreport.numerics.subsets.search import search_least_squares  # imports numba

    return search_least_squares(models, board)


def _table(
    subsets: list[Subset],
    labels: list[tuple[str, ...]],
    best: int,
    criterion: str,
    scoring: Scoring,
) -> pd.DataFrame:
    deviance = np.array([subset.deviance for subset in subsets])
    rank = np.array([subset.rank for subset in subsets])
    columns = {
        "size": list(map(len, labels)),
        "terms": pd.Series(labels, dtype=object),
        "rss" if scoring.response.family is None else "deviance": deviance,
        "coefficients": rank,
        **scoring.table(deviance, rank),
    }
    loss = as_loss(criterion, columns[criterion])
    with np.errstate(invalid="ignore"):
        columns["delta"] = np.where(loss == loss[best], 0, loss - loss[best])
    if criterion in LIKELIHOOD_CRITERIA:
        columns["weight"] = akaike_weights(np.maximum(columns["delta"], 0))
    return pd.DataFrame(columns)
