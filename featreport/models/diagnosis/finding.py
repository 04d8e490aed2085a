"""What one check of a model has to say."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

type Status = Literal["problem", "minor", "allowed for", "ok", "not tested"]

# Of each check. Several run on every model, so at 5% a sound one would often fail some.
LEVEL = 0.01


class Evidence(NamedTuple):
    """A statistic, with its test."""

    test: str = ""
    statistic: float = np.nan
    df: float = np.nan
    p_value: float = np.nan


@dataclass(frozen=True)
class Finding:
    status: Status
    text: str
    advice: str = ""
    evidence: Evidence = Evidence()  # what the status rests on  # noqa: RUF009
    size: float = np.nan  # in the check's own measure
    others: tuple[Evidence, ...] = ()  # every statistic that was weighed, as R has it


def among(tests: int, p_value: float) -> str:
    """The end of a sentence that passes over a small p-value as chance."""
    if p_value >= LEVEL:
        return f": the checks go by the {LEVEL:.0%} level."
    adjusted = min(tests * p_value, 1)
    return (
        f": the checks go by the {LEVEL:.0%} level, and as the least of {tests:,} tests, its "
        f"p-value counts as {adjusted:.2g}."
    )


def times(factor: float) -> str:
    return f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"


def share(part: float) -> str:
    if part < 0.001:
        return "under 0.1%"
    if part > 0.999:
        return "over 99.9%"
    return f"{part:.0%}" if 0.1 < part < 0.99 else f"{part:.1%}"
