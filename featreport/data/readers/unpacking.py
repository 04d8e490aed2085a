"""A file's bytes, whether or not it is compressed."""

import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast
from zipfile import ZipFile

import pyarrow as pa

from featreport.core.errors import FeatreportError, listing

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
COMPRESSED = (*_CODECS, ".xz", ".zip")


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if suffix == ".zip":
            with ZipFile(file) as archive:
                yield cast(BinaryIO, archive.open(_member(path)))
        elif suffix == ".xz":
            with lzma.open(file) as stream:
                yield cast(BinaryIO, stream)
        else:
            yield pa.input_stream(file, compression=_CODECS[suffix]) if suffix in _CODECS else file


def inner_name(path: Path) -> str:
    """The name that the file would have, unpacked."""
    suffix = path.suffix.lower()
    if suffix not in COMPRESSED:
        return path.name
    return Path(_member(path)).name if suffix == ".zip" else path.stem


def inner_suffix(path: Path) -> str:
    return Path(inner_name(path)).suffix.lower()


def _member(path: Path) -> str:
    with ZipFile(path) as archive:
        names = [x for x in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", x)]
    if len(names) != 1:
        held = listing(map(repr, names)) or "no file"
        raise FeatreportError(f"{str(path)!r} holds {held}. Unpack it, and name one table.")
    return names[0]
