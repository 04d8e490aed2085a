"""The content of the JSON and LaTeX forms of a report, which hold models and no prose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from featreport.comparison.result import Comparison
from featreport.core.errors import silenced
from featreport.core.results import Result
from featreport.models.fit import Fit
from featreport.models.identifiers import Identifiers
from featreport.reporting.outline import MOST_FITS_IN_FULL, Entry, named, r_code
from featreport.reporting.privacy import for_sharing, record_without
from featreport.reporting.sections.comparison import model_key
from featreport.reporting.sections.diagnosis import overturning
from featreport.reporting.sections.model_table import MOST_ABREAST, short_names, side_by_side
from featreport.reporting.sections.selections import chosen_fit
from featreport.reporting.sections.study import distinct_fits
from featreport.reporting.tables.table import ModelTable
from featreport.selection.result import Selection
from featreport.selection.study.result import Study


@silenced()
def _models(heading: str | None, result: Result) -> list[tuple[str | None, Fit]]:
    if isinstance(result, Comparison):
        return list(result.fits.items())
    if isinstance(result, Study):
        return list(distinct_fits(result).items())
    fit = chosen_fit(result) if isinstance(result, Selection) else getattr(result, "fit", result)
    return [(heading, fit)] if isinstance(fit, Fit) else []


def entry_records(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    checked = _checked(entries)
    return [
        _record(*entry) | ({"checks": checked[id(entry[1])]} if id(entry[1]) in checked else {})
        for entry in entries
    ]


@silenced()
def _checked(entries: Sequence[Entry]) -> dict[int, str]:
    """By `id`, for the fits whose page would have checks that overturn a test."""
    fits = [result for _, result in entries if isinstance(result, Fit)]
    found = {id(fit): overturning(fit) for fit in fits if len(fits) <= MOST_FITS_IN_FULL}
    return {key: text for key, text in found.items() if text}


def _record(heading: str | None, result: Result) -> dict[str, Any]:
    """The result's own record, with what a page may leave out: every coefficient, and R code.

    Like the page, it lists no IDs.
    """
    record = {"heading": heading, "type": type(result).__name__, **for_sharing(result)._record()}
    if fits := named(_models(None, result)):
        record["r_code"] = r_code(fits)
        if "coefficients" not in record:
            record["models"] = fits
    if ids := Identifiers.of(result):
        record = record_without(record, ids) | {"levels_not_listed": list(ids.levels)}
    return record


def latex_tables(entries: Sequence[Entry], title: str | None) -> list[dict[str, Any]]:
    """Tables for each comparison and study, and then for all the single models together."""
    groups = [entry for entry in entries if isinstance(entry[1], Comparison | Study)]
    singles = [pair for entry in entries if entry not in groups for pair in _models(*entry)]
    tables = [
        table
        for heading, result in groups
        for table in _tables(heading or title, named(_models(heading, result)))
    ]
    tables += [
        {"caption": h or made.title, "block": made.block, "key": ()}
        for h, made in entries
        if isinstance(made, ModelTable)
    ]
    return [*tables, *_tables(title, named(singles), _checked(entries))]


def _tables(
    caption: str | None, fits: dict[str, Fit], checked: Mapping[int, str] = frozendict()
) -> Iterator[dict[str, Any]]:
    models = list(zip(short_names(fits), fits, fits.values(), strict=True))
    for start in range(0, len(models), MOST_ABREAST):
        some = models[start : start + MOST_ABREAST]
        labels, _, shown = zip(*some, strict=True)
        block = side_by_side(shown, labels)
        notes = [f"{label}: {checked[id(fit)]}" for label, _, fit in some if id(fit) in checked]
        yield {
            "caption": caption,
            "block": replace(block, note=" ".join([block.note, *notes])),
            "key": [(model[0], model_key(*model, with_family=False)) for model in some],
        }
