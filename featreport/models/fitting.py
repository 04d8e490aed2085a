"""`lm` and `glm`: from a formula and data to a fit."""

from dataclasses import fields
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from featreport.core.arrays import Floats
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    listing,
    warn,
)
from featreport.core.inputs import Contrasts, Data, Functions, PerRow
from featreport.formula.design.arguments import FrameOptions
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.formula.design.matrix import Design, build_design
from featreport.formula.language.syntax import Node
from featreport.models.fit import Fit
from featreport.models.inference.robust.sandwich import with_sandwich
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.linear import Linear
from featreport.models.kinds.registry import resolve_kind
from featreport.models.scanned_fit import ScannedFit
from featreport.numerics.irls import Control


def lm(
    formula: str,
    data: Data,
    *,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    offset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
    na_action: str = "omit",
    tol: float = 1e-7,
) -> Fit:
    """Fit a linear model as R's `lm` does.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ x + log(z)". A dot stands for every other column.
    data : DataFrame, dict of columns, or Polars or Arrow table
        Rows with a missing value in a variable of the model are left out.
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
    na_action : {"omit", "exclude", "fail"}, default "omit"
        For a row with a missing value: leave it out; leave it out, but give it NaN in the fitted
        values and residuals; or raise an error.
    tol : float, default 1e-7
        A column is aliased, and its coefficient NaN, if earlier ones leave less than this share
        of its norm.

    Returns
    -------
    Fit
        `print(fit.summary())` is R's summary. See also `.coef`, `.predict()` and `.confint()`.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fit = fr.lm("mpg ~ wt + hp", cars)
    >>> fit.coef.round(2).to_dict()
    {'(Intercept)': 37.23, 'wt': -3.88, 'hp': -0.03}
    """
    tol = check_number("tol", tol, 0, 1)
    rows: dict[str, Any] = {"weights": weights, "subset": subset, "offset": offset}
    frame = model_frame(
        formula, data, contrasts=contrasts, functions=functions, na_action=na_action, **rows
    )
    return fit_frame(frame, Linear(tol=tol))


def glm(
    formula: str,
    data: Data,
    family: str | Family = "gaussian",
    *,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    offset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
    na_action: str = "omit",
    start: ArrayLike | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
) -> Fit:
    """Fit a generalised linear model as R's `glm` does.

    Parameters
    ----------
    formula : str
        An R formula, such as "y ~ x + log(z)". A binomial response is classes, 0 and 1,
        `cbind(successes, failures)`, or proportions with the trials as `weights`.
    data : DataFrame, dict of columns, or Polars or Arrow table
        Rows with a missing value in a variable of the model are left out.
    family : str, default "gaussian"
        "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial",
        "quasipoisson" or "quasi"; or R's call, such as 'binomial(link = "probit")'.
        "negbin" is `MASS::glm.nb`, and "negative.binomial(2)" fixes its theta. "multinomial"
        is `nnet::multinom`, for a response of several classes.
    link : str, optional
        "identity", "log", "logit", "probit", "cauchit", "cloglog", "sqrt", "inverse",
        "1/mu^2", or a power such as "power(1/3)". By default, the family's usual one.
    variance : str, optional
        For the quasi family: "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".
    event : str, bool or number, optional
        The class that a binomial model predicts. By default it is R's: 1, True, or every level
        but the first. If that looks like the wrong one, as "control" does beside "case", you
        are asked to name it. `fit.event` says which was used.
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
    na_action : {"omit", "exclude", "fail"}, default "omit"
        For a row with a missing value: leave it out; leave it out, but give it NaN in the fitted
        values and residuals; or raise an error.
    start : array-like, optional
        A starting value for each coefficient.
    epsilon : float, default 1e-8
        The iteration stops when the relative change in deviance is less than this.
    maxit : int, default 25
        The most iterations.

    Returns
    -------
    Fit
        `print(fit.summary())` is R's summary, followed by `.warnings` and `.cautions`, such as
        separation or overdispersion. `.predict(new, type="response")` gives means or
        probabilities.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fit = fr.glm("am ~ wt", cars, "binomial")
    >>> fit.coef.round(2).to_dict()
    {'(Intercept)': 12.04, 'wt': -4.02}
    >>> fit.predict({"wt": [2.5, 3.5]}, type="response").round(2).tolist()
    [0.88, 0.11]
    """
    if isinstance(data, str) and not isinstance(family, str | Family | None):
        raise FeatreportError(
            f"The data comes before the family, unlike in R: glm(formula, data, {data!r})."
        )
    control = Control(
        check_number("epsilon", epsilon, strict=True), check_integer("maxit", maxit, 1)
    )
    kind = resolve_kind(family or "", link, variance, event, control)
    rows: dict[str, Any] = {"weights": weights, "subset": subset, "offset": offset}
    frame = model_frame(
        formula, data, contrasts=contrasts, functions=functions, na_action=na_action, **rows
    )
    return fit_frame(frame, kind, start=start)


