"""The public functions on arrays: they give a run's results, and refuse bad input clearly."""

import inspect
import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenindex import InputError, pca_ops
from eigenindex.pca_ops import (
    component_scores,
    decompose,
    index_weights,
    orient,
    rank,
    rotate,
    score,
    standardize,
)
from tests.support import ROOT, factor_data

DIRECTIONS = {"a": "higher", "b": "lower", "c": "higher", "d": "higher", "e": "higher"}
DATA = factor_data().drop("id").to_numpy()
Z = standardize(DATA).values
COMPONENTS = decompose(Z, components=2)


def towns():
    """Two years of 40 towns, with a reversed indicator, tied rows and a weight of 0."""
    frame = factor_data(rows=78).drop("id")
    frame = pl.concat([frame.head(2), frame]).with_columns(b=-pl.col("b"))
    position = pl.int_range(80)
    return frame.with_columns(id=position % 40, year=2020 + position // 40, people=position % 7)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"matrix": "covariance"},
        {"fit_weight": "people", "components": "parallel"},
        {"method": "variance_weighted", "components": 0.9},
        {"method": "variance_weighted", "components": 3, "component_scores": "unit"},
        {"method": "variance_weighted", "components": 2, "rotation": "varimax"},
        {"method": "squared_loadings", "components": 3},
    ],
    ids=lambda keys: "-".join(map(str, keys.values())),
)
def test_a_pipeline_made_by_hand_gives_a_runs_results(project, keys):
    frame = towns()
    project.index(frame, indicators=DIRECTIONS, period="year", **keys).run()
    published = project.sql("FROM x_scores ORDER BY year, id")

    method = keys.get("method", "first_component")
    unit = "component_scores" in keys
    weights = frame["people"] if "fit_weight" in keys else None
    values = frame.select(list(DIRECTIONS))
    if "matrix" not in keys:
        values = standardize(values, weights=weights).values
    components = decompose(values, components=keys.get("components", 0.85), weights=weights)
    components = orient(components, DIRECTIONS.values(), names=list(DIRECTIONS))
    if "rotation" in keys or method == "squared_loadings":
        components = rotate(components)
    scores = score(values, components, method=method, unit=unit)
    ranking = rank(scores, groups=frame["year"])

    assert_allclose(scores, published["score"], rtol=0, atol=1e-11)
    assert_array_equal(ranking.ranks, published["rank"])
    assert_array_equal(ranking.percentiles, published["percentile"])
    assert ranking.ranks[0] == ranking.ranks[2]
    by_component = component_scores(values, components, unit=unit)
    assert_allclose(by_component, published.select(r"^pc\d$"), rtol=0, atol=1e-11)
    stored_weights = project.column("SELECT weight FROM x_weights ORDER BY indicator")
    assert_allclose(
        index_weights(components, method=method, unit=unit), stored_weights, rtol=0, atol=1e-11
    )
    loadings = project.column("SELECT loading FROM x_loadings ORDER BY indicator, component")
    assert_allclose(components.loadings.ravel(), loadings, rtol=0, atol=1e-11)


def test_a_wide_table_has_the_singular_values_of_its_z_scores():
    z = standardize(factor_data(rows=6, indicators=20).drop("id")).values
    components = decompose(z, components=1.0)
    assert components.kept == 5
    assert_allclose(components.variances, np.linalg.svd(z, compute_uv=False)[:5] ** 2 / 5)
    assert_allclose(component_scores(z, components) @ components.vectors.T, z, atol=1e-12)


def test_orienting_and_rotating_may_come_in_either_order():
    directions = ["lower", "lower", "lower", "free", "higher"]
    first = rotate(orient(COMPONENTS, directions))
    assert_array_equal(first.loadings, orient(rotate(COMPONENTS), directions).loadings)


def test_a_sum_of_zero_is_settled_by_name_or_else_by_position():
    components = decompose(Z[:, :2], components=2)
    assert components.vectors[0, 1] > 0
    assert orient(components, ["free", "free"], names=["y", "x"]).vectors[0, 1] < 0


def test_a_row_scores_the_same_alone_and_no_argument_is_changed():
    z = np.asfortranarray(Z.copy())
    standardize(z)
    decompose(z)
    component_scores(z, COMPONENTS)
    assert score(z[7:8], COMPONENTS)[0] == score(z, COMPONENTS)[7]
    assert_array_equal(z, Z)


def test_no_scores_give_no_ranks():
    assert rank([]).ranks.shape == (0,)


