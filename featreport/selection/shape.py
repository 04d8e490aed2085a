"""One shape, such as theta, for all the models of a path, so that their errors compare."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.kinds.response import Response

_ROWS_PER_PILOT_COLUMN = 5


def with_pilot_shape(
    response: Response, x: Floats, intercept: bool
) -> tuple[Response, tuple[str, ...]]:
    """And a note that says so. With few rows, the full model's theta would be far too large."""
    if not response.kind.estimates_shape:
        return response, ()
    has_room = response.nobs >= _ROWS_PER_PILOT_COLUMN * x.shape[1]
    matrix = np.column_stack([np.ones((len(x), int(intercept))), x if has_room else x[:, :0]])
    held = response.kind.solve(response, matrix).with_shape_held().response
    pilot = "every term" if has_room else "no terms, as the rows are few"
    return held, (f"Theta is held at {held.family.theta:.4g}, that of the model with {pilot}.",)
