"""The look of our charts, kept apart from the user's own matplotlib settings.

matplotlib reads one table, `rcParams`, from every thread, and `rc_context` overwrites it: a plot on
another thread would take our style, and a setting made there would be lost. So we never write to
the table. We wrap its accessor, which answers from our style inside `house_style`, in that thread
alone, and as it always did everywhere else.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from matplotlib import RcParams, rcParams, rcParamsDefault

from featreport.reporting.charts.palette import INK, MUTED, PAPER, RULE

FONT_SIZE = 9
_CHANGES = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "figure.facecolor": PAPER,
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.3,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "featreport",
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 8.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "grid.color": RULE,
    "grid.linewidth": 0.5,
}
_STYLE = RcParams(_CHANGES)  # validated, and in the forms that matplotlib expects
_is_in_style = ContextVar("is_in_style", default=False)


@contextmanager
def house_style() -> Iterator[None]:
    """matplotlib's defaults and our changes alone, so that the user's do not alter a report."""
    token = _is_in_style.set(True)
    try:
        yield
    finally:
        _is_in_style.reset(token)


def _setting(table: RcParams, key: Any) -> Any:
    if _is_in_style.get() and table is rcParams and key != "backend":
        table = _STYLE if key in _CHANGES else rcParamsDefault
    return _stored_setting(table, key)


# Despite its underscore, matplotlib documents `_get` as stable. Every read goes through it.
_stored_setting = RcParams._get
RcParams._get = _setting  # type: ignore[method-assign, assignment]
