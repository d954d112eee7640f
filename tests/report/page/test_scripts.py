"""The report as a reader meets it, in headless Chromium."""

import json
import re

import numpy as np
import polars as pl
import pytest

from eigenindex.messages.language import Language
from eigenindex.report.explain.explanation import explain
from eigenindex.report.page import contents
from eigenindex.report.page.document import render
from eigenindex.report.published import current_views, excerpts
from eigenindex.results.store.results import Results
from eigenindex.schemas.definition.loading import load_definition
from tests.report.reading import AWKWARD, report
from tests.support import factor_data, invoke, shared

NAMES = ["Nigeria", "Niger", "Liberia", *(f"Land {n}" for n in range(3, 400))]
PILLARS = {"p": {"p1": ["a", "b"], "p2": ["c"]}, "q": ["d", "e"]}
# What the library was given to draw, and where it put the points.
CHART = "(title) => Chart.getChart(document.querySelector(`canvas[aria-label='${title}']`))"


def column(page, selector):
    return [text.replace("−", "-") for text in page.locator(selector).all_text_contents()]


def table(page, selector):
    """A table's rows, by their first cell."""
    rows = page.locator(f"{selector} tr:has(td)").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return {name: [text.replace("−", "-") for text in rest] for name, *rest in rows}


def number(text):
    return float(re.match(r"[-+\d.]+", text.replace(",", ""))[0])


def lands(rows=30):
    """A panel in which Land 5 has a gap in 2021, Land 6 comes late, and Land 7 leaves."""
    base = factor_data(rows, factors=2).with_columns(name=pl.Series(NAMES[:rows]))
    base = base.with_columns(
        kind=pl.format("k{}", pl.col("id") % 3), id=pl.format("L{}", "id"), e=30 - pl.col("e")
    )
    noise = np.random.default_rng(1).normal(size=(3, 5, rows)) / 2
    frame = pl.concat(
        base.with_columns((pl.col(c) + x for c, x in zip("abcde", own, strict=True)), year=year)
        for year, own in enumerate(noise, 2019)
    )

    def cell(entity, year):
        return (pl.col("id") == entity) & (pl.col("year") == year)

    frame = frame.filter(~cell("L6", 2019), ~cell("L7", 2021))
    return frame.with_columns(b=pl.when(~cell("L5", 2021)).then("b"))


def index(project, frame, more=None, **keys):
    indicators = dict.fromkeys("abcd", "higher") | {"e": "lower"} | (more or {})
    keys = {"period": "year", "label": "name", "gates": "off"} | keys
    project.index(frame, indicators=indicators, **keys).run()


def results(project):
    return Results(load_definition(project.definition), project.folder.parent, print)


def test_a_reader_chooses_a_period_searches_compares_and_moves_a_slider(project, visit):
    index(project, lands().filter(pl.col("year") > 2019), components=1)
    page = visit(report(project))
    page.select_option("#period", label="2020")
    ranking = project.sql("FROM x_scores WHERE year = 2020 ORDER BY rank")
    assert page.inner_text(".lead").startswith(f"In 2020, {ranking['label'][0]} ranks first of 30")
    assert column(page, "#list td:nth-child(2)") == ranking["label"].to_list()
    scores = list(map(number, column(page, "#list td:nth-child(4)")))
    assert scores == pytest.approx(ranking["score"].to_list(), abs=6e-4)

    for name in ("Niger", "Nigeria"):
        page.fill("#search", name.lower())
        row = ranking.filter(label=name).row(0, named=True)
        assert page.inner_text("#entity-name").startswith(
            f"{name} ({row['id']}): rank {row['rank']} "
        )
    page.fill("#compare", "liberia")
    parts = project.sql("FROM x_contributions WHERE year = 2020 ORDER BY indicator")
    one, other = (parts.filter(id=key)["value", "contribution"].to_numpy() for key in ("L0", "L2"))
    shown = [[number(table(page, "#parts")[name][n]) for n in (0, 2, 4)] for name in "abcde"]
    expected = np.column_stack([one[:, 0], other[:, 0], (one - other)[:, 1]])
    np.testing.assert_allclose(shown, expected, atol=6e-4)
    page.fill("#search", "Libya")
    assert page.inner_text("#range") == "Nothing matches."
    assert page.is_hidden("#entity")

    page.fill("#search", "")
    page.click("#what-if summary")
    page.fill("#levers input[aria-label='c']", "3")
    tripled = "sum(contribution * if(indicator = 'c', 3, 1))"
    query = f"SELECT id FROM x_contributions WHERE year = 2020 GROUP BY id ORDER BY {tripled} DESC"
    assert (
        column(page, "#list td:nth-child(3)") == list(project.column(query)) != list(ranking["id"])
    )
    assert "not the published one" in page.inner_text("#what-if-mark")
    page.click("#reset")
    assert column(page, "#list td:nth-child(3)") == ranking["id"].to_list()
    assert page.is_hidden("#what-if-mark")


