"""The report as a reader meets it, in headless Chromium."""

import polars as pl
import pytest

from tests.report.reading import AWKWARD, report
from tests.support import factor_data, invoke, shared


def column(page, selector):
    return [text.replace("−", "-") for text in page.locator(selector).all_inner_texts()]


def test_a_reader_pages_searches_chooses_and_prints(project, visit):
    frame = factor_data(120, factors=2).with_columns(id=pl.format("town {}.", "id"))
    project.index(frame, score_scale="percent").run()
    ranking = project.sql("FROM x_scores ORDER BY rank")
    page = visit(report(project))

    assert page.inner_text(".lead").startswith(f"{ranking['id'][0]} ranks first of 120")
    assert column(page, "#list td:nth-child(2)") == ranking["id"][:25].to_list()
    page.click("#last")
    assert column(page, "#list td:nth-child(2)") == ranking["id"][100:].to_list()

    page.click(f"#list button:text-is('{ranking['id'][110]}')")
    assert "rank 111" in page.inner_text("#entity-name")
    shown = dict(zip(*(column(page, f"#parts td:nth-child({n})") for n in (1, 3)), strict=True))
    stored = project.sql(f"FROM x_contributions WHERE id = '{ranking['id'][110]}'")
    assert {name: float(text) for name, text in shown.items()} == pytest.approx(
        dict(stored.select("indicator", "contribution").rows()), abs=0.051
    )

    page.fill("#search", "TOWN 77.")
    assert column(page, "#list td:nth-child(2)") == ["town 77."]
    page.fill("#search", "nowhere")
    assert page.inner_text("#range") == "Nothing matches."

    page.fill("#search", "")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#list tbody tr").count() == 120
    for title in ["Weights", "Scree plot", "Loadings", "Biplot", "Correlations"]:
        assert page.get_by_role("img", name=title, exact=True).bounding_box()["height"] > 80


def test_names_stay_text_in_tables_script_and_charts(project, visit):
    names = dict(zip("abcde", AWKWARD, strict=False))
    frame = factor_data(8, factors=2).with_columns(id=pl.Series(AWKWARD))
    frame = frame.rename(names | {"id": "<b>id"})
    indicators = dict.fromkeys(names.values(), "free")
    project.index(frame, name="<i>x", entity="<b>id", indicators=indicators, components=2).run()
    page = visit(report(project))

    assert page.inner_text("h1") == "<i>x"
    assert sorted(column(page, "#list td:nth-child(2)")) == sorted(AWKWARD)
    assert set(names.values()) <= set(page.locator("#weights svg text").all_text_contents())
    assert page.locator("img, b, i, r").count() == 0
    page.fill("#search", "sao")
    assert page.inner_text("#entity-name").startswith("São Paulo: rank")
    page.fill("#search", "7*7")
    assert page.inner_text("#entity-name").startswith(f"{AWKWARD[4]}: rank")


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
    # Every label lies inside its chart, though Matplotlib could not measure it.
    outside = page.evaluate(
        """[...document.querySelectorAll('svg text')].filter((text) => {
            const a = text.getBoundingClientRect(), b = text.closest('svg').getBoundingClientRect();
            return a.left < b.left || a.right > b.right || a.top < b.top || a.bottom > b.bottom;
        }).map((text) => text.textContent)"""
    )
    assert outside == []
