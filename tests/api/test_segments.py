"""An index with `by`, against a run of the same definition."""

import pickle

import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from tests.api.recipes import PLAIN, RECIPES, assert_same_rows, published, table

BY_ZONE = {"indicators": PLAIN, "by": "zone"}


@pytest.fixture(scope="module")
def index():
    return eigenindex.fit(table(), entity="id", **BY_ZONE)


def test_fit_with_by_gives_what_a_run_publishes(project):
    recipe = RECIPES["everything"]
    rows = table(recipe)
    index = eigenindex.fit(rows, entity="id", **recipe)
    published(project, rows, recipe)
    view = project.sql("SELECT * EXCLUDE (run_id) FROM x_scores")
    ranking = index.rank(rows)
    assert_same_rows(ranking, view)
    # The view has its segments in the order of their files' names.
    in_order = view.sort("zone", maintain_order=True)
    assert ranking["zone", "day", "id"].equals(in_order["zone", "day", "id"])
    assert_same_rows(index.excluded(rows), project.sql("FROM x_excluded"))
    weights = index.table("weights").with_columns(pl.col("zone").cast(pl.Int64))
    assert_same_rows(weights, project.sql("FROM x_weights"))
    expected = rows.join(view, ["zone", "day", "id"], "left", maintain_order="left")["score"]
    assert_allclose(index.score(rows), expected, atol=1e-9)


def test_all_segments_are_saved_and_loaded(index, project):
    index.save(project.folder / "m.json")
    loaded = eigenindex.load(project.folder / "m.json")
    assert loaded.segments == ["9", "10", "11"]
    assert loaded.settings == index.settings
    for copy in (loaded, pickle.loads(pickle.dumps(index))):
        assert copy.rank(table()).equals(index.rank(table()))
    project.index(table(), frozen="m.json", **BY_ZONE).run()
    assert_allclose(project.scores(), index.score(table().sort("id")).drop_nulls(), atol=1e-9)


def test_one_segment_that_is_saved_stays_that_segments(index, tmp_path):
    index.save(tmp_path / "all.json")
    eigenindex.load(tmp_path / "all.json", segment="9").save(tmp_path / "one.json")
    alone = eigenindex.load(tmp_path / "one.json")
    assert (alone.by, alone.segments) == ("zone", ["9"])
    assert alone.rank(table().filter(zone=9)).equals(index.rank(table()).filter(zone=9))
    with pytest.raises(eigenindex.InputError, match="No model was fitted for zone '10'"):
        alone.rank(table())
    with pytest.raises(eigenindex.InputError, match="no segment '12'"):
        eigenindex.load(tmp_path / "all.json", segment="12")


def test_the_other_methods_name_the_segment(index):
    assert index.reconstruct(table()).columns == ["zone", "id", *"abcd"]
    assert index.notices.columns[:2] == ["zone", "level"]
    assert "zone" in repr(index)
    with pytest.raises(eigenindex.InputError, match="'zone'"):
        index.score(table().drop("zone"))


def test_an_indicator_may_be_constant_in_one_segment():
    rows = table().with_columns(a=pl.when(pl.col("zone") == 9).then(1.0).otherwise("a"))
    weights = eigenindex.fit(rows, entity="id", **BY_ZONE).table("weights")
    assert weights.filter(weight=0)["zone", "indicator"].rows() == [("9", "a")]


def zones(*first_labels):
    """The table with text for its zones, and other labels for its first rows."""
    labels = table()["zone"].cast(pl.String).to_list()
    return table().with_columns(zone=pl.Series([*first_labels, *labels[len(first_labels) :]]))


REFUSED = {
    "blank": (zones(None, " "), {}),
    "too many blank": (zones(*[None] * 9), {"on_invalid": "exclude", "max_invalid": 0.05}),
    "two spellings": (zones("n", "N"), {}),
    "too few rows": (zones("n"), {}),
    "no such column": (table().rename({"zone": "zones"}), {}),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_a_run_refuses_is_refused_in_its_words(project, case):
    rows, keys = REFUSED[case]
    with pytest.raises(eigenindex.InputError) as raised:
        eigenindex.fit(rows, entity="id", **BY_ZONE, **keys)
    said = project.index(rows, **BY_ZONE, **keys).refused()
    assert str(raised.value).replace("the frame", "table 't'") in said


def test_rows_without_a_segment_can_be_set_aside(project):
    recipe = BY_ZONE | {"on_invalid": "exclude", "max_invalid": 0.05}
    rows = zones(None, None)
    index = eigenindex.fit(rows, entity="id", **recipe)
    assert_same_rows(index.excluded(rows), published(project, rows, recipe).sql("FROM x_excluded"))
    assert index.score(rows)[:2].null_count() == 2


@pytest.mark.long
def test_segments_that_are_numbers_are_in_their_order(tmp_path):
    frame = table().with_columns(zone=pl.col("id") % 3 * 5)
    fitted = eigenindex.fit(frame, entity="id", **BY_ZONE)
    fitted.save(tmp_path / "model.json")
    for index in (fitted, eigenindex.load(tmp_path / "model.json")):
        assert index.segments == ["0", "5", "10"]
        assert index.rank(frame)["zone"].is_sorted()
