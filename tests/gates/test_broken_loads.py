"""New periods and changed tables that the gates must hold, and those that they must let pass."""

import duckdb
import numpy as np
import polars as pl
import pytest

from eigenindex.model.periods import skips_a_period
from tests.breakages import BREAKAGES, Load
from tests.support import SHARED, Project, invoke

NAMES = list("abcde")


def months(count=6, rows=200, stay=0.96, seed=0):
    """Periods 1, 2, … of customers who change slowly, and of whom a share `stay` remain."""
    generator = np.random.default_rng(seed)
    ids, z, frames = np.arange(rows), generator.normal(size=(rows, 6)), []
    for month in range(1, count + 1):
        new = generator.random(rows) > stay
        ids = np.where(new, np.arange(rows) + rows * month, ids)
        kept = np.where(new, 0, 0.97)[:, None]
        z = kept * z + np.sqrt(1 - kept**2) * generator.normal(size=z.shape)
        x = (z[:, :1] * 0.8 + z[:, 1:] * 0.6) * [1, 1, 3, 9, 0.2] + [10, 10, 20, 70, 2]
        keys = {"id": ids.astype(str), "month": month, "branch": (ids % 12).astype(str)}
        frames.append(pl.DataFrame(keys | dict(zip(NAMES, x.T, strict=True))))
    return frames


def broken(kind, frames):
    load = Load(frames[-1], frames[-2], "id", "branch", NAMES, "a", "b", np.random.default_rng(1))
    return BREAKAGES[kind][1](load)


KEYS = {"period": "month", "peer_group": "branch", "missing": "median"}


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("frozen"))
    project.index(pl.concat(months()[:-1]), **KEYS, frozen=True, keep_inputs=False).run("--refit")
    return project


@pytest.mark.parametrize("kind", BREAKAGES)
def test_a_broken_period_is_held_and_named(frozen, kind):
    frames, gate = months(), BREAKAGES[kind][0]
    frozen.load(pl.concat([*frames[:-1], broken(kind, frames)])).define(gates=None)
    assert f"`gates.{gate}`" in frozen.command("check", code=3).err
    frozen.define(gates={gate: "off"}).command("check")


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "keep_inputs"),
    [
        ("swapped", None),
        *((kind, False) for kind in BREAKAGES if kind not in ("swapped", "period copied")),
    ],
)
def test_a_broken_table_without_periods_is_held(project, kind, keep_inputs):
    frames = months(4 if kind == "column copied" else 2, stay=1)
    project.define(indicators=NAMES, peer_group="branch", missing="median", keep_inputs=keep_inputs)
    for frame in frames[:-1]:
        project.load(frame).run()
    # A constant cannot even be standardized.
    project.load(broken(kind, frames)).command("check", code=2 if kind == "column zeroed" else 3)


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
def test_a_table_of_the_latest_round_passes_once_that_was_accepted(project):
    first, second, third = months(3, stay=0)
    project.index(first).run()
    assert "did the keys change?" in project.load(second).run(code=3).err
    project.run("--accept")
    project.load(third).run()
    assert "`gates.rows_gone`" in project.load(first.head(100)).run(code=3).err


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


@pytest.mark.parametrize(
    ("periods", "skips"),
    [
        ("2000 2005 2010 2020", True),
        ("2000 2005 2020", False),
        ("201910 201911 201912 202001", False),
        ("201910 201911 201912 202002", True),
        ("102019 112019 122019 012020", False),
        ("2019Q2 2019Q3 2019Q4 2020Q1", False),
        ("2019Q2 2019Q3 2019Q4 2020Q2", True),
        ("2019-W50 2019-W51 2019-W52 2020-W01", False),
        ("2019-12-31 2020-01-31 2020-02-29 2020-03-31", False),
        ("2019-12-31 2020-01-31 2020-02-29 2020-04-30", True),
        ("2024-01-01 2024-01-08 2024-01-15 2024-01-29", True),
        ("2024-01-03 2024-01-04 2024-01-05 2024-01-09", False),
        ("20240127 20240128 20240129 20240131", True),
        ("20240129 20240130 20240131 20240201", False),
    ],
)
def test_skipped_periods(periods, skips):
    assert skips_a_period(periods.split()) == skips


