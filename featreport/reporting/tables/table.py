"""`table`: any models as the one table that a paper needs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.result import Comparison
from featreport.core.errors import (
    FeatreportError,
    check_choice,
    check_integer,
    check_number,
    suggestion,
)
from featreport.core.files import InputMarks
from featreport.core.results import Result
from featreport.models.fit import Fit
from featreport.models.pickled import inputs_of
from featreport.models.summaries import Summary
from featreport.models.univariable import Univariable
from featreport.reporting.content import Script, Tabulation
from featreport.reporting.formats import plain
from featreport.reporting.formats.rendering import render
from featreport.reporting.formats.saving import check_report_path, write_report
from featreport.reporting.tables.columns import Model, columns_of
from featreport.reporting.tables.layout import Layout, merged_terms
from featreport.reporting.tables.notes import notes_on
from featreport.reporting.tables.rows import INTERCEPT, Row
from featreport.selection.result import Selection
lazy from featreport.reporting.formats.word import table_document
lazy from featreport.reporting.outline import r_code

type Tabled = Fit | Univariable | Summary | Comparison | Selection
SUFFIXES = (".docx", ".html", ".md", ".tex", ".csv", ".json")
_STATISTICS = ("interval", "std_error", "p_value")
# What users of broom and modelsummary will try.
_SPELLINGS = {"conf_int": "interval", "ci": "interval", "se": "std_error", "p": "p_value"}
_FIGURES = ["nobs", "r_squared", "adj_r_squared", "sigma", "deviance", "deviance_explained"]
_FIGURES += ["cases", "dispersion", "theta", "aic", "bic"]
_STARS = (0.05, 0.01, 0.001)


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Result):
    """The result of `table`. Print it, show it in a notebook, or save it."""

    layout: Layout | None  # None after a pickle, which keeps the properties below instead
    title: str | None
    notes: tuple[str, ...]

    @cached_property
    def block(self) -> Tabulation:
        """The cells, their styles and the note, apart from any format."""
        return self._tabulated(self._layout)

    @property
    def table(self) -> pd.DataFrame:
        """The unrounded figures, with a row for each model and coefficient that is shown."""
        return self._figures.copy()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps what each format shows, and none of the models."""
        kept = ("title", "notes", "block", "_figures", "_spread", "_response", "_script", "_inputs")
        return {"layout": None} | {name: getattr(self, name) for name in kept}

    @property
    def _layout(self) -> Layout:
        assert self.layout is not None
        return self.layout

    @cached_property
    def _spread(self) -> Tabulation:
        return self._tabulated(replace(self._layout, is_spread=True))

    @cached_property
    def _response(self) -> str:
        return self._layout.columns[0].fit.frame.terms.response

    @property
    def _fits(self) -> dict[str, Fit]:
        """Those that a report refits in R."""
        columns = self.layout.columns if self.layout else ()
        return {c.name or "fit": c.fit for c in columns if c.figures and not c.is_crude}

    @cached_property
    def _script(self) -> Script | None:
        responses = frozenset(fit.frame.terms.response for fit in self._fits.values())
        return Script(r_code(self._fits), responses) if self._fits else None

    @cached_property
    def _inputs(self) -> InputMarks:
        return inputs_of([column.fits for column in self._layout.columns])

    def _parts(self) -> list[object]:
        return [self._inputs]

    @cached_property
    def _figures(self) -> pd.DataFrame:
        figures = ("estimate", "std_error", "conf_low", "conf_high", "p_value")
        rows = []
        for column, entry in self._layout.shown:
            if entry and entry.row.column is not None:
                own = {key: getattr(entry, key) for key in figures}
                if self._layout.is_ratio(column):
                    with np.errstate(over="ignore"):
                        own |= {
                            key: np.exp(own[key]) for key in ("estimate", "conf_low", "conf_high")
                        }
                    own["std_error"] *= own["estimate"]
                own["std_error"] = np.nan if column.fit.was_searched else own["std_error"]
                rows.append({"model": column.name, "term": entry.row.name, **own})
        return pd.DataFrame(rows, columns=["model", "term", *figures])

    def to_frame(self) -> pd.DataFrame:
        """The cells as they are shown.

        Returns
        -------
        pandas.DataFrame
            Text, under the table's own headers. `.table` has the numbers.
        """
        return pd.DataFrame(self.block.table.rows, columns=list(self.block.table.headers))

    def html(self) -> str:
        """The table as a web page.

        Returns
        -------
        str
        """
        return render("table.html.j2", None, block=self.block, title=self.title)

    def markdown(self) -> str:
        """The table as Markdown.

        Returns
        -------
        str
        """
        return render("table.md.j2", None, block=self.block, title=self.title).strip() + "\n"

    def latex(self) -> str:
        """The table as LaTeX.

        Returns
        -------
        str
            It needs the booktabs package.
        """
        return render("table.tex.j2", None, block=self.block, caption=self.title, key=())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the table to a file.

        Parameters
        ----------
        path : str or path
            Its suffix sets the format: .docx, .html, .md, .tex, .csv or .json.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        target = check_report_path(path, SUFFIXES)
        writers: dict[str, Callable[[], str | bytes]] = {
            ".docx": self._word,
            ".html": self.html,
            ".md": self.markdown,
            ".tex": self.latex,
            ".csv": lambda: plain.as_csv(self._spread),
            ".json": lambda: self.to_json() + "\n",
        }
        write_report(target, writers[target.suffix.lower()]())
        return target

    def __str__(self) -> str:
        parts = (
            self.title,
            plain.as_text(self.block),
            fill(self.block.note, 100, break_on_hyphens=False),
        )
        return "\n\n".join(filter(None, parts))

    def _tabulated(self, layout: Layout) -> Tabulation:
        return layout.tabulation(" ".join([notes_on(layout), *self.notes]).strip())

    def _word(self) -> bytes:
        return table_document(self.block, self.title)

    def _record(self) -> dict[str, Any]:
        cells = {"headers": self.block.table.headers, "rows": self.block.table.rows}
        return {"title": self.title, "table": self.table, **cells, "note": self.block.note}


