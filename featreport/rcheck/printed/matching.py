"""Finding, for each of our fits, its own outputs among all that R printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from featreport.core.errors import FeatreportError, listing
from featreport.formula.language.syntax import names_in
from featreport.formula.language.terms import Terms
from featreport.models.fit import Fit
from featreport.models.fitting import fit_like
from featreport.rcheck.printed.agreement import Agreement, compare_output
from featreport.rcheck.printed.counterparts import coefficient_names
from featreport.rcheck.printed.names import (
    parts_of,
    plain,
    read_terms,
    same_terms,
    term_key,
    term_keys,
    variable_of,
)
from featreport.rcheck.printed.reading.outputs import Output, Printout, RModel

_NOT_TERMS = ("(Intercept)", "NULL", "Residuals", "<none>")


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


class Matcher:
    def __init__(self, printout: Printout, fits: Sequence[Fit], tolerance: float) -> None:
        self.printout, self.tolerance = printout, tolerance
        self.matches = [Match(fit) for fit in fits]
        self.unchecked: list[str] = []
        self._free = list(printout.models)
        self._compared: dict[tuple[Output, Fit], Agreement] = {}

    def run(self, known: Sequence[RModel] = ()) -> None:
        """`known` gives each fit's model, where the fits were made from R's calls."""
        for match, model in zip(self.matches, known, strict=False):
            self._assign(match, model)
        self._pair(only_alike=True)
        alone = [output for output in self.printout.loose if len(output.formulas) < 2]
        waiting = [output for output in alone if not self._place(output)]
        waiting += [output for output in self.printout.loose if len(output.formulas) > 1]
        self._pair(only_alike=False)
        for model in list(self._free):  # a model that the script printed twice
            if twin := next((m for m in self.matches if self._agrees(model, m.fit)), None):
                self._assign(twin, model)
        self.unchecked += [f"R's model {model.label}" for model in self._free]
        self.unchecked += [
            f"{output.label} (of {output.subject or 'another model'})"
            for output in waiting
            if not self._place(output)
        ]
        for match in self.matches:
            match.agreements.sort(key=lambda agreement: agreement.output.line)
            if not any(agreement.rows for agreement in (*match.agreements, *match.shared)):
                raise FeatreportError(self._nothing_for(match))

    def _nothing_for(self, match: Match) -> str:
        reasons = [phrase for each in match.agreements for phrase in each.unchecked]
        held = [model.label for model in self.printout.models]
        held = held or [output.label for output in self.printout.loose]
        why = f"Not checked: {listing(reasons)}" if reasons else f"It has {listing(held)}"
        return f"{self.printout.name} has no figure to compare with {match.fit.formula}. {why}."

    def _compare(self, output: Output, fit: Fit) -> Agreement:
        if (output, fit) not in self._compared:
            self._compared[output, fit] = compare_output(output, [fit], self.tolerance)
        return self._compared[output, fit]

    def _assign(self, match: Match, model: RModel) -> None:
        match.model = match.model or model
        match.agreements += [self._compare(output, match.fit) for output in model.outputs]
        self._free = [other for other in self._free if other is not model]

    def _agrees(self, model: RModel, fit: Fit) -> bool:
        return _is_alike(model, fit) and self._compare(_main_output(model), fit).ok

    def _pair(self, *, only_alike: bool) -> None:
        """The closest pairs first. Two of ours share one of R's only if none is left."""
        waiting = [m for m in self.matches if m.model is None]
        if not only_alike:
            waiting = [m for m in waiting if not self._is_listed(m) or self._has_twin(m)]
        ranked = sorted(
            (
                (self._closeness(model, match.fit), match, model)
                for match in waiting
                for model in self.printout.models
                if _is_alike(model, match.fit) or not only_alike
                if _shares_variables(model, match.fit) or len(self.printout.models) == 1
            ),
            key=lambda entry: entry[0],
            reverse=True,
        )
        for may_share in (False, True):
            for _, match, model in ranked:
                if match.model is None and (may_share or model in self._free):
                    self._assign(match, model)

    def _is_listed(self, match: Match) -> bool:
        """Whether R shows this very model, if only in a table."""
        fit = match.fit
        listed = (formula for output in self.printout.loose for formula in output.formulas)
        return bool(match.agreements) or any(
            same_terms(read_terms(formula, fit), fit.frame.terms) for formula in listed
        )

    def _has_twin(self, match: Match) -> bool:
        return any(self._compare(_main_output(model), match.fit).ok for model in self._free)

    def _closeness(self, model: RModel, fit: Fit) -> tuple[float, ...]:
        agreement = self._compare(_main_output(model), fit)
        share = 1 - agreement.differences / len(agreement.rows) if agreement.rows else 0
        theirs = read_terms(model.call.formula, fit) if model.call else None
        overlap = 0.0
        if theirs:
            first, second = _variables(theirs), _variables(fit.frame.terms)
            overlap = len(first & second) / max(len(first | second), 1)
        family = model.call.arguments.get("family", "gaussian") if model.call else ""
        return agreement.ok, overlap, family.strip("\"'").startswith(fit.family.name), share

    def _place(self, output: Output) -> bool:
        """Give an output that names no model to the fit that it is of, if there is one."""
        if len(output.formulas) > 1:
            return self._place_comparison(output)
        found = [
            (self._compare(output, m.fit), m) for m in self.matches if self._may_own(m, output)
        ]
        if not found:
            return False
        agreement, match = min(found, key=lambda pair: (not pair[0].ok, pair[0].differences))
        is_others = any(_may_be_of(output, model, match.fit) for model in self._free)
        if match.ok and not agreement.ok and (is_others or self._has_sibling(output, match)):
            return False
        match.agreements.append(agreement)
        return True

    def _may_own(self, match: Match, output: Output) -> bool:
        if output.rows:
            is_models = match.model is not None and _may_be_of(
                output, match.model, match.fit, False
            )
            return is_models or _resembles(output, match.fit)
        agreed = any(row.ok for row in self._compare(output, match.fit).rows)
        return agreed or len(output.figures) == len(self.matches) == 1

    def _has_sibling(self, output: Output, match: Match) -> bool:
        """Whether the fit has a better row in this table of criteria."""
        return any(
            other.line == output.line and self._compare(other, match.fit).ok
            for other in self.printout.loose
        )

    def _place_comparison(self, output: Output) -> bool:
        """`anova(a, b)`. A smaller model that we were not given is fitted from a larger one."""
        names = output.command.unnamed if output.command else ()
        owners = [
            self._owner(formula, names[place] if place < len(names) else None)
            for place, formula in enumerate(output.formulas)
        ]
        largest = max(filter(None, owners), key=lambda match: match.fit.rank, default=None)
        if largest is None:
            return False
        fits = [
            owner.fit if owner else submodel(largest.fit, formula)
            for owner, formula in zip(owners, output.formulas, strict=True)
        ]
        if not all(fits):
            return False
        agreement = compare_output(output, list(filter(None, fits)), self.tolerance)
        if largest.ok and not agreement.ok:
            theirs = [model.call.formula for model in self._free if model.call]
            terms = largest.fit.frame.terms
            if any(same_terms(read_terms(formula, largest.fit), terms) for formula in theirs):
                return False
        # A difference is laid to a model that is already known to differ.
        chosen = next((m for m in owners if m and not m.ok), largest)
        for owner in dict.fromkeys(filter(None, owners)):
            (owner.agreements if owner is chosen else owner.shared).append(agreement)
        return True

    def _owner(self, formula: str, name: str | None) -> Match | None:
        alike = [
            match
            for match in self.matches
            if same_terms(read_terms(formula, match.fit), match.fit.frame.terms)
            or (match.model and match.model.call and match.model.call.formula == formula)
        ]
        named = (match for match in alike if match.model and match.model.name == name)
        return next(named, alike[0] if alike else None)


