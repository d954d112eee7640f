"""The paper, read back from the Word file and held against the views."""

import re
import tarfile
import zipfile
from unittest import mock

import docx
import numpy as np
import polars as pl
import pytest
from matplotlib import font_manager
from PIL import Image
from scipy.cluster.hierarchy import fcluster

from eigenindex.report.blocks import Chart
from eigenindex.report.drawing import charts, fonts
from eigenindex.report.sections import results
from tests.report.reading import AWKWARD, Read, workbook
from tests.support import ROOT, factor_data

NESTED = {"x": {"p": ["a", "b"], "q": ["c", "d"]}, "y": ["e", "f"]}


def numbers(rows):
    return np.array([[float(c.replace("−", "-").strip("%") or "nan") for c in r] for r in rows])


def evaluated(equations, z):
    """The equations, taken as a reader with a calculator would."""
    known = {f"Z{n}": column for n, column in enumerate(z, 1)} | {"sqrt": np.sqrt}
    signs = {"−": "-", "×": "*", "²": "**2", "√[": "sqrt(", "]": ")", "⁺": "a", "⁻": "b"}
    for line in equations:
        for sign, python in signs.items():
            line = line.replace(sign, python)
        name, formula = re.sub(r"(\d)([A-Z(])", r"\1*\2", line).split(" = ")
        known[name] = eval(formula, known)
    return known


def _long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "variance_weighted", "components": 3, "score_scale": "percent"},
        _long(
            {"pillars": NESTED, "normalize": "minmax", "levels": ["entropy", "topsis", "critic"]}
        ),
        _long({"components": 2}),
        _long({"method": "variance_weighted", "rotation": "varimax", "components": 2}),
        _long({"method": "variance_weighted", "components": 2, "divide_by_kept_share": True}),
        _long({"method": "variance_weighted", "components": 2, "component_scores": "unit"}),
        _long(
            {"method": "squared_loadings", "components": 2, "score_scale": {"mean": 50, "sd": 10}}
        ),
        _long({"matrix": "covariance"}),
        _long({"normalize": "minmax"}),
        _long({"method": "factor"}),
        _long({"method": "entropy"}),
        _long({"method": "entropy", "score_scale": "percent"}),
        _long({"method": "topsis"}),
        _long({"method": "critic", "aggregate": "geometric"}),
        _long({"pillars": NESTED}),
        _long({"pillars": NESTED, "method": "topsis"}),
        _long({"pillars": NESTED, "method": "entropy", "aggregate": "geometric"}),
        _long({"pillars": NESTED, "method": "entropy", "keep_inputs": False}),
        _long(
            {"pillars": NESTED, "normalize": "minmax", "levels": ["critic", "entropy", "factor"]}
        ),
        _long(
            {"pillars": NESTED, "method": "critic", "levels": [{}, {"aggregate": "geometric"}, {}]}
        ),
    ],
    ids=str,
)
def test_the_equations_give_the_published_scores(project, drawn, keys):
    frame = factor_data(30, 6, factors=2 if "components" in keys else 1).with_columns(-pl.col("b"))
    project.index(
        frame, indicators=dict.fromkeys("abcdef", "higher") | {"b": "lower"}, **keys
    ).run()
    paper, x = Read(project), frame.drop("id").to_numpy()
    if keys.get("normalize") or keys.get("method") in ("entropy", "topsis", "critic"):
        x[:, 1] *= -1
        x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    if "(xj − center) / scale" in paper.text:
        center, scale = project.sql("SELECT center, scale FROM x_weights").to_numpy().T
        x = (x - center) / scale
    found, scores = evaluated(paper.equations, x.T), project.scores()
    # Four decimals of each coefficient are printed.
    assert found["F"] == pytest.approx(scores, abs=1e-3 * np.ptp(scores))
    for name in found.keys() & {"F1", "F2", "F3"}:
        published = project.column(f"SELECT pc{name[1]} FROM x_scores ORDER BY id")
        assert found[name] == pytest.approx(published, abs=2e-3)
    of_components = "F1" in found
    assert ("Total Variance Explained" in paper.tables) == of_components
    assert ("Scree plot" in [chart.title for chart in drawn]) == of_components
    assert "Equations" in workbook(project)


