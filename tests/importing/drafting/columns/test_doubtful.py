"""A column that may be a code is asked about, and an ordinary measure is not."""

import numpy as np
import polars as pl
import pytest

from eigenindex.cli import drafting, questions
from eigenindex.errors import InputError
from eigenindex.importing.drafting.columns.layout import KeyedTable
from eigenindex.importing.drafting.columns.survey import among_the_design
from tests.importing.advice import advised
from tests.importing.drafting.columns.test_selection import ROWS, households, proposal
from tests.importing.drafting.regions import NAMES, blank, panel, regions
from tests.support import invoke

ZONED = regions().with_columns(smith03=1 + pl.int_range(20) * 3 % 4).write_csv()


def test_numbered_classes_are_asked_about_and_both_answers_work(draft, question):
    drop, keep = advised(question(ZONED))
    assert list(draft(ZONED, *drop).definition["indicators"]) == list("abc")
    assert list(draft(ZONED, *keep).definition["indicators"]) == [*"abc", "smith03"]


def test_a_terminal_is_asked(draft, monkeypatch):
    monkeypatch.setattr(drafting, "at_terminal", lambda: True)
    monkeypatch.setattr(questions.typer, "prompt", lambda *_, **__: "d")
    assert list(draft(ZONED).definition["indicators"]) == list("abc")


def test_nothing_is_asked_if_the_indicators_are_named(save, tmp_path):
    assert invoke("init", save(ZONED), "--higher", "a", "--lower", "b", "--dir", tmp_path).code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--drop-column", "smith3"], "Did you mean 'smith03'"),
        (["--drop-column", "region"], "names or describes what is ranked"),
        (["--drop-column", "a", "--higher", "a"], "as an indicator too"),
    ],
)
def test_a_ruling_that_cannot_be_followed_is_an_error(question, options, cause):
    assert cause in question(ZONED, *options)


def test_counts_and_ratings_are_not_asked_about():
    generator = np.random.default_rng(1)
    ratings = {name: generator.integers(1, 6, ROWS) for name in "def"}
    table = households().with_columns(**ratings, cards=1 + generator.poisson(2, ROWS))
    assert proposal(table).proposed == [*"abcdef", "cards"]


def test_a_duration_called_time_is_asked_about(question):
    table = households().with_columns(time=np.random.default_rng(1).integers(5, 900, ROWS))
    assert "'time' may be no indicator" in question(table.write_csv())


def test_a_weak_tie_to_an_answer_makes_an_answer():
    generator = np.random.default_rng(1)
    level = generator.normal(size=4000)
    table = {
        "interviewer": generator.integers(1, 9, 4000),
        "ill": (generator.normal(size=4000) + level / 5 > 1.6).astype(int),
        "sample_weight": generator.lognormal(5, 0.6, 4000),
        "a": (level + generator.normal(size=4000)).round(2),
        "b": (level + generator.normal(size=4000)).round(2),
    }
    with pytest.raises(InputError, match=r"^'ill' may be no indicator \(a few whole numbers"):
        proposal(pl.DataFrame(table))
    layout = KeyedTable(
        frame=pl.DataFrame(table), entity=[], period=None, candidates=list(table), labels={}
    )
    assert among_the_design(layout, ["interviewer", "sample_weight"]) == []
    assert proposal(pl.DataFrame(table), keep=("ill",)).proposed == ["ill", "a", "b"]


def test_a_counter_that_starts_again_is_left_out():
    assert proposal(households().with_columns(v=np.arange(ROWS) % 130 + 1)).proposed == list("abc")


def test_logarithms_and_squares_are_left_out():
    table = households().with_columns(v=pl.col("a").log().round(4), w=pl.col("b") ** 2)
    table = table.with_columns(root=pl.col("c").sqrt().round(2))
    assert proposal(table).proposed == list("abc")


def test_sums_are_found_in_a_table_with_hardly_more_rows_than_columns():
    counts = np.random.default_rng(1).integers(1000, 70_000, (6, 10))
    table = regions().head(10).select("region", **dict(zip("abcdef", counts, strict=True)))
    table = table.with_columns(g=pl.sum_horizontal(*"ace"), h=pl.sum_horizontal(*"ab"))
    assert proposal(table).proposed == list("abcdef")


def test_a_published_score_is_a_measure_where_there_is_no_other(draft, question):
    file = regions().select("region", 总分="a", 排名=pl.col("b").rank("ordinal")).write_csv()
    (with_rank,) = advised(question(file))
    assert draft(file, *with_rank).definition["indicators"] == {"总分": "free", "排名": "lower"}


def test_a_panels_dummies_for_its_entities_are_left_out():
    dummies = {f"d{n}": pl.col("region").eq(name).cast(pl.Int64) for n, name in enumerate(NAMES)}
    assert proposal(panel().with_columns(**dummies)).proposed == list("abc")


def long_panel():
    return pl.concat(regions(year).with_columns(year=year) for year in range(2010, 2020))


