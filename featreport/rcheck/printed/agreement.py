"""One of R's outputs beside our figures, each to the precision at which R printed it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from featreport.core.errors import FeatreportError, counted
from featreport.core.formatting import round_significant
from featreport.models.fit import Fit
from featreport.rcheck.printed.counterparts import Counterpart, coefficient_names, counterparts
from featreport.rcheck.printed.covariances import covariance_readings, own_readings
from featreport.rcheck.printed.names import cut_short, pair_names, parts_of
from featreport.rcheck.printed.precision import Precision, is_count
from featreport.rcheck.printed.reading.outputs import Figure, Output
from featreport.rcheck.printed.reading.printout import read_printout
from featreport.rcheck.printed.rounding import Group, groups

_TWICE_ROUNDED = 0.56  # of the last digit
_LOST = "lost in rounding error"


class Row(NamedTuple):
    quantity: str
    ours: float
    r: float
    difference: float
    tolerance: float
    ok: bool
    printed: str  # empty where R has no such figure
    line: int

    @property
    def column(self) -> str:
        return self.quantity.partition(": ")[0]


@dataclass
class Agreement:
    output: Output
    fits: Sequence[Fit]
    reading: str = ""
    rows: list[Row] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # how many figures, for each reason
    unsettled: int = 0  # the figures whose last digits R's iteration leaves open
    renamed: dict[str, str] = field(default_factory=dict)  # R's names that are not ours
    is_borrowed: bool = False  # whether it was read with another covariance than the fit's
    is_capped: bool = False  # whether R printed more digits than the tolerance asks for

    @property
    def differences(self) -> int:
        return sum(not row.ok for row in self.rows)

    @property
    def ok(self) -> bool:
        return bool(self.rows) and not self.differences

    @property
    def measures(self) -> list[Row]:
        """The rows other than counts, which many models share."""
        return [row for row in self.rows if not is_count(row.column)]

    @property
    def is_near(self) -> bool:
        """Whether so much agrees that the output can hardly be of another model."""
        agreed = sum(row.ok for row in self.measures)
        return agreed > 0 and (self.differences == 1 or agreed >= 3 * self.differences)

    def agrees_in(self, column: str) -> bool:
        verdicts = [row.ok for row in self.rows if row.column == column]
        return bool(verdicts) and all(verdicts)

    @property
    def unchecked(self) -> Iterator[str]:
        for reason, count in self.left_out.items():
            yield f"{counted(count, 'figure')} of {self.output.label} ({reason})"

    def leave_out(self, reason: str, count: int = 1) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + count


def compare_output(
    output: Output, fits: Sequence[Fit], tolerance: float, *, own_errors: bool = False
) -> Agreement:
    """With the reading that agrees best. With `own_errors`, no other covariance is tried."""
    precision = Precision(output, max(fits, key=lambda fit: fit.rank), tolerance)
    tried: list[Agreement] = []
    for others, words in own_readings(fits) if own_errors else covariance_readings(output, fits):
        found = _best_reading(output, others, precision)
        is_borrowed = any(
            other.covariance.recipe != fit.covariance.recipe
            for other, fit in zip(others, fits, strict=True)
        )
        reading = ", ".join(filter(None, [found.reading, words]))
        tried.append(replace(found, fits=fits, reading=reading, is_borrowed=is_borrowed))
        # No covariance changes an estimate.
        if found.ok or sum(not r.ok for r in found.rows if r.column == "estimate") > 1:
            break
    best = min(tried, key=lambda agreement: (not agreement.rows, agreement.differences))
    errors = [row.ok for row in best.rows if row.column == "std_error"]
    is_unknown = len(errors) > 1 and not any(errors) and best.agrees_in("estimate")
    if output.kind == "coeftest" and is_unknown and not own_errors:
        estimates = [row for row in best.rows if row.column == "estimate"]
        left_out = {"featreport has no such covariance": len(best.rows) - len(estimates)}
        return replace(best, reading="", rows=estimates, left_out=left_out, is_borrowed=True)
    return best


def _best_reading(output: Output, fits: Sequence[Fit], precision: Precision) -> Agreement:
    tried: list[Agreement] = []
    try:
        for counterpart in counterparts(output, fits):
            tried.append(_compare(Agreement(output, fits), counterpart, precision))
            if tried[-1].ok:
                break
            if rounded := _as_signif(output, counterpart):
                again = _compare(Agreement(output, fits), rounded, precision)
                # A number so rounded is printed whole, so nothing is left to allow for.
                again.rows = [
                    row._replace(ok=row.ok and not abs(row.difference) > 1e-12 * abs(row.r))
                    for row in again.rows
                ]
                if again.ok:
                    return again
                tried += [again] if again.is_near else []
    except FeatreportError as error:
        if not tried:
            reason = str(error).splitlines()[0].rstrip(".")
            return Agreement(output, fits, left_out={reason: len(output.figures)})
    return min(tried, key=lambda agreement: agreement.differences)


def _as_signif(output: Output, counterpart: Counterpart) -> Counterpart | None:
    """`signif(x, 2)` prints 1.100 beside 0.032, with zeros that are not the number's own."""
    sized = [figure for figure in output.figures if 0 < abs(figure.value) < math.inf]
    if not output.has_coefficients or output.call or len(sized) < 2:
        return None
    digits = max(len(f"{abs(f.value):.12e}".partition("e")[0].rstrip("0")) - 1 for f in sized)
    if not 2 <= digits <= 6:
        return None
    values = {
        column: {row: round_significant(value, digits) for row, value in cells.items()}
        for column, cells in counterpart.values.items()
    }
    reading = ", ".join(filter(None, [counterpart.reading, f"to {digits} digits"]))
    return replace(counterpart, values=values, reading=reading)


