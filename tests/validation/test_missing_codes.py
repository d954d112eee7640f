"""Numbers that stand for "missing", in `run`, `import` and `init`."""

import re

import duckdb
import numpy as np
import polars as pl
import pytest
import yaml
from numpy.testing import assert_allclose

from eigenindex.importing.cells.missing_codes import suspects_in
from eigenindex.sources.scan.passes import Passes
from tests.pipeline.test_time import panel
from tests.support import SHARED, factor_data, invoke, shared

PERCENT, RATINGS = list(np.linspace(2.5, 96.5, 40)), [1, 2, 3, 4, 5] * 6
INCOME, BALANCE = list(range(20_000, 90_000, 1_700)), [-40, -3, 8, 70, 900, 52_000]


@pytest.mark.parametrize(
    ("rest", "added", "codes"),
    [
        (PERCENT, [-999], [-999]),
        (PERCENT, [-99, 9999], [-99, 9999]),
        (PERCENT, [-9, -9, -8888], [-8888, -9]),
        (PERCENT, [999.9], [999.9]),
        (RATINGS, [-9], [-9]),
        (RATINGS, [99.9], [99.9]),
        ([0, 1] * 9, [9], [9]),
        (INCOME, [-1], [-1]),
        ([0, 1] * 9, [-1, -1], []),
        (RATINGS, [98, 99, 99], [98, 99]),
        (INCOME, [-666666666], [-666666666]),
        (INCOME, [-999], [-999]),
        (INCOME, [9999999], [9999999]),
        (BALANCE, [-9999], [-9999]),
        (PERCENT, [97, 98, 99], []),
        (list(range(700, 990, 10)), [999], []),
        (list(range(1100, 3000, 50)), [999], []),
        (list(range(-7, 12)), [-9], []),
        (list(range(-900, 900, 40)), [-999], []),
        (RATINGS, [1234], []),
    ],
)
def test_what_looks_like_a_code(rest, added, codes):
    found = suspects_in(pl.Series([*rest, *added], dtype=pl.Float64, strict=False))
    assert [one.code for one in found] == codes


def coded(frame, code=-999, name="b"):
    return frame.with_columns(
        pl.when(pl.col("id").is_in([3, 7])).then(code).otherwise(name).alias(name)
    )


def test_a_code_stops_a_run_until_it_is_declared(project):
    project.index(coded(factor_data(), None), missing="median", name="gaps").run()
    expected = project.column("SELECT score FROM gaps_scores ORDER BY id")
    message = project.index(coded(factor_data()), name="x").refused()
    for part in ("'b' is -999 in 2 rows ('3' and '7')", "missing_codes: [-999]}`"):
        assert part in message
    project.define(missing_codes=[-999]).run()
    assert_allclose(project.scores(), expected, atol=1e-12)
    with duckdb.connect(project.source, read_only=True) as connection:
        connection.execute("CREATE TEMP VIEW new_rows AS FROM t")
        scored = connection.sql(project.value("FROM x_scorer")).pl().sort("id")
    assert_allclose(scored["score"], expected, atol=1e-9)


@pytest.mark.parametrize("name", ["b", "pay: 'net', 净"])
def test_the_advice_is_for_one_column_and_works_when_pasted(project, name):
    frame = coded(factor_data(), 9999).with_columns(c=pl.col("c").rank() + 9970)
    frame[9, "b"] = -999
    frame[10, "b"] = -77
    own = {"target": [1, 2], "winsorize": None, "label": "B"}
    indicators = {"a": "free", name: own, "c": "free"}
    project.index(frame.rename({"b": name}), indicators=indicators, missing_codes=[-77])
    advised = set(re.findall("write the indicator as `(.*?)`", project.refused()))
    assert len(advised) == 1
    project.define(indicators=indicators | yaml.safe_load(advised.pop())).run()
    # The row in which c is really 9999 is ranked.
    assert sorted(project.column("SELECT id FROM x_excluded")) == [3, 7, 9, 10]
    assert project.value("SELECT count(target_high) FROM x_indicators WHERE label = 'B'") == 1


def test_the_advice_for_a_column_that_is_no_indicator_works_when_pasted(project):
    project.index(coded(factor_data()), indicators=["a", "c"], supplementary="b")
    (query,) = re.findall("`(SELECT .*?)…`", project.refused())
    project.define(source={"database": "source.duckdb", "query": f"{query} t"}).run()


def test_another_code_still_stops_and_a_real_value_can_be_vouched_for(project):
    frame = coded(coded(factor_data()), 9999, "c")
    project.index(frame, missing_codes=-999, indicators=dict.fromkeys("abc", "free"))
    assert "`max: 9999`" in project.refused()
    for own in ({"max": 9999}, {"missing_codes": []}):
        project.define(indicators={"a": "free", "b": "free", "c": own}).command("check")


@pytest.mark.parametrize("kind", ["FLOAT", "VARCHAR", "DECIMAL(9, 3)"])
def test_a_code_in_any_type_is_carried_over(project, kind):
    frame = panel().with_columns(b=pl.when(id=3, year=2021).then(-999.9).otherwise("b"))
    project.index(frame, period="year", missing="carry_forward")
    assert (
        "'b' is -999.9 in 1 row" in project.change(f"ALTER TABLE t ALTER b TYPE {kind}").refused()
    )
    assert "Filled 1 cell" in project.define(missing_codes=[-999.9]).run().out


def test_declaring_a_code_keeps_a_frozen_model(project):
    project.index(factor_data(), frozen=True).run("--refit")
    out = project.load(coded(factor_data())).define(missing_codes=[-999]).run().out
    assert "58 rows ranked" in out
    assert "frozen in run 1" in out


def test_a_clean_table_with_99_in_it_takes_no_extra_pass(project, monkeypatch):
    passes, scan = [], Passes._results
    monkeypatch.setattr(Passes, "_results", lambda *a, **k: passes.append(1) or scan(*a, **k))
    project.index(factor_data().with_columns(a=pl.col("a").rank() + 39)).run()
    assert len(passes) == 2


@pytest.mark.long
def test_import_stops_and_has_two_ways_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    coded(factor_data(), -999.0).with_columns(id=pl.format("r{}", "id")).write_csv("t.csv")
    outcome = invoke("import", "t.csv")
    assert outcome.code == 2
    assert "'b' is -999 in 2 rows ('r3' and 'r7')" in outcome.err
    assert not (tmp_path / "t.duckdb").exists()
    for name, option, ranked in (("gaps", "--missing", 58), ("real", "--real", 60)):
        assert invoke("init", "t.csv", option, -999, "--name", name, "--rest", "free").code == 0
        assert f"{ranked} rows ranked" in invoke("run", f"{name}.yaml").out
    assert "A run will stop" in invoke("init", "real.duckdb", "--name", "a", "--rest", "free").out
    invoke("init", "real.duckdb", "--name", "b", "--rest", "free", "--missing", -999)
    assert "58 rows ranked" in invoke("run", "b.yaml").out


def test_of_the_real_tables_only_the_svi_has_codes():
    shared("svi_2018_counties.csv")
    tables = {
        file.name: shared(file.name, null_values=["NA", "-"]) for file in SHARED.glob("*.csv")
    }
    stopped = [name for name, table in tables.items() if any(map(suspects_in, table))]
    assert stopped == ["svi_2018_counties.csv"]
