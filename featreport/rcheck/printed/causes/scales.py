"""Causes in a column's units: rescaled, centred or logged before R's fit."""

import math
from collections.abc import Iterator

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.formatting import format_number, round_significant
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.syntax import Name
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change
from featreport.rcheck.printed.names import plain
from featreport.rcheck.printed.reading.outputs import Figure

# Inches, feet, miles, pounds, ounces, gallons and years.
_CONVERSIONS = (
    *(2.54, 0.0254, 0.3048, 1.609344, 0.45359237, 453.59237, 28.349523125, 3.785411784, 365.25),
)
_USUAL_FACTORS = (*_CONVERSIONS, 7, 12, 24, 60, 365, *(10.0**power for power in range(1, 10)))


def scale_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    frame = evidence.fit.frame
    evaluator = Evaluator(frame.data, frame.options.functions, frame.state)
    columns = {
        label: values
        for label in (frame.terms.response, *frame.terms.predictors)
        if isinstance(frame.terms.variables[label], Name)
        if isinstance(values := evaluator.variable(frame.terms.variables[label]), np.ndarray)
    }
    response = frame.terms.response
    predictors = {label: values for label, values in columns.items() if label != response}
    if response in columns and (span := _response_factor(evidence)):
        yield from ([_multiplied(response, factor)] for factor in _round_numbers(*span))
    spans = {label: span for label in predictors if (span := _factor(evidence, label))}
    choices = [list(_rescalings(label, predictors[label], *spans[label])) for label in spans]
    if len(choices) > 1:
        yield [changes[0] for changes in choices if changes]
    yield from ([change] for changes in choices for change in changes)
    if len(predictors) > 1:
        yield [_centred(label) for label in predictors]
        yield [_standardised(label) for label in predictors]
        yield [_standardised(label) for label in columns]
    for label in predictors:
        yield [_centred(label)]
        yield [_standardised(label)]
        yield from ([change] for change in _shifts(evidence, label))
    for label, values in columns.items():
        if not (values <= 0).any():
            reason = f"R's {label} is the logarithm of yours."
            yield [Change(plain(label), reason, variable=f"log({label})")]


def _span(figure: Figure, ours: float) -> tuple[float, float]:
    """The least and the most that R's figure can be, as a multiple of ours."""
    reach = max(figure.unit * 0.56, abs(figure.value) * 1e-8)
    low, high = sorted((figure.value + side * reach) / ours for side in (-1, 1))
    return low, high


def _response_factor(evidence: Evidence) -> tuple[float, float] | None:
    sigma = evidence.main.columns.get("sigma")
    pair = (sigma[0], evidence.fit.sigma) if sigma else evidence.pair("estimate", "(Intercept)")
    if not pair or not pair[1]:
        return None
    low, high = _span(*pair)
    return (low, high) if low > 0 and not low <= 1 <= high else None


def _factor(evidence: Evidence, label: str) -> tuple[float, float] | None:
    """By how much R's column exceeds ours, if its estimate and standard error tell one story."""
    estimate, error = (evidence.pair(column, label) for column in ("estimate", "std_error"))
    if estimate is None:
        return None
    low, high = _span(*estimate)
    if error and low > 0:
        others = _span(*error)
        low, high = max(low, others[0]), min(high, others[1])
    return (1 / high, 1 / low) if 0 < low <= high and not low <= 1 <= high else None


def _round_numbers(low: float, high: float) -> Iterator[float]:
    """The factors within this span that a person would use, the simplest first."""
    middle = (low + high) / 2
    if not 1e-30 < middle < 1e30:
        return
    short = [
        round_significant(middle**power, digits) ** power
        for digits in range(1, 8)
        for power in (1, -1)
    ]
    known = [factor**power for factor in _CONVERSIONS for power in (1, -1)]
    within = [factor for factor in (*short[:6], *known, *short[6:]) if low <= factor <= high]
    # No one rescales by a factor so near to 1, and it would excuse any slip in a last digit.
    within = [factor for factor in within if abs(factor - 1) > 0.02]
    yield from list(dict.fromkeys(within))[:5]


def _multiplied(label: str, factor: float) -> Change:
    times, over = (format_number(value, 12) for value in (factor, 1 / factor))
    words, written = f"times {times}", f"I({label} * {times})"
    if len(over) < len(times):
        words, written = f"divided by {over}", f"I({label}/{over})"
    is_usual = any(math.isclose(factor**power, u) for u in _USUAL_FACTORS for power in (1, -1))
    reason = f"R's {label} is yours {words}."
    return Change(plain(label), reason, variable=written, is_tuned=not is_usual)


def _rescalings(label: str, values: Floats, low: float, high: float) -> Iterator[Change]:
    if low <= 1 / np.nanstd(values, ddof=1) <= high:
        yield _standardised(label)
    yield from (_multiplied(label, factor) for factor in _round_numbers(low, high))


def _standardised(label: str) -> Change:
    return Change(plain(label), f"R's {label} is standardised.", variable=f"scale({label})")


def _centred(label: str) -> Change:
    reason = f"R's {label} is centred on its mean."
    return Change(plain(label), reason, variable=f"scale({label}, scale = FALSE)")


def _shifts(evidence: Evidence, label: str) -> Iterator[Change]:
    """Such as `year - 2000`, which moves the intercept and leaves the slope."""
    slope, intercept = (evidence.pair("estimate", name) for name in (label, "(Intercept)"))
    if not slope or not intercept or abs(slope[0].value - slope[1]) > slope[0].unit + 1e-8:
        return
    exact = (intercept[0].value - intercept[1]) / slope[1]
    reach = max(intercept[0].unit, 1e-8 * abs(intercept[1])) / abs(slope[1])
    if math.isfinite(exact) and abs(exact) > reach:
        shifts = (round_significant(exact, digits) for digits in range(1, 5))
        if shift := next((each for each in shifts if abs(each - exact) <= reach), None):
            words, sign = ("less", "-") if shift > 0 else ("plus", "+")
            size = format_number(abs(shift))
            reason = f"R's {label} is yours {words} {size}."
            yield Change(plain(label), reason, variable=f"I({label} {sign} {size})", is_tuned=True)
