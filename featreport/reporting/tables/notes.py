"""What must stand beneath a table of models for its figures to be read rightly."""

from collections.abc import Iterator, Sequence

import numpy as np

from featreport.core.errors import listing, spoken
from featreport.core.tables import MISSING
from featreport.models.fit import Fit
from featreport.reporting.folding import shorten
from featreport.reporting.tables.layout import DAGGER, Layout, covariance_name

AFTER_SELECTION = (
    "These rows also chose the terms, so the usual p-values and intervals would overstate the "
    "evidence, and are left out."
)


def notes_on(layout: Layout) -> str:
    fits = [column.fit for column in layout.columns]
    sentences = (*_what(layout), *_events(fits), *_how(layout), *_marks(layout), *_troubles(layout))
    return " ".join(dict.fromkeys(sentences))


def _what(layout: Layout) -> Iterator[str]:
    if layout.is_spread:
        return
    names = {c.ratio_name if layout.is_ratio(c) else "coefficient" for c in layout.columns}
    figure = f"the {names.pop()}" if len(names) == 1 else "an estimate"
    words = {"interval": f"{100 * layout.level:g}% interval", "std_error": "standard error"}
    beside = [words[key] for key in layout.statistics if key in words]
    if all(column.fit.was_searched for column in layout.columns):
        beside = []
    yield f"Each cell has {figure}" + (
        f", with its {spoken(beside)} in parentheses." if beside else "."
    )
    if crude := [column.name for column in layout.columns if column.is_crude]:
        subject = f"{spoken(crude)}: each" if any(crude) else "Each"
        yield f"{subject} variable is fitted by itself, on the same rows."


def _events(fits: Sequence[Fit]) -> Iterator[str]:
    """The event or the baseline class, if the models share one."""
    first, *others = (fit.response.event for fit in fits)
    if all(fit.frame.weights is not None for fit in fits):
        yield "Rows are weighted."
    if fits[0].classes and all(fit.classes[:1] == fits[0].classes[:1] for fit in fits):
        yield shorten(f"Each class is compared with {fits[0].classes[0]}.", 200)
    elif first is not None and all(event == first for event in others):
        yield shorten(f"The event is {first.response} = {first.label}.", 200)


def _how(layout: Layout) -> Iterator[str]:
    tested = [column for column in layout.columns if not column.fit.was_searched]
    if searched := [column.name for column in layout.columns if column.fit.was_searched]:
        yield f"{spoken(searched)}: {AFTER_SELECTION}" if tested else AFTER_SELECTION
    if not tested or not (layout.statistics or layout.stars):
        return
    if len(names := set(map(covariance_name, layout.columns))) == 1:
        yield f"Standard errors are {names.pop()}."
    if "interval" in layout.statistics:
        profiled = [column.name for column in tested if column.is_profiled]
        if profiled:
            which = "" if len(profiled) == len(tested) else f" of {spoken(profiled)}"
            yield f"Intervals{which} are from the profile likelihood."
        elif any(column.fit.kind.profiles_intervals for column in tested):
            yield "Intervals are Wald's."
    for covariance in (fit.covariance for column in tested for fit in column.fits):
        if covariance.safer and "corrected_p" in layout.statistics:
            how = (
                "leave out each cluster"
                if layout.columns[0].fit.design.coded
                else "allow for few clusters"
            )
            yield f"Go by the corrected p-values: they {how}."
        elif covariance.safer:
            yield covariance.safer.doubt
    if layout.stars:
        levels = enumerate(sorted(layout.stars, reverse=True), 1)
        yield ", ".join(f"{'*' * count} p < {level:g}" for count, level in levels) + "."


def _marks(layout: Layout) -> Iterator[str]:
    entries = [(column, entry) for column, entry in layout.shown if entry]
    if len(entries) < len(layout.shown):
        yield f"A dash ({MISSING}) means not in model, or not in this form."
    if any(entry.row.column is not None and np.isnan(entry.estimate) for _, entry in entries):
        yield "An aliased column is in the model, but others determine it, so it has no estimate."
    others = [(column, entry) for column, entry in entries if not entry.compares]
    if any(layout.is_ratio(column) for column, _ in others):
        yield f"{DAGGER} The exponential of a coefficient that does not compare two conditions."
    if "ratio" in layout.statistics:
        yield "Intervals are of the ratio."
        if any(entry.row.term_key for _, entry in others):
            yield "Only a main effect that can change alone, from a baseline, has a ratio."
    terms = {entry.row.term_key for column in layout.columns for entry in column.entries}
    products = [term for term in terms if len(term) > 1]
    if any(
        rows[0].term_key < term for rows in layout.terms if rows[0].term_key for term in products
    ):
        yield "The own estimate of a term that interacts holds at the zero or baseline of the rest."
    shown = {rows[0].term_key for rows in layout.terms}
    adjusting = (entry.row for c in layout.columns if not c.is_crude for entry in c.entries)
    if hidden := dict.fromkeys(
        r.heading for r in adjusting if r.term_key and r.term_key not in shown
    ):
        yield f"Also fitted, but not shown: {listing(hidden, 12)}."


def _troubles(layout: Layout) -> Iterator[str]:
    for column in layout.columns:
        subject = "The multinomial model" if column.fit.classes else column.name or "The model"
        if any(fit.has_diverged for fit in column.fits):
            yield f"{subject} did not converge, so its figures cannot be trusted."
        elif any(fit.is_separated for fit in column.fits):
            yield f"{subject} predicts some rows perfectly, so some estimates are really infinite."
