"""Read saved files into one typed table.

This is the entry to the package. `read_files` picks a reader for each file, finds the table in it,
reshapes that table where the options or the other files call for it, and combines the results.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from eigenindex.errors import InputError, refusal
from eigenindex.importing.cells.missing_codes import settle_codes
from eigenindex.importing.databases import is_database
from eigenindex.importing.doubts import DoubtError
from eigenindex.importing.grid import Grid
from eigenindex.importing.layout.cutting import cut_out_table
from eigenindex.importing.options import ReadingOptions
from eigenindex.importing.period_names import PeriodNames
from eigenindex.importing.readers.delimited import read_delimited
from eigenindex.importing.readers.typed import read_parquet, read_statistical
from eigenindex.importing.readers.workbooks import read_workbook
from eigenindex.importing.shaping.combining import combine_files
from eigenindex.importing.shaping.reshaping import dated_columns, series_to_columns, years_to_rows
from eigenindex.importing.shaping.roles import role_of
from eigenindex.importing.table import ImportedTable, check_named
from eigenindex.importing.vocabulary import is_period_name, period_in
from eigenindex.messages import msg
from eigenindex.schemas.definition.settings import fold

# The first bytes of a zip archive (xlsx, ods) and of a compound file (xls).
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURE = b"PAR1"
_SPSS_AND_STATA_SUFFIXES = (".sav", ".zsav", ".dta")

# The fields of `ReadingOptions` that only a text file has a use for, and those for sheets too.
_TEXT_OPTIONS = ("encoding", "separator", "pad_rows")
_CELL_OPTIONS = ("header_row", "decimal", "percent", "dates", "mark", "trailing_minus")


def read_files(
    paths: Sequence[Path], options: ReadingOptions, periods: PeriodNames | None = None
) -> ImportedTable:
    """Read one file, or combine several, into a table in memory. Nothing is written.

    Args:
        paths: At least one file.
        options: What the user said about them. It applies to all.
        periods: What to call the new column if years are turned into rows. English by default.

    Raises:
        DoubtError: If a table's shape is in doubt.
        InputError: If a file cannot be read, or an option cannot be honoured.
    """
    _check_request(paths, options)
    files = _by_label(paths)
    tables = _read_tables(files, options)
    names_in_files = _all_column_names(tables)
    check_named(options, names_in_files)

    tables = _reshape_tables(tables, files, options, periods or PeriodNames())
    known_names = list(dict.fromkeys(names_in_files + _all_column_names(tables)))
    if len(tables) > 1:
        table = combine_files(tables, options)
    else:
        (table,) = tables.values()
    return replace(table, known_names=known_names)


def read_file(path: Path, options: ReadingOptions) -> Grid | ImportedTable:
    """Read the cells of a text file or a sheet, or the table of a file that has its own types.

    The first bytes decide the format where they can, since many a download called .xls is text.

    Raises:
        InputError: If the file is absent, unreadable, empty, too large or of no known format.
    """
    first_bytes = _first_bytes(path)
    if is_database(path):
        raise refusal("file.is_duckdb")
    if first_bytes.startswith(_WORKBOOK_SIGNATURES):
        return read_workbook(path, options)
    if options.sheet is not None:
        raise refusal("file.no_sheets")
    if first_bytes.startswith(_PARQUET_SIGNATURE) or path.suffix.lower() == ".parquet":
        return read_parquet(path, options)
    if path.suffix.lower() in _SPSS_AND_STATA_SUFFIXES:
        return read_statistical(path, options)
    return read_delimited(path, options)


@contextmanager
def naming_file(file: str) -> Iterator[None]:
    """Put the name of a file before each problem that the block raises as an `InputError`."""
    try:
        yield
    except DoubtError as doubt:
        question = msg("phrase.in_file", file=file, problem=doubt.question)
        raise DoubtError(question, doubt.choices) from None
    except InputError as error:
        problems = [msg("phrase.in_file", file=file, problem=problem) for problem in error.problems]
        raise InputError(*problems) from None


def _check_request(paths: Sequence[Path], options: ReadingOptions) -> None:
    """Refuse what is wrong whatever the files hold."""
    if options.value_name and not options.years_to_rows:
        raise refusal("import.value_name_alone")
    if options.key and len(paths) == 1:
        raise refusal("import.key_alone")
    if len({path.resolve() for path in paths}) < len(paths):
        raise refusal("import.same_file")


def _by_label(paths: Sequence[Path]) -> dict[str, Path]:
    """Label the files for messages: by their names, or by their paths if two share a name."""
    by_name = {path.name: path for path in paths}
    if len(by_name) == len(paths):
        return by_name
    return {str(path): path for path in paths}


def _first_bytes(path: Path) -> bytes:
    """Read enough of a file to tell its format, or say why it cannot be read."""
    if not path.exists():
        raise refusal("file.absent", path=path)
    if not path.is_file():
        raise refusal("file.not_a_file", path=path)
    try:
        with path.open("rb") as stream:
            first_bytes = stream.read(16)
    except PermissionError:
        raise refusal("file.forbidden", path=path) from None
    if not first_bytes:
        raise refusal("file.empty")
    return first_bytes


def _read_tables(files: dict[str, Path], options: ReadingOptions) -> dict[str, ImportedTable]:
    """Read the table in each file, and refuse an option that none of their formats can use."""
    tables = {}
    usable: set[str] = set()
    for label, path in files.items():
        with naming_file(label):
            content = read_file(path, options)
            if isinstance(content, Grid):
                tables[label] = cut_out_table(content)
            else:
                tables[label] = content
        usable |= _usable_options(path, content)

    defaults = ReadingOptions()
    for option in (*_TEXT_OPTIONS, *_CELL_OPTIONS):
        if option not in usable and getattr(options, option) != getattr(defaults, option):
            raise refusal("import.no_use", option="--" + option.replace("_", "-"))
    return tables


def _usable_options(path: Path, content: Grid | ImportedTable) -> set[str]:
    """Of the options that only some formats can use, return those that this file can."""
    if isinstance(content, Grid):
        if content.separator:
            return {*_CELL_OPTIONS, *_TEXT_OPTIONS}
        return set(_CELL_OPTIONS)
    if path.suffix.lower() in _SPSS_AND_STATA_SUFFIXES:
        return {"encoding"}
    return set()


def _all_column_names(tables: dict[str, ImportedTable]) -> list[str]:
    return [name for table in tables.values() for name in table.frame.columns]


def _reshape_tables(
    tables: dict[str, ImportedTable],
    files: dict[str, Path],
    options: ReadingOptions,
    periods: PeriodNames,
) -> dict[str, ImportedTable]:
    """Bring each table to a row per entity and period where needed, and settle missing codes.

    A single file keeps its shape unless an option says otherwise. Several files are reshaped as far
    as it takes to match their rows.
    """
    dated_files = _files_with_years_to_turn(tables, options)
    value_names = _value_names(list(files), dated_files, options)
    column_sets = [set(map(fold, table.frame.columns)) for table in tables.values()]
    reshaped = {}
    for label, table in tables.items():
        with naming_file(label):
            if label in dated_files:
                table = years_to_rows(
                    table,
                    options,
                    value_name=value_names.get(label),
                    file_stem=files[label].stem,
                    periods=periods,
                )
            elif options.shapes or _may_be_long(table, column_sets):
                table = series_to_columns(table, options)
            reshaped[label] = settle_codes(table, options)
    return reshaped


def _files_with_years_to_turn(
    tables: dict[str, ImportedTable], options: ReadingOptions
) -> list[str]:
    """Return the labels of the files whose columns of years are to become rows.

    That happens on request. It also happens when more than one file has periods, as columns or in
    a column, since such files can be matched in no other way.
    """
    if options.years_to_rows:
        dated = []
        for label, table in tables.items():
            with naming_file(label):
                if dated_columns(table.frame):
                    dated.append(label)
        # If no file has years, turning them all gives the error that says so.
        return dated or list(tables)

    periods_as_columns = []
    periods_as_rows = []
    for label, table in tables.items():
        if sum(map(period_in, table.frame.columns)) > 1:
            periods_as_columns.append(label)
        elif any(map(is_period_name, table.frame.columns)):
            periods_as_rows.append(label)
    if len(periods_as_columns) + len(periods_as_rows) > 1:
        return periods_as_columns
    return []


def _value_names(
    all_files: list[str], dated_files: list[str], options: ReadingOptions
) -> dict[str, str]:
    """Pair the `--value-name`s with files. There may be one for each file, or each with years."""
    if not options.value_name:
        return {}
    for files in (all_files, dated_files):
        if len(files) == len(options.value_name):
            return dict(zip(files, options.value_name, strict=True))
    raise refusal("import.value_name_each", files=msg("count.files", n=len(dated_files)))


def _may_be_long(table: ImportedTable, column_sets: list[set[str]]) -> bool:
    """Tell whether one of several files may have a dimension that the others lack.

    The signs are a column that is named like `value`, or a column of text that not all files have.
    `column_sets` has the folded column names of every file.
    """
    shared = set.intersection(*column_sets)
    if all(names == shared for names in column_sets):
        return False
    if any(role_of(name) == "value" for name in table.frame.columns):
        return True
    unshared = [column for column in table.frame if fold(column.name) not in shared]
    return any(not column.dtype.is_numeric() for column in unshared)
