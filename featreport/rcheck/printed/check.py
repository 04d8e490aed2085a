"""From a file of R's output and our fits to the verdict."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from featreport.comparison.result import Comparison
from featreport.core.errors import FeatreportError, counted, listing, silenced, spoken
from featreport.core.files import note_input
from featreport.formula.columns import Columns
from featreport.models.fit import Fit
from featreport.models.summaries import Summary
from featreport.rcheck.printed.agreement import Agreement
from featreport.rcheck.printed.causes.search import explain
from featreport.rcheck.printed.matching import Match, match_fits
from featreport.rcheck.printed.reading.outputs import Printout, RModel
from featreport.rcheck.printed.reading.printout import read_printout
from featreport.rcheck.printed.refitting import filtered_first, fit_call
from featreport.rcheck.printed.result import PrintedCheck
from featreport.selection.result import Selection

_MOST_BYTES = 10_000_000
_JSON = re.compile(r'\s*\{\s*["}]')
_MOST_LINE_LENGTH = 10_000  # R's widest console


def load_printout(source: str | os.PathLike[str]) -> Printout | None:
    """What R printed, from a file or from text of several lines. None for a JSON record."""
    if not isinstance(source, str | os.PathLike):
        raise FeatreportError(f"against must be a path, or R's output as text; got {source!r}.")
    if isinstance(source, str) and "\n" in source:
        name, text, size = "the text given", source, len(source)
    else:
        name = os.fspath(source)
        try:
            with Path(os.path.expanduser(source)).open("rb") as file:
                content = file.read(_MOST_BYTES + 1)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise FeatreportError(f"Cannot read {name}: {reason}.") from error
        text, size = _decoded(content), len(content)
        if _JSON.match(text):
            return None
        note_input(Path(source))
    if size > _MOST_BYTES:
        raise FeatreportError(f"{name} is over 10 MB. Keep only the output of the models.")
    lines = (line[:_MOST_LINE_LENGTH] for line in text.split("\n"))
    printout = read_printout("\n".join(lines), name)
    if not (printout.models or printout.loose):
        unread = f" Not understood: {listing(printout.unread, 3)}." if printout.unread else ""
        raise FeatreportError(
            f"Found no output of a model in {name}, and it is not a file that `check --record` "
            "wrote. It should be text with what R printed for summary(), anova(), confint() "
            f"or the like, or a CSV file from broom::tidy().{unread}"
        )
    return printout


def _decoded(content: bytes) -> str:
    """PowerShell redirects output as UTF-16, and R before 4.2 writes Windows' own encoding."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


@silenced()  # the fits have given their warnings, and the trial refits are not the user's
def check_printout(
    printout: Printout,
    results: Sequence[object],
    tolerance: float,
    known: Sequence[RModel] = (),
) -> PrintedCheck:
    """`known` gives each fit's model, where the fits were made from R's calls."""
    fits = list(dict.fromkeys(fit for result in results or [None] for fit in _fits_of(result)))
    # A call does not show its covariance, so a fit that was made from it is held to none.
    any_errors = bool(known) and not any(fit.covariance.recipe for fit in fits)
    matching = match_fits(printout, fits, tolerance, known, any_errors=any_errors)
    matches = dict(zip(_names(fits), matching.matches, strict=True))
    agreements = [each for match in matches.values() for each in match.agreements]
    table = pd.DataFrame(
        {"model": name, **row._asdict(), "output": agreement.output.kind}
        for name, match in matches.items()
        for agreement in match.agreements
        for row in agreement.rows
    )
    unchecked = [
        *(f"the search ({result.method})" for result in results if isinstance(result, Selection)),
        *(phrase for name, match in matches.items() for phrase in _not_printed(name, match)),
        *(f"R's model {model.label}" for model in matching.other_models),
        *(
            f"{output.label} (of {output.subject or 'another model'})"
            for output in matching.other_outputs
        ),
        *(phrase for agreement in agreements for phrase in agreement.unchecked),
    ]

    def rematch(model: RModel | None, fit: Fit) -> Match:
        models = [model] if model else []
        return match_fits(printout, [fit], tolerance, models, any_errors=any_errors).matches[0]

    return PrintedCheck(
        table,
        printout.r_version,
        recorded=False,
        tolerance=tolerance,
        unchecked=tuple(dict.fromkeys(unchecked)),
        source=printout.name,
        compared=tuple(_compared(name, match) for name, match in matches.items()),
        unread=printout.unread,
        notes=tuple(_notes(agreements)),
        causes=tuple(
            explain(name, match, partial(rematch, match.model), tolerance)
            for name, match in matches.items()
            if not match.ok
        ),
        other_models=len({model.label for model in matching.other_models}),
        unsettled=sum(agreement.unsettled for agreement in agreements),
        is_capped=any(agreement.is_capped for agreement in agreements),
    )


