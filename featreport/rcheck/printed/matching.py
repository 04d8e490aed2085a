"""Finding, for each of our fits, its own outputs among all that R printed.

A file may hold other models than ours, so not every output that differs is a failure. But no fit
may pass by keeping only the outputs that suit it: one that can only be its own counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from featreport.core.errors import FeatreportError, listing
from featreport.models.fit import Fit
from featreport.models.fitting import fit_like
from featreport.rcheck.printed import likeness
from featreport.rcheck.printed.agreement import Agreement, compare_output
from featreport.rcheck.printed.names import (
    in_our_words,
    read_terms,
    same_terms,
    stand_ins,
    term_key,
    term_keys,
)
from featreport.rcheck.printed.reading.outputs import Output, Printout, RModel

_MOST_CHOICES = 32


@dataclass(eq=False)
class Match:
    """One of our fits, and what R printed of the same model."""

    fit: Fit
    model: RModel | None = None
    agreements: list[Agreement] = field(default_factory=list)
    shared: list[Agreement] = field(default_factory=list)  # tables that count under another fit

    @property
    def ok(self) -> bool:
        return not any(agreement.differences for agreement in self.agreements)

    @property
    def compared(self) -> list[Agreement]:
        return [each for each in (*self.agreements, *self.shared) if each.rows]

    @property
    def has_coefficients(self) -> bool:
        return any(each.output.has_coefficients for each in self.compared)


@dataclass(frozen=True)
class Matching:
    matches: list[Match]
    other_models: list[RModel]
    other_outputs: list[Output]


def match_fits(
    printout: Printout,
    fits: Sequence[Fit],
    tolerance: float,
    known: Sequence[RModel] = (),
    *,
    any_errors: bool = False,
) -> Matching:
    """`known` gives the first fits' models. With `any_errors`, R's covariance need not be ours."""
    matcher = _Matcher(printout, fits, tolerance)
    left = matcher.run(known)
    for match in matcher.matches:
        if not any_errors:
            _hold_to_own_errors(match, tolerance)
        match.agreements.sort(key=lambda agreement: agreement.output.line)
        if match.ok and not any(agreement.measures for agreement in match.compared):
            raise FeatreportError(_nothing_for(match, printout))
    return Matching(matcher.matches, matcher.free, left)


def _hold_to_own_errors(match: Match, tolerance: float) -> None:
    """A script may print several kinds of standard errors, but the fit's must be among them."""
    shown = [each for each in match.agreements if each.rows and each.output.has_errors]
    if shown and all(each.is_borrowed for each in shown):
        last = max(shown, key=lambda each: each.output.kind == "coeftest")
        again = compare_output(last.output, last.fits, tolerance, own_errors=True)
        match.agreements = [again if each is last else each for each in match.agreements]


def _nothing_for(match: Match, printout: Printout) -> str:
    reasons = [phrase for each in (*match.agreements, *match.shared) for phrase in each.unchecked]
    held = [model.label for model in printout.models] + [each.label for each in printout.loose]
    why = f"Not checked: {listing(reasons)}" if reasons else f"It has {listing(held)}"
    return f"{printout.name} has no figure to compare with {match.fit.formula}. {why}."


