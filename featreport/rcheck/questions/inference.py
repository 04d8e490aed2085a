"""What is asked of car, emmeans and marginaleffects. See inference.R."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, silenced
from featreport.formula.language.syntax import Call, Name, Node, Number
from featreport.models.fit import Fit
from featreport.models.inference.effects.means import MarginalMeans, marginal_means
from featreport.models.inference.effects.pairs import Pairs
from featreport.models.inference.effects.scales import response_transformation, scale_of
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.models.inference.hypotheses.linear import Hypothesis
from featreport.models.inference.term_tests import AnovaTable
from featreport.models.printing.r_code import Translation
from featreport.rcheck.live.messages import encode_numbers, encode_tree, fingerprint
from featreport.rcheck.live.session import Answer, distinctly_named
from featreport.rcheck.margins import Margin, p_value_scale
from featreport.rcheck.questions.fits import (
    Question,
    Unasked,
    encode_model,
    least_tolerance,
    relative,
    stops_short,
)

type Inference = AnovaTable | MarginalMeans | Pairs | AverageSlopes
_READ_BY_EMMEANS = ("log", "log2", "log10", "log1p", "sqrt")
_DIFFERENCED = 1e-5  # R finds a slope, and then its gradient, by finite differences
_TUKEY_DIGITS = 1e-7  # ptukey promises about eight decimal places, however small the answer
_TUKEY_NORMAL_DF = 25_000  # beyond which it takes the degrees of freedom to be infinite


def ask_inference(result: Inference) -> Iterator[Question | Unasked]:
    if isinstance(result, AnovaTable):
        yield _ask_hypothesis(result) if isinstance(result, Hypothesis) else _ask_anova(result)
        is_corrected = result.corrected is not None
    else:
        if isinstance(result, AverageSlopes):
            yield from _ask_slopes(result)
        else:
            yield _ask_means(result)
        is_corrected = bool(result.doubt)
    if is_corrected:
        yield Unasked("the corrected tests behind the verdict")


def _question(
    fit: Fit,
    name: str,
    request: dict[str, Any],
    table: pd.DataFrame,
    rounding: float = 0,
    p_floor: float = 0,
) -> Question:
    """Every cell of the table, under its column's and its row's name."""
    model = encode_model(fit)
    cells = [(f"{key}: {row}", value) for key in table for row, value in table[key].items()]
    ours = {key: relative(value) for key, value in distinctly_named(cells).items()}
    title = f"{name} of {model['text']}, {fingerprint(request)[:16]}"
    rounding = max(rounding, least_tolerance(fit) * (1 if stops_short(fit) else 100))
    margins = partial(_margins, p_floor)
    return Question(name, title, request | {"model": model}, ours, rounding, margins=margins)


def _margins(p_floor: float, answer: Answer) -> Mapping[str, Margin]:
    """An estimate may be zero but for rounding, so it is measured against its standard error."""
    values, margins = answer.values, {}
    for name, value in values.items():
        key, _, row = name.partition(": ")
        floor = 0.0
        if key in ("estimate", "conf_low", "conf_high"):
            floor = values.get(f"std_error: {row}", 0)
        elif key in ("statistic", "F", "F value", "F values", "Chisq", "LR Chisq"):
            floor = 1
        elif key in ("Sum Sq", "Sum of Sq"):
            floor = 1e-4 * values.get("Sum Sq: Residuals", values.get("RSS: 2", 0))
        margins[name] = Margin(float(np.fmax(abs(value), floor)))
        if (key == "p_value" or key.startswith("Pr(")) and not np.isnan(value):
            margins[name] = Margin(max(p_value_scale(value), p_floor / 1e-8))
    return margins


def _ask_anova(table: AnovaTable) -> Question:
    if table.type is None:
        raise FeatreportError(
            "Of the tables of tests, check_against_r() takes those of anova(type=2), "
            "anova(type=3) and hypothesis(). For the others, check the fits."
        )
    test = "LR" if "LR Chisq" in table.columns else "Wald" if "Chisq" in table.columns else "F"
    figures = table.table
    # By place, since R's labels can differ from those of a formula written in patsy's way.
    figures.index = pd.Index([n if n == "Residuals" else i for i, n in enumerate(figures.index, 1)])
    request = {"kind": "anova", "type": table.type, "test": test}
    return _question(table.model, f"type {'I' * table.type} tests", request, figures)


def _ask_hypothesis(test: Hypothesis) -> Question:
    request = {
        "kind": "hypothesis",
        "rows": encode_numbers(test.rows[:, test.model.solution.kept]),
        "values": encode_numbers(test.values),
        "test": "F" if "F" in test.columns else "Chisq",
    }
    return _question(test.model, "hypothesis", request, test.table)


def _name_of_counts(fit: Fit, counts: Floats) -> str:
    """Where R is to find the cases in each row."""
    return "weights" if counts is fit.response.weights else "trials"


def _ask_means(result: MarginalMeans | Pairs) -> Question:
    means = result.means if isinstance(result, Pairs) else result
    if means.follows_offset:
        raise FeatreportError(
            "R's emmeans cannot set an offset argument with at=. To check these means, write the "
            "offset in the formula, as offset(...)."
        )
    values = [means.grid[name] for name in means.at]
    request: dict[str, Any] = {
        "kind": "means",
        "specs": means.specs,
        "by": means.by or None,
        "at_names": means.at,
        "at": [v if isinstance(v[0], str) else encode_numbers(np.array(v)) for v in values],
        "type": means.type,
        "is_transformed": _is_log_or_root(means.fit.frame.terms.left),
        "level": means.level,
        "rows": encode_numbers(means.fit.frame.rows + 1.0),
        "adjust": result.adjust if isinstance(result, Pairs) else None,
    }
    earlier = None
    if means.counts is not None:
        request |= {"counts": _name_of_counts(means.fit, means.counts), "held": means.at_means}
        earlier = _ask_means(_at_means_of_rows(result))
    table = result.table.iloc[:, len(result.labels) :]
    table.index += 1
    floor = _TUKEY_DIGITS if request["adjust"] == "tukey" else 0
    if floor and _TUKEY_NORMAL_DF < result.df < np.inf:
        floor = 1 / _TUKEY_NORMAL_DF
    name = "pairs" if isinstance(result, Pairs) else "means"
    question = _question(means.fit, name, request, table, p_floor=floor)
    if way_back := _way_back(means):
        # Records of 0.2.0 hold emmeans' own reading, which is right for such as log(y / n).
        earlier = earlier or (question if request["is_transformed"] else None)
        question = _question(means.fit, name, request | way_back, table, p_floor=floor)
    return replace(question, as_once_recorded=earlier)


def _is_log_or_root(left: Node) -> bool:
    """Records name their questions by this, so it must not change."""
    match left:
        case Call(arguments=(_,)):
            return left.function.removeprefix("np.") in _READ_BY_EMMEANS
        case Call(function="log" | "np.log", arguments=(_, Number())):
            return True
    return False


def _way_back(means: MarginalMeans) -> dict[str, Any]:
    """The steps that R is to undo, unless emmeans reads the response correctly by itself."""
    fit, scale = means.fit, scale_of(means.fit, means.type)
    if means.type != "response" or not scale or not scale.steps:
        return {}
    core = response_transformation(fit).core
    is_usual = re.fullmatch(rf"({'|'.join(_READ_BY_EMMEANS)})(\(mu \+ [\d.]+\))?", scale.name)
    if is_usual and isinstance(core, Name) and _is_log_or_root(fit.frame.terms.left):
        return {}
    names, constants = zip(*scale.steps, strict=True)
    return {
        "steps": names,
        "constants": encode_numbers(np.array(constants)),
        "core": encode_tree(Translation(fit.frame)(core)),
        "ratios": scale.ratio_name if scale.ratios else None,
    }


@silenced()
def _at_means_of_rows(result: MarginalMeans | Pairs) -> MarginalMeans | Pairs:
    """What records of 0.2.0 hold."""
    if isinstance(result, Pairs):
        means = _at_means_of_rows(result.means)
        assert isinstance(means, MarginalMeans)
        return means.pairs(result.adjust)
    at = {name: result.grid[name] for name in result.at}
    return marginal_means(result.fit, result.specs, result.by, at, result.type, result.level, False)


def _ask_slopes(slopes: AverageSlopes) -> Iterator[Question | Unasked]:
    table = slopes.table
    # R gives these a number too, which depends on its step or on what it aliased.
    lacking = table["term"].isin(table["term"][~slopes.is_estimable])
    if lacking.all():
        raise FeatreportError("No variable has an estimate for its every row, so none is checked.")
    if lacking.any():
        yield Unasked("the variables that lack an estimate")
    names = tuple(table["term"][~lacking].unique())
    question = _slopes_question(slopes, names)
    if slopes.counts_cases:  # records of 0.2.0 hold the averages over rows
        with silenced():
            by_row = slopes.fit.avg_slopes(names, weights=False, level=slopes.level)
        question = replace(question, as_once_recorded=_slopes_question(by_row, names))
    yield question


def _slopes_question(slopes: AverageSlopes, names: tuple[str, ...]) -> Question:
    table = slopes.table[slopes.table["term"].isin(names)]
    request = {
        "kind": "slopes",
        "variables": names,
        "level": slopes.level,
        "rows": encode_numbers(slopes.fit.frame.rows + 1.0),
    }
    if slopes.weights is not None and slopes.counts_cases:
        request["counts"] = _name_of_counts(slopes.fit, slopes.weights)
    elif slopes.weights is not None:
        request["weights"] = encode_numbers(slopes.weights)
    figures = table.iloc[:, 2:].set_axis(table["term"] + " " + table["contrast"])
    return _question(slopes.fit, "slopes", request, figures, _DIFFERENCED)
