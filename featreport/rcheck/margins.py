"""How far R's values may lie from ours.

Margins follow from the data and from R's answer. Were they to follow from our estimates, deviance
or warnings, a fault in those could excuse itself.
"""

import math
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.fit import Fit
from featreport.rcheck.live.session import Answer

_ROUNDING = 100 * float(np.finfo(float).eps)
_UNSETTLED_ROUNDING = 1e-4
_UNSETTLED_ITERATIONS = 13  # scoring that has a maximum to find seldom needs half as many
_FROM_RESIDUALS = (
    "std_error",
    "statistic",
    "p_value",
    "sigma",
    "dispersion",
    "f_statistic",
    "r_squared",
    "adj_r_squared",
)
_LIKELIHOODS = ("loglik", "aic", "bic")
NEAR_MAXIMUM = 1e-5  # MASS and nnet stop near the likelihood's maximum, and not at it
_MAXIMUM_FLOORS = {"statistic": 1.0, "deviance": 0.1, "null_deviance": 0.1, "loglik": 0.1}
_COEFFICIENTS = ("estimate", "std_error", "statistic", "p_value")

# Two refits of a glm, each stopped at a change of 1e-8, differ by this much.
ITERATED = 1e-6


@dataclass(frozen=True)
class Margin:
    """A difference is measured against `scale`, which 0 makes an exact match.

    `rounding` is the share of it that rounding alone can cause in either program.
    """

    scale: float
    rounding: float = 0.0


@dataclass(frozen=True, eq=False)
class Problem:
    """What the data and the call say of a model's rounding, before anything is estimated."""

    triangle: Floats  # of the weighted columns that are not aliased
    response_size: float  # the deviance is a difference of sums about this large
    is_sum_of_squares: bool
    estimates_dispersion: bool

    @classmethod
    def of(cls, fit: Fit) -> Problem:
        # Should R alias other columns than these, the check fails whatever the margins.
        y, weights, family = fit.response.y, fit.response.full_weights, fit.family
        y = y[:, 0] if fit.classes else y
        columns = fit.design.matrix[:, fit.column_solution.kept] * np.sqrt(weights)[:, None]
        variance = family.variance(np.average(y, weights=weights, keepdims=True)).item()
        return cls(
            np.asarray(np.linalg.qr(columns, mode="r")),
            float(weights @ y**2 / variance) if variance > 0 else float(weights.sum()),
            family.variance_name == "constant",
            family.estimates_dispersion,
        )

    @property
    def condition(self) -> float:
        if not self.triangle.size:
            return 1.0
        return float(np.linalg.cond(self.triangle / np.linalg.norm(self.triangle, axis=0)))

    @property
    def rounding(self) -> float:
        return _ROUNDING * self.condition


def iteration_rounding(answer: Answer) -> float:
    """Where R's estimates never settle, each iteration magnifies the last one's rounding."""
    is_long = answer.values.get("iterations", 0) >= _UNSETTLED_ITERATIONS
    has_warned = any(message.startswith("glm.fit") for message in answer.warnings)
    return _UNSETTLED_ROUNDING if is_long or has_warned else 0.0


def p_value_scale(p_value: float) -> float:
    """Far out in the tail, a small change in a statistic is a larger one in its p-value."""
    p_value = max(p_value, 1e-290)  # the programs underflow to zero at different points
    return p_value * max(1, -2 * math.log(p_value))


def fit_margins(problem: Problem, answer: Answer) -> dict[str, Margin]:
    values = answer.values
    nobs, deviance = values.get("nobs", 0), values.get("deviance", math.inf)
    # Below `noise`, a deviance begins to lose digits to rounding, and so does all that rests on it.
    noise = problem.response_size * (1e-11 if problem.is_sum_of_squares else 1e-6)
    loss = noise / deviance if deviance > 0 else math.inf
    loss = math.sqrt(loss) if problem.is_sum_of_squares else loss
    residual_rounding = max(problem.rounding, 1e-8) * loss if problem.estimates_dispersion else 0
    deviance_floor = math.sqrt(noise * (abs(deviance) + noise)) if deviance < math.inf else 0
    floors = {
        **dict.fromkeys(("statistic", "f_statistic", "r_squared", "adj_r_squared"), 1.0),
        **dict.fromkeys(_LIKELIHOODS, nobs),
        "deviance": deviance_floor,
        "null_deviance": noise,
        **_estimate_floors(problem, answer),
    }
    margins = {}
    for name, value in values.items():
        kind = name.partition(":")[0]
        scale = float(np.fmax(abs(value), floors.get(name, floors.get(kind, 0))))
        if kind in ("nobs", "df_residual", "iterations"):
            scale = 0
        elif kind == "p_value":
            scale = p_value_scale(value)
        rests_on_residuals = kind in _FROM_RESIDUALS or kind in _LIKELIHOODS
        margins[name] = Margin(scale, residual_rounding if rests_on_residuals else 0)
    return margins


def _estimate_floors(problem: Problem, answer: Answer) -> dict[str, float]:
    """For each coefficient, a size that is negligible: it may be zero but for rounding."""
    estimates = {
        name: value
        for name, value in answer.values.items()
        if name.startswith("estimate: ") and math.isfinite(value)
    }
    if not 0 < len(estimates) == problem.triangle.shape[1]:
        return {}
    reach = np.linalg.norm(np.linalg.inv(problem.triangle), axis=1)
    floors = 1e-4 * reach * np.linalg.norm(problem.triangle @ list(estimates.values()))
    # A standard error is such a size too, unless separation has made it vast.
    if not iteration_rounding(answer):
        names = (name.replace("estimate", "std_error", 1) for name in estimates)
        floors = np.fmax(floors, [answer.values.get(name, 0) for name in names])
    return dict(zip(estimates, floors, strict=True))


def maximum_margins(answer: Answer) -> dict[str, Margin]:
    """For MASS and nnet. R's side says if estimates run to infinity, and so stop anywhere."""
    margins, is_unsettled = {}, "no maximum" in answer.warnings
    for name, value in answer.values.items():
        kind = name.partition(":")[0]
        floor = _MAXIMUM_FLOORS.get(kind, 0.0)
        if kind == "estimate":
            floor = answer.values.get(name.replace("estimate", "std_error", 1), 0.0)
        scale = p_value_scale(value) if kind == "p_value" else float(np.fmax(abs(value), floor))
        if kind in ("nobs", "df_residual"):
            scale = 0
        margins[name] = Margin(scale, 1.0 if is_unsettled and kind in _COEFFICIENTS else 0.0)
    return margins
