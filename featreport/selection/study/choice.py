"""Which candidate to take, and its error once that choice is allowed for."""

import math
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.distributions import ratio

type Rule = str | int
# In paired standard errors: how far behind the best a smaller model may be.
REACHES = {"auto": 0.75, "1se": 1.0}
_MOST_GIVEN_UP = 0.1  # for a smaller model, of the best one's gain on the baseline
# Among hundreds of searched models the best is lucky, so it must lead the lasso by this many.
CLEAR_LEAD = 2.5
_ROUNDING = 1e-12  # of the baseline's error. It makes exact fits equally good.
_SAME = 1e-9
_BOOTSTRAPS = 200
_RUINED = 2  # times the baseline's error


def check_rule(rule: object) -> Rule:
    if isinstance(rule, Integral) and not isinstance(rule, bool) and int(rule) >= 0:
        return int(rule)
    if isinstance(rule, str) and rule in (*REACHES, "min"):
        return rule
    raise FeatreportError(f"rule must be 'auto', 'min', '1se' or a number of terms; got {rule!r}.")


def bootstraps(units: int, seed: int) -> Floats:
    """How often each draws each unit. Every one leaves some out."""
    draws = np.random.default_rng([seed, units]).integers(units, size=(_BOOTSTRAPS, units))
    counts = np.array([np.bincount(each, minlength=units) for each in draws], float)
    return np.asarray(counts[(counts == 0).any(axis=1)])


@dataclass(frozen=True, eq=False)
class Pick:
    candidate: int
    error: float  # allowing for the choice
    se: float


@dataclass(frozen=True, eq=False)
class Contest:
    """Candidates that were scored on the same independent units."""

    numbers: Ints  # of the candidates, among all that were tried
    losses: Floats  # units by candidates
    weights: Floats  # of each unit
    sizes: Ints
    is_steady: Bools  # whether it owes nothing to a search
    has_rows_to_spare: bool  # so that a search has less room for luck
    baseline: int  # its number
    baseline_error: float
    perfect: float = 0  # an error so low that no further term is worth its place

    def among(self, kept: Bools) -> Contest:
        some = {name: getattr(self, name)[kept] for name in ("numbers", "sizes", "is_steady")}
        return replace(self, losses=self.losses[:, kept], **some)

    @property
    def errors(self) -> Floats:
        return np.asarray(self.losses.sum(axis=0) / self.weights.sum())

    @property
    def ses(self) -> Floats:
        return self._gap_ses(self._everyone, np.zeros_like(self._everyone))[0]

    def gap_ses(self, candidate: int) -> Floats:
        """The standard error of each error's distance from that candidate's."""
        return self._gap_ses(self._everyone, self.losses.T[self.numbers == candidate])[0]

    def pick(self, rule: Rule, counts: Floats) -> Pick:
        """The choice is made again on `bootstraps` of the units, and scored on those left out."""
        chosen = self._choose(rule, self._everyone)[0]
        is_out = counts == 0
        # One that a wild row ruins cannot win on all rows, but would where that row is left out.
        sane = self.among(self.errors <= _RUINED * max(self.baseline_error, self.errors[chosen]))
        totals = (sane.losses.T[sane._choose(rule, counts)] * is_out).sum(axis=1)
        sizes = is_out @ self.weights
        # Measuring from the chosen one's loss on the same units takes out the bootstrap's noise.
        optimism = np.sum(totals - is_out @ self.losses[:, chosen]) / sizes.sum()
        # One wild row can make the choice in some bootstraps far worse than choosing nothing.
        error = self.errors[chosen]
        error = max(error, min(error + optimism, self.baseline_error))
        # A mean over the units left out varies sqrt(e - 1) times as much as its standard error.
        se = max(
            self.ses[chosen],
            np.std(totals / sizes) / np.sqrt(math.e - 1) if error > self.errors[chosen] else 0,
        )
        # No mean of losses, which are never negative, has a standard error above itself.
        return Pick(int(self.numbers[chosen]), float(error), float(min(se, error)))

    @property
    def _everyone(self) -> Floats:
        return np.ones((1, len(self.weights)))

    def _choose(self, rule: Rule, counts: Floats) -> Ints:
        """A position for each row of `counts`, which says how often each unit counts."""
        errors = counts @ self.losses / (counts @ self.weights)[:, None]
        if rule == "min" or len(self.numbers) == 1:
            floor = errors.min(axis=1, keepdims=True) + _ROUNDING * self.baseline_error
            return self._smallest(errors, errors <= floor)
        if not isinstance(rule, str):
            size = self.sizes[self.sizes <= rule].max(initial=self.sizes.min())
            return _lowest(errors, self.sizes == size)
        rounds, best = np.arange(len(counts)), errors.argmin(axis=1)
        is_trusted = self.is_steady | (self.numbers == self.baseline) | (not self.is_steady.any())
        anchor = _lowest(errors, is_trusted)
        ses = self._gap_ses(counts, self.losses.T[anchor])
        # Two methods often find one model, and then rounding must not give either a lead.
        lead = errors[rounds, anchor] - errors[rounds, best] - _SAME * self.baseline_error
        if (is_overtaken := lead > CLEAR_LEAD * ses[rounds, best]).any():
            anchor = np.where(is_overtaken, best, anchor)
            ses = self._gap_ses(counts, self.losses.T[anchor])
        gain = np.maximum(self.baseline_error - errors[rounds, anchor, None], 0)
        most = np.where(self.numbers == self.baseline, np.inf, _MOST_GIVEN_UP * gain)
        reach = np.minimum(REACHES[rule] * ses, most if rule == "auto" else np.inf)
        # A searched model gets no allowance, and where rows are few it must have led clearly.
        strict = 0 if self.has_rows_to_spare else -np.inf
        reach = np.where(is_trusted | is_overtaken[:, None], reach, strict)
        is_near = errors <= errors[rounds, anchor, None] + reach + _ROUNDING * self.baseline_error
        return self._smallest(errors, is_near | (errors <= self.perfect))

    def _smallest(self, errors: Floats, is_near: Bools) -> Ints:
        smallest = np.where(is_near, self.sizes, np.inf).min(axis=1, keepdims=True)
        return _lowest(errors, is_near & (self.sizes == smallest))

    def _gap_ses(self, counts: Floats, rivals: Floats) -> Floats:
        """`paired_se` of every candidate at once, against one rival's losses in each round."""
        losses, weights = self.losses, self.weights

        def summed_gaps(factors: Floats) -> Floats:
            return np.asarray(factors @ losses - np.sum(factors * rivals, axis=1, keepdims=True))

        total = (counts @ weights)[:, None]
        mean = summed_gaps(counts) / total
        squares = counts @ losses**2 - (counts * rivals) @ losses - summed_gaps(counts * rivals)
        squares += mean * (
            mean * (counts @ weights**2)[:, None] - 2 * summed_gaps(counts * weights)
        )
        return np.sqrt(ratio(np.maximum(squares, 0) * len(weights), len(weights) - 1)) / total


def _lowest(errors: Floats, allowed: Bools) -> Ints:
    return np.where(allowed, errors, np.inf).argmin(axis=1)