@pytest.mark.long
@pytest.mark.parametrize(
    ("more", "keys"),
    [
        ({"a": {"direction": "higher", "transform": "log"}}, {"score_scale": "percent"}),
        ({"kind": "categorical"}, {"fit": "per_period"}),
        ({}, {"fit": "per_period", "pillars": PILLARS, "missing": "mean", "fill_by": "kind"}),
        ({"c": {"target": 10}}, {"method": "topsis", "normalize": "minmax"}),
        ({}, {"method": "equal_weights", "normalize": "percent_rank", "missing": "interpolate"}),
        (
            {n: {"direction": "higher", "goalposts": [0, 20]} for n in "abcd"}
            | {"e": {"direction": "lower", "goalposts": [10, 30]}},
            {"method": "equal_weights", "normalize": "goalposts", "aggregate": "geometric"},
        ),
    ],
    ids=["pooled", "categories", "pillars", "topsis", "ranks", "geometric"],
)
def test_a_profile_has_the_figures_of_explain(project, visit, more, keys):
    index(project, lands(), more, **keys)
    page = visit(report(project))
    assert page.is_visible("#what-if") == (
        keys.get("method") != "topsis" and "aggregate" not in keys
    )
    for entity, since, until in [("L1", 2019, 2021), ("L9", 2019, 2020), ("L6", 2020, 2021)]:
        check_profile(project, page, entity, since, until, 0.06 if "score_scale" in keys else 6e-4)


def check_profile(project, page, entity, since, until, error=6e-4):
    moments = ((None, period and str(period)) for period in (since, until))
    found = explain(results(project), [entity], *moments, None)
    after, near = found.after, lambda value: pytest.approx(value, abs=error)
    if until:
        page.select_option("#period", label=str(until))
    page.fill("#search", entity)
    assert f"({entity}): rank {after.rank} of {after.among[0]}" in page.inner_text("#entity-name")

    shown, (parts, constant) = table(page, "#parts"), after.contributions
    when = f"AND year = {until}" if until else ""
    obstacles = project.sql(
        "SELECT split_part(indicator, '=', 1), sum(obstacle) FROM x_obstacles "
        f"WHERE id = '{entity}' {when} GROUP BY 1"
    )
    for name, value in after.values.items():
        text, rank, *rest, obstacle = shown[name]
        assert text == value if name == "kind" else number(text) == pytest.approx(value, rel=1e-5)
        assert rank == ("" if name == "kind" else "{} of {}".format(*after.ranks[name]))
        assert [number(one) for one in rest[:1]] == ([near(parts[name])] if parts else [])
        assert number(obstacle) == pytest.approx(100 * dict(obstacles.rows())[name], abs=0.051)
    assert number(shown.get("(constant)", "000")[2]) == near(constant)
    pillars = [(name, number(s), int(r)) for name, (s, r) in table(page, "#pillars").items()]
    assert pillars == [(name, near(score), rank) for name, _, score, rank in after.pillars]

    if since:
        page.select_option("#since", label=str(since))
    causes = [-found.change[f"rank_from_{cause}"] for cause in ("own", "others", "model")]
    assert list(map(int, column(page, "#causes dd"))) == causes
    moved = {name: cells[-2] for name, cells in table(page, "#moved").items()}
    totals = {"(model)": found.change["score_from_model"], "(total)": found.change["score_change"]}
    for name, part in (found.parts | totals).items():
        assert number(moved[name]) == near(part)
    assert page.is_hidden("#moved > .note")


