"""Telling which of our coefficients, terms and variables R's names mean.

A script makes its factors in the data, where a port often makes them in the formula. So `raceblack`
is `relevel(race, "white")black`, and `Body.Mass` is the column that `read.csv` renamed.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from featreport.core.errors import FeatreportError
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.syntax import Chain, Group, Node, Prefix, map_children, names_in
from featreport.formula.language.terms import Terms, expand_terms, parse_formula
from featreport.formula.values import Factor
from featreport.models.fit import Fit
from featreport.models.printing.printouts import printed_names
from featreport.rcheck.printed.reading.calls import (
    closing_bracket,
    split_outside_brackets,
    without_frames,
)

_RECODING = re.compile(r"(?<![\w.])(?:(?:as\.)?(?:factor|ordered|numeric|character)|relevel|C)\(")
_PACKAGE = re.compile(r"(?<![\w.])(?:\w+::|np\.)(?=[\w.]+\()")
_QUOTED = re.compile("`([^`]*)`")
_MOST_RECODINGS = 20

type TermKey = frozenset[str]


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without the calls that only recode a variable, and as `read.csv` would spell it."""
    name = _PACKAGE.sub("", without_frames(name))
    for _ in range(_MOST_RECODINGS):
        found = _RECODING.search(name)
        if not found or not (end := closing_bracket(name, found.end() - 1)):
            break
        first = split_outside_brackets(name[found.end() : end], ",")[0]
        name = name[: found.start()] + first + name[end + 1 :]
    return _QUOTED.sub(lambda quoted: _syntactic(quoted[1]), name)


def _syntactic(name: str) -> str:
    return re.sub(r"^(?=[\d_])", "X", re.sub(r"[^\w.]", ".", name))


def cut_short(name: str) -> str:
    """What is left of a name that a tibble has cut short. Empty for any other."""
    return plain(found[1]) if (found := re.fullmatch("(.+)[…~]'*", name)) else ""


def parts_of(name: str) -> list[str]:
    """Of an interaction."""
    if ":" not in name:
        return [plain(name)]
    parts = split_outside_brackets(name.replace("::", "\0"), ":")
    return [plain(part.replace("\0", "::")) for part in parts]


def term_key(variables: Iterable[str]) -> TermKey:
    return frozenset(map(plain, variables))


def term_keys(terms: Terms) -> set[TermKey]:
    return {term_key(term.variables) for term in terms.terms}


def read_terms(formula: str | None, fit: Fit) -> Terms | None:
    """R's formula, if our parser takes it."""
    try:
        return parse_formula(without_frames(formula or ""), fit.frame.data.names)
    except FeatreportError:
        return None


def with_variables(node: Node, variables: Mapping[str, Node]) -> Node:
    """A formula with some variables, known by their plain names, written another way."""
    if isinstance(node, Chain | Group | Prefix):
        return map_children(node, lambda child: with_variables(child, variables))
    return variables.get(plain(deparse(node)), node)


def stand_ins(theirs: Terms, fit: Fit) -> dict[str, str]:
    """Our variable for each of R's that the data lacks, by their order.

    A script makes a column such as `age2`, where a port writes `I(age^2)`.
    """
    ours, paired = fit.frame.terms, dict[str, str]()
    known = {plain(quote_name(name)) for name in fit.frame.data.names}
    lacked = {
        label
        for label, node in theirs.variables.items()
        if any(plain(quote_name(name)) not in known for name in names_in(node))
    }
    for first, second in (
        ([theirs.response], [ours.response]),
        (theirs.predictors, ours.predictors),
        (theirs.offsets, ours.offsets),
    ):
        shared = set(map(plain, first)) & set(map(plain, second))
        made = [label for label in first if label in lacked and plain(label) not in shared]
        # R's `log(x)` against our `log10(x)` is a difference, and no matter of names.
        others = (label for label in first if label not in lacked and plain(label) not in shared)
        taken = {name for label in others for name in names_in(theirs.variables[label])}
        spare = [label for label in second if plain(label) not in shared]
        if len(spare) > len(made):
            spare = [label for label in spare if taken.isdisjoint(names_in(ours.variables[label]))]
        if len(made) == len(spare):
            paired |= zip(made, spare, strict=True)
    return paired


