"""The response as rows by classes: indicators, or the shares of a row's counts."""

import numpy as np

from featreport.core.errors import FeatreportError, listing
from featreport.formula.design.frame import ModelFrame
from featreport.formula.values import Matrix, as_factor
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response

_MOST_CLASSES = 200


def read_classes(kind: Kind, frame: ModelFrame) -> Response:
    value, label, weights = frame.response, frame.terms.response, frame.weights
    totals = None
    if frame.offset is not None:
        raise FeatreportError(
            "A multinomial model takes no offset: one that all classes share would cancel out."
        )
    if isinstance(value, Matrix):
        if (negative := (value.values < 0).any(axis=1)).any():
            raise FeatreportError(
                f"The multinomial family needs counts that are not negative, but {label} has one "
                f"in row {frame.row_name(int(negative.argmax()))}."
            )
        totals = value.values.sum(axis=1)
        y = value.values / np.where(totals > 0, totals, 1)[:, None]
        weights = totals if weights is None else weights * totals
        classes = tuple(name or str(at) for at, name in enumerate(value.names, 1))
    else:
        factor = as_factor(value)
        classes = factor.levels
        if len(classes) > min(_MOST_CLASSES, max(len(frame) / 2, 5) if weights is None else np.inf):
            raise FeatreportError(
                f"The response {label} has {len(classes):,} different values in {len(frame):,} "
                "rows, too many to be classes. Merge them, or use a family for numbers."
            )
        y = np.eye(len(classes))[factor.codes]
    is_seen = (y.sum(axis=0) if weights is None else weights @ y) > 0
    classes = tuple(name for name, seen in zip(classes, is_seen, strict=True) if seen)
    if len(classes) < 2:
        raise FeatreportError(
            f"A multinomial model needs two classes or more, but in the rows used {label} has "
            f"{f'only {listing(classes)}' if classes else 'none'}."
        )
    return Response(kind, y[:, is_seen], weights, None, totals, classes=classes)
