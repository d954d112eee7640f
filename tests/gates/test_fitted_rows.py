"""A pinned model is the history of an index that has had no run."""

import polars as pl
import pytest

from tests.breakages import BREAKAGES
from tests.gates.samples import NAMES, broken, months, some_long
from tests.support import Project


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pinned"))
    project.index(months(1, 400)[0], indicators=NAMES, missing="median").run()
    project.command("export", "--out", project.folder / "model.json")
    return project.define(frozen="model.json", output="elsewhere.duckdb")


def test_like_data_pass(pinned):
    pinned.load(months(9, 400, stay=0.5)[-1].with_columns(pl.col(NAMES) * 1.03)).command("check")


@pytest.mark.parametrize(
    "kind", some_long(["divided", "shifted", "negated", "partly in thousands", "half joined"])
)
def test_unlike_data_are_held(pinned, kind):
    held = pinned.load(broken(kind, months(2, 400))).command("check", code=3).err
    assert f"`gates.{BREAKAGES[kind][0]}`" in held
