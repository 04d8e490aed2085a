"""The closed set of functions that a formula can call."""

from featreport.formula.functions import (
    arithmetic,
    bases,
    contrast_choice,
    factors,
    patterns,
    sequences,
    summaries,
    text,
    vectors,
)

_KINDS = (
    arithmetic,
    bases,
    contrast_choice,
    factors,
    patterns,
    sequences,
    summaries,
    text,
    vectors,
)
FUNCTIONS = {name: function for kind in _KINDS for name, function in kind.FUNCTIONS.items()}
FUNCTIONS |= {f"np.{theirs}": FUNCTIONS[ours] for theirs, ours in arithmetic.NUMPY_NAMES.items()}
