"""A PLS regression: its cross-validation, coefficients, VIP and selectivity ratio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.blocks import map_blocks
from featreport.numerics.linear.least_squares import triangular_factor
from featreport.numerics.pls.components import Rows, Share, components, sharing

_BLOCK_CELLS = 2**17
_LEAST_BATCH_CELLS = 2**20
_MOST_MODELS = 64  # in a batch; more gain nothing from the matrix product
# Outside these, the Gram matrices cost more than they save.
_GRAM_ROWS_PER_COMPONENT, _GRAM_COLUMNS_PER_ROW = 7, 16


@dataclass(frozen=True, eq=False)
class PlsModel:
    """Matrices have a column for each component, and refer to (x - x_means) / x_scales."""

    x_means: Floats
    x_scales: Floats
    y_means: Floats
    varies: Bools  # for each predictor; a constant one takes no part
    weights: Floats
    loadings: Floats
    y_loadings: Floats
    scores: Floats
    # Sums of squares: of each scaled predictor, of each response and of each score.
    x_squares: Floats
    y_squares: Floats
    score_squares: Floats

    @property
    def size(self) -> int:
        return len(self.score_squares)

    def coefficients(self, size: int) -> tuple[Floats, Floats]:
        """The intercepts and slopes with `size` components, in the data's own units."""
        weights, loadings = self.weights[:, :size], self.loadings[:, :size]
        slopes = weights @ solve_triangular(loadings.T @ weights, self.y_loadings[:, :size].T)
        slopes /= self.x_scales[:, None]
        return self.y_means - self.x_means @ slopes, slopes

    def explained(self) -> tuple[Floats, Floats]:
        """Each component's share of the variance of the predictors, and of the responses."""
        x_parts, y_parts = (self.loadings**2).sum(axis=0), (self.y_loadings**2).sum(axis=0)
        return (
            x_parts * self.score_squares / self.x_squares.sum(),
            y_parts * self.score_squares / self.y_squares.sum(),
        )

    def squared_vip(self) -> Floats:
        """These average 1 over the predictors that vary."""
        shares = self.explained()[1]
        return self.varies.sum() * (self.weights**2 @ (shares / shares.sum()))

    def target_squares(self) -> Floats:
        """Each predictor's sum of squares along each response's fitted values."""
        along = self.y_loadings * np.sqrt(self.score_squares)
        lengths = np.linalg.norm(along, axis=1, keepdims=True)
        along /= np.where(lengths > 0, lengths, np.inf)
        return (self.loadings @ (along * np.sqrt(self.score_squares)).T) ** 2


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Held-out squared error, a mean over the responses, for 0, 1, 2... components."""

    mse: Floats
    standard_error: Floats

    def best(self) -> int:
        """The fewest components, from 1, whose error is the least apart from rounding."""
        return 1 + int(np.argmax(self.mse[1:] <= self.mse[1:].min() + 1e-12 * self.mse[0]))


def fit_pls(
    x_columns: Sequence[Floats],
    y_columns: Sequence[Floats],
    most: int,
    *,
    scale: bool,
    folds: Ints | None = None,
    row_weights: Floats | None = None,
    advance: Callable[[int, int], None] | None = None,
) -> tuple[PlsModel, ErrorCurve | None]:
    """Fit `most` components, or all that exist; given `folds` (from 0), the number they favour.

    Responses are centred and never scaled, as in R's pls. The model has no components if no
    predictor is correlated with a response.
    """
    x, x_means, x_units, varies = _centre(x_columns, row_weights, alike=not scale)
    y, y_means, y_units, _ = _centre(y_columns, row_weights, alike=True)
    count = x.shape[1]
    rows = Rows(x, y, np.ones(count) if row_weights is None else np.sqrt(row_weights))
    largest_fold = 0 if folds is None else int(np.bincount(folds).max())
    most = min(most, int(varies.sum()), max(1, count - largest_fold - 1))
    labels = np.zeros(count, np.int64) if folds is None else folds
    reduced, labels = _reduce(rows, labels)
    is_wide = count <= min(_GRAM_ROWS_PER_COMPONENT * most, len(x) / _GRAM_COLUMNS_PER_ROW)
    by_gram = is_wide and folds is not None
    with sharing(reduced.x.size) as share:
        run = partial(_run_models, reduced, labels, scale=scale, share=share)
        found, errors = run(most, validate=folds is not None, by_gram=by_gram, advance=advance)
        curve, size = None, len(found)
        if folds is not None and found:
            curve = _error_curve(errors * y_units[0] ** 2 / len(y), np.bincount(folds, row_weights))
            size = curve.best()
            if by_gram:  # the model that is kept needs the predictors as they are
                found, _ = run(size)
                size = len(found)

    weights, x_products, y_products, norms = (
        np.array([parts[k] for parts in found[:size]]).reshape(size, width).T
        for k, width in enumerate((len(x), len(x), len(y), 1))
    )
    x_squares = np.einsum("ji,ji->j", x, x)
    # The components saw predictors of unit length, or in a shared unit. Users expect unit variance.
    stretch = np.sqrt(count - 1) if scale else x_units[0]
    divisors = np.where(varies, np.sqrt(x_squares) if scale else 1.0, 1.0)
    loadings = x_products / norms[0]
    rotations = solve_triangular(loadings.T @ weights, weights.T, trans="T")
    model = PlsModel(
        x_means=x_means,
        x_scales=np.where(varies & scale, x_units * divisors / stretch, 1.0),
        y_means=y_means,
        varies=varies,
        weights=weights,
        loadings=loadings,
        y_loadings=y_products * y_units[0] / (norms[0] * stretch),
        scores=((rotations * (stretch / divisors)) @ x / rows.ones).T,
        x_squares=x_squares * (stretch / divisors) ** 2,
        y_squares=np.einsum("ji,ji->j", y, y) * y_units[0] ** 2,
        score_squares=(norms[0] * stretch) ** 2,
    )
    return model, curve


def _centre(
    columns: Sequence[Floats], row_weights: Floats | None, alike: bool
) -> tuple[Floats, Floats, Floats, Bools]:
    """A centred copy, in units of each column's range (the widest, if `alike`) against overflow."""
    values = np.empty((len(columns), len(columns[0])))
    means, ranges = np.empty((2, len(columns)))

    def fill(part: slice) -> None:
        block = values[part]
        block[:] = columns[part]
        means[part], ranges[part] = np.average(block, 1, row_weights), np.ptp(block, axis=1)
        block -= means[part, None]

    with np.errstate(over="ignore", invalid="ignore"):
        map_blocks(fill, len(columns), max(1, _BLOCK_CELLS // values.shape[1]))
    varies = ranges > 1e-15 * np.abs(means)  # 0.1 + 0.2 and 0.3 are one value
    units = np.where(varies, ranges, 0.0)
    units = np.full_like(units, units.max()) if alike else units
    units[units == 0] = 1
    limit = 1e100 if alike else 1e300  # a shared unit comes back squared in the results
    if not (np.isfinite(means) & (1 / limit < units) & (units < limit)).all():
        raise FeatreportError("Some values are too large or small to compute with. Rescale them.")
    values *= (varies / units)[:, None]
    if row_weights is not None:
        values *= np.sqrt(row_weights)
    return values, means, units, varies


def _reduce(rows: Rows, labels: Ints) -> tuple[Rows, Ints]:
    """For tall data, swap each fold for its triangular factor, which has the same products."""
    width, folds = 1 + len(rows.x) + len(rows.y), int(labels.max()) + 1
    if folds == 1 or len(labels) < 4 * folds * width:
        return rows, labels

    def factor(fold: slice) -> Floats:
        inside = np.flatnonzero(labels == fold.start)
        block = np.vstack([part.take(inside, axis=-1) for part in (rows.ones, rows.x, rows.y)])
        return triangular_factor(block[:-1].T, block[-1]).T

    factors = map_blocks(factor, folds, 1)
    stacked = np.ascontiguousarray(np.hstack(factors))
    x, y = np.split(stacked[1:], [len(rows.x)])
    return Rows(x, y, stacked[0]), np.arange(folds).repeat([f.shape[1] for f in factors])


def _run_models(
    rows: Rows,
    labels: Ints,
    most: int,
    *,
    scale: bool,
    share: Share,
    validate: bool = False,
    by_gram: bool = False,
    advance: Callable[[int, int], None] | None = None,
) -> tuple[list[tuple[Floats, ...]], Floats]:
    """The components on all rows, and each fold's held-out squares at each size."""
    left_out = np.arange(-1, labels.max() + 1 if validate else 0)  # -1 leaves out nothing
    responses, (columns, count) = len(rows.y), rows.x.shape
    cells = (most + 3 * responses + 5) * count
    cells += 3 * count**2 + (responses + 3) * columns if by_gram else (3 * responses + 7) * columns
    batch = np.clip(max(rows.x.size // 2, _LEAST_BATCH_CELLS) // cells, 1, _MOST_MODELS)
    found: list[tuple[Floats, ...]] = []
    errors = np.empty((len(left_out), most + 1))
    for models in np.array_split(left_out, -(-len(left_out) // batch)):
        training = (labels != models[:, None]).astype(float)
        for k, step in enumerate(components(rows, training, most, scale, share, by_gram)):
            errors[models + 1, k:] = step.held_out_squares[:, None]
            if k and models[0] < 0 and step.found[0]:
                parts = step.weights, step.x_products, step.y_products, step.score_norm
                found.append(tuple(part[0].copy() for part in parts))
        if advance:
            advance(int(models[-1]) + 2, len(left_out))
    return found, errors[1:, : len(found) + 1]


def _error_curve(squares: Floats, sizes: Floats) -> ErrorCurve:
    mse = squares.sum(axis=0) / sizes.sum()
    spread = (squares / sizes[:, None] / mse[0]).std(axis=0, ddof=1) * mse[0]
    return ErrorCurve(mse, spread / np.sqrt(len(sizes)))
