"""Mathematical functions and summaries of a column."""

from collections.abc import Callable

import numpy as np
from scipy import special

from featreport.arrays import Floats
from featreport.errors import FeatreportError, counted
from featreport.formatting import round_decimals, round_significant
from featreport.formula.functions.calling import CallSite, Function, flag, whole
from featreport.formula.operators import elementwise
from featreport.formula.values import Dates, Value, is_missing, numbers

_ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    **{name: getattr(np, name) for name in ("abs", "sign", "sqrt", "floor", "trunc")},
    **{name: getattr(np, name) for name in ("exp", "expm1", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    "ceiling": np.ceil,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
}
_SUMMARIES: dict[str, Callable[[Floats], float]] = {
    "mean": lambda x: float(x.mean(dtype=np.longdouble)),  # R sums in extended precision
    "median": lambda x: float(np.median(x)),
    "sd": lambda x: x.std(ddof=1) if len(x) > 1 else np.nan,
    "var": lambda x: x.var(ddof=1) if len(x) > 1 else np.nan,
}
_POOLED_SUMMARIES: dict[str, Callable[[Floats], float]] = {
    "min": np.min,
    "max": np.max,
    "sum": lambda x: float(x.sum(dtype=np.longdouble)),
}
# NumPy's name for each function, which patsy's users write after "np.", and R's.
NUMPY_NAMES = {
    **{name: name for name in _ELEMENTWISE if hasattr(np, name)},
    **{name: name for name in ("log", "round", "mean", "median", "min", "max", "sum")},
    **{"arc" + name: "a" + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceil": "ceiling",
    "minimum": "pmin",
    "maximum": "pmax",
}


def _warn_of_nans(site: CallSite, x: Value, result: Value) -> Value:
    if made := int((is_missing(result) & ~is_missing(x)).sum()):
        site.warn(f"NaNs produced in {counted(made, 'row')}, which count as missing.")
    return result


def _elementwise(function: Callable[[Floats], Floats]) -> Function:
    def apply(site: CallSite, x: Value) -> Value:
        return _warn_of_nans(site, x, elementwise(function, x))

    return apply


def _log(site: CallSite, x: Value, base: Value | None = None) -> Value:
    def to_base(values: Floats, bases: Floats) -> Floats:
        exact = {10: np.log10, 2: np.log2}.get(bases.item() if bases.size == 1 else 0)
        return exact(values) if exact else np.log(values) / np.log(bases)

    result = elementwise(np.log, x) if base is None else elementwise(to_base, x, base)
    return _warn_of_nans(site, x, result)


def _rounding(rule: Callable[[float, int], float], default: int, fewest: int) -> Function:
    def apply(site: CallSite, x: Value, digits: Value | None = None) -> Value:
        places = whole(digits, "digits", default, fewest, 17)
        if places == 0:
            return elementwise(np.rint, x)
        return elementwise(np.vectorize(lambda v: rule(float(v), places), otypes=[float]), x)

    return apply


def _summarise(
    site: CallSite, summary: Callable[[Floats], float], parts: list[Value], na_rm: Value | None
) -> Value:
    def compute() -> Value:
        x = np.concatenate([numbers(part) for part in parts])
        x = x[~np.isnan(x)] if flag(na_rm, "na.rm") else x
        result = np.array([summary(x) if len(x) else np.nan])
        is_date = isinstance(parts[0], Dates) and site.node.function not in ("sd", "var", "sum")
        return Dates(result, parts[0].unit) if is_date and isinstance(parts[0], Dates) else result

    return site.learn(compute)


def _summary(summary: Callable[[Floats], float]) -> Function:
    def apply(site: CallSite, x: Value, *more: Value, na_rm: Value | None = None) -> Value:
        if more and summary not in _POOLED_SUMMARIES.values():
            raise FeatreportError(f"{site.node.function}() takes one vector, and na.rm by name.")
        return _summarise(site, summary, [x, *more], na_rm)

    return apply


def _quantile(
    site: CallSite, x: Value, probs: Value | None = None, na_rm: Value | None = None
) -> Value:
    values = numbers(x)
    shares = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise FeatreportError("probs must lie between 0 and 1.")

    def compute() -> Floats:
        present = values[~np.isnan(values)]
        if not len(present) or (len(present) < len(values) and not flag(na_rm, "na.rm")):
            raise FeatreportError("quantile() met missing values. Add na.rm = TRUE.")
        return np.quantile(present, shares)

    return site.learn(compute)


def _parallel(strict: np.ufunc, lenient: np.ufunc) -> Function:
    def apply(site: CallSite, x: Value, *more: Value, na_rm: Value | None = None) -> Value:
        for other in more:
            x = elementwise(lenient if flag(na_rm, "na.rm") else strict, x, other)
        return x

    return apply


def _atan2(site: CallSite, y: Value, x: Value) -> Value:
    return elementwise(np.arctan2, y, x)


FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(function) for name, function in _ELEMENTWISE.items()},
    **{name: _summary(function) for name, function in (_SUMMARIES | _POOLED_SUMMARIES).items()},
    "log": _log,
    "round": _rounding(round_decimals, 0, -17),
    "signif": _rounding(round_significant, 6, 1),
    "quantile": _quantile,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "atan2": _atan2,
}
FUNCTIONS |= {f"np.{theirs}": FUNCTIONS[ours] for theirs, ours in NUMPY_NAMES.items()}
