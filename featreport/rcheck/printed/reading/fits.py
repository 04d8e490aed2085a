"""What `print` and `summary` show of a fitted model."""

import re
from dataclasses import replace

from featreport.rcheck.printed.reading.calls import SIGNATURES, RCall, closing_bracket
from featreport.rcheck.printed.reading.grids import (
    Cursor,
    free_header,
    headers_from,
    read_grid,
    read_vector,
)
from featreport.rcheck.printed.reading.outputs import NUMBER, Figure, Output

COEFFICIENT_COLUMNS = {
    **dict.fromkeys(("Estimate", "Values"), "estimate"),
    **dict.fromkeys(("Std. Error", "Std. Err."), "std_error"),
    **dict.fromkeys(("t value", "z value"), "statistic"),
    **dict.fromkeys(("Pr(>|t|)", "Pr(>|z|)"), "p_value"),
}
coefficient_header = headers_from("|".join(map(re.escape, COEFFICIENT_COLUMNS)))
QUARTILES = ("Min", "1Q", "Median", "3Q", "Max")
_MOST_CALL_LINES = 500

# The lines below the coefficients. Each {name} is a figure.
_FOOTERS = [
    re.sub(r"\\{(\w+)\\}", lambda name: f"(?P<{name[1]}>{NUMBER})", re.escape(line)).replace(
        "\\ ", r"\s*"
    )
    for line in (
        "Residual standard error: {sigma} on {df_residual} degrees of freedom",
        "Multiple R-squared: {r_squared} , Adjusted R-squared: {adj_r_squared}",
        "F-statistic: {f_statistic} on {df_model} and {f_df_residual} DF, p-value: {f_p_value}",
        "(Dispersion parameter for Negative Binomial({family_theta}) family taken to be "
        "{dispersion})",
        "Null deviance: {null_deviance} on {df_null} degrees of freedom",
        "Residual deviance: {deviance} on {df_residual} degrees of freedom",
        "AIC: {aic}",
        "Number of Fisher Scoring iterations: {iterations}",
        "Degrees of Freedom: {df_null} Total (i.e. Null); {df_residual} Residual",
        "Null Deviance: {null_deviance}",
        "Residual Deviance: {deviance} AIC: {aic}",
        "Residual Deviance: {deviance}",
        "Theta: {theta}",
        "Std. Err.: {theta_std_error}",
        "2 x log-likelihood: {twice_loglik}",
    )
] + [
    rf"\(Dispersion parameter for (?P<family>\S+) family taken to be (?P<dispersion>{NUMBER})\)",
    # Observations deleted due to missingness: the one line that R translates.
    r"\((?P<rows_dropped>\d+) [^\d()]+\)",
]


def read_fit(cursor: Cursor) -> Output | None:
    """From `Call:`, or from a later heading if the top was not copied."""
    line = cursor.number
    call = _read_call(cursor)
    if call and call.function not in SIGNATURES:
        return None
    figures = _read_residuals(cursor)
    if heading := cursor.take(r"Coefficients:(?: \((\d+) not defined because of singularities\))?"):
        if heading[1]:
            figures.append(Figure("aliased", "", heading[1], cursor.number - 1))
        if not (coefficients := _read_coefficients(cursor)):
            return None
        figures += coefficients
    elif not (call and cursor.take("No [Cc]oefficients")):
        return None
    family = ""
    seen: set[str] = set()
    while footer := _read_footer(cursor, seen):
        family = footer.pop("family", family)
        number = cursor.lines[cursor.place - 1].number
        figures += [Figure(name, "", text, number) for name, text in footer.items()]
    is_summary = any(figure.column in ("std_error", "sigma", "dispersion") for figure in figures)
    return Output("summary" if is_summary else "print", tuple(figures), line, call, heading=family)


def _read_call(cursor: Cursor) -> RCall | None:
    if not (start := cursor.take("Call:(.*)")):
        return None
    text = start[1]
    for _ in range(_MOST_CALL_LINES):
        if not cursor.text or ("(" in text and closing_bracket(text, text.index("("))):
            break
        text += "\n" + cursor.text
        cursor.place += 1
    return RCall.read(text)


def _read_residuals(cursor: Cursor) -> list[Figure]:
    if not cursor.take("(?:Weighted |Deviance )?Residuals:"):
        return []
    if none := cursor.take(r"ALL (\d+) residuals are 0: no residual degrees of freedom!"):
        return [Figure("rank", "", none[1], cursor.number - 1)]
    listed = read_vector(cursor, "residual")
    while indexed := cursor.take(rf"\[\d+\]((?:\s+{NUMBER})+)"):
        listed += [Figure("residual", "", text, cursor.number - 1) for text in indexed[1].split()]
    if tuple(figure.row for figure in listed) == QUARTILES:
        return listed
    # With few rows R lists them all. Their names and order say nothing of the model.
    listed.sort(key=lambda figure: figure.value)
    return [replace(figure, row=f"no. {place}") for place, figure in enumerate(listed, 1)]


def _read_coefficients(cursor: Cursor) -> list[Figure]:
    if grid := read_grid(cursor, coefficient_header):
        return grid.renamed(COEFFICIENT_COLUMNS)
    if vector := read_vector(cursor, "estimate"):
        return vector
    estimates = read_by_class(cursor, "estimate")
    return estimates + (read_by_class(cursor, "std_error") if cursor.take("Std. Errors:") else [])


def read_by_class(cursor: Cursor, column: str) -> list[Figure]:
    """A multinomial model's matrix, with a row for each class."""
    grid = read_grid(cursor, free_header)
    cells = grid.figures if grid else []
    return [replace(cell, column=column, row=f"{cell.row}:{cell.column}") for cell in cells]


def _read_footer(cursor: Cursor, seen: set[str]) -> dict[str, str] | None:
    start = cursor.place
    found = next(filter(None, map(cursor.take, _FOOTERS)), None)
    if found is None or not seen.isdisjoint(found.groupdict()):
        cursor.place = start
        return None
    seen.update(found.groupdict())
    return found.groupdict()