def panel():
    years = (factor_data(14, seed=n + 4).with_columns(year=2000 + n) for n in range(-4, 12))
    return pl.concat(years).filter((pl.col("id") != 3) | (pl.col("year") < 2011))


@pytest.mark.long
def test_a_panels_tables_are_the_views(project, drawn):
    keys = {"method": "variance_weighted", "components": 2, "period": "year"}
    project.index(panel(), clusters={"method": "ward", "count": 3}, **keys).run()
    paper = Read(project)
    for kind in ("Table", "Figure"):
        own = [c for c in paper.captions if c.startswith(kind) and "(continued)" not in c]
        assert [int(re.search(r"\d+", c)[0]) for c in own] == list(range(1, len(own) + 1))
    assert any("Scores by period (continued)" in caption for caption in paper.captions)

    ranks = "pc1, rank() OVER (ORDER BY pc1 DESC), pc2, rank() OVER (ORDER BY pc2 DESC)"
    latest = (
        f"SELECT id, {ranks}, score, rank, cluster FROM x_scores WHERE year = 2011 ORDER BY rank"
    )
    expected = project.sql(latest).to_numpy()
    found = numbers(paper.tables["Component scores and ranks"][2:])
    assert found == pytest.approx(expected, abs=5e-4)

    wide = project.sql("FROM x_scores ORDER BY year").pivot("year", index="id", values="score")
    found = numbers(paper.tables["Scores by period"][1:])
    assert found[:, 0].tolist() == [*expected[:, 0], 3]
    by_id = found[np.argsort(found[:, 0])]
    assert by_id[:, :-1] == pytest.approx(wide.sort("id").to_numpy(), abs=5e-4, nan_ok=True)
    assert by_id[:, -1] == pytest.approx(by_id[:, 1:-1].mean(axis=1), abs=1e-3, nan_ok=True)

    vectors = project.column("SELECT eigenvector FROM x_loadings ORDER BY component, indicator")
    found = numbers(row[1:] for row in paper.tables["Eigenvectors"][2:])
    assert found.T.ravel() == pytest.approx(vectors, abs=5e-4)

    first, *cells = paper.tables["Main obstacles"][2]
    query = f"SELECT indicator, obstacle FROM x_obstacles WHERE year = 2011 AND id = {first}"
    name, share = project.sql(f"{query} ORDER BY obstacle DESC").row(0)
    assert cells[:2] == [f"X{'abcde'.index(name) + 1}", f"{share:.1%}"]

    (tree,) = (chart for chart in drawn if chart.kind == "dendrogram")
    cut = fcluster(np.array([values for _, values in tree.series]).T, 3, "maxclust")
    stored = dict(project.sql("SELECT format('id {} {}', id, year), cluster FROM x_scores").rows())
    assert len({(stored[label], own) for label, own in zip(tree.labels, cut, strict=True)}) == 3

    book = workbook(project)
    assert [row[5] for row in book["Component scores and ranks"][5:]] == pytest.approx(
        expected[:, 5]
    )
    shared = set(paper.tables) - {"Descriptive statistics", "Component Score Coefficient Matrix"}
    assert shared <= set(book)


