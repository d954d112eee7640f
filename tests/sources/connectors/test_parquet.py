"""The same folders of Parquet files give the same rows, or the same refusal, on disk and on S3."""

import os
from datetime import date

import polars as pl
import pytest
from pyarrow import fs

from tests.sources.places import OnS3, as_bytes
from tests.sources.servers import HOST, PASSWORD, USER
from tests.support import factor_data, posix_only

ROWS = factor_data(30, 3)
OTHER_ROWS = ROWS.with_columns(pl.col("id") + 100)
ON_A_SERVER = [pytest.mark.long, pytest.mark.xdist_group("servers")]


class OnDisk:
    def __init__(self, folder):
        self.folder = folder

    def put(self, key, content):
        file = self.folder / key
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(as_bytes(content))


@pytest.fixture(params=["disk", pytest.param("s3", marks=ON_A_SERVER)])
def lake(request, monkeypatch, project):
    """Stores some files, and defines an index on the source that ends in `ending`."""
    if request.param == "s3":
        place = OnS3(request, monkeypatch)
    else:
        place = OnDisk(project.folder / "data")
        monkeypatch.setenv("WHERE", str(place.folder))

    def fill(files, ending="", **keys):
        for key, content in files.items():
            place.put(key, content)
        source = {"parquet": "${WHERE}" + ending}
        return project.define(source=source, indicators=list("abc"), **keys)

    fill.place = place
    return fill


def periods(project):
    project.run()
    return project.sql("SELECT year, count(*) FROM x_scores GROUP BY 1 ORDER BY 1").rows()


@pytest.mark.parametrize("ending", ["/*", "/**/*.parquet"])
def test_what_spark_has_not_committed_is_not_ranked(lake, ending):
    files = {
        "part-0.parquet": ROWS,
        "_SUCCESS": b"",
        ".part-0.parquet.crc": b"crc",
        "_temporary/0/task/part-1.parquet": OTHER_ROWS,
    }
    assert "30 rows ranked" in lake(files, ending).run().out


def test_the_files_of_athena_have_no_extension(lake):
    files = {"year=2020/20240101_abc": ROWS, "year=2021/20240101_def": ROWS, "manifest.csv": b"x"}
    assert periods(lake(files, period="year")) == [(2020, 30), (2021, 30)]


@pytest.mark.parametrize("name", ["b.parquet.gzip", "2024.01.31", "later/b.parquet", "later/b"])
def test_a_parquet_file_that_a_folder_would_leave_out_is_refused(lake, name):
    files = {"a.parquet": ROWS, name: OTHER_ROWS, "_old/a.parquet": ROWS}
    assert f"{name}' is a Parquet file in the source's folder" in lake(files).refused()
    assert "60 rows ranked" in lake({}, "/**/*").run().out


def test_a_pattern_for_files_leaves_others_out_on_purpose(lake):
    files = {"a.parquet": ROWS, "archive/a.parquet": ROWS, "a.parquet.old": ROWS}
    assert "30 rows ranked" in lake(files, "/*.parquet").run().out


def test_a_note_without_an_extension_is_no_data(lake):
    assert "30 rows ranked" in lake({"a.parquet": ROWS, "README": b"Notes", "DONE": b""}).run().out


@pytest.mark.parametrize(
    ("good", "bad", "content", "ending", "cause"),
    [
        ("a.parquet", "b.parquet", b"", "", "b.parquet' is empty"),
        ("a.parquet", "b.parquet", b"", "/*.parquet", "b.parquet' is empty"),
        ("a", "b", b"", "", "b' is empty"),
        ("a", "b", b"\0" * 99, "", "b' is not a whole Parquet file"),
        ("a.parquet", "b.parquet", as_bytes(ROWS)[:-9], "", "b.parquet' is not a whole"),
    ],
    ids=["folder", "pattern", "bare", "zeros", "cut"],
)
def test_an_empty_or_damaged_file_is_refused(lake, good, bad, content, ending, cause):
    assert cause in lake({good: ROWS, bad: content}, ending).refused()


