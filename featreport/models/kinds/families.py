"""R's glm families, on top of statsmodels'."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special
from statsmodels.genmod import families

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Call, Name, Node, Text
from featreport.models.kinds.links import LINKS, Power, read_link


class Binomial(families.Binomial):
    def _resid_dev(self, endog: Floats, mu: Floats) -> Floats:
        # statsmodels adds 1e-20 to each mean, which shows in a separated fit.
        if not (endog * (1 - endog)).any():
            return -2 * np.log(abs(1 - endog - mu))
        return 2 * (special.rel_entr(endog, mu) + special.rel_entr(1 - endog, 1 - mu))


class Gamma(families.Gamma):
    def _resid_dev(self, endog: Floats, mu: Floats) -> Floats:
        # quasi() allows zeros, whose infinite deviance R replaces in this way.
        ratio = np.where(endog == 0, 1, endog) / mu
        return np.maximum(2 * ((endog - mu) / mu - np.log(ratio)), 0)


_BY_VARIANCE = {
    "constant": families.Gaussian,
    "mu(1-mu)": Binomial,
    "mu": families.Poisson,
    "mu^2": Gamma,
    "mu^3": families.InverseGaussian,
}
# Each family's default link, and its variance.
_FAMILIES = {
    "gaussian": ("identity", "constant"),
    "binomial": ("logit", "mu(1-mu)"),
    "poisson": ("log", "mu"),
    "Gamma": ("inverse", "mu^2"),
    "inverse.gaussian": ("1/mu^2", "mu^3"),
    "quasibinomial": ("logit", "mu(1-mu)"),
    "quasipoisson": ("log", "mu"),
    "quasi": ("identity", "constant"),
}
FAMILY_NAMES = tuple(_FAMILIES)


@dataclass(frozen=True)
class Family:
    name: str
    link: str
    variance_name: str
    power: float | None = None  # of a power link, whose name rounds it
    # Of the negative binomial. Models that each estimate theirs are of one family all the same.
    theta: float | None = field(default=None, compare=False)

    def __str__(self) -> str:
        """As R would take it."""
        link = self.link_argument if self.power else f'"{self.link}"'
        if self.name == "quasi":
            return f'quasi(link = {link}, variance = "{self.variance_name}")'
        is_default = self.link == _FAMILIES[self.name][0]
        return self.name if is_default else f"{self.name}(link = {link})"

    @property
    def link_argument(self) -> str:
        """As `link=` takes it."""
        return f"power({self.power!r})" if self.power else self.link

    @cached_property
    def _link(self) -> families.links.Link:
        return Power(self.power) if self.power else LINKS[self.link]

    @cached_property
    def statsmodels(self) -> Any:
        return _BY_VARIANCE[self.variance_name](self._link, check_link=False)

    @property
    def is_binomial(self) -> bool:
        return self.name in ("binomial", "quasibinomial")

    @property
    def is_linear(self) -> bool:
        """Whether the fit is plain least squares."""
        return self.link == "identity" and self.variance_name == "constant"

    @property
    def predicts_on_response_scale(self) -> bool:
        return self.link == "identity"

    @property
    def has_likelihood(self) -> bool:
        return not self.name.startswith("quasi")

    @property
    def estimates_dispersion(self) -> bool:
        return self.name not in ("binomial", "poisson")

    @property
    def is_discrete(self) -> bool:
        """Whether the likelihood is a probability, and not a density."""
        return not self.estimates_dispersion

    @property
    def has_quasi_form(self) -> bool:
        """Whether the mean fixes the variance, so that overdispersion calls for QAIC."""
        return self.name in ("binomial", "poisson")

    @property
    def is_normal(self) -> bool:
        """Whether the likelihood is Gaussian, so that weights only model the variance."""
        return self.name == "gaussian"

    @property
    def is_bounded(self) -> bool:
        """Whether a mean can run to the edge of its range, as it does under separation."""
        return self.variance_name in ("mu", "mu(1-mu)")

    @property
    def is_canonical(self) -> bool:
        return (self.link, self.variance_name) in (("logit", "mu(1-mu)"), ("log", "mu"))

    @property
    def title(self) -> str:
        return self.name.capitalize() if self.name in ("gaussian", "poisson") else self.name

    @property
    def r_name(self) -> str:
        """As R's print-outs have it."""
        return self.name

    @property
    def loss_scale(self) -> str:
        """Families that agree in this have held-out losses that compare."""
        return self.variance_name

    @property
    def has_t_means(self) -> bool:
        """Whether emmeans uses Student's t. For the other families it uses the normal."""
        return self.name in ("gaussian", "Gamma")

    @property
    def mean_name(self) -> str:
        """emmeans' heading for a mean on the response's scale."""
        return "prob" if self.is_binomial else "rate" if "poisson" in self.name else "response"

    def bend(self, eta: Floats) -> Floats:
        """The second derivative of the mean with respect to the linear predictor."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self._link.inverse_deriv2(eta))

    @property
    def loss_name(self) -> str:
        return "Mean squared error" if self.variance_name == "constant" else "Mean deviance"

    @property
    def ratio_key(self) -> str | None:
        """The glossary's entry for an exponentiated coefficient, if that means anything."""
        return {"logit": "odds_ratio", "log": "mean_ratio"}.get(self.link)

    @property
    def ratio_name(self) -> str | None:
        """The same, as a paper has it."""
        if self.link != "log":
            return "odds ratio" if self.link == "logit" else None
        if self.is_binomial:
            return "risk ratio"
        return "rate ratio" if self.is_discrete or self.variance_name == "mu" else "ratio of means"

    def shares_deviance(self, other: Family) -> bool:
        return self.loss_scale == other.loss_scale

    def scale_name(self, response: str) -> str:
        """What a coefficient is a change in."""
        names = {"identity": response, "logit": "the log odds", "log": "the log of the mean"}
        return names.get(self.link, f"the linear predictor ({self.link} link)")

    def misfit(self, deviance: Floats | float, rows: int, dispersion: float) -> Floats:
        """Minus twice the log-likelihood, up to a constant, as R's tables of terms have it."""
        with np.errstate(all="ignore"):
            scaled = np.divide(deviance, rows if self.is_normal else dispersion)
            return np.asarray(rows * np.log(scaled) if self.is_normal else scaled)

    @property
    def mean_range(self) -> tuple[float, float]:
        lowest = -np.inf if self.variance_name == "constant" else 0
        return lowest, 1 if self.variance_name == "mu(1-mu)" else np.inf

    def predictor(self, mu: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._link(mu))

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self._link.inverse(eta))

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        """dmu / deta."""
        if self.link == "log":
            return mu
        with np.errstate(all="ignore"):
            return np.asarray(self._link.inverse_deriv(eta))

    def variance(self, mu: Floats) -> Floats:
        return np.asarray(self.statsmodels.variance(mu))

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.statsmodels._resid_dev(y, mu))

    def deviance(self, y: Floats, mu: Floats, weights: Floats | None) -> float:
        units = self.unit_deviance(y, mu)
        with np.errstate(invalid="ignore"):
            return float((units if weights is None else units * weights).sum())

    def is_valid(self, eta: Floats, mu: Floats) -> bool:
        if (self.power or self.link in ("sqrt", "1/mu^2")) and not eta.min() > 0:
            return False
        lowest, highest = self.mean_range
        return bool(lowest < mu.min() and mu.max() < highest)