class _Matcher:
    def __init__(self, printout: Printout, fits: Sequence[Fit], tolerance: float) -> None:
        self.printout, self.tolerance = printout, tolerance
        self.matches = [Match(fit) for fit in fits]
        self.free = list(printout.models)
        self._compared: dict[tuple[Output, Fit], Agreement] = {}

    def run(self, known: Sequence[RModel]) -> list[Output]:
        """Returns the loose outputs that are of none of the fits."""
        for match, model in zip(self.matches, known, strict=False):
            self._assign(match, model)
        self._pair([match for match in self.matches if not match.model], only_alike=True)
        alone = [output for output in self.printout.loose if len(output.formulas) < 2]
        waiting = [output for output in alone if not self._place_agreeing(output)]
        for model in list(self.free):  # a model that the script fitted twice
            if twin := next((m for m in self.matches if self._is_again(model, m)), None):
                self._assign(twin, model)
        waiting = [output for output in waiting if not (output.rows and self._place(output))]
        unmet = [m for m in self.matches if not (m.agreements or self._is_listed(m.fit))]
        self._pair(unmet, only_alike=False)
        for match in self.matches:
            self._seek_coefficients(match)
        waiting += [output for output in self.printout.loose if len(output.formulas) > 1]
        return [output for output in waiting if not self._place(output)]

    def _compare(self, output: Output, fit: Fit) -> Agreement:
        if (output, fit) not in self._compared:
            self._compared[output, fit] = compare_output(output, [fit], self.tolerance)
        return self._compared[output, fit]

    def _assign(self, match: Match, model: RModel) -> None:
        if not (match.model and match.model.call):
            match.model = model
        match.agreements += [self._compare(output, match.fit) for output in model.outputs]
        self.free = [other for other in self.free if other is not model]

    def _is_again(self, model: RModel, match: Match) -> bool:
        if not likeness.could_be_of(model.main, match.fit):
            return False
        agreement, first = self._compare(model.main, match.fit), match.model and match.model.call
        is_same_call = bool(first and model.call and first.arguments == model.call.arguments)
        return agreement.ok or (is_same_call and agreement.is_near)

    def _pair(self, waiting: Sequence[Match], *, only_alike: bool) -> None:
        """The closest pairs first. Ours share one of R's if none is left, or for its errors."""
        models = self.printout.models
        ranked = sorted(
            (
                (self._closeness(model, match.fit), match, model)
                for match in waiting
                for model in models
                if likeness.is_alike(model, match.fit) or not only_alike
                if likeness.shares_variables(model, match.fit) or len(models) == 1
            ),
            key=lambda entry: entry[0],
            reverse=True,
        )
        # Were sharing free, a probit that was ported as a logit would pass as the logit.
        for may_share in (False, True):
            for (_, agrees, *_), match, model in ranked:
                is_taken = any(
                    other.model is model
                    and other.fit.covariance.recipe == match.fit.covariance.recipe
                    for other in self.matches
                )
                is_open = model in self.free or (agrees and not is_taken)
                if match.model is None and (may_share or is_open):
                    self._assign(match, model)

    def _closeness(self, model: RModel, fit: Fit) -> tuple[float, ...]:
        agreement = self._compare(model.main, fit)
        share = 1 - agreement.differences / len(agreement.rows) if agreement.rows else 0
        family = model.call.arguments.get("family", "gaussian") if model.call else ""
        is_family = family.strip("\"'").startswith(fit.family.name)
        is_own = agreement.ok or agreement.is_near
        return is_own, agreement.ok, likeness.overlap(model, fit), is_family, share

    def _is_listed(self, fit: Fit) -> bool:
        """Whether a table of several models has this very one."""
        listed = (formula for output in self.printout.loose for formula in output.formulas)
        return any(same_terms(in_our_words(formula, fit), fit.frame.terms) for formula in listed)

    def _seek_coefficients(self, match: Match) -> None:
        """An ANOVA or an AIC agrees whatever the baseline, so it must not hide R's coefficients."""
        if match.has_coefficients:
            return
        fit, shown = match.fit, [model for model in self.free if model.main.has_coefficients]
        same = [
            model
            for model in shown
            if likeness.is_alike(model, fit)
            or any(map(self._compare(model.main, fit).agrees_in, ("deviance", "f_statistic")))
        ]
        if same:
            match.model = max(same, key=lambda model: self._closeness(model, fit))
            self._assign(match, match.model)

    def _place_agreeing(self, output: Output) -> bool:
        """Give an output that names no model to each fit that it agrees with."""
        found = [
            (match, agreement)
            for match in self.matches
            if likeness.could_be_of(output, match.fit)
            if (agreement := self._compare(output, match.fit)).ok
        ]
        for match, agreement in found:
            match.agreements.append(agreement)
        return bool(found)

    def _place(self, output: Output) -> bool:
        """Lay an output that agrees with no fit to the one that it must be of, if there is one."""
        if len(output.formulas) > 1:
            return self._place_comparison(output)
        found = [
            (self._compare(output, match.fit), match)
            for match in self.matches
            if likeness.could_be_of(output, match.fit) and self._is_bound_to(match, output)
        ]
        if not found:
            return False
        agreement, match = min(
            found, key=lambda pair: (not pair[0].is_near, pair[1].ok, pair[0].differences)
        )
        match.agreements.append(agreement)
        return True

    def _is_bound_to(self, match: Match, output: Output) -> bool:
        name = match.model.name if match.model else None
        if (output.subject and name and output.subject != name) or _has_its_like(match, output):
            return False
        agreement = self._compare(output, match.fit)
        if agreement.is_near:
            return True
        # The fit's own estimates are known to be right, so these others are not its own.
        is_shown = any(each.ok and each.agrees_in("estimate") for each in match.agreements)
        if is_shown and "estimate" in output.columns and not agreement.agrees_in("estimate"):
            return False
        if any(likeness.may_be_of(output, model, match.fit) for model in self.free):
            return False
        if output.rows:
            is_models = match.model and likeness.is_of(output, match.model, match.fit)
            return bool(is_models) or likeness.resembles(output, match.fit)
        is_only = len(output.figures) == len(self.matches) == 1
        return match.ok and (is_only or agreement.agrees_in("df"))

    def _place_comparison(self, output: Output) -> bool:
        """`anova(a, b)`. A smaller model that we were not given is fitted from a larger one."""
        tried = list(self._comparisons(output))
        if not tried:
            return False
        agreement, owners = min(tried, key=lambda pair: (not pair[0].ok, pair[0].differences))
        largest = max(owners, key=lambda match: match.fit.rank)
        is_far = not (agreement.ok or agreement.is_near)
        if largest.ok and is_far and any(likeness.is_alike(m, largest.fit) for m in self.free):
            return False
        # A difference is laid to a model that is already known to differ, or that nothing confirms.
        chosen = min([largest, *owners], key=lambda match: (match.ok, bool(match.compared)))
        for owner in owners:
            (owner.agreements if owner is chosen else owner.shared).append(agreement)
        return True

    def _comparisons(self, output: Output) -> Iterator[tuple[Agreement, list[Match]]]:
        """The table beside ours, for each set of our fits that it may be of."""
        names = output.command.unnamed if output.command else ()
        candidates = [
            self._owners(formula, names[place] if place < len(names) else None)
            for place, formula in enumerate(output.formulas)
        ]
        for choice in islice(product(*(each or [None] for each in candidates)), _MOST_CHOICES):
            owners = list(dict.fromkeys(filter(None, choice)))
            if not owners:
                return
            largest = max(owners, key=lambda match: match.fit.rank).fit
            fits = [
                owner.fit if owner else submodel(largest, formula, output.formulas)
                for owner, formula in zip(choice, output.formulas, strict=True)
            ]
            if all(fits):
                yield compare_output(output, list(filter(None, fits)), self.tolerance), owners

    def _owners(self, formula: str, name: str | None) -> Sequence[Match | None]:
        alike = [
            match
            for match in self.matches
            if same_terms(in_our_words(formula, match.fit), match.fit.frame.terms)
            or (match.model and match.model.call and match.model.call.formula == formula)
        ]
        return [
            match for match in alike if match.model and name and match.model.name == name
        ] or alike


def _has_its_like(match: Match, output: Output) -> bool:
    """Whether the fit agrees with another such table, or with another row of this one."""
    return any(
        (other.output.kind, list(other.output.columns)) == (output.kind, list(output.columns))
        and (output.rows or other.output.line == output.line)
        and other.output.kind != "coeftest"  # of which one model often has several
        for other in match.agreements
        if other.ok
    )


def submodel(fit: Fit, formula: str, beside: Sequence[str]) -> Fit | None:
    """The fit of R's formula on the same rows, if this one has all its terms."""
    ours, paired = fit.frame.terms, dict[str, str]()
    for other in filter(None, (read_terms(each, fit) for each in beside)):
        paired |= stand_ins(other, fit)
    theirs = in_our_words(formula, fit, paired)
    if theirs is None:
        return None
    keys = term_keys(theirs)
    terms = ours.keep(term for term in ours.terms if term_key(term.variables) in keys)
    if not same_terms(theirs, terms):
        return None
    try:
        return fit_like(fit, fit.frame.with_terms(terms), quiet=True)
    except FeatreportError:
        return None
