"""Reading a table, and writing results that equal a run's and harm nothing."""

import duckdb
import polars as pl
import pytest

import eigenindex
from eigenindex.api import databases
from eigenindex.api.databases import load_table, write_results
from eigenindex.api.fitting import fit_components, rank_entities, standardize, validate_table
from tests.api.recipes import PLAIN, RECIPES, assert_same_rows, published, table
from tests.support import holding, posix_only


@pytest.fixture(scope="module")
def ranked():
    """An index and its scores."""
    index = eigenindex.fit(table(), entity="id", indicators=PLAIN)
    return index, index.rank(table())


def contents(database):
    """The rows of each table and view."""
    with duckdb.connect(database, read_only=True) as connection:
        names = [name for (name,) in connection.sql("SHOW TABLES").fetchall()]
        return {name: connection.sql(f'FROM "{name}"').fetchall() for name in names}


def described(database, relation):
    query = "SELECT column_name, data_type, comment FROM duckdb_columns() WHERE table_name = ?"
    with duckdb.connect(database, read_only=True) as connection:
        return connection.sql(f"{query} ORDER BY column_index", params=[relation]).fetchall()


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_steps_write_what_a_run_publishes(project, recipe):
    keys = RECIPES[recipe]
    published(project, table(keys), keys)
    settings = eigenindex.Settings(entity="id", **keys)
    rows = validate_table(load_table(project.source, "t"), settings)
    index = fit_components(standardize(rows, settings))
    marts = project.folder / "marts.duckdb"
    names = write_results(index, rank_entities(index, rows), marts, name="x")

    assert {"x_scores", "x_weights", "x_loadings", "x_components", "x_notices"} <= set(names)
    assert contents(marts).keys() == set(names)
    for name in names:
        assert described(marts, name) == described(project.results, name)
        ours = load_table(marts, name)
        view = project.sql(f"FROM {name}")
        if name == "x_diagnostics":  # a run adds the figures of its analyses
            view = view.join(ours, "statistic", "semi")
        if name != "x_notices":
            assert_same_rows(ours, view)


def test_a_table_is_found_as_a_run_finds_it(project):
    project.load(table()).change('CREATE SCHEMA s; CREATE VIEW s."a.b" AS SELECT 1 AS one')
    assert load_table(project.source, "T").equals(table())
    assert load_table(project.source, "s.a.b").rows() == [(1,)]
    project.change("CREATE TABLE gone AS SELECT 1; CREATE VIEW v AS FROM gone; DROP TABLE gone")
    for database, name, said in [
        (project.source, "t; DROP TABLE t", "no table or view"),
        (project.source, "v", "Cannot read"),
        (project.folder / "absent.duckdb", "t", "no database"),
    ]:
        with pytest.raises(eigenindex.InputError, match=said):
            load_table(database, name)
    assert [file.name for file in project.folder.iterdir()] == ["source.duckdb"]


def test_writing_again_replaces_its_own_tables_and_no_others(project, ranked):
    project.load(table())
    with_pillars = eigenindex.fit(table(), entity="id", **RECIPES["segments"])
    write_results(with_pillars, with_pillars.rank(table()), project.source, name="X")
    project.change("ALTER TABLE x_weights RENAME TO kept; CREATE TABLE x_grades AS SELECT 1")
    names = write_results(*ranked, project.source, name="x")
    assert contents(project.source).keys() == {*names, "t", "kept", "x_grades"}
    assert "x_pillars" not in names


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_a_name_that_is_taken_stops_everything(project, ranked, kind):
    write_results(*ranked, project.source, name="x")
    project.change(f"DROP TABLE x_loadings; CREATE {kind} X_Loadings AS SELECT 1")
    before = contents(project.source)
    with pytest.raises(eigenindex.InputError, match="'X_Loadings' that `write_results` did not"):
        write_results(ranked[0], ranked[1].head(3), project.source, name="x")
    assert contents(project.source) == before