@pytest.mark.long
def test_accept_covers_only_what_was_shown(project):
    project.index(months(1, 400)[0]).run()
    project.change("DELETE FROM t WHERE rowid < 99").run(code=3)
    project.change("DELETE FROM t WHERE rowid < 332")
    assert "new or worse since then: 332 of the 400" in project.run("--accept", code=3).err
    assert (
        "`gates.sd_ratio`" in project.change("UPDATE t SET c = c * 50").run("--accept", code=3).err
    )
    project.change("UPDATE t SET d = d + 0.1").run("--accept")
    project.run()
    project.define(indicators=["a", "nothing"]).refused()
    attempts = project.sql("SELECT status, run_id, reasons FROM x_attempts ORDER BY finished_at")
    expected = ["published", "held", "held", "held", "published", "unchanged", "failed"]
    assert attempts["status"].to_list() == expected
    assert attempts["run_id"].to_list() == [1, None, None, None, 2, 2, None]
    assert "99 of the 400" in attempts["reasons"][1]
    assert "no column 'nothing'" in attempts["reasons"][6]


@pytest.mark.long
def test_a_hold_is_remembered_when_it_cannot_be_written(project):
    project.index(months(1, 400)[0], output="own.duckdb")
    duckdb.connect(project.results).close()
    project.run()
    with duckdb.connect(project.results, read_only=True):
        held = project.change("DELETE FROM t WHERE rowid < 99").start()
        assert (held.communicate(), held.returncode)[1] == 3
    assert project.value("SELECT count(*) FROM x_attempts") == 1
    project.change("DELETE FROM t WHERE rowid < 332").run("--accept", code=3)
    assert project.column("SELECT status FROM x_attempts").tolist() == ["published", "held", "held"]
    assert not list(project.folder.glob(".*"))


@pytest.mark.long
def test_accept_covers_neither_the_opposite_fault_nor_more_than_check_showed(project):
    project.index(months(1)[0]).run()
    project.change("UPDATE t SET c = c * 10").run(code=3)
    project.change("UPDATE t SET c = c / 100").run("--accept", code=3)
    project.run("--accept")
    project.change("DELETE FROM t WHERE rowid < 50").command("check", code=3)
    project.change("DELETE FROM t WHERE rowid < 170").run("--accept", code=3)
    assert project.value("SELECT count(*) FROM x_attempts WHERE status = 'checked'") == 0


@pytest.mark.parametrize(("length", "start"), [(1, 4), (3, 3)])
def test_an_old_table_is_no_rolling_window(project, length, start):
    frames = months(6, 60)
    project.index(pl.concat(frames[start : start + length]), **KEYS).run()
    assert "Is this an old table?" in project.load(pl.concat(frames[:length])).run(code=3).err


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (
            "SELECT * REPLACE (2025 AS month) FROM t WHERE month = 2022 OFFSET 1",
            "repeats period 2022",
        ),
        ("SELECT * REPLACE (25 AS month) FROM late", "25 is not written like 2021"),
        ("SELECT * REPLACE (if(rowid < 4, 0, a) AS a) FROM late", "`gates.zeros`"),
    ],
)
def test_small_breaks_of_a_new_year(project, new, expected):
    *frames, late = (frame.with_columns(pl.col("month") + 2020) for frame in months(5))
    project.index(pl.concat(frames), **KEYS).run()
    assert expected in project.load(late, "late").change(f"INSERT INTO t {new}").run(code=3).err


def test_a_first_run_warns_of_a_broken_latest_period(project):
    frames = months()
    project.index(pl.concat([*frames[:-1], broken("swapped", frames)]), **KEYS)
    assert "The latest period is unlike the earlier ones. 'a' and 'b'" in project.run().out


def test_a_window_of_named_quarters_rolls_only_forward(project):
    names = ["Q2 2020", "Q3 2020", "Q4 2020", "Q1 2021", "Q2 2021"]
    frames = [
        f.with_columns(month=pl.lit(name)) for f, name in zip(months(5, 60), names, strict=True)
    ]
    project.index(pl.concat(frames[1:4]), **KEYS).run()
    assert "`gates.rows_gone`" in project.load(pl.concat(frames[:3])).run(code=3).err
    project.load(pl.concat(frames[2:])).run()
