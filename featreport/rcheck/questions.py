"""What is asked of R for a fit or a comparison, and our own answers to the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featreport.comparison.result import Comparison
from featreport.formula.design.coding import column_names
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Node
from featreport.models.fit import Fit
from featreport.models.printing.r_code import Translation, model_call
from featreport.rcheck.messages import encode_data, encode_tree
from featreport.rcheck.session import distinctly_named

_EPSILON = float(np.finfo(float).eps)
_UNSETTLED_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Quantity:
    """Our value. R's may differ by the tolerance times `scale`, which 0 makes an exact match."""

    value: float
    scale: float


@dataclass(frozen=True)
class Question:
    model: str  # its name in the table
    title: str  # what is asked, which identifies it in a recorded file
    request: dict[str, Any]
    ours: Mapping[str, Quantity]
    least_tolerance: float = 0.0
    outdated: tuple[str, ...] = ()  # quantities that R before 4.3 defines differently


def relative(value: float, floor: float = 0.0) -> Quantity:
    return Quantity(float(value), float(np.fmax(abs(value), floor)))


def encode_call(translation: Translation, tree: Node, *more: Node) -> dict[str, Any]:
    """A call, and the data that it and `more` need."""
    data = encode_data(translation, [tree, *more])
    return {"call": encode_tree(tree), "data": data, "text": deparse(tree, exact=True)}


def encode_model(fit: Fit) -> dict[str, Any]:
    translation = Translation(fit.frame)
    return encode_call(translation, model_call(fit, translation))


def r_column_names(fit: Fit) -> list[str]:
    translation, values = Translation(fit.frame), fit.frame.values
    labels = {label: translation.label(label) for label in fit.frame.terms.predictors}
    renamed = {new: values[old] for old, new in labels.items()}
    return [
        name
        for coding in fit.design.codings
        for name in column_names(tuple(replace(p, label=labels[p.label]) for p in coding), renamed)
    ]


def least_tolerance(fit: Fit) -> float:
    """The relative error that rounding alone can cause in either program."""
    if not fit.rank:
        return 0.0
    triangle = fit.solution.triangle
    condition = np.linalg.cond(triangle / np.linalg.norm(triangle, axis=0))
    # Where the estimates never settle, each iteration magnifies the last one's rounding.
    unsettled = fit.family is not None and any("non-integer" not in each for each in fit.warnings)
    return max(100 * _EPSILON * condition, _UNSETTLED_TOLERANCE * unsettled)


def ask_fit(fit: Fit, name: str) -> Question:
    summary, glance, names = fit.summary(), fit.glance().iloc[0], r_column_names(fit)
    estimate, error, statistic, p_value = summary.table.T
    # Below `noise`, a deviance begins to lose digits to rounding, and so does all that rests on it.
    y, weights = fit.response.y, fit.response.full_weights
    noise = 1e-11 * float(weights @ y**2) if fit.distribution.is_linear else 1e-5
    is_exact = fit.deviance <= 1e-11 * noise and fit.distribution.estimates_dispersion

    def from_residuals(value: float, floor: float = 0) -> Quantity:
        if is_exact:
            return Quantity(value, np.inf)
        loss = np.sqrt(noise / max(fit.deviance, 1e-11 * noise))
        return Quantity(value, relative(value, floor).scale * (1 + loss))

    columns = {
        "estimate": map(relative, estimate, np.fmax(error, _negligible(fit))),
        "std_error": map(from_residuals, error),
        "statistic": map(from_residuals, statistic, np.ones(len(names))),
        "p_value": map(
            from_residuals, p_value, p_value * np.nan_to_num(statistic, posinf=0, neginf=0) ** 2
        ),
    }
    figures = {key: Quantity(glance[key], 0) for key in ("nobs", "df_residual")}
    figures["deviance"] = relative(fit.deviance, np.sqrt(noise) * np.sqrt(fit.deviance + noise))
    figures |= {key: from_residuals(glance[key], fit.nobs) for key in ("loglik", "aic", "bic")}
    if fit.family is None:
        figures["sigma"] = from_residuals(fit.sigma)
        figures["r_squared"] = from_residuals(summary.r_squared, 1)
        figures["adj_r_squared"] = from_residuals(summary.adj_r_squared, 1)
        figures["f_statistic"] = from_residuals(glance["statistic"], 1)
    else:
        figures["null_deviance"] = relative(fit.null_deviance, noise)
        figures["dispersion"] = from_residuals(fit.dispersion)
        figures["iterations"] = Quantity(fit.iterations, 0)
    pairs = [
        (f"{key}: {label}", quantity)
        for key, column in columns.items()
        for label, quantity in zip(names, column, strict=True)
    ]
    model, ours = encode_model(fit), distinctly_named(pairs) | figures
    outdated = ("r_squared", "adj_r_squared", "f_statistic") * (fit.response.offset is not None)
    request = {"kind": "fit", "model": model}
    return Question(name, model["text"], request, ours, least_tolerance(fit), outdated)


def _negligible(fit: Fit) -> np.ndarray:
    """For each coefficient, a size that would barely move the linear predictor."""
    reach = np.linalg.norm(fit.solution.inverse, axis=1) * np.linalg.norm(fit.solution.effects)
    return fit.solution.spread(1e-4 * reach)


def ask_comparison(comparison: Comparison) -> Iterator[Question]:
    table, fits = comparison.table, comparison.fits
    full = comparison.full and encode_model(comparison.full)
    for name, fit in fits.items():
        asked, row = ask_fit(fit, name), table.loc[name]
        yield asked
        request = {"kind": "ranking", "model": asked.request["model"], "full": full}
        ours = {"aicc": relative(row["aicc"], fit.nobs)}
        title = f"criteria of {asked.title}"
        if full:
            ours["mallows_cp"] = relative(row["mallows_cp"], fit.nobs)
            title += f" within {full['text']}"
        if isinstance(versus := row.get("versus"), str):
            request |= {"smaller": encode_model(fits[versus]), "test": row["test"]}
            ours["nested p_value"] = Quantity(row["p_value"], row["p_value"] * fit.nobs)
            title += f" against {request['smaller']['text']}"
        yield Question(name, title, request, ours, asked.least_tolerance)
