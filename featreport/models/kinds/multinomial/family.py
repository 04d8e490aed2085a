"""The multinomial family. Its arrays are laid out as (..., classes, rows), with every class."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from featreport.core.arrays import Floats
from featreport.models.kinds.families import Family

_LEAST = float(np.finfo(float).tiny)  # so that a class ruled out wrongly has a finite loss


@dataclass(frozen=True)
class MultinomialFamily(Family):
    name: str = "multinomial"
    link: str = "logit"
    variance_name: str = "multinomial"

    def __str__(self) -> str:
        return self.name

    @property
    def estimates_dispersion(self) -> bool:
        return False

    @property
    def has_quasi_form(self) -> bool:
        return True

    @property
    def is_bounded(self) -> bool:
        return True

    @property
    def is_canonical(self) -> bool:
        return True

    @property
    def mean_range(self) -> tuple[float, float]:
        return 0, 1

    def scale_name(self, response: str) -> str:
        return "the log odds against the first class"

    def predictor(self, mu: Floats) -> Floats:
        """One of the predictors that give these means: any constant may be added to a row's."""
        with np.errstate(divide="ignore"):
            return np.log(mu)

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            odds = eta - eta.max(axis=-2, keepdims=True)
            np.exp(odds, out=odds)
            odds /= odds.sum(axis=-2, keepdims=True)
            return np.asarray(np.maximum(odds, _LEAST, out=odds))

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        """Of each class's mean in its own predictor."""
        return self.variance(mu)

    def variance(self, mu: Floats) -> Floats:
        return np.maximum(mu * (1 - mu), _LEAST)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        """Each class's part of its row's deviance, which is minus twice its log-likelihood."""
        return np.asarray(-2 * special.xlogy(y, mu))

    def is_valid(self, eta: Floats, mu: Floats) -> bool:
        return bool(np.isfinite(eta).all())


MULTINOMIAL = MultinomialFamily()
