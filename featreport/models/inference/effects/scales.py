"""The way back from the linear predictor to the response's own units."""

import math
from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.models.fit import Fit
from featreport.models.inference.effects.transformations import (
    Step,
    Transformation,
    transformation_of,
)
from featreport.models.kinds.families import Family

_LOG = Step("log", math.e)


@dataclass(frozen=True)
class Scale:
    """A family's link is undone first, and then the steps of a transformed response."""

    name: str  # as emmeans has it
    family: Family | None = None
    steps: tuple[Step, ...] = ()
    ratios: Scale | None = None  # of differences, where those go back to ratios
    ratio_name: str = "ratio"

    def back(self, values: Floats, errors: Floats, ends: Floats) -> tuple[Floats, Floats, Floats]:
        """Estimates, their standard errors by the delta method, and their intervals' two ends."""
        with np.errstate(all="ignore"):
            if family := self.family:
                means = family.mean(values)
                slopes = family.slope(values, means)
                ends = _mean_ends(family, ends, values, slopes)
                values, errors = means, errors * abs(slopes)
            for step in self.steps:
                values, errors = step.back(values), errors * abs(step.slope(values))
                ends = np.sort(step.back(ends), axis=0)
        return values, errors, ends

    def is_beyond(self, values: Floats) -> Bools:
        """Which values no response could give, as no square root is negative."""
        values = self.family.mean(values) if self.family else values
        found = np.zeros(len(values), bool)
        with np.errstate(all="ignore"):
            for step in self.steps:
                found |= abs(step.clip(values) - values) > 0
                values = step.back(values)
        return found


def _mean_ends(family: Family, ends: Floats, centres: Floats, slopes: Floats) -> Floats:
    """An interval that crosses the pole of an inverse link has no end on that side."""
    found = family.mean(ends)
    low, high = np.where(slopes < 0, found[::-1], found)
    is_open = (slopes < 0) & (centres > 0) & (ends[0] <= 0)
    return np.array([low, np.where(is_open, np.inf, high)])


def response_transformation(fit: Fit) -> Transformation:
    """A binomial model has none: I(y - 1) only codes its outcome, and its means are chances."""
    if fit.family.is_binomial:
        return Transformation((), fit.frame.terms.left)
    return transformation_of(fit.frame)


def scale_of(fit: Fit, type: str) -> Scale | None:
    """None if the linear predictor is in the response's units, or there is no way back to them.

    With both a link and a transformed response, the type "link" names only the link.
    """
    family, found = fit.family, response_transformation(fit)
    if family.predicts_on_response_scale:
        scale = Scale(found.name, None, found.steps)
        return _with_ratios(scale, found.steps) if found.steps else None
    steps = found.steps if type == "response" else ()
    scale = Scale(f"{found.name}[{family.link}]" if steps else family.link, family, steps)
    link = {"odds_ratio": Step("qlogis"), "mean_ratio": _LOG}.get(family.ratio_key or "")
    return _with_ratios(scale, (link, *steps)) if link else scale


def _with_ratios(scale: Scale, steps: tuple[Step, ...]) -> Scale:
    """A difference of logarithms is a ratio, unless something was added before the logarithm."""
    first, *rest = steps
    if first.name == "qlogis" and not rest:
        return replace(
            scale, ratios=Scale("log odds ratio", None, (_LOG,)), ratio_name="odds.ratio"
        )
    if first.name != "log" or any(step.name not in ("times", "power") for step in rest):
        return scale
    powers = (step for step in rest if step.name == "power")  # multiples cancel
    return replace(scale, ratios=Scale(scale.name, None, (first, *powers)))
