"""What a model learns after its fit stays with it."""

import duckdb
import polars as pl
from numpy.testing import assert_allclose

from tests.support import factor_data


def test_a_frozen_model_keeps_its_cuts_clusters_pillars_and_replicates(project):
    frame = factor_data()
    keys = {"grades": 3, "clusters": {"count": 2}, "pillars": {"p": ["a", "b"], "q": list("cde")}}
    project.index(frame, frozen=True, gates="off", intervals=True, **keys).run("--refit")
    query = "SELECT id, score, grade, cluster FROM x_scores WHERE grade = 'A' ORDER BY id"
    best = project.sql(query)
    project.load(frame.filter(pl.col("id").is_in(best["id"].to_list()))).run()
    assert project.sql(query).equals(best)
    assert (
        project.value("SELECT count(*) FROM x_scores WHERE rank BETWEEN rank_low AND rank_high")
        == 20
    )
    with duckdb.connect(project.source, read_only=True) as connection:
        connection.execute("CREATE TEMP VIEW new_rows AS FROM t")
        scored = connection.sql(project.value("FROM x_scorer")).pl().sort("id")
    assert_allclose(scored["score"], best["score"], atol=1e-9)
    assert scored["grade"].equals(best["grade"])
