"""The way back from the linear predictor to the response's own units."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.core.formatting import format_number
from featreport.formula.language.syntax import Call, Chain, Node, Number
from featreport.models.fit import Fit

_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Scale:
    name: str  # as emmeans has it
    back: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]  # of `back`
    ratios: Scale | None = None  # of differences, where those go back to ratios
    ratio_name: str = "ratio"


def _logarithm(name: str, base: float, shift: float = 0) -> Scale:
    scale = Scale(name, lambda eta: base**eta - shift, lambda eta: base**eta * np.log(base))
    return scale if shift else replace(scale, ratios=scale)


def response_scale(node: Node) -> Scale | None:
    """The transformation that the formula applies to the response, if it is a usual one."""
    if not isinstance(node, Call):
        return None
    function = node.function.removeprefix("np.")
    match function, node.arguments:
        case "sqrt", (_,):
            return Scale(
                "sqrt", lambda eta: np.maximum(eta, 0) ** 2, lambda e: 2 * np.maximum(e, 0)
            )
        case "log1p", (_,):
            return _logarithm("log1p", math.e, 1)
        case "log", (_, Number(value=base)):
            return _logarithm(f"log (base {format_number(base)})", base)
        case _, (Chain(operands=(_, Number(value=shift)), operators=("+",)),) if function in _BASES:
            return _logarithm(f"{function}(mu + {format_number(shift)})", _BASES[function], shift)
        case _, (_,) if function in _BASES:
            return _logarithm(function, _BASES[function])
    return None


def scale_of(fit: Fit) -> Scale | None:
    """None if the linear predictor is in the units of the response as it is written."""
    family = fit.family
    if family.predicts_on_response_scale:
        return response_scale(fit.frame.terms.left)
    scale = Scale(family.link, family.mean, lambda eta: family.slope(eta, family.mean(eta)))
    if family.ratio_key == "odds_ratio":
        return replace(scale, ratios=_logarithm("log odds ratio", math.e), ratio_name="odds.ratio")
    return replace(scale, ratios=_logarithm("log", math.e)) if family.ratio_key else scale


def check_one_scale(fit: Fit) -> None:
    if not fit.family.predicts_on_response_scale and response_scale(fit.frame.terms.left):
        raise FeatreportError(
            f"The model has both a {fit.family.link} link and a transformed response, so "
            'type="response" could mean either. Make the transformed response a column of the data.'
        )
