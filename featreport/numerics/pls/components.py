"""PLS components with NIPALS weights, for several sets of training rows at once.

The predictors are never deflated or rescaled. Each model centres by treating the constant as its
first score, and scales by multiplying its weights, so that one product with the shared predictors
advances every model by a component. Arrays hold a variable, or a model, in each row.

Errors depend on the predictors only through the products of the rows with each other. So for wide
data, a model that is needed only for its errors works on a small factor of that Gram matrix.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.threads import one_blas_thread
from featreport.numerics.linear.least_squares import safe_cholesky

_RANK_TOLERANCE = 1e-7  # as in lm: a score this much smaller than its parts is aliased
_UNCORRELATED = 1e-14
_BLOCK_CELLS = 2**16
_CELLS_PER_THREAD = 2**18

# Does work on slices of a length, and joins the answers along their last axis.
type Share = Callable[[Callable[[slice], Floats], int], Floats]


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


@contextmanager
def sharing(cells: int) -> Iterator[Share]:
    """BLAS's threads, as a pool of our own that lasts through many short products.

    BLAS's spin while they wait, which makes such products ten times slower on busy cores.
    """
    with one_blas_thread() as freed:
        threads = min(freed, cells // _CELLS_PER_THREAD)
        with ThreadPoolExecutor(max(threads - 1, 1)) as pool:

            def share(work: Callable[[slice], Floats], length: int) -> Floats:
                step = -(-length // max(threads, 1))
                others = pool.map(work, [slice(k, k + step) for k in range(step, length, step)])
                return np.concatenate([work(slice(step)), *others], axis=-1)

            yield share


def components(
    rows: Rows, training: Floats, count: int, scale: bool, share: Share, by_gram: bool = False
) -> Iterator[Component]:
    """Component 0 (the mean) and up to `count` more. `training` holds a 0/1 row for each model.

    With `by_gram`, the weights and `x_products` may be those of rotated predictors.
    """
    models, held_out = len(training), 1 - training
    # Scores cover all rows, but are orthonormal on the training rows.
    scores = np.empty((models, count + 1, len(rows.ones)))
    scores[:, 0] = rows.ones / np.sqrt(training @ rows.ones**2)[:, None]
    x_norms = _centred_norms(rows.x, training, scores[:, 0], share)
    y_norms = _centred_norms(rows.y, training, scores[:, 0], share)
    factors = _divide(1.0, x_norms) if scale else (x_norms > 0).astype(float)
    x_norms *= factors
    x, rounding = rows.x, _UNCORRELATED * x_norms[:, None] * y_norms[:, :, None]
    if by_gram and (own := _gram_factors(rows, factors, share)) is not None:
        x, x_norms = own, np.sqrt(np.einsum("mji,mji,mi->mj", own, own, training))
        # These have full rank, so every component exists, if only to leave the error as it is.
        factors, rounding = np.ones_like(x_norms), np.zeros(())
    across = x.swapaxes(-1, -2)

    residuals = np.repeat(rows.y[None], models, axis=0)
    y_products = _remove(residuals, scores[:, :1], training)[:, :, 0]
    _remove(residuals, scores[:, :1], training)
    cross = _product(residuals * training[:, None], across, share) * factors[:, None]
    found, nothing = np.ones(models, bool), np.zeros_like(factors)
    errors = _squares(residuals, held_out)
    yield Component(found, nothing, np.zeros(models), nothing, y_products, errors)

    for k in range(1, count + 1):
        # What is left of a product that has been fitted is rounding, and must not steer.
        cross *= np.abs(cross) > rounding
        weights = _leading_direction(cross)
        score = _product((weights * factors)[:, None], x, share)
        for _ in range(2):  # a second pass restores the orthogonality that rounding took
            _remove(score, scores[:, :k], training)
        norm = np.sqrt(_squares(score, training))
        found = found & (norm > _RANK_TOLERANCE * np.linalg.norm(weights * x_norms, axis=1))
        if not found.any():
            return
        scores[:, k] = score[:, 0] * _divide(found, norm)[:, None]
        x_products = _product((scores[:, k] * training)[:, None], across, share)[:, 0] * factors
        y_products = _remove(residuals, scores[:, k : k + 1], training)[:, :, 0]
        cross -= y_products[:, :, None] * x_products[:, None]
        errors = _squares(residuals, held_out)
        yield Component(found, weights, norm, x_products, y_products, errors)


def _product(left: Floats, right: Floats, share: Share) -> Floats:
    """Each model's vectors times its own matrix, or times the one that all share."""
    if right.ndim == 3:
        return left @ right
    stacked = left.reshape(-1, len(right))
    return share(lambda part: stacked @ right[:, part], right.shape[1]).reshape(*left.shape[:2], -1)


def _gram_factors(rows: Rows, factors: Floats, share: Share) -> Floats | None:
    """For each model, as many predictors as there are rows; None if that would cost digits."""
    count, step = len(rows.ones), max(1, _BLOCK_CELLS // len(rows.ones))

    def grams(models: slice) -> Floats:
        sums = np.zeros((len(factors[models]), count, count))
        for start in range(0, len(rows.x), step):
            for total, scales in zip(sums, factors[models, start : start + step], strict=True):
                block = rows.x[start : start + step] * scales[:, None]
                total += block.T @ block
        return sums.T

    # Centring took one direction away. A constant predictor puts it back, and changes no model.
    constant = np.outer(rows.ones, rows.ones) / (rows.ones @ rows.ones) / count
    found = [safe_cholesky(gram + gram.trace() * constant) for gram in share(grams, len(factors)).T]
    return None if any(factor is None for factor in found) else np.array(found)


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


def _centred_norms(variables: Floats, training: Floats, constant: Floats, share: Share) -> Floats:
    """The norm of each variable about each model's own mean; exactly 0 where it is constant."""
    constant = constant * training
    step = max(1, _BLOCK_CELLS // variables.shape[1])

    def sums(part: slice) -> Floats:
        blocks = (variables[part][k : k + step] for k in range(0, len(variables[part]), step))
        return np.dstack([[training @ (block**2).T, constant @ block.T] for block in blocks])

    raw, means = share(sums, len(variables))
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
