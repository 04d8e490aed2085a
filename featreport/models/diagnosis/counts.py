"""Whether counts vary more, or are zero more often, than their family allows."""

import numpy as np
from scipy import special

from featreport.models.cautions import overdispersed, remedy
from featreport.models.diagnosis.finding import LEVEL, Evidence, Finding
from featreport.models.inference.influence import residuals
from featreport.models.kinds.glm.trouble import DISPERSION_LEVEL, spread_of_counts
from featreport.numerics.distributions import chi_squared_p
lazy from featreport.models.fit import Fit

_UNDERDISPERSED = 0.67
_LEAST_EXTRA_ZEROS = 0.03  # as a share of the rows that should not be zero


def _why_not_counts(fit: Fit) -> str | None:
    if not fit.family.is_bounded and fit.family.estimates_dispersion:
        return "The model is not one of counts."
    if fit.family.is_binomial and not (fit.response.y % 1).any():
        return "Single yes-or-no outcomes cannot show it."
    return None


def check_overdispersion(fit: Fit) -> Finding:
    if reason := _why_not_counts(fit):
        return Finding("not tested", reason)
    pearson = residuals(fit, "pearson")
    total, df = float(pearson @ pearson), fit.df_residual
    if not fit.kind.can_be_overdispersed(fit.response):
        return _spread_left(fit, total / df)
    spread = fit.kind.spread_of_counts(fit)
    size, evidence = spread.pearson, Evidence("Pearson's chi-squared, less its skew", *spread.test)
    as_in_r = Evidence("Pearson's chi-squared", total, df, float(chi_squared_p(total, df)))
    others = (as_in_r,) if np.isclose(size, total / df) else ()  # else weights repeat rows
    # The finding rests on a test that holds for sparse counts. R's may stand for it if they agree.
    if others and (as_in_r.p_value < DISPERSION_LEVEL) == (evidence.p_value < DISPERSION_LEVEL):
        evidence = as_in_r
    if fit.overdispersion:
        text = overdispersed(fit.family, fit.overdispersion)
        return Finding("problem", text, remedy(fit), evidence, size, others)
    text = f"The counts vary {size:.2f} times as much as the model expects"
    if size < _UNDERDISPERSED and evidence.p_value > 1 - LEVEL:
        if fit.other_covariance:
            text += f". The standard errors allow for that: they are {fit.covariance.brief_name}."
            return Finding("allowed for", text, "", evidence, size, others)
        text += ", so its tests err on the side of caution."
        return Finding("minor", text, "", evidence, size, others)
    if evidence.p_value < DISPERSION_LEVEL:
        return Finding(
            "minor", f"{text}, which hardly affects the tests.", "", evidence, size, others
        )
    text += ", which could be chance." if size > 1.1 else "."
    return Finding("ok", text, "", evidence, size, others)


def _spread_left(fit: Fit, size: float) -> Finding:
    """In a model that estimates the spread. Theta sets only its shape, and can leave an excess."""
    theta = None if fit.family.estimates_dispersion else fit.theta
    if theta and (excess := spread_of_counts(fit).excess):
        # A small theta's long tail lets Pearson's statistic stray further than a Poisson's does.
        error = np.sqrt((2 + 6 / theta) / fit.df_residual)
        if fit.overdispersion or special.ndtr((1 - excess) / error) < LEVEL:
            return Finding("problem", overdispersed(fit.family, excess), remedy(fit), size=excess)
    if theta == np.inf:
        text = f"Theta is infinite. The counts vary {size:.2f} times as much as a Poisson's"
        return Finding("ok", text + (", which could be chance." if size > 1.1 else "."), size=size)
    text = "The model estimates how much the counts vary, and its tests allow for that."
    return Finding("allowed for", text, size=size)


def check_zeros(fit: Fit) -> Finding:
    response, family = fit.response, fit.family
    if reason := _why_not_counts(fit):
        return Finding("not tested", reason)
    if not response.has_likelihood:
        return Finding("not tested", "The model does not say how many zeros to expect.")
    weights = response.full_weights
    trials = np.ones(len(weights))
    if family.is_binomial:
        trials = (
            weights if response.trials is None or response.trials.max() <= 1 else response.trials
        )
    copies = np.divide(weights, trials, out=np.zeros(len(weights)), where=weights > 0)
    if (copies % 1).any():  # such weights count nothing
        copies /= copies.max()
    # A perfect fit gives a zero the probability 1, so a zero's deviance is -2 log P(0).
    chance = np.exp(-trials * family.unit_deviance(np.zeros(len(weights)), fit.mu) / 2)
    seen, expected = float(copies @ (response.y == 0)), float(copies @ chance)
    # The estimates follow the zeros, which leaves their number less room to stray.
    pull = (
        copies * chance * trials * fit.mu * family.slope(fit.eta, fit.mu) / family.variance(fit.mu)
    )
    followed = fit.solution.whiten((pull @ fit.design.stored)[None])[0]
    variance = float(copies @ (chance * (1 - chance)))
    variance = max(variance - followed @ followed, 0.01 * variance, 1e-300)
    # A Poisson tail with that variance is right for a few zeros, and normal for many.
    extra = seen - expected
    p_value = float(special.gammainc(extra + variance, variance)) if extra + variance > 0 else 1.0
    size = extra / (copies.sum() - expected)
    evidence = Evidence("Zeros less those expected", extra, np.nan, p_value)
    count = f"{expected:,.0f}" if expected >= 10 else f"{expected:.1f}"
    count = "almost none" if count == "0.0" else count
    text = f"Counts of zero number {seen:,.0f}, where the model expects {count}."
    if p_value >= LEVEL:
        return Finding("ok", text, "", evidence, size, (evidence,))
    if size < _LEAST_EXTRA_ZEROS:
        return Finding("minor", f"{text} The excess is small.", "", evidence, size, (evidence,))
    advice = "Model zero against the rest with a binomial glm, to see which rows give the zeros."
    if fit.overdispersion:
        advice = "Overdispersion alone makes extra zeros, so mend that first and check again."
    return Finding("problem", text, advice, evidence, size, (evidence,))
