"""`checks`: SQL conditions across the columns of a row, validated with all other rules."""

import duckdb
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.errors import InputError
from eigenindex.messages.discretion import discreet
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.sources import relations
from eigenindex.sources.scan import passes, spans
from tests.support import Project, factor_data, stored_text

WITHIN = {"within": "a <= total"}
LENIENT = {"checks": WITHIN, "on_invalid": "exclude", "max_invalid": 0.1}
REASON = "invalid: fails the check 'within'"


def table(*broken):
    """Sixty rows, with a `total` that only a check reads. It is too small in the given rows."""
    total = pl.when(pl.col("id").is_in(broken)).then(4.711).otherwise(100.0)
    return factor_data(60, 3).with_columns(total=total)


def panel():
    months = [
        factor_data(60, 3).with_columns(pl.col("a") + month / 50, month=month, total=100.0)
        for month in range(1, 5)
    ]
    return pl.concat(months)


def problems(frame, **keys):
    with pytest.raises(InputError) as raised:
        eigenindex.fit(frame, **{"entity": "id", "indicators": ["a", "b", "c"]} | keys)
    return raised.value.problems


def excluded(project):
    return project.sql("SELECT id, reason FROM x_excluded ORDER BY id").rows()


def test_every_broken_check_is_reported_with_the_other_problems(project):
    checks = WITHIN | {"holds": "b > 0", "late": "ID < 50"}
    indicators = {"a": "higher", "b": "higher", "c": {"max": 1}}
    said = project.index(table(3, 7), checks=checks, indicators=indicators).refused()
    said = " ".join(said.split())
    assert "The check 'within' (`a <= total`) fails in 2 rows: '3' (a = " in said
    assert "total = 4.711) and '7'" in said
    assert "The check 'late' (`ID < 50`) fails in 10 rows" in said
    assert "'c' is above its `max`" in said
    assert "'holds'" not in said


@pytest.mark.parametrize("large", [False, True])
def test_broken_rows_are_set_aside_and_the_rest_ranked_without_them(
    project, tmp_path, monkeypatch, large
):
    if large:
        monkeypatch.setattr(passes, "REMEMBERED_CELLS", 50)
        monkeypatch.setattr(relations, "PARTITION_ROWS", 16)
    project.index(table(3, 40), **LENIENT).run()
    assert excluded(project) == [(3, REASON), (40, REASON)]
    clean = Project(tmp_path / "clean").index(table().filter(~pl.col("id").is_in([3, 40])))
    clean.run()
    assert_allclose(project.scores(), clean.scores(), atol=1e-12)
    assert "`max_invalid`" in project.load(table(*range(7))).refused()


@pytest.mark.parametrize("gap", [None, float("nan"), -999.0])
def test_a_gap_passes_unless_the_check_asks_for_a_value(gap):
    frame = table()
    frame[5, "total"] = gap
    frame[6, "a"] = gap
    checks = WITHIN | {"positive": "a > 0 AND total < 500"}
    checks |= {"given": "total IS NOT NULL AND a IS NOT NULL"}
    (problem,) = problems(frame, checks=checks, missing_codes=[-999])
    assert "'given'" in problem
    assert "in 2 rows: '5' (total = NULL" in problem


def test_a_check_sees_numbers_in_text_before_any_division_or_transform():
    frame = table(9).with_columns(pl.col("a").cast(pl.String))
    frame[2, "a"] = "n/a"
    indicators = {"a": {"per": "b", "transform": "log"}, "b": "higher", "c": "higher"}
    said = problems(frame, indicators=indicators, checks={"within": "A BETWEEN 2 AND total"})
    assert any("not a number" in problem for problem in said)
    assert any("fails in 1 row: '9'" in problem for problem in said)


def test_a_row_for_which_a_check_cannot_be_computed_fails_it():
    frame = table().with_columns(code=pl.lit("7"))
    frame[4, "code"] = "x"
    (problem,) = problems(frame, checks={"coded": "code::INT > 0 AND code::INT < 9"})
    assert "fails in 1 row: '4' (code = x)" in problem


def test_checks_that_do_not_fit_the_source_are_all_named():
    checks = {"typo": "a < totl", "sum": "a + b", "text": "a < kind", "clock": "a < current_date"}
    said = "\n".join(problems(table().with_columns(kind=pl.lit("x")), checks=checks))
    assert "'typo' cannot be applied without 'totl'" in said
    assert "'total'?" in said
    assert "'sum' gives DOUBLE" in said
    assert "'text' does not fit the types" in said
    assert "'clock' cannot be applied" in said


