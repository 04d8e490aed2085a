"""Dask DataFrames, on a cluster of several local processes."""

import os
import pickle
import signal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import featreport as fr

pytestmark = pytest.mark.cluster
FORMULA = "y ~ poly(a, 2) + b + g"


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(3), 700_000  # too many to be simply loaded
    table = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.random(rows)})
    table["g"] = np.sort(rng.choice(list("uvw"), rows))[::-1]
    table["y"] = table.a + (table.g == "v") + rng.normal(size=rows)
    table.loc[::999, "b"] = np.nan
    return table


@pytest.fixture(scope="module")
def frame(data, tmp_path_factory):
    import dask.dataframe as dd

    folder = tmp_path_factory.mktemp("parts")
    for number, start in enumerate(range(0, len(data), 65_000)):
        data[start : start + 65_000].to_parquet(folder / f"{number:02}.parquet", index=False)
    return dd.read_parquet(folder)


@pytest.fixture(scope="module")
def client():
    from distributed import Client

    cluster = {"n_workers": 3, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **cluster) as started:
        yield started


def test_fits_and_selection_on_workers_are_those_in_memory(client, data, frame):
    fit, expected = fr.lm(FORMULA, frame), fr.lm(FORMULA, data)
    assert fit.frame.is_scanned
    assert str(fit.summary()) == str(expected.summary())
    np.testing.assert_allclose(fit.hatvalues(), expected.hatvalues(), rtol=1e-9)
    logistic = [fr.glm("I(y > 1) ~ a + g", rows, "binomial").tidy() for rows in (frame, data)]
    pd.testing.assert_frame_equal(*logistic, rtol=1e-9)
    assert fr.select("y ~ a + b + g", frame).selected == ["a", "g"]


def test_only_the_columns_in_use_are_read(frame, monkeypatch):
    import dask

    read, original = set(), pq.ParquetFile.read

    def spy(self, columns=None, **options):
        read.update(columns)
        return original(self, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read", spy)
    with dask.config.set(scheduler="synchronous"):
        fr.lm("y ~ a", frame)
    assert read == {"y", "a"}


def test_only_small_results_travel(client, data, frame):
    from distributed import get_task_stream

    with get_task_stream(client) as stream:
        fr.lm("y ~ a + b", frame)
    moved = sum(
        entry["total"]
        for log in client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log)).values()
        for entry in log
        if entry["start"] >= min(task["startstops"][0]["start"] for task in stream.data)
    )
    assert 0 < moved < data[["y", "a", "b"]].memory_usage().sum() / 10


def test_a_worker_killed_half_way_changes_nothing(client, data, frame, tmp_path):
    marker = tmp_path / "visits"

    def die_once(part, partition_info=None):
        """In the second pass over one partition, which is the fit's; the first counts rows."""
        if partition_info["number"] == 6:
            with marker.open("a") as visits:
                visits.write("x")
            if marker.read_text() == "xx":
                os.kill(os.getpid(), signal.SIGKILL)
        return part

    doomed = frame.map_partitions(die_once, meta=frame._meta)
    fit = fr.lm("y ~ a + b", doomed)
    assert marker.read_text() == "xxx"  # counted, killed, and done again
    pd.testing.assert_frame_equal(fit.tidy(), fr.lm("y ~ a + b", data).tidy(), rtol=1e-9)


def test_a_partition_with_another_schema_is_named(client, frame):
    def spoil(part, partition_info=None):
        return part.assign(a=part.a.astype(str)) if partition_info["number"] == 4 else part

    with pytest.raises(fr.FeatreportError, match="a holds text in partition 4, but numbers"):
        fr.lm("y ~ a", frame.map_partitions(spoil, meta=frame._meta, enforce_metadata=False))


def test_values_that_change_between_passes_are_refused(client, frame):
    noisy = frame.map_partitions(lambda p: p.assign(a=np.random.rand(len(p))), meta=frame._meta)
    with pytest.raises(fr.FeatreportError, match="has changed since it was first read"):
        str(fr.lm("y ~ a", noisy).summary())


def test_a_pickled_fit_predicts_but_has_no_rows(client, data, frame):
    fit = pickle.loads(pickle.dumps(fr.lm(FORMULA, frame)))
    np.testing.assert_allclose(fit.predict(data[1:4]), fr.lm(FORMULA, data).predict(data[1:4]))
    with pytest.raises(fr.FeatreportError, match="which a pickle does not keep"):
        fit.residuals  # noqa: B018
