"""Seeded text files as people save them, with odd cells and rows anywhere."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd

STRAYS = [
    *("?", "", "NA", "N/A", "nan", "Inf", "-999", "-999.0", "007", "7", "02134", "0", "-", "1.2.3"),
    *("1.5", "1,5", "1,234", "1.234", "1,234.5", "1.234,5", "1 234", "$12", "(12)", "5%", "12 kg"),
    *("9007199254740993", "9223372036854775807", "99999999999999999999", "1e5", "+3", " 4 "),
    *("TRUE", "F", "word", "Total", "all", '5" disk', "two\nlines", "é", "a,b;c"),
    *("2024-02-30", "2024-03-13", "13/03/2024", "03/13/2024", "01/02/60", "2024-03-13T10:00:00Z"),
]


def _column(rng, rows):
    normal, whole = rng.normal(50, 30, rows), rng.integers(0, rng.choice([2, 9, 10**6]), rows)
    days = pd.Timestamp("2001-01-01") + pd.to_timedelta(rng.integers(0, 8000, rows), "D")
    early = days.map(lambda day: day.replace(day=min(day.day, 12)))
    makers = [
        *[lambda: map(repr, normal.tolist())] * 3,
        *[lambda: map(str, whole)] * 3,
        lambda: (f"{x:.3f}" for x in normal + 200),
        lambda: (f"{x:.2f}".replace(".", ",") for x in normal),
        lambda: (f"{x * 1000:,.2f}" for x in normal),
        lambda: (f"{x:,}" for x in whole),
        lambda: (f"${x:.2f}" for x in normal),
        lambda: (f"{x:.1f}%" for x in normal),
        lambda: (f"{x:.2f} kg" for x in normal),
        lambda: (str(10**15 + x) for x in whole),
        lambda: (f"{x:05}" for x in whole),
        lambda: (f"id{x}" for x in whole),
        lambda: rng.choice(["low", "mid", "high"], rows),
        lambda: rng.choice(["TRUE", "FALSE"], rows),
        lambda: [""] * rows,
        lambda: days.strftime("%Y-%m-%d"),
        lambda: (days + pd.to_timedelta(whole, "s")).strftime("%Y-%m-%d %H:%M:%S"),
        lambda: rng.choice([days, early])[0:rows].astype("M8[s]").tolist(),
    ]
    cells = [x if isinstance(x, str) else f"{x:%d/%m/%Y}" for x in rng.choice(makers)()]
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        cells[int(rows * rng.random() ** 0.3)] = str(rng.choice(STRAYS))
    return cells


def _summaries(rng, columns):
    """Rows of totals or means, right for each column of plain numbers."""
    numbers = [pd.to_numeric(pd.Series(cells), errors="coerce") for cells in columns]
    for label in rng.choice(["Total", "Mean", "Total", ""], rng.choice([0, 0, 1, 2]), False):
        figures = (each.mean() if label == "Mean" else each.sum(min_count=1) for each in numbers)
        yield [str(label), *("" if pd.isna(x) else f"{x:.15g}" for x in list(figures)[1:])]


def _line(cells, sep, gap):
    needs_quotes = (any(sign in cell for sign in (sep, "\n")) for cell in cells)
    quoted = (
        '"' + c.replace('"', '""') + '"' if q else c
        for c, q in zip(cells, needs_quotes, strict=True)
    )
    return (sep + gap).join(quoted)


def write_messy(seed, folder):
    """The path of a file or a folder, and the options to read it with."""
    rng = np.random.default_rng(seed)

    def sometimes(chance):
        return rng.random() < chance

    rows, sep = int(rng.choice([40, 400, 3000, 3000])), str(rng.choice(list(",,,;\t")))
    columns = [[f"r{row % 7}" for row in range(rows)], [repr(x) for x in rng.random(rows).tolist()]]
    columns[1] = columns[1] if sometimes(0.5) else [str(row * 7 % 50) for row in range(rows)]
    columns += [_column(rng, rows) for _ in range(rng.integers(1, 4))]
    names = ["" if sometimes(0.15) else "group", *"wxyz"[: len(columns) - 1]]
    gap, ending = " " * sometimes(0.1), str(rng.choice(["\n", "\n", "\r\n", "\r"]))
    encoding = str(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    options = {"encoding": encoding} if encoding in ("utf-16", "cp1252") else {}
    options |= {"na_values": [-999, "?"]} if sometimes(0.4) else {}
    options |= {"dates": "dmy"} if sometimes(0.1) else {}
    packings = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
    suffix = str(rng.choice(["", "", "", *packings]))
    parts = np.array_split(np.arange(rows), rng.choice([1, 1, 1, 3]))
    for number, part in enumerate(parts):
        own = [[cells[row] for row in part] for cells in columns]
        lines = [
            _line(cells, sep, gap) for cells in (*zip(*own, strict=True), *_summaries(rng, own))
        ]
        for odd in (
            "",
            sep * (len(names) - 1),
            f'a{sep}1{sep}"open',
            f"a{sep}1",
            lines[0] + f"{sep}9",
        ):
            if sometimes(0.2 if not odd.strip(sep) else 0.02):
                lines.insert(int(len(lines) * rng.random() ** 0.3), odd)
        title = ["Spring trial", ""] * sometimes(0.2)
        notes = ["", "Source: the office"] * sometimes(0.2)
        text = ending.join([*title, _line(names, sep, gap), *lines, *notes]) + ending * sometimes(
            0.8
        )
        (path := folder / f"{number}.csv{suffix}").write_bytes(
            packings[suffix](text.encode(encoding))
        )
    return path if len(parts) == 1 else folder, options