SQUARE = [[1, 1], [1, -1], [-1, 1], [-1, -1]]
REFUSALS = {
    "must hold only numbers": lambda: standardize([["Ayr", 1], ["Ely", 2], ["Rye", 3]]),
    "in rows of equal length": lambda: standardize([[1, 2], [3], [4, 5]]),
    "its shape is (3,)": lambda: standardize([1, 2, 3]),
    "value at data[1, 0]": lambda: standardize([[1, 2], [None, 3], [2, 5]]),
    "value at data[2, 1]": lambda: standardize(np.ma.masked_equal([[1, 2], [3, 3], [2, 9]], 9)),
    "2 missing or infinite values": lambda: rank([1, np.inf, np.nan]),
    "same value in data[:, 1]": lambda: decompose([[1, 2], [2, 2], [3, 2]]),
    "data[:, 0] vary by over 1e70": lambda: standardize([[1e200], [2], [3]]),
    "Only 2 rows": lambda: standardize(DATA[:3], weights=[1, 0, 1]),
    "weights[1] is negative": lambda: standardize(DATA[:3], weights=[1, -1, 1]),
    "`weights` is 2, and must be 60": lambda: decompose(Z, weights=[1, 2]),
    "`components` cannot be 0": lambda: decompose(Z, components=0),
    "`components` cannot be 1.5": lambda: decompose(Z, components=1.5),
    "`components` cannot be True": lambda: decompose(Z, components=True),
    "`components` cannot be 'scree'": lambda: decompose(Z, components="scree"),
    "For a share of variance, write 0.85": lambda: decompose(Z, components=np.int64(85)),
    "`directions` does not take 'up'": lambda: orient(COMPONENTS, ["up"] * 5),
    "`directions` is 1, and must be 5": lambda: orient(COMPONENTS, ["higher"]),
    "not of type dict": lambda: orient(COMPONENTS, DIRECTIONS),
    "not of type ndarray": lambda: score(COMPONENTS, Z),
    "columns in `data` is 4, but was 5": lambda: score(Z[:, :4], COMPONENTS),
    "columns in `data` is 1, but was 5": lambda: standardize(DATA).apply([[1]]),
    "`method` does not take 'entropy'": lambda: score(Z, COMPONENTS, method="entropy"),
    "of standardized data can be rotated": lambda: rotate(decompose(DATA)),
    "takes unrotated": lambda: score(Z, rotate(COMPONENTS)),
    "takes rotated": lambda: index_weights(COMPONENTS, method="squared_loadings"),
    "needs a direction": lambda: index_weights(rotate(COMPONENTS), method="squared_loadings"),
    "no first component": lambda: score(SQUARE, decompose(SQUARE)),
    "`scores` needs one dimension": lambda: rank(Z),
    "`groups` is 1, and must be 2": lambda: rank([1, 2], groups=["a"]),
    "has a missing label": lambda: rank([1, 2], groups=[2020, np.nan]),
    "labels of several types": lambda: rank([1, 2], groups=["a", None]),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_bad_input_is_refused(words):
    with pytest.raises(InputError, match=re.escape(words)):
        REFUSALS[words]()


def test_every_public_name_is_there_and_in_the_manual():
    page = (ROOT / "docs/pca_ops.md").read_text(encoding="utf-8")
    for name in pca_ops.__all__:
        assert getattr(pca_ops, name).__doc__
        assert name in dir(pca_ops)
        assert f"`{name}" in page
    assert not hasattr(pca_ops, "Recipe")


def test_the_manuals_example_prints_what_it_says(capsys):
    page = (ROOT / "docs/pca_ops.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", example)


def test_importing_a_submodule_loads_no_other():
    script = (
        "import json, sys, eigenindex.pca_ops.arrays\n"
        "print(json.dumps(sorted(name for name in sys.modules if 'pca_ops.' in name)))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert json.loads(done.stdout) == ["eigenindex.pca_ops.arrays"]


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_arrow])
def test_a_frames_columns_are_matched_by_name(kind):
    frame = factor_data().drop("id")
    standardized = standardize(kind(frame))
    components = orient(decompose(kind(frame), components=2), list(DIRECTIONS.values()))
    for function in (
        standardized.apply,
        lambda rows: score(rows, components),
        lambda rows: component_scores(rows, components),
    ):
        assert_array_equal(function(kind(frame["c", "a", "e", "b", "d"])), function(DATA))
        for other in (frame.rename({"a": "z"}), frame.drop("a"), frame.with_columns(z=1)):
            with pytest.raises(InputError, match="but the fitted data had 'a', 'b'"):
                function(kind(other))
    assert rotate(decompose(pl.DataFrame(Z, list("vwxyz")))).columns == tuple("vwxyz")
    assert_array_equal(standardize(DATA).apply(kind(frame)), Z)


def test_the_manual_shows_each_signature_as_it_is():
    manual = (ROOT / "docs" / "pca_ops.md").read_text(encoding="utf-8")
    for function in filter(inspect.isfunction, map(vars(pca_ops).get, pca_ops.__all__)):
        signature = inspect.signature(function)
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        shown = str(inspect.Signature(bare)).replace("'", '"')
        assert f"| `{function.__name__}{shown}` |" in manual
