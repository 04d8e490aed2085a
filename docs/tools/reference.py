"""Write the rows of the reference from the docstrings.

The page says what is public: a row starts with a name, or with `.name` under the heading of a
class. The rest of the row, arguments included, comes from the code.
"""

import inspect
import re
from collections.abc import Iterator

import featreport as fr

ROW = re.compile(r"\| `(?P<dot>\.?)(?P<name>\w+)")
CHOICES = re.compile(r"^(\w+) : \{(.*?)\}( or \w+)?", re.MULTILINE)
CLASS = re.compile(r"### `(\w+)`")


def entries(page: str) -> Iterator[tuple[str, str | None]]:
    """Each line, and the public name that it describes, such as "lm" or "Fit.coef"."""
    owner = None
    for line in page.splitlines():
        name = None
        if heading := CLASS.match(line):
            name = owner = heading[1]
        elif row := ROW.match(line):
            name = f"{owner}.{row['name']}" if row["dot"] else row["name"]
        yield line, name


def with_docstrings(page: str) -> str:
    lines = (_row(name) if name and ROW.match(line) else line for line, name in entries(page))
    return "\n".join(lines) + "\n"


def _row(path: str) -> str:
    owner, dot, name = path.rpartition(".")
    if owner:
        member = inspect.getattr_static(getattr(fr, owner), name, None)
        words = [_first_paragraph(described(getattr(fr, owner), name)[0])]
    else:
        member = getattr(fr, name)
        words = [_first_paragraph(member.__doc__)]
    if not inspect.isfunction(member):
        return f"| `{dot}{name}` | {words[0]} |"

    docstring = inspect.getdoc(member)
    returned = re.search(r"^Returns\n-+\n(.*)\n?((?: .*\n?)*)", docstring, re.MULTILINE)
    if returned and owner:
        words.append(_first_paragraph(returned[2]))
    elif returned:
        words.append(f"Gives {re.sub(r'[A-Z][A-Za-z]+', _link_class, returned[1])}.")
    for argument, choices, other in CHOICES.findall(docstring):
        words.append(f"`{argument}`: {choices}{other}.")
    return f"| `{dot}{name}{_arguments(member)}` | {' '.join(filter(None, words))} |"


def _link_class(name: re.Match) -> str:
    return f"[`{name[0]}`](#{name[0].lower()})" if name[0] in fr.__all__ else name[0]


def described(owner: type, name: str) -> tuple[str, bool]:
    """A member's description, from the nearest class that has one, and whether that is the
    member's own docstring. If not, it is an entry under the class's Attributes.
    """
    listed = rf"^(?:\w+, )*{name}(?:, \w+)* : .*\n((?: .*\n?)+)"
    for base in owner.__mro__:
        if entry := re.search(listed, inspect.cleandoc(base.__doc__ or ""), re.MULTILINE):
            return entry[1], False
        member = vars(base).get(name)
        if hasattr(member, "__get__") and member.__doc__:
            return member.__doc__, True
    raise LookupError(f"No docstring describes {owner.__name__}.{name}")


def _first_paragraph(docstring: str) -> str:
    return " ".join(inspect.cleandoc(docstring).split("\n\n")[0].split())


def _arguments(function) -> str:
    """The signature without types, and without the defaults that only say "optional"."""
    words = []
    for each in inspect.signature(function).parameters.values():
        if each.name == "self":
            continue
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        if each.kind is each.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        is_bare = each.default is each.empty or each.default is None
        default = "" if is_bare else f"={each.default!r}".replace("'", '"').replace("e-0", "e-")
        words.append(f"{stars}{each.name}{default}")
    return f"({', '.join(words)})"
