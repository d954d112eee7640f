"""The keys, the shape and the indicators that a draft proposes for ordinary tables."""

from pathlib import Path

import polars as pl
import pytest

from eigenindex.cli.init import init
from eigenindex.errors import InputError
from eigenindex.importing import databases
from tests.importing.advice import advised
from tests.importing.drafting.regions import NAMES, directions, drafted, panel, regions


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


def test_a_repeated_entity_is_named_not_dodged_and_each_answer_works(draft, question):
    frame = regions().with_columns(
        pl.col("region").replace("Region B", "Region A"), capital="Town of " + pl.col("region")
    )
    message = question(frame.write_csv())
    assert "Several rows share 'Region A' in 'region'" in message
    (with_capital,) = advised(message)
    assert draft(frame.write_csv(), *with_capital).definition["entity"] == ["region", "capital"]
    assert "add --number-repeats" in message


def test_repeats_are_numbered_within_their_period_once_the_totals_are_gone(draft):
    table = panel().with_columns(pl.col("region").replace("Region T", "World"))
    numbered = draft(pl.concat([table, table.head(1)]).write_csv(), "--number-repeats")
    assert numbered.definition["entity"] == ["region", "repeat"]
    assert numbered.rows.height == 58
    second_rows = numbered.rows.filter(repeat=2).select("region", "year").rows()
    assert second_rows == [("Region A", 2019)]


def test_a_key_named_like_a_result_is_renamed():
    definition, _, rows = drafted(regions().rename({"region": "score"}))
    assert rows[definition.entity[0]].to_list() == NAMES
    assert definition.entity == ("score_name",)


def test_a_row_per_indicator_is_read_as_long():
    definition, _, _ = drafted(panel().unpivot(index=["region", "year"], variable_name="indicator"))
    assert definition.source.long.model_dump() == {"indicator": "indicator", "value": "value"}
    assert definition.key_names == ("region", "year")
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


def test_a_repeat_in_a_series_stops_a_run_only_if_the_index_uses_it(capsys):
    long = panel().unpivot(index=["region", "year"], variable_name="indicator")
    pl.concat([long, long.tail(1)]).write_csv("data.csv")
    init([Path("data.csv")], name="without", higher=["a", "b"])
    assert "A run will stop" not in capsys.readouterr().out
    with pytest.raises(InputError, match=r"value of 'Region T, 2021, c'.*in the data.$"):
        init([Path("data.csv")], name="with", higher=["a", "c"])
    with pytest.raises(InputError, match="add --drop-column 'c'"):
        init([Path("data.csv")], name="all", rest="higher")
    init([Path("data.csv")], name="all", rest="higher", drop_column=["c"])


def test_names_without_a_heading_get_one():
    definition, _, rows = drafted(regions().rename({"region": " "}))
    assert definition.entity == ("name",)
    assert rows["name"].to_list() == NAMES
