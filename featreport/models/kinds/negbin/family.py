"""The negative binomial family, whose variance is mu + mu² / theta."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special
from statsmodels.genmod import families

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, check_number
from featreport.core.formatting import format_number, round_decimals
from featreport.formula.language.syntax import Number, Text
from featreport.models.kinds.families import Family, as_word, call_arguments
from featreport.models.kinds.links import LINKS

GIVEN = "negative.binomial"
_LINKS = ("log", "sqrt", "identity")


@dataclass(frozen=True)
class NegativeBinomialFamily(Family):
    """An infinite theta is the Poisson family, and is where an estimate starts."""

    theta: float = field(default=np.inf, compare=False)

    def __str__(self) -> str:
        parts = [format_number(self.theta, 15)] if self.name == GIVEN else []
        parts += [] if self.link == "log" else [f'link = "{self.link}"']
        return f"{self.name}({', '.join(parts)})" if parts else self.name

    def held(self) -> Self:
        """With theta no longer to be estimated, and so part of what tells families apart."""
        return replace(self, variance_name=f"mu + mu^2/{self.theta!r}")

    @cached_property
    def statsmodels(self) -> Any:
        if self.theta == np.inf:
            return families.Poisson(LINKS[self.link], check_link=False)
        return families.NegativeBinomial(LINKS[self.link], 1 / self.theta, check_link=False)

    @property
    def estimates_dispersion(self) -> bool:
        return self.name == GIVEN  # R's `glm` does, since it does not know this family

    @property
    def is_discrete(self) -> bool:
        return True

    @property
    def is_bounded(self) -> bool:
        return True

    @property
    def title(self) -> str:
        return "negative binomial"

    @property
    def r_name(self) -> str:
        return f"Negative Binomial({format_number(round_decimals(self.theta, 4))})"

    @property
    def loss_scale(self) -> str:
        """With theta estimated, a row's loss is measured from the Poisson family's perfect fit."""
        return "mu" if self.variance_name.endswith("theta") else self.variance_name

    def variance(self, mu: Floats) -> Floats:
        return mu + mu * mu / self.theta

    @np.errstate(all="ignore")
    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        # statsmodels' form loses its digits as theta grows.
        gap, theta = y - mu, self.theta
        rest = gap if theta == np.inf else (y + theta) * np.log1p(gap / (mu + theta))
        return np.asarray(2 * (special.rel_entr(y, mu) - rest))


def read_family(family: str | Family, link: str | None) -> NegativeBinomialFamily:
    """From "negbin" or "negative.binomial(2)", either with a link."""
    if isinstance(family, NegativeBinomialFamily):
        return replace(family, link=check_choice("link", link or family.link, _LINKS))
    name = str(family).partition("(")[0].strip()
    given = call_arguments(str(family), ("theta", "link"))
    theta, written = given.get("theta"), given.get("link", Text("log"))
    if isinstance(theta, Number) != (name == GIVEN):
        raise FeatreportError(
            'Write "negbin" to estimate theta, or a number as in "negative.binomial(2)" to fix '
            f"it; got {family!r}."
        )
    link = link or as_word(written)
    found = NegativeBinomialFamily(name, check_choice("link", link, _LINKS), "mu + mu^2/theta")
    if not isinstance(theta, Number):
        return found
    return replace(found, theta=check_number("theta", theta.value, strict=True)).held()
