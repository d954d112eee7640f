"""Which of an earlier run's results still stand, and taking those over into a new run.

A period stands if its rows and its model are unchanged, or if a ledger keeps it. Whether a given
table's rows of that period stand too follows from `TableSpec.depends_on` and `ledger_keeps`. So a
new table needs no code of its own for reuse or for a ledger.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from eigenindex.model.batch import PERIOD
from eigenindex.results.periods import PERIOD_LABEL, period_pairs
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.schemas.tables import TABLES


@dataclass(frozen=True)
class Periods:
    """Some periods of an earlier run, and those spans that consist of them alone.

    `spans` maps the number of each such span in the new run to its number in the earlier one.
    """

    labels: frozenset[str] = frozenset()
    spans: Mapping[int, int] = field(default_factory=dict)

    def __or__(self, other: "Periods") -> "Periods":
        return Periods(self.labels | other.labels, {**self.spans, **other.spans})


@dataclass(frozen=True, kw_only=True)
class Standing:
    """What stands of an earlier run. By default nothing does.

    Attributes:
        earlier: The tables of that run.
        shared: The source's periods whose rows and model are as they were then.
        carried: The periods that have left the source, and that a ledger keeps.
        kinds_carried: The values of `ledger_keeps` whose tables it can keep this time.
    """

    earlier: RunTables = field(default_factory=RunTables)
    shared: Periods = field(default_factory=Periods)
    carried: Periods = field(default_factory=Periods)
    kinds_carried: frozenset[str] = frozenset()

    @property
    def periods(self) -> frozenset[str]:
        """The periods whose scores are the earlier run's."""
        return self.shared.labels | self.carried.labels

    def of_table(self, table: str, new: RunTables) -> Periods:
        """The periods for which a table's earlier rows stand, given the new run's tables so far."""
        spec = TABLES[table]
        if spec.depends_on == "whole_run" or not self.earlier.has(table):
            return Periods()
        standing = self.shared
        if spec.ledger_keeps in self.kinds_carried:
            standing |= self.carried
        if spec.depends_on == "period_before" and standing.labels:
            return _with_same_period_before(standing, self.earlier, new)
        return standing


def take_over(
    new: RunTables, tables: Iterable[str], standing: Standing, writer: TableWriter
) -> RunTables:
    """The new run's tables, with the earlier run's rows of the named ones wherever those stand.

    The files of a table that is stored by span are shared, so the new run must have left those
    spans out. Of any other table, the earlier rows replace whatever it has for their periods.
    """
    for table in tables:
        periods = standing.of_table(table, new)
        if TABLES[table].by_span:
            new += standing.earlier.renumbered(table, periods.spans)
        elif periods.labels and PERIOD in standing.earlier.columns(table):
            new |= _with_earlier_rows(new, table, standing.earlier, periods.labels, writer)
    return new


def _with_same_period_before(standing: Periods, earlier: RunTables, new: RunTables) -> Periods:
    """Those standing periods that follow the same period as they did, which stands too."""
    before_then = {pair.after: pair.before for pair in period_pairs(earlier)}
    before_now = {pair.after: pair.before for pair in period_pairs(new)}
    labels = set()
    for period in standing.labels:
        before = before_now.get(period)
        if before == before_then.get(period) and (before is None or before in standing.labels):
            labels.add(period)
    disturbed = {span for period, span in new.span_of_period().items() if period not in labels}
    spans = {span: earlier for span, earlier in standing.spans.items() if span not in disturbed}
    return Periods(frozenset(labels), spans)


def _with_earlier_rows(
    new: RunTables, table: str, earlier: RunTables, periods: frozenset[str], writer: TableWriter
) -> RunTables:
    """One small table with the earlier rows of some periods. None are taken if columns differ."""
    stands = PERIOD_LABEL.is_in(list(periods))
    old_rows = earlier.read(table).filter(stands)
    new_rows = old_rows.clear()
    if new.has(table):
        new_rows = new.read(table).filter(~stands)
    if old_rows.columns != new_rows.columns:
        return RunTables()
    rows = pl.concat([old_rows.cast(new_rows.schema), new_rows])
    return writer.write(table, rows.sort(PERIOD, maintain_order=True))
