"""A column that may be a code is asked about, and an ordinary measure is not."""

import numpy as np
import polars as pl
import pytest

from eigenindex.cli import drafting, questions
from tests.importing.advice import advised
from tests.importing.drafting.columns.test_selection import ROWS, households, proposal
from tests.importing.drafting.regions import NAMES, panel, regions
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
    assert proposal(pl.DataFrame(table)).proposed == ["ill", "a", "b"]


def test_a_counter_that_starts_again_is_left_out():
    assert proposal(households().with_columns(v=np.arange(ROWS) % 130 + 1)).proposed == list("abc")


def test_logarithms_and_squares_are_left_out():
    table = households().with_columns(v=pl.col("a").log().round(4), w=pl.col("b") ** 2)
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
    assert proposal(table).proposed == [*"abc", "expansion"]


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


def test_a_yes_or_no_and_a_count_from_zero_are_not_asked_about():
    generator = np.random.default_rng(1)
    columns = {"d": generator.binomial(1, 0.9, ROWS), "e": generator.poisson(2.5, ROWS)}
    assert proposal(households().with_columns(**columns)).proposed == list("abcde")


def test_a_label_that_repeats_the_number_makes_no_stratum():
    table = households().with_columns(school=(pl.col("a") * 2).cast(pl.Int64))
    table = table.with_columns(school_label=pl.col("school").cast(pl.String))
    assert proposal(table).proposed == [*"abc", "school"]
