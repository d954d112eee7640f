"""Columns that the gates must hold, and odd ones that they must let pass."""

import polars as pl
import pytest

from tests.gates.samples import KEYS, NAMES, months
from tests.pipeline.test_time import panel


@pytest.mark.parametrize(("missing", "code"), [("mean", 3), ("carry_forward", 0)])
def test_filling_does_not_hide_a_column_that_failed_to_load(project, missing, code):
    frame = panel((1, 2, 3, 4))
    project.index(frame.filter(pl.col("year") < 4), period="year", missing=missing).run()
    outcome = project.load(frame).change("UPDATE t SET a = NULL WHERE year = 4").run(code=code)
    assert (
        "'a' has no value in period 4 in 30 of 30 rows" if code else "Filled 30 cells"
    ) in outcome.out + outcome.err
    project.change("UPDATE t SET b = NULL WHERE year = 2")
    assert "'b' has no value in period 2" in project.run(code=3).err


@pytest.mark.parametrize("numbered_anew", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.long
def test_a_survey_of_new_households_passes(project, numbered_anew):
    frames = [one.with_columns(e=pl.col("e").mul(6).exp()) for one in months(5, stay=0)]
    if numbered_anew:
        frames = [frame.with_columns(id=pl.int_range(200)) for frame in frames]
    project.define(indicators=NAMES, **KEYS)
    for count in range(1 + numbered_anew, 6):
        project.load(pl.concat(frames[:count])).run()
    frames.append(
        months(6, stay=0)[-1].with_columns(a=20 - pl.col("a"), e=pl.col("e").mul(6).exp())
    )
    if numbered_anew:
        frames[-1] = frames[-1].with_columns(id=pl.int_range(200))
    assert "`gates.negated`" in project.load(pl.concat(frames)).run(code=3).err


@pytest.mark.long
def test_a_rare_flag_may_come_and_go(project):
    frames = [
        frame.with_columns(f=(pl.int_range(200) < ones).cast(pl.Int8))
        for frame, ones in zip(months(4), (1, 1, 0, 2), strict=True)
    ]
    project.define(indicators=dict.fromkeys([*NAMES, "f"], "free"), **KEYS)
    for count in (2, 3, 4):
        project.load(pl.concat(frames[:count])).run()
    project.define(name="y").run()


def test_a_season_passes_once_it_has_come_twice(project):
    frames = [f.with_columns(pl.col("a") + 6 * (pl.col("month") % 4 == 0)) for f in months(13, 60)]
    project.index(pl.concat(frames[:11]), **KEYS).accept()
    project.load(pl.concat(frames)).run()


def test_a_column_may_be_late_only_once(project):
    frames = months(6, 60, stay=1)
    project.index(pl.concat(frames[:4]), period="month", missing="carry_forward").run()
    for position in (4, 5):
        frames[position] = frames[position].with_columns(a=pl.lit(None, float))
    project.load(pl.concat(frames[:5])).run()
    held = project.load(pl.concat(frames)).run(code=3).err
    assert "'a' has no value in period 6 in 60 of 60 rows" in held