def test_a_panels_own_trends_and_the_lags_of_an_event_are_left_out():
    age = pl.col("year") - 2009
    since_event = age - pl.int_range(200) % 20
    trends = {f"t{n}": age * pl.col("region").eq(name) for n, name in enumerate(NAMES[:3])}
    lags = {f"l{n}": since_event.eq(n).cast(pl.Int64) for n in range(3)}
    in_force = since_event.ge(0).cast(pl.Int64)
    table = long_panel().with_columns(**trends, **lags, expansion=in_force)
    with pytest.raises(InputError, match=r"^'expansion' may be no indicator"):
        proposal(table)
    assert proposal(table, keep=("expansion",)).proposed == [*"abc", "expansion"]


def test_a_weight_that_never_changes_in_a_panel_is_a_sampling_weight():
    size = 1000 * pl.col("a").mean().over("region") ** 4
    assert proposal(long_panel().with_columns(popwt=size)).proposed == list("abc")


@pytest.mark.parametrize(
    "shares",
    [{1: 0.35, 2: 0.65}, {0: 0.1, 1: 0.05, 2: 0.85}, {0: 0.1, 1: 0.28, 2: 0.05, 3: 0.57}],
)
def test_two_classes_and_classes_with_a_zero_for_no_answer_are_asked_about(question, shares):
    classes = np.random.default_rng(1).choice(list(shares), ROWS, p=list(shares.values()))
    assert "'v' may be no indicator" in question(households().with_columns(v=classes).write_csv())


def test_counts_from_zero_are_not_asked_about():
    generator = np.random.default_rng(1)
    columns = {"d": generator.binomial(2, 0.1, ROWS), "e": generator.poisson(2.5, ROWS)}
    assert proposal(households().with_columns(**columns)).proposed == list("abcde")


@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param([24, 216], id="yes or no"),
        pytest.param([40, 176, 24], id="three classes"),
        pytest.param([0, 24, 58, 24, 107, 27], id="classes of any size"),
        pytest.param([10] * 24, id="hours"),
        pytest.param([0] * 6 + [4, 8, 12, 16, 20, 24, 28, 32, 28, 26, 22, 20], id="opening hours"),
    ],
)
def test_small_numbers_among_measurements_are_asked_about(sizes):
    numbers = np.random.default_rng(1).permutation(np.repeat(np.arange(len(sizes)), sizes))
    with pytest.raises(InputError, match=r"^'v' may be no indicator"):
        proposal(households().with_columns(v=numbers))


def test_heaped_numbers_are_a_count_only_if_more_than_their_zeros_follow_a_measure():
    sizes = [40, 3, 3, 30, 3, 3, 3, 3, 3, 3, 110, 3, 30, 3]
    numbers = np.random.default_rng(1).permutation(np.repeat(np.arange(14), sizes))
    assert proposal(households(numbers / 4).with_columns(v=numbers)).proposed == list("abcv")
    with pytest.raises(InputError, match=r"^'v' may be no indicator"):
        proposal(households(-5.0 * (numbers == 0)).with_columns(v=numbers))


def test_a_table_that_is_mostly_yes_or_no_is_not_asked_about():
    generator = np.random.default_rng(1)
    assets = {name: generator.binomial(1, 0.4, ROWS) for name in "defg"}
    assert proposal(households().with_columns(**assets)).proposed == list("abcdefg")


def test_years_and_the_axes_of_a_map_are_asked_about():
    generator = np.random.default_rng(1)
    x, y = generator.uniform(0, 90, (2, ROWS))
    table = households().with_columns(built=generator.integers(1890, 2020, ROWS), X=x, Y=y)
    with pytest.raises(InputError, match=r"^'built' may .* 'X' and 'Y' may be no indicator"):
        proposal(table)


def test_a_duration_with_few_values_is_no_period():
    minutes = np.random.default_rng(1).choice([45, 52, 61, 75, 90, 92, 120], ROWS)
    with pytest.raises(InputError, match="may be a duration"):
        proposal(households().with_columns(time=minutes))


def test_the_values_of_a_year_are_no_duration():
    table = regions().rename({"a": "year_1990", "b": "year_2000", "c": "year_2010"})
    assert len(proposal(table).proposed) == 3


def test_no_advice_leaves_too_few_columns(draft, question):
    file = regions().select("region", "a", v=pl.int_range(20) % 2).write_csv()
    (keep,) = advised(question(file))
    assert list(draft(file, *keep).definition["indicators"]) == ["a", "v"]


def test_a_product_is_left_out_despite_rounding_and_a_gap():
    amount = (pl.col("a") * pl.col("b") * 10).round()
    table = households().with_columns(v=amount).with_columns(blank("v", pl.col("id") == 1000))
    unasked = proposal(table)
    assert unasked.proposed == list("abc")
    assert str(unasked.left_out["v"]) == "the product of 'a' and 'b'"
    assert "--keep-column 'v'" in str(unasked.key_notes[-1])
    assert proposal(table, keep=("v",)).proposed == list("abcv")
    assert proposal(table, drop=("a",)).proposed == list("bcv")


