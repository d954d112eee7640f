"""The components are shown as far as the run has them."""

import polars as pl
import pytest

from tests.report import reading
from tests.report.reading import Read, part, report, workbook
from tests.support import DATA, factor_data

pytestmark = pytest.mark.usefixtures("drawn")


def test_a_matrix_has_a_report_without_a_ranking(project):
    frame = pl.read_csv(DATA / "stock_correlations.csv")
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation"}
    project.index(frame, source=source, entity="stock", indicators=frame.columns[1:]).run()
    out = report(project)
    assert part(out, "ranking") is None
    assert "eigenvalues 2.857, 0.809" in part(out, "paragraph")
    assert "source.rows" in part(out, "notes")


def test_small_variances_are_not_rounded_to_zero(project):
    frame = factor_data(12).with_columns(pl.exclude("id") / 1000)
    project.index(frame, matrix="covariance", components=1).run()
    out, first = report(project), project.value("SELECT max(eigenvalue) FROM x_components")
    assert f"(eigenvalue {first:.8f})" in part(out, "paragraph").replace("−", "-")
    assert f"1 {first:.8f} " in part(out, "components")


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"method": "variance_weighted", "clusters": "ward"}])
def test_documents_do_without_withheld_component_scores(project, keys):
    project.index(factor_data(30, factors=3), keep_inputs=False, **keys).run()
    assert "pc2" not in project.sql("FROM x_scores").columns
    assert "Biplot" not in reading.charts(report(project))
    assert "Biplot" not in Read(project).text
    assert len(workbook(project)["Ranking"]) == 31
