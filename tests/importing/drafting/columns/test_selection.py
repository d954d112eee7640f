"""A column is told from a measure by its values and its role, whatever it is called."""

import numpy as np
import polars as pl
import pytest

from eigenindex.errors import InputError
from eigenindex.importing.databases import Profile
from eigenindex.importing.drafting.columns.settling import ColumnRulings
from eigenindex.importing.drafting.proposing import Wishes, propose
from eigenindex.importing.drafting.totals.settling import Rulings
from eigenindex.importing.options import ReadingOptions
from eigenindex.messages.language import Language

ROWS = 240


def proposal(frame, **column_rulings):
    wishes = Wishes(
        named=[],
        options=ReadingOptions(),
        language=Language("en"),
        rulings=Rulings(judge=lambda suspects: []),
        column_rulings=ColumnRulings(**column_rulings),
    )
    return propose(Profile("main", "table", frame.height, frame, {}, {}), wishes)


def households(level=None):
    """Three measures that rise with one level."""
    generator = np.random.default_rng(0)
    if level is None:
        level = generator.normal(size=ROWS)
    columns = {name: (9 + level + generator.normal(size=ROWS)).round(2) for name in "abc"}
    return pl.DataFrame({"id": np.arange(ROWS) * 7 + 1000, **columns})


def test_classes_that_differ_in_no_order_are_a_code_and_a_count_is_not():
    classes = np.random.default_rng(1).integers(1, 9, ROWS)
    shuffled = np.array([0, 1, -2, 2, -1, 2, -2, 1, -1])[classes]
    assert proposal(households(shuffled).with_columns(v=classes)).proposed == list("abc")
    assert proposal(households(classes / 2).with_columns(v=classes)).proposed == list("abcv")


def test_numbers_by_which_the_rows_are_grouped_are_a_code():
    table = households().with_columns(v=np.repeat(np.arange(1, 25), 10))
    assert proposal(table).proposed == list("abc")


