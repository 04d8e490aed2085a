import numpy as np
import pytest
from scipy import stats

from featreport.numerics.ranges import range_p


@pytest.mark.parametrize("df", [1, 2.5, 7, 60, 5000, np.inf])
def test_the_studentised_range_is_scipys(df):
    for means, statistic in [(3, 0.3), (3, 3.5), (12, 5), (200, 6), (40, 15)]:
        expected = stats.studentized_range.sf(statistic, means, df)
        assert range_p(statistic, means, df) == pytest.approx(expected, abs=1e-9)


def test_two_means_give_students_t_far_into_the_tail():
    for t, df in [(2, 5), (6, 40), (9, 1000), (300, 1), (2, 1e7)]:
        assert range_p(t * 2**0.5, 2, df) == pytest.approx(2 * stats.t.sf(t, df), rel=1e-8)
