"""Coefficients as tables: one model in full, or several side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools
from featreport.core.errors import listing
from featreport.core.glossary import statistic
from featreport.core.tables import MISSING, Table, decimals_for, format_statistic
from featreport.formula.design.coding import Coding, column_names, term_width
from featreport.formula.language.syntax import Call, names_in, walk
from featreport.formula.values import Factor
from featreport.models.cautions import trusted_tests
from featreport.models.criteria import fit_information
from featreport.models.fit import Fit
from featreport.reporting.content import Block, Fold, RowStyle, Tabulation
from featreport.reporting.folding import folded_table, shorten

ALIASED = "aliased"
AFTER_SELECTION = (
    "These rows also chose the terms, so the usual p-values and intervals would overstate the "
    "evidence, and are left out."
)
MOST_ABREAST = 6
_AGAINST_A_BASELINE = ("treatment", "SAS")
_BASES = {"poly", "polym", "ns", "bs"}
_LONGEST_HEADER = 28
_MOST_COEFFICIENTS = 24
_MOST_IN_ORDER = 48  # with more coefficients than this, the strongest go first
_ALIASED_NOTE = "An aliased column is in the model, but others determine it, so it has no estimate."


def is_formula(name: str, fit: Fit) -> bool:
    """Whether a model goes by its formula, however that was spaced, and not by a given name."""
    return name.replace(" ", "").startswith(f"{fit.frame.terms.response}~".replace(" ", ""))


def short_names(fits: Mapping[str, Fit]) -> list[str]:
    """What to call each model above a column: its name, or its number if names are unwieldy."""
    if all(
        len(name) <= _LONGEST_HEADER and not is_formula(name, fit) for name, fit in fits.items()
    ):
        return list(fits)
    return [f"({number})" for number in range(1, len(fits) + 1)]


def _shared_places(fits: Sequence[Fit]) -> int | None:
    """Decimal places that suit every coefficient, unless their scales lie too far apart."""
    errors = np.concatenate([fit.standard_errors for fit in fits])
    errors = errors[np.isfinite(errors)]
    if not errors.size or errors.max() > 1e4 * errors.min():
        return None
    return max(decimals_for(errors.min(), 2), decimals_for(float(np.median(errors)), 3))


def _rounded(places: int | None, error: float, *values: float) -> list[str]:
    """The values to the shared places, or else to the third digit of their standard error."""
    if not 1e-6 <= error < 1e9 or not all(abs(value) < 1e10 for value in values):
        return [format_statistic("estimate", value) for value in values]
    places = decimals_for(error, 3) if places is None else places
    return [f"{value:z.{places}f}" for value in values]


def _baselines(fit: Fit) -> list[str]:
    """For each factor in treatment coding, the level that the others are measured against."""
    found = {}
    for part in (part for coding in fit.design.codings for part in coding):
        factor = fit.frame.values[part.label]
        if (
            isinstance(factor, Factor)
            and part.contrast
            and part.contrast.kind in _AGAINST_A_BASELINE
        ):
            level = factor.levels[part.contrast.base if part.contrast.kind == "treatment" else -1]
            found[part.label] = shorten(f"{part.label} = {level}", 60)
    return list(found.values())


def has_ratio(fit: Fit) -> Bools:
    """For each coefficient, whether its exponential compares two sets of conditions.

    That takes a main effect which can change alone: a plain number, or a level against a baseline.
    """
    variables = fit.frame.terms.variables
    sources = Counter(frozenset(names_in(variables[label])) for label in fit.frame.terms.predictors)

    def compares(part: Coding) -> bool:
        node = variables[part.label]
        if part.contrast:
            return part.contrast.kind in _AGAINST_A_BASELINE
        functions = {
            each.function.rpartition("::")[2] for each in walk(node) if isinstance(each, Call)
        }
        return not functions & _BASES and sources[frozenset(names_in(node))] == 1

    terms = [len(coding) == 1 and compares(coding[0]) for coding in fit.design.codings]
    widths = [term_width(coding) for coding in fit.design.codings]
    columns = np.repeat(terms, widths).astype(bool) & bool(fit.family.ratio_key)
    return np.tile(columns, fit.response.equations)


def format_ratio(logarithm: float) -> str:
    with np.errstate(over="ignore"):
        ratio = float(np.exp(logarithm))
    if abs(logarithm) < 0.005:  # a small unit would otherwise read 1.000 whatever its effect
        return f"{ratio:.{min(9, max(3, decimals_for(logarithm, 2)))}f}"
    return f"{ratio:.3f}" if 0.01 <= ratio < 1000 else f"{ratio:.3g}".replace("inf", "Inf")


def fit_figures(fit: Fit) -> dict[str, float]:
    """The figures of the whole model that suit its family."""
    summary, family = fit.summary(), fit.family
    figures = {"nobs": fit.nobs, "r_squared": summary.r_squared, **fit.kind.figures(summary)}
    if family.has_likelihood:
        figures |= {name: fit_information(name, fit) for name in ("aic", "bic")}
    return figures


def coefficient_table(fit: Fit) -> list[Block]:
    """One model's estimates, intervals and tests. A searched model has only the first."""
    if not fit.design.columns:
        return []
    fit, ratios = fit.allowing_for_dispersion(), has_ratio(fit)
    ratio = [str(fit.family.ratio_key)] if ratios.any() else []
    test = "z_value" if fit.covariance.df == np.inf else "t_value"
    keys = ("term", "estimate", "std_error", test, "p_value", *ratio, "interval")
    figures, ends = fit.summary().table, fit.covariance.intervals(fit.estimates, 0.95)
    places, rows = _shared_places([fit]), []
    for j, name in enumerate(fit.coefficient_names):
        estimate, error, size, p_value = figures[j]
        if np.isnan(estimate):
            rows.append((shorten(name), ALIASED, *[""] * (len(keys) - 2)))
            continue
        cells = _rounded(places, error, estimate, error)
        cells += [format_statistic(test, size), format_statistic("p_value", p_value)]
        if ratios[j]:
            centre, low, high = map(format_ratio, (estimate, *ends[j]))
            cells += [centre, f"{low} to {high}" if np.isfinite(error) else MISSING]
        elif ratio:
            cells += ["", ""]
        else:
            cells += [" to ".join(_rounded(places, error, *ends[j])) if error >= 0 else MISSING]
        rows.append((shorten(name), *cells))
    notes = [*_events([fit])]
    if fit.covariance.safer and not fit.was_searched:
        keys += ("corrected_p",)
        corrected = (format_statistic("p_value", p) for p in trusted_tests(fit)[1])
        rows = [(*row, cell) for row, cell in zip(rows, corrected, strict=True)]
        notes.append("Go by the corrected p-values: they allow for few clusters.")
    if baselines := _baselines(fit):
        notes.append(f"Baselines: {listing(baselines, 8)}.")
    if len(rows) > _MOST_IN_ORDER:
        rows = [rows[j] for j in np.argsort(-abs(figures[:, 2]), kind="stable")]
        notes.append("The strongest come first.")
    if fit.was_searched:
        shown = [keys.index(key) for key in ("term", "estimate", *ratio)]
        keys, rows = (
            tuple(keys[at] for at in shown),
            [tuple(row[at] for at in shown) for row in rows],
        )
        notes.append(AFTER_SELECTION)
    elif fit.covariance.name:
        notes.append(f"Standard errors, tests and intervals are {fit.covariance.name}.")
    elif fit.kind.profiles_intervals:
        of_ratio = " of the ratio" if ratio else ""
        notes.append(f"These are Wald intervals{of_ratio}; confint() gives profile intervals.")
    if ratio and not ratios[fit.coefficient_terms > 0].all():
        notes.append("Only a main effect that can change alone, from a baseline, has a ratio.")
    if fit.rank < len(rows):
        notes.append(_ALIASED_NOTE)
    headers = tuple(statistic(key).label for key in keys)
    table = Table(headers, tuple(rows), (False, *[True] * (len(keys) - 1)), keys)
    top = _MOST_COEFFICIENTS if len(rows) > _MOST_IN_ORDER else len(rows)
    return folded_table(Tabulation(table, " ".join(notes)), top, "coefficient")


