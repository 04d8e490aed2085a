"""What is asked of R for selections and cross-validation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from featreport.comparison.cross_validation.cross_validate import CrossValidation
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Name
from featreport.formula.values import Factor
from featreport.models.fitting import fit_frame
from featreport.models.printing.r_code import Translation, call, model_call
from featreport.rcheck.live.messages import encode_numbers, encode_tree
from featreport.rcheck.questions.fits import (
    Question,
    Unasked,
    ask_fit,
    encode_call,
    least_tolerance,
    relative,
)
from featreport.rcheck.questions.lasso import ask_lasso
from featreport.rcheck.questions.step_by_p import ask_step_by_p
from featreport.selection.lasso.result import Lasso
from featreport.selection.pls.result import VipResult
from featreport.selection.result import Selection
from featreport.selection.stepwise.by_p_value import StepwiseByP
from featreport.selection.stepwise.result import Stepwise
from featreport.selection.study.result import Study
from featreport.selection.subsets.result import BestSubsets

_MOST_LEAPS_COLUMNS = 40  # beyond this, leaps takes minutes


def ask_selection(result: Selection) -> Iterator[Question | Unasked]:
    """The search itself where R has one like it, and the chosen model's fit."""
    if isinstance(result, Study):
        yield Unasked("the predictor, errors, evidence and recommendation of select")
        for name, fit in result.fits.items():
            yield ask_fit(fit, name)
        for part in result.results.values():
            yield from _ask_search(part)
        return
    yield from _ask_search(result)
    is_made_up = isinstance(result, BestSubsets | Lasso) and result.unit == "column"
    if result.kind and not is_made_up:
        question = ask_fit(result.fit, result.formula)
        if result.sandwich:  # records of 0.2.0 hold the chosen fit without it
            plain = ask_fit(result.fit.with_vcov("model"), result.formula)
            question = replace(question, as_once_recorded=plain)
        yield question
    else:
        yield Unasked(f"the fit that {result.method} chose")


def _ask_search(result: Selection) -> Iterator[Question | Unasked]:
    if isinstance(result, Stepwise) and result.k is not None:
        yield _ask_step(result)
    elif isinstance(result, StepwiseByP) and not (result.doubt or result.untested):
        yield ask_step_by_p(result)
    elif isinstance(result, BestSubsets) and _suits_leaps(result):
        yield _ask_leaps(result)
    elif isinstance(result, Lasso):
        yield from ask_lasso(result)
    elif isinstance(result, VipResult) and _suits_plsr(result):
        yield _ask_plsr(result)
        yield Unasked("the number of components and of terms that PLS-VIP kept")
    else:
        yield Unasked(f"the choice of terms by {result.method}")


def _ask_step(result: Stepwise) -> Question:
    start = result.frame.with_terms(result.rounds[0].model)
    fit = fit_frame(start, result.kind, quiet=True)
    translation = Translation(start, pinned=True)
    lower, upper = translation(parse(result.lower)), translation(parse(result.upper))
    model = encode_call(translation, model_call(fit, translation), upper)
    options = {"direction": result.direction, "k": result.k, "steps": result.steps}
    request = {
        "kind": "step",
        "model": model,
        "lower": encode_tree(lower),
        "upper": encode_tree(upper),
    }
    columns = zip(("Resid. Df", "Resid. Dev", "AIC"), result.table.to_numpy().T[3:], strict=True)
    # A glm's iteration ignores changes that are small beside 0.1, as a separated deviance is.
    floors = {"AIC": len(start), "Resid. Dev": 0 if fit.family.estimates_dispersion else 0.1}
    ours = {
        f"{name}: step {number}": relative(value, floors.get(name, 0))
        for name, values in columns
        for number, value in enumerate(values)
        if not (fit.classes and name == "Resid. Df")
    }
    title = f"step of {model['text']} from {deparse(lower)} to {deparse(upper)}, {options}"
    return Question("step", title, request | options, ours, least_tolerance(fit))


def _full_lm(frame: ModelFrame) -> dict[str, Any]:
    """An lm call that serves only to make R build the design matrix."""
    translation = Translation(frame)
    tree = call("lm", translation.formula(), data=Name("data"), **translation.arguments())
    return encode_call(translation, tree)


def _suits_leaps(result: BestSubsets) -> bool:
    """leaps picks single columns of a least-squares model of full rank."""
    count, terms = len(result.candidates), result.frame.terms
    if result.best_only or not result.proven or "rss" not in result.table:
        return False
    if not len(result.include) + 1 < count <= _MOST_LEAPS_COLUMNS or result.max_size <= len(
        result.include
    ):
        return False
    full = fit_frame(result.frame, result.kind, quiet=True)
    is_plain = result.unit == "column" or all(len(term.variables) == 1 for term in terms.terms)
    return is_plain and full.rank == len(full.estimates) == count + terms.intercept


def _ask_leaps(result: BestSubsets) -> Question:
    places: Counter[int] = Counter()
    ours = {}
    for size, rss in zip(result.table["size"], result.table["rss"], strict=True):
        places[size] += 1
        if size > len(result.include):
            ours[f"rss: size {size}, place {places[size]}"] = relative(rss)
    model = _full_lm(result.frame)
    include = np.flatnonzero(np.isin(result.candidates, result.include)) + 1
    options = {"nbest": result.nbest, "max_size": result.max_size}
    request = {"kind": "subsets", "model": model, "include": encode_numbers(include), **options}
    title = f"subsets of {model['text']} with {list(result.include)}, {options}"
    return Question("best_subsets", title, request, ours)


def _suits_plsr(result: VipResult) -> bool:
    frame = result.frame
    is_plain = (
        frame.weights is None
        and frame.offset is None
        and (result.kind is None or result.kind.family.is_linear)
    )
    return is_plain and not isinstance(frame.response, Factor) and not result.warnings


def _ask_plsr(result: VipResult) -> Question:
    model = _full_lm(result.frame)
    columns = {"vip": result.column_vip, "explained x": result.explained_variance["x"]}
    ours = {
        f"{name}: {number}": relative(value, 1)
        for name, values in columns.items()
        for number, value in enumerate(values, 1)
    }
    options = {"components": result.n_components, "scale": result.scale}
    title = f"PLS of {model['text']}, {options}"
    return Question("pls_vip", title, {"kind": "pls", "model": model, **options}, ours)


def ask_cross_validation(result: CrossValidation) -> Question | Unasked:
    if result.scored is not result.fit:
        return Unasked("the cross-validation of a table's cases")
    translation = Translation(result.fit.frame, pinned=True)
    model = encode_call(translation, model_call(result.fit.with_vcov("model"), translation))
    request = {
        "kind": "validation",
        "model": model,
        "folds": list(map(encode_numbers, result.assignments)),
    }
    names = ("deviance", "brier") if result.fit.classes else ("mse", "mae")
    ours = {name: relative(getattr(result, name)) for name in names}
    title = f"cross-validation of {model['text']}"
    return Question(result.fit.formula, title, request, ours, least_tolerance(result.fit))
