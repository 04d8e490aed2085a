"""Our fit of R's call. Its text goes through our parser, and is never run."""

import re
from collections.abc import Callable
from typing import Any

from featreport.core.errors import FeatreportError
from featreport.formula.columns import Columns
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Name, Node, map_children
from featreport.models.fit import Fit
from featreport.models.fitting import glm, lm
from featreport.rcheck.printed.names import plain
from featreport.rcheck.printed.reading.calls import (
    NAME,
    RCall,
    split_outside_brackets,
    unquoted,
    without_frames,
)

_FAMILIES = {"glm": "gaussian", "glm.nb": "negbin", "multinom": "multinomial"}
_INDEXED = re.compile(rf"(?:{NAME})\[(.*)\]")


def fit_call(call: RCall, data: Columns, given: dict[str, Any]) -> Fit:
    """`given` are the user's arguments, which win over R's."""
    if call.formula is None:
        held = call.arguments.get("formula", "a variable")
        raise FeatreportError(f"R's call does not show its formula, which was in {held}.")
    arguments = arguments_of(call, data) | given
    function: Callable[..., Fit] = glm if arguments.keys() & {"family", "link", "event"} else lm
    return function(on_our_columns(call.formula, data), data, **arguments)


def arguments_of(call: RCall, data: Columns) -> dict[str, Any]:
    """The arguments of `lm` or `glm` that do what R's do."""
    given = call.arguments
    if control := RCall.read(given.get("control", "")):
        given = given | dict(control.named)
    arguments: dict[str, Any] = {}
    if call.function in _FAMILIES:
        arguments["family"] = _family(given.get("family", _FAMILIES[call.function]))
    if "link" in given:
        arguments["link"] = unquoted(given["link"])
    rows = [text for text in (given.get("subset"), _rows_of(given.get("data", ""))) if text]
    expressions = {
        "subset": " & ".join(f"({text})" for text in rows) if len(rows) > 1 else "".join(rows),
        "weights": given.get("weights"),
        "offset": given.get("offset"),
    }
    for name, text in expressions.items():
        if text and text != "NULL":
            arguments[name] = on_our_columns(without_frames(text), data)
    if contrasts := RCall.read(given.get("contrasts", "")):
        arguments["contrasts"] = {
            name: unquoted(spec).partition("(")[0] for name, spec in contrasts.named.items()
        }
    try:
        if call.function == "glm":
            settings = {"epsilon": float, "maxit": lambda text: int(float(text.rstrip("L")))}
            arguments |= {key: read(given[key]) for key, read in settings.items() if key in given}
            if (start := RCall.read(given.get("start", ""))) and start.function == "c":
                arguments["start"] = list(map(float, start.unnamed))
        elif "tol" in given:
            arguments["tol"] = float(given["tol"])
    except (ValueError, OverflowError):
        pass  # a setting held in one of the script's variables; the default may do as well
    return arguments


def _family(text: str) -> str:
    return re.sub(r"^\w+::", "", unquoted(text))


def _rows_of(data: str) -> str | None:
    """The condition in `subset(d, x > 1)`, `filter(d, x > 1)` or `d[d$x > 1, ]`."""
    if (call := RCall.read(data)) and call.function in ("subset", "filter"):
        tests = call.unnamed[1:] if call.function == "filter" else call.unnamed[1:2]
        return " & ".join(tests) or call.named.get("subset")
    if indexed := _INDEXED.fullmatch(data):
        rows, *columns = split_outside_brackets(indexed[1], ",")
        return rows if columns else None
    return None


def on_our_columns(text: str, data: Columns) -> str:
    """With the names that `read.csv` changed as the file has them."""
    changed = {plain(quote_name(name)): name for name in data.names}

    def restored(node: Node) -> Node:
        if isinstance(node, Name) and node.name not in data:
            return Name(changed.get(node.name, node.name))
        return map_children(node, restored)

    try:
        tree = parse(text)
    except FeatreportError:
        return text  # the fit will say what is wrong with it
    return deparse(restored(tree), exact=True)