GAUSSIAN = Family("gaussian", "identity", "constant")


def resolve_family(
    family: str | Family, link: str | None = None, variance: str | None = None
) -> Family:
    """A family from its name, or from R's call: `binomial(link = "probit")`."""
    if isinstance(family, Family):
        if link is None and variance is None:
            return family
        variance = variance or (family.variance_name if family.name == "quasi" else None)
        link, family = link or family.link_argument, family.name
    if isinstance(family, str) and "(" in family:
        given = {k: as_word(v) for k, v in call_arguments(family, ("link", "variance")).items()}
        family = family.partition("(")[0].strip()
        link, variance = link or given.get("link"), variance or given.get("variance")
    name = check_choice("family", family, _FAMILIES)
    default_link, default_variance = _FAMILIES[name]
    if variance is not None and name != "quasi":
        raise FeatreportError(f"variance applies only to the quasi family, not to {name}.")
    link, power = read_link(default_link if link is None else link)
    return Family(
        name,
        link,
        default_variance if variance is None else check_choice("variance", variance, _BY_VARIANCE),
        power,
    )


def call_arguments(text: str, names: tuple[str, ...]) -> dict[str, Node]:
    """By name, the arguments of a family that may be written as R's call."""
    if "(" not in text:
        return {}
    call = parse(text, "family")
    if not isinstance(call, Call) or len(call.arguments) > len(names):
        raise call.error('Write a family as in R: binomial(link = "probit").')
    return {
        check_choice("A family's argument", keyword or place, names): node
        for place, keyword, node in zip(names, call.keywords, call.arguments, strict=False)
    }


def as_word(node: Node) -> str:
    """R takes a link or a variance with or without quotes."""
    if isinstance(node, Text):
        return node.value
    return node.name if isinstance(node, Name) else deparse(node).replace(" ", "")
