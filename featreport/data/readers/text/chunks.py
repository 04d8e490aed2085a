"""A file's text as UTF-8, in chunks of whole lines."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

import numpy as np

from featreport.core.errors import FeatreportError
from featreport.data.readers.settings import option

type Opener = Callable[[], AbstractContextManager[BinaryIO]]
# `write.table` puts a backslash before a quote inside quotes, where CSV doubles it.
_ESCAPED_QUOTE = re.compile(rb'\\"(?:[^\s,;|"]|"(?:[\s,;|]|$))')
_SEARCH_BYTES = 2**23


@dataclass(frozen=True, eq=False)
class Text:
    open: Opener
    encoding: str

    def chunks(self, size: int) -> Iterator[tuple[bytes, bool]]:
        """Each, and whether it is the last. That one is no shorter than the rest."""
        for text, is_last in self._lines(size):
            is_escaped = b"\\" in text and b'\\"' in text and self._escapes_quotes
            yield text.replace(b'\\"', b'""') if is_escaped else text, is_last

    @cached_property
    def _escapes_quotes(self) -> bool:
        return any(_ESCAPED_QUOTE.search(text) for text, _ in self._lines(_SEARCH_BYTES))

    def _lines(self, size: int) -> Iterator[tuple[bytes, bool]]:
        rest = b""
        for piece, is_last in self._pieces(size):
            text = rest + piece
            if end := len(text) if is_last else _last_line_end(text):
                yield text[:end], is_last
            rest = text[end:]

    def _pieces(self, size: int) -> Iterator[tuple[bytes, bool]]:
        try:
            decoder = codecs.getincrementaldecoder(self.encoding)()
            "".encode(self.encoding)  # which refuses a codec that is not of text
        except LookupError, TypeError:
            raise _not_text(f"No text encoding is named {self.encoding!r}.") from None
        with self.open() as stream:
            piece, start, is_last = stream.read(size), 0, False
            while not is_last:
                following = stream.read(size)
                if is_last := len(following) < size:
                    piece += following
                text = self._as_utf8(piece, decoder, is_last, start)
                yield text if start else text.removeprefix(codecs.BOM_UTF8), is_last
                piece, start = following, start + len(piece)

    def _as_utf8(
        self, piece: bytes, decoder: codecs.IncrementalDecoder, is_last: bool, start: int
    ) -> bytes:
        try:
            if self.encoding != "utf-8" or decoder.getstate()[0] or not piece.isascii():
                piece = decoder.decode(piece, is_last).encode()
        except UnicodeError as error:
            line = self._line_at(start + getattr(error, "start", 0))
            raise _not_text(f"Line {line:,} is not {self.encoding} text.") from None
        if b"\0" in piece:
            raise _not_text(f"The file holds NUL bytes, so is not {self.encoding} text.")
        return piece

    def _line_at(self, place: int) -> int:
        with self.open() as stream:
            sizes = (min(_SEARCH_BYTES, place - at) for at in range(0, place, _SEARCH_BYTES))
            return 1 + sum(stream.read(size).count(b"\n") for size in sizes)


def count_lines(text: bytes) -> int:
    return _count_of(b"\n", text) + (not text.endswith(b"\n"))


def _count_of(sign: bytes, text: bytes, end: int = -1) -> int:
    """Ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord(sign)))


def _last_line_end(text: bytes) -> int:
    """If it is near, one that leaves the quotes paired, since a cell may hold line ends."""
    ending = b"\n" if b"\n" in text else b"\r"
    last = end = text.rfind(ending, 0, len(text) - (ending == b"\r")) + 1
    quotes = _count_of(b'"', text, end) if b'"' in text else 0
    for _ in range(100):
        if not quotes % 2:
            return end or last
        earlier = text.rfind(ending, 0, text.rfind(b'"', 0, end)) + 1
        quotes, end = quotes - text.count(b'"', earlier, end), earlier
    return last


def _not_text(cause: str) -> FeatreportError:
    return FeatreportError(
        f"{cause} Name its encoding, such as {option('encoding', 'cp1252')} for Excel's CSV on "
        f"Windows or {option('encoding', 'utf-16')} for its Unicode text."
    )
