"""The generalised linear model: R's `glm`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.core.formatting import format_number, format_numbers
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Call, Node, Number
from featreport.models.kinds import statsmodels_results
from featreport.models.kinds.engines import fit_generalized
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.glm import likelihood, reading, scanned, trouble
from featreport.models.kinds.glm.submodels import GeneralizedSubmodels
from featreport.models.kinds.kind import Estimate, Headings, Kind
from featreport.models.kinds.linear import LeastSquaresSubmodels
from featreport.models.kinds.response import Response
from featreport.models.printing import printouts
from featreport.models.submodels import Spread, Submodels
from featreport.numerics.irls import Control, IrlsFit, irls
from featreport.numerics.levels.matrix import LevelMatrix, Matrix
lazy from featreport.models.fit import Fit
lazy from featreport.models.summaries import Summary


@dataclass(frozen=True)
class Generalized(Kind):
    control: Control = Control()  # noqa: RUF009
    event: EventLabel | None = None

    function: ClassVar = "glm"
    takes_codes: ClassVar = True
    residual_type: ClassVar = "deviance"
    deviance_key: ClassVar = "deviance"
    tests: ClassVar[tuple[str, ...]] = ("F", "Chisq", "LRT", "none", "Rao")
    profiles_intervals: ClassVar = True

    def __post_init__(self) -> None:
        if self.event is not None and not self.family.is_binomial:
            raise FeatreportError(f"event applies to binomial models, not to {self.family.name}.")

    @property
    def title(self) -> str:
        """The link is named only where it is not the family's usual one."""
        family = self.family
        if (family.name, family.link) == ("binomial", "logit"):
            return "logistic model"
        link = "" if str(family) == family.name else f" ({family.link} link)"
        return f"{family.title} model{link}"

    @property
    def headings(self) -> Headings:
        statistic = "scaled dev." if self.family.estimates_dispersion else "LRT"
        return Headings("Deviance", "Resid. Df", "Resid. Dev", "Deviance", False, statistic)

    @property
    def rank_tolerance(self) -> float:
        return self.control.tol

    def read_response(self, frame: ModelFrame) -> Response:
        read = scanned.read_response if frame.is_scanned else reading.read_response
        response = read(self, frame, self.event)
        if response.trials is not None and not frame.data.is_block and not response.nobs:
            raise FeatreportError(f"No usable rows: every count in {frame.terms.response} is zero.")
        return response

    def iterate(
        self,
        response: Response,
        matrix: Matrix,
        *,
        start: Floats | None = None,
        start_eta: Floats | None = None,
    ) -> IrlsFit:
        """From R's starting values, unless given others."""
        start_eta = response.each(_starting_eta) if start_eta is None else start_eta
        return irls(scanned.rows_of(response, matrix, start_eta), start=start, control=self.control)

    def solve(
        self, response: Response, matrix: Matrix, start_eta: Floats | None = None
    ) -> Estimate:
        try:
            outcome = self.iterate(response, matrix, start_eta=start_eta)
        except FeatreportError:
            if start_eta is not None:
                raise
            outcome = None
        # The user cannot give these fits a start, so where R's leads nowhere we try another.
        if outcome is None or (start_eta is None and trouble.has_run_away(response, outcome)):
            outcome = self.iterate(response, matrix, start=self._level_start(response, matrix))
        return self._estimate(response, outcome)

    def fit(
        self, response: Response, matrix: Matrix, start: Floats | None = None, rescue: bool = False
    ) -> Estimate:
        try:
            outcome = fit_generalized(response, matrix, partial(self.iterate, start=start))
        except FeatreportError:
            if not rescue:
                raise
            return self.fit(response, matrix, self._level_start(response, matrix))
        if rescue and trouble.has_run_away(response, outcome):
            return self.fit(response, matrix, self._level_start(response, matrix))
        warnings = tuple(trouble.warnings_of(response, matrix, outcome))
        return replace(self._estimate(response, outcome), warnings=warnings, start=start)

    def _level_start(self, response: Response, matrix: Matrix) -> Floats:
        """Coefficients that give every row one mean."""
        target = response.each(_less_offset, self.family.predictor(np.array(response.mean)))
        if isinstance(matrix, np.ndarray):
            return np.linalg.lstsq(matrix, target)[0]
        return response.regress(matrix, target, None, 1e-7).coef

    def _estimate(self, response: Response, outcome: IrlsFit) -> Estimate:
        return Estimate(
            response=response,
            solution=outcome.solution,
            estimates=outcome.solution.spread(outcome.coef[outcome.solution.kept]),
            eta=outcome.eta,
            mu=outcome.mu,
            working_weights=outcome.working_weights,
            deviance=outcome.deviance,
            dispersion=likelihood.dispersion(response, outcome),
            iterations=outcome.iterations,
            converged=outcome.converged,
            is_minimum=trouble.is_minimum(response, outcome),
        )

    def submodels(
        self, response: Response, matrix: Matrix, whole: Estimate | None = None
    ) -> Submodels:
        if isinstance(matrix, LevelMatrix):
            return Submodels(response, matrix, whole)
        shared = GeneralizedSubmodels if isinstance(matrix, np.ndarray) else Submodels
        quickest = LeastSquaresSubmodels if self.family.is_linear else shared
        return quickest(response, matrix, whole)

    def null_deviance(
        self, response: Response, intercept: bool, start_eta: Floats | None = None
    ) -> float:
        if not intercept:
            return float(response.total(_deviance_of_offset))
        if response.offset is not None:
            return self.solve(response, response.constant, start_eta).deviance
        deviance = response.deviance_at(response.mean)
        # A mean on the edge of its range gives 0 / 0.
        return deviance if deviance > 1e-9 or response.varies else 0.0

    def log_likelihood(
        self, response: Response, deviance: Floats | float, mu: Floats | None = None
    ) -> Floats:
        return likelihood.log_likelihood(response, np.asarray(deviance, dtype=float), mu)

    def likelihood_nobs(self, response: Response) -> int:
        return len(response.y)  # R counts rows of zero weight here, but not for an lm

    def extract_aic(self, response: Response, deviance: float, loglik: float, rank: int) -> float:
        return float(
            2 * (self.parameters(rank) - rank - loglik) - 2 * (len(response.y) - response.nobs)
        )

    def can_be_overdispersed(self, response: Response) -> bool:
        if self.family.estimates_dispersion:
            return False
        # Single trials cannot show it, however often each is repeated.
        return not self.family.is_binomial or bool(response.total(_count_proportions))

    def spread_of_counts(self, estimate: Estimate) -> Spread:
        if estimate.is_minimum and self.can_be_overdispersed(estimate.response):
            return trouble.spread_of_counts(estimate)
        return Spread()

    def explained(self, fit: Fit) -> float:
        return fit.null_deviance - fit.deviance

    def glance(self, summary: Summary) -> dict[str, float]:
        fit = summary.fit
        null = {"null_deviance": fit.null_deviance, "df_null": fit.df_null}
        return {**null, "dispersion": fit.dispersion}

    def figures(self, summary: Summary) -> dict[str, float]:
        fit = summary.fit
        if self.family.estimates_dispersion or fit.overdispersion:
            return {"deviance": fit.deviance, "dispersion": fit.overdispersion or fit.dispersion}
        return {"deviance": fit.deviance}

    def statsmodels(self, fit: Fit) -> Any:
        return statsmodels_results.generalized_result(fit)

    def print_fit(self, fit: Fit) -> str:
        aic = printouts.short(fit.summary().aic) if self.family.has_likelihood else "NA"
        lines = [
            *("", f"Call:  {printouts.call(fit)}", ""),
            *(*(printouts.estimates(fit) or ["No coefficients", ""]), ""),
            f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual",
            *printouts.missingness(fit),
            f"Null Deviance:\t    {printouts.short(fit.null_deviance)} ",
            f"Residual Deviance: {printouts.short(fit.deviance)} \tAIC: {aic}",
        ]
        return "\n".join(lines)

    def print_summary(self, summary: Summary) -> str:
        fit, family = summary.fit, self.family
        null, residual = format_numbers((fit.null_deviance, fit.deviance), 5, "NaN")
        width = len(str(max(fit.df_null, fit.df_residual)))
        dispersion = format_number(fit.dispersion, nan="NaN")
        lines = [
            *("", "Call:", printouts.call(fit), ""),
            *(*printouts.coefficients(summary), ""),
            *(f"(Dispersion parameter for {family.r_name} family taken to be {dispersion})", ""),
            f"    Null deviance: {null}  on {fit.df_null:{width}}  degrees of freedom",
            f"Residual deviance: {residual}  on {fit.df_residual:{width}}  degrees of freedom",
            *printouts.missingness(fit),
            f"AIC: {format_number(summary.aic, 5, 'NaN' if family.has_likelihood else 'NA')}",
            *("", f"Number of Fisher Scoring iterations: {fit.iterations}", ""),
        ]
        return "\n".join(lines)

    def r_arguments(self) -> tuple[dict[str, Node], dict[str, Node]]:
        settings = (Number(self.control.epsilon), Number(float(self.control.maxit)))
        control: dict[str, Node] = {"control": Call("glm.control", settings, (None, None))}
        return {"family": parse(str(self.family))}, {} if self.control == Control() else control

    def arguments(self) -> dict[str, object]:
        return {"family": self.family, "event": self.event, **vars(self.control)}


def _starting_eta(response: Response) -> Floats:
    return response.family.predictor(reading.starting_mean(response))


def _less_offset(response: Response, level: Floats) -> Floats:
    return level - (np.zeros(len(response.y)) if response.offset is None else response.offset)


def _deviance_of_offset(response: Response) -> float:
    y, offset = response.y, response.offset
    mu = response.family.mean(np.zeros(len(y)) if offset is None else offset)
    return response.family.deviance(response.y, mu, response.weights)


def _count_proportions(response: Response) -> int:
    return int(np.count_nonzero((response.y > 0) & (response.y < 1)))
