"""What `select` asks of a method."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training
from featreport.selection.result import Selection


@dataclass(frozen=True)
class Method:
    name: str  # in `methods=` and in tables
    label: str  # as a heading has it
    title: str  # as a sentence has it
    account: str  # what it does, for a report
    # The same number of paths on any rows. Their n-th candidates are matched across the folds.
    paths: Callable[[Training], list[Path]]
    # Its own result on all rows, with its own plots and section. A yardstick has none.
    result: Callable[[Pool], Selection] | None = None
    result_type: type[Selection] = Selection  # which names those plots, before any is drawn
    aliases: tuple[str, ...] = ()
    # Why it cannot run on this problem, if it cannot.
    obstacle: Callable[[Pool], str | None] = lambda pool: None
    # Compiles its kernels on another core, while the methods before it compile theirs.
    compiling: Callable[[], AbstractContextManager[None]] = nullcontext

    @property
    def selects(self) -> bool:
        return self.result is not None


def unless_one_response(pool: Pool) -> str | None:
    return None if pool.response.y.ndim == 1 else "The response has many classes."
