"""Run the benchmarks, check the answers, and print the ratios.

python benchmarks/run.py [AREA...]    where the areas are those below, and by default all
"""

import sys
import time
import warnings
from importlib import import_module

from harness import correlated_data, print_timings

import featreport as fr

AREAS = (
    *("models", "search", "averaging", "ranking", "lasso", "studies"),
    *("features", "levels", "inference", "commands", "growth", "large"),
)

if unknown := set(sys.argv[1:]) - set(AREAS):
    sys.exit(f"No area is named {', '.join(sorted(unknown))}. There are: {' '.join(AREAS)}.")
warnings.simplefilter("ignore", fr.FeatreportWarning)
# Slow work is timed only once, so its kernels must be loaded beforehand.
fr.select("y ~ .", correlated_data(100, 5))
for area in sys.argv[1:] or AREAS:
    print(f"\n## {area}\n")
    module, start = import_module(f"bench_{area}"), time.perf_counter()
    module.main() if area in ("growth", "large") else print_timings(module.measure())
    print(f"({area} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
