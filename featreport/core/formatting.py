"""Numbers and text laid out as R lays them out, on a console 80 characters wide."""

import math
import unicodedata
from collections.abc import Iterable, Sequence

LINE_WIDTH = 80


def text_width(text: str) -> int:
    """Columns taken in a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def pad(text: str, width: int, right: bool = True) -> str:
    space = " " * (width - text_width(text))
    return space + text if right else text + space


def format_numbers(
    values: Iterable[float], digits: int = 7, nan: str = "NA", *, scientific: bool = True
) -> list[str]:
    """R's `format()`: one layout and width for all, showing `digits` significant digits of each."""
    numbers = [float(value) for value in values]
    finite = [number for number in numbers if math.isfinite(number)]
    decimals, significant = 0, 1
    for number in finite:
        mantissa, _, exponent = f"{abs(number):.{digits - 1}e}".partition("e")
        needed = len(mantissa.replace(".", "").rstrip("0")) or 1
        significant = max(significant, needed)
        decimals = max(decimals, needed - int(exponent) - 1)
    fixed, exponential = f"z.{decimals}f", f"z.{significant - 1}e"
    fixed_width = max((len(format(number, fixed)) for number in finite), default=0)
    scientific_width = max((len(format(abs(number), exponential)) for number in finite), default=0)
    scientific_width += any(number < 0 for number in finite)
    layout = exponential if scientific and scientific_width < fixed_width else fixed
    texts = [
        format(number, layout) if math.isfinite(number) else _non_finite(number, nan)
        for number in numbers
    ]
    width = max(map(len, texts), default=0)
    if layout == exponential:
        width = max(width, scientific_width)
    return [text.rjust(width) for text in texts]


def format_number(value: float, digits: int = 7, nan: str = "NA") -> str:
    """One number. With 15 digits it is the text that R gives it in labels and levels."""
    return format_numbers([value], digits, nan)[0]


def format_general(value: float, digits: int) -> str:
    """R's `formatC(value, digits = digits)`."""
    if math.isfinite(value):
        return f"{value:z.{digits}g}".rjust(digits + 1)
    return _non_finite(value, "NaN").rjust(digits + 1)


def _non_finite(number: float, nan: str) -> str:
    return nan if math.isnan(number) else "Inf" if number > 0 else "-Inf"


def round_significant(value: float, digits: int) -> float:
    """R's `signif()`, which scales and then rounds half to even."""
    if not math.isfinite(value) or abs(value) < 1e-290:
        return value
    places = digits - 1 - math.floor(math.log10(abs(value)))
    if places >= 0:
        return round(value * 10.0**places) / 10.0**places
    return round(value / 10.0**-places) * 10.0**-places


def round_decimals(value: float, places: int) -> float:
    """R's `round()`: the nearer of the two candidates as doubles, and the even one on a tie."""
    if not math.isfinite(value) or value == 0 or places + math.log10(abs(value)) > 15:
        return value
    if abs(places) > 300:
        return round(value, places)
    scale = 10.0**places
    below, above = math.floor(value * scale), math.ceil(value * scale)
    gap = (above / scale - value) - (value - below / scale)
    return (below if gap > 0 or (gap == 0 and below % 2 == 0) else above) / scale


def zap_small(values: Iterable[float], digits: int) -> list[float]:
    """R's `zapsmall()`: round away what is negligible beside the largest value."""
    numbers = [float(value) for value in values]
    largest = max((abs(number) for number in numbers if not math.isnan(number)), default=0)
    if largest == math.inf:
        return [round_decimals(number, 0) for number in numbers]
    places = max(0, math.floor(digits - math.log10(largest) + 0.5)) if largest else digits
    return [round_decimals(number, places) for number in numbers]


def format_p_values(values: Sequence[float], digits: int) -> list[str]:
    """R's `format.pval()`: large and small values each share a layout; the tiniest get a bound."""
    epsilon = 2.0**-52
    texts = ["NA"] * len(values)
    shown = [i for i, value in enumerate(values) if value >= epsilon]
    plain = [i for i in shown if values[i] >= 1e-4]
    for group in (plain, sorted(set(shown) - set(plain))):
        for i, text in zip(group, format_numbers([values[i] for i in group], digits), strict=True):
            texts[i] = text
    bound_digits = max(1, digits - 2)
    if shown:
        widest = max(len(texts[i]) for i in shown)
        if bound_digits > 1 and bound_digits + 6 > widest:
            bound_digits = max(1, widest - 7)
        tight = bound_digits == 1 and widest <= 6
    else:
        tight = bound_digits == 1
    bound = ("<" if tight else "< ") + format_number(epsilon, bound_digits)
    return [bound if value < epsilon else text for value, text in zip(values, texts, strict=True)]


def layout_matrix(
    row_names: Sequence[str], headers: Sequence[str], columns: Sequence[Sequence[str]]
) -> list[str]:
    """The lines of a right-aligned table. Columns that do not fit continue in a block below."""
    margin = max(map(text_width, row_names), default=0)
    stub = [pad(name, margin, right=False) for name in ("", *row_names)]
    lines: list[str] = []
    block, used = stub, margin
    for header, column in zip(headers, columns, strict=True):
        cells = (header, *column)
        width = max(map(text_width, cells)) + 1
        if block is not stub and used + width >= LINE_WIDTH:
            lines += block
            block, used = stub, margin
        block = [line + pad(cell, width) for line, cell in zip(block, cells, strict=True)]
        used += width
    return lines + block


def layout_named(names: Sequence[str], texts: Sequence[str], gap: int = 1) -> list[str]:
    """The lines of a named vector: names above values, wrapped."""
    width = max(map(text_width, (*names, *texts)))
    per_line = max(1, LINE_WIDTH // (width + gap))
    return [
        "".join(pad(cell, width) + " " * gap for cell in cells[start : start + per_line])
        for start in range(0, len(names), per_line)
        for cells in (names, texts)
    ]
