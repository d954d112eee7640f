"""The groups of a report are those of the views."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster

from eigenindex.report.sections import groups
from tests.report.panels import states_panel
from tests.report.reading import Read, charts, embedded, part, report, workbook
from tests.support import factor_data


def test_grades_pillars_and_robustness_show_the_views_figures(project):
    keys = {"entity": ["state", "id"], "period": "year", "intervals": True, "sensitivity": True}
    keys |= {"grades": 3, "clusters": {"count": 2}, "peer_group": "state", "rollup": "state"}
    keys |= {"pillars": {"p": ["a", "b"], "q": ["c", "d", "e"]}, "pillar_weights": {"p": 1, "q": 3}}
    project.index(states_panel((2019, 2020)), **keys).run()
    out = report(project)

    def first(query):
        return project.sql(query).row(0, named=True)

    row = first("FROM x_scores WHERE year = 2020 AND rank = 7")
    shown = embedded(out)["periods"][1]
    assert shown["interval"][6] == [row["rank_low"], row["rank_high"]]
    assert shown["percentile"][6] == round(row["percentile"], 1)
    for name in ("grade", "cluster", "peer_group", "peer_rank"):
        assert shown[name][6] == row[name]
    spans = first(f"FROM x_uncertainty WHERE year = 2020 AND id = {row['id']}")
    assert shown["uncertainty"][6] == [spans[f"rank_{n}"] for n in ("low", "high", "median")]
    top = project.sql(
        "SELECT indicator, avg(obstacle) FROM x_obstacles WHERE year = 2020 "
        "GROUP BY 1 ORDER BY 2 DESC"
    )
    obstacles = charts(out)["Obstacles"]
    assert obstacles["labels"] == top["indicator"].to_list()
    assert obstacles["series"][0][1] == pytest.approx(top[:, 1].to_list())
    pillar = first(f"FROM x_pillar_scores WHERE year = 2020 AND id = {row['id']} AND pillar = 'q'")
    assert shown["profile"]["pillars"][1]["rank"][6] == pillar["rank"]
    groups, trust = (part(out, anchor).replace("−", "-") for anchor in ("groups", "trust"))
    grade = first("FROM x_grades WHERE year = 2020 AND grade = 'B'")
    assert f"B {grade['min_score']:.3f} {grade['max_score']:.3f} {grade['rows']}" in groups
    unit = first("FROM x_rollup WHERE year = 2020 AND rank = 2")
    assert f"2 {unit['state']} {unit['score']:.3f} 10" in groups
    method = first("FROM x_methods WHERE method = 'entropy'")
    assert f"Entropy weights {method['rank_correlation']:.3f}" in trust
    assert "not measurement error" in trust
    assert "(25.0% and 75.0%)" in part(out, "paragraph")

    book = workbook(project)
    means = project.column("SELECT mean FROM x_clusters WHERE indicator = 'e' ORDER BY cluster")
    assert book["Clusters"][-1][1:] == pytest.approx(means)
    assert len(book["Roll-up"]) == 4 + 2 * 2
    assert len(book["Pillar scores"]) == 1 + 2 * 40


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"fit_weight": "weight", "component_scores": "unit"}])
def test_the_dendrogram_of_tied_ratings_shows_the_published_clusters(project, monkeypatch, keys):
    ratings = pl.col(*"abcd").rank().mul(5 / 601).ceil()
    frame = factor_data(600, 4).with_columns(ratings, weight=pl.col("id") % 7)
    clusters = {"method": "ward", "count": 9}
    project.index(frame, indicators=[*"abcd"], components=4, clusters=clusters, **keys).run()
    monkeypatch.setattr(groups, "Chart", charting := mock.Mock(wraps=groups.Chart))
    Read(project)
    (call,) = (call for call in charting.call_args_list if call.args[0] == "dendrogram")
    labels, series = call.args[2:4]
    cut = fcluster(np.array([values for _, values in series]).T, 9, "maxclust")
    stored = dict(project.sql("SELECT id::VARCHAR, cluster FROM x_scores").rows())
    pairs = {(stored[label.split()[-1]], own) for label, own in zip(labels, cut, strict=True)}
    assert (len(pairs), len(set(labels))) == (9, len(labels))


@pytest.mark.long
@pytest.mark.parametrize(("normalize", "differs"), [("zscore", True), ("minmax", False)])
def test_a_pillars_share_is_explained_if_its_weights_sum_to_another(
    project, drawn, normalize, differs
):
    pillars = {"p": ["a"], "q": ["b", "c", "d", "e"]}
    keys = {"method": "equal_weights", "normalize": normalize}
    project.index(factor_data(30), pillars=pillars, **keys).run()
    weight = project.value("SELECT weight_share FROM x_weights WHERE indicator = 'a'")
    assert (weight != pytest.approx(0.5, abs=1e-3)) == differs
    assert ("need not sum to the same share" in Read(project).text) == differs
