"""Under a cap on memory, a run finishes or is refused with the cap's name."""

import subprocess
import sys

import pytest

from eigenindex import memory
from eigenindex.database.connections import plain_errors
from tests.support import COMMAND, factor_data, plain_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps are read on Linux only")


def capped(project, option, megabytes):
    shell = f'ulimit {option} {megabytes * 10**6 // 1024 + 1} && exec "$@"'
    plain = {k: v for k, v in plain_environment().items() if not k.endswith("_NUM_THREADS")}
    command = ["sh", "-c", shell, "sh", *COMMAND, "run", project.definition]
    return subprocess.run(command, env=plain, capture_output=True, text=True)


@pytest.mark.parametrize(("option", "megabytes"), [("-d", 200), ("-v", 900)])
def test_a_cap_that_no_run_fits_is_named(project, option, megabytes):
    done = capped(project.index(factor_data()), option, megabytes)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: `ulimit {option}` caps memory at {megabytes}.0 MB")


@pytest.mark.long
@pytest.mark.parametrize(("option", "least"), [("-d", 800), ("-v", 1300)])
def test_the_figure_that_a_refusal_gives_is_enough(project, option, least):
    project.index(factor_data(400_000, 16), report="r.html")
    refused = capped(project, option, least + 10)
    assert refused.returncode == 1
    needed = refused.stderr.split("need about ")[1].split(" MB")[0]
    done = capped(project, option, int(float(needed.replace(",", ""))) + 1)
    assert done.returncode == 0, done.stderr
    assert "Wrote" in done.stdout


@pytest.mark.long
def test_a_wider_cap_is_not_used_up_by_what_the_libraries_reserve(project):
    # Under this cap there is room for the gigabyte of Arrow's allocator, and then none for the run.
    done = capped(project.index(factor_data(400_000, 16), report="r.html"), "-v", 2000)
    assert done.returncode == 0, done.stderr


@pytest.fixture(params=[1, 2])
def container(request, tmp_path, monkeypatch):
    """Sets the limit and the use of the control group above ours, in either version."""
    old = request.param == 1
    outer = tmp_path / "groups" / ("memory" if old else "") / "outer"
    (outer / "inner").mkdir(parents=True)
    limit = "memory.limit_in_bytes" if old else "memory.max"
    (outer / "inner" / limit).write_text(f"{2**63 - 4096}\n" if old else "max\n")
    (outer / "inner" / "memory.stat").write_text("")
    line = "3:cpu:/other\n4:memory:/outer/inner\n" if old else "0::/outer/inner\n"
    (tmp_path / "membership").write_text(line)
    monkeypatch.setattr(memory, "GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")

    own = "total_rss" if old else "anon"

    def cap(size, used):
        (outer / limit).write_text(f"{size}\n")
        (outer / "memory.stat").write_text(f"file {size}\n{own} {used}\n")

    return cap


def test_a_containers_limit_counts_what_others_use_but_no_cached_file(project, container):
    project.index(factor_data(1000))
    container(500_000_000, 499_900_000)
    assert "The container's limit caps memory at 500.0 MB" in project.run(code=1).err
    container(500_000_000, 100_000_000)
    assert memory.cores() == 1
    assert "Published" in project.run().out


def test_a_failed_allocation_names_the_cap_and_not_the_disk(container):
    container(500_000_000, 0)
    for error in (MemoryError(), OSError(12, "Cannot allocate memory")):
        with pytest.raises(Exception, match="caps memory at 500") as raised, plain_errors():
            raise error
        assert "space" not in str(raised.value)
