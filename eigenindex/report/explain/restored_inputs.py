"""Reading again from the source the inputs that a run did not keep, so that it can be explained."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl
import pyarrow as pa

from eigenindex.analyses.changes.inputs import HOW_TO_KEEP_INPUTS, centred_with_inputs
from eigenindex.analyses.changes.ledger import archived_values
from eigenindex.errors import InputError, refusal
from eigenindex.learning.rank_scales import with_rank_scales
from eigenindex.model.batch import Batch, Layout
from eigenindex.model.index import FittedIndex, by_model, rankable_rows
from eigenindex.pca_ops.composite.scoring import scores_of
from eigenindex.report.explain.entity_profile import rows_of
from eigenindex.results.store.results import Results, StoredRun
from eigenindex.results.stored_settings import settings_of
from eigenindex.results.table_writer import TableWriter
from eigenindex.results.tables import RunTables
from eigenindex.sources.connectors.blocks import read_blocks
from eigenindex.sources.opening import open_source, require_source
from eigenindex.sources.scan.passes import Passes
from eigenindex.sources.source import Source

# The columns of `inputs` from which an explanation works out all the rest.
_NEEDED = ("raw", "denominators", "fill_by")


def restore_inputs(results: Results, stored: StoredRun, periods: Sequence[str]) -> StoredRun:
    """One segment's run with other tables: its whole model, and the inputs of some periods.

    Today's values count as the run's own if they give the very same score to each of the same
    rows. Raises `InputError` if they do not, or if the source cannot be read.
    """
    definition = results.definition
    if definition.recipe() != settings_of(stored.run).recipe():
        raise _gone(stored)
    fitted = stored.tables.model()
    writer = TableWriter(Path(mkdtemp(dir=results.scratch)))
    with closing(_open(results, stored, fitted, writer.folder)) as source:
        layout = source.layout
        if source.problems or layout.keys != stored.run.keys:
            raise _gone(stored)
        if layout.periods and not set(periods) & set(layout.periods):
            raise refusal("explain.period_left", run_id=stored.run.run_id, period=periods[0])
        segment = stored.tables.segment
        fitted = with_rank_scales(fitted, definition, Passes(source), writer.folder, segment)

        def write_partition(batches: Iterator[Batch], number: int) -> RunTables:
            rows = _inputs(batches, fitted, layout, periods)
            return writer.write_batches("inputs", rows, piece=number)

        passes = Passes(source).within(layout.spans_of(periods) or [0])
        tables = sum(passes.over_partitions(write_partition), writer.write_model(fitted))
    if not (tables.has("inputs") and _give_the_same_scores(tables, stored, periods)):
        raise _gone(stored)
    return StoredRun(stored.run, tables)


def _gone(stored: StoredRun) -> InputError:
    return refusal("explain.no_inputs", run_id=stored.run.run_id, advice=HOW_TO_KEEP_INPUTS)


def _open(results: Results, stored: StoredRun, fitted: FittedIndex, scratch: Path) -> Source:
    """The source, or its rows of the run's segment."""
    definition = results.definition
    archived = archived_values(definition, stored)
    try:
        read_blocks(definition)
        require_source(definition)
        source = open_source(definition, scratch, results.notify, fitted.sources, archived)
    except InputError:
        raise _gone(stored) from None
    segment = stored.tables.segment
    if segment is None:
        return source
    with ExitStack() as on_failure:
        on_failure.callback(source.close)
        if not definition.by:
            raise _gone(stored)
        open_segment = source.segments().get(segment)
        if open_segment is None:
            raise _gone(stored)
        segment_source = open_segment(fitted.sources, archived)
        on_failure.pop_all()
    return segment_source


def _inputs(
    batches: Iterator[Batch], fitted: FittedIndex, layout: Layout, periods: Sequence[str]
) -> Iterator[pa.Table]:
    """The rows of `inputs` for the rankable rows of some periods."""
    places = [place for place, label in enumerate(layout.periods) if label in periods]
    for batch in batches:
        if batch.period is not None:
            batch = batch.take(np.flatnonzero(np.isin(batch.period, places)))
        for key, rows_of_model in by_model(batch, layout, fitted.per_period):
            model = fitted.models[key]
            rows = rankable_rows(rows_of_model, model.preparation, layout)
            if not len(rows):
                continue
            centred, inputs = centred_with_inputs(model, rows, with_constant=False)
            columns = dict(zip(rows.keys.schema.names, rows.keys.columns, strict=True))
            columns["score"] = scores_of(model.solution, centred)
            yield pa.table(columns | {name: inputs[name] for name in _NEEDED if name in inputs})


def _give_the_same_scores(restored: RunTables, stored: StoredRun, periods: Sequence[str]) -> bool:
    """Compare a sum of hashes of each row's keys and score, which needs no join."""
    checksum = pl.struct([*(key.field for key in stored.run.keys), "score"]).hash().sum()
    for period in periods:
        now = rows_of(restored, "inputs", period).select(checksum).collect().item()
        then = rows_of(stored.tables, "scores", period).select(checksum).collect().item()
        if now != then:
            return False
    return True
