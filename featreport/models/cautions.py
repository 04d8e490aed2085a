"""What we add to R's account of a fit, so that its reader is not misled."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import counted, listing
from featreport.formula.design.frame import DroppedRows, ModelFrame
from featreport.models.kinds.events import Event
from featreport.models.kinds.families import Family
from featreport.models.many_levels import cautions_of_levels
from featreport.numerics.distributions import f_p, ratio, two_sided_p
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
    return (*cautions, *fit.kind.cautions(fit), *cautions_of_levels(fit), *lost_to_origin(fit))


def _by_jackknife(fit: Fit) -> str:
    p_values = trusted_tests(fit)[1]
    is_slope = (fit.design.assign > 0) & ~fit.design.is_many_levels
    if not is_slope.any():
        return ""
    clear = [fit.design.columns[j] for j in np.flatnonzero((p_values < 0.05) & is_slope)]
    found = f"these differ from zero: {listing(clear)}" if clear else "no slope differs from zero"
    return f"By a test at the 5% level that leaves out each cluster in turn, {found}."


def trusted_tests(fit: Fit) -> tuple[Floats, Floats]:
    """Each coefficient's statistic and p-value, as our verdicts take them."""
    covariance = fit.trusted_covariance
    statistics = ratio(fit.estimates, covariance.standard_errors)
    if not covariance.doubt:
        return statistics, two_sided_p(statistics, covariance.df)
    return statistics, f_p(statistics**2, 1, covariance.coefficient_dfs())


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


def lost_to_origin(fit: Fit) -> list[str]:
    """R's rule for rank takes a column such as a timestamp for a constant."""
    lost = []
    is_aliased = np.isnan(fit.estimates[: len(fit.design.columns)]) & ~fit.design.is_coded
    for column in np.flatnonzero(is_aliased) if fit.frame.terms.intercept else ():
        values = fit.design.stored[:, column]
        if 1e-14 < values.std() / (abs(values.mean()) or 1) < 2 * fit.kind.rank_tolerance:
            lost.append(fit.design.columns[column])
    if not lost:
        return []
    return [
        f"As in R, {listing(lost)} gets no estimate, though it does vary: its values are so large "
        f"beside their spread that it passes for a constant. Write I({lost[0]} - min({lost[0]})) "
        "to see its effect."
    ]
