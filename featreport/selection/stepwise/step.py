"""`step`: R's stepwise selection, with R's path, ties and trace."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, overload

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    listing,
)
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term, Terms
from featreport.models.aliasing import lost_to_origin
from featreport.models.criteria import QUASI_FORMS, Scoring, as_loss, check_criterion, equivalent_df
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit
from featreport.models.inference.robust.lone_rows import caution_of_lone_rows
from featreport.models.inference.single_terms import addable_terms, droppable_terms
from featreport.models.kinds.kind import Kind
from featreport.models.submodels import Submodel
from featreport.selection.stepwise.by_p_value import StepwiseByP, step_by_p_value
from featreport.selection.stepwise.moves import Mover, moved
from featreport.selection.stepwise.result import Round, Stepwise
from featreport.selection.stepwise.scope import read_scope, scope_frame
from featreport.selection.stepwise.scores import StepScores

type Scope = str | Fit | Mapping[str, str | Fit] | Sequence[str | Fit]
type _PathRow = tuple[str, int, float, float]  # the move, residual df, deviance and criterion
_STAY = "<none>"
_TIE = 1e-11  # the share of a deviance that is put down to rounding


@overload
def step(
    fit: Fit,
    *,
    scope: Scope | None = None,
    direction: str | None = None,
    k: float = 2,
    criterion: str | None = None,
    steps: int = 1000,
) -> Stepwise: ...
@overload
def step(
    fit: Fit,
    *,
    scope: Scope | None = None,
    direction: str | None = None,
    criterion: Literal["p"] | None = None,
    p_enter: float | None = None,
    p_remove: float | None = None,
    steps: int = 1000,
) -> StepwiseByP: ...
def step(
    fit: Fit,
    *,
    scope: Scope | None = None,
    direction: str | None = None,
    k: float = 2,
    criterion: str | None = None,
    p_enter: float | None = None,
    p_remove: float | None = None,
    steps: int = 1000,
) -> Stepwise | StepwiseByP:
    """Drop and add whole terms, one at a time, while the criterion improves, as R's `step` does.

    Every model is fitted to the rows that the whole scope can use.

    Parameters
    ----------
    fit : Fit
        The model to start from. The chosen fit keeps its robust covariance, if it has one. Only a
        search by p-value uses that, in Wald tests.
    scope : str, Fit, dict or pair, optional
        The upper model, or the "lower" and "upper" ones. In a formula, a dot is the fit's own.
    direction : {"both", "backward", "forward"}, optional
        By default "both" given a scope, and otherwise "backward".
    k : float, default 2
        The penalty of AIC for a parameter.
    criterion : str, default "aic"
        "aic", "aicc", "bic", "mallows_cp", "adj_r_squared", or for overdispersed counts "qaic",
        "qaicc" or "qbic". Or "p", which is implied by either threshold.
    p_enter, p_remove : float, optional
        Search by p-value, as SPSS, SAS and `olsrr` do: a term enters below `p_enter` (0.05) and
        leaves above `p_remove` (0.1). Given `p_enter`, the direction is "both" by default. Unless
        it is "backward" or there is an upper scope, the fit's terms are the candidates, and the
        search starts with none.
    steps : int, default 1000
        The most steps to take.

    Returns
    -------
    Stepwise, or StepwiseByP
        `.selected`, `.formula` and `.fit` are the choice, and `.verdict` says how clear it is.
        `str()` is R's trace.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.step(fr.lm("mpg ~ .", cars)).selected
    ['wt', 'qsec', 'am']
    >>> fr.step(fr.lm("mpg ~ .", cars), p_enter=0.05, p_remove=0.1).selected
    ['wt', 'cyl']
    """
    model = check_fit(fit, "step").frame.terms
    if direction is None:
        direction = "backward" if scope is None and p_enter is None else "both"
    lower, upper = read_scope(model, scope)
    frame = scope_frame(fit.frame, upper)
    if criterion == "p" or p_enter is not None or p_remove is not None:
        if criterion not in (None, "p") or k != 2:
            raise FeatreportError("A search by p-value takes no k and no other criterion.")
        is_open = direction != "backward" and (scope is None or upper is None)
        start = frame.terms.keep(lower) if is_open else model
        found = step_by_p_value(fit, frame, start, lower, direction, p_enter, p_remove, steps)
        return _with_notes(found, fit, [])
    result = step_frame(
        frame,
        fit.kind,
        start=model,
        lower=lower,
        upper=() if upper is None else upper.terms,
        direction=direction,
        k=k,
        criterion="aic" if criterion is None else criterion,
        steps=steps,
        like=fit,
    )
    notes = []
    has_nothing_to_add = upper is None or len(upper.terms) == len(model.terms)
    if has_nothing_to_add and (direction == "forward" or not model.terms):
        notes.append(
            "The scope has no term to add. As in R, '.' there means the fit's own terms; to offer "
            'every column, pass scope=lm("y ~ .", data).'
        )
    if fit.covariance.recipe:
        notes.append(
            f"The fit's standard errors are {fit.covariance.name}. The chosen fit keeps that "
            f"covariance, but the search by {result.criterion_label} takes no account of it. To "
            'search by Wald tests that do, pass criterion="p".'
        )
    return _with_notes(result, fit, notes)


def _with_notes[Result: (Stepwise, StepwiseByP)](
    result: Result, fit: Fit, more: list[str]
) -> Result:
    frame: ModelFrame = result.frame
    notes: list[str] = [*lost_to_origin(fit), *caution_of_lone_rows(fit), *result.notes, *more]
    if len(frame) < len(fit.frame):
        notes.append(
            f"Using the {len(frame):,} of the fit's {len(fit.frame):,} rows that have every "
            "variable in the scope."
        )
    fresh: list[str] = [text for text in frame.warnings if text not in fit.frame.warnings]
    result = replace(result, sandwich=fit.covariance.recipe)
    return replace(result, notes=tuple(notes), raised=(*fresh, *notes)).raise_warnings()


def step_frame(
    frame: ModelFrame,
    kind: Kind,
    *,
    start: Terms | Sequence[Term] | None = None,
    lower: Sequence[Term] = (),
    upper: Sequence[Term] | None = None,
    direction: str = "both",
    k: float = 2,
    criterion: str = "aic",
    steps: int = 1000,
    like: Fit | None = None,
) -> Stepwise:
    """`step` within a frame, quietly. `start` and `upper` are all its terms unless given.

    `like` lends its matrix if it is a fit of this frame.
    """
    check_choice("direction", direction, ("both", "backward", "forward"))
    criterion, k, steps = (
        check_criterion(criterion),
        check_number("k", k),
        check_integer("steps", steps),
    )
    if k != 2 and criterion != "aic":
        raise FeatreportError(f"k is the penalty of AIC, so it cannot go with {criterion!r}.")
    model = frame.terms if start is None else start
    model = model if isinstance(model, Terms) else frame.terms.keep(model)
    upper = frame.terms.terms if upper is None else upper

    response = kind.read_response(frame)
    mover = Mover(frame, response, like if like and like.frame is frame else None)
    scoring = Scoring(response, frame.terms.intercept)
    if criterion == "mallows_cp" or kind.can_be_overdispersed(response):
        scoring = replace(scoring, full=mover.models.full(mover.full_columns))
    scoring.check_defined(criterion)
    cases = kind.likelihood_nobs(response) if response.classes else response.nobs
    penalty = {"aic": k, "bic": float(np.log(cases))}.get(criterion)
    scores, allowing = StepScores(criterion, penalty, scoring, mover), None
    walk = partial(_walk, model, lower, upper, direction, steps, scope=frame.terms)
    with mover.models.threads():
        rounds, path, notes = walk(scores=scores)
        if scoring.full.spread.is_excessive and criterion in QUASI_FORMS:
            quasi = QUASI_FORMS["bic" if k >= np.log(cases) - 1e-9 else criterion]
            ending = walk(scores=StepScores(quasi, None, scoring, mover))[0][-1]
            allowing = (quasi, tuple(ending.model.labels))
    model = rounds[-1].model

    return Stepwise(
        frame=frame,
        kind=kind,
        terms=model.terms,
        chosen_terms=model if len(rounds) > 1 else model.keep(model.terms),
        _table=_path_table(path, scores.heading),
        notes=tuple(notes),
        criterion=criterion,
        overdispersion=scoring.full.spread.excess,
        allowing=allowing,
        k=penalty,
        direction=direction,
        steps=steps,
        lower=frame.terms.keep(lower).text,
        upper=frame.terms.keep(upper or frame.terms.terms).text,
        rounds=tuple(rounds),
    )


def _walk(
    model: Terms,
    lower: Sequence[Term],
    upper: Sequence[Term],
    direction: str,
    steps: int,
    scores: StepScores,
    scope: Terms,
) -> tuple[list[Round], list[_PathRow], list[str]]:
    """The models visited, the path, and notes on them."""
    mover, response, criterion = scores.mover, scores.scoring.response, scores.criterion
    noisy, fit = response.family.estimates_dispersion, mover.visit(model)
    if noisy and fit.rank >= response.nobs:
        raise FeatreportError(
            f"The starting model has a coefficient for each of the {response.nobs:,} rows, so it "
            "fits exactly and step() cannot proceed. Start from a smaller one, with a scope."
        )
    (value, usual), fixed, notes = scores.of_model(fit), {term.key for term in lower}, []
    rounds = [Round(model, value, usual)]
    path = [("", response.df - equivalent_df(response, fit.rank), fit.printed_deviance, value)]
    for _ in range(steps):
        loose = [term for term in model.terms if term.key not in fixed]
        drops = droppable_terms(loose) if direction != "forward" else []
        adds = addable_terms(model.terms, upper) if direction != "backward" else []
        rounds[-1], change = _weigh(rounds[-1], fit, scores, drops, adds)
        if change is None:
            break
        model, move = moved(model, *change, scope), f"{change[0]} {change[1].label}"
        fit, before = mover.visit(model), value
        value, usual = scores.of_model(fit)
        rounds.append(Round(model, value, usual))
        if as_loss(criterion, value) >= as_loss(criterion, before) + 1e-7:
            notes.append(
                f"The last step, {move}, proved worse once the model was refitted. As in R, it is "
                "taken, but left out of the path."
            )
            break
        path.append(
            (move, response.df - equivalent_df(response, fit.rank), fit.printed_deviance, value)
        )

    if value == np.inf:
        raise FeatreportError(
            f"{scores.heading} is infinite for the starting model and its neighbours, "
            "which have too many coefficients for the rows. Start from a smaller one."
        )
    if mover.overlooked:
        notes.append(
            f"As in R, additions were weighed without {listing(mover.overlooked)}, because adding "
            "terms reorders its label. To avoid that, write its main effects before it."
        )
    if noisy and fit.deviance <= response.exact_deviance:
        notes.append("The chosen model fits exactly, so the path reflects only rounding error.")
    return rounds, path, notes


def _weigh(
    current: Round, fit: Submodel, scores: StepScores, drops: list[Term], adds: list[Term]
) -> tuple[Round, tuple[str, Term] | None]:
    """The round with its table, and the move to make, if any."""
    changes: list[tuple[str, Term] | None] = []
    blocks: list[Floats] = []
    for sign, terms, moves_of in (("-", drops, scores.mover.drops), ("+", adds, scores.mover.adds)):
        if not terms:
            continue
        moves, outward = moves_of(terms), 1 if sign == "+" else -1
        df = outward * (moves.ranks - moves.ranks[0])
        if sign == "-" and not df[1:].all():
            # R drops the last wholly aliased term first, and prints no table.
            return current, (sign, terms[(df[1:] == 0).nonzero()[0][-1]])
        fall = outward * (moves.deviances[0] - moves.deviances)
        values = scores.of_moves(moves, fit, current.value)
        block = np.column_stack([df, fall, moves.deviances, values])
        block[0, :2] = np.nan
        shown = np.append(not blocks, df[1:] != 0)
        blocks.append(block[shown])
        options = [None, *((sign, term) for term in terms)]
        changes += [option for option, show in zip(options, shown, strict=True) if show]
    if not blocks:
        return current, None
    figures = np.vstack(blocks)
    order = _best_first(as_loss(scores.criterion, figures[:, 3]), figures[:, 2])
    names = [f"{change[0]} {change[1].label}" if change else _STAY for change in changes]
    moves_shown = tuple(names[at] for at in order)
    return replace(current, moves=moves_shown, figures=figures[order]), changes[order[0]]


def _best_first(losses: Floats, deviances: Floats) -> Ints:
    """Moves that differ only by rounding stay in the table's order, as exact ties do in R."""
    order = np.argsort(losses, kind="stable")
    losses, deviances = losses[order], deviances[order]
    with np.errstate(invalid="ignore"):
        tied = (abs(np.diff(deviances)) <= _TIE * deviances[1:]) & (np.diff(losses) < 1e-6)
    return order[np.lexsort((order, np.append(0, (~tied).cumsum())))]


def _path_table(path: list[_PathRow], name: str) -> pd.DataFrame:
    changes, df_residual, deviance, values = map(np.array, zip(*path, strict=True))
    return pd.DataFrame(
        {
            "Step": changes.tolist(),
            "Df": np.append(np.nan, np.diff(df_residual)),
            "Deviance": np.append(np.nan, abs(np.diff(deviance))),
            "Resid. Df": df_residual,
            "Resid. Dev": deviance,
            name: values,
        }
    )
