"""The IDs in a result, and the coefficients' names that hold them."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from featreport.core.results import found_in
from featreport.formula.design.frame import ModelFrame
from featreport.formula.identifiers import may_be_ids
from featreport.formula.language.syntax import names_in
from featreport.formula.values import Factor


@dataclass(frozen=True, eq=False)
class Identifiers:
    levels: Mapping[str, tuple[str, ...]] = frozendict()  # by the factor's label
    columns: frozenset[str] = frozenset()  # of the data, behind those factors

    @classmethod
    def of(cls, *results: object) -> Identifiers:
        levels: dict[str, dict[str, None]] = {}
        columns: set[str] = set()
        parts: Iterator[Any] = found_in(results, ModelFrame, Identifiers)
        for part in parts:
            if isinstance(part, Identifiers):
                found, names = part.levels, part.columns
            else:
                values = ((label, part.values[label]) for label in part.terms.predictors)
                found = {
                    label: value.levels
                    for label, value in values
                    if isinstance(value, Factor) and may_be_ids(label, len(value.levels))
                }
                names = frozenset(n for k in found for n in names_in(part.terms.variables[k]))
            columns |= names
            for label, own in found.items():
                levels.setdefault(label, {}).update(dict.fromkeys(own))
        return cls({label: tuple(own) for label, own in levels.items()}, frozenset(columns))

    def __bool__(self) -> bool:
        return bool(self.levels)

    def are_in(self, text: str) -> bool:
        """Whether it has a name such as R gives to a level's coefficient."""
        return self.numbered(text) != text

    def numbered(self, text: str) -> str:
        """With each level's number in its place, so that pidA17 becomes pid#2."""
        return self._replaced(text, self._number_at)

    def named(self, text: str) -> str:
        """The reverse of `numbered`."""
        return self._replaced(text, self._level_at)

    def _replaced(self, text: str, read: Callable[[str, str], tuple[str, int]]) -> str:
        parts, done = [], 0
        for match in self._labels.finditer(text):
            for label in self.levels:  # one may begin another
                start = match.start() + len(label)
                if match.start() >= done and text.startswith(label, match.start()):
                    new, length = read(label, text[start:])
                    if length:
                        parts += [text[done:start], new]
                        done = start + length
        return "".join([*parts, text[done:]])

    def _number_at(self, label: str, rest: str) -> tuple[str, int]:
        numbers, lengths = self._numbers[label]
        for length in lengths:
            if (level := rest[:length]) in numbers and not rest[length : length + 1].isalnum():
                return f"#{numbers[level]}", len(level)
        return "", 0

    def _level_at(self, label: str, rest: str) -> tuple[str, int]:
        match, levels = re.match(r"#([1-9]\d*)", rest), self.levels[label]
        if match and int(match[1]) <= len(levels):
            return levels[int(match[1]) - 1], match.end()
        return "", 0

    @cached_property
    def _labels(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\w)(?={'|'.join(map(re.escape, self.levels)) or '(?!)'})")

    @cached_property
    def _numbers(self) -> dict[str, tuple[dict[str, int], list[int]]]:
        """Each level's number, and the levels' lengths from the longest."""
        return {
            label: ({level: k for k, level in enumerate(own, 1)}, sorted({*map(len, own)})[::-1])
            for label, own in self.levels.items()
        }
