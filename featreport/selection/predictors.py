"""A formula's columns, quickly, where thousands of its terms are plain numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, suggestion
from featreport.core.inputs import TermList
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design
from featreport.formula.language.deparse import quote_name
from featreport.formula.language.syntax import names_in


def predictor_columns(frame: ModelFrame) -> tuple[list[Floats], tuple[str, ...], Ints]:
    """R's design without its intercept: the columns, their names, and the term of each."""
    terms, values = frame.terms.terms, frame.values
    # A numeric main effect is its own column. Only one in an interaction affects others' coding.
    crossed = {label for term in terms if len(term.variables) > 1 for label in term.variables}
    columns, names, owners, coded = [], [], [], []
    for position, term in enumerate(terms):
        value = values[label := term.variables[0]]
        if isinstance(value, np.ndarray) and label not in crossed:
            columns.append(value)
            names.append(label)
            owners.append(position)
        else:
            coded.append(position)
    if not coded:
        return columns, tuple(names), np.array(owners)
    # `keep` would relabel an interaction by the order of the variables that are left.
    design = build_design(
        replace(frame, terms=replace(frame.terms, terms=tuple(terms[k] for k in coded)))
    )
    for j in np.flatnonzero(design.assign):
        columns.append(design.matrix[:, j])
        names.append(design.columns[j])
        owners.append(coded[design.assign[j] - 1])
    order = np.argsort(owners, kind="stable").tolist()
    return [columns[j] for j in order], tuple(names[j] for j in order), np.sort(owners)


def included(
    frame: ModelFrame, include: TermList | None, labels: Sequence[str], terms: Ints
) -> Bools:
    """Which of these candidates `include` names. `terms` holds the position of each one's term."""
    several = isinstance(include, Iterable) and not isinstance(include, str)
    names = [] if include is None else list(include) if several else [include]
    forced = np.zeros(len(labels), bool)
    positions = {term.key: at for at, term in enumerate(frame.terms.terms)} if names else {}
    for name in names:
        if not isinstance(name, str):
            raise FeatreportError(f"include must be a term or a list of terms; got {include!r}.")
        if label := next((x for x in (name, quote_name(name)) if x in labels), None):
            forced[labels.index(label)] = True
            continue
        try:
            keys = [term.key for term in frame.terms.update(f"~ {name}").terms]
        except FeatreportError:
            keys = []
        if not keys or not positions.keys() >= set(keys):
            hint = suggestion(name, labels)
            raise FeatreportError(f"include names {name!r}, which the formula lacks.{hint}")
        forced |= np.isin(terms, [positions[key] for key in keys])
    return forced


def without_labels(frame: ModelFrame, *labels: object) -> ModelFrame:
    """A column that names the folds or groups is no candidate, if only a dot brought it in."""
    named = {label for label in labels if isinstance(label, str)}
    if not (
        spare := named.intersection(frame.data.names)
        - set(names_in(frame.terms.written or frame.terms.tree))
    ):
        return frame
    variables = frame.terms.variables
    return frame.with_terms(
        term
        for term in frame.terms.terms
        if not any(spare.intersection(names_in(variables[label])) for label in term.variables)
    )
