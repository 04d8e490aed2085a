"""Formula text as tokens that remember their place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from featreport.formula.language.syntax import BINDING, Span

# Combining accents may follow a letter, as in text from macOS.
NAME_PATTERN = r"(?:[^\W\d_]|\.(?!\d))[\w.\u0300-\u036f]*"
# Any package may come before a function, so that the error can name that function.
_PACKAGE = r"(?:[A-Za-z][\w.]*::(?=[\w.]+\s*\()|(?:base|stats|splines)::)"
_TOKEN = re.compile(
    rf"""
      (?P<space>\s+|\#[^\n]*)
    | (?P<number>(?:0[xX][0-9a-fA-F]{{1,16}}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)L?)
    | (?P<name>{_PACKAGE}?(?:{NAME_PATTERN}|_[\w.]*))
    | (?P<quoted>`(?:[^`\\]|\\.)*`)
    | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<symbol>%[^%\s]*%|\*\*|<-|&&|\|\||[=!<>]=|[-+*/^:~|&!<>(),=])
    """,
    re.VERBOSE | re.DOTALL,
)
ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-7][0-9a-fA-F]|.)", re.DOTALL)
_ADVICE = {
    "$": "Name the column alone, without the data frame and '$'.",
    "[": "Indexing with '[' is not supported. Use subset= for rows, and c(...) for a list.",
    "<-": "R reads '<-' as an assignment. For 'less than a negative', write '< -'.",
    "&&": "'&&' takes single values. Use '&'.",
    "||": "'||' takes single values. For \"or\", write I(a | b). Random effects are not supported.",
    **dict.fromkeys("`\"'", "This quote is never closed."),
    **dict.fromkeys("“”‘’", "This is a curly quote. Use a straight one."),
}


class Token(NamedTuple):
    kind: str  # number, name, quoted, text, symbol or end
    value: str
    span: Span


def tokenize(source: str) -> Iterator[Token]:
    position = 0
    while position < len(source):
        match = _TOKEN.match(source, position)
        if match is None:
            char = source[position]
            advice = f"Unexpected {char!r}. Put an unusual column name in backticks: `like this`."
            raise Span(source, position, position + 1).error(_ADVICE.get(char, advice))
        kind, value, position = str(match.lastgroup), match.group(), match.end()
        if kind == "space":
            continue
        span = Span(source, match.start(), position)
        if kind in ("quoted", "text"):
            value = _unescape(value[1:-1], span)
        elif value in _ADVICE:
            raise span.error(_ADVICE[value])
        elif value.startswith("%") and value not in BINDING:
            raise span.error(f"Unknown operator {value}. There are %in%, %% and %/%.")
        elif value == "**":
            value = "^"
        yield Token(kind, value, span)
    yield Token("end", "", Span(source, position, position))


def _unescape(body: str, span: Span) -> str:
    def character(match: re.Match[str]) -> str:
        code = match.group(1)
        if len(code) > 1 and not 0xD800 <= int(code[1:], 16) <= 0xDFFF:
            return chr(int(code[1:], 16))
        if code in ESCAPES or code in "\\\"'` ":
            return ESCAPES.get(code, code)
        raise span.error(f"Unknown escape {match.group()!r}. Write a backslash as two.")

    return _ESCAPE.sub(character, body)
