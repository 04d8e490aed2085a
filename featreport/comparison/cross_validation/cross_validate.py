"""`cross_validate`: how well a model predicts rows that it was not fitted to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.clusters import dependence_notes, split_for
from featreport.comparison.cross_validation.errors import fold_sums, mean_and_se
from featreport.comparison.cross_validation.folds import are_labels, fold_labels, plan_folds
from featreport.comparison.cross_validation.held_out import hold_out, to_hold_out
from featreport.comparison.cross_validation.lots import Lots
from featreport.comparison.cross_validation.scanned import ScannedFolds
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import warn
from featreport.core.inputs import Folds, PerRow
from featreport.core.results import Result
from featreport.core.tables import Table
from featreport.core.unloaded import needs_memory
from featreport.formula.identifiers import may_be_ids
from featreport.models.cautions import rows_used
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit
from featreport.models.kinds.response import Response
from featreport.numerics.distributions import ratio


def area_under_curve(response: Response, means: Floats) -> float:
    """The chance that a success is ranked above a failure, with ties counted half."""
    _, places = np.unique(means, return_inverse=True)
    successes = np.bincount(places, response.full_weights * response.y)
    failures = np.bincount(places, response.full_weights * (1 - response.y))
    wins = successes @ (failures.cumsum() - failures / 2)
    return float(ratio(wins, successes.sum() * failures.sum()))


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """Figures pooled over all held-out rows; `table` has them fold by fold.

    `mse`, `rmse`, `mae` and `r_squared` count each row once. `deviance`, `auc` and `brier` use
    the weights, binomial trials among them. Rows of zero weight count nowhere.
    """

    fit: Fit
    scored: Fit  # the same; or for a table of frequencies, the fit of its cases
    means: Floats  # a row for each repeat
    losses: Floats  # likewise
    assignments: Ints  # likewise
    seed: int
    labels: tuple[object, ...] | None = None  # the user's names for the folds
    cluster: str | None = None  # the column of the fit's clusters, if each was held out whole
    notes: tuple[str, ...] = ()
    has_ids: bool = False  # whether `labels` may be people's, so that a report numbers the folds

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return int(self.assignments.max()) + 1

    @property
    def repeats(self) -> int:
        """How many times the rows were split."""
        return len(self.means)

    @property
    def predictions(self) -> pd.Series:
        """Each row's held-out prediction, averaged over the repeats."""
        return self.scored.by_row(self.means.mean(axis=0))

    @property
    def folds(self) -> pd.Series:
        """Each row's fold in the first repeat."""
        return pd.Series(self._names[self.assignments[0]], self.scored.frame.index.copy())

    @cached_property
    def _error_and_se(self) -> tuple[float, float]:
        return mean_and_se(self.losses, self.scored.response.full_weights, self.assignments)

    @property
    def deviance(self) -> float:
        """The mean deviance of a held-out row."""
        return self._error_and_se[0]

    @property
    def se(self) -> float:
        """The standard error of `deviance`, which for an unweighted lm is `mse`."""
        return self._error_and_se[1]

    @property
    def mse(self) -> float:
        """The mean squared error."""
        return float(self._totals[1] / self._totals[0])

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return float(np.sqrt(self.mse))

    @property
    def mae(self) -> float:
        """The mean absolute error."""
        return float(self._totals[2] / self._totals[0])

    @property
    def r_squared(self) -> float:
        """One less the ratio of `mse` to the response's variance."""
        return float(1 - ratio(self.mse, self._totals[3] / self._totals[0]))

    @property
    def auc(self) -> float:
        """The area under the ROC curve. NaN unless the family is binomial."""
        if not self.scored.family.is_binomial:
            return np.nan
        return float(
            np.mean([area_under_curve(self.scored.response, means) for means in self.means])
        )

    @property
    def brier(self) -> float:
        """The Brier score. NaN unless the family is binomial."""
        if not self.scored.family.is_binomial:
            return np.nan
        return float(np.average(self._briers.mean(axis=0), weights=self.scored.response.weights))

    @property
    def loss_key(self) -> str:
        """The figure that measures the model's own kind of error."""
        return self.scored.kind.loss_key

    @property
    def overall(self) -> dict[str, float]:
        """The pooled figures that suit the model."""
        names = ["mse", "rmse", "mae", "r_squared", self.loss_key]
        if self.scored.family.is_binomial:
            names += ["auc", "brier"]
        return {name: getattr(self, name) for name in names}

    @property
    def table(self) -> pd.DataFrame:
        """A row for each fold of each repeat."""
        parts = [self._fold_table(repeat) for repeat in range(self.repeats)]
        table = pd.concat(parts, ignore_index=True)
        return table if self.repeats > 1 else table.drop(columns="repeat")

    @property
    def description(self) -> str:
        """The scheme in words, such as "10-fold cross-validation"."""
        if self.n_folds == len(self._used.frame) and not self.cluster:
            return "Leave-one-out cross-validation"
        repeated = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        whole = f" of whole clusters of {self.cluster}" if self.cluster else ""
        return f"{self.n_folds}-fold cross-validation{whole}{repeated}"

    def __str__(self) -> str:
        figures = Table.from_frame(pd.DataFrame([self.overall]))
        rows = rows_used(self._used.frame, self.scored.response.event)
        lead = f"{self.description}: {self.scored.formula}"
        return "\n".join([lead, rows, *self.notes, "", str(figures)])

    def _record(self) -> dict[str, Any]:
        about = {"formula": self.scored.formula, "folds": self.n_folds, "repeats": self.repeats}
        return {
            **about,
            "event": self.scored.event,
            "seed": self.seed,
            "cluster": self.cluster,
            "notes": self.notes,
            **self.overall,
            "se": self.se,
            "table": self.table,
        }

    @property
    def _used(self) -> Fit:
        return self.scored

    @property
    def _names(self) -> pd.Index:
        return pd.RangeIndex(1, self.n_folds + 1) if self.labels is None else pd.Index(self.labels)

    @cached_property
    def _sums(self) -> Floats:
        """`fold_sums`, for each repeat."""
        response = self.scored.response
        centre = response.y[self.scored.influence.rows].mean()
        each = zip(self.means, self.losses, self.assignments, strict=True)
        return np.array([fold_sums(response, *parts, self.n_folds, centre) for parts in each])

    @property
    def _totals(self) -> Floats:
        return np.asarray(self._sums.sum(axis=(0, 2)))

    @property
    def _briers(self) -> Floats:
        y = self.scored.response.y
        return np.asarray(y * (1 - self.means) ** 2 + (1 - y) * self.means**2)

    def _fold_table(self, repeat: int) -> pd.DataFrame:
        response, means, folds = self.scored.response, self.means[repeat], self.assignments[repeat]
        sizes, squares, distances, spreads, losses, totals = self._sums[repeat]
        mse, weights = ratio(squares, sizes), response.full_weights
        columns = {
            "repeat": repeat + 1,
            "fold": self._names,
            "nobs": sizes.astype(int),
            "mse": mse,
            "rmse": np.sqrt(mse),
            "mae": ratio(distances, sizes),
            "r_squared": 1 - ratio(squares, spreads),
        }
        if self.loss_key not in columns:
            columns[self.loss_key] = ratio(losses, totals)
        if self.scored.family.is_binomial:
            members = (np.flatnonzero(folds == fold) for fold in range(self.n_folds))
            columns["auc"] = [area_under_curve(response.take(r), means[r]) for r in members]
            columns["brier"] = ratio(np.bincount(folds, weights * self._briers[repeat]), totals)
        return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False, repr=False)
