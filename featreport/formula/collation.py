"""The order of text in R under a UTF-8 locale, which decides a factor's baseline."""

import unicodedata
from collections.abc import Sequence

_PUNCTUATION = "\t\n\r _-–—,;:!¡?¿.·'‘’\"“”«»()[]{}§@*/\\&#%‰`^°©®+±÷×<=>|~−≤≥¢$£¥€"
_RANKS = {char: rank for rank, char in enumerate(_PUNCTUATION)}
# Letters that Unicode does not decompose, yet which sort as accented forms of others.
_LETTERS = str.maketrans(
    {
        "æ": "a\u036fe",
        "œ": "o\u036fe",
        "ß": "s\u036fs",
        "ø": "o\u0338",
        "ł": "l\u0335",
        "đ": "d\u0335",
    }
)
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"


def collated(texts: Sequence[str]) -> list[str]:
    """In R's order. Plain ASCII, as most IDs are, has no accents and so a quicker key."""
    if not all(map(str.isascii, texts)):
        return sorted(texts, key=collation_key)
    return sorted(texts, key=lambda text: (text.encode().translate(_ASCII), text.swapcase()))


def collation_key(text: str) -> tuple[list[int], list[int], list[bool], str]:
    """Compare by letters, then by accents, then by case with lower first."""
    letters, accents, capitals = [], [], []
    for original in unicodedata.normalize("NFKD", text):
        for char in original.lower().translate(_LETTERS):
            if unicodedata.combining(char):
                accents.append(_ACCENTS.find(char) + 1 or ord(char))
                continue
            letters.append(_rank(char))
            accents.append(0)
            capitals.append(original.isupper())
    return letters, accents, capitals, text


def _rank(char: str) -> int:
    """Punctuation, then other symbols, then digits and letters."""
    if char in _RANKS:
        return _RANKS[char]
    return ord(char) + (0x200000 if char.isalnum() else 0x100)


_IN_ORDER = sorted(map(chr, range(128)), key=_rank)
_ASCII = bytes(_IN_ORDER.index(chr(code).lower()) for code in range(128)).ljust(256)
