"""From a formula and a scan to its frame: the usable rows are counted, and their factor found."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.unloaded import needs_memory, unloaded
from featreport.data.sources.source import Block
from featreport.formula.columns import Columns
from featreport.formula.design.arguments import FrameOptions
from featreport.formula.design.coding import code_terms
from featreport.formula.design.frame import (
    NO_WEIGHT,
    DroppedRows,
    ModelFrame,
    Variable,
    as_variable,
    drop_unused_levels,
    near_levels,
    refuse_gaps,
    why_no_rows,
)
from featreport.formula.evaluation import refuse_bars
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Group, Name, Node, joined
from featreport.formula.language.terms import Terms
from featreport.formula.scanned.columns import ScannedColumns
from featreport.formula.scanned.frame import (
    MOST_COLUMNS,
    Codings,
    ScannedFrame,
    block_factor,
    merged,
    unless_none,
    width_of,
    with_constant,
)
from featreport.formula.scanned.learning import Scope
from featreport.formula.scanned.rows import Census, Coder, RowRule
from featreport.formula.scanned.settling import settle
from featreport.formula.values import Factor, Logical, Value, take_rows


def scanned_frame(
    terms: Terms, data: Columns, options: FrameOptions, within: RowRule | None = None
) -> ScannedFrame:
    """`within` narrows the rows to those of another frame."""
    assert isinstance(data, ScannedColumns)
    scope = Scope(data, options.functions, {})
    refuse_bars(terms, scope.on_sample)
    rule = _rule_of(terms, options, within)
    coded = dict.fromkeys((terms.response, *terms.offsets, *terms.predictors))
    variables = {**rule.needed, **({"(subset)": rule.subset} if rule.subset else {})}
    scope, some = settle(scope, variables, coded)
    if rule.subset and not isinstance(some["(subset)"], Logical):
        raise rule.subset.error("On scanned data, subset must be TRUE or FALSE for each row.")
    templates = {label: _template(some[label]) for label in terms.variables}
    coder = Coder(scope, rule, terms, options, {label: templates[label] for label in coded})
    frame = ScannedFrame(
        terms=terms,
        values=templates,
        weights=None,
        offset=None,
        rows=unloaded(len(data)),
        dropped=DroppedRows(),
        data=data,
        options=options,
        state=scope.state,
        warnings=(),
        rule=rule,
        gappy=frozenset(),
    )
    codings = _first_codings(frame)
    census, factor = data.source.fold(
        coder.names,
        partial(_first_look, coder, codings),
        _joined_looks,
        "Reading",
        width_of(codings),
    )
    _check_census(census, options, len(data))
    messages = [*census.warnings]
    if terms.response_on_right:
        messages.append("The response appeared on the right-hand side and was dropped.")
    for label in coded:
        if isinstance(value := some[label], Factor):
            if value.is_text and isinstance(terms.variables[label], Name) and data.source.is_file:
                messages += near_levels(label, value)
            used = replace(value.settled(), codes=np.flatnonzero(census.used_levels[label]))
            templates[label] = _template(drop_unused_levels(label, used, messages))
    is_as_coded = all(
        used.all() or not isinstance(some[k], Factor) for k, used in census.used_levels.items()
    )
    key = (data.source.key, census.rows, census.checksum)
    offsets = (*terms.offsets, *filter(None, [_text(options.offset)]))
    return replace(
        frame,
        weights=None
        if options.weights is None
        else unloaded(census.rows, (key, _text(options.weights))),
        offset=unloaded(census.rows, (key, offsets)) if offsets else None,
        rows=unloaded(census.rows, key),
        dropped=census.dropped,
        warnings=tuple(dict.fromkeys(messages)),
        gappy=census.gappy,
        factors={codings: factor} if factor is not None and is_as_coded else {},
    )


def on_shared_rows(frames: Sequence[ModelFrame]) -> list[ModelFrame]:
    """The frames on the rows that all of them have."""
    scanned = [frame for frame in frames if isinstance(frame, ScannedFrame)]
    if len(scanned) < len(frames) or len({frame.data.source.key for frame in scanned}) > 1:
        raise FeatreportError(
            "Models of scanned data compare only with models of the same scan. Pass the formulas "
            "and one source."
        )
    if all(np.array_equal(frame.rows, frames[0].rows) for frame in frames):
        return list(frames)
    subsets = dict.fromkeys(frame.rule.subset for frame in scanned if frame.rule.subset)
    gappy = (frame.rule.needed[label] for frame in scanned for label in sorted(frame.gappy))
    rule = RowRule(
        {_text(node): node for node in gappy},
        joined("&", [Group(each) for each in subsets]) if subsets else None,
    )
    again = [scanned_frame(frame.terms, frame.data, frame.options, rule) for frame in scanned]
    return [old if len(old) == len(new) else new for old, new in zip(frames, again, strict=True)]


def _text(given: object) -> str:
    return deparse(given) if isinstance(given, Node) else ""


def _rule_of(terms: Terms, options: FrameOptions, within: RowRule | None) -> RowRule:
    needed = dict(terms.variables)
    for name in ("weights", "offset", "subset"):
        if not isinstance(given := getattr(options, name), Node | None):
            raise needs_memory(f"An array of {name}", "Name a column, or give an R expression.")
        if given and name != "subset":
            needed[f"({name})"] = given
    if within is None:
        return RowRule(needed, options.subset if isinstance(options.subset, Node) else None)
    others = {_text(node) if k[0] == "(" else k: node for k, node in within.needed.items()}
    return RowRule(others | needed, within.subset)


def _template(value: Value) -> Variable:
    return as_variable(take_rows(value, np.empty(0, np.intp)))


def _first_codings(frame: ModelFrame) -> Codings:
    """Empty if they cannot be used. The caller learns why on building the design."""
    try:
        codings = with_constant(code_terms(frame))
    except FeatreportError:
        return ()
    return codings if width_of(codings) <= MOST_COLUMNS else ()


def _first_look(coder: Coder, codings: Codings, block: Block) -> tuple[Census, Floats | None]:
    frame, gappy = coder.frame(coder.scope.data.of_block(block, coder.scope.state))
    factor = block_factor(codings, frame) if codings and len(frame) else None
    return Census.of(frame, gappy, block.start), factor


def _joined_looks(first: tuple[Census, Any], second: tuple[Census, Any]) -> tuple[Census, Any]:
    return first[0].joined(second[0]), unless_none(merged, first[1], second[1])


def _check_census(census: Census, options: FrameOptions, total: int) -> None:
    if census.dropped.count and options.na_action == "fail":
        refuse_gaps(census.dropped)
    if not census.rows:
        offered: Ints | None = None if options.subset is None else unloaded(census.dropped.count)
        raise FeatreportError(why_no_rows(total, offered, census.dropped))
    if not census.has_weight:
        raise FeatreportError(NO_WEIGHT)
