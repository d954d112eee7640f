"""Published composite indices, and stored output of R for factors, polychorics and α."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from tests.support import ROOT, SHARED, invoke, shared

R = json.loads(Path(__file__).with_name("composites.json").read_text())
STATES = pl.read_csv(ROOT / "eigenindex/cli/starter/state_x77.csv").with_row_index("id")
DIRECTIONS = {"Income": "higher", "Illiteracy": "lower", "Life Exp": "higher"}
DIRECTIONS |= {"Murder": "lower", "HS Grad": "higher", "Frost": "higher"}


def audit(index, statistic):
    return index.table("audit").filter(statistic=statistic)["value"].to_numpy()


def test_a_factor_and_alpha_as_r_gives_them():
    index = eigenindex.fit(STATES, entity="id", indicators=DIRECTIONS, method="factor")
    assert_allclose(index.score(STATES), R["factor"]["scores"], atol=1e-6)
    assert_allclose(audit(index, "factor_loading"), R["factor"]["loadings"], atol=1e-6)
    assert_allclose(audit(index, "uniqueness"), R["factor"]["uniquenesses"], atol=1e-6)
    assert_allclose(audit(index, "alpha"), R["alpha"], atol=1e-12)
    assert "uniqueness_at_bound" not in index.notices["kind"]

    three = ["Income", "HS Grad", "Frost"]
    index = eigenindex.fit(STATES, entity="id", indicators=three, method="factor")
    assert_allclose(audit(index, "uniqueness"), R["factor"]["at_bound"], atol=1e-4)
    assert "'HS Grad'" in index.notices.filter(kind="uniqueness_at_bound")["message"].item()


def polychoric(frame, **keys):
    index = eigenindex.fit(
        frame.with_row_index("id"),
        entity="id",
        indicators=frame.columns,
        matrix="polychoric",
        **keys,
    )
    return index, index.table("correlations")["correlation"].to_numpy().reshape(frame.width, -1)


def test_polychoric_correlations_as_psych_gives_them():
    ratings = pl.DataFrame(R["ratings"], strict=False)
    index, found = polychoric(ratings)
    # psych searches for each to about 1e-4.
    assert_allclose(found, R["mixed"], atol=1e-4)
    loadings = index.table("loadings").filter(component=1)["loading"]
    assert_allclose(loadings, R["mixed_loadings"], atol=1e-4)

    # These three do not fit together, and are moved.
    index, found = polychoric(ratings[:, :3].select(pl.all().clip(1, 3)))
    assert np.linalg.eigvalsh(R["even"])[0] < -1e-3 < 0 < np.linalg.eigvalsh(found)[0] + 1e-12
    moved = index.table("diagnostics").filter(statistic="polychoric_adjustment")["value"].item()
    assert moved == pytest.approx(np.abs(found - R["even"]).max(), abs=1e-4)
    assert "by at most 0.003" in index.notices.filter(kind="indefinite")["message"].item()

    gappy = ratings[:, :3].cast(float)
    for row, column in [(2, 0), (10, 1), (25, 2), (39, 0)]:
        gappy[row, column] = None
    assert_allclose(polychoric(gappy, missing="mean")[1], R["gappy"], atol=1e-4)


def test_asem_as_coinr_builds_it(project):
    """From its data and its sheet of indicators, with four lines of the draft switched on."""
    shared("asem_indicators.csv")
    files = SHARED / "asem_indicators.csv", "--indicators", SHARED / "asem_metadata.csv"
    assert invoke("init", *files, "--dir", project.folder, "--name", "x").code == 0
    project.definition, project.keys = project.folder / "x.yaml", {"name": "x"}
    draft = project.definition.read_text(encoding="utf-8")
    draft = re.sub("# (missing: mean|fill_by|winsorize|normalize)", r"\1", draft)
    project.definition.write_text(draft.replace("by: GDP_group", "by: EurAsia_group"), "utf-8")
    project.run()

    found = project.sql(
        "PIVOT (SELECT uCode, pillar, score FROM x_pillar_scores UNION ALL SELECT uCode, 'Index', "
        "score FROM x_scores) ON pillar USING first(100 * score) ORDER BY uCode"
    )
    expected = shared("asem_coinr_results.csv").sort("uCode")
    assert_allclose(found[expected.columns[1:]], expected[:, 1:], atol=1e-6, rtol=0)
    normalised = shared("asem_coinr_normalised.csv").sort("uCode")
    found = project.sql(
        "PIVOT x_contributions ON indicator USING first(100 * value) GROUP BY uCode ORDER BY uCode"
    )
    assert_allclose(found[normalised.columns[1:]], normalised[:, 1:], atol=1e-6, rtol=0)
    assert project.command("explain", "spain").out.startswith("Spain (ESP) is")


def test_the_human_development_index(project):
    frame = shared("hdi_2021.csv")
    posts = {"le": [20, 85], "eys": [0, 18], "mys": [0, 15], "gnipc": [100, 75_000]}
    indicators = {name: {"goalposts": ends} for name, ends in posts.items()}
    indicators["gnipc"]["transform"] = "log"
    project.index(
        frame,
        entity="iso3",
        indicators=indicators,
        normalize="goalposts",
        method="equal_weights",
        pillars={"health": "le", "education": ["eys", "mys"], "income": "gnipc"},
        levels=[{}, {"aggregate": "geometric"}],
    ).run()
    scores = project.column("SELECT score FROM x_scores ORDER BY iso3")
    assert np.abs(scores - frame.sort("iso3")["hdi"].to_numpy()).max() <= 0.0005


def test_the_social_vulnerability_index(project):
    frame = shared("svi_2018_counties.csv")
    indicators = {name: "higher" for name in frame.columns if name.startswith("EP_")}
    keys = {"normalize": "percent_rank", "method": "equal_weights", "missing_codes": [-999]}
    project.index(frame, entity="FIPS", indicators=indicators | {"EP_PCI": "lower"}, **keys).run()
    found = project.sql("SELECT FIPS, percentile FROM x_scores").join(frame, "FIPS")
    assert len(found) == len(frame) - 1
    assert found["percentile"].to_numpy() / 100 == pytest.approx(
        found["RPL_THEMES"].to_numpy(), abs=0.001
    )
