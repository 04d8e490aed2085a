"""What a pickle needs besides the columns of its frames."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from featreport.core.errors import FeatreportError
from featreport.core.files import InputMarks
from featreport.core.results import found_in
from featreport.formula.design.frame import ModelFrame
from featreport.models.diagnosis.row_order import layout_of
from featreport.models.frequencies import is_table_of_frequencies
from featreport.models.inference.robust.sandwich import Sandwich
from featreport.models.kinds.response import Response
from featreport.models.printing.r_data import input_marks, origin_of


def companions(
    frames: Iterable[tuple[ModelFrame, Response | None]], sandwich: Sandwich | None
) -> list[object]:
    """A covariance's columns, and what reports learn from the columns that are left behind."""
    found: list[object] = []
    for frame, response in frames:
        data = frame.data
        found.append(InputMarks(input_marks(data)))
        if data.is_scanned or data.is_block:
            continue
        weights = frame.weights if response is None else response.weights
        with suppress(FeatreportError):  # an earlier pickle has left them behind
            origin_of(data)
            if response is not None:
                is_table_of_frequencies(frame, response)
            layout_of(frame, np.arange(len(frame)) if weights is None else np.flatnonzero(weights))
        found.append(data.share(sandwich.columns if sandwich else (), with_facts=True))
    return found


def inputs_of(results: object) -> InputMarks:
    """The files behind some results."""
    marks = [input_marks(frame.data) for frame in found_in(results, ModelFrame)]
    marks += [each.marks for each in found_in(results, InputMarks)]
    return InputMarks(tuple(dict.fromkeys(mark for own in marks for mark in own)))
