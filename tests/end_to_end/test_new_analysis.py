"""The analysis of docs/architecture.md, added to a copy of the package and to existing indices."""

import re
import shutil
import subprocess
import sys
import textwrap

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.end_to_end.test_manual import blocks
from tests.pipeline.planning.test_reuse import as_if_large, month  # noqa: F401
from tests.support import ROOT, plain_environment

pytestmark = pytest.mark.long

KEYS = {"period": "month", "fit": {"base": [0]}, "indicators": list("abcd"), "gates": False}
# The command, for which a few rows are as many as they are under `as_if_large`.
COMMAND = """
from eigenindex.cli import main
from eigenindex.results.store import placement
from eigenindex.sources.scan import passes, spans
placement.INSIDE_MOST_BYTES = spans.FEWEST_ROWS = 0
spans.SHORTEST = 15
passes.REMEMBERED_CELLS = 300
main()
"""


def insert(file, after, text):
    before, found, rest = file.read_text(encoding="utf-8").partition(after)
    assert found, f"{file} no longer has {after!r}"
    file.write_text(before + after + text + rest, encoding="utf-8")


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs a command with a package to which the page's steps have been applied."""
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(ROOT / "eigenindex", folder / "eigenindex")
    spec, analysis, section = blocks("architecture.md", "python")[:3]
    tables = package / "schemas/tables/of_analyses.py"
    insert(tables, "ANALYSIS_TABLES = {\n", textwrap.indent(spec, "    "))
    (package / "analyses/quartiles.py").write_text(analysis, encoding="utf-8")
    registry = package / "analyses/registry.py"
    insert(registry, "from eigenindex.analyses import ", "quartiles, ")
    insert(registry, "grades.GRADES,", "quartiles.QUARTILES,")
    (package / "report/sections/quartiles.py").write_text(section, encoding="utf-8")
    sections = package / "report/sections/__init__.py"
    insert(sections, "from eigenindex.report.sections import (", "quartiles,")
    insert(sections, "ranking.SECTION,", "quartiles.SECTION,")
    title, terms = blocks("architecture.md", "toml")[0].split("[term]\n")
    catalogue = package / "messages/locales/en/reports.toml"
    insert(catalogue, "\n[term]\n", terms)
    insert(catalogue, "\n\n", title)

    def command(project, name, *arguments):
        done = subprocess.run(
            [sys.executable, "-c", COMMAND, name, project.definition, *arguments],
            cwd=folder,
            env=plain_environment() | {"PYTHONPATH": str(folder)},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    return command


@pytest.fixture(autouse=True)
def _a_span_for_each_month_of_a_segment(as_if_large, monkeypatch):  # noqa: F811
    monkeypatch.setattr("eigenindex.sources.scan.spans.SHORTEST", 15)


def months(*numbers):
    return pl.concat(map(month, numbers))


def assert_has_every_period(project, keys, count):
    scores = project.sql("FROM x_scores")
    score = pl.col("score")
    expected = scores.group_by(keys).agg(
        rows=pl.len(),
        lower_quartile=score.quantile(0.25, "linear"),
        median=score.median(),
        upper_quartile=score.quantile(0.75, "linear"),
    )
    assert len(expected) == count
    found = project.sql("FROM x_quartiles")
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False, rel_tol=1e-12)


def test_in_an_index_with_shared_periods(project, extended):
    project.index(months(0, 1, 2), **KEYS).run()
    for count in (4, 5):
        project.load(months(*range(count)))
        assert f"Take over {count - 1} unchanged periods" in extended(project, "check")
        extended(project, "run")
        assert_has_every_period(project, ["month"], count)

    page = project.folder / "page.html"
    extended(project, "report", "--out", page)
    section = re.search(r'<section id="quartiles".*?</section>', page.read_text("utf-8"), re.S)
    assert "Lower quartile" in section[0]
    assert "The figures are for 4." in section[0]


@pytest.mark.parametrize("switches", [(), ("--force",)])
def test_in_a_ledger_with_segments(project, extended, switches):
    project.index(months(0, 1, 2), accumulate=True, by="kind", **KEYS).run("--start")
    project.load(months(2, 3))
    assert "have no rows in" not in extended(project, "run", *switches)
    assert_has_every_period(project, ["kind", "month"], 2 * 4)
    extended(project.load(months(4)), "run")
    assert_has_every_period(project, ["kind", "month"], 2 * 5)


def test_without_periods(project, extended):
    project.index(month(0), indicators=list("abcd")).run()
    extended(project, "run", "--force")
    median = project.value("SELECT median(score) FROM x_scores")
    assert project.value("SELECT median FROM x_quartiles") == pytest.approx(median)