class ClassValidation(CrossValidation):
    """For several classes, whose figures are `deviance`, `accuracy` and `brier`, all weighted."""

    @property
    def mse(self) -> float:
        """NaN: classes are not numbers."""
        return np.nan

    @property
    def mae(self) -> float:
        """NaN: classes are not numbers."""
        return np.nan

    @property
    def r_squared(self) -> float:
        """NaN: classes are not numbers."""
        return np.nan

    @property
    def accuracy(self) -> float:
        """The share of cases whose likeliest class is their own."""
        return float(np.average(self._hits.mean(axis=0), weights=self.scored.response.weights))

    @property
    def brier(self) -> float:
        """The squared errors of a case's probabilities, summed over the classes."""
        return float(np.average(self._briers.mean(axis=0), weights=self.scored.response.weights))

    @property
    def overall(self) -> dict[str, float]:
        """The pooled figures that suit the model."""
        return {"deviance": self.deviance, "accuracy": self.accuracy, "brier": self.brier}

    @property
    def _hits(self) -> Floats:
        return self.scored.response.y[np.arange(self.means.shape[1]), self.means.argmax(axis=2)]

    @property
    def _briers(self) -> Floats:
        return np.asarray(1 + (self.means * (self.means - 2 * self.scored.response.y)).sum(axis=2))

    def _fold_table(self, repeat: int) -> pd.DataFrame:
        folds, weights = self.assignments[repeat], self.scored.response.full_weights
        parts = {
            "deviance": self.losses[repeat],
            "accuracy": weights * self._hits[repeat],
            "brier": weights * self._briers[repeat],
        }
        totals, sizes = np.bincount(folds, weights), np.bincount(folds, weights > 0).astype(int)
        figures = {name: ratio(np.bincount(folds, part), totals) for name, part in parts.items()}
        return pd.DataFrame({"repeat": repeat + 1, "fold": self._names, "nobs": sizes, **figures})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScannedValidation(CrossValidation):
    """Its figures are of all the rows. `scored` and its arrays are the sample's, for plots."""

    scanned: ScannedFolds

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return int(self.scanned.folds.max()) + 1

    @property
    def predictions(self) -> pd.Series:
        """Each row's held-out prediction."""
        return self.scanned.by_row()["mean"].rename(None)

    @property
    def folds(self) -> pd.Series:
        """Each row's fold."""
        folds = self.scanned.by_row()["fold"]
        return pd.Series(self._names[folds.to_numpy()], folds.index)

    @property
    def _used(self) -> Fit:
        return self.fit

    @cached_property
    def _sums(self) -> Floats:
        return np.array([[np.bincount(self.scanned.folds, each) for each in self.scanned.sums]])

    @cached_property
    def _error_and_se(self) -> tuple[float, float]:
        *_, losses, weights = self._sums[0]
        return mean_and_se(losses[None], weights, np.arange(self.n_folds)[None])


