"""The scope of `step`, and the one set of rows on which all its models are fitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from featreport.core.errors import FeatreportError, check_choice, listing
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.terms import Term, Terms
from featreport.models.fit import Fit


def read_scope(model: Terms, scope: object) -> tuple[tuple[Term, ...], Terms | None]:
    """The terms that must stay, and those that may enter: None if a scope has no upper formula."""
    if scope is None:
        return (), model
    sides: tuple[Any, ...]
    if isinstance(scope, Mapping):
        for key in scope:
            check_choice("A key of scope", key, ("lower", "upper"))
        sides = scope.get("lower"), scope.get("upper")
    else:
        sides = tuple(scope) if isinstance(scope, tuple | list) else (None, scope)
    sides = tuple(side.formula if isinstance(side, Fit) else side for side in sides)
    # Without its '~', a pair of formulas could not be told from a list of two terms.
    pair = isinstance(scope, tuple | list)
    if len(sides) != 2 or not all(
        side is None or (isinstance(side, str) and ("~" in side or not pair)) for side in sides
    ):
        raise FeatreportError(
            'scope must be an upper formula such as "~ a + b", or a lower and an upper one, as a '
            f"dict or a pair; got {scope!r}."
        )
    lower, upper = (
        None if side is None else model.update(side if "~" in side else f"~ {side}")
        for side in sides
    )
    if lower and (strangers := _absent(lower.terms, model.terms)):
        raise FeatreportError(f"The lower scope has terms that the model lacks: {strangers}.")
    if upper is not None and (strangers := _absent(model.terms, upper.terms)):
        raise FeatreportError(
            f'The upper scope lacks terms of the model: {strangers}. Begin it with "~ . +".'
        )
    return lower.terms if lower else (), upper


def _absent(terms: tuple[Term, ...], others: tuple[Term, ...]) -> str:
    keys = {term.key for term in others}
    return listing(term.label for term in terms if term.key not in keys)


def scope_frame(frame: ModelFrame, upper: Terms | None) -> ModelFrame:
    """The frame of the upper formula, on those of the model's rows that have all its variables."""
    model = frame.terms
    if upper is None or len(upper.terms) == len(model.terms):
        return frame
    whole = replace(model, variables={**upper.variables, **model.variables}).keep(upper.terms)
    whole = replace(whole, variables={**whole.variables, **model.variables})
    return frame.complete_for(whole)
