"""`pls_vip`: PLS regression, and selection by variable importance in the projection."""

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.folds import assign_folds
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    counted,
    listing,
)
from featreport.core.inputs import Contrasts, Data, Folds, Functions, PerRow
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.formula.values import Factor, Matrix
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.registry import resolve_kind
from featreport.numerics.pls.regression import ErrorCurve, PlsModel, fit_pls
from featreport.selection.pls.result import VipResult, selectivity
from featreport.selection.predictors import predictor_columns
from featreport.selection.ranked import Advance, Target, progress, read_target

_DIGITS = 12  # beyond these, a VIP differs from another, or from the threshold, by rounding
_MOST_CLASSES = 1_000
_DEFAULT_FOLDS = 10


def pls_vip(
    formula: str,
    data: Data,
    *,
    n_components: int | str = "cv",
    max_components: int = 20,
    scale: bool = True,
    threshold: float = 1,
    folds: Folds = _DEFAULT_FOLDS,
    seed: int = 0,
    event: EventLabel | None = None,
    subset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
) -> VipResult:
    """Fit a PLS regression, and select terms by their variable importance in the projection.

    Parameters
    ----------
    formula : str
        The response and every candidate term, such as "y ~ .". The response is numeric,
        `cbind()` of several, or classes.
    data : DataFrame, dict of columns, or Polars or Arrow table
        Rows with a missing value in a variable of the model are left out.
    n_components : int or "cv", default "cv"
        The number of components. "cv" takes that with the least held-out error.
    max_components : int, default 20
        The most that "cv" tries.
    scale : bool, default True
        Whether to give the predictors unit variance, anew in each fold.
    threshold : float, default 1
        Terms whose VIP is above this are selected.
    folds : int, str or array-like, default 10
        A number of folds, "loo" to leave out one row at a time, or each row's fold.
    seed : int, default 0
        Of the random folds.
    event : str, bool or number, optional
        One class of the response, to be set against the rest.
    subset : str or array-like, optional
        The rows to use: an R expression such as "age > 18", or True or False for each row.
    contrasts : dict, optional
        By factor, its coding: a name such as "contr.sum", or a matrix.
    functions : dict, optional
        By name, more functions that the formula may call.

    Returns
    -------
    VipResult
        `.selected` is in rank order, `.vip` has every term's VIP, and `.predict()` uses the PLS
        model.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.pls_vip("mpg ~ wt + hp + qsec", cars, n_components=1).selected
    ['wt', 'hp']
    """
    frame = model_frame(formula, data, subset=subset, contrasts=contrasts, functions=functions)
    with progress("PLS") as advance:
        result = pls_vip_frame(
            frame,
            None if event is None else resolve_kind(event=event),
            n_components=n_components,
            max_components=max_components,
            scale=scale,
            threshold=threshold,
            folds=folds,
            seed=seed,
            advance=advance,
        )
    return result.raise_warnings()


