"""No English on the way of a user who works in Chinese."""

import re
import shlex

import docx
import polars as pl
import pytest
import typer

from eigenindex.cli import app, progress
from tests.support import ROOT, SHARED, factor_data, invoke
from tools import catalogues

NAMES = {"id": "地区", "a": "收入", "b": "就业", "c": "教育", "d": "医疗", "e": "住房"}
# What is typed or pasted stays as it is: keys, options, commands, SQL and paths.
_CODE = re.compile(
    r"`[^`]*`|\{[^{}]*\}|--[\w-]+( [a-z0-9-]+)?|\S*[/\\]\S*|^ *(duckdb|Python:|eigenindex) .*"
    r"|eigenindex \w+|pip install|Custom run",  # the last is a button of Prefect
    re.M | re.A,
)


def english_in(text):
    """Two English words in a row."""
    return re.findall(r"\b[A-Za-z][a-z]+,? [a-z]{2,}\b", _CODE.sub("…", text), re.A)


def test_the_catalogue_has_no_english_sentence():
    assert english_in("错误：should be a valid tuple，见 `eigenindex run x`") == [
        "should be",
        "valid tuple",
    ]
    for entry in catalogues.read(catalogues.LOCALES / "zh"):
        if entry.id:
            assert not english_in(entry.string[0] if entry.pluralizable else entry.string), entry


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("run", "缺少 DEF.yaml"),
        ("run x.yaml --forse", "是不是想写“--force”"),
        ("run x.yaml y.yaml --last", "没有 --last"),
        ("history x.yaml --last 0", "--last 的值"),
        ("history x.yaml y.yaml", "参数多于"),
        ("reprot x.yaml", "是不是想写“report”"),
        ("run absent.yaml", "不存在"),
    ],
)
def test_mistakes_on_the_command_line(line, said):
    outcome = invoke(*line.split(), "--lang", "zh")
    assert (outcome.code, english_in(outcome.err)) == (2, [])
    assert said in outcome.err


@pytest.mark.long
def test_every_help_is_translated():
    """A text of help in the source is found, by its English, under [help] in en/commands.toml."""
    root = typer.main.get_command(app)
    helped = [one for own in (root, *root.commands.values()) for one in (own, *own.params)]
    texts = {" ".join(one.help.split()) for one in helped if getattr(one, "help", None)}
    assert texts == {
        t for code, (t, *_) in catalogues.english().items() if code.startswith("help.")
    }
    for name in ([], *([name] for name in root.commands)):
        outcome = invoke(*name, "--help", "--lang", "zh")
        assert (outcome.code, outcome.out[:3]) == (0, "用法：")
    assert re.search("--figures .*同时把", invoke("report", "--help", "--lang", "zh").out)


def test_english_mistakes_keep_the_usage_line():
    outcome = invoke("run")
    assert outcome.code == 2
    assert "Usage: eigenindex run" in outcome.err


@pytest.mark.long
def test_a_whole_working_day(project, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    years = (factor_data(40).with_columns(年份=2020 + n, a=pl.col("a") + n / 9) for n in range(3))
    frame = pl.concat(years).with_columns(pl.format("第{}区", "id").alias("id")).rename(NAMES)
    frame = frame.with_columns(pl.col("教育") + pl.Series(factor_data(120, seed=3)["a"]) / 9)
    frame[5, "就业"] = None
    project.index(frame, entity="地区", period="年份", indicators=[*NAMES.values()][1:])
    project.define(grades={"cuts": [0, 99]}, clusters="ward", intervals=True, sensitivity=True)
    project.define(gates={"copied": "off"})
    said = []

    def do(name, *arguments, code=0):
        outcome = project.command(name, *arguments, "--lang", "zh", code=code)
        said.append(outcome.out + outcome.err)

    do("run", "--timings")
    steps = re.findall(r"^\[\d+ s\] (.*)", said[0], re.M)
    assert len(steps) > 10
    assert not [step for step in steps if step.isascii()]
    do("run")
    do("explain", "第3区")
    do("explain", "第3区", "--reach", "1")
    do("explain", "第5区", "--to", "2020", code=2)
    do("explain", "无此区", code=2)
    project.change('UPDATE t SET "收入" = "收入" * 10000')
    do("run", code=3)
    do("run", "--accept")
    do("history")
    do("rollback")
    do("prune", "--keep", "5")
    do("export", "--out", project.source / "a.xlsx", code=1)
    project.change("""UPDATE t SET "住房" = 'inf' WHERE "年份" = 2021""")
    do("check", code=2)
    project.define(max_age=[1], pillars="甲", colour="红")
    do("run", code=2)
    assert english_in("\n".join(said)) == []
    assert not re.search(r"\de[+-]\d", "\n".join(said))


@pytest.mark.long
def test_the_chinese_readme_leads_from_a_yearbook_to_a_paper(tmp_path, monkeypatch):
    if not (files := sorted(SHARED.parent.glob("files/nbs_provinces/*.csv"))):
        pytest.skip("nbs_provinces is outside data, and ../shared/files is not here")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIGENINDEX_LANG", "zh")
    readme = (ROOT / "README.zh.md").read_text(encoding="utf-8")
    for kind, block in re.findall(r"```(sh|yaml)\n(.*?)```", readme, re.S):
        if kind == "yaml":
            with (tmp_path / "各省.yaml").open("a", encoding="utf-8") as file:
                file.write(block)
            continue
        for line in block.splitlines():
            words = shlex.split(line, comments=True)[1:]
            done = invoke(*(one for word in words for one in (files if "*" in word else [word])))
            assert (done.code, english_in(done.out + done.err)) == (0, []), done.err
    paper = docx.Document("论文.docx")
    assert english_in(" ".join(paper.element.xpath("//w:t/text()"))) == []
    system, descriptives = ([c.text for c in table.rows[-1].cells] for table in paper.tables[:2])
    assert system[0] == descriptives[0] == "地区生产总值(亿元) / 人口数(人口抽样调查)(人)"
    assert float(descriptives[4]) < 10  # the largest, per head: in all it is over 100,000
    assert (tmp_path / "插图" / "聚类谱系图.svg").exists()
