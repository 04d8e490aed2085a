"""Running every check of a fit."""

from dataclasses import fields, replace

import numpy as np

from featreport.models.cautions import overdispersed, remedy
from featreport.models.diagnosis.collinearity import check_collinearity
from featreport.models.diagnosis.counts import check_overdispersion, check_zeros
from featreport.models.diagnosis.curvature import check_curvature
from featreport.models.diagnosis.finding import Finding
from featreport.models.diagnosis.influence import check_influence
from featreport.models.diagnosis.result import CHECKS, Diagnosis
from featreport.models.diagnosis.serial import Dependence, check_serial
from featreport.models.diagnosis.variance import check_variance, robust_advice
from featreport.models.diagnosis.working import WorkingRegression
from featreport.models.fitting import fit_like
from featreport.models.frequencies import frame_of_cases
lazy from featreport.models.fit import Fit


def diagnose(fit: Fit) -> Diagnosis:
    if obstacle := _obstacle(fit):
        untested = dict.fromkeys(CHECKS, Finding("not tested", obstacle))
        is_drawn = fit.is_separated and not fit.classes  # its plots must still count cases
        return Diagnosis(fit, untested, obstacle, fit_of_cases(fit) if is_drawn else None)
    if fit.frame.is_scanned:
        return _by_sample(fit)
    with np.errstate(all="ignore"):
        working = WorkingRegression(fit)
        is_robust = bool(fit.other_covariance)
        findings = (
            _as_if_independent(check_curvature(working), fit),
            _unless_allowed_for(check_variance(working), is_robust, fit),
            _unless_allowed_for(check_overdispersion(fit), is_robust, fit),
            check_zeros(fit),
            check_collinearity(fit),
            check_influence(working),
            _against_covariance(check_serial(working), fit),
        )
        by_check = dict(zip(CHECKS, findings, strict=True))
        if cases := fit_of_cases(fit):
            for check, found in _of_cases(fit, cases).items():  # R's statistics are the cells'
                by_check[check] = replace(found, others=by_check[check].others)
    return Diagnosis(fit, _in_step(by_check, fit), cases=cases)


def fit_of_cases(fit: Fit) -> Fit | None:
    """With a row for each case, if the rows are a table of frequencies."""
    frame = frame_of_cases(fit.frame, fit.response)
    return fit_like(fit.with_vcov("model"), frame, quiet=True) if frame else None


def _by_sample(fit: Fit) -> Diagnosis:
    """The checks of a refit to the scan's sample, but for what only all the rows can say."""
    seen = diagnose(sample := fit.sample)
    if seen.obstacle:
        obstacle = f"The checks use a sample of {len(sample.frame):,} rows. In it: {seen.obstacle}"
        return Diagnosis(fit, dict.fromkeys(CHECKS, Finding("not tested", obstacle)), obstacle)
    findings, is_robust = seen.findings, bool(fit.other_covariance)
    findings["influence"] = Finding("not tested", "A sample cannot show one row's influence.")
    if fit.frame.terms.intercept or fit.rank < len(fit.estimates):
        findings["collinearity"] = check_collinearity(fit)
    elif sample.rank < fit.rank:
        findings["collinearity"] = Finding("not tested", "The sample lacks some columns' rows.")
    if fit.overdispersion:
        text = overdispersed(fit.family, fit.overdispersion)
        findings["overdispersion"] = Finding("problem", text, remedy(fit), size=fit.overdispersion)
    elif sample.overdispersion:
        findings["overdispersion"] = Finding("ok", "On all the rows, the counts vary as expected.")
    if (serial := findings["serial correlation"]).advice:
        advice = "Take the standard errors as too small. Mending them needs the rows in memory."
        findings["serial correlation"] = Finding(
            serial.status, serial.text, advice, serial.evidence
        )
        findings["unequal variance"] = check_variance(WorkingRegression(sample))
    for check in ("unequal variance", "overdispersion"):
        findings[check] = _unless_allowed_for(findings[check], is_robust, fit)
    return Diagnosis(fit, findings, cases=sample)


def _of_cases(fit: Fit, cases: Fit) -> dict[str, Finding]:
    """A cell of a table of frequencies has one outcome, so a large cell always looks wild."""
    working = WorkingRegression(cases)
    influence = check_influence(working, of_cases=True)
    if fit.other_covariance or fit.family.estimates_dispersion:
        # The table's own tests count cells, so those without a case cannot be set beside them.
        influence = Finding(*(getattr(influence, part.name) for part in fields(Finding)))
    unordered = Finding("not tested", "A table of frequencies does not keep its cases' order.")
    return {
        "curvature": check_curvature(working),
        "influence": influence,
        "serial correlation": unordered,
    }


def _obstacle(fit: Fit) -> str | None:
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


def _unless_allowed_for(finding: Finding, is_allowed: bool, fit: Fit) -> Finding:
    if not is_allowed or finding.status not in ("problem", "minor") or not finding.advice:
        return finding
    if finding.status == "minor":  # whose advice is a covariance, too
        return replace(finding, advice="")
    text = (
        f"{finding.text} The standard errors allow for that: they are {fit.covariance.brief_name}."
    )
    return replace(finding, status="allowed for", text=text, advice="")


def _as_if_independent(finding: Finding, fit: Fit) -> Finding:
    recipe = fit.covariance.recipe
    if (
        finding.status != "problem"
        or not recipe
        or (recipe.type.startswith("HC") and not recipe.cluster)
    ):
        return finding
    text = "This test takes the rows as independent. By the fit's own errors, it may not be clear."
    return replace(finding, text=f"{finding.text} {text}")


def _against_covariance(serial: Finding, fit: Fit) -> Finding:
    if isinstance(serial, Dependence) and serial.is_covered:
        return _unless_allowed_for(serial, True, fit)
    if serial.status != "problem" or not fit.covariance.recipe:
        return serial
    text = f"The standard errors do not allow for that: they are {fit.covariance.brief_name}."
    return replace(serial, text=f"{serial.text} {text}")


def _in_step(findings: dict[str, Finding], fit: Fit) -> dict[str, Finding]:
    """Several problems get one plan: the curve first, and one covariance."""
    problems = {check for check, found in findings.items() if found.status == "problem"}
    curvature, variance = findings["curvature"], findings["unequal variance"]
    if "curvature" in problems and problems - {"curvature", "collinearity"}:
        advice = f"{curvature.advice} Mend the curve first, since it can set off other checks."
        findings["curvature"] = replace(curvature, advice=advice)
    if "serial correlation" in problems and variance.advice:
        both = "The covariance that allows for serial correlation allows for this too."
        advice = variance.advice.replace(robust_advice(fit), both)
        findings["unequal variance"] = replace(variance, advice=advice)
    return findings