@pytest.mark.parametrize("ending", ["/year=2024/x.parquet", "/year=2024"])
def test_a_folder_above_the_source_is_no_partition(lake, ending):
    frame = pl.concat([ROWS.with_columns(year=2019), ROWS.with_columns(year=2020)])
    project = lake({"year=2024/x.parquet": frame}, ending, period="year")
    assert periods(project) == [(2019, 30), (2020, 30)]


def test_a_hidden_folder_above_the_source_hides_nothing(lake):
    lake({"_landing/x.parquet": ROWS}, "/_landing").command("check")


@pytest.mark.parametrize("stored", [2019, None, "soon"])
def test_a_stored_column_must_agree_with_its_partition(lake, stored):
    frame = ROWS.with_columns(Year=pl.when(id=7).then(pl.lit(stored)).otherwise(pl.lit(2024)))
    error = lake({"year=2024/x.parquet": frame}, "/*/*.parquet", period="year").refused()
    assert "partition year=2024, but its own column 'Year' says otherwise" in error


def test_a_partition_may_be_stored_too_and_a_column_named_like_duckdbs(lake):
    files = {
        "year=2020-01-31/zone=a%2Fb 湖/x.parquet": ROWS.with_columns(
            year=date(2020, 1, 31), zone=pl.lit("a/b 湖"), file_index=1
        ),
        "year=2021-01-31/zone=01/x.parquet": ROWS[:20],
    }
    project = lake(files, period="year", entity=["id", "zone"])
    assert periods(project) == [(date(2020, 1, 31), 30), (date(2021, 1, 31), 20)]
    assert set(project.column("SELECT zone FROM x_scores")) == {"01", "a/b 湖"}


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("b.parquet", "absent in"),
        ("year=__HIVE_DEFAULT_PARTITION__/b.parquet", "in 30 rows"),
        ("year=2021/year=2022/b.parquet", "two partitions"),
    ],
)
def test_a_file_without_one_value_for_its_partition_is_refused(lake, key, cause):
    assert cause in lake({"year=2020/a.parquet": ROWS, key: ROWS}, period="year").refused()


@pytest.mark.parametrize("lake", [pytest.param("s3", marks=ON_A_SERVER)], indirect=True)
def test_the_marks_of_folders_on_s3_are_no_empty_files(lake):
    project = lake(
        {"t.parquet/year=2020/a": ROWS, "t.parquet/year=2019_$folder$": b""}, "/t.parquet"
    )
    address = f"http://{HOST}:{lake.place.port}"
    keys = {"access_key": USER, "secret_key": PASSWORD, "region": "us-east-1"}
    files = fs.S3FileSystem(endpoint_override=address, **keys)
    for folder in ("t.parquet", "t.parquet/year=2020", "t.parquet/year=2021"):
        files.create_dir(f"lake/{lake.place.name}/{folder}")
    assert "30 rows ranked" in project.run().out


@pytest.mark.parametrize("lake", ["disk"], indirect=True)
def test_a_folder_that_cannot_be_listed_is_not_passed_over(lake, monkeypatch):
    project = lake({"a/x.parquet": ROWS, "b/x.parquet": OTHER_ROWS}, "/**/*.parquet")
    scandir = os.scandir

    def closed_to_us(path):  # A mode of 000 would not keep out root, who may run the tests.
        if str(path) == str(lake.place.folder / "b"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", closed_to_us)
    assert "may hold rows of the source" in project.refused()


@posix_only
@pytest.mark.parametrize("lake", ["disk"], indirect=True)
@pytest.mark.parametrize("name", ["b.parquet", "year=2021"])
def test_a_link_that_leads_nowhere_is_not_passed_over(lake, name):
    project = lake({"a.parquet": ROWS})
    (lake.place.folder / name).symlink_to("unmounted")
    assert name in project.refused()


def test_the_runs_beside_the_results_are_no_part_of_the_source(project):
    files = OnDisk(project.folder)
    files.put("rows.parquet", ROWS)
    files.put("x_results.duckdb.runs/x/1/inputs.parquet", OTHER_ROWS)
    project.define(source={"parquet": "**/*.parquet"}, indicators=list("abc"))
    assert "30 rows ranked" in project.run().out
