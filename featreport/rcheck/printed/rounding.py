"""The roundings that R makes before it formats a number.

They matter in two ways. A number rounded twice can end a little more than half a digit from its
value, and one rounded coarsely is padded with zeros that are not its own, as in `AIC: 12350`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from featreport.core.formatting import round_decimals, round_significant, zap_small
from featreport.rcheck.printed.reading.outputs import Figure, Output

type Rule = Callable[[Sequence[float], int], list[float]]
_FEWEST_DIGITS = 3  # whatever options(digits) says


def _like_smallest(values: Sequence[float], digits: int) -> list[float]:
    smallest = min((abs(value) for value in values if 0 < abs(value) < math.inf), default=1)
    places = max(1, digits - 1 - math.floor(math.log10(smallest)))
    return [round_decimals(value, places) for value in values]


def _statistics(values: Sequence[float], digits: int) -> list[float]:
    return [round_decimals(value, min(5, digits - 1)) for value in values]


def _significant(values: Sequence[float], digits: int) -> list[float]:
    return [round_significant(value, digits) for value in values]


def _residuals(values: Sequence[float], digits: int) -> list[float]:
    return zap_small(values, digits + 1)


@dataclass(frozen=True)
class Group:
    """Figures that R rounds together."""

    figures: Sequence[Figure]
    rule: Rule | None = None
    digits: int = 4  # R's default

    def roundings(self, values: Sequence[float]) -> Iterator[list[float]]:
        """The values as R may have rounded them: by default, or to the digits that show."""
        sized = [figure for figure in self.figures if 0 < abs(figure.value) < math.inf]
        if self.rule is None:
            return
        shown = {self.digits}
        if sized and self.rule is _significant:
            shown.add(max(len(figure.text.replace(".", "").strip("-0")) for figure in sized))
        elif sized:
            shown.add(min(sized, key=lambda figure: abs(figure.value)).digits)
        for digits in sorted({min(max(each, _FEWEST_DIGITS), 15) for each in shown}):
            yield self.rule(values, digits)


def groups(output: Output) -> Iterator[Group]:
    left = dict(output.columns)

    def take(*columns: str) -> list[Figure]:
        return [figure for column in columns for figure in left.pop(column, ())]

    if output.kind == "print":
        yield Group(take("null_deviance", "deviance", "aic"), _significant)
    # `coef(summary(fit))` is a plain matrix. With no command, it may be a piece of a summary.
    elif output.kind in ("summary", "coeftest") or (
        output.kind == "coefficients" and not output.command
    ):
        digits = 5 if output.kind == "coeftest" else 4
        yield Group(take("estimate", "std_error"), _like_smallest, digits)
        yield Group(take("statistic"), _statistics, digits)
        yield Group(take("residual"), _residuals)
        yield Group(take("sigma", "r_squared", "adj_r_squared", "f_statistic"), _significant)
    elif output.kind in ("anova", "Anova", "drop1", "add1", "summary.aov"):
        for column in [name for name in left if not name.startswith("Pr(")]:
            rule = _statistics if column in ("F", "F value", "Cp", "Chisq") else zap_small
            yield Group(take(column), rule, 4 if output.kind == "summary.aov" else 5)
    yield Group(take(*left))
