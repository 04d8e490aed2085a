"""Correct digits on NIST's linear regression files, ours beside R's.

python benchmarks/published_nist.py FOLDER
"""

import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import time_r

import featreport as fr


def digits(values, certified) -> float:
    errors = abs(np.asarray(values, dtype=float) - certified) / np.where(
        certified, abs(certified), 1
    )
    return float(-np.log10(max(errors.max(), 1e-15)))


def main(folder: str) -> bool:
    print("| File | Estimates: ours | R | Standard errors: ours | R |\n|---|--:|--:|--:|--:|")
    passed = True
    for path in sorted(Path(folder).glob("*.dat")):
        text = path.read_text()
        rows = re.findall(r"^\s*B(\d+)\s+(\S+)\s+(\S+)\s*$", text, re.MULTILINE)
        certified = np.array([row[1:] for row in rows], dtype=float).T
        cells = [line.split() for line in text.splitlines()[60:] if line.strip()]
        names = ["y", *(f"x{j}" for j in range(1, len(cells[0])))]
        data = pd.DataFrame(np.array(cells, dtype=float), columns=names)
        formula = "y ~ ." if len(names) > 2 else f"y ~ poly(x1, {rows[-1][0]}, raw = TRUE)"
        formula += " - 1" * (rows[0][0] != "0")
        with warnings.catch_warnings(action="ignore", category=fr.FeatreportWarning):
            ours = fr.lm(formula, data, tol=1e-10).summary().table.T[:2]
        work = f"suppressWarnings(coef(summary(lm({formula}, d, tol = 1e-10))))"
        exact = time_r(work, data, answer="sprintf('%.17g', result[, 1:2])")[1]
        theirs = np.array(exact, dtype=float).reshape(2, -1)
        found = [digits(each[k], certified[k]) for k in (0, 1) for each in (ours, theirs)]
        passed &= found[0] >= found[1] - 0.5 and found[2] >= found[3] - 0.5
        print(f"| {path.stem} | " + " | ".join(f"{value:.1f}" for value in found) + " |")
    return passed


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1]))