def fit_frame(
    frame: ModelFrame,
    kind: Kind,
    *,
    start: ArrayLike | None = None,
    quiet: bool = False,
    was_searched: bool = False,
) -> Fit:
    """With `quiet`, warnings are only recorded. A searched model may find its own start."""
    response = kind.read_response(frame)
    try:
        design = build_design(frame, for_fit=True, may_code=kind.takes_codes)
        estimate = kind.fit(response, design.stored, _check_start(start, design), was_searched)
    except MemoryError:
        raise FeatreportError(
            f"There is not enough memory to fit this model to {len(frame):,} rows."
        ) from None
    result_type = ScannedFit if frame.is_scanned else kind.result_type or Fit
    fit = result_type(frame=frame, design=design, was_searched=was_searched, **vars(estimate))
    for array in (fit.estimates,) if frame.is_scanned else (fit.estimates, fit.eta, fit.mu):
        array.flags.writeable = False
    merged = [response.event.sentence] if response.event and response.event.is_merged else []
    for message in () if quiet else (*merged, *fit.warnings):
        warn(message)
    return fit


def fit_like(fit: Fit, frame: ModelFrame, *, quiet: bool = False) -> Fit:
    """A fit of another frame, with this fit's kind and settings."""
    start = fit.start if frame.terms is fit.frame.terms else None
    again = fit_frame(frame, fit.kind, start=start, quiet=quiet, was_searched=fit.was_searched)
    return with_sandwich(again, fit.covariance.recipe)


def check_fit(value: object, function: str) -> Fit:
    if not isinstance(value, Fit):
        raise FeatreportError(
            f"{function}() needs a fit from lm() or glm(); got {type(value).__name__}."
        )
    return value


def _check_start(start: ArrayLike | None, design: Design) -> Floats | None:
    if start is None:
        return None
    try:
        values = np.array(start, dtype=float, ndmin=1)
    except TypeError, ValueError:
        values = np.array([np.nan])
    if values.shape != (len(design.columns),) or not np.isfinite(values).all():
        raise FeatreportError(f"start needs a number for each of {listing(design.columns, 12)}.")
    return values


def refit(fit: Fit, formula: str | None, data: Data | None, changes: dict[str, Any]) -> Fit:
    """R's `update`."""
    options, terms = fit.frame.options, fit.frame.terms
    terms = terms if formula is None else terms.update(formula)
    arguments: dict[str, Any] = {
        part.name: getattr(options, part.name) for part in fields(FrameOptions)
    }
    arguments["contrasts"] = {k: v for k, v in options.contrasts.items() if k in terms.variables}
    for name in ("weights", "subset", "offset"):
        is_array = arguments[name] is not None and not isinstance(arguments[name], Node)
        if data is not None and is_array and name not in changes:
            raise FeatreportError(f"The fit's {name} was an array, so new data needs {name}= too.")
    source = fit.frame.data if data is None else data
    settings = fit.kind.arguments()
    if "family" in changes:  # settings of the old kind, such as an event, may not suit the new
        is_binomial = resolve_kind(changes["family"]).family.is_binomial
        suits = ("epsilon", "maxit", "event") if is_binomial else ("epsilon", "maxit")
        settings = {name: value for name, value in settings.items() if name in suits}
    arguments |= settings | changes
    function = glm if "family" in arguments else lm
    allowed = [name for name in signature(function).parameters if name not in ("formula", "data")]
    for name in changes:
        check_choice("An argument of update()", name, allowed)
    again = function(terms, source, **arguments)  # type: ignore[arg-type]
    return with_sandwich(again, fit.covariance.recipe)
