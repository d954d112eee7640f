"""What reaches the disk, and file systems that offer less than a local one."""

import errno
import os
import stat

import polars as pl
import pytest

from eigenindex.results.store import placement, side_files
from tests.support import factor_data, posix_only

pytestmark = posix_only


def fail_with(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


def fail_to_sync_folders(monkeypatch, number):
    fsync = os.fsync

    def only_files(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            fail_with(number)()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", only_files)


@pytest.mark.parametrize(
    ("number", "output"), [(errno.ENOTSUP, None), (errno.EPERM, "source.duckdb")]
)
def test_a_mount_without_chmod_or_a_folders_fsync(project, beside, monkeypatch, number, output):
    project.index(factor_data(), output=output, report="page.html")
    for name in ("chmod", "fchmod", "chown"):
        monkeypatch.setattr(os, name, fail_with(number))
    fail_to_sync_folders(monkeypatch, errno.EINVAL)
    assert project.run().err == ""
    project.run("--force")
    project.command("rollback")
    assert project.value("SELECT count(*) FROM x_history") == 120
    assert (project.folder / "page.html").exists()


def test_results_that_cannot_be_as_private_as_their_source_are_named(project, monkeypatch):
    project.index(factor_data()).source.chmod(0o600)
    monkeypatch.setattr(os, "chmod", fail_with(errno.ENOTSUP))
    assert "more accounts can read these results" in project.run().err


def test_a_failing_disk_still_fails_the_run(project, beside, monkeypatch):
    project.index(factor_data())
    fail_to_sync_folders(monkeypatch, errno.EIO)
    assert "nothing was published" in project.run(code=1).err


def test_files_that_came_out_of_the_database_are_synced_beside_it(project, monkeypatch):
    """A segment that has gone is linked to a scratch copy, which was never synced."""
    frame = factor_data().with_columns(year=1, zone=pl.col("id") % 2)
    project.index(frame, period="year", by="zone", accumulate=True, frozen=True, gates="off")
    project.run("--refit")
    synced = set()
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    monkeypatch.setattr(side_files, "sync", lambda path: synced.add(path.stat().st_ino))
    project.load(frame.filter(zone=0).with_columns(year=2)).run()
    stored = {file.stat().st_ino for file in project.folder.glob("*.runs/*/*")}
    assert stored
    assert stored <= synced
