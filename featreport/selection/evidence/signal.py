"""Whether any term matters: a test that holds however the models were found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from featreport.core.arrays import Floats, Ints
from featreport.numerics.distributions import f_p, ratio
from featreport.numerics.linear.least_squares import solve_in_order, triangular_factor
from featreport.selection.evidence.row_order import drifts, is_merely_sorted
from featreport.selection.paths.training import Training

SIGNAL_LEVEL = 0.01
_SETTLED = 1e-12  # a p-value that no other model need improve on
_CLEAR = 9  # a likelihood ratio statistic of three standard errors
_PERSISTENCES = np.linspace(0, 1, 21)
_MOST_SERIAL_COLUMNS = 50


@dataclass(frozen=True)
class Signal:
    p_value: float
    # Whether each row carries on from the last, in a way that the chosen terms do not explain.
    is_serial: bool = False
    is_spurious: bool = False  # whether only that made the terms look related
    persistence: float = 0  # the autocorrelation of those errors


@dataclass(frozen=True, eq=False)
class _Regression:
    """Weighted rows, with a row of each array for each variable."""

    base: Floats
    columns: Floats
    targets: Floats

    def differenced(self, share: float) -> "_Regression":
        return _Regression(*(part[:, 1:] - share * part[:, :-1] for part in vars(self).values()))

    def residuals(self, target: Floats, with_columns: bool = True) -> tuple[Floats, int]:
        matrix = (np.vstack([self.base, self.columns]) if with_columns else self.base).T
        solution = solve_in_order(triangular_factor(matrix, target), 1e-9)
        return target - matrix @ solution.coef, solution.rank

    def p_value(self, clusters: Ints | None) -> float:
        return min(self._p_value(target, clusters) for target in self.targets) * len(self.targets)

    def _p_value(self, target: Floats, clusters: Ints | None) -> float:
        """The F test, deflated where unequal variances or clusters would inflate it."""
        (before, least), (after, rank) = self.residuals(target, False), self.residuals(target)
        df, left, gain = rank - least, len(target) - rank, before - after
        if df <= 0 or left <= 0:
            return 1.0
        scores = gain * after if clusters is None else np.bincount(clusters, gain * after)
        count = len(target) if clusters is None else len(np.unique(clusters))
        noise = max(
            after @ after / left,
            ratio(scores @ scores, gain @ gain) * len(target) / left * count / max(count - 1, 1),
        )
        return float(
            np.nan_to_num(f_p(ratio(gain @ gain / df, noise), df, min(left, count - 1)), nan=1)
        )

    def persistence(self) -> tuple[float, bool]:
        """The errors' autocorrelation, and whether it is clearly above 0."""
        near = _Regression(self.base, self.columns[:_MOST_SERIAL_COLUMNS], self.targets[:1])
        squares = []
        for share in _PERSISTENCES:
            changes = near.differenced(share)
            squares.append(np.sum(changes.residuals(changes.targets[0])[0] ** 2))
        rows, best = self.targets.shape[1], int(np.argmin(squares))
        is_clear = rows * np.log(ratio(squares[0], squares[best])) > _CLEAR and best > 2
        # Least squares falls short of the truth, by most for a random walk.
        return min(_PERSISTENCES[best] + 10 / rows, 1), bool(is_clear)


def find_signal(
    training: Training,
    chosen: Ints,
    others: Sequence[Ints],
    groups: Ints | None,
    times: Ints | None,
) -> Signal:
    """From the chosen terms, the best single term, and `others`.

    Each gets the F test against the baseline; for a glm in its score form, which separation and
    overdispersion do not upset. Bonferroni's correction over every subset covers the search.
    """
    pool, residual, rows = training.pool, training.residual, training.rows
    free = np.flatnonzero(~pool.is_forced)
    strongest = free[[training.strengths[free].argmax()]]
    chosen = np.intersect1d(chosen, free)
    subsets = {tuple(np.intersect1d(each, free)) for each in (strongest, chosen, *others)}
    order = np.arange(len(rows)) if times is None else np.argsort(times[rows], kind="stable")
    roots, clusters = np.sqrt(residual.weights), None if groups is None else groups[rows]
    ones = np.ones((int(training.intercept), len(rows)))
    base = np.vstack([ones, training.values(training.forced_columns)])

    def regression(terms: Sequence[int] | Ints) -> _Regression:
        parts = (base, training.values(pool.columns_of(terms)), residual.residuals)
        return _Regression(*((part * roots)[:, order] for part in parts))

    def least_p(persistence: float) -> float:
        least = 1.0
        for terms in sorted(filter(None, subsets), key=lambda terms: (len(terms), terms)):
            model = regression(terms).differenced(persistence) if persistence else regression(terms)
            if (p_value := model.p_value(clusters)) < least * (
                share := _share(len(terms), len(free))
            ):
                least = p_value / share
            if least < _SETTLED:
                break
        return least

    plain = least_p(0)
    if groups is not None or not drifts(residual.residuals[0, order]):
        return Signal(plain)
    if times is None and is_merely_sorted(training, chosen):
        return Signal(plain)
    # Many drifting terms can mimic any drift, so the strongest is also tried alone.
    alone, is_clear_alone = regression(strongest).persistence()
    within, is_clear = regression(chosen).persistence()
    if not (is_clear or is_clear_alone):
        return Signal(plain)
    p_value = max(plain, least_p(max(alone, within)))
    is_spurious = plain <= SIGNAL_LEVEL < p_value
    return Signal(p_value, is_clear or is_spurious, is_spurious, within if is_clear else 0)


def _share(size: int, candidates: int) -> float:
    """A subset's part of the error rate. Over all subsets, the parts sum to 1.

    Size k gets 1 / (k (k + 1)), and the full model gets what is left.
    """
    if size == candidates:
        return 1 / candidates
    return float(1 / special.comb(candidates, size) / (size * (size + 1)))
