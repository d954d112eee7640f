"""`on_invalid: exclude` sets a few bad rows aside, and keeps the trail."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

from eigenindex.sources import passes, relations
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
