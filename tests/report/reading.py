"""Reading back what `report` and `export` wrote."""

import html
import json
import re

import docx
from docx.table import Table
from python_calamine import CalamineWorkbook

AWKWARD = [
    "</script><script>alert(1)</script>",
    '<img src=x onerror="alert(2)">',
    "=1+1",
    "@SUM(A1)",
    "$x^2$ {0} {{ 7*7 }} $&",
    "<r><t>markup</t></r>",
    "São Paulo",
    "<!--",
]


def report(project, *arguments):
    out = project.folder / "out.html"
    project.command("report", "--out", out, *arguments)
    return out


def part(path, anchor):
    """The text of the element with this id."""
    found = re.search(rf'<(\w+) id="{anchor}".*?</\1>', path.read_text(encoding="utf-8"), re.S)
    return found and " ".join(html.unescape(re.sub(r"<[^>]*>", " ", found[0])).split())


def embedded(path):
    found = re.search(r'application/json">(.*?)</script>', path.read_text(encoding="utf-8"), re.S)
    return json.loads(found[1])


def charts(path):
    """The shown period's charts, by title."""
    shown = path.read_text(encoding="utf-8").partition("<template")[0]
    return {one["title"]: one for one in map(json.loads, re.findall("data-chart='(.*?)'", shown))}


def sheets(path):
    with CalamineWorkbook.from_path(path) as book:
        found = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
        return {name: sheet.to_python() for name, sheet in found.items()}


def workbook(project, *arguments):
    out = project.folder / "out.xlsx"
    project.command("export", "--out", out, *arguments)
    return sheets(out)


class Read:
    """A paper's paragraphs, equations and tables. A table's parts are put side by side again."""

    def __init__(self, project, *arguments):
        self.path = project.folder / "out.docx"
        self.said = project.command("report", "--out", self.path, *arguments).out
        self.captions, self.tables, self.equations, texts = [], {}, [], []
        for block in docx.Document(self.path).iter_inner_content():
            if isinstance(block, Table):
                self._add([[cell.text for cell in row.cells] for row in block.rows])
                continue
            texts.append("".join(block._p.xpath(".//w:t/text()")))
            if block.style.name == "Caption":
                self.captions.append(texts[-1])
            if block.style.name == "Equation":
                runs = (f"**{r.text}" if r.font.superscript else r.text for r in block.runs)
                self.equations.append("".join(runs).split("\t")[0].replace("\xa0", " "))
        self.text = "\n".join(texts)

    def _add(self, rows):
        title = re.sub(r"^\w+ \d+\W+| \(continued\)$|（续）$", "", self.captions[-1])
        if earlier := self.tables.get(title):
            rows = [left + right[1:] for left, right in zip(earlier, rows, strict=True)]
        self.tables[title] = rows
