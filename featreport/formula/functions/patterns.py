"""R's `grepl`. Patterns run in Arrow's RE2, which never backtracks, so none can hang."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from featreport.core.arrays import Bools
from featreport.core.errors import FeatreportError
from featreport.formula.functions.calling import CallSite, Function, flag, string
from featreport.formula.values import Value, as_factor, logical

MAX_PATTERN = 1_000  # characters, with each {n} written out. The work for a letter grows with it
# R's classes take in every alphabet, unless perl = TRUE. RE2's are ASCII.
_CLASSES = {
    "alpha": r"\pL",
    "alnum": r"\pL\p{Nd}",
    "upper": r"\p{Lu}",
    "lower": r"\p{Ll}",
    "punct": r"\pP\pS",
    "space": r"\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}",
}
_ESCAPES = {"w": _CLASSES["alnum"] + "_", "s": _CLASSES["space"]}
_POSIX_CLASS = r"\[:[a-z]{1,6}:\]"
_TOKENS = {
    is_perl: re.compile(
        rf"\\.|\[\^?+\]?+(?:{_POSIX_CLASS}|{escape}[^]])*+\]|\{{\d*,?\d*\}}|.", re.S
    )
    for is_perl, escape in ((True, r"\\.|"), (False, ""))
}


def _grepl(
    site: CallSite,
    pattern: Value,
    x: Value,
    ignore_case: Value | None = None,
    perl: Value | None = None,
    fixed: Value | None = None,
) -> Value:
    """As in R, NA matches nothing."""
    text, factor = string(pattern, "pattern"), as_factor(x)
    ignores = flag(ignore_case, "ignore.case")
    if flag(fixed, "fixed"):
        if ignores:
            site.warn("ignore.case is ignored when fixed = TRUE.")
        found = np.array([text in level for level in factor.levels], bool)
    else:
        found = _search(text, factor.levels, flag(perl, "perl"), ignores)
    return logical(np.append(found, False)[factor.codes])


def _search(pattern: str, texts: Sequence[str], is_perl: bool, ignores_case: bool) -> Bools:
    tokens = _TOKENS[is_perl].findall(pattern[: MAX_PATTERN + 1])
    if len(pattern) > MAX_PATTERN or _written_out(tokens) > MAX_PATTERN:
        raise FeatreportError(
            f"The pattern is too long: the limit is {MAX_PATTERN:,} characters, with each repeat "
            "such as {5} written out."
        )
    translated = "".join(_translated(tokens, is_perl))
    if not is_perl and {r"\b", r"\B"} & set(tokens) and not all(map(str.isascii, texts)):
        raise FeatreportError(r"Here \\b knows only ASCII letters. Write (^|\\W) or (\\W|$).")
    try:
        array = pa.array([*texts, ""], pa.large_string())  # an empty one would not try the pattern
        found = pc.match_substring_regex(array, translated, ignore_case=ignores_case)
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise FeatreportError(
            f"The pattern cannot be used ({str(error).rpartition('expression: ')[2]}). "
            "Back-references and look-arounds are not supported. For plain text, add fixed = TRUE."
        ) from None
    return np.asarray(found.to_numpy(zero_copy_only=False)[:-1])


def _written_out(tokens: list[str]) -> int:
    """The number of items once each counted repeat is expanded."""
    sizes, last = [0], 0
    for token in tokens:
        if token == "(":
            sizes.append(0)
        elif token == ")" and len(sizes) > 1:
            last = sizes.pop()
            sizes[-1] += last
        elif token[0] == "{" and (counts := re.findall(r"\d+", token)):
            copies = max(1, *map(int, counts))
            sizes[-1], last = sizes[-1] + last * (copies - 1), last * copies
        else:
            sizes[-1], last = sizes[-1] + 1, 1
    return sum(sizes)


def _translated(tokens: list[str], is_perl: bool) -> Iterator[str]:
    if is_perl:
        yield from (r"(?:\n?$)" if token == "$" else token for token in tokens)
        return
    yield "(?s)"
    for token in tokens:
        if token in (r"\<", r"\>"):
            raise FeatreportError(r"For the edge of a word, write \\b.")
        if token[0] == "\\" and token[1:].lower() in _ESCAPES:
            yield f"[{'^' if token[1].isupper() else ''}{_ESCAPES[token[1].lower()]}]"
        elif token[0] == "[":  # within brackets, a backslash is itself
            inner = token.replace("\\", "\\\\")
            yield re.sub(_POSIX_CLASS, lambda name: _CLASSES.get(name[0][2:-2], name[0]), inner)
        elif re.fullmatch(r"\{,\d+\}", token):
            yield "{0" + token[1:]
        else:
            yield token


FUNCTIONS: dict[str, Function] = {"grepl": _grepl}
