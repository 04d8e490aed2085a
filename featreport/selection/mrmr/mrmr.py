"""`mrmr` and `mutual_information`."""

from collections.abc import Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    counted,
)
from featreport.core.inputs import Column, Data, Functions, PerRow
from featreport.formula.columns import read_column
from featreport.formula.design.frame import ModelFrame, Variable, as_variable, model_frame
from featreport.formula.values import Factor, Matrix, is_missing
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.registry import resolve_kind
from featreport.numerics.information.binning import default_bins, encode
from featreport.numerics.information.greedy_ranking import rank_columns
from featreport.numerics.information.mutual import default_alpha, estimator, information_with_last
from featreport.selection.mrmr.result import MrmrResult
from featreport.selection.ranked import Advance, progress, read_target

_MOST_BINS = 1_000


def mrmr(
    formula: str,
    data: Data,
    *,
    n_features: int | None = None,
    criterion: str = "miq",
    bins: int | None = None,
    alpha: float | str | None = "auto",
    seed: int = 0,
    event: EventLabel | None = None,
    subset: PerRow | None = None,
    functions: Functions | None = None,
) -> MrmrResult:
    """Rank terms by minimum redundancy and maximum relevance.

    The most relevant comes first; then those with no redundancy; then the rest by `criterion`;
    and last the irrelevant.

    Parameters
    ----------
    formula : str
        The response and every candidate term, such as "y ~ .".
    data : DataFrame, dict of columns, or Polars or Arrow table
        A row with a missing predictor still counts for the other predictors.
    n_features : int, optional
        How many to select. By default, all that are relevant.
    criterion : {"miq", "mid"}, default "miq"
        Relevance over redundancy, or relevance less redundancy.
    bins : int, optional
        Numbers are cut into so many bins of equal frequency, unless they take few values. The
        default follows the number of rows.
    alpha : float, "auto" or None, default "auto"
        An estimate has its bias removed, and is zero unless a G-test rejects independence at
        this level. "auto" follows the number of rows, and None gives the plain estimate.
    seed : int, default 0
        Of the order of the irrelevant terms.
    event : str, bool or number, optional
        One class of the response, to be set against the rest.
    subset : str or array-like, optional
        The rows to use: an R expression such as "age > 18", or True or False for each row.
    functions : dict, optional
        By name, more functions that the formula may call.

    Returns
    -------
    MrmrResult
        `.selected` is in rank order, `.table` has the scores, and `.verdict` sums them up.

    Examples
    --------
    >>> import featreport as fr
    >>> iris = fr.load_dataset("iris")
    >>> fr.mrmr("Species ~ Sepal.Width + Petal.Width", iris, n_features=1).selected
    ['Petal.Width']
    """
    frame = model_frame(
        formula, data, subset=subset, functions=functions, keep_missing_predictors=True
    )
    with progress("mRMR") as advance:
        result = mrmr_frame(
            frame,
            None if event is None else resolve_kind(event=event),
            n_features=n_features,
            criterion=criterion,
            bins=bins,
            alpha=alpha,
            seed=seed,
            advance=advance,
        )
    return result.raise_warnings()


def mrmr_frame(
    frame: ModelFrame,
    kind: Kind | None = None,
    *,
    n_features: int | None = None,
    criterion: str = "miq",
    bins: int | None = None,
    alpha: float | str | None = "auto",
    seed: int = 0,
    advance: Advance | None = None,
) -> MrmrResult:
    """`mrmr` on a frame, with no warnings raised. Rows of any weight above zero count alike."""
    target = read_target(frame, kind)
    terms, values, rows = frame.terms.terms, target.frame.values, len(target.frame)
    criterion = check_choice("criterion", criterion, ("miq", "mid"))
    seed = check_integer("seed", seed)
    bins, level = _check_estimator(bins, alpha, rows)
    if n_features is not None:
        n_features = check_integer("n_features", n_features, 1, len(terms))

    columns = [_one_column([values[label] for label in term.variables], bins) for term in terms]
    coded = encode([*columns, _one_column([target.values], bins)], bins)
    count = n_features or len(terms)
    found = rank_columns(
        coded, count, quotient=criterion == "miq", alpha=level, seed=seed, advance=advance
    )

    ranked = tuple(terms[j] for j in found.order.tolist())
    relevant = int(np.count_nonzero(found.relevance))
    warnings = []
    if n_features is not None and n_features > relevant:
        warnings.append(
            f"n_features is {n_features:,}, but relevance is above zero for "
            f"{counted(relevant, 'feature')}. The rest were picked at random."
        )
    notes = [] if relevant or warnings else ["No feature shows any dependence with the response."]
    table = {
        "feature": [term.label for term in ranked[:count]],
        "relevance": found.relevance[found.order[:count]],
        "redundancy": found.redundancy,
        "score": found.score,
        "stage": found.stage,
    }
    return MrmrResult(
        frame=frame,
        kind=target.kind,
        terms=ranked[: n_features or relevant],
        _table=pd.DataFrame(table),
        notes=(*warnings, *notes),
        ranked_terms=ranked,
        raised=tuple(warnings),
        criterion=criterion,
        n_features=n_features,
        bins=bins or int(default_bins(np.array(rows))),
        alpha=level,
        seed=seed,
        _relevance=found.relevance,
    )


