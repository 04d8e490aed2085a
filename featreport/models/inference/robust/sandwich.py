"""Robust covariances, with the defaults of R's sandwich package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    counted,
    listing,
    suggestion,
    warn,
)
from featreport.formula.values import Factor, LongIntegers, Matrix, is_missing, storage, take_rows
from featreport.models.inference.covariance import Covariance, check_one_equation
from featreport.models.inference.influence import residuals
from featreport.models.inference.robust.clusters import (
    corrected_way,
    jackknife,
    plain_way,
    signed_ways,
    why_too_few,
)
from featreport.models.inference.robust.levels import partial_jackknife
from featreport.models.inference.robust.newey_west import newey_west_middle
from featreport.numerics.levels.matrix import LevelMatrix
from featreport.numerics.levels.middle import SINGULAR, LevelMiddle
from featreport.numerics.levels.solution import LevelSolution
lazy from featreport.models.fit import Fit

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
_MOST_DENSE_WORK = (
    2e9  # up to here, a coded factor is written out, so its levels get a jackknife too
)


@dataclass(frozen=True)
class Sandwich:
    """A choice of covariance, which can be applied to any fit of the same table."""

    type: str
    cluster: tuple[str, ...] = ()
    lag: int | None = None
    prewhite: bool = True
    adjust: bool = False
    order_by: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the data that it reads."""
        return (*self.cluster, *filter(None, [self.order_by]))

    def unused_levels(self, fit: Fit) -> dict[str, int]:
        """By factor, the levels with no row that R's `vcovCL` would count as clusters."""
        if _LEVERAGE_POWERS.get(self.type):  # for HC2 and HC3 the count cancels out
            return {}
        rows = fit.frame.rows[fit.influence.rows] if self.cluster else None
        counts = {
            name: len(value.levels) - len(np.unique(value.codes[rows]))
            for name in self.cluster
            if isinstance(value := fit.frame.data[name], Factor) and not value.is_text
        }
        return {name: count for name, count in counts.items() if count}

    def of(self, fit: Fit, count_unused: bool = False) -> Covariance:
        """`count_unused` repeats R's count of clusters, so that its output can be checked."""
        found = self._of(fit, self.unused_levels(fit) if count_unused else {})
        if fit.is_separated:  # its tiny scores are real
            return found
        middle = found.middle
        largest = (
            middle.largest if isinstance(middle, LevelMiddle) else np.abs(middle).max(initial=0)
        )
        # Where every score sums to zero, only the residuals show what size to expect.
        return replace(found, noise=SINGULAR * float(max(largest, fit.deviance / fit.nobs)))

    def _of(self, fit: Fit, unused: Mapping[str, int]) -> Covariance:
        check_one_equation(fit, "A robust covariance")
        if not fit.df_residual:
            raise FeatreportError("A robust covariance needs more rows than coefficients.")
        if self.cluster or self.type == "NeweyWest":
            name = "A clustered" if self.cluster else "A Newey-West"
            fit.frame.check_in_memory(f"{name} covariance", "HC0 to HC3 need no more than a pass.")
        df = fit.df_residual if fit.kind.has_exact_tests else np.inf
        plain = Covariance(fit.solution, 1.0, df, recipe=self)
        small_sample = fit.nobs / fit.df_residual
        if self.cluster:
            return self._clustered(fit, plain, unused)
        if self.type == "NeweyWest":
            scores = _Scores(fit)
            series = (scores.basis * scores.errors[:, None])[self._order(fit)]
            middle, lag = newey_west_middle(fit, series, self.lag, self.prewhite)
            details = [f"lag {lag}", *(["prewhitened"] if self.prewhite else [])]
            name = f"Newey-West ({', '.join(details)})"
            return replace(plain, middle=middle * (small_sample if self.adjust else 1), name=name)
        scale = small_sample if self.type == "HC1" else 1
        by_row = fit.total(partial(self._by_row, scale))
        return replace(plain, middle=by_row, name=f"robust ({self.type})")

    def _by_row(self, scale: float, fit: Fit) -> Floats | LevelMiddle:
        scores = _Scores(fit)
        return scores.middle(scores.errors / self._room(fit), [(scale, None)])

    def linked_neighbours(self, fit: Fit) -> list[Bools]:
        """For each way in which it lets rows be correlated, which rows it links to the next."""
        if self.type == "NeweyWest" and (self.lag != 0 or self.prewhite):
            places = np.arange(fit.nobs)[self._order(fit)].argsort()
            return [abs(np.diff(places)) == 1]
        labels = (_labels(fit, "cluster", name) for name in self.cluster)
        return [each[1:] == each[:-1] for each in labels]

    def _room(self, fit: Fit) -> Floats | float:
        if not (power := _LEVERAGE_POWERS[self.type]):
            return 1.0
        if (is_alone := fit.influence.leverage == 1).any():
            alone = fit.frame.index[fit.influence.rows][is_alone]
            raise FeatreportError(
                f"{self.type} is undefined, since rows have leverage 1: {listing(alone)}. Use HC1."
            )
        return (1 - fit.influence.leverage) ** (power / 2)

    def _clustered(self, fit: Fit, plain: Covariance, unused: Mapping[str, int]) -> Covariance:
        scores = _Scores(fit)
        groupings = [pd.factorize(_labels(fit, "cluster", name))[0] for name in self.cluster]
        sizes = {name: int(g.max()) + 1 for name, g in zip(self.cluster, groupings, strict=True)}
        if lone := [name for name, size in sizes.items() if size < 2]:
            raise FeatreportError(f"{lone[0]} has one value in the rows used; clusters need two.")
        scale = (fit.nobs - 1) / fit.df_residual if self.type == "HC1" else 1
        ways, errors = signed_ways(groupings), scores.errors
        middle: Floats | LevelMiddle
        if power := _LEVERAGE_POWERS[self.type]:
            one_way = partial(corrected_way, scores.basis, errors, scores.root**2, power / 2)
            middle = np.sum([sign * one_way(codes) for sign, codes in ways], axis=0)
        else:
            counts = [codes.max() + 1 for _, codes in ways]
            for way, name in enumerate(self.cluster):
                counts[way] += unused.get(name, 0)
            scaled = [(s * scale * n / (n - 1), g) for (s, g), n in zip(ways, counts, strict=True)]
            middle = scores.middle(errors, scaled)
        by = " and ".join(f"{name} ({size:,} clusters)" for name, size in sizes.items())
        return replace(
            plain,
            middle=middle,
            name=f"clustered by {by}, {self.type}",
            safer=scores.jackknife_if_few(dict(zip(sizes, groupings, strict=True))),
            most_tested=min(sizes.values()) - 1,
        )

    def _order(self, fit: Fit) -> Ints | slice:
        if self.order_by is None:
            return slice(None)
        times = _labels(fit, "order_by", self.order_by)
        if getattr(fit.frame.data[self.order_by], "is_text", False):
            raise FeatreportError(f"order_by needs numbers or dates, but {self.order_by} is text.")
        return np.argsort(times, kind="stable")


