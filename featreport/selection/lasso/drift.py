"""Whether a lasso's held-out errors owe something to the order of the rows."""

import numpy as np

from featreport.core.arrays import Ints
from featreport.formula.design.frame import ModelFrame
from featreport.models.kinds.response import Response
from featreport.selection.evidence.row_order import drifts
from featreport.selection.evidence.signal import drift_sentence, find_signal
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training


def drift_caution(frame: ModelFrame, response: Response, chosen: Ints, forced: Ints) -> str:
    """By the test of `select`, which runs only if the response carries on from row to row."""
    if np.isin(chosen, forced).all() or not drifts(response.y):
        return ""
    pool = Pool(frame, response.kind, response, forced, False, 0)
    with np.errstate(all="ignore"):
        signal = find_signal(Training(pool), chosen, [], None, None)
    if signal.is_spurious:
        return (
            f"{drift_sentence(frame.terms.response)} Random folds cannot tell, so these terms may "
            "be noise and the error below too low. Use select() with time= or groups=."
        )
    if signal.is_persistent:
        return (
            "Neighbouring rows have similar errors, so the error below holds only for rows among "
            "these. For later times or new groups, use select() with time= or groups=."
        )
    return ""
