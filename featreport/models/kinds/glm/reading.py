"""The response as a glm's family reads it, and R's starting values for it."""

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import FeatreportError
from featreport.formula.design.frame import ModelFrame
from featreport.formula.values import Matrix
from featreport.models.kinds.events import EventLabel, read_event
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response, numeric_response


def read_response(kind: Kind, frame: ModelFrame, asked: EventLabel | None) -> Response:
    family, value, weights = kind.family, frame.response, frame.weights
    label, trials, event = frame.terms.response, None, None

    def refuse(values: Floats, wrong: Bools, needed: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise FeatreportError(
                f"The {family.name} family needs {needed}, but {label} is {values[row]:g} in row "
                f"{frame.row_name(row)}."
            )

    if not family.is_binomial or (isinstance(value, Matrix) and len(value.names) != 2):
        y = numeric_response(frame)
    elif isinstance(value, Matrix) and asked is None:
        counts = value.values.min(axis=1)
        refuse(counts, counts < 0, "counts that are not negative")
        trials = value.values.sum(axis=1)
        y = value.values[:, 0] / np.where(trials > 0, trials, 1)
        weights = trials if weights is None else weights * trials
    else:
        y, event = read_event(frame, asked)
        if weights is not None:
            y = np.where(weights == 0, 0, y)  # as in R, a row of no weight may hold anything
    if family.variance_name == "mu(1-mu)":
        refuse(y, (y < 0) | (y > 1), "values from 0 to 1")
    elif family.name in ("Gamma", "inverse.gaussian") or family.variance_name == "mu^3":
        refuse(y, y <= 0, "positive values")
    elif family.variance_name != "constant":
        refuse(y, y < 0, "values that are not negative")
    return Response(kind, y, weights, frame.offset, trials, event)


def starting_mean(response: Response) -> Floats:
    family, y = response.family, response.y
    if family.is_binomial:
        counts = response.full_weights if response.trials is None else response.trials
        return (counts * y + 0.5) / (counts + 1)
    if family.name in ("poisson", "quasipoisson"):
        return y + 0.1
    if family.theta is not None:
        return y + (y == 0) / 6
    if family.variance_name == "mu(1-mu)":
        return np.clip(y, 0.001, 0.999)
    return y if family.variance_name == "constant" else y + 0.1 * (y == 0)
