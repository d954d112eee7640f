"""The points of Ward's tree are matched with the rows that they came from."""

import numpy as np
from numpy.testing import assert_allclose

from eigenindex.report.listed_entities import matching_rows


def test_each_point_gets_a_row_of_its_own_despite_ties_and_rounding():
    generator = np.random.default_rng(0)
    exact = generator.integers(0, 3, (500, 3)) / 7 + 1
    rows = exact * (1 + 2e-16 * generator.integers(0, 3, (500, 1)))
    points = generator.permutation(exact)[:450]
    positions = matching_rows(rows, points)
    assert len(set(positions)) == len(points)
    assert_allclose(rows[positions], points, rtol=1e-14)
