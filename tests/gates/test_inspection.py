"""Which periods are judged, and against which: new, backfilled, windowed and first ones."""

import polars as pl
import pytest

from tests.breakages import BREAKAGES
from tests.gates.samples import KEYS, NAMES, broken, months, some_long
from tests.pipeline.test_time import panel
from tests.support import SHARED, Project, invoke

# In a table without periods, these show only beside the values of an earlier load.
NEED_KEPT_INPUTS = (
    "swapped",
    "period copied",
    "column lagged by two",
    "half the rows stale",
    "partly slipped",
)


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("frozen"))
    project.index(pl.concat(months()[:-1]), **KEYS, frozen=True, keep_inputs=False).run("--refit")
    return project


@pytest.mark.parametrize("kind", some_long(BREAKAGES, quick=slice(None, None, 3)))
def test_a_broken_period_is_held_and_named(frozen, kind):
    frames, gate = months(), BREAKAGES[kind][0]
    frozen.load(pl.concat([*frames[:-1], broken(kind, frames)])).define(gates=None)
    assert f"`gates.{gate}`" in frozen.command("check", code=3).err
    frozen.define(gates={gate: "off"}).command("check")


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "keep_inputs"),
    [
        *((kind, None) for kind in NEED_KEPT_INPUTS if kind != "period copied"),
        *((kind, False) for kind in BREAKAGES if kind not in NEED_KEPT_INPUTS),
    ],
)
def test_a_broken_table_without_periods_is_held(project, kind, keep_inputs):
    frames = months(4, stay=1)
    project.define(indicators=NAMES, peer_group="branch", missing="median", keep_inputs=keep_inputs)
    for frame in frames[:-1]:
        project.load(frame).run()
    # A constant cannot even be standardized.
    project.load(broken(kind, frames)).command("check", code=2 if kind == "column zeroed" else 3)


@pytest.mark.long
@pytest.mark.parametrize(
    "kind", ["swapped", "shifted", "divided", "column misjoined", "half joined"]
)
def test_the_second_load_of_a_table_is_judged_without_a_history(project, kind):
    frames = months(2, stay=1)
    project.index(frames[0], missing="median").run()
    assert f"`gates.{BREAKAGES[kind][0]}`" in project.load(broken(kind, frames)).run(code=3).err


@pytest.mark.parametrize("length", [1, *(pytest.param(n, marks=pytest.mark.long) for n in (2, 4))])
@pytest.mark.long
def test_a_rolling_window_passes_and_still_has_gates(project, length):
    frames = months(length + 4, 60)
    project.define(indicators=NAMES, **KEYS)
    for start in range(4):
        project.load(pl.concat(frames[start : start + length])).run()
    for kind in ("keys new", "swapped"):
        project.load(pl.concat([*frames[4:-1], broken(kind, frames)])).command("check", code=3)
    late = frames[-1].with_columns(pl.col("month") + 1)
    assert (
        "`gates.skipped_period`" in project.load(pl.concat([*frames[4:-1], late])).run(code=3).err
    )


@pytest.mark.parametrize(
    "years", [(2000, 2001, 1999), ("Jan 2020", "Feb 2020", "Mar 2020"), ("one", "two", "three")]
)
def test_backfilled_and_unordered_periods_are_gated(project, years):
    frame = panel(years)
    project.index(frame.filter(pl.col("year") != years[-1]), period="year").run()
    project.load(frame).command("check")
    project.change(f"UPDATE t SET a = a * 1000 WHERE year = '{years[-1]}'")
    assert f"'a' in period {years[-1]} differs" in project.run(code=3).err


@pytest.mark.parametrize("kind", ["multiplied", "swapped", "rows misjoined", "column zeroed"])
def test_a_period_that_breaks_from_both_neighbours_holds_a_first_run(project, kind):
    frames = months()
    frames[3] = broken(kind, frames[:4])
    assert (
        "Period 4 breaks from both 3 and 5"
        in project.index(pl.concat(frames), **KEYS).run(code=3).err
    )
    assert project.column("SELECT status FROM x_attempts").tolist() == ["held"]
    project.run("--accept")
    project.change("UPDATE t SET c = c + 0.1 WHERE month = 6 AND id = '1'").run()


def test_the_provinces_sample_survey_of_2015(tmp_path, monkeypatch):
    files = sorted((SHARED.parent / "files" / "nbs_provinces").glob("*.csv"))
    if not files:
        pytest.skip("the yearbook downloads are outside data")
    monkeypatch.chdir(tmp_path)
    assert invoke("init", *files, "--years-to-rows", "--name", "p", "--rest", "free").code == 0
    outcome = invoke("run", "p.yaml")
    assert (outcome.code, "Period 2015 breaks from both" in outcome.err) == (3, True)


@pytest.mark.parametrize("kind", some_long(["partly in thousands", "swapped", "half joined"]))
def test_a_first_run_holds_a_broken_latest_period(project, kind):
    frames = months()
    project.index(pl.concat([*frames[:-1], broken(kind, frames)]), **KEYS)
    assert f"`gates.{BREAKAGES[kind][0]}`" in project.run(code=3).err
    project.define(gates={"broken_period": "off"}).command("check")
    project.define(gates=None).load(pl.concat(frames)).run()


@pytest.mark.parametrize("period", ["month", None])
@pytest.mark.parametrize(
    "kind", ["divided", "swapped", "partly in thousands", "all rows twice", "top rows dropped"]
)
@pytest.mark.long
def test_a_correction_that_returns_to_the_earlier_level_passes(project, kind, period):
    frames = months(5, stay=1)

    def load(*loaded):
        return project.load(pl.concat(loaded) if period else loaded[-1])

    project.define(
        indicators=NAMES, period=period, gates={"rows_gone": "off"} if "twice" in kind else None
    )
    for count in (1, 2, 3):
        load(*frames[:count]).run()
    load(*frames[:3], broken(kind, frames[:4])).run(code=3)
    project.run("--accept")
    load(*frames[:4]).run()
    load(*frames).run()


@pytest.mark.long
def test_corrections_do_not_make_a_real_update_look_odd(project):
    first, second = months(2, stay=1)
    project.index(first).run()
    for row in range(6):
        project.change(f"UPDATE t SET a = a + 0.1 WHERE id = '{row}'").run()
    project.load(second).run()


def test_putting_a_typing_error_right_passes_and_making_one_does_not(project):
    project.index(months(1, 60)[0]).change("UPDATE t SET a = a * 100 WHERE id = '7'").run()
    project.change("UPDATE t SET a = a / 100 WHERE id = '7'").run()
    held = project.change("UPDATE t SET b = b * 100 WHERE id = '9'").run(code=3).err
    assert "Look at 9." in held
