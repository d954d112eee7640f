"""The tables of the components have the figures that SPSS has."""

import numpy as np
import polars as pl
import pytest

from tests.report.reading import workbook
from tests.support import DATA, factor_data


def matrix(sheet):
    return np.array([row[1:] for row in sheet[5:]], dtype=float)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"matrix": "covariance", "component_scores": "unit"},
        {"indicators": {"a": {"importance": 2}, "b": "higher", "c": "lower", "d": "free"}},
        {"method": "variance_weighted", "rotation": "varimax"},
    ],
    ids=["plain", "covariance", "importance", "varimax"],
)
def test_score_coefficients_give_unit_variance_scores_from_standardized_values(project, settings):
    frame = factor_data(indicators=4, factors=2).with_columns(c=-3 * pl.col("c"))
    directions = {"a": "higher", "b": "higher", "c": "lower", "d": "free"}
    project.index(frame, **({"indicators": directions, "components": 2} | settings)).run()
    book = workbook(project)

    x = frame.drop("id").to_numpy()
    z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    scores = z @ matrix(book["Score Coefficients"])
    stored = project.sql("SELECT pc1, pc2 FROM x_scores ORDER BY id").to_numpy()
    np.testing.assert_allclose(scores, stored / stored.std(axis=0, ddof=1), atol=1e-9)
    loadings = matrix(book.get("Rotated Component Matrix") or book["Component Matrix"])
    np.testing.assert_allclose(loadings, np.corrcoef(z.T, scores.T)[:4, 4:], atol=1e-9)
    extraction = [row[2] for row in book["Communalities"][4:]]
    np.testing.assert_allclose(extraction, np.square(loadings).sum(axis=1))


def test_a_rotated_run_also_gives_the_unrotated_matrix_under_chinese_names(project):
    frame = pl.read_csv(DATA / "usarrests.csv")
    entity, *names = frame.columns
    indicators = dict.fromkeys(names, "free")
    project.index(frame, entity=entity, indicators=indicators, components=2).run()
    unrotated = project.column("SELECT loading FROM x_loadings").reshape(2, -1).T
    project.define(method="variance_weighted", rotation="varimax").run()
    book = workbook(project, "--lang", "zh")

    spss = {"KMO 和巴特利特检验", "公因子方差", "总方差解释", "成分矩阵", "成分得分系数矩阵"}
    assert spss <= book.keys()
    np.testing.assert_allclose(matrix(book["成分矩阵"]), unrotated, atol=1e-9)
    variance = book["总方差解释"]
    assert variance[5][1] == pytest.approx(1.5748783**2)  # R's prcomp
    rotated = np.square(matrix(book["旋转后的成分矩阵"])).sum(axis=0)
    assert variance[6][7:] == pytest.approx([rotated[1], 25 * rotated[1], variance[6][3]])
    assert book["KMO 和巴特利特检验"][4][1] == pytest.approx(project.figure("kmo"))
