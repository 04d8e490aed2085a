"""Predictions, with their standard errors and intervals."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, check_number, counted, warn
from featreport.core.inputs import Data, PerRow
from featreport.formula.columns import Columns
from featreport.formula.design.arguments import numeric_argument, row_argument
from featreport.formula.design.new_data import NewRows, code_new_rows, own_rows, predicted_by_blocks
from featreport.formula.evaluation import Evaluator
from featreport.numerics.distributions import critical_value, ratio
from featreport.numerics.levels.matrix import Matrix
lazy from featreport.models.fit import Fit


@np.errstate(over="ignore", invalid="ignore")  # as in R, new rows may hold infinities
def predict(
    fit: Fit,
    new: Data | Columns | None,
    kind: str | None,
    interval: str | None,
    level: float,
    se_fit: bool,
    offset: PerRow | None,
    weights: PerRow | float | None,
) -> pd.Series | pd.DataFrame:
    kind = check_choice("type", kind or "link", ("link", "response", "terms"))
    interval = check_choice("interval", interval or "none", ("none", "confidence", "prediction"))
    level = check_number("level", level, 0, 1, strict=True)
    if interval == "prediction" and not fit.family.is_linear:
        raise FeatreportError('A glm has no prediction interval. Use interval="confidence".')
    if interval == "prediction" and fit.covariance.recipe:
        warn(
            f"The error of the mean is {fit.covariance.name}, but a prediction interval still "
            "takes the noise of a new row to be normal, with the model's variance."
        )
    if weights is not None and interval != "prediction":
        raise FeatreportError('weights go with interval="prediction".')
    if kind == "terms" and (se_fit or interval != "none"):
        raise FeatreportError('type="terms" gives no standard errors or intervals.')
    if new is not None and (new := Columns.of(new)).is_scanned:
        options: dict[str, Any] = {
            "kind": kind,
            "interval": interval,
            "level": level,
            "se_fit": se_fit,
        }
        each = partial(predict, fit, **options, offset=offset, weights=weights)
        return predicted_by_blocks(fit.frame, new, each, offset, weights)
    coef = np.nan_to_num(fit.estimates)
    rows, eta = linear_predictor(fit, new, offset, coef)
    if kind == "terms":
        return on_rows(_term_effects(fit, rows.stored, coef), rows)

    family = fit.family
    columns = {"fit": family.mean(eta) if kind == "response" else eta}
    if interval == "none" and not se_fit:
        return on_rows(columns, rows)["fit"].rename(None)
    variance = fit.covariance.variances(rows.stored)
    if interval != "none":
        noise = _noise(fit, new, weights, rows) if interval == "prediction" else 0
        reach = critical_value(level, fit.covariance.df) * np.sqrt(variance + noise)
        ends = [eta - reach, eta + reach]
        if kind == "response":
            ends = list(np.sort([family.mean(end) for end in ends], axis=0))
        columns["lwr"], columns["upr"] = ends
    if se_fit:
        stretch = abs(family.slope(eta, columns["fit"])) if kind == "response" else 1
        columns["se_fit"] = np.sqrt(variance) * stretch
    return on_rows(columns, rows)


def linear_predictor(
    fit: Fit, new: Data | Columns | None, offset: PerRow | None, coef: Floats
) -> tuple[NewRows, Floats]:
    if new is None:
        if offset is not None:
            raise FeatreportError("offset= goes with new data.")
        return own_rows(fit.frame, fit.design.stored), fit.eta
    rows = code_new_rows(fit.frame, fit.design.codings, new, offset, fit.design.coded)
    if fit.rank < len(coef):
        _warn_of_inestimable(fit, rows)
    eta = fit.kind.predictor(fit.response, rows.stored, coef)
    return rows, eta if rows.offset is None else eta + rows.offset


def _warn_of_inestimable(fit: Fit, rows: NewRows) -> None:
    doubtful = fit.response.inestimable(fit.design.stored, rows.stored, fit.kind.rank_tolerance)
    if len(names := rows.index[rows.complete][doubtful]):
        warn(
            "The fit has aliased coefficients, and the data do not determine the prediction for "
            f"{counted(len(names), 'row')}, first row {names[0]}."
        )


def _noise(
    fit: Fit, new: Data | Columns | None, weights: PerRow | float | None, rows: NewRows
) -> Floats | float:
    """The variance of a new observation."""
    if weights is not None:
        return np.asarray(ratio(fit.dispersion, _new_weights(fit, new, weights, rows)))
    if fit.response.weights is None:
        return fit.dispersion
    if new is None:
        return np.asarray(ratio(fit.dispersion, fit.response.weights))
    warn(
        "The fit is weighted. The prediction intervals are for new rows of weight 1; weights= "
        "gives others."
    )
    return fit.dispersion


def _new_weights(
    fit: Fit, new: Data | Columns | None, weights: PerRow | float, rows: NewRows
) -> Floats:
    """One number, or an expression or a value for each row of the data."""
    if isinstance(weights, Real):
        return np.array([check_number("weights", weights)])
    data = fit.frame.data if new is None else Columns.of(new)
    data.check()
    given = row_argument("weights", weights, data)
    assert given is not None
    evaluator = Evaluator(data, fit.frame.options.functions, fit.frame.state)
    values = numeric_argument("weights", given, evaluator)
    if (values < 0).any():
        raise FeatreportError("weights cannot be negative.")
    return np.asarray(values[fit.frame.rows if new is None else rows.complete])


def _term_effects(fit: Fit, matrix: Matrix, coef: Floats) -> dict[str, Floats]:
    """Each term's part of the linear predictor, centred if there is an intercept."""
    centres = fit.column_means * fit.frame.terms.intercept
    owners = (fit.design.assign == term for term in range(1, len(fit.frame.terms.terms) + 1))
    return {
        label: _centred(matrix[:, own], centres[own], coef[own])
        for label, own in zip(fit.frame.terms.labels, owners, strict=True)
    }


def _centred(part: Matrix, centres: Floats, coef: Floats) -> Floats:
    # Centring first keeps the digits of a column with a far origin. Dummies have none.
    return (part - centres) @ coef if isinstance(part, np.ndarray) else part @ coef - centres @ coef


def on_rows(columns: dict[str, Floats], rows: NewRows) -> pd.DataFrame:
    """Rows with a missing predictor get NaN."""
    values = np.full((len(rows.index), len(columns)), np.nan, order="F")
    for position, column in enumerate(columns.values()):
        values[rows.complete, position] = column
    return pd.DataFrame(values, rows.index.copy(), list(columns), copy=False)
