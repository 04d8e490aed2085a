"""Data larger than memory: 20,000,000 x 21 doubles in Parquet, which is 3.4 GB.

Each job runs in a process of its own, for its peak memory. The file is made in the temporary
folder, and is in the page cache when it is read. This needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from harness import Timing, correlated_data, print_timings, time_python, time_r
from pyarrow import parquet
lazy import dask.dataframe as dd
lazy import duckdb
lazy from distributed import Client

import featreport as fr

ROWS, GROUP, COLUMNS = 20_000_000, 1_000_000, 20
NAMES = [f"x{j + 1}" for j in range(COLUMNS)]
RIGHT = " + ".join(NAMES)


def write(folder: Path) -> None:
    """A file for each million rows. `event` is the logistic model's response."""
    first = correlated_data(GROUP, COLUMNS)
    slopes = np.linalg.lstsq(first[NAMES], first["y"])[0]
    slopes[abs(slopes) < 0.02] = 0
    for number in range(ROWS // GROUP):
        x, rng = (
            correlated_data(GROUP, COLUMNS, seed=number)[NAMES],
            np.random.default_rng([1, number]),
        )
        signal = x.to_numpy() @ slopes
        table = x.assign(
            y=signal + rng.standard_normal(GROUP), event=signal > rng.logistic(size=GROUP)
        )
        parquet.write_table(pa.table(table), folder / f"{number:03}.parquet")


def linked(folder: Path, name: str, files: int) -> str:
    """A folder of so many files, which repeats them if need be."""
    (target := folder.with_name(name)).mkdir()
    for number in range(files):
        os.link(folder / f"{number % (ROWS // GROUP):03}.parquet", target / f"{number:03}.parquet")
    return str(target)


def duckdb_sums(path: str) -> list[float]:
    names = ["1", *NAMES, "y"]
    sums = ", ".join(f"sum({a} * {b})" for i, a in enumerate(names) for b in names[i:])
    found = duckdb.execute(f"select {sums} from read_parquet(?)", [f"{path}/*.parquet"]).fetchone()
    gram = np.zeros((len(names),) * 2)
    gram[np.triu_indices(len(names))] = found
    gram += np.triu(gram, 1).T
    return np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]).tolist()


def lm(rows: Any) -> list[float]:
    return fr.lm(f"y ~ {RIGHT}", rows).summary().table[:, 0].tolist()


def report(path: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        fr.report(study := fr.select(f"y ~ {RIGHT}", fr.scan(path))).save(Path(folder, "r.html"))
    return len(study.selected)


def selection(path: str) -> int:
    return int((fr.select(f"y ~ {RIGHT}", fr.scan(path)).evidence["p_value"] < 0.05).sum())


def logistic(path: str) -> list[float]:
    fit = fr.glm(f"event ~ {RIGHT}", fr.scan(path), "binomial")
    str(fit.summary())
    return fit.coef.tolist()


def on_cluster(path: str) -> list[float]:
    return lm(dd.read_parquet(path))


JOBS: dict[str, Callable[[str], Any]] = {
    "duckdb": duckdb_sums,
    "lm": lambda path: lm(fr.scan(path)),
    "printed": lambda path: len(str(fr.lm(f"y ~ {RIGHT}", fr.scan(path)).summary())),
    "select": selection,
    "report": report,
    "glm": logistic,
    "dask": on_cluster,
}


def run_here(job: str, path: str, workers: str) -> None:
    if job == "dask":
        Client(
            n_workers=int(workers), threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
    runs = [time_python(lambda: JOBS[job](path), 0) for _ in range(2)]  # the first also imports
    seconds, answer = min(seconds for seconds, _ in runs), runs[-1][1]
    # getrusage would give the parent's peak, if that was higher.
    peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    print(json.dumps([seconds, peak, answer]))


def run(job: str, path: str, workers: int = 0) -> tuple[float, float, Any]:
    """Seconds, peak bytes and the answer. `workers` also limits the threads."""
    limit = {"OMP_NUM_THREADS": str(workers)} if workers and job != "dask" else {}
    command = [sys.executable, __file__, job, path, str(workers)]
    done = subprocess.run(command, env=os.environ | limit, check=True, stdout=subprocess.PIPE)
    seconds, peak, answer = json.loads(done.stdout)
    return seconds, peak, answer


def main() -> None:
    with tempfile.TemporaryDirectory() as parent:
        (folder := Path(parent, "rows")).mkdir()
        write(folder)
        os.sync()
        ours = {job: run(job, str(folder)) for job in JOBS if job != "dask"}
        peer, _, expected = ours.pop("duckdb")
        np.testing.assert_allclose(ours["lm"][2], expected, atol=1e-9)

        first = parquet.read_table(folder / "000.parquet").to_pandas().astype(float)
        work = f"bigglm(event ~ {RIGHT}, d, binomial(), chunksize = 1e5, maxit = 25)"
        each, coef = time_r(work, first, answer="coef(result)", setup="library(biglm)")
        np.testing.assert_allclose(logistic(linked(folder, "one", 1)), coef, atol=1e-6)
        titles = {
            "lm": "`lm` and its summary",
            "printed": "The same, printed with the residuals' quartiles",
            "select": "`select` and its evidence",
            "report": "`select` and its report",
        }
        aims = {"lm": 2, "select": 0.5}
        rows = [Timing(titles[k], "DuckDB's sums", peer, ours[k][0], aims.get(k)) for k in titles]
        scaled = each * ROWS / GROUP
        rows.append(
            Timing(
                "Logistic `glm`, printed",
                "`bigglm`, a million rows x 20",
                scaled,
                ours["glm"][0],
                3,
            )
        )
        print_timings(rows)

        print("\n| Work | Million rows | Run on | Time | Peak memory |\n|---|--:|---|--:|--:|")
        paths = {20: str(folder), 4: linked(folder, "fifth", 4), 100: linked(folder, "five", 100)}
        plan = [(job, size, 0) for job in ("lm", "printed", "report") for size in (4, 20, 100)]
        plan += [("glm", 4, 0), ("glm", 20, 0), ("lm", 20, 1), ("dask", 20, 1), ("dask", 20, 2)]
        for job, size, workers in plan:
            is_known = size == 20 and not workers
            seconds, peak, _ = ours[job] if is_known else run(job, paths[size], workers)
            on = f"{workers or os.cpu_count()} {'Dask workers' if job == 'dask' else 'threads'}"
            memory = "" if job == "dask" else f"{peak / 1e6:,.0f} MB"
            print(f"| {job} | {size} | {on} | {seconds:.2f} s | {memory} |", flush=True)


if __name__ == "__main__":
    run_here(*sys.argv[1:]) if sys.argv[1:] else main()
