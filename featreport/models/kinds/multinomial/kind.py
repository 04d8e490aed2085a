"""The multinomial logistic model: `nnet::multinom`, at convergence.

Its estimates are one vector, with the equation of each class but the first in turn.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, listing
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Node, Number
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Estimate, Headings, Kind
from featreport.models.kinds.multinomial.family import MULTINOMIAL
from featreport.models.kinds.multinomial.fit import MultinomialFit
from featreport.models.kinds.multinomial.newton import climb, log_odds
from featreport.models.kinds.multinomial.printing import print_model
from featreport.models.kinds.multinomial.reading import read_classes
from featreport.models.kinds.multinomial.spread import spread_of_counts
from featreport.models.kinds.response import Response
from featreport.models.submodels import Spread
from featreport.numerics.irls import Control
from featreport.numerics.levels.matrix import Matrix, as_array
from featreport.numerics.linear.least_squares import Solution, solve_in_order, triangular_factor
lazy from featreport.models.fit import Fit
lazy from featreport.models.kinds.multinomial.statsmodels_result import multinomial_result
lazy from featreport.models.summaries import Summary

_MOST_COEFFICIENTS = 5000
_CERTAIN = 1e-5


@dataclass(frozen=True)
class Multinomial(Kind):
    family: Family = MULTINOMIAL
    control: Control = Control()  # noqa: RUF009

    function: ClassVar = "multinom"
    package: ClassVar = "nnet"
    residual_type: ClassVar = "response"
    deviance_key: ClassVar = "deviance"
    tests: ClassVar = ("Chisq", "LRT", "none")
    profiles_intervals: ClassVar = False
    title: ClassVar = "multinomial model"
    headings: ClassVar = Headings(
        "Deviance", "Resid. Df", "Resid. Dev", "Deviance", False, "LRT"
    ).of_mass("Multinomial")
    result_type: ClassVar = MultinomialFit

    @property
    def rank_tolerance(self) -> float:
        return self.control.tol

    def read_response(self, frame: ModelFrame) -> Response:
        frame.check_in_memory("A multinomial model", "Model one class at a time, with event=.")
        return read_classes(self, frame)

    def predictor(self, response: Response, matrix: Matrix, coef: Floats) -> Floats:
        return log_odds(as_array(matrix), coef.reshape(response.equations, matrix.shape[1])).T

    def means(self, eta: Floats) -> Floats:
        return self.family.mean(eta.T).T

    def solve(
        self, response: Response, matrix: Matrix, start_eta: Floats | None = None
    ) -> Estimate:
        matrix = as_array(matrix)
        weights, count, width = response.full_weights, response.equations, matrix.shape[1]
        if count * min(matrix.shape) > _MOST_COEFFICIENTS:
            raise FeatreportError(
                f"With {count + 1:,} classes and {width:,} columns, the model has "
                f"{count * width:,} coefficients; a multinomial model takes up to "
                f"{_MOST_COEFFICIENTS:,}. Merge some classes, or use fewer terms."
            )
        # Only the columns' factor is wanted. A constant response would make that slow to find.
        factor = triangular_factor(matrix, response.y[:, 0], response.weights)
        design = solve_in_order(factor, self.rank_tolerance)
        design.check_range()
        basis = design.whiten(matrix)
        if start_eta is None:  # the classes' shares, as nearly as the columns can give them
            shares = np.log(np.maximum(weights @ response.y / weights.sum(), 1e-10))
            start = np.outer(shares[1:] - shares[0], weights @ basis)
        else:
            start = ((start_eta[:, 1:] - start_eta[:, :1]).T * weights) @ basis
        found = climb(basis, np.ascontiguousarray(response.y.T), weights, start, self.control)
        coef = np.zeros((count, width))
        coef[:, design.kept] = found.coef @ design.inverse.T
        solution = Solution(
            coef=coef.ravel(),
            kept=np.add.outer(np.arange(count) * width, design.kept).ravel(),
            triangle=found.root @ np.kron(np.eye(count), design.triangle),
            effects=found.root @ found.coef.ravel(),
            rss=found.deviance,
        )
        eta = log_odds(basis, found.coef).T
        mu = self.means(eta)
        warnings = [] if found.converged else ["multinom: algorithm did not converge"]
        return Estimate(
            response=response,
            solution=solution,
            estimates=solution.spread(solution.coef[solution.kept]),
            eta=eta,
            mu=mu,
            working_weights=response.weights,
            deviance=found.deviance,
            dispersion=1.0,
            shared_columns=design,
            warnings=(*warnings, *([_separation(response, mu)] if found.is_separated else [])),
            iterations=found.steps,
            converged=found.converged,
            is_minimum=found.converged,
        )

    def fit(
        self, response: Response, matrix: Matrix, start: Floats | None = None, rescue: bool = False
    ) -> Estimate:
        if start is not None:
            raise FeatreportError("A multinomial model takes no start: any leads to the same fit.")
        return self.solve(response, matrix)

    def null_deviance(
        self, response: Response, intercept: bool, start_eta: Floats | None = None
    ) -> float:
        totals = response.full_weights @ response.y
        shares = totals / totals.sum() if intercept else np.full(len(totals), 1 / len(totals))
        return float(self.family.unit_deviance(totals, shares).sum())

    def losses(self, response: Response, means: Floats) -> Floats:
        """`means` ends in rows by classes, as a fit's `mu` does."""
        units = self.family.unit_deviance(response.y, means).sum(axis=-1)
        return np.asarray(units * response.full_weights)

    def log_likelihood(
        self, response: Response, deviance: Floats | float, mu: Floats | None = None
    ) -> Floats:
        return np.asarray(np.divide(deviance, -2))

    def likelihood_nobs(self, response: Response) -> float:
        return float(response.full_weights.sum())  # nnet takes weights as counts of cases

    def extract_aic(self, response: Response, deviance: float, loglik: float, rank: int) -> float:
        return deviance - 2 * (len(response.y) - response.nobs)

    def can_be_overdispersed(self, response: Response) -> bool:
        # Single cases cannot show it, however often each is repeated.
        return bool(((response.y > 0) & (response.y < 1)).any())

    def spread_of_counts(self, estimate: Estimate) -> Spread:
        if estimate.is_minimum and self.can_be_overdispersed(estimate.response):
            return spread_of_counts(estimate)
        return Spread()

    def explained(self, fit: Fit) -> float:
        return fit.null_deviance - fit.deviance

    def glance(self, summary: Summary) -> dict[str, float]:
        fit = summary.fit
        return {"edf": fit.rank, "null_deviance": fit.null_deviance, "df_null": fit.df_null}

    def figures(self, summary: Summary) -> dict[str, float]:
        return {"deviance": summary.deviance}

    def statsmodels(self, fit: Fit) -> Any:
        return multinomial_result(fit)

    def print_fit(self, fit: Fit) -> str:
        return print_model(fit, with_errors=False)

    def print_summary(self, summary: Summary) -> str:
        return print_model(summary.fit, with_errors=True)

    def r_arguments(self) -> tuple[dict[str, Node], dict[str, Node]]:
        """By its own defaults, nnet stops some digits short of the maximum."""
        limits = {"maxit": 10_000.0, "reltol": 1e-16, "abstol": 1e-12, "MaxNWts": 100_000.0}
        settings = {name: Number(value) for name, value in limits.items()}
        return {}, {**settings, "trace": parse("FALSE")}

    def arguments(self) -> dict[str, object]:
        return {"family": self.family, **vars(self.control)}


def _separation(response: Response, mu: Floats) -> str:
    errors = abs(response.y - mu)[response.full_weights > 0].max(axis=0)
    apart = [name for name, error in zip(response.classes, errors, strict=True) if error < _CERTAIN]
    cause = "the terms rule out a class for some rows"
    if apart:
        cause = f"the terms tell {listing(apart)} from the other classes perfectly"
    if len(apart) == len(errors):
        cause = "the terms tell all the classes apart perfectly"
    return (
        f"separation: {cause}, so some estimates are really infinite, and their standard errors "
        "and p-values mean nothing"
    )


def multinomial(
    family: str | Family,
    link: str | None,
    variance: str | None,
    event: EventLabel | None,
    control: Control,
) -> Kind:
    if event is not None:
        raise FeatreportError(
            "event applies to binomial models. A multinomial model predicts every class; to "
            'choose its baseline, write the response as relevel(y, "name").'
        )
    if variance is not None:
        raise FeatreportError("variance applies only to the quasi family, not to multinomial.")
    if (
        link not in (None, "logit")
        or str(family).replace(" ", "").removesuffix("()") != "multinomial"
    ):
        raise FeatreportError("The multinomial family has only the logit link, and no arguments.")
    return Multinomial(control=control)