@pytest.mark.long
def test_names_stay_text_and_an_edited_paper_is_kept(project, drawn):
    names = [*AWKWARD, "<w:p/> & \x07", "{ SEQ Table }"]
    frame = factor_data(len(names), 3).with_columns(id=pl.Series(names))
    labels = {c: {"label": name} for c, name in zip("abc", names[2:], strict=False)}
    project.index(frame, indicators=labels, title=names[0], report="out.docx").run()
    path = project.folder / "out.docx"
    assert "Wrote" not in project.run().out
    paper = Read(project)
    listed = {row[0] for row in paper.tables["Component scores and ranks"][2:]}
    assert listed == {name.replace("\x07", "\\x07") for name in names}
    assert paper.text.startswith(names[0])
    assert [row[0] for row in paper.tables["Indicator system"][1:]] == names[2:5]
    document = docx.Document(path)
    fields = set(document.element.xpath("//w:fldSimple/@w:instr"))
    assert {field.split()[1] for field in fields} == {"Table", "Figure", "Equation"}

    comment = zipfile.ZipFile(path).comment
    document.add_paragraph("My own words.")
    document.save(path)
    for _ in range(2):
        edited = path.read_bytes()
        assert "report --replace" in project.command("report", code=2).err
        assert "THE REPORT WAS NOT WRITTEN" in project.run().out
        assert path.read_bytes() == edited
        with zipfile.ZipFile(path, "a") as archive:  # as by a program that keeps the comment
            archive.comment = comment
    assert "My own words." not in Read(project, "--replace").text


