"""Mathematical functions, which work element by element."""

from collections.abc import Callable

import numpy as np
from scipy import special

from featreport.core.arrays import Floats
from featreport.core.errors import counted
from featreport.core.formatting import round_decimals, round_significant
from featreport.formula.functions.calling import CallSite, Function, flag, whole
from featreport.formula.operators import elementwise, recycle
from featreport.formula.values import Value, is_missing

_ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    **{name: getattr(np, name) for name in ("abs", "sign", "sqrt", "floor", "trunc")},
    **{name: getattr(np, name) for name in ("exp", "expm1", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    "ceiling": np.ceil,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "factorial": lambda x: special.gamma(x + 1),
    "plogis": special.expit,
    "qlogis": special.logit,
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
}
# NumPy's name for each function, which patsy's users write after "np.", and R's.
NUMPY_NAMES = {
    **{name: name for name in _ELEMENTWISE if hasattr(np, name)},
    **{name: name for name in ("log", "round", "mean", "median", "min", "max", "sum")},
    **{"arc" + name: "a" + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceil": "ceiling",
    "minimum": "pmin",
    "maximum": "pmax",
    "where": "ifelse",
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

    if base is None:
        return _warn_of_nans(site, x, elementwise(np.log, x))
    x, base = recycle(x, base)
    return _warn_of_nans(site, x, elementwise(to_base, x, base))


def _rounding(rule: Callable[[float, int], float], default: int, fewest: int) -> Function:
    def apply(site: CallSite, x: Value, digits: Value | None = None) -> Value:
        places = whole(digits, "digits", default, fewest, 17)
        if places == 0:
            return elementwise(np.rint, x)
        return elementwise(np.vectorize(lambda v: rule(float(v), places), otypes=[float]), x)

    return apply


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
    "log": _log,
    "logb": _log,
    "round": _rounding(round_decimals, 0, -17),
    "signif": _rounding(round_significant, 6, 1),
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "atan2": _atan2,
}
