"""Which class of the response a binomial model predicts."""

import re
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, listing, suggestion
from featreport.core.formatting import format_number
from featreport.formula.design.frame import LOGICAL_LEVELS, ModelFrame
from featreport.formula.values import Factor, Matrix, as_factor

type EventLabel = str | bool | float

# Labels that nobody means as the outcome, unless the other class has such a label too.
_NON_EVENT = re.compile(
    r"(no|not|never|without)([\W_].*)?|non.*|normal|un(affected|exposed|infected|diagnosed)"
    r"|(control|ctrl|surviv|censor|stay|retain|remain|legit)\w*|healthy|alive|living|well|benign"
    r"|neg|negative|absent|false|placebo|baseline|reference|intact|genuine|repaid|paid|ok|safe",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Event:
    response: str
    classes: tuple[str, ...]  # those that count as the event
    others: tuple[str, ...]
    is_usual: bool = True  # whether R would model it unasked
    is_number: bool = False

    @property
    def label(self) -> str:
        return " or ".join(self.classes)

    @property
    def is_obvious(self) -> bool:
        return self.classes in (("1",), ("TRUE",)) and self.others in ((), ("0",), ("FALSE",))

    @property
    def is_merged(self) -> bool:
        """Whether classes were merged that the user did not ask to merge."""
        return len(self.classes) > 1

    @property
    def sentence(self) -> str:
        event, others = (" or ".join(_quoted(side)) for side in (self.classes, self.others))
        against = f", rather than {others}" if self.others else ""
        sentence = f"The event is {event}: the model gives the probability that {self.response} "
        sentence += f"is {event}{against}."
        if not self.is_merged:
            return sentence
        count = len(self.classes) + len(self.others)
        return (
            f"{self.response} has {count:,} classes, and as in R all but the first are merged. "
            f"{sentence} To model one class against the rest, give event=."
        )


def _quoted(labels: tuple[str, ...]) -> list[str]:
    shown = [f'"{label}"' for label in labels[:4]]
    return shown if len(labels) <= 4 else [*shown, f"{len(labels) - 4:,} others"]


def read_event(frame: ModelFrame, asked: EventLabel | None) -> tuple[Floats, Event | None]:
    """A response of one column as 0s and 1s, or as the proportions that it holds."""
    value, label = frame.response, frame.terms.response
    if isinstance(value, Matrix):
        raise FeatreportError(
            f"event names a class, but {label} holds counts. Its first column is the event."
        )
    if asked is not None:
        return _named(label, as_factor(value), asked, not isinstance(value, Factor))
    if not isinstance(value, Factor):
        is_binary = bool(((value == 0) | (value == 1)).all())
        return value, Event(label, ("1",), ("0",), is_number=True) if is_binary else None
    if value.is_text:
        _check_sorted_classes(label, value.levels)
    return (value.codes > 0).astype(float), Event(label, value.levels[1:], value.levels[:1])


def _named(label: str, classes: Factor, asked: EventLabel, is_number: bool) -> tuple[Floats, Event]:
    levels = classes.levels
    spellings = [str(asked)]
    if isinstance(asked, bool | np.bool_ | int | float | np.number):
        spellings.append(format_number(float(asked), 15))
    if levels == LOGICAL_LEVELS:
        spellings += [{"1": "TRUE", "0": "FALSE"}.get(text, text.upper()) for text in spellings]
    event = next((text for text in spellings if text in levels), None)
    if event is None:
        raise FeatreportError(
            f"event must be one of the classes of {label} in the rows used "
            f"({listing(map(repr, levels))}); got {asked!r}.{suggestion(str(asked), levels)}"
        )
    others = tuple(level for level in levels if level != event)
    is_usual = (event, others) == ("1", ("0",)) if is_number else levels[1:] == (event,)
    y = (classes.codes == levels.index(event)).astype(float)
    return y, Event(label, (event,), others, is_usual, is_number)


def _check_sorted_classes(label: str, levels: tuple[str, ...]) -> None:
    """Text has no order but the alphabet's, which must not decide what the user would not."""
    if len(levels) == 1:
        raise FeatreportError(f"The response {label} is {levels[0]!r} in every row used.")
    if len(levels) > 2:
        raise FeatreportError(
            f"The response {label} has {len(levels):,} classes ({listing(map(repr, levels))}), and "
            f"a binomial model takes two. To model one against the rest, give "
            f'event={levels[0]!r} (--event). To model them all, use the family "multinomial".'
        )
    first, second = (bool(_NON_EVENT.fullmatch(level.strip())) for level in levels)
    if second and not first:
        raise FeatreportError(
            f"Which class of {label} is the event? By the alphabet it would be {levels[1]!r}, "
            f"which turns every odds ratio upside down if you mean {levels[0]!r}. Give "
            f"event={levels[0]!r} or event={levels[1]!r} (--event)."
        )