def _events(fits: Sequence[Fit]) -> list[str]:
    """A note that names the event or the baseline class, if the models share one."""
    if fits[0].classes and all(fit.classes[:1] == fits[0].classes[:1] for fit in fits):
        return [shorten(f"Each class is compared with {fits[0].classes[0]}.", 200)]
    first, *others = (fit.response.event for fit in fits)
    if first is None or any(event != first for event in others):
        return []
    return [shorten(f"The event is {first.response} = {first.label}.", 200)]


def _shared_names(fits: Sequence[Fit]) -> list[list[str]]:
    """Each model's columns, under the first name that any model gives: `hp:wt` is `wt:hp`."""
    first: dict[frozenset[str], str] = {}
    shared = []
    for fit in fits:
        keys = [
            frozenset(pieces)
            for coding in fit.design.codings
            for pieces in product(
                *(column_names((part,), fit.frame.values) for part in reversed(coding))
            )
        ]
        if fit.response.equations > 1:
            keys = [key | {f"~{name}"} for name in fit.classes[1:] for key in keys]
        shared.append(list(map(first.setdefault, keys, fit.coefficient_names)))
    return shared


def side_by_side(fits: Sequence[Fit], headers: Sequence[str]) -> Tabulation:
    """A column for each model: estimates with standard errors beneath, then its figures."""
    fits = [fit.allowing_for_dispersion() for fit in fits]
    places, own_names = _shared_places(fits), _shared_names(fits)
    columns = [_estimates_and_errors(*pair, places) for pair in zip(fits, own_names, strict=True)]
    names = list(dict.fromkeys(name for each in columns for name in each))
    notes = [*_events(fits), "Standard errors are in parentheses."]
    covariances = [fit.covariance.name or "as in R" for fit in fits]
    if len(set(covariances)) == 1 and fits[0].covariance.name:
        notes.append(f"They are {covariances[0]}.")
    notes += dict.fromkeys(fit.covariance.safer.doubt for fit in fits if fit.covariance.safer)
    if any(fit.was_searched for fit in fits):
        notes.append(
            "A model has none if these rows also chose its terms: they would be too small."
        )
    if len(names) > _MOST_IN_ORDER:
        names = _strongest_first(fits, own_names)
        notes.append("Terms are in order of their smallest p-value.")
    rows: list[tuple[str, ...]] = []
    styles: dict[int, RowStyle] = {}
    for name in sorted(names, key=lambda name: name != "(Intercept)"):
        estimates, errors = zip(*(each.get(name, (MISSING, "")) for each in columns), strict=True)
        rows += [(shorten(name), *estimates), ("", *errors)]
        styles[len(rows) - 1] = "beneath"
    styles[len(rows)] = "ruled"
    for label, cells in (
        ("Response", [shorten(fit.frame.terms.response, _LONGEST_HEADER) for fit in fits]),
        ("Family", [fit.family.name for fit in fits]),
        ("Event", [shorten(fit.event or "", _LONGEST_HEADER) for fit in fits]),
        ("Standard errors", covariances),
        ("Link", [fit.family.link for fit in fits]),
    ):
        if len(set(cells)) > 1:
            rows.append((label, *cells))
    foot = Table.from_frame(pd.DataFrame([fit_figures(fit) for fit in fits]))
    # Beneath the rule a dash would pass for "not in model".
    figures = [["" if cell == MISSING else cell for cell in row] for row in foot.rows]
    rows += zip(foot.headers, *figures, strict=True)
    if any(len(each) < len(names) for each in columns):
        notes.append(f"A dash ({MISSING}) means not in model.")
    if any(fit.rank < len(fit.estimates) for fit in fits):
        notes.append(_ALIASED_NOTE)
    table = Table(("Term", *headers), tuple(rows), (False, *[True] * len(fits)))
    return Tabulation(table, " ".join(notes), styles, ("estimate", "std_error", *foot.keys))