def submodel(fit: Fit, formula: str) -> Fit | None:
    """The fit of R's formula on the same rows, if this one has all its terms."""
    theirs, ours = read_terms(formula, fit), fit.frame.terms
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


def _main_output(model: RModel) -> Output:
    return max(model.outputs, key=lambda output: (bool(output.call), len(output.figures)))


def _variables(terms: Terms) -> set[str]:
    return {plain(f"`{name}`") for name in names_in(terms.tree)}


def _is_alike(model: RModel, fit: Fit) -> bool:
    """Whether it has the fit's response and terms, whatever its figures."""
    formula = model.call.formula if model.call else None
    if (theirs := read_terms(formula, fit)) and not theirs.written:
        return same_terms(theirs, fit.frame.terms)
    # A '.' stood for the columns of R's data, which need not be ours.
    if theirs and plain(theirs.response) != plain(fit.frame.terms.response):
        return False
    return _resembles(_main_output(model), fit)


def _shares_variables(model: RModel, fit: Fit) -> bool:
    theirs, ours = read_terms(model.call.formula, fit) if model.call else None, fit.frame.terms
    if theirs:
        return not _variables(theirs).isdisjoint(_variables(ours))
    owners = _owners(_main_output(model), ours)
    return any(None not in key for key in owners) or _is_alike(model, fit)


def _owners(output: Output, terms: Terms) -> Iterator[frozenset[str | None]]:
    """The variables behind each row."""
    labels = {plain(term.label): frozenset(term.variables) for term in terms.terms}
    for row in output.rows:
        if plain(row) in labels:
            yield labels[plain(row)]
        elif parts_of(row)[-1] not in _NOT_TERMS:
            yield frozenset(variable_of(part, terms.predictors) for part in parts_of(row))


def _has_rows_of(output: Output, terms: Terms) -> bool:
    if output.formulas:
        return False
    if output.response and plain(output.response) != plain(terms.response):
        return False
    return set(_owners(output, terms)) == {frozenset(term.variables) for term in terms.terms}


def _resembles(output: Output, fit: Fit) -> bool:
    if output.formulas:
        return same_terms(read_terms(output.formulas[0], fit), fit.frame.terms)
    terms = fit.frame.terms
    if output.kind in ("anova", "summary.aov") and "NULL" not in output.rows:
        # An lm's table has no row for a term that is wholly aliased.
        estimable = set(fit.design.assign[fit.solution.kept].tolist())
        terms = terms.keep(term for place, term in enumerate(terms.terms, 1) if place in estimable)
    return _has_rows_of(output, terms) or output.rows == coefficient_names(fit)


def _may_be_of(output: Output, model: RModel, fit: Fit, resembles_fit: bool = True) -> bool:
    """Whether an output could be of that model of R's."""
    if resembles_fit and (not output.rows or _is_alike(model, fit)):
        return True
    theirs = read_terms(model.call.formula, fit) if model.call else None
    if theirs and output.formulas:
        return same_terms(read_terms(output.formulas[0], fit), theirs)
    return theirs is not None and _has_rows_of(output, theirs)
