"""Finding the changes after which a refit agrees with R.

What R's text shows outright is changed first. Guesses follow, the best of each round kept. A guess
is reported only if the last refit agrees in every figure, and only if it is needed for that. It is
confirmed only if it mends more digits than so many tries could by luck.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from featreport.core.errors import FeatreportError, spoken
from featreport.models.fit import Fit
from featreport.rcheck.printed.agreement import Agreement, compare_output
from featreport.rcheck.printed.causes import call, convergence, errors, factors, rows, scales
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change, Port
from featreport.rcheck.printed.matching import Match, submodel
from featreport.rcheck.printed.reading.outputs import Figure, Output
from featreport.rcheck.printed.result import Cause, Outcome

_SHOWN: tuple[Callable[[Evidence], Iterator[Change]], ...] = (
    call.formula_shown,
    call.family_shown,
    factors.coding_shown,
    call.arguments_shown,
)
_GUESSES: tuple[Callable[[Evidence], Iterator[list[Change]]], ...] = (
    errors.covariance_guesses,
    call.event_guesses,
    rows.gap_guesses,
    rows.row_guesses,
    factors.coding_guesses,
    call.family_guesses,
    scales.scale_guesses,
    rows.blind_row_guesses,
    call.weight_guesses,
)
_MOST_ROUNDS = 5
_MOST_REFITS, _FEWEST_REFITS = 500, 12
_MOST_CELLS = 100_000_000  # of all the guesses' matrices together
_SPARE_DIGITS = 2  # so that luck confirms a guess about once in a hundred searches, at worst

type Changes = dict[str, Change]  # by subject


@dataclass(frozen=True)
class _Trial:
    changes: Changes
    fit: Fit
    differences: int  # in the most telling output


def explain(name: str, match: Match, rematch: Callable[[Fit], Match], tolerance: float) -> Cause:
    """`rematch` checks a refit against the whole file, as the user would next."""
    with np.errstate(all="ignore"):
        return _Search(match, rematch, tolerance).explain(name)


class _Search:
    def __init__(self, match: Match, rematch: Callable[[Fit], Match], tolerance: float) -> None:
        self.match, self.rematch, self.tolerance = match, rematch, tolerance
        self.port = Port.of(match.fit)
        compared = [each for each in match.agreements if each.rows]
        own = [each for each in compared if len(each.fits) == 1]
        # A table of several models may differ through another of them.
        if all(each.ok for each in own):
            own = compared
        self.agreements = sorted(own, key=lambda each: (each.ok, _rank(each.output)))
        outputs = sorted((each.output for each in own), key=_rank)
        self.evidence = Evidence(match.fit, match.model.call if match.model else None, outputs)
        self.guide = replace(self.agreements[0], output=self.agreements[0].output.without_intervals)
        most = min(_MOST_CELLS // (match.fit.design.matrix.size + 1), _MOST_REFITS)
        is_slow = "estimate" not in self.guide.output.columns and match.fit.kind.profiles_intervals
        self.most_refits = max(most // 10 if is_slow else most, _FEWEST_REFITS)
        self.refits = 0
        self.unusable: list[str] = []  # what R's text shows, but this data cannot do

    def explain(self, name: str) -> Cause:
        start = _Trial({}, self.match.fit, self._compare(self.guide, self.match.fit).differences)
        if reason := convergence.stopped_short(self.evidence):
            return Cause(name, (reason,), "confirmed")
        shown = self._apply_shown(start)
        # What R's text seems to show may mislead, as a renamed column does.
        for trial in (shown, start) if shown.changes else (start,):
            if (found := self._guess(trial)) and found.changes:
                changes = self._needed(found.changes)
                if outcome := self._outcome(changes, trial):
                    port = self.port.changed(changes.values())
                    return Cause(name, _reasons(changes.values()), outcome, port.code, port.command)
        facts = [change for change in self._effective(shown).values() if change.is_plain]
        reasons = [*_reasons(facts), *self.unusable, self._last_resort(shown, bool(facts))]
        return Cause(name, tuple(reasons), "unknown")

    def _last_resort(self, shown: _Trial, has_facts: bool) -> str:
        main, evidence = self.agreements[0], replace(self.evidence, fit=shown.fit)
        has_facts |= bool(self.unusable)
        if not has_facts and main.differences == 1 and len(main.measures) > 5:
            return "Nearly every figure agrees. Was R's output edited, or a value rounded?"
        if not has_facts and any(each.ok and each.output.has_errors for each in self.agreements):
            labels = spoken([each.output.label for each in self.agreements if not each.ok])
            return (
                f"The model itself agrees. R's {labels} may be of another model, or made with an "
                "argument that does not show."
            )
        if counts := rows.count_of_rows(evidence):
            return f"{counts} No simple filter makes the figures agree."
        if not has_facts and errors.only_errors_differ(evidence):
            return "The estimates agree. Their errors are of none of the usual covariances."
        if reason := convergence.has_no_maximum(evidence.fit):
            return reason
        if evidence.fit.frame.state and evidence.fit.frame.options.subset is not None:
            return (
                "With subset=, knots and centres come from all the rows, in R too. If the script "
                "filtered its data before the fit, do the same."
            )
        made = [f"R's {theirs} was taken for your {ours}" for theirs, ours in evidence.stand_ins]
        return (
            f"{'More may differ' if has_facts else 'No usual cause fits'}. "
            + (f"{spoken(made)}: see how the script made it. " if made else "")
            + "The data's values may differ: set summary(data) in R beside data.describe(), and "
            "see what the script did to the data before the fit."
        )

    def _outcome(self, changes: Changes, shown: _Trial) -> Outcome | None:
        """How far a refit that agrees can be trusted. None where its agreeing says nothing."""
        guesses = [each for key, each in changes.items() if each != shown.changes.get(key)]
        if not guesses or list(changes) == ["(gaps)"]:
            return "confirmed"
        before = self.rematch(shown.fit).agreements if shown.changes else self.agreements
        digits = max((sorted(_digits_off(each)) for each in before), key=sum)
        # A number that was chosen to meet a figure proves nothing by meeting it.
        tuned = sum(guess.is_tuned for guess in guesses)
        mended = sum(digits[: max(len(digits) - tuned, 0)])
        if mended >= math.log10(self.refits) + _SPARE_DIGITS:
            return "confirmed"
        return None if tuned and mended < 1 else "possible"

    def _effective(self, trial: _Trial) -> Changes:
        """Without those that only put the same model in other words."""
        changes = trial.changes
        for subject in list(changes):
            fewer = {key: change for key, change in changes.items() if key != subject}
            with suppress(FeatreportError):
                if _is_same(self.port.changed(fewer.values()).fit(), trial.fit):
                    changes = fewer
        return changes

    def _compare(self, agreement: Agreement, fit: Fit) -> Agreement:
        output, fits = agreement.output, [fit]
        if len(agreement.fits) > 1:
            fits = [
                fit if old is self.match.fit else submodel(fit, formula, output.formulas) or old
                for old, formula in zip(agreement.fits, output.formulas, strict=True)
            ]
        return compare_output(output, fits, self.tolerance)

    def _try(self, changes: Changes) -> _Trial:
        fit = self.port.changed(changes.values()).fit()
        if not (agreement := self._compare(self.guide, fit)).rows:
            raise FeatreportError("Nothing of this fit can be compared.")
        # A perfect fit has few figures to compare, which is no merit.
        lost = max(len(agreement.output.figures) - len(agreement.rows), 0) if fit.is_exact else 0
        return _Trial(changes, fit, agreement.differences + lost * (not self.match.fit.is_exact))

    def _agrees(self, trial: _Trial) -> bool:
        try:
            return not trial.differences and self.rematch(trial.fit).ok
        except FeatreportError:
            return False

    def _apply_shown(self, trial: _Trial) -> _Trial:
        for find in _SHOWN:
            for change in list(find(replace(self.evidence, fit=trial.fit))):
                try:
                    trial = self._try(trial.changes | {change.subject: change})
                except FeatreportError as error:
                    problem = str(error).splitlines()[0]
                    if change.is_plain:
                        self.unusable.append(f"{change.reason} That cannot be tried: {problem}")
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
        # Where the estimates and their errors agree, no other model can do better.
        is_settled = any(each.ok and each.output.kind == "summary" for each in self.agreements)
        is_settled |= not trial.differences and "std_error" in self.guide.output.columns
        for find in _GUESSES[:1] if is_settled else _GUESSES:
            with suppress(FeatreportError):
                for changes in find(evidence):
                    if self.refits >= self.most_refits:
                        return
                    self.refits += 1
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


def _digits_off(agreement: Agreement) -> Iterator[float]:
    """For each figure that differs, by about how many digits. Tests follow from the others."""
    for row in agreement.rows:
        if not row.ok and row.column not in ("statistic", "p_value"):
            gap = row.difference if math.isfinite(row.difference) else row.r
            reach = 2 * row.tolerance or min(Figure("", "", row.printed or "1", 0).unit, 1) or 1
            yield math.log10(max(abs(gap) / reach, 1)) if math.isfinite(gap) else 1


def _is_same(first: Fit, second: Fit) -> bool:
    if first.estimates.shape != second.estimates.shape or first.nobs != second.nobs:
        return False
    ours, theirs = (
        np.r_[np.ravel(f.estimates), np.ravel(f.standard_errors)] for f in (first, second)
    )
    return np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True)


def _reasons(changes: Iterable[Change]) -> tuple[str, ...]:
    return tuple(change.reason for change in changes)


def _rank(output: Output) -> tuple[bool, bool, bool, int]:
    """Coefficients tell most, and need no further fits."""
    is_other = (output.kind == "confint", "estimate" not in output.columns)
    return *is_other, output.kind != "summary", -len(output.figures)
