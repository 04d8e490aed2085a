"""From the user's arguments to a kind of model."""

from collections.abc import Callable

from featreport.core.errors import check_choice
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import FAMILY_NAMES, Family, resolve_family
from featreport.models.kinds.glm.kind import Generalized
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.linear import Linear
from featreport.models.kinds.multinomial.kind import multinomial
from featreport.models.kinds.negbin.kind import negative_binomial
from featreport.numerics.irls import Control

type Maker = Callable[[str | Family, str | None, str | None, EventLabel | None, Control], Kind]


def _generalized(
    family: str | Family,
    link: str | None,
    variance: str | None,
    event: EventLabel | None,
    control: Control,
) -> Kind:
    return Generalized(resolve_family(family, link, variance), control, event)


# By the name that `family=` takes.
KINDS: dict[str, Maker] = {
    **dict.fromkeys(FAMILY_NAMES, _generalized),
    **dict.fromkeys(("negbin", "negative.binomial"), negative_binomial),
    "multinomial": multinomial,
}


def resolve_kind(
    family: str | Family | None = None,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    control: Control = Control(),  # noqa: B008
) -> Kind:
    """A linear model, unless something else is asked for. An event alone asks for a logistic."""
    if family is None:
        if link is None and variance is None and event is None:
            return Linear()
        family = "gaussian" if event is None else "binomial"
    name = family.name if isinstance(family, Family) else family
    name = name.partition("(")[0].strip() if isinstance(name, str) else name
    return KINDS[check_choice("family", name, KINDS)](family, link, variance, event, control)