def test_no_box_is_drawn_for_a_character_that_no_font_has(monkeypatch):
    bundled = [one for one in font_manager.fontManager.ttflist if "mpl-data" in one.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(fonts.NoFontError, match=r"京北.*fonts-noto-cjk"):
        charts.picture(Chart("bar", "", ["北京"], [("", [1.0])]))
    assert fonts.families_for("São Paulo − α") == ["DejaVu Sans"]


@pytest.mark.long
def test_a_paper_without_its_font_says_so_and_is_written_again(project, monkeypatch):
    project.index(factor_data(12, 3), report={"out": "out.docx", "lang": "zh"})
    with monkeypatch.context() as patch:
        patch.setattr(fonts, "_families", lambda: iter(["DejaVu Sans"]))
        assert "fonts-noto-cjk" in project.run().out
        paper = Read(project, "--figures", project.folder / "figures")
    assert "缺少字体" in paper.text
    assert not docx.Document(paper.path).inline_shapes
    scree = (project.folder / "figures").glob("碎石图.*")
    assert [file.suffix for file in scree] == [".svg"]
    try:
        fonts.families_for("碎石图")
    except fonts.NoFontError:
        pytest.skip("no Chinese font is installed")
    assert "Wrote" in project.run().out
    assert len(docx.Document(paper.path).inline_shapes) >= 2
    assert "Wrote" not in project.run().out


@pytest.mark.long
@pytest.mark.filterwarnings("error:Glyph")
def test_figures_are_written_for_print_and_edits_are_kept(project):
    frame = factor_data(10, 3).with_columns(id=pl.format("${}$ <b>", "id"))
    project.index(frame, clusters="ward").run()
    folder = project.folder / "figures"
    Read(project, "--figures", folder)
    assert "$3$ &lt;b&gt;" in (folder / "Dendrogram.svg").read_text("utf-8")
    assert {f.stem for f in folder.glob("*.png")} == {f.stem for f in folder.glob("*.svg")}
    with Image.open(scree := folder / "Scree_plot.png") as image:
        image.load()
        assert (round(image.info["dpi"][0]), image.width > 2000) == (300, True)
    project.command("report", "--figures", folder)
    for file in (scree, scree.with_suffix(".svg")):
        file.write_bytes(
            edited := (before := file.read_bytes()).replace(b"Matplotlib", b"M", 1) + b" "
        )
        assert file.name in project.command("report", "--figures", folder, code=2).err
        assert file.read_bytes() == edited
        file.write_bytes(before)


@pytest.mark.long
def test_cuts_are_stated(project, drawn):
    frame = factor_data(500, 110)
    project.index(frame, indicators=frame.columns[1:], components=14).run()
    paper = Read(project)
    rows = paper.tables["Component scores and ranks"][2:]
    assert [row[-1] for row in rows] == [*map(str, range(1, 31)), "", *map(str, range(471, 501))]
    for cut in ("first and the last 30", "first 100 of 110 rows", "13 of 15 columns", "many terms"):
        assert cut in paper.text
    assert len(workbook(project)["Component scores and ranks"]) == 505


@pytest.mark.long
def test_each_periods_model_an_earlier_period_and_categories(project, drawn):
    frame = panel().with_columns(k=pl.format("k={}", pl.col("id") % 2))
    indicators = dict.fromkeys("abcde", "free") | {"k": {"categorical": True, "label": "Kind"}}
    project.index(frame, indicators=indicators, period="year", fit="per_period").run()
    paper = Read(project, "--period", "2003")
    assert paper.tables["Scores by period"][0] == ["id", *map(str, range(1996, 2004))]
    assert "Kind=k=1" in [row[0] for row in paper.tables["Indicator system"]]
    values = project.column("SELECT eigenvalue FROM x_components WHERE year = 2003 ORDER BY 1 DESC")
    found = numbers(row[1:2] for row in paper.tables["Total Variance Explained"][2:])
    assert found.ravel() == pytest.approx(values, abs=5e-4)
    assert "Mean obstacle degrees" in workbook(project)


@pytest.mark.long
def test_a_matrix_has_a_paper_without_a_ranking(project, drawn):
    matrix = pl.DataFrame(
        {"id": [*"abc"], "a": [1.0, 0.5, 0.4], "b": [0.5, 1, 0.3], "c": [0.4, 0.3, 1]}
    )
    source = {"database": "source.duckdb", "table": "t", "holds": "correlation"}
    project.index(matrix, source=source).run()
    paper = Read(project)
    assert paper.equations[-1] == "F = F1"
    assert "Component Matrix" in paper.tables
    assert "Results" not in paper.text
    assert "Equations" in workbook(project)


@pytest.mark.long
def test_the_chinese_paper_has_no_english(project, drawn):
    frame = (
        panel().with_columns(id=pl.format("第{}区", "id")).rename({"id": "地区", "year": "年份"})
    )
    keys = {"intervals": True, "sensitivity": True, "grades": 3, "clusters": "ward"}
    project.index(frame, entity="地区", period="年份", **keys).run()
    paper = Read(project, "--lang", "zh")
    cells = (cell for table in paper.tables.values() for row in table for cell in row)
    text = re.sub("`[^`]*`", "", " ".join([paper.text, *cells]))
    names = {"eigenindex", "Ward", "Bootstrap", "KMO", "CRITIC", "TOPSIS"}
    assert set(re.findall("[A-Za-z]{3,}", text)) <= names
    assert {"评价指标体系", "描述性统计", "各期综合得分", "与其他方法比较"} <= set(paper.tables)


@pytest.mark.long
def test_results_of_the_first_format_have_a_paper(project, drawn):
    with tarfile.open(ROOT / "tests/results/format_1.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    assert {"Indicator system", "Scores by period"} <= set(Read(project).tables)
    assert "Ranks by period" in workbook(project)


@pytest.mark.long
@pytest.mark.parametrize("keys", [{}, {"fit_weight": "weight", "component_scores": "unit"}])
def test_the_dendrogram_of_tied_ratings_shows_the_published_clusters(project, monkeypatch, keys):
    ratings = pl.col(*"abcd").rank().mul(5 / 601).ceil()
    frame = factor_data(600, 4).with_columns(ratings, weight=pl.col("id") % 7)
    clusters = {"method": "ward", "count": 9}
    project.index(frame, indicators=[*"abcd"], components=4, clusters=clusters, **keys).run()
    monkeypatch.setattr(results, "Chart", charting := mock.Mock(wraps=results.Chart))
    Read(project)
    (call,) = (call for call in charting.call_args_list if call.args[0] == "dendrogram")
    labels, series = call.args[2:4]
    cut = fcluster(np.array([values for _, values in series]).T, 9, "maxclust")
    stored = dict(project.sql("SELECT id::VARCHAR, cluster FROM x_scores").rows())
    pairs = {(stored[label.split()[-1]], own) for label, own in zip(labels, cut, strict=True)}
    assert (len(pairs), len(set(labels))) == (9, len(labels))