def _not_printed(name: str, match: Match) -> Iterator[str]:
    if match.fit.rank and not match.has_coefficients:
        yield f"the coefficients of {name} (R printed none)"
    elif match.fit.covariance.recipe and not any(a.output.has_errors for a in match.compared):
        yield f"the standard errors of {name} (R printed none)"


def _notes(agreements: Sequence[Agreement]) -> Iterator[str]:
    pairs = (pair for each in agreements if each.ok for pair in each.renamed.items())
    if renamed := list(dict.fromkeys(f"{theirs} as {ours}" for theirs, ours in pairs)):
        yield f"Read R's {spoken(renamed)}, by their order."


def _fits_of(result: object) -> list[Fit]:
    if isinstance(result, Fit):
        return [result]
    if isinstance(result, Summary | Selection):
        return [result.fit]
    if isinstance(result, Comparison):
        return list(result.fits.values())
    raise FeatreportError(
        "A check against R's printed output needs a fit, a comparison or a selection; got "
        f"{type(result).__name__}. Given a fit, it finds that fit's tables and intervals by itself."
    )


def _names(fits: Sequence[Fit]) -> list[str]:
    """The formulas, and where one is repeated, what tells its fits apart."""
    names = []
    for fit in fits:
        twins = [other for other in fits if other.formula == fit.formula]
        traits = zip(*map(_traits, (fit, *twins)), strict=True)
        own = ", ".join(first for first, *others in traits if first and len(set(others)) > 1)
        names.append(f"{fit.formula} ({own})" if own else fit.formula)
    counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, counts, strict=True)]


def _traits(fit: Fit) -> tuple[str, str]:
    return fit.kind.title, fit.covariance.name


def _compared(name: str, match: Match) -> str:
    outputs = [
        each.output.label + (f" ({each.reading})" if each.reading else "")
        for each in sorted(match.compared, key=lambda each: each.output.line)
    ]
    whose = f"{match.model.name}, by its " if match.model and match.model.name else ""
    return f"{name} with R's {whose}{spoken(outputs, 12)}"


def check_script(
    printout: Printout, data: object, arguments: dict[str, Any], tolerance: float
) -> PrintedCheck:
    """Fit each of R's calls to the data, and check them all. `arguments` win over R's."""
    columns = Columns.of(data)
    fits, known, problems = [], [], {}
    for model in printout.models:
        try:
            if model.call:
                fits.append(fit_call(model.call, columns, arguments))
                known.append(model)
        except FeatreportError as error:
            problems[model.label] = str(error).splitlines()[0]
    # Left out, such a model would let a misspelt column pass.
    if problems:
        listed = "\n".join(f"- {label}: {problem}" for label, problem in problems.items())
        raise FeatreportError(
            f"Cannot fit {counted(len(problems), 'model')} of {printout.name} to this data.\n"
            f"{listed}\nThe script's other commands are never run. Prepare the data as it did, or "
            "give the formulas to check."
        )
    if not fits:
        raise FeatreportError(f"{printout.name} shows no call of a model. Give the formula too.")
    check = check_printout(printout, fits, tolerance, known=known)
    calls = dict(zip(_names(fits), (model.call for model in known), strict=True))
    causes = []
    for cause in check.causes:  # their refits were of the rows that R's `data=` had picked
        call = calls[cause.model]
        rows = filtered_first(call, columns) if call and "subset" not in arguments else None
        code = f"# data has only the rows where {rows}\n{cause.code}"
        causes.append(replace(cause, code=code, command="") if rows and cause.code else cause)
    return replace(check, causes=tuple(causes))
