"""The notices about rows at or beyond the ends of a frozen scale."""

import json

import polars as pl

from tests.model.samples import notice
from tests.support import factor_data


def test_new_rows_beyond_a_frozen_scale_are_named(project):
    frame = factor_data(20, 3)
    project.index(frame, method="topsis", frozen=True, gates=False)
    assert "outside the fitted range" not in project.run("--refit").out
    best = frame.max().drop("id")
    new = pl.concat([best + 0.1, best + 0.2]).insert_column(0, pl.Series("id", [20, 21]))
    project.load(pl.concat([frame, new])).run()
    assert project.column("SELECT id FROM x_scores WHERE rank = 1 AND id >= 20").size == 2
    found = notice(project, "beyond_scale")
    assert found["level"] == "warning"
    assert "2 rows lie outside the fitted range of 'a', 'b' and 'c': 20 and 21" in found["message"]


def test_a_row_that_a_geometric_mean_puts_last_is_named(project):
    frame = factor_data(20, 3)
    keys = {"method": "equal_weights", "normalize": "minmax", "aggregate": "geometric"}
    project.index(frame, frozen=True, gates=False, **keys).run("--refit")
    new = frame.max().with_columns(id=pl.lit(20, pl.Int64), b=frame["b"].min() - 0.01)
    middling = frame.filter(pl.all_horizontal(pl.col(n) > pl.col(n).min() for n in "abc"))
    project.load(pl.concat([middling, new])).run()
    facts = json.loads(notice(project, "zero_scores")["facts"])
    assert (facts["rows"], facts["indicators"]) == (["20"], ["b"])
    assert project.value("SELECT score FROM x_scores WHERE id = 20") == 0
