"""Charts as compact SVG, for a file of its own or for the inside of a page."""

import re
from io import StringIO
from xml.etree import ElementTree

from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties

from featreport.reporting.charts.canvas import draw, extent, png
from featreport.reporting.charts.palette import PROPERTIES
from featreport.reporting.charts.style import house_style
from featreport.reporting.content import Chart, Picture
from featreport.reporting.formats.escaping import one_line

_FONTS = (
    "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, 'Liberation Sans', Arial, sans-serif"
)
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")
_FONT_FAMILY = re.compile(r"""(?:'[^']*', )*sans-serif""")
_COLOUR = re.compile("|".join(PROPERTIES))
_PREFIX = "fr\0"  # no label can hold it
_LINK = "{http://www.w3.org/1999/xlink}href"


class _Renderer(RendererSVG):
    """It only measures text, so a character that its font lacks is no cause for a warning."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: object
    ) -> tuple[float, float, float]:
        return extent(s, prop)


def picture(chart: Chart) -> Picture:
    return Picture(svg_file(chart), _inline(chart), png(chart))


def svg_file(chart: Chart) -> str:
    if isinstance(chart.draw, Picture):
        return chart.draw.svg
    root = _tree(chart, "")
    root.set("xmlns", "http://www.w3.org/2000/svg")
    return ElementTree.tostring(root, "unicode")


def inline_svg(chart: Chart, number: int) -> str:
    """`number` keeps the ids of a page's drawings apart."""
    return _inline(chart).replace(_PREFIX, f"fr{number}")


def _inline(chart: Chart) -> str:
    if isinstance(chart.draw, Picture):
        return chart.draw.inline_svg
    root = _tree(chart, _PREFIX)
    for element in root.iter():
        if style := element.get("style"):
            element.set("style", _COLOUR.sub(lambda c: f"var({PROPERTIES[c[0]]})", style))
    return ElementTree.tostring(root, "unicode")


def _tree(chart: Chart, prefix: str) -> ElementTree.Element:
    text = StringIO()
    with house_style():
        figure = draw([chart])
        figure.patch.set_visible(not prefix)
        figure.set_dpi(72)  # a renderer of SVG works in points
        renderer = _Renderer(*figure.bbox.size, text)
        figure.draw(renderer)
        renderer.finalize()
    root = ElementTree.fromstring(text.getvalue())
    for element in list(root.iter()):
        _tidy(element, prefix)
    root.attrib |= {
        "role": "img",
        "aria-label": one_line(f"{chart.title}. {chart.finding}"),
        "style": "stroke-linejoin: round",
    }
    return root


def _tidy(element: ElementTree.Element, prefix: str) -> None:
    # The metadata holds the date, and matplotlib's style element would apply to a whole page.
    element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
    element.tag, element.tail = element.tag.partition("}")[2], None
    if element.tag != "text":
        element.text = None
    attributes = element.attrib
    if element.tag == "g":
        attributes.pop("id", None)
    elif "id" in attributes:
        attributes["id"] = prefix + attributes["id"]
    if _LINK in attributes:
        attributes["href"] = attributes.pop(_LINK).replace("#", f"#{prefix}")
    if "clip-path" in attributes:
        attributes["clip-path"] = attributes["clip-path"].replace("#", f"#{prefix}")
    for name in ("d", "x", "y", "transform"):
        if name in attributes:
            attributes[name] = " ".join(_SPARE_DIGITS.sub("", attributes[name]).split())
    if element.tag == "text":
        attributes["style"] = _FONT_FAMILY.sub(_FONTS, attributes["style"])
    if element.tag == "g" and len(styles := {child.get("style") for child in element}) == 1:
        _hoist(element, styles.pop())


def _hoist(group: ElementTree.Element, style: str | None) -> None:
    """Give a group the style that each of its markers repeats."""
    if style and all(child.tag.endswith("}use") for child in group):
        group.set("style", style)
        for child in group:
            del child.attrib["style"]
