"""Whether any term matters: a test that holds however the models were found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from featreport.core.arrays import Floats, Ints
from featreport.numerics.distributions import f_p, ratio
from featreport.numerics.linear.least_squares import Solution, solve_in_order, triangular_factor
from featreport.selection.evidence.jackknife import cluster_moves
from featreport.selection.evidence.row_order import (
    RowOrder,
    autocorrelation,
    drifts,
    is_merely_sorted,
)
from featreport.selection.paths.training import Training

SIGNAL_LEVEL = 0.01
_SETTLED = 1e-12  # a p-value that no other model need improve on
_CLEAR = 9  # a likelihood ratio statistic of three standard errors
_PERSISTENCES = np.linspace(0, 1, 21)
_STRONG_PERSISTENCE = 0.5
_AS_A_WALK = 0.85  # a persistence that cannot be told from 1
_MOST_SERIAL_COLUMNS, _ROWS_PER_TERM = 50, 6


@dataclass(frozen=True)
class Signal:
    p_value: float
    # Whether each row carries on from the last, in a way that the chosen terms do not explain.
    is_serial: bool = False
    is_spurious: bool = False  # whether only that made the terms look related
    persistence: float = 0  # the autocorrelation of those errors
    goes_by_file: bool = False  # whether no times were given, so the rows' order stood for them

    @property
    def is_persistent(self) -> bool:
        return self.persistence >= _STRONG_PERSISTENCE


@dataclass(frozen=True, eq=False)
class _Regression:
    """Weighted rows, with a row of each array for each variable."""

    base: Floats
    columns: Floats
    targets: Floats
    order: RowOrder
    hidden_rows: int = 0  # beyond these, if they stand for more

    def differenced(self, share: float) -> _Regression:
        """With a constant, which takes up any steady drift that the series have in common."""
        later = np.flatnonzero(self.order.follows)
        base, columns, targets = (
            part[:, later] - share * part[:, later - 1]
            for part in (self.base, self.columns, self.targets)
        )
        base = np.vstack([np.ones(len(later)), base])
        return _Regression(base, columns, targets, self.order.take(later))

    def solve(self, target: Floats, with_columns: bool = True) -> tuple[Floats, Solution, Floats]:
        """The residuals, the solution and the matrix."""
        matrix = (np.vstack([self.base, self.columns]) if with_columns else self.base).T
        solution = solve_in_order(triangular_factor(matrix, target), 1e-9)
        return target - matrix @ solution.coef, solution, matrix

    def p_value(self) -> float:
        return min(map(self._p_value, self.targets)) * len(self.targets)

    def _p_value(self, target: Floats) -> float:
        """The F test, deflated where unequal variances or clusters would inflate it."""
        (before, least, _), (after, solution, matrix) = (
            self.solve(target, False),
            self.solve(target),
        )
        df, left, gain = (
            solution.rank - least.rank,
            len(target) + self.hidden_rows - solution.rank,
            before - after,
        )
        if df <= 0 or left <= 0:
            return 1.0
        scores, df_left = gain * after * np.sqrt(len(target) / left), float(left)
        if self.order.clusters is not None:
            basis = solution.whiten(matrix)
            moves, df_clusters = cluster_moves(basis, after, self.order.clusters)
            scores, df_left = moves @ (gain @ basis), min(df_clusters, left)
        noise = max(after @ after / left, ratio(scores @ scores, gain @ gain))
        return float(np.nan_to_num(f_p(ratio(gain @ gain / df, noise), df, df_left), nan=1))

    def persistence(self) -> tuple[float, bool]:
        """The errors' autocorrelation, erring high; and whether it is clearly above 0."""
        near = replace(self, columns=self.columns[:_MOST_SERIAL_COLUMNS], targets=self.targets[:1])
        changes = map(near.differenced, _PERSISTENCES)
        squares = [np.sum(each.solve(each.targets[0])[0] ** 2) for each in changes]
        best, rows = int(np.argmin(squares)), int(self.order.follows.sum())
        is_clear = rows * np.log(ratio(squares[0], squares[best])) > _CLEAR and best > 2
        # Noise in each reading hides persistence at one step, but not in how slowly it then fades.
        errors = near.solve(near.targets[0])[0]
        fading = ratio(autocorrelation(errors, 4), autocorrelation(errors)) if is_clear else 0
        found = max(_PERSISTENCES[best], np.clip(np.nan_to_num(fading), 0, 1) ** (1 / 3))
        # Estimates fall short of the truth, by most for a random walk.
        found += 10 * (len(errors) - rows) / max(rows, 1)
        return (1.0 if found > _AS_A_WALK else float(found)), bool(is_clear)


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
    pool, residual = training.pool, training.residual
    free = np.flatnonzero(~pool.is_forced)
    strongest = free[[training.strengths[free].argmax()]]
    chosen = np.intersect1d(chosen, free)
    subsets = {tuple(np.intersect1d(each, free)) for each in (strongest, chosen, *others)}
    order, roots = RowOrder.of(training.rows, groups, times), np.sqrt(residual.weights)
    ones = np.ones((int(training.intercept), len(roots)))
    fixed = np.vstack([ones, training.values(training.forced_columns)])

    def regression(terms: Sequence[int] | Ints) -> _Regression:
        parts = (fixed, training.values(pool.columns_of(terms)), residual.residuals)
        base, columns, targets = ((part * roots)[:, order.places] for part in parts)
        return _Regression(base, columns, targets, order, training.response.nobs - len(roots))

    def least_p(persistence: float) -> float:
        least = 1.0
        for terms in sorted(filter(None, subsets), key=lambda terms: (len(terms), terms)):
            model = regression(terms).differenced(persistence) if persistence else regression(terms)
            p_value, share = model.p_value(), _share(len(terms), len(free))
            least = p_value / share if p_value < least * share else least
            if least < _SETTLED:
                break
        return least

    plain, is_timed = least_p(0), times is not None
    if not (order.follows.any() and drifts(residual.residuals[0, order.places])):
        return Signal(plain)
    if not is_timed and is_merely_sorted(training, chosen):
        return Signal(plain)
    within, is_clear = regression(chosen).persistence()
    # Many drifting terms can mimic any drift, so then the strongest is also tried alone.
    could_mimic = is_timed or len(roots) < _ROWS_PER_TERM * len(free)
    alone, is_clear_alone = regression(strongest).persistence() if could_mimic else (0, False)
    if not (is_clear or is_clear_alone):
        return Signal(plain)
    p_value = max(plain, least_p(max(alone, within)))
    is_spurious = plain <= SIGNAL_LEVEL < p_value
    return Signal(
        p_value, is_clear or is_spurious, is_spurious, within if is_clear else 0, not is_timed
    )


def drift_sentence(response: str) -> str:
    return (
        f"{response} changes slowly from row to row, as in a series or a file listed by group, and "
        "such columns often look related by chance."
    )


def _share(size: int, candidates: int) -> float:
    """A subset's part of the error rate. Over all subsets, the parts sum to 1.

    Size k gets 1 / (k (k + 1)), and the full model gets what is left.
    """
    if size == candidates:
        return 1 / candidates
    return float(1 / special.comb(candidates, size) / (size * (size + 1)))
