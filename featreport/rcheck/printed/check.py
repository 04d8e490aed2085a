"""From a file of R's output and our fits to the verdict."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from featreport.comparison.result import Comparison
from featreport.core.errors import FeatreportError, counted, listing, silenced, spoken
from featreport.formula.columns import Columns
from featreport.models.fit import Fit
from featreport.models.summaries import Summary
from featreport.rcheck.printed.causes.search import explain
from featreport.rcheck.printed.matching import Match, Matcher
from featreport.rcheck.printed.reading.outputs import Printout, RModel
from featreport.rcheck.printed.reading.printout import read_printout
from featreport.rcheck.printed.refitting import fit_call
from featreport.rcheck.printed.result import PrintedCheck
from featreport.selection.result import Selection

_MOST_BYTES = 10_000_000
_MOST_LINE_LENGTH = 10_000  # R's widest console


def load_printout(source: str | os.PathLike[str]) -> Printout | None:
    """What R printed, from a file or from text of several lines. None for a JSON record."""
    if not isinstance(source, str | os.PathLike):
        raise FeatreportError(f"against must be a path, or R's output as text; got {source!r}.")
    if isinstance(source, str) and "\n" in source:
        name, text = "the text given", source
    else:
        name = os.fspath(source)
        try:
            with Path(os.path.expanduser(source)).open("rb") as file:
                text = file.read(_MOST_BYTES + 1).decode("utf-8-sig", errors="replace")
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise FeatreportError(f"Cannot read {name}: {reason}.") from error
        if text.lstrip().startswith("{"):
            return None
    if len(text.encode(errors="replace")) > _MOST_BYTES:
        raise FeatreportError(f"{name} is over 10 MB. Keep only the output of the models.")
    lines = (line[:_MOST_LINE_LENGTH] for line in text.split("\n"))
    printout = read_printout("\n".join(lines), name)
    if not (printout.models or printout.loose):
        unread = f" Not understood: {listing(printout.unread, 3)}." if printout.unread else ""
        raise FeatreportError(
            f"Found no output of a model in {name}, and it is not a file that `check --record` "
            "wrote. It should be UTF-8 text with what R printed for summary(), anova(), confint() "
            f"or the like, or a CSV file from broom::tidy().{unread}"
        )
    return printout


@silenced()  # the fits have given their warnings, and the trial refits are not the user's
def check_printout(
    printout: Printout,
    results: Sequence[object],
    tolerance: float,
    known: Sequence[RModel] = (),
) -> PrintedCheck:
    fits = [fit for result in results or [None] for fit in _fits_of(result)]
    searches = (result.method for result in results if isinstance(result, Selection))
    unchecked = [f"the search ({method})" for method in searches]
    matcher = Matcher(printout, list(dict.fromkeys(fits)), tolerance)
    matcher.run(known)
    matches = dict(zip(_names(matcher.matches), matcher.matches, strict=True))
    agreements = [each for match in matches.values() for each in match.agreements]
    table = pd.DataFrame(
        {"model": name, **row._asdict(), "output": agreement.output.kind}
        for name, match in matches.items()
        for agreement in match.agreements
        for row in agreement.rows
    )
    left_out = [phrase for agreement in agreements for phrase in agreement.unchecked]
    renamed = {
        f"{theirs} as {ours}"
        for each in agreements
        if each.ok
        for theirs, ours in each.renamed.items()
    }
    return PrintedCheck(
        table,
        printout.r_version,
        recorded=False,
        tolerance=tolerance,
        widened=tuple(share for agreement in agreements for share in agreement.widened),
        unchecked=tuple(dict.fromkeys([*unchecked, *matcher.unchecked, *left_out])),
        source=printout.name,
        compared=tuple(_compared(name, match) for name, match in matches.items()),
        unread=printout.unread,
        notes=(f"Read R's {spoken(sorted(renamed))}, by their order.",) if renamed else (),
        causes=tuple(
            explain(name, match, tolerance) for name, match in matches.items() if not match.ok
        ),
    )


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


def _names(matches: Sequence[Match]) -> Iterator[str]:
    seen: dict[str, int] = {}
    for match in matches:
        formula = match.fit.formula
        seen[formula] = seen.get(formula, 0) + 1
        yield formula if seen[formula] == 1 else f"{formula} ({seen[formula]})"


def _compared(name: str, match: Match) -> str:
    outputs = [
        each.output.label + (f" ({each.reading})" if each.reading else "")
        for each in (*match.agreements, *match.shared)
        if each.rows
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
            problems[model.label] = str(error)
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
    return check_printout(printout, fits, tolerance, known=known)
