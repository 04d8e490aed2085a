"""Clustered covariances, and a test that keeps its level when the clusters are few."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.models.inference.covariance import Covariance
from featreport.numerics.distributions import ratio
from featreport.numerics.levels.matrix import column_totals
from featreport.numerics.linear.least_squares import Solution

_ENOUGH_CLUSTERS = 50
ENOUGH_EFFECTIVE_CLUSTERS = 25
_SLIGHT_LEVERAGE = 0.002
_BLOCK_CELLS = 2**22


def _members(codes: Ints, wanted: Bools | None = None) -> list[Ints]:
    """The rows of each cluster, or of each that is wanted."""
    rows = np.arange(len(codes)) if wanted is None else np.flatnonzero(wanted[codes])
    ends = np.unique(codes[rows], return_counts=True)[1].cumsum()
    return np.split(rows[np.argsort(codes[rows], kind="stable")], ends)[:-1]


def plain_way(scores: Floats, codes: Ints | None) -> Floats:
    sums = scores if codes is None else column_totals(scores, codes)
    return np.asarray(sums.T @ sums)


def corrected_way(
    basis: Floats, errors: Floats, weights: Floats, power: float, codes: Ints
) -> Floats:
    """HC2 and HC3: each cluster's weighted residuals are first multiplied by (I - H)^-power.

    H is the cluster's block of X (X'WX)⁻¹ X'W. Its few nonzero eigenvalues are those of the
    cluster's cross-products, so no matrix as large as the cluster is formed.
    """
    sums = column_totals(basis * errors[:, None], codes)
    for cluster, rows in enumerate(_members(codes)):
        own = basis[rows]
        _, roots, axes = np.linalg.svd(own, full_matrices=False)
        shares = np.maximum(roots**2, 1e-300)
        if shares[0] > 1 - 1e-8:
            raise FeatreportError(
                "HC2 and HC3 are undefined, since one cluster alone sets a coefficient, as it does "
                "if the clusters are also a term of the model. Use HC1."
            )
        growth = np.expm1(-power * np.log1p(-shares)) / shares
        shift = (axes @ (own.T @ (weights[rows] * errors[rows])) * growth) @ axes
        sums[cluster] += own.T @ (own @ shift / weights[rows])
    return np.asarray(sums.T @ sums)


def signed_ways(groupings: Sequence[Ints]) -> list[tuple[float, Ints]]:
    """Two ways are the sum of each alone, less that of their crossing."""
    if len(groupings) == 1:
        return [(1, groupings[0])]
    first, second = groupings
    return [(1, first), (1, second), (-1, pd.factorize(first * (second.max() + 1) + second)[0])]


@dataclass(frozen=True, eq=False)
class _Grouping:
    """Rows with the same cross-products in each cluster as the whitened columns have."""

    basis: Floats
    codes: Ints

    def effective_count(self, whitened: Floats) -> Floats:
        """How many clusters of equal weight each estimate rests on (Carter and others, 2017)."""
        step, counts = max(1, _BLOCK_CELLS // len(self.basis)), [np.empty(0)]
        for start in range(0, len(whitened), step):
            shares = column_totals((self.basis @ whitened[start : start + step].T) ** 2, self.codes)
            counts.append(ratio(shares.sum(axis=0) ** 2, (shares**2).sum(axis=0)))
        return np.concatenate(counts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Jackknife(Covariance):
    """From leaving out each cluster, with degrees of freedom for each estimate."""

    groupings: tuple[_Grouping, ...]
    lone: Floats  # whitened directions that one cluster alone determines

    def df_of(self, rows: Floats) -> Floats:
        whitened = self.solution.whiten(rows)
        counts = np.min([each.effective_count(whitened) for each in self.groupings], axis=0)
        return np.where(self._rests_on_one(whitened), np.nan, np.maximum(counts - 1, 1))

    def _rests_on_one(self, whitened: Floats) -> Bools:
        """No other cluster shows how much such an estimate varies."""
        lone = ((whitened @ self.lone.T) ** 2).sum(axis=1)
        return np.asarray(lone > 0.01 * (whitened**2).sum(axis=1))


def why_too_few(basis: Floats, whitened: Floats, groupings: Mapping[str, Ints]) -> str:
    """Empty if each of these estimates rests on enough clusters for the usual tests."""
    doubt = "The usual clustered standard errors may be too small"
    name = min(groupings, key=lambda name: groupings[name].max())
    if (count := int(groupings[name].max()) + 1) < _ENOUGH_CLUSTERS:
        return f"{doubt}: {name} has only {count} clusters."
    for name, codes in groupings.items():
        counts = _Grouping(basis, codes).effective_count(whitened)
        if counts.min(initial=np.inf) < ENOUGH_EFFECTIVE_CLUSTERS:
            total = codes.max() + 1
            return f"{doubt}: some estimates rest on few of the {total:,} clusters of {name}."
    return ""


def rests_on_few(safer: Covariance, dfs: Floats) -> Bools:
    """By the rule of `why_too_few`, given each estimate's degrees of freedom in a jackknife."""
    return ~(dfs + 1 >= ENOUGH_EFFECTIVE_CLUSTERS) | (safer.df + 1 < _ENOUGH_CLUSTERS)


def jackknife(
    solution: Solution, ways: Iterable[tuple[Floats, Floats, Ints]], doubt: str
) -> Jackknife:
    """Each way to cluster has its whitened columns, its residuals and its codes."""
    middles, lone, compact = zip(*(_leave_out(*way) for way in ways), strict=True)
    count = min(int(grouping.codes.max()) + 1 for grouping in compact)
    # For two ways, nothing is taken off for their crossing: the sum errs on the safe side.
    return Jackknife(
        solution,
        np.sum(middles, axis=0),
        count - 1,
        "from leaving out each cluster",
        doubt=doubt,
        groupings=compact,
        lone=np.vstack(lone),
        most_tested=count - 1,
    )


def _leave_out(basis: Floats, errors: Floats, codes: Ints) -> tuple[Floats, Floats, _Grouping]:
    """Each cluster's move of the estimates: exact for least squares, and one step otherwise."""
    moves = column_totals(basis * errors[:, None], codes)
    leverages = np.bincount(codes, np.einsum("ij,ij->i", basis, basis))
    is_slight = leverages < _SLIGHT_LEVERAGE
    moves[is_slight] /= 1 - leverages[is_slight, None]
    rows, owners, lone = [basis[is_slight[codes]]], [codes[is_slight[codes]]], [basis[:0]]
    for cluster, members in zip(
        np.flatnonzero(~is_slight), _members(codes, ~is_slight), strict=True
    ):
        own = basis[members]
        if len(own) > own.shape[1]:
            shares, axes = np.linalg.eigh(own.T @ own)
            shares, axes = np.maximum(shares, 0), axes.T
        else:
            _, roots, axes = np.linalg.svd(own, full_matrices=False)
            shares = roots**2
        is_lone = shares > 1 - 1e-8
        moves[cluster] = (axes @ moves[cluster] / np.where(is_lone, np.inf, 1 - shares)) @ axes
        rows.append(axes * np.sqrt(shares)[:, None])
        owners.append(np.full(len(axes), cluster))
        lone.append(axes[is_lone])
    return moves.T @ moves, np.vstack(lone), _Grouping(np.vstack(rows), np.concatenate(owners))
