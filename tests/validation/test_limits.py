"""Past a stated limit, a run is refused before any row is read, and leaves nothing behind."""

from types import SimpleNamespace

import pytest

from eigenindex.sources.scan.passes import Passes
from eigenindex.validation import limits
from tests.support import factor_data


@pytest.mark.parametrize(
    ("target", "name", "value", "code", "expected"),
    [
        (limits, "MOST_SIDE", 4, 2, "one of the two must be at most 4"),
        (limits.psutil, "virtual_memory", lambda: SimpleNamespace(available=1), 1, "of memory"),
        (limits.shutil, "disk_usage", lambda path: SimpleNamespace(free=1), 1, "of disk"),
    ],
)
def test_limits(project, monkeypatch, target, name, value, code, expected):
    project.index(factor_data())
    monkeypatch.setattr(target, name, value)
    monkeypatch.delattr(Passes, "over_partitions")
    assert expected in project.run(code=code).err
    left = {file.name for file in project.folder.iterdir()}
    assert left == {"index.yaml", "source.duckdb"}
