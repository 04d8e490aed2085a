"""`lasso`: a path of shrunken models, and the one that predicts held-out rows best."""

from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from featreport.comparison.cross_validation.held_out import refuse_leaks
from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError, check_choice, check_integer, check_number
from featreport.core.inputs import Contrasts, Data, Folds, Functions, PerRow, TermList
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.registry import resolve_kind
from featreport.models.kinds.response import Response
from featreport.numerics.penalised import Settings
from featreport.selection.lasso.drift import drift_caution
from featreport.selection.lasso.pool import Pool
from featreport.selection.lasso.result import Choice, Lasso
from featreport.selection.lasso.rows import dealt_rows
from featreport.selection.lasso.validation import Curves, Place, Trial, problem_of
from featreport.selection.origins import blind_to_origins
from featreport.selection.predictors import without_labels
from featreport.selection.shape import with_pilot_shape

_TOLERANCE = 1e-14


def lasso(
    formula: str,
    data: Data,
    *,
    family: str | Family | None = None,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    alpha: float = 1,
    relax: bool = False,
    unit: str = "term",
    include: TermList | None = None,
    lambdas: ArrayLike | None = None,
    rule: str | float = "min",
    folds: Folds = 10,
    groups: PerRow | None = None,
    seed: int = 0,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    offset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
) -> Lasso:
    """Fit the lasso, the elastic net or ridge along a path, and choose by cross-validation.

    Parameters
    ----------
    formula : str
        The response and every candidate term. There may be more columns than rows.
    data : DataFrame, dict of columns, or Polars or Arrow table
        The columns that the formula names.
    family, link, variance, event : optional
        As in `glm`. By default the model is linear.
    alpha : float, default 1
        1 is the lasso, 0 is ridge, and between them is the elastic net.
    relax : bool, default False
        Let cross-validation also undo some or all of the shrinking of the chosen terms.
    unit : {"term", "column"}, default "term"
        Factors and splines enter whole, or each column enters by itself, as in `glmnet`.
    include : str or list of str, optional
        Terms that are in every model, unpenalised.
    lambdas : array, optional
        The penalties to try. By default up to 100, spaced as `glmnet` spaces them.
    rule : {"min", "1se"} or float, default "min"
        Choose the lambda with the lowest held-out error, the largest within a standard error of
        that, or this lambda.
    folds : int, "loo", str or array, default 10
        A number of random folds, one for each row, or each row's fold as labels or a column's name.
    groups : str or array, optional
        Labels, or a column's name. Random folds keep the rows of each group together.
    seed : int, default 0
        Deals the rows into folds.
    weights, subset, offset, contrasts, functions : optional
        As in `lm`.

    Returns
    -------
    Lasso
        `.coef` and `.predict` are those of the shrunken model, and `.fit` is the plain refit.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.lasso("mpg ~ .", cars, rule=1.5).selected
    ['cyl', 'hp', 'wt']
    """
    kind = resolve_kind(family, link, variance, event)
    frame = model_frame(
        formula,
        data,
        weights=weights,
        subset=subset,
        offset=offset,
        contrasts=contrasts,
        functions=functions,
    )
    return lasso_frame(
        without_labels(frame, folds, groups),
        kind,
        alpha=alpha,
        relax=relax,
        unit=unit,
        include=include,
        lambdas=lambdas,
        rule=rule,
        folds=folds,
        groups=groups,
        seed=seed,
    ).raise_warnings()


