"""Checks for a model with a level for every few rows, where the usual ones raise false alarms.

Each level's residuals sum to zero. That alone makes neighbours unalike, and the residuals of
small levels small.
"""

import numpy as np

from featreport.core.arrays import Floats
from featreport.formula.language.syntax import names_in
from featreport.models.many_levels import Groups, largest_factor
from featreport.numerics.distributions import ratio
lazy from featreport.models.fit import Fit

_LONG = 50  # rows in a level, on average, beyond which their sum hardly binds them


def short_groups(fit: Fit) -> Groups | None:
    """For the rows that have weight."""
    groups = largest_factor(fit)
    if groups is None or fit.nobs >= _LONG * groups.levels:
        return None
    return groups._replace(codes=groups.codes[fit.influence.rows])


def column_of(fit: Fit, groups: Groups) -> str | None:
    """The one column of the data that the levels come from, if there is one."""
    node = fit.frame.terms.variables.get(groups.label)
    names = {name for name in names_in(node) if name in fit.frame.data} if node else set()
    return names.pop() if len(names) == 1 else None


def likeness_within(groups: Groups, errors: Floats, root: Floats) -> tuple[float, float] | None:
    """The z statistic and the size of the correlation of neighbours in a level, beyond that which
    their sum forces. Each level counts as one observation. None if levels are not runs of rows."""
    codes, is_pair = groups.codes, groups.codes[1:] == groups.codes[:-1]
    if is_pair.sum() < len(codes) / _LONG:
        return None

    def by_level(of_pairs: Floats) -> Floats:
        return np.bincount(codes[1:], of_pairs * is_pair, groups.levels)

    rows = groups.totals(np.ones(len(codes)))
    variances = groups.totals(errors**2) / np.maximum(rows - 1, 1) * (rows > 2)
    forced = np.nan_to_num(ratio(by_level(root[1:] * root[:-1]), groups.totals(root**2)))
    excess = (by_level(errors[1:] * errors[:-1]) + forced * variances) * (rows > 2)
    size = ratio(excess.sum(), by_level(np.ones(len(is_pair))) @ variances)
    return float(ratio(excess.sum(), np.sqrt(excess @ excess))), float(size)
