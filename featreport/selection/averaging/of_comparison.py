"""The models of a comparison, as members of an average."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, compress, product

import numpy as np

from featreport.comparison.comparability import same_setting, why_not_comparable
from featreport.comparison.result import Comparison
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, listing
from featreport.formula.design.coding import Coding, column_names
from featreport.models.cautions import doubt_about
from featreport.models.fit import Fit
from featreport.models.inference.robust.lone_rows import rest_on_lone_rows
from featreport.models.many_levels import cautions_of_levels
from featreport.selection.averaging.members import (
    Correction,
    Members,
    Predictions,
    Request,
)


def members_of_comparison(comparison: Comparison, criterion: str) -> Members:
    named = comparison.fits
    fits = list(named.values())
    _check_averageable(named, criterion)
    keys = list(map(_column_keys, fits))
    places = _shared_places(fits, keys)

    def laid_out(figures: Callable[[Fit], Floats], absent: float = 0) -> Floats:
        table = np.full((len(fits), len(places)), absent, float)
        for row, (fit, own) in enumerate(zip(fits, keys, strict=True)):
            kept = fit.solution.kept
            table[row, [places[own[j]][0] for j in kept]] = figures(fit)[kept]
        return table

    correction = None
    # Where the comparison measures overdispersion, one figure for all models allows for it.
    doubted = (fit for fit in fits if fit.covariance.safer or comparison.counts is None)
    if doubts := list(filter(None, map(doubt_about, doubted))):
        correction = Correction(
            doubts[0],
            laid_out(lambda fit: fit.trusted_covariance.standard_errors**2),
            laid_out(lambda fit: fit.trusted_covariance.df_of(np.eye(len(fit.estimates))), np.inf),
        )
    names = dict.fromkeys(fit.covariance.trusted_name for fit in fits if fit.covariance.recipe)
    terms: dict[frozenset[str], str] = {}
    for term in (term for fit in fits for term in fit.frame.terms.terms):
        terms.setdefault(term.key, term.label)
    own_terms = [{term.key for term in fit.frame.terms.terms} for fit in fits]
    held = np.array([[key in own for key in terms] for own in own_terms], bool)
    return Members(
        frame=fits[0].frame,
        dropped=comparison.dropped,
        response=fits[0].response,
        columns=tuple(name for _, name in places.values()),
        terms=tuple(terms.values()),
        held=held,
        names=tuple(named),
        coefs=laid_out(lambda fit: fit.estimates),
        variances=laid_out(lambda fit: np.nan_to_num(fit.standard_errors**2)),
        is_own_variance=np.array([not (fit.other_covariance or doubts) for fit in fits]),
        loglik=np.array([fit.loglik for fit in fits]),
        parameters=np.array([fit.n_parameters for fit in fits]),
        df_residual=np.array([fit.df_residual for fit in fits]),
        counts=comparison.counts,
        predict=partial(_predict, fits),
        term_keys=tuple(terms),
        is_aliased=np.array([fit.rank < len(fit.estimates) for fit in fits]),
        fits_of=partial(_fits_at, fits),
        covariance=" or ".join(names),
        correction=correction,
        untested=frozenset(
            name for fit in fits for name in compress(fit.design.columns, rest_on_lone_rows(fit))
        ),
        cautions=tuple(dict.fromkeys(text for fit in fits for text in cautions_of_levels(fit))),
    )


def _fits_at(fits: list[Fit], numbers: Ints) -> list[Fit]:
    return [fits[number] for number in numbers]


def _check_averageable(named: dict[str, Fit], criterion: str) -> None:
    fits = list(named.values())
    if reason := why_not_comparable(fits, criterion):
        raise FeatreportError(f"These models cannot be averaged. {reason.partition(' Rank by')[0]}")
    if len(links := dict.fromkeys(fit.family.link for fit in fits)) > 1:
        raise FeatreportError(
            f"The models have different links ({listing(links)}), so their coefficients are on "
            "different scales and cannot be averaged."
        )
    if len(kinds := {fit.covariance.recipe: name for name, fit in named.items()}) > 1:
        each = (f"{k}: {named[k].covariance.name or 'the usual'}" for k in kinds.values())
        raise FeatreportError(
            f"The models have different kinds of standard error ({'; '.join(each)}), which cannot "
            "be averaged. Give every model the same with_vcov()."
        )
    for name, fit in named.items():
        if fit.is_separated:
            raise FeatreportError(
                f"{name} predicts some rows perfectly, so some of its estimates are really "
                "infinite, and so is any average of them. Leave that model out."
            )
        if fit.is_exact or not fit.df_residual:
            raise FeatreportError(f"{name} fits exactly, so it cannot be weighed. Leave it out.")
    by_columns: dict[frozenset[frozenset[str]], list[str]] = {}
    for name, fit in named.items():
        by_columns.setdefault(frozenset(_column_keys(fit)), []).append(name)
    for one, other in (pair for names in by_columns.values() for pair in combinations(names, 2)):
        if same_setting(named[one], named[other]):
            raise FeatreportError(f"{one} and {other} are one model, which would count twice.")


def _column_keys(fit: Fit) -> list[frozenset[str]]:
    """What identifies each column across models: `a:b` is `b:a`."""
    return [
        frozenset(
            f"{part.label}\0{piece}" for part, piece in zip(coding[::-1], pieces, strict=True)
        )
        for coding in fit.design.codings
        for pieces in product(*(column_names((part,), fit.frame.values) for part in coding[::-1]))
    ]


def _shared_places(
    fits: list[Fit], keys: list[list[frozenset[str]]]
) -> dict[frozenset[str], tuple[int, str]]:
    """Each column's number and name. A name must stand for one thing in every model."""
    codings: dict[frozenset[str], set[Coding]] = {}
    for coding in (coding for fit in fits for coding in fit.design.codings):
        labels = frozenset(part.label for part in coding)
        if codings.setdefault(labels, set(coding)) != set(coding):
            raise FeatreportError(
                f"{':'.join(part.label for part in coding)} has other contrasts in some models "
                "than in others, so its coefficients cannot be averaged. Give every model the same "
                "intercept and contrasts, and each interaction its main effects."
            )
    fits[0].frame.check_in_memory("average() of a comparison", "Average best_subsets() instead.")
    first: dict[frozenset[str], tuple[str, Floats]] = {}
    for fit, own in zip(fits, keys, strict=True):
        for key, name, values in zip(own, fit.design.columns, fit.design.matrix.T, strict=True):
            known = first.setdefault(key, (name, values))[1]
            if known is not values and abs(known - values).max() > 1e-10 * abs(known).max():
                raise FeatreportError(
                    f"{name} has other values in some models than in others, so its coefficients "
                    "cannot be averaged."
                )
    ordered = sorted(first, key=len)
    return {key: (number, first[key][0]) for number, key in enumerate(ordered)}


def _predict(fits: list[Fit], numbers: Ints, request: Request) -> Predictions:
    scale = "response" if request.is_mean else "link"
    tables = [
        fits[number].predict(request.new, type=scale, se_fit=True, offset=request.offset)
        for number in numbers
    ]

    def batches() -> Iterator[tuple[Ints, Floats, Floats | None]]:
        values, errors = (np.array([each[key] for each in tables]) for key in ("fit", "se_fit"))
        yield numbers, values, errors**2

    return Predictions(tables[0].index, batches())
