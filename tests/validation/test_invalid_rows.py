"""`on_invalid: exclude` sets a few bad rows aside, and keeps the trail."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenindex.sources import relations
from eigenindex.sources.scan import passes
from tests.support import Project, factor_data, stored_text

RULES = {"a": {"min": 0}, "b": {"transform": "log"}, "c": "higher", "d": {"per": "size"}}
KEYS = {"indicators": RULES, "on_invalid": "exclude", "max_invalid": 0.05, "fit_weight": "size"}


def table():
    return factor_data(200, 4).with_columns(size=10 + pl.col("id") % 3 / 10)


def spoilt(project, **keys):
    frame = table().with_columns(pl.col("c").cast(pl.String))
    project.index(pl.concat([frame, frame[6], frame[7].with_columns(id=None)]), **KEYS | keys)
    faults = "a = -4711.5", "b = 0", "c = 'n/a'", "a = 'inf'", "size = 0"
    for row, fault in enumerate(faults, 1):
        project.change(f"UPDATE t SET {fault} WHERE id = {row}")
    return project


@pytest.mark.parametrize("large", [False, True])
def test_the_others_are_ranked_as_if_the_bad_rows_were_not_there(
    project, tmp_path, large, monkeypatch
):
    if large:
        monkeypatch.setattr(passes, "REMEMBERED_CELLS", 100)
        monkeypatch.setattr(relations, "PARTITION_ROWS", 64)
    assert "8 invalid rows of 202 were set aside" in spoilt(project).run().out
    clean = Project(tmp_path / "clean").index(
        table().filter(~pl.col("id").is_between(1, 6)), **KEYS
    )
    clean.run()
    assert_allclose(project.scores(), clean.scores(), atol=1e-12)
    rows = project.sql("SELECT id, reason FROM x_excluded ORDER BY id").rows()
    assert [row for row, _ in rows] == [1, 2, 3, 4, 5, 6, 6, None]
    said = ["'a'*-4711.5", "'b'*: 0", "'c'*'n/a'", "'a'*inf", "'size'*: 0"]
    said += ["duplicate key, in 2 rows"] * 2 + ["'id' is empty"]
    for (_, reason), words in zip(rows, said, strict=True):
        assert all(part in reason for part in ["invalid: ", *words.split("*")])
    assert "unchanged" in project.run().out.lower()


def test_too_many_stop_the_run_as_does_one_by_default(project):
    assert "`max_invalid` allows 2.00%" in spoilt(project, max_invalid=0.02).refused()
    assert "-4711.5" in project.define(on_invalid=None, max_invalid=None).refused()
    assert not project.results.exists()


def test_withheld_inputs_are_not_quoted(project):
    spoilt(project, keep_inputs=False).run()
    assert "invalid: 'a'" in stored_text(project)
    assert "4711.5" not in stored_text(project)


def test_an_invalid_row_lends_no_value_to_a_later_gap(project):
    frame = pl.concat(table().with_columns(year=year) for year in (1, 2))
    project.index(frame, period="year", missing="carry_forward", gates="off", **KEYS)
    project.change("UPDATE t SET a = CASE year WHEN 1 THEN -5 END WHERE id = 1").run()
    assert project.column("SELECT year FROM x_excluded ORDER BY 1").tolist() == [1, 2]


def monthly(months, rows=100):
    frames = [factor_data(rows, 3, seed=0).with_columns(month=month) for month in range(months)]
    return pl.concat(frames).with_columns(zone=pl.col("id") % 2, name=pl.format("n{}", "id"))


ONE_PERCENT = {"period": "month", "on_invalid": "exclude", "gates": "off"}


@pytest.mark.parametrize("fault", ["a = 'inf'", "id = NULL", "month = NULL"])
def test_the_limit_is_a_share_of_each_period(project, fault):
    project.index(monthly(24), **ONE_PERCENT)
    project.change(f"UPDATE t SET {fault} WHERE month = 23 AND id < 19")
    assert "19 of 100 rows (19.00%) in period 23 are invalid" in project.refused()
    project.load(monthly(24)).change(f"UPDATE t SET {fault} WHERE month = 23 AND id = 7")
    project.change("UPDATE t SET b = 'inf' WHERE month = 0 AND id = 3").run()
    assert project.value("SELECT count(*) FROM x_excluded") == 2


def test_a_blank_segment_is_an_invalid_row(project):
    keys = ONE_PERCENT | {"by": "zone", "label": "name", "accumulate": True, "frozen": True}
    frame = monthly(2, 200)
    blank = pl.when((pl.col("id") != 7) | (pl.col("month") != 0)).then("zone")
    project.index(frame.filter(month=0).with_columns(zone=blank), **keys).run("--refit")
    excluded = [(None, 7, 0, "invalid: the key 'zone' is empty", "n7")]
    assert project.sql("FROM x_excluded").rows() == excluded
    assert project.sql("SELECT rows_ranked, rows_excluded FROM x_runs").rows() == [(199, 1)]
    project.load(frame.filter(month=1)).run()
    assert project.sql("FROM x_excluded").rows() == excluded
    project.load(frame).run()
    assert project.sql("FROM x_excluded").rows() == []


def test_blank_segments_and_other_invalid_rows_share_the_limit(project):
    project.index(monthly(2, 200), by="zone", **ONE_PERCENT)
    project.change("UPDATE t SET zone = NULL WHERE month = 1 AND id < 2").run()
    project.change("UPDATE t SET zone = 0 WHERE month = 1 AND id = 9")
    project.change("UPDATE t SET a = 'inf' WHERE month = 1 AND id = 4")
    assert "3 of 200 rows (1.50%) in period 1 are invalid" in project.refused()
