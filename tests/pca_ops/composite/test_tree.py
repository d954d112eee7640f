"""Pillars of any depth, weighed level by level or all at once."""

import duckdb
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import eigenindex
from tests.model.samples import PILLARS, SURVEY_PILLARS, indicators, minmax, survey, table, turned


def test_each_level_has_its_own_method(project):
    levels = [{"method": "critic"}, {"aggregate": "geometric"}, {"method": "entropy"}]
    keys = {"method": "given_weights", "pillar_weights": {"q": 3}, "levels": levels}
    project.index(frame := table(), indicators=indicators(), pillars=PILLARS, **keys).run()
    y = minmax(turned(frame))

    def critic(part):
        sizes = part.std(0) * (1 - np.corrcoef(part.T)).sum(0)
        return part @ sizes / sizes.sum()

    expected = {"q": critic(y[:, :2]), "r": y[:, 2], "s": critic(y[:, 3:])}
    expected["p"] = expected["q"] ** 0.75 * expected["r"] ** 0.25
    top = np.column_stack([expected["p"], expected["s"]])
    sizes = 1 - stats.entropy(top) / np.log(40)
    assert_allclose(project.scores(), top @ sizes / sizes.sum(), atol=1e-12)
    for name, level, parent in [("q", 1, "p"), ("r", 1, "p"), ("s", 1, None), ("p", 2, None)]:
        found = project.sql(f"FROM x_pillar_scores WHERE pillar = '{name}' ORDER BY id")
        assert_allclose(found["score"], expected[name], atol=1e-12)
        assert found["rank"].to_list() == stats.rankdata(-expected[name], "min").tolist()
        assert set(found["level", "parent"].rows()) == {(level, parent)}
    shares = dict(project.sql("SELECT DISTINCT pillar, pillar_share FROM x_pillars").rows())
    p, s = sizes / sizes.sum()
    assert shares == pytest.approx({"q": 0.75 * p, "r": 0.25 * p, "s": s})


def test_a_declared_share_is_shown_as_declared(project):
    pillars, weights = {"p": ["a", "b", "c"], "s": ["d", "e", "f"]}, {"p": 10, "s": 90}
    keys = {"pillars": pillars, "pillar_weights": weights, "score_scale": "percent"}
    out = project.index(table(), indicators=indicators(), **keys).run().out
    assert_allclose(project.column("SELECT index_share FROM x_pillar_weights"), [0.1, 0.9])
    assert "the score does not use these components" in out
    project.command("report")
    assert ">10.0%<" in (project.folder / "x_report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "entropy"},
        {"method": "critic"},
        {"method": "topsis"},
        {"method": "entropy", "aggregate": "geometric"},
    ],
)
def test_pillars_describe_the_score_and_do_not_change_it(project, keys):
    frame = survey()
    flat = eigenindex.fit(frame, entity="id", indicators=list("abcde"), **keys)
    project.index(frame, pillars=SURVEY_PILLARS, **keys).run()
    assert_allclose(project.scores(), flat.score(frame), atol=1e-12)
    share = dict(flat.table("weights")["indicator", "weight_share"].rows())
    stored = dict(project.sql("SELECT pillar, index_share FROM x_pillar_weights").rows())
    for pillar, members in {"p": "ae", "q": "bcd", "r": "bd", "s": "c"}.items():
        assert stored[pillar] == pytest.approx(sum(share[name] for name in members))
    scorer = project.value("SELECT sql FROM x_scorer")
    with duckdb.connect(project.source) as connection:
        scores = connection.sql(f"WITH new_rows AS (FROM t) FROM ({scorer}) ORDER BY id").pl()
    assert_allclose(scores["score"], project.scores(), atol=1e-12)
