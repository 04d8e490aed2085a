"""Negative binomial models: `MASS::glm.nb`, and R's `glm` with `MASS::negative.binomial`."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.core.formatting import format_number, round_decimals
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.syntax import Name, Node
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.glm.kind import Generalized
from featreport.models.kinds.glm.trouble import spread_of_counts
from featreport.models.kinds.kind import Estimate, Headings, Kind
from featreport.models.kinds.negbin.family import GIVEN, NegativeBinomialFamily, read_family
from featreport.models.kinds.negbin.likelihood import Counts, below_poisson, perfect_log_likelihood
from featreport.models.kinds.negbin.maximum import Maximum, maximise
from featreport.models.kinds.response import Response
from featreport.models.submodels import Spread, Submodels
from featreport.numerics.irls import Control
from featreport.numerics.levels.matrix import Matrix
lazy from featreport.models.fit import Fit
lazy from featreport.models.summaries import Summary


@dataclass(frozen=True)
class KnownTheta(Generalized):
    """With theta fixed, the model is a glm."""

    family: NegativeBinomialFamily

    package: ClassVar = "MASS"

    @property
    def title(self) -> str:
        link = self.family.link
        return "negative binomial model" + ("" if link == "log" else f" ({link} link)")

    def is_like(self, other: Kind) -> bool:
        return super().is_like(other) and self.family.shares_deviance(other.family)

    def log_likelihood(
        self, response: Response, deviance: Floats | float, mu: Floats | None = None
    ) -> Floats:
        perfect = perfect_log_likelihood(response.y, response.full_weights, self.family.theta)
        return np.asarray(perfect - np.divide(deviance, 2))

    def parameters(self, rank: Floats | int) -> Floats:
        return np.asarray(rank)

    def can_be_overdispersed(self, response: Response) -> bool:
        return False

    def spread_of_counts(self, estimate: Estimate) -> Spread:
        """With an infinite theta the fit is Poisson's, and allows for no more than that does."""
        family = estimate.response.family
        is_poisson = family.theta == np.inf and not family.estimates_dispersion
        return spread_of_counts(estimate) if is_poisson and estimate.is_minimum else Spread()


