"""Models' columns as one table of text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featreport.core.errors import counted
from featreport.core.glossary import statistic
from featreport.core.tables import MISSING, Table, format_statistic
from featreport.models.coefficients import Coefficients
from featreport.reporting.content import RowStyle, Tabulation
from featreport.reporting.tables.columns import Column, Entry
from featreport.reporting.tables.numbers import format_ratio, rounded, shared_places
from featreport.reporting.tables.rows import INTERCEPT, Row

ALIASED, INESTIMABLE = "aliased", "not estimable"
REFERENCE, FOLDED, DAGGER = "Reference", "in model", "†"
MOST_LEVELS = 30
_MOST_INLINE = 2  # models. Beyond that, intervals and p-values go beneath the estimates.
type _Line = tuple[RowStyle, list[str]]


@dataclass(frozen=True, eq=False)
class Layout:
    columns: Sequence[Column]
    terms: Sequence[Sequence[Row]]  # those shown, in order, each with its rows
    # After the estimate: some of std_error, statistic, p_value, ratio and interval.
    statistics: tuple[str, ...]
    exponentiate: bool = False
    level: float = 0.95
    stars: tuple[float, ...] = ()
    digits: int | None = None
    figures: tuple[str, ...] | None = None  # by default, all that the models have
    unfolded: frozenset[str] = frozenset()  # terms that show every level, however many
    # Each statistic in a column of its own, as for one model or for a spreadsheet.
    is_spread: bool = False

    def tabulation(self, note: str) -> Tabulation:
        body = [line for rows in self.terms for line in self._term_lines(rows)]
        foot = list(self._foot())
        styles: dict[int, RowStyle] = {at: style for at, (style, _) in enumerate(body) if style}
        styles |= {len(body): "ruled"} if foot else {}
        headers = ("Term", *(text for column in self.columns for text in self._headers(column)))
        rows = tuple(map(tuple, [*(cells for _, cells in body), *foot]))
        table = Table(headers, rows, (False, *[True] * (len(headers) - 1)))
        return Tabulation(table, note, styles, self._glossary_keys)

    def is_ratio(self, column: Column) -> bool:
        return self.exponentiate and column.ratio_name is not None

    def is_folded(self, rows: Sequence[Row]) -> bool:
        is_long = len(rows) > MOST_LEVELS or any(row.has_ids for row in rows)
        return is_long and rows[0].term not in self.unfolded

    @cached_property
    def shown(self) -> list[tuple[Column, Entry | None]]:
        """Each model's entry, if it has one, in each row that is shown."""
        rows = [row for rows in self.terms if not self.is_folded(rows) for row in rows]
        return [
            (column, self._found[column].get(row.key))
            for column in self.columns
            for row in rows
            if _could_have(column, row)
        ]

    @cached_property
    def _found(self) -> dict[Column, dict[object, Entry]]:
        return {column: {each.row.key: each for each in column.entries} for column in self.columns}

    @cached_property
    def _places(self) -> int | None:
        errors = [
            each.std_error for column, each in self.shown if each and not self.is_ratio(column)
        ]
        return shared_places(np.array(errors))

    @cached_property
    def _beside(self) -> tuple[str, ...]:
        """The statistics that have columns of their own."""
        if self.is_spread:
            return self.statistics
        is_few = len(self.columns) <= _MOST_INLINE
        return tuple(key for key in self.statistics if key == "p_value" and is_few)

    @cached_property
    def _is_inline(self) -> bool:
        """Whether the interval follows the estimate in its cell."""
        is_few = len(self.columns) <= _MOST_INLINE
        return is_few and "interval" in self.statistics and not self.is_spread

    @cached_property
    def _beneath(self) -> tuple[str, ...]:
        taken = (*self._beside, *(["interval"] if self._is_inline else []))
        return tuple(key for key in self.statistics if key not in taken)

    def _headers(self, column: Column) -> list[str]:
        ratio = (column.ratio_name or "").capitalize()
        percent = f"{100 * self.level:g}%"
        labels = {
            "estimate": ratio if self.is_ratio(column) else "Estimate",
            "statistic": "z" if _is_z(column) else "t",
            "ratio": ratio,
            "interval": f"{percent} interval",
        }
        headers = [labels.get(key) or statistic(key).label for key in ("estimate", *self._beside)]
        if self.is_spread:
            return [": ".join(filter(None, (column.name, text))) for text in headers]
        own = f"{headers[0]} ({percent} CI)" if self._is_inline else headers[0]
        return [column.name or own, *headers[1:]]

    def _term_lines(self, rows: Sequence[Row]) -> Iterator[_Line]:
        first = rows[0]
        if self.is_folded(rows):
            size = max(len(rows), *(row.size for row in rows))
            is_factor = any(row.column is None for row in rows)
            label = f"{first.heading} ({counted(size, 'level' if is_factor else 'column')})"
            keys = [row.key for row in rows]
            yield (
                "",
                self._line(label, lambda c: [FOLDED if self._found[c].keys() & keys else MISSING]),
            )
            return
        if first.level:
            yield "heading", self._line(first.heading, lambda _: [])
        for row in rows:
            yield from self._row_lines(row)

    def _row_lines(self, row: Row) -> Iterator[_Line]:
        cells = {c: self._cells(c, self._found[c].get(row.key)) for c in self.columns}
        cells |= {c: {} for c in self.columns if not _could_have(c, row)}
        keys = ("estimate", *self._beside)
        line = self._line(
            row.level or row.heading, lambda c: [cells[c].get(key, "") for key in keys]
        )
        yield "level" if row.level else "", line
        for key in self._beneath:
            if any(line := self._line("", lambda c, key=key: [cells[c].get(key, "")])):  # type: ignore[misc]
                yield "beneath", line

    def _line(self, label: str, cells_of: Callable[[Column], list[str]]) -> list[str]:
        width = 1 + len(self._beside)
        return [
            label,
            *(cell for c in self.columns for cell in [*cells_of(c), *[""] * width][:width]),
        ]

    def _cells(self, column: Column, entry: Entry | None) -> dict[str, str]:
        if entry is None:
            return {"estimate": MISSING}
        if entry.row.column is None:
            return {"estimate": REFERENCE}
        if np.isnan(entry.estimate):
            return {"estimate": ALIASED if entry.is_estimable else INESTIMABLE}
        error, is_ratio = entry.std_error, self.is_ratio(column)

        def plain(value: float) -> str:
            if self.digits is None or not abs(value) < 1e10:
                return rounded(value, error, self._places)
            return f"{value:z.{self.digits}f}"

        def ratio(value: float) -> str:
            if self.digits is None or not abs(value) < 23:
                return format_ratio(value, error)
            return f"{np.exp(value):.{self.digits}f}"

        number = ratio if is_ratio else plain
        cells = {
            "estimate": number(entry.estimate) + (DAGGER if is_ratio and not entry.compares else "")
        }
        if "ratio" in self.statistics and entry.compares:
            cells["ratio"] = ratio(entry.estimate)
        if column.fit.was_searched or not np.isfinite(error):
            return cells
        end = ratio if is_ratio or "ratio" in self.statistics else plain
        # A profile that sets no bound has NaN there.
        low, high = np.where(
            np.isnan(ends := (entry.conf_low, entry.conf_high)), (-np.inf, np.inf), ends
        )
        with np.errstate(over="ignore"):
            spread = float(np.exp(entry.estimate)) * error
        cells |= {
            "std_error": rounded(spread, spread, self.digits) if is_ratio else plain(error),
            "statistic": format_statistic("t_value", entry.statistic),
            "p_value": format_statistic("p_value", entry.p_value),
            "interval": f"{end(low)} to {end(high)}"
            if entry.compares or "ratio" not in self.statistics
            else "",
        }
        cells["estimate"] += "*" * sum(entry.p_value < level for level in self.stars)
        return cells if self.is_spread else self._bracketed(cells)

    def _bracketed(self, cells: dict[str, str]) -> dict[str, str]:
        cells |= {key: f"({cells[key]})" for key in ("std_error", "interval")}
        if self._is_inline:
            cells["estimate"] += f" {cells['interval']}"
        if "p_value" in self._beneath:
            cells["p_value"] = f"p = {cells['p_value']}".replace("= <", "<")
        return cells

    @cached_property
    def figure_keys(self) -> list[str]:
        known = dict.fromkeys(key for column in self.columns for key in _figures(column))
        return list(
            known if self.figures is None else (key for key in self.figures if key in known)
        )

    def _foot(self) -> Iterator[list[str]]:
        traits: dict[str, Callable[[Column], str]] = {
            "Response": lambda c: c.response,
            "Family": lambda c: c.fit.family.name,
            "Link": lambda c: c.fit.family.link,
            "Event": lambda c: c.fit.event or "",
            "Compared with": lambda c: "".join(c.fit.classes[:1]),
            "Weighted": lambda c: "no" if c.fit.frame.weights is None else "yes",
            "Shown as": lambda c: str(c.ratio_name) if self.is_ratio(c) else "coefficient",
            "Standard errors": covariance_name,
        }
        for label, trait in traits.items():
            if len(set(map(trait, self.columns))) > 1:
                yield self._line(label, lambda c, trait=trait: [trait(c)])  # type: ignore[misc]
        if not self.figure_keys:
            return
        frame = pd.DataFrame(list(map(_figures, self.columns)))[self.figure_keys]
        foot = Table.from_frame(frame.astype({"nobs": "Int64"}) if "nobs" in frame else frame)
        # Beneath the rule a dash would pass for "not in model".
        texts = dict(zip(self.columns, foot.rows, strict=True))
        for at, label in enumerate(foot.headers):
            yield self._line(label, lambda c, at=at: [texts[c][at].replace(MISSING, "")])  # type: ignore[misc]

    @property
    def _glossary_keys(self) -> tuple[str, ...]:
        names = {"statistic": "z_value" if _is_z(self.columns[0]) else "t_value"}
        has_ratio = self.exponentiate or "ratio" in self.statistics
        ratios = [c.fit.family.ratio_key or "" for c in self.columns if has_ratio]
        shown = (names.get(key, key) for key in self.statistics)
        plain = [] if all(map(self.is_ratio, self.columns)) else ["estimate"]
        return (*plain, *ratios, *shown, *self.figure_keys)


