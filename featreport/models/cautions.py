"""What we add to R's account of a fit, so that its reader is not misled."""

import numpy as np

from featreport.core.errors import counted, listing
from featreport.formula.design.frame import DroppedRows, ModelFrame
from featreport.models.aliasing import lost_to_origin
from featreport.models.coefficients import coefficients_of
from featreport.models.inference.robust.lone_rows import caution_of_lone_rows
from featreport.models.kinds.events import Event
from featreport.models.kinds.families import Family
from featreport.models.many_levels import cautions_of_levels
lazy from featreport.models.fit import Fit


def cautions_of(fit: Fit) -> tuple[str, ...]:
    event, cautions = fit.response.event, []
    if event and not event.is_obvious:
        cautions.append(event.sentence)
    if fit.overdispersion and not fit.other_covariance:
        cautions.append(
            f"{overdispersed(fit.family, fit.overdispersion)} The standard errors here "
            f"should be {fit.overdispersion**0.5:.2g} times as large. {remedy(fit)}"
        )
    if safer := fit.covariance.safer:
        cautions.append(f"{safer.doubt} {_by_jackknife(fit)}".strip())
    cautions += caution_of_lone_rows(fit)
    # R's print-out shows which columns are aliased, but not that a term is absorbed.
    is_hidden = (fit.aliasing.is_absorbed & fit.aliasing.is_arbitrary).any()
    aliasing = fit.aliasing.sentences if is_hidden else lost_to_origin(fit)
    return (*cautions, *fit.kind.cautions(fit), *cautions_of_levels(fit), *aliasing)


def cautions_of_estimates(fit: Fit) -> tuple[str, ...]:
    """What must go with a fit's estimates, in a verdict or beneath a table."""
    return (*fit.aliasing.sentences, *fit.kind.cautions(fit), *cautions_of_levels(fit))


def _by_jackknife(fit: Fit) -> str:
    table = coefficients_of(fit)
    if not (table.is_slope & table.is_jackknifed).any():
        return ""
    clear = [fit.design.columns[j] for j in np.flatnonzero(table.is_clear & table.is_slope)]
    found = f"these differ from zero: {listing(clear)}" if clear else "no slope differs from zero"
    return f"By a test at the 5% level that leaves out each cluster in turn, {found}."


def doubt_about(fit: Fit) -> str:
    """What is wrong with R's tests of this fit that `trusted_covariance` mends, if anything."""
    if fit.overdispersion and not fit.other_covariance:
        return overdispersed(fit.family, fit.overdispersion)
    return fit.trusted_covariance.doubt


def rows_used(frame: ModelFrame, event: Event | None, dropped: DroppedRows | None = None) -> str:
    """The line beneath a result's verdict."""
    line = f"{counted(len(frame), 'row')} used. {dropped or frame.dropped}"
    return f"{line} {event.sentence}" if event and not event.is_obvious else line


def overdispersed(family: Family, dispersion: float) -> str:
    times = f"{dispersion:,.0f}" if dispersion >= 10 else f"{dispersion:.1f}"
    return (
        f"The counts are overdispersed: they vary {times} times as much as a {family.title} model "
        "allows."
    )


def remedy(fit: Fit) -> str:
    """The negative binomial is a distribution of whole counts with no upper limit."""
    if fit.classes:
        return "The fit's allowing_for_dispersion() gives standard errors that allow for that."
    if fit.theta or (fit.frame.is_scanned and not fit.family.is_binomial):
        return "Refit with the quasipoisson family, which allows for that."
    if fit.family.is_binomial or not fit.response.has_likelihood:
        return f"Refit with the quasi{fit.family.name} family, which allows for that."
    y = fit.response.y
    if fit.response.full_weights @ ((y - fit.mu) ** 2 - y) <= 0:  # the score for 1 / theta, at 0
        return (
            "Refit with the quasipoisson family, which allows for that. A negative binomial would "
            "not help: the excess is not in the large counts."
        )
    return (
        'Refit with the negative binomial family ("negbin") or quasipoisson, which allow for that.'
    )
