"""Outputs that do not print a `Call:`: tests of terms, intervals, coefficients and criteria."""

import html
import re
from dataclasses import replace

from featreport.rcheck.printed.reading.csv_tables import TIDY_COLUMNS, without_only_class
from featreport.rcheck.printed.reading.fits import (
    COEFFICIENT_COLUMNS,
    coefficient_header,
    read_by_class,
)
from featreport.rcheck.printed.reading.grids import Cursor, headers_from, read_grid, read_vector
from featreport.rcheck.printed.reading.outputs import NUMBER, Figure, Output

_TEST_COLUMNS = (
    *("Sum of Sq", "Sum Sq", "Mean Sq", "F values", "F value", "Resid. Df", "Resid. Dev"),
    *("Res.Df", "scaled dev.", "scaled Rao sc.", "Rao score", "LR Chisq", "Deviance", "RSS"),
    *("Pr(>Chisq)", "Pr(>Chi)", "Pr(Chi)", "Pr(>F)", "Chisq", "Rao", "LRT", "AIC", "Cp", "Df", "F"),
)
_test_header = headers_from("|".join(map(re.escape, _TEST_COLUMNS)))
_interval_header = headers_from(r"\d[\d.]* %|[A-Za-z][\w.]*")
_criteria_header = headers_from("df|AIC|BIC")
_MOST_HEADING_LINES = 200


def read_tests(cursor: Cursor) -> list[Output]:
    """`anova` of one model or several, `drop1`, `add1`, and car's `Anova`."""
    line = cursor.number
    title = cursor.take(
        r"(?:Analysis of (?:Variance|Deviance)|Anova) Table(?: \(Type (I+) .*\))?"
        r"|Single term (deletions|additions)"
    )
    if not title:
        return []
    heading = title.group()
    for _ in range(_MOST_HEADING_LINES):
        if cursor.is_done or _test_header(cursor.lines, cursor.place):
            break
        # R indents the rest of a formula that it has broken.
        heading += (" " if cursor.text.startswith("    ") else "\n") + cursor.text.strip()
        cursor.place += 1
    if not (grid := read_grid(cursor, _test_header, gaps=True)):
        return []
    formulas = re.findall(r"^Model(?: +\d+: |:\n)(.*~.*)", heading, re.MULTILINE)
    response = " ".join(re.findall("^Response: +(.*)", heading, re.MULTILINE)) or None
    if title[2]:
        kind = "drop1" if title[2] == "deletions" else "add1"
    else:
        kind = "Anova" if title[1] else "anova"
    if not (formulas or response):
        return []
    return [Output(kind, tuple(grid.figures), line, None, tuple(formulas), response, heading)]


def read_aov_summary(cursor: Cursor) -> list[Output]:
    line = cursor.number
    if cursor.text.split()[:5] != ["Df", "Sum", "Sq", "Mean", "Sq"]:
        return []
    grid = read_grid(cursor, _test_header, gaps=True)
    return [Output("summary.aov", tuple(grid.figures), line)] if grid else []


def read_likelihood_ratios(cursor: Cursor) -> list[Output]:
    """`anova` of negative binomial or multinomial models, which lists their terms in the table."""
    line = cursor.number
    title = cursor.take("Likelihood ratio tests of (?:Negative Binomial|Multinomial) Models")
    if not title or not (response := cursor.take("Response: (.*)")):
        return []
    words = r"Model|theta|Resid\. df|Resid\. Dev|2 x log-lik\.|Test|[dD]f|LR stat\.|Pr\(Chi\)"
    read_header = headers_from(words)
    figures, formulas = [], []
    while not cursor.is_done and (header := read_header(cursor.lines, cursor.place)):
        cursor.place += 1
        while number := re.match(r"\d+(?= |$)", cursor.text):
            start = number.end()
            for name, end in header:
                text, start = cursor.text[start:end].strip(), end
                if name == "Model":
                    formulas.append(f"{response[1]} ~ {text}")
                elif re.fullmatch(NUMBER, text):
                    figures.append(Figure(name, number.group(), text, cursor.number))
            cursor.place += 1
    if len(formulas) < 2:
        return []
    return [Output("anova", tuple(figures), line, formulas=tuple(formulas), heading=title.group())]


def read_coefficient_table(cursor: Cursor) -> list[Output]:
    """`coeftest`, or a bare `coef(summary(fit))`."""
    line = cursor.number
    title = cursor.take("([tz]) test of coefficients:")
    kind, heading = ("coeftest", title[1]) if title else ("coefficients", "")
    grid = read_grid(cursor, coefficient_header)
    if not grid or "Estimate" not in grid.columns:
        return []
    return [Output(kind, tuple(grid.renamed(COEFFICIENT_COLUMNS)), line, heading=heading)]


def read_estimates(cursor: Cursor) -> list[Output]:
    line = cursor.number
    if cursor.text.split()[:1] != ["(Intercept)"]:
        return []
    figures = read_vector(cursor, "estimate") or read_by_class(cursor, "estimate")
    return [Output("coef", tuple(figures), line)] if figures else []


