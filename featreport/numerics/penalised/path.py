"""A fitted path."""

from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Path:
    """One model for each lambda, in the units of `x`. Only columns that ever enter are stored."""

    lambdas: Floats  # falling
    columns: Ints  # of `x`, rising
    coef: Floats  # lambdas by `columns`
    origin: Floats  # of `columns`. Predictions start there, so that timestamps lose no digits.
    level: Floats  # the linear predictor at `origin`, for each lambda
    sizes: Ints  # the penalised groups in each model
    deviance_ratio: Floats  # the share of the null deviance explained, on the training rows
    converged: Bools
    refits: Path | None = None  # the same columns without the penalty, if asked for

    @property
    def intercepts(self) -> Floats:
        return self.level - self.coef @ self.origin

    def dense(self, width: int) -> Floats:
        """The coefficients of all `width` columns of `x`, with a row for each lambda."""
        coef = np.zeros((len(self.lambdas), width))
        coef[:, self.columns] = self.coef
        return coef

    def predict(self, x: Floats, offset: Floats | None = None) -> Floats:
        """Linear predictors, rows by lambdas, for an `x` that has all the columns."""
        eta = (x[:, self.columns] - self.origin) @ self.coef.T + self.level
        return eta if offset is None else eta + offset[:, None]

    def blend(self, gamma: float) -> Path:
        """The relaxed lasso: `gamma` parts of this path to `1 - gamma` parts of its refits.

        The deviance ratios are blended too, which is exact only at 0 and 1.
        """
        if gamma == 1:
            return replace(self, refits=None)
        if self.refits is None:
            raise ValueError("The path was fitted without relax=True.")
        mixed = {
            name: gamma * getattr(self, name) + (1 - gamma) * getattr(self.refits, name)
            for name in _INTERPOLATED
        }
        return replace(self, refits=None, converged=self.converged & self.refits.converged, **mixed)

    def at(self, lambdas: Floats) -> Path:
        """The path at other lambdas, as glmnet reads it: linear between steps, level beyond.

        Between two steps, the size is the larger of theirs.
        """
        lambdas = np.asarray(lambdas, dtype=float)
        place = np.interp(-lambdas, -self.lambdas, np.arange(len(self.lambdas)))
        before, after = np.floor(place).astype(int), np.ceil(place).astype(int)

        def between(values: Floats) -> Floats:
            return values[before] + ((values[after] - values[before]).T * (place - before)).T

        return replace(
            self,
            lambdas=lambdas,
            sizes=np.maximum(self.sizes[before], self.sizes[after]),
            converged=self.converged[before] & self.converged[after],
            refits=self.refits and self.refits.at(lambdas),
            **{name: between(getattr(self, name)) for name in _INTERPOLATED},
        )


_INTERPOLATED = ("coef", "level", "deviance_ratio")
