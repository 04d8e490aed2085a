"""What must stand beneath a table of models for its figures to be read rightly."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from featreport.comparison.comparability import why_not_as_fitted
from featreport.core.arrays import Bools
from featreport.core.errors import listing, spoken
from featreport.core.tables import MISSING
from featreport.models.cautions import cautions_of_estimates, overdispersed
from featreport.models.coefficients import Coefficients
from featreport.models.fit import Fit
from featreport.reporting.folding import shorten
from featreport.reporting.tables.columns import Column
from featreport.reporting.tables.layout import DAGGER, Layout, covariance_name

AFTER_SELECTION = (
    "These rows also chose the terms, so the usual p-values and intervals would overstate the "
    "evidence, and are left out."
)


def notes_on(layout: Layout, said: str = "") -> str:
    """A caution that the page has `said` already is not repeated."""
    fits = [column.fit for column in layout.columns]
    sentences = (
        *_what(layout),
        *_scale(layout),
        *_events(fits),
        *_how(layout),
        *_marks(layout),
        *_cautions(layout, said),
        *_figures(layout),
    )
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


def _scale(layout: Layout) -> Iterator[str]:
    """Where the models differ in their response or their link, the foot has a row for it."""
    responses = {column.response for column in layout.columns}
    events = {column.fit.response.event for column in layout.columns}
    is_named = len(events) == 1 and responses == {event and event.response for event in events}
    if len(responses) == 1 and not is_named:
        yield f"The response is {shorten(responses.pop())}."
    by_scale: dict[str, list[str]] = {}
    for column in layout.columns:
        family = column.fit.family
        if not layout.is_ratio(column) and not family.predicts_on_response_scale:
            by_scale.setdefault(family.scale_name(column.response), []).append(column.name)
    for scale, names in by_scale.items():
        which = "" if len(names) == len(layout.columns) else f" of {spoken(names)}"
        yield f"Coefficients{which} are changes in {scale}."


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
    yield from _by_column(layout, lambda table: _corrections(layout, table))
    if layout.stars:
        levels = enumerate(sorted(layout.stars, reverse=True), 1)
        yield ", ".join(f"{'*' * count} p < {level:g}" for count, level in levels) + "."


def _corrections(layout: Layout, table: Coefficients) -> Iterator[str]:
    """Where the errors are not R's, or should not be; and where a test and an interval disagree."""
    fit = table.fit
    if fit.was_searched:
        return
    if fit.overdispersion and not fit.covariance.recipe:
        ignored = "" if fit.other_covariance else " These errors and tests take no account of that."
        is_crude = any(column.is_crude and table in column.tables for column in layout.columns)
        found = overdispersed(fit.family, fit.overdispersion)
        yield ("The counts are overdispersed." if is_crude else found) + ignored  # each has its own
    if safer := fit.covariance.safer:
        yield safer.doubt
        is_tested = ~np.isnan(table.std_error)
        if names := _shown(layout, table, table.is_jackknifed & is_tested):
            is_all = not _shown(layout, table, ~table.is_jackknifed & is_tested)
            which = "shown" if is_all else f"of {names}"
            yield f"So the errors, intervals and tests {which} leave out each cluster in turn."
        if names := _shown(layout, table, table.is_jackknifed & ~is_tested):
            yield f"Too few clusters bear on {names} for any test."
    if names := _shown(layout, table, table.is_lone):
        yield f"A row of leverage 1 leaves no robust error for {names}."
    has_tests = layout.stars or "p_value" in layout.statistics
    if has_tests and (names := _shown(layout, table, table.is_disputed)):
        yield (
            f"For {names}, the p-value, which is Wald's, and the interval disagree. The interval "
            "is the better guide."
        )


def _shown(layout: Layout, table: Coefficients, chosen: Bools) -> str:
    """The names of those chosen coefficients that have a row."""
    rows = {row.name for rows in layout.terms if not layout.is_folded(rows) for row in rows}
    names, columns = table.fit.coefficient_names, table.fit.design.columns
    places = [at for at in np.flatnonzero(chosen) if columns[at % len(columns)] in rows]
    return spoken([shorten(names[at], 60) for at in places])


def _by_column(layout: Layout, sentences: Callable[[Coefficients], Iterable[str]]) -> Iterator[str]:
    """Each sentence once, after the names of its models unless it holds for them all."""
    models = {column.tables[0]: column for column in reversed(layout.columns)}
    owners: dict[str, dict[str, None]] = {}
    for column in reversed(models.values()):
        for sentence in (each for table in column.tables for each in sentences(table)):
            owners.setdefault(sentence, {})[_model_name(column)] = None
    by_models: dict[str, list[str]] = {"": []}
    for sentence, names in owners.items():
        subject = "" if len(names) == len(models) else f"{spoken(list(names))}: "
        by_models.setdefault(subject, []).append(sentence)
    return (subject + " ".join(each) for subject, each in by_models.items() if each)


def _model_name(column: Column) -> str:
    """A multinomial model's columns add their class to it."""
    return column.name.rpartition(": ")[0] if len(column.fit.classes) > 2 else column.name


def _marks(layout: Layout) -> Iterator[str]:
    entries = [(column, entry) for column, entry in layout.shown if entry]
    if len(entries) < len(layout.shown):
        yield f"A dash ({MISSING}) means not in model, or not in this form."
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


def _cautions(layout: Layout, said: str) -> Iterator[str]:
    def of_model(table: Coefficients) -> Iterator[str]:
        fit = table.fit
        if fit.has_diverged:
            yield "The model did not converge, so its figures cannot be trusted."
        elif fit.is_separated:
            yield "The model predicts some rows perfectly, so some estimates are really infinite."
            if names := _shown(layout, table, table.is_unbounded):
                yield f"For {names}, the table shows only where the iteration stopped."
        elif fit.is_exact:
            yield "The model fits exactly, so its errors and tests mean nothing."
        else:
            yield from (
                f"Warning: {text.rstrip('.')}." for text in fit.warnings if text not in said
            )
        yield from (shorten(text, 600) for text in cautions_of_estimates(fit) if text not in said)

    return _by_column(layout, of_model)


def _figures(layout: Layout) -> Iterator[str]:
    """Figures at the foot that stand side by side, but cannot rank the models."""
    criteria = [key for key in ("aic", "bic") if key in layout.figure_keys]
    fits = [c.fit for c in layout.columns if np.isfinite(c.figures.get("aic", np.nan))]
    if criteria and len(fits) > 1 and (cause := why_not_as_fitted(fits, criteria[0])):
        yield shorten(cause, 400) + (" The same goes for BIC." if len(criteria) > 1 else "")
