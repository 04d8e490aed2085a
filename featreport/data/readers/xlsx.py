"""What calamine mishandles in xlsx: formulas never computed, and gaps, which it would fill."""

import io
import re
from itertools import pairwise
from xml.etree import ElementTree
from zipfile import ZipFile

_ROW = re.compile(rb'(<(?:\w+:)?(?:row|c) (?:[^>]* )?r="[A-Z]*)(\d+)')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')
_FAR = 10_000  # empty rows


def inspect_xlsx(content: bytes) -> tuple[bytes, dict[str, str], dict[str, list[int]]]:
    """The file with long gaps closed up; and by sheet, any fault and any such rows' numbers."""
    faults: dict[str, str] = {}
    numbering: dict[str, list[int]] = {}
    if not content.startswith(b"PK") or b"xl/_rels/workbook.xml.rels" not in content:
        return content, faults, numbering
    with ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    book = parts["xl/workbook.xml"]
    links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
    paths = {x.get("Id"): "xl/" + x.get("Target", "").removeprefix("/xl/") for x in links}
    for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
        name = sheet.get("name", "")
        path = next(paths[value] for key, value in sheet.items() if key.endswith("}id"))
        xml = parts.get(path, b"")
        formulas = _FORMULA.findall(xml) if b"<f" in xml else []
        # XlsxWriter stores 0 for every formula, and has Excel compute them on opening.
        zeros = b'fullCalcOnLoad="1"' in book and all(value == b"0" for *_, value in formulas)
        if blank := [
            at for at, kind, value in formulas if zeros or not (value or b'"str"' in kind)
        ]:
            faults[name] = (
                f"the formula in cell {blank[0].decode()} has no stored value. Open the file in "
                "Excel or LibreOffice, and save it."
            )
        rows = list(map(int, re.findall(rb'row r="(\d+)', xml)))
        far = len(rows) * 702 > len(xml) and re.search(rb'<c r="([A-Z]{3}\d+)"[^>]*[^/]>', xml)
        if far and b'r="ZZ' not in xml:  # ZZ is column 702, which a wide table would fill too
            faults[name] = f"cell {far[1].decode()} lies far from the others. Delete it."
        elif ends := [row for row, below in pairwise(rows) if below > row + _FAR]:
            numbering[name] = sorted({*range(1, ends[0] + 2), *rows})
            places = {b"%d" % row: b"%d" % i for i, row in enumerate(numbering[name], 1)}
            pieces = _ROW.split(xml)
            pieces[2::3] = map(places.__getitem__, pieces[2::3])
            parts[path] = b"".join(pieces)
    if numbering:
        with ZipFile(rewritten := io.BytesIO(), "w") as archive:
            for path, part in parts.items():
                archive.writestr(path, part)
        content = rewritten.getvalue()
    return content, faults, numbering
