"""When a criterion can rank a set of fits, and when one fit is nested in another."""

from collections.abc import Sequence

import numpy as np

from featreport.comparison.alignment import share_values
from featreport.core.arrays import Bools, Floats
from featreport.core.errors import listing
from featreport.core.glossary import statistic
from featreport.models.criteria import OWN_SCALES, uses_likelihood
from featreport.models.fit import Fit
from featreport.models.kinds.response import Response
from featreport.numerics.levels.matrix import Matrix


def why_not_as_fitted(fits: Sequence[Fit], criterion: str) -> str | None:
    """`why_not_comparable`, for fits that nothing has put on the same rows."""

    first = fits[0]

    def is_on_same_rows(fit: Fit) -> bool:
        pairs = ((fit.frame.rows, first.frame.rows), (fit.response.y, first.response.y))
        return any(np.array_equal(*pair) for pair in pairs)

    if len({len(fit.frame) for fit in fits}) == 1:
        if len({fit.frame.is_scanned for fit in fits}) > 1:
            return None  # their rows cannot be set side by side
        if all(map(is_on_same_rows, fits)):
            return why_not_comparable(fits, criterion, remedy=False)
    label = statistic(criterion).in_sentence
    return f"The models were fitted to different rows, so {label} cannot rank them."


def why_not_comparable(fits: Sequence[Fit], criterion: str, remedy: bool = True) -> str | None:
    """A sentence that says why the criterion cannot rank these fits of the same rows."""
    first, label = fits[0], statistic(criterion).in_sentence
    families = [fit.family for fit in fits]
    names = listing(dict.fromkeys(family.name for family in families))
    by_likelihood = uses_likelihood(criterion)
    if not all(np.array_equal(fit.response.y, first.response.y) for fit in fits):
        labels = list(dict.fromkeys(fit.frame.terms.response for fit in fits))
        events = list(dict.fromkeys(f"{labels[0]} is {fit.event}" for fit in fits))
        responses = "; ".join(labels if len(labels) > 1 else events)
        if len(labels) == len(events) == 1:
            responses = f"other values of {labels[0]}"
        return (
            f"The models have different responses ({responses}), and {label} can rank only models "
            "of the same response."
        )
    if unsettled := [fit.formula for fit in fits if fit.has_diverged]:
        return f"The fit of {unsettled[0]} did not converge, so its {label} is not yet known."
    if first.family.estimates_dispersion and not first.response.varies:
        return "The response is the same in every row, so there is nothing to explain."
    if by_likelihood and not all(family.has_likelihood for family in families):
        return f'A quasi family has no likelihood, and so no {label}. Rank by "mallows_cp" or "cv".'
    if by_likelihood and len({family.is_discrete for family in families}) > 1:
        return (
            f"The families ({names}) mix a probability of counts with a density, so their "
            f"{label} values are on different scales." + ' Rank by "cv".' * remedy
        )
    weights = [fit.response.full_weights for fit in fits]
    if by_likelihood and all(family.is_normal for family in families):
        weights = [_with_weight(fit) for fit in fits]  # here weights only model the variance
    if not all(np.array_equal(each, weights[0]) for each in weights):
        return (
            f"The models have different weights, so their {label} values are on different scales."
        )
    if (by_likelihood or criterion == "cv_error") and sum(fit.is_exact for fit in fits) > 1:
        return f"Several models fit exactly, so their {label} values are only rounding error."
    if by_likelihood or criterion == "cv_error":
        return None
    if not all(fit.response.same_as(first.response) for fit in fits):
        return f"The families ({names}) measure deviance differently, so {label} cannot rank them."
    if not all(same_offset(fit, first) for fit in fits):
        return f"The models have different offsets, so {label} measures them from different starts."
    if criterion == "adj_r_squared" and first.kind.estimates_shape:
        return OWN_SCALES
    if criterion == "adj_r_squared" and len({fit.frame.terms.intercept for fit in fits}) > 1:
        return "R² is measured from the mean with an intercept and from zero without one."
    return None


def _with_weight(fit: Fit) -> Bools:
    """Scanned rows cannot be set side by side: unless all have weight, the weights must match."""
    weights = fit.response.full_weights
    if fit.frame.is_scanned:
        return fit.frame.rows if fit.nobs == len(fit.frame) else weights
    return weights > 0


def caveats(fits: Sequence[Fit], held_out: bool) -> list[str]:
    """What a reader could mistake in a table whose ranking is sound."""
    first, notes = fits[0], []
    if not all(np.array_equal(f.response.full_weights, first.response.full_weights) for f in fits):
        notes.append("The models have different weights, so only their likelihoods compare.")
    elif reason := why_not_comparable(fits, "adj_r_squared"):
        differ = (
            "The models differ in family, offset or intercept, so their R² values do not compare."
        )
        notes.append(reason if reason == OWN_SCALES else differ)
    if held_out and not share_deviance(fits):
        notes.append("The families differ, so held-out error is the mean squared error for all.")
    return notes


def share_deviance(fits: Sequence[Fit]) -> bool:
    return all(fit.family.shares_deviance(fits[0].family) for fit in fits)


def same_offset(first: Fit, second: Fit) -> bool:
    offsets = [0 if fit.response.offset is None else fit.response.offset for fit in (first, second)]
    if first.frame.is_scanned:
        return np.array_equal(offsets[0], offsets[1])
    return bool(np.all(offsets[0] == offsets[1]))


def same_setting(first: Fit, second: Fit) -> bool:
    """Whether two fits differ in nothing but their terms."""
    return (
        first.family == second.family
        and first.response.same_as(second.response)
        and same_offset(first, second)
    )


def has_terms_of(larger: Fit, smaller: Fit) -> bool:
    outer, inner = larger.frame.terms, smaller.frame.terms
    keys = {term.key for term in outer.terms}
    return (
        outer.intercept >= inner.intercept
        and all(term.key in keys for term in inner.terms)
        and share_values(larger.frame, smaller.frame)
    )


def spans(larger: Fit, smaller: Fit) -> bool:
    """Whether `larger`'s columns span `smaller`'s, as those of poly(x, 2) span x.

    One arbitrary mixture of the smaller model's columns stands for them all.
    """
    small, large = smaller.column_solution, larger.column_solution
    mixture = np.random.default_rng(0).uniform(1, 2, small.rank)
    given = (smaller.design.stored, small.unwhiten(mixture))
    sums = larger.response.total(_probed, larger.design.stored, larger.working_weights, *given)
    inner = large.whiten(sums[None, :-1])[0]
    return bool(inner @ inner > (1 - 1e-12) * sums[-1])


def _probed(
    _: Response, larger: Matrix, weights: Floats | None, smaller: Matrix, coef: Floats
) -> Floats:
    """The mixture's products with the larger model's columns, and with itself."""
    probe = smaller @ coef
    weighted = probe if weights is None else weights * probe
    return np.append(weighted @ larger, weighted @ probe)
