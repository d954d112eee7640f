"""The faults of a source's rows, from the totals of the first pass, by column and entity."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.model.batch import Batch, row_label
from eigenindex.model.sql_form.checks import breaks_check, checked_values
from eigenindex.pca_ops.arrays import Integers, Vector
from eigenindex.pca_ops.statistics.checksum import Hashes
from eigenindex.pca_ops.statistics.missing_codes import (
    EXAMPLES,
    MOST_DETAILED,
    Suspect,
    Tails,
    described,
    written,
)
from eigenindex.results.spill_files import room_to_sort
from eigenindex.schemas.definition.settings import RowCheck, Settings
from eigenindex.schemas.inputs import failures, rules, suspects, wording
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source, changed_meanwhile
from eigenindex.validation.totals import ColumnTotals

_DETAILED_COLUMNS = 60
# A partition stops counting a column's failures here, so that a wholly bad table fails quickly.
_MOST_COUNTED = 1000

# Gives each fault of some values of a column, with their places.
Test = Callable[[int, Vector], Iterable[tuple[Any, Integers]]]
# A number of rows, and the labels and values of the first.
Cases = tuple[int, list[tuple[str, float]]]


def of_constants(source: Source, totals: ColumnTotals) -> list[Message]:
    """Too few rows, and columns that do not vary."""
    if source.rows < 3:
        return [msg("data.too_few_rows", n=source.rows)]
    names = source.layout.indicators
    faults = {
        msg("data.constant"): list(compress(names, totals.low == totals.high)),
        msg("data.no_value"): list(compress(names, np.isnan(totals.low))),
    }
    return [
        msg("data.cannot_standardize", names=quoted(which), fault=fault)
        for fault, which in faults.items()
        if which
    ]


def of_keys(source: Source, totals: ColumnTotals, scratch: Path) -> list[Message]:
    """Keys that are blank or repeated, and periods that are not told apart."""
    vetted = source.scan.vetting
    problems = [
        msg("keys.empty", name=name, rows=msg("count.rows", n=count), place=source.place)
        for name, count in ({} if vetted else source.blank_keys()).items()
    ]
    if not problems and source.layout.periods and (totals.rows != source.period_rows).any():
        problems.append(
            msg("keys.period_spellings", name=source.layout.keys[-1].name, place=source.place)
        )
    if vetted or (not problems and _all_differ(source, totals.key_hashes, scratch)):
        return problems
    if (twice := source.duplicate_keys()).count:
        problems.append(
            msg(
                "keys.duplicate",
                keys=quoted(key.name for key in source.layout.keys),
                place=source.place,
                which=listed(twice.first, total=twice.count),
            )
        )
    return problems


def _all_differ(source: Source, known: list[Hashes], scratch: Path) -> bool:
    """Whether the keys' hashes do. They are read now, unless a pass has left them in `known`."""
    hashes, stop = room_to_sort(sum(map(len, known)) or source.rows, scratch).view(np.uint64), 0
    for some in known or source.key_hashes():
        hashes[stop : (stop := stop + len(some))] = some
    known.clear()
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _rows_at_fault(
    passes: Passes, columns: list[int], test: Test, most: float = np.inf
) -> tuple[dict[tuple[int, Any], Cases], bool]:
    """By column and fault, the rows that have it, and whether a partition stopped at `most`."""

    def find(batches: Iterator[Batch], number: int) -> tuple[list[tuple[Any, Cases]], bool]:
        found, counts = [], dict.fromkeys(columns, 0)
        for batch in batches:
            values = [*batch.raw, *batch.side.values()]
            for j in [j for j in counts if counts[j] < most]:
                for fault, rows in test(j, values[j]):
                    first = [(batch.label(row), values[j][row]) for row in rows[:EXAMPLES]]
                    found.append(((j, fault), (len(rows), first)))
                    counts[j] += len(rows)
        return found, max(counts.values()) >= most

    parts, cases = passes.over_partitions(find), dict[Any, Cases]()
    for key, (count, first) in (pair for found, _ in parts for pair in found):
        so_far, earlier = cases.get(key, (0, []))
        cases[key] = so_far + count, (earlier + first)[:EXAMPLES]
    return cases, any(stopped for _, stopped in parts)


def of_values(passes: Passes, settings: Settings, totals: ColumnTotals) -> list[Message]:
    """Values that break their pandera rule. Only a column whose extremes do is read again."""
    source = passes.source
    names = [*source.layout.indicators, *source.layout.side]
    own = rules(settings, source.layout.indicators, source.layout.side)
    doubtful = suspects(own, totals.low, totals.high, totals.gaps > 0)
    failing = list({names[j]: j for j in reversed(doubtful)}.values())[::-1]
    broken = [
        _broken_check(source, settings, check)
        for check in settings.row_checks()
        if check.flag in (names[j] for j in failing)
    ]
    failing = [j for j in failing if not own[j].check]
    if not failing:
        return broken
    found, stopped = _rows_at_fault(
        passes, failing[:_DETAILED_COLUMNS], lambda j, x: failures(x, own[j]), _MOST_COUNTED
    )
    problems = []
    for (j, check), (count, first) in sorted(found.items()):
        examples: Sequence[str]
        examples = [msg("values.example", row=row, value=x) for row, x in first]
        fault, way_out = wording(check, own[j])
        if check == "present":
            examples = [quoted([row]) for row, _ in first]
        elif check == "finite" and source.columns[names[j]].is_text:
            text, fault = source.not_numbers(names[j]), msg("values.not_numbers")
            count, examples = text.count, text.first
            way_out = joined(way_out, msg("values.mark_categorical"))
        rows = msg("count.rows", n=count)
        if stopped:
            rows = msg("values.at_least", rows=rows)
        problem = msg(
            "values.bad",
            name=names[j],
            fault=fault,
            rows=rows,
            examples=listed(examples, total=count),
        )
        problems.append(joined(problem, way_out))
    if rest := [names[j] for j in failing[_DETAILED_COLUMNS:]]:
        problems.append(msg("values.also_bad", names=quoted(rest, 20)))
    return problems + broken


