"""Which of an earlier run's results still stand, and taking those over into a new run.

A period stands if its rows and its model are unchanged, or if a ledger keeps it. Whether a given
table's rows of that period stand too follows from `TableSpec.depends_on` and `ledger_keeps`. So a
new table needs no code of its own for reuse or for a ledger. Nothing stands of a table that the
earlier run lacked, as when an analysis has been added since.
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
        standing = self._wanted_in(table)
        if spec.depends_on == "whole_run" or not (standing.labels and self._had(table, new)):
            return Periods()
        if spec.depends_on == "period_before":
            return _with_same_period_before(standing, self.earlier, new)
        return standing

    def to_compute(self, table: str, new: RunTables) -> frozenset[str]:
        """The standing periods that belong in a table, but whose rows cannot be taken over."""
        taken = self.of_table(table, new)
        labels = taken.labels
        if TABLES[table].by_span:
            span_of = new.span_of_period()
            labels = frozenset(period for period in labels if span_of[period] in taken.spans)
        return self._wanted_in(table).labels - labels

    def is_new_to_ledger(self, table: str, new: RunTables) -> bool:
        """Whether a new run's table should have the carried periods, and no earlier one has."""
        spec = TABLES[table]
        is_kept = spec.depends_on != "whole_run" and spec.ledger_keeps in self.kinds_carried
        return is_kept and new.has(table) and not self._had(table, new)

    def _wanted_in(self, table: str) -> Periods:
        if TABLES[table].ledger_keeps in self.kinds_carried:
            return self.shared | self.carried
        return self.shared

    def _had(self, table: str, new: RunTables) -> bool:
        """Whether the earlier run had a table, and a small one with the columns that it has now."""
        if TABLES[table].by_span or not new.has(table):
            return self.earlier.has(table)
        return self.earlier.columns(table) == new.columns(table)


def take_over(
    new: RunTables, tables: Iterable[str], standing: Standing, writer: TableWriter
) -> RunTables:
    """The new run's tables, with the earlier rows of the named ones wherever those stand."""
    for table in tables:
        new = with_periods(new, table, standing.earlier, standing.of_table(table, new), writer)
    return new


def with_periods(
    new: RunTables, table: str, other: RunTables, periods: Periods, writer: TableWriter
) -> RunTables:
    """The new run's tables, of which one has gained the rows that `other` has for some periods.

    A table that is stored by span shares the files of those spans that it lacks. Of any other
    table, the rows replace whatever it has for their periods.
    """
    if TABLES[table].by_span:
        written = new.by_span(table)
        spans = {span: theirs for span, theirs in periods.spans.items() if span not in written}
        return new + other.renumbered(table, spans)
    if periods.labels and PERIOD in other.columns(table):
        return new | _with_earlier_rows(new, table, other, periods.labels, writer)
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
    """One small table with the earlier rows of some periods."""
    stands = PERIOD_LABEL.is_in(list(periods))
    old_rows = earlier.read(table).filter(stands)
    new_rows = old_rows.clear()
    if new.has(table):
        new_rows = new.read(table).filter(~stands)
    rows = pl.concat([old_rows.cast(new_rows.schema), new_rows])
    return writer.write(table, rows.sort(PERIOD, maintain_order=True))