def test_values_stay_off_a_server_and_out_of_results_that_keep_no_inputs(project):
    (problem,) = problems(table(3), checks=WITHIN)
    assert "The check 'within' (`a <= total`) fails in 1 row." in discreet(problem)
    assert "4.711" not in discreet(problem)
    project.index(table(), checks=WITHIN, keep_inputs=False).run()
    assert "4.711" in project.load(table(3)).refused()
    assert "4.711" not in stored_text(project)


@pytest.mark.parametrize("kind", ["query", "parquet", "long"])
def test_other_kinds_of_source(project, kind):
    frame = table(3).with_columns(zone=pl.lit("north"))
    sources = {
        "query": {"database": "source.duckdb", "query": "FROM t"},
        "parquet": {"parquet": "t.parquet"},
        "long": {
            "database": "source.duckdb",
            "table": "series",
            "long": {"indicator": "variable", "value": "value"},
        },
    }
    frame.write_parquet(project.folder / "t.parquet")
    project.load(frame.unpivot(index=["id", "zone"]), "series")
    checks = {"within": "a <= total AND zone = 'north'"}
    project.index(frame, source=sources[kind], **LENIENT | {"checks": checks}).run()
    assert excluded(project) == [(3, REASON)]


def test_segments(project):
    project.index(table(3).with_columns(zone=pl.col("id") % 2), by="zone", checks=WITHIN)
    assert "'within'" in project.refused()
    project.define(**LENIENT).run()
    assert excluded(project) == [(3, REASON)]


def test_a_broken_row_lends_no_value_to_a_later_gap(project):
    project.index(panel(), period="month", missing="carry_forward", max_age=1, **LENIENT)
    project.change("UPDATE t SET total = 1 WHERE id = 3 AND month = 2")
    project.change("UPDATE t SET b = NULL WHERE id IN (3, 4) AND month = 3")
    project.run()
    assert project.sql("SELECT id, month FROM x_excluded ORDER BY ALL").rows() == [(3, 2), (3, 3)]


def test_a_change_in_a_column_that_only_a_check_reads_is_noticed(project, monkeypatch, beside):
    monkeypatch.setattr(spans, "FEWEST_ROWS", 0)
    monkeypatch.setattr(spans, "SHORTEST", 30)
    monkeypatch.setattr(passes, "REMEMBERED_CELLS", 300)
    project.index(panel(), period="month", fit="per_period", gates="off", **LENIENT).run()
    assert "unchanged" in project.run().out.lower()
    project.change("UPDATE t SET total = 99 WHERE id = 3 AND month = 1").run()
    assert project.value("SELECT max(run_id) FROM x_runs") == 2
    project.change("UPDATE t SET total = 1 WHERE id = 3 AND month = 1").run()
    assert excluded(project) == [(3, REASON)]
    project.change("UPDATE t SET total = 99 WHERE id = 3 AND month = 1").run()
    assert excluded(project) == []


def test_checks_are_no_part_of_a_frozen_or_pinned_model(project, tmp_path):
    project.index(table(3), frozen=True, gates="off").run("--refit")
    project.command("export", "--out", tmp_path / "model.json")
    before = load_definition(project.definition)
    assert load_definition(project.define(checks={}).definition).digest() == before.digest()
    assert load_definition(project.define(**LENIENT).definition).recipe() == before.recipe()
    project.run()
    assert excluded(project) == [(3, REASON)]
    pinned = Project(tmp_path / "pinned")
    pinned.index(table(8), frozen=str(tmp_path / "model.json"), **LENIENT).run()
    assert excluded(pinned) == [(8, REASON)]


def test_the_scorer_treats_a_broken_row_as_a_run_does(project):
    def scores(frame):
        query = project.value("SELECT sql FROM x_scorer")
        with duckdb.connect() as connection:
            connection.register("new_rows", frame.to_arrow())
            return connection.sql(query).pl().sort("id")["score"]

    project.index(table(), checks=WITHIN).run()
    assert_allclose(scores(table()), project.scores())
    with pytest.raises(duckdb.Error, match="fails the check 'within'"):
        scores(table(3))
    project.define(**LENIENT).run()
    assert scores(table(3)).is_null().arg_true().to_list() == [3]


def test_a_saved_index_applies_its_checks_to_new_rows(tmp_path):
    frame = table()
    eigenindex.fit(frame, entity="id", indicators=["a", "b"], **LENIENT).save(tmp_path / "m.json")
    index = eigenindex.load(tmp_path / "m.json")
    assert index.excluded(table(3)).rows() == [(3, REASON)]
