"""Polynomials that are orthonormal on a set of points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats


@dataclass(frozen=True)
class OrthogonalPolynomials:
    """The three-term recurrence of the polynomials, which evaluates them at any point."""

    mean: float
    centres: Floats
    norms: Floats

    @classmethod
    def on(cls, points: Floats, degree: int) -> OrthogonalPolynomials:
        mean = float(points.mean())
        x = points - mean
        basis = np.empty((degree + 1, len(x)))
        centres, norms = np.empty(degree), np.empty(degree + 1)
        norms[0] = np.sqrt(len(x))
        basis[0] = 1 / norms[0]
        for k in range(degree):
            raised = x * basis[k]
            centres[k] = raised @ basis[k]
            for _ in range(2):  # the second pass removes what rounding left of lower degrees
                raised -= (basis[: k + 1] @ raised) @ basis[: k + 1]
            norms[k + 1] = np.linalg.norm(raised)
            basis[k + 1] = raised / norms[k + 1]
        return cls(mean, centres, norms)

    @classmethod
    def from_sums(
        cls, total: Callable[[Callable[[Floats], Floats]], Floats], mean: float, degree: int
    ) -> OrthogonalPolynomials:
        """For points that are seen only through the `total` of a function of them."""
        found = cls(mean, np.empty(0), np.ones(1))
        while True:
            squares, moment = total(found._last_sums)
            norms = np.append(found.norms[:-1], np.sqrt(squares))
            if len(found.centres) == degree:
                return cls(mean, found.centres, norms)
            found = cls(mean, np.append(found.centres, moment / squares), np.append(norms, 1))

    def _last_sums(self, points: Floats) -> Floats:
        squares = self.at(points)[:, -1] ** 2 if len(self.centres) else np.ones(len(points))
        return np.array([squares.sum(), squares @ (points - self.mean)])

    def at(self, points: Floats) -> Floats:
        """A column for each degree from 1."""
        x = points - self.mean
        basis = np.zeros((len(self.norms) + 1, len(x)))
        basis[1] = 1 / self.norms[0]
        for k, centre in enumerate(self.centres):
            raised = (x - centre) * basis[k + 1] - self.norms[k] * basis[k]
            basis[k + 2] = raised / self.norms[k + 1]
        return basis[2:].T