def table(
    models: Tabled | Sequence[Tabled] | Mapping[str, Tabled],
    *,
    exponentiate: bool = False,
    statistic: str | Sequence[str] | None = "interval",
    labels: Mapping[str, str] | None = None,
    keep: str | Sequence[str] | None = None,
    drop: str | Sequence[str] | None = None,
    stars: bool | Sequence[float] = False,
    digits: int | None = None,
    figures: str | Sequence[str] | None = None,
    level: float = 0.95,
    intervals: str | None = None,
    corrected: bool = True,
    title: str | None = None,
    notes: str | Sequence[str] | None = None,
) -> ModelTable:
    """Set models side by side, in a table for a paper.

    Parameters
    ----------
    models : fit, list or dict
        Fits, or results of `univariable`, `compare` or a selection. A dict's keys head the columns.
    exponentiate : bool, default False
        Show odds, rate or risk ratios, and leave out the intercept.
    statistic : str, list of str or None, default "interval"
        What goes with each estimate: some of "interval", "std_error" and "p_value".
    labels : dict, optional
        What to call a variable, a term or a coefficient, by its name in R. The variable labels of
        a Stata or SPSS file are used unasked.
    keep, drop : str or list of str, optional
        The terms to show, in this order; or those to leave out.
    stars : bool or list of float, default False
        Mark p-values below 0.05, 0.01 and 0.001, or below these.
    digits : int, optional
        Decimal places. By default they follow the standard errors.
    figures : str or list of str, optional
        The rows beneath the terms, such as "nobs" and "aic". By default, all that suit the models.
    level : float, default 0.95
        Of the intervals.
    intervals : {"profile", "wald"}, optional
        For a glm. By default they are profiled, as in `tidy`, unless that would take long.
    corrected : bool, default True
        Whether errors, intervals and tests allow for overdispersed counts and for few clusters, as
        a report's do. Otherwise they are those of `summary`, and the note gives the doubt.
    title : str, optional
        The caption.
    notes : str or list of str, optional
        Sentences to add to the note.

    Returns
    -------
    ModelTable
        `.save("name.docx")` writes it, and so do .html, .md, .tex and .csv.

    Examples
    --------
    >>> import featreport as fr
    >>> fit = fr.glm("low ~ smoke + ht", fr.load_dataset("birthwt"), "binomial")
    >>> both = fr.table({"Crude": fr.univariable(fit), "Adjusted": fit}, exponentiate=True)
    >>> both.to_frame().iloc[0].tolist()
    ['smoke', '2.02 (1.08 to 3.80)', '2.04 (1.08 to 3.86)']
    """
    level = check_number("level", level, 0, 1, strict=True)
    if intervals is not None:
        check_choice("intervals", intervals, ("profile", "wald"))
    spelt = (name.replace(".", "_") for name in _texts("statistic", statistic))
    shown = [check_choice("statistic", _SPELLINGS.get(name, name), _STATISTICS) for name in spelt]
    if not isinstance(labels, Mapping | None) or not all(
        isinstance(x, str) for x in (labels or {}).values()
    ):
        raise FeatreportError(f"labels must be a dict from names to text; got {labels!r}.")
    if not isinstance(title, str | None):
        raise FeatreportError(f"title must be text; got {type(title).__name__}.")
    wanted = (_named(models), labels or {}, level, intervals if "interval" in shown else "wald")
    columns = columns_of(*wanted, corrected=bool(corrected))
    if any(row.size for rows in _find("keep", keep, merged_terms(columns)) for row in rows):
        columns = columns_of(*wanted, whole=True, corrected=bool(corrected))
    if exponentiate and not any(column.ratio_name for column in columns):
        raise FeatreportError(
            "exponentiate needs a logit or log link, or a response under log(): the coefficients "
            f"of this {columns[0].fit.kind.title} are not logarithms of ratios, to base e."
        )
    terms = merged_terms(columns)
    _check_labels(labels or {}, terms, [fit for column in columns for fit in column.fits])
    dropped = _find("drop", drop, terms)
    if exponentiate and keep is None and all(column.ratio_name for column in columns):
        dropped += [rows for rows in terms if rows[0].term == INTERCEPT]
    kept = terms if keep is None else _find("keep", keep, terms)
    layout = Layout(
        columns=columns,
        terms=[rows for rows in kept if not any(rows is other for other in dropped)],
        statistics=tuple(dict.fromkeys(shown)),
        exponentiate=bool(exponentiate),
        level=level,
        stars=_star_levels(stars),
        digits=None if digits is None else check_integer("digits", digits, 0, 15),
        figures=None
        if figures is None
        else tuple(check_choice("A figure", key, _FIGURES) for key in _texts("figures", figures)),
        unfolded=frozenset(() if keep is None else (rows[0].term for rows in kept)),
    )
    return ModelTable(layout, title, _texts("notes", notes))


