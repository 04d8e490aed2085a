"""How far the estimates move when each cluster of rows is left out."""

import numpy as np

from featreport.core.arrays import Floats, Ints

_LEAST_ROOM = 1e-6  # a cluster that alone sets a coefficient has no residual to move it with


def cluster_moves(basis: Floats, residuals: Floats, clusters: Ints) -> tuple[Floats, float]:
    """A row for each cluster, in the coordinates of an orthonormal `basis`; and degrees of freedom.

    Terms that only vary between clusters use up those degrees, however many rows there are.
    """
    order = np.argsort(clusters, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
    rank, moves, used = basis.shape[1], [], 0.0
    for rows in members:
        own = basis[rows]
        used += np.sum(own.sum(axis=0) ** 2) / len(rows)
        if len(rows) <= rank:
            room = (1 + _LEAST_ROOM) * np.eye(len(rows)) - own @ own.T
            moves.append(np.linalg.solve(room, residuals[rows]) @ own)
        else:
            room = (1 + _LEAST_ROOM) * np.eye(rank) - own.T @ own
            moves.append(np.linalg.solve(room, residuals[rows] @ own))
    # A term for each cluster uses them all, and leaves the clusters' own slopes to compare.
    df = len(members) - used if used < len(members) - 0.5 else len(members) - 1
    return np.array(moves), max(df, 1.0)
