"""Each feature of Delta tables is read rightly, or refused."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

import eigenindex
from tests.sources import delta_tables as tables
from tests.sources.places import DeltaOnS3
from tests.sources.servers import library
from tests.support import Project, factor_data

pytestmark = pytest.mark.long

ROWS = factor_data(200)
FIELDS = [tables.field("id", "long"), *(tables.field(name, "double") for name in "abcde")]
DIRECTIONS = {"a": "lower"} | dict.fromkeys("bcde", "free")


@pytest.fixture
def folder(project):
    library("deltalake")
    project.define(source={"delta": "lake%20a b"}, indicators=DIRECTIONS)
    return project.folder / "lake%20a b"


@pytest.fixture
def place(request, monkeypatch, project):
    project.define(source={"delta": "${WHERE}/t#1"}, indicators=DIRECTIONS)
    return DeltaOnS3(request, monkeypatch)


def upload(folder, place, name):
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        place.put(f"{name}/{file.relative_to(folder).as_posix()}", file.read_bytes())


def assert_ranks(project, rows):
    project.run()
    expected = eigenindex.fit(rows, entity="id", indicators=DIRECTIONS).score(rows)
    assert_allclose(project.scores(), expected, atol=1e-10)


def test_deletion_vectors(project, folder):
    tables.create(folder, FIELDS, ["deletionVectors"])
    marks = tables.deletion_vector(folder, [1, 2, 99])
    tables.add(folder, ROWS[:100], row_group=30, deletionVector=marks)
    tables.add(folder, ROWS[100:], deletionVector=tables.deletion_vector(folder, [0]))
    assert_ranks(project, ROWS.filter(~pl.col("id").is_in([1, 2, 99, 100])))
    next(folder.glob("*.bin")).unlink()
    assert "not found" in project.refused()


@pytest.mark.parametrize("mode", ["name", "id"])
def test_columns_that_have_swapped_names(project, folder, mode):
    stored = ["id", "b", "a", "c", "d", "e"]
    fields = [
        field | {"metadata": {"delta.columnMapping.id": n, "delta.columnMapping.physicalName": old}}
        for n, (field, old) in enumerate(zip(FIELDS, stored, strict=True), start=1)
    ]
    settings = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "6"}
    tables.create(folder, fields, ["columnMapping"], **settings)
    tables.add(folder, ROWS.rename({"a": "b", "b": "a"}), field_ids=range(1, 7))
    assert_ranks(project, ROWS)


@pytest.mark.parametrize("feature", ["typeWidening", "variantShredding", "geospatial", "unknown"])
def test_a_feature_that_cannot_be_read_is_named(project, folder, feature):
    tables.create(folder, FIELDS, [feature])
    tables.add(folder, ROWS)
    assert f"cannot be read: {feature}.".lower() in project.refused().lower()


def test_a_table_whose_last_commits_are_in_a_catalog_is_refused(project, folder):
    tables.create(folder, FIELDS, ["catalogManaged"], **{"delta.enableInCommitTimestamps": "true"})
    (log,) = (folder / "_delta_log").iterdir()
    actions = log.read_text().replace(
        'writerFeatures": [', 'writerFeatures": ["inCommitTimestamp",'
    )
    log.write_text('{"commitInfo": {"inCommitTimestamp": 1}}\n' + actions)
    assert "cannot be read: catalog-managed" in project.refused()


@pytest.mark.xdist_group("servers")
def test_a_sign_in_an_address_does_not_lead_to_another_table(project, place, tmp_path):
    for name, rows in {"t": ROWS[:50], "t#1": ROWS}.items():
        tables.create(tmp_path / name, FIELDS)
        tables.add(tmp_path / name, rows)
        upload(tmp_path / name, place, name)
    assert_ranks(project, ROWS)


@pytest.mark.xdist_group("servers")
def test_a_shallow_clone_of_another_bucket_is_refused(project, place, tmp_path):
    tables.create(tmp_path / "t", FIELDS)
    tables.add(tmp_path / "t", ROWS, path="s3://other/part.parquet")
    upload(tmp_path / "t", place, "t#1")
    assert "files in another bucket" in project.refused()


def test_a_delta_table_on_disk_leaves_out_its_deleted_rows(project, tmp_path):
    deltalake, folder = library("deltalake"), project.folder / "lake 湖"
    frame = ROWS.with_columns(year=2020 + pl.col("id") % 2)
    plain = Project(tmp_path / "plain").index(frame[50:], period="year")
    plain.run()
    project.define(source={"delta": folder.name}, indicators=list("abcde"), period="year")
    assert "no Delta table" in project.refused()
    deltalake.write_deltalake(folder, frame.to_arrow(), partition_by="year")
    deltalake.DeltaTable(folder).delete("id < 50")
    folder.chmod(0o700)
    project.run()
    assert_allclose(project.scores(), plain.scores(), atol=1e-10)
    assert project.results.stat().st_mode & 0o077 == 0
    assert "Delta table" in project.command("export", "--out", folder / "x.csv", code=2).err
