"""`report`: any mix of results as one document."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featreport.core.errors import FeatreportError, silenced
from featreport.core.files import InputMarks
from featreport.core.results import Result
from featreport.models.identifiers import Identifiers
from featreport.models.pickled import inputs_of
from featreport.reporting.content import Part
from featreport.reporting.folding import printout
from featreport.reporting.formats.exports import entry_records, latex_tables
from featreport.reporting.formats.rendering import render, render_html, render_markdown
from featreport.reporting.formats.saving import check_report_path, figure_folder, write_report
from featreport.reporting.outline import (
    Entry,
    Outline,
    outline,
    versions,
)
from featreport.reporting.presentation import presentation_of, section_of
from featreport.reporting.privacy import blocks_without
lazy from featreport.reporting.formats.word import report_document

type Reportable = Result | Sequence["Reportable"] | Mapping[str, "Reportable"]


@dataclass(frozen=True, eq=False)
class _Shown:
    outline: Outline
    latex_tables: list[dict[str, Any]]
    record: dict[str, Any]
    inputs: InputMarks


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """The result of `report`: a document that can be saved in several formats."""

    entries: tuple[Entry, ...]
    title: str | None = None
    templates: Path | None = None
    _shown: _Shown | None = None  # in place of the entries, after a pickle

    def html(self) -> str:
        """The report as a web page.

        Returns
        -------
        str
            One page that needs no other file, no network and no JavaScript.
        """
        return render_html("report.html.j2", self.templates, report=self._outline())

    def markdown(self) -> str:
        """The report as Markdown.

        Returns
        -------
        str
            The text alone, with a sentence in place of each figure. `save` also writes figures.
        """
        return self._markdown(None)[0]

    def latex(self) -> str:
        """The models side by side, as LaTeX.

        Returns
        -------
        str
            Tables that need the booktabs package.
        """
        if not (tables := self._latex_tables()):
            raise FeatreportError("LaTeX output is a table of models, and this report has none.")
        return "\n".join(render("table.tex.j2", self.templates, **table) for table in tables)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the report to a file.

        Parameters
        ----------
        path : str or path
            Its suffix sets the format: .html, .docx, .md, .json or .tex. The figures of `name.md`
            go in the folder `name_figures` beside it.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        target = check_report_path(path)
        writers: dict[str, Callable[[], str | bytes]] = {
            ".html": self.html,
            ".docx": self._word,
            ".json": lambda: self.to_json() + "\n",
            ".tex": self.latex,
        }
        if (suffix := target.suffix.lower()) in writers:
            write_report(target, writers[suffix]())
        else:
            write_report(target, *self._markdown(figure_folder(target).name))
        return target

    def _outline(self) -> Outline:
        return self._shown.outline if self._shown else outline(self.entries, self.title)

    def _latex_tables(self) -> list[dict[str, Any]]:
        return self._shown.latex_tables if self._shown else latex_tables(self.entries, self.title)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps what each format shows, and none of the results."""
        with silenced():
            shown = self._shown or _Shown(
                self._outline().drawn(),
                self._latex_tables(),
                self.to_dict(),
                inputs_of(self.entries),
            )
        return vars(self) | {"entries": (), "_shown": shown}

    def _word(self) -> bytes:
        return report_document(self._outline())

    def _markdown(self, folder: str | None) -> tuple[str, dict[str, str]]:
        return render_markdown(self.templates, folder, report=self._outline())

    def __str__(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        earlier = [each["type"] for each in self._shown.record["results"]] if self._shown else []
        kinds = ", ".join(earlier or [type(result).__name__ for _, result in self.entries])
        return f"<Report of {kinds}: use .save(path), .html() or .markdown()>"

    def _repr_html_(self) -> str:
        whole = self._outline()
        return render_html("notebook.html.j2", self.templates, report=whole)

    def _record(self) -> dict[str, Any]:
        if self._shown:
            return self._shown.record
        results = entry_records(self.entries)
        return {"title": self.title, "versions": versions(), "results": results}


def report(
    *results: Reportable, title: str | None = None, templates: str | os.PathLike[str] | None = None
) -> Report:
    """Gather results into one document.

    Parameters
    ----------
    *results : result, list or dict
        Fits, comparisons, selections, tables of tests and checks against R; or lists of them,
        or dicts from heading to result.
    title : str, optional
        The document's title.
    templates : str or path, optional
        A folder whose files replace the built-in ones of the same name.

    Returns
    -------
    Report
        `.save("name.html")` writes it.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> document = fr.report(fr.lm("mpg ~ wt", cars), title="Fuel use")
    >>> document.markdown().splitlines()[0]
    '# Fuel use'
    """
    entries = tuple(_entries(results, None))
    if not entries:
        raise FeatreportError("report() needs at least one result, such as a fit or a comparison.")
    if not isinstance(title, str | None):
        raise FeatreportError(f"title must be text; got {type(title).__name__}.")
    if templates is None:
        return Report(entries, title)
    if not isinstance(templates, str | os.PathLike) or not os.path.isdir(templates):
        raise FeatreportError(f"templates must be a folder; there is none at {templates}.")
    return Report(entries, title, Path(templates).resolve())


def _entries(given: object, heading: str | None) -> Iterator[Entry]:
    if isinstance(given, Mapping):
        for name, item in given.items():
            yield from _entries(item, str(name))
    elif isinstance(given, list | tuple):
        for item in given:
            yield from _entries(item, heading)
    elif isinstance(given, Result) and presentation_of(type(given)):
        yield heading, given
    else:
        hint = " For a title, use title=..." if isinstance(given, str) else ""
        raise FeatreportError(
            "report() takes featreport's results, such as fits, comparisons and selections; got "
            f"{type(given).__name__}.{hint}"
        )


def notebook_html(result: Result) -> str:
    """A result's answer and its main table, styled so that the notebook around it is untouched."""
    shown = presentation_of(type(result))
    if shown and shown.is_printout:
        text = list(blocks_without([printout(str(result))], Identifiers.of(result)))
        return render_html("result.html.j2", None, answer=(), blocks=text)
    section = section_of(result)
    first = section.blocks[0] if section.blocks else None
    blocks = first.blocks if isinstance(first, Part) else section.blocks
    return render_html("result.html.j2", None, answer=section.answer, blocks=blocks)
