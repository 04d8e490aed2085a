"""The models that go into an average, in one shape wherever they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.inputs import Data, PerRow
from featreport.formula.design.frame import DroppedRows, ModelFrame
from featreport.models.criteria import information, quasi_information
from featreport.models.fit import Fit
from featreport.models.kinds.response import Response
from featreport.models.submodels import FullModel


@dataclass(frozen=True, eq=False)
class Predictions:
    index: pd.Index
    # For a few models at a time: their numbers, and a row of predictions and of variances for each.
    batches: Iterator[tuple[Ints, Floats, Floats | None]]


@dataclass(frozen=True)
class Request:
    new: Data | None
    offset: PerRow | None
    is_mean: bool  # on the response's scale
    with_variances: bool


@dataclass(frozen=True, eq=False)
class Correction:
    """What intervals go by if the errors are in doubt. Arrays are like `Members.coefs`."""

    doubt: str
    variances: Floats
    dfs: Floats  # NaN where a coefficient cannot be tested


@dataclass(frozen=True, eq=False)
class Members:
    """Each array has a row for each model."""

    frame: ModelFrame
    dropped: DroppedRows
    response: Response
    columns: tuple[str, ...]
    terms: tuple[str, ...]
    held: Bools  # by term
    names: tuple[str, ...] | None  # None if the models go by their terms
    coefs: Floats  # 0 where a model lacks the column, or it is aliased
    variances: Floats  # likewise
    is_own_variance: Bools  # so that overdispersion is yet to be allowed for
    loglik: Floats
    parameters: Floats
    df_residual: Ints
    counts: FullModel | None  # what measures overdispersion, if the family can show it
    predict: Callable[[Ints, Request], Predictions]
    term_keys: tuple[frozenset[str], ...]  # empty if the candidates are columns
    is_aliased: Bools  # by model
    fits_of: Callable[[Ints], Sequence[Fit]]  # these models, or one that has all their terms
    covariance: str = ""  # its name, if the user chose one
    correction: Correction | None = None
    untested: frozenset[str] = frozenset()  # columns that have no valid error in some model
    cautions: tuple[str, ...] = ()  # those of the models' own estimates

    def scores(self, criterion: str, counts: FullModel | None) -> Floats:
        """Given `counts`, the criterion is a quasi form."""
        figures = (self.loglik, self.parameters, self.response.kind.likelihood_nobs(self.response))
        if counts:
            return quasi_information(criterion, *figures, counts)
        return np.asarray(information(criterion, *figures))


def mixing_notes(terms: Sequence[frozenset[str]], held: Bools, is_aliased: bool) -> tuple[str, ...]:
    """Where one coefficient means different things in different models."""
    notes = []
    for wide in (at for at, term in enumerate(terms) if len(term) > 1):
        parts = [at for at, term in enumerate(terms) if term < terms[wide]]
        if (held[:, parts].any(axis=1) & ~held[:, wide]).any() and held[:, wide].any():
            notes.append(
                "A main effect means something else beside its interaction, so its average is hard "
                "to read unless the predictors are centred. Predictions are unaffected."
            )
            break
    if is_aliased:
        notes.append("Some models have aliased columns, which count as absent from them.")
    return tuple(notes)
