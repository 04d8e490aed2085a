"""The files that a path, a folder or a pattern stands for."""

import glob
import os
import re
from pathlib import Path

from featreport.core.errors import FeatreportError, suggestion

_FORMATS = {".parquet": "Parquet", ".pq": "Parquet", ".csv": "CSV", ".tsv": "CSV", ".txt": "CSV"}
COMPRESSED = (".gz", ".bz2", ".zst")


def format_of(file: Path) -> str | None:
    suffix = file.suffix.lower()
    if suffix in COMPRESSED:
        return "CSV" if _FORMATS.get(Path(file.stem).suffix.lower()) == "CSV" else None
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    with file.open("rb") as opened:  # Hive and Spark may write Parquet with no suffix
        return "Parquet" if opened.read(4) == b"PAR1" else None


def files_at(name: str) -> tuple[list[Path], Path]:
    """The files, all of one format and in natural order, and the folder that they lie under."""
    path = Path(os.path.expanduser(name)).absolute()
    if path.is_dir():
        root, found = path, list(path.rglob("*"))
    elif path.exists():
        root, found = path.parent, [path]
    else:
        root = next(folder for folder in path.parents if folder.is_dir())
        found = list(map(Path, glob.glob(str(path), recursive=True)))
    # Writers leave markers and checksums under such names.
    files = [
        file
        for file in found
        if file.is_file()
        and (file == path or not any(p[0] in "._" for p in file.relative_to(root).parts))
    ]
    if not files:
        hint = suggestion(path.name, [file.name for file in root.glob("*")])
        raise FeatreportError(f"There is no file at {name!r}.{'' if path.exists() else hint}")
    formats = {format_of(file): file for file in files}
    if None in formats:
        raise FeatreportError(
            f"scan() reads Parquet and CSV, but {str(formats[None])!r} is neither. Load it with "
            'read_table(), or choose files with a pattern such as "*.parquet".'
        )
    if len(formats) > 1:
        raise FeatreportError(
            f'{name!r} has both Parquet and CSV files. Choose with a pattern, such as "*.parquet".'
        )
    return sorted(files, key=_natural_key), root


def _natural_key(file: Path) -> list[str | int]:
    """So that part.10 follows part.9."""
    parts = re.split(r"(\d+)", str(file))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
