"""An outline through the Jinja2 templates."""

import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from featreport.core.errors import FeatreportError
from featreport.core.files import note_input
from featreport.core.glossary import statistic
from featreport.reporting.content import Chart, Paragraph
from featreport.reporting.formats import escaping
lazy from featreport.reporting.charts.svg import inline_svg, svg_file

_MOST_FIGURE_BYTES = 900_000  # of a page; later charts give way to their text


def _spans(paragraph: Paragraph) -> Iterator[tuple[str, bool]]:
    """The paragraph in pieces, each with whether it is a formula."""
    longest_first = sorted(paragraph.formulas, key=len, reverse=True)
    pattern = f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})"
    for position, text in enumerate(re.split(pattern, paragraph.text.strip())):
        yield text, bool(position % 2)


def _markdown_paragraph(paragraph: Paragraph) -> str:
    return "".join(
        escaping.markdown_code(text) if is_formula else escaping.markdown_text(text)
        for text, is_formula in _spans(paragraph)
    )


class _UsersTemplates(jinja2.FileSystemLoader):
    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Any]:
        found = super().get_source(environment, template)
        note_input(found[1])  # one may include a page, such as header.html
        return found


def _environment(folder: Path | None) -> jinja2.Environment:
    loaders: list[jinja2.BaseLoader] = [_UsersTemplates(folder)] if folder else []
    ours = jinja2.PackageLoader("featreport.templates", "")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, ours, jinja2.PrefixLoader({"default": ours})]),
        autoescape=jinja2.select_autoescape(["html.j2", "html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "spans": _spans,
        "meaning": lambda key: statistic(key).meaning,
        "one_line": escaping.one_line,
        "md": escaping.markdown_text,
        "md_paragraph": _markdown_paragraph,
        "md_fence": escaping.markdown_fence,
        "tex": escaping.latex_text,
        "tex_number": escaping.latex_number,
    }
    return environment


_default_environment = cache(lambda: _environment(None))


def render(template: str, folder: Path | None, **context: Any) -> str:
    """A user's templates are read afresh each time, so that edits show at once."""
    environment = _environment(folder) if folder else _default_environment()
    try:
        return escaping.printable(environment.get_template(template).render(context))
    except jinja2.TemplateSyntaxError as error:
        where = f"{error.filename}, line {error.lineno}"
        raise FeatreportError(f"A template is malformed ({where}): {error.message}") from error
    except jinja2.TemplateError as error:
        cause = f"{type(error).__name__}: {error}"
        raise FeatreportError(f"The templates in {folder} cannot be used ({cause}).") from error


def render_html(template: str, folder: Path | None, **context: Any) -> str:
    sizes: list[int] = []

    def svg(chart: Chart) -> Markup | None:
        if sum(sizes) > _MOST_FIGURE_BYTES:
            return None
        drawing = inline_svg(chart, len(sizes) + 1)
        sizes.append(len(drawing))
        return Markup(drawing)

    return render(template, folder, svg=svg, **context)


def render_markdown(
    folder: Path | None, figure_folder: str | None, **context: Any
) -> tuple[str, dict[str, str]]:
    """The text, and the figures that it links to by file name. With no folder there are none."""
    figures: dict[str, str] = {}

    def link(chart: Chart) -> str | None:
        if figure_folder is None:
            return None
        drawing = svg_file(chart)
        name = f"{chart.name}-{sha256(drawing.encode()).hexdigest()[:10]}.svg"
        figures[name] = drawing
        return quote(f"{figure_folder}/{name}")

    text = render("report.md.j2", folder, link=link, **context)
    return text.strip() + "\n", figures
