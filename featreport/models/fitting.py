"""`lm` and `glm`: from a formula and data to a fit."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_integer, check_number, listing, warn
from featreport.formula.design.arguments import FrameOptions
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.formula.design.matrix import Design, build_design
from featreport.formula.language.syntax import Node
from featreport.models.fit import Fit
from featreport.models.kinds.engines import fit_generalized, fit_linear
from featreport.models.kinds.families import Family, resolve_family
from featreport.models.kinds.links import EPSILON
from featreport.models.kinds.response import Response, read_response
from featreport.numerics.distributions import ratio
from featreport.numerics.irls import Control, IrlsFit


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
    return fit_frame(frame, None, tol=tol)


def glm(
    formula: str,
    data: Any,
    family: str | Family = "gaussian",
    *,
    link: str | None = None,
    variance: str | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    start: Any = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
) -> Fit:
    """Fit a generalised linear model as R's `glm` does.

    `family` and `link` take R's names, and `variance` is for the quasi family. `start` holds
    starting coefficients. The other arguments are those of `lm` and of R's `glm.control`.
    """
    chosen = resolve_family(family, link, variance)
    control = Control(
        check_number("epsilon", epsilon, strict=True), check_integer("maxit", maxit, 1)
    )
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    frame = model_frame(formula, data, functions=functions, **options)
    return fit_frame(frame, chosen, control=control, start=start)


def fit_frame(
    frame: ModelFrame,
    family: Family | None,
    *,
    tol: float = 1e-7,
    control: Control = Control(),  # noqa: B008
    start: Any = None,
    quiet: bool = False,
) -> Fit:
    """The lm (if `family` is None) or glm of a frame. With `quiet`, warnings are only recorded."""
    response = read_response(frame, family)
    try:
        design = build_design(frame, for_fit=True)
        if family is None:
            fit = _fit_linear(frame, design, response, tol)
        else:
            fit = _fit_generalized(frame, design, response, control, _check_start(start, design))
    except MemoryError:
        raise FeatreportError(
            f"There is not enough memory to fit this model to {len(frame):,} rows."
        ) from None
    for array in (fit.estimates, fit.eta, fit.mu):
        array.flags.writeable = False
    for message in () if quiet else fit.warnings:
        warn(message)
    return fit


def fit_like(fit: Fit, frame: ModelFrame, *, quiet: bool = False) -> Fit:
    """A fit of another frame, with this fit's family and settings."""
    start = fit.start if frame.terms is fit.frame.terms else None
    return fit_frame(frame, fit.family, tol=fit.tol, control=fit.control, start=start, quiet=quiet)


def check_fit(value: Any, function: str) -> Fit:
    if not isinstance(value, Fit):
        raise FeatreportError(
            f"{function}() needs a fit from lm() or glm(); got {type(value).__name__}."
        )
    return value


def _fit_linear(frame: ModelFrame, design: Design, response: Response, tol: float) -> Fit:
    solution, residuals, factor = fit_linear(response, design.matrix, tol)
    fitted = response.y - residuals
    df_residual = response.nobs - solution.rank
    perfect = df_residual and solution.rss < 1e-29 * (solution.effects @ solution.effects)
    return Fit(
        frame=frame,
        design=design,
        response=response,
        solution=solution,
        estimates=solution.spread(solution.coef[solution.kept]),
        eta=fitted,
        mu=fitted,
        working_weights=response.weights,
        deviance=solution.rss,
        dispersion=float(ratio(solution.rss, df_residual)),
        warnings=("essentially perfect fit: summary may be unreliable",) if perfect else (),
        factor=factor,
        raw_residuals=residuals,
        tol=tol,
        control=Control(),
    )


def _fit_generalized(
    frame: ModelFrame, design: Design, response: Response, control: Control, start: Floats | None
) -> Fit:
    outcome = fit_generalized(response, design.matrix, control, start)
    return Fit(
        frame=frame,
        design=design,
        response=response,
        solution=outcome.solution,
        estimates=outcome.solution.spread(outcome.coef[outcome.solution.kept]),
        eta=outcome.eta,
        mu=outcome.mu,
        working_weights=outcome.working_weights,
        deviance=outcome.deviance,
        dispersion=response.dispersion(outcome),
        warnings=tuple(_glm_warnings(response, outcome)),
        outcome=outcome,
        tol=control.tol,
        control=control,
        start=start,
        iterations=outcome.iterations,
        converged=outcome.converged,
    )


def _check_start(start: Any, design: Design) -> Floats | None:
    if start is None:
        return None
    try:
        values = np.array(start, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.shape != (len(design.columns),) or not np.isfinite(values).all():
        raise FeatreportError(f"start needs a number for each of {listing(design.columns, 12)}.")
    return values


def _glm_warnings(response: Response, outcome: IrlsFit) -> list[str]:
    assert response.family is not None
    family, messages = response.family, []
    if response.has_fractional_counts:
        messages.append(f"non-integer counts in a {family.name} glm; consider quasi{family.name}")
    if not outcome.converged:
        messages.append("glm.fit: algorithm did not converge")
    if outcome.halved:
        messages.append("glm.fit: algorithm stopped at boundary value")
    if family.variance_name not in ("mu", "mu(1-mu)"):
        return messages
    gap, earlier_gap = outcome.mu, outcome.previous_mu
    if family.variance_name == "mu(1-mu)":
        gap, earlier_gap = np.minimum(gap, 1 - gap), np.minimum(earlier_gap, 1 - earlier_gap)
    at_edge = (gap < 10 * EPSILON) & (response.full_weights > 0)
    if gap.min() < 10 * EPSILON:  # R says so only for binomial and poisson, not their quasi forms
        is_rate = family.variance_name == "mu"
        what = "rates numerically 0" if is_rate else "probabilities numerically 0 or 1"
        messages.append(f"glm.fit: fitted {what} occurred")
    # With every mean stuck at an edge, the deviance stops changing, which passes for convergence.
    if 2 * at_edge.sum() > response.nobs and (abs(response.y - outcome.mu)[at_edge] > 1e-3).any():
        return [
            *messages,
            "the iteration diverged, so these are not the best estimates; try start= with zeros",
        ]
    # R is silent when the deviance settles while means still race to the edge of their range.
    racing = (gap < 0.01) & (gap < 0.6 * earlier_gap) & (outcome.working_weights > 0)
    if racing.any() and (outcome.converged or gap.min() < 10 * EPSILON):
        messages.append(
            "separation: some rows are predicted perfectly, so some estimates are really "
            "infinite, and their standard errors and p-values mean nothing"
        )
    return messages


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
    if fit.family is None and "family" not in changes:
        return lm(terms, data, **arguments | {"tol": fit.tol} | changes)  # type: ignore[arg-type]
    settings = {"family": fit.family, "epsilon": fit.control.epsilon, "maxit": fit.control.maxit}
    return glm(terms, data, **arguments | settings | changes)  # type: ignore[arg-type]