@pytest.mark.long
def test_a_long_ranking_is_profiled_among_all_its_entities(project, visit, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_LISTED", 100)
    monkeypatch.setattr(excerpts, "EACH_END", 20)
    monkeypatch.setattr(contents, "MOST_SHEETS", 2)
    index(project, lands(400), pillars=PILLARS, fit="per_period")
    page = visit(report(project))
    assert "Of 398 entities, this page lists the first and the last 20." in page.inner_text(
        "#extent"
    )
    assert page.is_hidden("#what-if")
    entity = project.value("SELECT id FROM x_scores WHERE year = 2021 AND rank = 19")
    check_profile(project, page, entity, 2020, 2021)

    page.fill("#search", "")
    page.select_option("#period", label="2019")
    assert "--period 2019" in page.inner_text("#sheetless")
    assert page.is_hidden("#weights")
    page.click("#last")
    assert column(page, "#list td:first-child") == [str(rank) for rank in range(380, 400)]
    page.select_option("#period", label="2021")
    assert page.get_by_role("img", name="Weights", exact=True).is_visible()


@pytest.mark.long
def test_a_move_is_told_where_only_one_periods_profiles_fit(project, visit, monkeypatch):
    monkeypatch.setattr(contents, "MOST_BYTES", 150_000)
    index(project, lands(400), components=1)
    page = visit(report(project))
    check_profile(project, page, "L1", 2020, 2021, 6e-3)  # these scores are shown to 2 decimals
    page.select_option("#period", label="2020")
    assert "no room for the indicators of 2020" in page.inner_text("#parts")


@pytest.mark.long
def test_without_periods_a_profile_tells_the_move_since_the_last_run(project, visit):
    index(project, lands().filter(year=2019), period=None)
    project.load(lands().filter(year=2020)).run()
    page = visit(report(project))
    check_profile(project, page, "L1", None, None)
    assert "between run 1 and run 2" in page.inner_text("#move")


@pytest.mark.long
def test_unranked_entities_are_found_and_no_inputs_are_needed(project, visit):
    index(project, lands(), keep_inputs=False)
    page = visit(report(project))
    page.fill("#search", "land 5")
    assert page.inner_text("#entity-name") == "Land 5 (L5): not ranked in 2021: missing b"
    earlier = project.column("SELECT rank FROM x_scores WHERE id = 'L5' ORDER BY year")
    assert column(page, "#history dd")[1:] == list(map(str, earlier))
    page.fill("#search", "land 7")
    assert column(page, "#list .absent")[0] == "not ranked in 2021: it has no row"
    page.fill("#search", "niger")
    assert page.is_visible("#trend canvas >> nth=0")
    assert page.is_hidden("#parts")
    assert page.is_hidden("#what-if")


@pytest.mark.long
def test_a_pillars_slider_gives_the_ranking_of_a_run_with_that_weight(project, visit):
    keys = {"pillars": PILLARS, "normalize": "minmax", "method": "given_weights"}
    index(project, lands(), **keys)
    page = visit(report(project))
    page.click("#what-if summary")
    page.fill("#levers input[aria-label='q']", "3")
    page.fill("#levers input[aria-label='p1']", "0.5")
    assert "50.0% → 75.0%" in page.text_content("#levers")
    project.define(pillar_weights={"q": 3, "p1": 0.5}).run()
    rerun = project.sql("FROM x_scores WHERE year = 2021 ORDER BY rank")
    assert column(page, "#list td:nth-child(3)") == rerun["id"].to_list()
    scores = list(map(number, column(page, "#list td:last-child")))
    assert scores == pytest.approx(rerun["score"].to_list(), abs=6e-5)


@pytest.mark.long
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"fit": "per_period", "score_scale": "percent"},
        {"fit": {"base": [2019]}, "fit_weight": "size", "score_scale": {"mean": 50, "sd": 10}},
        {"normalize": "minmax", "score_scale": "unit"},
    ],
    ids=["pooled", "percent", "weighted", "minmax"],
)
def test_sliders_within_pillars_give_the_scores_of_a_run_with_those_weights(project, visit, keys):
    frame = lands().with_columns(size=1 + pl.int_range(pl.len()) % 7)
    keys = {"pillars": PILLARS, "method": "given_weights"} | keys
    index(project, frame, **keys)
    page = visit(report(project))
    page.select_option("#period", label="2020")
    page.click("#what-if summary")
    for name, factor in {"q": "0.5", "p2": "3", "a": "0.2", "e": "2"}.items():
        page.fill(f"#levers input[aria-label='{name}']", factor)
    assert page.is_hidden("#what-if-limits")

    weighted = {"a": {"weight": 0.2}, "e": {"direction": "lower", "weight": 2}}
    index(project, frame, weighted, pillar_weights={"q": 0.5, "p2": 3}, **keys)
    rerun = project.sql("FROM x_scores WHERE year = 2020 ORDER BY rank")
    assert column(page, "#list td:nth-child(3)") == rerun["id"].to_list()
    scores = list(map(number, column(page, "#list td:last-child")))
    assert scores == pytest.approx(rerun["score"].to_list(), abs=2e-3 * rerun["score"].std())


