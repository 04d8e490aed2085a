"""Linear equations in a model's coefficients, read from text and written as car writes them."""

import re
from collections.abc import Sequence

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import listing, suggestion
from featreport.core.formatting import format_number
from featreport.formula.language.syntax import Span

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_WORD = re.compile(r"[\w.]")
_DEEPEST = 50


class _Reader:
    """A coefficient's name may hold any character, so the longest name that fits is taken.

    A value is the multiple of each coefficient, and then a constant.
    """

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text, self.names, self.at = text, names, 0

    def equations(self) -> list[Floats]:
        sides = [self._sum(0)]
        while self._take("==", "="):
            sides.append(self._sum(0))
        if self._rest():
            raise self._error('A hypothesis is an equation, such as "a = b" or "a + 2*b = 1".')
        return [sides[0] - side for side in sides[1:]] or sides

    def _rest(self) -> str:
        rest = self.text[self.at :].lstrip()
        self.at = len(self.text) - len(rest)
        return rest

    def _take(self, *symbols: str) -> str:
        rest = self._rest()
        found = next((symbol for symbol in symbols if rest.startswith(symbol)), "")
        self.at += len(found)
        return found

    def _error(self, message: str, length: int = 1) -> Exception:
        return Span(self.text, self.at, self.at + length).error(message)

    def _sum(self, depth: int) -> Floats:
        total = self._product(depth)
        while self._rest().startswith(("+", "-")):
            total = total + self._product(depth)
        return total

    def _product(self, depth: int) -> Floats:
        value = self._factor(depth)
        while (rest := self._rest()) and rest[0] not in "+-=)<>!,":
            divides = self._take("*", "/") == "/"
            other = self._factor(depth)
            if other[:-1].any() and (divides or value[:-1].any()):
                raise self._error("A hypothesis must be linear in the coefficients.")
            if divides and not other[-1]:
                raise self._error("This divides by zero.")
            if divides:
                value = value / other[-1]
            else:
                value = other * value[-1] if other[:-1].any() else value * other[-1]
        return value

    def _factor(self, depth: int) -> Floats:
        if depth > _DEEPEST:
            raise self._error("This is nested too deeply.")
        rest, value = self._rest(), np.zeros(len(self.names) + 1)
        spellings = [(s, name) for name in self.names for s in (name, f"`{name}`")]
        fitting = [
            (spelling, name)
            for spelling, name in spellings
            if rest.startswith(spelling) and not _WORD.match(rest, len(spelling))
        ]
        if fitting:
            spelling, name = max(fitting, key=lambda pair: len(pair[0]))
            if self.names.count(name) > 1:
                raise self._error(f"More than one coefficient is named {name}.", len(spelling))
            value[self.names.index(name)] = 1
            self.at += len(spelling)
        elif (number := _NUMBER.match(rest)) and np.isfinite(float(number[0])):
            value[-1] = float(number[0])
            self.at += number.end()
        elif sign := self._take("+", "-"):
            value = self._factor(depth + 1) * (-1 if sign == "-" else 1)
        elif self._take("("):
            value = self._sum(depth + 1)
            if not self._take(")"):
                raise self._error("A ')' is missing.")
        else:
            word = re.split(r"[\s=+*]", rest)[0]
            problem = f"No coefficient is named {word!r}." if word else "A term is missing here."
            known = f" The coefficients are {listing(self.names, 12)}."
            raise self._error(problem + suggestion(word, self.names) + known, len(word))
        return value


def read_equations(text: str, names: Sequence[str]) -> list[Floats]:
    """For each equation, the multiples of the coefficients, and last the value of their sum."""
    return [np.append(row[:-1], -row[-1]) for row in _Reader(text, names).equations()]


def write_sum(row: Floats, names: Sequence[str]) -> str:
    parts = []
    for column in np.flatnonzero(row).tolist():
        size = "" if abs(row[column]) == 1 else f"{format_number(abs(row[column]), 15)} "
        parts.append(f"{'-' if row[column] < 0 else '+'} {size}{names[column]}")
    return " ".join(parts).removeprefix("+ ")


def write_as_car(row: Floats, value: float, names: Sequence[str]) -> str:
    """car pads every sign in the line, even those of exponents."""
    right = format_number(value, 15).replace("-", " - ").replace("+", " + ").lstrip()
    return f"{write_sum(row, names).replace(' + ', '  + ')} = {right}"