def read_intervals(cursor: Cursor) -> list[Output]:
    """`confint`, perhaps beside the estimates, and in a slice for each class of a multinomial."""
    line, figures = cursor.number, list[Figure]()
    while True:
        start = cursor.place
        label = cursor.take(", , (.+)")
        cursor.skip_blanks()
        grid = read_grid(cursor, _interval_header) if cursor.text.endswith(" %") else None
        tails = [name for name in grid.columns if name.endswith(" %")] if grid else []
        if not grid or len(tails) != 2 or len(grid.columns) > 3 or (figures and not label):
            cursor.place = start
            break
        cells = grid.renamed({name: "estimate" for name in grid.columns if name not in tails})
        cells = _with_unnamed_estimates(cells, tails[0])
        figures += [replace(c, row=f"{label[1]}:{c.row}") if label else c for c in cells]
        if not label:
            break
    return [Output("confint", tuple(figures), line)] if figures else []


def _with_unnamed_estimates(cells: list[Figure], first: str) -> list[Figure]:
    """`cbind(coef(fit), confint(fit))` gives its first column no name."""
    parts = {cell.row: cell.row.rpartition(" ") for cell in cells}
    if not all(name and re.fullmatch(NUMBER, text) for name, _, text in parts.values()):
        return cells
    if not any("." in text for _, _, text in parts.values()):
        return cells  # levels such as "Group 2"
    estimates = [
        replace(cell, column="estimate", text=parts[cell.row][2])
        for cell in cells
        if cell.column == first
    ]
    return [replace(cell, row=parts[cell.row][0].strip()) for cell in estimates + cells]


def read_criteria(cursor: Cursor) -> list[Output]:
    """`AIC(a, b)` as an output for each model, and `logLik`."""
    line = cursor.number
    if found := cursor.take(rf"'log Lik\.' ({NUMBER}) \(df=(\d+)\)"):
        figures = (Figure("logLik", "", found[1], line), Figure("df", "", found[2], line))
        return [Output("logLik", figures, line)]
    if cursor.text.split() not in (["df", "AIC"], ["df", "BIC"]):
        return []
    if not (grid := read_grid(cursor, _criteria_header)):
        return []
    return [
        Output(
            grid.columns[1],
            tuple(replace(cell, row="") for cell in grid.figures if cell.row == row),
            line,
            subject=row,
        )
        for row in grid.rows
    ]


def read_tidy(cursor: Cursor) -> list[Output]:
    """`broom::tidy` as a tibble or a data frame, or any coefficients that `kable` has laid out."""
    line = cursor.number
    size = cursor.take(r"# A tibble: (\d{1,6}) . \d")
    read = _read_markdown_table if cursor.text.startswith("|") else _read_numbered_rows
    output = Output("tidy", tuple(read(cursor)), line)
    is_partial = bool(size and int(size[1]) > len(output.rows))
    return [replace(output, is_partial=is_partial)] if output.figures else []


def _read_numbered_rows(cursor: Cursor) -> list[Figure]:
    if not (header := cursor.take(r"(y\.level\s+)?term\s+(estimate.*)")):
        return []
    columns = [name.replace(".", "_") for name in header[2].split()]
    # A tibble's text starts under its heading. A data frame's ends there.
    top = cursor.lines[cursor.place - 1].text
    edge = top.index("term") if cursor.take("<chr>.*") else top.find("y.level") + len("y.level")
    figures, names = [], set[str]()
    # Below its last digit, a number may end in a point.
    cells = rf"\s+({NUMBER})\.?" * len(columns)
    while row := cursor.take(rf"\d+\s+(\S.*?){cells}"):
        number, text = cursor.lines[cursor.place - 1]
        name = row[1]
        if header[1]:
            level = text[:edge].strip().partition(" ")[2].strip()
            name = f"{level}:{name.removeprefix(level).strip()}"
        while name in names:  # a tibble may cut two names to the same
            name += "'"
        names.add(name)
        texts = zip(columns, row.groups()[1:], strict=True)
        figures += [Figure(column, name, text, number) for column, text in texts]
    return without_only_class(figures) if header[1] else figures


def _read_markdown_table(cursor: Cursor) -> list[Figure]:
    def cells() -> list[str]:
        return [html.unescape(cell).strip() for cell in cursor.text.strip("|").split("|")]

    columns = [TIDY_COLUMNS.get(title) for title in cells()]
    cursor.place += 1
    if columns[:2] != [None, "estimate"] or not all(columns[1:]) or not cursor.take(r"[-:| ]+"):
        return []
    figures = []
    while cursor.text.startswith("|"):
        name, *texts = cells()
        if len(texts) != len(columns) - 1 or not all(re.fullmatch(NUMBER, t) for t in texts):
            return []
        pairs = zip(filter(None, columns), texts, strict=True)
        figures += [Figure(column, name, text, cursor.number) for column, text in pairs]
        cursor.place += 1
    return figures
