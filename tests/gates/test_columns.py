"""Columns that the gates must hold, and odd ones that they must let pass."""

import polars as pl
import pytest

from tests.gates.samples import KEYS, NAMES, broken, months
from tests.pipeline.test_time import panel


@pytest.mark.parametrize(("missing", "code"), [("mean", 3), ("carry_forward", 0)])
def test_filling_does_not_hide_a_column_that_failed_to_load(project, missing, code):
    frame = panel((1, 2, 3, 4))
    project.index(frame.filter(pl.col("year") < 4), period="year", missing=missing).run()
    outcome = project.load(frame).change("UPDATE t SET a = NULL WHERE year = 4").run(code=code)
    assert (
        "no value at all for 'a' in period 4" if code else "Filled 30 cells"
    ) in outcome.out + outcome.err
    project.change("UPDATE t SET b = NULL WHERE year = 2")
    assert "'b' in period 2" in project.run(code=3).err


@pytest.mark.parametrize("numbered_anew", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.long
def test_a_survey_of_new_households_passes(project, numbered_anew):
    frames = [one.with_columns(e=pl.col("e").mul(6).exp()) for one in months(5, stay=0)]
    if numbered_anew:
        frames = [frame.with_columns(id=pl.int_range(200)) for frame in frames]
    project.define(indicators=NAMES, **KEYS)
    for count in range(1 + numbered_anew, 6):
        project.load(pl.concat(frames[:count])).run()
    frames[-1] = broken("negated", frames).with_columns(pl.col("a") + 20, month=pl.lit(6, pl.Int32))
    project.load(frames[-1], "late")
    assert "`gates.negated`" in project.change("INSERT INTO t FROM late").run(code=3).err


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


@pytest.mark.parametrize("shift", [-6.5, 6.5])
def test_earlier_steps_that_moved_nothing_have_no_sign(project, shift):
    frames = [
        frame.with_columns(a=pl.int_range(60).shuffle(seed=month) % 3.0)
        for month, frame in enumerate(months(3, 60, stay=0))
    ]
    project.index(pl.concat(frames[:2]), indicators=dict.fromkeys(NAMES, "free"), **KEYS).run()
    frames[2] = frames[2].with_columns(pl.col("a") + shift)
    assert "earlier steps were at most 0." in project.load(pl.concat(frames)).run(code=3).err
