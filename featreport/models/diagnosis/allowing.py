"""The tests of a fit's slopes, once what the checks found is allowed for."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, silenced
from featreport.models.cautions import trusted_tests
from featreport.models.diagnosis.influence import Influential
from featreport.models.diagnosis.result import CHECKS, Diagnosis
from featreport.models.diagnosis.serial import Dependence
from featreport.models.diagnosis.variance import robust_type

if TYPE_CHECKING:
    from featreport.models.fit import Fit


@dataclass(frozen=True, eq=False)
class Allowance:
    """p-values, one for each coefficient."""

    usual: Floats  # as the report's table has them
    trusted: Fit  # with the covariance that the findings call for
    cause: str | None = None  # the finding that called for it
    row: str | None = None  # an influential one
    without_row: Floats | None = None

    @property
    def allowed(self) -> Floats:
        return _p_values(self.trusted)


def allow_for_findings(diagnosis: Diagnosis) -> Allowance:
    fit, influence = diagnosis.fit, diagnosis.findings["influence"]
    trusted, check = _trusted(fit, diagnosis)
    found = Allowance(_p_values(fit), trusted, check and CHECKS[check])
    if not isinstance(influence, Influential):
        return found
    if influence.without is None or influence.without.is_separated:
        lost = np.isin(np.arange(len(fit.estimates)), influence.resting)
        without = np.where(lost, np.nan, found.allowed)
    else:
        without = _p_values(_trusted(influence.without, diagnosis)[0])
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


def _p_values(fit: Fit) -> Floats:
    return trusted_tests(fit)[1]
