"""What an `Index` shares with a run, and one segment's index alone."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import eigenindex
from eigenindex.validation import limits
from tests.pipeline.segments.test_segments import table
from tests.support import factor_data


def test_python_has_the_notices_and_the_limits_of_a_run(project, monkeypatch):
    frame = factor_data().with_columns(b=pl.when(pl.col("id") > 9).then("b"), c=pl.col("a") + 1)
    keys = {"indicators": dict.fromkeys("abcd", "free"), "missing": "mean"}
    notices = eigenindex.fit(frame, entity="id", **keys).notices
    assert {"filled", "free_directions", "near_duplicates"} <= set(notices["kind"])
    project.index(frame, **keys).run()
    assert sorted(notices["message"]) == sorted(project.column("SELECT message FROM x_notices"))
    monkeypatch.setattr(limits, "MOST_SIDE", 3)
    with pytest.raises(eigenindex.InputError, match="one of the two must be at most 3"):
        eigenindex.fit(frame, entity="id", **keys)


def test_a_segments_model_scores_only_its_own_rows_in_python(project):
    frame = table([1]).drop_nulls().sample(fraction=1, shuffle=True, seed=0)
    project.index(frame, by="market").run()
    project.command("export", "--out", project.folder / "model.json")
    index = eigenindex.load(project.folder / "model.json", segment="north")
    published = project.sql("SELECT id, score, rank FROM x_scores WHERE market = 'north'")
    assert_frame_equal(index.rank(frame)[published.columns], published, check_dtypes=False)
    scored = frame.with_columns(index.score(frame)).drop_nulls("score")
    assert scored["market"].unique().to_list() == ["north"]
    assert_frame_equal(scored["id", "score"], published["id", "score"], check_row_order=False)
    assert index.excluded(frame)["reason"].to_list() == ["not in market 'north'"] * 39
    assert len(index.reconstruct(frame)) == 39
    others = frame.filter(pl.col("market") != "north")
    with pytest.raises(eigenindex.InputError, match="no row of the frame is in that segment"):
        index.rank(others)
    assert len(index.rank(others.drop("market"))) == 39


@pytest.mark.long
@pytest.mark.parametrize("by", [None, "zone"])
def test_any_share_of_new_rows_may_be_set_aside(by):
    frame = factor_data().with_columns(pl.col("id").cast(pl.String), zone=pl.col("id") // 30)
    keys = {"checks": {"small": "a < 999"}, "on_invalid": "exclude", "by": by}
    index = eigenindex.fit(frame, entity="id", indicators=["a", "b"], **keys)
    sound = frame[:1]
    faulty = [
        frame[1:2].with_columns(a=1e3),
        frame[1:3].with_columns(id=pl.lit(None, pl.String)),
        frame[1:2].with_columns(id=pl.lit("")),
        pl.concat([frame[1:2], frame[1:2]]),
    ]
    if by:
        faulty.append(frame[1:2].with_columns(zone=pl.lit(None, pl.Int64)))
    for rows in faulty:
        nulls = [None] * rows.height
        assert index.score(pl.concat([rows, sound])).to_list() == [*nulls, index.score(sound)[0]]
        assert index.score(rows).to_list() == nulls
        assert index.rank(rows).is_empty()
        assert index.excluded(rows)["id"].to_list() == rows["id"].to_list()
