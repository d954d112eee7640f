"""Each statistical option together with scoring in SQL, changes, obstacles and advice."""

import re

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from eigenindex.sources import relations
from eigenindex.sources.scan import reader
from tests.model.samples import NAMES, PILLARS, indicators, table


def panel(gaps=False):
    generator = np.random.default_rng(1)
    years = [
        table().with_columns(*(pl.col(n) + generator.normal(0, 0.3, 40) for n in NAMES), year=year)
        for year in (2020, 2021, 2023)
    ]
    lost = (pl.col("id") % 9 == 4) & (pl.col("year") == 2021) & gaps
    return pl.concat(years).with_columns(a=pl.when(~lost).then("a"))


EACH = {
    "per": (
        {"a": {"per": "size"}, "b": {"per": "a"}},
        {"method": "equal_weights", "missing": "median", "fill_by": "zone"},
    ),
    "auto": ({"all": {"winsorize": "auto"}}, {"missing": "mean", "normalize": "minmax"}),
    "ranks": (
        {},
        {"normalize": "percent_rank", "method": "critic", "missing": "pca", "fit": "per_period"},
    ),
    "normal": ({}, {"normalize": "normal_score", "method": "factor", "fit": {"base": 2020}}),
    "geometric": (
        {"all": {"goalposts": [2, 26]}},
        {"normalize": "goalposts", "method": "equal_weights", "aggregate": "geometric"},
    ),
    "mixed": (
        {},
        {
            "normalize": "minmax",
            "pillars": PILLARS,
            "levels": [
                "first_component",
                {"method": "equal_weights", "aggregate": "geometric"},
                "critic",
            ],
            "score_scale": "percent",
            "fit": "per_period",
        },
    ),
    "above": (
        {"all": {"goalposts": [2, 26]}},
        {
            "normalize": "goalposts",
            "pillars": PILLARS,
            "method": "equal_weights",
            "levels": [{}, {}, {"aggregate": "geometric"}],
        },
    ),
    "topsis": (
        {},
        {"method": "topsis", "pillars": PILLARS, "missing": "interpolate", "score_scale": "unit"},
    ),
    "polychoric": ({}, {"matrix": "polychoric", "pillars": PILLARS}),
}


@pytest.mark.parametrize("case", EACH)
@pytest.mark.long
def test_an_option_works_with_all_the_rest(project, monkeypatch, case):
    (each, keys), frame = EACH[case], panel(gaps=True)
    if case == "auto":
        frame = frame.with_columns(
            b=(pl.col("b") * 2).exp(), d=pl.col("d") + 40 * (pl.col("id") == 7)
        )
    if case == "polychoric":
        frame = frame.with_columns(pl.col("a", "c").floordiv(1.5), b=pl.col("b") > 10)
    keys = keys | {"indicators": indicators(**each), "period": "year", "grades": 3}
    frozen = "fit" not in keys or case == "normal"
    project.index(frame, frozen=frozen, sensitivity=True, gates=False, **keys)
    project.run(*["--refit"] * frozen)
    ranked = project.sql("SELECT id, year, score, rank, grade FROM x_scores ORDER BY ALL")

    # The SQL scorer, and the Python API in small pieces.
    with duckdb.connect() as connection:
        connection.register("new_rows", frame.to_arrow())
        found = connection.sql(project.value("FROM x_scorer")).pl().drop_nulls("score")
    both = found.join(ranked, ["id", "year"])
    assert len(both) == len(found) >= len(ranked) - 4 * (case == "topsis")
    assert_allclose(both["score"], both["score_right"], atol=1e-9)
    with monkeypatch.context() as small:
        small.setattr(relations, "PARTITION_ROWS", 50)
        small.setattr(reader, "batch_rows", lambda width: 16)
        streamed = eigenindex.fit(frame, entity="id", **keys).rank(frame).sort("id", "year")
    assert_allclose(streamed["score"], ranked["score"], atol=1e-6 if case == "normal" else 1e-8)

    sums = "SELECT sum({}) FROM x_{} GROUP BY id, year ORDER BY id, year"
    changes = project.sql("FROM x_changes ORDER BY id, year")
    assert_allclose(
        changes["score_from_indicators"] + changes["score_from_model"],
        changes["score_change"],
        atol=1e-9,
    )
    assert_allclose(project.column(sums.format("obstacle", "obstacles")), 1)
    if case == "topsis":
        assert "no sum of parts" in project.value(
            "SELECT message FROM x_notices WHERE kind = 'contributions'"
        )
    else:
        total = np.log(ranked["score"]) if case in ("geometric", "above") else ranked["score"]
        assert_allclose(
            project.column(sums.format("contribution", "contributions")), total, atol=1e-8
        )
        parts = project.column(sums.format("score_change", "change_parts"))
        assert_allclose(parts, changes["score_from_indicators"], atol=1e-8)
    assert project.value(
        "SELECT count(*) FROM x_uncertainty WHERE rank_median BETWEEN rank_low AND rank_high"
    ) == len(ranked)

    if frozen:
        # The value that `--reach` gives gets there, and one just short of it does not.
        entity, rank = ranked.filter(year=2023, rank=21)["id", "rank"].row(0)
        out = project.command("explain", entity, "--reach", rank - 2).out
        name, value = re.search(r"^ ([def]) +\S+ +([\d.]+) ", out, re.M).groups()
        own = f"id = {entity} AND year = 2023"
        for given, reached in [(float(value), True), (float(value) * 0.9997, False)]:
            project.change(f"UPDATE t SET {name} = {given} WHERE {own}").run()
            assert (project.value(f"SELECT rank FROM x_scores WHERE {own}") <= rank - 2) == reached


