"""Tables of coefficients and tests, rounded and starred as R prints them."""

import math
from collections.abc import Collection, Mapping, Sequence

from featreport.core.formatting import (
    format_numbers,
    format_p_values,
    layout_matrix,
    round_decimals,
    zap_small,
)

# None is R's NA, which prints differently from NaN.
type Column = Sequence[float | None]
_LEGEND = ["---", "Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"]
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."), (math.inf, " "))


def print_coefficients(row_names: Sequence[str], columns: Mapping[str, Column]) -> list[str]:
    """The lines of a summary's table: estimate, standard error, statistic and p-value."""
    estimate, error, statistic, _ = columns
    return _print_table(row_names, columns, 4, "NA", (estimate, error), (statistic,))


def print_tests(
    row_names: Sequence[str], columns: Mapping[str, Column], digits: int = 5
) -> list[str]:
    """The lines of a table of R's class `anova`."""
    return _print_table(
        row_names, columns, digits, "", (), ("F", "F value", "F values", "Cp", "Chisq")
    )


def _print_table(
    row_names: Sequence[str],
    columns: Mapping[str, Column],
    digits: int,
    blank: str,
    paired: Sequence[str],
    statistics: Collection[str],
) -> list[str]:
    """`paired` columns share one layout. Other sums lose what is tiny beside their largest."""
    rows, test_digits = len(row_names), min(5, digits - 1)
    values = {name: [math.nan if v is None else v for v in col] for name, col in columns.items()}
    p_name = next((name for name in columns if name.startswith("Pr(")), None)
    cells: dict[str, list[str]] = {}
    if paired:
        both = [value for name in paired for value in values[name]]
        smallest = min((abs(value) for value in both if 0 < abs(value) < math.inf), default=1)
        places = max(1, digits - 1 - math.floor(math.log10(smallest)))
        texts = format_numbers((round_decimals(value, places) for value in both), digits)
        cells = {name: texts[i * rows : (i + 1) * rows] for i, name in enumerate(paired)}
    for name in columns:
        if name == p_name:
            cells[name] = format_p_values(values[name], test_digits)
        elif name in statistics:
            rounded = (round_decimals(value, test_digits) for value in values[name])
            cells[name] = format_numbers(rounded, digits)
        elif name not in paired:
            shown = values[name] if name.endswith("Df") else zap_small(values[name], digits)
            cells[name] = format_numbers(shown, digits)

    for name, column in columns.items():
        for row, given in enumerate(column):
            if given is None or math.isnan(given):
                cells[name][row] = blank if given is None else "NaN"

    headers, body = list(columns), [cells[name] for name in columns]
    if p_name is None or not any(p < 0.1 for p in values[p_name]):
        return layout_matrix(row_names, headers, body)
    stars = [next((mark for bound, mark in _STARS if p <= bound), "") for p in values[p_name]]
    width = max(map(len, stars))
    body.append([mark.ljust(width) for mark in stars])
    return layout_matrix(row_names, [*headers, ""], body) + _LEGEND
