"""Keeping a column's origin from deciding whether it can be chosen."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.kinds.kind import Kind

_LOWEST_TOLERANCE = 1e-13
_ROOM = 1e-4  # for the part of a column's spread that other columns explain


def blind_to_origins(kind: Kind, means: Floats, spreads: Floats) -> Kind:
    """R's rule for rank takes a timestamp for a constant. This kind's tolerance does not."""
    varies = (spreads > 1e-14 * abs(means)) & (means != 0)
    least = np.min(spreads[varies] / abs(means[varies]), initial=1.0)
    return kind.resolving(max(10.0 ** np.floor(np.log10(least * _ROOM)), _LOWEST_TOLERANCE))
