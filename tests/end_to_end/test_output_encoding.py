"""The command on an output whose encoding cannot show every name."""

import subprocess

import polars as pl
import pytest

from tests.support import COMMAND, factor_data, plain_environment


@pytest.mark.long
def test_output_that_cannot_show_a_name(project):
    frame = factor_data().with_columns(id=pl.format("北京\x1b[31m{}", "id"))
    frame.rename({"a": "收入\x1b]0;x\x07"}).write_csv(project.folder / "t.csv")
    project.index(frame)
    for arguments in (["import", "t.csv"], ["run", "index.yaml"]):
        environment = plain_environment() | {"PYTHONIOENCODING": "cp1252"}
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=project.folder, env=environment, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        assert b"\\u5317" in done.stdout
        assert b"\x1b" not in done.stdout
