import numpy as np
import pytest
from scipy import stats

from gibbs_core.exact.solve import solve
from tests.support import target_of


def test_each_whole_value_has_its_own_density_standing_on_its_line():
    text = "var d in {1..3}; var theta; density = ifelse(d == 2, 0.1, 0.45)*normal(theta, mean = 3*(d - 2), sd = 0.6)"
    lines = solve(target_of(text)).outlines(0, 1)
    assert [line[:, 0].min() for line in lines] == [1, 2, 3]
    for d, (line, share) in enumerate(zip(lines, (0.45, 0.1, 0.45), strict=True), 1):
        height, theta = (line[line[:, 0] > d] - [d, 0]).T
        shape = share / 0.45 * np.sqrt(2 * np.pi) * stats.norm.pdf((theta - 3 * (d - 2)) / 0.6)
        assert height == pytest.approx(0.46 * shape, abs=0.005)
