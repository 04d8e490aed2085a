"""Forward selection of groups of columns, from their cross-products alone."""

from collections.abc import Mapping

import numpy as np

from featreport.core.arrays import Floats, Ints

_ALIASED = 1e-10  # of a column's own sum of squares
_FEWEST_STEPS = 50  # after so many, the search ends once AIC stops falling


def forward_order(
    gram: Floats,
    cross: Floats,
    total: float,
    rows: int,
    owners: Ints,
    needs: Mapping[int, Ints],
    most_columns: int,
) -> list[int]:
    """Groups in the order that they enter, each when it lowers AIC most.

    `cross` has a column for each response, and `total` is their sum of squares. Columns whose
    owner is -1 are in from the start. A group enters only after those that it `needs`.
    """
    count, width = int(owners.max(initial=-1)) + 1, len(owners)
    widths = np.bincount(owners + 1, minlength=count + 1)[1:]
    by_owner, starts = np.argsort(owners, kind="stable"), width - widths[::-1].cumsum()[::-1]
    floors = _ALIASED * gram.diagonal() + 1e-300
    # Groups of one width are stacked, with what the columns taken so far leave of their products.
    stacks = []
    for size in np.unique(widths[widths > 0]).tolist():
        groups = np.flatnonzero(widths == size)
        members = by_owner[starts[groups, None] + np.arange(size)]
        left = gram[members[:, :, None], members[:, None, :]]
        stacks.append((groups, members, left + floors[members][:, :, None] * np.eye(size)))
    basis, rank, cross = np.empty((min(width, rows), width)), 0, cross.copy()

    def take(columns: Ints) -> None:
        nonlocal rank, total
        for column in columns.tolist():
            rest = gram[column] - basis[:rank, column] @ basis[:rank]
            if rest[column] > floors[column] and rank < len(basis):
                length = np.sqrt(rest[column])
                basis[rank], effect = rest / length, cross[column] / length
                cross[...] -= np.outer(basis[rank], effect)
                for _, members, left in stacks:
                    part = basis[rank][members]
                    left -= part[:, :, None] * part[:, None, :]
                rank, total = rank + 1, total - effect @ effect

    take(np.flatnonzero(owners < 0))
    waiting, allows = np.zeros(count, int), dict[int, list[int]]()
    for group, earlier in needs.items():
        waiting[group] = len(earlier)
        for other in earlier.tolist():
            allows.setdefault(other, []).append(group)
    order: list[int] = []
    room, falls = most_columns, np.zeros(count)
    while (is_open := (waiting == 0) & (widths <= room)).any():
        for groups, members, left in stacks:
            pulls = cross[members]
            if left.shape[1] == 1:
                falls[groups] = (pulls**2).sum(axis=(1, 2)) / np.maximum(
                    left.ravel(), floors[members[:, 0]]
                )
            else:
                falls[groups] = (pulls * np.linalg.solve(left, pulls)).sum(axis=(1, 2))
        gains = np.where(is_open, falls - 2 * widths * max(total, 0) / max(rows - rank, 1), -np.inf)
        best = int(gains.argmax())
        if gains[best] <= 0 and len(order) >= _FEWEST_STEPS:
            break
        order.append(best)
        take(by_owner[starts[best] : starts[best] + widths[best]])
        waiting[[best, *allows.get(best, ())]] -= 1
        room -= widths[best]
    return order
