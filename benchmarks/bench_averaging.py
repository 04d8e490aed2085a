"""Averaging all subsets against MuMIn's `dredge` and `model.avg`."""

from collections.abc import Iterator

import numpy as np
from harness import Timing, correlated_data, print_timings, time_python, time_r

import featreport as fr


def measure(terms: int = 14) -> Iterator[Timing]:
    data = correlated_data(1_000, terms)

    def ours():
        found = fr.average(fr.best_subsets("y ~ .", data, criterion="aicc"))
        return found.table.set_index("term"), found.importance

    seconds, (table, importance) = time_python(ours, repeats=7)
    peer_seconds, (names, figures, sums) = time_r(
        "model.avg(suppressMessages(dredge(lm(y ~ ., d, na.action = na.fail))))",
        data,
        setup="library(MuMIn)",
        answer="with(summary(result), list(rownames(coefmat.full), unname(coefmat.full[, 1:3]), "
        "as.list(c(sw))))",
    )
    ours_too = table.loc[names, ["estimate", "std_error", "adjusted_se"]]
    np.testing.assert_allclose(ours_too, figures, rtol=1e-8)
    np.testing.assert_allclose(importance[list(sums)], list(sums.values()), rtol=1e-8)
    yield Timing(f"Average of all subsets, 1,000 x {terms}", "MuMIn", peer_seconds, seconds, 200)


if __name__ == "__main__":
    print_timings(measure())