class _Scores:
    """The weighted rows of a fit that have weight, and their residuals."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.rows, weights = fit, fit.influence.rows, fit.working_weights
        self.root = np.ones(fit.nobs) if weights is None else np.sqrt(weights[self.rows])
        self.errors = residuals(fit, "working")[self.rows] * self.root
        self.coded: LevelMatrix | None = None
        matrix = fit.design.stored
        if isinstance(matrix, LevelMatrix) and fit.nobs * fit.rank**2 > _MOST_DENSE_WORK:
            self.coded = matrix[self.rows]

    @cached_property
    def basis(self) -> Floats:
        """The whitened columns."""
        self.fit.solution.check_square()
        basis = self.fit.solution.whiten(self.fit.design.stored[self.rows])
        if self.fit.working_weights is not None:
            basis *= self.root[:, None]
        return basis

    def middle(
        self, errors: Floats, ways: Sequence[tuple[float, Ints | None]]
    ) -> Floats | LevelMiddle:
        """A sum of multiples of the cross-products of clusters' scores; or for None, of rows'."""
        solution = self.fit.solution
        if self.coded is not None and isinstance(solution, LevelSolution):
            clusters = [(s, np.arange(len(errors)) if g is None else g) for s, g in ways]
            return LevelMiddle.of(solution, self.coded, errors * self.root, clusters)
        scores = self.basis * errors[:, None]
        return np.sum([s * plain_way(scores, g) for s, g in ways], axis=0)

    def jackknife_if_few(self, groupings: dict[str, Ints]) -> Covariance | None:
        """None if every coefficient rests on enough clusters for the usual tests."""
        if self.coded is not None:
            return partial_jackknife(self.fit, self.coded, self.root, self.errors, groupings)
        solution = self.fit.solution
        doubt = why_too_few(self.basis, solution.inverse, groupings)
        ways = ((self.basis, self.errors, codes) for codes in groupings.values())
        return jackknife(solution, ways, doubt) if doubt else None


def _labels(fit: Fit, argument: str, name: str) -> np.ndarray:
    """A column's values in the rows that have weight."""
    data, used = fit.frame.data, fit.frame.rows[fit.influence.rows]
    if name not in data:
        hint = suggestion(name, data.names)
        if argument == "cluster" and not name.isidentifier():
            hint = ' Give a plain name, or for two ways a list: ["firm", "year"].'
        raise FeatreportError(f"{argument} names {name!r}, which is no column of the data.{hint}")
    data.check()
    value = take_rows(data[name], used)
    if isinstance(value, Matrix):
        raise FeatreportError(f"{argument} needs a plain column, but {name} is a matrix.")
    if (missing := is_missing(value)).any():
        raise FeatreportError(
            f"{name} is missing in {counted(int(missing.sum()), 'row')} of the fit, first in row "
            f"{data.index[used[missing.argmax()]]}. Fill it in, or fit with "
            f'subset="!is.na({name})".'
        )
    return value.exact if isinstance(value, LongIntegers) else storage(value)


