"""`best_subsets`: the exactly best subsets of a formula's terms or columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    listing,
)
from featreport.core.inputs import Contrasts, Data, Functions, PerRow, TermList
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.models.criteria import (
    CRITERIA,
    QUASI_CRITERIA,
    QUASI_FORMS,
    Scoring,
    as_loss,
    check_criterion,
)
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.registry import resolve_kind
from featreport.models.submodels import Submodels
from featreport.numerics.distributions import ratio
from featreport.numerics.subsets.leaders import Leaderboard, Score, Subset, Units
from featreport.selection.origins import blind_to_origins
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
lazy from featreport.numerics.subsets.search import search_least_squares


def best_subsets(
    formula: str,
    data: Data,
    *,
    family: str | Family | None = None,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    criterion: str | None = None,
    max_size: int | None = None,
    nbest: int = 1,
    include: TermList | None = None,
    unit: str = "term",
    best_only: bool = False,
    time_limit: float | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    offset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
) -> BestSubsets:
    """Find the subsets of each size that fit best, and the best of all by a criterion.

    Parameters
    ----------
    formula : str
        The response and every candidate term, such as "y ~ .".
    data : DataFrame, dict of columns, or Polars or Arrow table
        Rows with a missing value in a variable of the model are left out.
    family, link, variance : str, optional
        As in `glm`. With none of them, and no `event`, the models are those of `lm`.
    event : str, bool or number, optional
        The class that a binomial model predicts.
    criterion : str, optional
        "aic", "aicc", "bic", "mallows_cp", "adj_r_squared", or for overdispersed counts "qaic",
        "qaicc" or "qbic". By default BIC, or QBIC if the counts are overdispersed.
    max_size : int, optional
        The size of the largest subset to consider.
    nbest : int, default 1
        How many subsets of each size to list.
    include : str or list of str, optional
        What is in every subset. It counts towards the size.
    unit : {"term", "column"}, default "term"
        Pick whole terms and respect marginality, or single columns as `leaps::regsubsets` does.
    best_only : bool, default False
        Find just the `nbest` best by the criterion, which is far quicker.
    time_limit : float, optional
        After so many seconds, or on Ctrl-C, return the best so far, with `.proven` False.
    weights : str or array-like, optional
        A column's name, an R expression such as "1 / x", or a value for each row.
    subset : str or array-like, optional
        The rows to use: an R expression such as "age > 18", or True or False for each row.
    offset : str or array-like, optional
        A term whose coefficient is fixed at 1: an R expression such as "log(exposure)", or a
        value for each row.
    contrasts : dict, optional
        By factor, its coding: a name such as "contr.sum", or a matrix.
    functions : dict, optional
        By name, more functions that the formula may call.

    Returns
    -------
    BestSubsets
        `.selected`, `.formula` and `.fit` are the winner, `.verdict` says how clearly it wins,
        and `.table` has a row for each subset listed.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.best_subsets("mpg ~ .", cars).selected
    ['wt', 'qsec', 'am']
    """
    kind = resolve_kind(family, link, variance, event)
    rows: dict[str, Any] = {"weights": weights, "subset": subset, "offset": offset}
    return search_subsets(
        model_frame(formula, data, contrasts=contrasts, functions=functions, **rows),
        kind,
        criterion=criterion,
        max_size=max_size,
        nbest=nbest,
        include=include,
        unit=unit,
        best_only=best_only,
        time_limit=time_limit,
        quiet=False,
    ).raise_warnings()


def search_subsets(
    frame: ModelFrame,
    kind: Kind,
    *,
    criterion: str | None = None,
    max_size: int | None = None,
    nbest: int = 1,
    include: TermList | None = None,
    unit: str = "term",
    best_only: bool = False,
    time_limit: float | None = None,
    budget: float | None = None,
    quiet: bool = True,
) -> BestSubsets:
    """`best_subsets` of a frame. With `quiet` it shows nothing, and lets Ctrl-C through.

    `budget` is a limit like `time_limit`, but in work, so its outcome does not depend on the clock.
    See `limits.WORK_PER_SECOND`.
    """
    asked = None if criterion is None else check_criterion(criterion)
    nbest = check_integer("nbest", nbest, 1)
    by_term = check_choice("unit", unit, ("term", "column")) == "term"
    if not isinstance(best_only, bool | np.bool_):
        raise FeatreportError(f"best_only must be True or False; got {best_only!r}.")
    if time_limit is not None:
        time_limit = check_number("time_limit", time_limit, strict=True)
    candidates = term_candidates(frame) if by_term else column_candidates(frame)
    kind = blind_to_origins(kind, candidates.matrix.mean(axis=0), candidates.matrix.std(axis=0))
    response, distribution = kind.read_response(frame), kind.family
    forced = forced_candidates(frame, candidates, include)
    units = replace(_optional_units(candidates, forced, max_size), equations=response.equations)
    check_size(
        units,
        int(forced.sum()),
        response.nobs,
        linear=distribution.is_linear,
        best_only=best_only,
        limited=time_limit is not None or budget is not None,
    )

    models = kind.submodels(response, candidates.matrix)
    everything = np.arange(len(units.owners))
    scoring = Scoring(response, frame.terms.intercept, models.full(everything))
    criterion = asked or scoring.default("bic")
    scoring.check_defined(criterion)
    if max_size is None and np.isnan(scoring.full.dispersion) and len(everything) >= response.nobs:
        _refuse_saturated(models, len(everything), response.nobs)

    floor, allowance = response.exact_deviance, Allowance(time_limit, budget, quiet)
    by_size = None if best_only else Leaderboard(units, nbest, floor)
    overall = Leaderboard(
        units, nbest if best_only else 1, floor, _subset_score(criterion, scoring)
    )
    with models.threads():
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
    allowing = None
    if scoring.full.spread.is_excessive and criterion in QUASI_FORMS:
        quasi = Leaderboard(units, 1, floor, _subset_score(QUASI_FORMS[criterion], scoring))
        _fill(None, quasi, models, allowance)
        held = np.sort([*forced.nonzero()[0], *optional[list(quasi.subsets[0].units)]]).astype(int)
        allowing = (QUASI_FORMS[criterion], tuple(labels[held]))
    return BestSubsets(
        frame=frame,
        kind=kind,
        terms=terms,
        chosen_terms=frame.terms.keep(terms),
        _table=table,
        notes=tuple(notes),
        raised=tuple(notes),
        overdispersion=scoring.full.spread.excess,
        allowing=allowing,
        space=(models, units, scoring),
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


def _optional_units(candidates: Candidates, forced: Bools, max_size: int | None) -> Units:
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


def _fill(
    by_size: Leaderboard | None, overall: Leaderboard, models: Submodels, allowance: Allowance
) -> None:
    units = overall.units
    if by_size:
        allowance.run(search(models, by_size))
    fit = models.fit(units.columns(()))
    overall.offer_all([Subset((), fit.deviance, fit.rank), *(by_size.subsets if by_size else ())])
    # Among free single columns, the criterion's best is also the best fit of its size.
    settled = by_size and units.widths.max(initial=0) <= 1 and not units.needs.any()
    if not settled and not allowance.stopped_by:
        allowance.run(search(models, overall))


def search(models: Submodels, board: Leaderboard) -> Iterator[int]:
    """Fill the board, yielding the work done at each pause."""
    if models.least_squares is None:
        return DevianceSearch(models, board).run()
    return search_least_squares(models.least_squares, board)


def _subset_score(criterion: str, scoring: Scoring) -> Score:
    """Lower is better. A model that leaves no estimate of the noise cannot win."""
    nobs = scoring.response.df
    most = nobs - scoring.response.family.estimates_dispersion

    def score(deviance: Floats, rank: Ints) -> Floats:
        if criterion == "adj_r_squared":
            # The same order, without the cancellation that would tie all fits near 1.
            return np.where(rank < nobs, ratio(deviance, nobs - rank), np.inf)
        return np.where(rank <= most, scoring.score(criterion, deviance, rank), np.inf)

    return score


def _table(
    subsets: list[Subset],
    labels: list[tuple[str, ...]],
    best: int,
    criterion: str,
    scoring: Scoring,
) -> pd.DataFrame:
    deviance = np.array([subset.deviance for subset in subsets])
    rank = np.array([subset.rank for subset in subsets])
    names = ["r_squared", *CRITERIA, *([criterion] if criterion in QUASI_CRITERIA else [])]
    if scoring.response.kind.estimates_shape:
        names = [name for name in names if not name.endswith("r_squared")]
    scores = {name: scoring.score(name, deviance, rank) for name in names}
    columns = {
        "size": list(map(len, labels)),
        "terms": pd.Series(labels, dtype=object),
        scoring.response.kind.common_key: deviance,
        "coefficients": rank,
        **scores,
    }
    loss = as_loss(criterion, scores[criterion])
    with np.errstate(invalid="ignore"):
        columns["delta"] = np.where(loss == loss[best], 0, loss - loss[best])
    return pd.DataFrame(columns)
