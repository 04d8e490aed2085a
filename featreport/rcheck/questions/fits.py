"""What is asked of R for a fit or a comparison, and our own answers to the same."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from featreport.comparison.result import Comparison
from featreport.formula.design.coding import column_names
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Name, Node
from featreport.models.fit import Fit
from featreport.models.identifiers import Identifiers
from featreport.models.inference.anova import nested_test
from featreport.models.printing.r_code import Translation, covariance_call, model_call
from featreport.rcheck.live.messages import encode_data, encode_numbers, encode_tree
from featreport.rcheck.live.session import Answer, distinctly_named
from featreport.rcheck.margins import (
    NEAR_MAXIMUM,
    Margin,
    Problem,
    fit_margins,
    maximum_margins,
    p_value_scale,
)


@dataclass(frozen=True)
class Quantity:
    """Our value. A difference is measured against R's value, or `floor` where that is larger."""

    value: float
    floor: float = 0.0


@dataclass(frozen=True)
class Question:
    model: str  # its name in the table
    title: str  # what is asked, which identifies it in a recorded file
    request: dict[str, Any]
    ours: Mapping[str, Quantity]
    least_tolerance: float = 0.0
    outdated: tuple[str, ...] = ()  # quantities that R before 4.3 defines differently
    margins: Callable[[Answer], Mapping[str, Margin]] | None = None  # where a floor will not do
    as_once_recorded: Question | None = None  # for a record that holds other definitions
    optional: str = ""  # what to call it, if a record need not hold it
    ids: Identifiers = field(default_factory=Identifiers)  # which a record holds as numbers


@dataclass(frozen=True)
class Unasked:
    """A part of a result that R does not compute again, which the verdict must own up to."""

    part: str


def relative(value: float, floor: float = 0.0) -> Quantity:
    """`floor` must come from the data or the call, never from the result under check."""
    return Quantity(float(value), float(floor))


def encode_call(translation: Translation, tree: Node, *more: Node) -> dict[str, Any]:
    """A call, and the data that it and `more` need."""
    data = encode_data(translation, [tree, *more])
    return {"call": encode_tree(tree), "data": data, "text": deparse(tree, exact=True)}


def encode_model(fit: Fit, translation: Translation | None = None, *more: Node) -> dict[str, Any]:
    translation = translation or Translation(fit.frame)
    tree = model_call(fit, translation)
    if (vcov := covariance_call(fit, Name("fit"))) is None:
        return encode_call(translation, tree, *more)
    assert fit.covariance.recipe
    model = encode_call(translation, tree, *more, *map(Name, fit.covariance.recipe.columns))
    return model | {"vcov": encode_tree(vcov), "text": f"{model['text']} with {deparse(vcov)}"}


def r_column_names(fit: Fit) -> list[str]:
    translation, values = Translation(fit.frame), fit.frame.values
    labels = {label: translation.label(label) for label in fit.frame.terms.predictors}
    renamed = {new: values[old] for old, new in labels.items()}
    return [
        name
        for coding in fit.design.codings
        for name in column_names(tuple(replace(p, label=labels[p.label]) for p in coding), renamed)
    ]


def stops_short(fit: Fit) -> bool:
    """Whether R's fit is an optimiser's, which ours does not follow step for step."""
    return fit.kind.headings.mass_name is not None


def sum_tolerance(fit: Fit) -> float:
    """That of what rests on a difference of deviances, each about as large as the row count."""
    return least_tolerance(fit) * (1 if stops_short(fit) else fit.nobs)


def least_tolerance(fit: Fit) -> float:
    """The relative error that the conditioning of the columns can cause in either program."""
    if stops_short(fit):
        return NEAR_MAXIMUM
    problem = Problem.of(fit)
    # sandwich multiplies by the inverse of X'X, which squares the condition number.
    return problem.rounding * (problem.condition if fit.covariance.recipe else 1)


