"""The printed equations give the published scores."""

import re

import numpy as np
import polars as pl
import pytest

from tests.report.reading import Read, workbook
from tests.support import factor_data

NESTED = {"x": {"p": ["a", "b"], "q": ["c", "d"]}, "y": ["e", "f"]}


def evaluated(equations, z):
    """The equations, taken as a reader with a calculator would."""
    known = {f"Z{n}": column for n, column in enumerate(z, 1)} | {"sqrt": np.sqrt}
    signs = {"−": "-", "×": "*", "²": "**2", "√[": "sqrt(", "]": ")", "⁺": "a", "⁻": "b"}
    for line in equations:
        for sign, python in signs.items():
            line = line.replace(sign, python)
        name, formula = re.sub(r"(\d)([A-Z(])", r"\1*\2", line).split(" = ")
        known[name] = eval(formula, known)
    return known


def _long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "variance_weighted", "components": 3, "score_scale": "percent"},
        _long(
            {"pillars": NESTED, "normalize": "minmax", "levels": ["entropy", "topsis", "critic"]}
        ),
        _long({"components": 2}),
        _long({"method": "variance_weighted", "rotation": "varimax", "components": 2}),
        _long({"method": "variance_weighted", "components": 2, "divide_by_kept_share": True}),
        _long({"method": "variance_weighted", "components": 2, "component_scores": "unit"}),
        _long(
            {"method": "squared_loadings", "components": 2, "score_scale": {"mean": 50, "sd": 10}}
        ),
        _long({"matrix": "covariance"}),
        _long({"normalize": "minmax"}),
        _long({"method": "factor"}),
        _long({"method": "entropy"}),
        _long({"method": "entropy", "score_scale": "percent"}),
        _long({"method": "topsis"}),
        _long({"method": "critic", "aggregate": "geometric"}),
        _long({"pillars": NESTED}),
        _long({"pillars": NESTED, "method": "topsis"}),
        _long({"pillars": NESTED, "method": "entropy", "aggregate": "geometric"}),
        _long({"pillars": NESTED, "method": "entropy", "keep_inputs": False}),
        _long(
            {"pillars": NESTED, "normalize": "minmax", "levels": ["critic", "entropy", "factor"]}
        ),
        _long(
            {"pillars": NESTED, "method": "critic", "levels": [{}, {"aggregate": "geometric"}, {}]}
        ),
    ],
    ids=str,
)
def test_the_equations_give_the_published_scores(project, drawn, keys):
    frame = factor_data(30, 6, factors=2 if "components" in keys else 1).with_columns(-pl.col("b"))
    project.index(
        frame, indicators=dict.fromkeys("abcdef", "higher") | {"b": "lower"}, **keys
    ).run()
    paper, x = Read(project), frame.drop("id").to_numpy()
    if keys.get("normalize") or keys.get("method") in ("entropy", "topsis", "critic"):
        x[:, 1] *= -1
        x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    if "(xj − center) / scale" in paper.text:
        center, scale = project.sql("SELECT center, scale FROM x_weights").to_numpy().T
        x = (x - center) / scale
    found, scores = evaluated(paper.equations, x.T), project.scores()
    # Four decimals of each coefficient are printed.
    assert found["F"] == pytest.approx(scores, abs=1e-3 * np.ptp(scores))
    for name in found.keys() & {"F1", "F2", "F3"}:
        published = project.column(f"SELECT pc{name[1]} FROM x_scores ORDER BY id")
        assert found[name] == pytest.approx(published, abs=2e-3)
    of_components = "F1" in found
    assert ("Total Variance Explained" in paper.tables) == of_components
    assert ("Scree plot" in [chart.title for chart in drawn]) == of_components
    assert "Equations" in workbook(project)
