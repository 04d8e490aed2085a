"""`average`: coefficients and predictions weighted over many models."""

import numpy as np

from featreport.comparison.result import Comparison
from featreport.core.errors import FeatreportError, check_number
from featreport.core.glossary import statistic
from featreport.models.criteria import (
    QUASI_CRITERIA,
    QUASI_FORMS,
    akaike_weights,
    check_criterion,
    deltas,
    uses_likelihood,
)
from featreport.models.submodels import FullModel, Spread
from featreport.selection.averaging.members import Members
from featreport.selection.averaging.of_comparison import members_of_comparison
from featreport.selection.averaging.of_subsets import members_of_subsets
from featreport.selection.averaging.result import Average
from featreport.selection.subsets.result import BestSubsets


def average(
    result: Comparison | BestSubsets,
    *,
    criterion: str | None = None,
    delta: float | None = None,
    dispersion: float | None = None,
    level: float = 0.95,
) -> Average:
    """Average models by their Akaike weights, as `MuMIn::model.avg` does.

    Overdispersed counts are weighed by the criterion's quasi form, such as QAICc, and every
    standard error is widened to match.

    Parameters
    ----------
    result : Comparison or BestSubsets
        From `compare`, to average its models; or from `best_subsets`, to average all the subsets
        that it chose among, listed or not.
    criterion : {"aic", "aicc", "bic", "qaic", "qaicc", "qbic"}, optional
        By default the result's own. MuMIn's default is "aicc".
    delta : float, optional
        Keep only the models less than this far behind the best.
    dispersion : float, optional
        The dispersion of binomial or Poisson counts (ĉ), in place of the full model's estimate.
        1 makes no allowance.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Average
        `.coef` and `.table` are the full average, in which a model without a term gives it 0.
        See also `.conditional`, `.importance`, `.models` and `.predict()`.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> search = fr.best_subsets("mpg ~ wt + hp + factor(cyl)", cars, criterion="aicc")
    >>> fr.average(search).importance.round(2).to_dict()
    {'wt': 1.0, 'hp': 0.76, 'factor(cyl)': 0.64}
    """
    if not isinstance(result, Comparison | BestSubsets):
        raise FeatreportError(
            "average() needs the result of compare() or best_subsets(); "
            f"got {type(result).__name__}."
        )
    level = check_number("level", level, 0, 1, strict=True)
    reach = np.inf if delta is None else check_number("delta", delta, strict=True)
    given = None if dispersion is None else check_number("dispersion", dispersion, 1)
    criterion = result.criterion if criterion is None else check_criterion(criterion)
    first = result if isinstance(result, BestSubsets) else next(iter(result.fits.values()))
    response = first.kind.read_response(first.frame)
    if not response.has_likelihood:
        family = response.family
        flaw = " with these weights or counts" if family.has_likelihood else ""
        raise FeatreportError(
            f"A {family.name} model{flaw} has no likelihood, and so no Akaike weights. For counts, "
            "use the poisson or binomial family: average() allows for overdispersion by itself."
        )
    if response.y.ndim > 1:
        raise FeatreportError(
            f"average() cannot average a {response.kind.title}, which has an equation for each "
            "class. Average binomial models of the two classes that you want to compare."
        )
    if not uses_likelihood(criterion):
        raise FeatreportError(
            f'{statistic(criterion).label} gives no weights. Pass criterion="aicc", "aic" or "bic".'
        )
    if isinstance(result, Comparison):
        members = members_of_comparison(result, criterion)
    else:
        members = members_of_subsets(result)
    criterion, counts = _allowing_for_counts(members, criterion, given)
    scores = members.scores(criterion, counts)
    if not np.isfinite(scores).any() or np.isnan(scores).any():
        label = statistic(criterion).label
        raise FeatreportError(f"{label} is not defined for these models, which have too few rows.")
    behind = deltas(criterion, scores)
    kept = np.flatnonzero(behind < reach)
    kept = kept[np.argsort(behind[kept], kind="stable")]
    return Average(
        criterion=criterion,
        delta=None if delta is None else reach,
        dispersion=max(counts.spread.pearson, 1) if counts else None,
        level=level,
        source=result,
        members=members,
        kept=kept,
        scores=scores[kept],
        weights=akaike_weights(behind[kept]),
    )


def _allowing_for_counts(
    members: Members, criterion: str, given: float | None
) -> tuple[str, FullModel | None]:
    """The criterion to weigh by, and what measures the dispersion if that is a quasi form."""
    counts, is_quasi = members.counts, criterion in QUASI_CRITERIA
    if counts is None:
        if is_quasi or given is not None:
            what = statistic(criterion).label if is_quasi else "dispersion"
            raise FeatreportError(f"{what} is for binomial and Poisson models.")
        return criterion, None
    if given == 1:
        return criterion.removeprefix("q"), None
    if given is not None:
        counts = counts._replace(spread=Spread(given, True))
    if is_quasi or counts.spread.is_excessive:
        return QUASI_FORMS.get(criterion, criterion), counts
    return criterion, None