def _broken_check(source: Source, settings: Settings, check: RowCheck) -> Message:
    """Count the rows that break a check, and show the first with the values that it read."""
    references = {name: column.ref for name, column in source.columns.items()}
    values = checked_values(check, settings, references)
    cells = ", ".join(f"left(CAST({value} AS VARCHAR), 40)" for value in values.values())
    texts = dict(zip(source.layout.texts, source.scan.fields.texts, strict=True))
    rows = source.connection.sql(
        f"SELECT {', '.join(source.keys)}, {texts.get('label', 'NULL')}, [{cells}], "
        f"count(*) OVER () FROM {source.relation} "
        f"WHERE {breaks_check(check, settings, references)} ORDER BY ALL LIMIT {EXAMPLES}"
    ).fetchall()
    if not rows:
        raise changed_meanwhile(source.place)
    examples = []
    for *keys, label, row_cells, _ in rows:
        shown = [
            msg("check.cell", name=name, cell="NULL" if cell is None else cell)
            for name, cell in zip(values, row_cells, strict=True)
        ]
        examples.append(msg("check.example", row=row_label(keys, label), cells=listed(shown)))
    count = rows[0][-1]
    problem = msg(
        "check.broken",
        name=check.name,
        query=check.text,
        rows=msg("count.rows", n=count),
        examples=listed(examples, total=count),
    )
    return joined(problem, msg("check.way_out"))


def code_problems(passes: Passes, settings: Settings, tails: Tails) -> list[str]:
    """Numbers that look like codes for "missing", and are not declared as such."""
    layout = passes.source.layout
    names = [*layout.indicators, *layout.side]
    ratios = [j for j, name in enumerate(layout.indicators) if settings.indicators[name].per]
    found = {
        (names[one.column], one.code): one
        for one in tails.suspects()
        if one.column not in ratios and not _is_vouched_for(settings, names[one.column], one.code)
    }
    if not found:
        return []
    detailed = list(found.values())[:MOST_DETAILED]

    def holding(j: int, x: Vector) -> Iterator[tuple[float, Integers]]:
        return ((one.code, np.flatnonzero(x == one.code)) for one in detailed if one.column == j)

    cases, _ = _rows_at_fault(passes, [one.column for one in detailed], holding)
    problems: list[str] = []
    for one in detailed:
        name, rows = names[one.column], [quoted([row]) for row, _ in cases[one.column, one.code][1]]
        problems.append(joined(described(name, one, rows), _way_out(settings, name, one)))
    if rest := [name for name, _ in found][MOST_DETAILED:]:
        problems.append(msg("codes.also_in", names=quoted(rest, 20)))
    return problems


def _is_vouched_for(settings: Settings, name: str, code: float) -> bool:
    one = settings.indicators.get(name)
    real = one is not None and (one.categorical or code in (one.min, one.max))
    return real or settings.codes_of(name) == ()


def _way_out(settings: Settings, name: str, suspect: Suspect) -> Message:
    declared, code = settings.codes_of(name) or (), written(suspect.code)
    codes = ", ".join([*map(written, declared), code])
    real = "`missing_codes: []`"
    if declared and name in settings.indicators:
        real = f"`{'min' if suspect.code < suspect.low else 'max'}: {code}`"
    return msg(
        "codes.advice",
        codes=codes,
        code=code,
        which=msg("codes.the_indicator")
        if name in settings.indicators
        else msg("noun.the_definition"),
        keys=real,
    )


def of_exclusions(
    source: Source, settings: Settings, ranked: Integers, totals: ColumnTotals
) -> list[Message]:
    """A problem if any period would lose more of its rows than `max_excluded` allows."""
    layout, rows = source.layout, np.array(source.period_rows)
    lost = np.maximum(rows - ranked, 0)
    where = [
        msg(
            "data.lost_rows",
            lost=lost[code],
            rows=rows[code],
            share=lost[code] / rows[code],
            when=msg("when.in_period", period=layout.periods[code]) if layout.periods else "",
        )
        for code in np.flatnonzero(lost > (settings.max_excluded + 1e-12) * rows)
    ]
    if not where:
        return []
    gaps, new = totals.gaps[: len(layout.indicators)], totals.rankable.sum() - ranked.sum()
    worst = [
        msg("phrase.name_and_count", name=layout.indicators[j], count=gaps[j])
        for j in np.argsort(-gaps)
        if gaps[j]
    ]
    categories = msg(
        "data.new_categories", rows=msg("count.rows", n=new), names=quoted(layout.levels)
    )
    problem = joined(
        msg("data.too_many_unranked", where=listed(where), most=settings.max_excluded),
        msg("data.gaps_in", names=listed(worst, 6)) if worst else None,
        categories if new > 0 else None,
        msg("data.mend_gaps"),
    )
    return [problem]
