"""statsmodels' links, kept off the edges of the mean's range as R keeps them."""

import re

import numpy as np
from scipy import special
from statsmodels.genmod.families import links

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice

EPSILON = float(np.finfo(float).eps)
_PROBIT_LIMIT = float(-special.ndtri(EPSILON))
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_POWER = re.compile(rf"power\((?:lambda=)?({_NUMBER})(?:/({_NUMBER}))?\)")


class Logit(links.Logit):
    def inverse(self, z: Floats) -> Floats:
        odds = np.exp(z)
        if abs(z).max(initial=0) <= 30:
            return odds / (1 + odds)
        odds = np.where(z < -30, EPSILON, np.where(z > 30, 1 / EPSILON, odds))
        return odds / (1 + odds)

    def inverse_deriv(self, z: Floats) -> Floats:
        odds = np.exp(-abs(z))
        return np.where(abs(z) > 30, EPSILON, odds / (1 + odds) ** 2)


class Probit(links.Probit):
    def inverse(self, z: Floats) -> Floats:
        return special.ndtr(np.clip(z, -_PROBIT_LIMIT, _PROBIT_LIMIT))

    def inverse_deriv(self, z: Floats) -> Floats:
        return np.maximum(np.exp(-z * z / 2) / np.sqrt(2 * np.pi), EPSILON)


class Cauchit(links.Cauchy):
    def inverse(self, z: Floats) -> Floats:
        return np.clip(np.arctan2(1, -z) / np.pi, EPSILON, 1 - EPSILON)

    def inverse_deriv(self, z: Floats) -> Floats:
        return np.maximum(1 / (np.pi * (1 + z * z)), EPSILON)


class CLogLog(links.CLogLog):
    def inverse(self, z: Floats) -> Floats:
        return np.clip(-np.expm1(-np.exp(z)), EPSILON, 1 - EPSILON)

    def inverse_deriv(self, z: Floats) -> Floats:
        return np.maximum(super().inverse_deriv(np.minimum(z, 700)), EPSILON)


class Log(links.Log):
    def __call__(self, p: Floats) -> Floats:
        return np.log(p)

    def inverse(self, z: Floats) -> Floats:
        return np.maximum(super().inverse(z), EPSILON)

    inverse_deriv = inverse


class Power(links.Power):
    def inverse(self, z: Floats) -> Floats:
        return np.maximum(super().inverse(z), EPSILON)

    def inverse_deriv(self, z: Floats) -> Floats:
        return np.maximum(super().inverse_deriv(z), EPSILON)


class Inverse(links.InversePower):
    """Dividing is many times quicker than raising to a power, above all a negative number."""

    def inverse(self, z: Floats) -> Floats:
        return np.divide(1, z)

    def inverse_deriv(self, z: Floats) -> Floats:
        return np.divide(-1, np.square(z))


LINKS = {
    "identity": links.Identity(),
    "log": Log(),
    "logit": Logit(),
    "probit": Probit(),
    "cauchit": Cauchit(),
    "cloglog": CLogLog(),
    "sqrt": links.Sqrt(),
    "inverse": Inverse(),
    "1/mu^2": links.InverseSquared(),
}


def read_link(text: str) -> tuple[str, float | None]:
    """R's name for a link, and the exponent if it is a `power()` that has no other name."""
    if not isinstance(text, str) or not text.startswith("power"):
        return check_choice("link", text, LINKS), None
    found = _POWER.fullmatch(text.replace(" ", ""))
    power = float(found[1]) / (float(found[2] or 1) or np.nan) if found else np.nan
    if not 0 <= power < np.inf:  # R would silently take a negative one for the log link
        raise FeatreportError(
            f"A power link takes a number or fraction, 0 or more, as in power(1/3); got {text!r}. "
            'For -1 or -2, use link="inverse" or "1/mu^2".'
        )
    if power in (0, 1):
        return "identity" if power else "log", None
    return f"mu^{round(power, 3):g}", power
