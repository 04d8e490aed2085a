"""Numbers and text laid out as R lays them out."""

import unicodedata


def text_width(text: str) -> int:
    """Columns taken in a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def pad(text: str, width: int, right: bool = True) -> str:
    space = " " * (width - text_width(text))
    return space + text if right else text + space
