"""The figure that `step` minimises: R's `extractAIC`, or another criterion."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featreport.comparison.criteria import Scoring
from featreport.core.arrays import Floats
from featreport.models.criteria import information
from featreport.numerics.distributions import ratio
from featreport.selection.generalized_submodels import GeneralizedSubmodels
from featreport.selection.stepwise.moves import Mover, Moves

COLUMN_NAMES = {
    "aic": "AIC",
    "bic": "AIC",  # as R heads it, whatever the penalty
    "aicc": "AICc",
    "mallows_cp": "Cp",
    "adj_r_squared": "Adj. R2",
}


@dataclass(frozen=True, eq=False)
class StepScores:
    criterion: str
    k: float | None  # None for a criterion that is not R's AIC with some penalty
    scoring: Scoring
    mover: Mover

    def of_model(self, model: Any) -> float:
        """The figure that heads a round."""
        if self.k is None:
            return float(self.scoring.score(self.criterion, model.deviance, model.rank))
        response, models = self.scoring.response, self.mover.models
        edf = self.equivalent_df(model)
        if response.family is None:
            return float(self._misfit(model.deviance, 1) + self.k * edf)
        mu = None
        if isinstance(models, GeneralizedSubmodels) and response.has_fractional_counts:
            mu = response.family.mean(models.predictor(model))
        loglik = response.log_likelihood(model.deviance, mu)
        aic = information("aic", loglik, response.parameters(model.rank), response.nobs)
        return float(aic + (self.k - 2) * edf)

    def equivalent_df(self, model: Any) -> int:
        """R counts each row of zero weight as a parameter here, which changes no choice."""
        response = self.scoring.response
        return int(model.rank + len(response.y) - response.nobs)

    def of_moves(self, moves: Moves, model: Any, value: float) -> Floats:
        """The figures of a round's table, given the current model and its figure."""
        if self.k is None:
            return np.asarray(self.scoring.score(self.criterion, *moves))
        family = self.scoring.response.family
        # R holds a glm's dispersion at the current model's, so a refit may score differently.
        scaled = family and family.estimates_dispersion and not family.is_linear
        values = self._misfit(moves.deviances, model.dispersion if scaled else 1)
        values += self.k * moves.ranks
        with np.errstate(invalid="ignore"):
            return values if family is None else np.append(0, values[1:] - values[0]) + value

    def _misfit(self, deviance: Any, dispersion: float) -> Any:
        response = self.scoring.response
        if response.distribution.name != "gaussian":
            return ratio(deviance, dispersion)
        with np.errstate(divide="ignore"):
            return len(response.y) * np.log(deviance / len(response.y))