def _compare(result: Agreement, counterpart: Counterpart, precision: Precision) -> Agreement:
    output, values = result.output, counterpart.values
    result.reading = counterpart.reading
    precision = precision.of_ratios() if "exponentiated" in counterpart.reading else precision
    listed = (row for column, cells in values.items() if column != "residual" for row in cells)
    our_rows = list(dict.fromkeys(filter(None, listed)))
    names = pair_names(output.rows, our_rows, precision.fit)
    result.renamed = {
        theirs: ours
        for theirs, ours in names.items()
        if sorted(parts_of(theirs)) != sorted(parts_of(ours))
        and "\\" not in theirs
        and not cut_short(theirs)
    }
    without_errors = _without_errors(output, names, result.fits[0])
    for group in groups(output):
        cells = []
        for figure in group.figures:
            row = figure.row if figure.column == "residual" else names.get(figure.row, figure.row)
            if figure.column in counterpart.excused:
                result.leave_out(counterpart.excused[figure.column])
            elif figure.column not in values:
                result.leave_out(f"featreport's has no {figure.column}")
            elif precision.is_lost(figure.column) or (
                row in without_errors and figure.column != "estimate"
            ):
                result.leave_out(_LOST)
            elif row not in values[figure.column]:
                result.rows.append(_row(figure, math.nan, 0.0, ok=False))
            else:
                cells.append((figure, row, float(values[figure.column][row])))
        _compare_group(result, group, cells, precision)
    if counterpart.printed and result.ok and any(map(_could_round_otherwise, result.rows)):
        _hold_to_default_digits(result, counterpart.printed(), names)
    if counterpart.is_whole and output.rows:
        column = next((name for name in ("estimate", "Df") if name in values), None)
        shown = set(names.values())
        for row, value in values[column].items() if column else ():
            # R leaves aliased coefficients out of some tables.
            if row in shown or math.isnan(value):
                continue
            if output.is_partial:
                result.leave_out("rows that R did not print")
            else:
                nan = math.nan
                result.rows.append(
                    Row(f"{column}: {row}", value, nan, nan, 0.0, False, "", output.line)
                )
    places = {figure.name: place for place, figure in enumerate(output.figures)}
    result.rows.sort(key=lambda row: (not row.printed, row.line, places.get(row.quantity, 0)))
    return result


