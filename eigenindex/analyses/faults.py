"""The faults of a source's rows, from the totals of the first pass, by column and entity."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from eigenindex.analyses.totals import ColumnTotals
from eigenindex.messages import Message, joined, listed, msg, quoted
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
        return [msg("data.too_few_rows", n=source.rows)]
    names = list(enumerate(source.layout.indicators))
    faults = {
        msg("data.constant"): [n for j, n in names if totals.low[j] == totals.high[j]],
        msg("data.no_value"): [name for j, name in names if np.isnan(totals.low[j])],
    }
    return [
        msg("data.cannot_standardize", names=quoted(which), fault=fault)
        for fault, which in faults.items()
        if which
    ]


def of_keys(source: Source, totals: ColumnTotals) -> list[Message]:
    """Keys that are blank or repeated, and periods that are not told apart."""
    problems = [
        msg("keys.empty", name=name, rows=msg("count.rows", n=count), place=source.place)
        for name, count in source.blank_keys().items()
    ]
    if not problems and source.layout.periods and (totals.rows != source.period_rows).any():
        problems.append(
            msg("keys.period_spellings", name=source.layout.keys[-1].name, place=source.place)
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
                "keys.duplicate",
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
                        else msg("values.example", row=batch.label(row), value=columns[j][row])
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
            count, examples, fault = (text.count, [*text.first], msg("values.not_numbers"))
            way_out = joined(way_out, msg("values.mark_categorical"))
        rows = msg("count.rows", n=count)
        if any(stopped for _, stopped in parts):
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
    return problems


def _wording(check: CheckName, rule: ValueRule) -> tuple[Message, Message]:
    if check == "finite":
        return msg("values.infinite"), msg("values.make_null")
    if check == "domain":
        entry = TRANSFORMS[str(rule.transform)]
        domain = (
            msg("values.from_bound", bound=entry.bound)
            if entry.closed
            else msg("values.above_bound", bound=entry.bound)
        )
        return (
            msg("values.outside_domain", name=rule.transform, domain=domain),
            msg("values.change_transform"),
        )
    if rule.required and (check == "present" or (check == "min" and rule.min == 0)):
        fault = (
            msg("values.weight_missing") if check == "present" else msg("values.weight_negative")
        )
        return fault, msg("values.give_weights")
    way_out = msg("values.change_key", key=check)
    if check == "min":
        return msg("values.below_min", bound=rule.min), way_out
    return msg("values.above_max", bound=rule.max), way_out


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
