"""The criteria for choosing a model, each defined once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_choice
from featreport.core.glossary import statistic
from featreport.models.kinds.response import Response
from featreport.models.submodels import FullModel
from featreport.numerics.distributions import ratio
lazy from featreport.models.fit import Fit

LIKELIHOOD_CRITERIA = ("aic", "aicc", "bic")
CRITERIA = ("adj_r_squared", "mallows_cp", *LIKELIHOOD_CRITERIA)
# For overdispersed counts, each likelihood criterion has a form that allows for that.
QUASI_FORMS = {name: f"q{name}" for name in LIKELIHOOD_CRITERIA}
QUASI_CRITERIA = tuple(QUASI_FORMS.values())
# Other spellings that users try. Everything that ranks by Cp means Mallows'.
_ALIASES = {"cp": "mallows_cp", "adjr2": "adj_r_squared", "adj_r2": "adj_r_squared"}
_CLEAR_MARGIN = 2
OWN_SCALES = "Each model estimates its own theta, so their R² values do not compare."


def check_criterion(criterion: object, also: tuple[str, ...] = ()) -> str:
    name = criterion.lower() if isinstance(criterion, str) else None
    allowed = CRITERIA + QUASI_CRITERIA + also
    return check_choice("criterion", _ALIASES.get(name or "", name or criterion), allowed)


def uses_likelihood(criterion: str) -> bool:
    return criterion in LIKELIHOOD_CRITERIA + QUASI_CRITERIA


def information(criterion: str, loglik: Floats | float, parameters: Floats, nobs: float) -> Floats:
    """AIC, AICc or BIC. AICc is infinite for a model with too few rows to correct."""
    if criterion == "bic":
        return np.asarray(np.log(nobs) * parameters - 2 * loglik)
    aic = 2 * parameters - 2 * loglik
    if criterion == "aic":
        return aic
    room = np.maximum(nobs - parameters - 1, 0)
    with np.errstate(invalid="ignore"):
        return np.asarray(aic + ratio(2 * parameters * (parameters + 1), room))


def quasi_information(
    criterion: str, loglik: Floats | float, parameters: Floats, nobs: float, full: FullModel
) -> Floats:
    """As in MuMIn, a dispersion above 1 divides the log-likelihood and counts as a parameter."""
    scale = max(full.spread.pearson, 1)
    return information(criterion[1:], loglik / scale, parameters + (scale > 1), nobs)


def fit_information(criterion: str, fit: Fit, full: FullModel | None = None) -> float:
    """`full` is for the quasi forms."""
    figures = (fit.loglik, fit.kind.parameters(fit.rank), fit.kind.likelihood_nobs(fit.response))
    if full and criterion in QUASI_CRITERIA:
        return float(quasi_information(criterion, *figures, full))
    return float(information(criterion, *figures))


def extract_aic(response: Response, deviance: float, loglik: float, rank: int, k: float) -> float:
    """R's `extractAIC`."""
    misfit = response.kind.extract_aic(response, deviance, loglik, rank)
    return misfit + k * equivalent_df(response, rank)


def equivalent_df(response: Response, rank: int) -> int:
    """R counts each row of zero weight as a parameter here, which changes no choice."""
    return int(rank + len(response.y) - response.nobs)


def aic_of_moves(
    response: Response, deviances: Floats, ranks: Ints, dispersion: float, k: float, current: float
) -> Floats:
    """R's AIC for a model and its neighbours, which in a glm all take the model's dispersion."""
    misfit = response.family.misfit(deviances, len(response.y), dispersion)
    return response.kind.anchored(misfit + k * ranks, current)


def mallows(deviance: Floats | float, rank: Ints | int, full: FullModel) -> Floats:
    """Measured from the full model, whose Cp is its rank. For an lm that is RSS / s² - N + 2p."""
    return np.asarray(ratio(deviance - full.deviance, full.dispersion) + 2 * rank - full.rank)


