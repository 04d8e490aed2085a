"""The tests of a fit's slopes, once what the checks found is allowed for."""

from contextlib import suppress
from dataclasses import dataclass, replace

from featreport.core.errors import FeatreportError, silenced
from featreport.models.coefficients import Coefficients, coefficients_of
from featreport.models.diagnosis.influence import Influential
from featreport.models.diagnosis.result import CHECKS, Diagnosis
from featreport.models.diagnosis.serial import Dependence
from featreport.models.diagnosis.variance import robust_type
lazy from featreport.models.fit import Fit


@dataclass(frozen=True, eq=False)
class Allowance:
    usual: Coefficients  # the report's table
    allowed: Coefficients  # with the covariance that the findings call for
    cause: str | None = None  # the finding that called for it
    row: str | None = None  # an influential one
    without_row: Coefficients | None = None


def allow_for_findings(diagnosis: Diagnosis, usual: Coefficients) -> Allowance:
    influence = diagnosis.findings["influence"]
    trusted, check = _trusted(diagnosis.fit, diagnosis)
    found = Allowance(usual, coefficients_of(trusted) if check else usual, check and CHECKS[check])
    if not isinstance(influence, Influential):
        return found
    if influence.without is None or influence.without.is_separated:
        without = found.allowed.untested(list(influence.resting))
    else:
        without = coefficients_of(_trusted(influence.without, diagnosis)[0])
    row = f"{influence.row} (one case of it)" if influence.is_case else influence.row
    return replace(found, row=row, without_row=without)


def _trusted(fit: Fit, diagnosis: Diagnosis) -> tuple[Fit, str | None]:
    """Clusters and Newey-West allow for unequal variance too. The user's own clusters stay."""
    serial, recipe = diagnosis.findings["serial correlation"], fit.covariance.recipe
    own = recipe.cluster if recipe else ()
    if isinstance(serial, Dependence) and serial.status == "problem":
        with suppress(FeatreportError):  # such as a cluster with gaps, or a third way to cluster
            if serial.cluster:
                with silenced():
                    return fit.with_vcov(cluster=[serial.cluster, *own]), "serial correlation"
            if not own and not fit.design.coded:  # it would need every dummy written out
                return fit.with_vcov("NeweyWest"), "serial correlation"
    if not fit.other_covariance and "unequal variance" in diagnosis.problems:
        return fit.with_vcov(robust_type(fit)), "unequal variance"
    return fit, None
