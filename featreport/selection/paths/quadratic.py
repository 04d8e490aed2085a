"""A model as weighted least squares on standardised columns, and refits of their leading sets."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from featreport.core.arrays import Bools, Floats, Ints
from featreport.models.kinds.response import Response
from featreport.numerics.penalised import CrossProducts
from featreport.numerics.quasi_newton import minimise_each
from featreport.selection.paths import outputs
from featreport.selection.paths.path import Path

_JITTER = 1e-11  # of each column's sum of squares, which shares a coefficient among aliased ones
_CONSTANT = 1e-28
_NEGLIGIBLE_DEVIANCE = 0.01  # in units of the dispersion
_BLOCK_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Exact for least squares. For other models it guides the search, and starts each refit."""

    response: Response  # of the training rows
    values: Floats | None  # a row for each column, as given; least squares needs none
    intercept: bool
    centre: Floats
    scale: Floats  # one over each column's spread, or 0 for a constant
    gram: Floats
    cross: Floats  # columns by outputs
    total: float
    level: Floats  # the working response's mean, for each output
    weight: float

    @classmethod
    def of_products(
        cls,
        response: Response,
        products: CrossProducts,
        intercept: bool,
        values: Floats | None = None,
    ) -> Quadratic:
        count = len(products.means) - len(outputs.observed(response))
        sums, means = products.sums, products.means * intercept
        if not intercept:
            sums = sums + products.weight * np.outer(products.means, products.means)
        variances = sums.diagonal()[:count] / products.weight
        varies = variances > _CONSTANT * means[:count] ** 2
        scale = varies / np.sqrt(np.where(varies, variances, 1))
        return cls(
            response=response,
            values=values,
            intercept=intercept,
            centre=means[:count],
            scale=scale,
            gram=sums[:count, :count] * scale * scale[:, None],
            cross=sums[:count, count:] * scale[:, None],
            total=float(sums.diagonal()[count:].sum()),
            level=means[count:],
            weight=products.weight,
        )

    @classmethod
    def of_rows(
        cls, response: Response, values: Floats, working: Working, intercept: bool
    ) -> Quadratic:
        products = CrossProducts.of(np.vstack([values, working.target]), working.weights)
        kept = None if response.family.is_linear else values
        return cls.of_products(response, products, intercept, kept)

    def heads(self, order: Ints, ends: Ints, ridge: Floats) -> Path:
        """Fits of the first so many columns in `order`, with each column's `ridge` penalty.

        A penalty of 1 weighs as much as one row in which the column has no effect.
        """
        order, per_row = order[: ends.max()], self.weight / self.response.nobs
        penalty = ridge[: len(order)] * per_row
        gram = self.gram[np.ix_(order, order)] + np.diag(penalty + _JITTER * self.weight)
        # With columns in this order, the fit of each head is the head of one triangular solve.
        inverse = lapack.dtrtri(lapack.dpotrf(gram, clean=True)[0])[0] if len(order) else gram
        held = np.arange(len(order)) < ends[:, None]
        effects = (self.cross[order].T @ inverse) * held[:, None]
        level = np.tile(self.level, (len(ends), 1))
        if self.values is not None:
            effects, level = self._iterate(order, inverse, penalty, held, effects, level)
        coef = effects @ inverse.T * self.scale[order]
        return Path(order, coef, level - coef @ self.centre[order])

    def _iterate(
        self,
        order: Ints,
        inverse: Floats,
        penalty: Floats,
        held: Bools,
        effects: Floats,
        level: Floats,
    ) -> tuple[Floats, Floats]:
        assert self.values is not None
        response, root, weights = self.response, np.sqrt(self.weight), self.response.full_weights
        values, centre, scale = self.values[order], self.centre[order], self.scale[order]
        stride = max(_BLOCK_CELLS // level.size, 256)
        blocks = [slice(at, at + stride) for at in range(0, len(weights), stride)]
        parts = [response.take(rows) for rows in blocks]
        shape = (-1, level.shape[1], len(order) + 1)

        def objective(points: Floats, which: Ints) -> tuple[Floats, Floats]:
            """Half the penalised deviance."""
            points = points.reshape(shape)
            standard = points[:, :, 1:] @ inverse.T
            coef = standard * scale
            path = Path(order, coef, points[:, :, 0] / root - coef @ centre)
            deviances, pull, sums = (standard**2 @ penalty).sum(axis=1), 0 * coef, 0 * path.level
            for rows, part in zip(blocks, parts, strict=True):
                eta = path.predictors(values[:, rows])
                if part.offset is not None:
                    eta += part.offset.T
                means = part.family.mean(eta)
                deviances += outputs.deviances_at(part, means) @ weights[rows]
                if not part.family.is_canonical:
                    deviances[~outputs.is_allowed(part, eta, means).all(axis=(1, 2))] = np.inf
                pulls = outputs.pulls_at(part, eta, means)
                if part.weights is not None:
                    pulls *= part.weights
                sums += pulls.sum(axis=2)
                pull += (pulls.reshape(sums.size, -1) @ values[:, rows].T).reshape(pull.shape)
            slope = standard * penalty - (pull - sums[:, :, None] * centre) * scale
            slopes = [
                -sums[:, :, None] / root * self.intercept,
                slope @ inverse * held[which, None],
            ]
            return np.nan_to_num(deviances / 2, nan=np.inf, posinf=np.inf), np.dstack(
                slopes
            ).reshape(len(which), -1)

        plain = np.zeros(shape[1:])
        plain[:, 0] = root * plain_level(response) * self.intercept
        starts = np.dstack([level[:, :, None] * root, effects]).reshape(len(level), -1)
        noise = self.total / response.nobs if response.family.estimates_dispersion else 1
        with np.errstate(all="ignore"):
            found = minimise_each(objective, starts, plain.ravel(), _NEGLIGIBLE_DEVIANCE * noise)
        found = found.reshape(shape)
        return found[:, :, 1:], found[:, :, 0] / root


def plain_level(response: Response) -> Floats:
    """For each output, nearly the intercept of the model with no terms."""
    level = response.family.predictor(outputs.typical_means(response))
    if response.offset is None:
        return level
    if response.family.ratio_key == "mean_ratio":  # the offset scales the mean, so this is exact
        top = response.offset.max()
        return (
            level
            - top
            - np.log(np.average(np.exp(response.offset - top), weights=response.weights))
        )
    return level - np.average(response.offset, axis=0, weights=response.weights)


@dataclass(frozen=True, eq=False)
class Working:
    """The regression of one scoring step from a linear predictor, which has no offset in it."""

    eta: Floats  # outputs by rows
    residuals: Floats  # likewise
    weights: Floats

    @classmethod
    def at(cls, response: Response, eta: Floats) -> Working:
        family = response.family
        whole = eta if response.offset is None else eta + response.offset.T
        means = outputs.usable_means(response, whole[None], outputs.range_seen(response))[0]
        slope = family.slope(whole, means)
        # Several outputs share the mean of their weights, so that one Gram matrix serves them all.
        weights = (slope**2 / family.variance(means)).mean(axis=0)
        residuals = outputs.pulls_at(response, whole, means) / weights
        return cls(eta, residuals, weights * response.full_weights)

    @property
    def target(self) -> Floats:
        return self.eta + self.residuals
