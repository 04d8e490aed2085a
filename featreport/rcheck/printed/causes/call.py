"""Causes in the call: the formula, the family, the event, weights and offsets."""

from collections.abc import Iterator

import numpy as np

from featreport.core.errors import FeatreportError, spoken
from featreport.formula.language.deparse import deparse, quote_name, quote_text
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Call, Node, names_in
from featreport.models.kinds.links import LINKS
from featreport.models.kinds.registry import resolve_kind
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change, Port
from featreport.rcheck.printed.names import in_our_words, plain, term_key, with_variables

_COMMON_FAMILIES = (
    *("gaussian", "binomial", "quasibinomial", "poisson", "quasipoisson", "negbin", "Gamma"),
    *('Gamma(link = "log")', "inverse.gaussian"),
)


def formula_shown(evidence: Evidence) -> Iterator[Change]:
    theirs, fit = in_our_words(evidence.formula, evidence.fit), evidence.fit
    if theirs is None:
        return
    ours = fit.frame.terms
    first, second = (
        {term_key(t.variables): t.label for t in each.terms} for each in (theirs, ours)
    )
    if theirs.written:  # its '.' stood for R's columns, which only the coefficients show
        shown = " ".join(map(plain, evidence.main.rows))
        first = {key: label for key, label in first.items() if all(v in shown for v in key)}
        theirs = theirs.keep(term for term in theirs.terms if term.label in first.values())
    more = [label for key, label in first.items() if key not in second]
    fewer = [label for key, label in second.items() if key not in first]
    more += [label for label in theirs.offsets if label not in ours.offsets]
    fewer += [label for label in ours.offsets if label not in theirs.offsets]
    facts = [f"has {spoken(more)}"] if more else []
    facts += [f"lacks {spoken(fewer)}"] if fewer else []
    if plain(theirs.response) != plain(ours.response):
        facts.append(f"has the response {theirs.response}")
    if theirs.intercept != ours.intercept:
        facts.append("has an intercept" if theirs.intercept else "has no intercept")
    if not facts and list(first) != list(second):
        facts.append("has the terms in another order, which changes a sequential ANOVA")
    if facts:
        written = with_variables(theirs.tree, {plain(k): v for k, v in ours.variables.items()})
        formula = deparse(written, exact=True)
        yield Change("(formula)", f"R's formula {spoken(facts)}.", formula=formula)


def family_shown(evidence: Evidence) -> Iterator[Change]:
    if not (evidence.call or evidence.arguments):
        return
    given = evidence.arguments
    if change := _family_change(evidence, given.get("family"), given.get("link")):
        yield change


def _family_change(evidence: Evidence, family: str | None, link: str | None) -> Change | None:
    ours = evidence.fit.family
    try:
        theirs = resolve_kind(family, link).family
    except FeatreportError:
        return None
    if (theirs.name, theirs.link, theirs.variance_name) == (
        ours.name,
        ours.link,
        ours.variance_name,
    ):
        return None
    reason = f"R's family is {theirs}, and yours is {ours}."
    if theirs.link != ours.link and (theirs.name, theirs.variance_name) == (
        ours.name,
        ours.variance_name,
    ):
        reason = f"R's link is {theirs.link}, and yours is {ours.link}."
    arguments: dict[str, str | None] = {"family": family, "link": link, "variance": None}
    if not theirs.is_binomial:
        arguments["event"] = None
    return Change("(family)", reason, arguments)


