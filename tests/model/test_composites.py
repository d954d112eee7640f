"""Preparation, methods and pillars of any depth, against plain calculations."""

import re

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import eigenindex
from eigenindex.pca_ops.composite import normalizations
from eigenindex.sources import relations
from eigenindex.sources.scan import reader
from tests.support import factor_data

NAMES = list("abcdef")
PILLARS = {"p": {"q": ["a", "b"], "r": ["c"]}, "s": ["d", "e", "f"]}


def table(rows=40, seed=0):
    frame = factor_data(rows, 6, seed)
    zone, size = pl.format("z{}", pl.col("id") % 3), 2.0 + pl.col("id") % 5
    return frame.with_columns(
        c=30 - pl.col("c"), zone=zone, size=size, name=pl.format("Place {}", "id")
    )


def panel(gaps=False):
    generator = np.random.default_rng(1)
    years = [
        table().with_columns(*(pl.col(n) + generator.normal(0, 0.3, 40) for n in NAMES), year=year)
        for year in (2020, 2021, 2023)
    ]
    lost = (pl.col("id") % 9 == 4) & (pl.col("year") == 2021) & gaps
    return pl.concat(years).with_columns(a=pl.when(~lost).then("a"))


def indicators(**each):
    return {
        n: {"direction": "lower" if n == "c" else "higher"} | each.get(n, {}) | each.get("all", {})
        for n in NAMES
    }


def turned(frame):
    return frame[NAMES].to_numpy() * [1, 1, -1, 1, 1, 1]


def minmax(x):
    return (x - x.min(0)) / np.ptp(x, axis=0)


def scores(frame, each=None, **keys):
    index = eigenindex.fit(frame, entity="id", indicators=indicators(**each or {}), **keys)
    return index.score(frame).to_numpy()


@pytest.mark.parametrize(
    ("normalize", "expected"),
    [
        ("zscore", lambda x: stats.zscore(x, ddof=1)),
        ("minmax", minmax),
        ("percent_rank", lambda x: (stats.rankdata(x, "min", axis=0) - 1) / (len(x) - 1)),
        ("normal_score", lambda x: stats.norm.ppf(stats.rankdata(x, axis=0) / (len(x) + 1))),
    ],
)
def test_a_weighted_mean_on_each_scale(normalize, expected):
    frame = table().with_columns(pl.col("b", "c").round())
    found = scores(frame, {"a": {"weight": 3}}, method="given_weights", normalize=normalize)
    assert_allclose(found, expected(turned(frame)) @ [3, 1, 1, 1, 1, 1] / 8, atol=1e-12)


def test_a_thinned_scale_of_ranks_stays_within_its_spacing(monkeypatch):
    monkeypatch.setattr(normalizations, "MOST_KNOTS", 0)
    frame = table(6000).with_columns(pl.col("a").clip(10))
    exact = (stats.rankdata(turned(frame), "min", axis=0) - 1).mean(1) / 5999
    error = np.abs(scores(frame, method="equal_weights", normalize="percent_rank") - exact)
    assert 0 < error.max() < 2 / normalizations.FEWEST_KNOTS


def test_entropy_critic_and_topsis_publish_their_weights():
    y = minmax(turned(frame := table()))
    entropy = 1 - stats.entropy(y) / np.log(len(y))
    critic = y.std(0) * (1 - np.corrcoef(y.T)).sum(0)
    for method, sizes in {"entropy": entropy, "critic": critic, "topsis": entropy}.items():
        index = eigenindex.fit(frame, entity="id", indicators=indicators(), method=method)
        assert_allclose(index.table("weights")["weight"], weights := sizes / sizes.sum())
        worst, best = (np.linalg.norm(weights * (y - ideal), axis=1) for ideal in (0, 1))
        expected = worst / (worst + best) if method == "topsis" else y @ weights
        assert_allclose(index.score(frame), expected, atol=1e-12)
        stated = index.table("audit").filter(statistic="entropy")["value"]
        assert_allclose(stated, [] if method == "critic" else 1 - entropy)


