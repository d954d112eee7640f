"""Validating a source's values and its `checks` with pandera, and describing those that fail.

pandera is given the first pass's sample, which is the whole of a small table, together with each
column's extremes and one of its gaps. Every rule is a bound or forbids gaps, so that verdict holds
for all rows. Only a column that fails is read again.
"""

from collections.abc import Sequence

import numpy as np

from eigenindex.messages import Message, joined, listed, msg, quoted
from eigenindex.model.batch import row_label
from eigenindex.model.sql_form.checks import breaks_check, checked_values
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.pca_ops.statistics.missing_codes import EXAMPLES
from eigenindex.schemas.definition.settings import RowCheck, Settings
from eigenindex.schemas.inputs import Fault, ValueRule, failing_columns, failures, fault_text, rules
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source, changed_meanwhile
from eigenindex.validation.cases import Cases, find_cases
from eigenindex.validation.totals import ColumnTotals

# These keep the message about a wholly bad table readable, and make it come quickly: the columns
# that are described, the further ones that are named, and the failures that a partition counts.
_DESCRIBED_COLUMNS = 60
_NAMED_COLUMNS = 20
_MOST_COUNTED = 1000
# How much of a cell an example quotes: enough to recognize it.
_QUOTED_CHARACTERS = 40


def value_problems(passes: Passes, settings: Settings, totals: ColumnTotals) -> list[Message]:
    """Report each column that breaks its rule, and each of the `checks` that some row fails."""
    source = passes.source
    names = [*source.layout.indicators, *source.layout.side]
    column_rules = rules(settings, source.layout.indicators, source.layout.side)

    # A column that is both an indicator and a side column is reported once.
    failing: dict[str, int] = {}
    for column in failing_columns(column_rules, _telling_cells(totals)):
        failing.setdefault(names[column], column)
    if not failing:
        return []

    measures = [column for column in failing.values() if not column_rules[column].check]
    problems = _describe_columns(passes, names, column_rules, measures)
    for check in settings.row_checks():
        if check.flag in failing:
            problems.append(_describe_check(source, settings, check))
    return problems


def _telling_cells(totals: ColumnTotals) -> Matrix:
    """Give each column's extremes, a gap if it has any, and its values in the sample."""
    gap_if_any = np.where(totals.gaps > 0, np.nan, totals.low)
    cells = np.column_stack([totals.low, totals.high, gap_if_any])
    if totals.sample is None:
        return cells
    return np.hstack([cells, totals.sample.values])


def _describe_columns(
    passes: Passes, names: Sequence[str], column_rules: Sequence[ValueRule], failing: Sequence[int]
) -> list[Message]:
    """Read the failing columns again, and give a problem for each fault of each."""
    if not failing:
        return []
    search = find_cases(
        passes,
        failing[:_DESCRIBED_COLUMNS],
        lambda column, values: failures(values, column_rules[column]),
        _MOST_COUNTED,
    )
    problems = [
        _describe_fault(
            passes.source,
            names[column],
            column_rules[column],
            fault,
            search.cases[column, fault],
            count_is_partial=search.stopped_early,
        )
        for column, fault in sorted(search.cases)
    ]
    undescribed = [names[column] for column in failing[_DESCRIBED_COLUMNS:]]
    if undescribed:
        problems.append(msg("values.also_bad", names=quoted(undescribed, _NAMED_COLUMNS)))
    return problems


def _describe_fault(
    source: Source,
    name: str,
    rule: ValueRule,
    fault: Fault,
    cases: Cases,
    *,
    count_is_partial: bool,
) -> Message:
    """Word one fault of one column, with the number of rows, some examples and the way out."""
    words, way_out = fault_text(fault, rule)
    count = cases.count
    examples: Sequence[str]
    if fault == "present":
        examples = [quoted([example.row]) for example in cases.examples]
    elif fault == "finite" and source.columns[name].is_text:
        # The scan read such text as infinity, so only SQL can quote it.
        unreadable = source.not_numbers(name)
        count = unreadable.count
        examples = unreadable.first
        words = msg("values.not_numbers")
        way_out = joined(way_out, msg("values.mark_categorical"))
    else:
        examples = [msg("values.example", row=row, value=value) for row, value in cases.examples]

    rows = msg("count.rows", n=count)
    if count_is_partial:
        rows = msg("values.at_least", rows=rows)
    shown = listed(examples, total=count)
    return joined(msg("values.bad", name=name, fault=words, rows=rows, examples=shown), way_out)


def _describe_check(source: Source, settings: Settings, check: RowCheck) -> Message:
    """Count the rows that break a check, and show the first with the values that it read."""
    references = {name: column.ref for name, column in source.columns.items()}
    values = checked_values(check, settings, references)
    cells = ", ".join(
        f"coalesce(left(CAST({value} AS VARCHAR), {_QUOTED_CHARACTERS}), 'NULL')"
        for value in values.values()
    )
    texts = dict(zip(source.layout.texts, source.scan.fields.texts, strict=True))
    rows = source.connection.sql(
        f"SELECT {', '.join(source.keys)}, {texts.get('label', 'NULL')}, [{cells}], "
        f"count(*) OVER () FROM {source.relation} "
        f"WHERE {breaks_check(check, settings, references)} ORDER BY ALL LIMIT {EXAMPLES}"
    ).fetchall()
    if not rows:
        raise changed_meanwhile(source.place)

    examples = []
    for *keys, label, row_cells, _count in rows:
        shown = [
            msg("check.cell", name=name, cell=cell)
            for name, cell in zip(values, row_cells, strict=True)
        ]
        examples.append(msg("check.example", row=row_label(keys, label), cells=listed(shown)))
    *_, count = rows[0]  # every row ends in the count of them all
    problem = msg(
        "check.broken",
        name=check.name,
        query=check.text,
        rows=msg("count.rows", n=count),
        examples=listed(examples, total=count),
    )
    return joined(problem, msg("check.way_out"))
