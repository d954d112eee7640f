"""Ward's tree against SciPy's, and against its definition."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster import hierarchy

from eigenindex.pca_ops.clustering.ward import ward_tree


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (60, 1), (900, 4), (200, 30)])
def test_wards_tree_is_scipys(shape):
    points = np.random.default_rng(0).lognormal(size=shape)
    np.testing.assert_allclose(ward_tree(points), hierarchy.ward(points), rtol=1e-12)


@pytest.mark.parametrize("levels", [1, 2, 5])
def test_wards_tree_takes_a_cheapest_merge_at_each_step_among_copies_and_ties(levels):
    points = np.random.default_rng(0).integers(0, levels, (40, 3)) * 1.0
    tree, members = ward_tree(points), {row: [row] for row in range(40)}

    def distance(one, other):
        a, b = points[members[one]], points[members[other]]
        return np.linalg.norm(a.mean(0) - b.mean(0)) * np.sqrt(2 / (1 / len(a) + 1 / len(b)))

    for name, (one, other, height, size) in enumerate(tree, 40):
        least = min(distance(*pair) for pair in combinations(members, 2))
        assert (distance(one, other), height) == pytest.approx((least, least))
        members[name] = members.pop(one) + members.pop(other)
        assert len(members[name]) == size
