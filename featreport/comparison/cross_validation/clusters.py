"""Folds that respect what a fit's covariance says about rows that depend on each other."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.folds import are_labels
from featreport.core.arrays import Ints
from featreport.core.inputs import Folds, PerRow
from featreport.formula.language.syntax import names_in
from featreport.formula.values import Factor
from featreport.models.fit import Fit


class Split(NamedTuple):
    folds: Folds
    groups: PerRow | None
    cluster: str | None = None  # the column of the fit's clusters, if they are the groups


def split_for(fit: Fit, folds: Folds, groups: PerRow | None = None) -> Split:
    """Random folds hold out whole clusters, unless the user gives groups."""
    recipe = fit.covariance.recipe
    if groups is not None or not isinstance(folds, Integral) or not (recipe and recipe.cluster):
        return Split(folds, groups)
    name, rows = recipe.cluster[0], fit.influence.rows
    codes = {each: _codes(fit, each) for each in recipe.cluster}
    used = {each: values[fit.frame.rows][rows] for each, values in codes.items()}
    # Of two ways, the second serves both if its clusters contain those of the first.
    if not _is_split(used[name], used[recipe.cluster[-1]]):
        name = recipe.cluster[-1]
    return Split(min(int(folds), len(np.unique(used[name]))), codes[name], name)


def dependence_notes(fit: Fit, folds: Folds, assigned: Ints) -> list[str]:
    """What these folds part that the fit's covariance links, and what whole clusters cost."""
    if (recipe := fit.covariance.recipe) is None:
        return []
    effect = "so the held-out error may be too low"
    if recipe.type == "NeweyWest" and not are_labels(folds):
        return [
            "The fit's Newey-West errors take the rows for a series, but the folds ignore their "
            f"order, {effect}. Give folds a label for each stretch of time."
        ]
    if not recipe.cluster:
        return []
    frame, rows, notes = fit.frame, fit.influence.rows, []
    factors = [label for label in frame.terms.predictors if isinstance(frame.values[label], Factor)]
    for name in recipe.cluster:
        if _is_split(_codes(fit, name)[frame.rows][rows], assigned[rows]):
            notes.append(
                f"The fit is clustered by {name}, but the folds split those clusters, {effect} "
                "for a new cluster."
            )
        elif any(names_in(frame.terms.variables[label]) == [name] for label in factors):
            notes.append(
                f"The error is that for a new cluster of {name}, which gets the average effect of "
                'the others. For new rows of known clusters, use the fit\'s with_vcov("model").'
            )
    return notes


def _codes(fit: Fit, name: str) -> Ints:
    """For every row of the data. Only a row without weight can lack a cluster; it gets -1."""
    return pd.factorize(fit.frame.data.series(name), sort=True)[0]


def _is_split(clusters: Ints, parts: Ints) -> bool:
    """Whether some cluster lies in several parts."""
    some_part = np.zeros(clusters.max() + 1, parts.dtype)
    some_part[clusters] = parts
    return bool((some_part[clusters] != parts).any())
