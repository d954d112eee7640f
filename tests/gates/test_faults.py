"""What a fault does to the ranking decides whether it holds the run, and its reason says so."""

import re

import numpy as np
import polars as pl
import pytest

from tests.gates.samples import NAMES, months
from tests.support import Project, stored_text

WILD = "UPDATE t SET a = 123.456 WHERE month = 6 AND id = '7'"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("published"))
    project.index(pl.concat(months(5, stay=1)), period="month", frozen=True).run("--refit")
    return project


@pytest.fixture
def grown(published):
    return published.load(pl.concat(months(6, stay=1))).define(gates=None)


def test_a_reason_gives_the_figure_the_usual_one_the_harm_and_the_rows(grown):
    before = grown.change(WILD).sql("SELECT rank FROM x_scores WHERE month = 5 AND id = '7'").item()
    held = grown.command("check", code=3).err
    assert re.search(r"'a' .* in period 6.*; up to [\d.]+ is usual", held)
    places = int(re.search(r"by up to about (\d+) places of 200", held)[1])
    assert places == pytest.approx(before - 1, abs=20)
    assert "Look at 7." in held
    assert "The values there: 123.456 (before " in held


def test_rows_and_their_values_are_shown_but_never_stored(project):
    project.index(pl.concat(months(6, stay=1)), period="month", keep_inputs=False).change(WILD)
    assert "123.456" in project.run(code=3).err
    project.run("--accept")
    assert "For one entity, 'a'" in project.value("SELECT accepted FROM x_runs")
    assert "Look at" not in stored_text(project)
    assert "123.4" not in stored_text(project)


@pytest.mark.long
def test_an_oddity_that_moves_no_rank_is_a_note(project):
    weights = {name: {"weight": 1000 if name != "a" else 1} for name in NAMES}
    keys = {"period": "month", "method": "given_weights", "indicators": weights, "frozen": True}
    project.index(pl.concat(months(5, stay=1)), **keys).run("--refit")
    project.load(pl.concat(months(6, stay=1))).change("UPDATE t SET a = -a WHERE month = 6")
    assert "Unusual, but it hardly moves the ranking: 'a' is negative" in project.run().out
    assert "Look at" in stored_text(project)
    project.define(keep_inputs=False).run()
    assert "Look at" not in stored_text(project)


def test_sensitivity_makes_all_of_it_stricter_or_looser(grown):
    for change, sensitivity, code in [(4, 1, 0), (4, 10, 3), (15, 1, 3), (15, 0.1, 0)]:
        grown.load(pl.concat(months(6, stay=1))).define(gates={"sensitivity": sensitivity})
        grown.change(f"UPDATE t SET a = a + {change} WHERE month = 6 AND id = '7'")
        grown.command("check", code=code)


@pytest.mark.parametrize(
    ("change", "gate", "passing", "holding"),
    [
        ("UPDATE t SET a = a * 10 WHERE month = 6", "sd_ratio", 20, 5),
        ("UPDATE t SET a = a + 0.2 WHERE month = 6", "shift", 1, 0.1),
        ("UPDATE t SET a = 0 WHERE month = 6 AND rowid % 5 = 0", "zeros", 0.25, 0.1),
        ("DELETE FROM t WHERE month = 6 AND rowid % 4 = 0", "new_period_rows", 0.7, 0.8),
        ("UPDATE t SET id = id || 'x' WHERE month = 6 AND rowid % 2 = 0", "new_keys", 0.4, 0.6),
    ],
)
@pytest.mark.long
def test_a_number_is_a_fixed_limit(grown, change, gate, passing, holding):
    grown.change(change).define(gates={gate: passing}).command("check")
    held = grown.define(gates={gate: holding}).command("check", code=3).err
    assert f"past the limit of {holding} (`gates.{gate}`)" in held


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Many more customers than the sample has, with nothing kept of their values."""
    project = Project(tmp_path_factory.mktemp("large"))
    frames = months(5, 100_000, stay=1)
    keys = {"period": "month", "missing": "median", "keep_inputs": False, "frozen": True}
    project.index(pl.concat(frames[:4]), **keys).run("--refit")
    return project, frames


@pytest.mark.long
def test_a_large_table_passes(large):
    project, frames = large
    project.load(pl.concat(frames)).command("check")


@pytest.mark.long
@pytest.mark.parametrize("value", [0, -pl.col("a"), None, pl.col("a") / 1000, pl.col("a") * 10])
def test_a_few_bad_values_among_many_rows_are_found(large, value):
    project, frames = large
    is_bad = pl.col("id").is_in([str(row) for row in range(500, 508)])
    last = frames[-1].with_columns(a=pl.when(is_bad).then(value).otherwise("a"))
    held = project.load(pl.concat([*frames[:-1], last])).command("check", code=3).err
    assert re.search(r"'a' .* Look at 50\d, 50\d and 50\d\.", held)


@pytest.mark.long
def test_a_few_rows_with_plausible_values_of_others_are_found(large):
    project, frames = large
    order = np.arange(100_000)
    order[500:560] = order[500:560][::-1]
    last = frames[-1].with_columns(pl.col(NAMES).gather(order))
    held = project.load(pl.concat([*frames[:-1], last])).command("check", code=3).err
    assert re.search(r"moved by over half of the ranking .* Look at 5\d\d, 5\d\d and 5\d\d", held)


def test_one_wild_value_is_not_taken_for_a_new_unit(grown):
    grown.change("UPDATE t SET a = a * 100 WHERE month = 6 AND id = '7'")
    assert "Look at 7." in grown.define(gates={"sd_ratio": "off"}).command("check", code=3).err


def test_two_rows_with_each_other_s_values_are_named(grown):
    lowest, highest = grown.sql("SELECT arg_min(id, score), arg_max(id, score) FROM x_scores").row(
        0
    )
    other = f"if(id = '{lowest}', '{highest}', '{lowest}')"
    grown.change(f"UPDATE t SET id = {other} WHERE month = 6 AND id IN ('{lowest}', '{highest}')")
    held = grown.command("check", code=3).err
    assert "`gates.wrong_keys`" in held
    assert re.search(f"Look at ({lowest} and {highest}|{highest} and {lowest})", held)


def test_twins_among_the_old_entities_are_weighed_by_their_values(grown):
    last = months(6, stay=1)[-1]
    newcomer = last.head(1).with_columns(pl.col(NAMES) * 1.01, id=pl.lit("new"))
    source = pl.when(pl.int_range(pl.len()) < 20).then(pl.int_range(pl.len()) + 100)
    twinned = last.with_columns(pl.col(NAMES).gather(source.otherwise(pl.int_range(pl.len()))))
    grown.load(pl.concat([*months(5, stay=1), twinned, newcomer]))
    held = grown.command("check", code=3).err
    assert "extra_rows" not in held
    assert int(re.search(r"very same values .* by up to about (\d+) places", held)[1]) > 50
