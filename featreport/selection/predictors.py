"""A formula's columns, quickly, where thousands of its terms are plain numbers."""

from dataclasses import replace

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design


def predictor_columns(frame: ModelFrame) -> tuple[list[Floats], tuple[str, ...], Ints]:
    """R's design without its intercept: the columns, their names, and the term of each."""
    terms, values = frame.terms.terms, frame.values
    # A numeric main effect is its own column. Only one in an interaction affects others' coding.
    crossed = {label for term in terms if len(term.variables) > 1 for label in term.variables}
    columns, names, owners, coded = [], [], [], []
    for position, term in enumerate(terms):
        value = values[term.variables[0]]
        if isinstance(value, np.ndarray) and term.variables[0] not in crossed:
            columns.append(value)
            names.append(term.label)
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