def arguments_shown(evidence: Evidence) -> Iterator[Change]:
    if not evidence.call:
        return
    ours = Port.of(evidence.fit).arguments
    for name in ("weights", "offset", "subset"):
        theirs, given = evidence.arguments.get(name), ours.get(name)
        if theirs and not (isinstance(given, str) and given == theirs):
            yours = "none" if given is None else given if isinstance(given, str) else "an array"
            reason = f"R's call has {name} = {theirs}, and yours has {yours}."
            # Yours may hold the same values under another name.
            yield Change(f"({name})", reason, {name: theirs}, is_plain=_is_plain(evidence, name))
        # R's data may have been cut down beforehand.
        elif not theirs and given is not None and name != "subset":
            yield Change(f"({name})", f"R's call has no {name}.", {name: None})
    if contrasts := evidence.arguments.get("contrasts"):
        labels = {plain(label): label for label in evidence.fit.frame.terms.predictors}
        for name, kind in contrasts.items():
            if label := labels.get(plain(name)):
                reason = f"R's call gives {name} the contrasts {kind}."
                yield Change(plain(name), reason, variable=f"C(factor({label}), {kind})")
    for name in ("epsilon", "maxit", "start", "tol"):
        if name in evidence.arguments and evidence.arguments[name] != ours.get(name):
            value = evidence.arguments[name]
            reason = f"R's call has {name} = {value}."
            yield Change(f"({name})", reason, {name: value}, is_plain=False)


def _is_plain(evidence: Evidence, argument: str) -> bool:
    """Whether R's use of the argument is news, even if we cannot refit with it."""
    if argument == "subset":
        return evidence.rows != evidence.fit.nobs
    return getattr(evidence.fit.frame, argument) is None or not _is_unknown(evidence, argument)


def _is_unknown(evidence: Evidence, argument: str) -> bool:
    try:
        names = names_in(parse(evidence.arguments[argument]))
    except FeatreportError:
        return True
    return any(name not in evidence.fit.frame.data for name in names)


def event_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    fit = evidence.fit
    event, left = fit.response.event, fit.frame.terms.left
    if event:
        for label in (*event.others, *(event.classes if event.is_merged else ())):
            reason = f'R\'s model predicts "{label}", and yours predicts "{event.label}".'
            yield [Change("(event)", reason, {"event": label})]
    elif len(fit.classes) == 2:
        first, second = fit.classes
        reason = f'R\'s model predicts "{first}", and yours predicts "{second}".'
        written = f"relevel(factor({deparse(left, exact=True)}), {quote_text(second)})"
        yield [Change(plain(deparse(left)), reason, variable=written)]
    elif fit.family.is_binomial and isinstance(left, Call) and left.function == "cbind":
        swapped = Call("cbind", left.arguments[::-1], left.keywords[::-1])
        reason = "R's model counts the other outcome as the event."
        yield [Change(plain(deparse(left)), reason, variable=deparse(swapped, exact=True))]


def family_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    """Where R's output does not name the family, or the call held it in a variable."""
    try:
        resolve_kind(evidence.arguments.get("family"))
        if evidence.call or evidence.arguments:
            return
    except FeatreportError:
        pass
    name = evidence.fit.family.name
    for family, link in (*((name, link) for link in LINKS), *((f, None) for f in _COMMON_FAMILIES)):
        if change := _family_change(evidence, family, link):
            yield [change]


def weight_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    """Where R's call is not shown, or names something that the data lacks."""
    forms = {"weights": ("{}", "1/{}", "1/{}^2"), "offset": ("log({})", "{}")}
    for name in forms:
        if not evidence.call and getattr(evidence.fit.frame.options, name) is not None:
            yield [Change(f"({name})", f"R's model has no {name}.", {name: None})]
    unknown = [name for name in forms if not evidence.call or _is_unmet(evidence, name)]
    for column, values in evidence.columns() if unknown else ():
        if isinstance(values, np.ndarray) and column != evidence.fit.frame.terms.response:
            for name in unknown:
                for text in (form.format(quote_name(column)) for form in forms[name]):
                    yield [Change(f"({name})", f"R's model has {name} = {text}.", {name: text})]


def _is_unmet(evidence: Evidence, name: str) -> bool:
    ours = getattr(evidence.fit.frame.options, name)
    theirs = evidence.arguments.get(name)
    if name == "offset" and evidence.terms and evidence.terms.offsets:
        return not evidence.fit.frame.terms.offsets
    try:
        return theirs is not None and not (isinstance(ours, Node) and ours == parse(theirs))
    except FeatreportError:
        return True
