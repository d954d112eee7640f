"""Interpolated and long sources give the values and the scores that they should."""

import polars as pl
from numpy.testing import assert_allclose

from tests.model.samples import table, with_gaps
from tests.support import factor_data


def test_interpolation_is_linear_in_time_and_stays_inside(project):
    years, values = (
        [2000, 2001, 2004, 2005, 2006, 2007, 2008, 2009],
        [None, 1, None, 9, None, None, 3, None],
    )
    frame = pl.concat(table(8, n).with_columns(year=year) for n, year in enumerate(years))
    own = pl.col("year").replace_strict(years, values, return_dtype=pl.Float64)
    frame = frame.with_columns(a=pl.when(pl.col("id") == 2).then(own).otherwise("a"))
    keys = {"period": "year", "missing": "interpolate", "gates": False, "method": "equal_weights"}
    query = "SELECT year, value FROM x_contributions WHERE id = 2 AND indicator = 'a' ORDER BY 1"
    project.index(frame, **keys).run()
    assert project.sql(query).rows() == [
        (2001, 1),
        (2004, 7),
        (2005, 9),
        (2006, 7),
        (2007, 5),
        (2008, 3),
    ]
    project.define(max_age=1).run()
    assert project.sql(query)["year"].to_list() == [2001, 2004, 2005, 2008]


def test_a_long_table_gives_the_same_scores(project):
    frame = with_gaps(factor_data(), "a").with_columns(w=pl.col("id") % 3 + 1)
    project.index(frame, indicators=list("abc"), fit_weight="w").run()
    expected = project.scores()
    project.load(frame.unpivot(index=["id", "w"]).drop_nulls(), "long")
    source = {"database": "source.duckdb", "table": "long"}
    project.define(source=source | {"long": {"indicator": "variable", "value": "value"}}).run()
    assert_allclose(project.scores(), expected)
    assert project.value("SELECT count(*) FROM x_excluded") == frame["a"].null_count()
    project.change("INSERT INTO long VALUES (4, 2, 'b', 1)")
    assert "More than one row of table 'long' gives the value of '4 / 2 / b'" in project.refused()
