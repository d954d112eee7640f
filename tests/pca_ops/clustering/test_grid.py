"""Clusters as regions of dense cells."""

import numpy as np
import polars as pl
import pytest

import eigenindex


@pytest.mark.parametrize("rows", [600, 5000])
@pytest.mark.parametrize("shape", ["rings", "moons", "blob"])
def test_a_grid_finds_clusters_that_are_not_convex(shape, rows):
    generator = np.random.default_rng(rows)
    planted, turn = np.arange(rows) % 2 * (shape != "blob"), generator.uniform(0, np.pi, rows)
    x = {
        "rings": (1 + 1.5 * planted) * np.array([1.2 * np.cos(2 * turn), np.sin(2 * turn)]),
        "moons": (1 - 2 * planted) * np.array([np.cos(turn), np.sin(turn)])
        + planted * [[1], [0.5]],
        "blob": generator.normal(size=(2, rows)),
    }[shape] + generator.normal(0, 0.06, (2, rows))
    frame = pl.DataFrame(x.T, ["a", "b"]).with_row_index("id")
    keys = {
        "indicators": {"a": "free", "b": "free"},
        "components": 2,
        "clusters": {"method": "grid"},
    }
    found = eigenindex.fit(frame, entity="id", **keys).rank(frame).sort("id")["cluster"]
    pairs = pl.DataFrame({"found": found, "planted": planted}).drop_nulls()
    assert len(pairs) > 0.85 * rows
    assert pairs.n_unique() == pairs["found"].n_unique() == len(set(planted))