def test_a_fault_half_way_leaves_things_as_they_were(project, ranked, monkeypatch):
    write_results(*ranked, project.source, name="x")
    before = contents(project.source)
    create = databases._create_table

    def fill_the_disk(connection, name, table, casts):
        if table.view == "loadings":
            raise OSError("No space left on device")
        return create(connection, name, table, casts)

    monkeypatch.setattr(databases, "_create_table", fill_the_disk)
    for database in (project.source, project.folder / "new.duckdb"):
        with pytest.raises(eigenindex.EigenindexError, match="No space"):
            write_results(ranked[0], ranked[1].head(3), database, name="x")
    assert contents(project.source) == before
    assert [file.name for file in project.folder.iterdir()] == ["source.duckdb"]


def test_a_scheduled_index_and_written_results_leave_each_other_alone(project, ranked):
    project.index(table(), indicators=PLAIN).run()
    before = project.results.read_bytes()
    with pytest.raises(eigenindex.InputError, match="results of scheduled runs"):
        write_results(*ranked, project.results, name="other")
    assert project.results.read_bytes() == before

    project.define(output="source.duckdb").run()
    with pytest.raises(eigenindex.InputError, match="A scheduled index publishes"):
        write_results(*ranked, project.source, name="X")
    write_results(*ranked, project.source, name="other")
    project.run("--force")
    assert "did not create" in project.define(name="other").refused()
    assert load_table(project.source, "other_scores").drop("run_id").equals(ranked[1])


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda scores: scores.with_columns(rank=pl.col("rank") - 1), "'rank' in 1 case"),
        (lambda scores: scores.with_columns(score=float("nan")), "'score'"),
        (lambda scores: scores.drop("percentile"), "percentile"),
        (lambda scores: scores.drop("id"), "no column 'id'"),
        (lambda scores: pl.concat([scores, scores.head(2)]), "uniqueness"),
    ],
)
def test_scores_that_are_no_ranking_are_not_written(tmp_path, ranked, spoil, said):
    with pytest.raises(eigenindex.InputError, match=said):
        write_results(ranked[0], spoil(ranked[1]), tmp_path / "m.duckdb", name="x")
    assert not list(tmp_path.iterdir())


def test_segments_with_outer_spaces_are_named_alike_in_all_tables(tmp_path):
    rows = table().with_columns(zone=pl.format("{} ", "zone"))
    index = eigenindex.fit(rows, entity="id", by="zone", indicators=PLAIN)
    write_results(index, index.rank(rows), tmp_path / "m.duckdb", name="x")
    for name in ("x_scores", "x_weights"):
        assert set(load_table(tmp_path / "m.duckdb", name)["zone"]) == {"9", "10", "11"}


def test_odd_names_stay_names(tmp_path):
    rows = table().rename({"id": "*", "zone": "Indicator"})
    index = eigenindex.fit(rows, entity="*", by="indicator", indicators=PLAIN)
    name = "a\"; DROP 'b"
    write_results(index, index.rank(rows), tmp_path / "main.duckdb", name=name)
    weights = load_table(tmp_path / "main.duckdb", f"{name}_weights")
    assert weights.columns[:2] == ["Indicator", "weights_indicator"]
    assert load_table(tmp_path / "main.duckdb", f"{name}_scores").columns[:2] == ["Indicator", "*"]


@posix_only
def test_a_new_file_is_its_owners_and_an_old_one_keeps_its_mode(tmp_path, ranked):
    marts = tmp_path / "marts" / "m.duckdb"
    write_results(*ranked, marts, name="x")
    assert marts.stat().st_mode & 0o777 == 0o600
    marts.chmod(0o640)
    write_results(*ranked, marts, name="x")
    assert marts.stat().st_mode & 0o777 == 0o640


def test_a_locked_file_is_waited_for_only_so_long(project, ranked):
    project.load(table())
    with holding(project.source, "write"):
        with pytest.raises(eigenindex.LockedError):
            load_table(project.source, "t", lock_timeout=0)
        with pytest.raises(eigenindex.LockedError):
            write_results(*ranked, project.source, name="x", lock_timeout=0)