def lasso_frame(
    frame: ModelFrame,
    kind: Kind,
    *,
    folds: Folds = 10,
    seed: int = 0,
    include: TermList | None = None,
    alpha: float = 1,
    relax: bool = False,
    unit: str = "term",
    lambdas: ArrayLike | None = None,
    rule: str | float = "min",
    groups: PerRow | None = None,
) -> Lasso:
    """`lasso` of a frame. It shows nothing, and only records its warnings."""
    by_term = check_choice("unit", unit, ("term", "column")) == "term"
    if not isinstance(relax, bool | np.bool_):
        raise FeatreportError(f"relax must be True or False; got {relax!r}.")
    rule = _check_rule(rule)
    given = None if lambdas is None else np.asarray(lambdas, dtype=object)
    settings = Settings(alpha, given, relax=bool(relax), tolerance=_TOLERANCE)
    refuse_leaks(frame)
    response = kind.read_response(frame)
    if response.classes:
        raise FeatreportError(
            f"lasso() cannot fit a {kind.title}. Use select(), step() or best_subsets(), or model "
            "one class against the rest with event=."
        )
    rows = dealt_rows(frame, response, folds, groups, check_integer("seed", seed))
    (columns, names, owners), response = rows.coded, rows.response
    _check_variation(frame, response, rows.folds.to_numpy())
    x = np.array(columns).T
    pool = Pool.of(frame, by_term, names, owners, include)
    response, held = with_pilot_shape(response, x, frame.terms.intercept)
    problem = problem_of(x, response, pool.groups, frame.terms.intercept)
    splits = (rows.folds.to_numpy(), rows.clusters, rows.units)
    trial = Trial(replace(pool, frame=rows.frame), response, problem, *splits)

    curves, etas = trial.run(settings)
    if not np.isfinite(curves.errors.min()):
        raise FeatreportError(
            "At every lambda some held-out row is predicted outside the range of the "
            f"{kind.family} family. Use a link that cannot leave it, such as log or logit."
        )
    source, place = curves, curves.within_one_se if rule == "1se" else curves.lowest
    if not isinstance(rule, str):
        if rule not in curves.path.lambdas:  # between two steps, a path is only interpolated
            source, etas = trial.run(
                Settings(alpha, np.array([rule]), relax=settings.relax, tolerance=_TOLERANCE)
            )
        step = source.path.lambdas.tolist().index(rule)
        place = Place(int(source.errors[:, step].argmin()), step)
    choice = Choice.of(pool, source, place)

    chosen = np.flatnonzero(pool.members(choice.model)[0])
    wider, terms = pool.as_terms(chosen)
    used = [columns[at] for at in np.flatnonzero(np.isin(pool.owners, chosen))]
    means, spreads = (np.array([figure(c) for c in used]) for figure in (np.mean, np.std))
    raised = _cautions(response, choice)
    caution = ""
    if rows.frame is frame and rows.clusters is None and len(seen := frame.sample):
        seen_response = kind.read_response(seen) if frame.is_scanned else response
        caution = drift_caution(seen, seen_response, *map(pool.terms_of, (chosen, pool.forced)))
    return Lasso(
        frame=wider,
        kind=blind_to_origins(kind, means, spreads),
        terms=terms,
        _table=_table(trial, curves, place.gamma),
        notes=(*raised, *held, *_range_note(curves, settings, rule)),
        raised=raised,
        alpha=float(alpha),
        relax=settings.relax,
        unit=unit,
        rule=rule,
        seed=seed,
        lambdas=None if settings.lambdas is None else tuple(settings.lambdas.tolist()),
        choice=choice,
        gains=trial.gains(etas, place),
        _pool=pool,
        _curves=curves,
        _folds=rows.folds + 1,
        _condensed=rows.condensed,
        _caution=caution,
    )


def _check_rule(rule: object) -> str | float:
    if isinstance(rule, Real):
        return check_number("A lambda given as the rule", rule)
    if isinstance(rule, str) and rule in ("min", "1se"):
        return rule
    raise FeatreportError(f"rule must be 'min', '1se' or a lambda; got {rule!r}.")


def _check_variation(frame: ModelFrame, response: Response, folds: Ints) -> None:
    """Without an event, or a count above 0, a training set has no finite intercept."""
    used, label = response.full_weights > 0, frame.terms.response
    y, folds = response.y[used], folds[used]
    if y.min() == y.max() and response.offset is None:
        raise FeatreportError(f"{label} is the same in every row, so there is nothing to predict.")
    if folds.min() == folds.max():
        raise FeatreportError("A fold holds all the rows whose weight is not zero.")
    for edge in response.family.mean_range:
        if len(np.unique(folds[y != edge])) < 2:
            raise FeatreportError(
                f"There are too few events to cross-validate: {label} has one value in all but "
                f"{np.count_nonzero(y != edge):,} of its rows, and those must lie in at least "
                "two folds."
            )


def _table(trial: Trial, curves: Curves, gamma: int) -> pd.DataFrame:
    path = curves.blend(gamma)
    return pd.DataFrame(
        {
            "lambda": path.lambdas,
            "size": trial.pool.members(curves.path).sum(axis=1),
            "deviance_ratio": trial.deviance_ratios(path) if gamma else path.deviance_ratio,
            "cv_error": curves.errors[gamma],
            "cv_se": curves.ses[gamma],
        }
    )


def _cautions(response: Response, choice: Choice) -> tuple[str, ...]:
    cautions = [response.event.sentence] if response.event and response.event.is_merged else []
    if not choice.model.converged[0]:
        cautions.append(
            "The chosen model did not converge, so its coefficients are not to be trusted. "
            "Terms that have little or no penalty may separate the outcomes."
        )
    return tuple(cautions)


def _range_note(curves: Curves, settings: Settings, rule: str | float) -> tuple[str, ...]:
    """A path that ended early had stopped changing, so only another can be too short."""
    lambdas = curves.path.lambdas
    is_cut = settings.lambdas is not None or len(lambdas) == settings.steps
    is_last = 0 < curves.lowest.step == len(lambdas) - 1 and lambdas[-1] > 0
    if not (isinstance(rule, str) and is_cut and is_last):
        return ()
    return (
        "The held-out error is lowest at the smallest lambda tried, so a smaller one may do "
        "better. Give more with lambdas=.",
    )