@dataclass(frozen=True)
class NegativeBinomial(KnownTheta):
    """Every fit estimates its own theta, and has it in the family of its `response`."""

    function: ClassVar = "glm.nb"
    takes_offset: ClassVar = False
    estimates_shape: ClassVar = True
    tests: ClassVar = ("Chisq", "LRT", "none")

    @property
    def headings(self) -> Headings:
        return super().headings.of_mass("Negative Binomial", "df")

    @property
    def common_key(self) -> str:
        return "minus_two_loglik"

    def with_shape_of(self, estimate: Estimate) -> Kind:
        return self._at(estimate.response.family.theta or np.inf)

    def _at(self, theta: float) -> KnownTheta:
        return KnownTheta(replace(self.family, theta=theta).held(), self.control)

    def read_response(self, frame: ModelFrame) -> Response:
        frame.check_in_memory("A negative binomial model", 'Use the family "quasipoisson".')
        response = super().read_response(frame)
        if not response.full_weights @ response.y:
            raise FeatreportError(
                f"{frame.terms.response} is 0 in every row used, so theta cannot be estimated."
            )
        return response

    def solve(
        self, response: Response, matrix: Matrix, start_eta: Floats | None = None
    ) -> Estimate:
        found = self._maximum(response, matrix, None, start_eta)
        held = self._at(found.family.theta)
        own = replace(response, kind=held)
        estimate = held._estimate(own, held.iterate(own, matrix, start=found.coef))
        return replace(self._adopted(estimate, found), iterations=found.rounds)

    def fit(
        self, response: Response, matrix: Matrix, start: Floats | None = None, rescue: bool = False
    ) -> Estimate:
        found = self._maximum(response, matrix, start, None)
        held = self._at(found.family.theta)
        estimate = held.fit(replace(response, kind=held), matrix, found.coef)
        failure = () if found.converged else ("glm.nb: the search for theta did not converge",)
        return replace(
            self._adopted(estimate, found), start=start, warnings=estimate.warnings + failure
        )

    def _maximum(
        self, response: Response, matrix: Matrix, start: Floats | None, start_eta: Floats | None
    ) -> Maximum:
        """The climb starts from the Poisson fit."""
        poisson = self._at(np.inf)
        own = replace(response, kind=poisson)
        if start is None:
            coef = np.nan_to_num(poisson.solve(own, matrix, start_eta).estimates)
        else:
            coef = poisson.iterate(own, matrix, start=start).coef
        return maximise(response, matrix, poisson.family, coef, self.control)

    def _adopted(self, estimate: Estimate, found: Maximum) -> Estimate:
        kind = replace(self, family=replace(self.family, theta=found.family.theta))
        return replace(
            estimate,
            response=replace(estimate.response, kind=kind),
            converged=estimate.converged and found.converged,
            is_minimum=estimate.is_minimum and found.converged,
        )

    def submodels(
        self, response: Response, matrix: Matrix, whole: Estimate | None = None
    ) -> Submodels:
        return Submodels(response, matrix, whole)

    def null_deviance(
        self, response: Response, intercept: bool, start_eta: Floats | None = None
    ) -> float:
        held = self._at(self.family.theta)
        return held.null_deviance(replace(response, kind=held), intercept, start_eta)

    def common_deviance(self, estimate: Estimate) -> float:
        return -2 * float(super().log_likelihood(estimate.response, estimate.deviance))

    def log_likelihood(
        self, response: Response, deviance: Floats | float, mu: Floats | None = None
    ) -> Floats:
        return np.asarray(np.divide(deviance, -2))

    def losses(self, response: Response, means: Floats) -> Floats:
        """Measured from a perfect Poisson fit, or else a smaller theta would always look better."""
        shortfall = 2 * below_poisson(response.y, self.family.theta) * response.full_weights
        return super().losses(response, means) + shortfall

    def parameters(self, rank: Floats | int) -> Floats:
        return np.add(rank, 1)

    def extract_aic(self, response: Response, deviance: float, loglik: float, rank: int) -> float:
        return -2 * loglik - 2 * (len(response.y) - response.nobs)  # R does not count theta here

    def _theta_error(self, estimate: Estimate) -> float:
        counts = Counts.of(estimate.response.y, estimate.response.full_weights)
        return counts.standard_error(estimate.mu, self.family.theta)

    def cautions(self, fit: Fit) -> tuple[str, ...]:
        if self.family.theta < np.inf:
            return ()
        if fit.overdispersion:
            return (
                "Theta is infinite, so this is the Poisson fit: the excess is not in the large "
                "counts, where a negative binomial puts it.",
            )
        return (
            "Theta is infinite: the counts vary no more than a Poisson model allows, so this is "
            "the Poisson fit. The poisson family gives it with one parameter fewer.",
        )

    def glance(self, summary: Summary) -> dict[str, float]:
        theta = {"theta": self.family.theta, "theta_se": self._theta_error(summary.fit)}
        return super().glance(summary) | theta

    def figures(self, summary: Summary) -> dict[str, float]:
        return {"deviance": summary.deviance, "theta": self.family.theta}

    def nested_figures(self, fit: Fit) -> dict[str, float]:
        figures = {"theta": self.family.theta, "Resid. df": fit.df_residual}
        return figures | {"2 x log-lik.": 2 * fit.loglik}

    def print_summary(self, summary: Summary) -> str:
        error = self._theta_error(summary.fit)
        # Both get the places that show three digits of the error.
        places = max(2 - int(np.floor(np.log10(error))), 0) if error > 0 else 0
        lines = [
            *(super().print_summary(summary), ""),
            f"              Theta:  {_shown(self.family.theta, places, places)} ",
            *(f"          Std. Err.:  {_shown(error, places, places)} ", ""),
            f" 2 x log-likelihood:  {_shown(2 * summary.fit.loglik, 3, places)} ",
        ]
        return "\n".join(lines)

    def r_arguments(self) -> tuple[dict[str, Node], dict[str, Node]]:
        return {"link": Name(self.family.link)}, super().r_arguments()[1]


def _shown(value: float, places: int, least: int) -> str:
    """Rounded to `places`, and written with at least `least` decimals."""
    value = round_decimals(value, places)
    text = format_number(value)
    is_short = np.isfinite(value) and "e" not in text and len(text.partition(".")[2]) < least
    return f"{value:.{least}f}" if is_short else text


def negative_binomial(
    family: str | Family,
    link: str | None,
    variance: str | None,
    event: EventLabel | None,
    control: Control,
) -> Kind:
    found = read_family(family, link)
    if variance is not None:
        raise FeatreportError(f"variance applies only to the quasi family, not to {found.name}.")
    return (KnownTheta if found.name == GIVEN else NegativeBinomial)(found, control, event)
