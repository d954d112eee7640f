"""Names stay text in a Word file."""

import zipfile

import docx
import polars as pl
import pytest

from tests.report.reading import AWKWARD, Read
from tests.support import factor_data


@pytest.mark.long
def test_names_stay_text_and_an_edited_paper_is_kept(project, drawn):
    names = [*AWKWARD, "<w:p/> & \x07", "{ SEQ Table }"]
    frame = factor_data(len(names), 3).with_columns(id=pl.Series(names))
    labels = {c: {"label": name} for c, name in zip("abc", names[2:], strict=False)}
    project.index(frame, indicators=labels, title=names[0], report="out.docx").run()
    path = project.folder / "out.docx"
    assert "Wrote" not in project.run().out
    paper = Read(project)
    listed = {row[0] for row in paper.tables["Component scores and ranks"][2:]}
    assert listed == {name.replace("\x07", "\\x07") for name in names}
    assert paper.text.startswith(names[0])
    assert [row[0] for row in paper.tables["Indicator system"][1:]] == names[2:5]
    document = docx.Document(path)
    fields = set(document.element.xpath("//w:fldSimple/@w:instr"))
    assert {field.split()[1] for field in fields} == {"Table", "Figure", "Equation"}

    comment = zipfile.ZipFile(path).comment
    document.add_paragraph("My own words.")
    document.save(path)
    for _ in range(2):
        edited = path.read_bytes()
        assert "report --replace" in project.command("report", code=2).err
        assert "THE REPORT WAS NOT WRITTEN" in project.run().out
        assert path.read_bytes() == edited
        with zipfile.ZipFile(path, "a") as archive:  # as by a program that keeps the comment
            archive.comment = comment
    assert "My own words." not in Read(project, "--replace").text
