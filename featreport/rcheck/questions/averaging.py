"""What is asked of MuMIn for an average."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from featreport.comparison.result import Comparison
from featreport.core.errors import FeatreportError
from featreport.models.fit import Fit
from featreport.models.fitting import fit_frame
from featreport.models.printing.r_code import Translation, model_call
from featreport.rcheck.live.messages import encode_numbers
from featreport.rcheck.live.session import Answer
from featreport.rcheck.margins import Margin
from featreport.rcheck.questions.fits import (
    Question,
    Unasked,
    encode_call,
    r_column_names,
    relative,
    sum_tolerance,
)
from featreport.selection.averaging.result import Average

_MOST_DREDGED = 2**12  # beyond this, MuMIn takes minutes


def _pinned(fit: Fit) -> dict[str, Any]:
    translation = Translation(fit.frame, pinned=True)
    return encode_call(translation, model_call(fit, translation))


def ask_average(average: Average) -> Iterator[Question | Unasked]:
    source, members = average.source, average.members
    request: dict[str, Any] = {"kind": "average", "dredge": not isinstance(source, Comparison)}
    if isinstance(source, Comparison):
        fits = list(source.fits.values())
        yardsticks = [*fits, *filter(None, [source.full])]
    elif source.unit == "column" or len(members.loglik) > _MOST_DREDGED:
        raise FeatreportError(
            f"MuMIn averages subsets of whole terms, and is asked for at most {_MOST_DREDGED:,}."
        )
    elif average.coef.isna().any():
        raise FeatreportError(
            "Some terms are not estimable, and MuMIn's own order of terms gives them other "
            "arbitrary figures. Leave out what a factor absorbs, or average a comparison."
        )
    else:
        fits = yardsticks = [fit_frame(source.frame, source.kind, quiet=True)]
        include = np.flatnonzero(np.isin(source.candidates, source.include)) + 1
        request |= {"include": encode_numbers(include), "max_size": source.max_size}
    if average.n_models < 2 or not members.is_own_variance.all():
        raise FeatreportError("MuMIn averages two or more models with their own standard errors.")
    # R measures the dispersion itself, unless the user gave it.
    measured = (
        fit
        for fit in (yardsticks if average.dispersion else ())
        if np.isclose(
            np.nansum(fit.resid("pearson") ** 2), (average.dispersion or 1) * fit.df_residual
        )
    )
    counts = next(measured, None)
    columns, terms = _r_names(fits)
    (table, conditional), importance = average.as_in_r(), average.importance.sort_index()
    names = tuple(columns[name] for name in table["term"])
    ours = {"n_models": relative(average.n_models), "best": relative(average.scores[0], 1)}
    for form, frame in (("full", table), ("conditional", conditional)):
        for key in ("estimate", "std_error", "adjusted_se"):
            ours |= {
                f"{form} {key}: {name}": relative(value)
                for name, value in zip(names, frame[key], strict=True)
            }
    ours |= {f"importance: {terms[str(k)]}": relative(v, 1) for k, v in importance.items()}
    options = {"criterion": average.criterion, "delta": average.delta or np.inf}
    request |= options | {
        "models": list(map(_pinned, fits)),
        "counts": counts and _pinned(counts),
        "dispersion": None if counts else average.dispersion,
        "columns": names,
        "terms": tuple(terms[label] for label in importance.index),
    }
    title = f"average of {'; '.join(model['text'] for model in request['models'])}, {options}"
    # A weight's relative error is the absolute error of a criterion, which grows with the rows.
    rounding = max(map(sum_tolerance, fits))
    yield Question("average", title, request, ours, rounding, margins=_average_margins)


def _r_names(fits: list[Fit]) -> tuple[dict[str, str], dict[str, str]]:
    """R's name for each of our columns, and for each of our terms."""
    columns, terms = dict[str, str](), dict[str, str]()
    for fit in fits:
        translation = Translation(fit.frame)
        columns |= zip(fit.design.columns, r_column_names(fit), strict=True)
        for term in fit.frame.terms.terms:
            terms[term.label] = ":".join(map(translation.label, term.variables))
    return columns, terms


def _average_margins(answer: Answer) -> dict[str, Margin]:
    """An estimate may be zero but for rounding, so it is measured against its standard error."""
    values = answer.values
    return {
        name: Margin(float(np.fmax(abs(value), values[name.replace("estimate", "std_error", 1)])))
        for name, value in values.items()
        if name.partition(":")[0].endswith(" estimate")
    }