@pytest.mark.long
def test_reaching_a_grade_with_every_kind_of_indicator(project):
    each = {
        "a": {"per": "size", "transform": "log"},
        "b": {"max": 14},
        "d": {"unit": "km", "label": "Roads"},
    }
    declared = indicators(**each) | {"e": {"target": [12.5, 13]}}
    frame = table().with_columns(a=pl.col("a") * pl.col("size"))
    project.index(frame, indicators=declared, grades=4, frozen=True, label="name", gates=False).run(
        "--refit"
    )
    entity = project.value("SELECT arg_min(id, rank) FROM x_scores WHERE grade = 'B'")
    out = project.command("explain", f"place {entity}", "--reach", "a").out
    needs = dict(re.findall(r"^ (\w+) +\S+ +([\d.]+) ", out, re.M))
    assert {"a", "c", "Roads", "e"} <= needs.keys()
    for name, value in needs.items():
        project.load(frame).change(
            f"UPDATE t SET {name.replace('Roads', 'd')} = {value} WHERE id = {entity}"
        )
        project.run()
        assert project.value(f"SELECT grade FROM x_scores WHERE id = {entity}") == "A"
    assert "reached grade A already" in project.command("explain", entity, "--reach", "A").out
    last = project.value("SELECT arg_max(id, rank) FROM x_scores")
    assert re.search(
        r"^ b .*not enough alone", project.command("explain", last, "--reach", 1).out, re.M
    )
    assert "one of the grades 'A'" in project.command("explain", last, "--reach", "top", code=2).err


@pytest.mark.parametrize("fit", ["pooled", "per_period"])
def test_obstacles_of_categories_and_filled_gaps_in_each_segment(project, fit):
    frame = pl.concat(
        table(seed=seed).with_columns(market=seed % 2, year=seed // 2) for seed in range(4)
    )
    frame = frame.with_columns(
        zone=pl.when(pl.col("id") != 3).then("zone"), a=pl.when(pl.col("id") != 4).then("a")
    )
    indicators = dict.fromkeys("ab", "higher") | {"c": "lower", "zone": "categorical"}
    keys = {"period": "year", "by": "market", "missing": "mean", "fit": fit}
    project.index(frame, indicators=indicators, intervals=False, sensitivity=False, **keys).run()
    model = ["market", "indicator", *["year"] * (fit == "per_period")]
    cells = project.sql("FROM x_contributions").join(project.sql("FROM x_weights"), model)
    turned = pl.col("value") * pl.col("weight").sign()
    size = pl.col("weight_share") * ((turned.max() - turned) / (turned.max() - turned.min()))
    row = ["market", "id", "year"]
    cells = cells.select(*row, "indicator", size=size.over(model)).sort(*row, "indicator")
    found = project.column("SELECT obstacle FROM x_obstacles ORDER BY market, id, year, indicator")
    wanted = cells.select(pl.col("size") / pl.col("size").sum().over(row)).to_series()
    assert len(found) == len(frame) * 6
    assert_allclose(found, wanted, atol=1e-12)
