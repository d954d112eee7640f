"""Real processes that die, run out of room, or meet each other.

EIGENINDEX_FAULTS=100 repeats the kills and the publishes beside readers 100 times.
"""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest

from tests.end_to_end.reader import read
from tests.support import OLD_DUCKDB, factor_data, holding, plain_environment, posix_only

REPEATS = int(os.environ.get("EIGENINDEX_FAULTS", 2))


@pytest.fixture(params=["own file", "source database"])
def published(request, project):
    """One published run, of a size at which later ones soon go to side files."""
    with duckdb.connect(project.source, config={"storage_compatibility_version": "v1.0.0"}):
        pass
    output = "source.duckdb" if request.param == "source database" else None
    project.index(factor_data(25_000, 20), output=output).run()
    return project


def vary(project, step):
    """Give the next run other indicators than the one before."""
    project.define(indicators=[chr(ord("a") + j) for j in range(20) if j != step % 20])


def leftovers(project):
    names = [file.name for file in project.folder.iterdir()]
    stray = [name for name in names if name[0] == "."]
    query = "SELECT count(folder) FROM _eigenindex.runs"
    return stray, len(list(project.folder.glob("*.runs/*"))) - project.value(query)


def start_work(project):
    """A run that has got past its imports."""
    process = project.start()
    while process.poll() is None and not list(project.folder.glob(".*.work")):
        time.sleep(0.002)
    return process, time.monotonic()


@posix_only
@pytest.mark.long
def test_kill_at_random_moments(published):
    generator, outcomes = random.Random(0), []
    vary(published, 0)
    process, started = start_work(published)
    process.communicate()
    duration = time.monotonic() - started
    for step in itertools.count(1):
        if len(outcomes) == REPEATS:
            break
        before = read(published.results)
        vary(published, step)
        process, started = start_work(published)
        # The square root leans towards the end of the run, where it publishes.
        with suppress(subprocess.TimeoutExpired):
            process.wait(duration * generator.random() ** 0.5)
        process.kill()
        process.communicate()
        if process.returncode == 0:  # too late to count as a kill
            duration = time.monotonic() - started
            continue
        duration *= 1.02  # so that the moments keep reaching the very end
        assert process.returncode == -signal.SIGKILL
        after = read(published.results)
        assert after in (before, [*before, before[-1] + 1])
        outcomes.append("old" if after == before else "new")
        published.run()
        assert read(published.results) == [*before, before[-1] + 1]
        assert leftovers(published) == ([], 0)
    print({outcome: outcomes.count(outcome) for outcome in set(outcomes)})


@posix_only
@pytest.mark.long
@pytest.mark.parametrize("kilobytes", [500, 6000])
def test_a_failed_write_changes_nothing(published, kilobytes):
    """The first limit stops the run's own files, the second the database."""
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024, kilobytes * 1024))

    vary(published, 0)
    process = published.start(preexec_fn=limit)
    _, message = process.communicate()
    assert process.returncode == 1, message
    assert "nothing was published" in message
    assert "Traceback" not in message
    assert read(published.results) == [1]
    stray, folders = leftovers(published)
    # The attempt waits in a journal if the database cannot take even that.
    assert ([name for name in stray if not name.endswith(".attempts")], folders) == ([], 0)
    published.run()
    assert read(published.results) == [1, 2]
    assert leftovers(published) == ([], 0)


@pytest.mark.long
def test_two_runs_at_once_both_publish(published):
    processes = [published.start("run", "--force") for _ in range(2)]
    messages = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], messages
    assert read(published.results) == [1, 2, 3]


@posix_only
@pytest.mark.long
def test_looping_readers_of_both_versions_see_whole_runs(published):
    if not OLD_DUCKDB.exists():
        pytest.skip("DuckDB 1.4 is not installed; `dev.py test` installs it")
    stop = published.folder / "stop"
    command = [sys.executable, Path(__file__).with_name("reader.py"), published.results, stop]
    readers = [
        subprocess.Popen(command, env=plain_environment() | path, stdout=subprocess.PIPE)
        for path in ({}, {"PYTHONPATH": str(OLD_DUCKDB)})
    ]
    try:
        for step in range(REPEATS + 1):
            vary(published, step)
            published.run()
    finally:
        stop.touch()
        printed = [reader.communicate()[0] for reader in readers]
    assert [reader.returncode for reader in readers] == [0, 0]
    reports = [json.loads(text) for text in printed]
    print(reports)
    assert [report["duckdb"][:3] for report in reports] == [duckdb.__version__[:3], "1.4"]
    assert all(report["reads"] for report in reports)
    if published.results != published.source:
        assert not any(report["locked"] for report in reports)
    assert read(published.results) == list(range(1, REPEATS + 3))


def test_a_writer_holding_the_source_is_named(project):
    project.index(factor_data(), lock_timeout=0.2)
    with holding(project.source, "write") as pid:
        message = project.run(code=1).err
    assert "Waiting up to 0.2 s" in message
    assert f"(PID {pid}), and stayed locked for 0.2 s" in message


@posix_only
def test_an_idle_reader_never_fails_a_run(project):
    project.index(factor_data(), lock_timeout=0).run()
    with holding(project.results, "read"), duckdb.connect(project.results, read_only=True) as own:
        assert "Published run 2" in project.run("--force").out
        assert "Published run 3" in project.run("--force").out
        assert own.sql("SELECT DISTINCT run_id FROM x_scores").fetchall() == [(1,)]
    assert read(project.results) == [1, 2, 3]
