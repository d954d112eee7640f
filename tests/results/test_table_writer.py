"""Every stored table against its declaration."""

import math
import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eigenindex.errors import EigenindexError
from eigenindex.results.privacy import withheld
from eigenindex.results.store import placement
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.schemas.tables import TABLES, VIEWS
from eigenindex.schemas.tables.checks import pandera_schema
from eigenindex.sources.scan import spans
from tests.support import OLD_DUCKDB, Project, factor_data, plain_environment

PARTS = [name for name, table in TABLES.items() if not table.query]
REFUSAL = "failed their check, so nothing was published"


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A project that has run a definition with every option."""
    base = factor_data(60, 7).with_columns(
        zone=pl.format("z{}", pl.col("id") % 4), size=1.0 + pl.col("id") % 3, k=pl.col("id") % 3
    )
    noise = np.random.default_rng(1).normal(0, 0.1, (3, 60))
    years = [
        base.with_columns(pl.col(*"abcdefg") + pl.Series(moved), year=year)
        for year, moved in enumerate(noise, 2020)
    ]
    odd, empty = pl.col("id") == 7, pl.col("id") == 8
    frame = pl.concat(years).with_columns(a=pl.col("a") + 9 * odd)
    frame = frame.with_columns(pl.when(~empty).then(pl.col(*"abcde")))
    project = Project(tmp_path_factory.mktemp("everything")).index(
        frame,
        period="year",
        indicators=dict.fromkeys("abcd", "higher") | {"e": {"winsorize": 0.05}, "k": "categorical"},
        pillars={"p": ["a", "b"], "q": ["c", "d", "e", "k"]},
        missing="median",
        score_scale="percent",
        grades={"quantiles": 3, "weight": "size"},
        clusters={"method": "kmeans", "count": 2},
        supplementary=["f"],
        regress="g",
        peer_group="zone",
        rollup={"by": "zone", "weight": "size"},
        fit={"base": [2020, 2021]},
        accumulate=True,
        outcome="g",
        intervals=True,
        sensitivity=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(placement, "INSIDE_MOST_BYTES", 0)
        patch.setattr(spans, "FEWEST_ROWS", 0)
        patch.setattr(spans, "SHORTEST", 1)
        project.run("--start")
    return project


@pytest.fixture
def stored(everything):
    folder = everything.value("SELECT folder FROM _eigenindex.runs")
    return RunTables.in_folder(everything.folder / folder)


def with_last(rows, name, value):
    last = pl.int_range(pl.len()) == pl.len() - 1
    spoilt = pl.when(last).then(pl.lit(value, rows.schema[name])).otherwise(pl.col(name))
    return rows.with_columns(spoilt.alias(name))


def corruptions(table, rows):
    """The name of a column, and the rows with one fault in it."""
    yield "stray", rows.with_columns(stray=1)
    for name in table.without_keys(rows.columns):
        column = table.column(name)
        yield name, rows.with_columns(pl.date(2020, 1, 1).alias(name))
        if column.required and not table.labelled:
            yield name, rows.drop(name)
        wrong = [] if column.nullable else [None]
        if column.values:
            wrong.append("unheard of")
        if column.bounds:
            low, high = column.bounds
            wrong += [value for value in (low - 1, high + 1) if math.isfinite(value)]
            wrong += [math.nan, math.inf, -math.inf] if column.dtype == pl.Float64 else []
        for value in wrong:
            yield name, with_last(rows, name, value)


@pytest.mark.parametrize("part", PARTS)
def test_each_table_is_produced_and_refused_once_corrupted(stored, project, tmp_path, part, beside):
    # The first takes the place of `steps` where there are no categories.
    if part in ("period_pairs", "segments", "observed"):
        years = [factor_data().with_columns(year=year, zone=pl.lit("z")) for year in (1, 2)]
        by = "zone" if part == "segments" else None
        ledger = {"accumulate": True, "fit": "per_period", "missing": "carry_forward"}
        keys = ledger if part == "observed" else {}
        project.index(pl.concat(years), period="year", by=by, **keys).run("--start")
    if part == "scale_ends":
        project.index(factor_data(), method="topsis", frozen=True).run("--refit")
        project.change("UPDATE t SET a = a + 9 WHERE id = 0").accept()
    if project.definition.exists():
        stored = RunTables.in_folder(max(project.folder.glob("*.runs/*")))
    assert stored.has(part), "declared, but no run writes it"
    table, rows, writer = TABLES[part], stored.read(part), TableWriter(tmp_path)
    assert len(rows)
    for name, corrupted in corruptions(table, rows):
        with pytest.raises(EigenindexError, match=f"(?s){REFUSAL}.*{name}"):
            writer.write(part, corrupted)
    assert not list(tmp_path.glob("*.parquet"))
    assert writer.write(part, rows).read(part).equals(rows)


@pytest.mark.parametrize("view", [name for name, table in VIEWS.items() if not table.labelled])
def test_each_view_has_its_declared_columns_and_comments(everything, view):
    table = VIEWS[view]
    rows = everything.sql(f"FROM x_{view}")
    keys = {"row": ["id", "year"], "entity": ["id"], "period": ["year"]}.get(table.grain, [])
    assert rows.columns[: len(keys)] == keys
    own = rows.drop(keys).with_columns(pl.selectors.integer().cast(pl.Int64))
    own = own.with_columns(pl.selectors.by_name("previous_period", require_all=False).cast(str))
    own = own.with_columns(pl.selectors.datetime().dt.convert_time_zone("UTC"))
    hidden = [name for name, column in table.columns.items() if column.hidden]
    pandera_schema(table).remove_columns(hidden).validate(own)
    named = [name for name in own.columns if name in table.columns]
    assert named == [name for name in table.columns if name in named]
    comments = everything.sql(
        "SELECT column_name, comment FROM duckdb_columns() "
        f"WHERE table_name = 'x_{view}' AND comment IS NOT NULL"
    )
    assert dict(comments.rows()) == table.comments(own.columns)


def by_arrow(writer, part, rows):
    return writer.write(part, rows.to_arrow())


def by_batches(writer, part, rows):
    return writer.write_batches(part, (some.to_arrow() for some in rows.iter_slices(50)), 0)


def by_query(writer, part, rows):
    with duckdb.connect() as connection:
        connection.register("given", rows.to_arrow())
        return writer.write_query(part, connection, "FROM given")


@pytest.mark.parametrize("write", [TableWriter.write, by_arrow, by_batches, by_query])
def test_no_way_of_writing_skips_the_check(stored, tmp_path, write):
    rows, writer = stored.read("scores"), TableWriter(tmp_path)
    for part, corrupted in [
        ("scores", with_last(rows, "score", math.nan)),
        ("scores", with_last(rows, "score", None)),
        ("scores", with_last(rows, "percentile", 101)),
        ("scores", with_last(rows, "grade", None)),
        ("scores", rows.with_columns(stray=1)),
        ("scores", rows.drop("k0")),
        ("scorer", pl.DataFrame({"k0": [1], "sql": ["FROM t"]})),
        ("undeclared", rows),
        ("contributions", rows),
    ]:
        with pytest.raises(EigenindexError, match=REFUSAL):
            write(writer, part, corrupted)
    assert write(writer, "scores", rows).read("scores").equals(rows)


def test_withholding_deletes_what_reveals_inputs(stored, tmp_path):
    writer = TableWriter(tmp_path)
    notice = {"level": "warning", "kind": "suspect_cells", "period": "1", "message": "a is 4711"}
    stored |= writer.write("notices", pl.DataFrame([notice | {"facts": "{}"}]))
    stored |= writer.write(
        "wordings", pl.DataFrame({"text": ["a is 4711", "other"], "message": "{}"})
    )
    private = withheld(stored, writer, shows_components=True)
    gone = {
        "inputs",
        "dummies",
        "ranges",
        "steps",
        "sources",
        "changes",
        "sample",
        "totals",
        "cluster_totals",
    }
    assert stored.names() - private.names() == gone
    assert private.read("wordings")["text"].to_list() == ["other"]


def test_the_oldest_duckdb_that_is_promised_reads_every_view_alike(everything):
    if not OLD_DUCKDB.exists():
        pytest.skip("DuckDB 1.4 is not installed; `dev.py test` installs it")
    script = (
        "import duckdb, sys; results = duckdb.connect(sys.argv[1], read_only=True)\n"
        "for view in sys.argv[2:]: results.sql(f'FROM x_{view}').write_parquet(f'{view}.old')\n"
        "print(duckdb.__version__)"
    )
    views = [name for name, table in VIEWS.items() if not table.labelled]
    version = subprocess.check_output(
        [sys.executable, "-c", script, everything.results, *views],
        cwd=everything.folder,
        env=plain_environment() | {"PYTHONPATH": str(OLD_DUCKDB)},
        text=True,
    )
    assert version.startswith("1.4")
    for view in views:
        old = everything.sql(f"FROM read_parquet('{everything.folder / view}.old')")
        assert_frame_equal(old, everything.sql(f"FROM x_{view}"), check_row_order=False)
