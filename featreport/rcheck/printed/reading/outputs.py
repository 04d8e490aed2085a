"""What a file of R's output holds: models, their outputs, and the figures in those."""

import math
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property

from featreport.rcheck.printed.reading.calls import RCall

# A tibble pads its exponents: 1.12e- 6.
NUMBER = r"(?:(?:< ?)?-?\d+(?:\.\d+)?(?:[eE][-+]? {0,2}\d{1,3})?|-?Inf|NaN|NA)"
_OF_CLASS = ":(Intercept)"


@dataclass(frozen=True)
class Figure:
    """One number as R printed it."""

    column: str
    row: str  # empty for a figure of the whole model
    text: str
    line: int
    stated_unit: float | None = None  # where the text alone does not show its precision

    @property
    def name(self) -> str:
        return f"{self.column}: {self.row}" if self.row else self.column

    @property
    def is_interval(self) -> bool:
        return self.column.startswith("conf_") or self.column.endswith("%")

    @property
    def is_bound(self) -> bool:
        return self.text.startswith("<")

    @property
    def is_scientific(self) -> bool:
        return "e" in self._bare

    @cached_property
    def _bare(self) -> str:
        return self.text.lstrip("<").replace(" ", "").lower()

    @cached_property
    def value(self) -> float:
        return math.nan if self.text == "NA" else float(self._bare)

    @property
    def digits(self) -> int:
        """How many significant digits are shown."""
        return len(self._bare.partition("e")[0].replace(".", "").lstrip("-0"))

    @cached_property
    def unit(self) -> float:
        """The worth of the last digit."""
        if self.stated_unit is not None and math.isfinite(self.value):
            return self.stated_unit
        if not math.isfinite(self.value) or (self.is_scientific and not self.value):
            return 0.0
        mantissa, _, exponent = self._bare.partition("e")
        return float(f"1e{int(exponent or 0) - len(mantissa.partition('.')[2])}")

    def bounds(self, value: float) -> bool:
        """Whether R would print this bound for that p-value.

        Its bound is the machine's epsilon, unless the user asked for a round one such as 0.001.
        """
        if abs(self.value - sys.float_info.epsilon) <= self.unit / 2 and self.value < 1e-15:
            return 0 <= value < sys.float_info.epsilon * (1 + 1e-6)
        return self.value in [float(f"1e-{k}") for k in range(1, 11)] and value < self.value


@dataclass(frozen=True, eq=False)
class Output:
    """What one command printed."""

    kind: str  # R's function: summary, print, anova, drop1, confint ...
    figures: tuple[Figure, ...]
    line: int
    call: RCall | None = None  # where R printed one
    formulas: tuple[str, ...] = ()  # where R printed those instead
    response: str | None = None
    heading: str = ""
    subject: str | None = None  # the name of R's object, where the output shows it
    command: RCall | None = None  # where the file echoes it
    is_partial: bool = False  # whether the file shows that R left some rows out

    @property
    def label(self) -> str:
        return f"{self.kind} at line {self.line}"

    @property
    def has_coefficients(self) -> bool:
        """Whether it depends on how the variables are coded, as tests of terms and AIC do not."""
        return "estimate" in self.columns or self.kind == "confint"

    @property
    def has_errors(self) -> bool:
        """Whether it shows the coefficients' standard errors, or intervals."""
        return "std_error" in self.columns or self.kind == "confint"

    @cached_property
    def columns(self) -> dict[str, list[Figure]]:
        columns: dict[str, list[Figure]] = {}
        for figure in self.figures:
            columns.setdefault(figure.column, []).append(figure)
        return columns

    @cached_property
    def rows(self) -> list[str]:
        """The names of its coefficients, terms or models."""
        named = (figure.row for figure in self.figures if figure.column != "residual")
        return list(dict.fromkeys(filter(None, named)))

    @cached_property
    def without_intervals(self) -> Output:
        """A glm's take many refits, and beside the estimates they tell no more of the model."""
        if "estimate" not in self.columns:
            return self
        kept = tuple(figure for figure in self.figures if not figure.is_interval)
        return replace(self, figures=kept, kind="coef" if self.kind == "confint" else self.kind)

    @cached_property
    def classes(self) -> list[str]:
        """Those of a multinomial model that have an equation."""
        return [row.removesuffix(_OF_CLASS) for row in self.rows if row.endswith(_OF_CLASS)]

    @cached_property
    def terms(self) -> list[str]:
        """Its rows' names, without the classes."""
        first = f"{self.classes[0]}:" if self.classes else ""
        return [row.removeprefix(first) for row in self.rows if row.startswith(first)]

    def value(self, column: str, row: str = "") -> float:
        found = (figure.value for figure in self.columns.get(column, ()) if figure.row == row)
        return next(found, math.nan)


@dataclass(eq=False)
class RModel:
    """One of R's fitted objects, and all that the file shows of it."""

    name: str | None = None
    call: RCall | None = None
    outputs: list[Output] = field(default_factory=list)

    @property
    def label(self) -> str:
        formula = self.call.formula if self.call else None
        if self.name and formula:
            return f"{self.name} ({formula})"
        place = f"at line {self.outputs[0].line}"
        return self.name or (f"{formula} {place}" if formula else place)

    @property
    def main(self) -> Output:
        """The output that tells most."""
        return max(self.outputs, key=lambda each: (each.has_coefficients, len(each.figures)))


@dataclass(frozen=True)
class Printout:
    """A whole file."""

    name: str
    models: tuple[RModel, ...]
    loose: tuple[Output, ...]  # of several models, or of one that the file does not name
    unread: tuple[str, ...]  # a phrase for each stretch of figures that was not understood
    r_version: str = ""