def adjust_r_squared(r_squared: Floats | float, df_null: int, df_residual: ArrayLike) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(1 - (1 - r_squared) * np.divide(df_null, df_residual))


def as_loss(criterion: str, values: ArrayLike) -> Floats:
    """A criterion's values turned so that lower is better."""
    return np.asarray(values, dtype=float) * (-1 if statistic(criterion).better == "higher" else 1)


def deltas(criterion: str, values: ArrayLike) -> Floats:
    """How far each value is from the best. A difference that is only rounding error is 0."""
    loss = as_loss(criterion, values)
    least = np.fmin.reduce(loss)
    with np.errstate(invalid="ignore"):
        return np.where(loss - least < 1e-13 * abs(least), 0.0, loss - least)


def is_too_close(criterion: str, best: float, gap: float, nobs: int) -> bool:
    """Whether a margin is under the usual 2 on the scale of AIC."""
    if criterion == "adj_r_squared":
        gap = nobs * np.log1p(ratio(gap, 1 - best))
    return bool(gap < _CLEAR_MARGIN)


def akaike_weights(delta: Floats) -> Floats:
    evidence = np.exp(-delta / 2)
    return np.asarray(ratio(evidence, np.nansum(evidence)))


@dataclass(frozen=True, eq=False)
class Scoring:
    """Scores any number of models of one response from their deviances and ranks alone."""

    response: Response
    intercept: bool
    full: FullModel = FullModel(np.nan, 0, np.nan)  # noqa: RUF009

    @cached_property
    def null_deviance(self) -> float:
        return self.response.kind.null_deviance(self.response, self.intercept)

    def default(self, criterion: str) -> str:
        """A likelihood criterion in the form that suits the counts."""
        return QUASI_FORMS[criterion] if self.full.spread.is_excessive else criterion

    def check_defined(self, criterion: str) -> None:
        family, label = self.response.family, statistic(criterion).label
        if criterion == "mallows_cp" and not self.full.dispersion > 0:
            raise FeatreportError(
                "Mallows' Cp needs the full model's estimate of the noise, but the full model fits "
                'exactly. Use criterion="bic" or "aicc".'
            )
        if uses_likelihood(criterion) and not self.response.has_likelihood:
            cause = "rows of zero weight" if family.is_normal else "counts that are not whole"
            flaw = f" with {cause}" if family.has_likelihood else ""
            raise FeatreportError(
                f"{label} is not defined for a {family.name} glm{flaw}. "
                'Use criterion="mallows_cp" or "adj_r_squared".'
            )
        if criterion in QUASI_CRITERIA and not family.has_quasi_form:
            raise FeatreportError(f"{label} is for binomial and Poisson models.")
        if criterion == "adj_r_squared" and self.response.kind.estimates_shape:
            raise FeatreportError(f'{OWN_SCALES} Use criterion="aic" or "bic".')

    def score(self, criterion: str, deviance: Floats | float, rank: Ints | int) -> Floats:
        """Any criterion, or "r_squared"."""
        response, kind = self.response, self.response.kind
        if uses_likelihood(criterion):
            loglik = kind.log_likelihood(response, deviance)
            figures = (loglik, kind.parameters(rank), kind.likelihood_nobs(response))
            if criterion in QUASI_CRITERIA:
                return quasi_information(criterion, *figures, self.full)
            return information(criterion, *figures)
        if criterion == "mallows_cp":
            return mallows(deviance, rank, self.full)
        if kind.estimates_shape:
            return np.full(np.shape(deviance), np.nan)
        constants = self.intercept * response.equations
        r_squared = np.where(rank > constants, 1 - ratio(deviance, self.null_deviance), 0.0)
        if criterion == "r_squared":
            return r_squared
        df_residual = np.where(response.df > rank, response.df - rank, np.nan)
        return adjust_r_squared(r_squared, response.df - constants, df_residual)
