"""What `init` asks at a terminal, and what it makes of the answers."""

import contextlib
import os
import subprocess
import sys

import polars as pl
import pytest

from eigenindex.schemas.definition.loading import load_definition
from tests.importing.drafting.regions import NAMES, directions, regions
from tests.support import DATA


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at_terminal(typed, *arguments):
    """What `init` shows to somebody who types this."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "eigenindex", "init", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0, shown
    return shown


@pytest.mark.long
def test_a_terminal_is_asked_about_the_shape_and_about_suspected_rows():
    values = regions().drop("region").to_numpy().T * [[1000], [1], [30]]
    rows = pl.DataFrame(values.round(1), NAMES, orient="row")
    rows = rows.with_columns(Italia=pl.mean_horizontal(pl.all()).round(1))
    rows.select(pl.Series("item", list("abc")), pl.all()).write_csv("data.csv")
    shown = at_terminal(b"3\n1\n\nd\n", "data.csv", "--rest", "free")
    assert b"Type a number from 1 to 2" in shown
    assert b"Type d or k" in shown
    definition = load_definition("data.yaml")
    assert list(definition.indicators) == list("abc")
    assert "NOT IN ('Italia')" in definition.source.query


def test_a_terminal_is_asked():
    shown = at_terminal(b"what\nlower\nx\nall f\n", DATA / "usarrests.csv")
    assert b"highest: Georgia (17.4)" in shown
    assert b"'what' is no answer" in shown
    expected = {"Murder": "lower", "UrbanPop": "free", "Rape": "free"}
    assert directions(load_definition("usarrests.yaml")) == expected