def in_our_words(
    formula: str | None, fit: Fit, paired: Mapping[str, str] | None = None
) -> Terms | None:
    """R's formula, with our stand-ins for the variables that the data lacks."""
    theirs = read_terms(formula, fit)
    if theirs is None or not (paired := paired or stand_ins(theirs, fit)):
        return theirs
    nodes = {plain(made): fit.frame.terms.variables[ours] for made, ours in paired.items()}
    left, right = (with_variables(side, nodes) for side in (theirs.left, theirs.right))
    return replace(expand_terms(left, right), written=theirs.written)


def same_terms(theirs: Terms | None, ours: Terms) -> bool:
    return (
        theirs is not None
        and (plain(theirs.response), theirs.intercept) == (plain(ours.response), ours.intercept)
        and term_keys(theirs) == term_keys(ours)
    )


def variable_of(part: str, labels: Iterable[str]) -> str | None:
    """The variable whose label begins this part of a coefficient's name."""
    owners = (label for label in labels if part.startswith(plain(label)))
    return max(owners, key=lambda label: len(plain(label)), default=None)


def pair_names(theirs: Sequence[str], ours: Sequence[str], fit: Fit) -> dict[str, str]:
    """Our name for each of R's that has one."""
    shown = dict(zip(printed_names(ours), ours, strict=True))
    paired = {name: shown[name] for name in theirs if name in shown}
    taken = set(paired.values())
    for name in filter(cut_short, theirs):
        longer = (full for text, full in shown.items() if plain(text).startswith(cut_short(name)))
        if full := next((full for full in longer if full not in taken), None):
            paired[name] = full
            taken.add(full)
    free = {
        tuple(sorted(parts_of(text))): name for text, name in shown.items() if name not in taken
    }
    renamed = _relabelled(theirs, list(shown), fit) if len(paired) < len(theirs) else {}
    for name in theirs:
        key = tuple(sorted(renamed.get(part, part) for part in parts_of(name)))
        if name not in paired and key in free:
            paired[name] = free.pop(key)
    if len(paired) < len(theirs) < len(ours):  # R may have printed only the first rows
        first = pair_names(theirs, ours[: len(theirs)], fit)
        return first if len(first) == len(theirs) else paired
    return paired


def _relabelled(theirs: Sequence[str], ours: Sequence[str], fit: Fit) -> dict[str, str]:
    """Columns of one variable whose levels have other labels, such as codes for words, in order.

    A label that both sides know is never taken for another: that would hide a changed baseline.
    """
    labels = fit.frame.terms.predictors
    classes = [name.rpartition(":")[0] for name in theirs if name.endswith(":(Intercept)")]

    def by_variable(names: Sequence[str]) -> dict[str | None, list[str]]:
        columns: dict[str | None, list[str]] = {}
        for part in dict.fromkeys(part for name in names for part in parts_of(name)):
            columns.setdefault(variable_of(part, labels), []).append(part)
        return columns

    renamed: dict[str, str] = {}
    their_columns, our_columns = by_variable(theirs), by_variable(ours)
    strays = set(their_columns.get(None, [])) - {*our_columns.get(None, []), *classes}
    if len(classes) == len(fit.classes) - 1 and set(classes).isdisjoint(fit.classes):
        renamed |= zip(classes, fit.classes[1:], strict=True)
    for label in labels:
        value, prefix = fit.frame.values[label], plain(label)
        known = {prefix + level for level in value.levels} if isinstance(value, Factor) else set()
        first, second = their_columns.get(label, []), our_columns.get(label, [])
        if len(first) == len(second) and known.isdisjoint(first):
            renamed |= zip(first, second, strict=True)
        elif set(second) < set(first):  # beside `age`, `age2` is another variable
            strays |= set(first) - set(second)
    # The script may have made a column, such as `age2`, that the formula makes as `I(age^2)`.
    used = {plain(quote_name(name)) for name in names_in(fit.frame.terms.tree)}
    unused = {plain(quote_name(name)) for name in fit.frame.data.names} - used
    first = list(dict.fromkeys(p for name in theirs for p in parts_of(name) if p in strays))
    second = [
        part
        for label in labels
        if label not in their_columns
        for part in our_columns.get(label, [])
    ]
    if len(first) == len(second) and unused.isdisjoint(first):
        renamed |= zip(first, second, strict=True)
    return renamed
