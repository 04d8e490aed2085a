"""Run the benchmarks, check the answers, and print the ratios.

python benchmarks/run.py [models search averaging ranking lasso studies features growth]
"""

import sys
from importlib import import_module

from harness import print_timings

AREAS = ("models", "search", "averaging", "ranking", "lasso", "studies", "features", "growth")

for area in sys.argv[1:] or AREAS:
    print(f"\n## {area}\n")
    module = import_module(f"bench_{area}")
    module.main() if area == "growth" else print_timings(module.measure())
