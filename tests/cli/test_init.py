"""`eigenindex init`: its options, the files that it writes, and that the proposal runs."""

import json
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
from tests.importing.drafting.regions import NAMES, directions, drafted, regions
from tests.support import DATA, invoke


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_columns_named_become_the_indicators():
    frame = regions().with_columns(d=pl.col("a") ** 3, rank=pl.col("a").rank("min"))
    definition, text, _ = drafted(frame, higher=["A"], lower=["rank"], free=["c"])
    assert directions(definition) == {"a": "higher", "c": "free", "rank": "lower"}
    assert "# d: unset  # not chosen" in text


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
