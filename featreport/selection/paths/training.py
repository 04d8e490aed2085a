"""One set of training rows, and what the methods share on it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.formula.design.frame import ModelFrame
from featreport.numerics.distributions import ratio
from featreport.numerics.linear.forward import forward_order
from featreport.numerics.penalised import CrossProducts
from featreport.numerics.pls.regression import PlsModel, fit_pls
from featreport.selection.paths import outputs
from featreport.selection.paths.path import Path, joined
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.quadratic import Quadratic, Working, plain_level

_FEWEST_SEARCHED_COLUMNS, _MOST_SEARCHED_COLUMNS = 500, 2_000
_MOST_CHOSEN_IF_WIDE = 100
_EVERY_SIZE_UP_TO, _GROWTH = 20, 1.12
_MOST_COMPONENTS = 20
# Ridge penalties of a refit, each in rows' worth. The first keeps them finite under separation.
_LIGHT_RIDGE = 0.5
RIDGES = (3.0, 15.0)


def sizes_up_to(most: int) -> Ints:
    """Every small size, then sizes that grow by a ratio, and last the largest."""
    steps = np.arange(np.log(max(most, 1) / _EVERY_SIZE_UP_TO) / np.log(_GROWTH))
    large = (_EVERY_SIZE_UP_TO * _GROWTH**steps).astype(int)
    return np.unique([*range(min(most, _EVERY_SIZE_UP_TO)), *large, most])


class Training:
    def __init__(
        self,
        pool: Pool,
        rows: Ints | None = None,
        products: CrossProducts | None = None,
        terms_only: bool = False,
    ) -> None:
        """`products` are those of these rows, if the caller has a quicker way to them.

        With `terms_only`, candidates must hold the right terms, but need not predict.
        """
        self.terms_only = terms_only
        self.pool, self.prepared = pool, pool.whole if rows is None else pool.prepare(rows)
        self.rows = self.prepared.problem.used(rows)
        self.response = pool.response.take(self.rows)
        self.intercept = pool.frame.terms.intercept
        self.forced_columns = pool.columns_of(pool.forced)
        self._given_products, self._refits = products, dict[tuple[frozenset[int], float], Path]()

    def values(self, columns: Ints) -> Floats:
        return self.prepared.problem.take(columns, self.rows)

    @cached_property
    def products(self) -> CrossProducts | None:
        """Of every column, where that is all that the model needs of the rows."""
        problem = self.prepared.problem
        if not (self.response.family.is_linear and problem.suits_cross_products):
            return None
        return self._given_products or problem.cross_products(self.rows)

    @cached_property
    def baseline(self) -> Path:
        """The model that every other is measured against: the intercept and the forced terms."""
        columns = self.forced_columns
        level = plain_level(self.response)[:, None] * self.intercept
        start = Working.at(self.response, level + np.zeros(len(self.rows)))
        quadratic = Quadratic.of_rows(self.response, self.values(columns), start, self.intercept)
        return self.fit(quadratic, columns, np.arange(len(columns)), np.array([len(columns)]), 0)

    @cached_property
    def residual(self) -> Working:
        """What the baseline leaves to explain."""
        return Working.at(
            self.response, self.baseline.predictors(self.values(self.baseline.columns))[0]
        )

    @cached_property
    def strengths(self) -> Floats:
        """For each term, the greatest correlation of a column with that, up to a constant."""
        columns, spread = (
            self.prepared.columns,
            np.zeros((1 + len(self.residual.eta), self.pool.size)),
        )
        spread[:, self.rows] = (
            np.vstack([np.ones(len(self.rows)), self.residual.residuals]) * self.residual.weights
        )
        spread /= spread[0].sum()
        means, *pulls = spread @ columns.T
        variances = np.einsum("ji,ji,i->j", columns, columns, spread[0]) - self.intercept * means**2
        strengths = np.zeros(len(self.pool.terms))
        varies = variances > 1e-14 * means**2
        np.fmax.at(
            strengths,
            self.pool.owners,
            ratio(np.square(pulls).sum(axis=0), np.where(varies, variances, np.inf)),
        )
        return strengths

    @cached_property
    def searched(self) -> Ints:
        """The free terms that a search weighs, in the formula's order. Of many, the strongest."""
        pool = self.pool
        room = np.clip(len(self.rows) // 2, _FEWEST_SEARCHED_COLUMNS, _MOST_SEARCHED_COLUMNS)
        if len(pool.owners) <= room:
            return np.flatnonzero(~pool.is_forced)
        narrow = np.flatnonzero(pool.widths <= room)
        ranking = narrow[np.argsort(-self.strengths[narrow], kind="stable")[:room]]
        terms = np.array(pool.with_margins(ranking.tolist()), np.intp)
        terms = terms[~pool.is_forced[terms]]
        return np.sort(terms[pool.widths[terms].cumsum() <= room])

    @cached_property
    def columns(self) -> Ints:
        """Those of the forced and the searched terms, which are those of `quadratic`."""
        return np.sort(self.pool.columns_of([*self.pool.forced, *self.searched]))

    @property
    def is_tall(self) -> bool:
        return 2 * len(self.pool.owners) <= len(self.rows)

    @property
    def most_columns(self) -> int:
        """That a search may choose. Near as many as rows, every fit is exact."""
        return len(self.columns) if self.is_tall else min(len(self.rows) // 2, _MOST_CHOSEN_IF_WIDE)

    @cached_property
    def quadratic(self) -> Quadratic:
        response, columns = self.response, self.columns
        if self.products and len(columns) == len(self.pool.owners):
            return Quadratic.of_products(response, self.products, self.intercept)
        values = self.values(columns)
        rough = Quadratic.of_rows(response, values, self.residual, self.intercept)
        if response.family.is_linear or 5 * len(columns) > len(self.rows) or response.y.ndim > 1:
            return rough
        # The models that matter are nearer to the full one than to the baseline.
        everything = np.arange(len(columns))
        full = rough.heads(everything, np.array([len(columns)]), np.full(len(columns), RIDGES[0]))
        return Quadratic.of_rows(
            response, values, Working.at(response, full.predictors(values)[0]), self.intercept
        )

    @cached_property
    def forward(self) -> list[int]:
        """The searched terms in the order of forward selection."""
        pool, quadratic = self.pool, self.quadratic
        places = np.full(len(pool.terms), -1)
        places[self.searched] = np.arange(len(self.searched))
        needs = {
            int(places[term]): places[within[~pool.is_forced[within]]]
            for term, within in pool.needs.items()
            if places[term] >= 0
        }
        owners = places[pool.owners[self.columns]]
        products = (quadratic.gram, quadratic.cross, quadratic.total, self.response.nobs)
        return self.searched[forward_order(*products, owners, needs, self.most_columns)].tolist()

    @cached_property
    def pls(self) -> PlsModel:
        """Of what the baseline leaves, on every column."""
        values, residual = self.values(np.arange(len(self.pool.owners))), self.residual
        weights = residual.weights if np.ptp(residual.weights) else None
        return fit_pls(
            list(values),
            list(residual.residuals),
            _MOST_COMPONENTS,
            scale=True,
            row_weights=weights,
        )[0]

    def fit(
        self, quadratic: Quadratic, columns: Ints, order: Ints, ends: Ints, ridge: float
    ) -> Path:
        """`Quadratic.heads`. `columns` are the quadratic's, and the forced ones come first."""
        least = _LIGHT_RIDGE * self.response.family.is_bounded
        penalties = np.full(len(order), max(ridge, least))
        penalties[: len(self.forced_columns)] = least / 100
        path = quadratic.heads(order, ends, penalties)
        return replace(path, columns=columns[path.columns], is_shrunken=ridge > 0)

    def refit_heads(self, ranking: Iterable[int], ridge: float = 0) -> Path:
        """The head of a ranking, at each size. An interaction brings its main effects."""
        pool = self.pool
        ranked = np.array(pool.with_margins(ranking), np.intp)
        ranked = ranked[np.isin(ranked, self.searched)]
        ranked = ranked[pool.widths[ranked].cumsum() <= self.most_columns].tolist()
        return self.refit([ranked[:size] for size in sizes_up_to(len(ranked))], ridge)

    def refit(self, subsets: Sequence[Sequence[int]], ridge: float = 0) -> Path:
        """A candidate for each set of searched terms. Those met before are not fitted again."""
        pool, keys = self.pool, [(frozenset(subset), ridge) for subset in subsets]
        pending = sorted(
            {key[0] for key in keys if key not in self._refits}, key=lambda s: (len(s), sorted(s))
        )
        while pending:
            # Sets that each hold the last are fitted together.
            chain, others = [pending[0]], list[frozenset[int]]()
            for subset in pending[1:]:
                (chain if subset > chain[-1] else others).append(subset)
            terms = dict.fromkeys([*pool.forced, *(term for one in chain for term in sorted(one))])
            ends = np.append(0, pool.widths[list(terms)].cumsum())[
                [len(pool.forced) + len(one) for one in chain]
            ]
            order = np.searchsorted(self.columns, pool.columns_of(terms))
            quadratic = replace(self.quadratic, values=None) if self.terms_only else self.quadratic
            path = self.fit(quadratic, self.columns, order, ends, ridge)
            for at, (subset, end) in enumerate(zip(chain, ends, strict=True)):
                own = slice(at, at + 1)
                self._refits[subset, ridge] = replace(
                    path,
                    columns=path.columns[:end],
                    coef=path.coef[own, :, :end],
                    level=path.level[own],
                )
            pending = others
        return joined([self._refits[key] for key in keys])

    def refit_all(self) -> Path:
        """The full model."""
        pool = self.pool
        if len(self.columns) == len(pool.owners):
            return self.refit([self.searched.tolist()])
        columns = pool.columns_of([*pool.forced, *np.flatnonzero(~pool.is_forced)])
        quadratic = Quadratic.of_rows(
            self.response, self.values(columns), self.residual, self.intercept
        )
        return self.fit(quadratic, columns, np.arange(len(columns)), np.array([len(columns)]), 0)

    def plain_frame(self, terms: Iterable[int]) -> ModelFrame:
        """The frame of these and the forced terms, on the rows that have them all."""
        return self.pool.without_gaps(
            self.pool.frame.with_terms(
                self.pool.terms[at] for at in sorted([*self.pool.forced, *terms])
            )
        )

    def means(self, path: Path, rows: Ints) -> Floats:
        """Candidates by outputs by rows."""
        response = self.pool.response.take(rows)
        eta = path.predictors(self.prepared.problem.take(path.columns, rows))
        if response.offset is not None:
            eta += response.offset.T
        return outputs.usable_means(response, eta, self.range_seen)

    @cached_property
    def range_seen(self) -> tuple[float, float]:
        return outputs.range_seen(self.response)
