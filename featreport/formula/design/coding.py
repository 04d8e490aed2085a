"""R's choice of columns for each term, and their names."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, listing
from featreport.formula.contrasts import Contrast
from featreport.formula.design.frame import ModelFrame, Variable
from featreport.formula.values import MAX_LEVELS, Factor, Matrix

_DUMMIES = Contrast("dummy")
_FEWEST_ID_ROWS = 10


@dataclass(frozen=True, slots=True)
class Coding:
    """How one variable enters one term."""

    label: str
    size: int  # a factor's levels, or a numeric variable's columns
    contrast: Contrast | None = None  # None for a numeric variable

    @property
    def width(self) -> int:
        return self.size if self.contrast is None else self.contrast.width(self.size)


type TermCoding = tuple[Coding, ...]  # the intercept's is empty


def code_terms(frame: ModelFrame, *, any_size: bool = False) -> tuple[TermCoding, ...]:
    """A factor gets contrasts if the rest of its term lies within an earlier term; else dummies."""
    contrasts = _contrasts(frame)
    earlier: defaultdict[str, set[int]] = defaultdict(set)  # the terms that hold each variable
    needs_constant = not frame.terms.intercept
    codings: list[TermCoding] = [] if needs_constant else [()]
    for position, term in enumerate(frame.terms.terms):
        parts = []
        for label in term.variables:
            value = frame.values[label]
            if not isinstance(value, Factor):
                parts.append(Coding(label, len(value.names) if isinstance(value, Matrix) else 1))
                continue
            rest = [earlier[other] for other in term.variables if other != label]
            covered = (not rest or set.intersection(*rest)) and not needs_constant
            needs_constant = False
            parts.append(
                Coding(label, len(value.levels), contrasts[label] if covered else _DUMMIES)
            )
        codings.append(tuple(parts))
        for label in term.variables:
            earlier[label].add(position)
    if not any_size:
        check_levels(tuple(codings))
    return tuple(codings)


def check_levels(codings: tuple[TermCoding, ...], hint: str = "") -> None:
    """Refuse a factor whose dummies are too many to write out."""
    for part in (part for coding in codings for part in coding):
        if part.contrast and part.size > MAX_LEVELS:
            hint = hint or "Only lm() and glm(), for one equation, take more."
            raise FeatreportError(
                f"{part.label} has {part.size:,} levels; the limit is {MAX_LEVELS:,}. {hint}"
            )


def term_width(coding: TermCoding) -> int:
    width = 1
    for part in coding:  # a fit asks often, and math.prod takes thrice as long
        width *= part.size if part.contrast is None else part.width
    return width


def column_names(coding: TermCoding, values: Mapping[str, Variable]) -> list[str]:
    """The first variable's columns vary fastest."""
    names = []
    for part in reversed(coding):
        value = values[part.label]
        if isinstance(value, Factor) and part.contrast:
            suffixes = part.contrast.suffixes(value.levels)
        else:
            suffixes = list(value.names) if isinstance(value, Matrix) else [""]
        names.append([part.label + suffix for suffix in suffixes])
    if len(names) == 1:
        return names[0]
    return [":".join(reversed(parts)) or "(Intercept)" for parts in product(*names)]


def _contrasts(frame: ModelFrame) -> dict[str, Contrast]:
    chosen = {}
    for label in frame.terms.predictors:
        value, given = frame.values[label], frame.options.contrasts.get(label)
        if isinstance(value, Factor):
            _check_factor(label, value, frame)
            default = Contrast("poly" if value.ordered else "treatment")
            chosen[label] = given or value.contrast or default
            chosen[label].check(label, len(value.levels))
        elif given:
            raise FeatreportError(f"contrasts apply to factors, but {label} is numeric.")
    return chosen


def _check_factor(label: str, factor: Factor, frame: ModelFrame) -> None:
    count = len(factor.levels)
    if count < 2:
        raise FeatreportError(
            f"{label} has only one level ({listing(map(repr, factor.levels))}) in the rows used, "
            "and a factor needs two. Take it out of the formula."
        )
    # Text becomes a factor unasked, so it is checked for two common accidents.
    if factor.is_text and count >= _FEWEST_ID_ROWS:
        insist = f"To fit it as a factor all the same, write factor({label})."
        words = np.isnan(pd.to_numeric(np.array(factor.levels, dtype=object), errors="coerce"))
        if 0 < words.sum() <= count // 10 and (stray := frame.first_among(label, words)):
            raise FeatreportError(
                f"{label} is text, though nearly all of it is numbers: row {stray[0]} "
                f"holds {stray[1]!r}. Correct that value. {insist}"
            )
        used = count if frame.is_scanned else factor.used_levels().sum()
        if used == len(frame) and not isinstance(frame.response, Matrix):
            raise FeatreportError(
                f"{label} is different in every row, like an ID, so it would fit any response "
                f"exactly. Leave it out, as in y ~ . - {label}. {insist}"
            )