def test_one_weight_makes_all_of_topsiss_given():
    named = indicators() | {"a": {"direction": "higher", "weight": 2}}
    keys = {"method": "topsis", "pillars": {"p": list("abc"), "q": list("def")}}
    index = eigenindex.fit(table(), entity="id", indicators=named, **keys)
    assert_allclose(index.table("weights")["weight"], [2 / 7, *[1 / 7] * 5])
    index = eigenindex.fit(table(), entity="id", indicators=named, levels=["topsis"] * 2, **keys)
    assert_allclose(index.table("weights")["weight"], [1 / 4, 1 / 8, 1 / 8, *[1 / 6] * 3])


def test_the_kept_share_divides_the_score():
    keys = {"method": "variance_weighted", "components": 2}
    values = np.linalg.eigvalsh(np.corrcoef(turned(table()).T))
    divided = scores(table(), divide_by_kept_share=True, **keys)
    assert_allclose(divided, scores(table(), **keys) / (values[-2:].sum() / 6), atol=1e-11)


def test_each_level_has_its_own_method(project):
    levels = [{"method": "critic"}, {"aggregate": "geometric"}, {"method": "entropy"}]
    keys = {"method": "given_weights", "pillar_weights": {"q": 3}, "levels": levels}
    project.index(frame := table(), indicators=indicators(), pillars=PILLARS, **keys).run()
    y = minmax(turned(frame))

    def critic(part):
        sizes = part.std(0) * (1 - np.corrcoef(part.T)).sum(0)
        return part @ sizes / sizes.sum()

    expected = {"q": critic(y[:, :2]), "r": y[:, 2], "s": critic(y[:, 3:])}
    expected["p"] = expected["q"] ** 0.75 * expected["r"] ** 0.25
    top = np.column_stack([expected["p"], expected["s"]])
    sizes = 1 - stats.entropy(top) / np.log(40)
    assert_allclose(project.scores(), top @ sizes / sizes.sum(), atol=1e-12)
    for name, level, parent in [("q", 1, "p"), ("r", 1, "p"), ("s", 1, None), ("p", 2, None)]:
        found = project.sql(f"FROM x_pillar_scores WHERE pillar = '{name}' ORDER BY id")
        assert_allclose(found["score"], expected[name], atol=1e-12)
        assert found["rank"].to_list() == stats.rankdata(-expected[name], "min").tolist()
        assert set(found["level", "parent"].rows()) == {(level, parent)}
    shares = dict(project.sql("SELECT DISTINCT pillar, pillar_share FROM x_pillars").rows())
    p, s = sizes / sizes.sum()
    assert shares == pytest.approx({"q": 0.75 * p, "r": 0.25 * p, "s": s})


def test_a_declared_share_is_shown_as_declared(project):
    pillars, weights = {"p": ["a", "b", "c"], "s": ["d", "e", "f"]}, {"p": 10, "s": 90}
    keys = {"pillars": pillars, "pillar_weights": weights, "score_scale": "percent"}
    out = project.index(table(), indicators=indicators(), **keys).run().out
    assert_allclose(project.column("SELECT index_share FROM x_pillar_weights"), [0.1, 0.9])
    assert "the score does not use these components" in out
    project.command("report")
    assert ">10.0%<" in (project.folder / "x_report.html").read_text("utf-8")


def test_gaps_are_filled_within_groups_after_dividing():
    frame = table().with_columns(
        a=pl.when(pl.col("id") > 3).then("a"), size=pl.when(pl.col("id") != 9).then("size")
    )
    frame = frame.with_columns(
        zone=pl.when(pl.col("id") == 0).then(pl.lit("alone")).otherwise("zone")
    )
    for how in ("mean", "median"):
        ratio = pl.col("a") / pl.col("size")
        middle = getattr(ratio, how)()
        filled = frame.with_columns(a=ratio.fill_null(middle.over("zone")).fill_null(middle))
        keys = {"method": "equal_weights"}
        found = scores(frame, {"a": {"per": "size"}}, missing=how, fill_by="zone", **keys)
        assert_allclose(found, scores(filled, **keys), atol=1e-11)


