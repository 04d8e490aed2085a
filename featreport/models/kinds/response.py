"""The response as a family reads it, and what follows from it alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, listing
from featreport.formula.design.frame import LOGICAL_LEVELS, ModelFrame
from featreport.formula.values import Factor, Matrix
from featreport.models.kinds.families import GAUSSIAN, Family
from featreport.numerics.irls import Control, IrlsFit, irls


@dataclass(frozen=True, eq=False)
class Response:
    """`family` is None for an lm. Binomial counts become proportions, weighted by their trials."""

    family: Family | None
    y: Floats
    weights: Floats | None
    offset: Floats | None
    trials: Floats | None = None

    @property
    def distribution(self) -> Family:
        return self.family or GAUSSIAN

    @property
    def has_likelihood(self) -> bool:
        """Whether AIC is finite, which takes a family with a likelihood and data that suit it."""
        return bool(np.isfinite(self.log_likelihood(1.0)))

    def parameters(self, rank: Any) -> Any:
        """The `df` of AIC: the coefficients, and the dispersion where a likelihood estimates it."""
        family = self.distribution
        return rank + (family.has_likelihood and family.estimates_dispersion)

    @property
    def nobs(self) -> int:
        return len(self.y) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def likelihood_nobs(self) -> int:
        """The N of BIC and AICc. R counts rows of zero weight here for a glm, but not for an lm."""
        return self.nobs if self.family is None else len(self.y)

    @property
    def full_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def less_offset(self) -> Floats:
        return self.y if self.offset is None else self.y - self.offset

    def same_as(self, other: "Response") -> bool:
        """Whether the deviances of models of the two are on one scale."""
        return (
            self.distribution.name == other.distribution.name
            and self.distribution.variance_name == other.distribution.variance_name
            and np.array_equal(self.y, other.y)
            and np.array_equal(self.full_weights, other.full_weights)
        )

    def take(self, rows: Ints | Bools) -> "Response":
        optional = {name: getattr(self, name) for name in ("weights", "offset", "trials")}
        taken = {name: values[rows] for name, values in optional.items() if values is not None}
        return replace(self, y=self.y[rows], **taken)

    def starting_mean(self) -> Floats:
        """R's starting values."""
        assert self.family is not None
        if self.family.is_binomial:
            counts = self.full_weights if self.trials is None else self.trials
            return (counts * self.y + 0.5) / (counts + 1)
        if self.family.name in ("poisson", "quasipoisson"):
            return self.y + 0.1
        if self.family.variance_name == "mu(1-mu)":
            return np.clip(self.y, 0.001, 0.999)
        return self.y if self.family.variance_name == "constant" else self.y + 0.1 * (self.y == 0)

    def fit(
        self,
        matrix: Floats,
        control: Control = Control(),  # noqa: B008
        *,
        start: Floats | None = None,
        start_eta: Floats | None = None,
    ) -> IrlsFit:
        """The glm of this response on any columns, from R's starting values unless given others."""
        assert self.family is not None
        if start_eta is None:
            start_eta = self.family.predictor(self.starting_mean())
        arrays = (matrix, self.y, self.weights, self.offset)
        return irls(*arrays, self.family, start_eta, start=start, control=control)

    def level_start(self, matrix: Floats) -> Floats:
        """Coefficients that give every row one mean."""
        assert self.family is not None
        level = self.family.predictor(np.average(self.y, weights=self.weights))
        target = level - (np.zeros(len(matrix)) if self.offset is None else self.offset)
        return np.linalg.lstsq(matrix, target)[0]

    def fit_somehow(self, matrix: Floats, control: Control) -> IrlsFit:
        """For fits that the user cannot give a start: where R's leads nowhere, try a level one."""
        try:
            return self.fit(matrix, control)
        except FeatreportError:
            return self.fit(matrix, control, start=self.level_start(matrix))

    def dispersion(self, outcome: IrlsFit) -> float:
        """Pearson's estimate, with the last iteration's weights as in R; 1 where it is known."""
        assert self.family is not None
        if not self.family.estimates_dispersion:
            return 1.0
        working = (self.y - outcome.mu) / self.family.slope(outcome.eta, outcome.mu)
        df_residual = self.nobs - outcome.solution.rank
        return float(outcome.working_weights @ working**2 / df_residual) if df_residual else np.nan

    def null_deviance(
        self,
        intercept: bool,
        control: Control = Control(),  # noqa: B008
        start_eta: Floats | None = None,
    ) -> float:
        """The deviance of the model with no terms, but the same intercept and offset."""
        if self.family is None:
            y = self.less_offset
            centred = y - np.average(y, weights=self.weights) if intercept else y
            return float(centred @ (centred if self.weights is None else centred * self.weights))
        if not intercept:
            mu = self.family.mean(np.zeros(len(self.y)) if self.offset is None else self.offset)
        elif self.offset is None:
            mu = np.full(len(self.y), np.average(self.y, weights=self.weights))
        else:
            return self.fit(np.ones((len(self.y), 1)), control, start_eta=start_eta).deviance
        if intercept and (self.y == mu).all():
            return 0.0  # a mean on the edge of its range would give 0 / 0
        return self.family.deviance(self.y, mu, self.weights)

    def log_likelihood(self, deviance: Floats | float, mu: Floats | None = None) -> Floats:
        """R's `logLik` of models with these deviances. NaN for a quasi family.

        Any dispersion is taken as deviance / n. R rounds fractional binomial counts, and only
        then does the answer depend on the fitted means `mu` too.
        """
        name, y, w = self.family.name if self.family else "gaussian", self.y, self.weights
        deviance = np.asarray(deviance, dtype=float)
        with np.errstate(all="ignore"):
            if name == "gaussian":
                n = self.likelihood_nobs
                logs = 0 if w is None else np.log(w if self.family else w[w > 0]).sum()
                return np.asarray((logs - n * (np.log(2 * np.pi * deviance / n) + 1)) / 2)
            w = self.full_weights
            if name == "binomial":
                if mu is not None and self.has_fractional_counts:
                    return np.asarray(self._binomial_log_likelihood(mu))
                return self._binomial_log_likelihood(None) - deviance / 2
            if name == "poisson":
                perfect = w @ (special.xlogy(y, y) - y - special.gammaln(y + 1))
                return (-np.inf if self.has_fractional_counts else perfect) - deviance / 2
            if name == "Gamma":
                shape = w.sum() / deviance
                constant = shape * (np.log(shape) - 1) - special.gammaln(shape) - 0.5
                return np.asarray(w.sum() * constant - w @ np.log(y))
            if name == "inverse.gaussian":
                spread = w.sum() * (np.log(2 * np.pi * deviance / w.sum()) + 1)
                return np.asarray(-(spread + 3 * w @ np.log(y)) / 2)
        return deviance * np.nan

    @property
    def has_fractional_counts(self) -> bool:
        if self.family is None or self.family.estimates_dispersion:
            return False
        counts = self.y
        if self.family.name == "binomial" and self.weights is not None:
            counts = np.concatenate([self._tries * self.y, self._tries])
        return bool((abs(counts - np.rint(counts)) > 1e-7 * np.maximum(1, counts)).any())

    @property
    def _tries(self) -> Floats:
        return (
            self.trials if self.trials is not None and self.trials.max() > 1 else self.full_weights
        )

    def _binomial_log_likelihood(self, mu: Floats | None) -> float:
        """At `mu`, or at a perfect fit."""
        if mu is None and self.weights is None:
            return 0.0
        used = self._tries > 0
        tries, hits = np.rint(self._tries[used]), np.rint((self._tries * self.y)[used])
        chance = hits / np.maximum(tries, 1) if mu is None else mu[used]
        ways = -np.log1p(tries) - special.betaln(hits + 1, tries - hits + 1)
        each = ways + special.xlogy(hits, chance) + special.xlog1py(tries - hits, -chance)
        return float(self.full_weights[used] / self._tries[used] @ each)