def _without_errors(output: Output, names: Mapping[str, str], fit: Fit) -> set[str]:
    """The coefficients whose robust variance is zero, where R printed rounding error for it."""
    if not (is_zero := fit.covariance.is_zero).any():
        return set()
    ours = np.array(coefficient_names(fit))[fit.solution.kept][is_zero]
    usual = np.sqrt(fit.dispersion * fit.solution.unscaled_variances[is_zero])
    limits = dict(zip(ours.tolist(), 1e-4 * usual, strict=True))
    return {
        row
        for figure in output.columns.get("std_error", ())
        if (row := names.get(figure.row, "")) in limits and not figure.value > limits[row]
    }


def _could_round_otherwise(row: Row) -> bool:
    """Whether it is near the edge of its digit, but not so near that rounding error decides."""
    unit = Figure("", "", row.printed, 0).unit
    if not (unit and 0.44 * unit < abs(row.difference)) or row.printed.startswith("<"):
        return False
    is_tie = abs(math.remainder(row.ours, unit / 100)) <= 1e-9 * abs(row.ours)
    return not is_tie and row.tolerance <= max(_TWICE_ROUNDED * unit, abs(row.difference))


def _hold_to_default_digits(result: Agreement, printed: str, names: Mapping[str, str]) -> None:
    """Such a figure may end in either of two digits, since R rounds twice or once by its options.

    Where every figure has the digits that R shows by default, we know which.
    """
    ours = read_printout(printed, "")
    outputs = [*ours.loose, *(output for model in ours.models for output in model.outputs)]
    default = {(f.column, f.row): f for output in outputs for f in output.figures}
    pairs = [
        (figure, same)
        for figure in result.output.figures
        if (same := default.get((figure.column, names.get(figure.row, figure.row))))
    ]
    if all(figure.unit == same.unit for figure, same in pairs):
        unlike = {
            figure.name
            for figure, same in pairs
            if 0 < abs(figure.value - same.value) < 2 * same.unit
        }
        result.rows = [
            row._replace(ok=False)
            if row.quantity in unlike and _could_round_otherwise(row)
            else row
            for row in result.rows
        ]


def _row(figure: Figure, ours: float, allowed: float, *, ok: bool) -> Row:
    same = ours == figure.value or (ok and math.isnan(ours))
    difference = 0.0 if same else ours - figure.value
    return Row(figure.name, ours, figure.value, difference, allowed, ok, figure.text, figure.line)


def _compare_group(
    result: Agreement, group: Group, cells: list[tuple[Figure, str, float]], precision: Precision
) -> None:
    margins = [precision.allowed(figure, row) for figure, row, _ in cells]
    figures, ours = [cell[0] for cell in cells], [cell[2] for cell in cells]
    limits = [allowed for allowed, _ in margins]
    verdicts = list(map(_agrees, figures, ours, limits, strict=True))
    if not all(verdicts):
        readings = [
            list(map(_agrees_once_rounded, figures, ours, rounded, limits, strict=True))
            for rounded in group.roundings(ours)
        ]
        verdicts = max([verdicts, *readings], key=sum)
    for (figure, row, value), (allowed, widened), ok in zip(cells, margins, verdicts, strict=True):
        if ok and 0 < abs(figure.value) < precision.negligible(figure.column, row):
            result.leave_out(_LOST)
            continue
        if ok and (gap := abs(value - figure.value)) > allowed:
            allowed = gap
        result.rows.append(_row(figure, value, allowed, ok=ok))
        result.unsettled += widened
        result.is_capped |= 0 < figure.unit < 2 * precision.tolerance * abs(figure.value)


def _agrees(figure: Figure, value: float, allowed: float) -> bool:
    if figure.is_bound:
        return figure.bounds(value)
    if not math.isfinite(figure.value):
        return value == figure.value or (math.isnan(value) and math.isnan(figure.value))
    return abs(value - figure.value) <= allowed


def _agrees_once_rounded(figure: Figure, value: float, rounded: float, allowed: float) -> bool:
    can_be_padded = figure.is_scientific or "." not in figure.text
    is_near = abs(value - figure.value) <= max(allowed, _TWICE_ROUNDED * figure.unit)
    return _agrees(figure, value if is_count(figure.column) else rounded, allowed) and (
        can_be_padded or is_near or figure.is_bound
    )
