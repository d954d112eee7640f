"""Figures printed in textbooks and by statistical offices, through the command and SQL."""

import shutil

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import DATA, ROOT, invoke, shared

MARGINALISATION = ["ANALF", "SPRIM", "OVSDE", "OVSEE", "OVSAE", "VHAC", "OVPT", "PL<5000", "PO2SM"]
STOCK_EIGENVALUES = [2.85671, 0.80916, 0.53968, 0.45150, 0.34295]


def eigenvalues(project):
    return project.column("SELECT eigenvalue FROM x_components ORDER BY component")


def eigenvector(project, component=1):
    return project.column(f"SELECT eigenvector FROM x_loadings WHERE component = {component}")


def free(frame):
    return dict.fromkeys(frame.columns[1:], "free")


def conapo(name):
    frame = shared(name)
    return frame.with_columns(pl.coalesce("OVSDE", "OVSDSE"))


def test_credit_example_writes_back_beside_its_table(project):
    shutil.copytree(ROOT / "examples/credit", project.folder, dirs_exist_ok=True)
    project.keys = {"name": "credit", "output": "credit.duckdb"}
    project.results.unlink(missing_ok=True)
    table = project.folder / "credit_5c.csv"
    assert invoke("import", table, "--into", project.results, "--table", "ratings").code == 0
    assert invoke("run", project.folder / "credit.yaml").code == 0
    values = project.sql("SELECT eigenvalue, share FROM credit_components")
    assert_allclose(values["eigenvalue"], [410.506, 43.264, 20.670, 8.071, 2.805], atol=5e-4)
    assert values["share"][0] == pytest.approx(0.845854, abs=5e-7)
    first = project.column("SELECT eigenvector FROM credit_loadings WHERE component = 1")
    assert_allclose(first, [0.468814, 0.484876, 0.472744, 0.461747, 0.329259], atol=5e-7)
    rows = project.sql("FROM ratings JOIN credit_scores USING (firm) ORDER BY firm")
    printed = [3.17, 13.62, -9.01, 35.88, 25.09, -10.34, -4.36, -33.80, -6.41, -13.83]
    assert_allclose(rows["score"], printed, atol=0.0051)
    assert rows["rank"].to_list() == [4, 3, 7, 1, 2, 8, 5, 10, 6, 9]


def test_two_features(project):
    frame = pl.read_csv(DATA / "two_features.csv")
    project.index(frame, entity="document", matrix="covariance").run()
    assert_allclose(project.column("SELECT center FROM x_weights"), [1.81, 1.91])
    assert_allclose(eigenvalues(project), [1.28402771, 0.0490833989], atol=5e-9)
    assert_allclose(eigenvector(project), [0.677873399, 0.735178656], atol=5e-10)


def test_usarrests(project):
    frame = pl.read_csv(DATA / "usarrests.csv")
    project.index(frame, entity="state", indicators=free(frame)).run()
    sds = [1.5748783, 0.9948694, 0.5971291, 0.4164494]
    assert_allclose(np.sqrt(eigenvalues(project)), sds, atol=5e-8)


def test_heptathlon(project):
    frame = shared("heptathlon_1988.csv")
    events = {n: "lower" if n[:3] in ("hur", "run") else "higher" for n in frame.columns[1:-1]}
    source = {"database": "source.duckdb", "query": "FROM t WHERE athlete != 'Launa (PNG)'"}
    project.index(frame, entity="athlete", indicators=events, source=source).run()
    sds = [2.0793, 0.9482, 0.9109, 0.6832, 0.5462, 0.3375, 0.2620]
    assert_allclose(np.sqrt(eigenvalues(project)), sds, atol=5e-5)
    scores = project.sql("SELECT athlete, score AS ours FROM x_scores ORDER BY rank")
    assert scores.row(0) == ("Joyner-Kersee (USA)", pytest.approx(4.75753, abs=5e-6))
    both = scores.join(frame, on="athlete")
    assert np.corrcoef(both["ours"], both["score"])[0, 1] == pytest.approx(0.993, abs=5e-4)


