"""Which terms of a fit stay as codes, and their codes."""

from collections.abc import Mapping

import numpy as np

from featreport.formula.design.coding import TermCoding, term_width
from featreport.formula.design.frame import Variable
from featreport.formula.identifiers import may_be_ids
from featreport.formula.values import storage
from featreport.numerics.levels.matrix import Coded

MAX_CODED_COLUMNS = 5_000_000
MAX_OTHER_COLUMNS = 5_000  # beside the largest factor; their cross-products are a dense square
# Below these, codes save little, and the dense matrix serves every method and rounds as R does.
FEWEST_COLUMNS = 30
LEAST_WORK = 10**8
FEWEST_LESSER_COLUMNS = 8
MANY_COLUMNS = 30


def terms_to_code(codings: tuple[TermCoding, ...], rows: int) -> tuple[int, ...]:
    """Their positions, the largest first; none if the dense matrix is the better way."""
    widths = [term_width(coding) for coding in codings]
    if rows * sum(widths) ** 2 < LEAST_WORK:
        return ()
    able = [at for at, coding in enumerate(codings) if _is_dummies(coding)]
    coded = sorted(
        (at for at in able if widths[at] >= FEWEST_LESSER_COLUMNS), key=widths.__getitem__
    )
    largest, total = widths[coded[-1]] if coded else 0, sum(widths)
    is_worthwhile = largest >= FEWEST_COLUMNS
    is_possible = largest <= MAX_CODED_COLUMNS and total - largest <= MAX_OTHER_COLUMNS
    is_most = 2 * sum(widths[at] for at in coded) >= total
    return tuple(coded[::-1]) if is_worthwhile and is_possible and is_most else ()


def why_not_coded(codings: tuple[TermCoding, ...]) -> str:
    """For a model that is too large, what keeps its largest term from being held as codes."""
    widest = max(codings, key=term_width)
    factors = [part for part in widest if part.contrast]
    if not factors or term_width(widest) < FEWEST_COLUMNS:
        return ""
    if len(factors) < len(widest):
        return f"A factor may have more levels, but not a slope for each, as in {label(widest)}."
    if not _is_dummies(widest):
        return f"With treatment contrasts, {label(widest)} could have many more levels."
    if term_width(widest) > MAX_CODED_COLUMNS:
        return f"A term of factors may have up to {MAX_CODED_COLUMNS:,} columns."
    return (
        f"One term, such as {label(widest)}, may have more levels if the others have at most "
        f"{MAX_OTHER_COLUMNS:,} columns in all; here they have "
        f"{sum(map(term_width, codings)) - term_width(widest):,}."
    )


def has_many_levels(coding: TermCoding) -> bool:
    """Whether its coefficients are too many to read one by one, or may be named by IDs."""
    is_wide = all(part.contrast for part in coding) and term_width(coding) > MANY_COLUMNS
    return is_wide or has_ids(coding)


def has_ids(coding: TermCoding) -> bool:
    return any(part.contrast and may_be_ids(part.label, part.size) for part in coding)


def label(coding: TermCoding) -> str:
    return ":".join(part.label for part in coding)


def _is_dummies(coding: TermCoding) -> bool:
    return bool(coding) and all(part.contrast and part.contrast.is_dummies for part in coding)


def code_term(coding: TermCoding, values: Mapping[str, Variable], start: int) -> Coded:
    """`start` is the term's first column. As in its names, the first variable varies fastest."""
    columns = [part.contrast.dummy_columns(part.size) for part in coding if part.contrast]
    codes = [storage(values[part.label]) for part in coding]
    if len(coding) == 1:
        return Coded(codes[0], np.where(columns[0] < 0, -1, columns[0] + start))
    each, width = [own[code] for own, code in zip(columns, codes, strict=True)], term_width(coding)
    cells = np.ravel_multi_index(each, [part.width for part in coding], "clip", "F")
    cells[np.min(each, axis=0) < 0] = width
    return Coded(cells, np.append(np.arange(width) + start, -1))
