"""A report or a table as a Word document, through python-docx."""

import re
from collections.abc import Iterable
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from featreport.reporting.content import (
    Block,
    Chart,
    Code,
    Definitions,
    Fold,
    Gallery,
    Paragraph,
    Tabulation,
)
from featreport.reporting.formats.escaping import one_line, printable
lazy from featreport.reporting.charts.canvas import png
lazy from featreport.reporting.outline import Outline

_MARGIN, _TEXT_WIDTH = 72, 468  # in points, on Letter paper
_TABLE_SIZE, _SMALLEST_SIZE, _CELL_PADDING = 9, 6.5, 8
_LETTER_WIDTH = 0.57  # of the font's size
_MOST_KEPT_TOGETHER = 30  # rows
_HYPHEN_AS_MINUS = re.compile(r"(?:(?<=^)|(?<=[ (]))-(?=\d|Inf)")


def report_document(report: Outline) -> bytes:
    writer, is_several = _Writer(report.title), len(report.sections) > 1
    writer.heading(report.title, 0)
    for section in report.sections:
        if is_several or section.heading != report.title:
            writer.heading(section.heading, 1)
        writer.write((*section.answer, *section.blocks), 2 if is_several else 1, section.heading)
    writer.write(report.closing, 1, "")
    return writer.content()


def table_document(block: Tabulation, title: str | None) -> bytes:
    writer = _Writer(title or "")
    writer.table(block, title)
    return writer.content()


class _Writer:
    def __init__(self, title: str) -> None:
        self._document: Any = docx.Document()
        self._counts, self._last_caption = {"Table": 0, "Figure": 0}, ""
        about, page = self._document.core_properties, self._document.sections[0]
        about.title, about.author, about.comments = one_line(title)[:255], "", ""
        page.left_margin = page.right_margin = Pt(_MARGIN)
        styles = self._document.styles
        styles["Normal"].font.name, styles["Normal"].paragraph_format.space_after = "Arial", Pt(6)
        styles["Normal"].font.size = Pt(10)
        for name in ("Title", "Heading 1", "Heading 2", "Heading 3", "Caption"):
            styles[name].font.color.rgb = RGBColor(0x1F, 0x24, 0x29)
        looks = {"Verdict": 11.5, "Note": 8.5, "Code": 8, "Table Text": _TABLE_SIZE}
        for name, size in looks.items():
            style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            style.base_style, style.font.size = styles["Normal"], Pt(size)
            style.paragraph_format.line_spacing = 1
        styles["Code"].font.name = "Courier New"
        styles["Note"].paragraph_format.space_before = Pt(4)
        cells = styles["Table Text"].paragraph_format
        cells.space_before = cells.space_after = Pt(1.5)
        self._cell_style = styles["Table Text"].style_id

    def heading(self, text: str, level: int) -> None:
        self._document.add_heading(one_line(text), min(level, 3))

    def write(self, blocks: Iterable[Block], level: int, subject: str) -> None:
        """`subject` captions the first table. Paper has no folds, so all is written out."""
        add = self._document.add_paragraph
        for block in blocks:
            if isinstance(block, Paragraph):
                paragraph = add(style={"verdict": "Verdict", "aside": "Note"}.get(block.tone))
                if block.tone == "warning":
                    paragraph.add_run("Warning. ", "Strong")
                paragraph.add_run(one_line(block.text))
            elif isinstance(block, Code):
                add(printable(block.text), "Code")
            elif isinstance(block, Tabulation):
                self.table(block, subject if subject != self._last_caption else None)
                self._last_caption = subject
            elif isinstance(block, Gallery):
                for chart in block.charts:
                    self._figure(chart)
            elif isinstance(block, Definitions):
                for term, meaning in block.entries:
                    paragraph = add(style="Note")
                    paragraph.add_run(f"{one_line(term)}: ", "Strong")
                    paragraph.add_run(one_line(meaning))
            elif isinstance(block, Fold):
                if not any(isinstance(each, Tabulation) for each in block.blocks):
                    self.heading(block.label, level)
                self.write(block.blocks, level, f"{subject}: {block.label}")
            else:
                self.heading(block.heading, level)
                self._last_caption = ""
                self.write(block.blocks, level + 1, block.heading)

    def table(self, block: Tabulation, caption: str | None) -> None:
        if caption:
            self._caption("Table", caption).paragraph_format.keep_with_next = True
        lines, numeric = [block.table.headers, *block.table.rows], block.table.numeric
        size, widths = _fitted(block)
        table = self._document.add_table(len(lines), len(widths))
        table.autofit = False
        margins = OxmlElement("w:tblCellMar")
        for side in ("w:left", "w:right"):  # in twentieths of a point
            margins.append(
                OxmlElement(side, {qn("w:w"): str(9 * _CELL_PADDING), qn("w:type"): "dxa"})
            )
        table._tbl.tblPr.insert_element_before(margins, "w:tblLook")
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for at, (row, line) in enumerate(zip(table.rows, lines, strict=True), -1):
            style, is_last = block.styles.get(at, ""), at == len(lines) - 2
            for flag in ("w:cantSplit", "w:tblHeader")[: 2 if at < 0 else 1]:
                row._tr.get_or_add_trPr().append(OxmlElement(flag))
            rules = {"top": 8, "bottom": 4} if at < 0 else {"top": 4} if style == "ruled" else {}
            rules |= {"bottom": 8} if is_last else {}
            is_held = len(lines) <= _MOST_KEPT_TOGETHER or at < 0 or style == "heading"
            for cell, text, width, is_number in zip(row.cells, line, widths, numeric, strict=True):
                cell.width, paragraph = Pt(width), cell.paragraphs[0]
                _draw_rules(cell, rules)
                paragraph._p.style = self._cell_style  # by name, each cell would search the styles
                run = paragraph.add_run(
                    one_line(_HYPHEN_AS_MINUS.sub("−", text) if is_number and at >= 0 else text)
                )
                run.bold = (at < 0 or style == "chosen") or None
                run.font.size = Pt(size) if size < _TABLE_SIZE else None
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else None
                paragraph.paragraph_format.keep_with_next = is_held
            if style == "level":
                row.cells[0].paragraphs[0].paragraph_format.left_indent = Pt(10)
        self._document.add_paragraph(one_line(block.note), "Note")

    def content(self) -> bytes:
        """With no dates in it, so that the same report is the same file."""
        dated, packed = BytesIO(), BytesIO()
        self._document.save(dated)
        with ZipFile(dated) as source, ZipFile(packed, "w") as target:
            for name in source.namelist():
                target.writestr(ZipInfo(name), source.read(name), ZIP_DEFLATED)
        return packed.getvalue()

    def _figure(self, chart: Chart) -> None:
        paragraph = self._document.add_paragraph()
        paragraph.paragraph_format.keep_with_next = True
        picture = paragraph.add_run().add_picture(BytesIO(png(chart)))
        picture._inline.docPr.set("descr", one_line(f"{chart.title}. {chart.finding}"))
        self._caption("Figure", f"{chart.title}.").add_run(
            f" {one_line(chart.caption)}"
        ).bold = False

    def _caption(self, kind: str, text: str) -> Any:
        """Its number is a field, which Word renumbers when the table is pasted into a paper."""
        self._counts[kind] += 1
        paragraph = self._document.add_paragraph(f"{kind} ", "Caption")
        field = OxmlElement("w:fldSimple", {qn("w:instr"): f"SEQ {kind} \\* ARABIC"})
        field.append(paragraph.add_run(str(self._counts[kind]))._r)
        paragraph._p.append(field)
        paragraph.add_run(f". {one_line(text)}")
        return paragraph