def read_response(frame: ModelFrame, family: Family | None) -> Response:
    value, label, weights = frame.response, frame.terms.response, frame.weights
    binomial = family is not None and family.is_binomial
    trials = None
    if isinstance(value, Factor):
        if not binomial and value.levels != LOGICAL_LEVELS:
            raise FeatreportError(
                f"The response {label} holds categories ({listing(value.levels, 4)}), not numbers. "
                'For two outcomes, fit a glm with family "binomial".'
            )
        y = (value.codes > 0).astype(float)  # the first level is failure
    elif isinstance(value, Matrix):
        if not binomial or len(value.names) != 2:
            raise FeatreportError(
                f"The response {label} has {len(value.names)} columns. Only a binomial glm takes "
                "more than one, as cbind(successes, failures). Fit each response by itself."
            )
        counts = value.values.min(axis=1)
        _refuse(frame, counts, counts < 0, "counts that are not negative", family)
        trials = value.values.sum(axis=1)
        y = value.values[:, 0] / np.where(trials > 0, trials, 1)
        weights = trials if weights is None else weights * trials
        if not weights.any():
            raise FeatreportError(f"No usable rows: every count in {label} is zero.")
    else:
        y = value
    if binomial and weights is not None and trials is None:
        y = np.where(weights == 0, 0, y)  # as in R, a row of no weight may hold anything
    if family is not None:
        if family.variance_name == "mu(1-mu)":
            _refuse(frame, y, (y < 0) | (y > 1), "values from 0 to 1", family)
        elif family.name in ("Gamma", "inverse.gaussian") or family.variance_name == "mu^3":
            _refuse(frame, y, y <= 0, "positive values", family)
        elif family.variance_name != "constant":
            _refuse(frame, y, y < 0, "values that are not negative", family)
    return Response(family, y, weights, frame.offset, trials)


def _refuse(frame: ModelFrame, y: Floats, wrong: Bools, needed: str, family: Family | None) -> None:
    if wrong.any() and family:
        row = int(wrong.argmax())
        raise FeatreportError(
            f"The {family.name} family needs {needed}, but {frame.terms.response} is "
            f"{y[row]:g} in row {frame.row_name(row)}."
        )
