"""`eigenindex init`: what it proposes, and that the proposal runs."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
import yaml
from jsonschema import validate

from eigenindex.cli.init import init
from eigenindex.errors import InputError
from eigenindex.importing import databases
from eigenindex.schemas.definition.loading import load_definition
from tests.support import DATA, invoke

NAMES = [f"Region {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def regions(seed=0):
    """Twenty regions in which `a`, `b` and `c` rise together."""
    generator = np.random.default_rng(seed)
    level = generator.normal(size=20)
    values = {name: (10 + level + generator.normal(0, 0.3, 20)).round(2) for name in "abc"}
    return pl.DataFrame({"region": NAMES, **values})


def panel():
    return pl.concat(regions(year).with_columns(year=year) for year in (2019, 2020, 2021))


def blank(column, where):
    return pl.when(~where).then(pl.col(column)).alias(column)


def drafted(frame, **options):
    """The definition for a table, its text, and the rows that its source gives."""
    frame.write_csv("data.csv")
    init([Path("data.csv")], **options or {"rest": "higher"})
    text = Path("data.yaml").read_text(encoding="utf-8")
    validate(yaml.safe_load(text), json.loads(Path("eigenindex.schema.json").read_text()))
    definition = load_definition("data.yaml")
    source = definition.source
    with duckdb.connect(str(source.database), read_only=True) as connection:
        return definition, text, connection.sql(source.query or f"FROM {source.table}").pl()


def directions(definition):
    return {name: one.direction for name, one in definition.indicators.items()}


def test_codes_constants_and_ranks_are_left_out():
    definition, text, _ = drafted(
        regions().select(
            pl.int_range(1, 21).alias("n"),
            pl.int_range(110, 310, 10).alias("area_code"),
            pl.int_range(20).cast(pl.String).str.zfill(3).alias("postal"),
            pl.all(),
            unit=1,
            rank=pl.col("a").rank("min"),
        )
    )
    assert (definition.entity, definition.period) == (("region",), None)
    assert directions(definition) == dict.fromkeys("abc", "higher")
    assert "# area_code: unset  # a code" in text
    assert "# unit: unset  # the same value in every row" in text


def test_the_columns_named_become_the_indicators():
    frame = regions().with_columns(d=pl.col("a") ** 2, rank=pl.col("a").rank("min"))
    definition, text, _ = drafted(frame, higher=["A"], lower=["rank"], free=["c"])
    assert directions(definition) == {"a": "higher", "c": "free", "rank": "lower"}
    assert "# d: unset  # not chosen" in text


def test_a_named_column_stays_whatever_its_gaps():
    frame = regions().with_columns(blank("b", pl.int_range(20) > 13))
    definition, _, _ = drafted(frame, lower=["b"], rest="higher")
    assert directions(definition) == {"a": "higher", "b": "lower", "c": "higher"}
    assert definition.max_excluded == 0.35


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--higher", "aa", "--rest", "free"], "no column 'aa' in the table. Did you mean 'a'?"),
        (["--higher", "a", "--lower", "a"], "named by both --higher and --lower"),
        (["--higher", "region", "--rest", "free"], "'region' has none"),
        (["--higher", "a"], "--rest takes all"),
    ],
)
def test_directions_that_cannot_be_followed(options, expected):
    regions().write_csv("data.csv")
    outcome = invoke("init", "data.csv", *options)
    assert (outcome.code, expected in outcome.err) == (2, True), outcome.err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_what_was_not_said_is_unset_and_refused():
    assert "No direction is set for 'Murder'" in invoke("init", DATA / "usarrests.csv").out
    path = Path("usarrests.yaml")
    text = path.read_text()
    validate(yaml.safe_load(text), json.loads(Path("eigenindex.schema.json").read_text()))
    line = text.splitlines().index("  Murder: unset") + 1
    outcome = invoke("run", path)
    assert (outcome.code, f"'Murder' (line {line})" in outcome.err) == (2, True)
    path.write_text(text.replace("  UrbanPop: unset\n", "").replace(": unset", ": lower"))
    assert "1   North Dakota" in invoke("run", path).out


def at_terminal(typed, *arguments):
    """What `init` shows to somebody who types this."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "eigenindex", "init", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0, shown
    return shown