def test_provinces(project):
    frame = shared("china_provinces_30.csv")
    project.index(frame, entity="地区", indicators=free(frame), method="variance_weighted").run()
    kept = project.column("SELECT cumulative_share FROM x_components WHERE kept")
    assert len(kept) == 3
    assert kept[-1] == pytest.approx(0.89581, abs=5e-6)
    printed = [0.258512, -0.40431, 0.107995, -0.48868, 0.498801, 0.167392, 0.400931, 0.287536]
    assert_allclose(eigenvector(project, 2), printed, atol=0.003)
    assert (eigenvector(project)[5:7] < 0).all()


def test_stock_returns(project):
    frame = shared("jw_stock_returns.csv")
    project.index(frame, entity="week", indicators=free(frame)).run()
    assert_allclose(eigenvalues(project), STOCK_EIGENVALUES, atol=0.001)


def test_stock_correlation_matrix(project):
    frame = pl.read_csv(DATA / "stock_correlations.csv")
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation", "rows": 100}
    project.index(frame.reverse(), entity="stock", indicators=free(frame), source=source).run()
    assert_allclose(eigenvalues(project), STOCK_EIGENVALUES, atol=5e-6)
    assert project.value("SELECT count(*) FROM x_scores") == 0
    assert project.figure("sphericity_p") < 1e-10


def test_covariance_matrix_without_a_row_count(project):
    frame = pl.DataFrame({"id": list("abc"), "a": [1, -2, 0], "b": [-2, 5, 0], "c": [0, 0, 2]})
    source = {"database": "source.duckdb", "table": "t", "holds": "covariance"}
    project.index(frame, indicators=free(frame), source=source).run()
    assert_allclose(eigenvalues(project), [5.83, 2.00, 0.17], atol=0.005)
    assert_allclose(eigenvector(project), [-0.383, 0.924, 0], atol=5e-4)
    assert project.value("SELECT count(*) FROM x_components WHERE kept") == 2


def test_students_are_refused_with_the_direction_message(project):
    frame = shared("students_52.csv")
    message = project.index(frame, entity="行号", indicators=frame.columns[1:]).refused()
    for words in ("declared direction", "squared_loadings", "`free`", "drop", "数学"):
        assert words in message
    assert not project.results.exists()
    project.define(indicators=free(frame)).run()
    assert_allclose(eigenvalues(project)[:2], [3.7099, 1.2625], atol=5e-5)


def test_handbook_weights(project):
    frame = shared("oecd_tai_23.csv")
    project.index(frame, entity="country", indicators=frame.columns[1:])
    project.define(components=4, method="squared_loadings").run()
    kept = project.sql("FROM x_components WHERE kept")
    assert_allclose(kept["cumulative_share"] * 100, [41.9, 63.7, 76.0, 87.2], atol=0.11)
    # R's varimax(eps = 1e-14) on this table. The Handbook prints 2.64, 1.76, 1.39 and 1.19, and
    # its table of data is rounded.
    assert_allclose(kept["rotated_variance"], [2.632373, 1.782991, 1.385195, 1.178640], atol=1e-6)
    weights = project.column("SELECT weight FROM x_weights")
    assert_allclose(weights, [0.17, 0.15, 0.11, 0.07, 0.08, 0.12, 0.14, 0.16], atol=0.006)
    assert project.figure("kmo") == pytest.approx(0.5006, abs=5e-5)


def test_a_weak_sign_says_how_many_ranks_depend_on_it(project):
    frame = shared("oecd_tai_23.csv")
    project.index(frame, entity="country", indicators=free(frame), method="variance_weighted")
    assert "sign of component 3 (18 of 23 ranks) and 4 (12 of 23 ranks)" in project.run().out
    assert project.figure("firm_sign", 2) == 21


