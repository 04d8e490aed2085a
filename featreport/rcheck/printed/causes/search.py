"""Finding the changes after which a refit agrees with R.

What R's text shows outright is changed first. Guesses follow, the best of each round kept. A guess
is reported only if the last refit agrees in every figure, and only if it is needed for that.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from featreport.core.errors import FeatreportError
from featreport.models.fit import Fit
from featreport.rcheck.printed.agreement import Agreement, compare_output
from featreport.rcheck.printed.causes import call, factors, rows, scales
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change, Port
from featreport.rcheck.printed.matching import Match, submodel
from featreport.rcheck.printed.reading.outputs import Output
from featreport.rcheck.printed.result import Cause

_SHOWN: tuple[Callable[[Evidence], Iterator[Change]], ...] = (
    call.formula_shown,
    call.family_shown,
    factors.coding_shown,
    call.arguments_shown,
)
_GUESSES: tuple[Callable[[Evidence], Iterator[list[Change]]], ...] = (
    call.event_guesses,
    rows.row_guesses,
    factors.coding_guesses,
    call.family_guesses,
    scales.scale_guesses,
    call.weight_guesses,
)
_MOST_ROUNDS = 5
_MOST_REFITS, _FEWEST_REFITS = 500, 12
_MOST_CELLS = 100_000_000  # of all the guesses' matrices together

Changes = dict[str, Change]  # by subject


@dataclass(frozen=True)
class _Trial:
    changes: Changes
    fit: Fit
    differences: int  # in the most telling output


def explain(name: str, match: Match, tolerance: float) -> Cause:
    with np.errstate(all="ignore"):
        return _Search(match, tolerance).explain(name)


class _Search:
    def __init__(self, match: Match, tolerance: float) -> None:
        self.match, self.tolerance = match, tolerance
        self.port = Port.of(match.fit)
        compared = [each for each in match.agreements if each.rows]
        own = [each for each in compared if len(each.fits) == 1]
        # A table of several models may differ through another of them.
        if all(each.ok for each in own):
            own = compared
        self.agreements = sorted(own, key=lambda each: (each.ok, _rank(each.output)))
        outputs = sorted((each.output for each in own), key=_rank)
        self.evidence = Evidence(match.fit, match.model.call if match.model else None, outputs)
        cells = match.fit.design.matrix.size + 1
        self.refits = min(max(_MOST_CELLS // cells, _FEWEST_REFITS), _MOST_REFITS)
        self.unusable: list[str] = []  # what R's text shows, but this data cannot do

    def explain(self, name: str) -> Cause:
        start = _Trial({}, self.match.fit, self.agreements[0].differences)
        shown = self._apply_shown(start)
        # What R's text seems to show may mislead, as a renamed column does.
        for trial in (shown, start) if shown.changes else (start,):
            if found := self._guess(trial):
                changes = self._needed(found.changes).values()
                port = self.port.changed(changes)
                return Cause(name, _reasons(changes), True, port.code, port.command)
        reasons = [*_reasons(shown.changes.values()), *self.unusable]
        counts = rows.count_of_rows(replace(self.evidence, fit=shown.fit))
        reasons += [f"{counts} No simple filter accounts for that."] if counts else []
        if not counts and not self.unusable:
            reasons.append(self._last_resort(shown))
        code = self.port.changed(shown.changes.values()).code if shown.changes else ""
        return Cause(name, tuple(reasons), False, code)

    def _last_resort(self, shown: _Trial) -> str:
        if not shown.changes and any(each.ok and len(each.rows) > 3 for each in self.agreements):
            labels = ", ".join(each.output.label for each in self.agreements if not each.ok)
            return (
                f"The model itself agrees. Its {labels} may be of another model, or made with an "
                "argument that does not show."
            )
        wrong = self.agreements[0].differences
        if not shown.changes and wrong <= 2 < len(self.agreements[0].rows) // 4:
            return "Nearly every figure agrees. Was R's output edited, or a value rounded?"
        return (
            f"No {'other ' if shown.changes else ''}usual cause fits. The data's values may "
            "differ: set summary(data) in R beside data.describe(), and see what the script did "
            "to the data before the fit."
        )

    def _compare(self, agreement: Agreement, fit: Fit) -> Agreement:
        output, fits = agreement.output, [fit]
        if len(agreement.fits) > 1:
            fits = [
                fit if old is self.match.fit else submodel(fit, formula) or old
                for old, formula in zip(agreement.fits, output.formulas, strict=True)
            ]
        return compare_output(output, fits, self.tolerance)

    def _try(self, changes: Changes) -> _Trial:
        fit = self.port.changed(changes.values()).fit()
        if not (agreement := self._compare(self.agreements[0], fit)).rows:
            raise FeatreportError("Nothing of this fit can be compared.")
        # A perfect fit has few figures to compare, which is no merit.
        lost = max(len(agreement.output.figures) - len(agreement.rows), 0) if fit.is_exact else 0
        return _Trial(changes, fit, agreement.differences + lost * (not self.match.fit.is_exact))

    def _agrees(self, trial: _Trial) -> bool:
        others = (self._compare(each, trial.fit).ok for each in self.agreements[1:])
        return not trial.differences and all(others)

    def _apply_shown(self, trial: _Trial) -> _Trial:
        for find in _SHOWN:
            for change in list(find(replace(self.evidence, fit=trial.fit))):
                try:
                    trial = self._try(trial.changes | {change.subject: change})
                except FeatreportError as error:
                    problem = str(error).splitlines()[0]
                    self.unusable.append(f"{change.reason} That cannot be fitted here: {problem}")
        return trial

    def _guess(self, trial: _Trial) -> _Trial | None:
        for _ in range(_MOST_ROUNDS):
            if self._agrees(trial):
                return trial
            best = trial
            for tried in self._neighbours(trial):
                if self._agrees(tried):
                    return tried
                best = min(best, tried, key=lambda each: each.differences)
            if best is trial:
                break
            trial = best
        return None

    def _neighbours(self, trial: _Trial) -> Iterator[_Trial]:
        evidence = replace(self.evidence, fit=trial.fit)
        for find in _GUESSES:
            with suppress(FeatreportError):
                for changes in find(evidence):
                    if (refits := self.refits) <= 0:
                        return
                    self.refits = refits - 1
                    with suppress(FeatreportError):
                        yield self._try(trial.changes | _merged(trial.changes, changes))

    def _needed(self, changes: Changes) -> Changes:
        for subject in list(changes):
            fewer = {key: change for key, change in changes.items() if key != subject}
            with suppress(FeatreportError):
                if fewer and self._agrees(self._try(fewer)):
                    changes = fewer
        return changes


def _merged(earlier: Changes, changes: Sequence[Change]) -> Changes:
    """A guess about a factor's levels keeps the news that it is a factor at all."""
    merged = {}
    for change in changes:
        first = earlier[change.subject].reason if change.subject in earlier else ""
        news = first.partition(". ")[0].rstrip(".") if "you have it as a number" in first else ""
        is_new = news and news not in change.reason
        merged[change.subject] = (
            replace(change, reason=f"{news}. {change.reason}") if is_new else change
        )
    return merged


def _reasons(changes: Iterable[Change]) -> tuple[str, ...]:
    return tuple(change.reason for change in changes)


def _rank(output: Output) -> tuple[bool, bool, int]:
    """Coefficients tell most, and need no further fits."""
    return output.kind == "confint", "estimate" not in output.columns, -len(output.figures)