def test_a_divided_column_is_checked_as_it_stands(project):
    project.index(table(), indicators=indicators(a={"per": "size"}), method="equal_weights")
    project.change("UPDATE t SET size = 0 WHERE id = 3; UPDATE t SET a = -999 WHERE id = 5")
    refusal = project.refused()
    assert "'size' is a denominator, and is 0 or less in 1 row" in refusal
    assert "-999" in refusal


def test_interpolation_is_linear_in_time_and_stays_inside(project):
    years, values = (
        [2000, 2001, 2004, 2005, 2006, 2007, 2008, 2009],
        [None, 1, None, 9, None, None, 3, None],
    )
    frame = pl.concat(table(8, n).with_columns(year=year) for n, year in enumerate(years))
    own = pl.col("year").replace_strict(years, values, return_dtype=pl.Float64)
    frame = frame.with_columns(a=pl.when(pl.col("id") == 2).then(own).otherwise("a"))
    keys = {"period": "year", "missing": "interpolate", "gates": False, "method": "equal_weights"}
    query = "SELECT year, value FROM x_contributions WHERE id = 2 AND indicator = 'a' ORDER BY 1"
    project.index(frame, **keys).run()
    assert project.sql(query).rows() == [
        (2001, 1),
        (2004, 7),
        (2005, 9),
        (2006, 7),
        (2007, 5),
        (2008, 3),
    ]
    project.define(max_age=1).run()
    assert project.sql(query)["year"].to_list() == [2001, 2004, 2005, 2008]


def test_a_row_needs_its_share_of_values(project):
    frame = table().with_columns(pl.when(pl.col("id") != 3).then(pl.col("a", "b")))
    project.index(
        frame, indicators=indicators(), missing="mean", min_observed=0.7, label="name"
    ).run()
    reason = "under 70% of the indicators observed; missing a and b"
    assert project.sql("FROM x_excluded").rows() == [(3, "Place 3", reason)]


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


def test_the_audit(project):
    frame = table(200).with_columns(
        b=pl.when(pl.col("id") % 2 == 0).then(pl.col("b").exp()),
        f=25 - pl.col("f"),
        zone=pl.col("id") % 2,
    )
    pillars = {"p": ["a", "b", "c"], "s": ["d", "e", "f"]}
    keys = {"method": "equal_weights", "pillars": pillars, "max_excluded": 1, "label": "name"}
    out = (
        project.index(frame, indicators=indicators(a={"label": "Income", "unit": "€"}), **keys)
        .run()
        .out
    )
    b = frame["b"].drop_nulls().to_numpy()
    expected = 0.5, b.mean(), b.std(ddof=1), b.min(), b.max(), stats.skew(b, bias=False)
    found = project.sql("SELECT coverage, mean, sd, min, max, skewness FROM x_indicators")
    assert_allclose(found.row(1), expected)
    assert_allclose(found["skewness"][0], stats.skew(frame["a"], bias=False))
    for words in [
        "a value of 'b' (50%)",
        "α is under the usual 0.7 for 's'",
        "declared directions: 'f'",
        "Income",
    ]:
        assert words in out
    x = turned(frame.drop_nulls())
    figure = "SELECT value FROM x_audit WHERE pillar = 's' AND statistic = '{}' ORDER BY subject"
    assert_allclose(
        project.column(figure.format("eigenvalue")),
        np.linalg.eigvalsh(np.corrcoef(x[:, 3:].T))[::-1],
    )
    own = stats.zscore(x[:, 3:]).mean(1)
    assert_allclose(
        project.column(figure.format("correlation")), np.corrcoef(own, x[:, 3:].T)[0, 1:]
    )
    sizes = project.column("SELECT weight_share FROM x_weights") * (1 - minmax(x))
    obstacles = project.column("SELECT obstacle FROM x_obstacles ORDER BY id, indicator")
    assert_allclose(obstacles, (sizes / sizes.sum(1, keepdims=True)).ravel(), atol=1e-12)
    told = project.command("explain", "Place 4").out
    assert re.search(rf"Income +[\d.]+ € +\S+ +{1 + (x[:, 0] > x[2, 0]).sum()} of 100", told)