def _strongest_first(fits: Sequence[Fit], names: list[list[str]]) -> list[str]:
    strengths = (abs(fit.summary().table[:, 2]) for fit in fits)
    sizes = pd.concat(map(pd.Series, strengths, names))
    return list(sizes.sort_values(ascending=False, kind="stable").index.unique())


def _estimates_and_errors(
    fit: Fit, names: list[str], places: int | None
) -> dict[str, tuple[str, str]]:
    cells = {}
    for name, estimate, error in zip(names, fit.estimates, fit.standard_errors, strict=True):
        above, beneath = _rounded(places, error, estimate, error)
        beneath = f"({beneath})" if np.isfinite(error) and not fit.was_searched else ""
        cells[name] = (ALIASED, "") if np.isnan(estimate) else (above, beneath)
    return cells


def side_by_side_blocks(fits: Sequence[Fit], headers: Sequence[str]) -> list[Block]:
    """As many models as fit across a page, and folds with the rest."""
    blocks: list[Block] = []
    for start in range(0, len(fits), MOST_ABREAST):
        group = slice(start, start + MOST_ABREAST)
        whole = side_by_side(fits[group], headers[group])
        share = len(fits[group]) / len(fits)
        shown = folded_table(whole, _MOST_COEFFICIENTS, "coefficient", share=share)
        label = f"Models {', '.join(headers[group])}"
        blocks += [Fold(label, tuple(shown), is_overflow=True)] if start else shown
    return blocks
