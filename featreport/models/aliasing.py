"""Why columns are aliased, and which of R's estimates that makes arbitrary.

R drops the later of two redundant columns. If that is a level of a factor that absorbs an earlier
term, the term keeps an estimate, but it only compares the dropped level with the first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import spoken
from featreport.formula.design.coding import TermCoding, term_width
from featreport.formula.design.levels import label
from featreport.formula.design.matrix import Design
lazy from featreport.models.fit import Fit

_LEAST_PART = 1e-6  # of a column's length. R's rule for rank lets a tenth of this pass.
_MOST_SENTENCES = 4
_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Aliasing:
    """By column of the design."""

    is_absorbed: Bools  # whether a factor leaves nothing to estimate it from
    is_arbitrary: Bools  # whether R's estimate only reflects which column it dropped
    sentences: tuple[str, ...] = ()


def aliasing_of(fit: Fit) -> Aliasing:
    design, width = fit.design, len(fit.design.columns)
    absorbed, arbitrary = np.zeros((2, width), bool)
    is_aliased = np.isnan(fit.estimates[:width])
    if not is_aliased.any():
        return Aliasing(absorbed, arbitrary)
    if not fit.df_residual:
        text = f"There are too few rows to estimate {_names(design, is_aliased)}."
        return Aliasing(absorbed, arbitrary, (text,))
    is_empty = is_aliased.copy()
    is_empty[is_aliased] = fit.total(partial(_sizes, np.flatnonzero(is_aliased))) == 0
    is_constant = _passes_for_constant(fit, is_aliased)
    by_factors, sentences = dict[tuple[int, ...], Bools](), [*lost_to_origin(fit)]
    places = design.assign - (not fit.frame.terms.intercept)  # in `codings`
    rest = is_aliased & ~is_empty & ~is_constant
    dropped = [rest & (places == place) for place in np.unique(places[rest])]
    for columns, partners in zip(dropped, _partners(fit, dropped), strict=True):
        own = int(places[columns][0])
        inner, outer = _absorption(design.codings, own, np.unique(places[partners]).tolist())
        if not inner:
            terms = np.unique(places[partners & (design.assign > 0)]).tolist()
            if _lacks_cells(design.codings, own, terms):
                arbitrary |= partners
                sentences.append(_cells_sentence(design, own, partners))
            else:
                sentences.append(_alias_sentence(design, columns, partners))
            continue
        lost = (columns | partners) & np.isin(places, inner)
        by_factors[tuple(outer)] = lost | by_factors.get(tuple(outer), False)
        absorbed |= lost | columns
        if own in outer:
            arbitrary |= partners
    if is_empty.any():
        rows = "row" if fit.nobs == len(fit.frame) else "row that has weight"
        verb, subject = ("has", "it") if is_empty.sum() == 1 else ("have", "each")
        sentences.append(
            f"{_names(design, is_empty)} {verb} no estimate: {subject} is 0 in every {rows}."
        )
    sentences[:0] = [
        _absorbed_sentence(design, lost, outer, arbitrary) for outer, lost in by_factors.items()
    ]
    if len(sentences) > _MOST_SENTENCES:
        sentences[_MOST_SENTENCES:] = [f"In all, {is_aliased.sum():,} columns are aliased."]
    return Aliasing(absorbed, arbitrary, tuple(sentences))


def _sizes(columns: Ints, fit: Fit) -> Floats:
    return np.asarray(fit.response.full_weights @ abs(fit.design.stored[:, columns]))


def _partners(fit: Fit, dropped: list[Bools]) -> Iterator[Bools]:
    """For each set of aliased columns, the estimated columns that determine them.

    A factor may have thousands, so one arbitrary mixture stands for each set.
    """
    if not dropped:
        return
    solution = fit.column_solution
    mixtures = np.random.default_rng(0).uniform(1, 2, np.shape(dropped)) * dropped
    sums = fit.total(partial(_products, mixtures))
    mixtures -= solution.solve(sums[:, :-1])
    # Once more, to remove the rounding error of the normal equations.
    mixtures -= solution.solve(fit.total(partial(_products, mixtures))[:, :-1])
    # A partner's own part is the length that the other columns could not supply.
    parts = abs(mixtures) / np.sqrt(solution.spread(solution.unscaled_variances, np.inf))
    yield from parts > _LEAST_PART * np.sqrt(sums[:, -1:])


def _products(mixtures: Floats, fit: Fit) -> Floats:
    """Each mixture's weighted products with the columns, and with itself."""
    values, weights = (fit.design.stored @ mixtures.T).T, fit.working_weights
    weighted = values if weights is None else values * weights
    return np.column_stack([weighted @ fit.design.stored, (weighted * values).sum(axis=1)])


def _has_factor(term: TermCoding) -> bool:
    return any(part.contrast for part in term)


def _is_margin(term: TermCoding, of: TermCoding) -> bool:
    return {part.label for part in term} <= {part.label for part in of}


