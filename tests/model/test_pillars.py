"""A pillar scores as an index of its own would."""

import polars as pl
from numpy.testing import assert_allclose, assert_array_equal

import eigenindex
from tests.support import factor_data


def test_pillars_are_indices_of_indices(project):
    frame = factor_data(indicators=6, factors=2, seed=2).with_columns(-pl.col("f"))
    pillars = {"p": list("abc"), "q": list("de"), "r": ["f"]}
    indicators = dict.fromkeys("abcde", "higher") | {"f": "lower"}

    def standalone(table, names):
        index = eigenindex.fit(table, entity="id", indicators=list(names), score_scale="unit")
        return index.score(table)

    level = frame.select("id", p=standalone(frame, "abc"), q=standalone(frame, "de"))
    level = level.with_columns(r=-(frame["f"] - frame["f"].mean()) / frame["f"].std())
    project.index(frame, indicators=indicators, pillars=pillars, score_scale="unit").run()
    assert_allclose(project.scores(), standalone(level, "pqr"), atol=1e-9)
    own = project.sql("FROM x_pillar_scores WHERE pillar = 'q' ORDER BY id")
    assert_allclose(own["score"], level["q"], atol=1e-9)
    assert_array_equal(own["rank"], level["q"].rank("min", descending=True))
    both = project.sql("FROM x_pillars JOIN x_weights USING (indicator)")
    assert_allclose(both["weight_in_pillar"] * both["pillar_weight"], both["weight"])

    project.define(pillar_weights={"p": 2, "q": 1, "r": 1}, score_scale=None).run()
    assert_allclose(project.scores(), (2 * level["p"] + level["q"] + level["r"]) / 4, atol=1e-9)
    assert "is in no pillar" in project.define(pillars=pillars | {"p": ["a", "b"]}).refused()
    project.define(pillars=pillars, pillar_weights=None, indicators=indicators | {"f": "higher"})
    assert "declared direction of 'f'" in project.refused()