@pytest.mark.long
def test_the_sliders_say_what_a_run_would_do_otherwise(project, visit):
    index(project, lands(), pillars=PILLARS, score_scale="percent")
    limits = visit(report(project)).text_content("#what-if-limits")
    assert "would also rescale the scores" in limits
    assert "A run that estimates them" in limits


@pytest.mark.long
def test_the_title_and_the_printed_heading_name_the_chosen_period(project, visit):
    later = pl.col("year").replace({2021: 2023})
    index(project, lands().with_columns(later), title='The "x" \\ index')
    page = visit(report(project))
    assert page.title() == 'The "x" \\ index · 2023'
    for title in ("Rank", "Ranks of the top 8 over time"):
        points = f"({CHART})('{title}').getDatasetMeta(0).data.map((point) => point.x)"
        first, second = np.diff(page.evaluate(points))
        assert second == pytest.approx(3 * first)

    page.select_option("#period", label="2020")
    assert page.title() == 'The "x" \\ index · 2020'
    page.add_style_tag(content="footer::after { content: var(--heading) }")
    heading = "getComputedStyle(document.querySelector('footer'), '::after').content"
    assert json.loads(page.evaluate(heading)) == page.title()


@pytest.mark.long
def test_a_profile_marks_treated_values_and_follows_a_bad_high_score(project, visit):
    capped = {"a": {"winsorize": 0.1, "transform": "log"}}
    index(project, lands(), capped, missing="carry_forward", high_score="bad")
    page = visit(report(project))
    page.fill("#search", "L5")
    assert table(page, "#parts")["b"][0].endswith(" (carried forward)")
    highest = lands().filter(year=2021).sort("a")["id"][-1]
    check_profile(project, page, highest, 2020, 2021)
    assert table(page, "#parts")["a"][0].endswith(" (capped in the score)")
    assert "The score takes ln(a)" in page.inner_text("#parts")


@pytest.mark.long
def test_a_reader_pages_sorts_points_and_prints(project, visit, browser):
    frame = factor_data(120, factors=2).with_columns(id=pl.format("town {}", "id"))
    project.index(frame, components=2).run()
    ranking = project.sql("FROM x_scores ORDER BY rank")
    page = visit(out := report(project))

    page.click("#last")
    assert column(page, "#list td:nth-child(2)") == ranking["id"][100:].to_list()
    page.click(f"#list button:text-is('{ranking['id'][110]}')")
    assert "rank 111" in page.inner_text("#entity-name")
    for expected in (frame["id"], frame["id"].reverse(), ranking["id"]):
        page.click("#list th:nth-child(2) button")
        assert column(page, "#list td:nth-child(2)") == expected[:20].to_list()
    page.click("#weights th button:text-is('Weight')")
    lightest = project.column("SELECT indicator FROM x_weights ORDER BY weight")
    assert column(page, "#weights td.name") == list(lightest)

    spot = page.evaluate(f"({CHART})('Biplot').getDatasetMeta(0).data[7].getCenterPoint()")
    page.hover("canvas[aria-label='Biplot']", position=spot)
    name = page.wait_for_function(f"({CHART})('Biplot').tooltip.title?.[0]").json_value()
    own = ranking.filter(id=name).row(0, named=True)
    point = page.evaluate(f"({CHART})('Biplot').data.datasets[0].data[7]")
    assert point == {"name": name, "x": pytest.approx(own["pc1"]), "y": pytest.approx(own["pc2"])}
    page.click("#correlations tbody tr:nth-child(2) td:nth-child(2)")
    value = project.value(
        "SELECT correlation FROM x_correlations WHERE indicator = 'b' AND other = 'a'"
    )
    assert page.inner_text("#correlations .readout") == f"b × a: {value:.2f}"

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#list tbody tr").count() == 120
    for title in ["Weights", "Scree plot", "Biplot", "Obstacles", "Distribution of scores"]:
        assert page.get_by_role("img", name=title, exact=True).bounding_box()["height"] > 80

    with browser.new_context(has_touch=True, offline=True) as context:
        (phone := context.new_page()).goto(out.as_uri())
        phone.tap("canvas[aria-label='Weights']", position={"x": 200, "y": 10})
        tapped = phone.wait_for_function(f"({CHART})('Weights').tooltip.title?.[0]").json_value()
        assert tapped == lightest[-1]
    with browser.new_context(java_script_enabled=False) as context:
        (plain := context.new_page()).goto(out.as_uri())
        assert column(plain, "#list td:nth-child(2)") == ranking["id"][:50].to_list()
        assert plain.is_visible("#unscripted")
        assert plain.is_hidden("#search")


