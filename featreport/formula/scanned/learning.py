"""Means, scales and knots of a scanned column, each from passes over that column alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.inputs import Functions
from featreport.core.unloaded import needs_memory
from featreport.data.sources.source import Block
from featreport.formula.evaluation import Evaluator
from featreport.formula.functions.summaries import NAMES as SUMMARIES
from featreport.formula.language.syntax import Call, Name, Node, children, names_in
from featreport.formula.scanned.columns import BlockColumns, ScannedColumns
from featreport.formula.values import Value, storage
from featreport.formula.whole import Whole, within
from featreport.numerics.order_statistics import order_statistics, quantiles
from featreport.numerics.polynomials import OrthogonalPolynomials

_OF_ALL_ROWS = (*SUMMARIES, "levels", "unique")


@dataclass(frozen=True, eq=False)
class Scope:
    """All that an expression needs, to be evaluated on a block."""

    data: ScannedColumns
    functions: Functions
    state: Mapping[Node, Any]

    def names(self, *nodes: Node) -> list[str]:
        found = (name for node in nodes for name in names_in(node) if name in self.data)
        return list(dict.fromkeys(found))

    def function_of(self, node: Node) -> str:
        """The name of ours that it calls, if any."""
        is_ours = isinstance(node, Call) and node.function not in self.functions
        return node.function.rpartition("::")[2] if isinstance(node, Call) and is_ours else ""

    def is_by_row(self, node: Node) -> bool:
        if isinstance(node, Name):
            return node.name in self.data
        return self.function_of(node) not in _OF_ALL_ROWS and any(
            map(self.is_by_row, children(node))
        )

    def on(self, columns: BlockColumns) -> Evaluator:
        return Evaluator(columns, self.functions, self.state)

    def on_block(self, block: Block) -> Evaluator:
        return self.on(self.data.of_block(block, self.state))

    def on_sample(self, node: Node) -> Value:
        return self.on(self.sample(node)).evaluate(node)

    def sample(self, *nodes: Node) -> BlockColumns:
        return self.data.sample(self.names(*nodes), self.state)


class Learner(Evaluator):
    """Evaluates on a few rows, but what a function learns there is learnt from them all."""

    def __init__(self, scope: Scope, columns: BlockColumns) -> None:
        super().__init__(columns, scope.functions, scope.state)
        self._scope, self._origins = scope, dict[int, tuple[Node, Value]]()

    def _evaluate(self, node: Node) -> Value:
        value = super()._evaluate(node)
        self._origins[id(value)] = node, value
        return value

    def whole(self, value: Value) -> Whole:
        own = super().whole(value)
        node, _ = self._origins.get(id(value), (None, None))
        if node is None and len(storage(value)) >= len(self.columns):
            raise needs_memory("A figure of several columns together", "Give it one at a time.")
        if node is None or not self._scope.is_by_row(node):
            return own
        return _ScannedWhole(replace(self._scope, state=dict(self.state)), node)


class _ScannedWhole(Whole):
    def __init__(self, scope: Scope, node: Node, bounds: tuple[float, float] | None = None) -> None:
        self._scope, self._node, self._bounds = scope, node, bounds

    @property
    def values(self) -> Floats:  # type: ignore[override]
        raise needs_memory("The least or greatest of such long whole numbers", "Write it out.")

    def _on(self, evaluator: Evaluator) -> Floats:
        values = evaluator.whole(evaluator.variable(self._node)).values
        return within(*self._bounds, values) if self._bounds else values

    def _of_block(self, work: Callable[[Floats], Any], block: Block) -> Any:
        return work(self._on(self._scope.on_block(block)))

    def total(self, work: Callable[[Floats], Any], merge: Callable[..., Any] = np.add) -> Any:
        names = self._scope.names(self._node)
        return self._scope.data.source.fold(
            names, partial(self._of_block, work), merge, "Measuring"
        )

    def between(self, low: float, high: float) -> Whole:
        return _ScannedWhole(self._scope, self._node, (low, high))

    def quantiles(self, shares: Floats) -> Floats:
        present = self.between(*self._bounds or (-np.inf, np.inf))
        assert isinstance(present, _ScannedWhole)
        sample, count = present._on(self._scope.on(self._scope.sample(self._node))), int(self.count)
        at_ranks = partial(order_statistics, present.total, count, sample=sample)
        return quantiles(at_ranks, count, shares)

    def polynomials(self, degree: int) -> OrthogonalPolynomials:
        return OrthogonalPolynomials.from_sums(self.total, float(self.mean), degree)
