"""Causes on R's side: its search may stop far from the maximum, and not say so."""

import numpy as np

from featreport.models.fit import Fit
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.counterparts import coefficient_names


def stopped_short(evidence: Evidence) -> str | None:
    """A sentence, if our data gives R's deviance at R's estimates, and a lower one at ours."""
    fit, printed = evidence.fit, evidence.main.columns.get("deviance")
    pairs = [evidence.pair("estimate", name) for name in coefficient_names(fit)]
    if not (fit.classes and printed and all(pairs)):
        return None
    theirs = np.array([figure.value for figure, _ in filter(None, pairs)])
    means = fit.kind.means(fit.kind.predictor(fit.response, fit.design.matrix, theirs))
    deviance, unit = float(fit.kind.losses(fit.response, means).sum()), printed[0].unit
    if not abs(deviance - printed[0].value) <= unit < (deviance - fit.deviance) / 2:
        return None
    return (
        f"The model and the data are the same, but R stopped short of the maximum. Its estimates "
        f"give the deviance {printed[0].text} on your data too, and yours give {fit.deviance:.7g}. "
        "In R, standardise the columns, or refit with maxit = 10000, reltol = 1e-14."
    )


def has_no_maximum(fit: Fit) -> str | None:
    """A sentence, if R's figures must depend on where it happened to stop."""
    if fit.classes and fit.is_separated:
        return "The classes are separated, so R's figures are only where its search stopped."
    if fit.kind.estimates_shape and fit.theta == np.inf:
        return "Your theta is infinite, so R's is only where its search stopped. Use poisson."
    return None
