"""An edited file, or one that is not ours, is told from ours and is not overwritten."""

import zipfile

import pyarrow.parquet as pq


def test_only_our_own_files_are_overwritten_unasked(small):
    small.run()
    for name in ["mine.html", "mine.xlsx", "mine.csv", "mine.parquet"]:
        command, mine = "report" if name.endswith("html") else "export", small.folder / name
        mine.write_text("the only copy")
        mine.chmod(0o600)
        mode = mine.stat().st_mode
        assert "--replace" in small.command(command, "--out", mine, code=2).err
        assert mine.read_text() == "the only copy"
        small.command(command, "--out", mine, "--replace")
        small.command(command, "--out", mine)
        assert mine.stat().st_mode == mode


def test_a_workbook_that_somebody_saved_is_not_overwritten_by_a_run(small):
    small.define(workbook="w.xlsx").run()
    path = small.folder / "w.xlsx"
    # As LibreOffice saves it: with our properties, and the text in a shared table.
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/sharedStrings.xml", "<sst/>")
    edited = path.read_bytes()
    assert "THE WORKBOOK WAS NOT WRITTEN" in small.run("--force").out
    assert path.read_bytes() == edited


def test_an_edited_report_or_export_is_not_overwritten(small):
    small.define(report="r.html").run()
    html, csv, parquet = (small.folder / f"r.{ending}" for ending in ("html", "csv", "parquet"))
    for file in (csv, parquet):
        small.command("export", "--out", file)
    html.write_bytes(html.read_bytes().replace(b"first of 12", b"first of 13"))
    csv.write_bytes(csv.read_bytes() + b"checked by Ann\n")
    pq.write_table(pq.read_table(parquet).slice(1), parquet)
    edited = {file: file.read_bytes() for file in (html, csv, parquet)}

    assert "THE REPORT WAS NOT WRITTEN" in small.run("--force").out
    for file, content in edited.items():
        command = "report" if file == html else "export"
        assert "your edits" in small.command(command, "--out", file, code=2).err
        assert file.read_bytes() == content
        small.command(command, "--out", file, "--replace")
        small.command(command, "--out", file)
    assert not list(small.folder.glob("*_before_*"))
