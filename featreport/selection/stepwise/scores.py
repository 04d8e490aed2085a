"""The figure that `step` minimises: R's `extractAIC`, or another criterion."""

from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.glossary import statistic
from featreport.models.criteria import Scoring, aic_of_moves, extract_aic
from featreport.models.submodels import Submodel
from featreport.selection.stepwise.moves import Mover, Moves

# R heads the column "AIC" whatever the penalty.
_HEADINGS = {"bic": "AIC", "mallows_cp": "Cp", "adj_r_squared": "Adj. R2"}


@dataclass(frozen=True, eq=False)
class StepScores:
    criterion: str
    k: float | None  # None for a criterion that is not R's AIC with some penalty
    scoring: Scoring
    mover: Mover

    @property
    def heading(self) -> str:
        return _HEADINGS.get(self.criterion, statistic(self.criterion).label)

    def of_model(self, model: Submodel) -> tuple[float, float]:
        """The figure that heads a round, and the same as `AIC()` and the rest would give it."""
        if self.k is None:
            value = float(self.scoring.score(self.criterion, model.deviance, model.rank))
            return value, value
        response, loglik = self.scoring.response, self.mover.models.log_likelihood(model)
        usual = float(self.k * response.kind.parameters(model.rank) - 2 * loglik)
        return extract_aic(response, model.deviance, loglik, model.rank, self.k), usual

    def of_moves(self, moves: Moves, model: Submodel, value: float) -> Floats:
        """The figures of a round's table, given the current model and its figure."""
        if self.k is None:
            return np.asarray(self.scoring.score(self.criterion, *moves))
        response = self.scoring.response
        scale = model.dispersion if response.family.estimates_dispersion else 1
        return aic_of_moves(response, *moves, scale, self.k, value)