def choose_sandwich(
    fit: Fit,
    type: str | None,
    cluster: str | Sequence[str] | None,
    lag: int | None,
    prewhite: bool,
    adjust: bool,
    order_by: str | None,
) -> Sandwich | None:
    """Check the arguments of `with_vcov`. None is the model's own covariance."""
    names = [cluster] if isinstance(cluster, str) else cluster
    if names is not None and not (
        isinstance(names, Sequence)
        and all(isinstance(name, str) for name in names)
        and 1 <= len(set(names)) == len(names) <= 2
    ):
        raise FeatreportError(
            'cluster must be the name of a column of the data, or a list of two: ["firm", "year"].'
        )
    if type is None:
        type = "HC3" if not names else "HC1" if fit.kind.has_exact_tests else "HC0"
    check_choice("type", type, (*_LEVERAGE_POWERS, "NeweyWest", "model"))
    if names and type not in _LEVERAGE_POWERS:
        raise FeatreportError(f'With clusters, type must be "HC0" to "HC3"; got {type!r}.')
    if not isinstance(prewhite, bool) or not isinstance(adjust, bool):
        raise FeatreportError("prewhite and adjust must be True or False.")
    if order_by is not None and not isinstance(order_by, str):
        raise FeatreportError("order_by must be the name of a column of the data.")
    if type != "NeweyWest" and (lag is not None or order_by or adjust or not prewhite):
        raise FeatreportError('lag, prewhite, adjust and order_by go with the type "NeweyWest".')
    if type == "model":
        return None
    lag = None if lag is None else check_integer("lag", lag, 0, max(fit.nobs - 3, 0))
    return Sandwich(type, tuple(names or ()), lag, prewhite, adjust, order_by)


def with_sandwich(fit: Fit, sandwich: Sandwich | None) -> Fit:
    if sandwich is None:
        return replace(fit, other_covariance=None) if fit.other_covariance else fit
    covariance = sandwich.of(fit)
    is_zero = covariance.is_zero
    if len(sandwich.cluster) == 2:
        is_negative = (covariance.diagonal < 0) & ~is_zero
    else:  # a sum of squares is negative only by rounding
        is_zero, is_negative = is_zero | (covariance.diagonal < 0), np.zeros_like(is_zero)
    zero, negative = (
        listing(fit.design.columns[column] for column in fit.solution.kept[each])
        for each in (is_zero, is_negative)
    )
    if is_negative.any():
        warn(f"Two-way clustering gives a negative variance, so no standard error, for {negative}.")
    if is_zero.any() and sandwich.cluster:
        warn(
            f"Clustering gives a variance of zero, so no standard error, for {zero}. Such an "
            "estimate's scores sum to zero in every cluster, as they can when the clusters are "
            "also a term of the model."
        )
    elif is_zero.any():
        warn(
            f"The robust variance is zero, so there is no standard error, for {zero}. Such an "
            "estimate rests only on rows that the model fits exactly."
        )
    return replace(fit, other_covariance=covariance)


def leverage_corrected(fit: Fit, type: str) -> Covariance:
    return Sandwich(check_choice("type", type, _LEVERAGE_POWERS)).of(fit)
