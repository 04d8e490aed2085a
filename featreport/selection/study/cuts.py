"""Shortening a list of terms: screening many candidates, and cutting a ranking by BIC."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from featreport.formula.design.coding import code_terms, term_width
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design
from featreport.formula.language.terms import Term
from featreport.models.criteria import Scoring
from featreport.models.kinds.kind import Kind
from featreport.numerics.distributions import ratio
from featreport.selection.predictors import predictor_columns


def term_widths(frame: ModelFrame) -> dict[Term, int]:
    if all(
        isinstance(value, np.ndarray) for value in map(frame.values.get, frame.terms.predictors)
    ):
        return dict.fromkeys(frame.terms.terms, 1)
    codings = code_terms(frame)[frame.terms.intercept :]
    return dict(zip(frame.terms.terms, map(term_width, codings), strict=True))


def screen(frame: ModelFrame, kind: Kind, count: int) -> ModelFrame:
    """The frame of the `count` terms whose columns are most correlated with the response."""
    if len(frame.terms.terms) <= count:
        return frame
    (columns, _, owners), response = predictor_columns(frame), kind.read_response(frame)
    weights = response.full_weights / response.full_weights.sum()
    residuals = response.less_offset
    if not kind.family.is_linear:
        residuals = response.y - kind.solve(response, np.ones((len(frame), 1))).mu
    centred = np.array(columns)
    centred -= (centred @ weights)[:, None]
    spread = np.sqrt(np.einsum("ji,ji,i->j", centred, centred, weights))
    strength = np.zeros(len(frame.terms.terms))
    np.fmax.at(strength, owners, ratio(abs(centred @ (weights * residuals)), spread))
    ranking = (frame.terms.terms[at] for at in np.argsort(-strength, kind="stable")[:count])
    kept = [term for group in _with_margins(ranking, frame.terms.terms) for term in group][:count]
    return frame.with_terms(in_formula_order(frame, kept))


def in_formula_order(frame: ModelFrame, terms: Iterable[Term]) -> tuple[Term, ...]:
    keys = {term.key for term in terms}
    return tuple(term for term in frame.terms.terms if term.key in keys)


def cut_ranking(
    frame: ModelFrame, kind: Kind, ranking: Sequence[Term], most_columns: int
) -> tuple[Term, ...]:
    """The leading terms whose model has the lowest BIC. An interaction brings its main effects.

    Without a likelihood, the deviance over the largest model's dispersion stands in for it.
    """
    widths, groups, used = term_widths(frame), [], 0
    for group in _with_margins(ranking, frame.terms.terms):
        if used + (width := sum(widths[term] for term in group)) > most_columns:
            break
        groups.append(group)
        used += width
    largest = frame.with_terms(term for group in groups for term in group)
    design, response = build_design(largest), kind.read_response(largest)
    entry = {term.key: size for size, group in enumerate(groups, 1) for term in group}
    enters = np.array([0, *(entry[term.key] for term in largest.terms.terms)])[design.assign]
    models = kind.submodels(response, design.matrix)
    scoring, everything = Scoring(response, frame.terms.intercept), np.arange(len(enters))
    if not (by_likelihood := response.has_likelihood):
        scoring = replace(scoring, full=models.full(everything))

    def bic(deviance: float, rank: int) -> float:
        if by_likelihood:
            return float(scoring.score("bic", deviance, rank))
        return float(ratio(deviance, scoring.full.dispersion) + np.log(response.nobs) * rank)

    whole = models.fit(everything)
    least_deviance, best, lowest = whole.deviance if whole.is_minimum else 0.0, 0, np.inf
    for size in range(len(groups) + 1):
        model = models.fit(np.flatnonzero(enters <= size))
        if (value := bic(model.deviance, model.rank)) < lowest - 1e-7:
            best, lowest = size, value
        if bic(least_deviance, model.rank + 1) > lowest:
            break  # no longer list can fit well enough to pay for its length
    return in_formula_order(frame, (term for group in groups[:best] for term in group))


def _with_margins(ranking: Iterable[Term], candidates: Sequence[Term]) -> Iterable[list[Term]]:
    """Each term not yet placed, after the candidates that it contains."""
    placed: set[Term] = set()
    for term in ranking:
        within = [c for c in candidates if c.key <= term.key] if len(term.variables) > 1 else [term]
        if group := [member for member in within if member not in placed]:
            placed.update(group)
            yield group
