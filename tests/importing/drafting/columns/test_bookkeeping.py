"""Codes, weights and interview details are no indicators, and missing codes keep to a column."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.importing.advice import advised
from tests.support import invoke

CASES = Path(__file__).parents[2] / "cases"


def survey():
    """Twelve households in each of ten clusters, with three indicators of wealth."""
    generator = np.random.default_rng(0)
    wealth = generator.normal(size=120)
    columns = {"v1": np.repeat(np.arange(10) * 3 + 101, 12), "v2": np.tile(np.arange(1, 13), 10)}
    for name in "abc":
        columns[name] = (5 + wealth + generator.normal(size=120)).round().astype(int)
    return pl.DataFrame(columns)


def test_an_area_code_is_told_by_its_values(draft):
    file = (CASES / "code_zh.csv").read_text(encoding="utf-8").replace("行政区划码", "xzqh")
    assert list(draft(file).definition["indicators"]) == ["人均收入", "预期寿命", "城镇化率"]


def test_a_survey_is_keyed_by_cluster_and_household(draft):
    definition = draft(CASES / "survey_admin.sav").definition
    assert definition["entity"] == ["HH1", "HH2"]
    assert list(definition["indicators"]) == ["HC7", "HC9", "HC3"]


def test_a_survey_needs_no_telling_names_and_no_order(draft):
    generator = np.random.default_rng(1)
    weights = generator.uniform(1, 3, 120)
    table = survey().with_columns(
        v3=generator.integers(1, 31, 120), v4=weights / weights.mean(), v5=pl.col("v1") % 4
    )
    definition = draft(table.sample(fraction=1, shuffle=True, seed=0).write_csv()).definition
    assert (definition["entity"], list(definition["indicators"])) == (["v1", "v2"], list("abc"))


def test_a_weight_that_measures_something_stays(draft):
    table = survey().with_columns(weight=60 + 3 * pl.col("a") + pl.col("b") ** 2 % 7)
    assert "weight" in draft(table.write_csv()).definition["indicators"]


def test_a_missing_code_is_advised_for_its_column_alone(draft, question):
    file = CASES / "survey_nine.csv"
    as_gap, _ = advised(question(file))
    assert as_gap == ["--missing", "radio=9"]
    drafted = draft(file, *as_gap)
    assert drafted.rows.null_count().row(0) == (0, 0, 3, 0, 0, 0)
    assert drafted.definition["entity"] == ["cluster", "household"]


@pytest.mark.long
def test_a_column_of_a_database_gets_its_own_missing_codes(draft):
    assert invoke("import", CASES / "survey_nine.csv", "--real", 9).code == 0
    database = Path("survey_nine.duckdb")
    assert "give that indicator `missing_codes: [9]`" in draft(database).out
    definition = draft(database, "--missing", "RADIO=9", "--missing", -1).definition
    assert definition["indicators"]["radio"]["missing_codes"] == [-1, 9]
    assert "Unranked for a gap: 3 of" in Path("x.yaml").read_text(encoding="utf-8")
    assert invoke("run", "x.yaml").code == 0


def test_a_series_of_a_long_table_gets_its_own_missing_codes(draft):
    long = survey().unpivot(index=["v1", "v2"], variable_name="indicator")
    long = long.select(pl.format("{} {}", "v1", "v2").alias("name"), "indicator", "value")
    indicators = draft(long.write_csv(), "--missing", "b=9").definition["indicators"]
    assert (indicators["a"], indicators["b"]["missing_codes"]) == ("free", [9])


def test_a_word_that_is_also_a_name_is_a_gap_only_among_numbers(read, refusal):
    file = "place,a\nWithheld,1\nB,Withheld\nC,3\nD,4\n"
    assert advised(refusal(file))[0] == ["--missing", "a=Withheld"]
    frame = read(file, missing=("a=Withheld",)).frame
    assert frame.rows()[:2] == [("Withheld", 1), ("B", None)]
