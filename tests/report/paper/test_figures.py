"""A paper's figures are drawn for print, or left out with a warning."""

import docx
import polars as pl
import pytest
from PIL import Image

from eigenindex.report.drawing import fonts
from tests.report.reading import Read
from tests.support import factor_data


@pytest.mark.long
def test_a_paper_without_its_font_says_so_and_is_written_again(project, monkeypatch):
    project.index(factor_data(12, 3), report={"out": "out.docx", "lang": "zh"})
    with monkeypatch.context() as patch:
        patch.setattr(fonts, "_families", lambda: iter(["DejaVu Sans"]))
        assert "fonts-noto-cjk" in project.run().out
        paper = Read(project, "--figures", project.folder / "figures")
    assert "缺少字体" in paper.text
    assert not docx.Document(paper.path).inline_shapes
    scree = (project.folder / "figures").glob("碎石图.*")
    assert [file.suffix for file in scree] == [".svg"]
    try:
        fonts.families_for("碎石图")
    except fonts.NoFontError:
        pytest.skip("no Chinese font is installed")
    assert "Wrote" in project.run().out
    assert len(docx.Document(paper.path).inline_shapes) >= 2
    assert "Wrote" not in project.run().out


@pytest.mark.long
@pytest.mark.filterwarnings("error:Glyph")
def test_figures_are_written_for_print_and_edits_are_kept(project):
    frame = factor_data(10, 3).with_columns(id=pl.format("${}$ <b>", "id"))
    project.index(frame, clusters="ward").run()
    folder = project.folder / "figures"
    Read(project, "--figures", folder)
    assert "$3$ &lt;b&gt;" in (folder / "Dendrogram.svg").read_text("utf-8")
    assert {f.stem for f in folder.glob("*.png")} == {f.stem for f in folder.glob("*.svg")}
    with Image.open(scree := folder / "Scree_plot.png") as image:
        image.load()
        assert (round(image.info["dpi"][0]), image.width > 2000) == (300, True)
    project.command("report", "--figures", folder)
    for file in (scree, scree.with_suffix(".svg")):
        file.write_bytes(
            edited := (before := file.read_bytes()).replace(b"Matplotlib", b"M", 1) + b" "
        )
        assert file.name in project.command("report", "--figures", folder, code=2).err
        assert file.read_bytes() == edited
        file.write_bytes(before)
