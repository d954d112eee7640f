"""How an analysis is declared, what it is given, and what it gives back.

The simplest analysis is a function from a `RankedSegment` to an `Output`. It sees one segment, so
it needs no code for `by`. The rows of periods that are unchanged, or that a ledger keeps, are taken
over for it by what its tables' specs say they depend on. It computes the others, which are *fresh*.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

from eigenindex.analyses.changes.comparing import FittedRun
from eigenindex.database import sql
from eigenindex.learning.preparer import Preparer
from eigenindex.model.batch import Batch, Layout
from eigenindex.model.description.findings import Findings
from eigenindex.model.index import FittedIndex, Model
from eigenindex.model.preparation.selection import Selection
from eigenindex.pca_ops.arrays import Integers, Matrix, Vector
from eigenindex.results.incremental.standing import Standing
from eigenindex.results.store.results import StoredRun
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.schemas.definition import Definition
from eigenindex.sources.scan.passes import Accumulator
from eigenindex.sources.source import Source
from eigenindex.validation.totals import ColumnTotals

# When an analysis runs. At *assess* the tables have the source's periods. At *monitor* they also
# have those that a ledger keeps. At *trace* the source is closed, which frees its memory.
Stage = Literal["assess", "monitor", "trace"]


@dataclass(frozen=True, kw_only=True)
class RankedSegment:
    """The ranked rows of one segment, and all that a run knows about them.

    Attributes:
        definition: The index's definition.
        source: The open source, which answers SQL.
        selection: Which rows the models were fitted on.
        totals: Each column's totals, from the first pass.
        all_rows: Every row of the source, if some analysis `needs_all_rows`.
        observed: What this analysis's own `Observer` has gathered, by its keys.
        stored: The run that is being made, with the tables that it has so far.
        fitted: Its models.
        model_is_new: False if the run scores with a frozen, pinned or kept model.
        previous: The run that is current now, if there is one.
        standing: What stands of that run.
        fresh_periods: The periods that this analysis is to compute, since not all of its tables
            can take them over. They may be ones that a ledger keeps, which have no source rows.
        writer: Writes a table that is too large for a frame.
    """

    definition: Definition
    source: Source
    selection: Selection
    totals: ColumnTotals
    all_rows: Sequence[Batch]
    observed: Mapping[Any, Any]
    stored: StoredRun
    fitted: FittedIndex
    model_is_new: bool
    previous: FittedRun | None
    standing: Standing
    fresh_periods: frozenset[str]
    writer: TableWriter

    @property
    def layout(self) -> Layout:
        """The source's keys, indicators and periods."""
        return self.source.layout

    @property
    def tables(self) -> RunTables:
        """The tables that the run has so far, such as `scores`."""
        return self.stored.tables

    def fresh_tables(self) -> RunTables:
        """The same tables, with only the files of the fresh periods. They may have no rows."""
        if not self.standing.periods:
            return self.tables
        return self.tables.within(self.fresh_periods)

    def fresh_source(self) -> Source:
        """The source, with only the rows of the fresh periods."""
        others = sorted(set(self.layout.periods) - self.fresh_periods)
        if not others:
            return self.source
        is_other = sql.among(self.source.period_sql, others)
        return replace(self.source, relation=f"(FROM {self.source.relation} WHERE NOT {is_other})")


@dataclass(frozen=True, kw_only=True)
class Output:
    """What an analysis has made.

    Attributes:
        frames: Its tables, by name.
        files: Further tables, which it has written itself. They replace any of the same name.
        findings: Its figures and notices.
        fitted: The models, if it has added something to them.
        ran: False if it could not run, so that nothing of an earlier run is taken over either.
    """

    frames: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    files: RunTables = field(default_factory=RunTables)
    findings: Sequence[Findings] = ()
    fitted: FittedIndex | None = None
    ran: bool = True

    def __add__(self, other: "Output") -> "Output":
        return Output(
            frames={**self.frames, **other.frames},
            files=self.files | other.files,
            findings=[*self.findings, *other.findings],
            fitted=other.fitted or self.fitted,
        )


def left_out(*why: Findings) -> Output:
    """The output of an analysis that could not run, with any findings that say why."""
    return Output(findings=why, ran=False)


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    """A batch of n rows that one model has just scored. An observer must not change it."""

    model_key: str
    model: Model
    rows: Batch  # its values are the source's only if the observer `reads_values`
    centred: Matrix  # (p, n) prepared values less their centers
    scores: Vector
    clusters: Integers | None  # 0 is no cluster


@dataclass(frozen=True, kw_only=True)
class Observer:
    """A statistic that is gathered while the rows are scored, and so costs no pass of its own.

    `update` gives keyed summaries of a batch, and `merge` joins two that have the same key. They
    may run on Dask workers, and never see the rows of shared spans.
    """

    update: Callable[[ScoredRows], Iterable[tuple[Any, Any]]]
    merge: Callable[[Any, Any], Any]
    reads_values: bool = False  # costs a copy of each batch, since scoring overwrites it


@dataclass(frozen=True, kw_only=True)
class ModelAddition:
    """Something that an analysis learns in the first pass, and keeps in a newly fitted model."""

    accumulator: Callable[[Preparer], Accumulator | None]
    add: Callable[[Model, Any, Layout], Model]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One analysis, declared in its own file and listed in `registry.py`.

    Attributes:
        name: What tells it from the others.
        run: Computes its tables and findings. It may be called again with other fresh periods.
        tables: The names of the tables that it gives, each declared in `schemas.tables`. It
            gives them even without rows, since a later run takes a missing table as never computed.
        applies: Whether it runs at all for a definition and a source.
        stage: When it runs.
        review: Gives findings about its tables once those have the standing periods too.
        needs_all_rows: Whether the first pass is to keep this source's rows in memory for it.
        observer: Given the new models and the current run's, what to gather while scoring.
        model_addition: What to learn with a new model.
    """

    name: str
    run: Callable[[RankedSegment], Output]
    tables: tuple[str, ...] = ()
    applies: Callable[[Definition, Source], bool] = lambda definition, source: True
    stage: Stage = "assess"
    review: Callable[[RankedSegment], Sequence[Findings]] | None = None
    needs_all_rows: Callable[[Source], bool] = lambda source: False
    observer: Callable[[FittedIndex, FittedIndex | None, Layout], Observer | None] | None = None
    model_addition: ModelAddition | None = None
