"""Check mRMR against Peng, Long and Ding's published ranking of the colon cancer data.

    python benchmarks/published_mrmr.py FOLDER

FOLDER holds colon.csv: the data of Alon et al. (1999), as discretised by Peng, Long and Ding.
"""

import sys
from pathlib import Path

import featreport as fr

PUBLISHED = [f"v{number}" for number in (765, 1123, 1772, 286, 467, 377, 513, 1325, 1972, 1412)]
FIRST_RELEVANCE = 0.26027


def main(folder: str) -> int:
    colon = fr.read_table(Path(folder, "colon.csv"))
    result = fr.mrmr("class ~ .", colon, n_features=len(PUBLISHED), alpha=None)
    relevance = round(result.table.relevance.iloc[0], 5)
    print("Published: ", *PUBLISHED, FIRST_RELEVANCE)
    print("featreport:", *result.selected, relevance)
    return int((result.selected, relevance) != (PUBLISHED, FIRST_RELEVANCE))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
