"""Whether one of R's models or outputs looks like a fit of ours, by its names alone."""

from collections.abc import Iterator

from featreport.formula.language.deparse import quote_name
from featreport.formula.language.syntax import names_in
from featreport.formula.language.terms import Terms
from featreport.models.fit import Fit
from featreport.rcheck.printed.counterparts import coefficient_names
from featreport.rcheck.printed.names import (
    cut_short,
    in_our_words,
    pair_names,
    parts_of,
    plain,
    read_terms,
    same_terms,
    variable_of,
)
from featreport.rcheck.printed.reading.outputs import Output, RModel

_NOT_TERMS = ("(Intercept)", "NULL", "Residuals", "<none>")


def is_alike(model: RModel, fit: Fit) -> bool:
    """Whether it has the fit's response and terms."""
    if (theirs := _terms(model, fit)) and not theirs.written:
        return same_terms(theirs, fit.frame.terms) and overlap(model, fit) > 0
    # A '.' stood for the columns of R's data, which need not be ours.
    if theirs and plain(theirs.response) != plain(fit.frame.terms.response):
        return False
    return resembles(model.main, fit)


def overlap(model: RModel, fit: Fit) -> float:
    """The share of their columns that both formulas use."""
    theirs = read_terms(model.call.formula, fit) if model.call else None
    first, second = _columns(theirs) if theirs else set(), _columns(fit.frame.terms)
    return len(first & second) / max(len(first | second), 1)


def shares_variables(model: RModel, fit: Fit) -> bool:
    if _terms(model, fit):
        return overlap(model, fit) > 0
    owners = _owners(model.main, fit.frame.terms)
    return any(None not in key for key in owners) or is_alike(model, fit)


def could_be_of(output: Output, fit: Fit) -> bool:
    """Whether it is worth comparing: its rows are mostly of the fit's variables, or as many."""
    if output.formulas:
        return resembles(output, fit) or _is_mostly_known(output, fit)
    return _is_mostly_known(output, fit) or _pairs_off(output, fit)


def resembles(output: Output, fit: Fit) -> bool:
    """Whether it has a row for each of the fit's terms, and no other."""
    terms = fit.frame.terms
    if output.formulas:
        return same_terms(in_our_words(output.formulas[0], fit), terms)
    response = output.response and in_our_words(f"{output.response} ~ 1", fit)
    if response and plain(response.response) != plain(terms.response):
        return False
    # Some tables have no row for a term that is wholly aliased.
    places = set(fit.coefficient_terms[fit.solution.kept].tolist())
    estimable = terms.keep(term for place, term in enumerate(terms.terms, 1) if place in places)
    if _has_rows_of(output, terms) or _has_rows_of(output, estimable):
        return True
    return _is_mostly_known(output, fit) and _pairs_off(output, fit)


def _is_mostly_known(output: Output, fit: Fit) -> bool:
    owners = list(_owners(output, fit.frame.terms))
    return 2 * sum(None not in key for key in owners) >= len(owners)


def _pairs_off(output: Output, fit: Fit) -> bool:
    terms = fit.frame.terms
    ours = coefficient_names(fit) if output.has_coefficients else terms.labels
    theirs = [row for row in output.rows if output.has_coefficients or row not in _NOT_TERMS]
    is_all = output.is_partial or len(theirs) == len(ours)
    return is_all and len(pair_names(theirs, ours, fit)) == len(theirs)


def is_of(output: Output, model: RModel, fit: Fit) -> bool:
    """Whether it has the terms of that model of R's."""
    theirs = read_terms(model.call.formula, fit) if model.call else None
    if theirs is None:
        return output.rows == model.main.rows
    if output.formulas:
        return same_terms(read_terms(output.formulas[0], fit), theirs)
    is_other = output.response and plain(output.response) != plain(theirs.response)
    return not is_other and _has_rows_of(output, theirs)


def may_be_of(output: Output, model: RModel, fit: Fit) -> bool:
    """Whether an output that looks like the fit's could be of that model of R's instead."""
    if output.subject and model.name:
        return output.subject == model.name
    # `confint` may be asked for some coefficients alone.
    is_part = output.kind == "confint" and set(output.rows) <= set(model.main.rows)
    return not output.rows or is_part or is_alike(model, fit) or is_of(output, model, fit)


def _terms(model: RModel, fit: Fit) -> Terms | None:
    return in_our_words(model.call.formula, fit) if model.call else None


def _columns(terms: Terms) -> set[str]:
    return {plain(quote_name(name)) for name in names_in(terms.tree)}


def _owners(output: Output, terms: Terms) -> Iterator[frozenset[str | None]]:
    """The variables behind each row."""
    labels = {plain(term.label): frozenset(term.variables) for term in terms.terms}
    for row in output.terms:
        if plain(row) in labels:
            yield labels[plain(row)]
        elif start := cut_short(row):
            begun = (
                key for label, key in labels.items() if label[: len(start)] == start[: len(label)]
            )
            if not "(Intercept)".startswith(start):
                yield next(begun, frozenset([None]))
        elif parts_of(row)[-1] not in _NOT_TERMS:
            yield frozenset(variable_of(part, terms.predictors) for part in parts_of(row))


def _has_rows_of(output: Output, terms: Terms) -> bool:
    return set(_owners(output, terms)) == {frozenset(term.variables) for term in terms.terms}
