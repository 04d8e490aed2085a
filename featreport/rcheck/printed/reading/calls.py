"""R's calls, cut into their arguments as text. Each argument goes to our own parser, if at all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

NAME = r"[^\W\d][\w.]*|\.[\w.]+"
_PIECE = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|#[^\n]*|.""", re.DOTALL)
_HEAD = re.compile(rf"(?:\w+:::?)?({NAME})\s*\(")
_KEYWORD = re.compile(rf"\s*({NAME}|`[^`]+`|\"[^\"]+\")\s*=(?!=)")
_FRAME_PREFIX = re.compile(rf"(?<![\w.])(?:{NAME})\$")
_COLUMN_ASSIGNMENT = re.compile(
    rf"(?:{NAME})\$({NAME}|`[^`]+`)(\[.*\])?\s*(?:<-|=(?!=))\s*(.*)", re.DOTALL
)
_MUTATION = re.compile(r"\b(mutate|transform|within)\(")
_MOST_MUTATIONS = 50  # in one statement

# The arguments of R's fitting functions, in the order in which they may come unnamed.
SIGNATURES = {
    "lm": ("formula", "data", "subset", "weights", "na.action"),
    "glm": ("formula", "family", "data", "weights", "subset", "na.action"),
    "glm.nb": ("formula", "data", "weights", "subset", "na.action"),
    "multinom": ("formula", "data", "weights", "subset", "na.action"),
    "aov": ("formula", "data"),
}


def pieces(text: str) -> Iterator[tuple[int, str, int]]:
    """Each character or quoted string but comments, with its place and the brackets open after."""
    depth = 0
    for match in _PIECE.finditer(text):
        piece = match.group()
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if not piece.startswith("#"):
            yield match.start(), piece, depth


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts: list[list[str]] = [[]]
    for _, piece, depth in pieces(text):
        if piece == separator and depth <= 0:
            parts.append([])
        else:
            parts[-1].append(piece)
    return ["".join(part).strip() for part in parts]


def closing_bracket(text: str, opening: int) -> int | None:
    ends = (place for place, _, depth in pieces(text[opening:]) if not depth)
    return next((opening + place for place in ends), None)


def without_frames(text: str) -> str:
    """`d$x` as `x`."""
    return _FRAME_PREFIX.sub("", text) if "$" in text else text


def unquoted(text: str) -> str:
    return text.strip().strip("\"'`")


@dataclass(frozen=True)
class RCall:
    function: str
    unnamed: tuple[str, ...]
    named: Mapping[str, str]
    text: str
    made: tuple[tuple[str, str], ...] = ()  # the columns and names assigned before it, and to what

    @classmethod
    def read(cls, text: str) -> RCall | None:
        """The call, if the text is exactly one."""
        text = re.sub(r"\s*\n\s*", " ", text.strip())
        head = _HEAD.match(text)
        if not head or closing_bracket(text, head.end() - 1) != len(text) - 1:
            return None
        unnamed, named = [], {}
        for argument in filter(None, split_outside_brackets(text[head.end() : -1], ",")):
            if keyword := _KEYWORD.match(argument):
                named[unquoted(keyword[1])] = argument[keyword.end() :].strip()
            else:
                unnamed.append(argument)
        return cls(head[1], tuple(unnamed), named, text)

    @cached_property
    def arguments(self) -> dict[str, str]:
        """A fitting function's arguments by their full names, which R lets one cut short."""
        signature = SIGNATURES.get(self.function, ())
        given = {
            next((full for full in signature if full.startswith(name)), name): value
            for name, value in self.named.items()
        }
        free = (name for name in signature if name not in given)
        return dict(zip(free, self.unnamed, strict=False)) | given

    @property
    def formula(self) -> str | None:
        """None where the call has only the name of a variable that holds it."""
        text = self.arguments.get("formula", "")
        if (inner := RCall.read(text)) and inner.function in ("as.formula", "formula"):
            text = inner.unnamed[0] if inner.unnamed else ""
        text = text[1:-1] if re.fullmatch(r'"[^"]*"', text) else text
        return without_frames(text) if len(split_outside_brackets(text, "~")) == 2 else None

    def resolved(self, variables: Mapping[str, str], made: Sequence[tuple[str, str]]) -> RCall:
        """With the formula written out, if the script assigned it to a variable."""
        call = replace(self, made=tuple(made))
        held = variables.get(self.arguments.get("formula", ""))
        if held is None:
            return call
        return replace(call, unnamed=(), named=self.arguments | {"formula": held})


def columns_made(statement: str) -> Iterator[tuple[str, str]]:
    """The columns that `d$x <- ...` or `mutate` and the like assign. A part's value is ""."""
    if assigned := _COLUMN_ASSIGNMENT.fullmatch(statement):
        yield _column(assigned)
        return
    for found in islice(_MUTATION.finditer(statement), _MOST_MUTATIONS):
        end = closing_bracket(statement, found.end() - 1)
        text = statement[found.start() : (end or 0) + 1]
        if found[1] == "within":
            body = split_outside_brackets(statement[found.end() : end], ",")[-1].strip("{}")
            lines = split_outside_brackets(body, "\n")
            steps = (step for line in lines for step in split_outside_brackets(line, ";"))
            yield from map(
                _column, filter(None, (_COLUMN_ASSIGNMENT.fullmatch(f"d${s}") for s in steps))
            )
        elif call := RCall.read(text):
            yield from ((name, without_frames(value)) for name, value in call.named.items())


def _column(assigned: re.Match[str]) -> tuple[str, str]:
    value = "" if assigned[2] else assigned[3]
    if (call := RCall.read(value)) and call.function == "with" and len(call.unnamed) == 2:
        value = call.unnamed[1]
    return unquoted(assigned[1]), without_frames(value)
