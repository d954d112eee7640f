from pathlib import Path

import pytest
import xlsxwriter

from eigenindex.errors import InputError
from eigenindex.importing.files import read_files
from eigenindex.importing.options import ReadingOptions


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
