"""A row is left out as a summary only if its figures prove it."""

import numpy as np
import pandas as pd
import pytest

from featreport import FeatreportError, FeatreportWarning

pytestmark = pytest.mark.filterwarnings("error::featreport.FeatreportWarning")

HEADER, NORTH, SOUTH = "site,u,v\n", "p,2,5\nq,3,9\n", "r,7,4\ns,8,12\n"
PLOTS = HEADER + NORTH + SOUTH


@pytest.mark.parametrize(
    "text",
    [
        PLOTS + "Total,20,30\n",
        PLOTS + "Yhteensä,20,30\n",
        PLOTS + ",20,30\n",
        PLOTS + "Total,,30\n",
        PLOTS + "Mean,5,7.5\nSD,2.94,3.7\nMax,8,12\nn,4,4\n",
        PLOTS + "Sum,20,30\nAverage,5,7.5\n",
        HEADER + "Country,20,30\n" + NORTH + SOUTH,
        HEADER + "p,2,5\nTotal,2,5\nq,3,9\n" + SOUTH + "Total,18,25\n",
        HEADER + NORTH + "Total,5,14\n" + SOUTH + "Total,15,16\n",
        HEADER + NORTH + "North total,5,14\n" + SOUTH + "South total,15,16\nGrand total,20,30\n",
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_left_out_unless_kept(read, text, order):
    lines = [",".join(line.split(",")[j] for j in order) for line in text.splitlines()]
    with pytest.warns(FeatreportWarning, match="summing up.*--keep-rows"):
        assert read("\n".join(lines)).u.tolist() == [2, 3, 7, 8]
    assert len(read("\n".join(lines), keep_rows=True)) == len(lines) - 1


def test_among_row_names(read):
    with pytest.warns(FeatreportWarning, match="row 5"):
        assert read(",y\na,1\nb,2\nc,2\nTotal,5\n").y.to_dict() == {"a": 1, "b": 2, "c": 2}


@pytest.mark.parametrize(
    "text",
    [
        "firm,year,y\nBP,2001,4\nEni,2001,2\nShell,2001,5\nTotal,2001,7\n",
        "grade,u,v\nLow,1,10\nHigh,3,50\nTop,2,60\nAverage,2,25\n",
        "term,year,y\nwin,1999,1\nspr,1999,2\naut,1999,6\nsum,1999,8\n",
        "review,y\nfine,1\ngood,1\nnice,1\nall in all,3\npoor,0\n",
        "g,y,x\na,1,2\nb,2,4\nc,3,6\n",
        "dose,y\nnone,1\nsome,2\nall,3\nnone,2\nsome,2\nall,9\n",
    ],
)
def test_a_label_or_a_coincidence_proves_nothing(read, text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        "grade,y\nLow,1\nHigh,3\nTop,5\nGood,7\nAverage,4\n",
        "site,u,v,rate\np,2,5,0.4\nq,3,9,0.33\nr,7,4,1.75\ns,8,12,0.67\nTotal,20,30,0.6667\n",
    ],
)
def test_part_of_a_proof_is_a_question(read, text):
    with pytest.raises(FeatreportError, match=r"Row 6 may sum up.*--drop-rows 6.*--keep-rows"):
        read(text)
    assert (len(read(text, drop_rows=6)), len(read(text, keep_rows=True))) == (4, 5)


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_lose_their_total_and_nothing_else(read, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(6, 40), rng.integers(1, 5)
    table = pd.DataFrame(rng.gamma(4, 10, shape).round(seed % 3)).add_prefix("x")
    assert read(table.to_csv(index=False)).shape == shape
    with pytest.warns(FeatreportWarning, match=f"row {shape[0] + 2}"):
        summed = read(table.to_csv(index=False) + ",".join(map(str, table.sum().round(6))))
    np.testing.assert_array_equal(summed, table)