def test_numbers_that_lie_within_regions_are_a_code():
    strata = np.random.default_rng(1).integers(1930, 1950, ROWS) * 3
    table = households().with_columns(v=strata, region=pl.Series(strata // 12).cast(pl.String))
    assert proposal(table).proposed == list("abc")


def test_a_heading_like_industry_is_a_code_only_if_its_values_agree():
    table = households()
    classes = np.random.default_rng(1).choice([15, 38, 39, 66], ROWS)
    assert "industry" in proposal(table.with_columns(industry=classes)).left_out
    share = (20 + 2 * pl.col("a")).round().cast(pl.Int64)
    assert "industry" in proposal(table.with_columns(industry=share)).proposed


def test_weights_and_what_follows_from_them_are_left_out():
    weights = np.random.default_rng(1).lognormal(0, 0.5, ROWS) * np.exp(households()["a"] / 8)
    table = households().with_columns(anweight=weights.round(4), p=(0.01 / weights).round(6))
    assert proposal(table).proposed == list("abc")


def test_a_figure_of_the_stratum_is_left_out():
    strata = np.random.default_rng(1).integers(0, 3, ROWS)
    sizes = np.array(["small", "medium", "large"])[strata]
    table = households().with_columns(size=pl.Series(sizes), p=np.array([0.02, 0.05, 0.1])[strata])
    assert str(proposal(table).left_out["p"]) == "the same throughout each 'size'"
    two_alike = table.with_columns(p=np.array([0.02, 0.02, 0.1])[strata])
    assert "p" in proposal(two_alike).left_out


def test_ranks_with_a_few_misprints_are_ranks():
    ranks = households()["a"].rank("ordinal").cast(pl.Int64).scatter([3, 9], [17, 100])
    assert str(proposal(households().with_columns(v=ranks)).left_out["v"]) == "a rank already"


def test_a_national_figure_in_a_panel_is_left_out():
    years = np.tile([2020, 2021, 2022], ROWS // 3)
    table = households().with_columns(
        id=np.arange(ROWS) // 3, year=years, national=np.array([9.7, 7.1, 6.3])[years - 2020]
    )
    assert proposal(table).proposed == list("abc")


def test_an_identifier_is_the_key_rather_than_the_time_of_the_interview():
    generator = np.random.default_rng(1)
    times = pl.Series(generator.permutation(ROWS) * 10**10).cast(pl.Datetime("us"))
    table = households().rename({"id": "idno"}).with_columns(start=times)
    assert proposal(table).keys == ["idno"]


def test_dates_that_nearly_all_differ_are_no_period():
    names = [f"{first} Smith" for first in "ABCDEFGHIJ" * 2]
    born = pl.Series([*range(19), 0]).cast(pl.Date)
    draft = proposal(
        households().head(20).drop("id").with_columns(name=pl.Series(names), born=born)
    )
    assert (draft.entity, draft.period) == (["name", "born"], None)


def degenerate_column(generator, rows):
    values = generator.normal(size=rows)
    kinds = [
        values,
        values * 1e300,
        values * 1e40,
        values * 1e-300,
        0.1 + values * 1e-17,
        np.where(np.arange(rows) == 0, 9.7, 0.1),
        np.where(np.arange(rows) % 2, np.nan, values),
        np.where(np.arange(rows) < rows - 2, np.nan, values),
        np.arange(rows) % 2 * 0.3,
        np.arange(rows) // (rows // 2) * 0.7,
        np.linspace(0, 1, rows),
        generator.integers(1, 4, rows),
        generator.integers(-(2**63), 2**63 - 1, rows),
        np.abs(values).round(),
    ]
    return kinds[generator.integers(len(kinds))]


@pytest.mark.parametrize("seed", range(6))
def test_no_figures_break_the_arithmetic(seed):
    generator = np.random.default_rng(seed)
    for rows in (4, 12, 36, 80):
        columns = {f"x{number}": degenerate_column(generator, rows) for number in range(6)}
        names = [f"Town {'abcdefghij'[row % 10]}{row}" for row in range(rows // 2)]
        names[generator.integers(len(names))] = generator.choice(["Total", "Italia", "All of it"])
        keys = {"town": names * 2, "year": np.repeat([2020, 2021], rows // 2)}
        table = pl.DataFrame(keys | columns)
        for frame in (table, table.drop("town", "year"), table.head(rows // 2).drop("year")):
            try:
                draft = proposal(frame)
            except InputError:
                continue
            assert {*draft.proposed, *draft.left_out, *draft.keys} >= set(columns)


def test_coordinates_in_other_units_are_left_out():
    latitudes = np.random.default_rng(1).uniform(30, 35, ROWS)
    table = households().with_columns(Latitud=latitudes, Y=(latitudes * 111_000).round())
    assert proposal(table).proposed == list("abc")


def test_the_first_digits_of_the_key_are_left_out_and_a_column_amid_the_design_is_asked_about():
    generator = np.random.default_rng(1)
    clusters = 101 + np.arange(ROWS) // 12
    design = {
        "id": clusters * 100 + np.arange(ROWS) % 12,
        "v": clusters,
        "interviewer": generator.integers(1, 9, ROWS),
        "minutes": generator.integers(20, 70, ROWS),
        "wgt": generator.lognormal(5, 0.6, ROWS),
    }
    table = pl.DataFrame(design).hstack(households().drop("id"))
    with pytest.raises(InputError, match=r"^'minutes' may be no indicator"):
        proposal(table)
    assert proposal(table, drop=("minutes",)).proposed == list("abc")


def test_codes_before_the_name_are_left_out():
    generator = np.random.default_rng(1)
    schools = {
        "URN": generator.choice(np.arange(100_000, 150_000), 20, replace=False),
        "LA": generator.choice([330, 331, 937], 20),
        "school": [f"{letter}ton" for letter in "ABCDEFGHIJKLMNOPQRST"],
    }
    table = pl.DataFrame(schools).hstack(households().head(20).select(*"abc", d=pl.col("a") ** 3))
    assert proposal(table.with_columns(e=pl.col("b") ** 3)).proposed == list("abcde")


def test_a_column_that_only_bands_another_is_left_out():
    bands = (pl.col("a").rank("ordinal") - 1) // 48 + 1
    assert str(proposal(households().with_columns(v=bands)).left_out["v"]) == "follows from 'a'"


def test_a_familys_size_beside_each_child_is_no_code():
    generator = np.random.default_rng(1)
    children = generator.poisson(3, 150) + 1
    family = np.repeat(np.arange(150), children)
    parents = {name: generator.normal(170, 7, 150).round(1)[family] for name in "ab"}
    heights = generator.normal(170, 7, len(family)).round(1)
    table = pl.DataFrame({**parents, "c": heights, "v": children[family]})
    assert proposal(table).proposed == list("abcv")


def test_a_things_weight_that_averages_one_stays_if_it_follows_its_size():
    table = households().with_columns(weight=((pl.col("a") + pl.col("b")) / 18).pow(2).round(3))
    assert proposal(table).proposed == [*"abc", "weight"]


def test_a_measure_that_several_models_share_is_no_figure_of_a_stratum():
    models = np.random.default_rng(1).integers(0, 40, ROWS)
    power = np.array([69, 86, 97, 110, 192])[models % 5]
    table = households(power / 30).with_columns(model=pl.Series(models).cast(pl.String) + " GT")
    assert proposal(table.with_columns(v=power)).proposed == list("abcv")


def test_rising_numbers_in_a_first_column_that_is_called_a_number_are_the_key():
    numbers = np.random.default_rng(1).integers(1, 90_000, ROWS).cumsum()
    drafted = proposal(households().with_columns(id=numbers).rename({"id": "Customer Number"}))
    assert drafted.entity == ["Customer Number"]
    assert drafted.proposed == list("abc")