def test_a_population_stays_beside_a_rate_though_it_is_a_product_too():
    table = households().with_columns(people=pl.col("a") * pl.col("b"))
    table = table.with_columns(deaths=pl.col("people") * pl.col("c"))
    assert proposal(table).proposed == [*"abc", "people"]


def test_one_yes_or_no_among_many_measures_is_scored_with_a_note(draft):
    generator = np.random.default_rng(1)
    measures = {name: generator.normal(size=ROWS).round(2) for name in "defghi"}
    table = households().with_columns(**measures, v=generator.binomial(1, 0.6, ROWS))
    unasked = draft(table.write_csv())
    assert list(unasked.definition["indicators"]) == list("abcdefghiv")
    assert "--drop-column 'v'" in unasked.out
    assert "a yes or a no" not in draft(table.write_csv(), "--drop-column", "v").out
    with pytest.raises(InputError, match=r"^'v' may be no indicator"):
        proposal(table.with_columns(pl.col("v") + 1))


def test_a_count_that_is_mostly_zero_is_not_asked_about_though_it_heaps():
    numbers = np.random.default_rng(1).permutation(np.repeat([0, 1, 2, 3, 7], [140, 30, 4, 36, 30]))
    assert proposal(households().with_columns(v=numbers)).proposed == list("abcv")


def test_a_difference_is_left_out_rather_than_one_of_its_terms():
    assert proposal(households().with_columns(v=pl.col("a") - pl.col("b"))).proposed == list("abc")


def test_a_label_that_repeats_the_number_makes_no_stratum():
    table = households().with_columns(school=(pl.col("a") * 2).cast(pl.Int64))
    table = table.with_columns(school_label=pl.col("school").cast(pl.String))
    assert proposal(table).proposed == [*"abc", "school"]


def test_numbers_that_rise_in_bunches_are_asked_about_and_a_sorted_measure_is_not():
    generator = np.random.default_rng(1)
    codes = generator.integers(10, 100, 30).repeat(8) * 100 + generator.integers(0, 20, ROWS)
    with pytest.raises(InputError, match=r"^'v' may be no indicator \(its values may be codes"):
        proposal(households().with_columns(v=np.sort(codes)))
    incomes = generator.normal(5000, 900, ROWS).astype(int)
    assert proposal(households().with_columns(v=np.sort(incomes))).proposed == list("abcv")


def test_the_number_of_a_family_is_asked_about():
    children = np.random.default_rng(1).integers(1, 6, ROWS)
    families = np.repeat(np.arange(1, ROWS + 1), children)[:ROWS]
    with pytest.raises(InputError, match=r"^'v' may be no indicator"):
        proposal(households().select(pl.Series("v", families), *"abc"))


def test_years_under_a_heading_that_says_so_are_left_out_unasked():
    years = np.random.default_rng(1).integers(1780, 2020, ROWS)
    assert proposal(households().with_columns(yearFounded=years)).proposed == list("abc")
    with pytest.raises(InputError, match=r"^'hours per year' may be no indicator"):
        proposal(households().with_columns(pl.Series("hours per year", years)))


def test_numbers_that_another_column_gathers_into_groups_are_asked_about():
    # The subtypes are numbered roughly from poor to rich, and so they follow a measure.
    wealth = pl.col("a") + pl.col("b") + pl.col("c") ** 2
    subtype = (wealth.rank("ordinal") - 1) * 36 // ROWS + 1
    table = households().with_columns(v=subtype, w=subtype // 8 + 1)
    with pytest.raises(InputError, match=r"^'v' and 'w' may be no indicator \('w' gathers"):
        proposal(table)
    assert proposal(table, drop=("v", "w")).proposed == list("abc")


def test_totals_go_and_their_parts_stay_beside_columns_that_are_nearly_alike():
    generator = np.random.default_rng(2)
    parts = generator.uniform(50, 900, (3, 48))
    change = generator.normal(0, 10, 48)
    changes = {f"change{n}": change + generator.normal(0, 0.3, 48) for n in range(12)}
    rates = {"crime": parts.sum(axis=0), "theft": parts[0], "fraud": parts[1], "arson": parts[2]}
    table = pl.DataFrame(changes | rates).select(pl.int_range(48).alias("id"), pl.all().round(1))
    left_out = proposal(table).left_out
    assert list(left_out) == ["crime"]
    assert str(left_out["crime"]) == "follows from 'theft', 'fraud' and 'arson'"


def test_no_column_goes_for_following_from_one_that_goes_too():
    men, women = np.random.default_rng(1).integers(1000, 90_000, (2, ROWS))
    people = men + women
    shares = {"male": 100 * men / people, "female": 100 * women / people}
    draft = proposal(households().with_columns(men=men, women=women, people=people, **shares))
    assert draft.proposed == [*"abc", "people", "male"]
    assert str(draft.left_out["women"]) == "follows from 'people' and 'male'"