def test_uncertainty_is_wide_only_where_choices_matter(project):
    width = "SELECT avg(rank_high - rank_low) FROM x_uncertainty"
    agreeing = table().with_columns((pl.col("id") + pl.col(n) / 100).alias(n) for n in "abdef")
    project.index(agreeing, indicators=list("abdef"), sensitivity=True, gates=False).run()
    assert project.value(width) == 0
    noise = pl.DataFrame(np.random.default_rng(0).lognormal(0, 1.5, (40, 6)), NAMES).with_row_index(
        "id"
    )
    project.index(noise, method="equal_weights").run()
    first = project.value(width)
    project.load(noise.reverse()).run("--force")
    assert project.value(width) == first > 5


@pytest.mark.parametrize("rows", [600, 5000])
@pytest.mark.parametrize("shape", ["rings", "moons", "blob"])
def test_a_grid_finds_clusters_that_are_not_convex(shape, rows):
    generator = np.random.default_rng(rows)
    planted, turn = np.arange(rows) % 2 * (shape != "blob"), generator.uniform(0, np.pi, rows)
    x = {
        "rings": (1 + 1.5 * planted) * np.array([1.2 * np.cos(2 * turn), np.sin(2 * turn)]),
        "moons": (1 - 2 * planted) * np.array([np.cos(turn), np.sin(turn)])
        + planted * [[1], [0.5]],
        "blob": generator.normal(size=(2, rows)),
    }[shape] + generator.normal(0, 0.06, (2, rows))
    frame = pl.DataFrame(x.T, ["a", "b"]).with_row_index("id")
    keys = {
        "indicators": {"a": "free", "b": "free"},
        "components": 2,
        "clusters": {"method": "grid"},
    }
    found = eigenindex.fit(frame, entity="id", **keys).rank(frame).sort("id")["cluster"]
    pairs = pl.DataFrame({"found": found, "planted": planted}).drop_nulls()
    assert len(pairs) > 0.85 * rows
    assert pairs.n_unique() == pairs["found"].n_unique() == len(set(planted))


@pytest.mark.parametrize(
    ("each", "keys", "words"),
    [
        ({}, {"method": "equal_weights", "aggregate": "geometric"}, "takes values from 0 to 1"),
        ({}, {"method": "topsis", "aggregate": "geometric"}, "aggregates in its own way"),
        ({"a": {"weight": 2}}, {}, "would ignore the `weight` of 'a'"),
        ({"a": {"importance": 2}}, {"method": "entropy"}, "would ignore the `importance`"),
        ({"a": {"direction": "free"}}, {"method": "critic"}, "needs every direction"),
        ({"a": {"goalposts": [0, 1]}}, {"normalize": "goalposts"}, r"\[low, high\]` for 'b'"),
        ({"a": {"goalposts": [0, 1], "transform": "log"}}, {}, "outside the domain"),
        ({}, {"fill_by": "zone"}, "goes with `missing: mean`"),
        ({}, {"divide_by_kept_share": True}, "goes with `method: variance_weighted`"),
        ({}, {"pillars": PILLARS, "levels": [{}, {}]}, "has 3 steps"),
        ({}, {"pillars": {"p": {"p": NAMES[:3]}, "s": NAMES[3:]}}, "more than one pillar"),
        ({}, {"pillars": PILLARS, "pillar_weights": {"q": 2}}, "'r' has no entry"),
        (
            {},
            {"pillars": PILLARS, "pillar_weights": {"q": 2}, "levels": ["factor"] * 3},
            "would ignore",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(each, keys, words):
    with pytest.raises(eigenindex.InputError, match=words):
        scores(table(), each, **keys)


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
