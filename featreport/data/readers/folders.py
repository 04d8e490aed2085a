"""The files that a path, a folder or a pattern stands for."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from featreport.core.errors import FeatreportError, suggestion
from featreport.core.files import note_input
from featreport.data.readers.unpacking import COMPRESSED, inner_name, inner_suffix

_FORMATS = {".parquet": "Parquet", ".pq": "Parquet", ".csv": "CSV", ".tsv": "CSV", ".txt": "CSV"}
_OTHERS = ".xlsx .xlsm .xlsb .xls .ods .rda .rdata .rds .sav .zsav .dta".split()  # noqa: SIM905


def format_of(file: Path, is_named: bool = True) -> str | None:
    """A file that the user names is text, unless it is of another format."""
    suffix = file.suffix.lower()
    with suppress(BadZipFile):
        suffix = inner_suffix(file)
    found = _FORMATS.get(suffix)
    if found is None and suffix not in _OTHERS:
        with file.open("rb") as opened:  # Hive and Spark may write Parquet with no suffix
            found = "Parquet" if opened.read(4) == b"PAR1" else "CSV" if is_named else None
    return None if found == "Parquet" and file.suffix.lower() in COMPRESSED else found


def files_at(name: str) -> tuple[list[Path], Path]:
    """The files, all of one format and in natural order, and the folder that they lie under."""
    path = Path(os.path.expanduser(name)).absolute()
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    is_folder = path == root
    if path.exists() and not is_folder:
        files, marked = [path], []
    else:
        found = _matching(root, "**" if is_folder else str(path.relative_to(root)))
        _refuse_logged_tables(found)
        marked = [file for file in found if _is_marked(file.relative_to(root))]
        files = sorted(set(found) - set(marked))
    # Writers leave markers and unfinished work under such names. Anything else may be data.
    kinds = set(map(format_of, files[:1]))
    doubtful = [
        file
        for file in marked
        if file.suffix and "_temporary" not in file.relative_to(root).parts
        if (kind := format_of(file)) and kinds <= {kind}
    ]
    if doubtful and is_folder:
        pattern = os.path.join(name, "**", f"*{doubtful[0].suffix}")
        raise FeatreportError(
            f"{str(doubtful[0])!r} may or may not be data: some programs pass over names that "
            f"start with '_'. To read it too, give the pattern {pattern!r}; if not, move it out."
        )
    if not (files := sorted([*files, *doubtful], key=_natural_key)):
        hint = suggestion(path.name, [file.name for file in root.glob("*")])
        raise FeatreportError(f"There is no file at {name!r}.{'' if path.exists() else hint}")
    formats = {format_of(file, is_named=not path.is_dir()): file for file in files}
    if None in formats:
        raise FeatreportError(
            f"A scan, a folder or a pattern is of Parquet or CSV, but {str(formats[None])!r} is "
            'neither. Load it alone with read_table(), or give a pattern such as "*.parquet".'
        )
    if len(formats) > 1:
        raise FeatreportError(
            f'{name!r} has both Parquet and CSV files. Choose with a pattern, such as "*.parquet".'
        )
    _refuse_copies(files)
    note_input(*files)
    return files, root


def _matching(root: Path, pattern: str) -> list[Path]:
    """Brackets stand for themselves if some name has them, as "study [2024]" does."""
    for each in dict.fromkeys([pattern.replace("[", "[[]"), pattern]):
        found = (root / name for name in glob.glob(each, root_dir=root, recursive=True))
        if files := [file for file in dict.fromkeys(found) if file.is_file()]:
            return files
    return []


def _is_marked(relative: Path) -> bool:
    """Whether Hadoop's convention hides it. A folder such as _year=2024 gives a column."""
    return any(part.startswith("_") and "=" not in part for part in relative.parts)


def _refuse_logged_tables(files: list[Path]) -> None:
    """These formats keep deleted and replaced rows on disk. Only their log tells which count."""
    holding = {file.parent for file in files if file.suffix.lower() == ".parquet"}
    for folder in sorted({folder for each in holding for folder in (each, *each.parents)}):
        if (folder / "_delta_log").is_dir():
            table, remedy = "a Delta Lake", "polars.scan_delta()"
        elif (folder / ".hoodie").is_dir():
            table, remedy = "a Hudi", "Hudi's own reader"
        elif folder.name == "data" and any(folder.parent.glob("metadata/*.metadata.json*")):
            table, remedy, folder = "an Iceberg", "polars.scan_iceberg()", folder.parent
        else:
            continue
        raise FeatreportError(
            f"{str(folder)!r} is {table} table, whose files also hold rows that were deleted or "
            f"replaced. Open it with {remedy}, and give the result as the data."
        )


def _refuse_copies(files: list[Path]) -> None:
    seen: dict[Path, Path] = {}
    for file in files:
        # Archives of different names often hold files of one name, which are no copies.
        unpacked = file.with_suffix("") if file.suffix.lower() in COMPRESSED else file
        if file.suffix.lower() == ".zip" and (inner := file.with_name(inner_name(file))) in files:
            unpacked = inner
        if (first := seen.setdefault(unpacked, file)) != file:
            raise FeatreportError(
                f"{str(first)!r} and {file.name!r} look like copies, whose rows would count twice. "
                f'Remove one, or choose with a pattern such as "*{first.suffix}".'
            )


def _natural_key(file: Path) -> list[str | int]:
    """So that part.10 follows part.9."""
    parts = re.split(r"(\d+)", str(file))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
