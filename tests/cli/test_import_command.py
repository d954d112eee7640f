"""`eigenindex import`: what it writes, prints and leaves alone."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from eigenindex.cli.importing import import_files
from eigenindex.errors import EigenindexError, InputError
from tests.support import invoke

FILE, DATABASE = Path("regions.csv"), Path("regions.duckdb")


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILE.write_text("Accounts\ncode,gdp\n01,1.5\n02,..\n")


def rows(query="FROM regions", database=DATABASE):
    with duckdb.connect(str(database), read_only=True) as connection:
        return connection.sql(query).fetchall()


def test_the_command_and_its_exit_codes():
    command = [sys.executable, "-m", "eigenindex", "import", FILE, "--into", "d.db", "--table", "t"]
    first = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert first.returncode == 0, first.stderr
    assert "Skipped line 1, above the header: Accounts" in first.stdout
    assert "'..' as missing" in first.stdout
    assert rows("FROM t", "d.db") == [("01", 1.5), ("02", None)]
    second = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert second.returncode == 2
    assert "Add --replace" in second.stderr
    assert "Traceback" not in second.stderr


def test_a_table_is_replaced_only_on_request_and_only_by_a_good_file():
    import_files([FILE])
    FILE.write_text("code,gdp\n03,4\n")
    with pytest.raises(InputError, match="--replace"):
        import_files([FILE], table="REGIONS", into=DATABASE)
    assert len(rows()) == 2
    import_files([FILE], replace=True)
    FILE.write_text("code,gdp\n03,4\n04,x\n")
    with pytest.raises(InputError, match="not a number"):
        import_files([FILE], replace=True)
    assert rows() == [("03", 4)]


def test_a_failed_write_leaves_the_old_table():
    with duckdb.connect(str(DATABASE)) as connection:
        connection.execute("CREATE TABLE regions (id INT PRIMARY KEY)")
        connection.execute("CREATE TABLE towns (region INT REFERENCES regions (id))")
        connection.execute("INSERT INTO regions VALUES (7)")
    with pytest.raises(EigenindexError, match="Cannot write"):
        import_files([FILE], replace=True)
    assert rows() == [(7,)]


def test_a_file_that_is_no_database_is_left_alone():
    before = FILE.read_bytes()
    with pytest.raises(InputError, match="not a DuckDB database"):
        import_files([FILE], into=FILE)
    assert FILE.read_bytes() == before


def test_a_view_is_never_replaced():
    with duckdb.connect(str(DATABASE)) as connection:
        connection.execute("CREATE VIEW regions AS SELECT 1")
    with pytest.raises(InputError, match="is a view"):
        import_files([FILE], replace=True)


def test_a_table_in_a_schema_named_like_the_file():
    import_files([FILE], into=DATABASE, table="regions.raw")
    assert len(rows("FROM regions.regions.raw")) == 2


def test_names_stay_text(capsys):
    FILE.write_text('"[red]a""b",*,^x$\n=1+1,1,2\n')
    import_files([FILE], into=DATABASE, table='t"; --')
    assert rows('SELECT "[red]a""b", "*", "^x$_" FROM "t""; --"') == [("=1+1", 1, 2)]
    assert '[red]a"b' in capsys.readouterr().out


@pytest.mark.parametrize(("first", "later", "period"), [("zh", "en", "年份"), ("en", "zh", "year")])
def test_the_period_is_named_in_the_users_language_and_keeps_its_name(
    tmp_path, first, later, period
):
    file = tmp_path / "gdp.csv"
    file.write_text("地区,2019年,2020年\n北京,1,2\n天津,3,4\n", encoding="utf-8")
    command = ["import", file, "--years-to-rows", "--into", tmp_path / "d.duckdb"]
    for options in (["--lang", first], ["--lang", later, "--replace"]):
        assert invoke(*command, *options).code == 0
        with duckdb.connect(tmp_path / "d.duckdb", read_only=True) as connection:
            assert connection.sql("FROM gdp").columns == ["地区", period, "gdp"]