def ask_fit(fit: Fit, name: str) -> Question:
    summary, glance, names = fit.summary(), fit.glance().iloc[0], r_column_names(fit)
    if fit.response.equations > 1:
        names = [f"{label}:{column}" for label in fit.classes[1:] for column in names]
    columns = zip(("estimate", "std_error", "statistic", "p_value"), summary.table.T, strict=True)
    pairs = [
        (f"{key}: {label}", value)
        for key, column in columns
        for label, value in zip(names, column, strict=True)
    ]
    figures = {key: glance[key] for key in ("nobs", "df_residual")}
    figures["deviance"] = fit.deviance
    if is_iterated := stops_short(fit):
        figures |= {key: glance[key] for key in ("null_deviance", "theta") if fit.theta}
    figures |= {key: glance[key] for key in ("loglik", "aic", "bic")}
    if "sigma" in glance:
        figures["sigma"] = fit.sigma
        figures["r_squared"] = summary.r_squared
        figures["adj_r_squared"] = summary.adj_r_squared
        figures["f_statistic"] = glance["statistic"]
    elif not is_iterated:
        figures["null_deviance"] = fit.null_deviance
        figures["dispersion"] = fit.dispersion
        figures["iterations"] = fit.iterations
    ours = {key: relative(value) for key, value in (distinctly_named(pairs) | figures).items()}
    zero = encode_numbers(np.flatnonzero(fit.covariance.is_zero) + 1)
    if is_iterated:
        kind = "robust" if fit.covariance.recipe else "maximum"
        asked = {"kind": kind, "model": (model := encode_model(fit)), "zero": zero}
        return Question(name, model["text"], asked, ours, NEAR_MAXIMUM, (), maximum_margins)
    has_offset = fit.response.offset is not None
    outdated = ("r_squared", "adj_r_squared", "f_statistic") if has_offset else ()
    model, problem = encode_model(fit), Problem.of(fit)
    request: dict[str, Any] = {"kind": "fit", "model": model}
    margins, rounding = partial(fit_margins, problem), problem.rounding
    if fit.covariance.recipe:
        request |= {"kind": "robust", "most_tested": min(fit.covariance.most_tested, fit.rank)}
        request["zero"] = zero
        rounding = least_tolerance(fit)
    return Question(name, model["text"], request, ours, rounding, outdated, margins)


def ask_comparison(comparison: Comparison) -> Iterator[Question | Unasked]:
    table, fits = comparison.table, comparison.fits
    full = encode_model(comparison.full) if comparison.full else None
    for name, fit in fits.items():
        asked = ask_fit(fit, name)
        yield asked
        yield _ask_ranking(comparison, name, asked, full)
    if any(fit.covariance.recipe for fit in fits.values()):
        yield Unasked("the comparison's Wald tests")
    if any(column.startswith("cv") for column in table.columns):
        yield Unasked("the comparison's held-out errors")


def _ask_ranking(
    comparison: Comparison, name: str, asked: Question, full: dict[str, Any] | None
) -> Question:
    fit, row = comparison.fits[name], comparison.table.loc[[name]].iloc[0]
    kind = "maximum_ranking" if stops_short(fit) else "ranking"
    request = {"kind": kind, "model": asked.request["model"], "full": full}
    request["overdispersed"] = bool(comparison.overdispersion and full)
    ours = {"aicc": relative(row["aicc"], fit.nobs)}
    title, first_form = f"criteria of {asked.title}", dict(ours)
    if full and comparison.full:
        ours["mallows_cp"] = relative(row["mallows_cp"], fit.nobs)
        scaled = fit.deviance / comparison.full.dispersion
        first_form["mallows_cp"] = relative(scaled - fit.nobs + 2 * fit.rank, fit.nobs)
        title += f" within {full['text']}"
    versus = row.get("versus")
    if isinstance(versus, str) and not (
        fit.covariance.recipe or comparison.fits[versus].covariance.recipe
    ):
        test, _, plain = nested_test(comparison.fits[versus], fit)
        request |= {"smaller": encode_model(comparison.fits[versus]), "test": test}
        ours["nested p_value"] = relative(row["p_value"] if request["overdispersed"] else plain)
        first_form["nested p_value"] = relative(plain)
        title += f" against {request['smaller']['text']}"
    margins = partial(_nested_margins, sum_tolerance(fit))
    question = Question(name, title, request, ours, asked.least_tolerance, margins=margins)
    if fit.family.is_linear or not full:
        return question
    # Records of 0.1.0 hold a glm's Cp as deviance / dispersion - N + 2p, and its plain test.
    earlier = replace(question, ours=first_form)
    return replace(question, title=f"{title}, from its fit", as_once_recorded=earlier)


def _nested_margins(rounding: float, answer: Answer) -> dict[str, Margin]:
    scale = p_value_scale(answer.values.get("nested p_value", 0))
    return {"nested p_value": Margin(scale, rounding)}