def _texts(argument: str, given: str | Sequence[str] | None) -> tuple[str, ...]:
    texts = () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(isinstance(text, str) for text in texts):
        raise FeatreportError(f"{argument} must be text or a list of it; got {given!r}.")
    return tuple(map(str, texts))


def _star_levels(stars: bool | Sequence[float]) -> tuple[float, ...]:
    if isinstance(stars, bool):
        return _STARS if stars else ()
    levels = stars if isinstance(stars, list | tuple) else [stars]
    return tuple(check_number("A level of stars", level, 0, 1, strict=True) for level in levels)


def _models(given: object, name: str) -> Iterator[tuple[str, Model]]:
    if isinstance(given, Mapping):
        for key, item in given.items():
            yield from _models(item, str(key))
    elif isinstance(given, list | tuple):
        for item in given:
            yield from _models(item, name)
    elif isinstance(given, Comparison):
        for key, fit in given.fits.items():
            yield "" if "~" in key else key, fit
    elif isinstance(given, Fit | Univariable | Summary | Selection):
        yield name, given if isinstance(given, Fit | Univariable) else given.fit
    else:
        raise FeatreportError(
            f"table() takes fits, or a list or dict of them; got {type(given).__name__}."
        )


def _named(given: object) -> list[tuple[str, Model]]:
    """A lone model needs no name, and several go by their numbers."""
    if not (models := list(_models(given, ""))):
        raise FeatreportError("table() needs at least one model.")
    if len(models) == 1:
        return models
    kinds = [isinstance(model, Univariable) for _, model in models]
    usual = [
        ("Crude" if each else "Adjusted") if sorted(kinds) == [False, True] else ""
        for each in kinds
    ]
    return [(name or usual[at] or f"({at + 1})", model) for at, (name, model) in enumerate(models)]


def _find(
    argument: str, names: str | Sequence[str] | None, terms: list[list[Row]]
) -> list[list[Row]]:
    known: dict[frozenset[str], list[list[Row]]] = {}
    for rows in terms:
        first = rows[0]
        for key in {_spelling(name) for name in (first.term, *first.aliases, first.heading)}:
            known.setdefault(key, []).append(rows)
    found = []
    for name in dict.fromkeys(_texts(argument, names)):
        if (key := _spelling(INTERCEPT if name.lower() == "intercept" else name)) not in known:
            hint = suggestion(name, [rows[0].term for rows in terms])
            raise FeatreportError(
                f"{argument} names {name!r}, which is not a term of any model.{hint}"
            )
        found += known[key]
    return found


def _spelling(term: str) -> frozenset[str]:
    """Neither spaces nor the order within an interaction matter."""
    return frozenset(term.replace(" ", "").replace("`", "").split(":"))


def _check_labels(labels: Mapping[str, str], terms: list[list[Row]], fits: list[Fit]) -> None:
    """One dict may label a whole data set, so only a name that is found nowhere is a slip."""
    known = {name for rows in terms for row in rows for name in (row.term, row.name)}
    known |= {part for rows in terms for part in rows[0].term_key}
    known |= {name for fit in fits for name in (*fit.frame.data.names, *fit.design.columns)}
    for name in labels:
        if name not in known:
            raise FeatreportError(
                f"labels names {name!r}, which is no column, term or coefficient."
                + suggestion(str(name), known)
            )
