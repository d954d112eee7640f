"""`init --indicators` and `init --per`."""

from pathlib import Path

import polars as pl
import pytest

from eigenindex.errors import InputError
from tests.importing.publishers import PLACES, VALUES

DATA = pl.DataFrame(
    {"name": PLACES, "iso": [name[:3].upper() for name in PLACES], "zone": [*"NNNNSSSSS"]}
    | {name: VALUES[:, n % 3, n // 3] for n, name in enumerate(["a", "b", "c", "d", "pop"])}
)
COINR = """\
Level,iCode,iName,Direction,Weight,Unit,Denominator,Parent,Type
1,a,"Flights, all",1,2,Seats,pop,P,Indicator
1,b,Ships,1,1,,NA,P,Indicator
1,c,Tariff,-1,1,%,,Q,Indicator
1,d,Forest,-1,1,%,,R,Indicator
2,P,Physical,1,3,,,Conn,Aggregate
2,Q,Political,1,1,,,Conn,Aggregate
2,R,Green,1,1,,,Sust,Aggregate
3,Conn,Connectivity,1,1,,,Index,Aggregate
3,Sust,Sustainability,1,1,,,Index,Aggregate
4,Index,Good links,1,1,,,,Aggregate
,zone,Zone,,,,,,Group
,pop,Population,,,,,,Denominator
"""


def test_coinrs_metadata(draft, save):
    drafted = draft(DATA.write_csv(), "--indicators", save(COINR, "meta.csv"))
    definition = drafted.definition
    assert definition["indicators"]["a"] == {
        "direction": "higher", "label": "Flights, all", "unit": "Seats", "per": "pop", "weight": 2
    }  # fmt: skip
    assert definition["indicators"]["c"] == {"direction": "lower", "label": "Tariff", "unit": "%"}
    assert definition["pillars"] == {"Conn": {"P": ["a", "b"], "Q": ["c"]}, "Sust": {"R": ["d"]}}
    assert definition["pillar_weights"] == {"P": 3, "Q": 1}
    assert [definition[key] for key in ("entity", "label", "title", "method")] == [
        "iso", "name", "Good links", "given_weights"
    ]  # fmt: skip
    for line in ("# missing: mean", "# fill_by: zone", "# normalize: minmax"):
        assert line in drafted.text


def test_a_chinese_sheet_with_merged_cells_and_shares_of_the_whole(draft, save):
    sheet = "表1 指标体系\n一级指标,二级指标,单位,属性,权重\n"
    sheet += (
        "经济,产值,亿元,+,0.4\n,就业,万人,正向,30%\n环境,排放,吨,-,0.2\n,能耗,吨,负向指标,0.1\n"
    )
    data = DATA.rename({"a": "产值(亿元)", "b": "就业", "c": "排放", "d": "能耗"})
    definition = draft(data.write_csv(), "--indicators", save(sheet, "体系.csv")).definition
    found = [(one["direction"], one["weight"]) for one in definition["indicators"].values()]
    assert found == [("higher", 0.4), ("higher", 0.3), ("lower", 0.2), ("lower", 0.1)]
    assert definition["pillars"] == {"经济": ["产值(亿元)", "就业"], "环境": ["排放", "能耗"]}
    assert definition["pillar_weights"] == {"经济": 0.7, "环境": 0.3}


def test_a_plain_list_has_no_pillars_and_no_method(draft, save):
    sheet = save("code,direction\nB,lower\na,\nc,higher\n", "list.csv")
    definition = draft(DATA.write_csv(), "--indicators", sheet, "--lower", "c").definition
    assert definition["indicators"] == {"b": "lower", "a": "free", "c": "lower"}
    assert not {"pillars", "method"} & set(definition)


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("p,q\n1,2\n", "no indicator sheet"),
        ("code,direction\naa,1\nb,1\n", "Did you mean 'a'"),
        ("code,direction\na,sideways\nb,1\n", "The direction of 'a' is 'sideways'"),
        ("code,weight\na,-1\nb,1\n", "The weight of 'a' is '-1'"),
        ("code,weight\na,1\na,1\n", "lists 'a' more than once"),
        ("code,parent\na,P\nb,\n", "'b' must be in a pillar"),
        ("code,parent\na,P\nb,P\nP,Q\nQ,R\nR,Q\n", "go round in a circle"),
    ],
)
def test_a_faulty_sheet(draft, save, sheet, cause):
    with pytest.raises(InputError, match=cause):
        draft(DATA.write_csv(), "--indicators", save(sheet, "sheet.csv"))
    assert not Path("x.yaml").exists()


def test_a_pillars_weight_is_in_its_name_or_its_own_row(draft, save):
    named = "pillar,code,direction\nP(0.7),a,+\n,b,+\nQ（30%）,c,+\n,d,+\n"
    rows = "code,pillar,weight\na,P,1\nb,P,1\nc,Q,1\nd,Q,1\nP,,0.7\nQ,,0.3\n"
    for sheet in (named, rows):
        definition = draft(DATA.write_csv(), "--indicators", save(sheet, "meta.csv")).definition
        assert definition["pillars"] == {"P": ["a", "b"], "Q": ["c", "d"]}
        assert definition["pillar_weights"] == {"P": 0.7, "Q": 0.3}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Ships,1,1", "Ships,1,", "no weight for 'b'"),
        ("Green,1", "Green,-1", "pillar 'R' has a neg"),
    ],
)
def test_what_a_draft_cannot_follow_is_refused(draft, save, old, new, said):
    with pytest.raises(InputError, match=said):
        draft(DATA.write_csv(), "--indicators", save(COINR.replace(old, new), "meta.csv"))


def test_per_leaves_rates_alone(draft):
    drafted = draft(DATA.rename({"a": "失业率", "b": "Forest (%)"}).write_csv(), "--per", "pop")
    divided = [n for n, one in drafted.definition["indicators"].items() if one != "free"]
    assert divided == ["c", "d"]


def test_per_divides_every_indicator_and_its_gaps_count(draft):
    years = [DATA.with_columns(year=2020, pop=None), DATA.with_columns(year=2021)]
    drafted = draft(pl.concat(years, how="vertical_relaxed").write_csv(), "--per", "POP")
    assert drafted.definition["indicators"] == {
        n: {"direction": "free", "per": "pop"} for n in "abcd"
    }
    assert set(drafted.rows["year"]) == {2021}
    with pytest.raises(InputError, match="cannot both divide"):
        draft(DATA.write_csv(), "--per", "pop", "--higher", "pop")


def test_a_year_in_which_the_denominator_leaps_is_left_out(draft):
    samples = {2014: 1, 2015: 19, 2016: 1}
    years = [DATA.with_columns(pl.col("pop") * n, year=year) for year, n in samples.items()]
    assert set(draft(pl.concat(years).write_csv(), "--per", "pop").rows["year"]) == {2014, 2016}