def _lacks_cells(codings: tuple[TermCoding, ...], own: int, partners: list[int]) -> bool:
    """Whether an interaction's own margins determine it, as when a baseline's cell is empty."""
    margins = [term for term in partners if term != own]
    is_within = all(_is_margin(codings[term], codings[own]) for term in margins)
    return bool(margins) and is_within and _has_factor(codings[own])


def _cells_sentence(design: Design, own: int, partners: Bools) -> str:
    parts, slopes = design.codings[own], partners & (design.assign > 0)
    factors = spoken([part.label for part in parts if part.contrast])
    numbers = spoken([part.label for part in parts if not part.contrast])
    cause = f"Some combinations of {factors} have no rows"
    if numbers:
        cause = f"In some levels of {factors}, {numbers} varies too little"
    verb = "is" if _is_one(design, slopes) else "are"
    return (
        f"{cause}, so {_names(design, slopes)} {verb} not estimable. R's figures there only "
        "reflect which columns R left out."
    )


def _absorption(
    codings: tuple[TermCoding, ...], own: int, partners: list[int]
) -> tuple[list[int], list[int]]:
    """Of a term that lost columns and those that determine them: the absorbed, and the absorbing.

    A term absorbs one that has no factor, or is a narrower factor, but never its own margins.
    """

    def has_factor(term: int) -> bool:
        return _has_factor(codings[term])

    def is_margin(term: int, of: int) -> bool:
        return _is_margin(codings[term], codings[of])

    def absorbs(outer: int, inner: int) -> bool:
        is_narrower = term_width(codings[inner]) < term_width(codings[outer])
        return has_factor(outer) and (is_narrower or not has_factor(inner))

    others = [term for term in partners if not is_margin(term, own)]
    if inner := [term for term in others if absorbs(own, term)]:
        return inner, sorted([own, *(term for term in others if term not in inner)])
    outer = [term for term in others if has_factor(term)]
    are_factors = all(any(is_margin(term, each) for each in outer) for term in others)
    if are_factors and any(absorbs(term, own) for term in outer):
        return [own], outer
    return [], []


def _names(design: Design, chosen: Bools) -> str:
    """Columns by name, but a term's label in place of all its columns, or of many."""
    names = []
    for term in np.unique(design.assign[chosen]):
        own = design.assign == term
        columns = [design.columns[column] for column in np.flatnonzero(own & chosen)]
        whole = label(design.codings[term - design.assign[0]]) or "the intercept"
        if len(columns) == own.sum():
            names.append(whole)
        elif len(columns) > _MOST_NAMED:
            names.append(f"{len(columns):,} columns of {whole}")
        else:
            names += columns
    return spoken(names, 2 * _MOST_NAMED)


def _absorbed_sentence(design: Design, lost: Bools, outer: Sequence[int], arbitrary: Bools) -> str:
    names, factors = _names(design, lost), [label(design.codings[at]) for at in outer]
    verb, it = ("is", "it") if _is_one(design, lost) else ("are", "them")
    absorbs = "absorbs" if len(factors) == 1 else "absorb"
    text = f"{names} {verb} not estimable: {spoken(factors)} {absorbs} {it}."
    if not (lost & arbitrary).any():
        return text
    return (
        f"{text} R's figures for {it}, and for the levels tied to {it}, only reflect which level "
        f"R left out. Drop {it} to estimate those levels."
    )


def _is_one(design: Design, chosen: Bools) -> bool:
    """Whether `_names` gives a single name."""
    return chosen.sum() == 1 or np.array_equal(chosen, design.assign == design.assign[chosen][0])


def _alias_sentence(design: Design, columns: Bools, partners: Bools) -> str:
    names, slopes = _names(design, columns), partners & (design.assign > 0)
    if not slopes.any():
        return f"There is no estimate for {names}, with the same value in every row."
    verb, its = ("is", "its") if _is_one(design, columns) else ("are", "their")
    whose = "estimate includes" if slopes.sum() == 1 else "estimates include"
    return f"{names} {verb} aliased with {_names(design, slopes)}, whose {whose} {its} effect."


def _passes_for_constant(fit: Fit, is_aliased: Bools) -> Bools:
    """R's rule for rank takes a column such as a timestamp for a constant."""
    found = is_aliased & ~fit.design.is_coded & fit.frame.terms.intercept
    for column in np.flatnonzero(found):
        values = fit.design.stored[:, column]
        spread = values.std() / (abs(values.mean()) or 1)
        found[column] = 1e-14 < spread < 2 * fit.kind.rank_tolerance
    return np.asarray(found)


def lost_to_origin(fit: Fit) -> list[str]:
    is_aliased = np.isnan(fit.estimates[: len(fit.design.columns)])
    lost = [fit.design.columns[j] for j in np.flatnonzero(_passes_for_constant(fit, is_aliased))]
    if not lost:
        return []
    return [
        f"As in R, {spoken(lost)} gets no estimate, though it does vary: its values are so large "
        f"beside their spread that it passes for a constant. Write I({lost[0]} - min({lost[0]})) "
        "to see its effect."
    ]
