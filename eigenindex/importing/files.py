"""From saved files to one typed table."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import settle_codes
from eigenindex.importing.databases import is_database
from eigenindex.importing.layout.cutting import table_in
from eigenindex.importing.layout.reshaping import combine, years_to_rows
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.readers.delimited import read_delimited
from eigenindex.importing.readers.typed import read_parquet, read_statistical
from eigenindex.importing.readers.workbooks import read_workbook
from eigenindex.importing.table import ImportedTable
from eigenindex.messages import msg

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_files(paths: Sequence[Path], options: ReadingOptions) -> ImportedTable:
    """Read one file, or combine several. Nothing is written."""
    if options.value_name and not options.years_to_rows:
        raise refusal("import.value_name_alone")
    if options.value_name and len(options.value_name) != len(paths):
        raise refusal("import.value_name_each", files=msg("count.files", n=len(paths)))
    if options.key and len(paths) == 1:
        raise refusal("import.key_alone")
    if len({path.resolve() for path in paths}) < len(paths):
        raise refusal("import.same_file")
    same_names = len({path.name for path in paths}) < len(paths)
    tables = {}
    for path, value_name in zip_longest(paths, options.value_name):
        label = str(path) if same_names else path.name
        try:
            table = _read(path, options)
            if options.years_to_rows:
                table = years_to_rows(table, value_name, path.stem)
            settle_codes(table, options)
        except InputError as error:
            problems = (msg("phrase.in_file", file=label, problem=one) for one in error.problems)
            raise InputError(*problems) from None
        tables[label] = table
    return combine(tables, options) if len(tables) > 1 else table


def _read(path: Path, options: ReadingOptions) -> ImportedTable:
    """Go by a file's first bytes: many a download called .xls is text."""
    if not path.exists():
        raise refusal("file.absent", path=path)
    if not path.is_file():
        raise refusal("file.not_a_file", path=path)
    try:
        with path.open("rb") as stream:
            start = stream.read(16)
    except PermissionError:
        raise refusal("file.forbidden", path=path) from None
    if not start:
        raise refusal("file.empty")
    if is_database(path):
        raise refusal("file.is_duckdb")
    if start.startswith(_WORKBOOK_STARTS):
        return table_in(read_workbook(path, options))
    if options.sheet is not None:
        raise refusal("file.no_sheets")
    if start.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return read_parquet(path, options)
    if path.suffix.lower() in (".sav", ".zsav", ".dta"):
        return read_statistical(path, options)
    return table_in(read_delimited(path, options))