def mutual_information(
    x: Column, y: Column, *, bins: int | None = None, alpha: float | str | None = "auto"
) -> float:
    """The mutual information of two columns, on the rows where both are present.

    Parameters
    ----------
    x, y : array-like
        Numbers or classes, of one length. Two Series with the same labels are matched by them.
    bins : int, optional
        Numbers are cut into so many bins of equal frequency, unless they take few values. The
        default follows the number of rows.
    alpha : float, "auto" or None, default "auto"
        An estimate has its bias removed, and is zero unless a G-test rejects independence at
        this level. "auto" follows the number of rows, and None gives the plain estimate.

    Returns
    -------
    float
        In nats.

    Examples
    --------
    >>> import featreport as fr
    >>> sides = ["heads", "tails"] * 50
    >>> round(fr.mutual_information(sides, sides, alpha=None), 3)  # log(2)
    0.693
    """
    if isinstance(x, pd.Series) and isinstance(y, pd.Series) and _same_labels(x.index, y.index):
        y = y.reindex(x.index)
    first, second = _read_vector("x", x), _read_vector("y", y)
    x_missing, y_missing = is_missing(first), is_missing(second)
    if len(x_missing) != len(y_missing):
        raise FeatreportError(
            f"x and y must have the same length; got {len(x_missing):,} and {len(y_missing):,}."
        )
    present = ~(x_missing | y_missing)
    rows = int(present.sum())
    if not rows:
        raise FeatreportError("x and y have no row in which both are present.")
    bins, level = _check_estimator(bins, alpha, rows)
    coded = encode([_one_column([value], bins)[present] for value in (first, second)], bins)
    return float(information_with_last(coded, estimator(rows, level))[0])


def _same_labels(first: pd.Index, second: pd.Index) -> bool:
    return len(first) == len(second) and first.is_unique and bool(first.isin(second).all())


def _read_vector(name: str, given: Any) -> Variable:
    is_ordered = isinstance(given, Sized) and not isinstance(given, str | Set | Mapping)
    if not is_ordered or len(getattr(given, "shape", [0])) != 1:
        raise FeatreportError(f"{name} must be one column of values; got {type(given).__name__}.")
    column = given.to_pandas() if hasattr(given, "to_pandas") else pd.Series(given)
    return as_variable(read_column(column, name))


def _check_estimator(
    bins: int | None, alpha: float | str | None, rows: int
) -> tuple[int | None, float | None]:
    if isinstance(alpha, str):
        check_choice("alpha, as text,", alpha, ("auto",))
        alpha = default_alpha(rows)
    return (
        None if bins is None else check_integer("bins", bins, 2, _MOST_BINS),
        None if alpha is None else check_number("alpha", alpha, 0, 1, strict=True),
    )


def _one_column(variables: Sequence[Variable], bins: int | None) -> Floats | Ints:
    """A term as one feature: numbers multiply, and anything wider becomes its joint classes."""
    if len(variables) == 1 and isinstance(variables[0], np.ndarray):
        return variables[0]
    parts = [value.codes for value in variables if isinstance(value, Factor)]
    parts += [part for value in variables if isinstance(value, Matrix) for part in value.values.T]
    if numbers := [value for value in variables if isinstance(value, np.ndarray)]:
        with np.errstate(over="ignore", invalid="ignore"):
            parts.append(np.prod(numbers, axis=0))
    if len(parts) == 1:
        return parts[0]
    coded = encode(parts, bins)
    cells = np.array([coded.bins(j) for j in range(len(parts))])
    joint = np.unique(cells, axis=1, return_inverse=True)[1].ravel()
    return np.where((cells < 0).any(axis=0), -1, joint)
