import threading

import joblib
import pytest
from threadpoolctl import ThreadpoolController

from featreport.core import threads as threads_module
from featreport.numerics import blocks


@pytest.fixture
def unseen_blas(monkeypatch):
    """Eight cores, and a BLAS that threadpoolctl does not know, as Apple's Accelerate is."""
    monkeypatch.setattr(
        threads_module, "_blas", lambda: ThreadpoolController().select(user_api="none")
    )
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_blocks_run_side_by_side_under_an_unseen_blas(unseen_blas):
    all_eight = threading.Barrier(8, timeout=30)
    assert sorted(blocks.map_blocks(lambda _: all_eight.wait(), 8, 1)) == list(range(8))


@pytest.mark.parametrize("name", ["VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"])
@pytest.mark.parametrize(("value", "threads"), [("1", 1), ("3", 3), ("64", 8), ("0", 8), ("", 8)])
def test_limits_hold_under_an_unseen_blas(name, value, threads, unseen_blas, monkeypatch):
    monkeypatch.setenv(name, value)
    with blocks.one_blas_thread() as outer, blocks.one_blas_thread() as inner:
        assert (outer, inner) == (threads, 1)
