"""Keeping users' text as text in Markdown and LaTeX. Jinja2 escapes HTML."""

import re

# Control characters, and the marks that reverse the direction of all the text after them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN = re.compile(
    r"""
      [\\`\[\]|${]
    | (?<!\ )[*~] | [*~](?!\ )          # between spaces, as in a formula, these mean nothing
    | (?<![^\W_])_ | _(?![^\W_])        # nor does an underscore inside a word
    | <(?!\ ) | &(?=\#?\w+;)
    | ^[>\#] | \#$ | ^[-+=](?![\d.])    # what starts a block, or ends a heading
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_FIGURE = r"-?(?:\d[\d.]*(?:e[-+]\d+)?|Inf)"
_ENTITIES = {"<": "&lt;", "&": "&amp;"}
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # after \\ these would be read as its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"$\sim$",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "-": "-{}",
        "²": r"\textsuperscript{2}",
        "–": "--",
        "−": "$-$",
        "×": r"$\times$",
        "†": r"\dag{}",
        "…": r"\dots{}",
    }
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return printable(re.sub(r"[\t\r\n]+", " ", text))


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), one_line(text))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def markdown_fence(text: str, shortest: int = 3) -> str:
    """A run of backticks that the text cannot close."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def markdown_code(text: str) -> str:
    fence, gap = markdown_fence(text, 1), " " if "`" in text else ""
    return f"{fence}{gap}{one_line(text)}{gap}{fence}"


def latex_text(text: str) -> str:
    return one_line(text).translate(_LATEX)


def latex_number(text: str) -> str:
    """A cell of figures, with true minus signs, powers of ten and raised stars."""
    if re.sub(rf"{_FIGURE}|to|[ ()*†<=p]", "", text):
        return latex_text(text)

    def typeset(match: re.Match[str]) -> str:
        if match[0][0] in "*†<":
            mark = match[0].replace("†", r"\dagger")
            return "$<$" if mark == "<" else f"$^{{{mark}}}$"
        digits, _, power = match[0].replace("Inf", r"\infty").partition("e")
        return f"${digits}" + (rf" \times 10^{{{int(power)}}}$" if power else "$")

    return re.sub(rf"{_FIGURE}|[*†]+|<", typeset, text)