@pytest.mark.long
def test_names_stay_text_in_tables_script_and_charts(project, visit):
    names = dict(zip("abcde", AWKWARD, strict=False))
    entities = [*AWKWARD, "' onclick='alert(3)", "`{rank}`", "__proto__"]
    frame = pl.concat(
        factor_data(11, seed=n, factors=2).with_columns(id=pl.Series(entities), at=pl.lit(period))
        for n, period in enumerate(["<i>1", "</template><b>"])
    )
    frame = frame.rename(names | {"id": "<b>id"})
    indicators = {name: {"direction": "higher", "unit": "<b>"} for name in names.values()}
    pillars = {"<i>p": AWKWARD[:2], "</script>": AWKWARD[2:5]}
    keys = {"entity": "<b>id", "period": "at", "indicators": indicators, "pillars": pillars}
    project.index(frame, title="<i>x", components=2, **keys).run()
    with current_views(results(project)) as views:
        html = render(
            views, views.published(), Language("en"), "", [("<b>", 'a".html'), ("me", "")]
        )
    (out := project.folder / "out.html").write_text(html, encoding="utf-8")
    page = visit(out)
    page.select_option("#period", label="</template><b>")

    assert page.inner_text("h1") == "<i>x"
    assert (page.inner_text("#siblings a"), page.get_attribute("#siblings a", "href")) == (
        "<b>",
        'a".html',
    )
    assert sorted(column(page, "#list td:nth-child(2)")) == sorted(entities)
    assert set(page.evaluate(f"({CHART})('Weights').data.labels")) == set(names.values())
    assert set(column(page, "#levers label > :first-child")) == {*pillars, *names.values()}
    page.fill("#compare", "<img")
    assert page.inner_text("#rival-name").startswith(f"{AWKWARD[1]}: rank")
    for typed, name in [("sao", "São Paulo"), ("7*7", AWKWARD[4]), ("`", "`{rank}`")]:
        page.fill("#search", typed)
        assert page.inner_text("#entity-name").startswith(f"{name}: rank")
    assert page.locator("img, b, i, r, [onclick]").count() == 0


@pytest.mark.long
def test_a_gbk_yearbook_table_reaches_a_chinese_report(tmp_path, monkeypatch, visit):
    text = "各地区主要经济指标\n" + shared("china_provinces_30.csv").write_csv()
    (tmp_path / "省份.csv").write_bytes(text.replace("\n", "\r\n").encode("gbk"))
    monkeypatch.chdir(tmp_path)

    assert invoke("init", "省份.csv", "--rest", "higher").code == 0
    definition = tmp_path / "省份.yaml"
    draft = definition.read_text(encoding="utf-8")
    definition.write_text(draft.replace("价格指数: higher", "价格指数: lower"), encoding="utf-8")
    assert invoke("run", "省份.yaml").code == 0
    assert invoke("report", "省份.yaml", "--lang", "zh").code == 0

    page = visit(tmp_path / "省份_report.html")
    assert page.inner_text(".lead").startswith("广东在 30 个对象中排名第一")
    assert "“上海”占“居民消费水平”方差的 60%" in page.inner_text("#cautions")
    assert "“商品零售价格指数”为逆向指标" in page.inner_text("#paragraph")

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth === 390")
    assert page.evaluate("Math.max(...Object.values(Chart.instances).map((c) => c.width))") < 390
    heights = page.locator("tbody tr").evaluate_all("(rows) => rows.map((r) => r.offsetHeight)")
    assert max(heights) < 60  # two lines
    page.evaluate("document.querySelector('#audit .scroll').scrollLeft = 300")
    assert 0 <= page.locator("#audit td.name").first.bounding_box()["x"] < 30
