"""From saved files to one typed table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import settle_codes
from eigenindex.importing.databases import is_database
from eigenindex.importing.grid import Grid
from eigenindex.importing.layout.cutting import table_in
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.readers.delimited import read_delimited
from eigenindex.importing.readers.typed import read_parquet, read_statistical
from eigenindex.importing.readers.workbooks import read_workbook
from eigenindex.importing.shaping.combining import combine
from eigenindex.importing.shaping.reshaping import dated_columns, series_to_columns, years_to_rows
from eigenindex.importing.shaping.roles import role_of
from eigenindex.importing.table import ImportedTable, check_named
from eigenindex.importing.vocabulary import is_period_name, period_in
from eigenindex.messages import msg
from eigenindex.schemas.definition.settings import fold

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_files(paths: Sequence[Path], options: ReadingOptions) -> ImportedTable:
    """Read one file, or combine several. Nothing is written."""
    if options.value_name and not options.years_to_rows:
        raise refusal("import.value_name_alone")
    if options.key and len(paths) == 1:
        raise refusal("import.key_alone")
    if len({path.resolve() for path in paths}) < len(paths):
        raise refusal("import.same_file")
    same_names = len({path.name for path in paths}) < len(paths)
    files = {str(path) if same_names else path.name: path for path in paths}
    tables = {}
    for label, path in files.items():
        with naming(label):
            read = read_file(path, options)
            tables[label] = table_in(read) if isinstance(read, Grid) else read
    check_named(options, [name for table in tables.values() for name in table.frame.columns])
    dated = _to_turn(tables, options)
    if options.value_name and len(options.value_name) not in (len(dated), len(files)):
        raise refusal("import.value_name_each", files=msg("count.files", n=len(dated)))
    named = files if len(options.value_name) == len(files) else dated
    value_names = dict(zip(named, options.value_name, strict=False))
    columns = [set(map(fold, table.frame.columns)) for table in tables.values()]
    for label, table in tables.items():
        with naming(label):
            if label in dated:
                table = years_to_rows(table, value_names.get(label), files[label].stem, options)
            elif options.shapes or _may_be_long(table, columns):
                table = series_to_columns(table, options)
            settle_codes(table, options)
        tables[label] = table
    return combine(tables, options) if len(tables) > 1 else table


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Say in which file each problem is."""
    try:
        yield
    except InputError as error:
        problems = (msg("phrase.in_file", file=file, problem=one) for one in error.problems)
        raise InputError(*problems) from None


def _to_turn(tables: dict[str, ImportedTable], options: ReadingOptions) -> list[str]:
    """The files whose years become rows. Several files with periods can be matched no other way."""
    if options.years_to_rows:
        found = []
        for label, table in tables.items():
            with naming(label):
                found += [label] if dated_columns(table.frame) else []
        return found or list(tables)
    names = {label: table.frame.columns for label, table in tables.items()}
    found = [label for label in tables if sum(map(period_in, names[label])) > 1]
    panels = [one for one in tables if one not in found and any(map(is_period_name, names[one]))]
    return found if len(found) + len(panels) > 1 else []


def _may_be_long(table: ImportedTable, columns: list[set[str]]) -> bool:
    """Whether a file may have dimensions that the others, with these `columns`, do not."""
    shared = set.intersection(*columns)
    own = [one for one in table.frame if fold(one.name) not in shared]
    valued = any(role_of(name) == "value" for name in table.frame.columns)
    alike = all(names == shared for names in columns)
    return not alike and (valued or any(not one.dtype.is_numeric() for one in own))


def read_file(path: Path, options: ReadingOptions) -> Grid | ImportedTable:
    """A file's cells, or its table if it has types. Many a download called .xls is text."""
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
        return read_workbook(path, options)
    if options.sheet is not None:
        raise refusal("file.no_sheets")
    if start.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return read_parquet(path, options)
    if path.suffix.lower() in (".sav", ".zsav", ".dta"):
        return read_statistical(path, options)
    return read_delimited(path, options)
