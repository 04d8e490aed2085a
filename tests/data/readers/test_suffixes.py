"""Every suffix that docs/data.md names gives the same small table."""

import bz2
import gzip
import io
import lzma
import re
import struct
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from featreport import FeatreportError, FeatreportWarning, read_table

FILES = Path(__file__).parent / "files"
TABLE = pd.DataFrame({"y": [1.5, 2.25, 7.0], "g": ["a", "b", "a"]})
ROWS = [list(TABLE), *TABLE.to_numpy().tolist()]
CSV = TABLE.to_csv(index=False).encode()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx():
    TABLE.to_excel(file := io.BytesIO(), index=False, engine="openpyxl")
    return file.getvalue()


def ods():
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string" office:string-value="{value}"/>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="s">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


def xlsb():
    """The fewest records of Excel's binary format that hold the table."""

    def record(kind, body=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(body)])
            + body
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, 3, 0, 1)) + record(145)
    for i, row in enumerate(ROWS):
        sheet += record(0, struct.pack("<I21x", i))
        for j, value in enumerate(row):
            kind, body = (
                (6, text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            )
            sheet += record(kind, struct.pack("<II", j, 0) + body)
    entry = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("s"))
    package = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format(package, "officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(131) + record(143) + entry + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": link.format(
                package, "worksheet", "worksheets/sheet1.bin"
            ),
            "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
        }
    )


CONTENTS = {
    **dict.fromkeys([".xlsx", ".xlsm"], xlsx),
    ".xlsb": xlsb,
    ".ods": ods,
    ".xls": (FILES / "small.xls").read_bytes,  # TABLE, as xlwt wrote it
    **dict.fromkeys([".parquet", ".pq"], TABLE.to_parquet),
    ".rds": (FILES / "small.rds").read_bytes,
    **dict.fromkeys([".RData", ".rda"], (FILES / "small.RData").read_bytes),
    ".gz": lambda: gzip.compress(CSV),
    ".bz2": lambda: bz2.compress(CSV),
    ".xz": lambda: lzma.compress(CSV),
    ".zst": lambda: pa.compress(CSV, "zstd", asbytes=True),
    ".zip": lambda: zipped({"in/": "", "in/table.csv": CSV, "__MACOSX/in/._table.csv": "x"}),
}
NAMED = sorted(
    set(re.findall(r"`(\.\w+)`", (FILES.parents[3] / "docs/data.md").read_text("utf-8")))
)


@pytest.mark.parametrize("suffix", NAMED)
def test_suffix(tmp_path, suffix):
    path = tmp_path / f"table.csv{suffix}"
    if suffix == ".dta":
        pyreadstat.write_dta(TABLE, str(path))
    elif suffix in (".sav", ".zsav"):
        pyreadstat.write_sav(TABLE, str(path), compress=suffix == ".zsav")
    else:
        path.write_bytes(CONTENTS[suffix]())
    assert read_table(path).to_dict("list") == TABLE.to_dict("list")


def test_the_docs_name_them_all():
    assert set(NAMED) == {*CONTENTS, ".dta", ".sav", ".zsav"}


def test_an_archive_of_several_files(tmp_path):
    (tmp_path / "both.zip").write_bytes(zipped({"a.csv": CSV, "b.csv": CSV}))
    with pytest.raises(FeatreportError, match=r"holds 'a\.csv', 'b\.csv'"):
        read_table(tmp_path / "both.zip")


def test_folders_of_parquet_files(tmp_path):
    TABLE.to_parquet(tmp_path / "by_g", partition_cols=["g"])
    (tmp_path / "by_g" / "_SUCCESS").touch()
    assert read_table(tmp_path / "by_g").sort_values("y").to_dict("list") == TABLE.to_dict("list")
    (tmp_path / "parts").mkdir()
    TABLE[["y"]].to_parquet(tmp_path / "parts/0.parquet")
    TABLE.to_parquet(tmp_path / "parts/1.parquet")
    with pytest.warns(FeatreportWarning, match=r"0\.parquet' lacks g"):
        assert read_table(tmp_path / "parts").g.isna().tolist() == [True] * 3 + [False] * 3
