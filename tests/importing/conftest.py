from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest
import xlsxwriter
import yaml

from eigenindex.errors import InputError
from eigenindex.importing.files import read_files
from eigenindex.importing.options import ReadingOptions
from tests.support import invoke


@pytest.fixture(autouse=True)
def _in_no_country(monkeypatch):
    """The locale's country is a hint to the encoding of a file."""
    for name in ("LC_ALL", "LC_CTYPE", "LANG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file."""

    def save(content, name="table.csv") -> Path:
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """Read files, each given by its path or its content."""

    def read(*files, **options):
        paths = [one if isinstance(one, Path) else save(one) for one in files]
        return read_files(paths, ReadingOptions(**options))

    return read


@pytest.fixture
def refusal(read):
    """The message with which reading stops."""

    def refusal(*files, **options) -> str:
        with pytest.raises(InputError) as caught:
            read(*files, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def workbook(tmp_path):
    """Write sheets of rows. `merge` lists ranges of the last sheet, like (0, 0, 1, 0)."""

    def workbook(sheets, merge=(), name="book.xlsx") -> Path:
        with xlsxwriter.Workbook(tmp_path / name, {"default_date_format": "dd/mm/yy"}) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            for top, left, bottom, right in merge:
                sheet.merge_range(top, left, bottom, right, rows[top][left])
        return tmp_path / name

    return workbook


@dataclass(frozen=True)
class Drafted:
    """What `init` printed and wrote."""

    out: str
    text: str

    @property
    def definition(self):
        return yaml.safe_load(self.text)

    @property
    def rows(self):
        """What the source gives."""
        source = self.definition["source"]
        with duckdb.connect(source["database"], read_only=True) as connection:
            return connection.sql(source.get("query") or f"FROM {source['table']}").pl()


@pytest.fixture
def draft(tmp_path, monkeypatch, save):
    """Run `init --rest free` on a file or its content, for an index named x."""
    monkeypatch.chdir(tmp_path)

    def draft(file, *options):
        for old in tmp_path.glob("x.*"):
            old.unlink()
        path = file if isinstance(file, Path) else save(file)
        outcome = invoke("init", path, *options, "--name", "x", "--rest", "free")
        if outcome.code:
            raise InputError(outcome.err)
        return Drafted(outcome.out, Path("x.yaml").read_text(encoding="utf-8"))

    return draft


@pytest.fixture
def question(draft):
    """The message with which `init` stops."""

    def question(file, *options) -> str:
        with pytest.raises(InputError) as caught:
            draft(file, *options)
        return str(caught.value)

    return question
