"""From saved files to one typed table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import settle_codes
from eigenindex.importing.databases import is_database
from eigenindex.importing.doubts import DoubtError
from eigenindex.importing.grid import Grid
from eigenindex.importing.layout.cutting import table_in
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.period_names import PeriodNames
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
_STATISTICAL = (".sav", ".zsav", ".dta")
_FOR_TEXT = ("encoding", "separator", "pad_rows")
_FOR_CELLS = ("header_row", "decimal", "percent", "dates", "mark", "trailing_minus")


def read_files(
    paths: Sequence[Path], options: ReadingOptions, periods: PeriodNames | None = None
) -> ImportedTable:
    """Read one file, or combine several. Nothing is written.

    Years that are turned into rows go into a column that `periods` names.
    """
    if options.value_name and not options.years_to_rows:
        raise refusal("import.value_name_alone")
    if options.key and len(paths) == 1:
        raise refusal("import.key_alone")
    if len({path.resolve() for path in paths}) < len(paths):
        raise refusal("import.same_file")
    same_names = len({path.name for path in paths}) < len(paths)
    files = {str(path) if same_names else path.name: path for path in paths}
    tables = {}
    usable = set()
    for label, path in files.items():
        with naming(label):
            read = read_file(path, options)
            tables[label] = table_in(read) if isinstance(read, Grid) else read
        usable |= _options_for(path, read)
    _check_usable(options, usable)
    known_names = [name for table in tables.values() for name in table.frame.columns]
    check_named(options, known_names)
    dated = _to_turn(tables, options)
    if options.value_name and len(options.value_name) not in (len(dated), len(files)):
        raise refusal("import.value_name_each", files=msg("count.files", n=len(dated)))
    named = files if len(options.value_name) == len(files) else dated
    value_names = dict(zip(named, options.value_name, strict=False))
    columns = [set(map(fold, table.frame.columns)) for table in tables.values()]
    for label, table in tables.items():
        with naming(label):
            if label in dated:
                stem = files[label].stem
                table = years_to_rows(
                    table, value_names.get(label), stem, options, periods or PeriodNames()
                )
            elif options.shapes or _may_be_long(table, columns):
                table = series_to_columns(table, options)
            settle_codes(table, options)
        tables[label] = table
        known_names += table.frame.columns
    if len(tables) > 1:
        table = combine(tables, options)
    return replace(table, known_names=list(dict.fromkeys(known_names)))


def _options_for(path: Path, read: Grid | ImportedTable) -> set[str]:
    """The options that only some formats have a use for, and this file does."""
    if not isinstance(read, Grid):
        return {"encoding"} if path.suffix.lower() in _STATISTICAL else set()
    return {*_FOR_CELLS, *_FOR_TEXT} if read.separator else set(_FOR_CELLS)


def _check_usable(options: ReadingOptions, usable: set[str]) -> None:
    for name in (*_FOR_TEXT, *_FOR_CELLS):
        if name not in usable and getattr(options, name) != getattr(ReadingOptions(), name):
            raise refusal("import.no_use", option="--" + name.replace("_", "-"))


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Say in which file each problem is."""
    try:
        yield
    except DoubtError as doubt:
        question = msg("phrase.in_file", file=file, problem=doubt.question)
        raise DoubtError(question, doubt.choices) from None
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
    if path.suffix.lower() in _STATISTICAL:
        return read_statistical(path, options)
    return read_delimited(path, options)
