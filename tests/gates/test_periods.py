"""Faults of the series of periods: draining rows, and a repeated or misspelt period."""

import polars as pl
import pytest

from tests.gates.samples import KEYS, NAMES, months


@pytest.mark.parametrize("period", [None, "month"])
@pytest.mark.long
def test_rows_draining_away(project, period):
    frames = [f.head(round(200 * 0.87**n)) for n, f in enumerate(months(4, stay=1))]

    def load(count):
        return project.load(pl.concat(frames[:count]) if period else frames[count - 1])

    project.define(indicators=NAMES, period=period)
    load(1).run()
    load(2).run()
    assert "from 200 (" in load(3).run(code=3).err
    project.run("--accept")
    load(4).run()


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (
            "SELECT * REPLACE (2025 AS month) FROM t WHERE month = 2022 OFFSET 1",
            "repeat all their earlier values in period 2025",
        ),
        ("SELECT * REPLACE (25 AS month) FROM late", "25 is not written like 2021"),
        ("SELECT * REPLACE (if(rowid < 4, 0, a) AS a) FROM late", "`gates.zeros`"),
    ],
)
def test_small_breaks_of_a_new_year(project, new, expected):
    *frames, late = (frame.with_columns(pl.col("month") + 2020) for frame in months(5))
    project.index(pl.concat(frames), **KEYS).run()
    assert expected in project.load(late, "late").change(f"INSERT INTO t {new}").run(code=3).err
