import pytest

from eigenindex.cli.terminal import speech
from eigenindex.messages.language import Language
from eigenindex.results.store import placement
from eigenindex.results.views import publishing as views
from tests.support import Project


@pytest.fixture(autouse=True)
def _in_english():
    """A command leaves its language behind, and some tests call a command's function directly."""
    speech.language = Language("en")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def beside(monkeypatch):
    """Store every run as a large one is stored."""
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    monkeypatch.setattr(views, "COPY_IN_MOST_BYTES", 0)
