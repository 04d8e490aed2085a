"""A syntax tree as R writes it. These texts are the labels of terms and coefficients."""

import re
from collections.abc import Iterator

from featreport.core.formatting import format_number
from featreport.formula.language.syntax import (
    CONSTANTS,
    Call,
    Chain,
    Constant,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    Text,
)
from featreport.formula.language.tokens import ESCAPES, NAME_PATTERN

_PLAIN_NAME = re.compile(NAME_PATTERN)
_RESERVED = CONSTANTS | {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break"),
    *("NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
}
_UNSPACED = frozenset({"/", "^", ":", "%%", "%/%"})
_ESCAPED = {"\\": "\\\\"} | {char: "\\" + letter for letter, char in ESCAPES.items()}


def deparse(node: Node, *, exact: bool = False) -> str:
    """The text of a tree. With `exact`, numbers keep all their digits rather than R's 15."""
    if isinstance(node, Name):
        return quote_name(node.name)
    return "".join(piece for piece in _pieces(node, exact) if piece is not None)


def deparse_lines(node: Node, cutoff: int = 60) -> list[str]:
    """The text in lines, broken where R's `deparse()` breaks: at the first chance past `cutoff`."""
    lines, used = [""], 0
    for piece in _pieces(node, exact=False):
        if piece is not None:
            lines[-1] += piece
            used += len(piece.encode(errors="replace"))
        elif used > cutoff:
            lines.append("    ")
            used = len(lines[-1])
    return lines


def quote_name(name: str) -> str:
    """A name, in backticks unless R takes it bare."""
    if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED:
        return name
    return quote_text(name, "`")


def quote_text(text: str, mark: str = '"') -> str:
    escaped = _ESCAPED | {mark: "\\" + mark}
    body = (escaped.get(char) or (char if char >= " " else f"\\x{ord(char):02x}") for char in text)
    return mark + "".join(body) + mark


def _pieces(node: Node, exact: bool) -> Iterator[str | None]:
    """Bits of text, with None wherever a line may break."""
    match node:
        case Name():
            yield quote_name(node.name)
        case Constant():
            yield node.word
        case Number(integer=True):
            yield f"{node.value:.0f}L"
        case Number():
            text = format_number(node.value, 15)
            every_digit = exact or isinstance(node.value, int)
            yield repr(node.value) if every_digit and float(text) != node.value else text
        case Text():
            yield quote_text(node.value)
        case Group():
            yield "("
            yield from _pieces(node.inner, exact)
            yield ")"
        case Prefix():
            yield node.operator
            yield from _pieces(node.operand, exact)
        case Chain():
            yield from _pieces(node.operands[0], exact)
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                yield from (operator,) if operator in _UNSPACED else (f" {operator} ", None)
                yield from _pieces(operand, exact)
        case Call():
            yield node.function + "("
            for position, argument in enumerate(node.arguments):
                if position:
                    yield from (", ", None)
                if keyword := node.keywords[position]:
                    yield quote_name(keyword) + " = "
                yield from _pieces(argument, exact)
            yield ")"