@pytest.mark.long
def test_a_terminal_is_asked_about_the_shape_and_about_suspected_rows():
    values = regions().drop("region").to_numpy().T * [[1000], [1], [30]]
    rows = pl.DataFrame(values.round(1), NAMES, orient="row")
    rows = rows.with_columns(Italia=pl.mean_horizontal(pl.all()).round(1))
    rows.select(pl.Series("item", list("abc")), pl.all()).write_csv("data.csv")
    shown = at_terminal(b"3\n1\n\nd\n", "data.csv", "--rest", "free")
    assert b"Type a number from 1 to 2" in shown
    assert b"Type d or k" in shown
    definition = load_definition("data.yaml")
    assert list(definition.indicators) == list("abc")
    assert "NOT IN ('Italia')" in definition.source.query


def test_a_terminal_is_asked():
    shown = at_terminal(b"what\nlower\nx\nall f\n", DATA / "usarrests.csv")
    assert b"highest: Georgia (17.4)" in shown
    assert b"'what' is no answer" in shown
    expected = {"Murder": "lower", "UrbanPop": "free", "Rape": "free"}
    assert directions(load_definition("usarrests.yaml")) == expected


@pytest.mark.parametrize(
    ("name", "summary"), [("全  国", "mean"), ("World", "mean"), ("L'Union", "sum")]
)
def test_a_total_stays_in_the_table_but_is_not_ranked(name, summary):
    total = getattr(regions(), summary)().with_columns(region=pl.lit(name))
    _, text, rows = drafted(pl.concat([total, regions()]))
    assert rows["region"].to_list() == NAMES
    assert f"The query leaves out '{name.replace('  ', '')}'" in text
    assert databases.profile_table(Path("data.duckdb"), None).rows == 21


def test_a_panel():
    definition, _, _ = drafted(panel())
    assert (definition.entity, definition.period) == (("region",), "year")
    assert list(definition.indicators) == ["a", "b", "c"]


def test_two_columns_may_name_a_row():
    places = {"state": pl.int_range(20) // 5, "county": pl.int_range(20) % 5}
    frame = regions().select(
        *(pl.format("place {}", number).alias(name) for name, number in places.items()), "a", "b"
    )
    assert drafted(frame)[0].entity == ("state", "county")


def test_rows_without_names_are_numbered():
    definition, _, rows = drafted(regions().drop("region"))
    assert rows[definition.entity[0]].to_list() == list(range(1, 21))
    assert list(definition.indicators) == ["a", "b", "c"]


def test_a_repeated_entity_is_named_not_dodged(capsys):
    frame = regions().with_columns(
        pl.col("region").replace("Region B", "Region A"), capital="Town of " + pl.col("region")
    )
    assert drafted(frame)[0].entity == ("region",)
    assert "several rows share 'Region A'" in capsys.readouterr().out


def test_a_key_named_like_a_result_is_renamed():
    definition, _, rows = drafted(regions().rename({"region": "score"}))
    assert rows[definition.entity[0]].to_list() == NAMES
    assert definition.entity == ("score_name",)


def test_a_column_with_many_gaps_is_left_out_and_one_with_few_stays():
    row = pl.int_range(20)
    definition, text, _ = drafted(regions().with_columns(blank("a", row < 2), blank("b", row > 9)))
    assert list(definition.indicators) == ["a", "c"]
    assert "# b: unset  # missing in 10 of 20 rows" in text
    assert "Unranked for a gap: 2 of 20 rows" in text


def test_an_empty_period_is_left_out():
    early = pl.col("year") == 2019
    definition, _, rows = drafted(panel().with_columns(blank("a", early), blank("b", early)))
    assert list(definition.indicators) == ["a", "b", "c"]
    assert set(rows["year"]) == {2020, 2021}


def test_gaps_everywhere_raise_the_allowance():
    row = pl.int_range(20)
    definition, _, _ = drafted(regions().with_columns(blank(name, row < 6) for name in "abc"))
    assert definition.max_excluded == 0.35


def test_a_row_per_indicator_is_read_as_long():
    definition, _, _ = drafted(panel().unpivot(index=["region", "year"], variable_name="indicator"))
    assert definition.source.long.model_dump() == {"indicator": "indicator", "value": "value"}
    assert definition.keys == ("region", "year")
    assert list(definition.indicators) == ["a", "b", "c"]


def test_a_name_typed_differently_in_one_row_is_the_same_name():
    long = panel().unpivot(index=["region", "year"], variable_name="indicator")
    long = long.with_columns(indicator="Share of " + pl.col("indicator"))
    typed = long.clone()
    typed[0, "region"], typed[1, "indicator"] = "REGION  A", "Ｓhare of a."
    _, text, rows = drafted(typed)
    assert rows.equals(long)
    assert "The query reads 'REGION  A' as 'Region A'" in text


def test_names_stay_text_in_yaml_and_sql():
    names = {"region": 'it\'s "x": [y]', "a": "no # 1", "b": "*", "c": "2020"}
    total = regions().sum().with_columns(region=pl.lit("all\nof 'us'"))
    definition, _, rows = drafted(pl.concat([regions(), total]).rename(names))
    assert [*definition.entity, *definition.indicators] == list(names.values())
    assert rows.height == 20


def test_a_table_that_cannot_be_ranked_leaves_nothing_behind():
    with pytest.raises(InputError, match="needs 2 or more indicators"):
        drafted(regions().select("region", "a", b=1))
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_nothing_is_overwritten(capsys):
    drafted(regions())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match="never overwrites"):
        init([Path("data.csv")])
    init([Path("data.duckdb")], name="second")
    assert {path: path.read_bytes() for path in before} == before
    assert "definition: second.yaml" in capsys.readouterr().out
    Path("data.yaml").unlink()
    with pytest.raises(InputError, match="has a table 'data' already"):
        init([Path("data.csv")])


