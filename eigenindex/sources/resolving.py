"""Finding in a relation all that the settings name, and laying out how it is scanned."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from eigenindex.database import sql
from eigenindex.database.columns import Column, category, without_codes
from eigenindex.database.connections import Connection, budget, one
from eigenindex.errors import InputError
from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.model.batch import PERIOD, Key, Layout
from eigenindex.model.periods import in_time_order, period_meant
from eigenindex.schemas.definition.fields import repeated
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import rules
from eigenindex.sources.checks import bind_checks
from eigenindex.sources.connectors.dates import date_problems
from eigenindex.sources.connectors.protocol import Connector
from eigenindex.sources.relations import Relation
from eigenindex.sources.reshape.time_fill import ArchivedValues, fill_in_time
from eigenindex.sources.scan.passes import is_small
from eigenindex.sources.scan.reader import WIDE, Fields, Scan, partitioned, row_hash
from eigenindex.sources.scan.row_filter import RowFilter, faults_in_sql
from eigenindex.sources.scan.spans import spans
from eigenindex.sources.source import Source
from eigenindex.sources.spelling_advice import two_spellings
from eigenindex.sources.spellings import respelled, spelling_problems

MOST_CATEGORIES = 200
MOST_PERIODS = 10_000


def resolve(
    connection: Connection,
    connector: Connector,
    relation: Relation,
    found: dict[str, str],
    settings: Settings,
    order: Sequence[str] | None,
    problems: list[str],
    lenders: ArchivedValues | None,
    whole: bool = True,
) -> Source:
    """A source over a relation that can be split, in which the settings' columns were `found`.

    Faults that leave other columns usable join `problems`. A relation that is not `whole` is a
    part of one that has been resolved.
    """
    place = connector.describe()
    if twice := repeated(found[n] for n in [*settings.keys, *settings.indicators] if n in found):
        raise InputError(*problems, msg("column.named_twice", names=quoted(twice)))
    columns = {name: relation.columns[actual] for name, actual in found.items()}
    categorical = {name for name, one in settings.indicators.items() if one.categorical}
    for name in dict.fromkeys([*settings.indicators, *settings.side_columns()]):
        if name in columns and name not in categorical and not columns[name].can_be_number:
            problems.append(msg("column.not_numbers", name=name, type=columns.pop(name).type))
    per = {name: one.per for name, one in settings.indicators.items() if one.per}
    usable = (n for n in order or settings.indicators if {n, per.get(n, n)} <= columns.keys())
    indicators = tuple(usable)
    side = tuple(name for name in settings.side_columns() if name in columns)
    keys = tuple(columns[name] for name in settings.keys)
    segment_column = settings.row_keys[len(keys) :]
    grouping = [*settings.label_columns(), *segment_column, *categorical]
    groups = [columns[name] for name in grouping if name in columns]
    if whole:
        budget(connection, len(columns))
        relation.require_columns(connection, found.values())
        if misspelt := spelling_problems(connection, relation.sql, keys, groups, place):
            raise InputError(*problems, *misspelt)
        odd_dates = date_problems(connection, relation.sql, dict.fromkeys([*keys, *groups]), place)
        if odd_dates:
            raise InputError(*problems, *odd_dates)
    partitions = partitioned(connection, relation, list(dict.fromkeys(columns.values())))
    checks = bind_checks(connection, relation.sql, settings, columns)
    problems += checks.problems
    for name in {*indicators, *side}:
        ref = without_codes(columns[name].ref, settings.codes_of(name) or ())
        columns[name] = replace(columns[name], ref=ref)
    relation = replace(relation, columns={column.name: column for column in columns.values()})

    periods, ordered = {"": one(connection, f"SELECT count(*) FROM {relation.sql}")}, True
    period_keys = None
    if not periods[""]:
        problems.append(msg("data.no_rows", place=place))
    if not periods[""] or not indicators:
        raise InputError(*problems)
    rows = periods[""]
    if settings.period:
        periods, period_keys, ordered = _periods(connection, relation, keys[-1], place, problems)
    if settings.fills_in_time and not ordered:
        fault = msg("period.carry_needs_order", missing=settings.missing)
        raise InputError(*problems, joined(fault, unordered(periods)))

    levels = {
        name: _levels(connection, relation, name, columns[name], problems)
        for name in indicators
        if name in categorical
    }
    values = [
        _code(columns[name], levels[name]) if name in levels else columns[name].as_number()
        for name in [*indicators, *side]
    ]
    for j, name in enumerate(indicators):
        if name in per:  # validation reports a denominator of 0 or less
            by = columns[per[name]].as_number()
            values[j] = f"CASE WHEN {by} > 0 THEN {values[j]} / {by} END"
    values += checks.flags.values()
    side += tuple(checks.flags)
    texts = {key: columns[n] for key, n in settings.text_columns().items() if n in columns}
    fields = [f"k{n}" for n in range(len(settings.entity))]
    fields += [PERIOD] if settings.period else []
    layout = Layout(
        tuple(Key(field, key.name, key.type) for field, key in zip(fields, keys, strict=True)),
        indicators,
        side,
        levels,
        tuple(periods) if settings.period else (),
        ordered,
        spans(periods, len(indicators) + sum(map(len, levels.values()))),
        tuple(texts),
    )
    labels = [*settings.label_columns(), *segment_column]
    labels += [name for name in settings.text_columns().values() if name not in labels]
    read = Fields(
        tuple(key.as_key() for key in keys),
        tuple(values),
        (*(columns[name].ref for name in labels if name in columns), *checks.hashes),
        # A model's groups must match those of any later table, whatever its types.
        tuple(
            category(one.ref) if key == "fill_by" else f"CAST({one.as_group()} AS VARCHAR)"
            for key, one in texts.items()
        ),
    )
    vetting = None
    if settings.on_invalid == "exclude":
        numeric, shows = (*indicators, *side), getattr(settings, "keep_inputs", None) is not False
        measured = [name for name in numeric if name not in levels and name not in checks.flags]
        as_text = {name: columns[name] for name in measured if columns[name].is_text}
        most = int(settings.max_invalid * rows) + 1
        known = faults_in_sql(
            connection, relation.sql, keys, row_hash(read.keys), as_text, most, shows
        )
        no_period = rows - sum(periods.values())
        vetting = RowFilter(
            numeric, tuple(rules(settings, indicators, side)), known, shows, no_period
        )
        periods[next(iter(periods))] += no_period
    if settings.fills_in_time:
        read, partitions = fill_in_time(
            connection, relation, Scan(layout, read, vetting=vetting), partitions, settings, lenders
        )
    counts = tuple(periods.values())
    in_sql = len(values) <= WIDE and not is_small(sum(counts), len(values))
    scan = Scan(layout, read, period_keys, in_sql, vetting)
    return Source(
        connection,
        place,
        relation.sql,
        columns,
        keys,
        scan,
        partitions,
        counts,
        problems,
        connector.reopen,
    )


def unordered(periods: Sequence[str] | dict[str, int]) -> Message:
    """Why some periods have no order, and what to do."""
    return msg("period.unordered", periods=quoted(periods, 4))


def _periods(
    connection: Connection, relation: Relation, period: Column, place: Message, problems: list[str]
) -> tuple[dict[str, int], pa.Array, bool]:
    """Each period's rows, the periods as they travel, and whether they are in order of time."""
    rows = connection.sql(
        f"SELECT CAST({period.as_key()} AS VARCHAR), count(*), {period.as_key()} FROM "
        f"{relation.sql} WHERE NOT {period.is_blank()} GROUP BY {period.ref} "
        f"ORDER BY {period.ref} LIMIT {MOST_PERIODS + 1}"
    ).to_arrow_table()
    if not 0 < len(rows) <= MOST_PERIODS:
        problem = msg(
            "period.bad_count",
            name=period.name,
            amount=msg("period.too_many") if rows else msg("unfit.no_values"),
            most=MOST_PERIODS,
        )
        raise InputError(*problems, problem)
    counts = dict(zip(rows[0].to_pylist(), rows[1].to_pylist(), strict=True))
    pairs = respelled(counts, period_meant)
    if pairs and (period.is_text or "INT" in period.type):
        raise InputError(*problems, two_spellings(period, place, pairs, len(pairs)))
    in_order = in_time_order(list(counts), period.type)
    keys = rows[2].take(pc.index_in(in_order or list(counts), rows[0])).combine_chunks()
    return {label: counts[label] for label in in_order or counts}, keys, in_order is not None


def _levels(
    connection: Connection, relation: Relation, name: str, column: Column, problems: list[str]
) -> tuple[str, ...]:
    rows = connection.sql(
        f"SELECT DISTINCT {category(column.ref)} AS level FROM {relation.sql} "
        f"WHERE level IS NOT NULL LIMIT {MOST_CATEGORIES + 1}"
    ).fetchall()
    levels = tuple(sorted(row[0] for row in rows))
    if len(levels) > MOST_CATEGORIES:
        problems.append(
            msg(
                "column.too_many_categories",
                name=name,
                values=msg("count.values", n=MOST_CATEGORIES),
                examples=listed(levels, 3, 0),
            )
        )
    return levels


def _code(column: Column, levels: tuple[str, ...]) -> str:
    known = ", ".join(map(sql.text, levels))
    return f"CAST(list_position([{known}]::VARCHAR[], {category(column.ref)}) - 1 AS DOUBLE)"