def test_marginalisation_of_the_states_in_every_year(project):
    frame = conapo("conapo_states_1990_2015.csv")
    project.index(frame, entity="CVE_ENT", period="year", indicators=MARGINALISATION)
    # The published figures of 2015 repeat one indicator from the census of 2010.
    assert (
        "'PL<5000' repeats" in project.define(fit="per_period", score_scale="unit").run(code=3).err
    )
    project.run("--accept")
    both = project.sql("FROM x_scores").join(frame, on=["CVE_ENT", "year"])
    assert len(both) == 6 * 32
    assert (both["rank"] == both["LUGAR"]).all()
    for (year,), rows in both.group_by("year"):
        # The scores of 1995 were published with n, not n - 1, in the standard deviation.
        divisor = np.sqrt(31 / 32) if year == 1995 else 1
        assert_allclose(rows["score"] / divisor, rows["IM"], atol=0.006)


def test_marginalisation_of_the_states_in_2015(project):
    frame = conapo("conapo_states_1990_2015.csv").filter(year=2015)
    project.index(frame, entity="CVE_ENT", indicators=MARGINALISATION).run()
    both = project.sql("FROM x_scores").join(frame, on="CVE_ENT")
    assert (both["rank"] == both["LUGAR"]).sum() == 32


def test_marginalisation_of_the_municipalities(project):
    frame = conapo("conapo_municipal_1990_2015.csv").filter(year=2015)
    project.index(frame, entity="CVE_MUN", indicators=MARGINALISATION).run()
    both = project.sql("FROM x_scores").join(frame, on="CVE_MUN")
    assert len(both) == 2457
    assert_allclose(both["score"] / np.sqrt(eigenvalues(project)[0]), both["IM"], atol=0.002)


def test_the_municipalities_of_1995_do_not_vanish_unnoticed(project):
    frame = conapo("conapo_municipal_1990_2015.csv")
    project.index(frame, entity="CVE_MUN", period="year", indicators=MARGINALISATION)
    assert "(100%) in period 1995" in project.refused()


def test_population_quintiles_of_the_municipalities(project):
    frame = conapo("conapo_municipal_1990_2015.csv").filter(year=2015)
    project.index(frame, entity="CVE_MUN", indicators=MARGINALISATION, sensitivity=False)
    project.define(grades={"quantiles": 5, "weight": "POB_TOT"}).run()
    places = project.column("SELECT rows FROM x_grades ORDER BY position DESC")
    assert_allclose(places, [49, 72, 225, 683, 1428], atol=1)


def test_variance_weighting_makes_the_municipal_ranks_less_sure(project):
    frame = conapo("conapo_municipal_1990_2015.csv").filter(year=2015)
    project.index(frame, entity="CVE_MUN", indicators=dict.fromkeys(MARGINALISATION, "free"))
    widths = []
    for method in ("first_component", "variance_weighted"):
        project.define(method=method, intervals=True).run()
        widths.append(project.value("SELECT median(rank_high - rank_low) FROM x_scores"))
    print(widths)
    assert widths[1] > 2 * widths[0]


def test_connectivity_index_in_eight_pillars(project):
    about = shared("asem_metadata.csv")
    leaves, parents = about.filter(Type="Indicator"), about.filter(Level=2)
    project.index(
        shared("asem_indicators.csv"),
        entity="uCode",
        indicators={
            c: "higher" if d > 0 else "lower" for c, d in leaves["iCode", "Direction"].rows()
        },
        pillars={p: leaves.filter(Parent=p)["iCode"].to_list() for p in parents["iCode"]},
        pillar_weights=dict(parents["iCode", "Weight"].rows()),
        missing="mean",
        method="squared_loadings",
    ).run()
    assert project.sql("SELECT count(DISTINCT pillar), count(*) FROM x_pillars").row(0) == (8, 49)
    scores = project.column("SELECT score FROM x_scores ORDER BY uCode")
    for parts in ("sum(contribution) FROM x_contributions", "avg(score) FROM x_pillar_scores"):
        assert_allclose(
            project.column(f"SELECT {parts} GROUP BY uCode ORDER BY uCode"), scores, atol=1e-9
        )