def test_the_prefect_project():
    regions().write_csv("data.csv")
    init([Path("data.csv")], folder=Path("my project"), rest="higher")
    project = yaml.safe_load(Path("my project/prefect.yaml").read_text())
    directory = project["pull"][0]["prefect.deployments.steps.set_working_directory"]["directory"]
    (deployment,) = project["deployments"]
    assert Path(directory).is_absolute()
    definition = load_definition(Path(directory, deployment["parameters"]["definition"]))
    assert definition.source.database.is_file()
    assert deployment["entrypoint"] == "eigenindex.flows.index:run_index"
    assert (deployment["work_pool"], deployment["concurrency_limit"]) == ({"name": "local"}, 1)


def test_a_database_with_several_tables(monkeypatch):
    with duckdb.connect("store.db") as connection:
        connection.register("frame", regions().to_arrow())
        connection.execute("CREATE SCHEMA raw; CREATE TABLE other (x INT)")
        connection.execute(
            "CREATE TABLE raw.t AS SELECT region, a::DECIMAL(9, 2) AS a, b, [c] AS c FROM frame"
        )
    with pytest.raises(InputError, match=r"'other' and 'raw\.t'\. Choose one with --table"):
        init([Path("store.db")])
    monkeypatch.setattr(databases, "MOST_CELLS", 60)
    init([Path("store.db")], table="RAW.t", rest="higher")
    definition = load_definition("t.yaml")
    assert (definition.source.table, list(definition.indicators)) == ("raw.t", ["a", "b"])
    assert "a random 15 of the 20 rows" in Path("t.yaml").read_text()


@pytest.mark.long
def test_a_yearbook_file_is_ranked_with_no_editor():
    names = {"region": "地区", "a": "地区生产总值", "b": "居民消费价格指数", "c": "固定资产投资"}
    frame = regions().with_columns(b=-pl.col("b"))
    total = frame.sum().with_columns(region=pl.lit("全国"))
    text = "各地区主要经济指标\n" + pl.concat([total, frame]).rename(names).write_csv()
    Path("年鉴.csv").write_bytes(text.encode("gbk"))
    for arguments in (
        ["init", "年鉴.csv", "--lower", "居民消费价格指数", "--rest", "higher"],
        ["run", "年鉴.yaml"],
    ):
        done = subprocess.run([sys.executable, "-m", "eigenindex", *arguments], capture_output=True)
        assert done.returncode == 0, done.stderr
    with duckdb.connect("年鉴_results.duckdb", read_only=True) as connection:
        ranked = connection.sql("SELECT 地区 FROM 年鉴_scores ORDER BY rank").pl()["地区"]
    values = frame.drop("region").to_numpy()
    z = (values - values.mean(axis=0)) / values.std(axis=0)
    first = np.linalg.svd(z)[2][0]
    assert ranked.to_list() == [NAMES[row] for row in np.argsort(-z @ first * np.sign(first[0]))]
