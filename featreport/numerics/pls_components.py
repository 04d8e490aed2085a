"""PLS components with NIPALS weights, for several sets of training rows at once.

The predictors are never deflated or rescaled. Each model centres by treating the constant as its
first score, and scales by multiplying its weights, so that one product with the shared predictors
advances every model by a component. Arrays hold a variable, or a model, in each row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from featreport.arrays import Bools, Floats
from featreport.numerics.blocks import map_blocks, one_blas_thread

_RANK_TOLERANCE = 1e-7  # as in lm: a score this much smaller than its parts is aliased
_UNCORRELATED = 1e-14
_BLOCK_CELLS = 2**16
_LEAST_SHARED_CELLS = 2**21
_SHARES = 8


@dataclass(frozen=True, eq=False)
class Rows:
    """Centred data, or any rotation of its rows. `ones` is what the constant column became."""

    x: Floats
    y: Floats
    ones: Floats


@dataclass(frozen=True, eq=False)
class Component:
    """One component of each model. It is all zeros for a model that has none left."""

    found: Bools
    weights: Floats  # of unit length
    score_norm: Floats
    # Products of the unit-length score with the scaled predictors, and with the responses.
    x_products: Floats
    y_products: Floats
    held_out_squares: Floats  # the squared error on the other rows, with the components so far


def components(rows: Rows, training: Floats, count: int, scale: bool) -> Iterator[Component]:
    """Component 0 (the mean) and up to `count` more. `training` holds a 0/1 row for each model."""
    models, held_out = len(training), 1 - training
    # Scores cover all rows, but are orthonormal on the training rows.
    scores = np.empty((models, count + 1, len(rows.ones)))
    scores[:, 0] = rows.ones / np.sqrt(training @ rows.ones**2)[:, None]
    x_norms = _centred_norms(rows.x, training, scores[:, 0])
    y_norms = _centred_norms(rows.y, training, scores[:, 0])
    factors = _divide(1.0, x_norms) if scale else (x_norms > 0).astype(float)
    x_norms *= factors

    residuals = np.repeat(rows.y[None], models, axis=0)
    y_products = _remove(residuals, scores[:, :1], training)[:, :, 0]
    _remove(residuals, scores[:, :1], training)
    cross = _products((residuals * training[:, None]).reshape(-1, len(rows.ones)), rows.x)
    cross = cross.reshape(models, len(rows.y), -1) * factors[:, None]
    found, nothing = np.ones(models, bool), np.zeros_like(factors)
    errors = _squares(residuals, held_out)
    yield Component(found, nothing, np.zeros(models), nothing, y_products, errors)

    for k in range(1, count + 1):
        # What is left of a product that has been fitted is rounding, and must not steer.
        cross *= np.abs(cross) > _UNCORRELATED * x_norms[:, None] * y_norms[:, :, None]
        weights = _leading_direction(cross)
        score = _combinations(weights * factors, rows.x)[:, None]
        for _ in range(2):  # a second pass restores the orthogonality that rounding took
            _remove(score, scores[:, :k], training)
        norm = np.sqrt(_squares(score, training))
        found = found & (norm > _RANK_TOLERANCE * np.linalg.norm(weights * x_norms, axis=1))
        if not found.any():
            return
        scores[:, k] = score[:, 0] * _divide(found, norm)[:, None]
        x_products = _products(scores[:, k] * training, rows.x) * factors
        y_products = _remove(residuals, scores[:, k : k + 1], training)[:, :, 0]
        cross -= y_products[:, :, None] * x_products[:, None]
        errors = _squares(residuals, held_out)
        yield Component(found, weights, norm, x_products, y_products, errors)


def _products(vectors: Floats, variables: Floats) -> Floats:
    return np.hstack(_in_shares(lambda part: vectors @ variables[part].T, variables))


def _combinations(weights: Floats, variables: Floats) -> Floats:
    return np.sum(_in_shares(lambda part: weights[:, part] @ variables[part], variables), axis=0)


def _in_shares(work: Callable[[slice], Floats], variables: Floats) -> list[Floats]:
    """BLAS's own threads spin while they wait, which makes short products crawl on busy cores."""
    if variables.size < _LEAST_SHARED_CELLS:
        with one_blas_thread():
            return [work(slice(None))]
    return map_blocks(work, len(variables), -(-len(variables) // _SHARES))


def _remove(vectors: Floats, scores: Floats, training: Floats) -> Floats:
    """Take from `vectors` their fit to `scores` on the training rows; return its coefficients."""
    coefficients = (vectors * training[:, None]) @ scores.transpose(0, 2, 1)
    vectors -= coefficients * scores if scores.shape[1] == 1 else coefficients @ scores
    return coefficients


def _squares(vectors: Floats, counted: Floats) -> Floats:
    return np.einsum("mvi,mvi,mi->m", vectors, vectors, counted)


def _leading_direction(cross: Floats) -> Floats:
    """The first singular vector over the predictors, signed by the response that it serves most."""
    if cross.shape[1] == 1:
        direction = cross[:, 0]
    else:
        mix = np.linalg.eigh(cross @ cross.transpose(0, 2, 1)).eigenvectors[:, :, -1]
        leader = np.abs(mix).round(9).argmax(axis=1)
        mix *= np.sign(mix[np.arange(len(mix)), leader])[:, None]
        direction = (mix[:, None] @ cross)[:, 0]
    return _divide(direction, np.linalg.norm(direction, axis=1, keepdims=True))


def _centred_norms(variables: Floats, training: Floats, constant: Floats) -> Floats:
    """The norm of each variable about each model's own mean; exactly 0 where it is constant."""
    constant = constant * training
    step = max(1, _BLOCK_CELLS // variables.shape[1])
    raw = np.hstack(map_blocks(lambda j: training @ (variables[j] ** 2).T, len(variables), step))
    means = _products(constant, variables)
    centred = raw - means**2
    # The difference loses its digits when the held-out rows carry nearly all of the variation.
    for model, j in np.argwhere(centred < 1e-3 * raw):
        deviations = variables[j] * training[model] - means[model, j] * constant[model]
        deviations -= (deviations @ constant[model]) * constant[model]
        squares = deviations @ deviations
        centred[model, j] = squares if squares > 1e-26 * raw[model, j] else 0
    return np.sqrt(centred)


def _divide(top: Floats | float, bottom: Floats) -> Floats:
    """The quotient, with 0 for a division by 0."""
    return top / np.where(bottom > 0, bottom, np.inf)
