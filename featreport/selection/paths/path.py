"""A run of predictors, from the simplest up."""

from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Path:
    """Linear predictors, in the units of a `Prepared`'s columns. Most models have one output."""

    columns: Ints
    coef: Floats  # candidates by outputs by `columns`
    level: Floats  # candidates by outputs
    is_shrunken: bool = False
    # Whether it changes little with the rows, as a search does not, and so owes little to luck.
    is_steady: bool = False

    def __len__(self) -> int:
        return len(self.coef)

    def take(self, candidates: Ints) -> Path:
        """A path that ends early stays at its last candidate."""
        at = np.minimum(candidates, len(self) - 1)
        used = self.coef[at].any(axis=(0, 1))
        coef = self.coef[at][:, :, used]
        return replace(self, columns=self.columns[used], coef=coef, level=self.level[at])

    def predictors(self, values: Floats) -> Floats:
        """Candidates by outputs by rows, from a row of `values` for each of `columns`."""
        flat = self.coef.reshape(self.level.size, len(self.columns)) @ values
        return np.asarray(flat.reshape(*self.level.shape, -1) + self.level[:, :, None])


def joined(paths: list[Path]) -> Path:
    columns = np.unique(np.concatenate([path.columns for path in paths]))
    level = np.concatenate([path.level for path in paths])
    coef, start = np.zeros((*level.shape, len(columns))), 0
    for path in paths:
        coef[start : (start := start + len(path)), :, np.searchsorted(columns, path.columns)] = (
            path.coef
        )
    return Path(columns, coef, level, paths[0].is_shrunken)
