"""A paper, read back from the Word file, has the tables of the views."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster

from tests.report.reading import Read, workbook
from tests.support import factor_data


def numbers(rows):
    return np.array([[float(c.replace("−", "-").strip("%") or "nan") for c in r] for r in rows])


def panel():
    years = (factor_data(14, seed=n + 4).with_columns(year=2000 + n) for n in range(-4, 12))
    return pl.concat(years).filter((pl.col("id") != 3) | (pl.col("year") < 2011))


@pytest.mark.long
def test_a_panels_tables_are_the_views(project, drawn):
    keys = {"method": "variance_weighted", "components": 2, "period": "year"}
    project.index(panel(), clusters={"method": "ward", "count": 3}, **keys).run()
    paper = Read(project)
    for kind in ("Table", "Figure"):
        own = [c for c in paper.captions if c.startswith(kind) and "(continued)" not in c]
        assert [int(re.search(r"\d+", c)[0]) for c in own] == list(range(1, len(own) + 1))
    assert any("Scores by period (continued)" in caption for caption in paper.captions)

    ranks = "pc1, rank() OVER (ORDER BY pc1 DESC), pc2, rank() OVER (ORDER BY pc2 DESC)"
    latest = (
        f"SELECT id, {ranks}, score, rank, cluster FROM x_scores WHERE year = 2011 ORDER BY rank"
    )
    expected = project.sql(latest).to_numpy()
    found = numbers(paper.tables["Component scores and ranks"][2:])
    assert found == pytest.approx(expected, abs=5e-4)

    wide = project.sql("FROM x_scores ORDER BY year").pivot("year", index="id", values="score")
    found = numbers(paper.tables["Scores by period"][1:])
    assert found[:, 0].tolist() == [*expected[:, 0], 3]
    by_id = found[np.argsort(found[:, 0])]
    assert by_id[:, :-1] == pytest.approx(wide.sort("id").to_numpy(), abs=5e-4, nan_ok=True)
    assert by_id[:, -1] == pytest.approx(by_id[:, 1:-1].mean(axis=1), abs=1e-3, nan_ok=True)

    vectors = project.column("SELECT eigenvector FROM x_loadings ORDER BY component, indicator")
    found = numbers(row[1:] for row in paper.tables["Eigenvectors"][2:])
    assert found.T.ravel() == pytest.approx(vectors, abs=5e-4)

    first, *cells = paper.tables["Main obstacles"][2]
    query = f"SELECT indicator, obstacle FROM x_obstacles WHERE year = 2011 AND id = {first}"
    name, share = project.sql(f"{query} ORDER BY obstacle DESC").row(0)
    assert cells[:2] == [f"X{'abcde'.index(name) + 1}", f"{share:.1%}"]

    (tree,) = (chart for chart in drawn if chart.kind == "dendrogram")
    cut = fcluster(np.array([values for _, values in tree.series]).T, 3, "maxclust")
    stored = dict(project.sql("SELECT format('id {} {}', id, year), cluster FROM x_scores").rows())
    assert len({(stored[label], own) for label, own in zip(tree.labels, cut, strict=True)}) == 3

    book = workbook(project)
    assert [row[5] for row in book["Component scores and ranks"][5:]] == pytest.approx(
        expected[:, 5]
    )
    shared = set(paper.tables) - {"Descriptive statistics", "Component Score Coefficient Matrix"}
    assert shared <= set(book)


@pytest.mark.long
def test_cuts_are_stated(project, drawn):
    frame = factor_data(500, 110)
    project.index(frame, indicators=frame.columns[1:], components=14).run()
    paper = Read(project)
    rows = paper.tables["Component scores and ranks"][2:]
    assert [row[-1] for row in rows] == [*map(str, range(1, 31)), "", *map(str, range(471, 501))]
    for cut in ("first and the last 30", "first 100 of 110 rows", "13 of 15 columns", "many terms"):
        assert cut in paper.text
    assert len(workbook(project)["Component scores and ranks"]) == 505


@pytest.mark.long
def test_each_periods_model_an_earlier_period_and_categories(project, drawn):
    frame = panel().with_columns(k=pl.format("k={}", pl.col("id") % 2))
    indicators = dict.fromkeys("abcde", "free") | {"k": {"categorical": True, "label": "Kind"}}
    project.index(frame, indicators=indicators, period="year", fit="per_period").run()
    paper = Read(project, "--period", "2003")
    assert paper.tables["Scores by period"][0] == ["id", *map(str, range(1996, 2004))]
    assert "Kind=k=1" in [row[0] for row in paper.tables["Indicator system"]]
    values = project.column("SELECT eigenvalue FROM x_components WHERE year = 2003 ORDER BY 1 DESC")
    found = numbers(row[1:2] for row in paper.tables["Total Variance Explained"][2:])
    assert found.ravel() == pytest.approx(values, abs=5e-4)
    assert "Mean obstacle degrees" in workbook(project)


@pytest.mark.long
def test_a_matrix_has_a_paper_without_a_ranking(project, drawn):
    matrix = pl.DataFrame(
        {"id": [*"abc"], "a": [1.0, 0.5, 0.4], "b": [0.5, 1, 0.3], "c": [0.4, 0.3, 1]}
    )
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation"}
    project.index(matrix, source=source).run()
    paper = Read(project)
    assert paper.equations[-1] == "F = F1"
    assert "Component Matrix" in paper.tables
    assert "Results" not in paper.text
    assert "Equations" in workbook(project)


@pytest.mark.long
def test_the_chinese_paper_has_no_english(project, drawn):
    frame = (
        panel().with_columns(id=pl.format("第{}区", "id")).rename({"id": "地区", "year": "年份"})
    )
    keys = {"intervals": True, "sensitivity": True, "grades": 3, "clusters": "ward"}
    project.index(frame, entity="地区", period="年份", **keys).run()
    paper = Read(project, "--lang", "zh")
    cells = (cell for table in paper.tables.values() for row in table for cell in row)
    text = re.sub("`[^`]*`", "", " ".join([paper.text, *cells]))
    names = {"eigenindex", "Ward", "Bootstrap", "KMO", "CRITIC", "TOPSIS"}
    assert set(re.findall("[A-Za-z]{3,}", text)) <= names
    assert {"评价指标体系", "描述性统计", "各期综合得分", "与其他方法比较"} <= set(paper.tables)
