"""`lm` and `glm`: from a formula and data to a fit."""

from collections.abc import Callable, Mapping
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
from featreport.formula.design.arguments import FrameOptions
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.formula.design.matrix import Design, build_design
from featreport.formula.language.syntax import Node
from featreport.models.fit import Fit
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.linear import Linear
from featreport.models.kinds.registry import resolve_kind
from featreport.numerics.irls import Control


def lm(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    tol: float = 1e-7,
) -> Fit:
    """Fit a linear model as R's `lm` does.

    `weights`, `subset` and `offset` are R expressions as text, or arrays. `contrasts` maps a
    factor to a name such as "contr.sum" or to a matrix. `functions` adds to those that the
    formula may call. A column is aliased if earlier ones leave less than `tol` of its norm.
    """
    tol = check_number("tol", tol, 0, 1)
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    frame = model_frame(formula, data, functions=functions, **options)
    return fit_frame(frame, Linear(tol=tol))


def glm(
    formula: str,
    data: Any,
    family: str | Family = "gaussian",
    *,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    start: ArrayLike | None = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
) -> Fit:
    """Fit a generalised linear model as R's `glm` does.

    `family` and `link` take R's names, and `variance` is for the quasi family. `start` holds
    starting coefficients. The other arguments are those of `lm` and of R's `glm.control`.
    """
    control = Control(
        check_number("epsilon", epsilon, strict=True), check_integer("maxit", maxit, 1)
    )
    kind = resolve_kind(family or "", link, variance, event, control)
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    frame = model_frame(formula, data, functions=functions, **options)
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
        design = build_design(frame, for_fit=True)
        estimate = kind.fit(response, design.matrix, _check_start(start, design), was_searched)
    except MemoryError:
        raise FeatreportError(
            f"There is not enough memory to fit this model to {len(frame):,} rows."
        ) from None
    fit = Fit(frame=frame, design=design, was_searched=was_searched, **vars(estimate))
    for array in (fit.estimates, fit.eta, fit.mu):
        array.flags.writeable = False
    merged = [response.event.sentence] if response.event and response.event.is_merged else []
    for message in () if quiet else (*merged, *fit.warnings):
        warn(message)
    return fit


def fit_like(fit: Fit, frame: ModelFrame, *, quiet: bool = False) -> Fit:
    """A fit of another frame, with this fit's kind and settings."""
    start = fit.start if frame.terms is fit.frame.terms else None
    return fit_frame(frame, fit.kind, start=start, quiet=quiet, was_searched=fit.was_searched)


def check_fit(value: Any, function: str) -> Fit:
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
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.shape != (len(design.columns),) or not np.isfinite(values).all():
        raise FeatreportError(f"start needs a number for each of {listing(design.columns, 12)}.")
    return values


def refit(fit: Fit, formula: str | None, data: Any, changes: dict[str, Any]) -> Fit:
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
    data = fit.frame.data if data is None else data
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
    return function(terms, data, **arguments)  # type: ignore[arg-type]
