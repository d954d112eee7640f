"""Finding in a relation all that the settings name, and laying out how it is scanned.

This is the second half of opening a source. It checks what can be checked of the columns without a
pass over their values, learns the periods and the categories, and writes the SQL that reads a row.

A run should name all the faults of its input at once. So a fault that leaves the other columns
usable is only noted, and validation reports it later beside those of the values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from eigenindex.database import sql
from eigenindex.database.columns import SourceColumn, category, without_codes
from eigenindex.database.connections import Connection, first_value, limit_memory
from eigenindex.errors import InputError
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.model.batch import PERIOD, Key, Layout
from eigenindex.schemas.definition.fields import repeated
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import rules
from eigenindex.sources.checks import BoundChecks, bind_checks
from eigenindex.sources.connectors.dates import date_problems
from eigenindex.sources.connectors.protocol import Connector
from eigenindex.sources.period_rows import PeriodRows, read_periods
from eigenindex.sources.relations import Relation
from eigenindex.sources.reshape.archive import ArchivedValues
from eigenindex.sources.reshape.time_fill import fill_in_time
from eigenindex.sources.scan.partitions import Fields, partitioned, row_hash
from eigenindex.sources.scan.passes import is_small
from eigenindex.sources.scan.reader import WIDE, Scan
from eigenindex.sources.scan.row_filter import RowFilter, faults_in_sql
from eigenindex.sources.scan.spans import spans
from eigenindex.sources.source import Source
from eigenindex.sources.spellings import spelling_problems

# Each category becomes a column of the model. More than this suggest a key, or a measurement.
MOST_CATEGORIES = 200
_SHOWN_CATEGORIES = 3
_SHOWN_PERIODS = 4

# The sorted categories of each categorical indicator.
_Categories = dict[str, tuple[str, ...]]


@dataclass(frozen=True, kw_only=True)
class OpenRelation:
    """Rows that can be cut into partitions, and in which the settings' columns have been found.

    Attributes:
        connection: Where the rows can be read.
        connector: Where they came from.
        relation: The rows.
        source_names: The relation's name for each column that the settings name and it has.
        problems: The faults found so far that leave the other columns usable.
        is_segment: Whether they are a part of a source that has been resolved as a whole, so that
            its spellings and dates need no second check.
    """

    connection: Connection
    connector: Connector
    relation: Relation
    source_names: dict[str, str]
    problems: Sequence[str] = ()
    is_segment: bool = False


@dataclass(frozen=True, kw_only=True)
class _Columns:
    """The columns that can be used, in their roles.

    Attributes:
        by_name: All of them, by their names in the settings.
        keys: The entity's columns, and then any period.
        indicators: The names of the indicators, in the order in which they are read.
        side: The names of the other columns that are read as numbers, such as weights.
        problems: Why some columns cannot be used.
    """

    by_name: dict[str, SourceColumn]
    keys: tuple[SourceColumn, ...]
    indicators: tuple[str, ...]
    side: tuple[str, ...]
    problems: list[str]


def resolve(
    opened: OpenRelation,
    settings: Settings,
    order: Sequence[str] | None,
    archive: ArchivedValues | None,
) -> Source:
    """Make the source that reads some rows as the settings ask.

    Args:
        opened: The rows.
        settings: The index.
        order: The order in which a stored model expects the indicators, if there is one.
        archive: The values that a ledger has kept for filling gaps.

    Raises:
        InputError: If nothing more can be checked, as without rows or without any indicator.
    """
    connection = opened.connection
    relation = opened.relation.sql
    columns = _usable_columns(opened, settings, order)
    problems = [*opened.problems, *columns.problems]
    if not opened.is_segment:
        _require_sound_columns(opened, settings, columns, problems)
    distinct_columns = list(dict.fromkeys(columns.by_name.values()))
    partitions = partitioned(connection, opened.relation, distinct_columns)
    checks = bind_checks(connection, relation, settings, columns.by_name)
    problems += checks.problems
    columns = _without_missing_codes(columns, settings)

    rows = first_value(connection, f"SELECT count(*) FROM {relation}")
    if not rows:
        problems.append(msg("data.no_rows", place=opened.connector.describe()))
    if not (rows and columns.indicators):
        raise InputError(*problems)
    periods = _periods(opened, settings, columns, rows, problems)
    categories = _read_categories(connection, relation, settings, columns)
    problems += _too_many_categories(categories)

    fields = _fields(settings, columns, categories, checks)
    scan = Scan(
        layout=_layout(settings, columns, categories, checks, periods),
        fields=fields,
        period_keys=periods.keys,
    )
    period_rows = list(periods.counts.values())
    if settings.on_invalid == "exclude":
        rows_without_period = rows - sum(period_rows)
        row_filter = _row_filter(opened, settings, columns, scan, rows, rows_without_period)
        scan = replace(scan, row_filter=row_filter)
        period_rows[0] += rows_without_period
    if settings.fills_in_time:
        fields, partitions = fill_in_time(connection, relation, scan, partitions, settings, archive)
    width = len(fields.values)
    hashes_in_sql = width <= WIDE and not is_small(sum(period_rows), width)
    return Source(
        connection=connection,
        place=opened.connector.describe(),
        relation=relation,
        columns=columns.by_name,
        key_columns=columns.keys,
        scan=replace(scan, fields=fields, hashes_in_sql=hashes_in_sql),
        partitions=partitions,
        period_rows=tuple(period_rows),
        problems=problems,
        reopen=opened.connector.reopen,
    )


def _usable_columns(
    opened: OpenRelation, settings: Settings, order: Sequence[str] | None
) -> _Columns:
    """Give the columns their roles, and drop those that should be numbers and cannot be."""
    source_names = opened.source_names
    keys_and_indicators = [*settings.key_names, *settings.indicators]
    twice = repeated(source_names[name] for name in keys_and_indicators if name in source_names)
    if twice:
        raise InputError(*opened.problems, msg("column.named_twice", names=quoted(twice)))

    columns = {name: opened.relation.columns[actual] for name, actual in source_names.items()}
    categorical = set(_categorical(settings))
    problems: list[str] = []
    for name in dict.fromkeys([*settings.indicators, *settings.side_columns()]):
        if name in columns and name not in categorical and not columns[name].can_be_number:
            problems.append(msg("column.not_numbers", name=name, type=columns[name].type))
            del columns[name]

    def is_usable(name: str) -> bool:
        if name not in columns:
            return False
        denominator = settings.indicators[name].per
        return not denominator or denominator in columns

    return _Columns(
        by_name=columns,
        keys=tuple(columns[name] for name in settings.key_names),
        indicators=tuple(filter(is_usable, order or settings.indicators)),
        side=tuple(name for name in settings.side_columns() if name in columns),
        problems=problems,
    )


def _categorical(settings: Settings) -> list[str]:
    return [name for name, indicator in settings.indicators.items() if indicator.categorical]


def _group_columns(settings: Settings) -> list[str]:
    """List the columns that put rows into groups: peers, units to roll up, and any segment."""
    segment_column = settings.segment_keys
    return [*settings.label_columns(), *segment_column]


def _require_sound_columns(
    opened: OpenRelation, settings: Settings, columns: _Columns, problems: Sequence[str]
) -> None:
    """Raise if files disagree on a column, or a key or group has values that name nothing."""
    connection = opened.connection
    relation = opened.relation.sql
    place = opened.connector.describe()
    names = [*_group_columns(settings), *_categorical(settings)]
    groups = [columns.by_name[name] for name in names if name in columns.by_name]
    limit_memory(connection, len(columns.by_name))
    opened.relation.require_columns(connection, opened.source_names.values())
    misspelt = spelling_problems(connection, relation, columns.keys, groups, place)
    if misspelt:
        raise InputError(*problems, *misspelt)
    odd_dates = date_problems(connection, relation, dict.fromkeys([*columns.keys, *groups]), place)
    if odd_dates:
        raise InputError(*problems, *odd_dates)


def _without_missing_codes(columns: _Columns, settings: Settings) -> _Columns:
    """Make the indicators and side columns read their `missing_codes` as NULL."""
    by_name = dict(columns.by_name)
    for name in {*columns.indicators, *columns.side}:
        ref = without_codes(by_name[name].ref, settings.codes_of(name) or ())
        by_name[name] = replace(by_name[name], ref=ref)
    return replace(columns, by_name=by_name)


def _periods(
    opened: OpenRelation, settings: Settings, columns: _Columns, rows: int, problems: Sequence[str]
) -> PeriodRows:
    """Read the periods, and raise if gaps are to be filled along an order that is not known."""
    if not settings.period:
        return PeriodRows({"": rows})
    place = opened.connector.describe()
    *_entity, period = columns.keys
    periods = read_periods(opened.connection, opened.relation.sql, period, place, problems)
    if settings.fills_in_time and not periods.ordered:
        fault = msg("period.carry_needs_order", missing=settings.missing)
        raise InputError(*problems, joined(fault, unordered(list(periods.counts))))
    return periods


def unordered(periods: Sequence[str]) -> Message:
    """Say that some periods have no known order, and how to give them one."""
    return msg("period.unordered", periods=quoted(periods, _SHOWN_PERIODS))


def _read_categories(
    connection: Connection, relation: str, settings: Settings, columns: _Columns
) -> _Categories:
    """Read the categories of each categorical indicator, up to one more than it may have."""
    categories = {}
    for name in columns.indicators:
        if settings.indicators[name].categorical:
            rows = connection.sql(
                f"SELECT DISTINCT {category(columns.by_name[name].ref)} AS level FROM {relation} "
                f"WHERE level IS NOT NULL LIMIT {MOST_CATEGORIES + 1}"
            ).fetchall()
            categories[name] = tuple(sorted(level for (level,) in rows))
    return categories


def _too_many_categories(categories: _Categories) -> list[str]:
    return [
        msg(
            "column.too_many_categories",
            name=name,
            values=msg("count.values", n=MOST_CATEGORIES),
            examples=listed(levels, _SHOWN_CATEGORIES, 0),
        )
        for name, levels in categories.items()
        if len(levels) > MOST_CATEGORIES
    ]


def _text_columns(settings: Settings, columns: _Columns) -> Mapping[str, SourceColumn]:
    """Give the columns that a batch has as text, by the setting that names each."""
    return {
        setting: columns.by_name[name]
        for setting, name in settings.text_columns().items()
        if name in columns.by_name
    }


def _layout(
    settings: Settings,
    columns: _Columns,
    categories: _Categories,
    checks: BoundChecks,
    periods: PeriodRows,
) -> Layout:
    """Say what the arrays of each batch will stand for."""
    key_fields = [f"k{place}" for place in range(len(settings.entity))]
    period_labels: tuple[str, ...] = ()
    if settings.period:
        key_fields.append(PERIOD)
        period_labels = tuple(periods.counts)
    keys = zip(key_fields, columns.keys, strict=True)
    model_width = len(columns.indicators) + sum(map(len, categories.values()))
    return Layout(
        keys=tuple(Key(field, column.name, column.type) for field, column in keys),
        indicators=columns.indicators,
        side=(*columns.side, *checks.flags),
        levels=categories,
        periods=period_labels,
        ordered=periods.ordered,
        spans=spans(periods.counts, model_width),
        texts=tuple(_text_columns(settings, columns)),
    )


def _fields(
    settings: Settings, columns: _Columns, categories: _Categories, checks: BoundChecks
) -> Fields:
    """Write the SQL that reads a row."""
    by_name = columns.by_name
    values = []
    for name in columns.indicators:
        value = _as_double(by_name[name], categories.get(name))
        per = settings.indicators[name].per
        if per:
            # Validation reports a denominator of 0 or less.
            denominator = by_name[per].as_number()
            value = f"CASE WHEN {denominator} > 0 THEN {value} / {denominator} END"
        values.append(value)
    values += [_as_double(by_name[name], categories.get(name)) for name in columns.side]

    label_names = _group_columns(settings)
    label_names += [name for name in settings.text_columns().values() if name not in label_names]
    labels = [by_name[name].ref for name in label_names if name in by_name]

    texts = []
    for setting, column in _text_columns(settings, columns).items():
        if setting == "fill_by":
            # A model's groups must match those of any later table, whatever its types.
            texts.append(category(column.ref))
        else:
            texts.append(f"CAST({column.as_group()} AS VARCHAR)")
    return Fields(
        keys=tuple(key.as_key() for key in columns.keys),
        values=(*values, *checks.flags.values()),
        labels=(*labels, *checks.hashes),
        texts=tuple(texts),
    )


def _as_double(column: SourceColumn, categories: tuple[str, ...] | None) -> str:
    """Give SQL for a column's number or, if it has categories, for the place of its category."""
    if categories is None:
        return column.as_number()
    levels = f"[{', '.join(map(sql.text, categories))}]::VARCHAR[]"
    return f"CAST(list_position({levels}, {category(column.ref)}) - 1 AS DOUBLE)"


def _row_filter(
    opened: OpenRelation,
    settings: Settings,
    columns: _Columns,
    scan: Scan,
    rows: int,
    rows_without_period: int,
) -> RowFilter:
    """Prepare for `on_invalid: exclude`, and find now the faults that no single batch shows."""
    layout = scan.layout
    numbers_in_text = {
        name: columns.by_name[name]
        for name in (*columns.indicators, *columns.side)
        if name not in layout.levels and columns.by_name[name].is_text
    }
    # Only a whole definition has `keep_inputs`. The Python API's settings do not.
    shows_values = getattr(settings, "keep_inputs", None) is not False
    known_faults = faults_in_sql(
        opened.connection,
        opened.relation.sql,
        columns.keys,
        key_hash=row_hash(scan.fields.keys),
        texts=numbers_in_text,
        most=int(settings.max_invalid * rows) + 1,
        shows_values=shows_values,
    )
    return RowFilter(
        names=(*layout.indicators, *layout.side),
        rules=tuple(rules(settings, layout.indicators, layout.side)),
        known=known_faults,
        shows_values=shows_values,
        rows_without_period=rows_without_period,
    )