def _of_scanned(
    fit: Fit, folds: Folds, repeats: int, groups: PerRow | None, seed: int
) -> CrossValidation:
    if repeats != 1:
        raise needs_memory("Repeating the folds", "With so many rows, one round is as steady.")
    scanned = ScannedFolds.of(fit, lots := Lots.plan(fit.frame, folds, groups, seed))
    _ = scanned.sums  # now, so that a later change to the files cannot reach the result
    sample, means, assigned = scanned.on_sample()
    losses = fit.kind.losses(sample.response, means)
    labels = None if lots.labels is None else tuple(lots.labels)
    arrays = (means[None], losses[None], assigned[None])
    has_ids = _are_ids(folds, labels)
    return ScannedValidation(fit, sample, *arrays, seed, labels, has_ids=has_ids, scanned=scanned)


def _are_ids(folds: Folds, labels: tuple[object, ...] | None) -> bool:
    name = folds if isinstance(folds, str) else getattr(folds, "name", None)
    return may_be_ids(str(name or "id"), len(labels or ()))


def cross_validate(
    fit: Fit, *, folds: Folds = 10, repeats: int = 1, groups: PerRow | None = None, seed: int = 0
) -> CrossValidation:
    """Refit a model without each fold in turn, and score it on that fold.

    Parameters
    ----------
    fit : Fit
        From `lm` or `glm`.
    folds : int, str or array-like, default 10
        A number of folds, "loo" to leave out one row at a time, or each row's fold, as labels
        or a column's name. Random folds keep a response's classes in proportion,
        unless there are `groups`.
    repeats : int, default 1
        How many times to draw the folds.
    groups : str or array-like, optional
        Labels, or a column's name. The rows of a group stay in one fold. By default they are the
        clusters of `fit.with_vcov(cluster=...)`, with at most one fold for each.
    seed : int, default 0
        Of the random folds.

    Returns
    -------
    CrossValidation
        Pooled figures such as `.rmse`, `.deviance` and `.auc`; `.table` has them by fold.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> round(fr.cross_validate(fr.lm("mpg ~ wt", cars), folds="loo").mse, 2)
    10.25
    """
    if check_fit(fit, "cross_validate").frame.is_scanned:
        return _of_scanned(fit, folds, repeats, groups, seed)
    folds, groups, cluster = split_for(fit, folds, groups)
    scored = to_hold_out(fit, folds, groups, seed)
    frame = scored.frame
    assignments = plan_folds(frame, scored.response, folds, repeats, groups, seed)
    labels = tuple(fold_labels(frame, folds)[1]) if are_labels(folds) else None
    means, losses = map(
        np.array, zip(*(hold_out(scored, each) for each in assignments), strict=True)
    )
    notes = tuple(dependence_notes(fit, folds, assignments[0]))
    for note in notes:
        warn(note)
    result_type = ClassValidation if fit.classes else CrossValidation
    about = seed, labels, cluster, notes, _are_ids(folds, labels)
    return result_type(fit, scored, means, losses, assignments, *about)
