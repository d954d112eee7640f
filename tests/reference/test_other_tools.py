"""Stored output of R and of pymcdm, signs included. The scripts beside this file wrote it."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenindex import pca_ops
from tests.support import ROOT

R = json.loads((Path(__file__).parent / "reference.json").read_text())
DIRECTIONS = {
    "Income": "higher",
    "Illiteracy": "lower",
    "Life Exp": "higher",
    "Murder": "lower",
    "HS Grad": "higher",
    "Frost": "higher",
}


@pytest.fixture
def states(project):
    frame = pl.read_csv(ROOT / "eigenindex/cli/starter/state_x77.csv").with_row_index("id")
    return project.index(frame, indicators=DIRECTIONS, components=3)


def close(actual, name, tolerance=1e-9):
    assert_allclose(actual, R[name], rtol=tolerance, atol=tolerance)


def loadings(project):
    rows = project.sql("SELECT indicator, component, loading FROM x_loadings").rows()
    found = {(name, component): value for name, component, value in rows}
    return [[found[name, component] for component in (1, 2, 3)] for name in DIRECTIONS]


def components(project):
    return project.sql("SELECT pc1, pc2, pc3 FROM x_scores ORDER BY id").to_numpy()


def test_adequacy_loadings_and_unit_scores(states):
    states.define(component_scores="unit", supplementary=["Area"]).run()
    close(states.figure("kmo"), "kmo")
    close([states.figure("kmo", name) for name in DIRECTIONS], "kmo_each")
    close([states.figure(f"sphericity_{part}") for part in ("chi2", "df", "p")], "sphericity")
    assert states.figure("sphericity_p") == pytest.approx(R["sphericity"][2], rel=1e-8, abs=0)
    close([states.figure("communality", name) for name in DIRECTIONS], "communalities")
    close(loadings(states), "loadings")
    close(components(states), "unit_scores")
    query = "SELECT correlation FROM x_supplementary WHERE component NOT NULL ORDER BY component"
    close(states.column(query), "supplementary")


def test_varimax(states):
    states.define(rotation="varimax", method="variance_weighted").run()
    # R stops when the criterion gains under 1e-14, which leaves the loadings good to about 1e-7.
    close(loadings(states), "rotated_loadings", 1e-6)
    close(components(states), "rotated_scores", 1e-6)
    close(
        states.column("SELECT rotated_variance FROM x_components WHERE kept"),
        "rotated_variances",
        1e-6,
    )
    expected = np.array(R["rotated_scores"]) @ R["rotated_variances"] / 6
    assert_allclose(states.scores(), expected, atol=1e-6)


def test_the_public_functions_on_arrays():
    frame = pl.read_csv(ROOT / "eigenindex/cli/starter/state_x77.csv")
    data = frame.select(list(DIRECTIONS))
    z = pca_ops.standardize(data).values
    kept = pca_ops.orient(pca_ops.decompose(z, components=3), DIRECTIONS.values())
    close(kept.loadings, "loadings")
    close(pca_ops.component_scores(z, kept, unit=True), "unit_scores")

    rotated = pca_ops.rotate(kept)
    close(rotated.loadings, "rotated_loadings", 1e-6)
    close(rotated.variances, "rotated_variances", 1e-6)
    close(pca_ops.component_scores(z, rotated), "rotated_scores", 1e-6)

    z = pca_ops.standardize(data, weights=frame["Population"]).values
    weighted = pca_ops.decompose(z, weights=frame["Population"])
    close(weighted.eigenvalues, "weighted_eigenvalues")
    close(pca_ops.score(z, pca_ops.orient(weighted, DIRECTIONS.values())), "weighted_scores")


def test_survey_weights(states):
    states.define(fit_weight="Population").run()
    close(states.column("SELECT eigenvalue FROM x_components"), "weighted_eigenvalues")
    close(states.scores(), "weighted_scores")


def test_importance(states):
    importance = dict(zip(DIRECTIONS, [2, 1, 1, 0.5, 1, 1], strict=True))
    indicators = {n: {"direction": d, "importance": importance[n]} for n, d in DIRECTIONS.items()}
    states.define(indicators=indicators).run()
    close(states.scores(), "importance_scores")


def test_log_then_winsorize(states):
    indicators = {
        name: {"direction": direction, "transform": "log", "winsorize": 0.05}
        for name, direction in list(DIRECTIONS.items())[:5]
    }
    states.define(indicators=indicators).run()
    close(states.scores(), "capped_scores")


def test_principal_component_regression(states):
    states.define(regress="Area").run()
    close(states.column("SELECT coefficient FROM x_regression"), "regression_coefficients")
    close(states.column("SELECT predicted FROM x_scores ORDER BY id"), "regression_predicted")
    close(states.figure("regression_r_squared", "Area"), "regression_r_squared")
    close(states.figure("regression_cv_rmse", "Area"), "regression_cv_rmse")


def test_entropy_critic_and_topsis_match_pymcdm(states):
    states.define(sensitivity=True).run()
    stored = json.loads((Path(__file__).parent / "alternatives.json").read_text())
    for method in ("entropy", "critic", "topsis"):
        query = f"SELECT score FROM x_method_ranks WHERE method = '{method}' ORDER BY id"
        assert_allclose(states.column(query), stored[method], atol=1e-11)