def pls_vip_frame(
    frame: ModelFrame,
    kind: Kind | None = None,
    *,
    n_components: int | str = "cv",
    max_components: int = 20,
    scale: bool = True,
    threshold: float = 1,
    folds: Folds = _DEFAULT_FOLDS,
    seed: int = 0,
    advance: Advance | None = None,
) -> VipResult:
    """`pls_vip` on a frame, with no warnings raised. The frame's weights apply."""
    target = read_target(frame, kind)
    most = max_components = check_integer("max_components", max_components, 1)
    threshold, seed = check_number("threshold", threshold), check_integer("seed", seed)
    if not isinstance(scale, bool | np.bool_):
        raise FeatreportError(f"scale must be True or False; got {scale!r}.")
    assigned = None
    if isinstance(n_components, str):
        check_choice("n_components, as text,", n_components, ("cv",))
        assigned = _folds(target, folds, seed)
    else:
        most = check_integer("n_components", n_components, 1)

    columns, names, owners = predictor_columns(target.frame)
    responses, response_names = _responses(target)
    model, curve = fit_pls(
        columns,
        responses,
        most,
        scale=bool(scale),
        folds=assigned,
        row_weights=target.weights,
        advance=advance,
    )
    if not model.size:
        cause = "is correlated with the response" if model.varies.any() else "varies"
        raise FeatreportError(f"PLS has no component to fit: no predictor {cause}.")

    # A term's squared VIP is the mean of its columns', so that width alone earns nothing.
    widths = np.maximum(np.bincount(owners, model.varies), 1)
    vip = np.sqrt(np.bincount(owners, model.squared_vip()) / widths)
    ratios = selectivity(model, owners).max(axis=1)
    rounded = vip.round(_DIGITS)
    order = np.argsort(-rounded, kind="stable")
    ranked = tuple(frame.terms.terms[j] for j in order.tolist())
    table = {
        "feature": [term.label for term in ranked],
        "vip": vip[order],
        "selectivity_ratio": ratios[order],
    }
    warnings = _warnings(model, names, None if curve else most)
    return VipResult(
        frame=frame,
        kind=target.kind,
        terms=ranked[: np.count_nonzero(rounded > threshold)],
        _table=pd.DataFrame(table),
        notes=(*_notes(model, curve, max_components), *warnings),
        ranked_terms=ranked,
        raised=warnings,
        scale=bool(scale),
        threshold=threshold,
        max_components=max_components,
        seed=seed,
        columns=names,
        responses=response_names,
        _target=target,
        _model=model,
        _curve=curve,
        _folds=assigned,
        _owners=owners,
        _vip=vip,
    )


def _folds(target: Target, folds: Folds, seed: int) -> Ints:
    frame, values = target.frame, target.values
    if isinstance(folds, int) and folds == _DEFAULT_FOLDS:
        folds = min(folds, len(frame))  # a default must not fail on a small table
    strata = values.codes if isinstance(values, Factor) else None
    if isinstance(values, np.ndarray) and np.isin(values, (0, 1)).all():
        strata = values.astype(np.intp)
    return assign_folds(frame, folds, seed, strata=strata)


def _responses(target: Target) -> tuple[list[Floats], tuple[str, ...]]:
    """The response's columns and their names. Each class has a column of 0s and 1s."""
    values, label = target.values, target.frame.terms.response
    if isinstance(values, Matrix):
        return list(values.values.T), values.names
    if not isinstance(values, Factor):
        return [values], (label,)
    classes = len(values.levels)
    if classes > min(_MOST_CLASSES, len(values.codes) - 1):
        raise FeatreportError(
            f"The response {label} has {classes:,} classes in {len(values.codes):,} rows, too many "
            "for PLS. If it holds numbers, make it numeric."
        )
    return [(values.codes == code).astype(float) for code in range(classes)], values.levels


def _warnings(model: PlsModel, names: tuple[str, ...], wanted: int | None) -> tuple[str, ...]:
    messages = []
    if constant := [names[j] for j in np.flatnonzero(~model.varies)]:
        messages.append(f"Constant columns take no part, and have a VIP of 0: {listing(constant)}.")
    if wanted is not None and model.size < wanted:
        messages.append(
            f"n_components is {wanted:,}, but the least-squares fit is reached with "
            f"{model.size:,}, so no more exist."
        )
    return tuple(messages)


def _notes(model: PlsModel, curve: ErrorCurve | None, max_components: int) -> list[str]:
    how = "" if curve is None else ", chosen by cross-validation,"
    verb = "explains" if model.size == 1 else "explain"
    notes = [
        f"{counted(model.size, 'component')}{how} {verb} {model.explained()[1].sum():.1%} of the "
        "response's variance."
    ]
    if curve is not None and curve.mse[model.size] >= curve.mse[0]:
        notes.append(
            "On held-out rows the model does no better than the mean, so its VIPs may be noise."
        )
    elif curve is not None and model.size == max_components < model.varies.sum():
        notes.append("The held-out error was still falling at max_components.")
    return notes