def _draw_rules(cell: Any, eighths_of_a_point: dict[str, int]) -> None:
    if not eighths_of_a_point:
        return
    borders = OxmlElement("w:tcBorders")
    for side, weight in eighths_of_a_point.items():
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(weight)}))
    cell._tc.get_or_add_tcPr().append(borders)


def _fitted(block: Tabulation) -> tuple[float, list[float]]:
    """A size of type, and the columns' widths. Words may wrap, but figures should not."""
    table, wanted, least = block.table, [], []
    for at, (header, is_number) in enumerate(zip(table.headers, table.numeric, strict=True)):
        longest = max((len(row[at]) for row in table.rows), default=0) + (0 if is_number else 2)
        word = max(map(len, header.split()), default=0) + 1
        wanted.append(max(longest, min(len(header) + 1, 22), word))
        least.append(max(min(longest, 30 if is_number else 12), word))
    room = _TEXT_WIDTH - _CELL_PADDING * len(wanted)
    size = max(min(int(2 * room / (_LETTER_WIDTH * sum(least))) / 2, _TABLE_SIZE), _SMALLEST_SIZE)
    letters = room / (size * _LETTER_WIDTH)
    spare = min(max(letters - sum(least), 0) / max(sum(wanted) - sum(least), 1), 1)
    widths = [
        (low + spare * (high - low)) * size * _LETTER_WIDTH + _CELL_PADDING
        for low, high in zip(least, wanted, strict=True)
    ]
    return size, [width * min(_TEXT_WIDTH / sum(widths), 1) for width in widths]
