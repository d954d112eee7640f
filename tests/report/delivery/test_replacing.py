"""The index's own files are never written to, and a doubtful file is kept."""

import pytest

from tests.support import factor_data


def test_the_source_results_and_definition_are_never_written(small):
    small.run()
    for target in (small.source, small.results, small.definition):
        before = target.read_bytes()
        assert "ends in" in small.command("export", "--out", target, "--replace", code=2).err
        link = target.with_suffix(".csv")
        link.hardlink_to(target)
        refused = small.command("export", "--out", link, "--replace", code=2)
        assert "will not be written" in refused.err
        assert target.read_bytes() == before


@pytest.mark.parametrize("pattern", ["data/*.parquet", "data", "**/*.parquet"])
def test_an_export_cannot_become_part_of_a_parquet_source(project, pattern):
    (project.folder / "data").mkdir()
    factor_data(12).write_parquet(project.folder / "data" / "rows.parquet")
    project.define(source={"parquet": pattern}, indicators=["a", "b"]).run()
    for name in ("rows.parquet", "new.parquet"):
        out = project.folder / "data" / name
        assert "source" in project.command("export", "--out", out, "--replace", code=2).err


def test_a_file_that_lacks_its_checksum_is_replaced_and_kept(small):
    small.define(report="r.html").run()
    html, csv = small.folder / "r.html", small.folder / "r.csv"
    small.command("export", "--out", csv)
    (small.folder / ".r.csv.sha256").unlink()
    html.write_bytes(html.read_bytes().rpartition(b"<!-- sha256")[0])
    before = {file.read_bytes() for file in (html, csv)}
    assert "it is kept as 'r_before_" in small.run("--force").out
    small.command("export", "--out", csv)
    assert {file.read_bytes() for file in small.folder.glob("r_before_*")} == before
    assert not before & {file.read_bytes() for file in (html, csv)}
