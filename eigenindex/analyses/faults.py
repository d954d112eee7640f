"""The faults of a source's rows, from the totals of the first pass, by column and entity."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from eigenindex.analyses.totals import ColumnTotals
from eigenindex.messages import Message, counted, joined, listed, msg, plural, quoted
from eigenindex.model.batch import Batch
from eigenindex.pca_ops.arrays import Integers
from eigenindex.pca_ops.transforms import TRANSFORMS
from eigenindex.schemas.definition.settings import Settings
from eigenindex.schemas.inputs import CheckName, ValueRule, failures, rules, suspects
from eigenindex.sources.passes import Passes
from eigenindex.sources.source import Source

_DETAILED_COLUMNS = 60
_EXAMPLES = 5
# A partition stops counting a column's failures here, so that a wholly bad table fails quickly.
_MOST_COUNTED = 1000


def of_constants(source: Source, totals: ColumnTotals) -> list[Message]:
    """Too few rows, and columns that do not vary."""
    if source.rows < 3:
        return [
            plural(
                "There is only {n} row; an index needs 3.",
                "There are only {n} rows; an index needs 3.",
                source.rows,
            )
        ]
    names = list(enumerate(source.layout.indicators))
    faults = {
        msg("the same value in every row"): [
            n for j, n in names if totals.low[j] == totals.high[j]
        ],
        msg("no value at all"): [name for j, name in names if np.isnan(totals.low[j])],
    }
    return [
        msg(
            "Cannot standardize {names}: {fault}. Check the load, or remove it from `indicators`.",
            names=quoted(which),
            fault=fault,
        )
        for fault, which in faults.items()
        if which
    ]


def of_keys(source: Source, totals: ColumnTotals) -> list[Message]:
    """Keys that are blank or repeated, and periods that are not told apart."""
    problems = [
        msg(
            "The key column '{name}' is NULL or empty in {rows} of {place}. Fill it in, or leave "
            "those rows out with a `query`.",
            name=name,
            rows=counted(count, "row"),
            place=source.place,
        )
        for name, count in source.blank_keys().items()
    ]
    if not problems and source.layout.periods and (totals.rows != source.period_rows).any():
        problems.append(
            msg(
                "The period column '{name}' of {place} has equal values that are written "
                "differently, such as 0.0 and -0.0. Write each period in one way.",
                name=source.layout.keys[-1].name,
                place=source.place,
            )
        )
    if totals.key_hashes:
        hashes = np.concatenate(totals.key_hashes)
        totals.key_hashes.clear()
        hashes.sort()
        if not (hashes[1:] == hashes[:-1]).any():
            return problems
    if (twice := source.duplicate_keys()).count:
        problems.append(
            msg(
                "Duplicate keys in {keys} of {place}: {which}. Remove the duplicates, or add the "
                "column that tells them apart to `entity` or as `period`.",
                keys=quoted(key.name for key in source.layout.keys),
                place=source.place,
                which=listed(twice.first, total=twice.count),
            )
        )
    return problems


def of_values(passes: Passes, settings: Settings, totals: ColumnTotals) -> list[Message]:
    """Values that break their pandera rule. Only a column whose extremes do is read again."""
    source = passes.source
    names = [*source.layout.indicators, *source.layout.side]
    by_name = rules(settings)
    column_rules = [by_name[name] for name in names]
    extremes = np.column_stack([totals.low, totals.high])
    for j, rule in enumerate(column_rules):
        if rule.required and totals.gaps[j]:
            extremes[j, 0] = np.nan
    failing = list({names[j]: j for j in reversed(suspects(column_rules, extremes))}.values())[::-1]
    if not failing:
        return []
    detailed = failing[:_DETAILED_COLUMNS]
    Found = dict[tuple[int, CheckName], tuple[int, list[str]]]

    def find(batches: Iterator[Batch], number: int) -> tuple[Found, bool]:
        found: Found = defaultdict(lambda: (0, []))
        counted_so_far = dict.fromkeys(detailed, 0)
        for batch in batches:
            columns = [*batch.raw, *batch.side.values()]
            for j in [j for j in detailed if counted_so_far[j] < _MOST_COUNTED]:
                for check, rows in failures(columns[j], column_rules[j]):
                    count, examples = found[j, check]
                    examples += [
                        quoted([batch.label(row)])
                        if check == "present"
                        else msg(
                            "'{row}' has {value:.10g}", row=batch.label(row), value=columns[j][row]
                        )
                        for row in rows[: _EXAMPLES - len(examples)]
                    ]
                    found[j, check] = count + len(rows), examples
                    counted_so_far[j] += len(rows)
        return dict(found), max(counted_so_far.values()) >= _MOST_COUNTED

    parts = passes.over_partitions(find)
    problems = []
    for j, check in sorted({key for found, _ in parts for key in found}):
        cases = [found[j, check] for found, _ in parts if (j, check) in found]
        count, examples = sum(case[0] for case in cases), cases[0][1]
        fault, way_out = _wording(check, column_rules[j])
        if check == "finite" and source.columns[names[j]].is_text:
            text = source.not_numbers(names[j])
            count, examples, fault = (
                text.count,
                [*text.first],
                msg("holds text that is not a number"),
            )
            way_out = joined(way_out, msg("If its values are categories, mark it `categorical`."))
        rows = counted(count, "row")
        if any(stopped for _, stopped in parts):
            rows = msg("at least {rows}", rows=rows)
        problem = msg(
            "'{name}' {fault} in {rows}: {examples}.",
            name=names[j],
            fault=fault,
            rows=rows,
            examples=listed(examples, total=count),
        )
        problems.append(joined(problem, way_out))
    if rest := [names[j] for j in failing[_DETAILED_COLUMNS:]]:
        problems.append(msg("These have bad values too: {names}.", names=quoted(rest, 20)))
    return problems


def _wording(check: CheckName, rule: ValueRule) -> tuple[Message, Message]:
    if check == "finite":
        return msg("is infinite"), msg("Correct the data, or make those cells NULL.")
    if check == "domain":
        entry = TRANSFORMS[str(rule.transform)]
        domain = (
            msg("of {bound} or more", bound=entry.bound)
            if entry.closed
            else msg("above {bound}", bound=entry.bound)
        )
        return (
            msg(
                "is outside the domain of `{name}`, which takes values {domain},",
                name=rule.transform,
                domain=domain,
            ),
            msg("Correct the data, or choose another `transform`."),
        )
    if rule.required and (check == "present" or (check == "min" and rule.min == 0)):
        fault = (
            msg("is a weight, but is missing")
            if check == "present"
            else msg("is a weight, but is negative")
        )
        return fault, msg("Give every row a weight of 0 or more.")
    way_out = msg("Correct the data, or change `{key}`.", key=check)
    if check == "min":
        return msg("is below its `min` of {bound:g}", bound=rule.min), way_out
    return msg("is above its `max` of {bound:g}", bound=rule.max), way_out


def of_exclusions(
    source: Source, settings: Settings, ranked: Integers, totals: ColumnTotals
) -> list[Message]:
    """A problem if any period would lose more of its rows than `max_excluded` allows."""
    layout, rows = source.layout, np.array(source.period_rows)
    lost = np.maximum(rows - ranked, 0)
    where = [
        msg(
            "{lost:,} of {rows:,} rows ({share:.0%}){when}",
            lost=lost[code],
            rows=rows[code],
            share=lost[code] / rows[code],
            when=msg(" in period {period}", period=layout.periods[code]) if layout.periods else "",
        )
        for code in np.flatnonzero(lost > (settings.max_excluded + 1e-12) * rows)
    ]
    if not where:
        return []
    gaps, new = totals.gaps[: len(layout.indicators)], totals.rankable.sum() - ranked.sum()
    worst = [
        msg("'{name}' ({count:,})", name=layout.indicators[j], count=gaps[j])
        for j in np.argsort(-gaps)
        if gaps[j]
    ]
    categories = msg(
        "{rows} of {names} have a category that the model was not fitted on: restore the old "
        "codes, or refit.",
        rows=counted(new, "row"),
        names=quoted(layout.levels),
    )
    problem = joined(
        msg(
            "{where} would go unranked; `max_excluded` allows {most:.0%}.",
            where=listed(where),
            most=settings.max_excluded,
        ),
        msg("The gaps are in {names}.", names=listed(worst, 6)) if worst else None,
        categories if new > 0 else None,
        msg(
            "Drop the indicators with most gaps, fill gaps with `missing`, or raise `max_excluded`."
        ),
    )
    return [problem]
