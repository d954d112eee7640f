"""Nothing starts more readable than what it came from, and no credential is shown or stored."""

import os
import stat

import duckdb
import pytest

from eigenindex.errors import redacted
from eigenindex.results.store import placement, results
from eigenindex.results.views import publishing as views
from tests.flows.harness import free_port
from tests.support import factor_data, invoke, posix_only


@pytest.fixture(autouse=True)
def _open_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def exposed(folder):
    """The files in which another account could read data."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != "index.yaml")
    return {file.name for file in files if mode(file) & 0o077}


@posix_only
def test_one_private_file_among_several_makes_everything_private(project, monkeypatch):
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    for number, part in enumerate(factor_data(30, 3).iter_slices(10)):
        part.write_parquet(project.folder / f"part{number}.parquet")
    (project.folder / "part1.parquet").chmod(0o600)
    project.define(source={"parquet": "part*.parquet"}, indicators=list("abc"))
    project.define(report="r.html", workbook="w.xlsx").run()
    for name in ("out.csv", "out.parquet"):
        project.command("export", "--out", project.folder / name)
    assert {"r.html", "w.xlsx"} < {file.name for file in project.folder.iterdir()}
    assert exposed(project.folder) == {"part0.parquet", "part2.parquet"}


@posix_only
@pytest.mark.parametrize(
    ("source", "stored", "expected"),
    [(0o644, 0o444, 0o644), (0o644, 0o440, 0o640), (0o600, 0o444, 0o600)],
)
def test_an_export_is_as_private_as_the_results_and_the_source(project, source, stored, expected):
    project.index(factor_data(12, 3)).run()
    project.source.chmod(source)
    project.results.chmod(stored)
    project.command("export", "--out", project.folder / "out.csv")
    assert mode(project.folder / "out.csv") == expected


@posix_only
def test_an_import_is_as_private_as_its_files(tmp_path):
    frame, files = factor_data(12, 3), [tmp_path / "one.csv", tmp_path / "two.csv"]
    frame.select("id", "a").write_csv(files[0])
    frame.drop("a").write_csv(files[1])
    files[1].chmod(0o600)
    assert invoke("import", *files, "--key", "id", "--into", tmp_path / "a.duckdb").code == 0
    assert invoke("init", files[1], "--dir", tmp_path).code == 0
    assert exposed(tmp_path) == {"one.csv", "prefect.yaml", "eigenindex.schema.json"}


@posix_only
@pytest.mark.parametrize("output", [None, "source.duckdb"])
def test_nothing_is_exposed_while_a_run_is_written(project, monkeypatch, output):
    project.index(factor_data(12, 3), output=output).source.chmod(0o600)
    write, seen = results.write_views, {}

    def write_and_look(edit, *arguments):
        write(edit, *arguments)
        edit.connection.execute("COMMIT; BEGIN")  # so that the log has the data
        assert edit.file.with_name(f"{edit.file.name}.wal").stat().st_size
        seen.update({file.name: mode(file) & 0o077 for file in project.folder.iterdir()})

    monkeypatch.setattr(results, "write_views", write_and_look)
    project.run()
    assert all(name.endswith((".yaml", ".lock", ".pid")) for name, bits in seen.items() if bits)
    assert not list(project.folder.glob("*.wal"))


@posix_only
def test_earlier_side_files_follow_the_results_file(project, monkeypatch):
    monkeypatch.setattr(placement, "INSIDE_MOST_BYTES", 0)
    monkeypatch.setattr(views, "COPY_IN_MOST_BYTES", 0)
    project.index(factor_data(12, 3)).run()
    for wanted, options in [(0o400, []), (0o440, ["--force"])]:
        project.results.chmod(wanted)
        project.run(*options)
        assert set(map(mode, project.folder.glob("*.runs/*/*"))) == {wanted}
    assert set(map(mode, project.folder.glob("*.runs/*"))) == {0o750}


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ann:hunter2@db:5432/x",
        "postgresql://ann:hun@ter2@db/x",
        "postgresql://ann:hun/ter2@db/x",
        "postgresql://ann:hun'ter2@db/x",
        "redis://:hunter2@db",
        "https://hunter2@db/x.parquet",
        "/home/ann/postgresql:/ann:hunter2@db/x",
        r"C:\work\postgresql:\ann:hunter2@db\x",
        "ann:hunter2@db:8786",
        "host=db password=hunter2 user=ann",
        "host=db password = 'hun ter2'",
        "'host=db password=''hun ter2'''",
        "Server=db;PWD={hun;ter2};",
        "https://db/x?X-Amz-Signature=hunter2&a=1",
        "s3://db/x?s3_secret_access_key=hunter2",
        "https://db/x?sv=1&sig=hunter2",
        "md:db?motherduck_token=hunter2",
    ],
)
def test_credentials_are_masked_and_the_host_stays(text):
    shown = redacted(f"Cannot read {text}. Try again.")
    assert "hun" not in shown
    assert "ter2" not in shown
    assert "db" in shown
    assert shown.endswith(" Try again.")


@pytest.mark.parametrize(
    "text",
    [
        "'ann@example.org' has inf at 12:30",
        r"C:\Users\ann@work\x.duckdb",
        "tcp://127.0.0.1:8786 or ask ann@example.org",
        "SELECT * FROM t WHERE token = 3",
    ],
)
def test_other_text_is_left_alone(text):
    assert redacted(text) == text


def test_no_error_shows_a_password(project):
    project.index(factor_data(12, 3))
    address = f"ann:hunter2@127.0.0.1:{free_port()}"
    for keys in [
        {"source": {"database": f"postgresql://{address}/x", "table": "t"}},
        {"source": {"parquet": f"https://{address}/x.parquet"}},
        {"source": {"database": "source.duckdb", "query": f'FROM "db://{address}"'}},
        {"source": f"postgresql://{address}/x"},
    ]:
        outcome = invoke("run", project.define(**keys).definition)
        assert outcome.code == 2
        assert "127.0.0.1" in outcome.err
        assert "hunter2" not in outcome.out + outcome.err


def test_no_password_is_stored(project):
    query = "FROM t WHERE 'postgresql://ann:hunter2@db/x' <> 'password=hunter2'"
    project.index(factor_data(12, 3), source={"database": "source.duckdb", "query": query}).run()
    assert "unchanged" in project.run().out
    with duckdb.connect(project.results, read_only=True) as connection:
        (stored,) = connection.sql("SELECT definition FROM x_runs").fetchall()[0]
    assert "FROM t WHERE 'postgresql://***@db/x' <> 'password=***'" in stored


def test_a_password_in_an_earlier_run_is_masked(project, monkeypatch):
    source = {"database": "source.duckdb", "query": "FROM t WHERE 'pg://ann:hunter2@db' <> ''"}
    with monkeypatch.context() as early:
        for module in ("results.upgrade.runs", "schemas.definition"):
            early.setattr(f"eigenindex.{module}.masked", lambda keys: keys)
        project.index(factor_data(), source=source).run()
    assert "hunter2" in project.value("SELECT definition FROM x_runs")
    project.run("--force")
    assert project.value("SELECT count(*) FROM x_runs WHERE definition LIKE '%pg://***@db%'") == 2
