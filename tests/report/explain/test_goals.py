"""What `explain --reach` advises."""

import re

import polars as pl
import pytest

from tests.report.explain.asking import panel, said, where
from tests.support import factor_data


@pytest.mark.parametrize("goal", ["8", pytest.param("C", marks=pytest.mark.long)])
def test_advice_lowers_a_score_that_is_bad(project, goal):
    frame = factor_data(20)
    project.index(frame, high_score="bad", grades=4, frozen=True).run("--refit")
    entity = project.value("SELECT id FROM x_scores WHERE rank = 5")
    advice = said(project, entity, "--reach", goal)
    assert "takes a score under" in advice
    now, needed = map(float, re.search(r" a ([\d.]+) ([\d.]+)", advice).groups())
    assert needed < now
    assert "no worse off than rank 2 already" in said(project, entity, "--reach", "2")
    assert "the last is 20" in project.command("explain", entity, "--reach", "21", code=2).err

    project.load(frame.with_columns(where(pl.col("id") == entity, "a", needed))).accept()
    reached = project.sql(f"SELECT rank::VARCHAR, grade FROM x_scores WHERE id = {entity}").row(0)
    assert goal in reached


def test_the_range_is_that_of_the_sources_values(project):
    # The smallest place would need the highest ratio, and yet less than others have.
    frame = factor_data(20, 2).with_columns(people=1.5 + 10 * pl.col("id"))
    frame = frame.with_columns(a=(pl.col("a") * pl.col("people")).round())
    indicators = {"a": {"per": "people"}, "b": {}}
    project.index(frame, indicators=indicators, method="equal_weights").run()
    needed = int(re.search(r" a \d+ (\d+) yes", said(project, "0", "--reach", "1"))[1])
    assert needed / 1.5 > (frame["a"] / frame["people"]).max()


def test_flags_are_advised_as_0_or_1_and_a_score_of_0_as_0(project):
    frame = pl.DataFrame({"id": range(5), "a": [1, 1, 0, 0, 0], "b": [1, 0, 1, 0, 0]})
    keys = {"normalize": "minmax", "method": "equal_weights", "high_score": "bad"}
    project.index(frame.with_columns(pl.col("b").cast(bool)), **keys).run()
    assert "a 1 0 yes b 0 not enough alone" in said(project, "1", "--reach", "3")
    assert "takes a score under 0. " in said(project, "1", "--reach", "5")


def test_an_interpolated_value_does_not_make_a_flag_a_fraction(project):
    flag = ((pl.col("id") + pl.col("year") // 2) % 2).alias("b")
    frame = panel([2020, 2021, 2022]).with_columns(flag)
    frame = frame.with_columns(where((pl.col("id") == 3) & (pl.col("year") == 2021), "b", None))
    keys = {"period": "year", "missing": "interpolate", "method": "equal_weights"}
    project.index(frame, **keys).accept()
    entity, rank = project.sql(
        "SELECT id, rank FROM x_scores WHERE year = 2021 AND id % 2 = 0 ORDER BY rank DESC"
    ).row(0)
    assert " b 0 1 yes" in said(project, entity, "--to", "2021", "--reach", rank - 1)