def _could_have(column: Column, row: Row) -> bool:
    """Crude models have an intercept each, so none is shown, and it is not missing."""
    return not (column.is_crude and row.term == INTERCEPT)


def _figures(column: Column) -> dict[str, float]:
    """In a paper, R² would be taken for that of least squares."""
    names = {} if column.fit.family.is_linear else {"r_squared": "deviance_explained"}
    return {names.get(key, key): value for key, value in column.figures.items()}


def _is_z(column: Column) -> bool:
    table = column.tables[0]
    return table.fit.covariance.df == np.inf and not table.is_jackknifed.all()


def covariance_name(column: Column) -> str:
    if column.fit.was_searched:
        return "none"
    return " or ".join(dict.fromkeys(map(errors_name, column.tables)))


def errors_name(table: Coefficients) -> str:
    covariance = table.fit.covariance
    if table.is_jackknifed.any() and (table.is_jackknifed | np.isnan(table.std_error)).all():
        return covariance.trusted_name
    return covariance.name or "model-based"


def merged_terms(columns: Sequence[Column]) -> list[list[Row]]:
    """Every model's terms, the intercept first, each with every row that any model has."""
    terms: dict[frozenset[str], dict[object, Row]] = {}
    for row in (entry.row for column in columns for entry in column.entries):
        terms.setdefault(row.term_key, {}).setdefault(row.key, row)
    merged = [list(rows.values()) for rows in terms.values()]
    return sorted(merged, key=lambda rows: rows[0].term != INTERCEPT)
