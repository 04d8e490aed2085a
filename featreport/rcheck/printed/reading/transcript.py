"""Telling R's output from the commands, prompts and prose around it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from featreport.rcheck.printed.reading.calls import pieces

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_LOOKALIKES = str.maketrans({"\u00a0": " ", "−": "-", "\r": None})
# Output that knitr, reprex or a person has turned into comments.
_COMMENTED = re.compile(
    r"\s*(##|#>|#)\s+(?:Call:|Coefficients:|Analysis of|Single term|Estimate |[\d.]+ % |\[1\] |df )"
)
_FENCE = re.compile(r"\s*(?:```|~~~)[`~]*\s*(\{?\.?[rR]\b)?")
_PROMPT = re.compile(r"R?>(?: |$)")
_CONTINUED = ("+", "-", "*", "/", "~", ",", "=", "%", "|>", "&", "|")


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Exchange:
    """Commands, if the file echoes them, and the output that follows."""

    code: list[str] = field(default_factory=list)
    output: list[Line] = field(default_factory=list)

    @property
    def statements(self) -> list[str]:
        found: list[str] = []
        current: list[str] = []
        for _, piece, depth in pieces("\n".join(self.code) + "\n"):
            if piece in (";", "\n") and depth <= 0:
                if not (text := "".join(current).strip()).endswith(_CONTINUED):
                    found.append(text)
                    current = []
            else:
                current.append(piece)
        return list(filter(None, found))


def exchanges(text: str) -> list[Exchange]:
    lines = _COLOURS.sub("", text).translate(_LOOKALIKES).split("\n")
    marks = {seen[1] for line in lines if (seen := _COMMENTED.match(line))}
    comment = re.compile(rf"\s*(?:{'|'.join(sorted(marks, reverse=True, key=len))})(?: |$)")
    is_markdown = any(map(_FENCE.match, lines))
    found = [Exchange()]
    in_fence = in_code = after_prompt = False
    for number, line in enumerate(lines, 1):
        code = None
        if fence := _FENCE.match(line):
            in_fence = not in_fence
            in_code, line = in_fence and bool(fence[1]), ""
        elif marks and (mark := comment.match(line)):
            line = line[mark.end() :]
        elif prompt := _PROMPT.match(line):
            code, in_code = line[prompt.end() :], False  # a pasted console has bare output
        elif after_prompt and line.startswith("+"):
            code = line[1:]
        elif line.strip() and (in_code or (marks and _is_script(line, is_markdown, in_fence))):
            code = line
        after_prompt = code is not None and line.startswith((">", "R>", "+"))
        if code is None:
            if line.strip() or found[-1].output:
                found[-1].output.append(Line(number, line.rstrip()))
            continue
        if found[-1].output:
            found.append(Exchange())
        found[-1].code.append(code)
    return found


def _is_script(line: str, is_markdown: bool, in_fence: bool) -> bool:
    """Where output is commented, the rest is code, but for Markdown's prose."""
    return not in_fence and (not is_markdown or line.startswith("    "))
