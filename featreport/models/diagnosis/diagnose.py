"""Running every check of a fit."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from featreport.models.diagnosis.collinearity import check_collinearity
from featreport.models.diagnosis.counts import check_overdispersion, check_zeros
from featreport.models.diagnosis.curvature import check_curvature
from featreport.models.diagnosis.finding import Finding
from featreport.models.diagnosis.influence import check_influence
from featreport.models.diagnosis.result import CHECKS, Diagnosis
from featreport.models.diagnosis.serial import check_serial
from featreport.models.diagnosis.variance import check_variance
from featreport.models.diagnosis.working import WorkingRegression

if TYPE_CHECKING:
    from featreport.models.fit import Fit


def diagnose(fit: "Fit") -> Diagnosis:
    if obstacle := _obstacle(fit):
        return Diagnosis(fit, dict.fromkeys(CHECKS, Finding("not tested", obstacle)), obstacle)
    recipe = fit.covariance.recipe
    is_dependent = bool(recipe and (recipe.cluster or recipe.type == "NeweyWest"))
    with np.errstate(all="ignore"):
        working = WorkingRegression(fit)
        curvature = check_curvature(working)
        findings = (
            curvature,
            _in_context(check_variance(working), curvature, bool(fit.other_covariance), fit),
            _in_context(check_overdispersion(fit), curvature, bool(fit.other_covariance), fit),
            check_zeros(fit),
            check_collinearity(fit),
            _in_context(check_influence(working), curvature, False, fit),
            _in_context(check_serial(working), curvature, is_dependent, fit),
        )
    return Diagnosis(fit, dict(zip(CHECKS, findings, strict=True)))


def _obstacle(fit: "Fit") -> str | None:
    """Why this fit's residuals can show nothing."""
    if fit.mu.ndim > 1:
        return "The checks need one residual for each row. Check a binomial model of each class."
    if fit.has_diverged:
        return "The fit did not converge, so its residuals show nothing."
    if fit.is_separated:
        return (
            "Some rows are predicted perfectly. Merge or drop what separates them, and check again."
        )
    if not fit.df_residual or fit.deviance <= fit.response.exact_deviance:
        return "The model fits exactly, so it leaves no residuals to check."
    return None


def _in_context(finding: Finding, curvature: Finding, is_allowed: bool, fit: "Fit") -> Finding:
    if finding.status != "problem":
        return finding
    if is_allowed:
        text = f"{finding.text} The standard errors allow for that: they are {fit.covariance.name}."
        return replace(finding, status="allowed for", text=text, advice="")
    if curvature.status == "problem":
        advice = f"A missed curve can cause this, so mend that first. {finding.advice}"
        return replace(finding, advice=advice)
    return finding
