"""What a run costs in passes, and what the Python API shares with it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenindex.learning import clusters
from eigenindex.sources.scan.passes import Passes
from tests.pipeline.test_time import panel


@pytest.mark.parametrize(("sampled", "most"), [(False, 4), (True, 5)])
def test_seven_options_share_their_passes(project, monkeypatch, sampled, most):
    passes, scan = [], Passes._results
    monkeypatch.setattr(Passes, "_results", lambda *a, **k: passes.append(1) or scan(*a, **k))
    if sampled:
        monkeypatch.setattr(clusters, "SAMPLE_ROWS", 40)
    project.index(
        panel().with_columns(b=pl.when(pl.col("id") > 1).then("b"), c=pl.col("c").mul(2).exp()),
        indicators={"a": {"winsorize": 0.05}, "b": "higher", "c": "higher"},
        period="year",
        missing="median",
        score_scale="percent",
        grades={"quantiles": 4},
        supplementary=["d"],
        regress="e",
        clusters={"method": "kmeans", "count": 3},
        intervals=True,
        sensitivity=True,
    ).run()
    assert len(passes) == most


def test_uncorrelated_pillars_of_equal_strength_take_their_given_weights(project):
    z = np.linalg.qr(np.c_[np.ones(40), np.random.default_rng(0).normal(size=(40, 4))])[0][:, 1:]
    x = z @ np.kron(np.eye(2), [[1, 1], [0.4, -0.4]])
    frame = pl.DataFrame(x, list("abcd")).with_row_index("id")
    project.index(
        frame, pillars={"p": ["a", "b"], "q": ["c", "d"]}, pillar_weights={"p": 3, "q": 1}
    )
    project.run()
    assert_allclose(project.scores(), (0.75 * z[:, 0] + 0.25 * z[:, 2]) * np.sqrt(39), atol=1e-9)
